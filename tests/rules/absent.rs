//! Outcomes for a party that signed a deal and deposited no message of it.

use counterfoil_custody::{Allegation::*, DealResult};
use counterfoil_session::DealRole;
use counterfoil_statement::Voice;
use counterfoil_testkit::a2cn;
use serde_json::{Value, json};

use crate::{
    dispute::*,
    harness::{START_MS, TestLedger},
};

impl Story {
    pub fn filed_by_the_buyer(custom_terms: Value) -> Self {
        let mut story = Self::negotiated(custom_terms);
        story.deposits_transcript(Buyer);
        story
    }

    /// The buyer's complaint is contested, and both accept the arbiter.
    fn goes_to_the_arbiter(&mut self) {
        self.complains(Buyer);
        self.answers(Seller, "contest");
        self.both_refer();
    }

    /// Whom the last outcome is against, whatever role that party is filed under.
    fn last_allegation(&self) -> (counterfoil_statement::Did, counterfoil_custody::Allegation) {
        let outcome = self.outcomes().pop().unwrap();
        match outcome.standing {
            DealResult::Alleged {
                against: DealRole::Provider,
                state,
            } => (outcome.provider, state),
            DealResult::Alleged { state, .. } => (outcome.requester, state),
            other => panic!("{other:?}"),
        }
    }
}

fn sold() -> Value {
    json!({"seller": Seller.did()})
}

#[test]
fn a_ruling_counts_against_whoever_accepted_the_arbiter_whatever_the_terms_say_of_roles() {
    for terms in [json!({}), sold(), json!({"buyer": Seller.did()})] {
        let mut story = Story::filed_by_the_buyer(terms);
        story.goes_to_the_arbiter();
        assert_eq!(story.standings(), []);
        story.says(Arbiter, resolution(Buyer));
        assert_eq!(story.last_allegation(), (Seller.did(), Upheld));
    }
}

#[test]
fn the_arbiter_of_the_signed_terms_rules_on_a_party_that_never_came() {
    let mut story =
        Story::filed_by_the_buyer(json!({"seller": Seller.did(), "arbiter": Arbiter.did()}));
    story.complains(Buyer);
    story.ledger.runs_for(20);
    assert_eq!(story.standings(), []);
    story.says(Arbiter, resolution(Buyer));
    assert_eq!(story.standings(), [against_seller(Upheld)]);
}

#[test]
fn an_accuser_that_deposited_nothing_of_the_deal_is_dismissed_on_the_record() {
    let mut story = Story::negotiated(sold());
    story.deposits_transcript(Seller);
    story.goes_to_the_arbiter();
    story.says(Arbiter, resolution(Seller));
    assert_eq!(story.standings(), [against_seller(Dismissed)]);
}

#[test]
fn a_concession_counts_until_the_accuser_lets_it_go() {
    for (ending, signers, result) in [
        ("settlement", &[Seller, Buyer][..], DealResult::Completed),
        ("complaint_withdrawal", &[Buyer], DELIVERED),
    ] {
        let mut story = Story::filed_by_the_buyer(sold());
        story.complains(Buyer);
        story.answers(Seller, "concede");
        for who in signers {
            assert_eq!(story.standings(), [against_seller(Conceded)]);
            story.says(*who, json!({"type": ending}));
        }
        assert_eq!(story.standings(), [against_seller(Conceded), result]);
    }
}

#[test]
fn what_both_parties_sign_later_replaces_a_ruling() {
    for (ending, result) in [
        (json!({"type": "settlement"}), DealResult::Completed),
        (resolution(Seller), against_seller(Dismissed)),
    ] {
        let mut story = Story::filed_by_the_buyer(sold());
        story.goes_to_the_arbiter();
        story.says(Arbiter, resolution(Buyer));
        story.says(Seller, ending.clone());
        story.says(Buyer, ending);
        assert_eq!(story.standings(), [against_seller(Upheld), result]);
    }
}

#[test]
fn a_ruling_counts_once_the_signed_deal_is_there_though_both_only_filed_it() {
    let mut story = Story::negotiated(sold());
    let (_, acceptance) = story.transcript.pop().unwrap();
    for (_, message) in story.transcript.clone() {
        story.says_as(Voice::Filed, Buyer, message);
    }
    story.goes_to_the_arbiter();
    story.says(Arbiter, resolution(Buyer));
    assert_eq!(story.standings(), []);
    story.says_as(Voice::Filed, Buyer, acceptance);
    assert_eq!(story.standings(), [against_seller(Upheld)]);
}

#[test]
fn a_late_acceptance_does_not_shield_an_offeror_from_its_arbiter() {
    let mut story = Story::negotiated(sold());
    story.ledger.now_ms += 100 * counterfoil_session::time::DAY_MS;
    story.deposits_transcript(Buyer);
    story.goes_to_the_arbiter();
    story.says(Arbiter, resolution(Buyer));
    assert_eq!(story.standings(), [against_seller(Upheld)]);
}

#[test]
fn a_loser_cannot_undo_the_deal_by_disowning_its_opening() {
    let mut story = Story::negotiated(sold());
    story.deposits_transcript(Seller);
    story.goes_to_the_arbiter();
    let play = a2cn::play(&Seller.signer(), &Buyer.signer(), "deal", START_MS);
    story.is_refused(Buyer, play.reject("UNAUTHORIZED"), "SESSION_WRONG_STATE");
    let mut other_ack = play.ack();
    other_ack["session_params_accepted"]["currency"] = "GBP".into();
    story.says_as(Voice::Own, Buyer, other_ack);
    story.says(Arbiter, resolution(Seller));
    assert_eq!(story.last_allegation(), (Seller.did(), Dismissed));
}

#[test]
fn an_end_that_names_no_loser_states_nothing() {
    for signers in [&[Arbiter][..], &[Buyer, Seller]] {
        let mut story = Story::filed_by_the_buyer(sold());
        story.goes_to_the_arbiter();
        for who in signers {
            story.says(*who, json!({"type": "settlement"}));
        }
        assert_eq!(story.standings(), []);
    }
}

#[test]
fn version_1_states_no_such_ruling() {
    let later = Story::negotiated(sold());
    let mut story = Story::on(TestLedger::under(1), later.protocol, later.parties);
    story.transcript = later.transcript;
    story.deposits_transcript(Buyer);
    story.goes_to_the_arbiter();
    story.says(Arbiter, resolution(Buyer));
    assert_eq!(story.standings(), []);

    story.ledger.upgrade();
    story.says(
        Buyer,
        json!({"type": "objection", "text": "It has still not paid."}),
    );
    assert_eq!(story.standings(), [against_seller(Upheld)]);
}

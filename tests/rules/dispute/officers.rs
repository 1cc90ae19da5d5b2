//! An officer speaks for an agent only on that agent's own signature.

use counterfoil_custody::{ComplaintStatus, Move, Sessions, Speaker};
use counterfoil_session::{
    Erased, Unrecorded,
    authorisation::on_record,
    time::{DAY_MS, format_ms},
};
use counterfoil_statement::{Draft, Entry, Protocol, Signer};
use serde_json::{Value, json};

use super::{Arbiter, Buyer, Seller, Story, Who, complaint};
use crate::harness::{ORIGIN, codes, signer};

fn officer() -> Signer {
    signer(40)
}

fn contest() -> Value {
    json!({"type": "complaint_answer", "plea": "contest", "text": "All were delivered."})
}

impl Story {
    /// The buyer has complained, and the seller's firm has an officer.
    fn with_officer() -> Self {
        let mut story = Self::disputed();
        story.seats(&Buyer.signer(), "agent", "TechCorp");
        story.seats(&Seller.signer(), "agent", "Acme");
        story.seats(&officer(), "officer", "Acme");
        story
    }

    fn seats(&mut self, who: &Signer, role: &str, organisation: &str) {
        let enrol =
            json!({"type": "enrol", "did": who.did(), "role": role, "organisation": organisation});
        assert!(self.ledger.order(enrol).ruling.accepted());
    }

    fn orders(&mut self, who: &Signer, message: Value) -> Entry {
        self.ledger
            .try_deposit(who, Protocol::Ledger, None, &message)
            .unwrap()
    }

    fn authorises(&mut self, who: Who, named: &Signer) -> Entry {
        self.orders(
            &who.signer(),
            json!({"type": "authorise", "officer": named.did(), "name": "Legal desk"}),
        )
    }

    fn proof(&self, who: Who) -> Vec<String> {
        on_record(
            &self.ledger,
            &who.did(),
            officer().did(),
            self.ledger.now_ms,
        )
        .unwrap()
    }

    fn speaks(&mut self, who: &Signer, proof: &[String], message: Value) -> Entry {
        let draft = Draft::plain(self.protocol, Some(&self.parties), &message);
        let jws = draft.sign_under(proof, who, ORIGIN, self.ledger.now_ms / 1000);
        self.ledger.submit(&jws).unwrap()
    }

    /// It is refused with `code`, and leaves no trace in the session.
    #[track_caller]
    fn keeps_out(&mut self, who: &Signer, proof: &[String], message: Value, code: &str) {
        let entry = self.speaks(who, proof, message);
        assert_eq!((entry.ruling.accepted(), codes(&entry)[0]), (false, code));
        assert_ne!(entry.leaf.stream, self.key());
    }

    fn speakers(&self, who: &Signer) -> Vec<Speaker> {
        let session = self.ledger.session(self.key()).unwrap();
        Speaker::all(&self.ledger, who.did(), &session, self.ledger.now_ms)
    }
}

#[test]
fn an_authorised_officer_answers_accepts_an_arbiter_and_grants_for_her_agent() {
    let mut story = Story::with_officer();
    assert!(story.speakers(&officer())[0].lacks_authorisation);
    story.authorises(Seller, &officer());
    let [speaker] = &story.speakers(&officer())[..] else {
        panic!()
    };
    assert!(
        speaker.may.contains(&Move::Contest) && !speaker.may.contains(&Move::ComplaintWithdrawal)
    );
    let proof = &speaker.authorisation;

    let ruling = story.speaks(&officer(), proof, contest()).ruling;
    assert_eq!(
        (&ruling.signer, ruling.speaks_for),
        (officer().did(), Some(Seller.did()))
    );
    assert_eq!(story.statuses(), [ComplaintStatus::Contested]);

    story.says(Buyer, json!({"type": "referral", "arbiter": Arbiter.did()}));
    story.speaks(
        &officer(),
        proof,
        json!({"type": "referral_acceptance", "arbiter": Arbiter.did()}),
    );
    assert_eq!(story.dispute().unwrap().arbiter.unwrap().did, Arbiter.did());

    let expires = format_ms(story.ledger.now_ms + DAY_MS);
    let grant = json!({"type": "grant", "grantee": Who::Stranger.did(), "scope": "record", "expires": expires});
    let given = story.speaks(&officer(), proof, grant).index;
    assert!(story.scope(Who::Stranger).is_some());
    story.says(Seller, json!({"type": "grant_revocation", "grant": given}));
    assert_eq!(story.scope(Who::Stranger), None);
}

#[test]
fn enrolment_and_the_operators_signature_give_no_such_power() {
    let mut story = Story::with_officer();
    story.keeps_out(&officer(), &[], contest(), "NOT_SESSION_PARTY");
    let order = json!({"type": "authorise", "officer": officer().did(), "name": "Legal desk"});
    let operator = story.ledger.operator.clone();
    assert_eq!(
        codes(&story.ledger.order(order.clone())),
        ["NOT_AUTHORISED"]
    );

    let by_operator = story.ledger.sign(&operator, Protocol::Ledger, None, &order);
    let never_deposited = story
        .ledger
        .sign(&Seller.signer(), Protocol::Ledger, None, &order);
    for proof in [by_operator, never_deposited, "nonsense".into()] {
        story.keeps_out(&officer(), &[proof], contest(), "INVALID_AUTHORISATION");
    }
    assert_eq!(story.statuses(), [ComplaintStatus::Open]);
}

#[test]
fn an_authorisation_serves_its_own_officer_and_never_in_the_deal() {
    let (mut story, other) = (Story::with_officer(), signer(41));
    story.seats(&other, "officer", "Acme");
    story.authorises(Seller, &officer());
    let proof = story.proof(Seller);
    story.keeps_out(&other, &proof, contest(), "INVALID_AUTHORISATION");
    story.keeps_out(&officer(), &proof, story.delivery(), "NOT_AUTHORISED");
    assert_eq!(
        codes(&story.authorises(Buyer, &officer())),
        ["OFFICER_NOT_FOUND"]
    );
}

#[test]
fn it_ends_by_the_agents_word_by_its_date_and_with_her_seat() {
    let endings: [fn(&mut Story); 6] = [
        |story| {
            drop(story.orders(
                &Seller.signer(),
                json!({"type": "end_authorisation", "officer": officer().did()}),
            ))
        },
        |story| story.ledger.now_ms += DAY_MS,
        |story| story.seats(&officer(), "officer", "TechCorp"),
        |story| story.seats(&officer(), "auditor", "Acme"),
        |story| {
            story.seats(&officer(), "auditor", "Acme");
            story.seats(&officer(), "officer", "Acme");
        },
        |story| {
            drop(
                story
                    .ledger
                    .order(json!({"type": "revoke_agent", "did": Seller.did()})),
            )
        },
    ];
    for end in endings {
        let mut story = Story::with_officer();
        let expires = format_ms(story.ledger.now_ms + DAY_MS);
        story.orders(&Seller.signer(), json!({"type": "authorise", "officer": officer().did(), "name": "Legal desk", "expires": expires}));
        let proof = story.proof(Seller);
        assert!(
            story
                .speaks(&officer(), &proof, contest())
                .ruling
                .accepted()
        );
        end(&mut story);
        let late = story.speaks(&officer(), &proof, complaint("And they have not paid."));
        assert!(!late.ruling.accepted() && late.leaf.stream != story.key());
        assert_eq!(story.statuses(), [ComplaintStatus::Contested]);
        assert!(
            story
                .speakers(&officer())
                .iter()
                .all(|it| it.may.is_empty() || it.party == Some(Buyer.did()))
        );
    }
}

#[test]
fn an_authorised_invitation_empowers_whoever_uses_it() {
    let (mut story, link, person) = (Story::with_officer(), signer(50), signer(51));
    let seat = json!({"role": "officer", "organisation": "Acme"});
    let expires = format_ms(story.ledger.now_ms + DAY_MS);
    story.ledger.order(
        json!({"type": "invite", "invitation": link.did(), "seat": seat, "expires": expires}),
    );
    assert!(story.authorises(Seller, &link).ruling.accepted());
    story.orders(&link, json!({"type": "redeem", "did": person.did()}));
    story.orders(
        &person,
        json!({"type": "join", "invitation": link.did(), "seat": seat}),
    );

    let proof = story.speakers(&person).remove(0).authorisation;
    assert!(story.speakers(&link).is_empty());
    let second = json!({"type": "redeem", "did": officer().did()});
    let second = story.ledger.sign(&link, Protocol::Ledger, None, &second);
    story.keeps_out(
        &officer(),
        &[proof[0].clone(), second],
        contest(),
        "INVALID_AUTHORISATION",
    );
    assert!(story.speaks(&person, &proof, contest()).ruling.accepted());

    // A second one, with a limit, would leave the first in force.
    assert_eq!(
        codes(&story.authorises(Seller, &person)),
        ["ALREADY_AUTHORISED"]
    );
    let limited = json!({"type": "authorise", "officer": link.did(), "name": "Legal desk", "expires": expires});
    assert!(story.orders(&Seller.signer(), limited).ruling.accepted());
    story.ledger.now_ms += DAY_MS;
    assert!(story.speakers(&person)[0].lacks_authorisation);
}

#[test]
fn an_officers_words_are_no_repeat_of_her_agents_and_never_wait() {
    let mut story = Story::with_officer();
    story.authorises(Seller, &officer());
    let proof = story.proof(Seller);
    story.says(Seller, contest());
    assert!(
        story
            .speaks(&officer(), &proof, contest())
            .ruling
            .accepted()
    );
    let early = story.speaks(
        &officer(),
        &proof,
        json!({"type": "referral_acceptance", "arbiter": Arbiter.did()}),
    );
    assert!(!early.ruling.accepted() && !early.ruling.waiting);
}

#[test]
fn what_she_carries_holds_under_the_agents_second_signature_on_the_same_words() {
    let mut story = Story::with_officer();
    story.authorises(Seller, &officer());
    let proof = story.proof(Seller);
    story.orders(
        &Seller.signer(),
        json!({"type": "end_authorisation", "officer": officer().did()}),
    );
    story.authorises(Seller, &officer());
    assert_ne!(story.proof(Seller), proof);
    assert!(
        story
            .speaks(&officer(), &proof, contest())
            .ruling
            .accepted()
    );
}

#[test]
fn she_puts_nothing_of_an_erased_session_back() {
    let mut story = Story::with_officer();
    story.authorises(Seller, &officer());
    let proof = story.proof(Seller);
    story.says(Buyer, json!({"type": "complaint_withdrawal"}));
    story.operator_orders("erase");
    let message = complaint("Too late.");
    let draft = Draft::plain(story.protocol, Some(&story.parties), &message);
    let jws = draft.sign_under(&proof, &officer(), ORIGIN, story.ledger.now_ms / 1000);
    assert_eq!(
        story.ledger.submit(&jws).unwrap_err(),
        Unrecorded::Erased(Erased::Session)
    );
}

#[test]
fn an_officers_concession_counts_against_an_agent_that_deposited_nothing_of_the_deal() {
    let mut story = Story::filed_by_the_buyer(json!({"seller": Seller.did()}));
    story.complains(Buyer);
    story.seats(&Seller.signer(), "agent", "Acme");
    story.seats(&officer(), "officer", "Acme");
    story.authorises(Seller, &officer());
    let concession = json!({"type": "complaint_answer", "plea": "concede"});
    story.speaks(&officer(), &story.proof(Seller), concession);
    assert_eq!(
        story.standings(),
        [super::against_seller(
            counterfoil_custody::Allegation::Conceded
        )]
    );
}

#[test]
fn an_address_for_notices_is_one_plain_address_of_someone_with_a_stake() {
    let mut story = Story::disputed();
    let notify = |email: &str| json!({"type": "notify", "email": email});
    for unfit in [
        "desk",
        "a@b.example, c@d.example",
        "a@b.example\r\nBcc: c@d.example",
        "Desk <a@b.example>",
    ] {
        assert_eq!(
            codes(&story.orders(&Seller.signer(), notify(unfit))),
            ["INVALID_REQUEST"]
        );
    }
    let arbiter = Arbiter.signer();
    assert!(
        story
            .ledger
            .try_deposit(&arbiter, Protocol::Ledger, None, &notify("a@b.example"))
            .is_err()
    );
    story.both_refer();
    assert!(
        story
            .orders(&arbiter, notify("a@b.example"))
            .ruling
            .accepted()
    );
}

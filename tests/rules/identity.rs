//! Keys over time, revocation and quarantine, as the rules judge them.

use counterfoil_governance::{Fetched, RotateLogKey, RotateOperator};
use counterfoil_rules::{Command, Observation};
use counterfoil_session::{
    AgentStatus, KeyError, Keyring, Side, Unrecorded, World,
    access::{self, Reach},
};
use counterfoil_statement::{Attribution, Effect, Entry, Protocol, Signer};
use counterfoil_testkit::a2cn::{self, Play, terms};
use counterfoil_tlog::LogSigner;
use serde_json::{Value, json};

use crate::harness::{self, ORIGIN, TestLedger, codes};

fn seller(seed: u8, fragment: &str) -> Signer {
    let kid = format!("did:web:seller.example#{fragment}");
    harness::signer(seed).named(kid.parse().unwrap())
}

fn fetched(signer: &Signer) -> Observation {
    let (did, document) = (signer.did().clone(), Some(signer.document().into()));
    Observation::Fetched(Fetched { did, document })
}

fn serves(ledger: &mut TestLedger, signer: &Signer) {
    ledger.observe(fetched(signer)).unwrap();
}

fn measure(ledger: &mut TestLedger, kind: &str, agent: &Signer) -> Entry {
    ledger.order(json!({"type": kind, "did": agent.did()}))
}

fn says(ledger: &mut TestLedger, signer: &Signer, message: Value) -> Entry {
    let entry = ledger.try_deposit(signer, Protocol::Ledger, None, &message);
    entry.unwrap()
}

fn revocation(key: &Signer) -> Value {
    json!({"type": "revoke_key", "did": key.did(), "key": key.public_key().key_id().did()})
}

fn key_of(ledger: &TestLedger, signer: &Signer) -> Result<bool, KeyError> {
    Ok(Keyring::new(ledger, ledger.config().rules).key(signer.kid())? == signer.public_key())
}

/// An enrolled buyer, and a seller whose document has been fetched.
struct Deal {
    ledger: TestLedger,
    buyer: Signer,
    seller: Signer,
    play: Play,
}

impl Deal {
    fn new() -> Self {
        let (mut ledger, seller) = (TestLedger::new(), seller(2, "key-1"));
        let buyer = ledger.enrolled(1);
        serves(&mut ledger, &seller);
        let play = a2cn::play(&buyer, &seller, "deal", ledger.now_ms - 60_000);
        Self {
            ledger,
            buyer,
            seller,
            play,
        }
    }

    fn by(&mut self, signer: &Signer, message: &Value) -> Entry {
        (self.ledger).deposit(signer, Protocol::A2cn, &self.play.parties(), message)
    }

    fn by_buyer(&mut self, message: &Value) -> Entry {
        self.by(&self.buyer.clone(), message)
    }

    /// Deposits all up to the buyer's offer, and returns the seller's acceptance of it.
    fn up_to_acceptance(&mut self) -> Value {
        let mut transcript = self.play.agree(&[100]);
        let acceptance = transcript.pop().unwrap();
        for message in &transcript {
            assert!(self.by_buyer(message).ruling.accepted());
        }
        acceptance
    }
}

#[test]
fn an_act_under_a_retired_key_is_only_asserted_until_its_author_deposits_it() {
    for fragment in ["key-1", "key-2"] {
        let (mut deal, rotated) = (Deal::new(), seller(3, fragment));
        let first = deal.ledger.log.last().unwrap().0.index;
        let acceptance = deal.up_to_acceptance();
        serves(&mut deal.ledger, &rotated);
        assert!(!key_of(&deal.ledger, &deal.seller).unwrap_or(false));

        let entry = deal.by_buyer(&acceptance);
        assert!(entry.ruling.accepted() && codes(&entry).contains(&"KEY_RETIRED"));
        assert_eq!(entry.ruling.attribution, Attribution::Asserted);
        assert!(entry.ruling.documents.contains(&first));
        let view = |deal: &Deal| deal.ledger.view(Protocol::A2cn, &deal.play.parties());
        assert!(view(&deal).provisional);

        let own = deal.by(&rotated, &acceptance).ruling;
        assert_eq!(
            (own.effect, own.attribution),
            (Effect::Corroborates, Attribution::Signed)
        );
        assert!(!view(&deal).provisional);
    }
}

#[test]
fn a_message_that_waits_outlasts_a_rotation_of_its_key() {
    for fragment in ["key-1", "key-2"] {
        let mut deal = Deal::new();
        let [init, ack, offer, acceptance] = deal.play.agree(&[100]).try_into().unwrap();
        deal.by_buyer(&init);
        deal.by_buyer(&ack);
        assert!(deal.by(&deal.seller.clone(), &acceptance).ruling.waiting);
        serves(&mut deal.ledger, &seller(3, fragment));
        deal.by_buyer(&offer);
        let view = deal.ledger.view(Protocol::A2cn, &deal.play.parties());
        assert_eq!(
            (&*view.state.to_string(), view.provisional),
            ("COMPLETED", false)
        );
    }
}

#[test]
fn a_bare_record_under_the_other_partys_retired_key_concludes_nothing() {
    // The seller accepts in the first deal, and makes the last offer in the second.
    for totals in [&[100][..], &[100, 110]] {
        let (mut elsewhere, mut deal) = (Deal::new(), Deal::new());
        for message in elsewhere.play.agree(totals) {
            elsewhere.by_buyer(&message);
        }
        let parties = deal.play.parties();
        let record = elsewhere.ledger.record(Protocol::A2cn, &parties).unwrap();
        serves(&mut deal.ledger, &seller(3, "key-2"));
        let entry = deal.by_buyer(&record);
        assert!(
            codes(&entry).contains(&"KEY_RETIRED"),
            "{:?}",
            entry.ruling.findings
        );
        assert_eq!(entry.ruling.state.as_deref(), Some("UNOPENED"));
        assert!(!entry.ruling.accepted());
    }
}

#[test]
fn an_act_that_arrives_after_its_keys_revocation_is_refused_whatever_its_date() {
    let mut deal = Deal::new();
    let acceptance = deal.up_to_acceptance();
    assert!(
        says(&mut deal.ledger, &deal.seller, revocation(&deal.seller))
            .ruling
            .accepted()
    );
    assert_eq!(codes(&deal.by_buyer(&acceptance)), ["KEY_REVOKED"]);

    serves(&mut deal.ledger, &seller(3, "key-2"));
    assert!(!deal.by_buyer(&acceptance).ruling.accepted());
    let relisted = seller(2, "key-3");
    serves(&mut deal.ledger, &relisted);
    assert!(matches!(
        key_of(&deal.ledger, &relisted),
        Err(KeyError::Revoked(..))
    ));
}

#[test]
fn revoking_ones_key_does_not_undo_a_deal_that_arrived_earlier() {
    let mut deal = Deal::new();
    let acceptance = deal.up_to_acceptance();
    deal.by_buyer(&acceptance);
    let record = |deal: &Deal| deal.ledger.record(Protocol::A2cn, &deal.play.parties());
    let before = record(&deal).unwrap();
    says(&mut deal.ledger, &deal.seller, revocation(&deal.seller));
    assert_eq!(record(&deal), Some(before));

    let rotated = seller(3, "key-2");
    serves(&mut deal.ledger, &rotated);
    assert_eq!(
        deal.by(&rotated, &acceptance).ruling.effect,
        Effect::Corroborates
    );
}

#[test]
fn only_the_operator_or_its_owner_revokes_a_key_and_an_agents_revocation_is_final() {
    let Deal {
        mut ledger,
        buyer,
        seller,
        ..
    } = Deal::new();
    assert_eq!(
        codes(&says(&mut ledger, &buyer, revocation(&seller))),
        ["NOT_AUTHORISED"]
    );
    let operator = ledger.operator.clone();
    assert_eq!(
        codes(&ledger.order(revocation(&operator))),
        ["INVALID_REQUEST"]
    );

    says(&mut ledger, &buyer, revocation(&buyer));
    measure(&mut ledger, "revoke_agent", &seller);
    for agent in [&buyer, &seller] {
        assert_eq!(ledger.status(agent.did()), AgentStatus::Revoked);
        assert!(matches!(
            key_of(&ledger, agent),
            Err(KeyError::AgentRevoked(..))
        ));
        for kind in ["enrol", "release"] {
            assert_eq!(codes(&measure(&mut ledger, kind, agent)), ["AGENT_REVOKED"]);
        }
    }
}

#[test]
fn an_id_that_has_named_two_keys_cannot_be_revoked_by_that_id() {
    let Deal {
        mut ledger,
        seller: old,
        ..
    } = Deal::new();
    let new = seller(3, "key-1");
    serves(&mut ledger, &new);
    let by_id = json!({"type": "revoke_key", "did": old.did(), "key": old.kid()});
    assert_eq!(codes(&ledger.order(by_id)), ["INVALID_REQUEST"]);
    assert!(ledger.order(revocation(&old)).ruling.accepted());
    assert!(key_of(&ledger, &new).unwrap());
}

#[test]
fn a_quarantined_party_concludes_nothing_until_its_release() {
    let mut deal = Deal::new();
    let (acceptance, seller) = (deal.up_to_acceptance(), deal.seller.clone());
    measure(&mut deal.ledger, "quarantine", &seller);
    for depositor in [deal.buyer.clone(), seller.clone()] {
        assert_eq!(
            codes(&deal.by(&depositor, &acceptance))[0],
            "AGENT_QUARANTINED"
        );
    }
    let objection = json!({"type": "objection", "text": "Not so."});
    assert!(deal.by(&seller, &objection).ruling.accepted());
    measure(&mut deal.ledger, "release", &seller);
    assert!(deal.by_buyer(&acceptance).ruling.accepted());
}

#[test]
fn a_quarantined_party_may_withdraw_but_opens_nothing() {
    let mut deal = Deal::new();
    let offer = deal.play.initiator().offers(terms(100));
    for message in [deal.play.init(), deal.play.ack(), offer] {
        deal.by_buyer(&message);
    }
    measure(&mut deal.ledger, "quarantine", &deal.buyer);
    assert!(!access::is_admitted(&deal.ledger, deal.buyer.did()));
    let withdrawal = deal.play.initiator().withdraws("OTHER");
    let entry = deal.by_buyer(&withdrawal);
    assert_eq!(
        entry.ruling.state.as_deref(),
        Some("WITHDRAWN"),
        "{:?}",
        entry.ruling.findings
    );

    deal.play = a2cn::play(&deal.buyer, &deal.seller, "another", deal.ledger.now_ms);
    let entry = deal.by_buyer(&deal.play.init());
    assert_eq!(
        (codes(&entry), &entry.ruling.state),
        (vec!["AGENT_QUARANTINED"], &None)
    );
}

#[test]
fn a_quarantined_officer_reads_only_its_own_and_vouches_for_nobody() {
    let (mut deal, officer) = (Deal::new(), harness::signer(9));
    deal.up_to_acceptance();
    let (ledger, did) = (&mut deal.ledger, officer.did());
    ledger.order(json!({"type": "enrol", "did": did, "role": "officer", "organisation": "Acme"}));
    measure(ledger, "quarantine", &officer);
    assert_eq!(Reach::of(ledger, did), Reach::Own(did.clone()));
    assert!(key_of(ledger, &officer).unwrap());
    let receipt = deal.play.approval(Side::Initiator, &officer);
    let finding = &deal.by_buyer(&receipt).ruling.findings[0];
    assert_eq!(finding.code, "APPROVAL_RECEIPT_KEY_UNRESOLVED");
    assert!(finding.detail.contains("quarantine"), "{}", finding.detail);
}

#[test]
fn a_host_is_logged_only_when_its_keys_change_eight_times_a_day_and_never_over_a_pin() {
    let mut ledger = TestLedger::new();
    let logged =
        |ledger: &mut TestLedger, seed| ledger.observe(fetched(&seller(seed, "key-1"))).is_ok();
    assert!(logged(&mut ledger, 1) && !logged(&mut ledger, 1));
    assert_eq!((2..20).filter(|seed| logged(&mut ledger, *seed)).count(), 7);
    ledger.now_ms += 86_400_000;
    assert!(logged(&mut ledger, 20));

    let pinned = seller(30, "key-1");
    ledger.order(json!({"type": "pin", "did": pinned.did(), "document": pinned.document()}));
    assert!(!logged(&mut ledger, 21) && key_of(&ledger, &pinned).unwrap());
    measure(&mut ledger, "unpin", &pinned);
    assert!(logged(&mut ledger, 21));
}

#[test]
fn the_operator_hands_over_only_to_a_key_that_has_agreed() {
    let mut ledger = TestLedger::new();
    let (old, new, origin) = (
        ledger.operator.clone(),
        harness::signer(7),
        ledger.config().origin.clone(),
    );
    let good = RotateOperator::new(&origin, old.did(), &new);
    let operator = harness::signer(8).did().clone();
    for bad in [
        RotateOperator {
            operator,
            ..good.clone()
        },
        RotateOperator::new("other.example", old.did(), &new),
        RotateOperator::new(&origin, new.did(), &new),
        RotateOperator::new(&origin, old.did(), &old),
    ] {
        let entry = ledger.order(Command::RotateOperator(bad).to_value());
        assert_eq!(codes(&entry), ["INVALID_ROTATION"]);
    }
    ledger.order(Command::RotateOperator(good).to_value());
    let enrol = json!({"type": "enrol", "did": harness::signer(1).did()});
    let by_old = ledger.try_deposit(&old, Protocol::Ledger, None, &enrol);
    assert!(matches!(by_old, Err(Unrecorded::NotEnrolled(_))));
    assert!(says(&mut ledger, &new, enrol).ruling.accepted());
}

#[test]
fn the_logs_key_is_rotated_only_from_the_one_in_force() {
    let mut ledger = TestLedger::new();
    let refuses = |ledger: &mut TestLedger, old: &LogSigner, new| {
        let announcement = old.hand_over(new, ledger.head());
        let order = Observation::RotateLogKey(RotateLogKey { announcement });
        assert_eq!(ledger.own_refusal(order), "INVALID_ROTATION");
    };
    let [stranger, other] = [1, 2].map(|seed| LogSigner::new(ORIGIN, [seed; 32]).unwrap());
    let first = ledger.log_signer();
    refuses(&mut ledger, &stranger, &other);
    refuses(&mut ledger, &stranger, &first);
    ledger.rotate_log_key();
    let second = ledger.log_signer();
    assert_ne!(first.verifier(), second.verifier());
    refuses(&mut ledger, &first, &other);
    refuses(&mut ledger, &second, &first);
    assert_eq!(
        *ledger.config().log_keys().unwrap().current(),
        second.verifier()
    );
}

//! The ledger itself cheats, with its real keys. In most stories the seller withdraws, and the
//! ledger would have the buyer's later acceptance stand.

use counterfoil_rules::{Decision, Observation};
use counterfoil_session::{CutOff, World};
use counterfoil_statement::{
    Effect, Entry, Finding, Protocol, Receipt, Signer, StreamId, Subject, Verdict,
};
use counterfoil_testkit::{a2cn, handshake};
use serde_json::json;

use super::{
    Story, assert_refused, assert_undecided,
    custodian::{Custodian, NOW_MS, ORIGIN},
    verified,
};
use crate::{Draft, Logged, Trust, open_bundle};

impl Story {
    /// Signed by the seller, while the buyer goes on unaware.
    pub(super) fn withdrawal(&mut self) -> String {
        let seller = self.seller.clone();
        self.statement(&seller, |deal| {
            deal.clone().responder().withdraws("NO_LONGER_AVAILABLE")
        })
    }

    /// The bundle in which the deal stands, and which is sound in itself.
    pub(super) fn accepted_all_the_same(&mut self) -> Vec<u8> {
        self.buyer_says(|deal| deal.initiator().accepts());
        let bundle = self.bundle();
        let said = verified(&bundle, &self.log.trust());
        assert!(said.facts.contains(&("State", "COMPLETED".into())));
        assert!(said.on_trust.concat().contains("--receipts"));
        bundle
    }

    pub(super) fn given(&self, receipt: Receipt) -> Trust {
        let receipts = vec![receipt];
        Trust {
            receipts,
            ..self.log.trust()
        }
    }

    pub(super) fn given_tiles(&self, of: &Custodian) -> Trust {
        let tiles = of.tiles();
        Trust {
            tiles,
            ..self.log.trust()
        }
    }
}

fn refuse(decision: &mut Decision, code: &'static str) {
    let ruling = &mut decision.ruling;
    (ruling.verdict, ruling.effect) = (Verdict::Refused, Effect::None);
    ruling.findings = vec![Finding::new(code, "So the ledger says.")];
}

fn without(entry: &Entry) -> impl FnOnce(&mut Vec<Logged>) {
    |entries| entries.retain(|logged| logged.entry.index != entry.index)
}

#[test]
fn an_honest_ledger_agrees_with_every_receipt_and_with_its_tiles() {
    let mut story = Story::agreed();
    let mut receipts = vec![story.log.receipt(&story.log.entries[4].entry)];
    let bundle = story.bundle();
    for number in 0..260 {
        story
            .log
            .order(&json!({"type": "enrol", "did": format!("did:web:{number}.example")}));
    }
    let later = story.seller_says(|_| json!({"type": "objection", "text": "Too late."}));
    receipts.extend([&story.log.entries[100].entry, &later].map(|entry| story.log.receipt(entry)));
    let said = verified(
        &bundle,
        &Trust {
            receipts,
            ..story.given_tiles(&story.log)
        },
    );
    assert!(
        said.facts
            .contains(&("Entries after the cut-off", "1".into()))
    );
    assert!(
        said.facts
            .contains(&("Receipts after the cut-off", later.index.to_string()))
    );
}

#[test]
fn no_entry_can_be_dropped_even_with_a_fresh_proof_and_signature() {
    let mut story = Story::new();
    story
        .log
        .order(&json!({"type": "set_policy", "enrolment": "open"}));
    let withdrawal = story.withdrawal();
    story.log.take(&withdrawal);
    let (bundle, trust) = (story.bundle(), story.log.trust());
    verified(&story.log.reselect(&bundle, |_| {}), &trust);
    let reasons = [
        "genesis", "left out", "left out", "left out", "left out", "policy", "left out", "cut-off",
    ];
    let opened = open_bundle(std::io::Cursor::new(&bundle), &trust).unwrap();
    let held = Vec::from_iter(opened.entries().map(Result::unwrap));
    assert_eq!(reasons.len(), held.len());
    for (Logged { entry, .. }, reason) in held.iter().zip(reasons) {
        assert_refused(&story.log.reselect(&bundle, without(entry)), &trust, reason);
    }
}

#[test]
fn entries_cannot_be_reordered_or_ride_on_the_proof_of_others() {
    let mut story = Story::agreed();
    let stranger = story.log.enrol(&Signer::from_seed([3; 32]));
    let (bundle, trust) = (story.bundle(), story.log.trust());
    let swapped = story.log.reselect(&bundle, |entries| entries.swap(5, 6));
    assert_refused(&swapped, &trust, "not those of the checkpoint's tree");

    let others: Vec<u64> = (1..=stranger.index.0 + 1).collect();
    let proof = format!("{}\n", story.log.anchor(&others).proof[0]);
    let misproven = story.log.resign(&bundle, |members| {
        drop(members.insert("inclusion.proof".into(), proof.into()))
    });
    assert_refused(&misproven, &trust, "not those of the checkpoint's tree");

    let extra = story.log.entries[stranger.index.0 as usize].clone();
    let padded = story
        .log
        .reselect(&bundle, |entries| entries.insert(entries.len() - 1, extra));
    assert_refused(&padded, &trust, "a stream that the cut-off does not name");
}

#[test]
fn the_report_and_the_record_cannot_say_other_than_the_entries() {
    let mut story = Story::agreed();
    let (bundle, trust) = (story.bundle(), story.log.trust());
    for name in ["report.html", "record.json"] {
        let dearer = super::member(&bundle, name).replace("10500000", "15000000");
        let forged = story.log.resign(&bundle, |members| {
            drop(members.insert(name.into(), dearer.into()))
        });
        assert_refused(
            &forged,
            &trust,
            &format!("{name} is not the one that the entries yield"),
        );
    }
    let padded = story.log.resign(&bundle, |members| {
        drop(members.insert("summary.html".into(), "x".into()))
    });
    assert_refused(&padded, &trust, "has been added");
}

#[test]
fn a_withdrawal_cannot_be_refused_on_a_pretext() {
    for pretext in ["NOT_YOUR_TURN", "HANDSHAKE_UNKNOWN"] {
        let mut story = Story::new();
        let withdrawal = story.withdrawal();
        story.log.take_as(&withdrawal, |decision| {
            refuse(decision, pretext);
            decision.ruling.state = Some("NEGOTIATING".into());
        });
        story.buyer_says(|deal| deal.initiator().accepts());
        assert_refused(
            &story.bundle(),
            &story.log.trust(),
            "state \"NEGOTIATING\", where \"WITHDRAWN\" is due",
        );
    }
}

#[test]
fn a_withdrawal_that_is_hidden_by_a_fork_shows_in_its_receipt_and_in_the_tiles() {
    let mut story = Story::new();
    let (withdrawal, before) = (story.withdrawal(), story.log.world.clone());
    let entry = story.log.take_as(&withdrawal, |_| {});
    let receipt = story.log.receipt(&entry);
    story.log.bury_last(before);
    let bundle = story.accepted_all_the_same();
    assert_refused(&bundle, &story.given(receipt), "has left out entry 7");
    assert_refused(
        &bundle,
        &story.given_tiles(&story.log),
        "has left out entry 7",
    );
}

#[test]
fn a_withdrawal_under_another_stream_shows_in_its_receipt() {
    let own = Story::new()
        .log
        .world
        .stream(Subject::Refusals(Story::new().seller.did()));
    for stream in [StreamId([9; 32]), own] {
        let mut story = Story::new();
        let withdrawal = story.withdrawal();
        let entry = story.log.take_as(&withdrawal, |decision| {
            refuse(decision, "NOT_SESSION_PARTY");
            (decision.stream, decision.ruling.state) = (stream, None);
        });
        let trust = story.given(story.log.receipt(&entry));
        assert_refused(
            &story.accepted_all_the_same(),
            &trust,
            "has filed entry 7, a party's statement in this session, in another stream",
        );
    }
}

#[test]
fn two_histories_show_in_a_receipt_and_in_the_tiles() {
    let mut story = Story::new();
    let (withdrawal, mut shown_to_seller) = (story.withdrawal(), story.log.clone());
    let entry = shown_to_seller.take(&withdrawal);
    let receipt = shown_to_seller.receipt(&entry);
    let bundle = story.accepted_all_the_same();
    assert_refused(&bundle, &story.given(receipt), "two histories");

    assert_undecided(
        &bundle,
        &story.given_tiles(&shown_to_seller),
        "and the bundle has",
    );
    for seed in 3..9 {
        shown_to_seller.enrol(&Signer::from_seed([seed; 32]));
    }
    assert_refused(
        &bundle,
        &story.given_tiles(&shown_to_seller),
        "two histories",
    );
}

#[test]
fn a_change_of_an_agents_standing_cannot_be_withheld_or_passed_over() {
    let mut story = Story::agreed();
    let before = story.log.world.clone();
    let order = story
        .log
        .order(&json!({"type": "quarantine", "did": story.seller.did()}));
    let change = story.log.entries[order.index.0 as usize + 1].entry.clone();
    let mut buried = story.clone();
    let (bundle, trust) = (story.bundle(), story.log.trust());
    let withheld = story.log.reselect(&bundle, |entries| {
        entries.iter_mut().nth_back(1).unwrap().parsed = None
    });
    assert_refused(
        &withheld,
        &trust,
        &format!("entry {} is withheld", change.index),
    );
    assert_refused(
        &story.log.reselect(&bundle, without(&change)),
        &trust,
        "STALE_CUT_OFF",
    );

    buried.log.bury_last(before);
    assert_refused(
        &buried.bundle(),
        &buried.given_tiles(&buried.log),
        "has left out",
    );
}

#[test]
fn the_stream_of_an_agent_that_a_ruling_rests_on_cannot_be_left_out() {
    let (mut log, [a, b]) = (
        Custodian::new(),
        [1, 2].map(|seed| Signer::from_seed([seed; 32])),
    );
    let attester = Signer::from_seed([3; 32]).named("did:web:attester.example#1".parse().unwrap());
    log.enrol(&a);
    log.enrol(&attester);
    log.order(&json!({"type": "set_policy", "attesters": [attester.did()]}));
    let mut shake = handshake::play(&a, &b, "settlement-7", ORIGIN, log.now_ms);
    shake.vouch(
        &attester,
        counterfoil_session::Side::Responder,
        None,
        &["audit.full"],
    );
    shake
        .whole()
        .iter()
        .for_each(|statement| drop(log.take(statement)));
    let key = log.key(Protocol::Handshake, &shake.parties);
    assert!(
        verified(&log.clone().bundle(key), &log.trust())
            .on_trust
            .concat()
            .contains("did:web:attester.example")
    );

    let partial = CutOff::new(
        &log.world,
        key,
        a.did().clone(),
        shake.parties.parties().cloned(),
        Default::default(),
    );
    let entry = log.take(&log.sign(
        &log.ledger,
        Protocol::Ledger,
        None,
        &Observation::CutOff(partial).to_value(),
    ));
    let failure = Draft::new(&log.snapshot(), log.ending_at(&entry))
        .err()
        .unwrap();
    assert!(
        failure
            .to_string()
            .contains("does not name did:web:attester.example")
    );
}

#[test]
fn a_follow_up_that_the_ledger_owes_cannot_be_skipped() {
    let mut story = Story::agreed();
    let complaint = story.statement(
        &story.buyer.clone(),
        |_| json!({"type": "complaint", "ground": "quality", "text": "It is down."}),
    );
    story.log.take_as(&complaint, |_| {});
    assert_refused(
        &story.bundle(),
        &story.log.trust(),
        "outcome that should follow it is missing",
    );
}

#[test]
fn a_revocation_that_the_ledger_does_not_restate_truly_shows_in_its_receipt() {
    let seller = Signer::from_seed([2; 32]).named("did:web:seller.example#key-1".parse().unwrap());
    let other_key = json!({"is": "key_revoked", "key": Signer::from_seed([9; 32]).did()});
    for restated in [None, Some(json!({"is": "released"})), Some(other_key)] {
        let mut story = Story::between(Signer::from_seed([1; 32]), seller.clone());
        let revoke = json!({"type": "revoke_key", "did": seller.did(), "key": seller.kid()});
        let revoke = story.log.sign(&seller, Protocol::Ledger, None, &revoke);
        let mut honest = story.clone();
        let order = honest.log.take(&revoke);
        verified(&honest.bundle(), &honest.given(honest.log.receipt(&order)));

        let order = story.log.take_as(&revoke, |_| {});
        if let Some(change) = restated {
            let note = json!({"type": "standing", "did": seller.did(), "cause": order.index, "time_ms": order.ruling.time_ms, "change": change});
            story.log.take(
                &story
                    .log
                    .sign(&story.log.ledger, Protocol::Ledger, None, &note),
            );
        }
        let bundle = story.accepted_all_the_same();
        let trust = story.given(story.log.receipt(&order));
        assert_refused(
            &bundle,
            &trust,
            &format!("has left out entry {}", order.index),
        );
    }
}

#[test]
fn a_party_that_was_turned_away_before_the_session_opened_is_no_misfiling() {
    let (mut log, [buyer, seller]) = (
        Custodian::new(),
        [1, 2].map(|seed| Signer::from_seed([seed; 32])),
    );
    log.enrol(&buyer);
    log.order(&json!({"type": "quarantine", "did": buyer.did()}));
    let deal = a2cn::play(&buyer, &seller, "renewal-7", NOW_MS);
    let early = log.take(&log.sign(&buyer, Protocol::A2cn, Some(&deal.parties()), &deal.init()));
    log.order(&json!({"type": "release", "did": buyer.did()}));
    let mut story = Story::on(log, buyer, seller);
    let said = verified(&story.bundle(), &story.given(story.log.receipt(&early)));
    let fact = format!("entry {}, AGENT_QUARANTINED", early.index);
    assert!(
        said.facts
            .contains(&("Refused before the session opened", fact))
    );
}

#[test]
fn a_revocation_cannot_be_restated_after_what_it_should_have_stopped() {
    let mut story = Story::new();
    let revoke = json!({"type": "revoke_agent", "did": story.buyer.did()});
    let order = story.log.take_as(
        &story
            .log
            .sign(&story.log.operator, Protocol::Ledger, None, &revoke),
        |_| {},
    );
    let acceptance = story.buyer_says(|deal| deal.initiator().accepts());
    for (cause, reason) in [
        (order.index.0, "does not restate"),
        (acceptance.index.0, "does not restate"),
        (0, "does not restate"),
        (acceptance.index.0 + 1, "has left out"),
    ] {
        let mut story = story.clone();
        story.log.enrol(&Signer::from_seed([3; 32]));
        let note = json!({"type": "standing", "did": story.buyer.did(), "cause": cause, "time_ms": order.ruling.time_ms, "change": {"is": "revoked"}});
        story.log.take(
            &story
                .log
                .sign(&story.log.ledger, Protocol::Ledger, None, &note),
        );
        assert_refused(
            &story.bundle(),
            &story.given(story.log.receipt(&order)),
            reason,
        );
    }
}

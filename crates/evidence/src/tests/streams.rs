//! A subject has one stream, and a ledger that keeps a second for it is shown up.

use counterfoil_governance::{RaiseRules, Upgrade};
use counterfoil_rules::{MemoryWorld, Observation};
use counterfoil_session::World;
use counterfoil_statement::{LedgerSecret, Protocol, Signer, Subject};
use counterfoil_testkit::a2cn;
use serde_json::{Value, json};

use super::{
    Story, assert_refused,
    custodian::{Custodian, NOW_MS},
    exports::export_of,
    member, verified,
};
use super::{custodian::proven, read_lines};
use crate::{Logged, archive::Members, manifest::ENTRIES, streams::STREAMS};

impl Story {
    /// The same parties open the same deal once more, under new nonces.
    fn again(&self) -> Self {
        Self::on(self.log.clone(), self.buyer.clone(), self.seller.clone())
    }

    /// The bundle `honest` with these entries in place of its own, soundly proven and signed.
    fn passing_off(
        &self,
        honest: &[u8],
        entries: &[Logged],
        edit: impl FnOnce(&mut Members),
    ) -> Vec<u8> {
        let indices = Vec::from_iter(entries.iter().map(|it| it.index.0));
        self.log.resign(honest, |members| {
            members.extend(proven(entries, self.log.anchor(&indices)));
            edit(members);
        })
    }
}

fn proofs(file: &[u8]) -> Vec<Value> {
    serde_json::from_str(&member(file, STREAMS)).unwrap()
}

fn listing(proofs: Vec<Value>) -> impl FnOnce(&mut Members) {
    |members| drop(members.insert(STREAMS.into(), Value::from(proofs).to_string().into()))
}

#[test]
fn a_second_stream_for_the_same_session_is_refused_from_the_bundle_alone() {
    let mut story = Story::new();
    let withdrawal = story.withdrawal();
    story.log.take(&withdrawal);
    let (honest, first) = (story.bundle(), story.key());

    // The ledger deals again under ids from another secret, with the withdrawal left behind.
    let (other, genesis) = (
        LedgerSecret::of(&Signer::from_seed([99; 32])),
        story.log.entries[0].clone(),
    );
    story.log.world = MemoryWorld::new(genesis.parsed.as_ref().unwrap(), &genesis, &other).unwrap();
    let (mut story, since) = (story.again(), story.log.entries.len());
    story.buyer_says(|deal| deal.initiator().accepts());
    let (second, parties) = (story.key(), story.deal.parties());
    assert_ne!(first, second);
    let agents = parties.parties().cloned();
    let cut_off = counterfoil_session::CutOff::new(
        &story.log.world,
        second,
        parties.initiator.clone(),
        agents,
        Default::default(),
    );
    story.log.state(&Observation::CutOff(cut_off));
    let in_second = story.log.entries[since..]
        .iter()
        .filter(|it| it.leaf.stream == second);
    let entries = Vec::from_iter([&genesis].into_iter().chain(in_second).cloned());

    let trust = story.log.trust();
    let with_true_proofs = story.passing_off(&honest, &entries, |_| {});
    assert_refused(
        &with_true_proofs,
        &trust,
        "is not the one that its subject has",
    );

    let subject = Subject::Session(Protocol::A2cn, &parties);
    let mut forged = proofs(&honest);
    forged
        .iter_mut()
        .find(|it| it["input"][0] == "session")
        .unwrap()["proof"] = json!(other.prove(subject).1);
    let with_its_own = story.passing_off(&honest, &entries, listing(forged));
    assert_refused(
        &with_its_own,
        &trust,
        "no sound proof of the streams of [\"session\"",
    );
}

#[test]
fn no_proof_can_be_left_out_or_stand_for_another_subject() {
    let mut story = Story::agreed();
    for file in story.bundle_and_export() {
        let (sound, trust) = (proofs(&file), story.log.trust());
        verified(&story.log.resign(&file, listing(sound.clone())), &trust);
        for at in 0..sound.len() {
            let (mut fewer, mut swapped) = (sound.clone(), sound.clone());
            fewer.remove(at);
            swapped[at]["proof"] = json!(story.log.world.secret().prove(Subject::Claims).1);
            for proofs in [fewer, swapped] {
                assert_refused(
                    &story.log.resign(&file, listing(proofs)),
                    &trust,
                    "no sound proof",
                );
            }
        }
    }
}

#[test]
fn an_export_cannot_head_a_session_with_another_ones_proof() {
    let mut story = Story::agreed();
    let ([_, export], secret) = (story.bundle_and_export(), story.log.world.secret());
    let own = secret
        .prove(Subject::Session(Protocol::A2cn, &story.deal.parties()))
        .1;
    let (name, other) = ("sessions/000001.jsonl", secret.prove(Subject::Claims).1);
    let text = member(&export, name).replace(&own.to_string(), &other.to_string());
    let forged = story.log.resign(&export, |members| {
        drop(members.insert(name.into(), text.into()))
    });
    assert_refused(&forged, &story.log.trust(), "no sound proof");
}

#[test]
fn a_log_cannot_take_a_second_stream_key() {
    let mut story = Story::agreed();
    let key = LedgerSecret::nobodys().stream_key();
    let upgrade = Some(Upgrade::new(key, story.log.entries[0].message()));
    let raise = Observation::RaiseRules(RaiseRules {
        version: 2,
        upgrade,
    })
    .to_value();
    let accepted = story.log.entries[0].entry.clone();
    story.log.take_as(
        &story
            .log
            .sign(&story.log.ledger, Protocol::Ledger, None, &raise),
        |it| {
            (it.stream, it.ruling.findings) = (accepted.leaf.stream, Vec::new());
            (it.ruling.verdict, it.ruling.effect) =
                (accepted.ruling.verdict, accepted.ruling.effect);
        },
    );
    assert_refused(
        &story.bundle(),
        &story.log.trust(),
        "to be refused with NO_CHANGE",
    );
}

/// A log of format 1 in which `seller` is enrolled with its keys.
fn of_format_1() -> (Custodian, Signer, Signer) {
    let seller = Signer::from_seed([2; 32]).named("did:web:seller.example#key-1".parse().unwrap());
    let (mut log, buyer) = (Custodian::under(1), Signer::from_seed([1; 32]));
    log.order(&json!({"type": "set_policy", "retention_days": 400}));
    log.order(&json!({"type": "enrol", "did": buyer.did(), "organisation": "Marker Ltd"}));
    log.enrol(&seller);
    (log, buyer, seller)
}

#[test]
fn after_the_upgrade_only_an_earlier_sessions_evidence_shows_the_salt() {
    let (log, buyer, seller) = of_format_1();
    let mut old = Story::on(log, buyer.clone(), seller.clone());
    old.log.upgrade();
    old.buyer_says(|deal| deal.initiator().accepts());
    let shows_genesis = |lines: String| read_lines(&lines)[0].parsed.is_some();
    let [bundle, export] = old.bundle_and_export();
    assert!(
        shows_genesis(member(&bundle, ENTRIES)) && shows_genesis(member(&export, "request.jsonl"))
    );

    let (mut log, newcomer) = (old.log, Signer::from_seed([3; 32]));
    log.enrol(&newcomer);
    let deal = a2cn::play(&newcomer, &buyer, "renewal-8", NOW_MS);
    let key = log
        .take(&log.sign(
            &newcomer,
            Protocol::A2cn,
            Some(&deal.parties()),
            &deal.init(),
        ))
        .leaf
        .stream;
    let bundle = log.bundle(key);
    let export = export_of(&mut log, newcomer.did(), &[key], true, None);
    assert!(
        !shows_genesis(member(&bundle, ENTRIES))
            && !shows_genesis(member(&export, "request.jsonl"))
    );
    for file in [&bundle, &export] {
        let trust = crate::Trust {
            tiles: log.tiles(),
            ..log.trust()
        };
        assert!(
            verified(file, &trust)
                .on_trust
                .concat()
                .contains("upgrade in entry")
        );
        assert!(!member(file, "report.html").contains("Marker Ltd"));
    }
    assert!(member(&bundle, "policy.json").contains("\"retention_days\":400"));
}

#[test]
fn a_session_from_before_the_upgrade_cannot_begin_again_after_it() {
    let (log, buyer, seller) = of_format_1();
    let mut story = Story::on(log, buyer, seller);
    let withdrawal = story.withdrawal();
    let withdrawn = story.log.take(&withdrawal);
    let receipt = story.log.receipt(&withdrawn);
    story.log.upgrade();
    story.log.bury(withdrawn.leaf.stream);
    let mut story = story.again();
    assert_ne!(story.key(), withdrawn.leaf.stream);
    let bundle = story.accepted_all_the_same();
    assert!(
        verified(&bundle, &story.log.trust())
            .on_trust
            .concat()
            .contains("this session had not begun")
    );
    assert_refused(&bundle, &story.given(receipt), "in another stream");

    // With the salt, which anyone who dealt before the upgrade can show, the tiles are enough.
    let with_salt = story
        .log
        .reselect(&bundle, |entries| entries[0] = story.log.entries[0].clone());
    verified(&with_salt, &story.log.trust());
    assert_refused(&with_salt, &story.given_tiles(&story.log), "has left out");
}

#[test]
fn an_upgrade_that_drops_a_revocation_shows_in_its_receipt() {
    let (mut log, buyer, seller) = of_format_1();
    let old_key = Signer::from_seed([9; 32]);
    let revoked =
        log.order(&json!({"type": "revoke_key", "did": seller.did(), "key": old_key.kid()}));
    let receipt = log.receipt(&revoked);
    for is_honest in [true, false] {
        let mut log = log.clone();
        log.upgrade_as(|_| {}, |entry| is_honest || entry.index != revoked.index);
        let mut story = Story::on(log, buyer.clone(), seller.clone());
        let (bundle, trust) = (story.bundle(), story.given(receipt.clone()));
        match is_honest {
            true => drop(verified(&bundle, &trust)),
            false => assert_refused(
                &bundle,
                &trust,
                &format!("has left out entry {}", revoked.index),
            ),
        }
    }
}

#[test]
fn an_upgrade_that_misstates_the_genesis_is_refused_by_whoever_sees_both() {
    let (mut log, buyer, seller) = of_format_1();
    log.upgrade_as(
        |it| {
            let mut genesis = it.genesis.to_value();
            genesis["policy"]["retention_days"] = 1.into();
            it.genesis = genesis.into();
        },
        |_| true,
    );
    let mut story = Story::on(log, buyer, seller);
    let bundle = story.bundle();
    let with_genesis = story
        .log
        .reselect(&bundle, |entries| entries[0] = story.log.entries[0].clone());
    assert_refused(
        &with_genesis,
        &story.log.trust(),
        "misstates the log's genesis",
    );
}

#[test]
fn an_earlier_sessions_bundle_alone_shows_what_the_upgrade_dropped_or_made_up() {
    let (log, buyer, seller) = of_format_1();
    let mut story = Story::on(log, buyer, seller);
    let quarantine = story
        .log
        .order(&json!({"type": "quarantine", "did": story.seller.did()}));
    let (mut dropping, trust) = (story.clone(), story.log.trust());
    dropping
        .log
        .upgrade_as(|_| {}, |entry| entry.index != quarantine.index);
    assert_refused(
        &dropping.bundle(),
        &trust,
        &format!("has left out entry {}", quarantine.index),
    );

    let last = story.log.enrol(&Signer::from_seed([3; 32]));
    story.log.upgrade();
    verified(&story.clone().bundle(), &trust);
    let note = json!({"type": "standing", "did": story.seller.did(), "cause": last.index, "time_ms": NOW_MS, "change": {"is": "released"}});
    story.log.take(
        &story
            .log
            .sign(&story.log.ledger, Protocol::Ledger, None, &note),
    );
    assert_refused(&story.bundle(), &trust, "does not restate");
}

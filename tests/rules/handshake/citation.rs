use counterfoil_governance::cannot_replay;
use counterfoil_statement::SessionKey;
use counterfoil_testkit::a2cn;

use super::*;
use crate::harness::between;

impl Story {
    fn shakes_on(&mut self, wire: &str, version: &str) -> SessionKey {
        self.shake.hello["wire"] = wire.into();
        self.exchange(&[version], version);
        assert!(self.confirm().ruling.accepted());
        self.view().key
    }

    /// The findings on a new A2CN init, which no breach refuses.
    fn deal(&mut self, citing: Option<SessionKey>) -> Vec<String> {
        let id = format!("deal-{}", self.ledger.log.len());
        let init = a2cn::play(&self.a, &self.b, &id, self.ledger.now_ms).init();
        let parties = between(&id, &self.a, &self.b);
        self.ledger.citing = citing;
        let entry = self
            .ledger
            .deposit(&self.a, Protocol::A2cn, &parties, &init);
        self.ledger.citing = None;
        assert!(entry.ruling.accepted(), "{:?}", entry.ruling);
        codes(&entry).into_iter().map(String::from).collect()
    }
}

#[test]
fn a_deal_may_cite_a_handshake_for_an_hour() {
    let mut story = Story::under(json!({"require_handshake": ["a2cn"]}));
    assert_eq!(story.deal(None), ["HANDSHAKE_REQUIRED"]);
    let key = story.shakes_on("a2cn", "0.3");
    story.wait(3_600);
    assert_eq!(story.deal(Some(key)), NONE);
    story.wait(1);
    assert_eq!(story.deal(Some(key)), ["HANDSHAKE_EXPIRED"]);
    assert!(cannot_replay("HANDSHAKE_EXPIRED") && !cannot_replay("HANDSHAKE_REQUIRED"));
}

#[test]
fn a_handshake_lasts_no_longer_than_its_assertions() {
    let mut story = Story::new();
    story.shake.vouch(&story.a, Side::Initiator, None, &[]);
    story.wait(86_400 - 60);
    let key = story.shakes_on("a2cn", "0.3");
    story.wait(61);
    assert_eq!(story.deal(Some(key)), ["HANDSHAKE_EXPIRED"]);
}

#[test]
fn any_change_of_trust_ends_a_handshake() {
    let mut story = Story::new();
    let key = story.shakes_on("a2cn", "0.3");
    story.shakes_on("another", "1");
    assert_eq!(story.deal(Some(key)), NONE);
    story
        .ledger
        .order(json!({"type": "enrol", "did": story.b.did(), "anchor": false}));
    assert_eq!(story.deal(Some(key)), ["HANDSHAKE_INVALIDATED"]);
    let key = story.shakes_on("a2cn", "0.3");
    story.set(json!({"floors": {"other": "1"}}));
    assert_eq!(story.deal(Some(key)), ["HANDSHAKE_INVALIDATED"]);
}

#[test]
fn only_version_1_points_to_the_order_that_ended_a_handshake() {
    for rules in [1, 2] {
        let mut story = Story::on(TestLedger::under(rules));
        let key = story.shakes_on("a2cn", "0.3");
        let enrol = json!({"type": "enrol", "did": story.b.did(), "organisation": "Heir"});
        let order = story.ledger.order(enrol).index;
        assert_eq!(story.deal(Some(key)), ["HANDSHAKE_INVALIDATED"]);
        let told = &story.ledger.log.last().unwrap().0.ruling.findings[0].detail;
        match rules {
            1 => assert!(told.starts_with(&format!("Entry {order} changed the policy,"))),
            _ => assert!(!told.contains(char::is_numeric), "{told}"),
        }
    }
}

#[test]
fn only_the_parties_own_completed_handshake_on_these_terms_counts() {
    let mut story = Story::new();
    for (wire, version) in [("settlement", "0.3"), ("a2cn", "0.2")] {
        let key = story.shakes_on(wire, version);
        assert_eq!(story.deal(Some(key)), ["HANDSHAKE_MISMATCH"]);
    }
    story.exchange(&["0.3"], "0.3");
    assert_eq!(story.deal(Some(story.view().key)), ["HANDSHAKE_UNKNOWN"]);
    let key = story.shakes_on("a2cn", "0.3");
    story.b = harness::signer(3);
    assert_eq!(story.deal(Some(key)), ["HANDSHAKE_UNKNOWN"]);
}

#[test]
fn revoking_an_attester_ends_the_handshakes_that_rest_on_its_word() {
    let auditor = harness::signer(9);
    let mut story = Story::under(json!({"attesters": [auditor.did()]}));
    story
        .shake
        .vouch(&auditor, Side::Responder, None, &["audit.full"]);
    let key = story.shakes_on("a2cn", "0.3");
    assert_eq!(story.deal(Some(key)), NONE);
    story
        .ledger
        .order(json!({"type": "revoke_agent", "did": auditor.did()}));
    assert_eq!(story.deal(Some(key)), ["HANDSHAKE_INVALIDATED"]);
    assert_eq!(refusal(&story.whole()), ["ASSERTION_INVALID"]);
}

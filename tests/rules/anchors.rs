//! Whose word counts from the start.

use counterfoil_session::World;
use serde_json::{Value, json};

use crate::harness::{TestLedger, signer};

impl TestLedger {
    /// Enrols one and the same DID with these members, and says whether it is then an anchor.
    fn anchors(&mut self, mut members: Value) -> bool {
        let agent = signer(1);
        (members["type"], members["did"]) = (json!("enrol"), json!(agent.did()));
        assert!(self.order(members).ruling.accepted());
        self.agent(agent.did())
            .unwrap()
            .voices
            .last()
            .unwrap()
            .1
            .anchor
    }
}

#[test]
fn only_the_operators_word_makes_or_unmakes_an_anchor() {
    let mut ledger = TestLedger::new();
    assert!(!ledger.anchors(json!({})));
    assert!(ledger.anchors(json!({"anchor": true})));
    assert!(ledger.anchors(json!({"organisation": "Acme"})));
    assert!(!ledger.anchors(json!({"anchor": false})));
    assert!(!ledger.anchors(json!({})));
}

#[test]
fn an_anchor_of_version_1_stays_one_through_the_upgrade_and_a_new_enrolment() {
    let mut ledger = TestLedger::under(1);
    assert!(ledger.anchors(json!({})));
    ledger.upgrade();
    assert!(ledger.anchors(json!({"organisation": "Acme"})));
}

#[test]
fn an_officer_that_becomes_an_agent_is_no_anchor() {
    let mut ledger = TestLedger::under(1);
    assert!(!ledger.anchors(json!({"role": "officer", "organisation": "Acme"})));
    ledger.upgrade();
    assert!(!ledger.anchors(json!({"organisation": "Acme"})));
}

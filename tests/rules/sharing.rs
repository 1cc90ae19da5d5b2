//! An agent's consent that others rely on its experience.

use counterfoil_governance::AgentView;
use counterfoil_session::{
    World,
    access::{Reach, shares_experience},
};
use counterfoil_statement::{Protocol, Signer};
use serde_json::{Value, json};

use crate::harness::{TestLedger, codes, signer};

impl TestLedger {
    /// The cause of its refusal, or nothing.
    fn shares(&mut self, agent: &Signer, with: Value) -> String {
        let order = json!({"type": "share_experience", "with": with});
        codes(
            &self
                .try_deposit(agent, Protocol::Ledger, None, &order)
                .unwrap(),
        )
        .concat()
    }

    fn measures(&mut self, kind: &str, agent: &Signer) {
        let entry = self.order(json!({"type": kind, "did": agent.did(), "ground": "Case 7"}));
        assert!(entry.ruling.accepted(), "{:?}", entry.ruling.findings);
    }
}

#[test]
fn each_list_replaces_the_last_and_everyone_means_every_admitted_caller() {
    let mut ledger = TestLedger::new();
    let [sharer, partner, rival] = [1, 2, 3].map(|seed| ledger.enrolled(seed));
    let askers = [&partner, &rival, &signer(4)];
    for (with, expected) in [
        (json!([partner.did()]), [true, false, false]),
        (json!([rival.did()]), [false, true, false]),
        (json!(["*"]), [true, true, false]),
        (json!([]), [false; 3]),
    ] {
        assert_eq!(ledger.shares(&sharer, with), "");
        assert_eq!(
            askers.map(|it| shares_experience(&ledger, sharer.did(), it.did())),
            expected
        );
        assert!(!shares_experience(&ledger, partner.did(), sharer.did()));
    }
    assert_eq!(ledger.shares(&sharer, json!([])), "NO_CHANGE");
}

#[test]
fn a_list_is_up_to_64_dids_or_the_star_alone() {
    let mut ledger = TestLedger::new();
    let sharer = ledger.enrolled(1);
    let many = |count| Value::from_iter((0..count).map(|n: u32| format!("did:web:{n}.example")));
    for unfit in [
        many(65),
        json!(["*", sharer.did()]),
        json!(["partner"]),
        json!("*"),
    ] {
        assert_eq!(ledger.shares(&sharer, unfit), "INVALID_REQUEST");
    }
    assert_eq!(ledger.shares(&sharer, many(64)), "");
}

#[test]
fn the_operator_cannot_consent_for_an_agent_and_only_the_agent_is_shown_its_list() {
    let mut ledger = TestLedger::new();
    let [sharer, partner] = [1, 2].map(|seed| ledger.enrolled(seed));
    let for_it = json!({"type": "share_experience", "did": sharer.did(), "with": ["*"]});
    assert!(!ledger.order(for_it).ruling.accepted());
    let operator = ledger.operator.clone();
    assert_eq!(ledger.shares(&operator, json!(["*"])), "NOT_AUTHORISED");
    ledger.shares(&sharer, json!([partner.did()]));
    let shown = |it: &Signer| {
        AgentView::new(&ledger, sharer.did(), &Reach::of(&ledger, it.did()))
            .shares_with
            .len()
    };
    assert_eq!([&sharer, &partner, &operator].map(shown), [1, 0, 0]);
}

#[test]
fn in_quarantine_nothing_is_shared_and_consent_can_only_be_ended() {
    let mut ledger = TestLedger::new();
    let [sharer, partner] = [1, 2].map(|seed| ledger.enrolled(seed));
    let is_shared = |it: &TestLedger| shares_experience(it, sharer.did(), partner.did());
    ledger.shares(&sharer, json!([partner.did()]));
    ledger.measures("quarantine", &sharer);
    assert!(!is_shared(&ledger));
    ledger.measures("release", &sharer);
    assert!(is_shared(&ledger));
    ledger.measures("quarantine", &sharer);
    assert_eq!(ledger.shares(&sharer, json!(["*"])), "AGENT_QUARANTINED");
    assert_eq!(ledger.shares(&sharer, json!([])), "");
    ledger.measures("release", &sharer);
    assert!(!is_shared(&ledger));
}

#[test]
fn consent_ends_with_revocation_and_is_erased_with_the_agent() {
    let mut ledger = TestLedger::new();
    let [sharer, partner] = [1, 2].map(|seed| ledger.enrolled(seed));
    ledger.shares(&sharer, json!([partner.did()]));
    let given = ledger.all("share_experience")[0].index;
    let is_kept = |it: &TestLedger| {
        let next = it.latest().entries(given, 1).unwrap();
        next.iter().any(|(entry, _)| entry.index == given)
    };
    ledger.measures("revoke_agent", &sharer);
    assert!(!shares_experience(&ledger, sharer.did(), partner.did()) && is_kept(&ledger));
    // The order is erased with the agent, so there is no entry to read back.
    let erase = json!({"type": "erase_agent", "did": sharer.did(), "ground": "Case 7"});
    ledger.submit_all([ledger.sign(&ledger.operator, Protocol::Ledger, None, &erase)]);
    assert!(ledger.agent(sharer.did()).is_none() && !is_kept(&ledger));
}

#[test]
fn version_1_has_no_such_order() {
    let mut ledger = TestLedger::under(1);
    let sharer = ledger.enrolled(1);
    assert_eq!(ledger.shares(&sharer, json!(["*"])), "WRONG_MESSAGE_TYPE");
}

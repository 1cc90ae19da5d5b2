//! Keys that change while statements wait, and the log's key under failed writes.

use std::fs;

use counterfoil_rules::AuthError;
use counterfoil_session::KeyError;
use counterfoil_statement::EntryIndex;
use counterfoil_tlog::{LogKeys, verify_consistency};
use serde_json::json;

use super::{
    Bench,
    faults::{Failing, Fault},
};
use crate::Declined;

#[tokio::test]
async fn a_statement_that_waits_behind_the_revocation_of_its_key_is_not_recorded() {
    let bench = Bench::new();
    let agent = bench.enrolled(1, "Acme").await;
    let revoke = json!({"type": "revoke_key", "did": agent.did(), "key": agent.kid()});
    let checked = [
        (&agent, json!({})),
        (&bench.operator, revoke),
        (&agent, json!({})),
    ];
    let checked = checked.map(|(signer, message)| bench.sign(signer, None, &message));
    let answers = bench.submit(checked.into()).await;
    assert!(answers[0].is_ok() && answers[1].is_ok());
    assert!(matches!(
        answers[2],
        Err(Declined::Unauthentic(AuthError::Key(
            KeyError::AgentRevoked(..)
        )))
    ));
}

#[tokio::test]
async fn a_rotation_of_the_logs_key_that_fails_at_any_step_leaves_one_key_and_one_history() {
    let mut bench = Bench::new();
    let (mut checkpoints, mut rotations) = (Vec::new(), 0);
    let faults = [
        Some(Fault::Lost),
        Some(Fault::Kept),
        None,
        Some(Fault::Kept),
        Some(Fault::Lost),
    ];
    for (step, fault) in faults.into_iter().enumerate() {
        if let Some(fault) = fault {
            bench.restart_on(Failing {
                good_writes: 0,
                fault,
            });
        }
        checkpoints.push(bench.ledger().view().checkpoint().note().to_owned());
        let rotated = bench.ledger.take().unwrap().rotate_log_key().await;
        assert_eq!(rotated.is_ok(), fault.is_none());
        rotations += usize::from(fault != Some(Fault::Lost));
        if step == 3 {
            // As a crash in the middle of writing the public key would leave it.
            fs::write(bench.folder.path().join("log.vkey.tmp"), "ledger.exa").unwrap();
        }
        assert_eq!(bench.damage(), [""; 0]);

        bench.restart();
        let view = bench.ledger().view();
        let keys = LogKeys::follow(&bench.key, &view.config().log_rotations).unwrap();
        assert_eq!(keys.rotations().len(), rotations);
        let published = fs::read_to_string(bench.folder.path().join("log.vkey")).unwrap();
        assert_eq!(published.trim(), keys.current().to_string());
        let head = keys.current().open(view.checkpoint().note()).unwrap();
        for checkpoint in &checkpoints {
            let old = keys.open(checkpoint).unwrap();
            let path = view.consistency(old.size, head.size).unwrap().unwrap();
            verify_consistency(old, head, &path).unwrap();
        }
        for rotation in keys.rotations() {
            let (entry, _) = view.entry(EntryIndex(rotation.head.size)).unwrap();
            assert_eq!(entry.ruling.kind, "rotate_log_key");
        }
    }
}

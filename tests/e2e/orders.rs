//! The operator's slips, at the command line.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use counterfoil_client::{Deposit, Protocol, Signer};
use serde_json::json;

use crate::harness::{Ledger, accepted, completed_deal, stranger};

#[tokio::test]
async fn a_mistyped_order_is_refused_and_says_how_to_insist() {
    let ledger = Ledger::start();
    ledger.agent("TechCorp").await;
    for (order, code) in [
        ("agent revoke did:web:selller.example", "AGENT_NOT_FOUND"),
        ("agent quarantine did:web:buyyer.example", "AGENT_NOT_FOUND"),
        (
            "invite officer --organisation Techcorp",
            "ORGANISATION_NOT_FOUND",
        ),
    ] {
        ledger
            .run(&format!("{order} --data data"))
            .exits(1)
            .says(code)
            .says("--insist");
        ledger
            .run(&format!("{order} --insist --data data"))
            .exits(0);
    }
}

#[tokio::test]
async fn whoever_used_an_invitation_reads_nothing_once_it_is_cancelled() {
    let ledger = Ledger::start();
    let key = completed_deal(&ledger.agent("TechCorp").await, &ledger.outsider(), "deal").await;
    let link = ledger
        .run("invite auditor --organisation TechCorp --json --data data")
        .exits(0)
        .json();
    let seed =
        BASE64_URL_SAFE_NO_PAD.decode(link["link"].as_str().unwrap().rsplit('/').next().unwrap());
    let (link, person) = (
        Signer::from_seed(seed.unwrap().try_into().unwrap()),
        stranger(),
    );
    let seat = json!({"role": "auditor", "organisation": "TechCorp"});
    for (signer, message) in [
        (&link, json!({"type": "redeem", "did": person.did()})),
        (
            &person,
            json!({"type": "join", "invitation": link.did(), "seat": seat}),
        ),
    ] {
        accepted(
            &ledger.client(signer),
            Deposit::outside_sessions(Protocol::Ledger, message),
        )
        .await;
    }
    let path = format!("/v1/sessions/{key}");
    assert_eq!(ledger.get(&path, Some(&person)).await.status, 200);

    for command in ["show", "revoke"] {
        ledger
            .run(&format!("agent {command} {} --data data", link.did()))
            .exits(0)
            .says(person.did().as_str());
    }
    assert_eq!(
        ledger.get(&path, Some(&person)).await.problem(),
        (403, "AGENT_REVOKED".into())
    );
    ledger
        .run("export --organisation TechCorp --out export.zip --data data")
        .exits(0);
    ledger.run("verify export.zip").exits(0);
}

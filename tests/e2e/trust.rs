//! Setting anchors, rates and consent from the command line.

use counterfoil_client::Confidant;
use serde_json::json;

use crate::harness::{Ledger, stranger};

#[test]
fn enrol_makes_an_anchor_only_when_asked_and_keeps_it_until_told() {
    let (ledger, agent) = (Ledger::start(), stranger());
    let enrol = |flags| ledger.run(&format!("enrol {} --data data {flags}", agent.did()));
    for (flags, is_anchor) in [
        ("", false),
        ("--anchor", true),
        ("--name Desk", true),
        ("--no-anchor", false),
    ] {
        enrol(flags).exits(0);
        let listed = ledger.run("agent list --data data --json").json();
        assert_eq!(listed["people"][0]["anchor"], is_anchor, "{flags}");
    }
    enrol("--anchor --no-anchor").exits(2);
}

#[test]
fn rates_are_applied_and_shown_as_a_file_that_can_be_applied_again() {
    let ledger = Ledger::start();
    let apply = |file: &str| {
        ledger.desk.write("policy.toml", file);
        ledger.run("policy apply policy.toml --data data")
    };
    ledger
        .run("policy show --data data")
        .says("newcomer_exposure = 100");
    apply("newcomer_exposure = 250\n[rates]\nUSD = 0.85\nVND = 0.00003").exits(0);
    let shown = ledger.run("policy show --data data").says("USD = 0.85");
    apply(&shown.stdout).exits(0);
    let policy = &ledger.run("policy show --data data --json").json()["policy"];
    assert_eq!(policy["rates"], json!({"USD": 0.85, "VND": 0.00003}));
    assert_eq!(policy["newcomer_exposure"], 250.0);
    apply("[rates]\nUSD = nan")
        .exits(2)
        .says("USD must be a finite number");
    apply("newcomer_exposure = inf")
        .exits(2)
        .says("newcomer_exposure must be");
}

#[tokio::test]
async fn an_agent_says_with_whom_it_shares_its_experience() {
    let mut ledger = Ledger::start();
    let (agent, partner) = (ledger.agent("Acme").await, stranger().did().clone());
    ledger.desk.sign_as(agent.signer());
    let own = agent.signer().did();
    for (whom, expected) in [
        (partner.as_str(), vec![Confidant::One(partner.clone())]),
        ("--everyone", vec![Confidant::Everyone]),
        ("--nobody", vec![]),
    ] {
        ledger.run(&format!("agent share {whom}")).exits(0);
        assert_eq!(agent.agent(own).await.unwrap().shares_with, expected);
    }
    ledger.run("agent share").exits(2);
    ledger
        .run(&format!("agent share {partner} --nobody"))
        .exits(2);
    ledger.run("agent share --help").says("whom it dealt with");
    let receipt = agent
        .share_experience(vec![Confidant::One(partner.clone())])
        .await;
    assert!(receipt.unwrap().accepted());
    ledger
        .run(&format!("agent show {own}"))
        .says(partner.as_str());
}

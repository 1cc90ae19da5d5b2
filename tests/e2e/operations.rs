//! What an operator relies on: metrics, private files, and a safe address.

use std::os::unix::fs::PermissionsExt;

use walkdir::WalkDir;

use crate::harness::{Desk, Ledger, completed_deal};

#[tokio::test]
async fn metrics_count_what_happened_name_nobody_and_have_a_listener_of_their_own() {
    let ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("TechCorp").await, ledger.outsider());
    let key = completed_deal(&buyer, &seller, "deal-1").await;
    let first = buyer.entries(key).await.unwrap().remove(0).statement;
    ledger.post_statement(first).await;
    ledger.post_statement("junk").await;

    let metrics = ledger.metrics().await;
    let expected = [
        r#"counterfoil_statements_total{result="accepted"} 6"#,
        r#"counterfoil_statements_total{result="repeat"} 1"#,
        r#"counterfoil_problems_total{code="MALFORMED_JWS"} 1"#,
        "counterfoil_log_entries 7",
        "counterfoil_writing 1",
    ];
    for line in expected {
        assert!(
            metrics.lines().any(|found| found == line),
            "{line}\n{metrics}"
        );
    }
    assert!(!metrics.contains("did:key:") && !metrics.contains(&key.to_string()));
    assert_eq!(ledger.get("/metrics", None).await.status, 404);
}

#[tokio::test]
async fn keys_data_and_receipts_are_readable_only_by_their_owner() {
    let mut ledger = Ledger::start();
    completed_deal(
        &ledger.agent("TechCorp").await,
        &ledger.outsider(),
        "deal-1",
    )
    .await;
    ledger.run("keygen agent.jwk").exits(0);
    ledger
        .run("enrol did:example:a --data data --receipts kept")
        .exits(0);
    ledger.stop();
    ledger.run("rebuild --data data").exits(0);

    let roots = ["data", "agent.jwk", "kept"].map(|name| ledger.desk.path(name));
    for entry in roots.iter().flat_map(WalkDir::new).map(Result::unwrap) {
        let mode = entry.metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0, "{}", entry.path().display());
    }
}

#[test]
fn init_says_where_the_outside_record_is() {
    let desk = Desk::new();
    let init = "init --origin ledger.example --data";
    desk.run(&format!("{init} a")).exits(0).says("a.outside/");
    let founded = desk.run(&format!("{init} b --outside other --json")).json();
    let record = founded["outside"].as_str().unwrap();
    assert!(record.starts_with("other/") && desk.path(record).join("head").exists());
}

#[test]
fn a_server_that_cannot_start_says_why() {
    let ledger = Ledger::start();
    let second = "serve --data data --listen 127.0.0.1:0";
    ledger.run(second).exits(2).says("in use");

    let desk = Desk::new();
    desk.run(second).exits(2).says("counterfoil init");
    desk.run("init --data data --origin ledger.example")
        .exits(0);
    let taken = ledger.url.trim_start_matches("http://");
    desk.run(&format!("serve --data data --listen {taken}"))
        .exits(2)
        .says(taken);
    desk.write("c.toml", "\u{feff}# Ours\r\nlisen = \"127.0.0.1:0\"\r\n");
    desk.run("serve --data data --config c.toml")
        .exits(2)
        .says("c.toml:2: ")
        .says("unknown field `lisen`");
}

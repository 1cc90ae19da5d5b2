//! A ledger that cannot write still gives evidence, and marks it.

use std::process::Command;

use reqwest::Method;
use serde_json::json;

use crate::harness::{Export, Ledger, Reply, Run, accepted, completed_deal, in_a2cn, negotiation};

/// Starts the server, and then lets it write to no file, temporary ones included. Its log goes through a pipe.
pub fn resume_with_no_room(ledger: &mut Ledger) {
    let script = "trap '' XFSZ; exec \"$@\" 2> >(cat >&2)";
    assert!(ledger.resume_under(&["bash", "-c", script, "bash"].map(String::from)));
    Run::of(Command::new("prlimit").args(["--fsize=0:", "--pid", &ledger.pid().to_string()]))
        .exits(0);
}

#[tokio::test]
#[ignore = "needs prlimit"]
async fn with_no_room_on_any_disk_a_bundle_and_an_export_are_served_and_marked() {
    let mut ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("TechCorp").await, ledger.outsider());
    let key = completed_deal(&buyer, &seller, "renewal-7").await;
    // Enough that a table of the export would wait in a temporary file.
    for number in 0..7 {
        let objection =
            json!({"type": "objection", "text": format!("{number}{}", "no ".repeat(60_000))});
        accepted(
            &buyer,
            in_a2cn(&negotiation(&buyer, &seller, "long").parties(), [objection]).remove(0),
        )
        .await;
    }
    let logged = ledger.export(&buyer, json!({"terms": true})).await;
    ledger.desk.sign_as(buyer.signer());
    let size = ledger.size().await;
    ledger.stop();
    resume_with_no_room(&mut ledger);

    for command in [
        "bundle renewal-7 --out deal.zip",
        "export --with-terms --out all.zip",
        "export --no-verify",
        "verify deal.zip",
    ] {
        let run = ledger
            .run(command)
            .exits(0)
            .says("NO FRESH CUT-OFF")
            .says("taken on trust");
        assert!(!run.stdout.contains("Verified:"));
    }
    for file in ["deal.zip", "all.zip"] {
        let run = ledger.run(&format!("verify {file} --json --tiles {}", ledger.url));
        assert_eq!(run.exits(0).json()["fresh_cut_off"], false);
    }
    let unlogged = Export::unzip(&std::fs::read(ledger.desk.path("all.zip")).unwrap());
    assert!(unlogged.0["events.jsonl"].len() > 1 << 20);
    assert_eq!(unlogged.0["events.jsonl"], logged.0["events.jsonl"]);
    let path = format!("/v1/sessions/{key}/evidence");
    let reply = Reply::to(ledger.request(Method::POST, &path, Some(buyer.signer()))).await;
    assert_eq!(reply.header("counterfoil-fresh-cut-off"), Some("none"));
    assert_eq!(ledger.size().await, size);
    let log = ledger.desk.read("server.log");
    let noted = log
        .lines()
        .find(|it| it.contains("an export could not be logged"));
    assert!(noted.unwrap().contains(buyer.signer().did().as_str()));

    ledger.kill();
    ledger.resume();
    let run = ledger.run("bundle renewal-7 --json").exits(0);
    assert_eq!(run.json()["fresh_cut_off"], true);
}

#[tokio::test]
#[ignore = "needs prlimit"]
async fn a_folder_of_format_1_that_cannot_be_upgraded_gives_evidence_too() {
    let mut ledger = Ledger::on(crate::kept_folder::copied());
    ledger.desk.write("config.toml", "");
    resume_with_no_room(&mut ledger);
    let size = ledger.size().await;
    let sessions = ledger
        .operator()
        .all_sessions(Default::default())
        .await
        .unwrap();
    for session in &sessions {
        ledger
            .run(&format!("bundle {} --data data", session.key))
            .exits(0)
            .says("NO FRESH CUT-OFF")
            .says("(version 1)");
    }
    let export = format!(
        "export --with-terms --agent {} --data data",
        sessions[0].parties.initiator
    );
    ledger.run(&export).exits(0).says("NO FRESH CUT-OFF");
    assert_eq!(ledger.size().await, size);
}

//! No read needs memory for all that a session holds, in the server or on the command line.

use std::fs;

use counterfoil_client::{Client, SessionKey, SessionQuery};
use serde_json::{Value, json};

use crate::harness::{Ledger, Run, all_accepted, in_a2cn, negotiation};

/// Parsed, each takes 13 MiB, and all of them far more than the limit.
const OFFERS: i64 = 30;
/// An idle server of a debug build has 100.
const LIMIT_MIB: u64 = 280;

/// A deal whose acts are full of small objects.
async fn dense_session(buyer: &Client, seller: &Client) -> SessionKey {
    let rows = Value::from(vec![json!({"": 0}); 21_000]);
    let mut deal = negotiation(buyer, seller, "dense");
    let mut messages = deal.agree(&Vec::from_iter((1..=OFFERS).map(|round| round * 1_000_000)));
    messages[0]["session_params"]["max_rounds"] = 50.into();
    messages[1]["session_params_accepted"]["max_rounds"] = 50.into();
    messages[2..]
        .iter_mut()
        .for_each(|act| act["rows"] = rows.clone());
    all_accepted(buyer, &in_a2cn(&deal.parties(), messages)).await[0]
        .session
        .unwrap()
}

fn peak_mib(pid: u32) -> u64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    line.unwrap()
        .trim_end_matches("kB")
        .trim()
        .parse::<u64>()
        .unwrap()
        >> 10
}

/// Runs a command that must succeed, and gives its peak.
fn command_peak_mib(ledger: &Ledger, arguments: &str) -> u64 {
    let script = "import resource, subprocess, sys\n\
        subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)\n\
        print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)";
    let wrapper = ["python3", "-c", script].map(String::from);
    let run = Run::of(&mut ledger.desk.command_under(&wrapper, arguments)).exits(0);
    run.json().as_u64().unwrap()
}

#[tokio::test]
#[ignore = "needs Linux and python3"]
async fn no_read_of_a_session_holds_all_its_statements_parsed() {
    let mut ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("TechCorp").await, ledger.outsider());
    let key = dense_session(&buyer, &seller).await;
    ledger.desk.sign_as(buyer.signer());
    ledger.restart();

    // The first two also verify what they save.
    for command in [
        "bundle dense --out dense.zip",
        "export --with-terms",
        "show dense",
        "show dense --json",
    ] {
        let peaks = [command_peak_mib(&ledger, command), peak_mib(ledger.pid())];
        assert!(
            peaks.iter().all(|peak| *peak < LIMIT_MIB),
            "{command}: {peaks:?}"
        );
    }
    for document in ["audit-log", "evidence-record", "did-documents"] {
        let reply = ledger
            .get(
                &format!("/v1/sessions/{key}/{document}"),
                Some(buyer.signer()),
            )
            .await;
        let peak = peak_mib(ledger.pid());
        assert!(
            reply.status == 200 && peak < LIMIT_MIB,
            "{document}: {peak}"
        );
    }

    ledger.desk.set("TMPDIR", "missing");
    ledger.run("verify dense.zip").exits(3).says("TMPDIR");
}

#[tokio::test]
async fn a_page_of_large_sessions_ends_early_and_the_next_goes_on_from_there() {
    const SESSIONS: usize = 80;
    let ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("TechCorp").await, ledger.outsider());
    let exhibit = |number: u8| json!({"type": "exhibit", "name": "\u{1}".repeat(256), "sha256": format!("{number:064x}"), "bytes": 1});
    for id in 0..SESSIONS {
        let deal = negotiation(&buyer, &seller, &id.to_string());
        let opening = [
            deal.init(),
            json!({"type": "complaint", "ground": "quality", "text": "It is down."}),
        ];
        all_accepted(
            &buyer,
            &in_a2cn(
                &deal.parties(),
                opening.into_iter().chain((0..32).map(exhibit)),
            ),
        )
        .await;
    }
    let query = SessionQuery {
        limit: Some(1_000),
        ..SessionQuery::default()
    };
    assert!(buyer.sessions(&query).await.unwrap().sessions.len() < SESSIONS);
    let all = buyer.all_sessions(query).await.unwrap().into_iter();
    assert!(
        all.map(|it| it.parties.id)
            .eq((0..SESSIONS).rev().map(|id| id.to_string()))
    );
}

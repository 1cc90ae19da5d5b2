//! A folder of format 1 loses nothing if its server is killed while it is being upgraded.

use std::time::Duration;

use counterfoil_client::{Command, Enrol, Protocol, SessionRef, Signer};
use counterfoil_evidence::{Trust, verify};
use counterfoil_ledger::Options;
use counterfoil_rules::authenticate;
use counterfoil_session::AgentStatus;
use counterfoil_statement::Statement;
use rand::seq::SliceRandom;
use reqwest::Method;
use serde_json::json;

use super::{seeded, share};
use crate::{
    harness::{Desk, Ledger, ORIGIN, Reply, completed_deal, now, stranger},
    kept_folder::{GOLDEN, copied, opens_and_goes_on},
    no_cut_off::resume_with_no_room,
};

/// Whether the server answered it.
async fn write_once(ledger: &Ledger) -> bool {
    let operator = ledger.operator().with_patience(Duration::ZERO);
    let enrol = Command::Enrol(Enrol::new(stranger().did().clone()));
    operator.deposit(&enrol.into()).await.is_ok()
}

/// strace counts the calls of each thread apart, so these reach the start and the writer alike.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs strace"]
async fn the_golden_folder_survives_a_kill_at_any_call_that_changes_a_file() {
    let calls = [
        ("fdatasync", 24),
        ("fsync", 24),
        ("/^rename", 6),
        ("/^unlink", 12),
        ("pwrite64", 4),
        ("write", 80),
    ];
    let mut moments = Vec::from_iter(
        calls
            .into_iter()
            .flat_map(|(call, last)| (1..=last).map(move |at| (call, at))),
    );
    moments.shuffle(&mut seeded());
    moments.truncate(share(4, usize::MAX));
    let mut kills = 0;
    for (call, at) in moments {
        let mut ledger = Ledger::on(copied());
        ledger.desk.write("config.toml", "");
        let is_killed = !ledger.resume_under(&killing(call, at, "")) || !write_once(&ledger).await;
        kills += usize::from(is_killed);
        recovers(ledger).await;
    }
    assert!(kills > 0);
    println!("count: {kills} kills in an upgrade");
}

/// The upgrade's first commit is written to a new log of RocksDB's, and then synced.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs strace"]
async fn the_golden_folder_survives_a_kill_within_the_commit_of_its_upgrade() {
    for (call, at) in [
        ("write", 1),
        ("fdatasync", 1),
        ("write", 2),
        ("fdatasync", 2),
    ] {
        // A first start rebuilds the projections, so that the next one writes nothing there.
        let mut ledger = Ledger::start_on(copied(), "");
        ledger.restart();
        ledger.stop();
        let db = ledger.desk.path("data/db").canonicalize().unwrap();
        let logs = (1..400).map(|number| format!(" --trace-path={}/{number:06}.log", db.display()));
        let options = String::from_iter(logs);
        assert!(ledger.resume_under(&killing(call, at, &options)));
        assert!(!write_once(&ledger).await, "{call} {at} was never reached");
        recovers(ledger).await;
    }
}

fn killing(call: &str, at: u32, options: &str) -> Vec<String> {
    let inject = format!("-e trace={call} -e inject={call}:signal=KILL:when={at}{options}");
    let words = format!("strace -D -f --quiet=all -o trace {inject}");
    words.split(' ').map(Into::into).collect()
}

async fn recovers(mut ledger: Ledger) {
    ledger.kill();
    ledger.resume();
    opens_and_goes_on(GOLDEN, ledger).await;
}

/// More than two commits carry over.
const AGENTS: usize = 700;

/// Each agent has pinned keys, every seventh is in quarantine, and some have opened a session.
async fn crowded(desk: &Desk) -> Vec<Signer> {
    let founded =
        counterfoil_ledger::init_under(&desk.path("data"), ORIGIN, now() * 1000, 1).unwrap();
    let options = Options {
        rules: 1,
        ..Options::default()
    };
    let old = counterfoil_ledger::Ledger::open_with(&desk.path("data"), options).unwrap();
    let agents = Vec::from_iter(
        (0..AGENTS).map(|at| stranger().named(format!("did:web:{at}.example#1").parse().unwrap())),
    );
    let enrol = |it: &Signer| json!({"type": "enrol", "did": it.did(), "organisation": "Acme", "document": it.document()});
    let quarantine = |it: &Signer| json!({"type": "quarantine", "did": it.did()});
    let orders = agents
        .iter()
        .map(enrol)
        .chain(agents.iter().step_by(7).map(quarantine));
    let sign = |signer: &Signer, protocol, session: Option<&SessionRef>, message| {
        let statement = Statement::parse(&Statement::sign(
            signer,
            ORIGIN,
            now(),
            protocol,
            session,
            &message,
        ));
        old.view()
            .consult(|it| authenticate(it, statement.unwrap()))
            .unwrap()
            .unwrap()
    };
    let orders = orders.map(|order| sign(&founded.operator, Protocol::Ledger, None, order));
    assert!(old.submit(orders.collect()).await.iter().all(Result::is_ok));
    let objections = agents.iter().skip(1).step_by(14).map(|agent| {
        let session = SessionRef {
            id: "earlier".into(),
            initiator: agent.did().clone(),
            responder: Some(stranger().did().clone()),
        };
        sign(
            agent,
            Protocol::A2cn,
            Some(&session),
            json!({"type": "objection", "text": "No."}),
        )
    });
    assert!(
        old.submit(objections.collect())
            .await
            .iter()
            .all(Result::is_ok)
    );
    agents
}

#[tokio::test(flavor = "multi_thread")]
async fn an_upgrade_that_is_killed_between_its_commits_goes_on_and_reads_stay_right() {
    let desk = Desk::new();
    let agents = crowded(&desk).await;
    let mut ledger = Ledger::start_on(desk, "");
    let start = ledger.operator().checkpoint().await.unwrap();
    // The rise of the rules, and for each agent its carry-over and a note of each change.
    let end = start.size + 1 + (2 * AGENTS + AGENTS.div_ceil(7)) as u64;
    let (mut size, mut halfway) = (start.size, 0);
    while size < end {
        let grown = async { while ledger.size().await == size {} };
        tokio::select! { _ = write_once(&ledger) => {}, () = grown => {} }
        ledger.kill();
        ledger.resume();
        size = ledger.size().await;
        halfway += usize::from(size < end);
        for (at, agent) in agents.iter().enumerate().step_by(5) {
            let shown = ledger.client(agent).agent(agent.did()).await.unwrap();
            assert_eq!(shown.organisation.as_deref(), Some("Acme"));
            assert_eq!(shown.standing == AgentStatus::Quarantined, at % 7 == 0);
        }
    }
    assert!(halfway > 0 && size <= end + 1, "{halfway}, {size}");

    let (buyer, seller) = (ledger.client(&agents[1]), ledger.client(&agents[2]));
    let key = completed_deal(&buyer, &seller, "renewal").await;
    ledger
        .run(&format!("bundle {key} --out evidence.zip --data data"))
        .exits(0);
    ledger
        .run(&format!("verify evidence.zip --tiles {}", ledger.url))
        .exits(0);
    buyer
        .check_consistency(start, buyer.checkpoint().await.unwrap())
        .await
        .unwrap();
    ledger.stop();
    ledger.run("fsck --data data").exits(0);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs prlimit"]
async fn an_upgrade_that_stops_halfway_gives_sound_evidence_or_says_why_not() {
    let desk = Desk::new();
    crowded(&desk).await;
    let mut ledger = Ledger::start_on(desk, "");
    let size = ledger.size().await;
    let grown = async { while ledger.size().await == size {} };
    tokio::select! { _ = write_once(&ledger) => {}, () = grown => {} }
    ledger.kill();
    resume_with_no_room(&mut ledger);

    let (operator, trust) = (ledger.operator(), Trust::under(ledger.key.clone()));
    let sessions = operator.all_sessions(Default::default()).await.unwrap();
    let mut refused = Vec::new();
    for session in &sessions {
        let path = format!("/v1/sessions/{}/evidence", session.key);
        let reply = Reply::to(ledger.request(Method::POST, &path, Some(operator.signer()))).await;
        match reply.status {
            200 => assert_eq!(
                verify(&reply.body, &trust).unwrap().fresh_cut_off,
                Some(false)
            ),
            _ => {
                assert!(reply.text().contains("in the middle of its upgrade"));
                refused.push(&session.parties.initiator);
            }
        }
    }
    assert!((1..sessions.len()).contains(&refused.len()), "{refused:?}");
    let export = ledger.export(&operator, json!({"agent": refused[0]})).await;
    assert_eq!(export.summary()["sessions"], 1);
}

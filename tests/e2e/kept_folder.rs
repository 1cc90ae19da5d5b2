//! The golden data folders, which every release must open. Nothing here depends on today's date:
//! no session waits on a deadline, and only the registry's record expires.

use std::{collections::BTreeMap, fs, os::unix::fs::MetadataExt, path::Path, time::UNIX_EPOCH};

use counterfoil_acnbp::Outcome;
use counterfoil_client::{Client, SessionKey, SessionQuery, SessionRef};
use counterfoil_custody::FileHash;
use counterfoil_statement::{Did, Digest};
use counterfoil_tlog::leaf_hash;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    acnbp::example,
    ag175::Banks,
    golden::{desk_with, keep},
    harness::{Desk, Ledger, all_accepted, completed_deal, in_a2cn},
    registry::offering,
};

pub const GOLDEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/golden/data-v1");
const GOLDEN_V2: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/golden/data-v2");
/// Evidence from the folder of format 1 after its upgrade, of a session from before and one from after.
const UPGRADED: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../tests/golden/upgraded-v2"
);
const UPGRADED_FILES: [&str; 5] = [
    "log.vkey",
    "earlier.zip",
    "later.zip",
    "earlier-export.zip",
    "later-export.zip",
];
const FOLDERS: [&str; 2] = ["data", "data.outside"];
const EXHIBIT: &str = "seat;user";

/// What the release that made the folder said of it.
#[derive(Serialize, Deserialize)]
struct Expected {
    checkpoint: String,
    sessions: BTreeMap<String, Value>,
    disputed: SessionKey,
    erased: SessionKey,
    registered: Did,
}

async fn sessions(operator: &Client) -> BTreeMap<String, Value> {
    let mut all = BTreeMap::new();
    for session in operator
        .all_sessions(SessionQuery::default())
        .await
        .unwrap()
    {
        let record = operator.record(session.key).await.unwrap();
        let record = record.map(|it| Digest::of_json(&it.record));
        let entries = operator.entries(session.key).await.unwrap().len();
        let facts = json!({"protocol": session.protocol, "state": session.state, "entries": entries, "record": record});
        all.insert(session.key.to_string(), facts);
    }
    all
}

/// The folder of format 1, with a record that names it as the very folder which last ran.
pub fn copied() -> Desk {
    let desk = copy_of(GOLDEN);
    let key = fs::metadata(desk.path("data/ledger.jwk")).unwrap();
    let born = key
        .created()
        .map_or(0, |it| it.duration_since(UNIX_EPOCH).unwrap().as_nanos());
    let folder = leaf_hash(format!("{} {born} ", key.ino()).as_bytes());
    let record = fs::read_dir(desk.path("data.outside")).unwrap().next();
    let head = record.unwrap().unwrap().path().join("head");
    let rename = |line: &str| {
        let mut slot: Value = serde_json::from_str(line.split(' ').next().unwrap()).unwrap();
        slot["folder"] = json!(folder);
        let sum = leaf_hash(slot.to_string().as_bytes());
        format!("{:511}\n", format!("{slot} {sum}"))
    };
    let slots = String::from_iter(fs::read_to_string(&head).unwrap().lines().map(rename));
    fs::write(head, slots).unwrap();
    desk
}

fn adopted(golden: &str) -> Ledger {
    let desk = copy_of(golden);
    let refused = desk.run("serve --data data --listen 127.0.0.1:0");
    refused.exits(1).says("counterfoil adopt");
    desk.run("adopt --data data").exits(0);
    Ledger::start_on(desk, "")
}

fn copy_of(golden: &str) -> Desk {
    let desk = Desk::new();
    for name in FOLDERS {
        desk.copy(Path::new(golden).join(name), name);
    }
    desk
}

#[tokio::test]
async fn the_folder_of_format_1_opens_with_all_that_it_held_and_goes_on() {
    opens_and_goes_on(GOLDEN, Ledger::start_on(copied(), "")).await;
    opens_and_goes_on(GOLDEN, adopted(GOLDEN)).await;
}

#[tokio::test]
async fn the_folder_of_format_2_opens_with_all_that_it_held_and_goes_on() {
    opens_and_goes_on(GOLDEN_V2, adopted(GOLDEN_V2)).await;
}

/// `ledger` serves a copy of the folder `golden`, or what has become of one.
pub async fn opens_and_goes_on(golden: &str, mut ledger: Ledger) {
    let expected = fs::read(Path::new(golden).join("expected.json")).unwrap();
    let expected: Expected = serde_json::from_slice(&expected).unwrap();
    // As it opens, and again with nothing but its log. If only the first fsck fails, a projection
    // has changed and its version has not been raised.
    for next in ["rebuild", "fsck"] {
        let operator = ledger.operator();
        assert_eq!(sessions(&operator).await, expected.sessions);
        let exhibit =
            operator.download_exhibit(expected.disputed, FileHash::of(EXHIBIT.as_bytes()));
        assert_eq!(exhibit.await.unwrap(), EXHIBIT.as_bytes());
        let erased = operator.session(expected.erased).await.unwrap_err();
        assert_eq!(erased.code(), Some("ERASED"));
        if let Err(gone) = operator.registration(&expected.registered).await {
            assert!(gone.to_string().contains("its record expired at"), "{gone}");
        }

        ledger.agent("Newcomer").await;
        let then = ledger.key.open(&expected.checkpoint).unwrap();
        let now = operator.checkpoint().await.unwrap();
        operator.check_consistency(then, now).await.unwrap();
        ledger.stop();
        for command in ["fsck", next] {
            ledger.run(&format!("{command} --data data")).exits(0);
        }
        ledger.resume();
    }
}

/// Its sessions were judged under version 1 of the rules, and their cut-offs are under version 2.
#[tokio::test]
async fn its_sessions_yield_evidence_across_the_rise_of_the_rules_and_after_a_rebuild() {
    let mut ledger = Ledger::start_on(copied(), "");
    let sessions = ledger
        .operator()
        .all_sessions(SessionQuery::default())
        .await
        .unwrap();
    assert!(sessions.len() > 2);
    for round in 0..2 {
        for (at, session) in sessions.iter().enumerate() {
            let (key, agent) = (session.key, &session.parties.initiator);
            let bundle = ledger.run(&format!("bundle {key} --out b{round}-{at}.zip --data data"));
            assert!(
                !bundle
                    .exits(0)
                    .says("(version 1, 2)")
                    .stdout
                    .contains("UNCHECKED")
            );
            ledger.run(&format!("export --agent {agent} --with-terms --zone UTC --out e{round}-{at}.zip --data data")).exits(0).says("each word and figure");
        }
        ledger.stop();
        ledger.run("rebuild --data data").exits(0);
        ledger.resume();
    }
}

fn assert_upgraded_evidence_verifies(desk: &Desk) {
    for name in &UPGRADED_FILES[1..] {
        let run = desk.run(&format!("verify {name} --key log.vkey")).exits(0);
        assert_eq!(
            run.stdout.contains("upgrade in entry"),
            name.starts_with("later"),
            "{name}"
        );
    }
}

#[test]
fn the_golden_evidence_of_an_upgraded_folder_still_verifies() {
    assert_upgraded_evidence_verifies(&desk_with(UPGRADED, &UPGRADED_FILES));
}

#[tokio::test]
async fn once_it_is_upgraded_only_the_evidence_of_its_earlier_sessions_has_its_genesis() {
    let ledger = Ledger::start_on(copied(), "");
    let earlier = ledger
        .operator()
        .all_sessions(SessionQuery::default())
        .await
        .unwrap()
        .remove(0);
    let (newcomer, known) = (ledger.agent("Newcomer").await, &earlier.parties.initiator);
    let parties = SessionRef {
        id: "later".into(),
        initiator: newcomer.signer().did().clone(),
        responder: Some(known.clone()),
    };
    let objection = in_a2cn(
        &parties,
        [json!({"type": "objection", "text": "Too dear."})],
    );
    let later = all_accepted(&newcomer, &objection).await[0]
        .session
        .unwrap();
    for (name, key, agent) in [
        ("earlier", earlier.key, known),
        ("later", later, &parties.initiator),
    ] {
        ledger
            .run(&format!("bundle {key} --out {name}.zip --data data"))
            .exits(0);
        ledger
            .run(&format!(
                "export --agent {agent} --with-terms --zone UTC --out {name}-export.zip --data data"
            ))
            .exits(0);
    }
    ledger.desk.write("log.vkey", ledger.key.to_string());
    assert_eq!(ledger.desk.read("data/FORMAT"), "2\n");
    assert_upgraded_evidence_verifies(&ledger.desk);
    keep(&ledger.desk, UPGRADED, &UPGRADED_FILES);
}

#[test]
fn the_folder_of_format_1_is_backed_up_and_restored_before_it_is_first_served() {
    let desk = copied();
    desk.run("backup --data data --to backup").exits(0);
    desk.run("restore --from backup --data restored --outside data.outside")
        .exits(0);
    desk.run("fsck --data restored").exits(0);
}

#[test]
fn the_folder_of_format_1_is_sound_before_it_is_first_served() {
    copied().run("fsck --data data").exits(0).says("Sound");
}

#[test]
fn a_folder_or_a_backup_of_a_newer_format_is_refused_by_name() {
    let desk = copied();
    desk.run("backup --data data --to backup").exits(0);
    let manifest = desk.read("backup/backup.json");
    desk.write(
        "backup/backup.json",
        manifest.replace("\"format\": 2", "\"format\": 3"),
    );
    desk.write("data/FORMAT", "3\n");
    for command in [
        "serve --data data --listen 127.0.0.1:0",
        "fsck --data data",
        "rebuild --data data",
        "backup --data data --to other",
        "succeed --data data --origin ledger.example/2",
        "restore --from backup --data restored",
    ] {
        desk.run(command).exits(2).says("format 3");
    }
}

#[tokio::test]
#[ignore = "makes the folder anew, and keeps it if UPDATE_GOLDEN is set"]
async fn this_release_makes_a_sound_one() {
    let banks = Banks::new().await;
    banks.completes(&mut banks.shake("greeting")).await;
    let Banks { mut ledger, a, b } = banks;
    let disputed = completed_deal(&a, &b, "renewal").await;
    ledger.settled_dispute(&a, &b, "renewal", EXHIBIT);
    example(&ledger, "translation", Outcome::Committed).await;
    let registered = ledger
        .registered(offering("translator", "translation"))
        .await;
    let erased = completed_deal(&a, &b, "forgotten").await;
    ledger
        .run("erase session forgotten --ground 481 --data data")
        .exits(0);
    ledger.stop();
    ledger.run("rotate-log-key --data data").exits(0);
    ledger.resume();
    let expected = Expected {
        checkpoint: ledger.get("/checkpoint", None).await.text(),
        sessions: sessions(&ledger.operator()).await,
        disputed,
        erased,
        registered: registered.signer().did().clone(),
    };
    ledger.stop();
    // RocksDB makes these again, and they tell of the machine.
    for file in fs::read_dir(ledger.desk.path("data/db")).unwrap().flatten() {
        let name = file.file_name().into_string().unwrap();
        if ["LOG", "LOCK", "OPTIONS"]
            .iter()
            .any(|it| name.starts_with(it))
        {
            fs::remove_file(file.path()).unwrap();
        }
    }
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        fs::create_dir_all(GOLDEN_V2).unwrap();
        for name in FOLDERS {
            ledger.desk.copy(name, &format!("{GOLDEN_V2}/{name}"));
        }
        let json = serde_json::to_string_pretty(&expected).unwrap();
        fs::write(Path::new(GOLDEN_V2).join("expected.json"), json + "\n").unwrap();
    }
    ledger.run("fsck --data data").exits(0);
}

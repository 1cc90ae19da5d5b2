//! The files in `schemas/` say what the code does. `UPDATE_SCHEMAS=1 make test` rewrites them.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use counterfoil_acnbp::Outcome;
use counterfoil_rules::schemas;
use counterfoil_statement::{Protocol, Statement};
use counterfoil_testkit::{
    a2cn,
    acnbp::{self, Cast},
};
use serde_json::{Value, json};

use crate::harness::{Ledger, ORIGIN, Run, now, stranger};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn stored(folder: &str, kind: &str) -> Value {
    let path = root().join(format!("schemas/{folder}/{kind}.json"));
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[test]
fn the_stored_schemas_are_the_ones_that_the_code_gives() {
    let folder = root().join("schemas");
    let mut expected = BTreeMap::from([(
        folder.join("openapi.json"),
        json!(counterfoil_api::openapi()),
    )]);
    for (protocol, kind, schema) in schemas() {
        assert!(jsonschema::meta::is_valid(&schema), "{protocol}/{kind}");
        expected.insert(folder.join(format!("{protocol}/{kind}.json")), schema);
    }
    if env::var_os("UPDATE_SCHEMAS").is_some() {
        for (path, schema) in &expected {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{schema:#}\n")).unwrap();
        }
    }
    let list = |folder: PathBuf| {
        fs::read_dir(folder)
            .into_iter()
            .flatten()
            .map(|file| file.unwrap().path())
    };
    for path in list(folder.clone())
        .flat_map(list)
        .chain([folder.join("openapi.json")])
    {
        let schema: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        assert!(
            expected.remove(&path) == Some(schema),
            "{} is out of date",
            path.display()
        );
    }
    assert_eq!(
        expected.keys().collect::<Vec<_>>(),
        Vec::<&PathBuf>::new(),
        "these are missing"
    );
}

#[test]
fn real_messages_fit_their_schemas_and_stop_fitting_without_a_required_member() {
    let mut play = a2cn::play(&stranger(), &stranger(), "s", now() * 1000);
    let mut negotiation = play.agree(&[100, 200]);
    negotiation.extend([
        play.reject("MANDATE_INVALID"),
        play.initiator().rejects("OTHER"),
        play.responder().withdraws("OTHER"),
    ]);
    let mut messages: Vec<_> = negotiation
        .into_iter()
        .map(|message| ("a2cn", "message_type", message))
        .collect();
    for ending in [Outcome::Committed, Outcome::Aborted] {
        let moves = acnbp::translation(&Cast::generate(), "t", now() * 1000, ending);
        messages.extend(
            moves
                .into_iter()
                .map(|step| ("acnbp", "type", step.message)),
        );
    }
    for (protocol, tag, message) in messages {
        let schema = stored(protocol, message[tag].as_str().unwrap());
        let validator = jsonschema::validator_for(&schema).unwrap();
        validator.validate(&message).unwrap();
        for member in schema["required"].as_array().unwrap() {
            let mut lacking = message.clone();
            lacking
                .as_object_mut()
                .unwrap()
                .remove(member.as_str().unwrap());
            assert!(!validator.is_valid(&lacking));
            let protocol = serde_json::from_value(protocol.into()).unwrap();
            let read = (counterfoil_rules::definition(protocol).unwrap().parse)(&lacking);
            assert!(
                read.is_err(),
                "the schema requires {member} of {}, and the code does not",
                message[tag]
            );
        }
    }
}

#[tokio::test]
#[ignore = "needs pycddl"]
async fn real_entries_fit_the_cddl() {
    let ledger = Ledger::start();
    let (buyer, seller) = (stranger(), stranger());
    let enrol = json!({"type": "enrol", "did": buyer.did()});
    let mut lines = vec![Statement::sign(
        ledger.operator().signer(),
        ORIGIN,
        now(),
        Protocol::Ledger,
        None,
        &enrol,
    )];
    let mut play = a2cn::play(&buyer, &seller, "s", now() * 1000);
    let rivals = [
        play.clone().agree(&[100, 200]),
        play.agree(&[300]),
        vec![json!({})],
    ]
    .concat();
    for signer in [&buyer, &seller] {
        let sign = |message| {
            Statement::sign(
                signer,
                ORIGIN,
                now(),
                Protocol::A2cn,
                Some(&play.parties()),
                message,
            )
        };
        lines.extend(rivals.iter().map(sign));
    }
    let mut receipts = ledger.post_batch(lines.join("\n")).await.lines();
    assert!(
        receipts
            .iter()
            .any(|receipt| receipt["findings"].to_string().contains("EQUIVOCATION"))
    );

    let check = |receipts: &[Value]| {
        ledger.desk.write(
            "receipts",
            receipts
                .iter()
                .map(|receipt| format!("{receipt}\n"))
                .collect::<String>(),
        );
        let mut python = Command::new("python3");
        python.args(
            ["tests/interop/check_cddl.py", "schemas/entry.cddl"].map(|name| root().join(name)),
        );
        Run::of(python.stdin(fs::File::open(ledger.desk.path("receipts")).unwrap()))
    };
    check(&receipts).exits(0);
    let mut leaf = BASE64_STANDARD
        .decode(receipts[0]["leaf"].as_str().unwrap())
        .unwrap();
    leaf[1] = 2;
    receipts[0]["leaf"] = BASE64_STANDARD.encode(leaf).into();
    check(&receipts).exits(1).says("ValidationError");
}

//! Bundles, exports and records, damaged on the way, or changed and signed again by a ledger that holds the key.

use std::{
    collections::BTreeMap,
    io::{Cursor, Write},
};

use counterfoil_custody::FileHash;
use counterfoil_evidence::{Trust, verify};
use counterfoil_statement::{Digest, Jws, Signer, json};
use serde_json::{Value, json};
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use super::{Mutator, fuzz};
use crate::harness::{Ledger, all_accepted, completed_deal, in_a2cn, negotiation, unzip};

type Members = BTreeMap<String, Vec<u8>>;

/// With one member replaced, under a manifest that lists it and a good signature of that.
fn resigned(mut members: Members, (name, content): &(String, Vec<u8>), ledger: &Signer) -> Vec<u8> {
    let old = members.insert(name.clone(), content.clone()).unwrap();
    let [old, new] = [&old, content].map(|it| FileHash::of(it).to_string());
    let manifest = String::from_utf8_lossy(&members["manifest.json"]).replace(&old, &new);
    let signature = Jws::parse(str::from_utf8(&members["manifest.jws"]).unwrap()).unwrap();
    let header = json::parse(signature.segments()[0]).unwrap();
    let claims = json!({"sha256": FileHash::of(manifest.as_bytes())}).to_string();
    members.insert(
        "manifest.jws".into(),
        ledger.jws(header["typ"].as_str(), claims.as_bytes()).into(),
    );
    members.insert("manifest.json".into(), manifest.into());

    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for (name, content) in members {
        zip.start_file(name, stored).unwrap();
        zip.write_all(&content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn change(mutator: &mut Mutator, (name, content): &(String, Vec<u8>)) -> (String, Vec<u8>) {
    let values = serde_json::Deserializer::from_slice(content).into_iter();
    let content = match values.collect::<Result<Vec<Value>, _>>() {
        Ok(mut values) if !values.is_empty() && mutator.below(3) > 0 => {
            let at = mutator.below(values.len());
            values[at] = mutator.json(&values[at]);
            String::from_iter(values.iter().map(|it| format!("{it}\n"))).into()
        }
        _ => mutator.bytes(content),
    };
    (name.clone(), content)
}

fn own_key(ledger: &Ledger) -> Signer {
    let key = serde_json::from_str(&ledger.desk.read("data/ledger.jwk")).unwrap();
    Signer::from_jwk(&key).unwrap()
}

/// A record under a hash and a seal that fit it, so that the checks behind those are reached.
fn resealed(mut record: Value, producer: &Signer) -> Value {
    let is_sealed = record.get("producer_signature").is_some();
    if record.is_object() {
        record["record_hash"] = "".into();
        if is_sealed {
            record["producer_signature"] = "".into();
        }
        let hash = Digest::of_json(&record).to_string();
        if is_sealed {
            record["producer_signature"] = producer.jws(None, hash.as_bytes()).into();
        }
        record["record_hash"] = hash.into();
    }
    record
}

pub fn trust(ledger: &Ledger) -> Trust {
    Trust {
        policy: Some(ledger.key.clone().into()),
        ..Trust::default()
    }
}

/// Whatever still verifies must show what the true file shows.
fn try_changes_to(kind: &str, file: Vec<u8>, ledger: &Ledger) {
    let trust = trust(ledger);
    let (facts, members) = (verify(&file, &trust).unwrap().facts, unzip(&file));
    let takes = |file: &Vec<u8>| {
        verify(file, &trust)
            .map(|it| assert_eq!(it.facts, facts))
            .is_ok()
    };
    fuzz(
        &format!("{kind}, damaged"),
        300,
        &[file],
        |m, it| m.bytes(it),
        takes,
    );

    let signer = own_key(ledger);
    let mut each = Vec::from_iter(members.clone());
    each.retain(|(name, _)| name != "manifest.jws");
    fuzz(
        &format!("{kind}, signed again"),
        100,
        &each,
        change,
        |member| takes(&resigned(members.clone(), member, &signer)),
    );
}

#[tokio::test]
async fn no_change_to_a_bundle_changes_what_it_shows() {
    let ledger = Ledger::start();
    let buyer = ledger.agent("TechCorp").await;
    let key = completed_deal(&buyer, &ledger.outsider(), "deal").await;
    try_changes_to("bundles", buyer.bundle(key).await.unwrap(), &ledger);
}

#[tokio::test]
async fn no_change_to_an_export_changes_what_it_shows() {
    let ledger = Ledger::start();
    let buyer = ledger.agent("TechCorp").await;
    completed_deal(&buyer, &ledger.outsider(), "deal").await;
    let export = ledger.ask_export(&buyer, json!({"terms": true})).await;
    try_changes_to("exports", export.body, &ledger);
}

#[tokio::test]
async fn no_change_to_a_record_or_a_signed_score_changes_what_it_shows() {
    let ledger = Ledger::start();
    let (buyer, trust) = (ledger.agent("TechCorp").await, trust(&ledger));
    let mut deal = negotiation(&buyer, &ledger.outsider(), "deal");
    let deposits = in_a2cn(&deal.parties(), deal.agree(&[100]));
    let key = all_accepted(&buyer, &deposits).await[0].session.unwrap();
    for (kind, path) in [
        ("transaction records", format!("/v1/sessions/{key}/record")),
        (
            "evidence records",
            format!("/v1/sessions/{key}/evidence-record"),
        ),
        (
            "signed scores",
            format!("/v1/agents/{}/reputation", buyer.signer().did()),
        ),
    ] {
        let file = ledger.get(&path, Some(buyer.signer())).await;
        let facts = verify(&file.body, &trust).unwrap().facts;
        fuzz(kind, 500, &[file.json()], Mutator::json, |value| {
            let verified = verify(value.to_string().as_bytes(), &trust);
            verified.map(|it| assert_eq!(it.facts, facts)).is_ok()
        });
        if kind.ends_with("records") {
            let producer = own_key(&ledger);
            fuzz(
                &format!("{kind}, sealed again"),
                500,
                &[file.json()],
                Mutator::json,
                |value| {
                    let record = resealed(value.clone(), &producer);
                    let verified = verify(record.to_string().as_bytes(), &trust);
                    // The parties' signatures hold the terms, whoever seals them.
                    verified
                        .map(|_| assert_eq!(record["agreed_terms"], file.json()["agreed_terms"]))
                        .is_ok()
                },
            );
        }
    }
}

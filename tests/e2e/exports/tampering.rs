//! An export that its holder has changed, and one that the ledger has changed and signed again.

use counterfoil_client::Signer;
use counterfoil_custody::FileHash;

use super::*;
use crate::harness::Export;

const PART: &str = "sessions/000001.jsonl";

fn edited(export: &Export, name: &str, edit: impl FnOnce(&str) -> String) -> Export {
    let mut changed = export.clone();
    let text = changed.0.entry(name.into()).or_default();
    *text = edit(text);
    assert!(changed.0 != export.0, "{name} is as it was");
    changed
}

/// With a manifest of its members as they now are, under the ledger's own key.
fn signed_again(ledger: &Ledger, mut export: Export) -> Export {
    let hash = |text: &str| FileHash::of(text.as_bytes());
    let mut manifest: Value = serde_json::from_str(&export.0["manifest.json"]).unwrap();
    export.0.retain(|name, _| !name.starts_with("manifest."));
    manifest["members"] = export
        .0
        .iter()
        .map(|(name, text)| (name.clone(), json!(hash(text))))
        .collect();
    let jwk = serde_json::from_str(&ledger.desk.read("data/ledger.jwk")).unwrap();
    let claims = json!({"sha256": hash(&manifest.to_string())}).to_string();
    let signature = Signer::from_jwk(&jwk)
        .unwrap()
        .jws(Some("counterfoil-manifest+jwt"), claims.as_bytes());
    export.0.extend([
        ("manifest.json".into(), manifest.to_string()),
        ("manifest.jws".into(), signature),
    ]);
    export
}

#[tokio::test]
async fn an_export_that_a_file_manager_has_zipped_again_still_verifies() {
    let firm = Firm::busy().await;
    let export = firm.ledger.export(&firm.officer, json!({})).await;
    let moved = export
        .0
        .into_iter()
        .map(|(name, text)| (format!("Q1 Prüfung/{name}"), text));
    let added = ["Q1 Prüfung/.DS_Store", "__MACOSX/Q1 Prüfung/._report.html"];
    let added = added.map(|name| (name.to_owned(), "\0\x05\x16\x07".to_owned()));
    let again = Export(moved.chain(added).collect());
    let run = again.verify(&firm.ledger, "").exits(0);
    run.says("a compliance export").says("passed over: 2");
    let forged = edited(&again, "__MACOSX/report.html", |_| "All is well.".into());
    forged
        .verify(&firm.ledger, "")
        .exits(1)
        .says("has been added");
}

#[tokio::test]
async fn a_change_to_any_member_is_refused() {
    let firm = Firm::busy().await;
    let (ledger, export) = (
        &firm.ledger,
        firm.ledger.export(&firm.officer, json!({})).await,
    );
    export.verify(ledger, "").exits(0);
    for name in export.0.keys() {
        edited(&export, name, |text| format!("0{text}"))
            .verify(ledger, "")
            .exits(1);
        let mut without = export.clone();
        without.0.remove(name);
        without.verify(ledger, "").exits(1);
    }
    edited(&export, "notes.txt", |_| "All is well.".into())
        .verify(ledger, "")
        .exits(1)
        .says("has been added");

    let whole = std::fs::read(ledger.desk.path("export.zip")).unwrap();
    ledger.desk.write("cut.zip", &whole[..whole.len() / 2]);
    ledger.run("verify cut.zip").exits(1);
}

#[tokio::test]
async fn the_ledger_cannot_sign_a_figure_or_an_entry_that_the_log_does_not_yield() {
    let firm = Firm::busy().await;
    let ledger = &firm.ledger;
    let with_terms = ledger.export(&firm.officer, json!({"terms": true})).await;
    let export = ledger.export(&firm.officer, json!({})).await;
    signed_again(ledger, export.clone())
        .verify(ledger, "")
        .exits(0);
    let refused = |changed: Export, cause: &str| {
        signed_again(ledger, changed)
            .verify(ledger, "")
            .exits(1)
            .says(cause);
    };
    for (name, from, to) in [
        ("summary.json", "\"sessions\": 4", "\"sessions\": 3"),
        ("events.csv", "went_on_unapproved", "approval"),
        ("incidents.jsonl", "overdue", "reported in time"),
        ("report.html", "Overdue", "Reported in time"),
        ("a2cn/000001.jsonl", "COMPLETED", "WITHDRAWN"),
    ] {
        let cause = format!("{name} is not the one that the entries yield");
        refused(
            edited(&export, name, |text| text.replacen(from, to, 1)),
            &cause,
        );
    }

    let line = |export: &Export, at| format!("{}\n", export.0[PART].lines().nth(at).unwrap());
    refused(
        edited(&export, PART, |text| text.replace(&line(&export, 2), "")),
        "position",
    );
    let twice = edited(&export, PART, |text| text.repeat(2));
    refused(
        edited(&twice, "a2cn/000001.jsonl", |text| text.repeat(2)),
        "doubled",
    );
    refused(
        edited(&export, PART, |text| text.replacen("plain", "other", 1)),
        "no sound proof",
    );
    let (bare, shown) = (line(&export, 3), line(&with_terms, 3));
    refused(
        edited(&export, PART, |text| text.replace(&bare, &shown)),
        "claims to leave out the terms",
    );
    refused(
        edited(&with_terms, PART, |text| text.replace(&shown, &bare)),
        "withheld",
    );
    refused(
        edited(&export, "agents.json", |text| {
            text.replace('[', "[\"did:web:seller.example\",")
        }),
        "no sound proof",
    );
    // The ledger can prove any agent's streams, and that makes it no member.
    let mut widened = edited(&export, "agents.json", |text| {
        text.replace('[', "[\"did:web:seller.example\",")
    });
    let sellers = ledger
        .export(
            &ledger.operator(),
            json!({"agent": "did:web:seller.example"}),
        )
        .await;
    let proofs = format!(",{}", &sellers.0["streams.json"][1..]);
    let own = widened.0.get_mut("streams.json").unwrap();
    own.replace_range(own.len() - 1.., &proofs);
    refused(widened, "is not one of those");
    refused(
        edited(&export, "certificate.txt", |_| "Compliant".into()),
        "has been added",
    );
}

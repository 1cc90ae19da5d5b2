//! Upstream's own sessions, records and receipts.

use counterfoil_a2cn::{keys_in, offer_history, verify_evidence_record, verify_record};
use counterfoil_rules::authenticate;
use counterfoil_statement::{Did, Statement};

use super::*;

fn vector(name: &str) -> Value {
    let folder = std::env::var("COUNTERFOIL_VECTORS").expect("COUNTERFOIL_VECTORS");
    counterfoil_statement::json::parse(
        &std::fs::read(format!("{folder}/a2cn/{name}.json")).unwrap(),
    )
    .unwrap()
}

fn documents(set: &Value) -> Vec<Value> {
    let sets = vector("did-documents");
    sets["sets"][set.as_str().unwrap()]
        .as_object()
        .unwrap()
        .values()
        .cloned()
        .collect()
}

/// Pins the vector's DID documents, each with one more key, and gives the initiator's.
fn enrol(ledger: &mut TestLedger, session: &Value) -> (Signer, SessionRef) {
    let ours = |did: &str| harness::signer(1).named(format!("{did}#depositor").parse().unwrap());
    for mut document in documents(&session["did_set"]) {
        let method =
            ours(document["id"].as_str().unwrap()).document()["verificationMethod"][0].take();
        document["authentication"]
            .as_array_mut()
            .unwrap()
            .push(method);
        let order = json!({"type": "enrol", "did": document["id"], "document": document});
        assert!(ledger.order(order).ruling.accepted());
    }
    let did = |party: &Value| party["did"].as_str().unwrap().parse::<Did>().unwrap();
    let parties = SessionRef {
        id: session["session_ack"]["session_id"]
            .as_str()
            .unwrap()
            .into(),
        initiator: did(&session["session_init"]["initiator"]),
        responder: Some(did(&session["session_ack"]["responder"])),
    };
    (ours(parties.initiator.as_str()), parties)
}

fn replay(session: &Value) -> Table {
    let mut ledger = TestLedger::new();
    let (signer, parties) = enrol(&mut ledger, session);
    let mut table = Table {
        ledger,
        signers: [signer.clone(), signer],
        parties,
    };
    let acts = session["messages"].as_array().unwrap();
    for message in [&session["session_init"], &session["session_ack"]]
        .into_iter()
        .chain(acts)
    {
        let entry = table.deposit(BUYER, message);
        assert!(entry.ruling.accepted(), "{:?}", entry.ruling.findings);
    }
    table
}

#[test]
#[ignore = "needs COUNTERFOIL_VECTORS"]
fn upstreams_transcript_yields_its_record_which_verifies_offline() {
    let (session, evidence) = (
        vector("session-completed"),
        vector("evidence-record-completed"),
    );
    let (record, mut table) = (&session["expected_transaction_record"], replay(&session));
    assert_eq!(&table.record(), record);
    table.takes(BUYER, record, &[]);
    let mut keys = keys_in(&documents(&session["did_set"]));
    let history = offer_history(record, &evidence["evidence_record"], &mut keys).unwrap();
    assert_eq!(
        reason(verify_record(record, Some(&history), &mut keys)),
        "verified"
    );
}

#[test]
#[ignore = "needs COUNTERFOIL_VECTORS"]
fn upstreams_evidence_records_verify_and_ours_holds_the_same() {
    for (session, holder) in [
        ("session-completed", "evidence-record-completed"),
        ("session-withdrawn", "session-withdrawn"),
    ] {
        let (session, theirs) = (vector(session), vector(holder)["evidence_record"].take());
        let mut keys = keys_in(&documents(&session["did_set"]));
        assert_eq!(
            reason(verify_evidence_record(&theirs, &mut keys)),
            "verified"
        );
        assert_eq!(
            reason(verify_evidence_record(&theirs, &mut |_| None)),
            "undecided: KEY_NOT_FOUND"
        );
        let mut table = replay(&session);
        let ours = table.evidence_record(&harness::signer(9)).unwrap();
        assert_eq!(reason(verify_evidence_record(&ours, &mut keys)), "verified");
        for member in [
            "generated_at",
            "parties",
            "terminal",
            "transaction_record_hash",
            "acts",
            "act_chain_hash",
            "evidence_level",
        ] {
            assert_eq!(ours[member], theirs[member], "{member}");
        }
        table.takes(BUYER, &theirs, &[]);
    }
}

#[test]
#[ignore = "needs COUNTERFOIL_VECTORS"]
fn upstreams_signed_rejection_has_its_hashes() {
    let session = vector("session-rejected");
    let mut table = replay(&session);
    table.is(Negotiating);
    table.ledger.lapse(Protocol::A2cn, &table.parties);
    assert_eq!(
        table.evidence_record(&harness::signer(9)).unwrap()["act_chain_hash"],
        session["expected_act_chain_hash"]
    );
}

#[test]
#[ignore = "needs COUNTERFOIL_VECTORS"]
fn upstreams_approval_receipts_verify_but_not_with_a_high_s() {
    for case in vector("approval-receipts")["cases"].as_array().unwrap() {
        let (mut ledger, receipt) = (TestLedger::new(), &case["receipt"]);
        let method = json!({"id": "#key", "publicKeyJwk": case["public_key_jwk"]});
        let document = json!({"id": receipt["approver_did"], "assertionMethod": [method]});
        ledger.order(json!({"type": "enrol", "did": document["id"], "document": document}));
        let depositor = harness::signer(1);
        let parties = harness::between("deal", &depositor, &harness::signer(2));
        let jws = ledger.sign(&depositor, Protocol::A2cn, Some(&parties), receipt);
        let checked = authenticate(&ledger, Statement::parse(&jws).unwrap()).unwrap();
        let refusal = checked.checks().signatures.others[0]
            .clone()
            .err()
            .map(|failure| failure.finding.code);
        assert_eq!(
            refusal.as_deref(),
            (case["verifies"] == false).then_some("APPROVAL_RECEIPT_SIGNATURE_INVALID")
        );
    }
}

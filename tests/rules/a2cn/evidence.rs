use counterfoil_a2cn::{offer_history, verify_evidence_record, verify_record};

use super::*;

fn check(record: &Value) -> String {
    reason(verify_evidence_record(record, &mut |_| None))
}

/// As a producer would after changing what it records: every hash and the seal are made anew.
fn resealed(mut record: Value, producer: &Signer) -> Value {
    let entries = record["acts"].as_array_mut().unwrap().iter_mut();
    let hashes: Vec<_> = entries
        .map(|entry| {
            entry["act_hash"] = json!(Digest::of_json(&entry["act"]));
            entry["act_hash"].clone()
        })
        .collect();
    record["act_chain_hash"] = json!(Digest::of_json(&hashes));
    let hash = hash_without(&record, &["record_hash", "producer_signature"]).to_string();
    record["producer_signature"] = producer.jws(None, hash.as_bytes()).into();
    with(&record, "/record_hash", hash)
}

fn completed() -> (Table, Play, Value) {
    let (mut table, mut deal) = table();
    table.takes_all(BUYER, &deal.agree(&[12_550, 20_000]));
    let record = table.evidence_record(deal.signer(BUYER)).unwrap();
    (table, deal, record)
}

#[test]
fn the_ledger_seals_an_ended_session_and_says_who_was_unheard() {
    let (table, deal, _) = completed();
    let sealed = table.evidence_record(&harness::signer(9)).unwrap();
    assert_eq!(
        (check(&sealed), &sealed["evidence_level"]),
        ("verified".into(), &json!("bilateral"))
    );
    assert_eq!(
        sealed["extensions"]["counterfoil.session"]["unheard"],
        json!([deal.signer(SELLER).did()])
    );
    let history = offer_history(&table.record(), &sealed, &mut |_| None).unwrap();
    assert_eq!(
        reason(verify_record(&table.record(), Some(&history), &mut |_| {
            None
        })),
        "verified"
    );
}

#[test]
fn an_open_session_has_no_evidence_record_until_its_deadline_lapses() {
    let (mut table, mut deal) = table();
    table.takes_all(BUYER, &deal.agree(&[100])[..3]);
    assert_eq!(table.evidence_record(&harness::signer(9)), None);
    table.ledger.lapse(Protocol::A2cn, &deal.parties());
    let sealed = table.evidence_record(&harness::signer(9)).unwrap();
    assert_eq!(check(&sealed), "verified");
    assert_eq!(
        sealed["terminal"],
        json!({"outcome": "TIMED_OUT", "reason": "session_timeout", "message_id": null, "timestamp": "2027-01-01T00:15:01Z"})
    );
    assert_eq!(
        sealed["extensions"]["counterfoil.session"]["provisional"],
        true
    );
}

#[test]
fn each_step_of_the_check_has_its_reason() {
    let (_, deal, record) = completed();
    let (buyer, seller) = (deal.signer(BUYER), deal.signer(SELLER));
    let money = json!({"currency": "USD", "minor_unit_exponent": 2, "basis": "net", "normalized_total_minor": 12_550, "raw_amounts": ["130", "-4.5"]});
    let acts = record["acts"].as_array().unwrap();
    let stripped = ["signature", "signature_type", "sender_verification_method"]
        .iter()
        .fold(acts[0].clone(), |entry, name| {
            with(&entry, &format!("/{name}"), Value::Null)
        });
    for (path, value, code) in [
        ("/note", json!(1), "MALFORMED_RECORD"),
        ("/extensions", json!({"plain": 1}), "MALFORMED_RECORD"),
        ("/record_type", json!("other"), "UNRECOGNIZED_RECORD_TYPE"),
        (
            "/record_version",
            json!("0.6"),
            "UNRECOGNIZED_RECORD_VERSION",
        ),
        (
            "/record_version",
            json!("0.3"),
            "EXTERNAL_COMMITMENT_VERSION",
        ),
        ("/record_version", json!("0.2"), "verified"),
        (
            "/terminal/outcome",
            json!("ACTIVE"),
            "TERMINAL_OUTCOME_INVALID",
        ),
        (
            "/generated_at",
            json!("2027-01-02T00:00:00Z"),
            "GENERATED_AT_MISMATCH",
        ),
        (
            "/transaction_record_hash",
            Value::Null,
            "COMPLETION_WITNESS_INVALID",
        ),
        (
            "/producer/verification_method",
            json!(seller.kid()),
            "PRODUCER_METHOD_NOT_CONTROLLED",
        ),
        ("/evidence_id", json!("another"), "EVIDENCE_ID_MISMATCH"),
        (
            "/acts",
            json!([acts[1], acts[0], acts[2]]),
            "ACTS_NOT_ORDERED",
        ),
        ("/acts/0/act/terms/total_value", json!(1), "ACT_INVALID"),
        ("/acts/0/round_number", json!(2), "ACT_INVALID"),
        (
            "/acts",
            json!([with(&stripped, "/attribution", "unsigned_observation")]),
            "ACT_INVALID",
        ),
        ("/acts/0/money_basis", money.clone(), "verified"),
        ("/acts/1/money_basis", money.clone(), "MONEY_BASIS_INVALID"),
        (
            "/acts/0/money_basis",
            with(&money, "/raw_amounts", json!(["125.500"])),
            "MONEY_BASIS_INVALID",
        ),
        ("/terminal/money_basis", money, "MONEY_BASIS_INVALID"),
        ("/evidence_level", json!("mixed"), "EVIDENCE_LEVEL_MISMATCH"),
    ] {
        assert_eq!(
            check(&resealed(with(&record, path, value), buyer)),
            code,
            "{path}"
        );
    }
    assert_eq!(
        check(&with(&record, "/acts", json!(acts[1..]))),
        "ACT_CHAIN_HASH_MISMATCH"
    );
    assert_eq!(
        check(&with(&record, "/terminal/reason", "other")),
        "RECORD_HASH_MISMATCH"
    );
    assert_eq!(
        check(&resealed(record, seller)),
        "PRODUCER_SIGNATURE_INVALID"
    );
}

#[test]
fn a_deal_completed_elsewhere_cannot_pass_for_one_that_the_responder_signed() {
    let (_, deal, record) = completed();
    let buyer = deal.signer(BUYER);
    let external = with(
        &record,
        "/external_commitment_reference",
        json!({"external_commitment_id": "order-1"}),
    );
    let external = with(
        &with(&external, "/transaction_record_hash", Value::Null),
        "/evidence_level",
        "mixed",
    );
    let acts = record["acts"].as_array().unwrap();
    let negotiated = with(&external, "/acts", json!(acts[..2]));
    let observed = json!({"identity_source": "portal", "did_declared": false, "a2cn_endpoint_declared": false, "mandate_declared": false});
    let alone = with(
        &with(&negotiated, "/parties/responder", observed),
        "/evidence_level",
        "unilateral",
    );
    let own_only = with(&alone, "/acts", json!(acts[..1]));
    let witnessed = with(
        &without(&own_only, "external_commitment_reference"),
        "/transaction_record_hash",
        record["transaction_record_hash"].clone(),
    );
    for (changed, code) in [
        (negotiated.clone(), "verified"),
        (external, "ACCEPTED_RESPONDER_SIGNED_ACT"),
        (
            with(&negotiated, "/record_version", "0.4"),
            "EXTERNAL_COMMITMENT_RULES",
        ),
        (
            with(&negotiated, "/acts", json!(acts[1..2])),
            "EXTERNAL_COMMITMENT_PRODUCER_ACT_MISSING",
        ),
        (alone, "OBSERVED_RESPONDER_RULES"),
        (own_only, "verified"),
        (witnessed, "BILATERAL_WITNESS_MISMATCH"),
    ] {
        assert_eq!(check(&resealed(changed, buyer)), code);
    }
}

#[test]
fn a_partys_evidence_record_is_compared_with_the_others_and_the_ledgers() {
    let (mut table, deal, buyers) = completed();
    table.takes(BUYER, &buyers, &[]);
    let mut sellers = table.evidence_record(deal.signer(SELLER)).unwrap();
    sellers["acts"].as_array_mut().unwrap().pop();
    sellers["terminal"]["outcome"] = "TIMED_OUT".into();
    let sellers = with(
        &with(&sellers, "/transaction_record_hash", Value::Null),
        "/evidence_level",
        "mixed",
    );
    table.refuses(SELLER, &sellers, "ACT_CHAIN_HASH_MISMATCH");
    let entry = table.takes(
        SELLER,
        &resealed(sellers, deal.signer(SELLER)),
        &["RECORD_DIFFERS"; 2],
    );
    assert_eq!(
        entry.ruling.findings[0].detail,
        "The responder's evidence record differs from the initiator's in: acts[2], terminal.outcome, transaction_record_hash."
    );
    table.is(Completed);
    assert_eq!(table.standing(), ["RECORD_DIFFERS"; 2]);
    table.refuses(
        BUYER,
        &table.evidence_record(&harness::signer(9)).unwrap(),
        "UNAUTHORIZED_SENDER",
    );
}

#[test]
fn an_evidence_record_alone_is_kept_as_its_producers_account() {
    let ((_, _, record), (mut table, _)) = (completed(), table());
    table.takes(BUYER, &record, &[]);
    assert_eq!(
        table.view().deal["evidence_records"],
        json!([{"by": "initiator", "outcome": "COMPLETED"}])
    );
    table.is(Unopened);
}

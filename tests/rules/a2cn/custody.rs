use counterfoil_statement::{Algorithm, Effect};

use super::*;

fn agreed() -> (Table, Play, Vec<Value>, Value) {
    let (table, mut deal) = table_of(Signer::generate(Algorithm::Es256), harness::signer(2));
    let transcript = deal.agree(&[100, 200]);
    let record = record_of(&deal, &transcript);
    (table, deal, transcript, record)
}

#[test]
fn a_record_alone_completes_the_session_and_its_transcript_can_follow() {
    let (mut table, _, transcript, record) = agreed();
    table.takes(BUYER, &record, &[]);
    assert_eq!(
        (table.record(), table.standing()),
        (record.clone(), vec!["RECORD_UNCORROBORATED".into()])
    );
    assert_eq!(table.view().deal["total_value"], 200);
    for message in &transcript {
        table.takes(BUYER, message, &[]);
        table.is(Completed);
        assert_eq!(table.record(), record);
    }
    assert!(table.standing().is_empty());
}

#[test]
fn copies_are_compared_and_each_differing_member_is_named_without_its_value() {
    let (mut table, _, transcript, record) = agreed();
    let altered = with(
        &with(&record, "/subject", "Secret"),
        "/parties/initiator/organization_name",
        "Shell Ltd",
    );
    table.takes_all(BUYER, &transcript);
    let entry = table.takes(BUYER, &rehashed(altered), &["RECORD_DIFFERS"]);
    assert_eq!(
        entry.ruling.findings[0].detail,
        "The initiator's record differs from the one that the transcript yields in: parties.initiator.organization_name, record_hash, subject."
    );
    let entry = table.takes(SELLER, &record, &["RECORD_DIFFERS", "ENVELOPE_DIFFERS"]);
    assert!(
        entry.ruling.findings[0]
            .detail
            .starts_with("The responder's record differs from the initiator's in: parties.")
    );
    assert_eq!((table.record(), table.standing().len()), (record, 2));
}

#[test]
fn a_second_deposit_or_a_flipped_signature_makes_no_second_deal() {
    let (mut table, _, _, record) = agreed();
    let path = "/final_acceptance/acceptance_signature";
    let twin = rehashed(with(&record, path, flipped(record.pointer(path).unwrap())));
    table.takes(BUYER, &record, &[]);
    table.refuses(BUYER, &twin, "DUPLICATE_ACT");
    assert_eq!(
        table
            .takes(SELLER, &twin, &["RECORD_DIFFERS", "ENVELOPE_DIFFERS"])
            .ruling
            .effect,
        Effect::Corroborates
    );
    assert_eq!((table.view().contested, table.record()), (false, record));
}

#[test]
fn a_record_that_does_not_verify_or_is_of_another_session_is_refused() {
    let (mut table, _, _, record) = agreed();
    table.refuses(
        BUYER,
        &rehashed(with(&record, "/agreed_terms/total_value", 1)),
        "ACT_NOT_RECOMPUTABLE",
    );
    table.parties.id = "another".into();
    table.refuses(BUYER, &record, "SESSION_MISMATCH");
}

#[test]
fn a_record_and_a_signed_withdrawal_contest_one_place_whichever_comes_first() {
    let (mut first, mut deal) = table();
    let transcript = deal.clone().agree(&[100]);
    let record = record_of(&deal, &transcript);
    deal.initiator().offers(terms(100));
    let withdrawal = deal.initiator().withdraws("STRATEGY_DECISION");
    first.takes_all(BUYER, &transcript[..3]);
    first.takes(BUYER, &withdrawal, &[]);
    first.refuses(SELLER, &record, "CONTESTED");
    assert!(first.view().contested);

    let (mut second, _) = table();
    second.takes_all(BUYER, &transcript[..3]);
    second.takes(SELLER, &record, &[]);
    second.refuses(BUYER, &withdrawal, "CONTESTED");
    assert!(second.view().contested);
}

#[test]
fn an_asserted_withdrawal_does_not_keep_a_record_out() {
    let (mut table, mut deal, transcript, record) = agreed();
    table.takes_all(BUYER, &transcript[..4]);
    let invented = with(
        &unsigned(deal.wait(-1).initiator().withdraws("NO_REASON_GIVEN")),
        "/sequence_number",
        3,
    );
    table.takes(SELLER, &invented, &["UNSIGNED_DECLINE"]);
    table.takes(BUYER, &record, &[]);
    table.is(Completed);
    let sealed = table.evidence_record(&harness::signer(9)).unwrap();
    assert_eq!(
        (
            &sealed["evidence_level"],
            sealed["acts"].as_array().unwrap().len()
        ),
        (&json!("bilateral"), 3)
    );
}

#[test]
fn a_record_is_held_to_the_same_clocks_and_caps_as_its_acts() {
    let (mut late, mut deal, transcript, record) = agreed();
    let stale = signed_by(
        with(&transcript[4], "/timestamp", "2027-01-01T00:20:00Z"),
        deal.signer(BUYER),
    );
    let backed = with(
        &record,
        "/final_acceptance/acceptance_signature",
        stale["acceptance_signature"].clone(),
    );
    late.refuses(
        BUYER,
        &rehashed(with(
            &backed,
            "/final_acceptance/timestamp",
            stale["timestamp"].clone(),
        )),
        "OFFER_EXPIRED",
    );
    late.ledger.now_ms += 86_400_000;
    late.takes(BUYER, &record, &["LATE_ACCEPTANCE"]);
    late.takes(SELLER, &record, &[]);
    assert!(late.standing().is_empty());

    let (mut capped, _) = table_of(deal.signer(BUYER).clone(), deal.signer(SELLER).clone());
    deal.mandates[0]["max_commitment_value"] = 199.into();
    capped.takes(BUYER, &deal.init(), &[]);
    capped.refuses(SELLER, &record, "MANDATE_INVALID");
}

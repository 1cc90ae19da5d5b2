use counterfoil_session::time::format_ms;

use super::*;

const MONTH_MS: i64 = 30 * 86_400_000;

fn notice(deal: &Play, side: Side, time_ms: i64) -> Value {
    json!({
        "message_type": "timeout_notification", "message_id": format!("timeout-{time_ms}"), "session_id": "deal",
        "timeout_type": "round", "sender_did": deal.signer(side).did(), "timestamp": format_ms(time_ms),
    })
}

#[test]
fn an_old_transcript_is_accepted_and_its_acceptance_is_late_until_the_offeror_corroborates() {
    let (mut table, mut deal) = table();
    let transcript = deal.agree(&[100, 200]);
    table.ledger.now_ms += 6 * MONTH_MS;
    table.takes_all(BUYER, &transcript[..4]);
    table.takes(BUYER, &transcript[4], &["LATE_ACCEPTANCE"]);
    table.is(Completed);
    table.takes(SELLER, &transcript[3], &[]);
    assert_eq!(table.standing(), ["LATE_ACCEPTANCE"]);
    table.takes(SELLER, &transcript[4], &[]);
    assert!(table.standing().is_empty());
}

#[test]
fn an_acceptance_that_the_offeror_itself_brings_late_needs_no_finding() {
    let (mut table, mut deal) = table();
    table.ledger.now_ms += MONTH_MS;
    table.takes_all(BUYER, &deal.agree(&[100]));
    assert!(table.standing().is_empty());
}

#[test]
fn an_acceptance_signed_after_the_expiry_is_refused() {
    let (mut table, mut deal) = table();
    table.opens(&deal);
    table.takes(BUYER, &deal.initiator().offers(terms(100)), &[]);
    table.ledger.now_ms += 900_000;
    table.refuses(
        SELLER,
        &deal.clone().wait(900).responder().accepts(),
        "OFFER_EXPIRED",
    );
    let undated = with(&deal.clone().responder().accepts(), "/timestamp", "soon");
    table.refuses(
        SELLER,
        &signed_by(undated, deal.signer(SELLER)),
        "INVALID_REQUEST",
    );
    table.takes(SELLER, &deal.wait(899).responder().accepts(), &[]);
}

#[test]
fn silence_is_recorded_at_each_deadline_and_never_blocks_a_timely_act() {
    let (mut table, mut deal) = table();
    let start_ms = table.ledger.now_ms;
    let transcript = deal.agree(&[100, 200]);
    for (message, due_s) in transcript.iter().zip([30, 3600, 901, 902]) {
        table.takes(BUYER, message, &[]);
        let session = table.ledger.session(table.view().key).unwrap();
        assert_eq!(session.lapse_due().unwrap().0, start_ms + due_s * 1000);
        table.ledger.lapse(Protocol::A2cn, &deal.parties());
        table.is_provisionally(TimedOut);
    }
    table.takes(SELLER, &transcript[4], &[]);
    table.is(Completed);
    assert_eq!(
        table.ledger.session(table.view().key).unwrap().lapse_due(),
        None
    );
}

#[test]
fn a_slow_round_is_a_finding_and_an_act_after_the_sessions_end_is_refused() {
    let (mut table, mut deal) = table();
    table.opens(&deal);
    table.ledger.now_ms += MONTH_MS;
    table.takes(BUYER, &deal.initiator().offers(terms(100)), &[]);
    table.takes(
        SELLER,
        &deal.wait(1000).responder().offers(terms(200)),
        &["ROUND_TIMEOUT_EXCEEDED"],
    );
    table.refuses(
        BUYER,
        &deal.wait(3000).initiator().offers(terms(150)),
        "SESSION_WRONG_STATE",
    );
}

#[test]
fn odd_times_are_noted() {
    let (mut table, mut deal) = table();
    table.opens(&deal);
    let far = with(
        &deal.wait(400).initiator().offers(terms(100)),
        "/expires_at",
        "2040-01-01T00:00:00Z",
    );
    table.takes(
        BUYER,
        &signed_by(far, deal.signer(BUYER)),
        &["TIME_AHEAD", "EXPIRY_OUT_OF_RANGE"],
    );
    table.takes(
        SELLER,
        &deal.wait(-300).responder().offers(terms(200)),
        &["TIME_REVERSED"],
    );
    let undated = without(&deal.initiator().offers(terms(150)), "timestamp");
    table.takes(
        BUYER,
        &signed_by(undated, deal.signer(BUYER)),
        &["TIME_UNREADABLE"],
    );
}

#[test]
fn a_notice_of_timeout_counts_only_once_due_and_yields_to_an_act_signed_in_time() {
    let (mut table, mut deal) = table();
    table.opens(&deal);
    table.takes(BUYER, &deal.initiator().offers(terms(100)), &[]);
    let due_ms = deal.now_ms() + 900_000;
    table.takes(
        BUYER,
        &notice(&deal, BUYER, due_ms + 1),
        &["TIMEOUT_NOT_DUE"],
    );
    table.is(Negotiating);
    table.ledger.now_ms = due_ms;
    table.takes(BUYER, &notice(&deal, BUYER, due_ms), &[]);
    table.is_provisionally(TimedOut);
    table.refuses(
        SELLER,
        &deal.clone().wait(1000).responder().offers(terms(200)),
        "SESSION_WRONG_STATE",
    );
    table.takes(SELLER, &deal.responder().accepts(), &["TIMEOUT_OVERTAKEN"]);
    table.is(Completed);
}

#[test]
fn an_asserted_notice_of_timeout_refuses_no_signed_act() {
    let (mut table, mut deal) = table();
    table.opens(&deal);
    table.takes(BUYER, &deal.initiator().offers(terms(100)), &[]);
    table.ledger.now_ms += 1_000_000;
    table.takes(BUYER, &notice(&deal, SELLER, table.ledger.now_ms), &[]);
    table.takes(
        SELLER,
        &deal.wait(1000).responder().offers(terms(200)),
        &["SESSION_WRONG_STATE", "ROUND_TIMEOUT_EXCEEDED"],
    );
}

use counterfoil_a2cn::verify_record;
use counterfoil_statement::{Algorithm, Attribution, Effect};

use super::*;

#[test]
fn one_party_alone_can_deposit_a_whole_deal_and_the_other_is_unheard_until_it_corroborates() {
    let (mut table, mut deal) = table();
    let transcript = deal.agree(&[9_500_000, 11_500_000, 10_300_000, 10_500_000]);
    let attributions: Vec<_> = transcript
        .iter()
        .map(|message| table.takes(BUYER, message, &[]).ruling.attribution)
        .collect();
    assert_eq!(
        attributions[..4],
        [
            Attribution::Signed,
            Attribution::Asserted,
            Attribution::Signed,
            Attribution::Signed
        ]
    );
    table.is(Completed);
    assert_eq!(table.view().unheard, [deal.signer(SELLER).did().clone()]);
    let record = table.record();
    assert_eq!(record["agreed_terms"], terms(10_500_000));
    for message in &transcript {
        assert_eq!(
            table.takes(SELLER, message, &[]).ruling.effect,
            Effect::Corroborates
        );
    }
    assert_eq!((table.view().unheard, table.record()), (vec![], record));
}

#[test]
fn an_unsigned_decline_is_signed_only_when_its_author_deposits_it() {
    let (mut table, mut deal) = table();
    table.opens(&deal);
    let withdrawal = unsigned(deal.responder().withdraws("STRATEGY_DECISION"));
    assert_eq!(
        table
            .takes(BUYER, &withdrawal, &["UNSIGNED_DECLINE"])
            .ruling
            .attribution,
        Attribution::Asserted
    );
    table.is_provisionally(Withdrawn);
    assert_eq!(
        table.audit_log()["negotiation_log"][0]["attribution"],
        "asserted"
    );
    table.takes(SELLER, &withdrawal, &[]);
    table.is(Withdrawn);
}

#[test]
fn asserted_declines_never_block_a_signed_acceptance() {
    let (mut table, mut deal) = table();
    table.opens(&deal);
    table.takes(BUYER, &deal.initiator().offers(terms(100)), &[]);
    let mut invented = deal.clone();
    table.takes(
        BUYER,
        &unsigned(invented.responder().rejects("PRICE_TOO_LOW")),
        &["UNSIGNED_DECLINE"],
    );
    table.takes(
        BUYER,
        &unsigned(invented.responder().withdraws("NO_REASON_GIVEN")),
        &["UNSIGNED_DECLINE"],
    );
    table.takes(
        SELLER,
        &deal.responder().offers(terms(120)),
        &["ASSERTION_REPLACED"],
    );
    table.is(Negotiating);
    table.takes(SELLER, &deal.initiator().accepts(), &[]);
    assert_eq!(table.record()["negotiation_summary"]["total_messages"], 3);
}

#[test]
fn an_offeror_cannot_escape_by_inventing_a_rejection_and_withdrawing_after_it() {
    let (mut table, mut deal) = table();
    table.opens(&deal);
    table.takes(BUYER, &deal.initiator().offers(terms(100)), &[]);
    let mut invented = deal.clone();
    table.takes(
        BUYER,
        &unsigned(invented.responder().rejects("PRICE_TOO_LOW")),
        &["UNSIGNED_DECLINE"],
    );
    table.takes(
        BUYER,
        &invented.initiator().withdraws("STRATEGY_DECISION"),
        &[],
    );
    table.is_provisionally(Withdrawn);
    table.takes(SELLER, &deal.responder().accepts(), &["ASSERTION_REPLACED"]);
    table.is(Completed);
}

#[test]
fn a_rejecter_that_went_on_may_restate_its_rejection_but_not_turn_it_into_an_acceptance() {
    let (mut table, mut deal) = table();
    table.opens(&deal);
    table.takes(BUYER, &deal.initiator().offers(terms(100)), &[]);
    let mut earlier = deal.clone();
    table.takes(
        BUYER,
        &unsigned(deal.responder().rejects("NO_REASON_GIVEN")),
        &["UNSIGNED_DECLINE"],
    );
    table.takes(BUYER, &deal.responder().offers(terms(200)), &[]);
    table.refuses(
        SELLER,
        &earlier.clone().responder().accepts(),
        "SEQUENCE_ERROR",
    );
    table.takes(
        SELLER,
        &earlier.responder().rejects("PRICE_TOO_LOW"),
        &["ASSERTION_REPLACED"],
    );
    table.takes(BUYER, &deal.initiator().accepts(), &[]);
    assert_eq!(table.record()["agreed_terms"], terms(200));
}

#[test]
fn a_limit_that_is_only_asserted_is_a_finding_and_its_halt_is_provisional() {
    let (mut table, mut deal) = table();
    table.takes(BUYER, &deal.init(), &[]);
    table.takes(
        BUYER,
        &with(&deal.ack(), "/session_params_accepted/max_rounds", 1),
        &[],
    );
    table.is_provisionally(Active);
    table.takes_all(
        BUYER,
        &[
            deal.initiator().offers(terms(100)),
            deal.responder().rejects("PRICE_TOO_LOW"),
        ],
    );
    table.is_provisionally(RejectedFinal);
    table.takes(
        SELLER,
        &deal.responder().offers(terms(200)),
        &["SESSION_WRONG_STATE", "ROUND_LIMIT_EXCEEDED"],
    );
    table.is(Negotiating);
}

#[test]
fn a_partys_own_ack_lifts_an_impasse_that_only_the_asserted_one_gave() {
    let (mut table, mut deal) = table();
    let transcript = deal.agree(&[1, 9, 1, 9]);
    table.takes(BUYER, &deal.init(), &[]);
    table.takes(
        BUYER,
        &with(&deal.ack(), "/session_params_accepted/impasse_threshold", 1),
        &[],
    );
    table.takes_all(BUYER, &transcript[2..6]);
    table.is_provisionally(Impasse);
    let entry = table.takes(
        SELLER,
        &deal.ack(),
        &["OPENING_DIFFERS", "ASSERTION_REPLACED"],
    );
    assert!(
        entry.ruling.findings[0]
            .detail
            .ends_with("params.impasse_threshold.")
    );
    table.is(Negotiating);
}

#[test]
fn a_responders_own_answer_replaces_the_asserted_one_unless_it_has_acted() {
    let (mut denied, mut deal) = table();
    let transcript = deal.agree(&[100, 200]);
    denied.takes_all(BUYER, &transcript[..3]);
    denied.takes(
        SELLER,
        &deal.reject("MANDATE_INVALID"),
        &["ASSERTION_REPLACED"],
    );
    denied.is(Error);

    let (mut acted, _) = table();
    acted.takes_all(BUYER, &transcript);
    acted.refuses(
        SELLER,
        &deal.reject("MANDATE_INVALID"),
        "SESSION_WRONG_STATE",
    );

    let (mut accused, _) = table();
    accused.takes_all(BUYER, &[deal.init(), deal.reject("MANDATE_INVALID")]);
    accused.is_provisionally(Error);
    accused.takes(SELLER, &deal.ack(), &["ASSERTION_REPLACED"]);
    accused.is(Active);
}

#[test]
fn an_own_ack_after_the_deal_corrects_the_names_and_cannot_spoil_the_record() {
    let (mut table, mut deal) = table();
    table.takes_all(BUYER, &deal.agree(&[100]));
    deal.params = with(&with(&deal.params, "/currency", "EUR"), "/basis", "net");
    deal.organisations[1] = "Seller GmbH".into();
    deal.mandates[1]["max_commitment_value"] = 1.into();
    let ack = with(
        &deal.ack(),
        "/responder/verification_method",
        "did:web:elsewhere.example#1",
    );
    table.takes(
        SELLER,
        &ack,
        &[
            "SESSION_PARAM_CHANGED",
            "OPENING_DIFFERS",
            "MANDATE_INVALID",
            "ASSERTION_REPLACED",
        ],
    );
    table.is(Completed);
    let record = table.record();
    assert_eq!(
        record["parties"]["responder"]["organization_name"],
        "Seller GmbH"
    );
    assert_eq!(
        reason(verify_record(&record, None, &mut |_| None)),
        "verified"
    );
}

#[test]
fn changing_an_offers_unsigned_id_neither_blocks_its_acceptance_nor_spoils_the_record() {
    let (mut table, mut deal) = table();
    let transcript = deal.agree(&[100]);
    table.opens(&deal);
    table.takes(SELLER, &with(&transcript[2], "/message_id", "altered"), &[]);
    table.takes(BUYER, &transcript[3], &["OFFER_HASH_MISMATCH"]);
    assert_eq!(table.record(), record_of(&deal, &transcript));
    table.takes(
        BUYER,
        &with(&transcript[2], "/message_id", "altered again"),
        &["ENVELOPE_DIFFERS"],
    );
    assert_eq!(table.record(), record_of(&deal, &transcript));
}

#[test]
fn a_flipped_signature_is_the_same_act_and_its_authors_copy_prevails() {
    let (mut table, mut deal) = table_of(harness::signer(1), Signer::generate(Algorithm::Es256));
    let transcript = deal.agree(&[100]);
    let twin = with(
        &transcript[3],
        "/acceptance_signature",
        flipped(&transcript[3]["acceptance_signature"]),
    );
    table.takes_all(BUYER, &transcript[..3]);
    table.takes(BUYER, &twin, &[]);
    table.refuses(BUYER, &transcript[3], "DUPLICATE_ACT");
    assert_ne!(table.record(), record_of(&deal, &transcript));
    table.takes(SELLER, &transcript[3], &["ENVELOPE_DIFFERS"]);
    assert_eq!(
        (table.view().contested, table.record()),
        (false, record_of(&deal, &transcript))
    );
}

#[test]
fn of_two_signed_acts_for_one_place_the_first_stands_and_two_of_ones_own_are_equivocation() {
    let (mut table, mut deal) = table();
    table.opens(&deal);
    table.takes(BUYER, &deal.initiator().offers(terms(100)), &[]);
    table.takes(SELLER, &deal.clone().responder().accepts(), &[]);
    table.refuses(
        BUYER,
        &deal.clone().initiator().withdraws("STRATEGY_DECISION"),
        "CONTESTED",
    );
    assert_eq!(
        (table.view().contested, table.view().equivocators),
        (true, vec![])
    );
    let entry = table.refuses(
        SELLER,
        &deal.responder().rejects("PRICE_TOO_LOW"),
        "CONTESTED",
    );
    assert_eq!(codes(&entry), ["CONTESTED", "EQUIVOCATION"]);
    assert_eq!(
        table.view().equivocators,
        [deal.signer(SELLER).did().clone()]
    );
}

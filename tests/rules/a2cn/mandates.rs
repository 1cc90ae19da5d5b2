use super::*;

fn capped(cap: i64) -> Value {
    json!({"mandate_type": "declared", "max_commitment_value": cap, "max_commitment_currency": "USD"})
}

#[test]
fn a_cap_binds_what_its_holder_offers_or_accepts_whatever_its_reputation() {
    let (mut table, mut deal) = table();
    deal.mandates[0] = with(&capped(100), "/counterparty_reputation_score", 99);
    table.opens(&deal);
    table.refuses(
        BUYER,
        &deal.clone().initiator().offers(terms(101)),
        "MANDATE_INVALID",
    );
    table.takes_all(
        BUYER,
        &[
            deal.initiator().offers(terms(100)),
            deal.responder().offers(terms(101)),
        ],
    );
    table.refuses(SELLER, &deal.initiator().accepts(), "MANDATE_INVALID");
}

#[test]
fn a_cap_in_another_currency_covers_nothing() {
    let (mut table, mut deal) = table();
    deal.mandates[0] = with(&capped(100), "/max_commitment_currency", "EUR");
    table.opens(&deal);
    table.refuses(BUYER, &deal.initiator().offers(terms(1)), "MANDATE_INVALID");
}

#[test]
fn a_cap_that_the_other_party_only_asserts_is_a_finding() {
    let (mut table, mut deal) = table();
    deal.mandates[1] = capped(1);
    table.opens_alone(&deal);
    table.takes(BUYER, &deal.initiator().offers(terms(100)), &[]);
    table.takes(SELLER, &deal.responder().accepts(), &["MANDATE_INVALID"]);
    table.is(Completed);
}

#[test]
fn a_mandate_that_does_not_cover_the_session_is_noted() {
    for (limit, code) in [
        (
            json!({"authorized_deal_types": ["goods_procurement"]}),
            "MANDATE_INVALID",
        ),
        (
            json!({"allowed_counterparties": ["did:web:friend.example"]}),
            "MANDATE_INVALID",
        ),
        (json!({"max_commitment_value": "a lot"}), "MANDATE_INVALID"),
        (
            json!({"valid_until": "2026-06-30T00:00:00Z"}),
            "MANDATE_EXPIRED",
        ),
    ] {
        let (mut table, mut deal) = table();
        deal.mandates[1] = limit;
        table.takes(BUYER, &deal.init(), &[]);
        table.takes(SELLER, &deal.ack(), &[code]);
    }
}

#[test]
fn an_act_after_its_mandates_end_or_past_its_payment_terms_is_noted() {
    let (mut table, mut deal) = table();
    deal.mandates[0] = json!({"valid_until": "2027-01-01T00:01:00Z", "max_net_days": 30});
    table.opens(&deal);
    let slow = with(&terms(100), "/payment_terms", json!({"net_days": 60}));
    table.takes(BUYER, &deal.initiator().offers(slow), &["MANDATE_INVALID"]);
    table.takes(SELLER, &deal.responder().offers(terms(120)), &[]);
    table.takes(
        BUYER,
        &deal.wait(60).initiator().accepts(),
        &["MANDATE_EXPIRED"],
    );
}

#[test]
fn a_credentials_cap_is_applied_and_its_proof_is_said_to_be_unchecked() {
    let (mut table, mut deal) = table();
    deal.mandates[0] =
        json!({"mandate_type": "did_vc", "credential": {"credentialSubject": capped(100)}});
    table.takes(BUYER, &deal.init(), &["MANDATE_UNVERIFIED"]);
    table.takes(SELLER, &deal.ack(), &[]);
    table.refuses(
        BUYER,
        &deal.initiator().offers(terms(101)),
        "MANDATE_INVALID",
    );
}

//! Acts under a key that its owner has since retired or revoked.

use super::*;

fn seller(seed: u8) -> Signer {
    harness::signer(seed).named(format!("did:web:seller.example#{seed}").parse().unwrap())
}

fn pin(table: &mut Table, signer: &Signer) {
    let order = json!({"type": "pin", "did": signer.did(), "document": signer.document()});
    assert!(table.ledger.order(order).ruling.accepted());
    table.signers[1] = signer.clone();
}

/// The story is played with the seller's old key, and the seller now signs with a new one.
fn rotated() -> (Table, Play) {
    let (mut table, deal) = table_of(harness::signer(1), seller(2));
    pin(&mut table, &seller(2));
    pin(&mut table, &seller(3));
    table.opens(&deal);
    (table, deal)
}

fn anew(act: Value) -> Value {
    signed_by(
        with(
            &act,
            "/sender_verification_method",
            seller(3).kid().as_str(),
        ),
        &seller(3),
    )
}

#[test]
fn a_deal_under_a_retired_key_is_provisional_until_its_owner_confirms_it() {
    let (mut table, mut deal) = rotated();
    table.takes(BUYER, &deal.initiator().offers(terms(100)), &[]);
    let acceptance = deal.responder().accepts();
    table.takes(BUYER, &acceptance, &["KEY_RETIRED"]);
    table.is_provisionally(Completed);
    assert!(table.view().description.outcome.contains("is not proved"));
    table.refuses(BUYER, &table.record(), "KEY_RETIRED");
    table.takes(SELLER, &acceptance, &[]);
    table.is(Completed);
}

#[test]
fn an_offer_under_a_retired_key_is_only_said_to_be_offered() {
    let (mut table, mut deal) = rotated();
    table.takes(BUYER, &deal.initiator().offers(terms(100)), &[]);
    let counteroffer = deal.responder().offers(terms(1));
    for (depositor, findings, label) in [
        (BUYER, &["KEY_RETIRED"][..], "Said to be offered"),
        (SELLER, &[], "Last offer"),
    ] {
        table.takes(depositor, &counteroffer, findings);
        assert_eq!(table.view().description.price.unwrap().label, label);
    }
}

#[test]
fn an_act_under_a_retired_key_yields_to_its_owners_own() {
    let (mut table, mut deal) = rotated();
    table.takes(BUYER, &deal.initiator().offers(terms(100)), &[]);
    table.takes(BUYER, &deal.clone().responder().accepts(), &["KEY_RETIRED"]);
    table.takes(
        SELLER,
        &anew(deal.clone().responder().rejects("PRICE_TOO_LOW")),
        &["UNDECLARED_KEY", "ASSERTION_REPLACED"],
    );
    table.is(Negotiating);

    deal.responder().rejects("PRICE_TOO_LOW");
    table.takes(
        BUYER,
        &deal.clone().responder().offers(terms(1)),
        &["KEY_RETIRED"],
    );
    assert!(
        table
            .deposit(SELLER, &anew(deal.responder().accepts()))
            .ruling
            .accepted()
    );
    assert_eq!(table.record()["agreed_terms"], terms(100));
}

#[test]
fn a_party_cannot_spoil_a_record_by_revoking_its_key_and_depositing_a_broken_copy() {
    let (mut table, mut deal) = table_of(harness::signer(1), seller(2));
    pin(&mut table, &seller(2));
    let transcript = deal.agree(&[100]);
    table.takes_all(BUYER, &transcript);
    let (record, sealed) = (
        table.record(),
        table.evidence_record(&harness::signer(9)).unwrap(),
    );
    let revocation = json!({"type": "revoke_key", "did": seller(2).did(), "key": seller(2).kid()});
    assert!(table.ledger.order(revocation).ruling.accepted());
    pin(&mut table, &seller(3));
    table.refuses(SELLER, &record, "KEY_REVOKED");
    let broken = signed_by(transcript[3].clone(), &harness::signer(8));
    table.takes(
        SELLER,
        &broken,
        &["SIGNATURE_UNCHECKED", "ENVELOPE_DIFFERS"],
    );
    assert_eq!(table.record(), record);
    assert_eq!(
        table.evidence_record(&harness::signer(9)).unwrap()["acts"],
        sealed["acts"]
    );
}

use super::*;

#[test]
fn an_ack_supersedes_the_session_that_held_the_lone_init() {
    let (mut table, deal) = table();
    table.parties = deal.pending();
    table.takes(BUYER, &deal.init(), &[]);
    table.is(Pending);
    table.parties = deal.parties();
    table.opens(&deal);
    table.is(Active);
    let first = table.ledger.view(Protocol::A2cn, &deal.pending());
    assert_eq!(
        (first.state, first.superseded_by),
        (Superseded.into(), Some(table.view().key))
    );
}

#[test]
fn an_init_cannot_supersede_another_session_by_taking_its_id() {
    let (mut table, deal) = table();
    let other = SessionRef {
        id: "other".into(),
        ..deal.parties()
    };
    table
        .ledger
        .deposit(deal.signer(BUYER), Protocol::A2cn, &other, &deal.init());
    table.takes(BUYER, &with(&deal.init(), "/message_id", "other"), &[]);
    table.takes(SELLER, &deal.ack(), &["REPLY_MISMATCH"]);
    assert_eq!(table.ledger.view(Protocol::A2cn, &other).state, Pending);
}

#[test]
fn a_reject_ends_the_session_in_error() {
    let (mut table, mut deal) = table();
    table.takes(BUYER, &deal.init(), &[]);
    table.takes(SELLER, &deal.reject("DEAL_TYPE_NOT_SUPPORTED"), &[]);
    table.is(Error);
    table.refuses(BUYER, &deal.ack(), "PLACE_TAKEN");
    table.refuses(
        BUYER,
        &deal.initiator().offers(terms(1)),
        "SESSION_WRONG_STATE",
    );
}

#[test]
fn an_ack_may_lower_the_rounds_and_drop_the_basis_and_change_nothing_else() {
    let (mut table, mut deal) = table();
    deal.params["basis"] = "net".into();
    table.takes(BUYER, &deal.init(), &[]);
    let changes = json!({"deal_type": "other", "currency": "EUR", "basis": "gross", "max_rounds": 11, "session_timeout_seconds": 60, "round_timeout_seconds": 60});
    for (name, value) in changes.as_object().unwrap() {
        let ack = with(
            &deal.ack(),
            &format!("/session_params_accepted/{name}"),
            value.clone(),
        );
        let entry = table.refuses(SELLER, &ack, "SESSION_PARAM_CHANGED");
        assert!(entry.ruling.findings[0].detail.contains(name));
    }
    table.refuses(
        SELLER,
        &with(&deal.ack(), "/protocol_version", "0.2"),
        "PROTOCOL_VERSION_MISMATCH",
    );
    deal.params = with(&without(&deal.params, "basis"), "/max_rounds", 2);
    table.takes(SELLER, &deal.ack(), &[]);
    table.refuses(
        BUYER,
        &deal
            .clone()
            .initiator()
            .offers(with(&terms(1), "/basis", "net")),
        "SESSION_PARAM_CHANGED",
    );
    table.takes(BUYER, &deal.initiator().offers(terms(1)), &[]);
}

#[test]
fn an_opening_must_be_well_formed_in_order_and_of_this_session() {
    let (mut table, deal) = table();
    let stranger = harness::signer(9).did().to_string();
    table.refuses(BUYER, &deal.ack(), "SESSION_WRONG_STATE");
    table.refuses(
        BUYER,
        &with(&deal.init(), "/initiator/did", &*stranger),
        "PARTY_MISMATCH",
    );
    table.refuses(
        BUYER,
        &with(&deal.init(), "/protocol_version", "0.1"),
        "PROTOCOL_VERSION_MISMATCH",
    );
    table.refuses(
        BUYER,
        &with(&deal.init(), "/session_params/basis", Value::Null),
        "INVALID_BASIS",
    );
    table.refuses(
        BUYER,
        &with(&deal.init(), "/session_params/currency", ""),
        "INVALID_REQUEST",
    );
    table.takes(BUYER, &deal.init(), &[]);
    table.refuses(
        SELLER,
        &with(&deal.ack(), "/responder/did", stranger),
        "PARTY_MISMATCH",
    );
    table.refuses(
        SELLER,
        &with(&deal.ack(), "/session_id", "another"),
        "SESSION_MISMATCH",
    );
    table.refuses(
        SELLER,
        &with(&deal.ack(), "/session_created_at", "today"),
        "INVALID_REQUEST",
    );
}

#[test]
fn a_version_below_the_floor_alerts_and_the_deal_is_still_kept() {
    let (mut table, mut deal) = table();
    table
        .ledger
        .order(json!({"type": "set_policy", "floors": {"a2cn": "0.3"}}));
    deal.version = "0.2";
    let transcript = deal.agree(&[100]);
    for opening in &transcript[..2] {
        let entry = table.deposit(BUYER, opening);
        assert_eq!(codes(&entry)[0], "VERSION_BELOW_FLOOR");
        assert!(entry.ruling.accepted() && entry.ruling.findings[0].alert.is_some());
    }
    table.takes_all(BUYER, &transcript[2..]);
    assert_eq!(table.record()["final_offer"]["protocol_version"], "0.2");
}

//! A buyer with money at stake, over HTTP and on the command line: the histories that must not
//! mislead it.

use counterfoil_client::{Client, Deposit, Protocol, ReputationQuery, ScreeningRequest};
use counterfoil_reputation::{Assessment, ExclusionCode, Score, ScreeningAnswer};
use counterfoil_statement::SessionRef;
use counterfoil_testkit::agreement::parties;
use serde_json::{Value, json};

use crate::harness::{Ledger, accepted, now, stranger};

async fn order(by: &Client, message: Value) {
    accepted(by, Deposit::outside_sessions(Protocol::Ledger, message)).await;
}

/// Enrolled as the operator would by default.
async fn supplier(ledger: &Ledger) -> Client {
    let agent = ledger.outsider();
    order(
        &ledger.operator(),
        json!({"type": "enrol", "did": agent.signer().did()}),
    )
    .await;
    agent
}

/// An agreement for `price`, such as `5000 EUR`, that each party deposits for itself.
async fn agreed(buyer: &Client, seller: &Client, price: &str, is_confirmed: bool) -> SessionRef {
    let id = stranger().did().to_string();
    let [asks, answers] = parties(buyer.signer(), seller.signer(), &id[20..], now());
    let (value, currency) = price.split_once(' ').unwrap();
    let proposal =
        asks.proposes(json!({"document": 1, "amount": {"value": value, "currency": currency}}));
    accepted(buyer, &proposal).await;
    accepted(seller, &answers.does("accept", &proposal)).await;
    if is_confirmed {
        accepted(buyer, &asks.does("confirm", &proposal)).await;
    }
    asks.session
}

async fn buys(count: usize, buyer: &Client, seller: &Client, price: &str) {
    for _ in 0..count {
        agreed(buyer, seller, price, true).await;
    }
}

async fn say(by: &Client, session: &SessionRef, message: Value) {
    accepted(
        by,
        Deposit::in_session(counterfoil_agreement::PROTOCOL, session, message),
    )
    .await;
}

async fn score(asker: &Client, agent: &Client, query: Value) -> Score {
    let query: ReputationQuery = serde_json::from_value(query).unwrap();
    let answer = asker.reputation(agent.signer().did(), &query).await;
    answer.unwrap().score.clone()
}

async fn screen(asker: &Client, request: Value) -> ScreeningAnswer {
    let request: ScreeningRequest = serde_json::from_value(request).unwrap();
    ScreeningAnswer::clone(&asker.screen(&request).await.unwrap())
}

#[tokio::test]
async fn twenty_large_deals_with_the_asker_pass_the_gate_and_three_cents_with_anchors_do_not() {
    let ledger = Ledger::start();
    let (buyer, proven, ring) = (
        supplier(&ledger).await,
        supplier(&ledger).await,
        supplier(&ledger).await,
    );
    buys(20, &buyer, &proven, "5000 EUR").await;
    for firm in ["A", "B", "C"] {
        buys(1, &ledger.agent(firm).await, &ring, "0.01 EUR").await;
    }
    // Its own view is exact, so it stands for what everyone sees tomorrow.
    let own = score(&ring, &ring, json!({})).await;
    assert_eq!((own.earned, own.evidence.too_small), (0.0, 3));

    let both = [&ring, &proven].map(|it| it.signer().did());
    for stake in [json!(null), json!({"amount": 800_000, "currency": "jpy"})] {
        let answer = screen(
            &buyer,
            json!({"candidates": both, "min_earned": 0.5, "stake": stake}),
        )
        .await;
        let ([first], [barred]) = (
            &answer.screening.shortlist[..],
            &answer.screening.excluded[..],
        ) else {
            panic!("{answer:?}")
        };
        assert_eq!(first.did, both[1].as_str());
        assert_eq!(barred.reasons[0].code, ExclusionCode::TooLittleEvidence);
    }
    let vast = score(
        &buyer,
        &proven,
        json!({"stake": 500_000, "currency": "EUR"}),
    )
    .await;
    assert_eq!(
        (vast.earned, vast.exposure.to_string()),
        (0.0, "EUR 7,000.00".into())
    );
}

#[tokio::test]
async fn suppliers_that_are_only_enrolled_do_not_vouch_for_each_other_at_any_price() {
    let ledger = Ledger::start();
    let ring = supplier(&ledger).await;
    for _ in 0..3 {
        buys(1, &supplier(&ledger).await, &ring, "900000 EUR").await;
    }
    let own = score(&ring, &ring, json!({})).await;
    assert_eq!((own.evidence.ignored, own.exposure.amount), (3, 100.0));
}

#[tokio::test]
async fn twenty_deals_of_one_euro_do_not_offset_a_conceded_failure_of_half_a_million() {
    let mut ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("Buyer").await, supplier(&ledger).await);
    buys(20, &buyer, &seller, "1 EUR").await;
    let small = json!({"stake": 1, "currency": "EUR"});
    assert_eq!(
        score(&buyer, &seller, small.clone()).await.assessment,
        Assessment::Favourable
    );
    let failed = agreed(&buyer, &seller, "500000 EUR", false).await;
    say(
        &buyer,
        &failed,
        json!({"type": "complaint", "ground": "non_delivery", "text": "Nothing came"}),
    )
    .await;
    say(
        &seller,
        &failed,
        json!({"type": "complaint_answer", "plea": "concede"}),
    )
    .await;
    for (asker, query) in [
        (&buyer, small),
        (&buyer, json!({})),
        (&ledger.operator(), json!({})),
    ] {
        let it = score(asker, &seller, query).await;
        assert_eq!(
            (it.assessment, it.exposure.amount),
            (Assessment::Unfavourable, 0.0)
        );
    }
    ledger.desk.sign_as(buyer.signer());
    let shown = ledger
        .run(&format!("reputation {}", seller.signer().did()))
        .exits(0);
    shown.says("20 good deals are too small to offset a fault of EUR 100,000.00");
}

#[tokio::test]
async fn a_party_that_stayed_away_from_its_deal_and_lost_before_its_arbiter_is_unfavourable() {
    let ledger = Ledger::start();
    let (buyer, seller, arbiter) = (
        supplier(&ledger).await,
        ledger.outsider(),
        ledger.outsider(),
    );
    let [asks, answers] = parties(buyer.signer(), seller.signer(), "away", now());
    let proposal = asks.proposes(json!({"document": 1}));
    accepted(&buyer, &proposal).await;
    accepted(&buyer, &answers.does("accept", &proposal)).await;
    let (judge, winner) = (arbiter.signer().did(), buyer.signer().did());
    for (by, message) in [
        (
            &buyer,
            json!({"type": "complaint", "ground": "non_delivery", "text": "Nothing came"}),
        ),
        (
            &seller,
            json!({"type": "complaint_answer", "plea": "contest"}),
        ),
        (&buyer, json!({"type": "referral", "arbiter": judge})),
        (
            &seller,
            json!({"type": "referral_acceptance", "arbiter": judge}),
        ),
        (
            &arbiter,
            json!({"type": "resolution", "prevailing": winner, "text": "Nothing came"}),
        ),
    ] {
        say(by, &asks.session, message).await;
    }
    let it = score(&ledger.operator(), &seller, json!({})).await;
    assert_eq!(
        (it.assessment, it.evidence.upheld),
        (Assessment::Unfavourable, 1)
    );
}

fn hotel_agent(name: &str, euros: u32) -> Value {
    json!({"name": name, "capabilities": [{"name": "book_accommodation",
        "description": "Finds and books hotels", "cost": {"amount": euros, "currency": "EUR"}}]})
}

#[tokio::test]
async fn a_newcomer_with_the_best_offer_is_found_by_words_and_wins_what_the_policy_lets_it() {
    let mut ledger = Ledger::start();
    let buyer = ledger.agent("Buyer").await;
    for number in 0..6 {
        let proven = ledger
            .registered(hotel_agent(&format!("inn-{number}"), 90))
            .await;
        buys(2, &buyer, &proven, "900 EUR").await;
    }
    ledger.registered(hotel_agent("newcomer", 60)).await;
    let place = async |euros: u32| {
        let request =
            json!({"capability": "hotel booking", "stake": {"amount": euros, "currency": "EUR"}});
        let shortlist = screen(&buyer, request).await.screening.shortlist;
        shortlist
            .iter()
            .position(|it| it.names.name.as_deref() == Some("newcomer"))
    };
    assert_eq!((place(60).await, place(900).await), (Some(0), Some(6)));
    order(
        &ledger.operator(),
        json!({"type": "set_policy", "newcomer_exposure": 1000}),
    )
    .await;
    assert_eq!(place(900).await, Some(0));

    ledger.desk.sign_as(buyer.signer());
    let shown = ledger.run("screen hotel").exits(0).says("newcomer");
    shown.says("which offers book_accommodation: It has 2 good deals and no fault.");
    let missed = screen(&buyer, json!({"capability": "hotel cleaning"})).await;
    assert_eq!(missed.suggestions, ["book_accommodation"]);
    ledger
        .registered(json!({"capabilities": [{"name": "hotel booking"}]}))
        .await;
    let squatted = screen(&buyer, json!({"capability": "hotel booking"})).await;
    assert_eq!(squatted.suggestions, ["book_accommodation"]);
}

#[tokio::test]
async fn an_asker_can_trust_only_an_agent_that_shares_with_it_and_the_seal_names_both() {
    let mut ledger = Ledger::start();
    let (buyer, friend, seller) = (
        supplier(&ledger).await,
        supplier(&ledger).await,
        ledger.outsider(),
    );
    let (failed, trusted) = (
        agreed(&friend, &seller, "900 EUR", false).await,
        friend.signer().did(),
    );
    say(
        &friend,
        &failed,
        json!({"type": "complaint", "ground": "non_delivery", "text": "Nothing came"}),
    )
    .await;
    let path = format!(
        "/v1/agents/{}/reputation?trusts={trusted}",
        seller.signer().did()
    );
    let refused =
        async |asker: &Client| ledger.get(&path, Some(asker.signer())).await.status == 403;
    assert!(refused(&buyer).await);

    let sharing = |with: Value| order(&friend, json!({"type": "share_experience", "with": with}));
    let operator = ledger.operator();
    sharing(json!([buyer.signer().did(), operator.signer().did()])).await;
    assert!(!refused(&buyer).await && refused(&supplier(&ledger).await).await);
    // The operator sees today's deals, which others see after midnight.
    let heard = score(&operator, &seller, json!({"trusts": trusted})).await;
    assert_eq!(
        (heard.assessment, heard.evidence.trusted),
        (Assessment::Unfavourable, 1)
    );
    assert_eq!(
        score(&operator, &seller, json!({})).await.evidence.ignored,
        1
    );
    let saved = ledger
        .get(&path, Some(buyer.signer()))
        .await
        .text()
        .to_owned();
    sharing(json!([])).await;
    assert!(refused(&buyer).await);

    ledger.kill();
    ledger.desk.write("score.json", saved);
    let whose = format!("{}, who trusts {trusted}", buyer.signer().did());
    ledger.run("verify score.json").exits(0).says(&whose);
}

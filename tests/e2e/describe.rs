//! The API and `show` say what happened in a deal, and not only the type of each message.

use counterfoil_a2cn::State;
use counterfoil_acnbp::{AbortReason, Role};
use counterfoil_client::{Client, Deposit, Protocol, SessionKey, SessionQuery, SessionView, Voice};
use counterfoil_ledger::Options;
use counterfoil_rules::authenticate;
use counterfoil_session::{Phase, time::format_ms};
use counterfoil_statement::Statement;
use counterfoil_testkit::{a2cn, acnbp, handshake};
use serde_json::{Value, json};

use crate::{
    acnbp::deposit,
    harness::{
        Desk, Ledger, ORIGIN, Run, accepted, all_accepted, completed_deal, in_a2cn, negotiation,
        now, stranger,
    },
    outsiders::eventually,
};

struct Market {
    ledger: Ledger,
    buyer: Client,
    seller: Client,
}

impl Market {
    async fn open() -> Self {
        let ledger = Ledger::start();
        let (buyer, seller) = (ledger.agent("TechCorp").await, ledger.agent("Acme").await);
        Self {
            ledger,
            buyer,
            seller,
        }
    }

    fn job(&self, id: &str, costs: Value) -> acnbp::Play {
        let mut job = acnbp::play(
            self.buyer.signer(),
            self.seller.signer(),
            id,
            (now() - 60) * 1000,
        );
        job.terms["offeredCosts"] = costs;
        job
    }

    async fn play(&self, steps: &[acnbp::Move]) -> SessionKey {
        let mut key = None;
        for step in steps {
            key = accepted(&self.buyer.acting_as(step.signer.clone()), deposit(step))
                .await
                .session;
        }
        key.unwrap()
    }

    async fn bind(&self, job: &mut acnbp::Play) -> SessionKey {
        self.play(&[job.request(), job.offer(), job.accept(), job.confirm()])
            .await
    }

    async fn session(&self, key: SessionKey) -> SessionView {
        self.buyer.session(key).await.unwrap()
    }

    /// The noun of each entry of this type.
    async fn nouns(&self, key: SessionKey, kind: &str) -> Vec<String> {
        let entries = self.buyer.entries(key).await.unwrap().into_iter();
        entries
            .filter(|it| it.kind == kind)
            .map(|it| it.description.noun)
            .collect()
    }

    /// With each run of spaces as one, so that a test need not know a column's width.
    fn run(&self, command: &str) -> Run {
        let mut run = self.ledger.run(&format!("{command} --data data")).exits(0);
        run.stdout =
            Vec::from_iter(run.stdout.split(' ').filter(|word| !word.is_empty())).join(" ");
        run
    }

    fn show(&self, key: SessionKey) -> Run {
        self.run(&format!("show {key}"))
    }
}

fn fixed(euros: u32) -> Value {
    json!({"currency": "EUR", "pricingModel": "fixed", "fixedCost": euros})
}

/// Its label and its text.
fn price(session: &SessionView) -> Option<(&str, &str)> {
    let price = session.description.price.as_ref()?;
    Some((&price.label, &price.price.text))
}

#[tokio::test]
async fn swiss_francs_read_as_francs() {
    let market = Market::open().await;
    let mut deal = negotiation(&market.buyer, &market.seller, "zurich");
    deal.params["currency"] = "CHF".into();
    let terms = json!({"total_value": 9_500_000, "currency": "CHF", "seat_count": 100});
    let messages = [
        deal.init(),
        deal.ack(),
        deal.initiator().offers(terms),
        deal.responder().accepts(),
    ];
    let key = all_accepted(&market.buyer, &in_a2cn(&deal.parties(), messages)).await[0]
        .session
        .unwrap();

    let session = market.session(key).await;
    assert_eq!(
        (session.phase, price(&session)),
        (Phase::Agreed, Some(("Agreed", "CHF 95,000.00")))
    );
    assert_eq!(
        session.agreed.unwrap().terms["total_value"],
        "CHF 95,000.00 (9500000)"
    );
    market
        .show(key)
        .says("Offer CHF 95,000.00")
        .says("Agreed CHF 95,000.00");
}

#[tokio::test]
async fn a_refused_delivery_reads_as_refused() {
    let market = Market::open().await;
    let key = completed_deal(&market.buyer, &market.seller, "renewal").await;
    let record = market.buyer.record(key).await.unwrap().unwrap().record;
    let parties = market.session(key).await.parties;
    let says = |mut message: Value| {
        message["session_id"] = "renewal".into();
        message["transaction_record_hash"] = record["record_hash"].clone();
        Deposit::in_session(Protocol::A2cn, &parties, message).voiced(Voice::Own)
    };
    let time = format_ms(now() * 1000);
    let notice =
        json!({"message_type": "delivery_notice", "message_id": "d-1", "delivery_timestamp": time});
    accepted(&market.seller, says(notice)).await;
    let refusal = json!({
        "message_type": "delivery_acknowledged", "message_id": "d-2", "delivery_notice_message_id": "d-1",
        "acknowledgment_timestamp": time, "accepted": false, "notes": "Forty seats are missing.",
    });
    accepted(&market.buyer, says(refusal)).await;

    assert_eq!(
        market.nouns(key, "delivery_acknowledged").await,
        ["Delivery refused"]
    );
    market
        .show(key)
        .says("initiator Delivery refused")
        .says("> Forty seats are missing.")
        .says("The Initiator says that the delivery was refused.");
}

#[tokio::test]
async fn the_price_follows_an_accepted_amendment_and_not_a_refused_one() {
    let market = Market::open().await;
    let mut job = market.job("job", fixed(400));
    let key = market.bind(&mut job).await;
    let raise = |euros| json!({"newTerms": {"newCosts": fixed(euros)}});

    market
        .play(&[job.update(raise(900)), job.acknowledge(false)])
        .await;
    assert_eq!(
        price(&market.session(key).await),
        Some(("Agreed", "EUR 400.00"))
    );
    market
        .show(key)
        .says("Proposed amendment EUR 900.00")
        .says("Amendment refused")
        .says("Agreed EUR 400.00");

    market
        .play(&[job.update(raise(450)), job.acknowledge(true)])
        .await;
    assert_eq!(
        price(&market.session(key).await),
        Some(("Agreed, as amended", "EUR 450.00"))
    );
    assert_eq!(
        market.nouns(key, "update_acknowledgement").await,
        ["Amendment refused", "Amendment accepted"]
    );
    market.show(key).says("Agreed, as amended EUR 450.00");
    // The console plots these as the session's offers.
    let entries = market.buyer.entries(key).await.unwrap().into_iter();
    let offered = entries.filter_map(|it| Some(it.description.price?.text));
    assert_eq!(Vec::from_iter(offered), ["EUR 400.00"]);
}

#[tokio::test]
async fn each_way_of_pricing_reads_in_full_in_show_and_in_lists() {
    let market = Market::open().await;
    let tiers = json!([{"name": "first", "upToQuantity": 1000, "pricePerUnit": 0.1}, {"name": "rest", "pricePerUnit": 0.08}]);
    let cases = [
        (fixed(400), "EUR 400.00"),
        (
            json!({"pricingModel": "subscription", "fixedCost": 400, "unitDescription": "month"}),
            "EUR 400.00 a month",
        ),
        (
            json!({"pricingModel": "subscription", "perUnitCost": 400, "unitDescription": "month"}),
            "EUR 400.00 a month",
        ),
        (
            json!({"pricingModel": "subscription", "fixedCost": 400, "additionalDetails": "Monthly"}),
            "EUR 400.00 each period of a subscription (\"Monthly\")",
        ),
        (
            json!({"pricingModel": "perUnit", "perUnitCost": 0.0025, "unitDescription": "word"}),
            "EUR 0.0025 per word",
        ),
        (
            json!({"pricingModel": "perUnit", "fixedCost": 50, "perUnitCost": 2}),
            "EUR 50.00 + EUR 2.00 a unit",
        ),
        (
            json!({"pricingModel": "tiered", "unitDescription": "word", "tiers": tiers}),
            "tiered: EUR 0.10 per word up to 1000; EUR 0.08 per word",
        ),
        (
            json!({"pricingModel": "custom", "additionalDetails": "2% of savings"}),
            "custom pricing (\"2% of savings\")",
        ),
    ];
    for (id, (mut costs, text)) in cases.into_iter().enumerate() {
        costs["currency"] = "EUR".into();
        let key = market.bind(&mut market.job(&id.to_string(), costs)).await;
        let listed = market
            .buyer
            .all_sessions(SessionQuery::default())
            .await
            .unwrap();
        assert_eq!(price(&listed[0]), Some(("Agreed", text)));
        let whole = listed[0].description.price.as_ref().unwrap().price.total();
        assert_eq!(whole.and_then(|it| it.minor()), (id == 0).then_some(40_000));
        market.show(key).says(&format!("Agreed {text}\n"));
        market
            .run(&format!("sessions --id {id}"))
            .says(&format!("BOUND {text}\n"));
    }
}

#[tokio::test]
async fn a_price_that_the_requester_never_signed_is_not_called_agreed() {
    let market = Market::open().await;
    let mut job = market.job("job", fixed(400));
    let steps = [
        job.request(),
        job.offer(),
        job.accept().with(json!({"offerHash": null})),
        job.confirm(),
    ];
    let key = market.play(&steps).await;
    assert!(!market.session(key).await.description.price.unwrap().agreed);
    market
        .show(key)
        .says("Signed by the Provider alone EUR 400.00");
}

#[tokio::test]
async fn an_abort_is_a_failure_with_its_reason() {
    let market = Market::open().await;
    let mut job = market.job("job", fixed(400));
    let key = market.bind(&mut job).await;
    market
        .play(&[job.abort(Role::Requester, AbortReason::Deadline)])
        .await;

    let session = market.session(key).await;
    let outcome = "The Requester ended the binding unperformed, citing a missed deadline.";
    assert_eq!(
        (session.phase, &*session.description.outcome),
        (Phase::Failed, outcome)
    );
    market
        .show(key)
        .says("requester Abort a missed deadline")
        .says(outcome);
}

#[tokio::test]
async fn what_one_party_only_says_of_the_other_reads_as_not_proved() {
    let market = Market::open().await;
    let mut job = market.job("job", fixed(400));
    let key = market.bind(&mut job).await;
    let outcome = async || market.session(key).await.description.outcome;
    let admission = job.abort(Role::Provider, AbortReason::Failure);
    accepted(&market.buyer, deposit(&admission)).await;
    assert!(
        outcome()
            .await
            .starts_with("This rests on one party's word")
    );
    market
        .show(key)
        .says("is not proved: The Provider ended the binding");

    accepted(&market.seller, deposit(&admission)).await;
    assert!(
        outcome()
            .await
            .starts_with("The Provider ended the binding")
    );
}

#[tokio::test]
async fn a_reply_that_declines_to_offer_has_no_price() {
    let market = Market::open().await;
    let mut job = market.job("job", fixed(400));
    let steps = [
        job.request(),
        job.offer().with(json!({"offerStatus": "failure"})),
    ];
    let key = market.play(&steps).await;
    assert_eq!(price(&market.session(key).await), None);
}

#[tokio::test]
async fn words_that_a_relayer_adds_to_a_signed_act_are_not_quoted() {
    let market = Market::open().await;
    let mut deal = negotiation(&market.buyer, &market.seller, "renewal");
    let mut messages = [
        deal.init(),
        deal.ack(),
        deal.initiator().offers(a2cn::terms(100)),
        deal.responder().offers(a2cn::terms(200)),
    ];
    messages[2]["description"] = "Our own words.".into();
    messages[3]["description"] = "We admit everything.".into();
    let key = all_accepted(&market.buyer, &in_a2cn(&deal.parties(), messages)).await[0]
        .session
        .unwrap();
    let shown = market
        .show(key)
        .says("> Our own words.")
        .says("Last offer USD 2.00");
    assert!(!shown.stdout.contains("We admit"));
}

#[tokio::test]
async fn a_grant_of_the_record_shows_no_price_until_there_is_a_record() {
    let market = Market::open().await;
    let (mut job, reader) = (market.job("job", fixed(400)), market.ledger.outsider());
    let key = market.play(&[job.request(), job.offer()]).await;
    let expires = format_ms((now() + 3600) * 1000);
    let grant = json!({"type": "grant", "grantee": reader.signer().did(), "scope": "record", "expires": expires});
    accepted(
        &market.buyer,
        Deposit::in_session(Protocol::Acnbp, job.session(), grant),
    )
    .await;

    assert_eq!(
        price(&market.session(key).await),
        Some(("Last offer", "EUR 400.00"))
    );
    assert_eq!(price(&reader.session(key).await.unwrap()), None);
    assert_eq!(
        price(&reader.all_sessions(SessionQuery::default()).await.unwrap()[0]),
        None
    );
    market.play(&[job.accept(), job.confirm()]).await;
    assert_eq!(
        price(&reader.session(key).await.unwrap()),
        Some(("Agreed", "EUR 400.00"))
    );
}

/// A handshake lapses only after minutes, so this ledger's clock is set back while it is filled.
#[tokio::test]
async fn a_lapse_hides_neither_a_refused_handshake_nor_a_binding() {
    let (desk, past_ms) = (Desk::new(), (now() - 3600) * 1000);
    let (buyer, seller) = (stranger(), stranger());
    let operator = counterfoil_ledger::init_at(&desk.path("data"), ORIGIN, past_ms)
        .unwrap()
        .operator;
    let sign = |signer, protocol, session, message: &Value| {
        Statement::sign(signer, ORIGIN, past_ms / 1000, protocol, session, message)
    };
    let enrol = json!({"type": "enrol", "did": buyer.did()});
    let mut statements = vec![sign(&operator, Protocol::Ledger, None, &enrol)];
    let [mut refused, mut unanswered] =
        ["refused", "unanswered"].map(|id| handshake::play(&buyer, &seller, id, ORIGIN, past_ms));
    refused.answer["version"] = "9.0".into();
    statements.extend([refused.hello(), refused.answer(), unanswered.hello()]);
    let mut job = acnbp::play(&buyer, &seller, "overdue", past_ms);
    job.context["executionDeadline"] = job.time(60_000).into();
    let steps = [job.request(), job.offer(), job.accept(), job.confirm()];
    statements.extend(
        steps
            .iter()
            .map(|it| sign(&it.signer, Protocol::Acnbp, Some(&it.session), &it.message)),
    );

    let options = Options {
        clock: counterfoil_ledger::Clock::scripted(move || past_ms),
        ..Options::default()
    };
    let past = counterfoil_ledger::Ledger::open_with(&desk.path("data"), options).unwrap();
    for text in statements {
        let statement = Statement::parse(&text).unwrap();
        let authenticated = past.view().consult(|world| authenticate(world, statement));
        past.submit(vec![authenticated.unwrap().unwrap()])
            .await
            .remove(0)
            .unwrap();
    }
    drop(past);

    let ledger = Ledger::start_on(desk, "");
    let market = Market {
        buyer: ledger.client(&buyer),
        seller: ledger.client(&seller),
        ledger,
    };
    market.ledger.run("confirm-clock --data data").exits(0);
    let sessions = eventually("three lapses", async || {
        let sessions = market
            .buyer
            .all_sessions(SessionQuery::default())
            .await
            .unwrap();
        sessions
            .iter()
            .all(|it| it.state == State::TimedOut)
            .then_some(sessions)
    })
    .await;
    let read = sessions
        .iter()
        .map(|it| (&*it.parties.id, it.phase, it.description.status.as_deref()));
    let expected = [
        ("overdue", Phase::Agreed, Some("Overdue")),
        ("unanswered", Phase::Ended, None),
        ("refused", Phase::Ended, Some("Refused")),
    ];
    assert_eq!(Vec::from_iter(read), expected);
    market
        .run("show refused")
        .says("State Refused (recorded as TIMED_OUT")
        .says("The ledger refused the handshake in entry");
    market.run("show unanswered").says("State TIMED_OUT");
    market.run("show overdue").says("Agreed EUR 400.00");
}

//! Finding and counting sessions, and telling an unknown or a revoked agent from a good one.

use std::time::Duration;

use counterfoil_client::{Client, Command, Deposit, Role, SessionKey, SessionQuery, Signer, Voice};
use counterfoil_session::time::format_ms;
use counterfoil_testkit::{
    acnbp,
    ap2::{Cast, at_most, lamps},
};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::{
    console::{Browser, in_each_browser},
    harness::{
        Ledger, Run, accepted, all_accepted, completed_deal, in_a2cn, negotiation, now, stranger,
    },
    reputation::job,
};

fn query(members: Value) -> SessionQuery {
    serde_json::from_value(members).unwrap()
}

async fn ids(client: &Client, members: Value) -> String {
    let sessions = client.all_sessions(query(members)).await.unwrap();
    sessions.iter().map(|it| &it.parties.id).join(" ")
}

async fn found(client: &Client, text: &str) -> String {
    ids(client, json!({"text": text})).await
}

async fn says(client: &Client, key: SessionKey, message: Value) {
    let session = client.session(key).await.unwrap();
    let deposit = Deposit::in_session(session.protocol, &session.parties, message);
    accepted(client, deposit.voiced(Voice::Own)).await;
}

async fn grants(party: &Client, key: SessionKey, grantee: &Client, scope: &str) {
    let (grantee, expires) = (grantee.signer().did(), format_ms((now() + 3_600) * 1000));
    let grant = json!({"type": "grant", "grantee": grantee, "scope": scope, "expires": expires});
    says(party, key, grant).await;
}

fn on_the_web(host: &str) -> Signer {
    stranger().named(format!("did:web:{host}#key-1").parse().unwrap())
}

/// An A2CN negotiation that has its first offer, with a seller that calls itself Müller & Söhne.
async fn order(buyer: &Client, seller: &Client, id: &str, reference: &str) -> SessionKey {
    let mut deal = negotiation(buyer, seller, id);
    deal.params["subject"] = "Crème brûlée torches".into();
    deal.params["subject_reference"] = reference.into();
    deal.organisations[1] = "Müller & Söhne".into();
    let deposits = in_a2cn(&deal.parties(), deal.agree(&[100]));
    all_accepted(buyer, &deposits[..3]).await[0]
        .session
        .unwrap()
}

/// A completed deal whose init was deposited before its ack, and so opened a session of its own.
async fn live_deal(buyer: &Client, seller: &Client, id: &str) {
    let mut deal = negotiation(buyer, seller, id);
    let messages = deal.agree(&[100]);
    all_accepted(buyer, &in_a2cn(&deal.pending(), [messages[0].clone()])).await;
    all_accepted(buyer, &in_a2cn(&deal.parties(), messages)).await;
}

#[tokio::test]
async fn one_search_takes_whatever_a_person_knows() {
    let mut ledger = Ledger::start();
    let buyer = ledger.agent("TechCorp").await;
    let seller = (ledger.enrol(&on_the_web("tools.example"), "Secret Holding", Role::Agent)).await;
    let listed = ledger.registered(json!({"title": "Lingua Franca"})).await;
    let key = order(&buyer, &seller, "Order-7f", "PO-2026-0042").await;
    completed_deal(&buyer, &listed, "renewal").await;

    let key = key.to_string();
    for text in [
        "MULLER",
        "söhne müll",
        "creme BRULEE",
        "po-2026-0042",
        "0042",
        "ORDER-7F",
        "der-7",
        "tools.example",
        "did:web:Tools.Example torches",
        &key,
        &key.to_uppercase(),
        &key[..8],
    ] {
        assert_eq!(found(&buyer, text).await, "Order-7f", "{text}");
    }
    assert_eq!(found(&buyer, "lingua").await, "renewal");
    assert_eq!(
        found(&buyer, listed.signer().did().as_str()).await,
        "renewal"
    );
    assert_eq!(found(&buyer, "techcorp").await, "renewal Order-7f");
    assert_eq!(found(&buyer, "müller renewal").await, "");

    // A counterparty's enrolment is not the buyer's to read.
    assert_eq!(found(&buyer, "secret holding").await, "");
    assert_eq!(
        found(&ledger.operator(), "secret holding").await,
        "Order-7f"
    );
    let other = ledger.agent("Initech").await;
    for text in ["müller", &key] {
        assert_eq!(found(&other, text).await, "");
    }

    ledger.desk.sign_as(buyer.signer());
    let listed = ledger.run("sessions SOHNE 0042").exits(0).says("Total: 1.");
    assert!(listed.stdout.contains("Order-7f") && !listed.stdout.contains("renewal"));
    ledger.run("sessions ?!").says("needs a letter or a digit");
}

#[tokio::test]
async fn a_search_finds_nothing_that_its_caller_would_not_be_shown() {
    let ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("TechCorp").await, ledger.outsider());
    let key = order(&buyer, &seller, "torches", "PO-2026-0042").await;
    let (narrow, wide) = (ledger.outsider(), ledger.outsider());
    grants(&buyer, key, &narrow, "record").await;
    grants(&buyer, key, &wide, "evidence").await;
    assert_eq!(found(&narrow, "torches").await, "torches");
    for text in ["PO-2026-0042", "müller"] {
        assert_eq!(found(&narrow, text).await, "");
        assert_eq!(found(&wide, text).await, "torches");
    }
    assert_eq!(found(&wide, "techcorp").await, "");

    let cast = Cast::generate(now());
    let agent = ledger.enrol(&cast.agent, "Shoppers", Role::Agent).await;
    let merchant = ledger.enrol(&cast.merchant, "Lumen", Role::Agent).await;
    let purchase = cast.buys_lamps(&cast.allows(&[lamps(2)], &[at_most(7_777)]), 2);
    let filed = |it| Deposit::in_session(counterfoil_ap2::PROTOCOL, &cast.session("cart"), it);
    all_accepted(&agent, &purchase.map(|it| filed(it).voiced(Voice::Filed))).await;
    assert_eq!(found(&merchant, "card-4417").await, "");
    let [row] = &merchant
        .all_sessions(query(json!({"text": "cart"})))
        .await
        .unwrap()[..]
    else {
        panic!("the merchant has one session")
    };
    let alone = merchant.session(row.key).await.unwrap();
    assert_eq!(
        (&row.description, &row.deal),
        (&alone.description, &alone.deal)
    );

    let key = completed_deal(&buyer, &seller, "forgotten").await;
    assert_eq!(found(&buyer, "forgotten").await, "forgotten");
    ledger
        .run(&format!(
            "erase session {key} --ground Ticket-1 --data data"
        ))
        .exits(0);
    for text in ["forgotten", &key.to_string()] {
        assert_eq!(found(&buyer, text).await, "");
    }
}

#[tokio::test]
async fn the_list_and_the_export_count_the_same_sessions_for_the_same_dates() {
    let mut ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("TechCorp").await, ledger.outsider());
    let officer = ledger.enrol(&stranger(), "TechCorp", Role::Officer).await;
    let mark = async || {
        tokio::time::sleep(Duration::from_millis(5)).await;
        let instant = format_ms(jiff::Timestamp::now().as_millisecond());
        tokio::time::sleep(Duration::from_millis(5)).await;
        instant
    };
    let [across, around] = ["across", "around"].map(|id| {
        let mut deal = negotiation(&buyer, &seller, id);
        in_a2cn(&deal.parties(), deal.agree(&[100]))
    });
    live_deal(&buyer, &seller, "before").await;
    let bundled = completed_deal(&buyer, &seller, "bundled").await;
    all_accepted(&buyer, &[&across[..2], &around[..2]].concat()).await;
    let from = mark().await;
    all_accepted(&buyer, &across[2..3]).await;
    buyer.bundle(bundled).await.unwrap();
    live_deal(&buyer, &seller, "within").await;
    let to = mark().await;
    all_accepted(&buyer, &[&across[3..], &around[2..]].concat()).await;
    live_deal(&buyer, &seller, "after").await;

    let asked = json!({"from": from, "to": to, "superseded": false});
    assert_eq!(ids(&officer, asked).await, "within across bundled");
    let today = jiff::Timestamp::now()
        .in_tz("Pacific/Kiritimati")
        .unwrap()
        .date();
    for period in [
        json!({"from": from, "to": to}),
        json!({"from": from}),
        json!({"to": from}),
        json!({"from": "2020", "to": today.to_string(), "zone": "Pacific/Kiritimati"}),
    ] {
        let summary = ledger.export(&officer, period.clone()).await.summary();
        let asked = SessionQuery {
            total: true,
            limit: Some(1),
            ..query(period)
        };
        let total = officer.sessions(&asked).await.unwrap().total.unwrap();
        assert_eq!(summary["sessions"], total.sessions, "{asked:?}");
        assert_eq!(
            summary["sessions_superseded"], total.superseded,
            "{asked:?}"
        );
    }

    let other = ledger.agent("Initech").await;
    let theirs = completed_deal(&other, &seller, "theirs").await;
    grants(&other, theirs, &officer, "full").await;
    grants(&buyer, bundled, &officer, "full").await;
    ledger.desk.sign_as(officer.signer());
    let all = ledger
        .run("sessions --from 2020 --zone Europe/Berlin")
        .exits(0);
    let all = all
        .says("Total: 7, of which 1 shared with you")
        .says("and 3 superseded");
    let all = all.says("at or after 2020-01-01T00:00:00+01:00 (Europe/Berlin), as in an export");
    assert_eq!(all.stdout.lines().count(), 1 + 7);
    let with = ledger.run("sessions --superseded").exits(0);
    assert_eq!(with.stdout.lines().count(), 1 + 10);
    // A program that asks for everything gets everything.
    let listed = ledger.run("sessions --all --json").exits(0).json();
    assert_eq!(listed["sessions"].as_array().unwrap().len(), 10);
    assert_eq!(
        officer.all_sessions(query(json!({}))).await.unwrap().len(),
        10
    );
}

#[tokio::test]
async fn a_dispute_is_listed_however_it_began_and_after_it_has_ended() {
    let ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("Buyer").await, ledger.agent("Seller").await);
    completed_deal(&buyer, &seller, "calm").await;
    let aborted = job(&buyer, &seller, "aborted", false).await;
    let noticed = completed_deal(&buyer, &seller, "noticed").await;
    let record = buyer.record(noticed).await.unwrap().unwrap().record;
    let notice = json!({
        "message_type": "dispute_notice", "message_id": "notice", "session_id": "noticed",
        "transaction_record_hash": record["record_hash"], "raised_by": "buyer",
        "dispute_type": "quality", "description": "Slow.", "dispute_timestamp": format_ms(now() * 1000),
    });
    says(&buyer, noticed, notice).await;
    let lists = async || {
        let [open, ended, any] = ["open", "ended", "any"].map(|it| json!({"dispute": it}));
        assert_eq!(
            ids(&seller, json!({"disputed": true})).await,
            ids(&buyer, open.clone()).await
        );
        [
            ids(&buyer, open).await,
            ids(&buyer, ended).await,
            ids(&seller, any).await,
        ]
    };
    assert_eq!(lists().await, ["noticed aborted", "", "noticed aborted"]);

    let concession = json!({"type": "complaint_answer", "plea": "concede"});
    says(&seller, aborted, concession.clone()).await;
    assert_eq!(lists().await, ["noticed", "aborted", "noticed aborted"]);
    for (dispute, listed) in [("ended", "aborted"), ("any", "aborted"), ("open", "")] {
        assert_eq!(
            ids(&buyer, json!({"id": "aborted", "dispute": dispute})).await,
            listed
        );
    }
    says(&seller, noticed, concession).await;
    assert_eq!(lists().await, ["", "noticed aborted", "noticed aborted"]);
    let listed = ledger.run("sessions --dispute Ended --data data").exits(0);
    listed.says("Total: 2.");
}

#[tokio::test]
async fn a_bad_parameter_is_named_in_words_on_every_route() {
    let ledger = Ledger::start();
    let operator = ledger.operator();
    let detail = async |path: &str| {
        let reply = ledger.get(path, Some(operator.signer())).await;
        let detail = || reply.json()["detail"].as_str().unwrap().to_owned();
        (reply.status == 400).then(detail)
    };
    for (path, said) in [
        ("sessions?party=Acme", "party must be a DID, such as"),
        (
            "sessions?limit=ten",
            "limit must be a whole number from 1 to 1000, and is \"ten\"",
        ),
        ("sessions?disputed=yes", "disputed must be true or false"),
        (
            "sessions?dispute=old",
            "dispute must be one of open, ended, any",
        ),
        (
            "sessions?subject_reference=1",
            "no parameter \"subject_reference\"; this route takes text,",
        ),
        ("sessions?id=a&id=b", "id is given more than once"),
        ("sessions?from=03/04/2026", "is ambiguous"),
        ("proofs/consistency?from=1", "to must be given"),
        ("agents/acme.example", "did must be a DID"),
        (
            "agents/did%3Aweb%3Aa.example/reputation?role=buyer",
            "one of requester, provider",
        ),
        (
            "agents/did%3Aweb%3Aa.example/reputation?stake=5,000&currency=EUR",
            "stake must be a number with no separators",
        ),
    ] {
        let found = detail(&format!("/v1/{path}")).await.expect(path);
        assert!(found.contains(said), "{path}: {found}");
    }

    let (document, mut refused) = (ledger.get("/openapi.json", None).await.json(), 0);
    let key = "0".repeat(64);
    // The stream of events would never end.
    let routes = document["paths"].as_object().unwrap().iter();
    for (route, item) in routes.filter(|(route, _)| *route != "/v1/events") {
        let path = route
            .replace("{did}", "did:web:a.example")
            .replace("{key}", &key);
        let parameters = item["get"]["parameters"].as_array().into_iter().flatten();
        for name in parameters
            .filter(|it| it["in"] == "query")
            .map(|it| &it["name"])
        {
            let asked = format!("{path}?{}=%7B%20-1", name.as_str().unwrap());
            let Some(found) = detail(&asked).await else {
                continue;
            };
            let signs = [
                "deserialize",
                "invalid ",
                "expected",
                "variant",
                "column",
                "cannot read the",
            ];
            assert!(
                !signs.iter().any(|it| found.contains(it)),
                "{asked}: {found}"
            );
            refused += 1;
        }
    }
    assert!(refused > 40, "{refused}");
}

#[tokio::test]
async fn a_did_is_unknown_unless_the_caller_may_read_something_of_it() {
    let mut ledger = Ledger::start();
    let (buyer, asker) = (ledger.agent("Buyer").await, ledger.agent("Asker").await);
    ledger
        .enrol(&on_the_web("acme.example:Sales"), "Acme", Role::Agent)
        .await;
    let unknown = async |asker: &Client, did: &str| {
        let answer = asker
            .reputation(&did.parse().unwrap(), &Default::default())
            .await;
        answer.unwrap().unknown.clone().map(|it| it.meant)
    };
    let right = "did:web:acme.example:Sales";
    assert_eq!(unknown(&asker, right).await, None);
    assert_eq!(
        unknown(&asker, "did:web:acne.example:Sales").await,
        Some(None)
    );
    assert_eq!(
        unknown(&asker, "did:web:acme.example:SALES").await,
        Some(None)
    );
    assert_eq!(
        unknown(&asker, "did:web:ACME.example:Sales").await,
        Some(Some(right.into()))
    );

    // That somebody has just dealt with it must not show.
    let seller = ledger.outsider();
    job(&buyer, &seller, "first", true).await;
    assert_eq!(unknown(&buyer, seller.signer().did().as_str()).await, None);
    assert_eq!(
        unknown(&asker, seller.signer().did().as_str()).await,
        Some(None)
    );

    ledger.desk.sign_as(asker.signer());
    for command in ["reputation", "reputation --history", "screen --candidate"] {
        let said = ledger.run(&format!("{command} did:web:Acme.Example:Sales"));
        said.exits(0).says("is unknown to this ledger").says(right);
    }
}

/// An agent with a favourable record, which the operator has since revoked.
async fn fallen(ledger: &Ledger, buyer: &Client) {
    let seller = (ledger.enrol(&on_the_web("fallen.example"), "Fallen", Role::Agent)).await;
    job(buyer, &seller, "good-job", true).await;
    let score = buyer
        .reputation(seller.signer().did(), &Default::default())
        .await;
    assert_eq!(json!(score.unwrap().score.assessment), "favourable");
    ledger.measure(Command::RevokeAgent, &seller).await;
}

#[tokio::test]
async fn a_revoked_agent_is_never_called_favourable() {
    let mut ledger = Ledger::start();
    let buyer = ledger.agent("Buyer").await;
    fallen(&ledger, &buyer).await;
    ledger.desk.sign_as(buyer.signer());
    let saved = ledger
        .run("reputation did:web:fallen.example --json")
        .exits(0);
    ledger.desk.write("score.json", saved.stdout);
    for command in ["reputation did:web:fallen.example", "verify score.json"] {
        let said = ledger.run(command).exits(0).says("revoked, whatever");
        assert!(
            !said.stdout.to_lowercase().contains("favourable"),
            "{said:?}"
        );
    }
}

in_each_browser!(an_officer_finds_sessions_and_agents);

async fn an_officer_finds_sessions_and_agents(browser: Browser) {
    let ledger = Ledger::start();
    let buyer = ledger.agent("TechCorp").await;
    let seller = (ledger.enrol(&on_the_web("tools.example"), "Tools", Role::Agent)).await;
    fallen(&ledger, &buyer).await;
    live_deal(&buyer, &seller, "live").await;
    for number in 1..=30 {
        let id = format!("order-{number}");
        order(
            &buyer,
            &seller,
            &id,
            &format!("PO-2026-{:04}", 4100 + number),
        )
        .await;
    }
    for (letter, record) in ["C", "A", "B", "D"].into_iter().zip(acnbp::Cast::records()) {
        let mut record = json!(record);
        record["title"] = format!("Traducción {letter}").into();
        ledger.registered(record).await;
    }
    Run::of(&mut browser.script_at(&ledger, "search.py")).exits(0);
}

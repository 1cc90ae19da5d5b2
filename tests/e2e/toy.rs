//! The protocol of `tests/toy` appears in its own words on every surface, though none names it.

use counterfoil_client::{Client, Deposit, Protocol, SessionKey, SessionRef};
use counterfoil_ledger::Options;
use counterfoil_rules::authenticate;
use counterfoil_session::time::format_ms;
use counterfoil_statement::Statement;
use serde_json::{Value, json};

use crate::{
    console::{Browser, in_each_browser},
    events::Stream,
    harness::{Desk, Ledger, ORIGIN, Run, accepted, codes, now, stranger, unzip},
    outsiders::eventually,
};

const TOY: Protocol = Protocol::named("toy");

/// A museum has lent to a gallery four times, and each loan has come to another point.
struct Loans {
    ledger: Ledger,
    lender: Client,
    borrower: Client,
    returned: SessionKey,
    lost: SessionKey,
}

fn offer(item: &str, fee: u32, currency: &str, due_seconds: i64) -> Value {
    let due = format_ms((now() + due_seconds) * 1000);
    json!({"type": "loan_offer", "item": item, "fee": fee, "currency": currency, "due": due})
}

fn take(offer: &str) -> Value {
    json!({"type": "take", "offer": Statement::parse(offer).unwrap().message_digest()})
}

impl Loans {
    async fn new() -> Self {
        let (mut desk, lender, borrower) = (Desk::new(), stranger(), stranger());
        desk.sign_as(&lender);
        desk.write("borrower.jwk", borrower.private_jwk().to_string());
        let parties = |id: &str| SessionRef {
            id: id.into(),
            initiator: lender.did().clone(),
            responder: Some(borrower.did().clone()),
        };

        // A deadline lapses only after a minute, so the overdue loan is made on a clock set back.
        let (path, then) = (desk.path("data"), now() - 3600);
        let founded = counterfoil_ledger::init_at(&path, ORIGIN, then * 1000).unwrap();
        let enrol = |did, organisation| {
            let message =
                json!({"type": "enrol", "did": did, "organisation": organisation, "anchor": true});
            Statement::sign(
                &founded.operator,
                ORIGIN,
                then,
                Protocol::Ledger,
                None,
                &message,
            )
        };
        let late = parties("late");
        let sign = |by, message| Statement::sign(by, ORIGIN, then, TOY, Some(&late), &message);
        let offered = sign(&lender, offer("Sundial", 700, "JPY", -1800));
        let taken = sign(&borrower, take(&offered));
        let options = Options {
            clock: counterfoil_ledger::Clock::scripted(move || then * 1000),
            ..Options::default()
        };
        let past = counterfoil_ledger::Ledger::open_with(&path, options).unwrap();
        let (museum, gallery) = (
            enrol(lender.did(), "Museum"),
            enrol(borrower.did(), "Gallery"),
        );
        for jws in [museum, gallery, offered, taken] {
            let statement = Statement::parse(&jws).unwrap();
            let checked = past.view().consult(|it| authenticate(it, statement));
            past.submit(vec![checked.unwrap().unwrap()])
                .await
                .remove(0)
                .unwrap();
        }
        drop(past);

        let ledger = Ledger::start_on(desk, "");
        ledger
            .run("confirm-clock --signer data/operator.jwk")
            .exits(0);
        let (lender, borrower) = (ledger.client(&lender), ledger.client(&borrower));
        eventually("the lapse", async || {
            let sessions = lender.all_sessions(Default::default()).await.unwrap();
            (sessions[0].state.as_str() == "TIMED_OUT").then_some(())
        })
        .await;

        // The lender deposits with the client, and the borrower on the command line.
        let submit = |id: &str, message: Value| {
            ledger.desk.write("message.json", message.to_string());
            let session = format!("--protocol toy --id {id} --initiator {}", late.initiator);
            let command = format!("submit message.json {session} --signer borrower.jwk");
            ledger.run(&command).exits(0);
        };
        let says = |id, message| Deposit::in_session(TOY, &parties(id), message);
        let lend = async |id, offer| {
            let offered = lender.sign(&says(id, offer));
            let receipt = lender.submit(&offered).await.unwrap();
            submit(id, take(&offered));
            receipt.session.unwrap()
        };
        let returned = lend("back", offer("Astrolabe", 1_234_567, "KWD", 3600)).await;
        accepted(&lender, says("back", json!({"type": "release"}))).await;
        let lost = lend("lost", offer("Sextant", 950_000, "JPY", 3600)).await;
        submit(
            "lost",
            json!({"type": "lose", "reason": "It fell overboard"}),
        );
        let complain = "dispute open lost --ground non-delivery --text Unreturned.";
        ledger.run(complain).exits(0);
        accepted(&lender, says("asked", offer("Globe", 5_000, "JPY", 3600))).await;
        let early = says("asked", json!({"type": "release"}));
        let early = lender.deposit(&early).await.unwrap();
        assert_eq!(codes(&early), ["SESSION_WRONG_STATE"]);
        Self {
            ledger,
            lender,
            borrower,
            returned,
            lost,
        }
    }

    async fn get(&self, path: &str) -> Value {
        let reply = self.ledger.get(path, Some(self.lender.signer())).await;
        assert_eq!(reply.status, 200, "{}", reply.text());
        reply.json()
    }
}

/// `text` has each of `words`, however it is spaced, and names no other protocol.
#[track_caller]
fn reads(text: &str, words: &[&str]) {
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    for word in words {
        assert!(text.contains(word), "no {word:?} in:\n{text}");
    }
    // Every report lists the ledger's whole policy, of which this is one setting.
    let text = text.replace("ACNBP extensions allowed", "");
    for other in [
        "A2CN",
        "a2cn/",
        "ACNBP",
        "acnbp",
        "Governance handshake",
        " negotiation",
    ] {
        assert!(!text.contains(other), "{other:?} in:\n{text}");
    }
}

/// A page without its tags.
fn text_of(page: &str) -> String {
    let parts = page.split('<').filter_map(|it| it.split_once('>'));
    Vec::from_iter(parts.map(|(_, text)| text)).join(" ")
}

/// The values at these JSON pointers, for each item of a list.
fn table(list: &Value, pointers: &[&str]) -> Value {
    let row = |item: &Value| Value::from_iter(pointers.iter().map(|at| json!(item.pointer(at))));
    list.as_array().unwrap().iter().map(row).collect()
}

#[tokio::test]
async fn the_api_gives_its_states_phases_prices_and_record() {
    let loans = Loans::new().await;
    let listed = loans.get("/v1/sessions").await;
    let columns = ["/id", "/state", "/phase", "/description/price/text"];
    assert_eq!(
        table(&listed["sessions"], &columns),
        json!([
            ["asked", "ON_OFFER", "open", "JPY 5,000"],
            ["lost", "MISLAID", "failed", "JPY 950,000"],
            ["back", "RETURNED", "performed", "KWD 1,234.567"],
            ["late", "TIMED_OUT", "agreed", "JPY 700"],
        ])
    );
    let returned = loans.get("/v1/sessions?state=RETURNED").await;
    assert_eq!(table(&returned["sessions"], &["/id"]), json!([["back"]]));

    let path = format!("/v1/sessions/{}", loans.lost);
    let lost = loans.get(&path).await;
    assert_eq!(lost["description"]["roles"], json!(["Lender", "Borrower"]));
    assert_eq!(lost["agreed"]["terms"]["fee"], "JPY 950,000");
    assert_eq!(lost["dispute"]["open"], true);
    let entries = loans.get(&format!("{path}/entries")).await;
    assert_eq!(
        table(
            &entries["entries"],
            &["/description/noun", "/description/detail"]
        ),
        json!([
            ["Loan offer", "JPY 950,000"],
            ["Borrowing", null],
            ["Loss", "It fell overboard"],
            ["Complaint", "non delivery"],
        ])
    );
    let record = loans.borrower.record(loans.returned).await.unwrap();
    assert_eq!(record.unwrap().record["terms"]["fee"], 1_234_567);

    let schemas = &loans.get("/openapi.json").await["components"]["schemas"];
    for (name, value) in [("Protocol", "toy"), ("SessionState", "MISLAID")] {
        let values = schemas[name]["enum"].as_array().unwrap();
        assert!(values.contains(&json!(value)), "{values:?}");
    }
}

#[tokio::test]
async fn its_endings_are_terminal_events_and_count_for_reputation() {
    let loans = Loans::new().await;
    let mut events = Stream::of(&loans.ledger, loans.lender.signer(), "?from=0").await;
    let mut endings = Vec::new();
    loop {
        let event = events.next().await.unwrap();
        if event["verdict"] == "refused" {
            break;
        }
        endings.extend((event["terminal"] == true).then(|| event["state"].clone()));
    }
    assert_eq!(endings, ["TIMED_OUT", "RETURNED", "MISLAID"]);

    for (party, complaints) in [(&loans.lender, 0), (&loans.borrower, 1)] {
        let path = format!("/v1/agents/{}/reputation", party.signer().did());
        let evidence = &loans.get(&path).await["evidence"];
        assert_eq!([&evidence["good"], &evidence["open"]], [1, complaints]);
    }
}

#[tokio::test]
async fn the_command_line_speaks_its_words() {
    let loans = Loans::new().await;
    let prints = |command, words| reads(&loans.ledger.run(command).exits(0).stdout, words);
    let lender = format!("Lender {}", loans.lender.signer().did());
    let shown = [
        &lender,
        "State MISLAID (in dispute)",
        "lender Loan offer JPY 950,000 ON_OFFER",
        "borrower Loss It fell overboard MISLAID",
        "Subject Sextant Outcome The Borrower has lost the item. Fee JPY 950,000 Due back",
    ];
    prints("show lost", &shown);
    prints("show asked", &["The loan is not at that step."]);
    prints(
        "sessions",
        &["RETURNED KWD 1,234.567", "Fee asked: JPY 5,000"],
    );
    prints("sessions --state mislaid", &["toy lost"]);
    prints("dispute notice lost", &["\"lost\" (Toy)", "> Unreturned."]);
}

#[tokio::test]
async fn its_bundle_verifies_and_the_report_tells_the_story() {
    let Loans { ledger, .. } = &Loans::new().await;
    ledger.run("bundle lost --out lost.zip").exits(0);
    let verified = ledger.run("verify lost.zip").exits(0);
    reads(&verified.stdout, &["State MISLAID", "JPY 950,000 (Fee)"]);
    let members = unzip(&std::fs::read(ledger.desk.path("lost.zip")).unwrap());
    reads(
        &text_of(str::from_utf8(&members["report.html"]).unwrap()),
        &[
            "Toy loan",
            "Lender Museum as enrolled by the ledger",
            "Borrower No name that this bundle may give. did:key:",
            "Subject Sextant",
            "Price JPY 950,000",
            "The Lender offered these terms, and the Borrower took them.",
            "The Lender offered a loan for JPY 950,000.",
            "The Borrower lost the item: It fell overboard.",
            "This complaint against the Borrower",
        ],
    );
}

#[tokio::test]
async fn an_export_counts_its_loans_by_phase_before_and_after_a_rebuild() {
    let mut loans = Loans::new().await;
    let (ledger, lender) = (&loans.ledger, &loans.lender);
    let export = ledger.export(lender, json!({"terms": true})).await;
    let columns = [
        "/protocol",
        "/phase",
        "/total_minor",
        "/currency",
        "/disputed",
    ];
    assert_eq!(
        table(&json!(export.rows("sessions")), &columns),
        json!([
            ["toy", "agreed", 700, "JPY", false],
            ["toy", "performed", 1_234_567, "KWD", false],
            ["toy", "failed", 950_000, "JPY", true],
            ["toy", "open", null, null, false],
        ])
    );
    let counts = ["/sessions", "/agreed", "/not_agreed", "/open", "/disputed"];
    assert_eq!(
        table(&json!(export.rows("outcomes")), &counts),
        json!([[4, 2, 1, 1, 1]])
    );
    // The toy's `release` is not the operator's, which would be a second change of standing.
    assert_eq!(
        export.column("events", "event"),
        [
            "policy_change",
            "standing_change",
            "disclosure",
            "dispute_opened",
            "refusal"
        ]
    );
    reads(
        &text_of(&export.0["report.html"]),
        &[
            "Mislaid Failed or aborted 1",
            "Returned Agreed and performed 1",
        ],
    );
    let without = ledger.export(lender, json!({})).await;
    assert_eq!(without.rows("outcomes"), export.rows("outcomes"));
    for term in ["Sextant", "overboard", "950,000"] {
        assert_eq!((export.holds(term), without.holds(term)), (true, false));
    }

    let before = loans.get("/v1/sessions").await;
    loans.ledger.stop();
    for command in ["fsck", "rebuild", "fsck"] {
        loans.ledger.run(&format!("{command} --data data")).exits(0);
    }
    loans.ledger.resume();
    assert_eq!(loans.get("/v1/sessions").await, before);
}

in_each_browser!(an_officer_finds_a_loan_by_its_state_and_reads_it);
async fn an_officer_finds_a_loan_by_its_state_and_reads_it(browser: Browser) {
    let loans = Loans::new().await;
    let invite = "invite officer --organisation Museum --signer data/operator.jwk --json";
    let invited = loans.ledger.run(invite).exits(0).json();
    Run::of(
        browser
            .script("toy.py")
            .arg(invited["link"].as_str().unwrap()),
    )
    .exits(0);
}

//! A ledger that was off for a month, served by the real binary under the true clock.

use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering::SeqCst},
};

use counterfoil_client::{Protocol, SessionKey, SessionRef, Signer};
use counterfoil_ledger::{Clock, Options};
use counterfoil_rules::authenticate;
use counterfoil_session::time::DAY_MS;
use counterfoil_statement::Statement;
use counterfoil_testkit::a2cn;
use serde_json::{Value, json};

use crate::{
    harness::{Desk, Ledger, ORIGIN, now, stranger, unzip},
    outsiders::eventually,
};

/// Each had begun a day before the ledger went off.
struct Stories {
    ledger: Ledger,
    buyer: Signer,
    /// The seller has yet to answer a complaint.
    disputed: SessionKey,
    /// The buyer's complaint of somebody who is not enrolled has lapsed, and it has asked for erasure.
    lapsed: (SessionKey, SessionRef, Signer),
}

async fn off_for_a_month() -> Stories {
    let (desk, time) = (
        Desk::new(),
        Arc::new(AtomicI64::new(now() * 1000 - 62 * DAY_MS)),
    );
    let founded = counterfoil_ledger::init_at(&desk.path("data"), ORIGIN, time.load(SeqCst));
    let (operator, clock) = (founded.unwrap().operator, time.clone());
    let options = Options {
        clock: Clock::scripted(move || clock.load(SeqCst)),
        ..Options::default()
    };
    let past = counterfoil_ledger::Ledger::open_with(&desk.path("data"), options).unwrap();
    let says = async |signer: &Signer, session: Option<&SessionRef>, message: Value| {
        let protocol = session.map_or(Protocol::Ledger, |_| Protocol::A2cn);
        let jws = Statement::sign(
            signer,
            ORIGIN,
            time.load(SeqCst) / 1000,
            protocol,
            session,
            &message,
        );
        let checked = past
            .view()
            .consult(|it| authenticate(it, Statement::parse(&jws).unwrap()));
        let answer = past.submit(vec![checked.unwrap().unwrap()]).await.remove(0);
        answer.unwrap().receipt().unwrap().session
    };
    let [buyer, seller, other] = [(); 3].map(|()| stranger());
    for agent in [&buyer, &seller] {
        says(
            &operator,
            None,
            json!({"type": "enrol", "did": agent.did()}),
        )
        .await;
    }
    let complaint = json!({"type": "complaint", "ground": "quality", "text": "Late."});
    let alone = a2cn::play(&buyer, &other, "alone", time.load(SeqCst));
    says(&buyer, Some(&alone.parties()), alone.init()).await;
    let lapsed = says(&buyer, Some(&alone.parties()), complaint.clone())
        .await
        .unwrap();
    time.fetch_add(31 * DAY_MS, SeqCst);
    past.record_lapses(0).await.unwrap();
    says(
        &buyer,
        None,
        json!({"type": "request_erasure", "session": lapsed}),
    )
    .await;

    let mut deal = a2cn::play(&buyer, &seller, "deal", time.load(SeqCst));
    for message in deal.agree(&[100]) {
        for party in [&buyer, &seller] {
            says(party, Some(&deal.parties()), message.clone()).await;
        }
    }
    let disputed = says(&buyer, Some(&deal.parties()), complaint)
        .await
        .unwrap();
    drop(past);
    Stories {
        ledger: Ledger::start_on(desk, ""),
        buyer,
        disputed,
        lapsed: (lapsed, alone.parties(), other),
    }
}

async fn shows_clock(ledger: &Ledger, confirmed: u8) {
    let line = format!("counterfoil_clock_confirmed {confirmed}");
    eventually(&line, async || {
        ledger.metrics().await.contains(&line).then_some(())
    })
    .await;
}

/// The report of a bundle that has been verified.
fn report(ledger: &Ledger, key: SessionKey, name: &str) -> String {
    ledger.run(&format!("bundle {key} --out {name}")).exits(0);
    ledger.run(&format!("verify {name}")).exits(0);
    let mut members = unzip(&std::fs::read(ledger.desk.path(name)).unwrap());
    String::from_utf8(members.remove("report.html").unwrap()).unwrap()
}

#[tokio::test]
async fn it_waits_for_a_signer_to_confirm_its_clock_and_then_gives_everyone_their_time_back() {
    let Stories {
        mut ledger,
        buyer,
        disputed,
        lapsed: (lapsed, parties, other),
    } = off_for_a_month().await;
    ledger.desk.sign_as(&buyer);
    shows_clock(&ledger, 0).await;
    assert!(ledger.desk.read("server.log").contains("confirm-clock"));
    let objection = json!({"type": "objection", "text": "Who?"});
    let jws = Statement::sign(
        &other,
        ORIGIN,
        now(),
        Protocol::A2cn,
        Some(&parties),
        &objection,
    );
    let reply = ledger.post_statement(jws).await;
    assert_eq!(
        (reply.status, &reply.json()["code"]),
        (503, &json!("CLOCK_UNCONFIRMED"))
    );
    assert!(!report(&ledger, disputed, "before.zip").contains("the log has no entry"));

    ledger
        .run("confirm-clock --signer data/operator.jwk")
        .exits(0);
    shows_clock(&ledger, 1).await;
    let client = ledger.client(&buyer);
    for (key, kind) in [(disputed, "extension"), (lapsed, "erasure_notice")] {
        let is_stated = async || {
            client
                .entries(key)
                .await
                .unwrap()
                .iter()
                .any(|it| it.kind == kind)
                .then_some(())
        };
        eventually(kind, is_stated).await;
    }
    let days_left = |due_ms: i64| (due_ms - now() * 1000 + DAY_MS / 2) / DAY_MS;
    let complaint = client
        .session(disputed)
        .await
        .unwrap()
        .dispute
        .unwrap()
        .complaints
        .remove(0);
    let request = client
        .session(lapsed)
        .await
        .unwrap()
        .erasure_request
        .unwrap();
    assert_eq!(
        [complaint.answer_by_ms.unwrap(), request.due_ms].map(days_left),
        [14, 30]
    );
    ledger
        .run("alerts")
        .says("ERASURE_NOTICE")
        .says("TIME_EXTENDED");

    let closes = format!("dispute close {disputed} --ground Idle --signer data/operator.jwk");
    ledger.run(&closes).exits(0).says("DISPUTE_CLOSING");
    ledger
        .run(&format!("dispute show {disputed}"))
        .says("the operator will close the dispute at");
    let page = report(&ledger, disputed, "closing.zip");
    ledger
        .run("verify closing.zip")
        .says("That the ledger was down");
    for words in [
        "the log has no entry",
        "extended a period",
        "unless a party objected. It would close the dispute at",
    ] {
        assert!(page.contains(words), "{words}");
    }
    ledger
        .run(&format!("dispute object {disputed}"))
        .exits(0)
        .says("CLOSING_CANCELLED");
    assert!(!report(&ledger, disputed, "open.zip").contains("close the dispute at"));
    let page = report(&ledger, lapsed, "lapsed.zip");
    assert!(page.contains("complaint lapsed") && page.contains("would erase the session"));

    let [from, until] =
        [-90, 1].map(|days| counterfoil_session::time::format_ms(now() * 1000 + days * DAY_MS));
    for caller in [client, ledger.operator()] {
        let export = ledger
            .export(
                &caller,
                json!({"from": from, "to": until, "agent": buyer.did()}),
            )
            .await;
        assert!(
            ["LEDGER_WAS_DOWN", "COMPLAINT_LAPSED", "ERASURE_NOTICE"]
                .iter()
                .all(|it| export.0["events.jsonl"].contains(it))
        );
    }
}

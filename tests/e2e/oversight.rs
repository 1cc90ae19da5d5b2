//! Holds, erasure, systems and incidents: what the API offers each role, and each role's work in the console.

use counterfoil_client::{Client, Deposit, Protocol, RetentionQuery, Role, SessionKey};
use counterfoil_session::time::format_ms;
use serde_json::{Value, json};

use crate::{
    console::{Browser, in_each_browser},
    harness::{Ledger, Run, accepted, completed_deal, in_a2cn, negotiation, now, stranger},
};

fn order(message: Value) -> Deposit {
    Deposit::outside_sessions(Protocol::Ledger, message)
}

async fn read(client: &Client, path: &str) -> Value {
    client.get(path, &()).await.unwrap()
}

/// Each item's value of one member.
fn column(items: &Value, member: &str) -> Value {
    let items = items.as_array().unwrap().iter();
    items.map(|it| it[member].clone()).collect()
}

/// TechCorp's buyer, officer and auditor, and Acme's seller.
struct Firm {
    ledger: Ledger,
    buyer: Client,
    officer: Client,
    auditor: Client,
    seller: Client,
}

impl Firm {
    async fn new() -> Self {
        let ledger = Ledger::start();
        let web = |host: &str| stranger().named(format!("did:web:{host}#key-1").parse().unwrap());
        Self {
            buyer: ledger
                .enrol(&web("buyer.example"), "TechCorp", Role::Agent)
                .await,
            officer: ledger.enrol(&stranger(), "TechCorp", Role::Officer).await,
            auditor: ledger.enrol(&stranger(), "TechCorp", Role::Auditor).await,
            seller: ledger
                .enrol(&web("seller.example"), "Acme", Role::Agent)
                .await,
            ledger,
        }
    }

    async fn deal(&self, id: &str) -> SessionKey {
        completed_deal(&self.buyer, &self.seller, id).await
    }

    /// A negotiation that is still open, with a message that the ledger could not read.
    async fn haggling(&self) -> SessionKey {
        let deal = negotiation(&self.buyer, &self.seller, "haggling");
        let broken = json!({"message_type": "session_ack"});
        let mut said = in_a2cn(&deal.parties(), [deal.init(), deal.ack(), broken]);
        let broken = said.pop().unwrap();
        let key = crate::harness::all_accepted(&self.buyer, &said).await[1].session;
        assert!(!self.seller.deposit(&broken).await.unwrap().accepted());
        key.unwrap()
    }

    async fn states(&self, mut message: Value) {
        message["agent"] = json!(self.buyer.signer().did());
        accepted(&self.officer, order(message)).await;
    }
}

#[tokio::test]
async fn each_role_is_offered_the_acts_that_the_ledger_would_take() {
    let firm = Firm::new().await;
    let (key, operator) = (firm.deal("renewal").await, firm.ledger.operator());
    let offered = async |key: SessionKey| {
        let mut acts = Vec::new();
        for client in [
            &firm.buyer,
            &firm.officer,
            &firm.auditor,
            &firm.seller,
            &operator,
        ] {
            acts.push(read(client, &format!("/v1/sessions/{key}/retention")).await["acts"].take());
        }
        json!(acts)
    };
    let says = async |client, kind: &str| {
        accepted(
            client,
            order(json!({"type": kind, "session": key, "ground": "Ticket 1"})),
        )
        .await
    };
    assert_eq!(
        offered(firm.haggling().await).await,
        json!([[], ["hold"], [], [], ["hold"]])
    );
    assert_eq!(
        offered(key).await,
        json!([
            ["request"],
            ["hold", "request"],
            [],
            ["request"],
            ["hold", "erase"]
        ])
    );
    says(&firm.seller, "request_erasure").await;
    assert_eq!(
        offered(key).await,
        json!([
            ["object"],
            ["hold", "object"],
            [],
            ["withdraw"],
            ["hold", "erase"]
        ])
    );
    says(&firm.officer, "object_to_erasure").await;
    assert_eq!(
        offered(key).await,
        json!([["request"], ["hold", "request"], [], [], ["hold", "erase"]])
    );
    // A hold changes nothing that the other party can see.
    let path = format!("/v1/sessions/{key}/retention");
    let before = read(&firm.seller, &path).await;
    says(&firm.officer, "hold").await;
    assert_eq!(read(&firm.seller, &path).await, before);
    assert_eq!(
        read(&operator, &path).await,
        json!({"acts": ["hold"], "obstacle": "It cannot be erased until each hold is released."})
    );
}

#[tokio::test]
async fn an_incident_that_is_reported_in_part_stays_open_and_can_be_corrected_after_an_erasure() {
    let firm = Firm::new().await;
    let key = firm.deal("renewal").await;
    let (aware_at, reported_at) = (format_ms((now() - 3_600) * 1000), format_ms(now() * 1000));
    let incident = |class| json!({"type": "incident", "id": "17", "class": class, "aware_at": aware_at, "sessions": [key]});
    let report = |partial| json!({"type": "incident_report", "id": "17", "reported_at": reported_at, "recipient": "BNetzA", "partial": partial});
    let shown = async || read(&firm.auditor, "/v1/systems").await[0]["incidents"][0].take();
    firm.states(incident("other")).await;
    firm.states(report(true)).await;
    assert_eq!(shown().await["progress"], "pending");
    let listed = firm
        .ledger
        .run("incident list --organisation TechCorp --data data");
    listed.exits(0).says("reported in part");

    let erase = json!({"type": "erase", "session": key, "ground": "Ticket 1"});
    accepted(&firm.ledger.operator(), order(erase)).await;
    firm.states(incident("death")).await;
    firm.states(report(false)).await;
    assert_eq!(shown().await["status"], "reported in time");

    let path = "/v1/systems/did:web:buyer.example/history";
    let page = async |cursor: &Value| -> Value {
        let query = RetentionQuery {
            cursor: serde_json::from_value(cursor.clone()).unwrap(),
            limit: Some(2),
        };
        firm.auditor.get(path, &query).await.unwrap()
    };
    let first = page(&Value::Null).await;
    let second = page(&first["next"]).await;
    assert_eq!(
        column(&first["items"], "title"),
        json!(["Complete report", "Incident stated"])
    );
    assert_eq!(
        column(&second["items"], "title"),
        json!(["Partial report", "Incident stated"])
    );
    assert_eq!(second["next"], Value::Null);
    let refused: Result<Value, _> = firm.seller.get(path, &()).await;
    assert_eq!(refused.unwrap_err().code(), Some("NOT_AUTHORISED"));
}

in_each_browser!(an_officer_and_the_operator_act_and_an_auditor_only_reads);

async fn an_officer_and_the_operator_act_and_an_auditor_only_reads(browser: Browser) {
    let firm = Firm::new().await;
    let (kept, asked) = (firm.deal("kept").await, firm.deal("asked").await);
    let doomed = firm.deal("doomed").await;
    firm.haggling().await;
    let leaver = stranger().named("did:web:leaver.example#key-1".parse().unwrap());
    let leaver = firm.ledger.enrol(&leaver, "Globex", Role::Agent).await;
    let theirs = completed_deal(&leaver, &firm.seller, "theirs").await;
    let request =
        json!({"type": "request_erasure", "session": asked, "ground": "Our customer asks"});
    accepted(&firm.seller, order(request)).await;

    Run::of(&mut browser.script_at(&firm.ledger, "oversight.py")).exits(0);

    let operator = firm.ledger.operator();
    let holds = read(&operator, "/v1/holds").await["items"].take();
    assert_eq!(column(&holds, "session"), json!([kept]));
    assert_eq!(column(&holds, "ground"), json!(["Claim <b>114</b>"]));
    let request = async |key| operator.session(key).await.unwrap().erasure_request;
    assert!(request(asked).await.unwrap().objection.is_some());
    assert_eq!(request(kept).await, None);
    let erased = read(&operator, "/v1/erasures").await["items"].take();
    assert_eq!(
        column(&erased, "ground"),
        json!(["Ticket 482", null, "Ticket 481"])
    );
    assert_eq!(erased[0]["of"], "agent");
    assert_eq!(
        json!([erased[1]["subject"], erased[2]["subject"]]),
        json!([theirs, doomed])
    );

    let system = read(&firm.buyer, "/v1/systems").await[0].take();
    assert_eq!(
        system["declared"],
        json!({"agent": "did:web:buyer.example", "name": "Procurement", "version": "2.2", "role": "deployer", "high_risk": true})
    );
    let incident = &system["incidents"][0];
    assert_eq!(incident["status"], "reported in time");
    assert_eq!(incident["class"], "death");
    assert_eq!(incident["sessions"], json!([kept]));
    assert!(incident["linked_ms"].as_i64() > incident["aware_ms"].as_i64());
    let history =
        read(&firm.buyer, "/v1/systems/did:web:buyer.example/history").await["items"].take();
    assert_eq!(
        column(&history, "title"),
        json!([
            "System declared",
            "Complete report",
            "Partial report",
            "Note",
            "Incident stated",
            "Incident stated",
            "Stopped by a person",
            "System declared"
        ])
    );
    assert_eq!(history[6]["sessions"], json!([kept]));
}

//! Declared systems, and serious incidents with their deadlines.

use std::time::{Duration, Instant};

use counterfoil_client::AlertQuery;
use counterfoil_session::time::format_ms;

use super::*;

#[tokio::test]
async fn an_agent_declares_its_system_and_an_officer_states_and_reports_an_incident() {
    let firm = Firm::new().await;
    let (ledger, buyer) = (&firm.ledger, firm.buyer.signer().did());
    firm.deal("renewal").await;
    ledger
        .run("system list --signer officer.jwk")
        .exits(0)
        .says("No system");
    ledger
        .run("system declare Buyer 2.10 --role Deployer --high-risk no --signer buyer.jwk")
        .exits(0);
    ledger
        .run("system list --signer officer.jwk")
        .exits(0)
        .says("2.10");
    ledger.run("system declare Seller 1 --role provider --agent did:web:seller.example --signer officer.jwk").exits(1).says("NOT_AUTHORISED");

    for forgetful in ["--signer officer.jwk", "--data data"] {
        ledger
            .run(&format!(
                "incident state INC-1 --class death --aware now {forgetful}"
            ))
            .exits(1)
            .says("Name the agent");
    }

    let officer =
        |command: &str| ledger.run(&format!("{command} --agent {buyer} --signer officer.jwk"));
    officer("system intervene stop --session renewal").exits(0);
    officer("incident state INC-1 --class death --aware 01/02/2026")
        .exits(2)
        .says("ambiguous");
    officer("incident report INC-1 --recipient BNetzA")
        .exits(1)
        .says("INCIDENT_NOT_FOUND");
    officer("incident state INC-1 --class critical-infrastructure --aware 2026-03-28T12:00 --zone Europe/Berlin --session renewal")
        .exits(0)
        .says("INCIDENT_OVERDUE");
    officer("incident list")
        .exits(0)
        .says("2026-03-30T11:00:00")
        .says("overdue");
    officer("incident report INC-1 --recipient BNetzA --at 2026-03-30T13:01 --zone Europe/Berlin")
        .exits(0)
        .says("INCIDENT_REPORTED_LATE");
    officer("incident list").exits(0).says("reported late");

    // The other party learns nothing of it, even from the bundle of the session that it names.
    let bundle = firm.seller.bundle(firm.deal("next").await).await.unwrap();
    assert!(!crate::harness::Export::unzip(&bundle).holds("INC-1"));
    assert!(
        firm.seller
            .alerts(AlertQuery::default())
            .await
            .unwrap()
            .alerts
            .is_empty()
    );
    assert_eq!(
        firm.seller
            .systems(None, Some(buyer))
            .await
            .unwrap_err()
            .code(),
        Some("NOT_AUTHORISED")
    );
}

#[tokio::test]
async fn a_deadline_that_passes_while_the_server_is_down_raises_its_alert() {
    let mut firm = Firm::new().await;
    let aware_at = format_ms((now() - 10 * 86_400 + 3) * 1000);
    firm.states(json!({"type": "incident", "id": "INC-2", "class": "death", "aware_at": aware_at}))
        .await;
    firm.ledger.stop();
    firm.ledger.run("rebuild --data data").exits(0);
    firm.ledger.resume();

    let (officer, started) = (firm.ledger.client(firm.officer.signer()), Instant::now());
    while officer.alerts(AlertQuery::default()).await.unwrap().alerts[0].code != "INCIDENT_OVERDUE"
    {
        assert!(started.elapsed() < Duration::from_secs(60), "no alert came");
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    let export = firm.ledger.export(&officer, json!({})).await;
    assert_eq!(export.column("incidents", "status"), ["overdue"]);
}

#[tokio::test]
async fn an_incident_stays_in_later_exports_until_it_is_reported_in_full() {
    let firm = Firm::new().await;
    let at = format_ms((now() - 60) * 1000);
    let report = |partial| json!({"type": "incident_report", "id": "INC-3", "reported_at": at, "recipient": "BNetzA", "partial": partial});
    let after = async |receipt: CheckedReceipt| {
        let from = format_ms(receipt.entry().ruling.time_ms + 1);
        tokio::time::sleep(Duration::from_millis(5)).await;
        firm.ledger
            .export(&firm.officer, json!({"from": from}))
            .await
    };
    firm.states(json!({"type": "incident", "id": "INC-3", "class": "other", "aware_at": at}))
        .await;

    let later = after(firm.states(report(true)).await).await;
    assert_eq!(later.column("incidents", "status"), ["reported in part"]);
    assert!(later.0["report.html"].contains("whose complete report is still due: 1"));
    assert!(
        after(firm.states(report(false)).await)
            .await
            .rows("incidents")
            .is_empty()
    );
}

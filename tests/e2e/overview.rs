//! The overview and the alerts, in a real browser.

use counterfoil_client::{Deposit, Protocol, Role};
use counterfoil_session::time::{self, DAY_MS};
use serde_json::json;

use crate::{
    console::{Browser, in_each_browser},
    erasure::order,
    harness::{Ledger, Run, accepted, all_accepted, completed_deal, now, stranger},
    outsiders::{Mood, Witness},
};

in_each_browser!(each_sees_the_worst_alerts_and_the_witnesses);
async fn each_sees_the_worst_alerts_and_the_witnesses(browser: Browser) {
    let witnesses = [("steady", Mood::Honest), ("fallen", Mood::Down)];
    let witnesses = witnesses.map(|(name, mood)| Witness::start(name, mood));
    let mut ledger = Ledger::start();
    ledger.witness_by(&witnesses.each_ref().map(|it| it.line.clone()), 1, "");
    let (buyer, seller) = (ledger.agent("TechCorp").await, ledger.agent("Acme").await);
    let officer = ledger.enrol(&stranger(), "TechCorp", Role::Officer).await;
    for (file, who) in [("officer.jwk", &officer), ("seller.jwk", &seller)] {
        (ledger.desk).write(file, who.signer().private_jwk().to_string());
    }

    let aware_at = time::format_ms(now() * 1000 - 3 * DAY_MS);
    let incident = json!({"type": "incident", "agent": buyer.signer().did(), "id": "IR-17", "class": "widespread", "aware_at": aware_at});
    accepted(&buyer, order(incident)).await;
    let unwanted = completed_deal(&buyer, &seller, "unwanted").await;
    let request = json!({"type": "request_erasure", "session": unwanted});
    accepted(&buyer, order(request)).await;
    let mut complaints = Vec::new();
    for number in 1..=6 {
        let key = completed_deal(&buyer, &seller, &format!("order-{number}")).await;
        let parties = buyer.session(key).await.unwrap().parties;
        let complaint = json!({"type": "complaint", "ground": "quality", "text": "Late"});
        complaints.push(Deposit::in_session(Protocol::A2cn, &parties, complaint));
    }
    all_accepted(&buyer, &complaints).await;
    ledger.witnessed().await;

    let mut script = browser.script_at(&ledger, "overview.py");
    let dids = [&buyer, &officer].map(|it| it.signer().did().as_str());
    Run::of(script.args(dids).arg(ledger.size().await.to_string())).exits(0);
}

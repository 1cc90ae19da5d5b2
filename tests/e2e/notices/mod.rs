//! Deadlines, and notices of them by a real SMTP server and by webhooks, all on loopback.

mod calendar;
mod deadlines;
mod delivery;
mod smtp;
mod told;

use counterfoil_client::{Client, Deposit, Protocol, SessionKey, SessionRef};
use serde_json::json;

use self::smtp::Smtp;
use crate::{
    console::{Browser, in_each_browser},
    harness::{Ledger, Run, accepted, all_accepted, in_a2cn, negotiation},
    webhooks::Receiver,
};

/// What parties write in these tests. No notice may hold it.
const PRIVATE: &str = "walrus";

/// A deal that both have deposited, and the buyer's complaint of it.
async fn complaint(buyer: &Client, seller: &Client, id: &str) -> (SessionKey, SessionRef) {
    let mut deal = negotiation(buyer, seller, id);
    let messages = in_a2cn(&deal.parties(), deal.agree(&[100]));
    all_accepted(buyer, &messages).await;
    all_accepted(seller, &messages).await;
    let complaint = json!({"type": "complaint", "ground": "quality", "text": PRIVATE});
    let complaint = Deposit::in_session(Protocol::A2cn, &deal.parties(), complaint);
    let receipt = accepted(buyer, complaint).await;
    (receipt.session.unwrap(), deal.parties())
}

in_each_browser!(an_officer_sees_a_deadline_and_gives_an_address);

async fn an_officer_sees_a_deadline_and_gives_an_address(browser: Browser) {
    let smtp = Smtp::plain();
    let (ledger, without_mail) = (Ledger::start_with(&smtp.config()), Ledger::start());
    let (buyer, seller) = (ledger.agent("TechCorp").await, ledger.agent("Acme").await);
    let (key, _) = complaint(&buyer, &seller, "renewal-<b>7").await;
    without_mail.agent("Acme").await;
    Run::of(browser.script_at(&ledger, "notices.py").arg("mail")).exits(0);
    let mail = smtp.next("desk@acme.example").await;
    assert!(mail.text.contains(&format!("#/disputes/{key}")), "{mail:?}");
    let (mut script, receiver) = (
        browser.script_at(&without_mail, "notices.py"),
        Receiver::new().await,
    );
    Run::of(script.args(["none", &receiver.url])).exits(0);
    assert!(receiver.has_no_call().await);
}

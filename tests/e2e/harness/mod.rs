//! A ledger to test against, and the ways to talk to it: clients, raw HTTP and the command line.

mod certificates;
mod command;
mod did_host;
mod export;
mod forensics;
mod http;
#[cfg(feature = "cluster")]
pub mod kafka;
mod ledger;

use std::path::PathBuf;

pub use certificates::Certificates;
pub use command::{Desk, Run};
use counterfoil_client::{
    Algorithm, CheckedReceipt, Client, Deposit, Protocol, SessionKey, SessionRef, Signer,
};
use counterfoil_testkit::a2cn::{self, Play};
pub use did_host::DidHost;
pub use export::{Export, unzip};
pub use forensics::{Form, traces};
pub use http::Reply;
pub use ledger::{Ledger, ORIGIN};
use serde_json::Value;

/// In seconds since 1970.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

/// A fresh did:key, of which no ledger has heard.
pub fn stranger() -> Signer {
    Signer::generate(Algorithm::EdDsa)
}

/// A file among the outside vectors.
pub fn vector(name: &str) -> PathBuf {
    let folder = std::env::var_os("COUNTERFOIL_VECTORS").expect("COUNTERFOIL_VECTORS is set");
    PathBuf::from(folder).join(name)
}

/// An A2CN negotiation that began a minute ago.
pub fn negotiation(initiator: &Client, responder: &Client, id: &str) -> Play {
    a2cn::play(
        initiator.signer(),
        responder.signer(),
        id,
        (now() - 60) * 1000,
    )
}

pub fn in_a2cn(session: &SessionRef, messages: impl IntoIterator<Item = Value>) -> Vec<Deposit> {
    let deposit = |message| Deposit::in_session(Protocol::A2cn, session, message);
    messages.into_iter().map(deposit).collect()
}

/// Deposits what must be accepted.
pub async fn accepted(client: &Client, deposit: impl Into<Deposit>) -> CheckedReceipt {
    let receipt = client.deposit(&deposit.into()).await.unwrap();
    assert!(receipt.accepted(), "{:?}", receipt.findings);
    receipt
}

/// Deposits in batches what must all be accepted.
pub async fn all_accepted(client: &Client, deposits: &[Deposit]) -> Vec<CheckedReceipt> {
    let outcomes = client.deposit_all(deposits).await.unwrap();
    let receipts: Vec<_> = outcomes.into_iter().map(Result::unwrap).collect();
    for receipt in &receipts {
        assert!(receipt.accepted(), "{:?}", receipt.findings);
    }
    receipts
}

/// A completed A2CN deal of five messages, deposited by its initiator alone.
pub async fn completed_deal(initiator: &Client, responder: &Client, id: &str) -> SessionKey {
    let mut deal = negotiation(initiator, responder, id);
    let deposits = in_a2cn(&deal.parties(), deal.agree(&[9_500_000, 10_500_000]));
    all_accepted(initiator, &deposits).await[0].session.unwrap()
}

/// The codes of a receipt's findings.
pub fn codes(receipt: &CheckedReceipt) -> Vec<&str> {
    let findings = receipt.findings.iter();
    findings.map(|finding| &*finding.code).collect()
}

//! A SaaS renewal in four rounds of A2CN, each message deposited by its sender as it is sent.

use anyhow::{Context, Result};
use counterfoil_client::{CheckedReceipt, Deposit, Protocol};
use counterfoil_testkit::a2cn;
use serde_json::{Value, json};

use super::stage::{BUYER, SELLER, Stage, accepted, scene};
use crate::timeline;

pub const SESSION_ID: &str = "renewal-2027";
/// The agents' clock takes a second a message, and must not run ahead of the ledger's.
const HEAD_START_MS: i64 = 5_000;

/// Returns the buyer's receipt for its acceptance.
pub async fn play(stage: &Stage) -> Result<CheckedReceipt> {
    let (buyer, seller) = (&stage.buyer, &stage.seller);
    let start_ms = jiff::Timestamp::now().as_second() * 1000 - HEAD_START_MS;
    let mut deal = a2cn::play(buyer.signer(), seller.signer(), SESSION_ID, start_ms);
    deal.organisations = [BUYER.into(), SELLER.into()];
    deal.params["subject"] = "Analytics platform, 100 seats, 12 months".into();
    deal.params["max_rounds"] = 4.into();
    let parties = deal.parties();
    let deposit = |message| Deposit::in_session(Protocol::A2cn, &parties, message);

    let haggling = [
        (buyer, deal.init()),
        (seller, deal.ack()),
        (buyer, deal.initiator().offers(terms(95_000, 30))),
        (seller, deal.responder().offers(terms(115_000, 60))),
        (buyer, deal.initiator().offers(terms(103_000, 30))),
        (seller, deal.responder().offers(terms(105_000, 45))),
    ];
    for (sender, message) in haggling {
        accepted(sender, deposit(message)).await?;
    }
    let acceptance = accepted(buyer, deposit(deal.initiator().accepts())).await?;
    let key = acceptance.session.context("the receipt names no session")?;

    scene(
        "The negotiation",
        "The agents haggle over a SaaS renewal in A2CN, and deposit each message as they\n\
         send it. The ledger checks its signature, turn and round, and gives a receipt.",
    );
    let (session, entries) = (buyer.session(key).await?, buyer.entries(key).await?);
    timeline::print_entries(&session, &entries, [BUYER, SELLER]);

    scene(
        "The record",
        "Neither side wrote this. The ledger derives it from the log, and it carries\n\
         the seller's signature on the offer and the buyer's on the acceptance.",
    );
    timeline::print_deal(&session);
    Ok(acceptance)
}

fn terms(dollars: i64, net_days: u32) -> Value {
    let mut terms = a2cn::terms(dollars * 100);
    terms["payment_terms"] = json!({"net_days": net_days});
    terms
}

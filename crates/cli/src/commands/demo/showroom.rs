//! `demo --serve`: the console on a month of deals, with a link for each kind of person.

use std::{path::Path, time::Duration};

use anyhow::{Result, ensure};
use counterfoil_api::{Config, Server};
use counterfoil_client::{Client, Deposit, Did, Protocol, Role, SessionRef, Signer};
use counterfoil_ledger::{Ledger, Options};
use counterfoil_session::{Seat, time::DAY_MS};
use serde_json::json;

use super::{
    month::{self, Calendar},
    stage::{BUYER, ORIGIN, SELLER, accepted, scene},
};
use crate::{commands::authorise, exit::Exit, output, table::Table};

const GUESTS: [(Role, Option<&str>, &str); 4] = [
    (Role::Officer, Some(BUYER), "Compliance desk"),
    (Role::Auditor, Some(BUYER), "Internal audit"),
    (Role::Officer, Some(SELLER), "Legal desk"),
    (Role::Arbiter, None, "Commercial arbitration panel"),
];

pub async fn serve(folder: &Path, port: u16) -> Result<Exit> {
    note!("Playing a month of deals…");
    let (start_ms, calendar) = (month::start_ms(), Calendar::default());
    let founded = counterfoil_ledger::init_at(folder, ORIGIN, start_ms)?;
    let open = async || {
        let options = Options {
            clock: calendar.clock(),
            ..Options::default()
        };
        Ledger::open_with(folder, options)
    };
    let ledger = open().await?;
    let month = month::write(&founded.operator, start_ms)?;
    month.script.play(&ledger, &calendar).await?;
    let (entries, expires_ms) = (ledger.view().head().size, ledger.now_ms() + DAY_MS);

    let mut config = Config {
        listen: ([127, 0, 0, 1], port).into(),
        ..Config::default()
    };
    config.did_web.look_up = false;
    let server = Server::start(ledger, config).await?;
    let url = format!("http://{}", server.address());
    let operator = Client::new(&url, founded.log_key, founded.operator)?;
    let mut table = Table::default();
    for (role, organisation, name) in GUESTS {
        let seat = Seat {
            role,
            organisation: organisation.map(String::from),
            name: Some(name.into()),
        };
        let link = operator.invite(seat, expires_ms).await?;
        ensure!(link.receipt.accepted(), "{:?}", link.receipt.findings);
        let mut parties = [BUYER, SELLER].into_iter().zip(&month.undecided.1);
        if let Some((_, agent)) =
            parties.find(|(firm, _)| role == Role::Officer && organisation == Some(firm))
        {
            let agent = operator.acting_as(agent.clone());
            accepted(&agent, authorise::order(&link.invitation, name)).await?;
        }
        let title = organisation.map_or("An arbiter".into(), |name| format!("{name}'s {role}"));
        table.field(&title, link.url);
        if role == Role::Arbiter {
            let referral = refer(operator.clone(), link.invitation, month.undecided.clone());
            tokio::spawn(async { referral.await.map_err(|error| output::error(&error)) });
        }
    }
    let announce = async {
        let lead = format!(
            "The ledger holds {} of invented business. Each link signs one\n\
             browser in, once. When the arbiter joins, both parties of a dispute accept it.",
            output::entries(entries)
        );
        scene("The console", &lead);
        table.print();
        say!();
        say!("To check a bundle that you download there:");
        say!("  counterfoil verify FILE --key {}", operator.key());
        say!();
        say!("Serving until Ctrl-C.");
    };
    // In this order, signals are already caught when whoever waits for the links sends one.
    tokio::join!(biased; server.run(open), announce).0?;
    Ok(Exit::Done)
}

/// Plays the two parties, who accept whoever takes up `invitation` as their arbiter.
async fn refer(
    operator: Client,
    invitation: Did,
    (session, parties): (SessionRef, [Signer; 2]),
) -> Result<()> {
    let arbiter = loop {
        // A failure here is the server stopping.
        let Ok(view) = operator.agent(&invitation).await else {
            return Ok(());
        };
        if let Some(did) = view.invitation.and_then(|it| it.redeemed_by) {
            break did;
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    };
    for (party, kind) in parties.into_iter().zip(["referral", "referral_acceptance"]) {
        let message = json!({"type": kind, "arbiter": arbiter});
        let deposit = Deposit::in_session(Protocol::A2cn, &session, message);
        accepted(&operator.acting_as(party), deposit).await?;
    }
    Ok(())
}

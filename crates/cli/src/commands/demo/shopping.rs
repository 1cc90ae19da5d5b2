//! An AP2 mandate for one purchase, which an agent uses at two merchants.

use anyhow::{Context, Result};
use counterfoil_client::Deposit;
use counterfoil_testkit::ap2::{Cast, at_most, lamps};

use super::stage::{Stage, accepted, scene};
use crate::table::Table;

pub async fn play(stage: &Stage) -> Result<()> {
    let first = Cast::generate(jiff::Timestamp::now().as_second());
    stage.enrol(&first.agent, None).await?;
    let (agent, allowance) = (
        stage.operator.acting_as(first.agent.clone()),
        first.allows(&[lamps(2)], &[at_most(6_000)]),
    );
    scene(
        "A mandate that is used twice",
        "In AP2, a user lets an agent buy two lamps, once, for at most USD 60.00. It buys\n\
         them at two shops. Each shop's own checks pass; only the ledger sees both.",
    );
    let mut table = Table::default();
    for (cast, name) in [
        (first.clone(), "Lumen"),
        (first.at("Brightside"), "Brightside"),
    ] {
        let (session, mut last, mut alerts) =
            (cast.session(&format!("lamps-{name}")), None, Vec::new());
        for artefact in cast.buys_lamps(&allowance, 2) {
            let receipt = accepted(
                &agent,
                Deposit::in_session(counterfoil_ap2::PROTOCOL, &session, artefact),
            )
            .await?;
            alerts.extend(
                receipt
                    .findings
                    .iter()
                    .filter(|it| it.alert.is_some())
                    .map(|it| it.code.to_string()),
            );
            last = receipt.session;
        }
        let deal = agent
            .session(last.context("the receipt names no session")?)
            .await?
            .description;
        let summary = deal
            .outcome
            .split_inclusive(". ")
            .take(2)
            .collect::<String>();
        table.field(name, summary.trim_end());
        if !alerts.is_empty() {
            table.field("Alerts", alerts.join(", "));
        }
    }
    table.print();
    Ok(())
}

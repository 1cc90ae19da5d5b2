//! A plain order: two signatures on a document, deposited by the buyer alone.

use anyhow::{Context, Result};
use counterfoil_client::{Deposit, Voice};
use counterfoil_testkit::agreement::{order, parties};

use super::stage::{BUYER, SELLER, Stage, accepted, scene};
use crate::timeline;

pub async fn play(stage: &Stage) -> Result<()> {
    let (client, now) = (&stage.buyer, jiff::Timestamp::now().as_second());
    let [buyer, seller] = parties(client.signer(), stage.seller.signer(), "order-1042", now);
    let proposal = buyer.proposes(order("1250.50"));
    let key = accepted(client, &proposal)
        .await?
        .session
        .context("the receipt names no session")?;
    for kind in ["accept", "deliver"] {
        accepted(
            client,
            Deposit::from(&seller.does(kind, &proposal)).voiced(Voice::Filed),
        )
        .await?;
    }
    accepted(client, &buyer.does("confirm", &proposal)).await?;
    scene(
        "A plain order",
        "TechCorp orders chairs, over A2A or any other wire. Each act names both parties,\n\
         so TechCorp can deposit all four, and Acme needs only a JOSE library.",
    );
    let session = client.session(key).await?;
    timeline::print_entries(&session, &client.entries(key).await?, [BUYER, SELLER]);
    Ok(())
}

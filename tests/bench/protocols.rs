//! The time of an agreement and of an AP2 purchase, each small and at its largest.

use std::fs;

use anyhow::{Context, Result, ensure};
use counterfoil_client::{Client, Command, Deposit, Enrol};
use counterfoil_statement::SessionKey;
use counterfoil_testkit::{
    agreement::{order, parties},
    ap2::{Allowance, Cast, at_most, lamps},
};
use serde_json::{Value, json};

use crate::{
    server::{Server, now_ms},
    timing::{RUNS, time, time_command},
};

fn fresh_id() -> String {
    format!("{:016x}", rand::random::<u64>())
}

async fn sound(client: &Client, deposit: Deposit) -> Result<SessionKey> {
    let receipt = client.deposit(&deposit).await?;
    ensure!(
        receipt.accepted() && receipt.findings.is_empty(),
        "{:?}",
        receipt.findings
    );
    receipt.session.context("no session")
}

/// Each act is signed, and then deposited by its author in a request of its own.
async fn agree(clients: [&Client; 2], members: &Value) -> Result<()> {
    let [buyer, seller] = parties(
        clients[0].signer(),
        clients[1].signer(),
        &fresh_id(),
        now_ms() / 1000,
    );
    let proposal = buyer.proposes(members.clone());
    sound(clients[0], (&proposal).into()).await?;
    for kind in ["accept", "deliver"] {
        sound(clients[1], (&seller.does(kind, &proposal)).into()).await?;
    }
    sound(clients[0], (&buyer.does("confirm", &proposal)).into())
        .await
        .map(drop)
}

pub async fn agreements(server: &Server, clients: [&Client; 2]) -> Result<()> {
    let part = |n| json!({"id": n, "description": format!("{:032x}", rand::random::<u128>())});
    let bulky = json!({"document": Vec::from_iter((0..2_200).map(part))});
    for (name, members) in [
        ("an agreement of 4 acts", order("1250.50")),
        ("the same, with a document of 130 KB", bulky),
    ] {
        time(&format!("Rust client: {name}"), RUNS, async || {
            agree(clients, &members).await
        })
        .await?;
    }
    fs::write(server.path("contract.pdf"), vec![7; 10 << 20])?;
    let propose = || {
        format!(
            "agree propose contract.pdf --id {} --to {}",
            fresh_id(),
            clients[1].signer().did()
        )
    };
    time_command(
        server,
        clients[0],
        ("agree propose, a file of 10 MiB", RUNS),
        propose,
    )
    .await
}

fn deposits(cast: &Cast, artefacts: [Value; 5]) -> [Deposit; 5] {
    let session = cast.session(&fresh_id());
    artefacts.map(|it| Deposit::in_session(counterfoil_ap2::PROTOCOL, &session, it))
}

/// The artefacts are signed beforehand, and each is deposited in a request of its own.
async fn time_purchases(
    name: &str,
    agent: &Client,
    make: impl Fn() -> [Deposit; 5],
) -> Result<SessionKey> {
    let (mut purchases, mut key) = (Vec::from_iter((0..RUNS).map(|_| make())), None);
    time(&format!("Rust client: {name}"), RUNS, async || {
        for deposit in purchases.pop().into_iter().flatten() {
            key = Some(sound(agent, deposit).await?);
        }
        Ok(())
    })
    .await?;
    key.context("no purchase")
}

pub async fn purchases(server: &Server) -> Result<()> {
    let cast = Cast::generate(now_ms() / 1000);
    let enrol = Command::Enrol(Enrol::new(cast.agent.did().clone()));
    ensure!(
        server
            .client(&server.operator)?
            .deposit(&enrol.into())
            .await?
            .accepted()
    );
    let agent = &server.client(&cast.agent)?;
    let once = || cast.buys_lamps(&cast.allows(&[lamps(2)], &[at_most(6_000)]), 2);
    let key = time_purchases("an AP2 purchase of 5 artefacts", agent, || {
        deposits(&cast, once())
    })
    .await?;

    let ids = Vec::from_iter((0..250).map(|n| format!("part-{n}")));
    let wants = |n: usize| json!({"quantity": 1, "acceptable_items": ([0, 1, 7].map(|step| json!({"id": ids[(n + step) % ids.len()]})))});
    let items =
        json!({"type": "checkout.line_items", "items": Vec::from_iter((0..ids.len()).map(wants))});
    let cart = cast.checkout(&Vec::from_iter(ids.iter().map(|id| (&**id, 1))));
    let large = || {
        cast.completes(
            cast.authorises(
                &cast.allows(std::slice::from_ref(&items), &[]),
                &cart,
                json!({}),
            ),
            true,
        )
    };
    time_purchases("the same, with a cart of 250 lines", agent, || {
        deposits(&cast, large())
    })
    .await?;

    let recurs = json!({"type": "payment.agent_recurrence", "frequency": "ON_DEMAND"});
    let budget: Allowance = cast.allows(
        &[lamps(2)],
        &[
            recurs,
            json!({"type": "payment.budget", "max": 1e6, "currency": "USD"}),
        ],
    );
    let again = || deposits(&cast, cast.buys_lamps(&budget, 2));
    for outcome in agent
        .deposit_all(&Vec::from_iter((0..1_900).flat_map(|_| again())))
        .await?
    {
        ensure!(outcome.is_ok_and(|it| it.accepted() && it.findings.is_empty()));
    }
    time_purchases("the same, after 1,900 uses of its budget", agent, again).await?;
    time("HTTP: the bundle of a purchase", RUNS, async || {
        Ok(agent.bundle(key).await?)
    })
    .await?;

    fs::write(server.path("purchase.json"), json!(once()).to_string())?;
    fs::write(
        server.path("purchases.json"),
        json!(Vec::from_iter((0..200).flat_map(|_| once()))).to_string(),
    )?;
    for (name, runs, line) in [
        ("verify, a purchase", RUNS, "verify purchase.json"),
        ("verify, 200 purchases", 3, "verify purchases.json"),
        ("deposit, 200 purchases", 1, "deposit purchases.json"),
    ] {
        time_command(server, agent, (name, runs), || {
            format!("{line} --merchant {}", cast.merchant.did())
        })
        .await?;
    }
    Ok(())
}

//! How long one agent's deposit takes while another sends all that the limits allow.

use std::{
    thread::available_parallelism,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use counterfoil_statement::{Algorithm, Protocol, SessionRef, Signer, Statement};
use counterfoil_testkit::a2cn;
use futures_util::future::try_join_all;
use rayon::prelude::*;
use serde_json::{Value, json};
use tokio::{runtime::Handle, task::spawn_blocking};

use crate::{
    drive::{Timed, enrol},
    http::Connection,
    mix::Load,
    server::{ORIGIN, Server, now_ms},
};

const BATCH: &str = "POST /v1/batches";
const ONE: &str = "POST /v1/statements";
const PAUSE: Duration = Duration::from_millis(5);

fn sign(signer: &Signer, parties: &SessionRef, message: &Value) -> String {
    Statement::sign(
        signer,
        ORIGIN,
        now_ms() / 1000,
        Protocol::A2cn,
        Some(parties),
        message,
    )
}

fn play(initiator: &Signer, responder: &Signer) -> a2cn::Play {
    a2cn::play(
        initiator,
        responder,
        &format!("{:032x}", rand::random::<u128>()),
        now_ms(),
    )
}

/// Nearly a whole statement, of the shape that costs most to parse.
fn dense() -> Value {
    let nest = (0..50).fold(json!(0), |inner, _| json!({"": inner}));
    vec![nest; 620].into()
}

/// A deal with such terms, in dispute, and as many small objections as a batch takes.
async fn disputed(server: &Server, noisy: &Signer, by_responder: bool) -> Result<String> {
    let other = Signer::generate(Algorithm::EdDsa);
    let (mut play, mut terms) = (play(noisy, &other), a2cn::terms(100));
    terms["rows"] = dense();
    let complaint = json!({"type": "complaint", "ground": "other", "text": "No."});
    let messages = [
        play.init(),
        play.ack(),
        play.initiator().offers(terms),
        play.responder().accepts(),
        complaint,
    ];
    let (parties, signers) = (play.parties(), [noisy, &other]);
    let deal = messages.iter().zip(signers.iter().cycle());
    let deal = Load(vec![deal.map(|(it, by)| sign(by, &parties, it)).collect()]);
    enrol(server, &deal).await?;
    let objection = |n: usize| json!({"type": "objection", "text": n.to_string()});
    let by = signers[usize::from(by_responder)];
    Ok(Vec::from_iter((0..990).map(|n| sign(by, &parties, &objection(n)))).join("\n"))
}

/// The largest statements, each in a session of its own.
fn large(signer: &Signer, count: usize) -> Vec<String> {
    let message = json!({"type": "objection", "text": "No.", "rows": dense()});
    let one = |_| {
        sign(
            signer,
            &play(signer, &Signer::generate(Algorithm::EdDsa)).parties(),
            &message,
        )
    };
    (0..count).into_par_iter().map(one).collect()
}

/// Sends each body on a connection of its own, and times `quiet`'s deposits until all are answered.
async fn behind(
    server: &Server,
    quiet: &Signer,
    route: &'static str,
    bodies: Vec<String>,
) -> Result<Timed> {
    let address = server.address.clone();
    let flood = async move {
        let sent = bodies.iter().map(async |body| {
            let mut connection = Connection::to(&address).await?;
            let (status, _) = connection.send(route, "", body).await?;
            ensure!(status < 300, "the backlog was turned away with {status}");
            Ok(())
        });
        try_join_all(sent).await
    };
    // The server deals connections out to its threads, and any of those may be the busy one.
    let connections = (0..available_parallelism()?.get()).map(|_| Connection::to(&server.address));
    let (mut connections, mut latencies) = (try_join_all(connections).await?, Vec::new());
    // On the thread that keeps the time, copying its bodies would count as the server's delay.
    let flood = spawn_blocking(|| Handle::current().block_on(flood));
    let deposits = async {
        // As a client does: a batch for a transcript, and a request for one message.
        for (n, route) in [ONE, ONE, BATCH].into_iter().cycle().enumerate() {
            let next = n % connections.len();
            let play = play(quiet, &server.operator);
            let (init, sent) = (sign(quiet, &play.parties(), &play.init()), Instant::now());
            let (_, answer) = connections[next].send(route, "", &init).await?;
            ensure!(
                str::from_utf8(answer)?.contains(r#""verdict":"accepted""#),
                "not accepted"
            );
            latencies.push(sent.elapsed());
            tokio::time::sleep(PAUSE).await;
        }
        Ok(())
    };
    let started = Instant::now();
    tokio::select! {
        sent = async { tokio::join!(flood, tokio::time::sleep(40 * PAUSE)).0 } => drop(sent??),
        Err(error) = deposits => return Err(error),
    }
    Ok(Timed::new(latencies.len(), started.elapsed(), latencies))
}

pub async fn measure(server: &Server) -> Result<()> {
    let signers = [(); 3].map(|()| Signer::generate(Algorithm::EdDsa));
    let orders = Load::enrolling(&server.operator, &signers[..2], |n| format!("Firm {n}"));
    enrol(server, &orders).await?;
    let [noisy, quiet, outsider] = signers;
    let objections = try_join_all((0..4).map(|n| disputed(server, &noisy, n % 2 == 1))).await?;
    let batches = |signer| Vec::from_iter((0..4).map(|_| large(signer, 63).join("\n")));

    println!("\n| Another agent's deposit behind | Deposits | p50 ms | Longest ms |");
    println!("|---|--:|--:|--:|");
    for (name, route, bodies) in [
        ("Nothing", BATCH, Vec::new()),
        (
            "4 batches of 990 objections, in disputes over large terms",
            BATCH,
            objections,
        ),
        ("4 batches of 63 large statements", BATCH, batches(&noisy)),
        (
            "The same from a key that is not enrolled",
            BATCH,
            batches(&outsider),
        ),
        (
            "64 large statements, one a connection",
            ONE,
            large(&noisy, 64),
        ),
    ] {
        let timed = behind(server, &quiet, route, bodies).await?;
        let [p50, longest] = [0.5, 1.0].map(|share| timed.latency_ms(share));
        println!("| {name} | {} | {p50:.1} | {longest:.1} |", timed.receipts);
    }
    Ok(())
}

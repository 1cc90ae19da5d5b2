//! Whoever is noisy or slow is turned away or cut off, and the others are served meanwhile.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    process::{Child, Command, Stdio},
    time::Duration,
};

use counterfoil_client::{Client, Deposit, Enrol, Protocol, SessionKey, Signer};
use counterfoil_custody::{EXHIBIT_BYTES, FileHash};
use counterfoil_statement::AccessToken;
use futures_util::{StreamExt, stream::FuturesUnordered};
use reqwest::Method;
use serde_json::json;
use socket2::{Domain, Socket, Type};

use crate::{
    harness::{
        Ledger, ORIGIN, Reply, accepted, completed_deal, in_a2cn, negotiation, now, stranger,
    },
    outsiders::{Mood, Witness, eventually},
};

/// A connection that sends and reads only when it is told to.
pub struct Peer(BufReader<TcpStream>);

impl Peer {
    fn connect(ledger: &Ledger) -> Self {
        let address: SocketAddr = ledger.url["http://".len()..].parse().unwrap();
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        // As over a real network. On loopback the two ends would otherwise buffer megabytes.
        socket.set_tcp_mss(1_400).unwrap();
        socket.set_recv_buffer_size(16 << 10).unwrap();
        socket.connect(&address.into()).unwrap();
        socket
            .set_read_timeout(Some(Duration::from_secs(60)))
            .unwrap();
        Self(BufReader::new(socket.into()))
    }

    /// Sends a request's head. If it has a body, returns once the server has taken the head.
    pub fn begin(ledger: &Ledger, route: &str, caller: Option<&Signer>, length: usize) -> Self {
        let token = caller.map(|it| AccessToken::sign(it, ORIGIN, now(), now() + 600));
        let mut head = format!("{route} HTTP/1.1\r\nhost: ledger\r\nconnection: close\r\n");
        head.extend(token.map(|token| format!("authorization: Bearer {token}\r\n")));
        if length > 0 {
            head += &format!("content-length: {length}\r\nexpect: 100-continue\r\n");
        }
        let mut peer = Self::connect(ledger);
        assert!(peer.send(format!("{head}\r\n").as_bytes()));
        assert!(length == 0 || peer.status() == Some(100));
        peer
    }

    fn send(&mut self, bytes: &[u8]) -> bool {
        self.0.get_mut().write_all(bytes).is_ok()
    }

    pub fn lines(&mut self) -> impl Iterator<Item = String> {
        (&mut self.0).lines().map_while(Result::ok)
    }

    /// Reads an answer's head.
    pub fn status(&mut self) -> Option<u16> {
        let head = Vec::from_iter(self.lines().take_while(|line| !line.is_empty()));
        let status = head.first()?.split(' ').nth(1)?.parse().unwrap();
        assert!(![429, 503].contains(&status) || head.contains(&"retry-after: 1".into()));
        Some(status)
    }

    /// How many bytes come before the connection ends.
    fn rest(&mut self) -> usize {
        let mut rest = Vec::new();
        drop(self.0.read_to_end(&mut rest));
        rest.len()
    }
}

#[track_caller]
fn assert_put_off(reply: &Reply, status: u16, code: &str) {
    assert_eq!(reply.problem(), (status, code.into()));
    assert_eq!(reply.header("retry-after"), Some("1"));
}

fn enrolment(ledger: &Ledger) -> String {
    let order = counterfoil_client::Command::Enrol(Enrol::new(stranger().did().clone()));
    ledger.operator().sign(&order.into())
}

/// A dispute in which `party` has committed to `file`, and where that file goes.
async fn exhibit(ledger: &Ledger, party: &Client, file: &[u8]) -> (SessionKey, String) {
    let key = completed_deal(party, &ledger.outsider(), "deal").await;
    let (parties, hash) = (
        party.session(key).await.unwrap().parties,
        FileHash::of(file),
    );
    for message in [
        json!({"type": "complaint", "ground": "quality", "text": "It is down.", "role": "requester"}),
        json!({"type": "exhibit", "name": "film", "sha256": hash, "bytes": file.len()}),
    ] {
        accepted(
            party,
            Deposit::in_session(Protocol::A2cn, &parties, message),
        )
        .await;
    }
    (key, format!("/v1/sessions/{key}/exhibits/{hash}"))
}

#[tokio::test]
async fn a_signer_whose_batches_wait_for_a_hanging_host_takes_only_its_own_seats() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap();
    let ledger = Ledger::start_with(&format!("[did_web]\nhosts.'slow.example' = '{address}'"));
    let (noisy, quiet) = (ledger.agent("Noisy").await, ledger.agent("Quiet").await);
    let slow = ledger.client(&stranger().named("did:web:slow.example#key-1".parse().unwrap()));
    let batch = |number: usize| {
        let mut deal = negotiation(&noisy, &slow, &number.to_string());
        let deposits = in_a2cn(&deal.parties(), deal.agree(&[100, 110]));
        ledger.post_batch(Vec::from_iter(deposits.iter().map(|it| noisy.sign(it))).join("\n"))
    };
    let mut flood = FuturesUnordered::from_iter((0..20).map(batch));
    assert_put_off(&flood.next().await.unwrap(), 429, "RATE_LIMITED");
    completed_deal(
        &quiet.with_patience(Duration::ZERO),
        &ledger.outsider(),
        "quiet",
    )
    .await;
}

#[tokio::test]
async fn a_caller_with_too_many_requests_under_way_is_put_off_and_no_other() {
    let ledger = Ledger::start();
    let (noisy, quiet) = (ledger.agent("Noisy").await, ledger.agent("Quiet").await);
    let list = async |caller: &Client| ledger.get("/v1/sessions", Some(caller.signer())).await;
    let begin = |_| Peer::begin(&ledger, "POST /v1/screenings", Some(noisy.signer()), 2);
    let mut stalled = Vec::new();
    let refusal = eventually("a refusal", async || {
        stalled.extend((0..16).map(begin));
        Some(list(&noisy).await).filter(|it| it.status != 200)
    });
    assert_put_off(&refusal.await, 429, "RATE_LIMITED");
    assert!(stalled.len() >= 64);
    assert_eq!(list(&quiet).await.status, 200);

    drop(stalled);
    eventually("its seats", async || {
        (list(&noisy).await.status == 200).then_some(())
    })
    .await;
}

#[tokio::test]
async fn one_partys_event_streams_shut_out_neither_the_operator_nor_any_other_party() {
    let ledger = Ledger::start();
    let (quiet, counterparty) = (ledger.agent("Quiet").await, ledger.outsider());
    completed_deal(&quiet, &counterparty, "deal").await;
    let mut open = Vec::new();
    let mut follow = |caller: &Client| {
        let mut peer = Peer::begin(&ledger, "GET /v1/events", Some(caller.signer()), 0);
        let is_open = peer.status() == Some(200);
        open.extend(is_open.then_some(peer));
        is_open
    };
    let mut taken = 0;
    for number in 0..18 {
        let (agent, guest) = (ledger.agent("Noisy").await, ledger.outsider());
        // Its keys are parties to sessions, as the other's counterparty is.
        completed_deal(&agent, &guest, &number.to_string()).await;
        for key in [agent, guest] {
            taken += (0..16).take_while(|_| follow(&key)).count();
        }
    }
    assert_eq!(taken, 256 + 64 + 2 * 8);
    assert!(!follow(&ledger.outsider()));
    for other in [ledger.operator(), quiet, counterparty] {
        assert!(follow(&other));
    }
}

#[tokio::test]
async fn bundles_that_wait_for_a_hanging_witness_take_only_their_callers_seats() {
    let (mut ledger, witness) = (Ledger::start(), Witness::start("w", Mood::Hung));
    ledger.witness_by(std::slice::from_ref(&witness.line), 1, "");
    let (noisy, quiet) = (ledger.agent("Noisy").await, ledger.outsider());
    let key = completed_deal(&noisy, &quiet, "deal").await;
    let path = format!("/v1/sessions/{key}/evidence");
    let ask = |_| Reply::to(ledger.request(Method::POST, &path, Some(noisy.signer())));
    let mut flood = FuturesUnordered::from_iter((0..5).map(ask));
    assert_put_off(&flood.next().await.unwrap(), 429, "RATE_LIMITED");
    let log = format!("/v1/sessions/{key}/audit-log");
    assert_eq!(ledger.get(&log, Some(quiet.signer())).await.status, 200);
}

#[tokio::test]
async fn senders_that_stall_share_a_bounded_room_and_give_way() {
    let ledger = Ledger::start();
    let (party, file) = (
        ledger.agent("Quiet").await,
        vec![b' '; EXHIBIT_BYTES as usize],
    );
    let (key, _) = exhibit(&ledger, &party, &file).await;
    let mut stalled = Vec::from_iter((0..8).map(|_| {
        let mut peer = Peer::begin(&ledger, "POST /v1/batches", None, file.len());
        assert!(peer.send(&file[1..]));
        peer
    }));
    assert_eq!(ledger.post_statement(enrolment(&ledger)).await.status, 201);
    party.upload_exhibit(key, file).await.unwrap();

    let finish = |peer: &mut Peer| peer.send(b"x").then(|| peer.status())?;
    let statuses = Vec::from_iter(stalled.iter_mut().map(finish));
    assert!(
        statuses.contains(&Some(503)) && statuses.contains(&Some(200)),
        "{statuses:?}"
    );
}

#[tokio::test]
async fn strangers_whose_uploads_stall_put_off_no_large_statement_and_no_batch_of_repeats() {
    let ledger = Ledger::start();
    let (party, statement) = (ledger.agent("Quiet").await, enrolment(&ledger));
    assert_eq!(ledger.post_statement(statement.clone()).await.status, 201);
    let rehearse = |_| Peer::begin(&ledger, "POST /v1/rehearsals", Some(&stranger()), 100);
    let _rehearsals = Vec::from_iter((0..8).map(rehearse));
    assert_eq!(ledger.post_batch(statement).await.status, 200);

    let body = vec![b' '; 256 << 10];
    let _bodies = Vec::from_iter((0..520).map(|_| {
        let mut peer = Peer::begin(&ledger, "POST /v1/statements", None, body.len());
        peer.send(&body[1..]);
        peer
    }));
    let objection = json!({"type": "objection", "text": "no ".repeat(60_000)});
    let parties = negotiation(&party, &ledger.outsider(), "large").parties();
    accepted(
        &party.with_patience(Duration::ZERO),
        in_a2cn(&parties, [objection]).remove(0),
    )
    .await;
}

#[tokio::test]
async fn readers_that_stall_share_a_bounded_room_and_give_way() {
    let ledger = Ledger::start();
    let (party, file) = (ledger.agent("Noisy").await, vec![0; EXHIBIT_BYTES as usize]);
    let (key, path) = exhibit(&ledger, &party, &file).await;
    party.upload_exhibit(key, file.clone()).await.unwrap();
    let routes = [
        format!("POST /v1/sessions/{key}/evidence"),
        format!("GET {path}"),
    ];
    let mut stalled = Vec::from_iter([0, 1, 1, 1, 1, 1, 1].map(|route| {
        let mut peer = Peer::begin(&ledger, &routes[route], Some(party.signer()), 0);
        assert_eq!(peer.status(), Some(200));
        peer
    }));
    let fetch = async || {
        Some(ledger.get(&path, Some(ledger.operator().signer())).await)
            .filter(|it| it.status != 503)
    };
    assert!(eventually("room", fetch).await.body == file);

    // Which one stood still longest is up to the kernel's buffers.
    let sizes = Vec::from_iter(stalled.iter_mut().map(Peer::rest));
    let cut_off = sizes.iter().filter(|size| **size < file.len()).count();
    assert!((1..=2).contains(&cut_off), "{sizes:?}");
}

#[tokio::test]
async fn a_stopping_server_answers_what_is_under_way_and_waits_for_no_follower() {
    let mut ledger = Ledger::start();
    let statement = enrolment(&ledger);
    let mut deposit = Peer::begin(&ledger, "POST /v1/statements", None, statement.len());
    let mut follower = Peer::begin(&ledger, "GET /v1/events", Some(&stranger()), 0);
    assert_eq!(follower.status(), Some(200));
    std::thread::scope(|scope| {
        scope.spawn(|| ledger.stop());
        follower.rest();
        assert!(deposit.send(statement.as_bytes()));
        assert_eq!(deposit.status(), Some(201));
    });
    ledger.resume();
    assert_eq!(ledger.post_statement(statement).await.status, 200);
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

#[tokio::test]
async fn idle_connections_leave_the_ledger_the_descriptors_for_its_files() {
    let mut ledger = Ledger::start();
    let party = ledger.agent("Quiet").await;
    let (_, path) = exhibit(&ledger, &party, b"0").await;
    ledger.stop();
    let script = "ulimit -n 400 && exec \"$0\" serve --data data --listen 127.0.0.1:0 --no-did-lookups --log off";
    let mut shell = Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_counterfoil")]);
    let shell = shell
        .current_dir(ledger.desk.path(""))
        .stdout(Stdio::piped());
    let mut server = Running(shell.spawn().unwrap());
    let line = BufReader::new(server.0.stdout.as_mut().unwrap())
        .lines()
        .next();
    ledger.url = line.unwrap().unwrap().replace("Listening on ", "");

    let mut upload = Peer::begin(&ledger, &format!("PUT {path}"), Some(party.signer()), 1);
    let _idle = Vec::from_iter((0..400).map(|_| Peer::connect(&ledger)));
    // Time for the server to accept all that it will.
    tokio::time::sleep(Duration::from_millis(500)).await;
    assert!(upload.send(b"0"));
    assert_eq!(upload.status(), Some(200));
}

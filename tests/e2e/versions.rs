//! A ledger that was begun under version 1 of the rules goes on under version 2.

use counterfoil_client::{Client, Deposit, Protocol, SessionKey, Signer};
use counterfoil_ledger::{Declined, Options, Recorded};
use counterfoil_rules::{LATEST_RULES, authenticate};
use counterfoil_statement::{EntryIndex, Receipt, Ruling, Statement};
use counterfoil_testkit::a2cn;
use counterfoil_tlog::Head;
use serde_json::{Value, json};

use crate::harness::{Desk, Ledger, ORIGIN, all_accepted, in_a2cn, now, stranger};

fn raise() -> Value {
    json!({"type": "raise_rules", "version": 2})
}

/// The folder `data`, opened in this process, since the binary has no flag for older rules.
fn open_under(desk: &Desk, rules: u32) -> counterfoil_ledger::Ledger {
    let options = Options {
        rules,
        ..Options::default()
    };
    counterfoil_ledger::Ledger::open_with(&desk.path("data"), options).unwrap()
}

async fn submit(ledger: &counterfoil_ledger::Ledger, jws: &str) -> Result<Recorded, Declined> {
    let statement = Statement::parse(jws).unwrap();
    let authenticated = ledger.view().consult(|it| authenticate(it, statement));
    let mut answers = ledger.submit(vec![authenticated.unwrap().unwrap()]).await;
    answers.remove(0)
}

/// A ledger under version 1 that is served. It holds half of the deal
/// `renewal`, the whole of the deal `secret`, and the buyer's attempt to raise the rules.
/// The receipts for that half are in the folder `receipts`, and their key is `first.vkey`.
struct Halfway {
    ledger: Ledger,
    buyer: Signer,
    rest: Vec<Deposit>,
    key: SessionKey,
    attempt: Ruling,
    /// The last tree under version 1.
    head: Head,
}

impl Halfway {
    async fn new() -> Self {
        let (mut desk, buyer, seller) = (Desk::new(), stranger(), stranger());
        desk.sign_as(&buyer);
        let founded =
            counterfoil_ledger::init_under(&desk.path("data"), ORIGIN, now() * 1000, 1).unwrap();
        desk.write("first.vkey", founded.log_key.to_string());
        let command =
            |by, message| Statement::sign(by, ORIGIN, now(), Protocol::Ledger, None, &message);
        let deal = |id| {
            let mut deal = a2cn::play(&buyer, &seller, id, (now() - 60) * 1000);
            let (parties, messages) = (deal.parties(), deal.agree(&[9_500_000, 10_500_000]));
            let sign =
                |it| Statement::sign(&buyer, ORIGIN, now(), Protocol::A2cn, Some(&parties), it);
            (
                Vec::from_iter(messages.iter().map(sign)),
                in_a2cn(&parties, messages.clone()),
            )
        };
        let enrol = json!({"type": "enrol", "did": buyer.did()});
        let (enrol, attempt) = (command(&founded.operator, enrol), command(&buyer, raise()));
        let ((secret, _), (renewal, mut deposits)) = (deal("secret"), deal("renewal"));
        let half = &renewal[..3];

        let old = open_under(&desk, 1);
        for jws in [enrol].iter().chain(&secret) {
            submit(&old, jws).await.unwrap();
        }
        let mut receipts = Vec::new();
        for (at, jws) in half.iter().enumerate() {
            let receipt = Receipt {
                statement: Some(jws.clone()),
                ..submit(&old, jws).await.unwrap().receipt().unwrap()
            };
            desk.write(&format!("receipts/{at}.json"), json!(receipt).to_string());
            receipts.push(receipt);
        }
        let attempt = submit(&old, &attempt).await.unwrap().index();
        let (attempt, head) = (old.view().ruling(attempt).unwrap(), old.view().head());
        drop(old);
        Self {
            ledger: Ledger::start_on(desk, ""),
            buyer,
            rest: deposits.split_off(half.len()),
            key: receipts[0].session.unwrap(),
            attempt,
            head,
        }
    }

    fn buyer(&self) -> Client {
        self.ledger.client(&self.buyer)
    }

    /// The type and the version of the accepted entries at `indices`. The server must be stopped.
    fn rulings(&self, indices: impl Iterator<Item = u64>) -> Vec<(String, u32)> {
        let stopped = open_under(&self.ledger.desk, LATEST_RULES);
        let view = stopped.view();
        let held = indices.take_while(|at| *at < view.head().size);
        let rulings = held.map(|at| view.ruling(EntryIndex(at)).unwrap());
        rulings
            .filter(Ruling::accepted)
            .map(|it| (it.kind, it.rules))
            .collect()
    }

    /// Finishes the deal and verifies all that the ledger then gives, before and after a rebuild.
    /// Returns the types of the first two entries that it has accepted since version 1, other than
    /// those that carry a stream over.
    async fn finish(mut self) -> Vec<String> {
        all_accepted(&self.buyer(), &self.rest).await;
        for name in ["first", "rebuilt"] {
            let (ledger, buyer) = (&self.ledger, self.buyer());
            let session = buyer.session(self.key).await.unwrap();
            assert_eq!(session.state.as_str(), "COMPLETED");
            let latest = buyer.checkpoint().await.unwrap();
            buyer.check_consistency(self.head, latest).await.unwrap();
            let run = |command: String| ledger.run(&command).exits(0);
            run("verify receipts/2.json --key first.vkey".into());
            run(format!("bundle renewal --out {name}.zip"));
            let tiles = format!("--tiles {}", ledger.url);
            run(format!("verify {name}.zip --receipts receipts {tiles}"));
            for terms in [false, true] {
                let export = ledger.export(&buyer, json!({"terms": terms})).await;
                assert!(export.column("sessions", "id").contains(&json!("renewal")));
            }
            self.ledger.stop();
            for command in ["fsck", "rebuild", "fsck"] {
                self.ledger.run(&format!("{command} --data data")).exits(0);
            }
            self.ledger.resume();
        }
        let entries = self.buyer().entries(self.key).await.unwrap();
        self.ledger.stop();
        let deal = self.rulings(entries.iter().take(5).map(|it| it.index.0));
        assert_eq!(Vec::from_iter(deal.iter().map(|it| it.1)), [1, 1, 1, 2, 2]);
        let rulings = self.rulings(self.head.size..);
        let is_rise = |it: &&(String, u32)| **it == ("raise_rules".into(), 2);
        assert_eq!(rulings.iter().filter(is_rise).count(), 1, "{rulings:?}");
        let kinds = rulings.into_iter().map(|(kind, _)| kind);
        kinds.filter(|kind| kind != "carry_over").take(2).collect()
    }
}

#[tokio::test]
async fn the_rules_rise_in_the_middle_of_a_deal_and_its_evidence_verifies() {
    let mut half = Halfway::new().await;
    for command in ["show renewal", "sessions"] {
        half.ledger.run(command).exits(0).says("NEGOTIATING");
    }
    half.ledger.restart();
    assert_eq!(half.ledger.size().await, half.head.size);
    assert_eq!(half.finish().await, ["raise_rules", "counteroffer"]);
}

#[tokio::test]
async fn an_agents_rise_is_unknown_to_version_1_and_not_authorised_in_version_2() {
    let half = Halfway::new().await;
    let again = Deposit::outside_sessions(Protocol::Ledger, raise());
    let again = half.buyer().deposit(&again).await.unwrap();
    for (ruling, expected) in [
        (&half.attempt, (1, "unknown", "WRONG_MESSAGE_TYPE")),
        (&again.entry().ruling, (2, "raise_rules", "NOT_AUTHORISED")),
    ] {
        let code = &*ruling.findings[0].code;
        assert_eq!((ruling.rules, &*ruling.kind, code), expected);
        assert!(!ruling.accepted());
    }
    assert_eq!(half.finish().await, ["raise_rules", "counteroffer"]);
}

#[tokio::test]
async fn a_new_log_key_can_be_the_first_write() {
    let mut half = Halfway::new().await;
    half.ledger.stop();
    half.ledger.run("rotate-log-key --data data").exits(0);
    half.ledger.resume();
    assert_eq!(half.finish().await, ["raise_rules", "rotate_log_key"]);
}

#[tokio::test]
async fn a_succession_can_be_the_first_write() {
    let mut half = Halfway::new().await;
    half.ledger.stop();
    let succeed = "succeed --data data --origin ledger.example/2";
    half.ledger.run(succeed).exits(0);
    half.ledger.resume();
    assert_eq!(half.finish().await, ["succession", "raise_rules"]);
}

#[tokio::test]
async fn an_erasure_can_be_the_first_write() {
    let half = Halfway::new().await;
    let erase = "erase session secret --ground 481 --signer data/operator.jwk";
    half.ledger.run(erase).exits(0);
    let left = half.buyer().all_sessions(Default::default()).await.unwrap();
    assert_eq!(Vec::from_iter(left.iter().map(|it| it.key)), [half.key]);
    assert_eq!(half.finish().await, ["raise_rules", "erase"]);
}

#[tokio::test]
async fn a_restored_folder_repeats_its_erasures_before_its_rules_rise() {
    let mut half = Halfway::new().await;
    half.ledger.run("backup --data data --to backup").exits(0);
    let erase = "erase session secret --ground 481 --signer data/operator.jwk";
    half.ledger.run(erase).exits(0);
    half.ledger.stop();
    std::fs::remove_dir_all(half.ledger.desk.path("data")).unwrap();
    half.ledger
        .run("restore --from backup --data data")
        .exits(0);
    half.ledger
        .run("succeed --data data --origin ledger.example/2")
        .exits(0);
    half.ledger.resume();
    assert_eq!(half.finish().await, ["succession", "erasure"]);
}

#[tokio::test]
async fn a_ledger_told_to_rise_to_an_unknown_version_records_nothing() {
    let mut half = Halfway::new().await;
    let next = half.buyer().sign(&half.rest[0]);
    half.ledger.stop();
    let misled = open_under(&half.ledger.desk, LATEST_RULES + 1);
    assert!(submit(&misled, &next).await.is_err());
    drop(misled);
    assert_eq!(half.rulings(half.head.size..), []);
    half.ledger.resume();
    assert_eq!(half.finish().await, ["raise_rules", "counteroffer"]);
}

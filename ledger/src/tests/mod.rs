//! The engine on real RocksDB, with a clock that tests set.

mod backups;
mod behind;
mod damage;
mod erasure;
mod faults;
mod flips;
mod identity;
mod listing;
mod outside;
mod random_sessions;
mod registry;
mod restored_erasures;
mod time;
mod torn;
mod turns;
mod upgrade;

use std::{
    fs,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
};

use counterfoil_custody::{SessionView, Sessions};
use counterfoil_rules::{Authenticated, LATEST_RULES, authenticate};
use counterfoil_statement::{Protocol, Receipt, SessionKey, SessionRef, Signer, Statement};
use counterfoil_testkit::a2cn;
use counterfoil_tlog::LogKey;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    Clock, Declined, Durable, Ledger, Options, OwnDisk, clock::system_time_ms, fsck, init_under,
};

const ORIGIN: &str = "ledger.example/test";

/// Seeded tests try a quick share of their cases, and all of them under `make soak`.
fn share(quick: usize, all: usize) -> usize {
    if std::env::var_os("COUNTERFOIL_SOAK").is_some() {
        all
    } else {
        quick
    }
}

/// Replaces the folder `to` with a copy of `from`. A child process such as `cp` would for a moment
/// hold the locks of the tests beside it.
fn copy(from: &Path, to: &Path) {
    let _ = fs::remove_dir_all(to);
    fs::create_dir(to).unwrap();
    for item in fs::read_dir(from).unwrap() {
        let name = item.unwrap().file_name();
        let (from, to) = (from.join(&name), to.join(&name));
        if from.is_dir() {
            copy(&from, &to);
        } else {
            fs::copy(from, to).unwrap();
        }
    }
}

pub(crate) struct Bench {
    ledger: Option<Ledger>,
    pub folder: TempDir,
    /// Holds the folder, and the outside record beside it.
    pub room: TempDir,
    pub key: LogKey,
    pub operator: Signer,
    pub clock: Arc<AtomicI64>,
    /// The version that it rises to at its next start.
    pub rules: u32,
}

impl Bench {
    pub fn new() -> Self {
        Self::under(LATEST_RULES)
    }

    pub fn under(rules: u32) -> Self {
        let room = TempDir::new().unwrap();
        let folder = TempDir::new_in(&room).unwrap();
        let founded = init_under(folder.path(), ORIGIN, system_time_ms(), rules).unwrap();
        let mut bench = Self {
            ledger: None,
            folder,
            room,
            key: founded.log_key,
            operator: founded.operator,
            clock: Arc::new(system_time_ms().into()),
            rules,
        };
        bench.restart();
        bench
    }

    pub fn ledger(&self) -> &Ledger {
        self.ledger.as_ref().unwrap()
    }

    pub fn close(&mut self) {
        self.ledger = None;
    }

    pub fn restart(&mut self) {
        self.restart_on(OwnDisk);
    }

    pub fn restart_on(&mut self, durable: impl Durable + 'static) {
        self.close();
        let time = self.clock.clone();
        let options = Options {
            durable: Box::new(durable),
            clock: Clock::scripted(move || time.load(Ordering::SeqCst)),
            rules: self.rules,
            ..Options::default()
        };
        self.ledger = Some(Ledger::open_with(self.folder.path(), options).unwrap());
    }

    /// Closes the ledger, and returns what fsck finds.
    pub fn damage(&mut self) -> Vec<String> {
        self.close();
        fsck(self.folder.path(), &|_, _| {}).unwrap().damage
    }

    /// Closes the ledger, and returns why it then refuses to open.
    pub fn obstacle(&mut self) -> String {
        self.close();
        Ledger::open(self.folder.path())
            .err()
            .expect("it must not open")
            .to_string()
    }

    /// Ends the log, and opens its successor.
    pub async fn succeed(&mut self, origin: &str) -> crate::Succeeded {
        self.close();
        let successor = crate::succeed(self.folder.path(), origin, false, Options::default());
        let successor = successor.await.unwrap();
        self.key = successor.log_key.clone();
        self.restart();
        successor
    }

    pub fn now_ms(&self) -> i64 {
        self.clock.load(Ordering::SeqCst)
    }

    pub fn wait(&self, seconds: i64) {
        self.clock.fetch_add(seconds * 1000, Ordering::SeqCst);
    }

    pub fn sign(
        &self,
        signer: &Signer,
        parties: Option<&SessionRef>,
        message: &Value,
    ) -> Authenticated {
        let protocol = parties.map_or(Protocol::Ledger, |_| Protocol::A2cn);
        let jws = Statement::sign(
            signer,
            ORIGIN,
            self.now_ms() / 1000,
            protocol,
            parties,
            message,
        );
        let statement = Statement::parse(&jws).unwrap();
        self.ledger()
            .view()
            .consult(|world| authenticate(world, statement))
            .unwrap()
            .unwrap()
    }

    /// Every receipt is checked on its way out.
    pub async fn submit(&self, statements: Vec<Authenticated>) -> Vec<Result<Receipt, Declined>> {
        let answers = self.ledger().submit(statements.clone()).await;
        let check = |(answer, sent): (Result<crate::Recorded, Declined>, Authenticated)| {
            let receipt = answer?.receipt().unwrap();
            receipt
                .verify(&self.key, sent.statement.jws().as_str())
                .unwrap();
            Ok(receipt)
        };
        answers.into_iter().zip(statements).map(check).collect()
    }

    pub async fn one(&self, statement: Authenticated) -> Result<Receipt, Declined> {
        self.submit(vec![statement]).await.remove(0)
    }

    pub async fn order(&self, message: Value) -> Result<Receipt, Declined> {
        self.one(self.sign(&self.operator, None, &message)).await
    }

    pub async fn enrolled(&self, seed: u8, organisation: &str) -> Signer {
        let signer = Signer::from_seed([seed; 32]);
        let order = json!({"type": "enrol", "did": signer.did(), "organisation": organisation, "anchor": true});
        self.order(order).await.unwrap();
        signer
    }

    /// Deposits `messages` as the initiator.
    pub async fn deposit(&self, play: &a2cn::Play, messages: &[Value]) -> SessionKey {
        let signer = play.signer(counterfoil_session::Side::Initiator);
        let statements = messages
            .iter()
            .map(|message| self.sign(signer, Some(&play.parties()), message));
        self.submit(statements.collect())
            .await
            .remove(0)
            .unwrap()
            .session
            .unwrap()
    }

    pub fn session(&self, key: SessionKey) -> SessionView {
        let session = self.ledger().view().consult(|world| world.session(key));
        SessionView::new(key, &session.unwrap().unwrap())
    }
}

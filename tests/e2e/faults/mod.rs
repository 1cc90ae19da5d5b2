//! A receipt means kept, and there is one history: the real binary is harmed while it writes.
//!
//! Each test tries a quick seeded share of its faults, and all of them under `make soak`.

mod full_disk;
mod kill;
mod power_cut;
mod system_calls;
mod upgrade;

use std::{
    collections::HashSet,
    fs,
    time::{Duration, Instant},
};

use counterfoil_client::{CheckedReceipt, Client, Error, Head, Signer};
use rand::{SeedableRng, rngs::StdRng};
use reqwest::Method;
use tokio::{sync::mpsc, task::JoinSet};

use crate::harness::{Ledger, in_a2cn, negotiation, stranger};

const WRITERS: usize = 6;
/// fsck reads the whole log after each fault, so a long run takes a new ledger this often.
const FAULTS_PER_LEDGER: usize = 4;

fn share(quick: usize, all: usize) -> usize {
    if std::env::var_os("COUNTERFOIL_SOAK").is_some() {
        all
    } else {
        quick
    }
}

fn seeded() -> StdRng {
    StdRng::seed_from_u64(7)
}

/// Deposits deal after deal, singly or in batches, until one gets no receipt.
async fn write(
    agent: Client,
    batched: bool,
    given: mpsc::UnboundedSender<CheckedReceipt>,
) -> Result<(), Error> {
    loop {
        let mut deal = negotiation(&agent, &agent.acting_as(stranger()), "deal");
        let deposits = in_a2cn(&deal.parties(), deal.agree(&[1, 2, 3]));
        if batched {
            let mut stopped = Ok(());
            let keep = |_, outcome| match outcome {
                Ok(receipt) => given.send(receipt).unwrap(),
                Err(problem) => stopped = Err(problem),
            };
            agent.deposit_each(&deposits, keep).await?;
            stopped?;
        } else {
            for deposit in &deposits {
                given.send(agent.deposit(deposit).await?).unwrap();
            }
        }
    }
}

/// A stopped ledger, and all that it has promised.
struct Trial {
    ledger: Ledger,
    agent: Signer,
    /// Given since the last audit.
    receipts: Vec<CheckedReceipt>,
    /// Signed since the last audit, and that audit's own.
    heads: Vec<Head>,
    audits: usize,
    checked: usize,
    /// Whether the store's reads are being failed, so that a request may get a 500.
    reads_fail: bool,
}

impl Trial {
    async fn new() -> Self {
        let mut ledger = Ledger::start();
        let agent = ledger.agent("TechCorp").await.signer().clone();
        ledger.kill();
        Self {
            ledger,
            agent,
            receipts: Vec::new(),
            heads: Vec::new(),
            audits: 0,
            checked: 0,
            reads_fail: false,
        }
    }

    /// Loads the running server until it has given `enough` receipts or stops giving any, and then
    /// has `end` put an end to it. Returns whether it had stopped writing.
    async fn load(&mut self, enough: usize, end: impl FnOnce(&mut Ledger)) -> bool {
        let agent = self
            .ledger
            .client(&self.agent)
            .with_patience(Duration::ZERO);
        let (given, mut taken) = mpsc::unbounded_channel();
        let mut writers = JoinSet::new();
        for writer in 0..WRITERS {
            writers.spawn(write(agent.clone(), writer % 2 == 0, given.clone()));
        }
        drop(given);
        let (before, mut stopped) = (self.receipts.len(), false);
        while self.receipts.len() - before < enough && !stopped {
            let receipt = taken.recv().await;
            stopped = receipt.is_none();
            self.receipts.extend(receipt);
        }
        if stopped {
            self.heads
                .push(agent.checkpoint().await.expect("reads go on"));
        }
        tokio::task::block_in_place(|| end(&mut self.ledger));
        while let Some(receipt) = taken.recv().await {
            self.receipts.push(receipt);
        }
        for ended in writers.join_all().await {
            let is_expected = |error: &Error| {
                let is_internal = matches!(error, Error::Problem(it) if it.status == 500);
                error.is_transient() || self.reads_fail && is_internal
            };
            assert!(ended.as_ref().is_err_and(is_expected), "{ended:?}");
        }
        stopped
    }

    /// Waits until the server takes statements again, with no restart.
    async fn resumed(&self) {
        let started = Instant::now();
        while !self
            .ledger
            .request(Method::GET, "/readyz", None)
            .timeout(Duration::from_secs(5))
            .send()
            .await
            .is_ok_and(|it| it.status() == 200)
        {
            assert!(
                started.elapsed() < Duration::from_secs(120),
                "it stays stopped"
            );
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    /// A plain start must work, with every receipt's entry in one history, and fsck must be clean.
    async fn audit(&mut self) {
        self.ledger.resume();
        let operator = self.ledger.operator();
        let head = operator.checkpoint().await.unwrap();
        let (mut sessions, mut kept) = (HashSet::new(), HashSet::new());
        for receipt in self.receipts.drain(..) {
            operator.prove(receipt.entry()).await.unwrap();
            let key = receipt.session.unwrap();
            if sessions.insert(key) {
                let entries = operator.entries(key).await.unwrap().into_iter();
                kept.extend(entries.map(|entry| entry.statement));
            }
            assert!(kept.contains(receipt.statement.as_ref().unwrap()));
            if !self.heads.contains(&receipt.head()) {
                self.heads.push(receipt.head());
            }
            self.checked += 1;
        }
        for signed in std::mem::replace(&mut self.heads, vec![head]) {
            operator.check_consistency(signed, head).await.unwrap();
        }
        self.ledger.kill();
        self.ledger.run("fsck --data data").exits(0);
        self.audits += 1;
        if self.audits == FAULTS_PER_LEDGER {
            *self = Self {
                checked: self.checked,
                ..Self::new().await
            };
        }
    }

    fn path(&self, name: &str) -> String {
        self.ledger
            .desk
            .path("")
            .canonicalize()
            .unwrap()
            .join(name)
            .display()
            .to_string()
    }

    fn outside_head(&self) -> String {
        let record = fs::read_dir(self.path("data.outside")).unwrap().next();
        record
            .unwrap()
            .unwrap()
            .path()
            .join("head")
            .display()
            .to_string()
    }

    /// The store's folder, the files that it has, and those that its next run can make.
    fn store_files(&self) -> Vec<String> {
        let db = self.path("data/db");
        let names = fs::read_dir(&db)
            .unwrap()
            .map(|it| it.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<String> = names.filter(|name| !name.starts_with("LOG")).collect();
        let number = |name: &String| {
            name.trim_matches(|c: char| !c.is_ascii_digit())
                .parse::<u32>()
                .ok()
        };
        let last = names.iter().filter_map(number).max().unwrap();
        for next in last + 1..last + 60 {
            names.extend(["log", "sst", "dbtmp"].map(|kind| format!("{next:06}.{kind}")));
            names.push(format!("MANIFEST-{next:06}"));
        }
        // strace compares a descriptor by its whole path, and a name as the server spells it.
        let within = |db: &str| Vec::from_iter(names.iter().map(|name| format!("{db}/{name}")));
        [within(&db), within("data/db"), vec![db]].concat()
    }

    /// Starts the server under strace, which sees only calls on `files`, and writes them to `trace`.
    fn start_traced(&mut self, files: &[String], options: &str) -> bool {
        let words = format!("strace -D -f -y -s 0 --quiet=all --seccomp-bpf -o trace {options}");
        let mut wrapper: Vec<String> = words.split(' ').map(Into::into).collect();
        wrapper.extend(files.iter().map(|file| format!("--trace-path={file}")));
        self.ledger.resume_under(&wrapper)
    }
}

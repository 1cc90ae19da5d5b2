//! The parties around a ledger, on loopback: witnesses, a time-stamp authority, and a forger.

mod authority;
mod forger;
mod litewitness;
pub mod loopback;
mod witness;

use std::time::{Duration, Instant};

pub use authority::Authority;
pub use forger::Forger;
pub use litewitness::Litewitness;
pub use witness::{Mood, Witness};

use crate::harness::Ledger;

/// Asks until there is an answer. The limit only turns a hang into a failure.
pub async fn eventually<T>(what: &str, mut ask: impl AsyncFnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(answer) = ask().await {
            return answer;
        }
        assert!(started.elapsed() < Duration::from_secs(90), "never: {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

impl Ledger {
    /// Restarts under these witness lines, of which `quorum` must cosign. `more` is more TOML.
    pub fn witness_by(&mut self, lines: &[String], quorum: usize, more: &str) {
        let names = lines.iter().map(|line| line.split(' ').nth(1).unwrap());
        let names = names.collect::<Vec<_>>().join(" ");
        let (key, lines) = (&self.key, lines.join("\n"));
        let policy = format!("log {key}\n{lines}\ngroup panel {quorum} {names}\nquorum panel\n");
        self.desk.write("policy", policy);
        let config = format!("[witnesses]\npolicy = 'policy'\nevery_seconds = 1\n{more}");
        self.desk.write("config.toml", config);
        self.restart();
    }

    /// Waits until a quorum has cosigned the whole log, and gives that checkpoint.
    pub async fn witnessed(&self) -> String {
        let size = self.size().await;
        eventually("a quorum", async || {
            let note = self.get("/checkpoint/witnessed", None).await.text();
            let head = counterfoil_tlog::stated_head(&note).ok()?;
            (head.size >= size).then_some(note)
        })
        .await
    }

    /// With the server stopped, replaces one folder on the desk with a copy of another. The outside
    /// record is copied too, as by a snapshot of the whole machine, so only an outsider can tell.
    pub fn copy_folder(&mut self, from: &str, to: &str) {
        self.stop();
        let outside = |name: &str| format!("{}.outside", name.trim_end_matches("/db"));
        self.desk.copy(from, to);
        self.desk.copy(outside(from), &outside(to));
        self.run("adopt --data data").exits(0);
        self.resume();
    }
}

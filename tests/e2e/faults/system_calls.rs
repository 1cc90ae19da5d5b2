//! A failed `write` is a write that is lost. A failed sync is one that is kept, but reported failed.

use rand::seq::SliceRandom;

use super::{Trial, seeded, share};
use crate::harness::Ledger;

/// More calls of one kind than a start makes on the store, so that it is the writer which fails.
const PAST_THE_START: usize = 40;
/// A ledger that gives this many receipts has not noticed its fault.
const TOO_MANY: usize = 20_000;

/// The call of this number and the next fail, in each thread.
#[derive(Debug, Clone, Copy)]
struct Fault {
    on_outside: bool,
    call: &'static str,
    error: &'static str,
    number: usize,
}

fn faults(
    on_outside: bool,
    call: &'static str,
    error: &'static str,
    numbers: impl Iterator<Item = usize>,
) -> impl Iterator<Item = Fault> {
    numbers.map(move |number| Fault {
        on_outside,
        call,
        error,
        number,
    })
}

/// One of each kind comes before the second of any.
fn while_serving() -> Vec<Fault> {
    let kinds = |later: usize| {
        let (store, outside) = (PAST_THE_START + later, 3 + later % 4);
        [
            (false, "write", "EIO", store),
            (false, "fdatasync", "EIO", store),
            (true, "pwrite64", "ENOSPC", outside),
            (true, "fdatasync", "EIO", outside),
            (false, "write", "ENOSPC", store),
        ]
    };
    let all = (0..share(1, 10)).flat_map(kinds).take(share(4, usize::MAX));
    all.map(|(on_outside, call, error, number)| Fault {
        on_outside,
        call,
        error,
        number,
    })
    .collect()
}

/// No more of a kind than every start makes on one thread.
fn while_starting() -> Vec<Fault> {
    let mut all: Vec<Fault> = faults(false, "write", "ENOSPC", 1..=10)
        .chain(faults(false, "fdatasync", "EIO", 1..=5))
        .chain(faults(false, "fsync", "EIO", 1..=6))
        .chain(faults(false, "/^rename", "EIO", 1..=1))
        .chain(faults(false, "/^unlink", "EIO", 1..=1))
        .chain(faults(false, "openat", "EMFILE", (1..=17).step_by(2)))
        .chain(faults(false, "read", "EIO", 1..=5))
        .chain(faults(false, "pread64", "EIO", (1..=15).step_by(3)))
        .chain(faults(true, "pwrite64", "EIO", 1..=2))
        .chain(faults(true, "fdatasync", "EIO", 1..=2))
        .collect();
    all.shuffle(&mut seeded());
    all
}

impl Trial {
    fn start_failing(
        &mut self,
        Fault {
            on_outside,
            call,
            error,
            number,
        }: Fault,
    ) -> bool {
        let files = if on_outside {
            vec![self.outside_head()]
        } else {
            self.store_files()
        };
        let next = number + 1;
        self.reads_fail = matches!(call, "openat" | "pread64");
        self.start_traced(
            &files,
            &format!("-e trace={call} -e inject={call}:error={error}:when={number}..{next}"),
        )
    }

    fn injected(&self, fault: Fault) -> usize {
        let injected = self.ledger.desk.read("trace").matches("(INJECTED)").count();
        assert!(injected > 0, "{fault:?} was never reached");
        injected
    }
}

/// The second fault strikes the start that is to recover from the first.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs strace"]
async fn a_failed_system_call_stops_the_writing_and_another_during_recovery_loses_nothing() {
    let (mut trial, mut runs, mut calls) = (Trial::new().await, 0, 0);
    let at_starts = while_starting().into_iter().cycle();
    for (first, second) in while_serving().into_iter().zip(at_starts) {
        assert!(trial.start_failing(first), "{first:?}");
        assert!(
            trial.load(TOO_MANY, |_| {}).await,
            "{first:?} went unnoticed"
        );
        // Every other time it is left to resume, and may meet the same fault again in its new threads.
        if runs % 4 == 0 {
            trial.resumed().await;
            trial.load(5, Ledger::kill).await;
        }
        trial.ledger.kill();
        calls += trial.injected(first);
        if trial.start_failing(second) {
            trial.load(5, Ledger::kill).await;
        }
        calls += trial.injected(second);
        runs += 2;
        trial.audit().await;
    }
    println!(
        "count: {runs} runs under strace, {calls} system calls failed, {} receipts checked",
        trial.checked
    );
}

//! Who speaks with what weight, kept in memory beside the writer.
//!
//! It moves from one checkpoint to another under a lock, so an answer is always of a whole
//! checkpoint. A request that has seen a later one brings it up first, and so reads its own writes.

use std::sync::Arc;

use counterfoil_ledger::{Ledger, View};
use counterfoil_reputation::{AsOf, INTERVAL_MS, Reputation};
use counterfoil_session::Erased;
use counterfoil_statement::{EntryIndex, Seal};
use smart_default::SmartDefault;
use tokio::{
    sync::{OwnedRwLockReadGuard, RwLock},
    task::spawn_blocking,
};

use super::{
    moments::{IN_FLIGHT_MS, settled, time_at},
    sealing,
};
use crate::{problem::Failure, turns::Turns};

/// A screening takes a thread, and up to 1,000 records of the registry in memory. A score of the past
/// takes one agent's deals.
const HEAVY_AT_ONCE: usize = 8;

#[derive(SmartDefault)]
pub(crate) struct Scores {
    /// Empty until the first replay, and again after a failed read.
    followed: Arc<RwLock<Option<LiveScores>>>,
    #[default(Turns::new(HEAVY_AT_ONCE))]
    pub(super) heavy: Turns,
}

pub(crate) struct LiveScores {
    pub reputation: Reputation,
    /// For the checkpoint that it has followed.
    pub seal: Seal,
    /// At that checkpoint too. The next round replaces it, so it pins the store only briefly.
    pub view: Arc<View>,
}

pub(crate) type Current = OwnedRwLockReadGuard<Option<LiveScores>, LiveScores>;

impl Scores {
    /// Today's scores, at `seen` or a later checkpoint. Hold them for one answer.
    pub async fn current(&self, ledger: &Ledger, seen: &View) -> Result<Current, Failure> {
        let due_ms = (ledger.answer_time_ms().max(0) as u64).saturating_sub(IN_FLIGHT_MS);
        let is_fresh = |followed: &LiveScores| {
            let as_of = followed.reputation.as_of();
            as_of.log_size >= seen.head().size
                && as_of.time_ms / INTERVAL_MS >= due_ms / INTERVAL_MS
        };
        let held = self.followed.clone().read_owned().await;

        match narrowed(held, is_fresh) {
            Some(current) => Ok(current),
            None => self.advance(ledger).await,
        }
    }

    pub async fn advance(&self, ledger: &Ledger) -> Result<Current, Failure> {
        let mut held = self.followed.clone().write_owned().await;
        let now_ms = ledger.answer_time_ms().max(0) as u64;
        let view = ledger.await_view().await;
        let advanced = spawn_blocking(move || {
            *held = Some(follow(held.take(), &view, now_ms)?);
            Ok::<_, Failure>(held.downgrade())
        });
        let held = advanced.await.map_err(|it| Failure::internal(&it))??;
        Ok(narrowed(held, |_| true).expect("it was just put there"))
    }
}

fn narrowed(
    held: OwnedRwLockReadGuard<Option<LiveScores>>,
    is_wanted: impl Fn(&LiveScores) -> bool,
) -> Option<Current> {
    OwnedRwLockReadGuard::try_map(held, |it| it.as_ref().filter(|it| is_wanted(it))).ok()
}

fn follow(
    before: Option<LiveScores>,
    view: &Arc<View>,
    now_ms: u64,
) -> Result<LiveScores, Failure> {
    // The clock may be behind the log, and no entry may be left out for that.
    let time_ms = settled(view, now_ms)?.max(time_at(view, view.head().size)?);
    let (log_size, log_key) = (view.head().size, &view.config().log_key);
    // An erased agent takes its outcomes out of the log, so the log is followed again without them.
    let followed = before.as_ref().map_or(log_size, |it| it.seal.size);
    let erasures = view.erasures(EntryIndex(followed), usize::MAX)?;
    let is_whole = erasures.iter().all(|(_, it)| it.of != Erased::Agent);
    let can_go_on = |it: &LiveScores| is_whole && it.view.config().log_key == *log_key;
    let (reputation, genesis) = match before.filter(can_go_on) {
        Some(it) => (it.reputation, it.seal.genesis),
        None => (Reputation::default(), sealing::genesis(view)?),
    };
    Ok(LiveScores {
        reputation: reputation.follow(&**view, AsOf { log_size, time_ms })?,
        seal: sealing::at(view, log_size, genesis)?,
        view: view.clone(),
    })
}

//! What has been gathered for the log, and the waits for more.

use std::{sync::Arc, time::Duration};

use counterfoil_ledger::{Checkpoint, Error, Ledger, View};
use tokio::{
    sync::{Mutex, watch},
    task::spawn_blocking,
    time::timeout,
};

use super::{
    TimestampConfig, WitnessConfig,
    config::{Authority, Witnesses},
    metrics::Metrics,
    rounds::{Round, Rounds, SignerStatus, Stamp, WitnessStatus, size_of},
    store::CosignatureStore,
};
use crate::StartError;

/// Once a bundle has its quorum, how long the other witnesses get: an arbiter's policy may name them.
const STRAGGLER_WAIT: Duration = Duration::from_millis(500);

pub(crate) struct Witnessing {
    pub(super) ledger: Arc<Ledger>,
    pub(super) witnesses: Witnesses,
    pub(super) authority: Option<Authority>,
    bundle_wait: Duration,
    pub(super) state: watch::Sender<WitnessStatus>,
    pub(super) store: CosignatureStore,
    /// Held from reading the rounds until their change is on disk and in the status.
    changing: Mutex<()>,
    /// A proof of another history that the disk would not take.
    pub(super) unkept: parking_lot::Mutex<Option<String>>,
    pub(super) metrics: Metrics,
}

impl Witnessing {
    pub fn new(
        ledger: &Arc<Ledger>,
        witnesses: Option<&WitnessConfig>,
        timestamps: Option<&TimestampConfig>,
        bundle_wait: Duration,
    ) -> Result<Self, StartError> {
        let witnesses = witnesses.map(WitnessConfig::load).transpose()?;
        let witnesses = witnesses.unwrap_or_default();
        let authority = timestamps.map(TimestampConfig::load);
        let witnessing = Self {
            ledger: ledger.clone(),
            metrics: Metrics::new(ledger, &witnesses),
            witnesses,
            authority: authority.transpose()?,
            bundle_wait,
            state: watch::Sender::default(),
            store: CosignatureStore(ledger.side_files()),
            changing: Mutex::default(),
            unkept: Default::default(),
        };
        let state = witnessing.restore(&ledger.view())?;
        witnessing.state.send_replace(state);
        Ok(witnessing)
    }

    /// What was kept counts only as far as today's tree, policy and roots bear it out.
    pub(super) fn restore(&self, view: &View) -> Result<WitnessStatus, Error> {
        let kept = self.store.rounds().unwrap_or_else(|cause| {
            tracing::warn!(%cause, "witnessing/newest.json cannot be read, and will be made anew");
            Vec::new()
        });
        let (key, mut rounds) = (view.checkpoint().log_key(), Rounds::default());
        for kept in kept {
            let head = match key.open(&kept.checkpoint) {
                Ok(head) if view.contradiction(head)?.is_none() => head,
                _ => continue,
            };
            let stamp = kept.response().zip(self.authority.as_ref());
            rounds.open(Round {
                head,
                quorum_time: self.quorum_time(&kept.checkpoint),
                stamp: stamp.and_then(|(response, authority)| {
                    let verified = authority.roots.verify(&kept.checkpoint, &response).ok()?;
                    Some(Stamp { response, verified })
                }),
                checkpoint: kept.checkpoint,
            });
        }
        rounds.open(Round::of(view.checkpoint()));
        let status = |round: &Option<Round>, time: &dyn Fn(&Round) -> Option<u64>| {
            let signed = |round: &Round| Some(SignerStatus::signed(round.head.size, time(round)?));
            round.as_ref().and_then(signed).unwrap_or_default()
        };
        let stamped_at = |round: &Round| Some(round.stamp.as_ref()?.verified.time_ms / 1000);
        let members = self.witnesses.members.iter();
        Ok(WitnessStatus {
            witnesses: members
                .map(|(by, _)| status(&rounds.witnessed, &|it| by.key.open(&it.checkpoint).ok()))
                .collect(),
            authority: (self.authority.as_ref()).map(|_| status(&rounds.stamped, &stamped_at)),
            rounds,
            ..WitnessStatus::default()
        })
    }

    /// Under `quorum none`, one cosignature makes a checkpoint witnessed.
    pub(super) fn quorum_time(&self, checkpoint: &str) -> Option<u64> {
        let log = self.ledger.checkpoint().log_key();
        let policy = self.witnesses.policy.clone().with_log(log);
        let witnessed = policy.open(checkpoint).ok()?;
        let first = witnessed.cosigned.iter().map(|by| by.time).min();
        witnessed.quorum_time.or(first)
    }

    pub(super) fn is_configured(&self) -> bool {
        !self.witnesses.members.is_empty() || self.authority.is_some()
    }

    /// Its note, with whatever cosignatures it has.
    pub fn cosigned(&self, checkpoint: &Checkpoint) -> String {
        let state = self.state.borrow();
        let gathered = state.rounds.newest().map(|round| round.checkpoint.as_str());
        let same = gathered.filter(|note| note.starts_with(checkpoint.note()));
        same.unwrap_or(checkpoint.note()).to_owned()
    }

    /// The newest checkpoint with a quorum.
    pub fn witnessed(&self) -> Option<Round> {
        self.state.borrow().rounds.witnessed.clone()
    }

    /// The newest checkpoint with a time-stamp.
    pub fn stamped(&self) -> Option<Round> {
        self.state.borrow().rounds.stamped.clone()
    }

    /// A checkpoint of at least `size` entries, which the log must already have, with all the
    /// cosignatures and the time-stamp that a bounded wait can get. Its tree may be older than the
    /// newest, so prove against its `head`.
    pub async fn anchor(&self, size: u64) -> Round {
        let best = || self.state.borrow().rounds.best(size).cloned();
        let reaches = |enough: fn(&WitnessStatus, &Round) -> bool| {
            self.until(move |state| {
                let best = state.rounds.best(size);
                state.conflict.is_some() || best.is_some_and(|round| enough(state, round))
            })
        };
        let gather = async {
            self.want_round(size);
            reaches(WitnessStatus::is_settled).await;
            if let Some(round) = best().filter(|round| round.stamp.is_none()) {
                self.state.send_modify(|state| {
                    state.stamp_wanted = state.stamp_wanted.max(round.head.size);
                });
            }
            reaches(|state, round| state.is_settled(round) && !state.awaits_stamp(round)).await;
            let _ = timeout(STRAGGLER_WAIT, reaches(WitnessStatus::all_heard)).await;
        };
        if self.is_configured() {
            let _ = timeout(self.bundle_wait, gather).await;
        }
        best().unwrap_or_else(|| Round::of(&self.ledger.checkpoint()))
    }

    pub(super) fn want_round(&self, size: u64) {
        let want = |state: &mut WitnessStatus| state.round_wanted = state.round_wanted.max(size);
        self.state.send_modify(want);
    }

    pub(super) async fn until(&self, holds: impl FnMut(&WitnessStatus) -> bool) {
        // It fails only if the sender has gone, and `self` is the sender.
        let _ = self.state.subscribe().wait_for(holds).await;
    }

    /// `None` once the folder is known to be behind or forked: nobody is asked to vouch for that.
    pub(super) async fn round_of_at_least(&self, size: u64) -> Option<Round> {
        self.until(|state| size_of(state.rounds.newest()) >= size)
            .await;
        let state = self.state.borrow();
        let newest = state.rounds.newest().cloned();
        newest.filter(|_| state.conflict.is_none())
    }

    /// What the public sees is on disk first. If the disk fails, it is still true, and so is shown.
    pub(super) async fn change(&self, change: impl FnOnce(&mut Rounds)) {
        let _turn = self.changing.lock().await;
        let before = self.state.borrow().rounds.clone();
        let mut rounds = before.clone();
        change(&mut rounds);
        let (store, now) = (self.store.clone(), rounds.clone());
        if let Ok(Err(cause)) = spawn_blocking(move || store.keep_rounds(&before, &now)).await {
            tracing::error!(%cause, "cosignatures or a time-stamp could not be kept on disk");
        }
        self.state.send_modify(|state| state.rounds = rounds);
    }
}

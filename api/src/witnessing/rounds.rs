//! What the background tasks and the routes share: the rounds, and how each outside party stands.

use std::{collections::VecDeque, time::Duration};

use counterfoil_ledger::Checkpoint;
use counterfoil_tlog::{Head, Timestamp};
use serde::Serialize;
use utoipa::ToSchema;

/// Rounds are a second apart at least, so these outlast the slowest answer that still counts.
const OPEN_ROUNDS: usize = 40;
/// One failure may be a blip. After this many in a row, bundles stop waiting.
const FAILURES_UNTIL_DOWN: u32 = 2;

/// One checkpoint that all witnesses are asked to cosign, and what it has gathered.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Round {
    pub head: Head,
    /// The signed note, with its cosignatures.
    pub checkpoint: String,
    /// When the policy's quorum had cosigned it, in seconds by the witnesses' clocks.
    pub quorum_time: Option<u64>,
    pub stamp: Option<Stamp>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Stamp {
    /// The authority's whole response: the token and its certificates.
    pub response: Vec<u8>,
    pub verified: Timestamp,
}

impl Round {
    pub(crate) fn of(checkpoint: &Checkpoint) -> Self {
        Self {
            head: checkpoint.head(),
            checkpoint: checkpoint.note().to_owned(),
            quorum_time: None,
            stamp: None,
        }
    }
}

#[derive(Debug, Clone, Default)]
pub(super) struct Rounds {
    /// Oldest first.
    open: VecDeque<Round>,
    /// The newest with a quorum.
    pub witnessed: Option<Round>,
    /// The newest with a time-stamp.
    pub stamped: Option<Round>,
}

/// Zero if there is no round.
pub(super) fn size_of(round: Option<&Round>) -> u64 {
    round.map_or(0, |round| round.head.size)
}

impl Rounds {
    pub fn newest(&self) -> Option<&Round> {
        self.open.back()
    }

    /// Does nothing unless `round` is of a larger tree than any before it.
    pub fn open(&mut self, round: Round) {
        let size = round.head.size;
        if size > size_of(self.newest()) {
            self.open.push_back(round);
            self.amend(size, |_| {});
        }
        if self.open.len() > OPEN_ROUNDS {
            self.open.pop_front();
        }
    }

    /// A late answer still counts for its own round, and may complete that round's quorum.
    pub fn amend(&mut self, size: u64, change: impl FnOnce(&mut Round)) {
        let Some(round) = self.open.iter_mut().find(|round| round.head.size == size) else {
            return;
        };
        change(round);
        for (newest, qualifies) in [
            (&mut self.witnessed, round.quorum_time.is_some()),
            (&mut self.stamped, round.stamp.is_some()),
        ] {
            if qualifies && size >= size_of(newest.as_ref()) {
                *newest = Some(round.clone());
            }
        }
    }

    /// Of the rounds that cover `size` entries: one with a quorum, then one with a stamp.
    pub fn best(&self, size: u64) -> Option<&Round> {
        let rounds = [
            self.newest(),
            self.witnessed.as_ref(),
            self.stamped.as_ref(),
        ];
        let covering = rounds.into_iter().flatten();
        covering
            .filter(|round| round.head.size >= size)
            .max_by_key(|round| (round.quorum_time.is_some(), round.stamp.is_some()))
    }
}

/// How a witness or the authority has answered.
#[derive(Debug, Clone, Default, Serialize, ToSchema)]
#[schema(as = Standing)]
pub(crate) struct SignerStatus {
    /// The largest tree that it is known to have signed, or 0.
    pub size: u64,
    /// When it did, in seconds since 1970 by its own clock.
    pub time: Option<u64>,
    /// Failed attempts since its last success.
    pub failures: u32,
    /// Why the last of them failed.
    pub failure: Option<String>,
    /// A tree of ours that a witness says it has from someone else. It can cosign no smaller one.
    #[serde(skip)]
    pub passed: u64,
}

impl SignerStatus {
    pub(super) fn signed(size: u64, time: u64) -> Self {
        Self {
            size,
            time: Some(time),
            ..Self::default()
        }
    }

    pub(super) fn fail(&mut self, why: String) {
        self.failures = self.failures.saturating_add(1);
        self.failure = Some(why);
    }

    pub(super) fn is_down(&self) -> bool {
        self.failures >= FAILURES_UNTIL_DOWN
    }

    /// Doubles with each failure in a row.
    pub(super) fn back_off(&self, least: Duration, most: Duration) -> Duration {
        let factor = 2u32.saturating_pow(self.failures.saturating_sub(1));
        least.saturating_mul(factor).min(most).max(least)
    }
}

#[derive(Debug, Default)]
pub(super) struct WitnessStatus {
    pub rounds: Rounds,
    /// In the policy's order.
    pub witnesses: Vec<SignerStatus>,
    /// `None` if no authority is configured.
    pub authority: Option<SignerStatus>,
    /// The tree size for which a round is wanted ahead of the schedule.
    pub round_wanted: u64,
    pub stamp_wanted: u64,
    /// Why the ledger has been stopped, once another history is proven.
    pub conflict: Option<String>,
}

impl WitnessStatus {
    /// Whether each witness has got as far as `round`, or is not worth waiting for.
    pub fn all_heard(&self, round: &Round) -> bool {
        let heard = |witness: &SignerStatus| {
            witness.size.max(witness.passed) >= round.head.size || witness.is_down()
        };
        self.witnesses.iter().all(heard)
    }

    pub fn is_settled(&self, round: &Round) -> bool {
        round.quorum_time.is_some() || self.all_heard(round)
    }

    pub fn awaits_stamp(&self, round: &Round) -> bool {
        let answers = |authority: &SignerStatus| !authority.is_down();
        round.stamp.is_none() && self.authority.as_ref().is_some_and(answers)
    }
}

#[cfg(test)]
mod tests {
    use counterfoil_tlog::Hash;

    use super::*;

    fn rounds_of(sizes: impl IntoIterator<Item = u64>) -> Rounds {
        let mut rounds = Rounds::default();
        for size in sizes {
            let root = Hash([0; 32]);
            rounds.open(Round {
                head: Head { size, root },
                checkpoint: String::new(),
                quorum_time: None,
                stamp: None,
            });
        }
        rounds
    }

    #[test]
    fn a_late_quorum_counts_for_its_own_round_but_never_displaces_a_newer_one() {
        let mut rounds = rounds_of([3, 5, 8]);
        rounds.amend(5, |round| round.quorum_time = Some(1));
        rounds.amend(3, |round| round.quorum_time = Some(2));
        assert_eq!(size_of(rounds.witnessed.as_ref()), 5);
        assert_eq!([4, 6, 9].map(|size| size_of(rounds.best(size))), [5, 8, 0]);
    }

    #[test]
    fn rounds_without_a_quorum_do_not_pile_up() {
        assert_eq!(rounds_of(1..1000).open.len(), OPEN_ROUNDS);
    }

    #[test]
    fn the_wait_doubles_up_to_its_limit_and_never_undercuts_the_pause() {
        let wait = |failures, least, most| {
            let status = SignerStatus {
                failures,
                ..SignerStatus::default()
            };
            let seconds = Duration::from_secs;
            status.back_off(seconds(least), seconds(most)).as_secs()
        };
        let waits = [0, 1, 2, 3, 7, u32::MAX].map(|failures| wait(failures, 1, 60));
        assert_eq!(waits, [1, 1, 2, 4, 60, 60]);
        assert_eq!(wait(3, 900, 300), 900);
    }
}

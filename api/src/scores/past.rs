//! Scores as of an earlier checkpoint or time. Each is a replay of reputation's index, with as
//! much work and memory as a start, so there is one at a time and each caller has an allowance.

use std::{num::NonZeroU32, sync::Arc, time::Duration};

use actix_web::web;
use counterfoil_ledger::{Error, View};
use counterfoil_reputation::{AsOf, Reputation};
use counterfoil_statement::{Did, EntryIndex, Seal};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use itertools::process_results;
use smart_default::SmartDefault;
use tokio::{sync::Mutex, time::timeout};

use super::sealing;
use crate::{caller::Caller, problem::Failure};

const REPLAYS_PER_MINUTE: NonZeroU32 = NonZeroU32::new(10).unwrap();
/// How long a replay waits for those before it.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(SmartDefault)]
pub(crate) struct PastScores {
    /// Anyone can make a did:key, so all who are not enrolled share the allowance of `None`.
    #[default(RateLimiter::keyed(Quota::per_minute(REPLAYS_PER_MINUTE)))]
    callers: DefaultKeyedRateLimiter<Option<Did>>,
    turn: Arc<Mutex<()>>,
}

impl PastScores {
    /// What `ask` makes of the scores at `size` or at `time_ms`, whichever is earlier.
    pub async fn ask<T: Send + 'static>(
        &self,
        caller: &Caller,
        (size, time_ms): (Option<u64>, Option<i64>),
        ask: impl FnOnce(&Reputation) -> T + Send + 'static,
    ) -> Result<(T, Seal), Failure> {
        let (view, latest) = (caller.view.clone(), caller.view.head().size);
        let log_size = size.unwrap_or(latest);
        if !(1..=latest).contains(&log_size) {
            let detail = format!("size is {log_size}, and must be from 1 to {latest}");
            return Err(Failure::bad_request(detail));
        }
        let now_ms = caller.now_ms.max(time_at(&view, latest)? as i64);
        if time_ms.is_some_and(|it| !(0..=now_ms).contains(&it)) {
            return Err(Failure::bad_request("time must be from 1970 until now"));
        }
        self.charge(caller)?;
        let turn = timeout(PATIENCE, self.turn.clone().lock_owned()).await;
        let busy = "the ledger is busy with other scores of the past";
        let turn = turn.map_err(|_| Failure::overloaded(busy))?;
        web::block(move || {
            let _turn = turn;
            let time_ms = time_ms.map_or_else(|| time_at(&view, log_size), |it| Ok(it as u64))?;
            let replayed = replay(&view, AsOf { log_size, time_ms })?;
            let size = replayed.as_of().log_size;
            let seal = sealing::at(&view, size, sealing::genesis(&view)?)?;
            Ok((ask(&replayed), seal))
        })
        .await?
    }

    fn charge(&self, caller: &Caller) -> Result<(), Failure> {
        let (payer, whose) = match caller.holder()?.is_enrolled {
            true => (Some(caller.did.clone()), "one caller"),
            false => (None, "all callers that are not enrolled"),
        };
        self.callers.check_key(&payer).map_err(|_| {
            Failure::rate_limited(format!(
                "the limit is {REPLAYS_PER_MINUTE} scores of the past a minute for {whose}"
            ))
        })
    }

    pub fn forget_idle(&self) {
        self.callers.retain_recent();
    }
}

/// When the last of the first `size` entries arrived, of those that are not erased.
pub(crate) fn time_at(view: &View, size: u64) -> Result<u64, Error> {
    let mut rulings = (0..size).rev().map(|index| view.ruling(EntryIndex(index)));
    let last = rulings.find(|it| !matches!(it, Err(Error::Erased { .. })));
    Ok(last
        .transpose()?
        .map_or(0, |ruling| ruling.time_ms.max(0) as u64))
}

pub(super) fn replay(view: &View, as_of: AsOf) -> Result<Reputation, Error> {
    process_results(view.scored(0), |entries| Reputation::replay(entries, as_of))
}

//! Scores as of an earlier checkpoint or time. Each is a replay of reputation's index, with as
//! much work and memory as a start, so there is one at a time and each caller has an allowance.

use std::{num::NonZeroU32, time::Duration};

use actix_web::web;
use counterfoil_ledger::{Error, Ledger, View};
use counterfoil_reputation::{AsOf, CutOff, INTERVAL_MS, Reputation};
use counterfoil_session::time::format_ms;
use counterfoil_statement::{Did, Seal};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use itertools::process_results;
use smart_default::SmartDefault;
use tokio::time::{sleep, timeout};

use super::{
    moments::{IN_FLIGHT_MS, first_time, settled, size_at, time_at},
    sealing,
};
use crate::{caller::Caller, problem::Failure, turns::Turns};

const REPLAYS_PER_MINUTE: NonZeroU32 = NonZeroU32::new(10).unwrap();
/// How long a replay waits for those before it.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(SmartDefault)]
pub(crate) struct PastScores {
    /// Anyone can make a did:key, so all who are not enrolled share the allowance of `None`.
    #[default(RateLimiter::keyed(Quota::per_minute(REPLAYS_PER_MINUTE)))]
    callers: DefaultKeyedRateLimiter<Option<Did>>,
    #[default(Turns::new(1))]
    turns: Turns,
}

impl PastScores {
    /// What `ask` makes of the scores at `size` or at `time_ms`, whichever is earlier.
    pub async fn ask<T: Send + 'static>(
        &self,
        ledger: &Ledger,
        caller: &Caller,
        (size, time_ms): (Option<u64>, Option<i64>),
        ask: impl FnOnce(&Reputation) -> T + Send + 'static,
    ) -> Result<(T, Seal), Failure> {
        let (mut view, latest) = (caller.view.clone(), caller.view.head().size);
        if let Some(size) = size.filter(|it| !(1..=latest).contains(it)) {
            let detail = format!("size is {size}, and must be from 1 to {latest}");
            return Err(Failure::bad_request(detail));
        }
        let now_ms = caller.now_ms.max(time_at(&view, latest)? as i64);
        let began_ms = time_at(&view, 1)? as i64;
        if time_ms.is_some_and(|it| !(began_ms..=now_ms).contains(&it)) {
            let began = format_ms(began_ms);
            return Err(Failure::bad_request(format!(
                "time must be from {began}, when the ledger began, until now"
            )));
        }
        self.charge(caller)?;
        if time_ms > Some(settled(&view, now_ms as u64)? as i64) {
            sleep(Duration::from_millis(IN_FLIGHT_MS)).await;
            view = ledger.await_view().await;
        }
        let log_size = size.unwrap_or(view.head().size);
        let turn = timeout(PATIENCE, self.turns.take(&caller.holder()?)).await;
        let busy = "the ledger is busy with other scores of the past";
        let turn = turn.map_err(|_| Failure::overloaded(busy))?;
        web::block(move || {
            let _turn = turn;
            let replayed = replay(&view, moment(&view, log_size, time_ms)?)?;
            let size = replayed.as_of().log_size;
            let seal = sealing::at(&view, size, sealing::genesis(&view)?)?;
            Ok((ask(&replayed), seal))
        })
        .await?
    }

    fn charge(&self, caller: &Caller) -> Result<(), Failure> {
        let (payer, whose) = match caller.holder()?.is_enrolled() {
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

/// The size and the time at which to answer. Neither goes past the other.
fn moment(view: &View, size: u64, time_ms: Option<i64>) -> Result<AsOf, Error> {
    let Some(time_ms) = time_ms else {
        return Ok(AsOf {
            log_size: size,
            time_ms: time_at(view, size)?,
        });
    };
    // With a size from the middle of a day and a later time, the day would seem to have ended at
    // that entry, and a search over sizes would find the entry of each deal.
    let left_out = first_time(view, size..view.head().size)?;
    let latest_ms = left_out.map_or(u64::MAX, |it| {
        CutOff::at(it).faults_before_ms + INTERVAL_MS - 1
    });
    Ok(AsOf {
        // Counted over all entries. Where a replay stops would show which ones are outcomes.
        log_size: size_at(view, time_ms + 1, size)?,
        time_ms: latest_ms.min(time_ms as u64),
    })
}

pub(super) fn replay(view: &View, as_of: AsOf) -> Result<Reputation, Error> {
    process_results(view.scored(0), |entries| Reputation::replay(entries, as_of))
}

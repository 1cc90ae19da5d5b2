//! Scores as of an earlier checkpoint or time. Each reads that one agent's deals.

use std::time::Duration;

use actix_web::web;
use counterfoil_ledger::{Error, Ledger, View};
use counterfoil_reputation::{AsOf, CutOff, INTERVAL_MS};
use counterfoil_session::time::format_ms;
use counterfoil_statement::Seal;
use tokio::time::sleep;

use super::{
    current::{LiveScores, Scores},
    moments::{IN_FLIGHT_MS, first_time, settled, size_at, time_at},
    sealing,
};
use crate::{caller::Caller, problem::Failure};

impl Scores {
    /// What `ask` makes of the scores at `size` or at `time_ms`, whichever is earlier. With neither,
    /// it is given no moment, and the seal is of now.
    pub async fn ask<T: Send + 'static>(
        &self,
        ledger: &Ledger,
        caller: &Caller,
        (size, time_ms): (Option<u64>, Option<i64>),
        ask: impl FnOnce(&LiveScores, Option<AsOf>) -> Result<T, Failure> + Send + 'static,
    ) -> Result<(T, Seal), Failure> {
        if (size, time_ms) == (None, None) {
            let now = self.current(ledger, &caller.view).await?;
            return web::block(move || Ok((ask(&now, None)?, now.seal.clone()))).await?;
        }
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
        if time_ms > Some(settled(&view, now_ms as u64)? as i64) {
            sleep(Duration::from_millis(IN_FLIGHT_MS)).await;
            view = ledger.await_view().await;
        }
        let turn = self.heavy.take(&caller.holder()?).await;
        let now = self.current(ledger, &view).await?;
        web::block(move || {
            let (view, _turn) = (&now.view, turn);
            let then = moment(view, size.unwrap_or(view.head().size), time_ms)?;
            let seal = sealing::at(view, then.log_size, now.seal.genesis.clone())?;
            Ok((ask(&now, Some(then))?, seal))
        })
        .await?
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
        // Counted over all entries. The last outcome's index would show which ones are outcomes.
        log_size: size_at(view, time_ms + 1, size)?,
        time_ms: latest_ms.min(time_ms as u64),
    })
}

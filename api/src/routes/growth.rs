//! How the log has grown, found by bisection, since arrival time never goes back.

use actix_web::web::{self, Json};
use counterfoil_ledger::{Error, View};
use counterfoil_session::time::DAY_MS;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{caller::Caller, problem::Failure, scores::time_at};

const DAYS: i64 = 30;

#[derive(Serialize, ToSchema)]
pub(super) struct GrowthDay {
    /// Its start in UTC, in milliseconds since 1970.
    day_ms: i64,
    /// The entries that arrived in it.
    entries: u64,
}

/// How many of the first `within` entries arrived before `time_ms`. An erased one has no time, and
/// goes with the entry before it.
fn size_at(view: &View, time_ms: i64, within: u64) -> Result<u64, Error> {
    let (mut low, mut high) = (0, within);
    while low < high {
        let middle = low.midpoint(high);
        if (time_at(view, middle + 1)? as i64) < time_ms {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    Ok(low)
}

/// The entries of each of the last 30 days, oldest first. Whoever follows the tiles sees the same.
#[utoipa::path(get, path = "/v1/log/growth", security(("token" = [])),
    responses((status = 200, body = Vec<GrowthDay>)))]
pub(super) async fn growth(caller: Caller) -> Result<Json<Vec<GrowthDay>>, Failure> {
    web::block(move || {
        let (today, mut size) = (caller.now_ms / DAY_MS, caller.view.head().size);
        let mut days = Vec::new();
        for day_ms in (0..DAYS).map(|ago| (today - ago) * DAY_MS) {
            let before = size_at(&caller.view, day_ms, size)?;
            let entries = size - before;
            days.push(GrowthDay { day_ms, entries });
            size = before;
        }
        days.reverse();
        Ok(Json(days))
    })
    .await?
}

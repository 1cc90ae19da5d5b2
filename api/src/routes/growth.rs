//! How the log has grown, found by bisection, since arrival time never goes back.

use actix_web::web::{self, Json};
use counterfoil_session::time::DAY_MS;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{caller::Caller, problem::Failure, scores::size_at};

const DAYS: i64 = 30;

#[derive(Serialize, ToSchema)]
pub(super) struct GrowthDay {
    /// Its start in UTC, in milliseconds since 1970.
    day_ms: i64,
    /// The entries that arrived in it.
    entries: u64,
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

//! What falls due, and where the caller is told of it.

use actix_web::web::{Data, Json, Query};
use counterfoil_deadlines::{ContactStatus, DeadlinePage, DeadlineQuery};
use counterfoil_session::access::Reach;

use super::sessions::page_size;
use crate::{caller::Caller, problem::Failure, service::Service};

/// What the caller, or the agents that it oversees, must do by when. Soonest first.
#[utoipa::path(get, path = "/v1/deadlines", params(DeadlineQuery), security(("token" = [])),
    responses((status = 200, body = DeadlinePage)))]
pub(super) async fn list_deadlines(
    service: Data<Service>,
    caller: Caller,
    Query(query): Query<DeadlineQuery>,
) -> Result<Json<DeadlinePage>, Failure> {
    let page = (query.cursor, page_size(query.limit, 50)?);
    let (holder, reach) = (caller.holder()?, caller.ask(Reach::of)?);
    let now_ms = service.ledger.answer_time_ms();
    let list = move || counterfoil_notices::deadlines(&caller.view, &reach, page, now_ms);
    Ok(Json(service.turns.of(holder).run(list).await??))
}

/// Where the caller's notices go, and whether they arrive. To change that, deposit a `notify`.
#[utoipa::path(get, path = "/v1/contact", security(("token" = [])),
    responses((status = 200, body = ContactStatus)))]
pub(super) async fn contact_status(
    service: Data<Service>,
    caller: Caller,
) -> Result<Json<ContactStatus>, Failure> {
    let (holder, courier) = (caller.holder()?, service.courier.clone());
    let status = move || courier.status(&caller.view, &caller.did);
    Ok(Json(service.turns.of(holder).run(status).await??))
}

//! Reading holds, requests for erasure and erasures. Each is made by depositing a command.

use actix_web::web::{self, Json, Path, Query};
use counterfoil_custody::{
    ErasureView, HoldView, RequestView, RetentionOptions, RetentionPage, RetentionQuery, Scope,
    Sessions, Tombstone,
};
use counterfoil_ledger::{Error, RetentionList, View};
use counterfoil_session::access::Reach;
use counterfoil_statement::{EntryIndex, SessionKey, StreamId};

use super::sessions::page_size;
use crate::{caller::Caller, problem::Failure};

type Show<T> = fn(&View, &Reach, (EntryIndex, StreamId)) -> Result<Option<T>, Error>;

async fn page<T: Send + 'static>(
    caller: Caller,
    query: RetentionQuery,
    which: RetentionList,
    show: Show<T>,
) -> Result<Json<RetentionPage<T>>, Failure> {
    let limit = page_size(query.limit, 50)?;
    web::block(move || {
        let view = &caller.view;
        let reach = caller.ask(Reach::of)?;
        // A row that is not shown must neither shorten a page nor become its cursor.
        let (mut shown, mut before) = (Vec::new(), query.cursor);
        while shown.len() <= limit {
            let found = view.retention_list(which, &reach, before, limit + 1)?;
            let Some(&(oldest, _)) = found.last() else {
                break;
            };
            for one in found {
                shown.extend(show(view, &reach, one)?.map(|item| (one.0, item)));
            }
            before = Some(oldest);
        }
        let next = (shown.len() > limit).then(|| shown[limit - 1].0);
        let items = shown.into_iter().take(limit).map(|it| it.1).collect();
        Ok(Json(RetentionPage { items, next }))
    })
    .await?
}

/// What the caller can now do about a session's holds and erasure.
#[utoipa::path(get, path = "/v1/sessions/{key}/retention", params(("key" = SessionKey, Path)), security(("token" = [])),
    responses((status = 200, body = RetentionOptions)))]
pub(super) async fn retention_options(
    caller: Caller,
    key: Path<String>,
) -> Result<Json<RetentionOptions>, Failure> {
    let (key, found) = caller.session_within(&key, Scope::Record)?;
    let options =
        caller.ask(|world, did| RetentionOptions::of(world, did, (key, &found), caller.now_ms));
    options.map(Json)
}

/// The legal holds in force: all for the operator, and an organisation's own for its officers and auditors.
#[utoipa::path(get, path = "/v1/holds", params(RetentionQuery), security(("token" = [])),
    responses((status = 200, body = RetentionPage<HoldView>)))]
pub(super) async fn list_holds(
    caller: Caller,
    Query(query): Query<RetentionQuery>,
) -> Result<Json<RetentionPage<HoldView>>, Failure> {
    let show: Show<_> = |view, reach, (entry, key)| {
        let holds = view.consult(|world| HoldView::within(world, reach, key))?;
        Ok(holds.into_iter().find(|hold| hold.entry == entry))
    };
    page(caller, query, RetentionList::Holds, show).await
}

/// The pending requests for the erasure of sessions that the caller is a party to, or oversees.
#[utoipa::path(get, path = "/v1/erasure-requests", params(RetentionQuery), security(("token" = [])),
    responses((status = 200, body = RetentionPage<RequestView>)))]
pub(super) async fn list_erasure_requests(
    caller: Caller,
    Query(query): Query<RetentionQuery>,
) -> Result<Json<RetentionPage<RequestView>>, Failure> {
    let show: Show<_> =
        |view, _, (_, key)| view.consult(|world| RequestView::of(key, &*world.session(key)?));
    page(caller, query, RetentionList::Requests, show).await
}

/// The sessions and agents that have been erased, of those that the caller was or oversaw.
#[utoipa::path(get, path = "/v1/erasures", params(RetentionQuery), security(("token" = [])),
    responses((status = 200, body = RetentionPage<ErasureView>)))]
pub(super) async fn list_erasures(
    caller: Caller,
    Query(query): Query<RetentionQuery>,
) -> Result<Json<RetentionPage<ErasureView>>, Failure> {
    let show: Show<_> = |view, _, (entry, subject)| {
        let gone = view.consult(|world| Tombstone::of(world, subject))?;
        let purged = view.is_purged(entry)?;
        Ok(gone.map(|gone| ErasureView::new(&gone, purged)))
    };
    page(caller, query, RetentionList::Erased, show).await
}

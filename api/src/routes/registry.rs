//! Reading the registry, and heartbeats. Records are written by depositing statements.

use std::sync::Arc;

use actix_web::{
    http::StatusCode,
    web::{self, Data, Json, Path, Query},
};
use counterfoil_registry::{
    Heartbeat, Registration, RegistrationView, RegistryPage, RegistryQuery, Search,
};
use counterfoil_session::access::{self, Reach};
use counterfoil_statement::Did;

use super::sessions::page_size;
use crate::{caller::Caller, problem::Failure, service::Service};

pub(super) const PEERS: usize = 20;

pub(super) fn check_admitted(caller: &Caller) -> Result<(), Failure> {
    let is_admitted = caller.ask(access::is_admitted)?;
    let detail = "only an enrolled caller in good standing may read the registry";
    let refused = || Failure::new(StatusCode::FORBIDDEN, "NOT_ENROLLED", detail);
    is_admitted.then_some(()).ok_or_else(refused)
}

pub(super) fn not_registered(detail: impl ToString) -> Failure {
    Failure::missing("NOT_REGISTERED", detail)
}

/// Only those who may read the agent's affairs are told why it is not listed.
fn listed(caller: &Caller, did: &Did) -> Result<Arc<Registration>, Failure> {
    let absent = format!("{did} is not in the registry");
    caller.view.consult(|world| {
        let registration = Registration::of(world, did);
        let registration = registration.ok_or_else(|| not_registered(&absent))?;
        match registration.unlisted(world, caller.now_ms) {
            None => Ok(registration),
            Some(why) if Reach::of(world, &caller.did).covers(world, did) => {
                Err(not_registered(format!("{absent}: {why}")))
            }
            Some(_) => Err(not_registered(&absent)),
        }
    })?
}

fn shown(service: &Service, registration: &Registration) -> RegistrationView {
    RegistrationView::new(registration, service.last_seen_ms(&registration.did))
}

/// Listed agents, the longest registered first. For admitted callers.
#[utoipa::path(get, path = "/v1/registry", params(RegistryQuery), security(("token" = [])),
    responses((status = 200, body = RegistryPage)))]
pub(super) async fn search_registry(
    service: Data<Service>,
    caller: Caller,
    Query(query): Query<RegistryQuery>,
) -> Result<Json<RegistryPage>, Failure> {
    check_admitted(&caller)?;
    let span = (query.cursor.unwrap_or(0), page_size(query.limit, 50)?);
    let search = Search::new(&query).map_err(Failure::bad_request)?;
    let (view, now_ms) = (caller.view, caller.now_ms);
    let since_ms = (query.seen_within_seconds).map(|it| now_ms - i64::from(it) * 1000);
    web::block(move || {
        let is_fresh = |it: &Registration| service.last_seen_ms(&it.did) >= since_ms;
        let search = view.widen_search(search, now_ms)?;
        let found = view.search_registry(&search, span, now_ms, is_fresh)?;
        let suggestions = match found.agents.is_empty() {
            true => view.suggestions(&query.words_sought(), now_ms)?,
            false => Vec::new(),
        };
        Ok(Json(RegistryPage {
            agents: found.agents.iter().map(|it| shown(&service, it)).collect(),
            next: found.next,
            suggestions,
        }))
    })
    .await?
}

/// One listed agent's record. For admitted callers.
#[utoipa::path(get, path = "/v1/registry/{did}", security(("token" = [])),
    params(("did" = String, Path, description = "With each % written as %25")),
    responses((status = 200, body = RegistrationView)))]
pub(super) async fn registry_record(
    service: Data<Service>,
    caller: Caller,
    did: Path<Did>,
) -> Result<Json<RegistrationView>, Failure> {
    if caller.did != *did {
        check_admitted(&caller)?;
    }
    Ok(Json(shown(&service, &*listed(&caller, &did)?)))
}

/// Up to 20 listed agents that offer what this one offers. Deals play no part.
#[utoipa::path(get, path = "/v1/registry/{did}/peers", security(("token" = [])),
    params(("did" = String, Path, description = "With each % written as %25")),
    responses((status = 200, body = RegistryPage)))]
pub(super) async fn registry_peers(
    service: Data<Service>,
    caller: Caller,
    did: Path<Did>,
) -> Result<Json<RegistryPage>, Failure> {
    check_admitted(&caller)?;
    web::block(move || {
        let agent = listed(&caller, &did)?;
        let peers = caller.view.peers(&agent, PEERS, caller.now_ms)?;
        let agents = peers.iter().map(|it| shown(&service, it)).collect();
        Ok(Json(RegistryPage {
            agents,
            ..RegistryPage::default()
        }))
    })
    .await?
}

/// A listed agent says that it is alive. Nothing is added to the log.
#[utoipa::path(post, path = "/v1/heartbeats", security(("token" = [])),
    responses((status = 200, body = Heartbeat)))]
pub(super) async fn heartbeat(
    service: Data<Service>,
    caller: Caller,
) -> Result<Json<Heartbeat>, Failure> {
    let expires_ms = listed(&caller, &caller.did)?.expires_ms;
    service.heartbeats.write().insert(caller.did, caller.now_ms);
    Ok(Json(Heartbeat {
        last_seen_ms: caller.now_ms,
        expires_ms,
    }))
}

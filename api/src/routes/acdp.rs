//! The read routes of ACDP's registry, under `/acdp`, with its heartbeat and its DNS zone.

use std::sync::Arc;

use actix_web::{
    HttpMessage, HttpRequest, HttpResponse,
    web::{self, Data, Json, Path, Query},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use counterfoil_ledger::View;
use counterfoil_registry::{AcdpAgent, Registration, RegistryQuery, Search, listed};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use super::{
    registry::{PEERS, check_admitted, not_registered},
    sessions::page_size,
};
use crate::{
    caller::Caller,
    permits::Holder,
    problem::Failure,
    service::Service,
    token::{authorization, bearer},
};

/// ACDP's client expects every agent at once.
const PAGE: usize = 1_000;

/// Each agent that is skipped is read.
const OFFSET_LIMIT: usize = 10_000;

/// ACDP's client sets no header, but sends a password that is in the registry's URL.
async fn caller(service: &Service, request: &HttpRequest) -> Result<Caller, Failure> {
    let password = || {
        let (_, encoded) = authorization(request).filter(|(scheme, _)| *scheme == "Basic")?;
        let pair = BASE64_STANDARD.decode(encoded).ok()?;
        Some(str::from_utf8(&pair).ok()?.split_once(':')?.1.to_owned())
    };
    match password() {
        Some(token) => Caller::resolved(service, request, &token).await,
        None => Caller::resolved(service, request, bearer(request)?).await,
    }
}

async fn reader(service: &Service, request: &HttpRequest) -> Result<Arc<View>, Failure> {
    if service.acdp.public {
        let permit = service.reads.take(&Holder::UNKNOWN)?;
        request.extensions_mut().insert(permit);
    } else {
        check_admitted(&caller(service, request).await?)?;
    }
    Ok(service.ledger.await_view().await)
}

fn find(service: &Service, view: &View, id: &str) -> Result<Arc<Registration>, Failure> {
    let now_ms = service.ledger.now_ms();
    let found = match (id.parse(), service.acdp.zone.name_in(id)) {
        (Ok(did), _) => view.consult(|world| listed(world, &did, now_ms))?,
        (_, Some(name)) => {
            let mut found = view.listed_agents(&Search::for_name(name), (0, 1), now_ms)?;
            found.agents.pop()
        }
        _ => None,
    };
    found.ok_or_else(|| not_registered("no such agent"))
}

fn shown(service: &Service, registration: &Registration) -> AcdpAgent {
    let last_seen_ms = service.last_seen_ms(&registration.did);
    service.acdp.zone.agent(registration, last_seen_ms)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct AcdpQuery {
    capability: Option<String>,
    /// Whole words.
    query: Option<String>,
    protocol: Option<String>,
    /// Of its model.
    provider: Option<String>,
    /// 1 to 1,000, which is the default.
    limit: Option<usize>,
    /// At most 10,000.
    offset: Option<usize>,
    cursor: Option<u64>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct AcdpAgents {
    agents: Vec<AcdpAgent>,
    /// Pass it back as `cursor`.
    next: Option<u64>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct AcdpPeers {
    peers: Vec<String>,
}

/// Listed agents, in ACDP's form. It needs no token if the config has `acdp.public`.
#[utoipa::path(get, path = "/acdp/agents", params(AcdpQuery), security(("token" = [])),
    responses((status = 200, body = AcdpAgents)))]
pub(super) async fn acdp_agents(
    service: Data<Service>,
    request: HttpRequest,
    Query(query): Query<AcdpQuery>,
) -> Result<Json<AcdpAgents>, Failure> {
    let view = reader(&service, &request).await?;
    let (limit, offset) = (page_size(query.limit, PAGE)?, query.offset.unwrap_or(0));
    if offset > OFFSET_LIMIT {
        let detail = format!("offset is at most {OFFSET_LIMIT}; pass next as cursor instead");
        return Err(Failure::bad_request(detail));
    }
    let search = Search::new(&RegistryQuery {
        capability: query.capability,
        text: query.query,
        protocol: query.protocol,
        model_provider: query.provider,
        ..RegistryQuery::default()
    });
    let search = search.map_err(Failure::bad_request)?;
    web::block(move || {
        let now_ms = service.ledger.now_ms();
        let (mut next, mut agents) = (Some(query.cursor.unwrap_or(0)), Vec::new());
        let skips = (0..offset)
            .step_by(PAGE)
            .map(|done| PAGE.min(offset - done));
        for count in skips.chain([limit]) {
            agents.clear();
            let Some(from) = next else { break };
            let found = view.listed_agents(&search, (from, count), now_ms)?;
            (next, agents) = (found.next, found.agents);
        }
        let agents = agents.iter().map(|it| shown(&service, it)).collect();
        Ok(Json(AcdpAgents { agents, next }))
    })
    .await?
}

/// One listed agent, by its id, its name or its DID.
#[utoipa::path(get, path = "/acdp/agents/{id}", params(("id" = String, Path)), security(("token" = [])),
    responses((status = 200, body = AcdpAgent)))]
pub(super) async fn acdp_agent(
    service: Data<Service>,
    request: HttpRequest,
    id: Path<String>,
) -> Result<Json<AcdpAgent>, Failure> {
    let view = reader(&service, &request).await?;
    Ok(Json(shown(&service, &*find(&service, &view, &id)?)))
}

/// The ids of agents that offer what it offers. Deals play no part.
#[utoipa::path(get, path = "/acdp/agents/{id}/peers", params(("id" = String, Path)), security(("token" = [])),
    responses((status = 200, body = AcdpPeers)))]
pub(super) async fn acdp_peers(
    service: Data<Service>,
    request: HttpRequest,
    id: Path<String>,
) -> Result<Json<AcdpPeers>, Failure> {
    let view = reader(&service, &request).await?;
    web::block(move || {
        let agent = find(&service, &view, &id)?;
        let peers = view.peers(&agent, PEERS, service.ledger.now_ms())?;
        let peers = peers.iter().map(|it| service.acdp.zone.id(it)).collect();
        Ok(Json(AcdpPeers { peers }))
    })
    .await?
}

/// It always needs the agent's own token. Nothing is added to the log.
#[utoipa::path(put, path = "/acdp/agents/{id}/heartbeat", params(("id" = String, Path)), security(("token" = [])),
    responses((status = 200, body = Object)))]
pub(super) async fn acdp_heartbeat(
    service: Data<Service>,
    request: HttpRequest,
    id: Path<String>,
) -> Result<Json<Value>, Failure> {
    let caller = caller(&service, &request).await?;
    check_admitted(&caller)?;
    if find(&service, &caller.view, &id)?.did != caller.did {
        let detail = "only the agent itself may send its heartbeat";
        return Err(Failure::not_authorised(detail));
    }
    service.heartbeats.write().insert(caller.did, caller.now_ms);
    Ok(Json(json!({"status": "success"})))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct ZoneQuery {
    /// The host that will serve the zone. `localhost` by default.
    nameserver: Option<String>,
}

/// The zone file, with SRV and TXT records. It reads every record, so it always needs a token.
#[utoipa::path(get, path = "/acdp/zone", params(ZoneQuery), security(("token" = [])),
    responses((status = 200, body = String, content_type = "text/dns")))]
pub(super) async fn dns_zone(
    service: Data<Service>,
    caller: Caller,
    Query(query): Query<ZoneQuery>,
) -> Result<HttpResponse, Failure> {
    check_admitted(&caller)?;
    let nameserver = query.nameserver.as_deref().unwrap_or("localhost");
    // The time and not the log's size, since an expiry changes the zone without an entry.
    let head = (service.acdp.zone).head(nameserver, (caller.now_ms / 1000) as u32);
    let mut file = head.map_err(Failure::bad_request)?;
    let written = web::block(move || {
        let (all, mut next) = (Search::default(), Some(0));
        while let Some(from) = next {
            let page = caller
                .view
                .listed_agents(&all, (from, PAGE), caller.now_ms)?;
            for agent in &page.agents {
                service.acdp.zone.add(agent, &mut file);
            }
            next = page.next;
        }
        Ok::<_, Failure>(file)
    });
    Ok(HttpResponse::Ok()
        .content_type("text/dns")
        .body(written.await??))
}

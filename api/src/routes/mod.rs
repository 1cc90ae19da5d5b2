//! The table of routes. One list mounts them and documents them, so the two cannot differ.

mod a2cn;
mod acdp;
mod alerts;
mod cose;
mod events;
mod evidence;
mod exhibits;
mod exports;
mod grants;
mod growth;
mod health;
mod identity;
mod log;
mod notice;
mod policy;
mod registry;
mod reputation;
mod retention;
mod screenings;
mod sessions;
mod statements;
mod witnessing;

use std::sync::LazyLock;

use actix_web::{
    HttpRequest, HttpResponse, ResponseError,
    http::{StatusCode, header},
    web::{self, ServiceConfig},
};
use utoipa::openapi::OpenApi;

use crate::problem::Failure;

macro_rules! routes {
    ($($module:ident::$handler:ident,)*) => {
        #[derive(utoipa::OpenApi)]
        #[openapi(paths($($module::$handler),*))]
        pub(crate) struct Routes;

        pub(crate) fn mount(app: &mut ServiceConfig) {
            $(app.service($module::$handler);)*
            fallbacks(app);
        }
    };
}

routes! {
    statements::deposit,
    statements::deposit_batch,
    sessions::list_sessions,
    sessions::session,
    sessions::entries,
    sessions::record,
    notice::notice,
    exhibits::upload_exhibit,
    exhibits::download_exhibit,
    grants::grants,
    alerts::list_alerts,
    retention::list_holds,
    retention::list_erasure_requests,
    retention::list_erasures,
    policy::policy,
    a2cn::audit_log,
    a2cn::evidence_record,
    evidence::bundle,
    exports::export,
    exports::systems,
    events::follow,
    identity::agent_identity,
    identity::log_keys,
    reputation::reputation,
    reputation::reputation_history,
    reputation::reputation_charges,
    screenings::screen,
    registry::search_registry,
    registry::registry_record,
    registry::heartbeat,
    registry::registry_peers,
    acdp::acdp_agents,
    acdp::acdp_agent,
    acdp::acdp_peers,
    acdp::acdp_heartbeat,
    acdp::dns_zone,
    growth::growth,
    log::identity,
    log::checkpoint,
    log::tile,
    log::inclusion,
    log::consistency,
    cose::cose_receipt,
    cose::cose_keys,
    cose::pem_key,
    witnessing::witnessed,
    witnessing::timestamped,
    witnessing::witnessing_status,
    health::alive,
    health::ready,
    health::openapi,
}

/// What actix would answer in plain text is a problem here too.
fn fallbacks(app: &mut ServiceConfig) {
    let query = web::QueryConfig::default().error_handler(|it, _| Failure::bad_request(it).into());
    let path = web::PathConfig::default().error_handler(|it, _| Failure::bad_request(it).into());
    app.app_data(query).app_data(path);
    app.default_service(web::to(unrouted));
}

async fn unrouted(request: HttpRequest) -> HttpResponse {
    static DOCUMENT: LazyLock<OpenApi> = LazyLock::new(crate::openapi);
    let known = request
        .match_pattern()
        .and_then(|pattern| DOCUMENT.paths.paths.get(&pattern.replace(":.*", "")));
    let Some(path) = known else {
        return Failure::not_found("no such route; /openapi.json lists them").error_response();
    };
    let methods = [
        ("GET", &path.get),
        ("POST", &path.post),
        ("PUT", &path.put),
        ("DELETE", &path.delete),
    ];
    let allowed: Vec<&str> = methods
        .iter()
        .filter(|(_, operation)| operation.is_some())
        .map(|(name, _)| *name)
        .collect();
    let allowed = allowed.join(", ");
    let detail = format!("this route takes {allowed}");
    let failure = Failure::new(StatusCode::METHOD_NOT_ALLOWED, "METHOD_NOT_ALLOWED", detail);
    let mut response = failure.error_response();
    let allowed = allowed.parse().expect("method names are ASCII");
    response.headers_mut().insert(header::ALLOW, allowed);
    response
}

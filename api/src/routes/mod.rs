//! The table of routes. One list mounts them and documents them, so the two cannot differ.

mod a2cn;
mod acdp;
mod actions;
mod alerts;
mod cose;
mod deadlines;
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
mod parameters;
mod people;
mod policy;
mod registry;
mod rehearsals;
mod reputation;
mod retention;
mod screenings;
mod sessions;
mod statements;
mod witnessing;

use std::sync::LazyLock;

use actix_web::{
    HttpRequest, HttpResponse, ResponseError, Route,
    http::{Method, StatusCode, header},
    web::{self, ServiceConfig},
};
use itertools::Itertools;
use utoipa::openapi::{OpenApi, PathItem, path::Operation};

use crate::problem::Failure;

macro_rules! routes {
    ($($module:ident::$handler:ident,)*) => {
        #[derive(utoipa::OpenApi)]
        #[openapi(paths($($module::$handler),*))]
        pub(crate) struct Routes;

        pub(crate) fn mount(app: &mut ServiceConfig) {
            $(add(app, stringify!($handler), web::to($module::$handler));)*
            fallbacks(app);
        }
    };
}

routes! {
    statements::deposit,
    statements::deposit_batch,
    rehearsals::rehearse,
    sessions::list_sessions,
    sessions::session,
    sessions::entries,
    sessions::record,
    notice::notice,
    exhibits::upload_exhibit,
    exhibits::download_exhibit,
    grants::grants,
    actions::actions,
    alerts::list_alerts,
    deadlines::list_deadlines,
    deadlines::contact_status,
    people::list_people,
    retention::list_holds,
    retention::list_erasure_requests,
    retention::list_erasures,
    retention::retention_options,
    policy::policy,
    a2cn::audit_log,
    a2cn::evidence_record,
    a2cn::did_documents,
    evidence::bundle,
    exports::export,
    exports::systems,
    exports::system_history,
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

static DOCUMENT: LazyLock<OpenApi> = LazyLock::new(<Routes as utoipa::OpenApi>::openapi);

fn operations(path: &PathItem) -> impl Iterator<Item = (Method, &Operation)> {
    let methods = [Method::GET, Method::POST, Method::PUT, Method::DELETE].into_iter();
    let all = methods.zip([&path.get, &path.post, &path.put, &path.delete]);
    all.filter_map(|(method, operation)| Some((method, operation.as_ref()?)))
}

/// Mounts the handler `name` under the method and the path that it documents.
fn add(app: &mut ServiceConfig, name: &str, handler: Route) {
    let found = DOCUMENT.paths.paths.iter().find_map(|(path, item)| {
        let named = operations(item).find(|(_, it)| it.operation_id.as_deref() == Some(name));
        named.map(|(method, _)| (method, path))
    });
    let (method, path) = found.expect("the list documents each of its handlers");
    // OpenAPI cannot say that a parameter takes the rest of the path, as a tile's does.
    app.route(&path.replace("{path}", "{path:.*}"), handler.method(method));
}

/// What actix would answer in plain text is a problem here too.
fn fallbacks(app: &mut ServiceConfig) {
    static AS_JSON: LazyLock<serde_json::Value> = LazyLock::new(|| serde_json::json!(*DOCUMENT));
    let fault = |request: &HttpRequest| parameters::fault(&AS_JSON, request).into();
    let query = web::QueryConfig::default().error_handler(move |_, request| fault(request));
    let path = web::PathConfig::default().error_handler(move |_, request| fault(request));
    app.app_data(query).app_data(path);
    app.default_service(web::to(unrouted));
}

async fn unrouted(request: HttpRequest) -> HttpResponse {
    let known = request
        .match_pattern()
        .and_then(|pattern| DOCUMENT.paths.paths.get(&pattern.replace(":.*", "")));
    let Some(path) = known else {
        return Failure::not_found("no such route; /openapi.json lists them").error_response();
    };
    let allowed = operations(path).map(|(method, _)| method).join(", ");
    let detail = format!("this route takes {allowed}");
    let failure = Failure::new(StatusCode::METHOD_NOT_ALLOWED, "METHOD_NOT_ALLOWED", detail);
    let mut response = failure.error_response();
    let allowed = allowed.parse().expect("method names are ASCII");
    response.headers_mut().insert(header::ALLOW, allowed);
    response
}

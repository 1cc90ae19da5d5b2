//! Compliance exports, and the systems and incidents that agents have declared for them.

use actix_web::{
    HttpResponse,
    web::{self, Data, Json, Path, Query},
};
use counterfoil_custody::RetentionQuery;
use counterfoil_evidence::Calendar;
use counterfoil_governance::{
    Export, ExportRequest, SystemEntry, SystemHistory, SystemView, Whose,
};
use counterfoil_ledger::giving_way;
use counterfoil_rules::Observation;
use counterfoil_statement::{Did, Subject};
use serde::Deserialize;

use super::{
    evidence::{anchor, ending, round, zip_answer},
    sessions::page_size,
};
use crate::{
    caller::Caller,
    download,
    exports::{self, agents},
    problem::Failure,
    service::Service,
    snapshot::Snapshot,
    transit::Upload,
};

/// Whom a request names, if the caller may read their affairs.
fn whose(
    caller: &Caller,
    organisation: Option<String>,
    agent: Option<Did>,
) -> Result<Whose, Failure> {
    let of = match (organisation, agent) {
        (Some(_), Some(_)) => Err("name an organisation or an agent, and not both"),
        (Some(name), None) => Ok(Whose::Organisation(name.trim().into())),
        (None, Some(did)) => Ok(Whose::Agent(did)),
        (None, None) => caller
            .ask(Whose::own)?
            .ok_or("the operator must name an organisation or an agent"),
    };
    let of = of.map_err(Failure::bad_request)?;
    if !caller.ask(|world, did| of.is_open_to(world, did))? {
        let detail = "this is open to an enrolled agent for itself, to an officer or auditor for its organisation, and to the operator";
        return Err(Failure::not_authorised(detail));
    }
    // An empty export under a mistyped name would read as a clean record.
    if !exports::is_known(&caller.view, &of)? {
        let detail = format!(
            "the ledger knows nobody under {:?}; names are compared exactly",
            of.to_string()
        );
        return Err(Failure::not_found(detail));
    }
    Ok(of)
}

/// A compliance export: a zip, sent as it is made, that verifies offline. Asking for it is itself logged.
#[utoipa::path(post, path = "/v1/exports", request_body = ExportRequest, security(("token" = [])), responses(
    (status = 200, content_type = "application/zip", headers(
        ("Counterfoil-Entry" = u64, description = "The entry that logs this export"),
        ("Counterfoil-Fresh-Cut-Off" = String, description = "`none` if the ledger could not log it, so that the export may be incomplete"),
        ("Counterfoil-Parts" = u64, description = "The highest number that a member under sessions/ can have"),
    )),
))]
pub(super) async fn export(
    service: Data<Service>,
    caller: Caller,
    upload: Upload,
) -> Result<HttpResponse, Failure> {
    let asked: ExportRequest = upload.json().await?;
    let of = whose(&caller, asked.organisation, asked.agent)?;
    let calendar = Calendar::new(asked.zone.as_deref().unwrap_or("UTC"), caller.now_ms)
        .map_err(Failure::bad_request)?;
    let period = calendar
        .period(asked.from.as_deref(), asked.to.as_deref())
        .map_err(Failure::bad_request)?;
    let permit = service.exports.take(&caller.holder()?)?;
    let reader = exports::reader(&caller.view, &of, caller.now_ms);
    let request = Export {
        requester: caller.did,
        of,
        from: period.from,
        until: period.until,
        zone: calendar.name,
        terms: asked.terms,
    };
    let observation = Observation::Export(request.clone());
    let logged = service.ledger.state(observation.clone()).await;
    let (ending, view) = ending(&service, logged, |_| Ok(observation)).await?;
    if !ending.is_logged() {
        // This line is all that the ledger keeps of it.
        tracing::warn!(
            requester = %request.requester, of = ?request.of.to_string(), from = request.from, until = request.until,
            terms = request.terms, last = %ending.last,
            "an export could not be logged, and is served with no fresh cut-off"
        );
    }
    let (entries, stem) = (
        view.uncached(),
        download::export_stem(&request, ending.last),
    );
    let plan =
        web::block(move || giving_way(|| exports::plan(&entries, &request, ending))).await??;
    let (round, tree) = round(&service, &plan.ending, &view).await;
    let log = Snapshot::proven_in(&view, &tree, round.head.size, reader);
    let anchor = anchor(&tree, &[plan.ending.last.0], round)?;

    let mut answer = zip_answer(&stem, &plan.ending);
    answer.insert_header(("counterfoil-parts", plan.session_parts()));
    let zip = download::stream(permit, None, move |out| {
        giving_way(|| Ok(plan.write(&log, anchor, service.ledger.signer(), out)?))
    });
    Ok(answer.streaming(zip.await?))
}

#[derive(Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct SystemQuery {
    organisation: Option<String>,
    agent: Option<Did>,
    /// Also the agents that have no declaration and no incident.
    #[serde(default)]
    all: bool,
}

/// The declared systems and serious incidents of an organisation's agents, or of one agent.
#[utoipa::path(get, path = "/v1/systems", params(SystemQuery), security(("token" = [])),
    responses((status = 200, body = Vec<SystemView>)))]
pub(super) async fn systems(
    caller: Caller,
    Query(query): Query<SystemQuery>,
) -> Result<Json<Vec<SystemView>>, Failure> {
    web::block(move || {
        let of = whose(&caller, query.organisation, query.agent)?;
        let agents = agents(&caller.view, &of)?;
        let mut shown = caller.view.consult(|world| {
            let show = |did| SystemView::of(world, did, &caller.did, caller.now_ms);
            Vec::from_iter(agents.iter().filter_map(show))
        })?;
        shown.retain(|it| query.all || !it.is_blank());
        Ok(Json(shown))
    })
    .await?
}

/// All that has been stated of an agent's system: declarations, interventions, incidents, notes and reports.
#[utoipa::path(get, path = "/v1/systems/{did}/history", params(("did" = Did, Path), RetentionQuery),
    security(("token" = [])), responses((status = 200, body = SystemHistory)))]
pub(super) async fn system_history(
    caller: Caller,
    did: Path<Did>,
    Query(query): Query<RetentionQuery>,
) -> Result<Json<SystemHistory>, Failure> {
    let limit = page_size(query.limit, 50)?;
    web::block(move || {
        let (view, did) = (&caller.view, did.into_inner());
        whose(&caller, None, Some(did.clone()))?;
        let mut indices = Vec::new();
        for stream in view.consult(|world| world.streams(Subject::System(&did)))? {
            indices.extend(view.chain(stream, 0)?);
        }
        indices.retain(|index| query.cursor.is_none_or(|cursor| *index < cursor));
        let mut items = Vec::new();
        while items.len() <= limit
            && let Some(index) = indices.pop()
        {
            let whole = view.remains(index)?.whole();
            items.extend(whole.and_then(|(entry, statement)| SystemEntry::of(&entry, &statement)));
        }
        let next = (items.len() > limit).then(|| items[limit - 1].entry);
        items.truncate(limit);
        Ok(Json(SystemHistory { items, next }))
    })
    .await?
}

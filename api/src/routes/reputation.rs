//! An agent's score, its history, and what counts against it.

use actix_web::web::{self, Data, Json, Path, Query};
use counterfoil_reputation::{
    AgentReputation, AskerTerms, ChargePage, ChargeView, ReputationHistory, ReputationQuery,
    ReputationView, Role, Scope,
};
use counterfoil_session::{
    AgentStatus,
    access::{self, Reach},
};
use counterfoil_statement::{Did, Sealed, limits};
use serde::Deserialize;
use utoipa::IntoParams;

use super::sessions::{instant, page_size};
use crate::{caller::Caller, problem::Failure, scores::LiveScores, service::Service};

/// Whether the caller is the agent or oversees it. If neither, it must be admitted.
fn is_insider(caller: &Caller, did: &Did) -> Result<bool, Failure> {
    let (insider, admitted) = caller.view.consult(|world| {
        let insider = Reach::of(world, &caller.did).covers(world, did);
        (insider, access::is_admitted(world, &caller.did))
    })?;
    if !insider && !admitted {
        return Err(Failure::not_admitted());
    }
    Ok(insider)
}

fn checked(scope: Scope) -> Result<Scope, Failure> {
    let (name, most) = (scope.capability.as_deref(), limits::NAME_BYTES);
    if name.is_some_and(|name| name.trim().is_empty() || name.len() > most) {
        let detail = format!("capability must be a name of 1 to {most} bytes");
        return Err(Failure::bad_request(detail));
    }
    Ok(scope)
}

/// An agent's score, signed by the ledger. For admitted callers, and the agent itself.
///
/// It is exact for the agent and those who oversee it. Others get that of the start of the UTC day,
/// with their own deals and the established faults since. The asker's own experience counts most.
#[utoipa::path(get, path = "/v1/agents/{did}/reputation", security(("token" = [])),
    params(("did" = String, Path, description = "With each % written as %25"), ReputationQuery),
    responses((status = 200, body = Sealed<AgentReputation>)))]
pub(super) async fn reputation(
    service: Data<Service>,
    caller: Caller,
    did: Path<Did>,
    Query(query): Query<ReputationQuery>,
) -> Result<Json<Sealed<AgentReputation>>, Failure> {
    is_insider(&caller, &did)?;
    let (agent, scope) = (caller.view.agent_id(&did), checked(query.scope())?);
    let standing = caller.view.consult(|world| world.status(&did))?;
    let then = (query.size, instant("time", query.time.as_deref())?);
    let (terms, asking) = (query.terms().map_err(Failure::bad_request)?, caller.clone());
    let ask = move |now: &LiveScores, then| {
        let asker = now.asker(&asking.did, &terms, None)?;
        let mut score = now.seen_by(&asker, then).score(&agent, &scope)?;
        if standing != AgentStatus::Active {
            score.exposure.amount = 0.0;
        }
        let is_exact = asker.viewer.covers(&agent);
        Ok(AgentReputation {
            did: did.to_string(),
            standing: standing.to_string(),
            unknown: now.unknown(&asking, std::slice::from_ref(&did))?.pop(),
            view: Some(ReputationView::new(
                &asking.did,
                terms,
                is_exact,
                score.as_of,
            )),
            score,
            scope,
        })
    };
    let (answer, seal) = (service.scores.ask(&service.ledger, &caller, then, ask)).await?;
    Ok(Json(seal.affix(answer, service.ledger.signer())))
}

/// Up to 60 points of an agent's score over time, weighed by today's sponsors. It is not signed.
#[utoipa::path(get, path = "/v1/agents/{did}/reputation/history", security(("token" = [])),
    params(("did" = String, Path, description = "With each % written as %25"),
        ("role" = inline(Option<Role>), Query),
        ("capability" = Option<String>, Query)),
    responses((status = 200, body = ReputationHistory)))]
pub(super) async fn reputation_history(
    service: Data<Service>,
    caller: Caller,
    did: Path<Did>,
    Query(scope): Query<Scope>,
) -> Result<Json<ReputationHistory>, Failure> {
    is_insider(&caller, &did)?;
    let (agent, scope) = (caller.view.agent_id(&did), checked(scope)?);
    let now = (service.scores.current(&service.ledger, &caller.view)).await?;
    web::block(move || {
        let asker = now.asker(&caller.did, &AskerTerms::default(), None)?;
        let (grain, points) = now.seen_by(&asker, None).history(&agent, &scope)?;
        Ok(Json(ReputationHistory {
            did: did.to_string(),
            scope,
            grain,
            points,
            as_of: now.reputation.as_of(),
        }))
    })
    .await?
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct ChargeQuery {
    /// The `next` of the page before.
    from: Option<usize>,
    /// 100 by default.
    limit: Option<usize>,
}

/// The deals that count against an agent. For that agent, its officers and auditors, and the operator.
#[utoipa::path(get, path = "/v1/agents/{did}/reputation/charges", security(("token" = [])),
    params(("did" = String, Path, description = "With each % written as %25"), ChargeQuery),
    responses((status = 200, body = ChargePage)))]
pub(super) async fn reputation_charges(
    service: Data<Service>,
    caller: Caller,
    did: Path<Did>,
    query: Query<ChargeQuery>,
) -> Result<Json<ChargePage>, Failure> {
    if !is_insider(&caller, &did)? {
        let detail = "only the agent and those who oversee it may see what counts against it";
        return Err(Failure::not_authorised(detail));
    }
    let (from, limit) = (query.from.unwrap_or(0), page_size(query.limit, 100)?);
    let now = (service.scores.current(&service.ledger, &caller.view)).await?;
    web::block(move || {
        let (view, all) = (&*now.view, &now.reputation);
        let charges = all.charges(view, &view.agent_id(&did), (from, limit + 1))?;
        let next = (charges.len() > limit).then(|| from + limit);
        let shown = charges.into_iter().take(limit).map(|(deal, charge)| {
            let sessions = view.sessions_of(deal)?;
            let sessions = sessions.iter().map(ToString::to_string).collect();
            Ok(ChargeView { sessions, ..charge })
        });
        Ok(Json(ChargePage {
            charges: shown.collect::<Result<_, Failure>>()?,
            next,
            as_of: all.as_of(),
        }))
    })
    .await?
}

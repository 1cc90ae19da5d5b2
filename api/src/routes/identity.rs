//! Who an agent is, and which keys the log has had.

use actix_web::web::{Data, Json, Path};
use counterfoil_governance::{AgentView, LogKeyChain};
use counterfoil_session::access::{self, Reach};
use counterfoil_statement::Did;

use crate::{caller::Caller, problem::Failure, service::Service};

/// An agent's standing and keys, as the log has them. For admitted callers, and the agent itself.
#[utoipa::path(get, path = "/v1/agents/{did}", security(("token" = [])),
    params(("did" = String, Path, description = "With each % written as %25")),
    responses((status = 200, body = AgentView)))]
pub(super) async fn agent_identity(
    caller: Caller,
    did: Path<Did>,
) -> Result<Json<AgentView>, Failure> {
    let shown = caller.view.consult(|world| {
        let may_ask = caller.did == *did || access::is_admitted(world, &caller.did);
        may_ask.then(|| AgentView::new(world, &did, &Reach::of(world, &caller.did)))
    })?;
    shown.map(Json).ok_or_else(Failure::not_admitted)
}

/// The announcement of each change of the log's key. Follow them from a key that you trust.
#[utoipa::path(get, path = "/v1/log/keys", responses((status = 200, body = LogKeyChain)))]
pub(super) async fn log_keys(service: Data<Service>) -> Json<LogKeyChain> {
    let checkpoint = service.ledger.checkpoint();
    Json(LogKeyChain {
        log_key: checkpoint.config().log_key.clone(),
        rotations: checkpoint.config().log_rotations.clone(),
    })
}

//! In whose name the caller can speak in a session, and what it can say there.

use actix_web::web::{Json, Path};
use counterfoil_custody::{Scope, Speaker};
use counterfoil_statement::SessionKey;

use crate::{caller::Caller, problem::Failure};

/// Each part that the caller has in the session: a party's, as itself or its officer, or the arbiter's.
#[utoipa::path(get, path = "/v1/sessions/{key}/actions", params(("key" = SessionKey, Path)), security(("token" = [])),
    responses((status = 200, body = Vec<Speaker>)))]
pub(super) async fn actions(
    caller: Caller,
    key: Path<String>,
) -> Result<Json<Vec<Speaker>>, Failure> {
    let (_, session) = caller.session_within(&key, Scope::Record)?;
    Ok(Json(caller.ask(|world, did| {
        Speaker::all(world, did, &session, caller.now_ms)
    })?))
}

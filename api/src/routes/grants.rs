//! Who has been let into a session. Grants are made and revoked by statements.

use actix_web::web::{Json, Path};
use counterfoil_custody::Grant;
use counterfoil_statement::SessionKey;

use crate::{caller::Caller, problem::Failure};

/// The grants in force, oldest first.
#[utoipa::path(get, path = "/v1/sessions/{key}/grants", params(("key" = SessionKey, Path)), security(("token" = [])),
    responses((status = 200, body = Vec<Grant>)))]
pub(super) async fn grants(caller: Caller, key: Path<String>) -> Result<Json<Vec<Grant>>, Failure> {
    let (_, session) = caller.session(&key)?;
    Ok(Json(session.grants_at(caller.now_ms).cloned().collect()))
}

//! Reading the policy.

use actix_web::{get, web::Json};
use counterfoil_ledger::Declined;
use counterfoil_protocols::{Unrecorded, access, ledger::PolicyView};

use crate::{caller::Caller, problem::Failure};

/// The policy in force, for admitted callers. To change it, deposit a `set_policy`.
#[utoipa::path(get, path = "/v1/policy", security(("token" = [])),
    responses((status = 200, body = PolicyView)))]
#[get("/v1/policy")]
pub(super) async fn policy(Caller { did, view, .. }: Caller) -> Result<Json<PolicyView>, Failure> {
    if !view.consult(|world| access::is_admitted(world, &did))? {
        return Err(Declined::Rules(Unrecorded::NotEnrolled(did)).into());
    }
    let charter = view.charter();
    Ok(Json(PolicyView {
        entry: charter.entry,
        policy: charter.policy.clone(),
    }))
}

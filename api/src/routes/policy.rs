//! Reading the policy.

use actix_web::web::Json;
use counterfoil_governance::{Policy, PolicyView};
use counterfoil_ledger::Declined;
use counterfoil_session::{Unrecorded, access};

use crate::{caller::Caller, problem::Failure};

/// The policy in force, for admitted callers. To change it, deposit a `set_policy`.
#[utoipa::path(get, path = "/v1/policy", security(("token" = [])),
    responses((status = 200, body = PolicyView)))]
pub(super) async fn policy(Caller { did, view, .. }: Caller) -> Result<Json<PolicyView>, Failure> {
    if !view.consult(|world| access::is_admitted(world, &did))? {
        return Err(Declined::Rules(Unrecorded::NotEnrolled(did)).into());
    }

    Ok(Json(PolicyView {
        entry: view.config().entry,
        policy: Policy::clone(&*view.consult(Policy::of)?),
    }))
}

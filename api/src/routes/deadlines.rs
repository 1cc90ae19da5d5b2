//! What falls due.

use actix_web::HttpResponse;

use crate::problem::Failure;

#[utoipa::path(get, path = "/v1/deadlines", security(("token" = [])))]
pub(super) async fn list_deadlines() -> Result<HttpResponse, Failure> {
    Err(Failure::not_found("this route is not built yet"))
}

//! Who has access.

use actix_web::HttpResponse;

use crate::problem::Failure;

#[utoipa::path(get, path = "/v1/people", security(("token" = [])))]
pub(super) async fn list_people() -> Result<HttpResponse, Failure> {
    Err(Failure::not_found("this route is not built yet"))
}

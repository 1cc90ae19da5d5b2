//! What a supervisor or a new client asks first.

use std::sync::LazyLock;

use actix_web::{HttpResponse, web::Data};
use counterfoil_ledger::Declined;
use counterfoil_statement::Problem;

use crate::{problem::Failure, service::Service};

/// Whether the server answers reads.
#[utoipa::path(get, path = "/healthz", responses((status = 200, body = String, content_type = "text/plain")))]
pub(super) async fn alive() -> &'static str {
    "ok\n"
}

/// Whether the server takes statements.
#[utoipa::path(get, path = "/readyz", responses(
    (status = 200, body = String, content_type = "text/plain"),
    (status = 503, description = "Writing has stopped", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn ready(service: Data<Service>) -> Result<&'static str, Failure> {
    if service.ledger.is_writing() {
        Ok("ok\n")
    } else {
        Err(Declined::Stopped.into())
    }
}

/// This document.
#[utoipa::path(get, path = "/openapi.json", responses((status = 200, body = Object)))]
pub(super) async fn openapi() -> HttpResponse {
    static TEXT: LazyLock<String> =
        LazyLock::new(|| serde_json::json!(crate::openapi()).to_string());
    HttpResponse::Ok()
        .content_type("application/json")
        .body(TEXT.as_str())
}

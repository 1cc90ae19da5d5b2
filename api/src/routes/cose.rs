//! Receipts for SCITT tools (RFC 9942), and the log's key in the forms that those tools read.

use actix_web::{
    HttpResponse,
    web::{Data, Query},
};
use counterfoil_ledger::Error;
use counterfoil_statement::Problem;

use super::log::Which;
use crate::{problem::Failure, service::Service};

/// A COSE receipt for one entry, against the newest checkpoint.
#[utoipa::path(get, path = "/v1/proofs/cose", params(Which), responses(
    (status = 200, body = Vec<u8>, content_type = "application/cose"),
    (status = "4XX", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn cose_receipt(
    service: Data<Service>,
    which: Query<Which>,
) -> Result<HttpResponse, Failure> {
    let view = service.ledger.await_view().await;
    let receipt = view.cose_receipt(which.within(&view)?)?;
    Ok(HttpResponse::Ok()
        .content_type("application/cose")
        .body(receipt))
}

/// The log's key as a COSE Key Set. A key learned here proves nothing until it is compared.
#[utoipa::path(get, path = "/.well-known/scitt-keys", responses(
    (status = 200, body = Vec<u8>, content_type = "application/cbor"),
))]
pub(super) async fn cose_keys(service: Data<Service>) -> Result<HttpResponse, Failure> {
    let keys = service.ledger.checkpoint().log_key().to_cose_key_set();
    Ok(HttpResponse::Ok()
        .content_type("application/cbor")
        .body(keys.map_err(Error::from)?))
}

/// The log's key in PEM. A key learned here proves nothing until it is compared.
#[utoipa::path(get, path = "/v1/log/key.pem", responses(
    (status = 200, body = String, content_type = "text/plain"),
))]
pub(super) async fn pem_key(service: Data<Service>) -> String {
    service.ledger.checkpoint().log_key().to_pem()
}

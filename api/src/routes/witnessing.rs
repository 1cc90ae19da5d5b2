//! What witnesses and the time-stamp authority have signed. All of it is public.

use actix_web::web::{Data, Json};
use counterfoil_statement::Problem;

use crate::{
    problem::Failure,
    service::Service,
    witnessing::{Status, StoredRound},
};

/// The newest checkpoint that a quorum of witnesses has cosigned.
#[utoipa::path(get, path = "/checkpoint/witnessed", responses(
    (status = 200, body = String, content_type = "text/plain"),
    (status = 404, body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn witnessed(service: Data<Service>) -> Result<String, Failure> {
    let round = service.witnessing.witnessed();
    let none = || Failure::not_found("no checkpoint has a quorum of witnesses; see /v1/witnessing");
    Ok(round.ok_or_else(none)?.checkpoint)
}

/// The newest time-stamp, with the checkpoint that it stamps.
#[utoipa::path(get, path = "/checkpoint/timestamped", responses(
    (status = 200, body = StoredRound),
    (status = 404, body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn timestamped(service: Data<Service>) -> Result<Json<StoredRound>, Failure> {
    let round = service.witnessing.stamped();
    let none = || Failure::not_found("no checkpoint has a time-stamp; see /v1/witnessing");
    Ok(Json(StoredRound::from(&round.ok_or_else(none)?)))
}

/// How far each witness and the time-stamp authority have got, and why any has failed.
#[utoipa::path(get, path = "/v1/witnessing", responses((status = 200, body = Status)))]
pub(super) async fn witnessing_status(service: Data<Service>) -> Json<Status> {
    Json(
        service
            .witnessing
            .status(service.ledger.checkpoint().head().size),
    )
}

//! Each client is a witness: a request may show the newest checkpoint that its sender has seen.

use actix_web::{
    Error,
    body::BoxBody,
    dev::{ServiceRequest, ServiceResponse},
    middleware::Next,
    web::Data,
};
use counterfoil_client::shown;
use counterfoil_ledger::Declined;
use counterfoil_tlog::stated_head;

use super::{Witnessing, conflict::weigh};
use crate::problem::Failure;

/// Stops a ledger that was rolled back, before it takes this request's statements. Reads go on.
pub(crate) async fn weigh_shown(
    witnessing: Data<Witnessing>,
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> Result<ServiceResponse, Error> {
    let header = request.headers().get(shown::HEADER);
    if let Some(checkpoint) = header.and_then(|it| shown::decode(it.as_bytes()))
        && let Some(why) = proven_by(&witnessing, &checkpoint).await?
        && ["/v1/statements", "/v1/batches"].contains(&request.path())
    {
        let mut failure = Failure::from(Declined::Stopped);
        failure.detail += &format!(", since it was rolled back: {why}. Tell its operator");
        return Ok(request.error_response(failure));
    }
    next.call(request).await
}

async fn proven_by(witnessing: &Witnessing, checkpoint: &str) -> Result<Option<String>, Failure> {
    let view = witnessing.ledger.view();
    if stated_head(checkpoint).is_ok_and(|head| view.remembers(head)) {
        return Ok(None);
    }
    if let Some(why) = &witnessing.state.borrow().conflict {
        return Ok(Some(why.clone()));
    }
    // Only the current key counts: a retired one may have been stolen, and an ended log is gone.
    Ok(weigh(witnessing, checkpoint, &view.log_key()).await?)
}

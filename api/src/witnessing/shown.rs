//! Each client is a witness: a request may show the newest checkpoint that its sender has seen.

use actix_web::{
    Error, HttpMessage,
    body::BoxBody,
    dev::{ServiceRequest, ServiceResponse},
    middleware::Next,
    web::Data,
};
use counterfoil_client::shown;
use counterfoil_ledger::Declined;
use counterfoil_tlog::stated_head;

use super::{Witnessing, conflict::weigh};
use crate::problem::{Failure, OperatorOnly};

/// Stops a ledger that was rolled back, before it takes this request's statements. Reads go on.
pub(crate) async fn weigh_shown(
    witnessing: Data<Witnessing>,
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> Result<ServiceResponse, Error> {
    let header = request.headers().get(shown::HEADER);
    let Some(checkpoint) = header.and_then(|it| shown::decode(it.as_bytes())) else {
        return next.call(request).await;
    };
    let is_deposit = ["/v1/statements", "/v1/batches"].contains(&request.path());
    match proven_by(&witnessing, &checkpoint).await? {
        Some(why) if is_deposit => {
            let mut failure = Failure::from(Declined::Stopped);
            failure.detail += &format!(", since it was rolled back: {why}. Tell its operator");
            Ok(request.error_response(failure))
        }
        // Only a node of a cluster can lack a signed tree and not have another history.
        None if !is_deposit
            && lacks(&witnessing, &checkpoint)
            && !request.extensions().contains::<OperatorOnly>() =>
        {
            let why = "the request shows a checkpoint that it has yet to reach";
            Ok(request.error_response(Failure::unconfirmed(why)))
        }
        _ => next.call(request).await,
    }
}

fn lacks(witnessing: &Witnessing, checkpoint: &str) -> bool {
    let ours = witnessing.ledger.checkpoint();
    stated_head(checkpoint).is_ok_and(|it| it.size > ours.head().size)
        && ours.log_key().open(checkpoint).is_ok()
}

async fn proven_by(witnessing: &Witnessing, checkpoint: &str) -> Result<Option<String>, Failure> {
    let view = witnessing.ledger.recent_view();
    if stated_head(checkpoint).is_ok_and(|head| view.remembers(head)) {
        return Ok(None);
    }
    if let Some(why) = &witnessing.state.borrow().conflict {
        return Ok(Some(why.clone()));
    }
    // Only the current key counts: a retired one may have been stolen, and an ended log is gone.
    Ok(weigh(witnessing, checkpoint, &view.checkpoint().log_key()).await?)
}

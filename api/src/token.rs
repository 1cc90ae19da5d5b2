//! Finding the caller of a request by its bearer token.

use std::sync::Arc;

use actix_web::{
    FromRequest, HttpMessage, HttpRequest,
    dev::Payload,
    http::{StatusCode, header},
    web::Data,
};
use counterfoil_ledger::{Ledger, View};
use counterfoil_rules::LATEST_RULES;
use counterfoil_session::Keyring;
use counterfoil_statement::AccessToken;
use futures_util::future::LocalBoxFuture;

use crate::{
    caller::Caller,
    problem::{Failure, OperatorOnly},
    resolver::KeyCheck,
    service::Service,
};

impl Caller {
    /// Waits for the signer's DID document, if that is due to be fetched. `request` takes one of
    /// the caller's permits until it is answered.
    pub async fn resolved(
        service: &Service,
        request: &HttpRequest,
        token: &str,
    ) -> Result<Self, Failure> {
        let token = AccessToken::parse(token).map_err(|it| unauthorised(it.into()))?;
        let seen = service.ledger.checkpoint().head().size;
        let mut caller = KeyCheck::until_done(&service.resolver, |keys| {
            let checked = Self::check(&service.ledger, keys.view.clone(), token.clone());
            keys.signer(token.kid().did(), checked)
        })
        .await
        .map_err(unauthorised)?;
        if let Some(OperatorOnly(failure)) = request.extensions().get()
            && caller.did != caller.view.config().operator
        {
            return Err(failure.clone());
        }
        let permit = service.reads.take(&caller.holder()?)?;
        request.extensions_mut().insert(permit);
        // Only now, so that a caller without a permit does not wait for the projections.
        if caller.view.head().size < seen {
            let view = service.ledger.await_view().await;
            caller = match view.has_agents_of(&caller.view) {
                true => Self { view, ..caller },
                false => Self::check(&service.ledger, view, token)?,
            };
        }
        Ok(caller)
    }

    /// By the keys that `view` already holds.
    pub fn of(ledger: &Ledger, view: Arc<View>, token: &str) -> Result<Self, Failure> {
        let token = AccessToken::parse(token).map_err(|it| unauthorised(it.into()))?;
        Self::check(ledger, view, token)
    }

    fn check(ledger: &Ledger, view: Arc<View>, token: AccessToken) -> Result<Self, Failure> {
        let check = || {
            view.config().check_audience(token.audience())?;
            token.check(ledger.now_ms())?;
            let key =
                view.consult(|world| Keyring::new(world, LATEST_RULES).key(token.kid()))??;
            Ok(token.verify(&key)?.kid().did().clone())
        };
        let did = check().map_err(unauthorised)?;
        // A clock that is set back must not revive a grant.
        let now_ms = ledger.now_ms().max(ledger.log_time_ms());
        Ok(Self { did, view, now_ms })
    }
}

/// A malformed token is a failure to authenticate, and not a bad request.
fn unauthorised(mut failure: Failure) -> Failure {
    if failure.status == StatusCode::BAD_REQUEST {
        failure.status = StatusCode::UNAUTHORIZED;
    }
    failure
}

impl FromRequest for Caller {
    type Error = Failure;
    type Future = LocalBoxFuture<'static, Result<Self, Failure>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let request = request.clone();
        Box::pin(async move {
            let service = request.app_data::<Data<Service>>();
            let service = service.expect("the app has its service");
            Self::resolved(service, &request, bearer(&request)?).await
        })
    }
}

/// The scheme and the credentials.
pub(crate) fn authorization(request: &HttpRequest) -> Option<(&str, &str)> {
    let value = request.headers().get(header::AUTHORIZATION)?;
    value.to_str().ok()?.split_once(' ')
}

pub(crate) fn bearer(request: &HttpRequest) -> Result<&str, Failure> {
    match authorization(request) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => Ok(token.trim()),
        _ => Err(Failure::new(
            StatusCode::UNAUTHORIZED,
            "TOKEN_MISSING",
            "this route needs the header Authorization: Bearer <access token>",
        )),
    }
}

//! Pre-screening: whom to trust with a task.

use std::sync::Arc;

use actix_web::web::{self, Data, Json};
use counterfoil_reputation::{
    Assessment, ReputationView, ScreeningAnswer, ScreeningRequest, Shortlisted,
};
use counterfoil_session::access::{self, Reach};
use counterfoil_statement::{Digest, Sealed};
use itertools::Itertools;

use crate::{caller::Caller, problem::Failure, service::Service, transit::Upload};

/// A ranked shortlist, from the registry or from named DIDs, signed by the ledger. For admitted callers.
#[utoipa::path(post, path = "/v1/screenings", request_body = ScreeningRequest, security(("token" = [])),
    responses((status = 200, body = Sealed<ScreeningAnswer>)))]
pub(super) async fn screen(
    service: Data<Service>,
    caller: Caller,
    upload: Upload,
) -> Result<Json<Sealed<ScreeningAnswer>>, Failure> {
    if !caller.ask(access::is_admitted)? {
        return Err(Failure::not_admitted());
    }
    let asked: Arc<ScreeningRequest> = upload.json().await?;
    let screened = (service.scores).screen(&service.ledger, &caller, asked.clone());
    let (screening, seal) = screened.await?;
    let is_exact = caller.ask(Reach::of)? == Reach::Everyone;
    let now = (service.scores.current(&service.ledger, &caller.view)).await?;
    let sealed = web::block(move || {
        let named = asked.candidates.iter().flatten().unique();
        let named = Vec::from_iter(named.filter_map(|it| it.parse().ok()));
        let (terms, as_of) = (asked.as_ref().into(), screening.as_of);
        // Also beside unproven agents, since anyone can register the very words that a buyer types.
        let is_proven = |it: &Shortlisted| it.assessment == Assessment::Favourable;
        let task =
            (asked.capability.as_ref()).filter(|_| !screening.shortlist.iter().any(is_proven));
        let suggestions = task.map(|it| now.view.suggestions(it, as_of.time_ms as i64));
        let mut suggestions = suggestions.transpose()?.unwrap_or_default();
        suggestions.retain(|name| {
            let mut listed = screening
                .shortlist
                .iter()
                .flat_map(|it| &it.capability)
                .chain(task);
            !listed.any(|it| it.eq_ignore_ascii_case(name))
        });
        let answer = ScreeningAnswer {
            view: Some(ReputationView::new(&caller.did, terms, is_exact, as_of)),
            suggestions,
            request_hash: Digest::of_json(&asked).to_string(),
            request: asked.without_candidates(),
            unknown: now.unknown(&caller, &named)?,
            screening,
        };
        Ok::<_, Failure>(seal.affix(answer, service.ledger.signer()))
    });
    Ok(Json(sealed.await??))
}

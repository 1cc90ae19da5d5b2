//! Who has access.

use actix_web::web::{Data, Json, Query};
use counterfoil_governance::{PeoplePage, PeopleQuery};
use counterfoil_ledger::Words;
use counterfoil_session::access::Reach;

use super::sessions::page_size;
use crate::{caller::Caller, problem::Failure, service::Service};

/// Who is enrolled or invited, newest first. The operator sees all, and an officer or an auditor
/// those of their organisation.
#[utoipa::path(get, path = "/v1/people", params(PeopleQuery), security(("token" = [])),
    responses((status = 200, body = PeoplePage)))]
pub(super) async fn list_people(
    service: Data<Service>,
    caller: Caller,
    Query(query): Query<PeopleQuery>,
) -> Result<Json<PeoplePage>, Failure> {
    let limit = page_size(query.limit, 50)?;
    let words = Words::new(query.q.as_deref().unwrap_or_default()).map_err(Failure::bad_request)?;
    let organisation = match caller.ask(Reach::of)? {
        Reach::Everyone => None,
        Reach::Organisation(_, name) => Some(name),
        Reach::Own(_) => {
            let detail = "only the operator, or an officer or an auditor who is not in quarantine, may list who has access";
            return Err(Failure::not_authorised(detail));
        }
    };
    let turn = service.turns.of(caller.holder()?);
    turn.run(move || {
        let within = organisation.as_deref();
        let page = (caller.view).people(within, (&query, &words), limit, caller.now_ms);
        Ok(Json(page?))
    })
    .await?
}

//! Who has access.

use actix_web::{
    http::StatusCode,
    web::{Data, Json, Query},
};
use counterfoil_governance::{OfficerView, PeoplePage, PeopleQuery, PersonView};
use counterfoil_session::access::Reach;
use counterfoil_statement::Did;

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
    let organisation = match caller.ask(Reach::of)? {
        Reach::Everyone => None,
        Reach::Organisation(_, name) => Some(name),
        Reach::Own(_) => {
            let detail = "only the operator, or an officer or an auditor who is not in quarantine, may list who has access";
            return Err(Failure::new(
                StatusCode::FORBIDDEN,
                "NOT_AUTHORISED",
                detail,
            ));
        }
    };
    let turn = service.turns.of(caller.holder()?);
    turn.run(move || {
        let within = organisation.as_deref();
        let mut page = match &query.did {
            Some(did) => PeoplePage {
                people: Vec::from_iter(one(&caller, within, did)?.filter(|it| query.keeps(it))),
                next: None,
            },
            None => caller.view.people(within, &query, limit, caller.now_ms)?,
        };
        caller.view.consult(|world| {
            for person in &mut page.people {
                let officers = world
                    .agent(&person.did)
                    .map(|it| OfficerView::all(world, &it));
                person.officers = officers.unwrap_or_default();
            }
        })?;
        Ok(Json(page))
    })
    .await?
}

fn one(caller: &Caller, within: Option<&str>, did: &Did) -> Result<Option<PersonView>, Failure> {
    let agent = caller.view.consult(|world| world.agent(did))?;
    let Some(agent) =
        agent.filter(|it| within.is_none() || PersonView::organisation_of(it) == within)
    else {
        return Ok(None);
    };
    let changed_ms = caller.view.ruling(agent.entry)?.time_ms;
    Ok(PersonView::new(&agent, changed_ms, caller.now_ms))
}

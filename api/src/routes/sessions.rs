//! Reading sessions: for their parties, those parties' officers, the operator, and whom the parties let in.

use actix_web::{
    HttpResponse,
    web::{self, Json, Path, Query},
};
use counterfoil_custody::{Scope, SessionPage, SessionQuery, SessionView, Sessions};
use counterfoil_ledger::Listing;
use counterfoil_rules::{Parsed, known_state};
use counterfoil_session::{EntryPage, EntryView, World, access::Reach, time};
use counterfoil_statement::{Did, SessionKey};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::{caller::Caller, problem::Failure};

const PAGE_LIMIT: usize = 1_000;

/// A page of entries ends early past this many bytes of statements.
const PAGE_BYTES: usize = 4 << 20;

pub(super) fn page_size(asked: Option<usize>, usual: usize) -> Result<usize, Failure> {
    match asked.unwrap_or(usual) {
        size @ 1..=PAGE_LIMIT => Ok(size),
        _ => Err(Failure::bad_request(format!(
            "limit must be 1 to {PAGE_LIMIT}"
        ))),
    }
}

pub(super) fn instant(name: &str, text: Option<&str>) -> Result<Option<i64>, Failure> {
    let wrong = || {
        Failure::bad_request(format!(
            "{name} must be an RFC 3339 time, such as 2027-01-31T09:00:00Z"
        ))
    };
    text.map(|text| time::parse_ms(text).ok_or_else(wrong))
        .transpose()
}

/// The sessions that the caller may read, newest first.
#[utoipa::path(get, path = "/v1/sessions", params(SessionQuery), security(("token" = [])),
    responses((status = 200, body = SessionPage)))]
pub(super) async fn list_sessions(
    caller: Caller,
    Query(query): Query<SessionQuery>,
) -> Result<Json<SessionPage>, Failure> {
    let after = query.cursor.map(|cursor| cursor.parse()).transpose();
    let listing = Listing {
        reach: caller.ask(Reach::of)?,
        party: query.party,
        id: query.id,
        state: query
            .state
            .map(|it| known_state(it.as_str()))
            .transpose()
            .map_err(Failure::bad_request)?,
        disputed: query.disputed,
        now_ms: caller.now_ms,
        since_ms: instant("since", query.since.as_deref())?,
        until_ms: instant("until", query.until.as_deref())?,
        after: after
            .map_err(|_| Failure::bad_request("cursor must be the `next` of an earlier page"))?,
        limit: page_size(query.limit, 50)?,
    };
    web::block(move || {
        let (keys, next) = caller.view.sessions(&listing)?;
        let sessions = caller.view.consult(|world| {
            let (reader, now_ms) = ((&caller.did, &listing.reach), caller.now_ms);
            let shown = |key: SessionKey| {
                let found = world.session(key)?;
                Some(SessionView::for_reader(
                    world,
                    reader,
                    (key, &found),
                    now_ms,
                ))
            };
            keys.into_iter().filter_map(shown).collect()
        })?;
        let next = next.map(|cursor| cursor.to_string());
        Ok(Json(SessionPage { sessions, next }))
    })
    .await?
}

/// One session.
#[utoipa::path(get, path = "/v1/sessions/{key}", params(("key" = SessionKey, Path)), security(("token" = [])),
    responses((status = 200, body = SessionView)))]
pub(super) async fn session(
    caller: Caller,
    key: Path<String>,
) -> Result<Json<SessionView>, Failure> {
    let (key, found) = caller.session_within(&key, Scope::Record)?;
    let shown = |world: &dyn World| {
        let reach = Reach::of(world, &caller.did);
        SessionView::for_reader(world, (&caller.did, &reach), (key, &found), caller.now_ms)
    };
    Ok(Json(SessionView {
        agreed: found.deal.agreed_terms(&found),
        ..caller.view.consult(shown)?
    }))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct Span {
    /// The first position, 0 by default.
    from: Option<u64>,
    /// 1,000 by default.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
}

/// A session's entries, refused ones too, oldest first.
#[utoipa::path(get, path = "/v1/sessions/{key}/entries", params(("key" = SessionKey, Path), Span), security(("token" = [])),
    responses((status = 200, body = EntryPage)))]
pub(super) async fn entries(
    caller: Caller,
    key: Path<String>,
    span: Query<Span>,
) -> Result<Json<EntryPage>, Failure> {
    let (key, _) = caller.session(&key)?;
    let (from, limit) = (span.from.unwrap_or(0), page_size(span.limit, PAGE_LIMIT)?);
    web::block(move || {
        let (mut entries, mut next, mut bytes) = (Vec::new(), None, 0);
        for index in caller.view.chain(key, from)? {
            if entries.len() == limit || bytes > PAGE_BYTES {
                next = Some(from + entries.len() as u64);
                break;
            }
            let (entry, statement) = caller.view.entry(index)?;
            bytes += statement.jws().as_str().len();
            let mut shown = EntryView::new(&entry, &statement);
            shown.description = Parsed::new(statement).describe(&entry.ruling);
            entries.push(shown);
        }
        Ok(Json(EntryPage { entries, next }))
    })
    .await?
}

/// The protocol's own record of the deal, with nothing added to it.
#[utoipa::path(get, path = "/v1/sessions/{key}/record", params(("key" = SessionKey, Path)), security(("token" = [])), responses(
    (status = 200, body = Object, headers(
        ("Counterfoil-Unheard" = String, description = "The parties that have signed no statement in the session, if any"),
    )),
))]
pub(super) async fn record(caller: Caller, key: Path<String>) -> Result<HttpResponse, Failure> {
    let (key, found) = caller.session_within(&key, Scope::Record)?;
    let none = || {
        let detail = format!("the session is {}, and has no record", found.state());
        Failure::missing("NO_RECORD", detail)
    };
    let document = found.deal.record(&found).ok_or_else(none)?;
    let mut response = HttpResponse::Ok();
    let unheard = SessionView::new(key, &found).unheard;
    if !unheard.is_empty() {
        let names: Vec<&str> = unheard.iter().map(Did::as_str).collect();
        response.insert_header(("Counterfoil-Unheard", names.join(", ")));
    }
    Ok(response.json(document))
}

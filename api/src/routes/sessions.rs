//! Reading sessions: for their parties, those parties' officers, the operator, and whom the parties let in.

use actix_web::{
    HttpResponse,
    web::{Data, Json, Path, Query},
};
use counterfoil_custody::{
    DisputeFilter, Scope, SessionPage, SessionQuery, SessionTotal, SessionView, Sessions,
};
use counterfoil_evidence::Calendar;
use counterfoil_ledger::{Listing, SessionSearch, Words};
use counterfoil_rules::{Parsed, known_state};
use counterfoil_session::{EntryPage, EntryView, World, access::Reach, time};
use counterfoil_statement::{Did, SessionKey};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::IntoParams;

use crate::{caller::Caller, exports::arrivals, problem::Failure, service::Service};

const PAGE_LIMIT: usize = 1_000;

/// A page ends early past this many bytes.
const PAGE_BYTES: usize = 4 << 20;

/// A page that keeps each item as text, which is far smaller than its parsed JSON.
struct Page {
    text: Vec<u8>,
    items: usize,
}

impl Page {
    fn of(member: &str) -> Self {
        Self {
            text: format!("{{\"{member}\":[").into(),
            items: 0,
        }
    }

    fn is_full(&self) -> bool {
        self.text.len() > PAGE_BYTES
    }

    fn push(&mut self, item: &impl Serialize) {
        self.text.extend((self.items > 0).then_some(b','));
        serde_json::to_writer(&mut self.text, item).expect("writing to memory cannot fail");
        self.items += 1;
    }

    fn answer(mut self, next: impl Serialize, total: Option<SessionTotal>) -> HttpResponse {
        let total = total.map(|it| format!(",\"total\":{}", json!(it)));
        let end = format!("],\"next\":{}{}}}", json!(next), total.unwrap_or_default());
        self.text.extend(end.bytes());
        HttpResponse::Ok()
            .content_type("application/json")
            .body(self.text)
    }
}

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

fn listing(caller: &Caller, query: &SessionQuery) -> Result<Listing, Failure> {
    let after = query.cursor.as_deref().map(str::parse).transpose();
    let state = query.state.map(|it| known_state(it.as_str())).transpose();
    let dispute = match (query.disputed, query.dispute) {
        (false, dispute) => dispute,
        (true, Some(DisputeFilter::Ended)) => {
            let detail = "disputed=true asks for open disputes, and dispute=ended for the others";
            return Err(Failure::bad_request(detail));
        }
        (true, _) => Some(DisputeFilter::Open),
    };
    Ok(Listing {
        reach: caller.ask(Reach::of)?,
        party: query.party.clone(),
        id: query.id.clone(),
        state: state.map_err(Failure::bad_request)?,
        dispute,
        now_ms: caller.now_ms,
        since_ms: instant("since", query.since.as_deref())?,
        until_ms: instant("until", query.until.as_deref())?,
        after: after
            .map_err(|_| Failure::bad_request("cursor must be the `next` of an earlier page"))?,
        limit: page_size(query.limit, SessionQuery::USUAL_LIMIT)?,
    })
}

fn search(caller: &Caller, query: &SessionQuery) -> Result<SessionSearch, Failure> {
    let (mut listing, text) = (listing(caller, query)?, query.text.as_deref().unwrap_or(""));
    let period = Calendar::new(query.zone.as_deref().unwrap_or("UTC"), caller.now_ms)
        .and_then(|it| it.period(query.from.as_deref(), query.to.as_deref()))
        .map_err(Failure::bad_request)?;
    let [from_ms, until_ms] = [period.from, period.until].map(|it| time::parse_ms(&it?));
    let mut ends = vec![listing.until_ms, until_ms];
    // A whole key is then found in one step, however old its session is.
    let by_key = caller.session_within(&text.trim().to_lowercase(), Scope::Record);
    if let Ok((_, session)) = &by_key {
        listing.since_ms = listing.since_ms.max(Some(session.opened_ms));
        ends.push(Some(session.opened_ms + 1));
    }
    listing.until_ms = ends.into_iter().flatten().min();
    Ok(SessionSearch {
        listing,
        caller: caller.did.clone(),
        words: Words::new(text).map_err(Failure::bad_request)?,
        active: (from_ms.map(|_| arrivals(&caller.view, from_ms, until_ms))).transpose()?,
        lists_superseded: query.superseded != Some(false),
        counts: query.total,
        most_work: SessionSearch::USUAL_WORK,
    })
}

/// The sessions that the caller may read, newest first.
#[utoipa::path(get, path = "/v1/sessions", params(SessionQuery), security(("token" = [])),
    responses((status = 200, body = SessionPage)))]
pub(super) async fn list_sessions(
    service: Data<Service>,
    caller: Caller,
    Query(query): Query<SessionQuery>,
) -> Result<HttpResponse, Failure> {
    let turn = service.turns.of(caller.holder()?);
    let list = move || {
        let (search, reader) = (search(&caller, &query)?, caller.reader()?);
        let (mut found, mut page) = (caller.view.search_sessions(&search)?, Page::of("sessions"));
        caller.view.consult(|world| {
            let mut reached = None;
            for (key, at) in found.page.drain(..) {
                if page.is_full() {
                    found.next = reached;
                    break;
                }
                reached = Some(at);
                if let Some(session) = world.session(key) {
                    page.push(&SessionView::for_reader(
                        world,
                        (&caller.did, &reader.reach),
                        (key, &reader.share_of(world, session)),
                        caller.now_ms,
                    ));
                }
            }
        })?;
        Ok::<_, Failure>((page, found))
    };
    let (page, found) = turn.run(list).await??;
    Ok(page.answer(found.next.map(|cursor| cursor.to_string()), found.total))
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
    service: Data<Service>,
    caller: Caller,
    key: Path<String>,
    span: Query<Span>,
) -> Result<HttpResponse, Failure> {
    let ((key, found), reader) = (caller.session(&key)?, caller.reader()?);
    let (from, limit) = (span.from.unwrap_or(0), page_size(span.limit, PAGE_LIMIT)?);
    let turn = service.turns.of(caller.holder()?);
    let list = move || {
        let mut page = Page::of("entries");
        for index in caller.view.chain(key, from)? {
            if page.items == limit || page.is_full() {
                let next = from + page.items as u64;
                return Ok((page, Some(next)));
            }
            let (entry, statement) = caller.view.entry(index)?;
            let mut shown = EntryView::new(&entry, &statement);
            let is_denied =
                |world: &dyn World| reader.is_denied(world, &found, (&entry, &statement));
            match caller.view.consult(is_denied)? {
                true => shown = shown.withhold(),
                false => shown.description = Parsed::new(statement).describe(&entry.ruling),
            }
            page.push(&shown);
        }
        Ok::<_, Failure>((page, None))
    };
    let (page, next) = turn.run(list).await??;
    Ok(page.answer(next, None))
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

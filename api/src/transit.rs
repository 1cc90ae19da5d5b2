//! Bodies on their way in or out. The other end sets their pace, so they share a budget of memory, and
//! when it is short, the share that has most of it loses the body that has stood still longest. A
//! stalled or a greedy peer thus costs only itself.

use std::{
    cmp::Reverse,
    collections::HashMap,
    future::{Ready, ready},
    io,
    sync::Arc,
    time::{Duration, Instant},
};

use actix_web::{
    Error, FromRequest, HttpMessage, HttpRequest,
    body::{BodySize, BoxBody, MessageBody, SizedStream},
    dev::{self, ServiceRequest, ServiceResponse},
    http::{StatusCode, header},
    middleware::Next,
    web::{Bytes, Data, Payload},
};
use counterfoil_session::access::Share;
use counterfoil_statement::{json, limits};
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use crate::{
    permits::{Holder, Permit},
    problem::Failure,
};

/// The budget in each direction: eight of the largest batch or exhibit.
const BUDGET_BYTES: usize = 128 << 20;
/// A larger bundle counts as this, or the next answer of any size would cut it off.
const MOST_COUNTED: usize = BUDGET_BYTES / 4;
/// A body up to this takes nothing of the budget, since its connection's buffers are as large.
const PIECE_BYTES: usize = 64 << 10;
/// A body up to this has a budget apart. It may be one statement, whose signer is known only at its end.
const STATEMENT_BYTES: usize = limits::STATEMENT_BYTES + 1024;

/// No share cuts off a body of its own sooner, so under plain overload it is the newcomer that tries again.
const GRACE: Duration = Duration::from_secs(2);
/// A sender that stalls would otherwise hold its connection for ever.
const UPLOAD_TIME: Duration = Duration::from_secs(30);

/// Room for a screening of 1,000 of the longest DIDs.
const JSON_BYTES: usize = 1 << 20;

/// Parsed, an object takes 640 bytes and any other value 32, however short their text is.
const JSON_OBJECTS: usize = 4 << 10;
const JSON_VALUES: usize = 64 << 10;

#[derive(Default)]
pub(crate) struct Budgets {
    statements: Arc<Mutex<BodyBudget>>,
    incoming: Arc<Mutex<BodyBudget>>,
    outgoing: Arc<Mutex<BodyBudget>>,
}

#[derive(Default)]
struct BodyBudget {
    all: HashMap<u64, Body>,
    bytes: usize,
    last_id: u64,
}

struct Body {
    owner: Share,
    bytes: Vec<u8>,
    began: Instant,
    moved: Instant,
}

/// The claim to one body, which is gone if it has been cut off.
struct Reservation(Arc<Mutex<BodyBudget>>, u64);

fn counted(bytes: usize) -> usize {
    bytes.min(MOST_COUNTED)
}

fn full() -> Failure {
    Failure::overloaded("too many large bodies are on their way")
}

impl BodyBudget {
    fn remove(&mut self, id: u64) -> Option<Body> {
        let body = self.all.remove(&id)?;
        self.bytes -= counted(body.bytes.len());
        Some(body)
    }

    fn insert(&mut self, id: u64, body: Body) -> Result<(), Failure> {
        let needed = counted(body.bytes.len());
        while self.bytes + needed > BUDGET_BYTES {
            self.remove(self.giving_way_to(&body).ok_or_else(full)?);
        }
        self.bytes += needed;
        self.all.insert(id, body);
        Ok(())
    }

    fn giving_way_to(&self, newcomer: &Body) -> Option<u64> {
        let mut held = HashMap::<_, usize>::new();
        for body in self.all.values().chain([newcomer]) {
            *held.entry(&body.owner).or_default() += counted(body.bytes.len());
        }
        let (most, own) = (*held.values().max()?, held[&newcomer.owner]);
        let may_go = |body: &Body| {
            let is_greedy = most >= own + counted(body.bytes.len()) && most > own;
            body.moved.elapsed() > GRACE
                || held[&body.owner] == most && (is_greedy || body.began.elapsed() > GRACE)
        };
        let candidates = self.all.iter().filter(|(_, body)| may_go(body));
        let first = candidates.min_by_key(|(_, body)| (Reverse(held[&body.owner]), body.moved));
        first.map(|(id, _)| *id)
    }
}

impl Reservation {
    fn new(budget: &Arc<Mutex<BodyBudget>>, owner: Share, bytes: Vec<u8>) -> Result<Self, Failure> {
        let (mut bodies, now) = (budget.lock(), Instant::now());
        bodies.last_id += 1;
        let (id, began, moved) = (bodies.last_id, now, now);
        let body = Body {
            owner,
            bytes,
            began,
            moved,
        };
        bodies.insert(id, body)?;
        Ok(Self(budget.clone(), id))
    }

    fn append(&self, more: &[u8]) -> Result<(), Failure> {
        let mut bodies = self.0.lock();
        let mut body = bodies.remove(self.1).ok_or_else(full)?;
        body.bytes.extend_from_slice(more);
        body.moved = Instant::now();
        bodies.insert(self.1, body)
    }

    fn piece(&self, from: usize) -> io::Result<Bytes> {
        let mut bodies = self.0.lock();
        let body = bodies.all.get_mut(&self.1);
        let body = body.ok_or(io::ErrorKind::TimedOut)?;
        body.moved = Instant::now();
        let rest = &body.bytes[from..];
        Ok(Bytes::copy_from_slice(&rest[..rest.len().min(PIECE_BYTES)]))
    }

    fn collect(self) -> Result<Vec<u8>, Failure> {
        let body = self.0.lock().remove(self.1);
        Ok(body.ok_or_else(full)?.bytes)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.0.lock().remove(self.1);
    }
}

/// Whom the request's token has proven.
fn caller(request: &HttpRequest) -> Holder {
    let extensions = request.extensions();
    extensions
        .get::<Permit>()
        .map_or(Holder::UNKNOWN, |it| it.holder.clone())
}

/// Runs a route, and keeps its answer within the budget until it has been read.
pub(crate) async fn answer(
    budgets: Data<Budgets>,
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> Result<ServiceResponse, Error> {
    // Work on another thread goes on when its caller hangs up, so the route must too, with its permits.
    let routed = actix_web::rt::spawn(async move { next.call(request).await }).await;
    let answer = routed.map_err(|panic| Failure::internal(&panic))??;
    if !matches!(answer.response().body().size(), BodySize::Sized(size) if size > PIECE_BYTES as u64)
    {
        return Ok(answer);
    }
    let (request, response) = answer.into_parts();
    let (head, body) = response.into_parts();
    let body = match body.try_into_bytes() {
        Ok(bytes) => {
            let size = bytes.len();
            let Ok(reservation) =
                Reservation::new(&budgets.outgoing, caller(&request).share, bytes.into())
            else {
                return Ok(ServiceResponse::from_err(full(), request));
            };
            let starts = (0..size).step_by(PIECE_BYTES);
            let pieces = stream::iter(starts.map(move |from| reservation.piece(from)));
            SizedStream::new(size as u64, pieces).boxed()
        }
        Err(stream) => stream,
    };
    Ok(ServiceResponse::new(request, head.set_body(body)))
}

/// A request's body, not yet read.
pub(crate) struct Upload {
    budgets: Data<Budgets>,
    request: HttpRequest,
    payload: Payload,
}

pub(crate) fn stated_length(request: &HttpRequest) -> Option<usize> {
    let length = request.headers().get(header::CONTENT_LENGTH)?;
    length.to_str().ok()?.parse().ok()
}

impl FromRequest for Upload {
    type Error = Error;
    type Future = Ready<Result<Self, Error>>;

    fn from_request(request: &HttpRequest, payload: &mut dev::Payload) -> Self::Future {
        let payload = Payload::from_request(request, payload).into_inner();
        ready(payload.map(|payload| {
            Self {
                budgets: request
                    .app_data()
                    .cloned()
                    .expect("the app has its budgets"),
                request: request.clone(),
                payload,
            }
        }))
    }
}

impl Upload {
    /// Reads at most `limit` bytes. A body that says it is longer is refused unread.
    pub async fn read(
        self,
        limit: usize,
        too_large: impl Fn() -> Failure,
    ) -> Result<Bytes, Failure> {
        let caller = caller(&self.request);
        self.read_as(limit, too_large, |_| caller.clone()).await
    }

    /// As [`Self::read`]. `owner` is asked whose a large body is: before it, and with its start.
    pub async fn read_as(
        mut self,
        limit: usize,
        too_large: impl Fn() -> Failure,
        owner: impl Fn(&[u8]) -> Holder,
    ) -> Result<Bytes, Failure> {
        let length = stated_length(&self.request);
        if length > Some(limit) {
            return Err(too_large());
        }
        let unreadable =
            |cause: Error| Failure::new(StatusCode::BAD_REQUEST, "BODY_UNREADABLE", cause);
        let read = async {
            if let Some(small @ ..=PIECE_BYTES) = length {
                let read = self.payload.to_bytes_limited(small).await;
                return read.map_err(|_| too_large())?.map_err(unreadable);
            }
            let mut reservation =
                Reservation::new(&self.budgets.statements, owner(&[]).share, Vec::new())?;
            let (mut size, mut owner) = (0, Some(owner));
            while let Some(chunk) = self.payload.next().await {
                let chunk = chunk.map_err(|cause| unreadable(cause.into()))?;
                size += chunk.len();
                if size > limit {
                    return Err(too_large());
                }
                reservation.append(&chunk)?;
                if let Some(owner) = owner.take_if(|_| size > STATEMENT_BYTES) {
                    let start = reservation.collect()?;
                    reservation =
                        Reservation::new(&self.budgets.incoming, owner(&start).share, start)?;
                }
                // A fast sender would otherwise keep the thread from its other connections.
                tokio::task::yield_now().await;
            }
            reservation.collect().map(Bytes::from)
        };
        let read = tokio::time::timeout(UPLOAD_TIME, read).await;
        read.map_err(|_| {
            let slow = format!("the body did not arrive within {} s", UPLOAD_TIME.as_secs());
            Failure::new(StatusCode::REQUEST_TIMEOUT, "UPLOAD_TOO_SLOW", slow)
        })?
    }

    /// In place of actix's `Json`, which would wait for a stalled sender for ever.
    pub async fn json<T: DeserializeOwned>(self) -> Result<T, Failure> {
        let too_large = || {
            let detail = format!(
                "a request is at most {} MiB, {JSON_OBJECTS} objects and {JSON_VALUES} values",
                JSON_BYTES >> 20
            );
            Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "REQUEST_TOO_LARGE", detail)
        };
        let bytes = self.read(JSON_BYTES, too_large).await?;
        let count = |marks: &[u8]| bytes.iter().filter(|byte| marks.contains(byte)).count();
        if count(b"{") > JSON_OBJECTS || count(b",[") > JSON_VALUES {
            return Err(too_large());
        }
        let value = json::parse(trimmed(&bytes)).map_err(Failure::bad_request)?;
        json::view(&value).map_err(Failure::bad_request)
    }
}

/// Those that are not blank, unless there are more than `limit`.
pub(crate) fn lines_of(text: &Bytes, limit: usize) -> Option<Vec<Bytes>> {
    let lines = text
        .split(|byte| *byte == b'\n')
        .map(trimmed)
        .filter(|line| !line.is_empty());
    let lines = Vec::from_iter(lines.take(limit + 1).map(|line| text.slice_ref(line)));
    (lines.len() <= limit).then_some(lines)
}

/// An editor's byte order mark and line ends are no part of a JWS.
pub(crate) fn trimmed(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(line)
        .trim_ascii()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_that_fills_the_budget_with_fresh_bodies_gives_way_to_another_and_not_to_itself() {
        let budget = Arc::default();
        let send =
            |owner: &Share| Reservation::new(&budget, owner.clone(), vec![0; limits::BATCH_BYTES]);
        let is_whole = |it: &&Reservation| it.piece(0).is_ok();
        let quiet = Share::Organisation("Quiet".into());
        let oldest = send(&quiet).unwrap();
        let flood = Vec::from_iter((0..20).flat_map(|_| send(&Share::Guests)));
        assert_eq!(flood.iter().filter(is_whole).count(), 7);
        let others = [
            oldest,
            send(&Share::Operator).unwrap(),
            send(&quiet).unwrap(),
        ];
        assert_eq!(others.iter().filter(is_whole).count(), 3);
        assert_eq!(flood.iter().filter(is_whole).count(), 5);
    }
}

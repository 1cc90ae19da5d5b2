//! The event stream, as <https://html.spec.whatwg.org/multipage/server-sent-events.html>.
//!
//! ```text
//! id: 41          an entry that the caller may read
//! data: {…}
//!
//! id: 300         no data: all up to here has been looked at, so a resumption starts after it
//!
//! event: end      the stream closes, and the problem says why
//! data: {…}
//! ```

use std::{convert::Infallible, time::Duration};

use actix_web::{
    HttpRequest, HttpResponse,
    web::{Bytes, Data, Query},
};
use counterfoil_ledger::Ledger;
use counterfoil_statement::AccessToken;
use futures_util::{StreamExt, stream::poll_fn};
use serde::Deserialize;
use serde_json::json;
use tokio::{
    sync::mpsc,
    time::{Instant, sleep_until, timeout_at},
};
use utoipa::IntoParams;

use crate::{
    caller::Caller,
    feed::{self, Event},
    problem::Failure,
    service::Service,
    token::bearer,
};

/// Keeps proxies from closing a quiet stream, and shows that a reader has gone.
const HEARTBEAT: Duration = Duration::from_secs(10);
/// How long a reader has to take the last frame after its token has expired.
const LAST_FRAME_TIME: Duration = Duration::from_secs(2);

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct Start {
    /// The first entry to send. By default, the next to be written. `Last-Event-ID` outranks it.
    from: Option<u64>,
}

/// The entries that the caller may read, as server-sent events, until its token expires.
#[utoipa::path(get, path = "/v1/events", security(("token" = [])),
    params(Start, ("Last-Event-ID" = Option<u64>, Header, description = "Go on after this entry")),
    responses((status = 200, body = Event, content_type = "text/event-stream")))]
pub(super) async fn follow(
    service: Data<Service>,
    request: HttpRequest,
    caller: Caller,
    start: Query<Start>,
) -> Result<HttpResponse, Failure> {
    let size = caller.view.head().size;
    let from = resumed(&request)?.or(start.from).unwrap_or(size);
    if from > size {
        return Err(Failure::bad_request(format!(
            "the stream cannot start at entry {from}: the log has {size} entries"
        )));
    }
    let permit = service.streams.take(&caller.holder()?)?;
    let token = bearer(&request)?.to_owned();
    let expires_ms = AccessToken::parse(&token)?.expires_ms();
    let left_ms = expires_ms.saturating_sub(service.ledger.now_ms());
    let expiry = Instant::now() + Duration::from_millis(left_ms.max(0) as u64);

    // One frame waits here and one in the task: a reader that stalls holds no more, and no view.
    let (frames, mut outgoing) = mpsc::channel(1);
    actix_web::rt::spawn(async move {
        let (_permit, mut closing) = (permit, service.closing.subscribe());
        tokio::select! {
            () = send(&service, &token, from, expiry, &frames) => {}
            () = sleep_until(expiry + LAST_FRAME_TIME) => {}
            () = frames.closed() => {}
            _ = closing.wait_for(|closing| *closing) => {}
        }
    });
    let body = poll_fn(move |task| outgoing.poll_recv(task)).map(Ok::<_, Infallible>);
    Ok(HttpResponse::Ok()
        .content_type("text/event-stream")
        .insert_header(("x-accel-buffering", "no"))
        .force_close()
        .streaming(body))
}

fn resumed(request: &HttpRequest) -> Result<Option<u64>, Failure> {
    let header = request
        .headers()
        .get("last-event-id")
        .filter(|last| !last.is_empty());
    let after = |last: &str| last.trim().parse::<u64>().ok()?.checked_add(1);
    let wrong = || Failure::bad_request("Last-Event-ID must be the index of an entry");
    header
        .map(|last| last.to_str().ok().and_then(after).ok_or_else(wrong))
        .transpose()
}

async fn send(
    service: &Data<Service>,
    token: &str,
    mut from: u64,
    expiry: Instant,
    frames: &mpsc::Sender<Bytes>,
) {
    let (mut checkpoints, mut heartbeat) = (service.ledger.watch(), Instant::now());
    let mut frame = String::new();
    let failure = loop {
        if !frame.is_empty() || heartbeat <= Instant::now() {
            match from.checked_sub(1) {
                Some(last) => frame += &format!("id: {last}\n\n"),
                None => frame += ":\n\n",
            }
            let sent = frames.send(std::mem::take(&mut frame).into());
            if sent.await.is_err() {
                return;
            }
            heartbeat = Instant::now() + HEARTBEAT;
        }
        let _quiet = timeout_at(heartbeat.min(expiry), feed::reaches(&mut checkpoints, from)).await;
        // The token, its key and the caller's reach are all checked again for each page.
        let token = token.to_owned();
        let reader = move |ledger: &Ledger| {
            Caller::of(ledger, ledger.view(), &token).map(|caller| (caller.did, caller.view))
        };
        match service.feed.page(from, reader).await {
            Ok(page) => {
                for event in page.events {
                    frame += &format!("id: {}\ndata: {}\n\n", event.index, json!(event));
                }
                from = page.next;
            }
            Err(failure) => break failure,
        }
    };
    let _gone = frames
        .send(format!("event: end\ndata: {}\n\n", json!(failure.problem())).into())
        .await;
}

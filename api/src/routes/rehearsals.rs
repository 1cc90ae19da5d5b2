//! Running the rules over messages without depositing them. They come unsigned, under an access
//! token, so nothing in the request could be recorded.

use std::{collections::HashSet, sync::Arc, time::Instant};

use actix_web::{
    HttpResponse,
    http::StatusCode,
    web::{self, Bytes, Data},
};
use counterfoil_ledger::Declined;
use counterfoil_rules::{Authenticated, Observation, Rehearsal, profile};
use counterfoil_session::{ForecastLine, REHEARSAL_LINES, World, access};
use counterfoil_statement::{Did, Draft, Problem, Protocol, SessionKey, SessionRef, Voice, limits};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    caller::Caller,
    intake::Held,
    problem::Failure,
    resolver::{Interruption, KeyCheck, Peeks},
    service::Service,
    transit::{Upload, lines_of},
};

/// The sessions of a rehearsal are all in memory, with what their rules read of each message.
const TYPED_BYTES: usize = 64 << 20;

/// Why a run over the lines gave no forecasts.
enum Unfinished {
    /// The DIDs whose hosts the ledger would ask first.
    Unseen(HashSet<Did>),
    TooManyValues,
}

/// A statement's payload, less who signs it and when.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Line<'a> {
    protocol: Protocol,
    session: SessionRef,
    #[serde(borrow)]
    message: &'a RawValue,
    handshake: Option<SessionKey>,
    voice: Option<Voice>,
}

/// Says what the caller's deposits of these messages would come to, and records nothing. Each line
/// is `{"protocol", "session", "message", "voice", "handshake"}`, and gets a line.
#[utoipa::path(post, path = "/v1/rehearsals", security(("token" = [])), request_body(content = String, content_type = "text/plain"), responses(
    (status = 200, body = ForecastLine, content_type = "application/x-ndjson"),
    (status = "4XX", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn rehearse(
    service: Data<Service>,
    caller: Caller,
    upload: Upload,
) -> Result<HttpResponse, Failure> {
    let too_large = || {
        let detail = format!(
            "a rehearsal takes at most {REHEARSAL_LINES} lines and {} MiB",
            limits::BATCH_BYTES >> 20
        );
        Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "BATCH_TOO_LARGE", detail)
    };
    let text = upload.read(limits::BATCH_BYTES, too_large).await?;
    // Only now, or any free key could hold one with an upload that stalls.
    let permit = service.batches.take(&caller.holder()?)?;
    let lines = Arc::new(lines_of(&text, REHEARSAL_LINES).ok_or_else(too_large)?);
    if lines.is_empty() {
        let detail = "the rehearsal holds no message";
        return Err(Failure::new(
            StatusCode::BAD_REQUEST,
            "MALFORMED_STATEMENT",
            detail,
        ));
    }
    let (caller, mut peeks) = (Arc::new(caller), Peeks::default());
    let forecasts = loop {
        let (shared, asking, lines, seen) = (
            service.clone(),
            caller.clone(),
            lines.clone(),
            peeks.clone(),
        );
        let run = move || {
            asking
                .view
                .consult(|world| run(&shared, &asking, world, &seen, &lines))
        };
        let turn = service.rehearsals.take(&permit.holder).await;
        let ran = web::block(run).await??;
        drop(turn);
        match ran {
            Ok(forecasts) => break forecasts,
            Err(Unfinished::TooManyValues) => {
                let detail = "the messages have too many values for one rehearsal; rehearse fewer sessions at once";
                return Err(Failure::new(
                    StatusCode::PAYLOAD_TOO_LARGE,
                    "BATCH_TOO_LARGE",
                    detail,
                ));
            }
            Err(Unfinished::Unseen(unseen)) => {
                let is_admitted = caller.ask(access::is_on_record)?;
                service
                    .resolver
                    .peek(&mut peeks, unseen, (&caller.did, is_admitted))
                    .await;
            }
        }
    };
    let line = |it: &ForecastLine| format!("{}\n", serde_json::json!(it));
    Ok(HttpResponse::Ok()
        .content_type("application/x-ndjson")
        .body(String::from_iter(forecasts.iter().map(line))))
}

fn run(
    service: &Service,
    caller: &Caller,
    world: &dyn World,
    peeks: &Peeks,
    lines: &[Bytes],
) -> Result<Vec<ForecastLine>, Unfinished> {
    let (view, recorded) = (&caller.view, |index| caller.view.entry(index).ok());
    let mut rehearsal = Rehearsal::new(world, view.head().size, &recorded, caller.now_ms);
    for fetched in peeks.documents() {
        rehearsal.state(&Observation::Fetched(fetched.clone()).to_value());
    }
    let keys = KeyCheck {
        resolver: &service.resolver,
        view: view.clone(),
        arrived: Instant::now(),
        introduced: &HashSet::new(),
        peeks: Some(peeks),
    };
    let (mut placed, mut unseen) = (Vec::<Result<_, Failure>>::new(), HashSet::new());
    let (mut held, mut typed_bytes) = (Held::default(), 0);
    for line in lines {
        let checked = check(&rehearsal, &caller.did, line).map_err(Interruption::Fail);
        let (jws, checked) = match checked {
            Ok(it) => (
                it.statement.jws().as_str().to_owned(),
                keys.message(&it).map(|()| it),
            ),
            failed => (String::new(), failed),
        };
        let checked = match checked {
            Ok(authenticated) => Ok(authenticated),
            Err(Interruption::Fail(failure)) => Err(failure),
            Err(Interruption::Wait(dids)) => {
                unseen.extend(dids);
                continue;
            }
        };
        typed_bytes += checked.as_ref().map_or(0, |it| it.typed_memory());
        if typed_bytes > TYPED_BYTES {
            return Err(Unfinished::TooManyValues);
        }
        if unseen.is_empty() {
            let passed = held.pass(jws.as_bytes(), checked);
            placed.push(passed.and_then(|it| Ok(rehearsal.deposit(&it).map_err(Declined::Rules)?)));
        }
    }
    if !unseen.is_empty() {
        return Err(Unfinished::Unseen(unseen));
    }
    let unread = || Failure::internal(&std::io::Error::other("a repeated entry cannot be read"));
    let line = |placed: Result<_, _>| match placed
        .and_then(|it| rehearsal.forecast(it).ok_or_else(unread))
    {
        Ok(forecast) => ForecastLine::Recorded(forecast),
        Err(failure) => ForecastLine::NotRecorded(failure.problem()),
    };
    Ok(placed.into_iter().map(line).collect())
}

fn check(rehearsal: &Rehearsal<'_>, signer: &Did, line: &[u8]) -> Result<Authenticated, Failure> {
    let line: Line<'_> = serde_json::from_slice(line)
        .map_err(|cause| counterfoil_statement::Error::Shape("payload", cause.to_string()))?;
    // Every attempt at a handshake must be on record, and a command needs what only the writer knows.
    if !profile(line.protocol).is_some_and(|it| it.makes_deals) {
        return Err(Failure::bad_request(
            "only the protocols that make deals can be rehearsed",
        ));
    }
    let draft = Draft {
        protocol: line.protocol,
        session: Some(&line.session),
        message: line.message,
        handshake: line.handshake,
        voice: line.voice,
    };
    Ok(rehearsal.check(signer, &draft)?)
}

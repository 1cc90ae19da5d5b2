//! A statement's way in: check it, hand it to the writer, and make its receipt.
//!
//! A small statement is checked on its connection's thread. Anything else takes turns on the cores.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use actix_web::{
    http::StatusCode,
    web::{Bytes, Data},
};
use counterfoil_ledger::{Declined, Ledger, Prepared, Recorded};
use counterfoil_rules::{Authenticated, erases};
use counterfoil_statement::{Did, Glance, Protocol, SessionRef, Verdict, limits};
use governor::DefaultKeyedRateLimiter;
use tokio::time::{sleep, timeout};

use crate::{
    claims::Claims,
    examine::{self, Checked},
    permits::Holder,
    problem::{Answer, Denial, Failure},
    service::Service,
};

/// A slow reader or a large table can hold a purge up for longer. The erasure then says so.
const PURGE_PATIENCE: Duration = Duration::from_secs(5);

/// The check of a statement up to this size keeps its connection's thread for a millisecond at most.
const SMALL_BYTES: usize = 8 << 10;

/// A batch is checked and recorded this much at a time, so that little of it is ever held in parsed form.
const SLICE_BYTES: usize = 1 << 20;

/// Two parties' session with this id, or with none, all of theirs.
type Scope = (Did, Option<Did>, Option<String>);

fn scope(signer: &Did, session: Option<&SessionRef>, is_wide: bool) -> Scope {
    match session {
        Some(it) => (
            it.initiator.clone(),
            it.responder.clone(),
            (!is_wide).then(|| it.id.clone()),
        ),
        None => (signer.clone(), None, None),
    }
}

/// Once a line must wait for a DID document, so must what follows it in its session, which could
/// end the deal before it. Any deal of two parties may cite their handshake. Other deals go on.
#[derive(Default)]
pub(crate) struct Held(HashMap<Scope, Failure>);

impl Held {
    /// Takes the next line, with the result of its own check.
    pub fn pass(
        &mut self,
        line: &[u8],
        result: Result<Authenticated, Failure>,
    ) -> Result<Authenticated, Failure> {
        match &result {
            Err(failure)
                if failure.denial == Some(Denial::Unresolved) && failure.is_transient() =>
            {
                if let Some(Glance { kid, claims, .. }) = Glance::at(line) {
                    let is_wide = claims.protocol == Protocol::Handshake;
                    self.0.insert(
                        scope(kid.did(), claims.session.as_ref(), is_wide),
                        failure.clone(),
                    );
                }
            }
            Ok(authenticated) if !self.0.is_empty() => {
                let statement = &authenticated.statement;
                let cause = |is_wide| {
                    self.0
                        .get(&scope(statement.signer(), statement.session(), is_wide))
                };
                if let Some(failure) = cause(false).or_else(|| cause(true)) {
                    return Err(failure.clone());
                }
            }
            _ => {}
        }
        result
    }
}

/// Nobody can spend another's allowance: a forgery never gets here, and a replay is not counted.
/// Once a signer is over it, so is the rest of its batch: a later line must not overtake.
fn admit(
    allowances: &DefaultKeyedRateLimiter<Did>,
    over: &mut HashSet<Did>,
    prepared: Arc<Prepared>,
) -> Result<Arc<Prepared>, Failure> {
    let signer = prepared.statement.signer();
    if !over.contains(signer) && (prepared.is_spent() || allowances.check_key(signer).is_ok()) {
        return Ok(prepared);
    }
    over.insert(signer.clone());
    Err(Failure::rate_limited(format!(
        "the signer is over the limit of {} statements a second",
        limits::STATEMENTS_PER_SECOND
    )))
}

fn answer(recorded: Result<Recorded, Declined>) -> Answer {
    let recorded = recorded?;
    let receipt = recorded.receipt()?;
    let status = match receipt.verdict {
        Verdict::Refused => StatusCode::UNPROCESSABLE_ENTITY,
        Verdict::Accepted if recorded.is_repeat() => StatusCode::OK,
        Verdict::Accepted => StatusCode::CREATED,
    };
    Ok((status, receipt))
}

/// So that whoever has the receipt of an erasure can usually look at the files at once.
async fn await_purge(ledger: &Ledger) {
    let purged = async {
        while ledger.is_purged().is_ok_and(|done| !done) {
            sleep(Duration::from_millis(20)).await;
        }
    };
    let _ = timeout(PURGE_PATIENCE, purged).await;
}

pub(crate) async fn one(service: &Data<Service>, line: Bytes) -> Answer {
    if line.len() > SMALL_BYTES {
        let holder = examine::holder(service, &line).unwrap_or(Holder::UNKNOWN);
        let _permit = service.statements.take(&holder)?;
        return many(service, &holder, vec![line]).await?.remove(0);
    }
    let answer = small(service, &line).await;
    service.metrics.answered(&answer);
    if let Some(claimed) = answer.as_ref().err().and_then(|it| Claims::of(&line, it)) {
        service.claims.note(&service.ledger, claimed).await;
    }
    answer
}

async fn small(service: &Service, line: &[u8]) -> Answer {
    let (ledger, authenticated) = (&service.ledger, examine::one(service, line).await?);
    let prepared = admit(
        &service.signers,
        &mut HashSet::new(),
        ledger.prepare(authenticated),
    )?;
    let signer = prepared.statement.signer().clone();
    let is_command = prepared.statement.protocol() == Protocol::Ledger;
    let erases = is_command
        && ledger
            .recent_view()
            .consult(|world| erases(world, &prepared))?;
    // Requests that are ready on this thread are checked first, so that all share one sync.
    tokio::task::yield_now().await;
    let answer = match ledger.submit_prepared(vec![prepared]).await.remove(0) {
        // Its receipt has the statement that it repeats, which may be large.
        Ok(repeat) if repeat.is_repeat() => {
            let holder = ledger
                .recent_view()
                .consult(|world| Holder::of(world, &signer))?;
            service
                .cores
                .map(&holder, vec![Ok(repeat)], answer)
                .await?
                .remove(0)
        }
        other => answer(other),
    };
    if erases {
        await_purge(&service.ledger).await;
    }
    answer
}

/// How many lines the next slice has. At least one.
fn slice(lines: &VecDeque<(Bytes, Option<Authenticated>)>) -> usize {
    let mut bytes = 0;
    let fitting = lines.iter().take_while(|(line, _)| {
        bytes += line.len();
        bytes <= SLICE_BYTES
    });
    fitting.count().max(1)
}

pub(crate) async fn many(
    service: &Data<Service>,
    holder: &Holder,
    lines: Vec<Bytes>,
) -> Result<Vec<Answer>, Failure> {
    let (mut answers, mut over) = (Vec::with_capacity(lines.len()), HashSet::new());
    let mut rest = VecDeque::from_iter(lines.into_iter().map(|line| (line, None)));
    let (arrived, mut held, repeated) = (Instant::now(), Held::default(), Arc::default());
    while !rest.is_empty() {
        let mut checked =
            examine::many(service, holder, rest.drain(..slice(&rest)), arrived).await?;
        for (line, later) in checked
            .split_off(decidable(
                &service.ledger.checkpoint().config().operator,
                &checked,
            ))
            .into_iter()
            .rev()
        {
            rest.push_front((line, later.ok()));
        }

        let (mut admitted, mut places) = (Vec::new(), Vec::new());
        for (line, checked) in checked {
            let allowed = held
                .pass(&line, checked)
                .and_then(|it| admit(&service.signers, &mut over, service.ledger.prepare(it)));
            places.push((line, allowed.map(|it| admitted.push(it))));
        }
        let recorded = service.ledger.submit_prepared(admitted).await;
        // Only the writer's queue can refuse a whole run, and what follows must not overtake it.
        let is_refused = (recorded.iter()).any(|it| matches!(it, Err(Declined::Overloaded)));
        let mut recorded = recorded.into_iter();
        let mut next = || recorded.next().expect("one for each admitted");
        let results = places
            .into_iter()
            .map(|(line, place)| (line, place.map(|()| next())));
        let repeated = Arc::clone(&repeated);
        let settle = move |(line, result): (Bytes, Result<_, Failure>)| {
            let answer = result.and_then(|it| answer_within(&repeated, it));
            (
                answer.as_ref().err().and_then(|it| Claims::of(&line, it)),
                answer,
            )
        };
        for (claimed, answer) in service.cores.map(holder, results.collect(), settle).await? {
            answers.push(answer);
            if let Some(claimed) = claimed {
                service.claims.note(&service.ledger, claimed).await;
            }
        }
        if is_refused {
            answers.extend(rest.drain(..).map(|_| Err(Declined::Overloaded.into())));
        }
    }
    answers
        .iter()
        .for_each(|answer| service.metrics.answered(answer));
    Ok(answers)
}

/// A short line can repeat a long statement, so one batch's receipts quote no more than a batch holds.
/// `repeated` counts those bytes.
fn answer_within(repeated: &AtomicUsize, recorded: Result<Recorded, Declined>) -> Answer {
    if recorded.as_ref().is_ok_and(Recorded::is_repeat)
        && repeated.load(Relaxed) > limits::BATCH_BYTES
    {
        return Err(Failure::overloaded(
            "it is a repeat, and the answer has no room for its receipt",
        ));
    }
    answer(recorded).inspect(|(_, receipt)| {
        repeated.fetch_add(receipt.statement.as_ref().map_or(0, String::len), Relaxed);
    })
}

/// How many lines can be answered now. A line that failed after a command of the operator's may
/// need the key that the command brings, so it is checked again once that is in the log.
fn decidable(operator: &Did, checked: &[Checked]) -> usize {
    let is_command = |authenticated: &Authenticated| {
        authenticated.statement.protocol() == Protocol::Ledger
            && authenticated.statement.signer() == operator
    };
    let lacks_key = |failure: &Failure| {
        failure.status == StatusCode::UNAUTHORIZED
            || matches!(
                failure.denial,
                Some(Denial::Unresolved | Denial::NotEnrolled)
            )
    };
    let results = checked.iter().map(|(_, result)| result.as_ref());
    let undecidable = results
        .enumerate()
        .skip_while(|(_, it)| !it.is_ok_and(is_command))
        .find(|(_, it)| it.is_err_and(lacks_key));
    undecidable.map_or(checked.len(), |(place, _)| place)
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU32;

    use counterfoil_rules::authenticate;
    use counterfoil_statement::Statement;
    use governor::{Quota, RateLimiter};
    use serde_json::json;

    use super::*;

    #[actix_web::test]
    async fn replays_of_a_statement_spend_none_of_its_signers_allowance() {
        let scratch = tempfile::tempdir().unwrap();
        let (folder, origin) = (scratch.path().join("data"), "ledger.example");
        let operator = counterfoil_ledger::init(&folder, origin).unwrap().operator;
        let ledger = Ledger::open(&folder).unwrap();
        let two = RateLimiter::keyed(Quota::per_hour(NonZeroU32::new(2).unwrap()));
        let (iat, order) = (ledger.now_ms() / 1000, json!({"type": "set_policy"}));
        let sign = || Statement::sign(&operator, origin, iat, Protocol::Ledger, None, &order);
        let send = |jws: &str| {
            let (view, statement) = (ledger.view(), Statement::parse(jws).unwrap());
            let authenticated = view.consult(|world| authenticate(world, statement));
            admit(
                &two,
                &mut HashSet::new(),
                ledger.prepare(authenticated.unwrap().unwrap()),
            )
            .map_err(|failure| failure.code)
        };

        let first = sign();
        let recorded = ledger.submit_prepared(vec![send(&first).unwrap()]).await;
        assert!(recorded[0].is_ok());
        assert!((0..10).all(|_| send(&first).is_ok()));
        assert!(send(&sign()).is_ok());
        assert_eq!(send(&sign()).err(), Some("RATE_LIMITED"));
    }
}

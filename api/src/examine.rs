//! The checks of a statement before the writer, with the waits for DID documents that they need.

use std::{collections::HashSet, sync::Arc, time::Instant};

use actix_web::web::{Bytes, Data};
use counterfoil_rules::{Authenticated, LATEST_RULES, authenticate, check_protocol};
use counterfoil_session::{Keyring, World};
use counterfoil_statement::{Did, Glance, Statement, limits};

use crate::{
    permits::Holder,
    problem::{
        Denial::{NotEnrolled, UnknownKey},
        Failure,
    },
    resolver::{Interruption, KeyCheck, PATIENCE},
    service::Service,
};

/// Far more than the longest `kid` needs. A header is parsed whole.
const HEADER_BYTES: usize = 4 << 10;

pub(crate) type Checked = (Bytes, Result<Authenticated, Failure>);

/// Of one check of a line, which may have to be made again.
type Outcome = Result<Authenticated, Interruption>;

fn parse(line: &[u8]) -> Result<Statement, Failure> {
    let text = str::from_utf8(line)
        .map_err(|_| counterfoil_statement::Error::Jws("it is not ASCII text".into()))?;
    let statement = Statement::parse(text)?;
    check_protocol(&statement)?;
    Ok(statement)
}

fn examine(service: &Service, keys: &KeyCheck<'_>, line: &[u8]) -> Outcome {
    let statement = parse(line)?;
    statement.check_freshness(service.ledger.now_ms())?;
    let signer = statement.signer().clone();
    let checked = keys.view.consult(|world| authenticate(world, statement))?;
    let authenticated = keys.signer(&signer, checked.map_err(Failure::from))?;
    keys.message(&authenticated)?;
    Ok(authenticated)
}

/// Whose permit and whose turns a request with this statement takes. A forgery or a replay proves
/// nobody, so that nobody can take another's. The message is not parsed for it.
pub(crate) fn holder(service: &Service, line: &[u8]) -> Option<Holder> {
    line.iter().take(HEADER_BYTES).find(|byte| **byte == b'.')?;
    let (Glance { jws, kid, claims }, view) = (Glance::at(line)?, service.ledger.recent_view());
    let age = (claims.iat as i64).abs_diff(service.ledger.now_ms() / 1000);
    let is_new = age <= limits::CLOCK_SKEW_SECONDS as u64
        && view.config().check_audience(&claims.aud).is_ok()
        && !service.ledger.has_used(kid.did(), &claims.jti).ok()?;
    let proven = |world: &dyn World| {
        let key = Keyring::new(world, LATEST_RULES).key(&kid).ok()?;
        jws.verify(&key).ok().map(|()| Holder::of(world, kid.did()))
    };
    is_new.then(|| view.consult(proven).ok()?)?
}

pub(crate) async fn one(service: &Service, line: &[u8]) -> Result<Authenticated, Failure> {
    KeyCheck::until_done(&service.resolver, |keys| examine(service, keys, line)).await
}

/// A batch's lines while some may yet be checked again.
struct PendingLines<'a> {
    service: &'a Data<Service>,
    holder: &'a Holder,
    lines: Vec<(Bytes, Outcome)>,
    arrived: Instant,
    introduced: Arc<HashSet<Did>>,
}

impl PendingLines<'_> {
    /// Checks the lines that wait. One that failed for want of a reason to know its signer gets
    /// another try, if a line of the batch opens a session with that signer.
    async fn check(&mut self) -> Result<(), Failure> {
        self.check_those(|result| matches!(result, Err(Interruption::Wait(_))))
            .await?;
        let is_stranger = |result: &Outcome| match result {
            Err(Interruption::Fail(why)) => matches!(why.denial, Some(UnknownKey | NotEnrolled)),
            _ => false,
        };
        if !self.lines.iter().any(|(_, result)| is_stranger(result)) {
            return Ok(());
        }
        let keys = key_check(self.service, self.arrived, &self.introduced);
        let authentic = self.lines.iter().flat_map(|(_, result)| result);
        let introduced = HashSet::from_iter(authentic.flat_map(|it| keys.introduces(it)).cloned());
        drop(keys);
        self.introduced = introduced.into();
        self.check_those(is_stranger).await
    }

    async fn check_those(&mut self, is_due: fn(&Outcome) -> bool) -> Result<(), Failure> {
        let due = Vec::from_iter(self.lines.iter_mut().filter(|(_, result)| is_due(result)));
        let (service, arrived, introduced) =
            (self.service.clone(), self.arrived, self.introduced.clone());
        let check =
            move |line: Bytes| examine(&service, &key_check(&service, arrived, &introduced), &line);
        let lines = due.iter().map(|(line, _)| line.clone()).collect();
        let results = self.service.cores.map(self.holder, lines, check).await?;
        for ((_, result), new) in due.into_iter().zip(results) {
            *result = new;
        }
        Ok(())
    }

    fn awaited(&self) -> HashSet<Did> {
        let waits = self.lines.iter().filter_map(|(_, result)| match result {
            Err(Interruption::Wait(dids)) => Some(dids),
            _ => None,
        });
        waits.flatten().cloned().collect()
    }
}

fn key_check<'a>(
    service: &'a Service,
    arrived: Instant,
    introduced: &'a HashSet<Did>,
) -> KeyCheck<'a> {
    KeyCheck {
        resolver: &service.resolver,
        view: service.ledger.recent_view(),
        arrived,
        introduced,
        peeks: None,
    }
}

/// Checks each line that has not been checked already. `arrived` is when their batch did.
pub(crate) async fn many(
    service: &Data<Service>,
    holder: &Holder,
    lines: impl Iterator<Item = (Bytes, Option<Authenticated>)>,
    arrived: Instant,
) -> Result<Vec<Checked>, Failure> {
    let unchecked =
        |(line, known): (_, Option<_>)| (line, known.ok_or(Interruption::Wait(Vec::new())));
    let mut pending = PendingLines {
        service,
        holder,
        lines: lines.map(unchecked).collect(),
        arrived,
        introduced: Arc::default(),
    };
    loop {
        pending.check().await?;
        let awaited = pending.awaited();
        if awaited.is_empty() || !service.resolver.wait(&awaited, arrived + PATIENCE).await {
            let settle = |(line, it): (_, Outcome)| (line, it.map_err(Interruption::into_failure));
            return Ok(pending.lines.into_iter().map(settle).collect());
        }
    }
}

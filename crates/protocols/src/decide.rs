//! `decide`: from the state so far and one authentic statement, its stream and its ruling.

use counterfoil_statement::{
    EntryIndex, Finding, Protocol, Ruling, Signer, Statement, StreamId, Subject,
};

pub use crate::ruling::Unrecorded;
use crate::{
    Examined, Message, Reading, World, access,
    ledger::{self, Order, Standing},
    registry, retention,
    ruling::Judgement,
    session,
};

#[derive(Debug, Clone)]
pub struct Decision {
    pub stream: StreamId,
    pub ruling: Ruling,
}

/// `rules` is what [`crate::rules_for`] gives, `time_ms` the arrival time, and `salt` the ruling's own.
pub fn decide(
    world: &dyn World,
    examined: &Examined,
    rules: u32,
    time_ms: i64,
    salt: [u8; 32],
) -> Result<Decision, Unrecorded> {
    let statement = &examined.statement;
    retention::check_not_erased(world, statement)?;
    let placed = match (statement.session(), &examined.message) {
        _ if is_barred(world, examined) => Err(session::quarantined(statement.signer())),
        (Some(parties), _) => session::judge(world, examined, parties, time_ms)?,
        (None, Ok(Message::Order(order))) => ledger::judge(world, statement, order, time_ms)?,
        (None, Ok(Message::Registry(message))) => {
            registry::judge(world, statement, message, time_ms)?
        }
        (None, Ok(Message::Deal(_) | Message::Aside(_))) => {
            unreachable!("these are read only in a session")
        }
        (None, Err(finding)) => Err(finding.clone()),
    };
    let judgement = placed.or_else(|cause| in_own_stream(world, examined, cause))?;
    world.check_open(judgement.stream)?;
    let under = (rules, world.charter().entry, examined.documents());
    Ok(Decision {
        stream: judgement.stream,
        ruling: judgement.into_ruling(examined, under, time_ms, salt),
    })
}

/// In quarantine, a signer writes only to the sessions that it is in, revokes its own keys, and
/// objects to erasure.
fn is_barred(world: &dyn World, examined: &Examined) -> bool {
    let (statement, signer) = (&examined.statement, examined.statement.signer());
    if world.charter().is_own(signer) || Standing::of(world, signer) != Standing::Quarantined {
        return false;
    }
    let Some(parties) = statement.session() else {
        return !matches!(
            examined.message,
            Ok(Message::Order(
                Order::RevokeKey(_) | Order::ObjectToErasure(_)
            ))
        );
    };
    let key = world.stream(Subject::Session(statement.protocol(), parties));
    session::Side::of(parties, signer).is_none() || world.session(key).is_none()
}

/// An attempt on a stream that is not the signer's to write is kept in the signer's own.
fn in_own_stream(
    world: &dyn World,
    examined: &Examined,
    cause: Finding,
) -> Result<Judgement, Unrecorded> {
    let signer = examined.statement.signer();
    if !access::is_on_record(world, signer) {
        return Err(Unrecorded::NotEnrolled(signer.clone()));
    }
    // A refused record is as personal as an accepted one, and no bundle should carry it.
    let own = match examined.statement.protocol() {
        Protocol::Registry => Subject::Registration(signer),
        _ => Subject::Agent(signer),
    };
    Ok(Judgement::accept(world.stream(own)).refuse(cause))
}

/// The decision for entry 0, which no state precedes. `None` unless `reading` is a genesis.
pub fn found(reading: &Reading, rules: u32, time_ms: i64, salt: [u8; 32]) -> Option<Decision> {
    let Ok(Message::Order(Order::Genesis(genesis))) = &reading.message else {
        return None;
    };
    let stream = genesis.stream_salt.stream(Subject::Policy);
    let ruling = Judgement::accept(stream).into_ruling(
        reading,
        (rules, EntryIndex(0), Vec::new()),
        time_ms,
        salt,
    );
    Some(Decision { stream, ruling })
}

/// The stream that would take `order` from the ledger now, or `None` if it would not be accepted.
/// It lets a verifier, who has no ledger's key, tell where a follow-up should be.
pub fn destination(world: &dyn World, order: &Order, time_ms: i64) -> Option<StreamId> {
    let charter = world.charter();
    // The rules read only who a statement names as its signer.
    let stand_in = Signer::from_seed([0; 32]).named(charter.ledger.as_str().parse().ok()?);
    let (iat, message) = (time_ms / 1000, order.to_value());
    let text = Statement::sign(
        &stand_in,
        &charter.origin,
        iat,
        Protocol::Ledger,
        None,
        &message,
    );
    let judged = ledger::judge(world, &Statement::parse(&text).ok()?, order, time_ms);
    Some(judged.ok()?.ok()?.stream)
}

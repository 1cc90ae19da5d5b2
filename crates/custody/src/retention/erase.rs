//! When a session or an agent may be erased, and which erasures then follow.

use std::sync::Arc;

use counterfoil_session::{
    Beside, Erased, Judged, Judgement, Phase, Side, Unrecorded, World, invalid, refuse,
    time::format_ms,
};
use counterfoil_statement::{Did, Entry, EntryIndex, Finding, SessionKey, StreamId, Subject};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    retention::{
        checks::{check_ground, no_such_session},
        erasure::{Basis, Erasure, Tombstone, seal_concerns},
        hold::Holds,
    },
    state::{
        file::{SessionFile, Sessions},
        period::NOTICE_MS,
        reliance::Reliance,
    },
};

/// The sessions that may be erased with one agent. They go in one commit, and the writer does nothing else meanwhile.
const SESSIONS_AT_ONCE: usize = 1_000;

/// Streams or entries that one erasure names, which keeps it well within a statement's size.
const NAMED_AT_ONCE: usize = 1_000;

/// The operator erases a session at once.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Erase {
    pub session: SessionKey,
    /// Why. It stays for ever, so give a reference and no name.
    pub ground: String,
}

/// The operator erases an agent's identity, its sessions and their outcomes, and with them this order.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EraseAgent {
    pub did: Did,
    /// Why. It stays for ever, so give a reference and no name.
    pub ground: String,
}

/// Whether a party has signed nothing in the session, and was revoked before `entry`, so that it never can.
fn is_absent(world: &dyn World, session: &SessionFile, side: Side, entry: EntryIndex) -> bool {
    let revoked = || world.standing(session.party(side)?)?.revoked;
    world.config().rules >= 2
        && !session.signed[side as usize]
        && revoked().is_some_and(|it| it.entry < entry)
}

/// Whether an open session is only one party's doing, or one that both have left: a negotiation, whose
/// opener can choose a deadline that never comes, or a deal in which nothing is due.
fn is_abandoned(world: &dyn World, session: &SessionFile, now_ms: i64) -> bool {
    let is_old = |time_ms: i64| world.config().rules >= 2 && time_ms + NOTICE_MS <= now_ms;
    let is_resting =
        session.info(session.reached).may_rest && session.deal.deadline_ms(session).is_none();
    session.signed.contains(&false) && is_old(session.opened_ms)
        || (session.phase() == Phase::Open || is_resting) && is_old(session.updated_ms)
        || Side::BOTH
            .into_iter()
            .any(|side| is_absent(world, session, side, EntryIndex(u64::MAX)))
}

pub(crate) fn check_closed(
    world: &dyn World,
    key: SessionKey,
    session: &SessionFile,
    now_ms: i64,
) -> Result<(), Finding> {
    if session.is_over() || is_abandoned(world, session, now_ms) {
        return Ok(());
    }
    let mut detail = match world.config().rules {
        ..2 => format!(
            "The session {key} is still open: it is {}.",
            session.state()
        ),
        _ => format!("The session {key} is still open."),
    };
    if world.config().rules >= 2 && session.signed.contains(&false) {
        let from = format_ms(session.opened_ms + NOTICE_MS);
        detail += &format!(
            " One party has signed nothing in it, so it counts as closed from {from}, or once that party is revoked."
        );
    }
    refuse("SESSION_OPEN", detail)
}

/// Or strangers could keep a person from erasure by one new complaint after another.
fn check_undisputed(
    world: &dyn World,
    key: SessionKey,
    session: &SessionFile,
) -> Result<(), Finding> {
    let mut complaints = session.dispute.iter().flat_map(|it| it.complaints());
    if complaints
        .any(|(by, it)| it.status.is_pending() && !is_absent(world, session, by.other(), it.entry))
    {
        let mut detail = format!("The session {key} is in dispute.");
        if world.config().rules >= 2 {
            detail += &match session.last_chance() {
                Some(it) => format!(" As things stand, that ends at {}.", format_ms(it.due_ms)),
                None => {
                    " If nobody pursues that, the operator can close it on 30 days' notice.".into()
                }
            };
        }
        return refuse("SESSION_IN_DISPUTE", detail);
    }
    Ok(())
}

/// The sessions that held this one's init before it had its id.
fn forerunners(world: &dyn World, key: SessionKey) -> Vec<(SessionKey, Arc<SessionFile>)> {
    let keys = world.relying_on(key).into_iter();
    keys.filter_map(|key| Some((key, world.session(key)?)))
        .collect()
}

/// A session, and those whose hold or dispute keeps it too: its forerunners, or the one that it went on as.
pub(crate) fn with_relatives(
    world: &dyn World,
    key: SessionKey,
    session: Arc<SessionFile>,
) -> Vec<(SessionKey, Arc<SessionFile>)> {
    let next = session.superseded_by.filter(|_| world.config().rules >= 2);
    let next = next.and_then(|key| Some((key, world.session(key)?)));
    Vec::from_iter(
        [(key, session)]
            .into_iter()
            .chain(forerunners(world, key))
            .chain(next),
    )
}

pub(crate) fn check_erasable(
    world: &dyn World,
    key: SessionKey,
    now_ms: i64,
) -> Result<(), Finding> {
    let session = world.session(key).ok_or_else(no_such_session)?;
    for (key, session) in with_relatives(world, key, session) {
        if let Some((_, hold)) = Holds::in_force(world, key).first() {
            let entry = hold.placed.entry;
            let detail = format!("The session {key} is under the hold of entry {entry}.");
            return refuse("SESSION_ON_HOLD", detail);
        }
        check_undisputed(world, key, &session)?;
        check_closed(world, key, &session, now_ms)?;
    }
    Ok(())
}

impl Erase {
    pub fn judge(&self, world: &dyn World, time_ms: i64) -> Judged {
        if let Some(gone) = Tombstone::of(world, self.session)
            && gone.erasure.basis == Basis::Order
        {
            match &gone.erasure.ground {
                Some(ground) if *ground == self.ground => {
                    return Err(Unrecorded::Repeat(gone.erasure.cause).into());
                }
                // The order for the agent is erased too, so only a receipt can close this ground's ticket.
                None if world.config().rules >= 2 => {
                    let entry = gone.erased.entry;
                    return refuse(
                        "ERASED",
                        format!(
                            "The session was erased with one of its parties, in entry {entry}."
                        ),
                    );
                }
                _ => {}
            }
        }
        world.check_open(self.session)?;
        check_ground(&self.ground)?;
        check_erasable(world, self.session, time_ms)?;
        Ok(Judgement::accept(world.stream(Subject::Erasures)))
    }
}

impl EraseAgent {
    // No finding names the agent: the ruling on a refused order outlives it.
    pub fn judge(&self, world: &dyn World, time_ms: i64) -> Judged {
        let stream = world.stream(Subject::Agent(&self.did));
        world.check_open(stream)?;
        check_ground(&self.ground)?;
        if world.config().is_own(&self.did) {
            return invalid("The operator and the ledger cannot be erased.");
        }
        let (agent, sessions) = (world.agent(&self.did), world.sessions_of(&self.did));
        if agent.is_none() && sessions.is_empty() {
            return refuse("AGENT_NOT_FOUND", "The ledger knows no such agent.");
        }
        let kept = sessions
            .into_iter()
            .filter(|key| world.session(*key).is_some());
        let kept = Vec::from_iter(kept.take(SESSIONS_AT_ONCE + 1));
        if kept.len() > SESSIONS_AT_ONCE {
            let detail = format!(
                "At most {SESSIONS_AT_ONCE} sessions go with an agent. Erase the others first."
            );
            return refuse("TOO_MANY_SESSIONS", detail);
        }
        kept.into_iter()
            .try_for_each(|key| check_erasable(world, key, time_ms))?;

        // Rulings of format 1 cite the first one's documents, and later rulings the second's.
        let states = [agent, world.standing(&self.did)];
        let documents = states.iter().flatten().flat_map(|it| it.documents());
        let mut relying = documents
            .map(|it| Reliance::document(it.entry))
            .chain([Reliance::signer(world.index_key(), &self.did)])
            .flat_map(|id| world.relying_on(id));
        let is_others = |it: Arc<SessionFile>| Side::of(&it.parties, &self.did).is_none();
        match relying.find(|key| world.session(*key).is_some_and(is_others)) {
            None => Ok(Judgement::accept(stream)),
            Some(key) => refuse(
                "AGENT_RELIED_ON",
                format!(
                    "The agent signed in the session {key}, whose evidence needs its keys. Erase that session first."
                ),
            ),
        }
    }
}

fn own_streams(world: &dyn World, did: &Did) -> Vec<StreamId> {
    // Format 1 kept all signers' acknowledgements in one stream. This signer's go one by one.
    let shared = (world.config().salt).map(|salt| salt.stream(Subject::Acknowledgements(did)));
    let all = Subject::all_of(did).map(|own| world.streams(own)).concat();
    let mut own = Vec::from_iter(all.into_iter().filter(|id| Some(*id) != shared));
    own.sort_unstable();
    own.dedup();
    own
}

pub(crate) fn of_session(
    world: &dyn World,
    key: SessionKey,
    (basis, cause): (Basis, EntryIndex),
    ground: Option<&String>,
) -> Option<Erasure> {
    Some(Erasure {
        of: Erased::Session,
        subject: key,
        basis,
        cause,
        ground: ground.cloned(),
        concerns: Vec::new(),
        sealed: Some(seal_concerns(
            world,
            key,
            world.session(key)?.parties.parties(),
        )),
        streams: vec![key],
        entries: Vec::new(),
    })
}

/// The erasure that an accepted `erase` orders.
pub fn erasure_of_session(world: &dyn World, order: &Erase, entry: &Entry) -> Option<Erasure> {
    let why = (Basis::Order, entry.index);
    of_session(world, order.session, why, Some(&order.ground))
}

/// What must go with `main`: a session's forerunners, and the entries elsewhere that tell of its subject.
pub fn further_erasures(world: &dyn World, main: &Erasure) -> Vec<Erasure> {
    if !main.is_main() {
        return Vec::new();
    }
    let why = (main.basis, main.cause);
    let earlier = match main.of {
        Erased::Session => forerunners(world, main.subject),
        Erased::Agent => Vec::new(),
    };
    let earlier = earlier
        .into_iter()
        .filter_map(|(key, _)| of_session(world, key, why, main.ground.as_ref()));
    let mentions = world.mentions(main.subject);
    let rest = mentions.chunks(NAMED_AT_ONCE);
    earlier
        .chain(rest.map(|entries| main.part(Vec::new(), entries.to_vec())))
        .collect()
}

/// The erasures that an accepted `erase_agent` orders.
pub fn erasures_of_agent(world: &dyn World, order: &EraseAgent, entry: &Entry) -> Vec<Erasure> {
    let (why, ground) = ((Basis::Order, entry.index), Some(&order.ground));
    let sessions = world.sessions_of(&order.did);
    // A forerunner goes with the session that superseded it.
    let leads = |key: &&SessionKey| {
        let by = world.session(**key).and_then(|it| it.superseded_by);
        by.and_then(|by| world.session(by)).is_none()
    };
    let leading = sessions.iter().filter(leads);
    // The other party reads a session's erasure, and the ground is about this agent.
    let mut erasures = Vec::from_iter(leading.filter_map(|key| of_session(world, *key, why, None)));

    let main = Erasure {
        of: Erased::Agent,
        subject: entry.leaf.stream,
        basis: Basis::Order,
        cause: entry.index,
        ground: ground.cloned(),
        concerns: Vec::new(),
        sealed: Some(seal_concerns(world, entry.leaf.stream, [&order.did])),
        streams: own_streams(world, &order.did),
        entries: Vec::new(),
    };
    let beside = sessions
        .iter()
        .flat_map(|key| [Beside::Outcomes, Beside::Holds].map(|kind| world.beside(*key, kind)));
    let beside = Vec::from_iter(beside.flatten());
    let parts = beside.chunks(NAMED_AT_ONCE);
    erasures.extend(parts.map(|streams| main.part(streams.to_vec(), Vec::new())));
    erasures.push(main);
    erasures
}

impl Erasure {
    pub fn judge(&self, world: &dyn World, time_ms: i64) -> Judged {
        let own = world.stream(Subject::Erasures);
        if self.streams.contains(&own) || self.streams.contains(&world.config().stream) {
            return invalid("The policy and the erasures are never erased.");
        }
        if self.of == Erased::Session && self.is_main() && self.basis != Basis::Restore {
            check_erasable(world, self.subject, time_ms)?;
        }
        Ok(Judgement::accept(own))
    }
}

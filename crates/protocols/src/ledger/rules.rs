//! Who may give each order, which stream takes it, and what it changes.

use std::sync::Arc;

use counterfoil_statement::{Did, Entry, Finding, Statement, Subject, limits};

use super::{
    Agent, Charter, Enrol, Enrolment, Measure, Order, Pin, Role, Source, keys::read_document,
    standing::check_not_revoked,
};
use crate::{
    Messages, State, World,
    ruling::{Judgement, Unrecorded},
    session,
};

/// The inner error refuses the order, which then goes to its signer's own stream.
pub(crate) fn judge(
    world: &dyn World,
    statement: &Statement,
    order: &Order,
    time_ms: i64,
) -> Result<Result<Judgement, Finding>, Unrecorded> {
    let charter = world.charter();
    let (entitled, title) = match order {
        Order::Enrol(_) | Order::Pin(_) | Order::SetPolicy(_) => (&charter.operator, "operator"),
        // It has rules of its own for who may sign it.
        Order::Acknowledge(_) => (statement.signer(), "signer"),
        Order::Invite(_) => (&charter.operator, "operator"),
        Order::Redeem(_) | Order::Join(_) => (statement.signer(), "signer"),
        crate::compliance::orders!() => (statement.signer(), "signer"),
        Order::Claim(_) | Order::ClaimsOmitted(_) => (&charter.ledger, "ledger"),
        Order::Hold(_) | Order::ReleaseHold(_) => (statement.signer(), "signer"),
        Order::RequestErasure(_) | Order::ObjectToErasure(_) => (statement.signer(), "signer"),
        Order::Erase(_) | Order::EraseAgent(_) => (&charter.operator, "operator"),
        Order::Erasure(_) => (&charter.ledger, "ledger"),
        Order::RevokeKey(it) if *statement.signer() == it.did => (&it.did, "agent"),
        Order::RevokeKey(_) => (&charter.operator, "operator or the key's own agent"),
        Order::RevokeAgent(_) | Order::Quarantine(_) | Order::Release(_) => {
            (&charter.operator, "operator")
        }
        Order::Unpin(_) | Order::RotateOperator(_) => (&charter.operator, "operator"),
        Order::Fetched(_) | Order::RotateLogKey(_) => (&charter.ledger, "ledger"),
        Order::Succession(_) | Order::RaiseRules(_) => (&charter.ledger, "ledger"),
        Order::Supports(_) if *statement.signer() == charter.ledger => (&charter.ledger, "ledger"),
        Order::Supports(_) => (&charter.operator, "operator"),
        Order::CommitmentUpdate(_) | Order::CutOff(_) => (&charter.ledger, "ledger"),
        Order::ExhibitHeld(_) | Order::Outcome(_) => (&charter.ledger, "ledger"),
        Order::Genesis(_) | Order::Lapse(_) | Order::Supersede(_) => (&charter.ledger, "ledger"),
    };
    if statement.signer() != entitled {
        let detail = format!(
            "Only the {title} may sign a message of type {}.",
            order.kind()
        );
        return Ok(Err(Finding::new("NOT_AUTHORISED", detail)));
    }
    let about = |did: &Did, checked: Result<(), Finding>| match world.agent(did) {
        Some(agent) if agent.last_order == statement.message_digest() => {
            Err(Unrecorded::Repeat(agent.entry))
        }
        _ => {
            let stream = world.stream(Subject::Agent(did));
            world.check_open(stream)?;
            Ok(checked.map(|()| Judgement::accept(stream)))
        }
    };
    let of_charter = |checked: Result<(), Finding>| {
        Ok(checked.map(|()| Judgement::accept(world.stream(Subject::Policy))))
    };
    match order {
        Order::Genesis(_) => Ok(Err(Finding::new(
            "NOT_AUTHORISED",
            "A log has one genesis.",
        ))),
        Order::Enrol(enrol) => about(
            &enrol.did,
            check_not_revoked(world, &enrol.did).and_then(|()| check_enrolment(enrol)),
        ),
        Order::Invite(it) => about(&it.invitation, it.check(world, time_ms)),
        Order::Redeem(it) => about(entitled, it.check(world, entitled, time_ms)),
        Order::Join(it) => about(entitled, it.check(world, entitled, time_ms)),
        Order::Unpin(it) | Order::RevokeAgent(it) | Order::Quarantine(it) | Order::Release(it) => {
            about(&it.did, it.check(world, order))
        }
        Order::RevokeKey(it) => about(&it.did, it.check(world, statement.signer())),
        Order::Fetched(it) => about(&it.did, it.check(world.agent(&it.did).as_deref(), time_ms)),
        Order::RotateOperator(rotation) => of_charter(rotation.check(charter)),
        Order::RotateLogKey(rotation) => of_charter(rotation.check(charter)),
        Order::Succession(succession) => of_charter(succession.check(charter)),
        Order::RaiseRules(raise) if raise.version > charter.rules => of_charter(Ok(())),
        Order::RaiseRules(_) => Ok(Err(Finding::new("NO_CHANGE", "The rules only ever rise."))),
        Order::Pin(pin) => about(&pin.did, read_document(&pin.did, &pin.document).map(drop)),
        Order::SetPolicy(_) if charter.last_order == statement.message_digest() => {
            Err(Unrecorded::Repeat(charter.entry))
        }
        Order::Acknowledge(order) => order.judge(world, statement),
        Order::Hold(hold) => hold.judge(world, statement.signer()),
        Order::ReleaseHold(release) => release.judge(world, statement),
        Order::RequestErasure(request) => request.judge(world, statement, time_ms),
        Order::ObjectToErasure(objection) => objection.judge(world, statement),
        Order::Erase(order) => order.judge(world),
        Order::EraseAgent(order) => order.judge(world),
        Order::Erasure(erasure) => Ok(erasure.judge(world)),
        crate::compliance::orders!() => crate::compliance::judge(world, statement, order, time_ms),
        Order::Claim(claimed) => Ok(claimed.judge(world, time_ms)),
        Order::ClaimsOmitted(omitted) => Ok(Ok(omitted.judge(world))),
        Order::Supports(supports) => Ok(supports.judge(world)),
        Order::CutOff(order) => session::judge_cut_off(world, order, time_ms),
        Order::SetPolicy(change) => of_charter(change.check()),
        Order::CommitmentUpdate(update) => Ok(crate::acnbp::judge_update(world, update)),
        Order::ExhibitHeld(held) => held.judge(world),
        Order::Outcome(outcome) => Ok(outcome.judge(world)),
        Order::Lapse(lapse) => Ok(session::judge_lapse(world, lapse, time_ms)),
        Order::Supersede(supersede) => Ok(session::judge_supersede(world, supersede)),
    }
}

pub(super) fn check_enrolment(enrol: &Enrol) -> Result<(), Finding> {
    let invalid = |detail: String| Err(Finding::new("INVALID_REQUEST", detail));
    if let Some(Err(error)) = counterfoil_statement::PublicKey::from_did(&enrol.did) {
        return invalid(format!("The did:key cannot sign: {error}."));
    }
    match (&enrol.organisation, enrol.role.unwrap_or_default()) {
        (None, role @ (Role::Officer | Role::Auditor)) => {
            invalid(format!("An {role} needs an organisation."))
        }
        (Some(_), Role::Arbiter) => invalid("An arbiter belongs to no organisation.".into()),
        (Some(name), _)
            if name.is_empty() || name.len() > limits::NAME_BYTES || name.trim() != name =>
        {
            invalid(format!(
                "An organisation's name is 1 to {} bytes, with no space at either end.",
                limits::NAME_BYTES
            ))
        }
        _ => enrol
            .document
            .iter()
            .try_for_each(|document| read_document(&enrol.did, document).map(drop)),
    }
}

/// Applies an accepted order to the policy stream or to an agent's.
pub(crate) fn apply(
    state: &mut State,
    statement: &Statement,
    order: &Order,
    entry: &Entry,
) -> Result<(), String> {
    let read = |did, document| read_document(did, document).map_err(|finding| finding.detail);
    match (order, &mut *state) {
        (Order::Genesis(genesis), State::Empty) => {
            *state = State::Charter(
                Charter::new(
                    (**genesis).clone(),
                    entry.ruling.rules,
                    statement.message_digest(),
                )
                .into(),
            );
        }
        (Order::SetPolicy(change), State::Charter(charter)) => {
            let charter = amended(charter, statement, entry);
            charter.policy = charter.policy.clone().amended((**change).clone());
        }
        (Order::RotateOperator(rotation), State::Charter(charter)) => {
            amended(charter, statement, entry).operator = rotation.operator.clone();
        }
        (Order::RotateLogKey(rotation), State::Charter(charter)) => {
            super::rotation::hand_over(amended(charter, statement, entry), &rotation.announcement)?;
        }
        (Order::Succession(it), State::Charter(charter)) => {
            super::rotation::hand_over(amended(charter, statement, entry), &it.announcement)?;
        }
        (Order::RaiseRules(raise), State::Charter(charter)) => {
            amended(charter, statement, entry).rules = raise.version;
        }
        (Order::Outcome(outcome), _) => outcome.apply(state, entry)?,
        (Order::Hold(hold), _) => hold.apply(state, entry)?,
        (Order::ReleaseHold(release), _) => release.apply(state, statement, entry)?,
        // An erasure changes other streams than its own, which is for the store to do.
        (Order::Erase(_) | Order::EraseAgent(_) | Order::Erasure(_), _) => {}
        (Order::Enrol(enrol), _) => {
            let agent = ordered(state, &enrol.did, statement, entry)?;
            agent.enrolment = Some(Enrolment {
                organisation: enrol.organisation.clone(),
                role: enrol.role.unwrap_or_default(),
                anchor: enrol.anchor.unwrap_or(true),
                name: agent.enrolment.take().and_then(|earlier| earlier.name),
            });
            if let Some(document) = &enrol.document {
                agent.replace_document(Some(read(&enrol.did, document)?), Source::Pinned, entry);
            }
        }
        (Order::Invite(invite), _) => {
            let agent = ordered(state, &invite.invitation, statement, entry)?;
            agent.invitation = Some(invite.pending()?.into());
        }
        (Order::Redeem(redeem), _) => {
            let agent = ordered(state, statement.signer(), statement, entry)?;
            let invitation = agent.invitation.as_mut().ok_or("it has no invitation")?;
            invitation.redeemed_by = Some(redeem.did.clone());
        }
        (Order::Join(join), _) => {
            ordered(state, statement.signer(), statement, entry)?.enrolment =
                Some(join.enrolment());
        }
        (Order::Pin(Pin { did, document }), _) => {
            let keys = Some(read(did, document)?);
            ordered(state, did, statement, entry)?.replace_document(keys, Source::Pinned, entry);
        }
        (Order::Unpin(Measure { did, .. }), _) => {
            ordered(state, did, statement, entry)?.replace_document(None, Source::Pinned, entry);
        }
        (Order::Fetched(fetched), _) => {
            let keys = fetched.keys().map_err(|finding| finding.detail)?;
            touched(state, &fetched.did, entry)?.replace_document(keys, Source::Fetched, entry);
        }
        (Order::RevokeKey(revoke), _) => {
            revoke.apply(measured(state, &revoke.did, statement, entry)?, entry)?;
        }
        (Order::RevokeAgent(Measure { did, .. }), _) => {
            measured(state, did, statement, entry)?.revoked = Some(entry.into());
        }
        (Order::Quarantine(Measure { did, .. }), _) => {
            measured(state, did, statement, entry)?.quarantined = Some(entry.into());
        }
        (Order::Release(Measure { did, .. }), _) => {
            measured(state, did, statement, entry)?.quarantined = None;
        }
        (crate::compliance::orders!(), _) => {
            crate::compliance::apply(state, statement, order, entry)?
        }
        (Order::Claim(_), _) => super::ClaimTally::count(state, entry),
        (Order::Acknowledge(_) | Order::ClaimsOmitted(_), _) => {}
        (Order::Supports(supports), _) => {
            let versions = &mut touched(state, &supports.did, entry)?.versions;
            versions.insert(supports.wire.to_ascii_lowercase(), supports.version.clone());
        }
        _ => return Err(format!("a {} does not belong in its stream", order.kind())),
    }
    if let State::Agent(agent) = state {
        Arc::make_mut(agent).note_voice(entry.into());
    }
    Ok(())
}

/// The charter, marked as changed by an order.
fn amended<'a>(
    charter: &'a mut Arc<Charter>,
    statement: &Statement,
    entry: &Entry,
) -> &'a mut Charter {
    let charter = Arc::make_mut(charter);
    (charter.entry, charter.last_order) = (entry.index, statement.message_digest());
    charter
}

/// The agent whose standing an order changes, so that a statement that is waiting is checked again.
fn measured<'a>(
    state: &'a mut State,
    did: &Did,
    statement: &Statement,
    entry: &Entry,
) -> Result<&'a mut Agent, String> {
    let agent = ordered(state, did, statement, entry)?;
    (agent.changed_ms, agent.keys_entry) = (Some(entry.ruling.time_ms), Some(entry.index));
    Ok(agent)
}

/// The agent that an order is about, marked as changed by it.
fn ordered<'a>(
    state: &'a mut State,
    did: &Did,
    statement: &Statement,
    entry: &Entry,
) -> Result<&'a mut Agent, String> {
    let agent = touched(state, did, entry)?;
    if agent.enrolment.is_some() || agent.document.is_some() {
        agent.changed_ms = Some(entry.ruling.time_ms);
    }
    (agent.entry, agent.last_order) = (entry.index, statement.message_digest());
    Ok(agent)
}

/// The agent whose state `entry` changes, in a way that need not be a change of trust.
fn touched<'a>(state: &'a mut State, did: &Did, entry: &Entry) -> Result<&'a mut Agent, String> {
    if let State::Empty = state {
        *state = State::Agent(Arc::new(Agent {
            did: did.clone(),
            enrolment: None,
            voices: Vec::new(),
            invitation: None,
            document: None,
            retired: Vec::new(),
            revoked_keys: Vec::new(),
            revoked: None,
            quarantined: None,
            keys_entry: None,
            fetched_ms: Vec::new(),
            versions: Default::default(),
            changed_ms: None,
            entry: Default::default(),
            head: entry.index,
            last_order: entry.ruling.statement,
        }));
    }
    let State::Agent(agent) = state else {
        return Err("its stream is not an agent's".into());
    };
    let agent = Arc::make_mut(agent);
    agent.head = entry.index;
    Ok(agent)
}

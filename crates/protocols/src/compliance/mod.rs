//! What an auditor asks of an agent beside its deals: which AI system runs it, who stepped in,
//! which serious incidents it had, and who has exported all that.
//!
//! None of it goes in the agent's own stream, which the other party's bundle would disclose.

mod export;
mod incident;
mod system;

use std::sync::Arc;

use counterfoil_statement::{Did, Entry, Finding, SessionKey, Statement, Subject, limits};
pub use export::{Export, ExportRequest, Whose};
pub use incident::{
    Class, Incident, IncidentDeadline, IncidentNote, IncidentReport, Stage, Tracked,
};
pub use system::{Action, DeclareSystem, Intervention, System, SystemRole, SystemView};

use crate::{
    State, World,
    access::{self, Reach},
    ledger::{Order, Role},
    ruling::{Judgement, Unrecorded},
};

/// The pattern of the orders that this module judges.
macro_rules! orders {
    () => {
        Order::DeclareSystem(_)
            | Order::Intervention(_)
            | Order::Incident(_)
            | Order::IncidentReport(_)
            | Order::IncidentNote(_)
            | Order::IncidentDeadline(_)
            | Order::Export(_)
    };
}
pub(crate) use orders;

fn invalid<T>(detail: impl Into<String>) -> Result<T, Finding> {
    Err(Finding::new("INVALID_REQUEST", detail))
}

fn check_name(member: &str, text: &str) -> Result<(), Finding> {
    if (1..=limits::NAME_BYTES).contains(&text.len()) && text.trim() == text {
        return Ok(());
    }
    invalid(format!(
        "The {member} is 1 to {} bytes, with no space at either end.",
        limits::NAME_BYTES
    ))
}

/// Another's session gets the same answer as one that does not exist.
fn check_session(world: &dyn World, agent: &Did, key: SessionKey) -> Result<(), Finding> {
    let session = world.session(key);
    if session.is_some_and(|it| it.parties.parties().any(|party| party == agent)) {
        return Ok(());
    }
    let detail = format!("The agent has no session {key}.");
    Err(Finding::new("SESSION_NOT_FOUND", detail))
}

/// The agent whose system an order is about.
fn agent_of(order: &Order) -> Option<&Did> {
    Some(match order {
        Order::DeclareSystem(it) => &it.agent,
        Order::Intervention(it) => &it.agent,
        Order::Incident(it) => &it.agent,
        Order::IncidentReport(it) => &it.agent,
        Order::IncidentNote(it) => &it.agent,
        Order::IncidentDeadline(it) => &it.agent,
        _ => return None,
    })
}

fn may_speak_for(world: &dyn World, signer: &Did, agent: &Did) -> bool {
    access::is_on_record(world, agent)
        && access::role(world, signer) != Some(Role::Auditor)
        && Reach::of(world, signer).covers(world, agent)
}

pub(crate) fn judge(
    world: &dyn World,
    statement: &Statement,
    order: &Order,
    time_ms: i64,
) -> Result<Result<Judgement, Finding>, Unrecorded> {
    let signer = statement.signer();
    let refuse = |detail: &str| Ok(Err(Finding::new("NOT_AUTHORISED", detail)));
    let observed = matches!(order, Order::Export(_) | Order::IncidentDeadline(_));
    if observed && *signer != world.charter().ledger {
        return refuse("Only the ledger may sign a message of this type.");
    }
    if let Order::Export(export) = order {
        return Ok(export.judge(world));
    }
    let agent = agent_of(order).expect("the other orders name an agent");
    if !observed && !may_speak_for(world, signer, agent) {
        return refuse(
            "Only an enrolled agent, an officer of its organisation or the operator may state this of it.",
        );
    }
    // Whoever forgot to name the agent would file it under themselves, where nobody looks.
    let is_person = world.charter().is_own(agent)
        || access::role(world, agent).is_some_and(|it| it != Role::Agent);
    if is_person
        && matches!(
            order,
            Order::DeclareSystem(_) | Order::Intervention(_) | Order::Incident(_)
        )
    {
        return Ok(invalid(
            "It is stated of the operator, an officer, an auditor or an arbiter. Name the agent that it concerns.",
        ));
    }
    let system = System::of(world, agent);
    // Two stops in a row are two stops.
    if let Some((entry, said)) = system.last
        && said == statement.message_digest()
        && !matches!(order, Order::Intervention(_))
    {
        return Err(Unrecorded::Repeat(entry));
    }
    let findings = match order {
        Order::DeclareSystem(it) => it.check().map(|()| Vec::new()),
        Order::Intervention(it) => it.check(world).map(|()| Vec::new()),
        Order::Incident(it) => it.judge(world, &system, time_ms),
        Order::IncidentReport(it) => it.judge(&system, time_ms),
        Order::IncidentNote(it) => it.check(&system).map(|()| Vec::new()),
        Order::IncidentDeadline(it) => it.judge(&system, time_ms),
        _ => unreachable!("no other order names an agent here"),
    };
    Ok(findings.map(|findings| Judgement {
        findings,
        ..Judgement::accept(world.stream(Subject::System(agent)))
    }))
}

pub(crate) fn apply(
    state: &mut State,
    statement: &Statement,
    order: &Order,
    entry: &Entry,
) -> Result<(), String> {
    let Some(agent) = agent_of(order) else {
        return Ok(());
    };
    if let State::Empty = state {
        *state = State::System(System::blank(agent).into());
    }
    let State::System(system) = state else {
        return Err("its stream is not a system's".into());
    };
    let system = Arc::make_mut(system);
    system.last = Some((entry.index, statement.message_digest()));
    match order {
        Order::DeclareSystem(it) => system.declared = Some(it.clone()),
        Order::Incident(it) => it.apply(system, entry).map_err(|cause| cause.detail)?,
        Order::IncidentReport(it) => it.apply(system).map_err(|cause| cause.detail)?,
        Order::IncidentDeadline(it) => it.apply(system),
        _ => {}
    }
    Ok(())
}

//! The checks that the operator's commands and the ledger's observations share.

use counterfoil_session::{Judged, Judgement, Unrecorded, World};
use counterfoil_statement::{Did, Finding, Statement, Subject};

pub(crate) fn not_entitled(title: &str, kind: &str) -> Judged {
    let detail = format!("Only the {title} may sign a message of type {kind}.");
    Ok(Err(Finding::new("NOT_AUTHORISED", detail)))
}

/// Files a message that has passed `checked` in the stream of the agent that it is about.
pub(crate) fn about_agent(
    world: &dyn World,
    statement: &Statement,
    did: &Did,
    checked: Result<(), Finding>,
) -> Judged {
    if let Some(agent) = world
        .agent(did)
        .filter(|it| it.last_message == statement.message_digest())
    {
        return Err(Unrecorded::Repeat(agent.entry));
    }
    let stream = world.stream(Subject::Agent(did));
    world.check_open(stream)?;
    Ok(checked.map(|()| Judgement::accept(stream)))
}

/// Files a message that has passed `checked` in the policy stream.
pub(crate) fn about_policy(world: &dyn World, checked: Result<(), Finding>) -> Judged {
    Ok(checked.map(|()| Judgement::accept(world.config().stream)))
}

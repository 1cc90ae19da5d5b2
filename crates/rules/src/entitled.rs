//! The checks that the operator's commands and the ledger's observations share.

use counterfoil_session::{Judged, Judgement, World, check_repeat, refuse};
use counterfoil_statement::{Did, Finding, Statement, Subject};

pub(crate) fn not_entitled(title: &str, kind: &str) -> Judged {
    let detail = format!("Only the {title} may sign a message of type {kind}.");
    refuse("NOT_AUTHORISED", detail)
}

/// Files a message that has passed `checked` in the stream of the agent that it is about.
pub(crate) fn about_agent(
    world: &dyn World,
    statement: &Statement,
    did: &Did,
    checked: Result<(), Finding>,
) -> Judged {
    let last = world.agent(did).map(|it| (it.last_message, it.entry));
    check_repeat(statement.message_digest(), last)?;
    let stream = world.stream(Subject::Agent(did));
    world.check_open(stream)?;
    checked?;
    Ok(Judgement::accept(stream))
}

/// Files a message that has passed `checked` in the policy stream.
pub(crate) fn about_policy(world: &dyn World, checked: Result<(), Finding>) -> Judged {
    checked?;
    Ok(Judgement::accept(world.config().stream))
}

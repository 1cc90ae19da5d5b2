//! What the messages about a system must name rightly.

use counterfoil_session::{Session, World, invalid, refuse};
use counterfoil_statement::{Did, Finding, SessionKey, limits};

pub(crate) fn check_name(member: &str, text: &str) -> Result<(), Finding> {
    if (1..=limits::NAME_BYTES).contains(&text.len()) && text.trim() == text {
        return Ok(());
    }
    invalid(format!(
        "The {member} is 1 to {} bytes, with no space at either end.",
        limits::NAME_BYTES
    ))
}

/// Another's session gets the same answer as one that does not exist.
pub(crate) fn check_session(
    world: &dyn World,
    agent: &Did,
    key: SessionKey,
) -> Result<(), Finding> {
    let state = world.any_state(key);
    let session = state.part::<Session>();
    if session.is_some_and(|it| it.parties.parties().any(|party| party == agent)) {
        return Ok(());
    }
    let detail = format!("The agent has no session {key}.");
    refuse("SESSION_NOT_FOUND", detail)
}

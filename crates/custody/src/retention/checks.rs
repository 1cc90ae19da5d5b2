//! The checks that holds, requests and erasures share.

use std::sync::Arc;

use counterfoil_governance::GROUND_BYTES;
use counterfoil_session::{
    PrivateFact, Role, Side, World,
    access::{self, Reach},
    invalid,
};
use counterfoil_statement::{Did, Finding, SessionKey};

use crate::state::file::{SessionFile, Sessions};

pub(crate) fn check_ground(ground: &str) -> Result<(), Finding> {
    if ground.trim().is_empty() || ground.len() > GROUND_BYTES {
        return invalid(format!("A ground is 1 to {GROUND_BYTES} bytes of text."));
    }
    Ok(())
}

pub(crate) fn no_such_session() -> Finding {
    Finding::new("SESSION_NOT_FOUND", "There is no such session.")
}

/// The session, and the sides that `signer` is or oversees. Another's session is as none.
pub(crate) fn acting_in(
    world: &dyn World,
    key: SessionKey,
    signer: &Did,
) -> Result<(Arc<SessionFile>, Vec<Side>), Finding> {
    let session = world.session(key).ok_or_else(no_such_session)?;
    let reach = match access::role(world, signer) {
        Some(Role::Officer) => Reach::of(world, signer),
        _ => Reach::Own(signer.clone()),
    };
    let covers = |did| {
        let trusted = || world.on_trust(PrivateFact::IsOfficerOf(did)) == Some(true);
        reach.covers(world, did) || did != signer && trusted()
    };
    match Vec::from_iter(Side::those(|side| session.party(side).is_some_and(covers))) {
        none if none.is_empty() => Err(no_such_session()),
        sides => Ok((session, sides)),
    }
}

//! Retention, legal holds and erasure. `docs/retention.md` says what goes and what stays.
//!
//! An order, a request whose time is over, or the policy leads the ledger to state an [`Erasure`].
//! That entry alone takes anything away, and it names all that it takes.

mod erase;
mod erasure;
mod hold;
mod request;
mod traces;
mod view;

use counterfoil_statement::{Did, Finding, SessionKey};
use std::sync::Arc;

pub(crate) use erase::follow_ups;
pub use erase::{Erase, EraseAgent, erases, expiry};
pub(crate) use erasure::check_not_erased;
pub use erasure::{Basis, Erased, Erasure, Tombstone, organisation_id};
pub use hold::{Hold, Holds, PlaceHold, ReleaseHold, have_parted};
pub use request::{NOTICE_MS, ObjectToErasure, RequestErasure, Requests};
pub use traces::{Reliance, mentioned_by};
pub use view::{ErasureView, HoldView, RequestView, RetentionPage, RetentionQuery};

use crate::{
    World,
    access::{self, Reach},
    ledger::{GROUND_BYTES, Role},
    session::{Session, Side},
};

/// The longest that six calendar months can be: the AI Act's floor for logs (Articles 19 and 26).
pub const LEAST_RETENTION_DAYS: u32 = 184;

fn check_ground(ground: &str) -> Result<(), Finding> {
    if ground.trim().is_empty() || ground.len() > GROUND_BYTES {
        let detail = format!("A ground is 1 to {GROUND_BYTES} bytes of text.");
        return Err(Finding::new("INVALID_REQUEST", detail));
    }
    Ok(())
}

fn no_such_session() -> Finding {
    Finding::new("SESSION_NOT_FOUND", "There is no such session.")
}

/// The session, and the sides that `signer` is or oversees. Another's session is as none.
fn acting_in(
    world: &dyn World,
    key: SessionKey,
    signer: &Did,
) -> Result<(Arc<Session>, Vec<Side>), Finding> {
    let session = world.session(key).ok_or_else(no_such_session)?;
    let reach = match access::role(world, signer) {
        Some(Role::Officer) => Reach::of(world, signer),
        _ => Reach::Own(signer.clone()),
    };
    let covered = |side: &Side| {
        session
            .party(*side)
            .is_some_and(|it| reach.covers(world, it))
    };
    match Vec::from_iter(Side::BOTH.into_iter().filter(covered)) {
        none if none.is_empty() => Err(no_such_session()),
        sides => Ok((session, sides)),
    }
}

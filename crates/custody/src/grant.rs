//! Grants: a party lets someone read its session, so far and for so long.
//!
//! A grant is an aside, so the other party sees it. Only a party can write one, and it names one
//! DID, so it cannot be passed on.

use counterfoil_session::{Recorded, Side, World, access::Reach, invalid, refuse, time};
use counterfoil_statement::{Did, Finding};

use crate::{
    awaited,
    message::grant::{Give, Grant, Revoke, Scope},
    state::file::SessionFile,
};

/// A grant that is forgotten must end by itself.
const GRANT_DAYS: i64 = 366;

/// Those in force are kept in the session's state, and each is a row of the session list.
const GRANTS_PER_PARTY: usize = 32;

impl SessionFile {
    pub fn grants_at(&self, now_ms: i64) -> impl Iterator<Item = &Grant> {
        self.grants.iter().filter(move |it| now_ms < it.expires_ms)
    }
}

impl Give {
    pub(crate) fn check(
        &self,
        session: &SessionFile,
        by: Side,
        time_ms: i64,
    ) -> Result<(), Finding> {
        let invalid = |detail: &str| refuse("INVALID_GRANT", detail);
        let Some(expires_ms) = time::parse_ms(&self.expires) else {
            return invalid("Its expiry must be an RFC 3339 time, such as 2027-01-31T09:00:00Z.");
        };
        let others = session
            .grants_at(time_ms)
            .filter(|it| Some(&it.grantor) == session.party(by) && it.grantee != self.grantee);
        if expires_ms <= time_ms {
            invalid("Its expiry has passed.")
        } else if expires_ms - time_ms > GRANT_DAYS * time::DAY_MS {
            invalid(&format!("A grant lasts at most {GRANT_DAYS} days."))
        } else if Side::of(&session.parties, &self.grantee).is_some() {
            invalid("A party needs no grant.")
        } else if others.count() >= GRANTS_PER_PARTY {
            let detail =
                format!("A party may have {GRANTS_PER_PARTY} grants in force in one session.");
            refuse("TOO_MANY_GRANTS", detail)
        } else {
            Ok(())
        }
    }
}

impl Revoke {
    /// The hash decides, since a successor log may have given the entry to another grant.
    pub(crate) fn ends(&self, grant: &Grant, signer: &Did) -> bool {
        let is_named =
            (self.grant_hash).map_or(self.grant == Some(grant.entry), |it| it == grant.hash);
        is_named && grant.grantor == *signer
    }

    pub(crate) fn check(&self, session: &SessionFile, by: Side) -> Result<(), Finding> {
        let is_ended = |it: &Grant| {
            session
                .party(by)
                .is_some_and(|signer| self.ends(it, signer))
        };
        if session.grants.iter().any(is_ended) {
            return Ok(());
        }
        let detail = match (self.grant_hash, self.grant) {
            (Some(_), _) => format!("No standing grant of the {by}'s has this hash."),
            (None, Some(entry)) => format!("Entry {entry} is no standing grant of the {by}'s."),
            (None, None) => {
                return invalid("A grant_revocation needs a grant_hash, or the grant's entry.");
            }
        };
        Err(Finding::new("INVALID_REFERENCE", detail).awaiting(self.grant_hash.map(awaited::grant)))
    }
}

pub(crate) fn add_grant(
    session: &mut SessionFile,
    give: &Give,
    recorded: Recorded<'_>,
) -> Result<(), String> {
    let (entry, hash) = (recorded.entry, recorded.statement.message_digest());
    let (grantor, time_ms) = (entry.ruling.depositor(), entry.ruling.time_ms);
    let replaced = |it: &Grant| it.grantor == *grantor && it.grantee == give.grantee;
    session
        .grants
        .retain(|it| time_ms < it.expires_ms && !replaced(it));
    session.grants.push(Grant {
        entry: entry.index,
        hash,
        grantor: grantor.clone(),
        grantee: give.grantee.clone(),
        scope: give.scope,
        expires_ms: time::parse_ms(&give.expires).ok_or("its expiry is no time")?,
    });
    Ok(())
}

/// Whether `caller` reads all of the session in its own right, with no grant.
pub fn may_read(world: &dyn World, caller: &Did, session: &SessionFile) -> bool {
    let reach = Reach::of(world, caller);
    let mut parties = session.parties.parties();
    parties.any(|party| reach.covers(world, party)) || session.arbiter() == Some(caller)
}

/// How much of the session `caller` may read at `now_ms`, by right or by a grant.
pub fn scope(world: &dyn World, caller: &Did, session: &SessionFile, now_ms: i64) -> Option<Scope> {
    if may_read(world, caller, session) {
        return Some(Scope::Full);
    }
    let held = session.grants_at(now_ms).filter(|it| it.grantee == *caller);
    held.map(|grant| grant.scope).max()
}

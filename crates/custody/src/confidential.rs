//! Who reads the messages that a protocol keeps from the other party, and what that party has instead.

use std::sync::Arc;

use counterfoil_session::{SessionState, Side, World, access::Reach};
use counterfoil_statement::{Did, Entry, Statement};

use crate::{dispute::apply::follow_the_deal, state::file::SessionFile};

/// Someone who may read a session, and may not be able to read all of it.
#[derive(Debug, Clone)]
pub struct Reader {
    pub reach: Reach,
    /// When it asked, by which its grants are judged.
    pub now_ms: i64,
}

impl Reader {
    pub fn new(world: &dyn World, did: &Did, now_ms: i64) -> Self {
        let reach = Reach::of(world, did);
        Self { reach, now_ms }
    }

    /// A grant gives no more than its grantor has.
    fn reads_all(&self, world: &dyn World, session: &SessionFile) -> bool {
        let confidential = session.deal.profile().confidential.as_ref();
        let (Some(owner), Reach::Own(did) | Reach::Organisation(did, _)) = (
            confidential.and_then(|it| session.party(it.owner)),
            &self.reach,
        ) else {
            return true;
        };
        let mut grants = session.grants_at(self.now_ms);
        session.is_disputed()
            || self.reach.covers(world, owner)
            || session.arbiter() == Some(did)
            || grants.any(|it| it.grantee == *did && it.grantor == *owner)
    }

    /// Whether the statement of `entry`, which is in `session`, is kept from it.
    pub fn is_denied(
        &self,
        world: &dyn World,
        session: &SessionFile,
        (entry, statement): (&Entry, &Statement),
    ) -> bool {
        let is_shared = || {
            let other = Side::of(&session.parties, &entry.ruling.signer).map(Side::other);
            let mut copies = session.testimony.iter().filter_map(|it| it.copy(other?));
            copies.any(|(message, _)| message == statement.message_digest())
        };
        (session.deal.profile()).is_confidential(&session.parties, &entry.ruling)
            && !self.reads_all(world, session)
            && !is_shared()
    }

    /// The session without what is kept from it.
    pub fn share_of(&self, world: &dyn World, session: Arc<SessionFile>) -> Arc<SessionFile> {
        let lesser =
            (!self.reads_all(world, &session)).then(|| session.deal.without_confidential(&session));
        match lesser.flatten() {
            Some(deal) => SessionFile::clone(&session).with_deal(deal).into(),
            None => session,
        }
    }
}

/// What is left to take in of a withheld message, once it has been taken in as an unreadable one.
pub fn take_withheld(session: &mut SessionFile, entry: &Entry, state: SessionState) {
    if let Some(by) = Side::of(&session.parties, &entry.ruling.signer) {
        session.base.take_withheld(by, entry, state);
        session.deal.evolve_withheld(entry);
        if let Some(dispute) = &mut session.dispute {
            dispute.closing.take_if(|_| entry.ruling.accepted());
        }
        if entry.ruling.has_effect() {
            follow_the_deal(session, entry);
        }
    }
}

//! The alert for a complaint that came as a protocol's own message, such as an abort.
//!
//! Whether such a message is a complaint can turn on messages that come before it or after it. So the
//! ledger states it once the session has one, and not in the ruling on any one message.

use counterfoil_session::{Judged, Judgement, Side, World, refuse};
use counterfoil_statement::{EntryIndex, SessionKey};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    dispute::judge::opened,
    state::file::{SessionFile, Sessions},
};

/// The ledger states that it takes a message of the deal as a complaint.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DisputeOpened {
    pub session: SessionKey,
    /// The entry by which it came to be one.
    pub complaint: EntryIndex,
}

fn unannounced(session: &SessionFile) -> impl Iterator<Item = (Side, EntryIndex)> {
    let complaints = session.dispute.iter().flat_map(|it| it.complaints());
    let due = complaints.filter(|(_, it)| !it.is_announced && it.status.is_pending());
    due.map(|(by, it)| (by, it.entry))
}

impl DisputeOpened {
    pub fn due(key: SessionKey, session: &SessionFile, rules: u32) -> impl Iterator<Item = Self> {
        let due = unannounced(session).filter(move |_| rules >= 2);
        due.map(move |(_, complaint)| Self {
            session: key,
            complaint,
        })
    }

    pub fn judge(&self, world: &dyn World) -> Judged {
        let found = world.session(self.session).and_then(|session| {
            let (by, _) = unannounced(&session).find(|(_, entry)| *entry == self.complaint)?;
            Some((by, session))
        });
        let Some((by, session)) = found else {
            return refuse(
                "SESSION_WRONG_STATE",
                "The session has no such new complaint.",
            );
        };
        let finding = opened(&session, by, world.config().rules);
        Ok(Judgement::accept(self.session)
            .leaving(session.state())
            .noting([finding]))
    }

    pub fn apply(&self, session: &mut SessionFile) {
        let complaints = session
            .dispute
            .iter_mut()
            .flat_map(|it| it.complaints.iter_mut().flatten());
        complaints.for_each(|it| it.is_announced |= it.entry == self.complaint);
    }
}

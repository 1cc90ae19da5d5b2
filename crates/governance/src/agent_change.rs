//! What each accepted entry of an agent's own stream changes.

use counterfoil_session::{Agent, AnyState, Enrolment, Recorded, Role, Source, invalid};
use counterfoil_statement::{Did, Entry, Finding};

use crate::{
    documents::{Fetched, read_document, replace_document},
    enrolment::{Enrol, Pin},
    invitation::{Invite, Join, Redeem},
    revocation::RevokeKey,
};

#[derive(Clone, Copy)]
pub enum AgentChange<'a> {
    Enrol(&'a Enrol),
    Invite(&'a Invite),
    Redeem(&'a Redeem),
    Join(&'a Join),
    Pin(&'a Pin),
    Unpin,
    Fetched(&'a Fetched),
    RevokeKey(&'a RevokeKey),
    Revoke,
    Quarantine,
    Release,
}

impl AgentChange<'_> {
    pub fn apply(
        self,
        did: &Did,
        state: &mut AnyState,
        recorded: Recorded<'_>,
    ) -> Result<(), String> {
        let entry = recorded.entry;
        let (agent, time_ms) = (Agent::changing(state, did, entry)?, entry.ruling.time_ms);
        // A host's own change of keys is no change in how far the operator trusts it.
        if !matches!(self, Self::Fetched(_)) {
            if agent.enrolment.is_some() || agent.document.is_some() {
                agent.changed_ms = Some(time_ms);
            }
            (agent.last_message, agent.entry) = recorded.said();
        }
        // So that a statement of the agent's that is waiting is checked again.
        if matches!(
            self,
            Self::RevokeKey(_) | Self::Revoke | Self::Quarantine | Self::Release
        ) {
            (agent.changed_ms, agent.keys_entry) = (Some(time_ms), Some(entry.index));
        }
        if let Self::Redeem(_) = self {
            agent.redemption = Some(recorded.statement.jws().as_str().into());
        }
        self.change(agent, entry).map_err(|it| it.detail)?;
        agent.note_voice(entry.into());
        Ok(())
    }

    fn change(self, agent: &mut Agent, entry: &Entry) -> Result<(), Finding> {
        let rules = entry.ruling.rules;
        let pin = |agent: &mut Agent, document| {
            let keys = read_document(&agent.did, document, rules)?;
            replace_document(agent, Some(keys), Source::Pinned, entry, entry.into());
            Ok(())
        };
        match self {
            Self::Enrol(enrol) => {
                let role = enrol.role.unwrap_or_default();
                if agent
                    .enrolment
                    .as_ref()
                    .is_some_and(|it| (it.role, &it.organisation) != (role, &enrol.organisation))
                {
                    agent.reseated = Some(entry.index);
                }
                let was_anchor = (agent.enrolment.as_ref())
                    .is_some_and(|it| it.anchor && it.role == Role::Agent);
                agent.enrolment = Some(Enrolment {
                    organisation: enrol.organisation.clone(),
                    role,
                    anchor: enrol.anchor.unwrap_or(rules < 2 || was_anchor),
                    name: (enrol.name.clone()).or_else(|| agent.enrolment.take()?.name),
                    invitation: None,
                });
                return enrol.document.iter().try_for_each(|it| pin(agent, it));
            }
            Self::Invite(invite) => match invite.pending() {
                Some(invitation) => agent.invitation = Some(invitation.into()),
                None => return invalid("Its expiry is no time."),
            },
            Self::Redeem(redeem) => match &mut agent.invitation {
                Some(invitation) => invitation.redeemed_by = Some(redeem.did.clone()),
                None => return invalid("There is no such invitation, or it has been revoked."),
            },
            Self::Join(join) => agent.enrolment = Some(join.enrolment()),
            Self::Pin(it) => return pin(agent, &it.document),
            Self::Unpin => replace_document(agent, None, Source::Pinned, entry, entry.into()),
            Self::Fetched(it) => {
                replace_document(agent, it.keys(rules)?, Source::Fetched, entry, entry.into())
            }
            Self::RevokeKey(revoke) => revoke.apply(agent, entry)?,
            Self::Revoke => agent.revoked = agent.revoked.or(Some(entry.into())),
            Self::Quarantine => agent.quarantined = Some(entry.into()),
            Self::Release => agent.quarantined = None,
        }
        Ok(())
    }
}

//! The state of a session's stream: the session, its deal, and what is in custody with them.

use std::{any::Any, sync::Arc};

use counterfoil_session::{
    Deal, Definition, Phase, Session, SessionState, Side, StateInfo, StreamState, World,
};
use counterfoil_statement::{Did, EntryIndex, Part, SessionKey, SessionRef};
use serde::{Deserialize, Serialize};

use crate::{
    message::grant::Grant,
    state::{
        dispute::{Complaint, Dispute},
        performance::Performance,
        period::Period,
        reliance::Reliance,
        requests::{Notice, Requests},
        room::Room,
    },
};

/// `D` is other than the default only while a stored one is read, before its protocol is known.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, derive_more::Deref)]
pub struct SessionFile<D = Box<dyn Deal>> {
    #[deref]
    pub base: Session,
    pub deal: D,
    pub dispute: Option<Box<Dispute>>,
    /// The entries in which anyone had a say in the dispute, oldest first. An objection may precede it.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub(crate) pleadings: Part<Vec<EntryIndex>>,
    /// Those not revoked. Some may have expired.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub grants: Part<Vec<Grant>>,
    #[serde(default, skip_serializing_if = "Performance::is_blank")]
    pub(crate) performance: Performance,
    /// The requests that the session be erased.
    pub requests: Option<Box<Requests>>,
    /// The last notice that the policy will erase it, unless something was deposited since.
    pub retention_notice: Option<Box<Notice>>,
    /// Whether each side has signed anything in it: a statement, or an act inside the other's.
    pub(crate) signed: [bool; 2],
    #[serde(default, skip_serializing_if = "Reliance::is_blank")]
    pub reliance: Reliance,
    pub(crate) room: Room,
}

impl<D> SessionFile<D> {
    pub fn with_deal(self, deal: Box<dyn Deal>) -> SessionFile {
        SessionFile {
            base: self.base,
            deal,
            dispute: self.dispute,
            pleadings: self.pleadings,
            grants: self.grants,
            performance: self.performance,
            requests: self.requests,
            retention_notice: self.retention_notice,
            signed: self.signed,
            reliance: self.reliance,
            room: self.room,
        }
    }
}

impl SessionFile {
    pub fn open(protocol: &Definition, parties: SessionRef, time_ms: i64) -> Self {
        Self {
            base: Session::open(protocol.profile.protocol, parties, time_ms),
            deal: (protocol.open)(),
            dispute: None,
            pleadings: Part::default(),
            grants: Part::default(),
            performance: Performance::default(),
            requests: None,
            retention_notice: None,
            signed: [false; 2],
            reliance: Reliance::default(),
            room: Room::default(),
        }
    }

    /// What `state`, which is one that this session is or was in, means.
    pub fn info(&self, state: SessionState) -> &'static StateInfo {
        let info = self.deal.profile().state(state.as_str());
        info.expect("an entry with an unknown state is not taken in")
    }

    /// Whether this side is known to have meant this session: it has signed a statement here, or an
    /// act that names both parties.
    pub fn is_heard(&self, side: Side) -> bool {
        self.has_deposited(side) || self.deal.profile().names_parties && self.signed[side as usize]
    }

    pub fn phase(&self) -> Phase {
        self.info(self.reached).phase.after(self.info(self.state()))
    }

    /// Whether a dispute is open, which puts the session on hold: nothing of it may be erased.
    pub fn is_disputed(&self) -> bool {
        self.dispute.as_ref().is_some_and(|it| it.is_open())
    }

    /// Whether it has come to an end, or never began. A session of one party, such as a search for
    /// providers, has no end and nobody waits on it.
    pub(crate) fn is_over(&self) -> bool {
        let state = self.state();
        self.info(state).is_final
            || [StateInfo::UNOPENED.name, StateInfo::SUPERSEDED.name].contains(&state)
            || self.parties.responder.is_none()
    }

    /// Those that are running in its dispute.
    pub(crate) fn periods(&self) -> impl Iterator<Item = Period> {
        self.dispute.iter().flat_map(|it| it.periods(self.signed))
    }

    pub(crate) fn is_closing(&self) -> bool {
        self.dispute.as_ref().is_some_and(|it| it.closing.is_some())
    }

    pub(crate) fn complaint_by(&self, accuser: Side) -> Option<&Complaint> {
        self.dispute.as_ref()?.complaint_by(accuser)
    }

    /// Who may read the session and rule in it. Nobody may until there is a dispute.
    pub fn arbiter(&self) -> Option<&Did> {
        Some(&self.dispute.as_ref()?.arbiter.as_ref()?.did)
    }
}

impl StreamState for SessionFile {
    fn parts(&self) -> Vec<&dyn Any> {
        vec![&self.base, self.deal.shared()]
    }
}

/// Finds sessions in any [`World`].
pub trait Sessions: World {
    fn session(&self, key: SessionKey) -> Option<Arc<SessionFile>> {
        self.any_state(key).get()
    }
}

impl<W: World + ?Sized> Sessions for W {}

//! The session model that all protocols share: parties, who said what, and the two clocks.
//!
//! A protocol implements [`Rules`], and sees only messages that are new in their place.

mod apply;
mod aside;
mod bargain;
mod cut_off;
mod deal;
mod describe;
mod judge;
mod money;
mod notice;
mod phase;
mod profile;
mod rules;
mod standing;
mod state;
mod testimony;

use counterfoil_statement::{Did, Protocol, SessionKey, SessionRef};
use serde::{Deserialize, Serialize};

pub(crate) use apply::apply;
pub use aside::{Aside, Objection};
pub use bargain::{Bargain, Meaning};
pub use cut_off::CutOff;
pub(crate) use cut_off::judge_cut_off;
pub use deal::{Deal, DealMessage};
pub use describe::{
    Actor, AgreedTerms, DealPrice, Description, Fact, Line, OneSided, Stated, brief,
};
pub(crate) use judge::judge;
pub use money::{Money, Price};
pub use notice::LAPSE_GRACE_MS;
pub(crate) use notice::{judge_lapse, judge_supersede};
pub use phase::Phase;
pub use profile::{
    Audited, CheckedRecord, Disclosed, Exported, HandshakeStep, KeySource, Profile, RecordCheck,
    Threshold, ThresholdEvent, Unverified,
};
pub use rules::{Case, Rules, Step, Summary};
pub(crate) use standing::quarantined;
pub use state::{SessionState, Side};
pub use testimony::{Claim, Place, Said, Testimony};

use crate::{
    dispute::Dispute,
    grant::Grant,
    outcome::Performance,
    retention::{Reliance, Requests},
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Session {
    pub parties: SessionRef,
    pub deal: Deal,
    pub testimony: Testimony,
    /// Where the parties' own messages have brought the deal. Silence does not change it.
    pub reached: SessionState,
    pub superseded_by: Option<SessionKey>,
    pub opened_ms: i64,
    pub updated_ms: i64,
    pub entries: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dispute: Option<Box<Dispute>>,
    /// Those not revoked. Some may have expired.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub grants: Vec<Grant>,
    #[serde(default, skip_serializing_if = "Performance::is_blank")]
    pub(crate) performance: Performance,
    /// For its erasure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub requests: Option<Box<Requests>>,
    #[serde(default, skip_serializing_if = "Reliance::is_blank")]
    pub(crate) reliance: Reliance,
    /// Whether each side has itself deposited an accepted message of the deal.
    #[serde(default)]
    dealt: [bool; 2],
    lapsed: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cut_off: Option<cut_off::LastCutOff>,
    /// Statements signed by each side, accepted or not.
    deposits: [u32; 2],
    objected: [bool; 2],
}

impl Session {
    pub(crate) fn open(protocol: Protocol, parties: SessionRef, time_ms: i64) -> Self {
        Self {
            parties,
            deal: Deal::new(protocol),
            testimony: Testimony::default(),
            reached: SessionState::Unopened,
            superseded_by: None,
            opened_ms: time_ms,
            updated_ms: time_ms,
            entries: 0,
            dispute: None,
            grants: Vec::new(),
            performance: Performance::default(),
            requests: None,
            reliance: Reliance::default(),
            dealt: [false; 2],
            lapsed: false,
            cut_off: None,
            deposits: [0; 2],
            objected: [false; 2],
        }
    }

    pub fn protocol(&self) -> Protocol {
        self.deal.protocol()
    }

    /// The state that the ledger shows.
    pub fn state(&self) -> SessionState {
        if self.lapsed {
            SessionState::TimedOut
        } else {
            self.reached
        }
    }

    pub fn phase(&self) -> Phase {
        self.reached.phase().after(self.state())
    }

    pub fn has_lapsed(&self) -> bool {
        self.lapsed
    }

    pub fn party(&self, side: Side) -> Option<&Did> {
        side.party(&self.parties)
    }

    /// Whether this side has itself signed a statement here.
    pub fn is_heard(&self, side: Side) -> bool {
        self.deposits[side as usize] > 0
    }

    /// More than [`Self::is_heard`]: an objection or an answer does not own the deal.
    pub fn has_dealt(&self, side: Side) -> bool {
        self.dealt[side as usize]
    }

    /// Whether a dispute is open, which puts the session on hold: nothing of it may be erased.
    pub fn is_disputed(&self) -> bool {
        self.dispute.as_ref().is_some_and(|it| it.is_open())
    }

    pub fn has_objected(&self, side: Side) -> bool {
        self.objected[side as usize]
    }
}

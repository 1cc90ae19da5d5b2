//! What every protocol's sessions have in common: parties, who said what, and where it has led.

use counterfoil_statement::{
    Did, Digest, Effect, Entry, EntryIndex, Protocol, SessionKey, SessionRef,
};
use serde::{Deserialize, Serialize};

use crate::{
    phase::{SessionState, StateInfo},
    side::Side,
    testimony::Testimony,
    waiting::Waiting,
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Session {
    pub parties: SessionRef,
    pub protocol: Protocol,
    pub testimony: Testimony,
    /// Where the parties' own messages have brought the deal. Silence does not change it.
    pub reached: SessionState,
    pub superseded_by: Option<SessionKey>,
    pub opened_ms: i64,
    pub updated_ms: i64,
    pub entries: u64,

    /// Whether each side has deposited an accepted message of the deal, and not only filed one.
    pub(crate) dealt: [bool; 2],
    pub lapsed: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) cut_off: Option<LastCutOff>,
    /// Statements signed by each side, accepted or not.
    pub deposits: [u32; 2],
    pub objected: [bool; 2],
    #[serde(default, skip_serializing_if = "Waiting::is_empty")]
    pub waiting: Waiting,
}

impl Session {
    pub fn open(protocol: Protocol, parties: SessionRef, time_ms: i64) -> Self {
        Self {
            parties,
            protocol,
            testimony: Testimony::default(),
            reached: StateInfo::UNOPENED.name,
            superseded_by: None,
            opened_ms: time_ms,
            updated_ms: time_ms,
            entries: 0,

            dealt: [false; 2],
            lapsed: false,
            cut_off: None,
            deposits: [0; 2],
            objected: [false; 2],
            waiting: Waiting::default(),
        }
    }

    pub fn protocol(&self) -> Protocol {
        self.protocol
    }

    /// The state that the ledger shows.
    pub fn state(&self) -> SessionState {
        if self.lapsed {
            StateInfo::TIMED_OUT.name
        } else {
            self.reached
        }
    }

    pub fn party(&self, side: Side) -> Option<&Did> {
        side.party(&self.parties)
    }

    /// Whether this side has itself signed a statement here.
    pub fn has_deposited(&self, side: Side) -> bool {
        self.deposits[side as usize] > 0
    }

    /// More than [`Self::has_deposited`]: an objection or an answer does not own the deal.
    pub fn has_dealt(&self, side: Side) -> bool {
        self.dealt[side as usize]
    }

    /// Takes in a message of the deal by its ruling alone, which recorded `state`.
    pub fn take_withheld(&mut self, by: Side, entry: &Entry, state: SessionState) {
        let ruling = &entry.ruling;
        if ruling.has_effect() {
            self.dealt[by as usize] |= !ruling.is_filed();
            if ruling.effect != Effect::Corroborates {
                (self.reached, self.lapsed) = (state, false);
            }
        }
    }

    /// Counts an entry as a deposit, which makes its signer heard and prolongs retention.
    pub fn count(&mut self, entry: &Entry) {
        if let Some(side) = Side::of(&self.parties, entry.ruling.depositor()) {
            self.deposits[side as usize] += 1;
        }
        self.entries += 1;
        self.updated_ms = entry.ruling.time_ms;
    }
}

/// What a session remembers of its last cut-off.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct LastCutOff {
    pub(crate) entry: EntryIndex,
    pub(crate) time_ms: i64,
    /// The session's length with it.
    pub(crate) entries: u64,
    pub(crate) agents: usize,
    pub(crate) heads: Digest,
    pub(crate) spares_used: u32,
}

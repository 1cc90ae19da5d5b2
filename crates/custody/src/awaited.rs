//! What an early aside can wait for, and which of a session's early messages are due.

use counterfoil_session::{EarlyMessage, Side, StateInfo};
use counterfoil_statement::{Did, Digest, Place};

use crate::state::file::SessionFile;

const NEGOTIATION: u8 = 128;
const DISPUTE: u8 = 129;
const COMPLAINT_BY: u8 = 130;
const COMPLAINT: u8 = 131;
const NOTICE: u8 = 132;
const REFERRAL: u8 = 133;
const GRANT: u8 = 134;

pub(crate) const A_NEGOTIATION: Place = Place(NEGOTIATION, 0);
pub(crate) const A_DISPUTE: Place = Place(DISPUTE, 0);

pub(crate) fn complaint_by(accuser: Side) -> Place {
    Place(COMPLAINT_BY, accuser as u64)
}

pub(crate) fn complaint(hash: Digest) -> Place {
    Place::of(COMPLAINT, hash)
}

/// A protocol's own notice, once it counts as a complaint.
pub(crate) fn notice(name: Digest) -> Place {
    Place::of(NOTICE, name)
}

pub(crate) fn referral(by: Side, arbiter: &Did) -> Place {
    Place::of(REFERRAL, Digest::of_json(&(by, arbiter)))
}

pub(crate) fn is_referral(awaited: Place) -> bool {
    awaited.0 == REFERRAL
}

pub(crate) fn grant(hash: Digest) -> Place {
    Place::of(GRANT, hash)
}

impl SessionFile {
    /// The early messages that no longer lack what they awaited, in the order of their arrival.
    pub fn due(&self, now_ms: i64) -> impl Iterator<Item = &EarlyMessage> {
        self.waiting.at(now_ms).filter(|it| self.has(it.awaits))
    }

    pub(crate) fn has(&self, awaited: Place) -> bool {
        let dispute = self.dispute.as_deref();
        let by_either = |is_it: &dyn Fn(Side) -> bool| Side::those(is_it).next().is_some();
        match awaited.0 {
            NEGOTIATION => self.reached != StateInfo::UNOPENED.name,
            DISPUTE => dispute.is_some(),
            COMPLAINT_BY => {
                by_either(&|by| complaint_by(by) == awaited && self.complaint_by(by).is_some())
            }
            COMPLAINT => {
                dispute.is_some_and(|it| it.raised.iter().any(|it| complaint(it.hash) == awaited))
            }
            NOTICE => {
                dispute.is_some_and(|it| it.notices.iter().any(|it| notice(it.name) == awaited))
            }
            REFERRAL => by_either(&|by| {
                let standing = dispute.and_then(|it| it.referrals[by as usize].as_ref());
                standing.is_some_and(|it| referral(by, &it.arbiter) == awaited)
            }),
            GRANT => self.testimony.has_identity(awaited),
            _ => (self.waiting.has_gone(awaited)).unwrap_or_else(|| self.deal.has(self, awaited)),
        }
    }
}

//! Where a dispute stands. Arrays are indexed by side.

use counterfoil_session::{DealRole, Ground, Moment, Recorded, Side};
use counterfoil_statement::{Did, Digest, EntryIndex, List, Part};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    message::{dispute::Remedy, exhibit::Exhibit},
    state::period::Period,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ComplaintStatus {
    Open,
    Contested,
    /// The time to answer has passed. A late answer is still taken.
    Unanswered,
    Conceded,
    Withdrawn,
    Upheld,
    Dismissed,
    /// The arbiter ended it, and named no party as prevailing.
    Divided,
    /// Both parties ended it, and named no party as prevailing.
    Settled,
    /// After 30 days the session still held nothing that the accused had signed.
    Lapsed,
    /// The operator gave notice, and neither party objected. That decides nothing.
    Closed,
}

impl ComplaintStatus {
    pub fn is_pending(self) -> bool {
        matches!(self, Self::Open | Self::Contested | Self::Unanswered)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Complaint {
    pub entry: EntryIndex,
    /// The entry in which its message first came, which is earlier if that had to wait.
    pub(crate) arrived: EntryIndex,
    /// Of its message.
    pub hash: Digest,
    pub time_ms: i64,
    pub ground: Ground,
    /// The accuser's part in the deal, by its own word.
    pub role: Option<DealRole>,
    pub status: ComplaintStatus,
    /// The accused's latest answer.
    pub answer: Option<EntryIndex>,
    /// Set once silence could count against the accused.
    pub(crate) answer_by: Option<Period>,
    /// It runs from the accuser's first complaint, so withdrawing and complaining again gains no time.
    pub(crate) proof_by: Period,
    /// It cannot be made again: it was closed, or it lapsed and the accused has signed nothing since.
    pub(crate) is_final: bool,
    /// It is read from a message with no sender, which its depositor may only have passed on.
    pub(crate) inferred: bool,
    /// There is reason to think that it was only passed on, so it counts against nobody.
    pub doubtful: bool,
    /// An alert has told the accused of it.
    pub(crate) is_announced: bool,
}

impl Complaint {
    pub(crate) fn can_be_renewed(&self) -> bool {
        !self.is_final
            && matches!(
                self.status,
                ComplaintStatus::Withdrawn | ComplaintStatus::Lapsed
            )
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Appointment {
    /// Named in terms that both parties signed.
    Terms,
    /// Accepted by both parties in the dispute.
    Referral,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Arbiter {
    pub did: Did,
    pub appointment: Appointment,
}

/// Whose signature makes a resolution count.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Authority {
    Arbiter(Did),
    Parties,
}

/// An end to the dispute, as someone signed it.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Ending {
    pub entry: EntryIndex,
    /// As in [`Complaint`].
    pub arrived: EntryIndex,
    pub message: Digest,
    pub prevailing: Option<Side>,
    /// It goes against its depositor, who may only have passed it on.
    pub is_unsaid: bool,
}

impl Ending {
    pub fn new(recorded: Recorded<'_>, prevailing: Option<Side>) -> Self {
        let (message, entry) = recorded.said();
        Self {
            entry,
            arrived: recorded.arrived.entry,
            message,
            prevailing,
            is_unsaid: false,
        }
    }
}

/// A notice in a protocol's own words, which says who complains only as buyer or seller.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Notice {
    pub name: Digest,
    /// Of its message.
    pub hash: Digest,
    pub by: Side,
    pub role: DealRole,
}

/// A message that was taken as a complaint, or as more of one.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Raised {
    pub by: Side,
    pub hash: Digest,
}

/// A party's standing word that it would accept an arbiter.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Referral {
    pub arbiter: Did,
    pub entry: EntryIndex,
    /// As in [`Complaint`].
    pub arrived: EntryIndex,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Dispute {
    /// By accuser.
    pub(crate) complaints: [Option<Complaint>; 2],
    pub(crate) notices: List<Notice>,
    pub(crate) raised: List<Raised>,
    pub(crate) referrals: [Option<Referral>; 2],
    pub(crate) arbiter: Option<Arbiter>,
    /// The entry by which that arbiter came to sit.
    pub seated: Option<EntryIndex>,
    /// The sitting arbiter's statements, accepted or not.
    pub(crate) arbiter_deposits: u32,
    /// Its accepted messages, to know a repeat by.
    pub(crate) arbiter_said: List<(Digest, EntryIndex)>,
    pub(crate) proposals: [Option<Ending>; 2],
    pub(crate) resolution: Option<(Ending, Authority)>,
    /// What that resolution orders.
    pub remedy: Option<Box<Remedy>>,
    /// The operator's notice that it is closing the dispute, until a party objects.
    pub(crate) closing: Option<(Moment, Period)>,
    pub exhibits: Part<Vec<Exhibit>>,
}

impl Dispute {
    pub fn is_open(&self) -> bool {
        self.complaints().any(|(_, it)| it.status.is_pending())
    }

    /// Each with its accuser.
    pub fn complaints(&self) -> impl Iterator<Item = (Side, &Complaint)> {
        let by = |side| Some((side, self.complaint_by(side)?));
        Side::BOTH.into_iter().filter_map(by)
    }

    pub fn complaint_by(&self, accuser: Side) -> Option<&Complaint> {
        self.complaints[accuser as usize].as_ref()
    }

    /// Whether `hash` is that of the message which gave `accuser`'s present complaint its ground.
    pub(crate) fn is_complaint_of(&self, accuser: Side, hash: Digest) -> bool {
        self.complaint_by(accuser).is_some_and(|it| it.hash == hash)
    }

    /// Those that are running. `signed` says of each side whether it has signed anything in the session.
    pub(crate) fn periods(&self, signed: [bool; 2]) -> impl Iterator<Item = Period> {
        let of_complaints = self.complaints().flat_map(move |(by, it)| {
            let lacks_proof = it.status.is_pending() && !signed[by.other() as usize];
            [
                it.answer_by.filter(|_| it.status == ComplaintStatus::Open),
                lacks_proof.then_some(it.proof_by),
            ]
        });
        of_complaints
            .chain([self.closing.map(|(_, it)| it)])
            .flatten()
    }

    /// Whether there is anything left for the parties to agree on.
    pub(crate) fn can_be_agreed(&self) -> bool {
        self.complaints()
            .any(|(_, it)| it.status != ComplaintStatus::Withdrawn)
    }

    pub(crate) fn notice(&self, name: Digest) -> Option<&Notice> {
        self.notices.iter().find(|it| it.name == name)
    }

    /// The side that a protocol's resolution of `notice` means by `role`. The outer `None` is for a
    /// notice that is unknown, or that leaves it unclear.
    pub(crate) fn side_meant(
        &self,
        notice: Digest,
        role: Option<DealRole>,
    ) -> Option<Option<Side>> {
        let notice = self.notice(notice)?;
        let Some(role) = role else { return Some(None) };
        self.complaint_by(notice.by).filter(|it| !it.doubtful)?;
        let side = if notice.role == role {
            notice.by
        } else {
            notice.by.other()
        };
        // Each party may have called itself the buyer.
        let rival = |it: &Notice| (it.role == role) != (it.by == side);
        (!self.notices.iter().any(rival)).then_some(Some(side))
    }

    pub(crate) fn seat(&mut self, arbiter: Option<Arbiter>, entry: EntryIndex) {
        if self.arbiter.as_ref().map(|it| &it.did) != arbiter.as_ref().map(|it| &it.did) {
            (self.arbiter_deposits, self.arbiter_said) = (0, List::default());
            self.seated = arbiter.is_some().then_some(entry);
        }
        self.arbiter = arbiter;
    }

    pub(crate) fn end(&mut self, ending: Ending, by: Authority, remedy: Option<&Remedy>) {
        let agreed = by == Authority::Parties;
        for (accuser, complaint) in Side::BOTH.into_iter().zip(&mut self.complaints) {
            let within = |it: &&mut Complaint| {
                it.status.is_pending() || (agreed && it.status != ComplaintStatus::Withdrawn)
            };
            if let Some(complaint) = complaint.as_mut().filter(within) {
                complaint.status = match ending.prevailing {
                    Some(side) if side == accuser => ComplaintStatus::Upheld,
                    Some(_) => ComplaintStatus::Dismissed,
                    None if agreed => ComplaintStatus::Settled,
                    None => ComplaintStatus::Divided,
                };
            }
        }
        // The loser must not be able to take up an offer that was made before it lost.
        for proposal in &mut self.proposals {
            proposal.take_if(|it| agreed || it.message != ending.message);
        }
        self.resolution = Some((ending, by));
        self.remedy = remedy.cloned().map(Box::new);
    }

    /// `side` signs an ending, which counts if the other has signed the same.
    pub(crate) fn propose(&mut self, side: Side, ending: Ending, remedy: Option<&Remedy>) {
        if self.is_proposed(side.other(), ending.message) {
            self.end(ending, Authority::Parties, remedy);
        } else {
            self.proposals[side as usize] = Some(ending);
        }
    }

    pub(crate) fn is_proposed(&self, by: Side, message: Digest) -> bool {
        self.proposals[by as usize].is_some_and(|it| it.message == message)
    }

    pub(crate) fn has_referred(&self, by: Side, arbiter: &Did) -> bool {
        self.referrals[by as usize]
            .as_ref()
            .is_some_and(|it| it.arbiter == *arbiter)
    }
}

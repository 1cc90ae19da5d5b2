//! A dispute takes in an accepted entry.

use counterfoil_session::{DealRole, Event, Ground, Meaning, Recorded, Side, time::DAY_MS};
use counterfoil_statement::{Digest, Effect, Entry, Finding};

use crate::{
    dispute::judge::{prevailing, ruled_for},
    message::{
        aside::{Aside, SessionMessage},
        dispute::Plea,
    },
    outcome::due::is_bound,
    state::{
        dispute::{
            ANSWER_DAYS, Appointment, Arbiter, Authority, Complaint, ComplaintStatus, Dispute,
            Ending, Notice,
        },
        file::SessionFile,
    },
};

const NO_DISPUTE: &str = "its session has no dispute";

impl Dispute {
    /// A party has one complaint. Made again after a withdrawal, it keeps the answer that it had.
    fn raise(
        &mut self,
        by: Side,
        ground: Ground,
        role: Option<DealRole>,
        entry: &Entry,
    ) -> &mut Complaint {
        let slot = &mut self.complaints[by as usize];
        let answer = slot
            .take_if(|it| it.status == ComplaintStatus::Withdrawn)
            .and_then(|it| it.answer);
        if slot.is_none() {
            self.proposals = [None; 2];
        }
        let complaint = slot.get_or_insert(Complaint {
            entry: entry.index,
            time_ms: entry.ruling.time_ms,
            ground,
            role,
            status: answer.map_or(ComplaintStatus::Open, |_| ComplaintStatus::Contested),
            answer,
            answer_by_ms: None,
            inferred: true,
            doubtful: false,
        });
        complaint.role = complaint.role.or(role);
        complaint
    }
}

pub(crate) fn take_aside(
    session: &mut SessionFile,
    by: Side,
    aside: &Aside,
    recorded: Recorded<'_>,
) -> Result<(), String> {
    let entry = recorded.entry;
    let prevailing = prevailing(session, aside).map_err(|finding| finding.detail)?;
    let dispute = session.dispute.get_or_insert_default();
    match aside {
        Aside::Complaint(it) => {
            let complaint = dispute.raise(by, it.ground, it.role, entry);
            (complaint.inferred, complaint.doubtful) = (false, false);
        }
        Aside::ComplaintAnswer(answer) => {
            let complaint = dispute.complaints[by.other() as usize]
                .as_mut()
                .ok_or(NO_DISPUTE)?;
            complaint.answer = Some(entry.index);
            complaint.status = match answer.plea {
                Plea::Contest => ComplaintStatus::Contested,
                Plea::Concede => ComplaintStatus::Conceded,
            };
            if answer.plea == Plea::Concede {
                complaint.doubtful = false;
                dispute.proposals = [None; 2];
            }
        }
        Aside::ComplaintWithdrawal(_) => {
            let complaint = dispute.complaints[by as usize].as_mut();
            complaint.ok_or(NO_DISPUTE)?.status = ComplaintStatus::Withdrawn;
            dispute.proposals = [None; 2];
        }
        Aside::Exhibit(tender) => tender.add_to(dispute, entry),
        Aside::Referral(refer) | Aside::ReferralAcceptance(refer) => {
            let did = refer.arbiter.clone();
            if dispute.has_referred(by.other(), &did) {
                dispute.referrals = [None, None];
                let appointment = Appointment::Referral;
                dispute.seat(Some(Arbiter { did, appointment }));
            } else {
                dispute.referrals[by as usize] = Some((did, entry.index));
            }
        }
        Aside::Resolution(_) | Aside::Settlement(_) => {
            dispute.propose(by, Ending::new(recorded, prevailing));
        }
        Aside::Objection(_) | Aside::Grant(_) | Aside::GrantRevocation(_) => {}
    }
    follow_the_deal(session, entry);
    Ok(())
}

/// Refused statements too, since they use up the arbiter's room.
pub(crate) fn take_from_arbiter(
    session: &mut SessionFile,
    message: Result<&SessionMessage, &Finding>,
    recorded: Recorded<'_>,
) -> Result<(), String> {
    let Recorded { statement, entry } = recorded;
    let ruled = ruled_for(session, statement, message);
    let dispute = session.dispute.as_mut().ok_or(NO_DISPUTE)?;
    dispute.arbiter_deposits += 1;
    if !entry.ruling.accepted() {
        return Ok(());
    }
    dispute.arbiter_said.push(recorded.said());
    if let Ok(SessionMessage::Aside(Aside::Exhibit(tender))) = message {
        tender.add_to(dispute, entry);
        return Ok(());
    }
    let ending = Ending::new(recorded, ruled.map_err(|finding| finding.detail)?);
    dispute.end(ending, Authority::Arbiter(entry.ruling.signer.clone()));
    Ok(())
}

/// False if no answer was due then, so that the deadline was the deal's own.
pub(crate) fn take_silence(session: &mut SessionFile, deadline_ms: i64) -> bool {
    let disputes = session.dispute.iter_mut();
    let mut complaints = disputes.flat_map(|it| it.complaints.iter_mut().flatten());
    let due = complaints
        .find(|it| it.status == ComplaintStatus::Open && it.answer_by_ms == Some(deadline_ms));
    due.map(|it| it.status = ComplaintStatus::Unanswered)
        .is_some()
}

pub(crate) fn take_deal_message(
    session: &mut SessionFile,
    depositor: Side,
    message: &dyn Event,
    recorded: Recorded<'_>,
) {
    let Recorded { statement, entry } = recorded;
    if let Some((signer, meaning)) = session.deal.meaning(session, message) {
        let by = signer.unwrap_or(depositor);
        session.performance.note(by, &meaning);
        match meaning {
            Meaning::Delivery => {}
            Meaning::Acknowledgement | Meaning::Commit => take_receipt_of_delivery(session, by),
            Meaning::Complaint { role, ground, .. } if signer.is_some() => {
                let dispute = session.dispute.get_or_insert_default();
                dispute.raise(by, ground, Some(role), entry).inferred = false;
            }
            Meaning::Complaint {
                role,
                ground,
                notice,
            } => take_unsigned_complaint(session, by, (role, ground, notice), entry),
            Meaning::Resolution {
                notice, prevailing, ..
            } => {
                let message = statement.message_digest();
                if let Some(dispute) = session.dispute.as_mut().filter(|it| it.can_be_agreed())
                    && let Some(prevailing) = dispute.side_meant(notice, prevailing)
                    // A copy of the arbiter's ruling adds nothing to it, unless it is a settlement.
                    && (prevailing.is_none() || dispute.resolution.as_ref().is_none_or(|(it, _)| it.message != message))
                {
                    dispute.propose(by, Ending::new(recorded, prevailing));
                }
            }
        }
    }
    follow_the_deal(session, entry);
}

/// Whoever accepts a delivery no longer complains of having had none that it could accept.
fn take_receipt_of_delivery(session: &mut SessionFile, by: Side) {
    if let Some(dispute) = &mut session.dispute
        && let Some(complaint) = &mut dispute.complaints[by as usize]
        && complaint.status.is_pending()
        && matches!(
            complaint.ground,
            Ground::NonDelivery | Ground::RefusedDelivery
        )
    {
        complaint.status = ComplaintStatus::Withdrawn;
    }
}

/// The message says only that the buyer or the seller complains, and either party may deposit it.
/// It is its depositor's complaint unless the terms, or that party's own word, give it the other role.
fn take_unsigned_complaint(
    session: &mut SessionFile,
    by: Side,
    (role, ground, notice): (DealRole, Ground, Option<Digest>),
    entry: &Entry,
) {
    let by_terms = session.deal.signed_deal(session).and_then(|it| it.provider);
    let by_terms = by_terms.map(|provider| DealRole::of(by, provider));
    let by_own_word = session.complaint_by(by).and_then(|it| it.role);
    let is_copy = entry.ruling.effect == Effect::Corroborates;
    let first = entry.ruling.refers.filter(|_| is_copy);
    let (performance, testimony) = (session.performance, &session.base.testimony);
    if let (Some(first), Some(dispute)) = (first, &mut session.dispute)
        && dispute.raised_in.contains(&first)
    {
        // Both have deposited it, and the order of arrival does not show who sent it.
        let accuser = by.other();
        let supplier = role.provider(accuser);
        if let Some(complaint) = &mut dispute.complaints[accuser as usize]
            && complaint.inferred
            && complaint.answer.is_none()
            && complaint.status.is_pending()
        {
            complaint.doubtful |=
                testimony.relays(accuser) && !performance.alone_delivered(supplier);
        }
        return;
    }
    if by_terms.or(by_own_word).is_some_and(|known| known != role) {
        return;
    }
    let dispute = session.dispute.get_or_insert_default();
    dispute.raised_in.push(entry.index);
    dispute
        .notices
        .extend(notice.map(|name| Notice { name, by, role }));
    let complaint = dispute.raise(by, ground, Some(role), entry);
    complaint.inferred &= by_terms.is_none();
    if complaint.entry == entry.index {
        // It has then spoken as both seller and buyer.
        complaint.doubtful = complaint.inferred
            && role == DealRole::Requester
            && performance.first_to_deliver == Some(by);
    }
}

/// Seats the arbiter of the signed terms, and starts the time to answer once silence can count.
fn follow_the_deal(session: &mut SessionFile, entry: &Entry) {
    if !session.is_disputed() {
        return;
    }
    let signed_deal = session.deal.signed_deal(session);
    let signed = signed_deal.as_ref();
    let answerable = Side::BOTH.map(|side| signed.is_some_and(|it| is_bound(session, it, side)));
    let named = signed_deal.and_then(|it| it.arbiter);
    let named = named.filter(|did| Side::of(&session.parties, did).is_none());
    let Some(dispute) = &mut session.dispute else {
        return;
    };
    let appointment = Appointment::Terms;
    if (dispute.arbiter.as_ref()).is_none_or(|it| it.appointment == appointment) {
        dispute.seat(named.map(|did| Arbiter { did, appointment }));
    }
    for (accuser, complaint) in Side::BOTH.into_iter().zip(&mut dispute.complaints) {
        if let Some(complaint) = complaint
            && complaint.status == ComplaintStatus::Open
        {
            let runs = answerable[accuser.other() as usize] && !complaint.doubtful;
            let from_now = entry.ruling.time_ms + ANSWER_DAYS * DAY_MS;
            complaint.answer_by_ms = runs.then(|| complaint.answer_by_ms.unwrap_or(from_now));
        }
    }
}

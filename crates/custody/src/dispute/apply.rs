//! A dispute takes in an accepted entry.

use counterfoil_session::{DealRole, Event, Ground, Meaning, Recorded, Side, Waiting};
use counterfoil_statement::{Attribution, Did, Digest, Entry, Finding, Voice};

use crate::{
    awaited,
    dispute::judge::{prevailing, proposed, ruled_for},
    message::{
        aside::{Aside, SessionMessage},
        dispute::Plea,
    },
    outcome::due::must_answer,
    state::{
        dispute::{
            Appointment, Arbiter, Authority, Complaint, ComplaintStatus, Dispute, Ending, Notice,
            Raised, Referral,
        },
        file::SessionFile,
        period::{Period, PeriodKind},
    },
};

const NO_DISPUTE: &str = "its session has no dispute";

/// A renewed complaint whose time for proof is over lapses this much later, since a sweep that has
/// passed a time does not look there again.
const RENEWAL_MS: i64 = 60_000;

impl Dispute {
    /// A party has one complaint. Made again after a withdrawal, it keeps the answer that it had.
    fn raise(
        &mut self,
        by: Side,
        ground: Ground,
        role: Option<DealRole>,
        hash: Digest,
        recorded: Recorded<'_>,
    ) -> &mut Complaint {
        let entry = recorded.entry;
        self.raised.push(Raised { by, hash });
        let slot = &mut self.complaints[by as usize];
        let earlier = slot.take_if(|it| it.can_be_renewed());
        let answer = earlier.as_ref().and_then(|it| it.answer);
        let mut proof_by = Period::begin(PeriodKind::Proof, entry.into());
        if let Some(earlier) = earlier {
            proof_by.due_ms = (earlier.proof_by.due_ms).max(entry.ruling.time_ms + RENEWAL_MS);
        }
        if slot.is_none() {
            // A proposal to yield must not reach a complaint that came after it.
            lapse(&mut self.proposals, by, recorded, |it| {
                it.prevailing == Some(by)
            });
        }
        let complaint = slot.get_or_insert(Complaint {
            entry: entry.index,
            arrived: recorded.arrived.entry,
            hash,
            time_ms: entry.ruling.time_ms,
            ground,
            role,
            status: answer.map_or(ComplaintStatus::Open, |_| ComplaintStatus::Contested),
            answer,
            answer_by: None,
            proof_by,
            is_final: false,
            inferred: true,
            doubtful: false,
            is_announced: false,
        });
        complaint.role = complaint.role.or(role);
        complaint
    }
}

/// A party's step ends its own earlier proposal. The other's may have crossed it, and stays
/// unless it `is_stale`.
fn lapse(
    proposals: &mut [Option<Ending>; 2],
    by: Side,
    recorded: Recorded<'_>,
    is_stale: impl Fn(&Ending) -> bool,
) {
    proposals[by as usize].take_if(|it| it.arrived < recorded.arrived.entry);
    proposals[by.other() as usize].take_if(|it| recorded.entry.ruling.rules < 2 || is_stale(it));
}

/// Both parties have named `did`. What either said of arbiters before that is spent.
fn seat_by_referral(
    dispute: &mut Dispute,
    waiting: &mut Waiting,
    by: Side,
    did: Did,
    recorded: Recorded<'_>,
) {
    let arrived = recorded.arrived.entry;
    let theirs = dispute.referrals[by.other() as usize]
        .take()
        .map_or(arrived, |it| it.arrived);
    dispute.referrals[by as usize].take_if(|it| it.arrived < arrived);
    let agreed = |side| if side == by { arrived } else { theirs };
    waiting.retain(|it| !awaited::is_referral(it.awaits) || it.arrived.entry > agreed(it.by));
    let appointment = Appointment::Referral;
    dispute.seat(Some(Arbiter { did, appointment }), recorded.entry.index);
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
            let complaint = dispute.raise(
                by,
                it.ground,
                it.role,
                recorded.statement.message_digest(),
                recorded,
            );
            (complaint.inferred, complaint.doubtful) = (false, false);
            complaint.is_announced = true;
        }
        Aside::ComplaintAnswer(answer) => {
            let is_meant = |hash| dispute.is_complaint_of(by.other(), hash);
            let concedes =
                answer.plea == Plea::Concede && answer.complaint_hash.is_none_or(is_meant);
            let complaint = dispute.complaints[by.other() as usize]
                .as_mut()
                .ok_or(NO_DISPUTE)?;
            complaint.answer = Some(entry.index);
            match complaint.status {
                ComplaintStatus::Withdrawn => {}
                _ if concedes => {
                    (complaint.status, complaint.doubtful) = (ComplaintStatus::Conceded, false);
                    lapse(&mut dispute.proposals, by, recorded, |_| false);
                }
                ComplaintStatus::Closed => {}
                _ => complaint.status = ComplaintStatus::Contested,
            }
        }
        Aside::ComplaintWithdrawal(_) => {
            let complaint = dispute.complaints[by as usize].as_mut();
            complaint.ok_or(NO_DISPUTE)?.status = ComplaintStatus::Withdrawn;
            let is_over = !dispute.can_be_agreed();
            lapse(&mut dispute.proposals, by, recorded, |_| is_over);
        }
        Aside::Exhibit(tender) => tender.add_to(dispute, entry),
        Aside::Referral(refer) | Aside::ReferralAcceptance(refer) => {
            let (arbiter, arrived) = (refer.arbiter.clone(), recorded.arrived.entry);
            if dispute.has_referred(by.other(), &arbiter) {
                seat_by_referral(dispute, &mut session.base.waiting, by, arbiter, recorded);
            } else {
                dispute.referrals[by as usize] = Some(Referral {
                    arbiter,
                    entry: entry.index,
                    arrived,
                });
            }
        }
        Aside::Resolution(_) | Aside::Settlement(_) => {
            let message = proposed(recorded.statement);
            dispute.propose(
                by,
                Ending {
                    message,
                    ..Ending::new(recorded, prevailing)
                },
                aside.remedy(),
            );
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
    let Recorded {
        statement, entry, ..
    } = recorded;
    let ruled = ruled_for(session, statement, message);
    let dispute = session.dispute.as_mut().ok_or(NO_DISPUTE)?;
    dispute.arbiter_deposits += 1;
    if !entry.ruling.accepted() {
        return Ok(());
    }
    dispute.arbiter_said.push(recorded.said());
    dispute.closing = None;
    session.pleadings.push(entry.index);
    let remedy = match message {
        Ok(SessionMessage::Aside(Aside::Exhibit(tender))) => {
            tender.add_to(dispute, entry);
            return Ok(());
        }
        Ok(SessionMessage::Aside(ruling)) => ruling.remedy(),
        _ => None,
    };
    let ending = Ending::new(recorded, ruled.map_err(|finding| finding.detail)?);
    dispute.end(
        ending,
        Authority::Arbiter(entry.ruling.signer.clone()),
        remedy,
    );
    Ok(())
}

/// Notes who has signed a party's entry, and the act inside it.
pub(crate) fn take_signatures(session: &mut SessionFile, entry: &Entry) {
    let ruling = &entry.ruling;
    let author = (ruling.attribution == Attribution::Signed).then(|| ruling.author());
    for did in author.into_iter().chain([ruling.depositor()]) {
        let Some(side) = Side::of(&session.parties, did) else {
            continue;
        };
        session.signed[side as usize] = true;
        if let Some(dispute) = &mut session.dispute
            && let Some(against) = &mut dispute.complaints[side.other() as usize]
            && against.status == ComplaintStatus::Lapsed
        {
            against.is_final = false;
        }
    }
}

/// False if no answer was due then, so that the deadline was the deal's own.
pub(crate) fn take_silence(session: &mut SessionFile, deadline_ms: i64) -> bool {
    let disputes = session.dispute.iter_mut();
    let mut complaints = disputes.flat_map(|it| it.complaints.iter_mut().flatten());
    let due = complaints.find(|it| {
        it.status == ComplaintStatus::Open
            && it.answer_by.is_some_and(|it| it.due_ms == deadline_ms)
    });
    due.map(|it| it.status = ComplaintStatus::Unanswered)
        .is_some()
}

pub(crate) fn take_deal_message(
    session: &mut SessionFile,
    depositor: Side,
    message: &dyn Event,
    mut recorded: Recorded<'_>,
) {
    let (ruling, hash) = (&recorded.entry.ruling, recorded.statement.message_digest());
    let meant = session.deal.meaning(session, message);
    if let Some((signer, meaning)) =
        meant.filter(|(signer, _)| signer.is_some() || !ruling.is_filed())
    {
        // Otherwise it names no sender, and its depositor may only have passed it on.
        let is_said = signer.is_some() || ruling.voice == Some(Voice::Own);
        let (by, hash) = signer.unwrap_or((depositor, hash));
        // A signed message may have been deposited long before the one by which it comes to count.
        let said = session
            .testimony
            .with_identity(hash)
            .find(|_| signer.is_some());
        if let Some((_, deposited)) = said.and_then(|it| it.copy(by)) {
            recorded.arrived.entry = recorded.arrived.entry.min(deposited);
        }
        session.performance.note(by, &meaning);
        let was_pending = session
            .complaint_by(by)
            .is_some_and(|it| it.status.is_pending());
        let is_pleading = matches!(
            meaning,
            Meaning::Complaint { .. } | Meaning::Resolution { .. }
        );
        match meaning {
            Meaning::Acknowledgement | Meaning::Commit if is_said || ruling.rules < 2 => {
                take_receipt_of_delivery(session, by, recorded)
            }
            Meaning::Delivery | Meaning::Acknowledgement | Meaning::Commit => {}
            Meaning::Complaint { role, ground, .. } if signer.is_some() => {
                let dispute = session.dispute.get_or_insert_default();
                dispute
                    .raise(by, ground, Some(role), hash, recorded)
                    .inferred = false;
            }
            Meaning::Complaint {
                role,
                ground,
                notice,
            } => take_unsigned_complaint(session, by, (role, ground, notice), recorded),
            Meaning::Resolution {
                notice, prevailing, ..
            } => {
                if let Some(dispute) = session.dispute.as_mut().filter(|it| it.can_be_agreed())
                    && let Some(prevailing) = dispute.side_meant(notice, prevailing)
                {
                    take_unsigned_ending(dispute, by, is_said, prevailing, recorded);
                }
            }
        }
        // Accepting a delivery can withdraw a complaint.
        let is_pending = session
            .complaint_by(by)
            .is_some_and(|it| it.status.is_pending());
        if is_pleading || was_pending && !is_pending {
            session.pleadings.push(recorded.entry.index);
        }
    }
    follow_the_deal(session, recorded.entry);
}

/// A protocol's own resolution is its depositor's proposal, unless it goes against a depositor
/// that has not said that it is its own.
fn take_unsigned_ending(
    dispute: &mut Dispute,
    by: Side,
    is_said: bool,
    prevailing: Option<Side>,
    recorded: Recorded<'_>,
) {
    let complains =
        (dispute.complaint_by(by)).is_some_and(|it| it.status != ComplaintStatus::Withdrawn);
    let ending = Ending {
        is_unsaid: !is_said && prevailing.map_or(complains, |side| side != by),
        ..Ending::new(recorded, prevailing)
    };
    // A copy of the arbiter's ruling adds nothing to it, unless it is a settlement.
    let is_ruled =
        (dispute.resolution.as_ref()).is_some_and(|(it, _)| it.message == ending.message);
    if is_ruled && prevailing.is_some() {
        return;
    }
    if recorded.entry.ruling.rules >= 2 {
        dispute.proposals[by.other() as usize].take_if(|it| it.is_unsaid);
        if ending.is_unsaid {
            return;
        }
    }
    dispute.propose(by, ending, None);
}

/// Whoever accepts a delivery no longer complains of having had none that it could accept.
fn take_receipt_of_delivery(
    session: &mut SessionFile,
    by: Side,
    Recorded { entry, arrived, .. }: Recorded<'_>,
) {
    let rules = entry.ruling.rules;
    if let Some(dispute) = &mut session.dispute
        && let Some(complaint) = &mut dispute.complaints[by as usize]
        && complaint.status.is_pending()
        && (complaint.arrived < arrived.entry || rules < 2)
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
    recorded: Recorded<'_>,
) {
    let (entry, hash) = (recorded.entry, recorded.statement.message_digest());
    let is_own = entry.ruling.voice == Some(Voice::Own);
    let by_terms = session.deal.signed_deal(session).and_then(|it| it.provider);
    let by_terms = by_terms.map(|provider| DealRole::of(by, provider));
    let by_own_word = session.complaint_by(by).and_then(|it| it.role);
    let (performance, testimony) = (session.performance, &session.base.testimony);
    let accuser = by.other();
    if let Some(dispute) = &mut session.dispute
        && (dispute.raised.iter()).any(|it| it.by == accuser && it.hash == hash)
    {
        // Both have deposited it, and the order of arrival does not show who sent it.
        let supplier = role.provider(accuser);
        if let Some(complaint) = &mut dispute.complaints[accuser as usize]
            && complaint.inferred
            && complaint.answer.is_none()
            && complaint.status.is_pending()
        {
            complaint.doubtful |=
                is_own || testimony.relays(accuser) && !performance.alone_delivered(supplier);
        }
        if !is_own {
            return;
        }
    }
    if by_terms.or(by_own_word).is_some_and(|known| known != role) {
        return;
    }
    let dispute = session.dispute.get_or_insert_default();
    dispute.notices.extend(notice.map(|name| Notice {
        name,
        hash,
        by,
        role,
    }));
    let complaint = dispute.raise(by, ground, Some(role), hash, recorded);
    complaint.inferred &= by_terms.is_none() && !is_own;
    if is_own {
        complaint.doubtful = false;
    } else if complaint.entry == entry.index {
        // It has then spoken as both seller and buyer.
        complaint.doubtful = complaint.inferred
            && role == DealRole::Requester
            && performance.first_to_deliver == Some(by);
    }
}

/// Seats the arbiter of the signed terms, and starts the time to answer once silence can count.
pub(crate) fn follow_the_deal(session: &mut SessionFile, entry: &Entry) {
    if !session.is_disputed() {
        return;
    }
    let signed_deal = session.deal.signed_deal(session);
    let signed = signed_deal.as_ref();
    let answerable = Side::BOTH.map(|side| signed.is_some_and(|it| must_answer(session, it, side)));
    let named = signed_deal.and_then(|it| it.arbiter);
    let named = named.filter(|did| Side::of(&session.parties, did).is_none());
    let Some(dispute) = &mut session.dispute else {
        return;
    };
    let appointment = Appointment::Terms;
    if (dispute.arbiter.as_ref()).is_none_or(|it| it.appointment == appointment) {
        dispute.seat(named.map(|did| Arbiter { did, appointment }), entry.index);
    }
    for (accuser, complaint) in Side::BOTH.into_iter().zip(&mut dispute.complaints) {
        if let Some(complaint) = complaint
            && complaint.status == ComplaintStatus::Open
        {
            let runs = answerable[accuser.other() as usize] && !complaint.doubtful;
            let from_now = Period::begin(PeriodKind::Answer, entry.into());
            complaint.answer_by = runs.then(|| complaint.answer_by.unwrap_or(from_now));
        }
    }
}

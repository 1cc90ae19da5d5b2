//! The ruling on what a party or an arbiter says in a dispute.

use std::collections::BTreeMap;

use counterfoil_session::{
    Arrival, DealRole, Event, Judged, Judgement, Meaning, Moment, Side, StateInfo, Unrecorded,
    check_repeat, invalid, not_own_word, refuse,
};
use counterfoil_statement::{Digest, Finding, SessionKey, Severity, Statement, limits};

use crate::{
    awaited,
    dispute::{dead::kept_open, remedy::check_reasons},
    message::{
        aside::{Aside, SessionMessage},
        dispute::{Answer, Complain, Plea, Refer, Remedy},
    },
    state::{
        dispute::{Authority, Complaint, ComplaintStatus, Dispute},
        file::SessionFile,
    },
};

/// The error refuses, and the finding is only recorded.
type Checked = Result<Option<Finding>, Finding>;

fn no_open_dispute() -> Finding {
    let detail = "No complaint is pending in this session.";
    Finding::new("NO_OPEN_DISPUTE", detail)
}

fn no_complaint(accuser: Side) -> Finding {
    Finding::new(
        "NO_COMPLAINT",
        format!("The {accuser} has made no complaint."),
    )
}

fn closed<T>(detail: String) -> Result<T, Finding> {
    refuse("COMPLAINT_CLOSED", detail)
}

fn open(session: &SessionFile) -> Result<&Dispute, Finding> {
    let dispute = session.dispute.as_deref();
    dispute
        .filter(|it| it.is_open())
        .ok_or_else(no_open_dispute)
}

/// As [`open`], for a party that may have signed before it could know that the dispute was over:
/// the other party has just conceded or withdrawn, or the message has had to wait.
fn open_to<'a>(
    session: &'a SessionFile,
    by: Side,
    arrival: &Arrival<'_>,
) -> Result<&'a Dispute, Finding> {
    let may_not_know = |dispute: &&Dispute| {
        let is = |accuser, status| {
            dispute
                .complaint_by(accuser)
                .is_some_and(|it| it.status == status)
        };
        let by_other =
            is(by, ComplaintStatus::Conceded) || is(by.other(), ComplaintStatus::Withdrawn);
        arrival.rules >= 2 && dispute.resolution.is_none() && (by_other || arrival.early.is_some())
    };
    let crossed = session.dispute.as_deref().filter(may_not_know);
    crossed.map_or_else(
        || open(session).map_err(|it| it.awaiting(awaited::A_DISPUTE)),
        Ok,
    )
}

/// Fails while the complaint that a message names has not arrived.
fn check_arrived(session: &SessionFile, complaint_hash: Option<Digest>) -> Result<(), Finding> {
    let lacking = complaint_hash
        .map(awaited::complaint)
        .filter(|it| !session.has(*it));
    let detail = "No complaint in this session has that complaint_hash.";
    lacking.map_or(Ok(()), |it| {
        Err(Finding::new("NO_COMPLAINT", detail).awaiting(it))
    })
}

/// A party's own resolution of a protocol's notice needs that notice to be a complaint, which it
/// is not while it is only filed. It names the notice by an id, which the other party can reuse, so
/// it yields only to the notice that its signer had before it.
pub(crate) fn check_notice(
    session: &SessionFile,
    by: Side,
    event: &dyn Event,
    is_early: bool,
) -> Checked {
    let Some((
        None,
        Meaning::Resolution {
            notice: name,
            namesakes,
            prevailing,
            ..
        },
    )) = session.deal.meaning(session, event)
    else {
        return Ok(None);
    };
    let dispute = session.dispute.as_deref();
    let Some((dispute, notice)) = dispute.and_then(|it| Some((it, it.notice(name)?))) else {
        let detail = "The party that complains has not deposited the notice that this answers.";
        return Err(Finding::new("INVALID_REFERENCE", detail).awaiting(awaited::notice(name)));
    };
    let holds = |hash: &Digest| {
        session
            .testimony
            .with_identity(*hash)
            .any(|it| it.deposited_by(by))
    };
    if dispute.side_meant(name, prevailing) != Some(Some(by.other())) || holds(&notice.hash) {
        return Ok(None);
    }
    // Otherwise the notice alone says who the buyer is, and so could turn a claim into a concession.
    let knows_roles = (session.deal.signed_deal(session)).is_some_and(|it| it.provider.is_some())
        || prevailing == Some(DealRole::Requester) && session.performance.has_delivered(by);
    if namesakes.iter().any(holds) || is_early && !knows_roles {
        let detail = format!(
            "It would yield to the {}'s notice, which its signer may not have seen. To yield, file that notice and deposit this again.",
            by.other()
        );
        return refuse("NOTICE_NOT_SEEN", detail);
    }
    Ok(None)
}

fn check_answer(session: &SessionFile, accuser: Side, answer: &Answer, rules: u32) -> Checked {
    let conceded = answer
        .complaint_hash
        .filter(|_| answer.plea == Plea::Concede);
    check_arrived(session, conceded)?;
    // A concession that names no complaint must not wait for one that its signer has not seen.
    let awaits = (answer.plea == Plea::Contest).then(|| awaited::complaint_by(accuser));
    let complaint = session.complaint_by(accuser);
    let &Complaint { status, hash, .. } =
        complaint.ok_or_else(|| no_complaint(accuser).awaiting(awaits))?;
    let concedes_another = conceded.is_some_and(|it| it != hash);
    match (status, answer.plea) {
        _ if concedes_another && status.is_pending() => {
            let detail = "It concedes another complaint than the one that stands. To that one it is only an answer.";
            Ok(Some(Finding::new("COMPLAINT_CLOSED", detail)))
        }
        _ if status.is_pending() => Ok(None),
        (ComplaintStatus::Divided, Plea::Concede) if !concedes_another => Ok(None),
        // Closing takes back no allegation, so the accused can still answer it.
        (ComplaintStatus::Closed, _) => Ok(None),
        // The answer may have crossed the withdrawal, and is kept in case the complaint is made again.
        (ComplaintStatus::Withdrawn, _) if rules >= 2 => Ok(None),
        _ => closed(format!("The complaint is already {status}.")),
    }
}

/// It waits only while an earlier word of its signer's may yet become a complaint, and never ends a later one.
fn check_withdrawal(session: &SessionFile, by: Side, arrived: Moment) -> Checked {
    let complaint = session
        .complaint_by(by)
        .filter(|it| it.arrived < arrived.entry);
    let Some(&Complaint { status, .. }) = complaint else {
        let may_come =
            session.waiting.earlier(by, arrived).is_some() || session.deal.is_provisional(session);
        return Err(no_complaint(by).awaiting(may_come.then(|| awaited::complaint_by(by))));
    };
    match may_withdraw(status) {
        true => Ok(None),
        false => closed(format!("The complaint is already {status}.")),
    }
}

pub(crate) fn may_withdraw(status: ComplaintStatus) -> bool {
    use ComplaintStatus::{Dismissed, Lapsed, Settled, Upheld, Withdrawn};
    !matches!(status, Withdrawn | Upheld | Dismissed | Settled | Lapsed)
}

/// What both parties must sign. A `complaint_hash` only guards its own signer.
pub(crate) fn proposed(statement: &Statement) -> Digest {
    let members = statement.message().as_object().into_iter().flatten();
    let agreed = members.filter(|(name, _)| *name != "complaint_hash");
    Digest::of_json(&BTreeMap::from_iter(agreed))
}

fn check_remedy(
    session: &SessionFile,
    aside: &Aside,
    arrival: &Arrival<'_>,
) -> Result<(), Finding> {
    let check = |it: &Remedy| it.check(&session.parties, arrival.arrived().time_ms);
    aside.remedy().map_or(Ok(()), check)
}

fn check_proposal(
    session: &SessionFile,
    by: Side,
    aside: &Aside,
    arrival: &Arrival<'_>,
) -> Checked {
    let (other, winner) = (by.other(), prevailing(session, aside));
    let named = match aside {
        Aside::Resolution(it) => it.complaint_hash,
        _ => None,
    };
    check_remedy(session, aside, arrival)?;
    check_arrived(session, named.filter(|_| winner.is_ok()))?;
    let Some(dispute) = session.dispute.as_ref().filter(|it| it.can_be_agreed()) else {
        // A resolution in the other party's favour is a concession, and waits only as one does.
        let is_harmless =
            winner.is_ok_and(|winner| winner != Some(other)) && aside.remedy().is_none();
        return Err(no_open_dispute().awaiting(is_harmless.then_some(awaited::A_DISPUTE)));
    };
    // Having waited, it yields to the other party's complaint only if it names that one.
    let must_name_others =
        winner? == Some(other) && arrival.early.is_some() && dispute.complaint_by(other).is_some();
    let stands = |hash| {
        dispute.is_complaint_of(other, hash)
            || dispute.is_complaint_of(by, hash) && !must_name_others
    };
    if !named.is_none_or(stands) {
        return closed("It names another complaint than the one that stands.".into());
    }
    let message = proposed(arrival.statement);
    Ok((!dispute.is_proposed(other, message)).then(|| {
        let detail = format!("This counts only once the {other} signs the same message.");
        Finding::new("RESOLUTION_PROPOSED", detail)
    }))
}

pub(crate) fn check_aside(
    session: &SessionFile,
    by: Side,
    aside: &Aside,
    arrival: &Arrival<'_>,
) -> Checked {
    let (other, party) = (
        by.other(),
        session.party(by).unwrap_or(arrival.statement.signer()),
    );
    match aside {
        Aside::Complaint(complaint) => check_complaint(session, by, complaint, arrival.rules),
        Aside::ComplaintAnswer(answer) => check_answer(session, other, answer, arrival.rules),
        Aside::ComplaintWithdrawal(_) => check_withdrawal(session, by, arrival.arrived()),
        Aside::Exhibit(tender) => tender.check(open_to(session, by, arrival)?, party),
        Aside::Referral(refer) => {
            check_referral(session, open_to(session, by, arrival)?, by, refer)
        }
        Aside::ReferralAcceptance(refer) => {
            let awaits = Some(awaited::referral(other, &refer.arbiter));
            let dispute = open_to(session, by, arrival)
                .map_err(|it| it.awaiting(awaits.filter(|_| session.dispute.is_none())))?;
            if dispute.has_referred(other, &refer.arbiter) {
                return Ok(None);
            }
            let detail = format!("The {other} has no standing referral to this arbiter.");
            let is_seated = session.arbiter() == Some(&refer.arbiter);
            Err(Finding::new("INVALID_REFERENCE", detail).awaiting(awaits.filter(|_| !is_seated)))
        }
        Aside::Resolution(_) | Aside::Settlement(_) => check_proposal(session, by, aside, arrival),
        Aside::Objection(_) | Aside::Grant(_) | Aside::GrantRevocation(_) => Ok(None),
    }
}

fn check_complaint(session: &SessionFile, by: Side, complain: &Complain, rules: u32) -> Checked {
    check_negotiated(session)?;
    if complain.text.trim().is_empty() {
        return invalid("A complaint's text must say what went wrong.");
    }
    may_complain(session, by).map(|()| Some(opened(session, by, rules)))
}

fn check_negotiated(session: &SessionFile) -> Result<(), Finding> {
    let may_deal = session.deal.profile().makes_deals && session.parties.responder.is_some();
    let no_deal = !may_deal
        || [StateInfo::UNOPENED.name, StateInfo::SUPERSEDED.name].contains(&session.reached);
    if no_deal {
        let detail = "This session holds no negotiation between two parties to complain of.";
        return Err(Finding::new("SESSION_WRONG_STATE", detail)
            .awaiting(may_deal.then_some(awaited::A_NEGOTIATION)));
    }
    Ok(())
}

pub(crate) fn may_complain(session: &SessionFile, by: Side) -> Result<(), Finding> {
    check_negotiated(session)?;
    match session.complaint_by(by) {
        Some(it) if it.can_be_renewed() || (it.inferred && it.status.is_pending()) => {}
        Some(it) if it.status.is_pending() => {
            let detail = format!(
                "The {by} has complained in entry {}. More can be added as an exhibit.",
                it.entry
            );
            return refuse("ALREADY_COMPLAINED", detail);
        }
        Some(it) if it.is_final && it.status == ComplaintStatus::Withdrawn => {
            return closed(format!("The {by}'s complaint of this deal was closed."));
        }
        Some(Complaint { status, .. }) => {
            return closed(format!("The {by}'s complaint of this deal is {status}."));
        }
        None => {}
    }
    Ok(())
}

/// The alert for a new complaint.
pub(crate) fn opened(session: &SessionFile, by: Side, rules: u32) -> Finding {
    let other = by.other();
    let mut detail = format!("The {by} complains of the {other}. The session is on hold.");
    if session.deal.signed_deal(session).is_none() {
        detail += " It holds no deal that both have signed, and until it does no score moves.";
    }
    if rules >= 2 && !session.signed[other as usize] {
        detail += &format!(
            " The {other} has signed nothing here. Unless that changes, the complaint lapses in 30 days."
        );
    }
    Finding::new("DISPUTE_OPENED", detail).alerting(Severity::Medium)
}

fn check_referral(session: &SessionFile, dispute: &Dispute, by: Side, refer: &Refer) -> Checked {
    let other = by.other();
    if Side::of(&session.parties, &refer.arbiter).is_some() {
        return refuse("INVALID_ARBITER", "A party cannot be the arbiter.");
    }
    let alone =
        !dispute.has_referred(other, &refer.arbiter) && session.arbiter() != Some(&refer.arbiter);
    Ok(alone.then(|| {
        let detail = format!("This arbiter may read and rule only once the {other} accepts it.");
        Finding::new("REFERRAL_PROPOSED", detail)
    }))
}

/// The side that a resolution names, or none for a settlement.
pub(crate) fn prevailing(session: &SessionFile, aside: &Aside) -> Result<Option<Side>, Finding> {
    let Aside::Resolution(resolve) = aside else {
        return Ok(None);
    };
    match Side::of(&session.parties, &resolve.prevailing) {
        None => invalid("The DID that prevails must be one of the two parties."),
        side => Ok(side),
    }
}

/// For an arbiter who rules again, as after a reply that was lost.
fn already_ended(session: &SessionFile) -> Option<Finding> {
    let (ending, by) = session.dispute.as_ref()?.resolution.as_ref()?;
    let what = match by {
        Authority::Arbiter(_) => "The arbiter's ruling",
        Authority::Parties => "What both parties agreed",
    };
    let detail = format!(
        "{what} in entry {} stands, and no complaint is pending.",
        ending.entry
    );
    Some(Finding::new("NO_OPEN_DISPUTE", detail))
}

/// The side that prevails by the arbiter's message, unless that is no ruling.
pub(crate) fn ruled_for(
    session: &SessionFile,
    statement: &Statement,
    message: Result<&SessionMessage, &Finding>,
) -> Result<Option<Side>, Finding> {
    let meaning = match message.map_err(Finding::clone)? {
        SessionMessage::Aside(aside @ (Aside::Resolution(_) | Aside::Settlement(_))) => {
            return open(session)
                .map_err(|it| already_ended(session).unwrap_or(it))
                .and_then(|_| prevailing(session, aside));
        }
        SessionMessage::Deal(event) => session.deal.meaning(session, &**event),
        _ => None,
    };
    match meaning {
        Some((_, Meaning::Resolution { notice, resolver, prevailing, .. })) if resolver == *statement.signer() => {
            open(session)?.side_meant(notice, prevailing).ok_or_else(|| {
                let detail = "It answers no notice that shows which party is the buyer. A resolution can name the DID that prevails.";
                Finding::new("ROLES_UNCLEAR", detail)
            })
        }
        _ => {
            let detail = "An arbiter may deposit only exhibits, and its own resolution of this session's dispute.";
            refuse("NOT_AUTHORISED", detail)
        }
    }
}

/// The signer is the arbiter of the session's `dispute`.
pub(crate) fn judge_arbiter(
    key: SessionKey,
    session: &SessionFile,
    dispute: &Dispute,
    arrival: &Arrival<'_>,
    message: Result<&SessionMessage, &Finding>,
) -> Judged {
    let statement = arrival.statement;
    check_repeat(
        statement.message_digest(),
        dispute.arbiter_said.iter().copied(),
    )?;
    if dispute.arbiter_deposits >= limits::STATEMENTS_PER_SESSION {
        return Err(Unrecorded::SessionFull.into());
    }
    let checked = match message {
        _ if arrival.envelope().is_disowned() => Err(not_own_word()),
        Ok(SessionMessage::Aside(Aside::Exhibit(tender))) => {
            open(session).and_then(|dispute| tender.check(dispute, statement.signer()))
        }
        _ => ruled_for(session, statement, message).and_then(|side| {
            if let Ok(SessionMessage::Aside(ruling)) = message {
                check_reasons(ruling, arrival.rules)?;
                check_remedy(session, ruling, arrival)?;
            }
            let detail = match side.and_then(|side| Some((side, session.party(side)?))) {
                Some((side, did)) => format!("The arbiter rules that the {side}, {did}, prevails."),
                None => "The arbiter ends the dispute, and neither party prevails.".into(),
            };
            Ok(Some(Finding::new("DISPUTE_RESOLVED", detail)))
        }),
    };
    let keeps_open = checked.is_ok() && session.is_closing();
    let unchanged = Judgement::accept(key).leaving(session.state());
    Ok(unchanged.unless(checked).noting(keeps_open.then(kept_open)))
}

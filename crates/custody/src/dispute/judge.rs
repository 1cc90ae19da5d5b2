//! The ruling on what a party or an arbiter says in a dispute.

use counterfoil_session::{
    Judged, Judgement, Meaning, Side, StateInfo, Unrecorded, check_repeat, invalid, refuse,
};
use counterfoil_statement::{Finding, SessionKey, Severity, Statement, limits};

use crate::{
    message::{
        aside::{Aside, SessionMessage},
        dispute::{Complain, Plea, Refer},
    },
    state::{
        dispute::{Complaint, ComplaintStatus, Dispute},
        file::SessionFile,
    },
};

/// The error refuses, and the finding is only recorded.
type Checked = Result<Option<Finding>, Finding>;

fn no_open_dispute() -> Finding {
    let detail = "No complaint is pending in this session.";
    Finding::new("NO_OPEN_DISPUTE", detail)
}

fn closed(detail: String) -> Checked {
    refuse("COMPLAINT_CLOSED", detail)
}

fn open(session: &SessionFile) -> Result<&Dispute, Finding> {
    let dispute = session.dispute.as_deref();
    dispute
        .filter(|it| it.is_open())
        .ok_or_else(no_open_dispute)
}

pub(crate) fn check_aside(
    session: &SessionFile,
    by: Side,
    aside: &Aside,
    statement: &Statement,
) -> Checked {
    let other = by.other();
    let status_of = |accuser: Side| {
        let none = || format!("The {accuser} has made no complaint.");
        let status = session.complaint_by(accuser).map(|it| it.status);
        status.ok_or_else(|| Finding::new("NO_COMPLAINT", none()))
    };
    match aside {
        Aside::Complaint(complaint) => check_complaint(session, by, complaint),
        Aside::ComplaintAnswer(answer) => match (status_of(other)?, answer.plea) {
            (status, _) if status.is_pending() => Ok(None),
            (ComplaintStatus::Divided, Plea::Concede) => Ok(None),
            (status, _) => closed(format!("The complaint is already {status}.")),
        },
        Aside::ComplaintWithdrawal(_) => match status_of(by)? {
            status @ (ComplaintStatus::Withdrawn
            | ComplaintStatus::Upheld
            | ComplaintStatus::Dismissed
            | ComplaintStatus::Settled) => closed(format!("The complaint is already {status}.")),
            _ => Ok(None),
        },
        Aside::Exhibit(tender) => tender.check(open(session)?, statement.signer()),
        Aside::Referral(refer) => check_referral(session, by, refer),
        Aside::ReferralAcceptance(refer) if open(session)?.has_referred(other, &refer.arbiter) => {
            Ok(None)
        }
        Aside::ReferralAcceptance(_) => {
            let detail = format!("The {other} has no standing referral to this arbiter.");
            refuse("INVALID_REFERENCE", detail)
        }
        Aside::Resolution(_) | Aside::Settlement(_) => {
            let dispute = session.dispute.as_ref().filter(|it| it.can_be_agreed());
            let dispute = dispute.ok_or_else(no_open_dispute)?;
            prevailing(session, aside)?;
            let alone = !dispute.is_proposed(other, statement.message_digest());
            Ok(alone.then(|| {
                let detail = format!("This counts only once the {other} signs the same message.");
                Finding::new("RESOLUTION_PROPOSED", detail)
            }))
        }
        Aside::Objection(_) | Aside::Grant(_) | Aside::GrantRevocation(_) => Ok(None),
    }
}

fn check_complaint(session: &SessionFile, by: Side, complain: &Complain) -> Checked {
    let no_deal = !session.deal.profile().makes_deals
        || session.parties.responder.is_none()
        || [StateInfo::UNOPENED.name, StateInfo::SUPERSEDED.name].contains(&session.reached);
    if no_deal {
        let detail = "This session holds no negotiation between two parties to complain of.";
        return refuse("SESSION_WRONG_STATE", detail);
    }
    if complain.text.trim().is_empty() {
        return invalid("A complaint's text must say what went wrong.");
    }
    match session.complaint_by(by) {
        Some(it)
            if it.status == ComplaintStatus::Withdrawn
                || (it.inferred && it.status.is_pending()) => {}
        Some(it) if it.status.is_pending() => {
            let detail = format!(
                "The {by} has complained in entry {}. More can be added as an exhibit.",
                it.entry
            );
            return refuse("ALREADY_COMPLAINED", detail);
        }
        Some(Complaint { status, .. }) => {
            return closed(format!("The {by}'s complaint of this deal is {status}."));
        }
        None => {}
    }
    let other = by.other();
    let mut detail = format!("The {by} complains of the {other}. The session is on hold.");
    if session.deal.signed_deal(session).is_none() {
        detail += " It holds no deal that both have signed, and until it does no score moves.";
    }
    let finding = Finding::new("DISPUTE_OPENED", detail);
    Ok(Some(finding.alerting(Severity::Medium)))
}

fn check_referral(session: &SessionFile, by: Side, refer: &Refer) -> Checked {
    let (dispute, other) = (open(session)?, by.other());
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

/// The side that prevails by the arbiter's message, unless that is no ruling.
pub(crate) fn ruled_for(
    session: &SessionFile,
    statement: &Statement,
    message: Result<&SessionMessage, &Finding>,
) -> Result<Option<Side>, Finding> {
    let meaning = match message.map_err(Finding::clone)? {
        SessionMessage::Aside(aside @ (Aside::Resolution(_) | Aside::Settlement(_))) => {
            return open(session).and_then(|_| prevailing(session, aside));
        }
        SessionMessage::Deal(event) => session.deal.meaning(session, &**event),
        _ => None,
    };
    match meaning {
        Some((_, Meaning::Resolution { notice, resolver, prevailing })) if resolver == *statement.signer() => {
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
    statement: &Statement,
    message: Result<&SessionMessage, &Finding>,
) -> Judged {
    check_repeat(
        statement.message_digest(),
        dispute.arbiter_said.iter().copied(),
    )?;
    if dispute.arbiter_deposits >= limits::STATEMENTS_PER_SESSION {
        return Err(Unrecorded::SessionFull.into());
    }
    let checked = match message {
        Ok(SessionMessage::Aside(Aside::Exhibit(tender))) => {
            open(session).and_then(|dispute| tender.check(dispute, statement.signer()))
        }
        _ => ruled_for(session, statement, message).map(|side| {
            let detail = match side.and_then(|side| Some((side, session.party(side)?))) {
                Some((side, did)) => format!("The arbiter rules that the {side}, {did}, prevails."),
                None => "The arbiter ends the dispute, and neither party prevails.".into(),
            };
            Some(Finding::new("DISPUTE_RESOLVED", detail))
        }),
    };
    let unchanged = Judgement::accept(key).leaving(session.state());
    Ok(unchanged.unless(checked))
}

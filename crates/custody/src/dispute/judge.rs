//! The ruling on what a party or an arbiter says in a dispute.

use counterfoil_session::{Judgement, Meaning, Side, StateInfo, Unrecorded, time};
use counterfoil_statement::{Finding, SessionKey, Severity, Statement, limits};

use crate::{
    message::{
        aside::{Aside, SessionMessage},
        dispute::{Complain, Plea, Refer},
    },
    state::{
        dispute::{ComplaintStatus, Dispute},
        file::SessionFile,
    },
};

/// The error refuses, and the finding is only recorded.
type Checked = Result<Option<Finding>, Finding>;

fn no_open_dispute() -> Finding {
    Finding::new(
        "NO_OPEN_DISPUTE",
        "No complaint is pending in this session.",
    )
}

fn closed(detail: String) -> Finding {
    Finding::new("COMPLAINT_CLOSED", detail)
}

fn open(session: &SessionFile) -> Result<&Dispute, Finding> {
    let dispute = session.dispute.as_deref();
    dispute
        .filter(|it| it.is_open())
        .ok_or_else(no_open_dispute)
}

pub(crate) fn unanswered(deadline_ms: i64) -> Finding {
    let detail = format!(
        "The complaint had no answer by {}. A late answer can still be deposited.",
        time::format_ms(deadline_ms)
    );
    Finding::new("COMPLAINT_UNANSWERED", detail)
}

pub(crate) fn check_aside(
    session: &SessionFile,
    by: Side,
    aside: &Aside,
    statement: &Statement,
) -> Checked {
    let status_of = |accuser: Side| {
        let complaint = session
            .dispute
            .as_ref()
            .and_then(|it| it.complaint_by(accuser));
        let none = || {
            Finding::new(
                "NO_COMPLAINT",
                format!("The {accuser} has made no complaint."),
            )
        };
        complaint.map(|it| it.status).ok_or_else(none)
    };
    match aside {
        Aside::Complaint(complaint) => check_complaint(session, by, complaint),
        Aside::ComplaintAnswer(answer) => match (status_of(by.other())?, answer.plea) {
            (status, _) if status.is_pending() => Ok(None),
            (ComplaintStatus::Divided, Plea::Concede) => Ok(None),
            (status, _) => Err(closed(format!("The complaint is already {status}."))),
        },
        Aside::ComplaintWithdrawal(_) => match status_of(by)? {
            status @ (ComplaintStatus::Withdrawn
            | ComplaintStatus::Upheld
            | ComplaintStatus::Dismissed
            | ComplaintStatus::Settled) => {
                Err(closed(format!("The complaint is already {status}.")))
            }
            _ => Ok(None),
        },
        Aside::Exhibit(tender) => tender.check(open(session)?, statement.signer()),
        Aside::Referral(refer) => check_referral(session, by, refer),
        Aside::ReferralAcceptance(refer)
            if open(session)?.has_referred(by.other(), &refer.arbiter) =>
        {
            Ok(None)
        }
        Aside::ReferralAcceptance(_) => {
            let detail = format!(
                "The {} has no standing referral to this arbiter.",
                by.other()
            );
            Err(Finding::new("INVALID_REFERENCE", detail))
        }
        Aside::Resolution(_) | Aside::Settlement(_) => {
            let dispute = session.dispute.as_ref().filter(|it| it.can_be_agreed());
            let dispute = dispute.ok_or_else(no_open_dispute)?;
            prevailing(session, aside)?;
            let alone = !dispute.is_proposed(by.other(), statement.message_digest());
            Ok(alone.then(|| {
                let detail = format!(
                    "This counts only once the {} signs the same message.",
                    by.other()
                );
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
        return Err(Finding::new("SESSION_WRONG_STATE", detail));
    }
    if complain.text.trim().is_empty() {
        return Err(Finding::new(
            "INVALID_REQUEST",
            "A complaint's text must say what went wrong.",
        ));
    }
    match session.dispute.as_ref().and_then(|it| it.complaint_by(by)) {
        Some(it)
            if it.status == ComplaintStatus::Withdrawn
                || (it.inferred && it.status.is_pending()) => {}
        Some(it) if it.status.is_pending() => {
            let detail = format!(
                "The {by} has complained in entry {}. More can be added as an exhibit.",
                it.entry
            );
            return Err(Finding::new("ALREADY_COMPLAINED", detail));
        }
        Some(it) => {
            return Err(closed(format!(
                "The {by}'s complaint of this deal is {}.",
                it.status
            )));
        }
        None => {}
    }
    let mut detail = format!(
        "The {by} complains of the {}. The session is on hold.",
        by.other()
    );
    if session.deal.signed_deal(session).is_none() {
        detail += " It holds no deal that both have signed, and until it does no score moves.";
    }
    Ok(Some(
        Finding::new("DISPUTE_OPENED", detail).alerting(Severity::Medium),
    ))
}

fn check_referral(session: &SessionFile, by: Side, refer: &Refer) -> Checked {
    let dispute = open(session)?;
    if Side::of(&session.parties, &refer.arbiter).is_some() {
        return Err(Finding::new(
            "INVALID_ARBITER",
            "A party cannot be the arbiter.",
        ));
    }
    let alone = !dispute.has_referred(by.other(), &refer.arbiter)
        && session.arbiter() != Some(&refer.arbiter);
    Ok(alone.then(|| {
        let detail = format!(
            "This arbiter may read and rule only once the {} accepts it.",
            by.other()
        );
        Finding::new("REFERRAL_PROPOSED", detail)
    }))
}

/// The side that a resolution names, or none for a settlement.
pub(crate) fn prevailing(session: &SessionFile, aside: &Aside) -> Result<Option<Side>, Finding> {
    let Aside::Resolution(resolve) = aside else {
        return Ok(None);
    };
    let stranger = || {
        Finding::new(
            "INVALID_REQUEST",
            "The DID that prevails must be one of the two parties.",
        )
    };
    Side::of(&session.parties, &resolve.prevailing)
        .map(Some)
        .ok_or_else(stranger)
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
            Err(Finding::new("NOT_AUTHORISED", detail))
        }
    }
}

/// `None` unless the signer is the session's arbiter.
pub(crate) fn judge_arbiter(
    key: SessionKey,
    session: &SessionFile,
    statement: &Statement,
    message: Result<&SessionMessage, &Finding>,
) -> Option<Result<Judgement, Unrecorded>> {
    let dispute = session.dispute.as_ref()?;
    session.arbiter().filter(|did| *did == statement.signer())?;
    let digest = statement.message_digest();
    if let Some((_, entry)) = dispute
        .arbiter_said
        .iter()
        .find(|(said, _)| *said == digest)
    {
        return Some(Err(Unrecorded::Repeat(*entry)));
    }
    if dispute.arbiter_deposits >= limits::STATEMENTS_PER_SESSION {
        return Some(Err(Unrecorded::SessionFull));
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
    Some(Ok(Judgement::accept(key)
        .leaving(session.state())
        .unless(checked)))
}

//! What an auditor would ask about, picked from the entries. Which events there are depends on
//! rulings and term-free statements alone, so the figures are the same with terms and without.

use counterfoil_rules::Observation;
use counterfoil_session::{Audited, Profile, Side, time::format_ms};
use counterfoil_statement::{Attribution, Did, Effect, Protocol, SessionKey};
use itertools::{Itertools, chain};
use serde_json::{Value, json};

use super::cast::{Cast, Within};
use crate::{
    Logged,
    narrative::Narrator,
    text::{capitalised, plain},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Topic {
    Change,
    Oversight,
    Security,
    Retention,
    Dispute,
    Incident,
}

macro_rules! kinds {
    ($($topic:ident { $($kind:ident $label:literal,)* })*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
        #[strum(serialize_all = "snake_case")]
        pub(crate) enum Kind { $($($kind,)*)* }

        impl Kind {
            pub const ALL: &[Self] = &[$($(Self::$kind,)*)*];

            pub fn topic(self) -> Topic {
                match self { $($(Self::$kind => Topic::$topic,)*)* }
            }

            pub fn label(self) -> &'static str {
                match self { $($(Self::$kind => $label,)*)* }
            }
        }
    };
}

kinds! {
    Change {
        SystemDeclared "System or version declared",
        PolicyChange "Ledger's policy or keys set",
        StandingChange "Enrolment or keys changed",
    }
    Oversight {
        ThresholdCrossed "Approval threshold crossed",
        Approval "Signed approval",
        WentOnUnapproved "Went on without approval",
        NeverApproved "Paused, and not approved",
        ApprovalRefused "Approval refused as invalid",
        MandateBreach "Outside its mandate",
        DeclaredApproval "Declared approval",
        Override "Override",
        Stop "Stop",
    }
    Security {
        HandshakeRefused "Handshake step refused",
        Downgrade "Downgrade",
        Replay "Replay or stale message",
        BadSignature "Bad signature or key",
        Equivocation "Conflicting acts",
        Refusal "Other refusal",
        Unauthenticated "Handshake turned away, sender unknown",
        OtherAlert "Other alert",
        Acknowledgement "Alert acknowledged",
    }
    Retention {
        Hold "Legal hold",
        HoldRelease "Hold released",
        ErasureRequest "Erasure asked for, or objected to",
        Erasure "Erasure",
        Disclosure "Export, bundle or grant",
    }
    Dispute {
        DisputeOpened "Complaint or dispute notice",
        DisputeStep "Answer, exhibit, referral or ending",
        Objection "Objection",
    }
    Incident {
        Incident "Incident stated or corrected",
        IncidentNote "Note",
        IncidentReport "Report",
        IncidentDeadline "Deadline near or missed",
    }
}

/// The session that a command outside it is about. Its id is not known there.
fn named_session(logged: &Logged) -> Option<SessionKey> {
    let message = Some(logged.message()).filter(|_| logged.ruling.accepted())?;
    let is_erased = message["of"] == "session";
    let member = if is_erased { "subject" } else { "session" };
    message[member].as_str()?.parse().ok()
}

/// The members that its protocol tells an auditor of, where `told` does not have them yet.
fn particulars(logged: &Logged, told: &str) -> Vec<String> {
    let members = logged.audited().map_or("", |(_, members)| members);
    let particular = |name: &str| {
        let (value, spaced) = (logged.message()[name].as_str()?, |it: &str| {
            it.replace('_', " ")
        });
        let label = capitalised(&spaced(name.trim_end_matches("_did")));
        let is_new = !told.contains(value) && !told.contains(&spaced(value));
        is_new.then(|| format!("{label}: “{}”.", plain(value)))
    };
    members.split(' ').filter_map(particular).collect()
}

pub(super) struct Event<'a> {
    pub kind: Kind,
    pub logged: &'a Logged,
    /// What follows the sentence that tells of the entry.
    pub detail: String,
    /// Whose act it was, or whom a command is about.
    pub agent: Did,
}

impl<'a> Event<'a> {
    pub fn new(kind: Kind, logged: &'a Logged, detail: impl Into<String>) -> Self {
        let (detail, agent) = (detail.into(), logged.ruling.author().clone());
        Self {
            kind,
            logged,
            detail,
            agent,
        }
    }

    pub fn row(self, cast: Cast<'_>, own: bool) -> Value {
        let (logged, line) = (self.logged, self.logged.describe());
        let (entry, ruling) = (&logged.entry, &logged.ruling);
        let spokesperson = logged.spokesperson();
        // Nobody else is heard in a session without being a party or acting for one.
        let is_third = |it: Within<'_>| Side::of(it.parties, ruling.depositor()).is_none();
        let is_arbiter = ruling.protocol != Protocol::Ledger && cast.within.is_some_and(is_third);
        let cast = Cast {
            arbiter: is_arbiter.then_some(&ruling.signer),
            spokesperson: spokesperson.as_ref().map(|it| (&ruling.signer, it)),
            ..cast
        };
        let sentence = cast.sentence(ruling, &line);
        let told = format!(
            "{sentence} {}",
            line.quotation.as_deref().unwrap_or_default()
        );
        let refusal = match ruling.accepted() {
            true => None,
            false if ruling.waiting => Some("It waited for a message that it follows.".into()),
            false => Some("The ledger refused it.".into()),
        };
        let more = Some(self.detail.trim().to_owned()).filter(|it| !it.is_empty());
        let detail = chain!([sentence], particulars(logged, &told), refusal, more).join(" ");
        let session = cast.within.map(|it| (it.key, &*it.parties.id));
        let session = session.or_else(|| Some((named_session(logged)?, "")));
        let attribution = match cast.principal(ruling) {
            Some(_) => Attribution::Signed,
            None => ruling.attribution,
        };
        let mut row = json!({
            "time_utc": format_ms(ruling.time_ms),
            "entry": entry.index,
            "topic": self.kind.topic().to_string(),
            "event": self.kind.to_string(),
            "detail": detail,
            "agent": self.agent,
            "own": own,
            "attribution": attribution,
            "alert": ruling.findings.iter().filter_map(|it| it.alert).max(),
            "type": ruling.kind,
            "signer": ruling.signer,
            "session_id": session.map(|(_, id)| id),
            "session": session.map(|(key, _)| key),
            "quotation": line.quotation,
            "findings": Vec::from_iter(ruling.findings.iter().map(|it| &it.code)),
        });
        cast.add_names(&mut row, &["agent", "signer"]);
        row
    }
}

fn of_finding(code: &str) -> Option<Kind> {
    Some(match code {
        "DOWNGRADE" => Kind::Downgrade,
        "HANDSHAKE_STALE" | "TRANSCRIPT_MISMATCH" | "APPROVAL_RECEIPT_REPLAYED" => Kind::Replay,
        "INVALID_SIGNATURE" | "KEY_NOT_FOUND" | "KEY_REVOKED" | "SAME_SIGNING_KEY" => {
            Kind::BadSignature
        }
        "CONTESTED" | "EQUIVOCATION" => Kind::Equivocation,
        "MANDATE_INVALID" | "MANDATE_EXPIRED" => Kind::MandateBreach,
        "DISPUTE_OPENED" => Kind::DisputeOpened,
        "INCIDENT_DUE" | "INCIDENT_OVERDUE" | "INCIDENT_REPORTED_LATE" => Kind::IncidentDeadline,
        _ => return None,
    })
}

/// The event that a message is by its type.
fn of_message(logged: &Logged) -> Option<Kind> {
    let (ruling, message) = (&logged.ruling, logged.message());
    if !ruling.accepted() {
        let profile = logged.profile();
        let step = profile.and_then(|it| (it.handshake_step)(logged.disclosed(), &[]));
        return match logged.audited() {
            Some((Audited::Approval, _)) => Some(Kind::ApprovalRefused),
            _ => step.map(|_| Kind::HandshakeRefused),
        };
    }
    let is_said = logged.disclosed().is_said();
    let found = match logged.shared_kind() {
        "declare_system" => Kind::SystemDeclared,
        "genesis" => Kind::PolicyChange,
        "raise_rules" => Kind::PolicyChange,
        "set_policy" => Kind::PolicyChange,
        "rotate_operator" | "rotate_log_key" => Kind::PolicyChange,
        "enrol" | "join" | "pin" | "unpin" | "fetched" | "revoke_key" | "release" | "authorise"
        | "end_authorisation" => Kind::StandingChange,
        "quarantine" | "revoke_agent" => Kind::Stop,
        "intervention" => match message["action"].as_str() {
            Some("approve") => Kind::DeclaredApproval,
            Some("override") => Kind::Override,
            _ => Kind::Stop,
        },
        "claim" => match message["cause"].as_str() {
            Some("STALE_IAT" | "TOKEN_EXPIRED" | "JTI_REUSED") => Kind::Replay,
            _ => Kind::Unauthenticated,
        },
        "acknowledge" => Kind::Acknowledgement,
        "hold" => Kind::Hold,
        "release_hold" => Kind::HoldRelease,
        "request_erasure" | "object_to_erasure" | "erasure_notice" => Kind::ErasureRequest,
        "close_dispute" | "dispute_lapse" | "extension" => Kind::DisputeStep,
        "erasure" => Kind::Erasure,
        "export" => Kind::Disclosure,
        "cut_off" | "grant" => Kind::Disclosure,
        "complaint" => Kind::DisputeOpened,
        "complaint_answer"
        | "complaint_withdrawal"
        | "exhibit"
        | "referral"
        | "referral_acceptance"
        | "resolution"
        | "settlement" => Kind::DisputeStep,
        "objection" => Kind::Objection,
        "incident" => Kind::Incident,
        "incident_note" => Kind::IncidentNote,
        "incident_report" => Kind::IncidentReport,
        "incident_deadline" => Kind::IncidentDeadline,
        _ => match logged.audited()? {
            (Audited::Approval, _) => Kind::Approval,
            (Audited::Complaint, _) => {
                return is_said.then_some(Kind::DisputeOpened);
            }
            (Audited::DisputeStep, _) => {
                return is_said.then_some(Kind::DisputeStep);
            }
            // Only the outcome that follows it can tell whether it is a complaint.
            (Audited::MayComplain, _) => return None,
        },
    };
    logged.disclosed().is_new().then_some(found)
}

/// The events that an entry is by itself, each of its kind once.
pub(super) fn of(logged: &Logged) -> Vec<Event<'_>> {
    let ruling = &logged.ruling;
    // The event is at the message that it takes as a complaint.
    if let Some(Observation::DisputeOpened(_)) = logged.observation() {
        return Vec::new();
    }
    let typed = of_message(logged);
    let mut events = Vec::from_iter(typed.map(|kind| Event::new(kind, logged, "")));
    for (at, finding) in ruling.findings.iter().enumerate() {
        let is_cause = at == 0 && !ruling.accepted();
        let is_breach = |it: &Profile| finding.alert.is_some() && (it.is_breach)(&finding.code);
        let named = match logged.profile() {
            Some(profile) if is_breach(profile) => Some(Kind::MandateBreach),
            _ => of_finding(&finding.code),
        };
        let named = named.filter(|_| ruling.effect != Effect::Corroborates);
        let other = match (is_cause, finding.alert) {
            (true, _) => Some(Kind::Refusal),
            (false, alert) => alert.map(|_| Kind::OtherAlert),
        };
        let sentence = &finding.detail;
        let mut kinds = Vec::from_iter(named.or(typed).or(other));
        // A refused step always says why, also where its cause is an event of its own.
        kinds.extend(typed.filter(|kind| is_cause && named.is_some_and(|named| named != *kind)));
        for kind in kinds {
            match events.iter_mut().find(|event| event.kind == kind) {
                Some(event) => event.detail += &format!(" {sentence}"),
                None => events.push(Event::new(kind, logged, sentence)),
            }
        }
    }
    events
}

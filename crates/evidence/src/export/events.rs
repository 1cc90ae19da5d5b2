//! What an auditor would ask about, picked from the entries. Which events there are depends on
//! rulings and term-free statements alone, so the figures are the same with terms and without.

use counterfoil_session::{Audited, Profile, time::format_ms};
use counterfoil_statement::{Did, Effect, SessionKey};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::{Logged, text::canonical};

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

/// The session that an entry is in: its key and its id.
pub(super) type Within<'a> = Option<(SessionKey, &'a str)>;

pub(super) struct Event<'a> {
    pub kind: Kind,
    pub logged: &'a Logged,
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

    pub fn row(mut self, within: Within<'_>, own: bool) -> Value {
        let (entry, ruling) = (&self.logged.entry, &self.logged.ruling);
        if self.logged.is_deal_message() {
            let line = self.logged.describe();
            let more = line.detail.map(|it| format!(" ({it})")).unwrap_or_default();
            self.detail += &format!(" Message: {}{more}.", line.noun);
        }
        json!({
            "time_utc": format_ms(ruling.time_ms),
            "entry": entry.index,
            "topic": self.kind.topic().to_string(),
            "event": self.kind.to_string(),
            "detail": self.detail,
            "agent": self.agent,
            "own": own,
            "attribution": ruling.attribution,
            "alert": ruling.findings.iter().filter_map(|it| it.alert).max(),
            "type": ruling.kind,
            "signer": ruling.signer,
            "session_id": within.map(|(_, id)| id),
            "session": within.map(|(key, _)| key),
        })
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

/// The event that a message is by its type, and the members that say more of it, where shown.
fn of_message(logged: &Logged) -> Option<(Kind, &'static str)> {
    let (ruling, message) = (&logged.ruling, logged.message());
    if !ruling.accepted() {
        let profile = logged.profile();
        let step = profile.and_then(|it| (it.handshake_step)(logged.disclosed(), &[]));
        return match logged.audited() {
            Some((Audited::Approval, _)) => Some((Kind::ApprovalRefused, "")),
            _ => step.map(|_| (Kind::HandshakeRefused, "")),
        };
    }
    let is_said = logged.disclosed().is_said();
    let found = match logged.shared_kind() {
        "declare_system" => (Kind::SystemDeclared, "name version role high_risk"),
        "genesis" => (Kind::PolicyChange, "origin"),
        "raise_rules" => (Kind::PolicyChange, "version"),
        "set_policy" => (Kind::PolicyChange, "*"),
        "rotate_operator" | "rotate_log_key" => (Kind::PolicyChange, "operator"),
        "enrol" | "join" | "pin" | "unpin" | "fetched" | "revoke_key" | "release" => {
            (Kind::StandingChange, "organisation role seat ground")
        }
        "quarantine" | "revoke_agent" => (Kind::Stop, "ground"),
        "intervention" => match message["action"].as_str() {
            Some("approve") => (Kind::DeclaredApproval, "person"),
            Some("override") => (Kind::Override, "person"),
            _ => (Kind::Stop, "person"),
        },
        "claim" => match message["cause"].as_str() {
            Some("STALE_IAT" | "TOKEN_EXPIRED" | "JTI_REUSED") => (Kind::Replay, "cause kid"),
            _ => (Kind::Unauthenticated, "cause kid"),
        },
        "acknowledge" => (Kind::Acknowledgement, "alert note"),
        "hold" => (Kind::Hold, "ground"),
        "release_hold" => (Kind::HoldRelease, "ground"),
        "request_erasure" | "object_to_erasure" | "erasure_notice" => {
            (Kind::ErasureRequest, "ground basis")
        }
        "close_dispute" | "dispute_lapse" | "extension" => (Kind::DisputeStep, "period ground"),
        "erasure" => (Kind::Erasure, "of basis ground"),
        "export" => (Kind::Disclosure, "requester from until terms"),
        "cut_off" | "grant" => (Kind::Disclosure, "requester grantee scope"),
        "complaint" => (Kind::DisputeOpened, "ground text"),
        "complaint_answer"
        | "complaint_withdrawal"
        | "exhibit"
        | "referral"
        | "referral_acceptance"
        | "resolution"
        | "settlement" => (Kind::DisputeStep, "plea arbiter prevailing  text"),
        "objection" => (Kind::Objection, "text"),
        "incident" => (Kind::Incident, "id class aware_at linked_at"),
        "incident_note" => (Kind::IncidentNote, "id text"),
        "incident_report" => (Kind::IncidentReport, "id reported_at recipient partial"),
        "incident_deadline" => (Kind::IncidentDeadline, "id"),
        _ => match logged.audited()? {
            (Audited::Approval, members) => (Kind::Approval, members),
            (Audited::Complaint, members) => {
                return is_said.then_some((Kind::DisputeOpened, members));
            }
            (Audited::DisputeStep, members) => {
                return is_said.then_some((Kind::DisputeStep, members));
            }
            // Only the outcome that follows it can tell whether it is a complaint.
            (Audited::MayComplain, _) => return None,
        },
    };
    logged.disclosed().is_new().then_some(found)
}

/// `enrol: organisation Acme, role agent.`
fn list_members(logged: &Logged, members: &str) -> String {
    let message = logged.message();
    let mut names: Vec<&str> = members.split(' ').collect();
    if members == "*" {
        let all = message.as_object().into_iter().flat_map(|it| it.keys());
        names = all.map(String::as_str).sorted().collect();
        names.retain(|name| *name != "type");
    }
    let shown = names.into_iter().filter(|name| !message[name].is_null());
    let mut shown = shown.map(|name| match &message[name] {
        Value::String(text) => format!("{name} {text}"),
        other => format!("{name} {}", canonical(other)),
    });
    match (&logged.ruling.kind, shown.join(", ")) {
        (kind, shown) if shown.is_empty() => format!("{kind}."),
        (kind, shown) => format!("{kind}: {}.", shown.trim_end_matches('.')),
    }
}

/// The events that an entry is by itself, each of its kind once.
pub(super) fn of(logged: &Logged) -> Vec<Event<'_>> {
    let ruling = &logged.ruling;
    let typed = of_message(logged);
    let event = |(kind, members)| Event::new(kind, logged, list_members(logged, members));
    let mut events = Vec::from_iter(typed.map(event));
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
        let sentence = format!("{}: {}", finding.code, finding.detail);
        let typed = typed.map(|(kind, _)| kind);
        let mut kinds = Vec::from_iter(named.or(typed).or(other));
        // A refused step always says why, also where its cause is an event of its own.
        kinds.extend(typed.filter(|kind| is_cause && named.is_some_and(|named| named != *kind)));
        for kind in kinds {
            match events.iter_mut().find(|event| event.kind == kind) {
                Some(event) => event.detail += &format!(" {sentence}"),
                None => events.push(Event::new(kind, logged, &*sentence)),
            }
        }
    }
    events
}

//! The lines of the commands and of the ledger's observations, with what their members add.

use counterfoil_custody::{Basis, PeriodKind};
use counterfoil_governance::{Action, Class, Export, Policy, Stage, StandingChange, SystemRole};
use counterfoil_session::{Erased, Line, Messages, Seat, Source, brief, time::parse_ms};
use serde_json::json;

use super::kinds::{naming, start};
use crate::{command::Command, observation::Observation};

fn quoted(text: &str) -> String {
    format!("“{}”", brief(text))
}

/// A time that a message states.
pub(super) fn moment(text: &str) -> String {
    parse_ms(text).map_or_else(|| quoted(text), Line::clock)
}

fn saying(line: Line, action: String) -> Line {
    Line { action, ..line }
}

fn seat(seat: &Seat) -> String {
    let mut words = format!("an {}", seat.role);
    words.extend((seat.organisation.iter()).map(|name| format!(" of {}", brief(name))));
    words.extend((seat.name.iter()).map(|name| format!(", under the name {}", quoted(name))));
    words
}

pub(super) fn of_command(command: &Command) -> Line {
    let kind = command.kind();
    let line = start(kind);
    match command {
        Command::Enrol(it) => {
            let enrolled = Seat {
                role: it.role.unwrap_or_default(),
                organisation: it.organisation.clone(),
                name: it.name.clone(),
            };
            let comma = if it.name.is_some() { "," } else { "" };
            line.with(" as ", seat(&enrolled) + comma).naming(&it.did)
        }
        Command::Authorise(it) => {
            let until = it
                .expires
                .as_deref()
                .map(|it| format!(" until {}", moment(it)));
            let (until, name) = (until.unwrap_or_default(), quoted(&it.name));
            let action =
                format!("authorised to speak for it in disputes{until}, under the name {name},");
            saying(line, action).naming(&it.officer)
        }
        Command::EndAuthorisation(it) => naming(kind, &it.officer),
        Command::Invite(it) => line.with(" as ", seat(&it.seat)),
        Command::Join(it) => line.with(" as ", seat(&it.seat)),
        Command::Redeem(it) => naming(kind, &it.did),
        Command::Pin(it) => naming(kind, &it.did),
        Command::RevokeKey(it) => naming(kind, &it.did),
        Command::Supports(it) => naming(kind, &it.did),
        Command::Unpin(it)
        | Command::RevokeAgent(it)
        | Command::Quarantine(it)
        | Command::Release(it) => naming(kind, &it.did),
        Command::RotateOperator(it) => line.with(", ", it.operator.to_string()),
        Command::SetPolicy(it) => {
            let settings = Policy::in_words(&json!(it)).into_iter();
            let settings = Vec::from_iter(settings.map(|it| format!("{}: {}", it.label, it.text)));
            line.with(". ", (!settings.is_empty()).then(|| settings.join(". ")))
        }
        Command::CloseDispute(it) if it.cancel => Line::new(
            "Closing cancelled",
            "took back its notice that it would close the dispute",
        ),
        Command::CloseDispute(_) => saying(
            line,
            "gave notice that it would close the dispute unless a party objected".into(),
        ),
        Command::Acknowledge(it) => line
            .with(" of ", format!("entry {}", it.alert.entry()))
            .quoting(it.note.as_deref()),
        Command::DeclareSystem(it) => {
            let role = match it.role {
                SystemRole::Both => "provider and deployer".into(),
                one => one.to_string(),
            };
            let risk = match it.high_risk {
                Some(true) => ", and called it high-risk",
                Some(false) => ", and called it not high-risk",
                None => "",
            };
            let (name, version) = (quoted(&it.name), quoted(&it.version));
            let action = format!("declared the AI system {name}, version {version}, as its {role}");
            saying(line, action + risk)
        }
        Command::Intervention(it) => {
            let person = it.person.as_deref().map_or("a person".into(), quoted);
            let deed = match it.action {
                Action::Approve => "approved what the agent did",
                Action::Override => "overrode the agent",
                Action::Stop => "stopped the agent",
            };
            saying(line, format!("declared that {person} {deed}"))
        }
        Command::Incident(it) => {
            let class = match it.class {
                Class::Widespread => ", a widespread infringement",
                Class::CriticalInfrastructure => ", a disruption of critical infrastructure",
                Class::Death => ", involving a death",
                Class::Other => "",
            };
            let (id, aware) = (quoted(&it.id), moment(&it.aware_at));
            let mut action =
                format!("stated the serious incident {id}{class}, known since {aware}");
            let linked = it.linked_at.as_deref().map(moment);
            action.extend(linked.map(|at| format!(" and linked to the system since {at}")));
            saying(line, action)
        }
        Command::IncidentReport(it) => {
            let (id, to, at) = (
                quoted(&it.id),
                quoted(&it.recipient),
                moment(&it.reported_at),
            );
            let extent = if it.partial { "in part" } else { "in full" };
            let action =
                format!("stated that the incident {id} was reported {extent} to {to} at {at}");
            saying(line, action)
        }
        Command::IncidentNote(it) => saying(
            line,
            format!("added a note to the incident {}", quoted(&it.id)),
        ),
        _ => line,
    }
}

pub(super) fn of_observation(observation: &Observation) -> Line {
    let kind = observation.kind();
    let line = start(kind);
    let reworded = |noun: &str, action: &str| Line::new(noun, action).by(line.actor);
    match observation {
        Observation::Fetched(it) => naming(kind, &it.did),
        Observation::CutOff(it) => naming(kind, &it.requester),
        Observation::Standing(it) => match it.change.as_ref().map(of_standing) {
            Some((noun, action)) => reworded(noun, action).naming(&it.did),
            None => naming(kind, &it.did),
        },
        Observation::RaiseRules(it) => line.with(" to ", format!("version {}", it.version)),
        Observation::Erasure(it) => {
            let what = match it.of {
                Erased::Session => "a session",
                Erased::Agent => "what it held of an agent or a person",
            };
            let why = match it.basis {
                Basis::Order => "on the operator's order",
                Basis::Request => "at a party's request, to which nobody objected",
                Basis::Retention => "since its period of retention was over",
                Basis::Restore => "again, since a restored backup had brought it back",
            };
            saying(line, format!("erased {what} {why}")).quoting(it.ground.as_deref())
        }
        Observation::IncidentDeadline(it) => {
            let stage = match it.stage {
                Stage::Overdue => "overdue",
                _ => "soon due",
            };
            let id = quoted(&it.id);
            saying(
                line,
                format!("noted that the report of the incident {id} was {stage}"),
            )
        }
        Observation::Export(it) => saying(line, of_export(it)).naming(&it.requester),
        Observation::Claim(it) => line.with(". It claimed to be from ", it.kid.did().to_string()),
        Observation::ExhibitHeld(it) => {
            line.with(" whose SHA-256 begins ", format!("{:.12}", it.sha256))
        }
        Observation::DisputeLapse(it) if it.period == PeriodKind::Closing => reworded(
            "Dispute closed",
            "closed the dispute, since neither party had objected",
        ),
        Observation::DisputeLapse(_) => reworded(
            "Complaint lapsed",
            "noted that the complaint had lapsed, since the accused had signed nothing",
        ),
        Observation::DisputeOpened(it) => line.with(" ", format!("entry {}", it.complaint)),
        Observation::Extension(it) => line.with(" to ", Line::clock(it.until_ms)),
        Observation::ErasureNotice(it) => line.with(" at ", Line::clock(it.due_ms)),
        Observation::Downtime(it) => line.with(" since about ", Line::clock(it.from_ms)),
        _ => line,
    }
}

fn of_export(export: &Export) -> String {
    let terms = if export.terms { "with" } else { "without" };
    let from = export.from.as_deref().map(moment);
    let until = export.until.as_deref().map(moment);
    format!(
        "made a compliance export, {terms} terms, of the time from {} until {}, for",
        from.as_deref().unwrap_or("the start of the log"),
        until.as_deref().unwrap_or("then"),
    )
}

fn of_standing(change: &StandingChange) -> (&'static str, &'static str) {
    match change {
        StandingChange::Keys { keys, .. } if keys.is_empty() => {
            ("No keys", "noted that it has no more keys on record for")
        }
        StandingChange::Keys {
            source: Source::Pinned,
            ..
        } => (
            "Pinned keys",
            "noted that its operator vouches for the keys of",
        ),
        StandingChange::Keys { .. } => ("Fetched keys", "looked up the published keys of"),
        StandingChange::KeyRevoked { .. } => {
            ("Revocation of a key", "noted the revocation of a key of")
        }
        StandingChange::Revoked {} => ("Revocation", "noted the revocation of every key of"),
        StandingChange::Quarantined {} => ("Quarantine", "noted the quarantine of"),
        StandingChange::Released {} => ("End of quarantine", "noted the end of the quarantine of"),
    }
}

//! A handshake and its messages, as people read them.

use counterfoil_session::{
    AgreedTerms, Description, Disclosed, Fact, HandshakeStep, Line, Profile, Session,
};
use counterfoil_statement::Protocol;
use serde_json::{Value, json};

use crate::{attempt::Attempt, message::Message, name::Name, state::State};

pub(crate) const PROFILE: Profile = Profile {
    makes_deals: false,
    is_live: true,
    moves: &["hello", "answer"],
    term_free: &[
        "type",
        "wire",
        "versions",
        "version",
        "classification",
        "capabilities",
        "hello",
        "answer",
        "assertions",
    ],
    handshake_step: step,
    ..Profile::new(
        Protocol::Handshake,
        State::ALL,
        "Handshake",
        "Governance handshake",
    )
};

/// The last entry that an attempt holds.
fn last_entry(attempt: &Attempt) -> u64 {
    let answer = attempt.answer.as_ref().map(|it| it.entry);
    let confirm = attempt.confirm.as_ref().map(|it| it.entry);
    confirm.or(answer).unwrap_or(attempt.hello.entry).0
}

pub(crate) fn description(
    session: &Session,
    current: Option<&Attempt>,
    past: &[Attempt],
) -> Description {
    let agreed = current.and_then(Attempt::agreement);
    // A refused step leaves the state as it was, and the session then times out. The refusal is the
    // cause, unless the step was refused for coming late.
    let refused = past.iter().rfind(|it| {
        it.refused
            && agreed.is_none()
            && Some(last_entry(it)) > current.map(last_entry)
            && !it.findings.iter().any(|code| code == "HANDSHAKE_STALE")
    });
    let outcome = match refused {
        Some(it) => format!(
            "The ledger refused the handshake in entry {}.",
            last_entry(it)
        ),
        None => State::of(session.state()).info().sentence.into(),
    };
    let hello = refused.or(current).map(|it| &it.hello.message);
    let capabilities =
        |it: &Attempt| Vec::from_iter(it.agreed_capabilities().map(Name::as_str)).join(", ");
    let classification = hello.map(|it| it.classification.as_str().into());
    Description {
        status: refused.map(|_| "Refused".into()),
        outcome,
        references: Fact::list([
            ("Wire protocol", hello.map(|it| it.wire.as_str().into())),
            ("Classification", classification),
            ("Version", agreed.map(|it| it.version.to_string())),
            ("Capabilities", current.map(capabilities)),
            (
                "Findings",
                refused.map(|it| it.findings.join(", ").to_lowercase().replace('_', " ")),
            ),
        ]),
        ..Description::default()
    }
}

pub(crate) fn terms_of(record: &Value) -> AgreedTerms {
    AgreedTerms {
        lead: "The handshake was completed on this footing. The whole is in its record.".into(),
        terms: json!({
            "protocol": record["wire"], "classification": record["classification"],
            "agreed": record["agreed"], "dropped": record["dropped"],
        }),
        ..AgreedTerms::default()
    }
}

pub(crate) fn line(message: &Message) -> Line {
    match message {
        Message::Hello(it) => {
            let versions = Vec::from_iter(it.versions.iter().map(ToString::to_string));
            let offered = format!("{} {}", it.wire.as_str(), versions.join(" or "));
            Line::new("Hello", "proposed safeguards")
                .with(" for ", offered)
                .proposing(json!({"version": it.versions, "capabilities": it.capabilities}))
        }
        Message::Answer(it) => Line::new("Answer", "chose safeguards")
            .with(" and ", format!("version {}", it.version))
            .proposing(json!({"version": it.version, "capabilities": it.capabilities})),
        Message::Confirm(_) => Line::new("Confirmation", "confirmed the handshake"),
    }
}

/// It reads the JSON, since a step that cannot be parsed is an attempt too.
fn step(step: Disclosed<'_>, before: &[Disclosed<'_>]) -> Option<HandshakeStep> {
    let (kind, message) = (&*step.entry.ruling.kind, step.message());
    let hello = match kind {
        "hello" => Some(&step),
        "answer" | "confirm" | "unknown" => {
            (before.iter()).rfind(|it| it.is_new() && it.entry.ruling.kind == "hello")
        }
        _ => return None,
    };
    let hello = hello.map(Disclosed::message).unwrap_or_default();
    let texts = |list: &Value| {
        let items = list.as_array().into_iter().flatten().chain([list]);
        Vec::from_iter(items.filter_map(Value::as_str).map(str::to_owned))
    };
    let capabilities = texts(&message["capabilities"]);
    let mut dropped = texts(&hello["capabilities"]);
    dropped
        .retain(|name| kind == "answer" && step.source.is_some() && !capabilities.contains(name));
    Some(HandshakeStep {
        wire: hello["wire"].as_str().map(str::to_owned),
        classification: hello["classification"].as_str().map(str::to_owned),
        versions: [texts(&message["versions"]), texts(&message["version"])].concat(),
        capabilities,
        dropped,
    })
}

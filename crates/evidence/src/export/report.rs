//! The printable report. Like a bundle's, it reads no clock, locale or time-zone table.

use askama::Template;
use counterfoil_protocols::compliance::Whose;
use counterfoil_statement::Attribution;
use serde_json::json;

use super::{
    events::{Event, Kind, Topic},
    frame::Frame,
    roster::Roster,
    sheet::Sheet,
};
use crate::text::{Rows, clock, plain};

/// Of systems, holds, outcomes or incidents. Their tables have them all.
const ROWS: usize = 200;
const POLICY_CHARS: usize = 12_000;

/// AG-175's clauses, and the findings by which the ledger records a breach of each.
const CLAUSES: [(&str, &[&str]); 8] = [
    (
        "4.1 Handshake before data",
        &[
            "HANDSHAKE_REQUIRED",
            "HANDSHAKE_UNKNOWN",
            "HANDSHAKE_MISMATCH",
        ],
    ),
    ("4.2 Version floor", &["VERSION_BELOW_FLOOR"]),
    (
        "4.3 Mandatory capabilities",
        &["MANDATORY_CAPABILITY_MISSING"],
    ),
    (
        "4.4 Governance level",
        &["GOVERNANCE_LEVEL_TOO_LOW", "CLASSIFICATION_UNKNOWN"],
    ),
    ("4.5 Replay", &["HANDSHAKE_STALE", "TRANSCRIPT_MISMATCH"]),
    ("4.7 Downgrade alerts", &["DOWNGRADE"]),
    (
        "4.8 Capability proofs",
        &[
            "CAPABILITY_UNPROVEN",
            "ASSERTION_INVALID",
            "ASSERTION_EXPIRED",
            "ASSERTION_REVOKED",
            "ASSERTION_UNTRUSTED",
        ],
    ),
    (
        "4.10 Cached handshakes",
        &["HANDSHAKE_EXPIRED", "HANDSHAKE_INVALIDATED"],
    ),
];

struct Line {
    index: u64,
    time: String,
    label: &'static str,
    detail: String,
    agent: String,
    /// Whose it is, if not plainly the agent's own.
    note: &'static str,
    session: Option<String>,
}

struct Section {
    /// A label, how many, and how many of them the agents' own.
    figures: Vec<(&'static str, String, String)>,
    lines: Vec<Line>,
    left_out: u64,
}

#[derive(Template)]
#[template(path = "export.html", whitespace = "minimize")]
struct Report {
    origin: String,
    kind: &'static str,
    subject: String,
    period: String,
    made: String,
    entry: u64,
    requester: String,
    terms: bool,
    agents: String,
    sessions: String,
    entries: String,
    cautions: Vec<String>,
    states: Vec<[String; 3]>,
    systems: Vec<[String; 5]>,
    outcomes: Vec<(String, Vec<String>)>,
    incidents: Vec<[String; 7]>,
    most_rows: usize,
    changes: Section,
    oversight: Section,
    security: Section,
    retention: Section,
    disputes: Section,
    incident_events: Section,
    oldest: Option<String>,
    retention_days: u32,
    holds: Vec<[String; 4]>,
    erased: String,
    policy: Rows,
    handshake_steps: String,
    clauses: Vec<[String; 3]>,
    tree: [String; 2],
}

/// `1234567` as `1,234,567`.
fn figure(number: u64) -> String {
    let mut digits = number.to_string();
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    digits
}

fn line((event, own): &(Event, bool)) -> Line {
    let session = event.session.as_ref();
    Line {
        index: event.index.0,
        time: clock(event.time_ms).replace(" UTC", ""),
        label: event.kind.label(),
        detail: plain(&event.detail),
        agent: plain(event.agent.as_str()),
        note: match (event.attribution, own) {
            (Attribution::Asserted, _) => "only asserted by the other party",
            (_, false) => "not one of these agents",
            (_, true) => "",
        },
        session: session.map(|(key, id)| plain(format!("{id} {key:.12}").trim_start())),
    }
}

fn section(sums: &Sheet, topic: Topic) -> Section {
    let kinds = || Kind::ALL.iter().filter(|kind| kind.topic() == topic);
    let count = |kind: &Kind| sums.events.get(kind).copied().unwrap_or_default();
    let examples = kinds().filter_map(|kind| sums.examples.get(kind)).flatten();
    let mut lines = Vec::from_iter(examples.map(line));
    lines.sort_by_key(|line| line.index);
    Section {
        figures: kinds()
            .map(|kind| {
                (
                    kind.label(),
                    figure(count(kind).all),
                    figure(count(kind).own),
                )
            })
            .collect(),
        left_out: kinds().map(|kind| count(kind).all).sum::<u64>() - lines.len() as u64,
        lines,
    }
}

fn cautions(frame: &Frame, roster: &Roster, sums: &Sheet) -> Vec<String> {
    let count = |kind| sums.events.get(&kind).copied().unwrap_or_default();
    let incidents = |status| {
        let all = roster.incidents(frame);
        all.filter(|(_, it)| it.status(frame.entry.ruling.time_ms) == status)
            .count() as u64
    };
    let undeclared = sums.outcomes.get(&None).map_or(0, |figures| figures[0]);
    let found = [
        (
            incidents("overdue"),
            "Serious incidents past their deadline, with no report",
            7,
        ),
        (
            incidents("reported late"),
            "Serious incidents reported late",
            7,
        ),
        (
            incidents("not yet reported"),
            "Serious incidents still to be reported",
            7,
        ),
        (
            count(Kind::WentOnUnapproved).own,
            "Acts of these agents above an approval threshold, where the deal went on without approval",
            3,
        ),
        (
            count(Kind::MandateBreach).own,
            "Acts of these agents outside their mandates",
            3,
        ),
        (count(Kind::Downgrade).all, "Downgrades", 4),
        (count(Kind::Replay).all, "Replays or stale messages", 4),
        (
            sums.erased,
            "Sessions erased since the period began, which are in no figure here",
            5,
        ),
        (
            count(Kind::DisputeOpened).all,
            "Complaints and dispute notices",
            6,
        ),
        (
            undeclared,
            "Deals by an agent that had declared no system",
            6,
        ),
    ];
    let found = found.into_iter().filter(|(count, ..)| *count > 0);
    found
        .map(|(count, what, part)| format!("{what}: {} (part {part}).", figure(count)))
        .collect()
}

pub(super) fn render(frame: &Frame, roster: &Roster, sums: &Sheet, checkpoint: &str) -> String {
    let (request, made_ms) = (&frame.request, frame.entry.ruling.time_ms);
    let local = |time: &String| plain(&time.replacen('T', " ", 1));
    let from = request
        .from
        .as_ref()
        .map_or("the start of the log".into(), local);
    let until = match &request.until {
        Some(until) if frame.period.end <= made_ms => format!("and before {}", local(until)),
        Some(until) => format!(
            "to the cut-off, which came before the end that was asked for, {}",
            local(until)
        ),
        None => "to the cut-off".into(),
    };
    let systems = roster.systems(frame).map(|(entry, it)| {
        let risk = it
            .high_risk
            .map_or("not stated", |high| if high { "yes" } else { "no" });
        let system = plain(&format!("{} {}", it.name, it.version));
        [
            system,
            it.role.to_string(),
            risk.into(),
            clock(entry.ruling.time_ms),
            plain(it.agent.as_str()),
        ]
    });
    let outcomes = sums.outcomes.iter().map(|(version, figures)| {
        let name = version
            .as_ref()
            .map(|(name, version, role)| plain(&format!("{name} {version} ({role})")));
        (
            name.unwrap_or("None declared".into()),
            figures.map(figure).into(),
        )
    });
    let incidents = roster.incidents(frame).map(|(agent, it)| {
        let class = format!(
            "{}, {} days",
            it.class.to_string().replace('_', " "),
            it.class.days()
        );
        let report = it.reported_ms.zip(it.recipient.as_ref()).map(|(ms, to)| {
            format!(
                "{}, to {}{}",
                clock(ms),
                plain(to),
                if it.complete { "" } else { " (partial)" }
            )
        });
        let (aware, deadline) = (clock(it.aware_ms), clock(it.deadline_ms));
        [
            plain(&it.id),
            plain(agent.as_str()),
            class,
            aware,
            deadline,
            it.status(made_ms).into(),
            report.unwrap_or_default(),
        ]
    });
    let holds = roster.retention.holds(frame).map(|(_, hold)| {
        let released = hold.released.as_ref().map(|it| clock(it.time_ms));
        [
            plain(&hold.order.ground),
            format!("{:.12}", hold.order.session),
            clock(hold.placed.time_ms),
            released.unwrap_or("still in force".into()),
        ]
    });
    let clause = |(clause, codes): (&str, &[&str])| {
        let found = codes
            .iter()
            .filter_map(|code| sums.findings.get(*code))
            .sum();
        [clause.into(), codes.join(", "), figure(found)]
    };
    let state = |((protocol, state), count): (&(&str, String), &u64)| {
        [protocol.to_string(), plain(state), figure(*count)]
    };
    let report = Report {
        origin: plain(&frame.charter.origin),
        kind: match request.of {
            Whose::Organisation(_) => "Organisation",
            Whose::Agent(_) => "Agent",
        },
        subject: plain(&request.of.to_string()),
        period: format!("From {from}, {until}. Time zone: {}.", plain(&request.zone)),
        made: clock(made_ms),
        entry: frame.entry.index.0,
        requester: plain(request.requester.as_str()),
        terms: request.terms,
        agents: figure(roster.len() as u64),
        sessions: figure(sums.sessions()),
        entries: figure(sums.entries),
        cautions: cautions(frame, roster, sums),
        states: sums.states.iter().map(state).collect(),
        systems: systems.take(ROWS).collect(),
        outcomes: outcomes.take(ROWS).collect(),
        incidents: incidents.take(ROWS).collect(),
        most_rows: ROWS,
        changes: section(sums, Topic::Change),
        oversight: section(sums, Topic::Oversight),
        security: section(sums, Topic::Security),
        retention: section(sums, Topic::Retention),
        disputes: section(sums, Topic::Dispute),
        incident_events: section(sums, Topic::Incident),
        oldest: sums.oldest_ms.map(clock),
        retention_days: roster.charter(frame).policy.retention_days,
        holds: holds.take(ROWS).collect(),
        erased: figure(sums.erased),
        policy: Rows::of(&json!(roster.policy_as_stated), POLICY_CHARS),
        handshake_steps: figure(sums.handshake_steps),
        clauses: CLAUSES.map(clause).into(),
        tree: [1, 2].map(|at| plain(checkpoint.lines().nth(at).unwrap_or_default())),
    };
    report
        .render()
        .expect("the template formats only text and numbers")
}

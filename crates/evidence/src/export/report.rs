//! The printable report. Like a bundle's, it reads no clock, locale or time-zone table.

use std::collections::BTreeMap;

use askama::Template;
use counterfoil_governance::{Class, Tracked, Whose};
use counterfoil_rules::profiles;
use counterfoil_session::{Phase, time::parse_ms};
use serde_json::{Value, json};

use super::{
    cast::IN_THE_LOG,
    events::{Kind, Topic},
    roster::Roster,
    scope::ExportScope,
    sheet::{Figure, OUTCOMES, SessionGroup, Sheet},
    table::Table,
};
use crate::{
    NO_FRESH_CUT_OFF,
    names::ENROLLED,
    text::{Rows, capitalised, clock, line_of, plain, quotable, visible},
};

/// Of systems, holds, outcomes or incidents. Their tables have them all.
pub(super) const ROWS: usize = 200;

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

/// The template passes whatever an agent wrote through `plain` or `cell`.
#[derive(Template)]
#[template(path = "export.html", whitespace = "minimize")]
pub(super) struct Report<'a> {
    pub scope: &'a ExportScope,
    pub roster: &'a Roster<'a>,
    pub sums: &'a Sheet,
    /// The first rows of those tables that the report prints.
    pub printed: &'a BTreeMap<Table, Vec<Value>>,
    pub checkpoint: &'a str,
}

/// `1234567` as `1,234,567`.
fn number(number: impl ToString) -> String {
    let mut digits = number.to_string();
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    digits
}

/// One value of a table's row. Empty for null.
fn cell(row: &Value, column: &str) -> String {
    match &row[column] {
        Value::Null => String::new(),
        Value::Bool(yes) => if *yes { "yes" } else { "no" }.into(),
        Value::String(time) if column.ends_with("_utc") => {
            parse_ms(time).map_or_else(|| plain(time), clock)
        }
        Value::String(text) if column == "detail" => visible(text),
        Value::String(text) => plain(text),
        other => other.to_string(),
    }
}

/// The one in a column of DIDs.
struct Who {
    did: String,
    name: String,
    source: String,
    /// A party chose the name.
    is_stated: bool,
}

fn who(row: &Value, column: &str) -> Who {
    let source = cell(row, &format!("{column}_name_source"));
    Who {
        did: cell(row, column),
        name: quotable(&cell(row, &format!("{column}_name"))),
        is_stated: ![ENROLLED, IN_THE_LOG].contains(&&*source),
        source,
    }
}

fn class(row: &Value) -> &'static str {
    let class = row["class"].as_str().and_then(|it| it.parse().ok());
    class.map_or("", Class::words)
}

/// Its protocol's title, and its state in lower case.
fn group_names(group: &SessionGroup) -> (&'static str, String) {
    let profile = profiles().find(|it| it.protocol.as_str() == group.protocol);
    let state = capitalised(&plain(&group.state).replace('_', " ").to_lowercase());
    (profile.map_or(group.protocol, |it| it.title), state)
}

impl Report<'_> {
    /// A row with the requester and, for one agent's export, that agent.
    fn askers(&self) -> Value {
        let agent = match &self.scope.request.of {
            Whose::Agent(did) => Some(did),
            Whose::Organisation(_) => None,
        };
        let mut row = json!({"requester": self.scope.request.requester, "agent": agent});
        self.roster
            .cast(None)
            .add_names(&mut row, &["requester", "agent"]);
        row
    }

    fn count(&self, figure: Figure) -> String {
        number(self.sums.figure(figure))
    }

    fn rows(&self, table: Table) -> &[Value] {
        self.printed.get(&table).map_or(&[], Vec::as_slice)
    }

    fn kinds(&self, topic: Topic) -> impl Iterator<Item = Kind> {
        let all = Kind::ALL.iter().copied();
        all.filter(move |kind| kind.topic() == topic)
    }

    /// The earliest events of each kind, in their order, and how many others there are.
    fn examples(&self, topic: Topic) -> (Vec<(Kind, &Value)>, u64) {
        let (mut shown, mut all) = (Vec::new(), 0);
        for kind in self.kinds(topic) {
            let rows = self.sums.examples.get(&kind).into_iter().flatten();
            shown.extend(rows.map(|row| (kind, row)));
            all += self.sums.figure(Figure::Events(kind));
        }
        shown.sort_by_key(|(_, row)| row["entry"].as_u64());
        let others = all - shown.len() as u64;
        (shown, others)
    }

    fn findings(&self, codes: &[&str]) -> String {
        let count = |code: &&str| self.sums.figure(Figure::Findings(code.to_string()));
        number(codes.iter().map(count).sum::<u64>())
    }

    fn policy(&self) -> Rows {
        Rows::of_policy(&json!(self.roster.policy_as_stated))
    }

    fn period(&self) -> String {
        let (request, made_ms) = (&self.scope.request, self.scope.ending.time_ms);
        let local = |time: &String| plain(&time.replacen('T', " ", 1));
        let from = request.from.as_ref().map(local);
        let from = from.unwrap_or("the start of the log".into());
        let until = match request.until.as_ref().map(local) {
            Some(until) if self.scope.period.end <= made_ms => format!("and before {until}"),
            Some(until) => {
                format!("to the cut-off, which came before the end that was asked for, {until}")
            }
            None => "to the cut-off".into(),
        };
        let empty = match self.scope.period.start > made_ms {
            true => " It begins after the cut-off, so this export shows nothing of it.",
            false => "",
        };
        format!(
            "From {from}, {until}. Dates were read in the time zone {}.{empty}",
            plain(&request.zone)
        )
    }

    /// What to look at first: each with how many there are, and the part of the report that has them.
    fn cautions(&self) -> Vec<(&'static str, String, u8)> {
        let mut found = Vec::new();
        let mut note =
            |part, count, what| found.extend((count > 0).then(|| (what, number(count), part)));
        let made_ms = self.scope.ending.time_ms;
        let incidents = |pick: &dyn Fn(&Tracked) -> bool| {
            self.roster.incidents().filter(|(_, it)| pick(it)).count() as u64
        };
        let is_late = |it: &Tracked| it.reported_ms.unwrap_or(made_ms) > it.deadline_ms;
        let all = |kind| self.sums.figure(Figure::Events(kind));
        let own = |kind| self.sums.figure(Figure::OwnEvents(kind));
        let undeclared = self.sums.figure(Figure::Outcome(None, "sessions"));
        note(
            7,
            incidents(&|it| it.reported_ms.is_none() && is_late(it)),
            "Serious incidents past their deadline, with no report",
        );
        note(
            7,
            incidents(&|it| it.reported_ms.is_some() && is_late(it)),
            "Serious incidents reported late",
        );
        note(
            7,
            incidents(&|it| it.reported_ms.is_none() && !is_late(it)),
            "Serious incidents still to be reported",
        );
        note(
            7,
            incidents(&|it| it.reported_ms.is_some() && !it.complete),
            "Serious incidents reported only in part, whose complete report is still due",
        );
        note(
            3,
            own(Kind::WentOnUnapproved),
            "Acts of these agents above an approval threshold, where the deal went on without approval",
        );
        note(
            3,
            own(Kind::MandateBreach),
            "Acts of these agents outside their mandates",
        );
        note(4, all(Kind::Downgrade), "Downgrades");
        note(4, all(Kind::Replay), "Replays or stale messages");
        note(
            5,
            self.sums.figure(Figure::Erased),
            "Sessions erased since the period began, which are in no figure here",
        );
        note(
            6,
            all(Kind::DisputeOpened),
            "Complaints and dispute notices",
        );
        note(
            6,
            undeclared,
            "Deals by an agent that had declared no system",
        );
        found
    }
}

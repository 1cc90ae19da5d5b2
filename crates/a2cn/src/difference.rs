//! Where two copies of one thing differ, by the names of members and never by their values.

use std::collections::{BTreeMap, BTreeSet};

use counterfoil_session::Side;
use counterfoil_statement::{Digest, Finding, Severity};
use serde_json::Value;

/// A record has about 45 members, and one with more must not swell a ruling.
const MOST_NAMED: usize = 64;

pub(crate) fn between(one: &Value, other: &Value) -> Vec<String> {
    let mut names = BTreeSet::new();
    walk("", Some(one), Some(other), &mut names);
    names.into_iter().take(MOST_NAMED).collect()
}

pub(crate) fn of_members(
    one: &BTreeMap<String, Digest>,
    other: &BTreeMap<String, Digest>,
) -> Vec<String> {
    let names: BTreeSet<_> = one.keys().chain(other.keys()).collect();
    let differing = names
        .into_iter()
        .filter(|name| one.get(*name) != other.get(*name));
    differing.take(MOST_NAMED).cloned().collect()
}

fn walk(path: &str, one: Option<&Value>, other: Option<&Value>, names: &mut BTreeSet<String>) {
    if one == other {
        return;
    }
    // The names inside the terms are terms too.
    let opens = path != "agreed_terms" && path.matches('.').count() < 2;
    let (Some(Value::Object(one)), Some(Value::Object(other)), true) = (one, other, opens) else {
        names.insert(path.to_owned());
        return;
    };
    for name in one.keys().chain(other.keys()).collect::<BTreeSet<_>>() {
        let plain = (1..=40).contains(&name.len())
            && name.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_');
        let dot = if path.is_empty() { "" } else { "." };
        let path = format!("{path}{dot}{}", if plain { name } else { "*" });
        walk(&path, one.get(name), other.get(name), names);
    }
}

pub(crate) fn finding(code: &'static str, clause: &str, names: &[String]) -> Option<Finding> {
    (!names.is_empty()).then(|| Finding::new(code, format!("{clause} in: {}.", names.join(", "))))
}

/// How `side`'s copy differs from another, which `whose` names.
pub(crate) fn compare(side: Side, copy: &Value, whose: &str, other: &Value) -> Option<Finding> {
    let what = format!("The {side}'s record");
    differs(&what, whose, &between(copy, other))
}

pub(crate) fn differs(what: &str, whose: &str, names: &[String]) -> Option<Finding> {
    let clause = format!("{what} differs from {whose}");
    Some(finding("RECORD_DIFFERS", &clause, names)?.alerting(Severity::Low))
}

pub(crate) const DERIVED: &str = "the one that the transcript yields";

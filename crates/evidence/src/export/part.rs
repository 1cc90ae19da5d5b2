//! A part: some hundreds of entries with a multi-proof of their own, which can be checked alone.
//!
//! Its lines are a bundle's. In a part of sessions, a [`Heading`] goes before each one's entries.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
};

use counterfoil_statement::{
    EntryIndex, LedgerSecret, Protocol, SessionKey, SessionRef, StreamId, StreamProof,
};
use counterfoil_tlog::{Hash, Head};
use serde::{Deserialize, Serialize};

use crate::{
    Logged, Refusal,
    anchor::{check_inclusion, proof_text},
    archive::Members,
    manifest::text,
};

pub(crate) const REQUEST: &str = "request";
pub(crate) const AGENT_LIST: &str = "agents.json";
pub(crate) const SUMMARY: &str = "summary.json";
pub(crate) const AGENTS: &str = "agents";
pub(crate) const NOTICES: &str = "notices";
pub(crate) const SESSIONS: &str = "sessions";

/// The log that an export is made from.
pub trait Log: Sync {
    fn secret(&self) -> &LedgerSecret;

    /// The entries of a stream, oldest first.
    fn chain(&self, stream: StreamId) -> io::Result<Vec<EntryIndex>>;
    /// In the same order, without those whose rulings are erased.
    fn entries(&self, indices: &[EntryIndex]) -> io::Result<Vec<Logged>>;
    fn session(&self, key: SessionKey) -> io::Result<(Protocol, SessionRef)>;
    /// The multi-proof in the tree of the export's checkpoint.
    fn prove(&self, indices: &[u64]) -> io::Result<Vec<Hash>>;
}

/// Enough to share most of a proof, and little enough to hold one for each core.
pub(super) const PART_ENTRIES: usize = 400;

/// Whose session follows.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Heading {
    pub protocol: Protocol,
    pub session: SessionRef,
    /// Of the ids of its streams. Format 1 has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<StreamProof>,
}

/// The members of the part `name`: its lines, its proof, and the documents that it may have.
pub(crate) fn members_of(name: &str) -> [String; 3] {
    ["jsonl", "proof", "keys.jsonl"].map(|ending| format!("{name}.{ending}"))
}

#[derive(Default)]
pub(super) struct Packer {
    lines: String,
    indices: BTreeSet<u64>,
    cited: BTreeSet<EntryIndex>,
}

impl Packer {
    pub fn heading(&mut self, heading: &Heading) {
        self.lines += &serde_json::to_string(heading).expect("a heading is strings");
        self.lines.push('\n');
    }

    pub fn add(&mut self, logged: &Logged) {
        self.lines += &logged.to_line();
        self.indices.insert(logged.index.0);
        if logged.parsed.is_some() {
            self.cited.extend(&logged.ruling.documents);
        }
    }

    /// No members if it has no entry.
    pub fn finish(mut self, name: &str, log: &dyn Log) -> io::Result<Members> {
        if self.indices.is_empty() {
            return Ok(Members::new());
        }
        let mut keys = String::new();
        for document in log.entries(&Vec::from_iter(self.cited))? {
            keys += &document.to_line();
            self.indices.insert(document.index.0);
        }
        let proof = proof_text(&log.prove(&Vec::from_iter(self.indices))?);
        let members = members_of(name).into_iter().zip([self.lines, proof, keys]);
        Ok(members
            .filter(|(name, text)| !text.is_empty() || name.ends_with(".proof"))
            .map(|(name, text)| (name, text.into_bytes()))
            .collect())
    }
}

pub(crate) enum Line {
    Heading(Heading),
    Entry(Box<Logged>),
}

/// The entries of DID documents.
pub(crate) type Cited = BTreeMap<EntryIndex, Logged>;

fn lines<'a>(
    members: &'a Members,
    name: &'a str,
) -> Result<impl Iterator<Item = Result<Line, Refusal>>, Refusal> {
    let read = move |(at, line): (usize, &str)| {
        let read = match line.starts_with("{\"protocol\"") {
            true => serde_json::from_str(line)
                .map(Line::Heading)
                .map_err(Into::into),
            false => Logged::from_line(line).map(|logged| Line::Entry(logged.into())),
        };
        read.map_err(|cause| Refusal::malformed(format!("line {} of {name}", at + 1), cause))
    };
    Ok(text(members, name)?.lines().enumerate().map(read))
}

/// Hands each line to `take`, and then checks that all its entries are in the tree.
pub(crate) fn unpack(
    members: &Members,
    (name, head): (&str, Head),
    mut take: impl FnMut(Line, &Cited) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    let ([entries, proof, keys], mut cited) = (members_of(name), Cited::new());
    let mut leaves = Vec::new();
    if members.contains_key(&keys) {
        for line in lines(members, &keys)? {
            let Line::Entry(logged) = line? else {
                return Err(Refusal::malformed(&keys, "it has a heading"));
            };
            leaves.push((logged.index.0, logged.hash));
            cited.insert(logged.index, *logged);
        }
    }
    for line in lines(members, &entries)? {
        let line = line?;
        if let Line::Entry(logged) = &line {
            leaves.push((logged.index.0, logged.hash));
        }
        take(line, &cited)?;
    }
    // A document may be among the part's own entries. Two leaves under one index still fail.
    leaves.sort_unstable_by_key(|(index, _)| *index);
    leaves.dedup();
    check_inclusion(&leaves, head, members, &proof)
}

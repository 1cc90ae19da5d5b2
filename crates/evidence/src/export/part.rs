//! A part: some hundreds of entries with a multi-proof of their own, which can be checked alone.
//!
//! Its lines are a bundle's. In a part of sessions, a [`Heading`] goes before each one's entries.

use std::{
    collections::BTreeSet,
    io::{self, Write},
};

use counterfoil_session::Stated;
use counterfoil_statement::{EntryIndex, Protocol, SessionRef, StreamProof};
use serde::{Deserialize, Serialize};

use crate::{Log, Logged, anchor::proof_text, entries::Entries, output::Sink};

pub(crate) const REQUEST: &str = "request";
pub(crate) const AGENT_LIST: &str = "agents.json";
pub(crate) const SUMMARY: &str = "summary.json";
pub(crate) const AGENTS: &str = "agents";
pub(crate) const NOTICES: &str = "notices";
pub(crate) const SESSIONS: &str = "sessions";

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
    /// The name that each side goes by, on the ledger's word where the export has no terms to show it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub introduced: Option<[Option<Stated>; 2]>,
}

/// The members of the part `name`: its lines, its proof, and the documents that it may have.
pub(crate) fn members_of(name: &str) -> [String; 3] {
    ["jsonl", "proof", "keys.jsonl"].map(|ending| format!("{name}.{ending}"))
}

/// The lines of a part, on their way out.
pub(super) struct Packer<'a> {
    out: &'a mut dyn Write,
    indices: &'a mut BTreeSet<u64>,
    cited: &'a mut BTreeSet<EntryIndex>,
}

impl Packer<'_> {
    pub fn heading(&mut self, heading: &Heading) -> io::Result<()> {
        serde_json::to_writer(&mut *self.out, heading)?;
        self.out.write_all(b"\n")
    }

    pub fn add(&mut self, logged: &Logged) -> io::Result<()> {
        self.indices.insert(logged.index.0);
        if logged.parsed.is_some() {
            self.cited.extend(&logged.ruling.documents);
        }
        self.out.write_all(logged.to_line().as_bytes())
    }

    pub fn add_all(&mut self, entries: &Entries) -> io::Result<()> {
        entries
            .iter()
            .try_for_each(|entry| self.add(&entries.load(entry)))?;
        entries.check()
    }
}

/// Writes the members of the part `name`, to which `fill` adds at least one entry.
pub(super) fn write(
    name: &str,
    log: &dyn Log,
    files: &mut dyn Sink,
    fill: impl Fn(&mut Packer<'_>) -> io::Result<()>,
) -> io::Result<()> {
    let [lines, proof, keys] = members_of(name);
    let (mut indices, mut cited) = (BTreeSet::new(), BTreeSet::new());
    files.member(&lines, &mut |out| {
        fill(&mut Packer {
            out,
            indices: &mut indices,
            cited: &mut cited,
        })
    })?;
    let cited = Vec::from_iter(cited);
    let mut documents = log.entries(&cited).peekable();
    if documents.peek().is_some() {
        files.member(&keys, &mut |out| {
            documents.try_for_each(|document| {
                let document = document?;
                indices.insert(document.index.0);
                out.write_all(document.to_line().as_bytes())
            })
        })?;
    }
    files.put(
        &proof,
        proof_text(&log.prove(&Vec::from_iter(indices))?).as_bytes(),
    )
}

pub(crate) enum Line {
    Heading(Box<Heading>),
    Entry(Box<Logged>),
}

impl Line {
    pub fn parse(line: &str) -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
        Ok(match line.starts_with("{\"protocol\"") {
            true => Self::Heading(serde_json::from_str(line)?),
            false => Self::Entry(Logged::from_line(line)?.into()),
        })
    }
}

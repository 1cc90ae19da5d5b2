//! Making a bundle: find the agents behind a session, have the ledger log a cut-off that names them,
//! gather the streams up to it, and seal them under a checkpoint.

use std::collections::BTreeSet;

use counterfoil_custody::FileHash;
use counterfoil_rules::Observation;
use counterfoil_statement::{Did, EntryIndex, SessionKey, Signer, StreamId, StreamSalt};

use crate::{
    Anchor, Logged, Refusal,
    anchor::proof_text,
    archive::{self, Members},
    disclosure::Scope,
    exhibits,
    manifest::{ENTRIES, Manifest, PROOF, REPORT, hashes},
    replay::replay,
    replayed::ReplayedBundle,
    report,
};

/// The log that a bundle is made from.
pub trait Source {
    type Error;

    fn salt(&self) -> StreamSalt;

    /// Hands each entry of `stream` to `take`, oldest first, with its statement.
    fn read(&self, stream: StreamId, take: &mut dyn FnMut(Logged)) -> Result<(), Self::Error>;
}

#[derive(Debug, thiserror::Error)]
pub enum WriteError<E> {
    #[error(transparent)]
    Source(E),
    /// An entry came in while the cut-off was on its way. Another cut-off will cover it.
    #[error("the cut-off does not name {0}, on whom a later entry rests")]
    Overtaken(Did),
    #[error("the bundle would be past the limit of {0}")]
    TooLarge(String),
    #[error("the log yields no sound bundle: {0}")]
    Unsound(Refusal),
}

impl<E> From<Refusal> for WriteError<E> {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::AgentLeftOut(did) => Self::Overtaken(did),
            Refusal::Limit(limit) => Self::TooLarge(limit),
            other => Self::Unsound(other),
        }
    }
}

fn gather<S: Source>(
    source: &S,
    scope: &Scope,
    last: EntryIndex,
) -> Result<Vec<Logged>, WriteError<S::Error>> {
    let mut entries = Vec::new();
    let mut take = |mut logged: Logged| {
        let addressed = logged.statement().is_some_and(|it| scope.is_addressed(it));
        if !addressed && !scope.must_show(&logged.entry) {
            logged.parsed = None;
        }
        if logged.index <= last {
            entries.push(logged);
        }
    };
    for stream in scope.streams() {
        source.read(stream, &mut take).map_err(WriteError::Source)?;
    }
    entries.sort_unstable_by_key(|logged| logged.index);
    Ok(entries)
}

/// The agents that a cut-off must name: `parties`, and all whose standing the rules consult when
/// the session is replayed, such as approvers and arbiters.
pub fn agents_behind<'a, S: Source>(
    source: &S,
    session: SessionKey,
    parties: impl IntoIterator<Item = &'a Did>,
) -> Result<BTreeSet<Did>, WriteError<S::Error>> {
    let mut agents: BTreeSet<Did> = parties.into_iter().cloned().collect();
    loop {
        let scope = Scope::new(source.salt(), session, &agents);
        let consulted = replay(&gather(source, &scope, EntryIndex(u64::MAX))?, &scope)?.agents;
        if consulted.is_subset(&agents) {
            return Ok(agents);
        }
        agents.extend(consulted);
    }
}

/// The entries of a bundle, before they are tied to a checkpoint.
pub struct Draft {
    bundle: ReplayedBundle,
    files: Members,
}

impl Draft {
    /// `cut_off` is the entry in the stream of `session` with which the bundle ends.
    pub fn new<S: Source>(
        source: &S,
        session: SessionKey,
        cut_off: EntryIndex,
    ) -> Result<Self, WriteError<S::Error>> {
        let mut named = None;
        let find = &mut |logged: Logged| {
            if logged.index == cut_off
                && let Some(Observation::CutOff(it)) = logged.observation()
            {
                named = Some(it.agents.clone());
            }
        };
        source.read(session, find).map_err(WriteError::Source)?;
        let agents = named.ok_or(Refusal::NoCutOff)?;
        let scope = Scope::new(source.salt(), session, agents.keys());
        Ok(Self {
            bundle: ReplayedBundle::new(gather(source, &scope, cut_off)?)?,
            files: Members::new(),
        })
    }

    /// Adds the files of the exhibits, which not every reader of the entries may have.
    pub fn enclose(&mut self, read: impl FnMut(FileHash) -> Option<Vec<u8>>) {
        self.files = exhibits::gather(&self.bundle.session, read);
    }

    pub fn indices(&self) -> Vec<u64> {
        let entries = self.bundle.entries.iter();
        entries.map(|logged| logged.index.0).collect()
    }

    /// The zip. It fails only past the format's limits.
    pub fn seal(self, anchor: Anchor, ledger: &Signer) -> Result<Vec<u8>, Refusal> {
        let (bundle, mut members) = (&self.bundle, self.files);
        members.extend(proven(&bundle.entries, anchor));
        members.extend(bundle.derived());
        let html = report::render(bundle, &members)?;
        members.insert(REPORT.into(), html.into_bytes());
        let (origin, session) = (bundle.origin(), bundle.scope.session);
        Manifest::new(origin, Some(session), hashes(&members)).sign_into(&mut members, ledger);
        archive::pack(&members)
    }
}

/// The members that are not derived.
pub(crate) fn proven(entries: &[Logged], anchor: Anchor) -> Members {
    let lines: String = entries.iter().map(Logged::to_line).collect();
    let proof = proof_text(&anchor.proof);
    let mut members = anchor.into_members();
    members.insert(PROOF.into(), proof.into_bytes());
    members.insert(ENTRIES.into(), lines.into_bytes());
    members
}

//! Making a bundle: find the agents behind a session, have the ledger log a cut-off that names them,
//! gather the streams up to it, and write them out under a checkpoint.

use std::{
    io::{self, Write},
    sync::Arc,
};

use counterfoil_custody::FileHash;
use counterfoil_rules::Observation;
use counterfoil_statement::{Did, EntryIndex, SessionKey, Signer, Subject};

use crate::{
    Anchor, Ending, Log, Refusal,
    anchor::proof_text,
    disclosure::{Agents, Scope},
    entries::{Entries, ROOM},
    exhibits,
    founding::{Founding, opening_of},
    manifest::{ENTRIES, Manifest, PROOF, REPORT},
    names::Names,
    output::{Output, Sink},
    replay::replay,
    replayed::ReplayedBundle,
    report::{self, Enclosed},
    streams::Streams,
};

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error(transparent)]
    Log(#[from] io::Error),
    #[error(
        "entries that the session rests on were erased, so no new bundle could be verified; earlier ones still can"
    )]
    Erased,
    /// An entry came in while the cut-off was on its way. Another cut-off will cover it.
    #[error("the cut-off does not name {0}, on whom a later entry rests")]
    Overtaken(Did),
    #[error("all that the session holds is kept from you until a dispute is open")]
    Withheld,
    #[error("the bundle would be past the limit of {0}")]
    TooLarge(String),
    #[error("the log yields no sound bundle: {0}")]
    Unsound(Refusal),
}

impl From<Refusal> for WriteError {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::AgentLeftOut(did) => Self::Overtaken(did),
            Refusal::Withheld(_) => Self::Withheld,
            Refusal::Limit(limit) => Self::TooLarge(limit),
            Refusal::Io(cause) => Self::Log(cause),
            other => Self::Unsound(other),
        }
    }
}

/// All the entries of a bundle up to `last`.
fn gather(
    log: &Arc<dyn Log>,
    session: SessionKey,
    agents: &Agents,
    last: EntryIndex,
) -> Result<(Scope, Entries), WriteError> {
    let first = *log.chain(session)?.first().ok_or(Refusal::NoCutOff)?;
    let (named, mut opening) = (log.session(session)?, opening_of(&**log, last)?);
    // Only a session from before the upgrade needs the salt.
    if opening.get(1).is_some_and(|upgrade| upgrade.index < first) {
        opening[0].parsed = None;
    }
    let founding = Founding::of(&opening)?;
    let mut ids = Streams::new(&founding);
    let standings = agents.all.iter().map(Subject::Standing);
    for subject in standings.chain([Subject::Session(named.0, &named.1)]) {
        // This keeps the proof at hand, for the next round and for the writer of the cut-off.
        log.secret().stream(subject);
        ids.prove(log.secret(), subject);
    }
    let scope = Scope::new(founding, ids, (session, named), agents)?;

    let (mut indices, mut entries) = (Vec::new(), Entries::of_log(log, ROOM));
    for stream in scope.streams() {
        let chain = log.chain_to(stream, last)?;
        // An erased agent's stream has nothing left, and the cut-off says whose it is.
        let first = log.entries(&chain[..chain.len().min(1)]).next();
        if first.transpose()?.is_some() {
            indices.extend(chain);
        }
    }
    indices.sort_unstable();
    for logged in log.entries(&indices) {
        let mut logged = logged?;
        let addressed = logged.statement().is_some_and(|it| scope.is_addressed(it));
        if !addressed && !scope.must_show(&logged.entry) {
            logged.parsed = None;
        }
        entries.push(logged)?;
    }
    if entries.iter().len() < indices.len() {
        return Err(WriteError::Erased);
    }
    Ok((scope, entries))
}

/// The agents that a cut-off must name: the parties, and all whose standing the rules consult when
/// the session is replayed, such as approvers and arbiters.
pub fn agents_behind(log: &Arc<dyn Log>, session: SessionKey) -> Result<Agents, WriteError> {
    let mut agents = Agents::default();
    agents
        .all
        .extend(log.session(session)?.1.parties().cloned());
    let first = *log.chain(session)?.first().ok_or(Refusal::NoCutOff)?;
    if log.entry(first)?.ruling.rules < 2 {
        agents.earlier = agents.all.clone();
    }
    loop {
        let (scope, entries) = gather(log, session, &agents, EntryIndex(u64::MAX))?;
        let asked = entries.vouch(replay(&entries, &scope))?.world.asked();
        if asked.all.is_subset(&agents.all) && asked.earlier.is_subset(&agents.earlier) {
            return Ok(agents);
        }
        agents.all.extend(asked.all);
        agents.earlier.extend(asked.earlier);
    }
}

/// The entries of a bundle, before they are tied to a checkpoint.
pub struct Draft(ReplayedBundle);

impl Draft {
    pub fn new(log: &Arc<dyn Log>, ending: Ending) -> Result<Self, WriteError> {
        let Observation::CutOff(named) = &ending.request else {
            return Err(Refusal::NoCutOff.into());
        };
        let (scope, entries) = gather(log, named.session, &Agents::of(named), ending.last)?;
        Ok(Self(ReplayedBundle::new(
            entries,
            scope.founding,
            scope.ids,
            ending,
            Names::of_log(log),
        )?))
    }

    pub fn ending(&self) -> &Ending {
        &self.0.ending
    }

    pub fn indices(&self) -> Vec<u64> {
        self.0.entries.iter().map(|entry| entry.index.0).collect()
    }

    /// Writes the zip. `exhibit` gives a file of an exhibit, which not every reader of the entries may have.
    pub fn write(
        &self,
        anchor: Anchor,
        exhibit: impl FnMut(FileHash) -> Option<Vec<u8>>,
        ledger: &Signer,
        out: impl Write,
    ) -> io::Result<()> {
        let (bundle, mut out) = (&self.0, Output::new(out));
        let mut enclosed = Enclosed {
            checkpoint: anchor.checkpoint.clone(),
            has_timestamp: anchor.timestamp.is_some(),
            exhibits: Vec::new(),
        };
        out.put(PROOF, proof_text(&anchor.proof).as_bytes())?;
        out.put_all(anchor.into_members())?;
        out.put_all([bundle.scope.ids.member()].into())?;
        out.member(ENTRIES, &mut |out| {
            let mut lines = bundle.entries.iter().map(|it| bundle.load(it).to_line());
            lines.try_for_each(|line| out.write_all(line.as_bytes()))
        })?;
        for (name, bytes) in bundle.derived() {
            out.put(&name, &bytes)?;
        }
        for (name, file) in exhibits::gather(&bundle.session, exhibit) {
            out.put(&name, &file)?;
            enclosed.exhibits.push(name);
        }
        out.member(REPORT, &mut |out| report::write(bundle, &enclosed, out))?;
        bundle.entries.check()?;
        out.seal(
            Manifest::new(
                bundle.origin(),
                Some(bundle.scope.session),
                &bundle.ending,
                &bundle.names,
            ),
            ledger,
        )
    }
}

//! Making a bundle: find the agents behind a session, have the ledger log a cut-off that names them,
//! gather the streams up to it, and seal them under a checkpoint.

use counterfoil_custody::FileHash;
use counterfoil_rules::Observation;
use counterfoil_session::LedgerConfig;
use counterfoil_statement::{Did, EntryIndex, LedgerSecret, SessionKey, Signer, StreamId, Subject};

use crate::{
    Anchor, Logged, Refusal,
    anchor::proof_text,
    archive::{self, Members},
    disclosure::{Agents, Scope, named_by},
    exhibits,
    founding::{Founding, upgrade_in},
    manifest::{ENTRIES, Manifest, PROOF, REPORT, hashes},
    replay::replay,
    replayed::ReplayedBundle,
    report,
    streams::Streams,
};

/// The log that a bundle is made from.
pub trait Source {
    type Error;

    fn config(&self) -> &LedgerConfig;

    fn secret(&self) -> &LedgerSecret;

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

fn read<S: Source>(
    source: &S,
    stream: StreamId,
    last: EntryIndex,
) -> Result<Vec<Logged>, WriteError<S::Error>> {
    let mut entries = Vec::new();
    let take = &mut |logged: Logged| entries.extend((logged.index <= last).then_some(logged));
    source.read(stream, take).map_err(WriteError::Source)?;
    Ok(entries)
}

/// All the entries of a bundle up to `last`. `entries` are those of the session itself.
fn gather<S: Source>(
    source: &S,
    (session, mut entries): (SessionKey, Vec<Logged>),
    agents: &Agents,
    last: EntryIndex,
) -> Result<(Scope, Vec<Logged>), WriteError<S::Error>> {
    let named = named_by(&entries, session)?;
    let mut policy = read(source, source.config().stream, last)?;
    // Only a session from before the upgrade needs the salt.
    if upgrade_in(&policy).is_some_and(|(upgrade, _)| upgrade.index < entries[0].index) {
        policy[0].parsed = None;
    }
    let founding = Founding::of(&policy)?;
    let mut ids = Streams::new(&founding);
    for subject in agents
        .all
        .iter()
        .map(Subject::Standing)
        .chain([Subject::Session(named.0, &named.1)])
    {
        // This keeps the proof at hand, for the next round and for the writer of the cut-off.
        source.secret().stream(subject);
        ids.prove(source.secret(), subject);
    }
    let scope = Scope::new(founding, ids, (session, named), agents)?;
    let mut take = |mut logged: Logged| {
        let addressed = logged.statement().is_some_and(|it| scope.is_addressed(it));
        if !addressed && !scope.must_show(&logged.entry) {
            logged.parsed = None;
        }
        entries.extend((logged.index <= last).then_some(logged));
    };
    policy.into_iter().for_each(&mut take);
    for stream in scope
        .streams()
        .filter(|it| ![session, source.config().stream].contains(it))
    {
        source.read(stream, &mut take).map_err(WriteError::Source)?;
    }
    entries.sort_unstable_by_key(|logged| logged.index);
    Ok((scope, entries))
}

/// The agents that a cut-off must name: the parties, and all whose standing the rules consult when
/// the session is replayed, such as approvers and arbiters.
pub fn agents_behind<S: Source>(
    source: &S,
    session: SessionKey,
) -> Result<Agents, WriteError<S::Error>> {
    let last = EntryIndex(u64::MAX);
    let mut own = read(source, session, last)?;
    let mut agents = Agents::default();
    agents
        .all
        .extend(named_by(&own, session)?.1.parties().cloned());
    if own[0].ruling.rules < 2 {
        agents.earlier = agents.all.clone();
    }
    loop {
        let (scope, entries) = gather(source, (session, own), &agents, last)?;
        let asked = replay(&entries, &scope)?.world.asked();
        if asked.all.is_subset(&agents.all) && asked.earlier.is_subset(&agents.earlier) {
            return Ok(agents);
        }
        agents.all.extend(asked.all);
        agents.earlier.extend(asked.earlier);
        own = entries
            .into_iter()
            .filter(|it| it.leaf.stream == session)
            .collect();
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
        let own = read(source, session, cut_off)?;
        let Some(Observation::CutOff(named)) = own.last().and_then(Logged::observation) else {
            return Err(Refusal::NoCutOff.into());
        };
        let agents = Agents::of(named);
        let (scope, entries) = gather(source, (session, own), &agents, cut_off)?;
        Ok(Self {
            bundle: ReplayedBundle::new(entries, &[scope.ids.member()].into())?,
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
        members.extend([bundle.scope.ids.member()]);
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

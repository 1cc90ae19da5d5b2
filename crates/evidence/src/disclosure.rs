//! Which streams a bundle holds, and which of their statements it must show.

use std::{
    borrow::Cow,
    collections::{BTreeSet, HashSet},
};

use counterfoil_rules::profile;
use counterfoil_session::{CutOff, World};
use counterfoil_statement::{
    Did, Entry, Protocol, SessionKey, SessionRef, Statement, StreamId, Subject,
};

use crate::{Logged, Refusal, founding::Founding, streams::Streams};

/// The agents whose standing a session's rulings rest on.
#[derive(Debug, Clone, Default)]
pub struct Agents {
    pub(crate) all: BTreeSet<Did>,
    /// Those of them that rulings of format 1 rest on.
    pub(crate) earlier: BTreeSet<Did>,
    /// Those of them whose streams are gone.
    pub(crate) erased: BTreeSet<Did>,
}

impl Agents {
    pub(crate) fn of(cut_off: &CutOff) -> Self {
        Self {
            all: cut_off.agents.keys().cloned().collect(),
            earlier: cut_off.earlier.clone(),
            erased: cut_off.erased.clone(),
        }
    }

    /// The cut-off that is true of `world`.
    pub fn cut_off(self, world: &dyn World, session: SessionKey, requester: Did) -> CutOff {
        let is_upgraded = world.config().stream_key.is_some();
        let earlier = if is_upgraded {
            self.earlier
        } else {
            BTreeSet::new()
        };
        CutOff::new(world, session, requester, self.all, earlier)
    }
}

/// The protocol and the parties of a session, as the first of its `entries` that shows them does.
pub(crate) fn named_by<'a>(
    mut entries: impl Iterator<Item = Cow<'a, Logged>>,
) -> Result<(Protocol, SessionRef), Refusal> {
    let first = entries.next().ok_or(Refusal::NoCutOff)?;
    let unnamed = match first.statement() {
        Some(_) => Refusal::NoCutOff,
        None => Refusal::Withheld(first.index),
    };
    let named = |logged: Cow<'_, Logged>| {
        let statement = logged.statement()?;
        Some((statement.protocol(), statement.session()?.clone()))
    };
    [first]
        .into_iter()
        .chain(entries)
        .find_map(named)
        .ok_or(unnamed)
}

/// One session, and the streams that its rulings rest on.
#[derive(Clone)]
pub(crate) struct Scope {
    pub founding: Founding,
    pub ids: Streams,
    pub session: SessionKey,
    named: (Protocol, SessionRef),
    /// Each id that the session and its outcomes can have. The rules say which they do have.
    own: Vec<StreamId>,
    /// The agents whose streams of format 1 it holds.
    pub earlier: BTreeSet<Did>,
    /// The agents of which it holds nothing, on the ledger's word that they were erased.
    pub erased: BTreeSet<Did>,
    streams: HashSet<StreamId>,
}

impl Scope {
    pub fn new(
        founding: Founding,
        ids: Streams,
        (session, named): (SessionKey, (Protocol, SessionRef)),
        agents: &Agents,
    ) -> Result<Self, Refusal> {
        let mut own = ids.all(Subject::Session(named.0, &named.1))?;
        if !own.contains(&session) {
            return Err(Refusal::SecondStream(session));
        }
        own.extend(ids.all(Subject::Outcomes(named.0, &named.1))?);
        // A session is erased with either party.
        if let Some(party) = named.1.parties().find(|it| agents.erased.contains(it)) {
            return Err(Refusal::AgentLeftOut(party.clone()));
        }
        let earlier = if founding.key.is_some() {
            &agents.earlier
        } else {
            &agents.all
        };
        let mut streams = HashSet::from_iter(own.iter().copied().chain([founding.policy()]));
        streams.extend(
            earlier
                .difference(&agents.erased)
                .filter_map(|did| ids.earlier(Subject::Agent(did))),
        );
        for did in agents.all.difference(&agents.erased) {
            streams.extend(ids.current(Subject::Standing(did))?);
        }
        Ok(Self {
            earlier: earlier.clone(),
            erased: agents.erased.clone(),
            founding,
            ids,
            session,
            named,
            own,
            streams,
        })
    }

    pub fn streams(&self) -> impl Iterator<Item = StreamId> {
        self.streams.iter().copied()
    }

    pub fn holds(&self, stream: StreamId) -> bool {
        self.streams.contains(&stream)
    }

    /// Whether `statement` was addressed to the session, wherever it was filed.
    pub fn is_addressed(&self, statement: &Statement) -> bool {
        (statement.protocol(), statement.session()) == (self.named.0, Some(&self.named.1))
    }

    pub fn parties(&self) -> &SessionRef {
        &self.named.1
    }

    /// Whether `entry` is a message of the session that one party may keep from the other.
    pub fn is_confidential(&self, entry: &Entry) -> bool {
        entry.leaf.stream == self.session
            && profile(self.named.0)
                .is_some_and(|it| it.is_confidential(&self.named.1, &entry.ruling))
    }

    /// Whether a verifier, who sees only the leaf and the ruling, insists on the statement.
    ///
    /// Every accepted `ledger` message is shown, so that no kind of revocation can be withheld.
    pub fn must_show(&self, entry: &Entry) -> bool {
        let ruling = &entry.ruling;

        self.own.contains(&entry.leaf.stream)
            || ruling.state.is_some()
            || ruling.accepted()
                && ruling.protocol == Protocol::Ledger
                && !self.founding.is_restated(entry)
    }
}

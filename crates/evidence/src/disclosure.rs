//! Which streams a bundle holds, and which of their statements it must show.

use std::collections::{BTreeSet, HashSet};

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

/// The protocol and the parties of a session, as its first entry names them.
pub(crate) fn named_by(first: &Logged) -> Result<(Protocol, SessionRef), Refusal> {
    let statement = first.statement().ok_or(Refusal::Withheld(first.index))?;
    let parties = statement.session().ok_or(Refusal::NoCutOff)?;
    Ok((statement.protocol(), parties.clone()))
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

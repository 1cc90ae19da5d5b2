//! A [`View`] as the world that the rules can be asked about.

use counterfoil_session::{AnyState, Beside, LedgerConfig, World};
use counterfoil_statement::{Digest, LedgerSecret, SessionKey, StreamId, Subject};

use crate::{
    Error, View,
    error::ReadFault,
    indexes::{retention, streams},
    view::Agents,
};

impl View {
    /// Asks the rules about this view. If any read fails, so does the answer.
    pub fn consult<T>(&self, ask: impl FnOnce(&dyn World) -> T) -> Result<T, Error> {
        let reader = Reader {
            view: self,
            fault: ReadFault::default(),
        };
        let answer = ask(&reader);
        reader.fault.check().map(|()| answer)
    }
}

struct Reader<'a> {
    view: &'a View,
    fault: ReadFault,
}

impl Reader<'_> {
    fn indexed_stream(&self, subject: Subject<'_>) -> StreamId {
        let found = streams::find(self.view.rows(), self.index_key(), subject);
        (self.fault.or_default(found)).unwrap_or_else(|| self.stream(subject))
    }
}

impl World for Reader<'_> {
    fn config(&self) -> &LedgerConfig {
        self.view.config()
    }

    fn secret(&self) -> &LedgerSecret {
        &self.view.secret
    }

    fn beside(&self, session: SessionKey, kind: Beside) -> Vec<StreamId> {
        self.fault
            .or_default(retention::beside(self.view.rows(), session, kind))
    }

    fn linked(&self, link: Digest, limit: usize) -> Vec<SessionKey> {
        let found = retention::linked(self.view.rows(), self.index_key(), link, limit);
        self.fault.or_default(found)
    }

    fn any_state(&self, id: StreamId) -> AnyState {
        self.fault.or_default(self.view.rows().state(id)).into()
    }

    fn state_of(&self, subject: Subject<'_>) -> AnyState {
        let (Subject::Agent(did) | Subject::Standing(did)) = subject else {
            return self.any_state(self.indexed_stream(subject));
        };
        let (Agents(agents), key) = (
            &self.view.agents,
            (did.clone(), matches!(subject, Subject::Standing(_))),
        );
        agents.get(&key).map(|(state, _)| state).unwrap_or_else(|| {
            let stored = self
                .fault
                .or_default(self.view.rows().stored_stream(self.indexed_stream(subject)));
            let (state, memory): (AnyState, _) = stored
                .map_or_else(Default::default, |(it, layout)| {
                    (it.state.into(), layout.memory)
                });
            // After a failed read it is empty, which for a revoked agent would be untrue.
            if !self.fault.is_set() {
                agents.insert(key, (state.clone(), memory));
            }
            state
        })
    }
}

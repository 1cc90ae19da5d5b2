//! The world of a verifier: one session, and the standing of the agents behind it. It notes what
//! the rules ask of it, since that is what a bundle must hold or must take on trust.

use std::{
    collections::BTreeSet,
    sync::{Mutex, MutexGuard},
};

use counterfoil_rules::{MemoryWorld, Observation};
use counterfoil_session::{AnyState, LedgerConfig, PrivateFact, World};
use counterfoil_statement::{Did, Digest, LedgerSecret, StreamId, Subject};

use crate::{
    Refusal,
    disclosure::{Agents, Scope},
    entries::Entries,
    streams::Streams,
};

pub(crate) struct Excerpt {
    pub states: MemoryWorld,
    ids: Streams,
    /// As the session's first outcome states it. Only the ledger can compute it.
    deal: Option<Digest>,
    asked: Mutex<Agents>,
    turn: Mutex<Turn>,
}

/// What the judging of one entry is given, and what it has needed from outside the bundle.
#[derive(Default)]
pub(crate) struct Turn {
    /// The party that the recorded ruling says the signer acted for.
    pub acts_for: Option<Did>,
    pub knew_higher_version: bool,
    /// Whom a cut-off is to call erased.
    pub erased: BTreeSet<Did>,
    pub looked_at_other_session: bool,
    pub asked_for_links: bool,
    pub asked_for_versions: bool,
    pub trusted_an_officer: bool,
}

impl Excerpt {
    pub fn new(scope: &Scope, entries: &Entries) -> Result<Self, Refusal> {
        let mut outcomes = entries.iter().filter(|it| it.ruling.kind == "outcome");
        let deal = outcomes.find_map(|entry| match entries.load(entry).observation()? {
            Observation::Outcome(outcome) => Some(outcome.deal),
            _ => None,
        });
        Ok(Self {
            states: scope.founding.world()?,
            ids: scope.ids.clone(),
            deal,
            asked: Mutex::default(),
            turn: Mutex::default(),
        })
    }

    pub fn asked(&self) -> Agents {
        self.asked.lock().expect("no holder panics").clone()
    }

    /// Runs `judge` with what `given` says, and gives that back with what was needed.
    pub fn in_turn<T>(&self, given: Turn, judge: impl FnOnce() -> T) -> (T, Turn) {
        *self.turn() = given;
        (judge(), std::mem::take(&mut self.turn()))
    }

    fn turn(&self) -> MutexGuard<'_, Turn> {
        self.turn.lock().expect("no holder panics")
    }

    fn note(&self, subject: Subject<'_>) {
        let config = self.config();
        let is_earlier = config.stream_key.is_none();
        let did = match subject {
            Subject::Standing(did) => did,
            Subject::Agent(did) if is_earlier => did,
            _ => return,
        };
        // The standing of the ledger and its operator is in the policy stream.
        if !config.is_own(did) {
            let mut asked = self.asked.lock().expect("no holder panics");
            asked.all.insert(did.clone());
            asked.earlier.extend(is_earlier.then(|| did.clone()));
        }
    }
}

impl World for Excerpt {
    fn config(&self) -> &LedgerConfig {
        self.states.config()
    }

    fn any_state(&self, stream: StreamId) -> AnyState {
        self.states.any_state(stream)
    }

    fn secret(&self) -> &LedgerSecret {
        self.states.secret()
    }

    fn holds_every_session(&self) -> bool {
        self.turn().looked_at_other_session = true;
        false
    }

    fn linked(&self, _: Digest, _: usize) -> Vec<StreamId> {
        self.turn().asked_for_links = true;
        Vec::new()
    }

    fn is_erased(&self, did: &Did) -> bool {
        self.turn().erased.contains(did)
    }

    fn on_trust(&self, fact: PrivateFact<'_>) -> Option<bool> {
        // Format 1 disclosed all of these.
        self.config().stream_key?;
        let mut turn = self.turn();
        Some(match fact {
            PrivateFact::MayOpenSessions => true,
            PrivateFact::IsOfficerOf(party) => {
                let is_claimed = turn.acts_for.as_ref() == Some(party);
                turn.trusted_an_officer |= is_claimed;
                is_claimed
            }
            PrivateFact::KnewHigherVersion => {
                turn.asked_for_versions = true;
                turn.knew_higher_version
            }
        })
    }

    /// A subject that the bundle has no proof for gets an id that is not in the bundle.
    fn stream(&self, subject: Subject<'_>) -> StreamId {
        self.note(subject);
        let is_of_session = matches!(subject, Subject::Session(..) | Subject::Outcomes(..));
        let goes_on = |id: &StreamId| {
            self.config().stream_key.is_none() || is_of_session && !self.any_state(*id).is_empty()
        };
        let known = self
            .ids
            .earlier(subject)
            .filter(goes_on)
            .or_else(|| self.ids.current(subject).ok()?);
        known.unwrap_or_else(|| StreamId(Digest::of_bytes(subject.input().as_bytes()).0))
    }

    fn deal_hash(&self, identity: Digest, pair: &[&str]) -> Digest {
        let stated = self.deal.filter(|_| self.config().stream_key.is_some());
        stated.unwrap_or_else(|| self.states.deal_hash(identity, pair))
    }
}

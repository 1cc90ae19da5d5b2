//! The rules, run over deposits that nobody has signed and that nothing records.
//!
//! The rules read only whom a statement names as its signer. So a rehearsal signs with a key that
//! is nobody's, and holds no statement that a ledger would take.

use std::collections::{BTreeSet, HashMap};

use counterfoil_custody::Sessions;
use counterfoil_governance::{Fetched, Genesis, Policy};
use counterfoil_session::{
    AnyState, EnrolmentRule, Forecast, Keyring, LedgerConfig, Unrecorded, World,
};
use counterfoil_statement::{
    Did, Digest, Draft, Entry, EntryIndex, LedgerSecret, Protocol, Signer, Statement, StreamId,
    json::Raw,
};
use serde::Serialize;
use serde_json::Value;

use crate::{
    authenticate::{
        AuthError, Authenticated, assume_signed, authenticate_logged, of_ledger, stand_in,
    },
    decide::{decide, decide_genesis},
    evolve::evolve,
    memory::MemoryWorld,
    observation::Observation,
    observe::observe,
    parsed::Parsed,
    protocols::definition,
    state::State,
    take_up::next_due,
    versions::LATEST_RULES,
};

/// Reads an entry of the log that a rehearsal goes on from.
pub type Recorded<'a> = &'a dyn Fn(EntryIndex) -> Option<(Entry, Statement)>;

/// A world, and what some deposits would change in it.
pub struct Rehearsal<'a> {
    base: &'a dyn World,
    recorded: Recorded<'a>,
    /// That of `base`, once the ledger has risen to the latest rules, as it does before any entry.
    config: LedgerConfig,
    /// The size of the log.
    size: u64,
    time_ms: i64,
    states: HashMap<StreamId, State>,
    /// A party's statement is kept only if it waits.
    entries: Vec<(Entry, Option<Statement>)>,
    /// For an entry that waited, the one that took it up.
    taken_up: HashMap<EntryIndex, EntryIndex>,
}

/// Where a deposit would be.
#[derive(Debug, Clone, Copy)]
pub struct Rehearsed {
    index: EntryIndex,
    repeat: bool,
}

impl World for Rehearsal<'_> {
    fn config(&self) -> &LedgerConfig {
        &self.config
    }

    fn secret(&self) -> &LedgerSecret {
        self.base.secret()
    }

    fn holds_every_session(&self) -> bool {
        self.base.holds_every_session()
    }

    fn linked(&self, link: Digest, limit: usize) -> Vec<StreamId> {
        let is_linked =
            |state: &State| matches!(state, State::Session(it) if it.deal.links().contains(&link));
        let own = self.states.iter().filter(|(_, state)| is_linked(state));
        let all = own
            .map(|(key, _)| *key)
            .chain(self.base.linked(link, limit));
        BTreeSet::from_iter(all).into_iter().take(limit).collect()
    }

    fn any_state(&self, stream: StreamId) -> AnyState {
        let changed = self.states.get(&stream).cloned();
        changed.map_or_else(|| self.base.any_state(stream), Into::into)
    }
}

impl<'a> Rehearsal<'a> {
    pub fn new(base: &'a dyn World, size: u64, recorded: Recorded<'a>, time_ms: i64) -> Self {
        let config = LedgerConfig {
            rules: LATEST_RULES,
            stream_key: Some(base.secret().stream_key()),
            ..base.config().clone()
        };
        Self {
            base,
            recorded,
            config,
            size,
            time_ms,
            states: HashMap::new(),
            entries: Vec::new(),
            taken_up: HashMap::new(),
        }
    }

    /// Checks all that the ledger would of `signer`'s statement, but its signature.
    pub fn check(
        &self,
        signer: &Did,
        draft: &Draft<'_, impl Serialize + ?Sized>,
    ) -> Result<Authenticated, AuthError> {
        assume_signed(
            self,
            stand_in(signer, draft, &self.config.origin, self.time_ms)?,
        )
    }

    /// With all that the ledger would append in consequence.
    pub fn deposit(&mut self, authenticated: &Authenticated) -> Result<Rehearsed, Unrecorded> {
        let (index, repeat) = match self.append(authenticated) {
            Err(Unrecorded::Repeat(first)) => (first, true),
            appended => (appended?, false),
        };
        if !repeat && let Some((entry, _)) = self.entry(index) {
            while let Some(due) = self.next_take_up(entry.leaf.stream)
                && self.append(&due).is_ok()
            {}
        }
        Ok(Rehearsed { index, repeat })
    }

    /// As if the ledger had stated it. Nothing changes if the rules would not have it.
    pub fn state(&mut self, message: &Value) {
        if let Ok(stated) = self.check(&self.config.ledger, &of_ledger(message)) {
            let _ = self.append(&stated);
        }
    }

    /// By all the deposits so far. `None` if a repeated entry cannot be read.
    pub fn forecast(
        &self,
        Rehearsed {
            mut index,
            mut repeat,
        }: Rehearsed,
    ) -> Option<Forecast> {
        while let Some(later) = self.taken_up.get(&index) {
            (index, repeat) = (*later, false);
        }
        let forecast = Forecast::of(&self.entry(index)?.0, repeat);
        let session = forecast.session.and_then(|key| self.session(key));
        Some(Forecast {
            state: session.map(|it| it.state().to_string()),
            ..forecast
        })
    }

    fn entry(&self, index: EntryIndex) -> Option<(Entry, Option<Statement>)> {
        match index.0.checked_sub(self.size) {
            Some(own) => self.entries.get(own as usize).cloned(),
            None => (self.recorded)(index).map(|(entry, statement)| (entry, Some(statement))),
        }
    }

    fn next_take_up(&self, key: StreamId) -> Option<Authenticated> {
        next_due(self, key, self.time_ms, |early| {
            let statement = self.entry(early.entry)?.1?;
            let is_signed = early.entry.0 < self.size;
            if is_signed {
                authenticate_logged(self, statement, LATEST_RULES, Some(early.arrived.entry)).ok()
            } else {
                assume_signed(self, statement).ok()
            }
        })
    }

    fn append(&mut self, authenticated: &Authenticated) -> Result<EntryIndex, Unrecorded> {
        let decision = decide(self, authenticated, LATEST_RULES, self.time_ms, [0; 32])?;
        let index = EntryIndex(self.size + self.entries.len() as u64);
        let entry = Entry::new(index, decision.stream, 0, None, decision.ruling);
        let mut state = self
            .states
            .remove(&decision.stream)
            .unwrap_or_else(|| State::of(self.base, decision.stream));
        evolve(&mut state, authenticated, &entry)
            .expect("the rules can apply what they have decided");
        self.states.insert(decision.stream, state);
        self.taken_up
            .extend(entry.ruling.taken_up.map(|waited| (waited, index)));
        let consequences = observe(self, authenticated, &entry);
        let is_kept = entry.ruling.waiting || entry.ruling.signer == self.config.ledger;
        let mut kept = is_kept.then(|| authenticated.statement.clone());
        kept.iter_mut().for_each(Statement::shrink);
        self.entries.push((entry, kept));
        consequences.iter().for_each(|message| self.state(message));
        Ok(index)
    }
}

/// For whoever has no ledger at hand: a new one that is open to all, and knows only `document`.
pub fn world_of(document: Option<&Value>) -> MemoryWorld {
    let (origin, ledger) = (
        "rehearsal.invalid",
        Signer::from_seed([0; 32]).did().clone(),
    );
    let genesis = Observation::Genesis(Box::new(Genesis {
        origin: origin.into(),
        operator: ledger.clone(),
        ledger: ledger.clone(),
        log_key: String::new(),
        policy: Policy {
            enrolment: EnrolmentRule::Open,
            ..Policy::default()
        },
        stream_key: Some(LedgerSecret::nobodys().stream_key()),
        stream_salt: None,
    }));
    let found = || {
        let parsed =
            Parsed::new(stand_in(&ledger, &of_ledger(&genesis.to_value()), origin, 0).ok()?);
        let decision = decide_genesis(&parsed, LATEST_RULES, 0, [0; 32])?;
        MemoryWorld::new(
            &parsed,
            &Entry::new(EntryIndex(0), decision.stream, 0, None, decision.ruling),
            LedgerSecret::nobodys(),
        )
        .ok()
    };
    let mut world = found().expect("the genesis is well formed");
    let mut rehearsal = Rehearsal::new(&world, 1, &|_| None, 0);
    if let Some(did) = document.and_then(|it| it["id"].as_str()?.parse().ok()) {
        let document = document.map(Raw::new);
        rehearsal.state(&Observation::Fetched(Fetched { did, document }).to_value());
    }
    for (entry, statement) in rehearsal.entries {
        let statement = statement.expect("the ledger's own are kept");
        world
            .evolve(&Parsed::new(statement), &entry)
            .expect("it was applied before");
    }
    world
}

/// Whose valid signature a message of a deal carries as its author's.
pub fn signed_by(world: &dyn World, protocol: Protocol, message: &Value) -> Option<Did> {
    let event = (definition(protocol)?.parse)(message).ok()?;
    let signatures = event.admit(message, &mut Keyring::new(world, LATEST_RULES));
    Some(signatures.author?.ok()?.kid.did().clone())
}

//! Puts work in order: for each statement it decides, chains, evolves the state, and appends what
//! the ledger must say in consequence. Nothing here is durable until the committer has the batch.

mod time;
mod upgrade;

use std::{mem, sync::Arc};

use counterfoil_folder::outside::OrderNote;
use counterfoil_rules::{
    Authenticated, Decision, Observation, authenticate_under, decide, next_take_up, observe,
    rules_for, sign_own,
};
use counterfoil_session::{Unrecorded, World};
use counterfoil_statement::{EntryIndex, LedgerSecret, Ruling, SessionKey, Signer, json};
use rayon::prelude::*;
use serde_json::Value;

use crate::{
    Declined, Error, Halt, Store, StoredEntry,
    answer::Placed,
    clock::LogClock,
    committer::Decided,
    erasure::{Decoded, erasure_in},
    indexes::nonces::{Found, Nonce, Used},
    metrics::Metrics,
    pipeline::{Handed, Pipeline},
    projections::Projections,
    projector::Projector,
    queue::{Prepared, Task, Ticket, Work},
};

/// Past this many entries a batch is closed, so that its first statement does not wait long.
const BATCH_ENTRIES: usize = 1_000;

/// A statement is placed or declined, unless the whole log must stop.
type Placing = Result<Result<Placed, Declined>, Halt>;

pub(crate) struct Sequencer {
    pub pipeline: Pipeline,
    pub store: Arc<Store>,
    pub projections: Arc<Projections>,
    pub metrics: Metrics,
    pub projector: Projector,
    pub signer: Signer,
    pub clock: Arc<LogClock>,
    /// What the next entry is dated.
    pub time_ms: i64,
    /// The version of the rules to rise to.
    pub rules: u32,
    /// Whether the log is known to have risen to them, and to have no stream left to carry over.
    pub is_upgraded: bool,
    pub batch: OpenBatch,
}

#[derive(Default)]
pub(crate) struct OpenBatch {
    entries: Vec<StoredEntry>,
    /// Whether it holds an erasure or a command for one, and whether it holds anything else.
    has_erasures: bool,
    has_others: bool,
    orders: Vec<OrderNote>,
    pub ticket: Ticket,
}

impl Sequencer {
    pub fn is_full(&self) -> bool {
        self.batch.entries.len() >= BATCH_ENTRIES || self.projector.is_batch_heavy()
    }

    pub fn place(&mut self, work: Work) -> Placing {
        if let Some(Err(declined)) = work.statement().map(|it| self.confirm_clock(it)) {
            return Ok(Err(declined));
        }
        self.state_downtime()?;
        self.upgrade()?;
        let placed = match work {
            Work::Statement(prepared) => self.deposit(&prepared),
            Work::Observation(observe) => match observe(&self.projector, self.time_ms) {
                Some(observation) => self.append_own(observation.to_value()),
                None => Ok(Err(Declined::Moot(None))),
            },
        };
        self.projector.fault.check()?;
        placed
    }

    /// Records a statement, and then each early message that could go no further without it.
    fn deposit(&mut self, prepared: &Prepared) -> Placing {
        let placed = self.record(prepared, prepared.nonce, prepared.found)?;
        if let Ok(Placed::New(entry)) = &placed {
            while let Some(early) = self.next_take_up(entry.leaf.stream)? {
                if !matches!(self.record_own(&early)?, Ok(Placed::New(_))) {
                    tracing::error!(index = entry.index.0, "an early message was not taken up");
                    break;
                }
            }
        }
        Ok(placed)
    }

    fn next_take_up(&mut self, key: SessionKey) -> Result<Option<Authenticated>, Halt> {
        let (world, batch, mut committed) = (&self.projector, &self.batch.entries, Ok(()));
        let early = next_take_up(world, key, self.time_ms, |index| {
            let decoded = match batch.binary_search_by_key(&index, |it| it.index) {
                Ok(at) => batch[at].decode(),
                Err(_) => {
                    // It may be in the batch that is under way.
                    if committed.is_ok() && index.0 >= self.projections.checkpoint().head().size {
                        committed = self.pipeline.committer().map(drop);
                    }
                    self.store.latest().entry(index).and_then(|it| it.decode())
                }
            };
            world
                .fault
                .or_default(decoded.map(|(_, statement)| Some(statement)))
        });
        committed.map(|()| early)
    }

    /// For a statement that did not come through the queue.
    fn record_own(&mut self, authenticated: &Authenticated) -> Placing {
        let nonce = Nonce::of(self.projector.index_key(), &authenticated.statement);
        self.record(authenticated, nonce, None)
    }

    /// `found` is an earlier look-up of its nonce.
    fn record(
        &mut self,
        authenticated: &Authenticated,
        nonce: Nonce,
        found: Option<Found>,
    ) -> Placing {
        // An erasure finds what it takes in the store, so all that came before must be there.
        let erases = counterfoil_rules::erases(&self.projector, authenticated);
        if erases && (self.batch.has_others || self.batch.entries.is_empty()) {
            self.settle()?;
        }
        let world = &self.projector;
        let (rules, checks, again);
        (rules, checks) = (rules_for(world, authenticated), authenticated.checks());
        let authenticated = if checks.rules == rules && checks.is_current(world) {
            authenticated
        } else {
            again = match authenticate_under(world, authenticated.statement.clone(), rules) {
                Ok(authenticated) => authenticated,
                Err(error) => return Ok(Err(Declined::Unauthentic(error))),
            };
            &again
        };
        match world.nonces.find(self.store.latest(), &nonce.key, found)? {
            Found::Used(_) if authenticated.taken_up().is_some() => {}
            Found::Used(Used(index, input)) if input == nonce.input => {
                return Ok(Ok(Placed::Repeat(index)));
            }
            Found::Used(_) => return Ok(Err(Declined::JtiReused)),
            Found::Free(_) => {}
        }
        let Decision { stream, ruling } = match decide(
            world,
            authenticated,
            rules,
            self.time_ms,
            Ruling::fresh_salt(),
        ) {
            Ok(decision) => decision,
            Err(Unrecorded::Repeat(index)) => return Ok(Ok(Placed::Repeat(index))),
            Err(other) => return Ok(Err(Declined::Rules(other))),
        };
        if !ruling.accepted() && ruling.signer == *self.signer.did() {
            return Ok(Err(Declined::Moot(ruling.findings.into_iter().next())));
        }
        let entry = self.projector.chain(stream, ruling)?;
        self.batch.has_others |= !(erases && entry.ruling.accepted());
        self.batch.has_erasures |= erases;
        self.clock.note_entry(self.time_ms);
        let order = OrderNote::of(self.projector.config(), &entry, authenticated);
        self.batch.orders.extend(order);
        self.projector
            .forget(&entry, authenticated, &mut self.batch.entries)?;
        let before = self.projector.apply(&entry, authenticated, Some(nonce))?;
        self.batch
            .entries
            .push(StoredEntry::new(&entry, before, &authenticated.statement));
        for message in observe(&self.projector, authenticated, &entry) {
            if let Err(declined) = self.append_own(message)? {
                tracing::error!(%declined, index = entry.index.0, "an observation was not recorded");
            }
        }
        Ok(Ok(Placed::New(entry.into())))
    }

    /// The ledger's own statements are decided as anyone's.
    fn append_own(&mut self, message: Value) -> Placing {
        match sign_own(&self.projector, &self.signer, self.time_ms, message) {
            Ok(authenticated) => self.record_own(&authenticated),
            Err(error) => Ok(Err(Declined::Unauthentic(error))),
        }
    }

    /// Ends the batch so far. Its commit is to answer `done`.
    pub fn close(&mut self, done: Vec<Task>) -> Result<Handed, Error> {
        let batch = mem::take(&mut self.batch);
        let decided = Decided {
            entries: batch.entries,
            sealed: self.projector.seal()?,
            config: self.projector.shared_config().clone(),
            has_erasures: batch.has_erasures,
            orders: batch.orders,
        };
        self.projector.release(self.projections.written());
        (self.metrics.stream_ids).inc_by(LedgerSecret::take_evaluations());
        self.metrics.parsed_bytes.inc_by(json::take_parsed());
        Ok((decided, batch.ticket, done))
    }

    /// Returns once the batch so far is committed.
    pub fn commit(&mut self, done: Vec<Task>) -> Result<(), Halt> {
        let handed = self.close(done)?;
        self.pipeline.commit(handed)
    }

    /// Returns once the store has all that was decided, and its projections.
    fn settle(&mut self) -> Result<(), Halt> {
        self.commit(Vec::new())?;
        self.projections.settle()?;
        self.projector.release(self.projections.written());
        Ok(())
    }

    /// Before anything is served: erases what the log had erased after the copy that this folder
    /// comes from, whatever its state or holds are here. A crash leaves it owed to the next start.
    pub fn repeat_erasures(&mut self) -> Result<(), Halt> {
        let owed = match &self.pipeline.committer()?.outside {
            Some(outside) if outside.is_running() => outside.owed()?,
            _ => return Ok(()),
        };
        for erasure in owed {
            self.read_clock();
            let Some(again) = erasure?.again(&self.projector) else {
                continue;
            };
            // Not through `place`: a rise of the rules would become the cause that the next one names.
            self.append_own(Observation::Erasure(again.into()).to_value())?
                .map_err(|cause| Error::Unfit(format!("an erasure cannot be repeated: {cause}")))?;
            if self.is_full() {
                self.settle()?;
            }
        }
        self.projector.fault.check()?;
        self.settle()?;
        let (head, mut committer) = (
            self.projections.checkpoint().head(),
            self.pipeline.committer()?,
        );
        Ok(committer
            .outside
            .as_mut()
            .map_or(Ok(()), |it| it.settle(head))?)
    }

    /// Does with another node's entries what that node did after deciding them.
    pub fn adopt(&mut self, entries: Vec<StoredEntry>) -> Result<(), Error> {
        let decode = |stored: &StoredEntry| stored.remains().map(Decoded::from);
        let all: Result<Vec<_>, _> = entries.par_iter().with_min_len(32).map(decode).collect();
        let (projector, batch) = (&mut self.projector, &mut self.batch.entries);
        for (decoded, stored) in all?.into_iter().zip(entries) {
            match decoded {
                Decoded::Whole(entry, parsed) => {
                    self.time_ms = self.time_ms.max(entry.ruling.time_ms);
                    self.clock.vouch(entry.ruling.time_ms);
                    self.clock.note_entry(entry.ruling.time_ms);
                    if erasure_in(&entry, &parsed).is_some() {
                        self.projections.settle()?;
                        self.batch.has_erasures = true;
                    }
                    projector.forget(&entry, &parsed, batch)?;
                    projector.apply(&entry, &parsed, None)?
                }
                // An erasure in the same batch has taken its body.
                Decoded::Erased(erased) => projector.apply_erased(&erased)?,
            };
            batch.push(stored);
        }
        Ok(())
    }

    /// After a commit that failed, memory is ahead of the store. This goes back to the store.
    pub fn discard_batch(&mut self) -> Result<(), Error> {
        self.projections.settle()?;
        let (size, nonces) = (self.projections.written(), self.projections.nonces.clone());
        nonces.clear();
        let secret = self.projector.secret.clone();
        self.projector = Projector::new(self.store.clone(), secret, nonces, size)?;
        let (last, _) = self.store.latest().entry(EntryIndex(size - 1))?.decode()?;
        self.clock.note_entry(last.ruling.time_ms);
        (self.batch, self.is_upgraded) = (OpenBatch::default(), false);
        Ok(())
    }
}

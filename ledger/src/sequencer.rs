//! Puts work in order: for each statement it decides, chains, evolves the state, and appends what
//! the ledger must say in consequence. Nothing here is durable until the committer has the batch.

mod time;
mod upgrade;

use std::{mem, sync::Arc};

use counterfoil_rules::{
    Authenticated, Decision, LATEST_RULES, Observation, authenticate_under, decide, next_take_up,
    observe, rules_for,
};
use counterfoil_session::{Unrecorded, World};
use counterfoil_statement::{EntryIndex, Protocol, Ruling, SessionKey, Signer, Statement};
use rayon::prelude::*;
use serde_json::Value;

use crate::{
    Declined, Error, Halt, StoredEntry, View, answer::Placed, clock::LogClock,
    committer::Committer, erasure::Decoded, indexes::nonces::Nonce, outside::OrderNote,
    projector::Projector, queue::Work,
};

/// Past this many entries a batch is closed, so that its first statement does not wait long.
const BATCH_ENTRIES: usize = 1_000;

/// A statement is placed or declined, unless the whole log must stop.
type Placing = Result<Result<Placed, Declined>, Halt>;

pub(crate) struct Sequencer {
    pub committer: Committer,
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
            Work::Statement(authenticated) => self.deposit(*authenticated),
            Work::Observation(observe) => match observe(&self.projector, self.time_ms) {
                Some(observation) => self.append_own(&observation.to_value()),
                None => Ok(Err(Declined::Moot(None))),
            },
        };
        self.projector.fault.check()?;
        placed
    }

    /// Records a statement, and then each early message that could go no further without it.
    fn deposit(&mut self, authenticated: Authenticated) -> Placing {
        let placed = self.record(authenticated)?;
        if let Ok(Placed::New(entry)) = &placed {
            while let Some(early) = self.next_take_up(entry.leaf.stream) {
                if !matches!(self.record(early)?, Ok(Placed::New(_))) {
                    tracing::error!(index = entry.index.0, "an early message was not taken up");
                    break;
                }
            }
        }
        Ok(placed)
    }

    fn next_take_up(&self, key: SessionKey) -> Option<Authenticated> {
        let (world, batch) = (&self.projector, &self.batch.entries);
        next_take_up(world, key, self.time_ms, |index| {
            let decoded = match batch.binary_search_by_key(&index, |it| it.index) {
                Ok(at) => batch[at].decode(),
                Err(_) => (self.committer.store.latest().entry(index)).and_then(|it| it.decode()),
            };
            world
                .fault
                .or_default(decoded.map(|(_, statement)| Some(statement)))
        })
    }

    fn record(&mut self, mut authenticated: Authenticated) -> Placing {
        // An erasure finds what it takes in the store, so all that came before must be there.
        let erases = counterfoil_rules::erases(&self.projector, &authenticated);
        if erases && self.batch.has_others {
            self.commit()?;
        }
        let world = &self.projector;
        let rules = rules_for(world, &authenticated);
        let checks = authenticated.checks();
        if checks.rules != rules || !checks.is_current(world) {
            let statement = authenticated.into_parsed().statement;
            authenticated = match authenticate_under(world, statement, rules) {
                Ok(authenticated) => authenticated,
                Err(error) => return Ok(Err(Declined::Unauthentic(error))),
            };
        }
        match world.used(Nonce::of(world.index_key(), &authenticated.statement))? {
            Some(_) if authenticated.taken_up().is_some() => {}
            Some((index, true)) => return Ok(Ok(Placed::Repeat(index))),
            Some((_, false)) => return Ok(Err(Declined::JtiReused)),
            None => {}
        }
        let Decision { stream, ruling } = match decide(
            world,
            &authenticated,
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
        let order = OrderNote::of(self.projector.config(), &entry, &authenticated);
        self.batch.orders.extend(order);
        self.projector
            .forget(&entry, &authenticated, &mut self.batch.entries)?;
        let before = self.projector.apply(&entry, &authenticated)?;
        self.batch
            .entries
            .push(StoredEntry::new(&entry, before, &authenticated.statement));
        for message in observe(&self.projector, &authenticated, &entry) {
            if let Err(declined) = self.append_own(&message)? {
                tracing::error!(%declined, index = entry.index.0, "an observation was not recorded");
            }
        }
        Ok(Ok(Placed::New(entry.into())))
    }

    /// The ledger's own statements take the same way as anyone's.
    fn append_own(&mut self, message: &Value) -> Placing {
        let origin = &self.projector.config().origin;
        let jws = Statement::sign(
            &self.signer,
            origin,
            self.time_ms / 1000,
            Protocol::Ledger,
            None,
            message,
        );
        let authenticated = Statement::parse(&jws).map_err(Into::into);
        match authenticated
            .and_then(|statement| authenticate_under(&self.projector, statement, LATEST_RULES))
        {
            Ok(authenticated) => self.record(authenticated),
            Err(error) => Ok(Err(Declined::Unauthentic(error))),
        }
    }

    /// Hands the batch so far to the committer.
    pub fn commit(&mut self) -> Result<Arc<View>, Halt> {
        if self.batch.entries.is_empty() {
            return Ok(self.committer.view());
        }
        let batch = mem::take(&mut self.batch);
        (self.committer).commit(
            &mut self.projector,
            batch.entries,
            batch.has_erasures,
            &batch.orders,
        )
    }

    /// Before anything is served: erases what the log had erased after the copy that this folder
    /// comes from, whatever its state or holds are here. A crash leaves it owed to the next start.
    pub fn repeat_erasures(&mut self) -> Result<(), Halt> {
        let Some(outside) = self.committer.outside.as_ref().filter(|it| it.is_running()) else {
            return Ok(());
        };
        for erasure in outside.owed()? {
            self.read_clock();
            let Some(again) = erasure?.again(&self.projector) else {
                continue;
            };
            // Not through `place`: a rise of the rules would become the cause that the next one names.
            self.append_own(&Observation::Erasure(again.into()).to_value())?
                .map_err(|cause| Error::Unfit(format!("an erasure cannot be repeated: {cause}")))?;
            if self.is_full() {
                self.commit()?;
            }
        }
        self.projector.fault.check()?;
        let (head, outside) = (self.commit()?.head(), &mut self.committer.outside);
        Ok(outside.as_mut().map_or(Ok(()), |it| it.settle(head))?)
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
                    projector.forget(&entry, &parsed, batch)?;
                    projector.apply(&entry, &parsed)?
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
        let (store, rows) = (self.committer.store.clone(), self.committer.store.latest());
        let secret = self.projector.secret.clone();
        self.projector = Projector::new(store, secret, rows.frontier()?, Some(rows.config()?));
        let (last, _) = rows
            .entry(EntryIndex(self.projector.head().size - 1))?
            .decode()?;
        self.clock.note_entry(last.ruling.time_ms);
        (self.batch, self.is_upgraded) = (OpenBatch::default(), false);
        Ok(())
    }
}

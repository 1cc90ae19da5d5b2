//! The writer's thread on a node. It follows the log topic, and takes jobs while the newest claim
//! there is its own.

use std::{
    path::PathBuf,
    sync::{Arc, atomic::Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use counterfoil_ledger::{
    Error, Halt, StoredEntry,
    replica::{Leader, Writer, staged_key},
};
use parking_lot::Mutex;

use crate::{
    ClusterConfig, Node,
    commit::KafkaLog,
    copy::mark_for_copying,
    election::Election,
    error::lacks_key,
    reader::{Event, ReadBatch},
    wire::{Claim, Record, Term},
};

/// The longest wait for a record or a job, before the other is looked for.
const POLL: Duration = Duration::from_millis(20);
const ELECTION_PAUSE: Duration = Duration::from_millis(100);
/// Between claims, and after losing the lead: a node that wakes from a pause still thinks that it
/// is chosen, until its next heartbeat.
const CLAIM_PAUSE: Duration = Duration::from_secs(1);
/// Between two looks for a key that the operator has yet to bring.
const KEY_PAUSE: Duration = Duration::from_millis(250);

pub(crate) struct WriterLoop {
    pub config: ClusterConfig,
    pub folder: PathBuf,
    pub node: Arc<Node>,
    pub log: Arc<Mutex<KafkaLog>>,
    /// Kafka compacts a segment only once a later write has closed it, so one comes this often.
    pub tick: Duration,
}

impl WriterLoop {
    pub fn run(self, mut writer: Writer<'_>) -> Result<(), Halt> {
        let ended = self.serve(&mut writer);
        self.node.announce(Leader::default(), 0);
        if let Err(halt) = &ended {
            *self.node.fault.lock() = Some(halt.to_string());
        }
        ended.and_then(|()| writer.finish())
    }

    fn serve(&self, writer: &mut Writer<'_>) -> Result<(), Halt> {
        let (mut election, mut chosen, mut given_up) = (None, false, 0);
        let now = Instant::now();
        let (mut next_look, mut next_claim, mut next_tick) = (now, now, now + self.tick);
        loop {
            let wait = if self.lead(given_up).is_me {
                Duration::ZERO
            } else {
                POLL
            };
            let event = self.log.lock().reader.next(Instant::now() + wait)?;
            let followed = event.is_some();
            if let Some(Event::Batch(read)) = event {
                let entries = self.unpack(writer, &read)?;
                // The old key must not sign this tree, and a node without the new must not be chosen.
                while self.lacks_key_for(&entries)? {
                    (election, chosen) = (None, false);
                    thread::sleep(KEY_PAUSE);
                    if !writer.refuse_jobs()? {
                        return Ok(());
                    }
                }
                self.log.lock().read = Some(read);
                self.or_fault(writer.append(entries))?;
            }
            let (lead, now) = (self.lead(given_up), Instant::now());
            let reached = self.log.lock().reader.reached();
            self.node.announce(lead.clone(), reached);

            // A node that cannot read its own claim would only keep the others from writing.
            if self.node.resigned.load(Relaxed) || self.log.lock().reader.is_stuck() {
                (election, chosen) = (None, false);
            } else if now >= next_look && self.node.url.get().is_some() {
                let election = match &mut election {
                    Some(election) => election,
                    none => none.insert(Election::enter(
                        &self.config,
                        &self.node.publisher.reporter,
                    )?),
                };
                (chosen, next_look) = (election.is_won()?, now + ELECTION_PAUSE);
            }
            if lead.is_me {
                next_claim = now + CLAIM_PAUSE;
            } else {
                if (chosen || self.node.insists.load(Relaxed)) && now >= next_claim {
                    next_claim = now + CLAIM_PAUSE;
                    self.claim();
                }
                match writer.refuse_jobs()? {
                    true => continue,
                    false => return Ok(()),
                }
            }
            if followed {
                continue;
            }
            let turn = match now >= next_tick {
                true => {
                    next_tick = now + self.tick;
                    writer.append(Vec::new()).map(|()| true)
                }
                false => writer.write_batch(POLL),
            };
            match self.or_fault(turn) {
                // It writes no more in this term. If its batch counts after all, it is read like
                // any other; if it has not arrived by the next claim, it never counts.
                Err(why @ (Halt::Superseded | Halt::Uncertain(_))) => {
                    tracing::warn!(%why, "this node has stopped being the writer");
                    (given_up, next_claim) = (lead.term, Instant::now() + CLAIM_PAUSE);
                    writer.discard_batch()?;
                }
                Ok(true) => {}
                ended => return ended.map(drop),
            }
        }
    }

    fn lead(&self, given_up: Term) -> Leader {
        let log = self.log.lock();
        let (at, me) = (log.reader.position(), log.reader.node);
        let own = at.claim.node == me;
        Leader {
            term: at.term,
            is_me: own && at.term > given_up,
            url: at.claim.url.clone().filter(|_| !own),
        }
    }

    fn claim(&self) {
        let log = self.log.lock();
        log.publisher.post(&Record::Claim(Claim {
            node: log.reader.node,
            url: self.node.url.get().cloned(),
        }));
    }

    /// A fault that the seam could only report as a failed commit outranks that failure.
    fn or_fault<T>(&self, result: Result<T, Halt>) -> Result<T, Halt> {
        let fault = self.log.lock().fault.take();
        fault.map_or(result, |fault| Err(fault.into()))
    }

    fn unpack(&self, writer: &Writer<'_>, read: &ReadBatch) -> Result<Vec<StoredEntry>, Error> {
        if !read.is_whole() {
            mark_for_copying(writer.store())?;
            return Err(Error::BehindErasure);
        }
        read.unpack(&self.log.lock().exhibits)
    }

    /// Whether `entries` announce a key that this folder lacks. The node's fault says so meanwhile.
    fn lacks_key_for(&self, entries: &[StoredEntry]) -> Result<bool, Error> {
        for entry in entries {
            let Some(key) = entry.announced_key()? else {
                continue;
            };
            let is_staged = staged_key(&self.folder, key.origin()).is_ok_and(|it| it == key);
            let why = (!is_staged).then(|| lacks_key(&self.folder, &key).to_string());
            let before = std::mem::replace(&mut *self.node.fault.lock(), why.clone());
            match (before, why) {
                (None, Some(why)) => tracing::error!(why, "this node waits for the log's new key"),
                (_, None) => tracing::info!(%key, "the log has a new key"),
                _ => {}
            }
            return Ok(!is_staged);
        }
        Ok(false)
    }
}

//! The writer's thread on a node. It follows the log topic, and takes jobs while the newest claim
//! there is its own.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use counterfoil_ledger::{
    Error, Halt,
    replica::{Leader, Writer},
};
use parking_lot::Mutex;

use crate::{
    ClusterConfig, Node,
    commit::KafkaLog,
    copy::mark_for_copying,
    election::Election,
    reader::Event,
    wire::{Claim, Record, Term},
};

/// The longest wait for a record or a job, before the other is looked for.
const POLL: Duration = Duration::from_millis(20);
const ELECTION_PAUSE: Duration = Duration::from_millis(100);
/// Between claims, and after losing the lead: a node that wakes from a pause still thinks that it
/// is chosen, until its next heartbeat.
const CLAIM_PAUSE: Duration = Duration::from_secs(1);

pub(crate) struct WriterLoop {
    pub config: ClusterConfig,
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
            let _ = self.node.fault.set(halt.to_string());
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
            let followed = self.follow(writer, wait)?;
            let (lead, now) = (self.lead(given_up), Instant::now());
            let reached = self.log.lock().reader.reached();
            self.node.announce(lead.clone(), reached);

            if self.node.resigned.load(Relaxed) {
                (election, chosen) = (None, false);
            } else if now >= next_look && self.node.url.get().is_some() {
                let election = match &mut election {
                    Some(election) => election,
                    none => none.insert(Election::enter(&self.config)?),
                };
                (chosen, next_look) = (election.is_won()?, now + ELECTION_PAUSE);
            }
            if lead.is_me {
                next_claim = now + CLAIM_PAUSE;
            } else {
                if chosen && now >= next_claim {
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

    /// Takes in the next event, and says whether there was one.
    fn follow(&self, writer: &mut Writer<'_>, wait: Duration) -> Result<bool, Halt> {
        let event = self.log.lock().reader.next(Instant::now() + wait)?;
        let Some(Event::Batch(read)) = event else {
            return Ok(event.is_some());
        };
        if !read.is_whole() {
            mark_for_copying(writer.store())?;
            return Err(Error::Unfit(
                "this node fell behind an erasure that Kafka has compacted; its next start catches up"
                    .into(),
            )
            .into());
        }
        let entries = read.unpack(&self.log.lock().exhibits)?;
        self.log.lock().read = Some(read);
        self.or_fault(writer.append(entries)).map(|()| true)
    }
}

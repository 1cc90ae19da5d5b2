//! The task that fills the outbox and empties it. Each address has at most one attempt under way,
//! in a task of its own, so a slow receiver keeps only itself waiting.

use std::{collections::HashMap, sync::Arc, time::Duration};

use counterfoil_deadlines::EventKind;
use counterfoil_ledger::Error;
use counterfoil_outbound::Backoff;
use counterfoil_session::time::DAY_MS;
use prometheus::{IntCounterVec, IntGauge, Opts};
use tokio::{
    task::{self, JoinError, JoinSet},
    time::{Instant, MissedTickBehavior, interval, sleep},
};

use crate::{
    courier::{Attempt, Courier, blocking},
    outbox::{Channel, Medium, Outbox, Queue, Topic},
    scan::{PAGE, scan},
};

const SCAN_PAUSE: Duration = Duration::from_secs(1);
/// After a failure.
const LONGEST_WAIT: Duration = Duration::from_secs(900);
/// An address that has taken nothing for this long loses what waits for it. No period is longer.
const GIVE_UP_MS: i64 = 35 * DAY_MS;

/// Attempts under way. Mail servers limit the connections of one client.
fn most_at_once(by: Medium) -> usize {
    match by {
        Medium::Email => 8,
        Medium::Webhook => 128,
    }
}

#[derive(Clone)]
struct Metrics {
    delivered: IntCounterVec,
    failed: IntCounterVec,
    waiting: IntGauge,
}

struct Dispatcher {
    courier: Arc<Courier>,
    metrics: Metrics,
    outbox: Outbox,
    is_saved: bool,
    /// Rows that a restart would read again.
    unsaved_rows: usize,
    /// The channels that must wait, each with its failures in a row.
    resting: HashMap<Channel, (Backoff, Instant)>,
    attempts: JoinSet<Attempt>,
    under_way: HashMap<Channel, (task::Id, Queue)>,
}

/// Sends notices for as long as, and whenever, this node is the writer.
pub fn dispatch(courier: Arc<Courier>) -> impl Future<Output = ()> {
    let ledger = &courier.ledger;
    let counter = |name, help| {
        let counter = ledger.register(IntCounterVec::new(Opts::new(name, help), &["medium"]));
        for medium in Medium::BOTH {
            counter.with_label_values(&[medium.name()]);
        }
        counter
    };
    let metrics = Metrics {
        delivered: counter(
            "counterfoil_notice_deliveries_total",
            "Messages of notices that were taken.",
        ),
        failed: counter(
            "counterfoil_notice_failures_total",
            "Attempts to deliver notices that failed.",
        ),
        waiting: ledger.register(IntGauge::new(
            "counterfoil_notices_waiting",
            "Notices in the outbox.",
        )),
    };
    let role = ledger.role().clone();
    role.while_writer(move || run(courier.clone(), metrics.clone()))
}

async fn run(courier: Arc<Courier>, metrics: Metrics) {
    let mut outbox = loop {
        let files = courier.ledger.side_files();
        match blocking(move || Outbox::read(&files)).await {
            Ok(outbox) => break outbox,
            Err(cause) => tracing::error!(%cause, "the outbox of notices cannot be read"),
        }
        sleep(60 * SCAN_PAUSE).await;
    };
    // The file may be of a longer log than one that has been restored.
    let size = courier.ledger.checkpoint().head().size;
    outbox.position.next = outbox.position.next.min(size);
    let dispatcher = Dispatcher {
        courier,
        metrics,
        outbox,
        is_saved: true,
        unsaved_rows: 0,
        resting: HashMap::new(),
        attempts: JoinSet::new(),
        under_way: HashMap::new(),
    };
    dispatcher.run().await;
}

impl Dispatcher {
    async fn run(mut self) {
        let mut scans = interval(SCAN_PAUSE);
        scans.set_missed_tick_behavior(MissedTickBehavior::Delay);
        // A ledger that has stopped writing may be behind another copy of itself.
        while self.courier.ledger.is_writing() {
            tokio::select! {
                _ = scans.tick() => {
                    if let Err(cause) = self.scan().await {
                        tracing::error!(%cause, "notices could not be looked for");
                    }
                }
                Some(ended) = self.attempts.join_next_with_id() => self.settle(ended),
            }
            while let Some(ended) = self.attempts.try_join_next_with_id() {
                self.settle(ended);
            }
            // The position and the queues are saved as one, so a crash before this only repeats notices.
            self.save().await;
            self.start_attempts();
        }
    }

    async fn scan(&mut self) -> Result<(), Error> {
        let (ledger, position) = (&self.courier.ledger, self.outbox.position);
        let (view, now_ms) = (ledger.recent_view(), ledger.log_time_ms());
        let found = blocking(move || scan(&view, position, now_ms)).await?;
        self.outbox.position = found.position;
        self.unsaved_rows += found.rows;
        self.is_saved &= self.unsaved_rows < PAGE;
        for (channel, topic) in found.topics {
            if !self.courier.serves(channel.by) {
                continue;
            }
            self.outbox.add(channel, topic, now_ms);
            self.is_saved = false;
            // A new address does not answer for the failures of the old one.
            if let Topic::Event(_, EventKind::Contact, _) = topic {
                self.resting.remove(&channel);
                self.outbox.remove(channel, &Queue::default(), now_ms);
            }
        }
        self.courier.forget_idle_receivers();
        Ok(())
    }

    async fn save(&mut self) {
        if !self.is_saved {
            let (files, write) = (self.courier.ledger.side_files(), self.outbox.writer());
            if let Err(cause) = blocking(move || write(&files)).await {
                tracing::error!(%cause, "the outbox was not saved, so a restart will repeat notices");
            }
            (self.is_saved, self.unsaved_rows) = (true, 0);
        }
        let waiting: u64 = self.outbox.queues.values().map(Queue::count).sum();
        self.metrics.waiting.set(waiting as i64);
    }

    /// Those that have failed least go first, so dead receivers cannot take every place.
    fn start_attempts(&mut self) {
        let now = Instant::now();
        let ready = self.outbox.queues.iter().filter_map(|(&channel, queue)| {
            let rest = self.resting.get(&channel).copied();
            let (backoff, until) = rest.unwrap_or((Backoff::default(), now));
            let is_ready = until <= now && !self.under_way.contains_key(&channel);
            is_ready.then_some(((backoff.failures, queue.since_ms), channel, queue))
        });
        let mut ready = Vec::from_iter(ready);
        ready.sort_by_key(|&(rank, ..)| rank);
        for by in Medium::BOTH {
            let busy = self.under_way.keys().filter(|it| it.by == by).count();
            let waiting = ready.iter().filter(|(_, it, _)| it.by == by);
            for &(_, channel, queue) in waiting.take(most_at_once(by) - busy) {
                let attempt = self.courier.clone().attempt(channel, queue.clone());
                let id = self.attempts.spawn(attempt).id();
                self.under_way.insert(channel, (id, queue.clone()));
            }
        }
    }

    fn settle(&mut self, ended: Result<(task::Id, Attempt), JoinError>) {
        let (id, attempt) = ended.unwrap_or_else(|it| (it.id(), Attempt::Postponed(LONGEST_WAIT)));
        let Some((channel, (_, sent))) = self.under_way.extract_if(|_, it| it.0 == id).next()
        else {
            return;
        };
        let (medium, now_ms) = (channel.by.name(), self.courier.ledger.log_time_ms());
        let (mut backoff, _) = self.resting.remove(&channel).unzip();
        let backoff = backoff.get_or_insert_default();
        let wait = match attempt {
            Attempt::Delivered => {
                self.metrics.delivered.with_label_values(&[medium]).inc();
                None
            }
            Attempt::Needless => None,
            Attempt::Postponed(wait) => Some(wait),
            Attempt::Failed(failure) => {
                self.metrics.failed.with_label_values(&[medium]).inc();
                let problem = Some(failure.reason);
                if let Some(queue) = self.outbox.queues.get_mut(&channel)
                    && queue.problem != problem
                {
                    tracing::warn!(medium, cause = failure.cause, "notices were not delivered");
                    (queue.problem, self.is_saved) = (problem, false);
                }
                // Downtime is no fault of the receiver's, so one failure after it is not enough.
                let wait = backoff.fail(LONGEST_WAIT);
                (wait < LONGEST_WAIT || now_ms < sent.since_ms + GIVE_UP_MS).then_some(wait)
            }
        };
        if let Some(wait) = wait {
            let until = Instant::now() + wait;
            self.resting.insert(channel, (*backoff, until));
        } else {
            self.outbox.remove(channel, &sent, now_ms);
            self.is_saved = false;
        }
    }
}

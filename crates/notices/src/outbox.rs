//! What has yet to be delivered, and how far the log has been searched for more: one side file.
//!
//! It holds no DID and no address, so an erasure need not reach it. If it is lost, the search starts
//! again from the log's beginning, which repeats notices and skips none.

use std::collections::BTreeMap;

use counterfoil_deadlines::{DeadlineKind, EventKind};
use counterfoil_ledger::{Error, SideFiles};
use counterfoil_session::time::DAY_MS;
use counterfoil_statement::{EntryIndex, StreamId};
use serde::{Deserialize, Serialize};
use serde_with::{Seq, serde_as};

const FILE: &str = "notices/outbox.json";

/// The most that one message lists. Further notices are only counted, which bounds the file too.
pub(crate) const NOTICES_AT_ONCE: usize = 50;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Medium {
    Email,
    Webhook,
}

impl Medium {
    pub const BOTH: [Self; 2] = [Self::Email, Self::Webhook];

    pub fn name(self) -> &'static str {
        match self {
            Self::Email => "email",
            Self::Webhook => "webhook",
        }
    }
}

/// One address of one recipient.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Channel {
    /// The stream that has the recipient's enrolment.
    pub to: StreamId,
    pub by: Medium,
}

/// How near a deadline is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Stage {
    Ahead,
    Week,
    Day,
    Passed,
}

impl Stage {
    /// Each stage that brings a reminder, and how long before the deadline it begins.
    pub const REMINDED: [(Self, i64); 3] = [
        (Self::Passed, 0),
        (Self::Day, DAY_MS),
        (Self::Week, 7 * DAY_MS),
    ];

    pub fn at(due_ms: i64, now_ms: i64) -> Self {
        let mut stages = Self::REMINDED.into_iter();
        let begun = stages.find(|(_, lead_ms)| due_ms <= now_ms + lead_ms);
        begun.map_or(Self::Ahead, |(stage, _)| stage)
    }
}

/// What a notice is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Topic {
    Event(StreamId, EventKind, EntryIndex),
    /// With its due time, and the entry that began it.
    Deadline(StreamId, DeadlineKind, i64, Option<EntryIndex>, Stage),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Queue {
    pub topics: Vec<Topic>,
    /// How many more there were than a message lists.
    pub more: u64,
    /// Since when nothing has been delivered.
    pub since_ms: i64,
    /// Why the last attempt failed.
    pub problem: Option<String>,
}

impl Queue {
    pub fn count(&self) -> u64 {
        self.topics.len() as u64 + self.more
    }
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Position {
    /// The first entry whose events have not been queued.
    pub next: u64,
    /// The time up to which reminders have been queued.
    pub reminded_ms: i64,
}

#[serde_as]
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Outbox {
    pub position: Position,
    #[serde_as(as = "Seq<(_, _)>")]
    pub queues: BTreeMap<Channel, Queue>,
}

impl Outbox {
    pub fn read(files: &SideFiles) -> Result<Self, Error> {
        let Some(bytes) = files.read(FILE)? else {
            return Ok(Self::default());
        };
        Ok(serde_json::from_slice(&bytes).unwrap_or_else(|cause| {
            tracing::error!(%cause, "{FILE} is unusable, so notices may be repeated");
            Self::default()
        }))
    }

    /// Gives the work that writes the file as the outbox now is.
    pub fn writer(&self) -> impl FnOnce(&SideFiles) -> Result<(), Error> + use<> {
        let bytes = serde_json::to_vec(self).expect("it is plain data");
        move |files| files.write(FILE, &bytes)
    }

    pub fn add(&mut self, channel: Channel, topic: Topic, now_ms: i64) {
        let queue = self.queues.entry(channel).or_insert_with(|| Queue {
            since_ms: now_ms,
            ..Queue::default()
        });
        if queue.topics.contains(&topic) {
            return;
        }
        match queue.topics.len() {
            ..NOTICES_AT_ONCE => queue.topics.push(topic),
            _ => queue.more += 1,
        }
    }

    /// Takes out what `sent` held. More may have been added since.
    pub fn remove(&mut self, channel: Channel, sent: &Queue, now_ms: i64) {
        let Some(queue) = self.queues.get_mut(&channel) else {
            return;
        };
        queue.topics.retain(|it| !sent.topics.contains(it));
        queue.more = queue.more.saturating_sub(sent.more);
        (queue.since_ms, queue.problem) = (now_ms, None);
        if queue.count() == 0 {
            self.queues.remove(&channel);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_counted_and_what_comes_during_an_attempt_is_kept() {
        let (to, by) = (StreamId([1; 32]), Medium::Email);
        let (channel, mut outbox) = (Channel { to, by }, Outbox::default());
        let complaint = |entry| Topic::Event(to, EventKind::Complaint, EntryIndex(entry));
        outbox.add(channel, complaint(0), 0);
        let first = outbox.queues[&channel].clone();
        (0..200).for_each(|entry| outbox.add(channel, complaint(entry), 0));
        outbox.remove(channel, &first, 0);

        let second = outbox.queues[&channel].clone();
        assert_eq!(second.topics, Vec::from_iter((1..50).map(complaint)));
        assert_eq!(second.more, 150);
        outbox.remove(channel, &second, 0);
        assert!(outbox.queues.is_empty());
    }
}

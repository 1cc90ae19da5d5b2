//! Finds what has become due to be told since a position, and who is to be told of it.
//!
//! It reads two indexes and never the log, so a deal in which nothing of note happens costs it nothing.

use std::{collections::HashMap, sync::Arc};

use counterfoil_custody::Extension;
use counterfoil_deadlines::{Deadline, DeadlineCursor, EventKind, events, owed_at};
use counterfoil_ledger::{Error, View};
use counterfoil_rules::State;
use counterfoil_session::{
    Agent, Moment,
    access::{self, Reach},
    time::HOUR_MS,
};
use counterfoil_statement::{Did, EntryIndex, StreamId, Subject};
use itertools::{Itertools, chain};

use crate::{
    compose::{address, is_told},
    list::{due_at, places},
    outbox::{Channel, Medium, NOTICES_AT_ONCE, Position, Stage, Topic},
};

/// Rows of an index that are read together.
pub(crate) const PAGE: usize = 1_000;

/// A ledger that is serving logs the time every hour.
const LONGEST_SILENCE_MS: i64 = 2 * HOUR_MS;

pub(crate) struct Found {
    pub position: Position,
    pub topics: Vec<(Channel, Topic)>,
    /// How many rows were read.
    pub rows: usize,
}

struct Scan<'a> {
    view: &'a View,
    now_ms: i64,
    /// Those of each organisation that have given an address.
    members: HashMap<String, Vec<Did>>,
    found: Found,
}

pub(crate) fn scan(view: &View, position: Position, now_ms: i64) -> Result<Found, Error> {
    let mut scan = Scan {
        view,
        now_ms,
        members: HashMap::new(),
        found: Found {
            position,
            topics: Vec::new(),
            rows: 0,
        },
    };
    scan.events()?;
    // Until the view shows the end of a downtime, it has dates that are about to be moved.
    let last = view.ruling(EntryIndex(view.head().size - 1))?;
    if now_ms - last.time_ms < LONGEST_SILENCE_MS {
        scan.reminders()?;
    }
    Ok(scan.found)
}

fn reminder(stream: StreamId, Deadline { duty, entry, .. }: &Deadline, now_ms: i64) -> Topic {
    let stage = Stage::at(duty.due_ms, now_ms);
    Topic::Deadline(stream, duty.kind, duty.due_ms, *entry, stage)
}

impl Scan<'_> {
    fn events(&mut self) -> Result<(), Error> {
        let (view, mut from) = (self.view, EntryIndex(self.found.position.next));
        loop {
            let rows = view.events(from, PAGE)?;
            self.found.rows += rows.len();
            for &(entry, stream) in &rows {
                let all = view.consult(|world| events(&State::of(world, stream)))?;
                for event in all.into_iter().filter(|it| it.entry == entry) {
                    let Some(kind) = event.kind else {
                        self.dates_set(stream, entry, &event.to)?;
                        continue;
                    };
                    let told = self.recipients(&event.to, kind.is_personal())?;
                    let topic = Topic::Event(stream, kind, entry);
                    self.add(&told, topic, |set| set.entry <= entry)?;
                    if kind == EventKind::Contact {
                        self.welcome(&told)?;
                    }
                }
                from = EntryIndex(entry.0 + 1);
            }
            if rows.len() < PAGE {
                self.found.position.next = self.found.position.next.max(view.head().size);
                return Ok(());
            }
        }
    }

    /// A date that is set within a stage never crosses into it, so its reminder is due at once.
    fn dates_set(&mut self, stream: StreamId, entry: EntryIndex, party: &Did) -> Result<(), Error> {
        let now_ms = self.now_ms;
        let near = self.view.consult(|world| {
            let state = State::of(world, stream);
            let mut owed = owed_at(world, &state, now_ms).into_iter();
            let found = owed.find(|it| it.entry.is_none() && it.party == party)?;
            let is_near = Stage::at(found.due_ms, now_ms) != Stage::Ahead;
            is_near.then(|| reminder(stream, &Deadline::new(stream, &found, now_ms), now_ms))
        })?;
        let Some(topic) = near else { return Ok(()) };
        let told = self.recipients(party, false)?;
        self.add(&told, topic, |set| set.entry <= entry)
    }

    /// A new address has missed what came before it, so it gets the deadlines that stand.
    fn welcome(&mut self, told: &[Arc<Agent>]) -> Result<(), Error> {
        let (view, now_ms) = (self.view, self.now_ms);
        for agent in told.chunks(1) {
            let reach = view.consult(|world| Reach::of(world, &agent[0].did))?;
            let all = (DeadlineCursor::first_at(0), i64::MAX);
            for place in places(view, &reach, all, now_ms, NOTICES_AT_ONCE)? {
                let mut due = view.consult(|world| due_at(world, place, now_ms))?;
                view.consult(|world| due.retain(|it| reach.covers(world, &it.party)))?;
                for deadline in &due {
                    self.add(agent, reminder(place.stream, deadline, now_ms), |_| true)?;
                }
            }
        }
        Ok(())
    }

    /// A deadline that has passed through several stages since the last scan gets only its present one.
    fn reminders(&mut self) -> Result<(), Error> {
        let (view, now_ms, before) = (self.view, self.now_ms, self.found.topics.len());
        for (stage, lead_ms) in Stage::REMINDED {
            let until_ms = now_ms + lead_ms + 1;
            let first = DeadlineCursor::first_at(self.found.position.reminded_ms + lead_ms + 1);
            let mut next = Some(first);
            while let Some(from) = next {
                let page = places(view, &Reach::Everyone, (from, until_ms), now_ms, PAGE + 1)?;
                next = page.get(PAGE).copied();
                self.found.rows += page.len();
                for &place in page.iter().take(PAGE) {
                    // After downtime the ledger is about to move the date, so the next scan tries again.
                    if view.consult(|world| Extension::due(world, place.stream).is_some())? {
                        self.found.topics.truncate(before);
                        return Ok(());
                    }
                    if Stage::at(place.due_ms, now_ms) != stage {
                        continue;
                    }
                    for it in view.consult(|world| due_at(world, place, now_ms))? {
                        let told = self.recipients(&it.party, false)?;
                        let was_set = |set: Moment| set.time_ms < place.due_ms - lead_ms;
                        self.add(&told, reminder(place.stream, &it, now_ms), was_set)?;
                    }
                }
            }
        }
        self.found.position.reminded_ms = self.found.position.reminded_ms.max(now_ms);
        Ok(())
    }

    /// Of `did` and, unless `is_personal`, all who oversee it: those that have given an address.
    fn recipients(&mut self, did: &Did, is_personal: bool) -> Result<Vec<Arc<Agent>>, Error> {
        let view = self.view;
        let name = view.consult(|world| access::organisation(world, did))?;
        if let Some(name) = name.as_ref().filter(|it| !self.members.contains_key(*it)) {
            let mut members = view.members(name)?;
            view.consult(|world| {
                members.retain(|it| world.agent(it).is_some_and(|it| it.contact.is_some()));
            })?;
            self.members.insert(name.clone(), members);
        }
        let members = name.iter().flat_map(|name| &self.members[name]);
        view.consult(|world| {
            let all = chain!([did, &view.config().operator], members).unique();
            let told = all.filter(|it| is_told(world, it, did, is_personal));
            told.filter_map(|it| world.agent(it)).collect()
        })
    }

    /// `was_set` says whether an address that was given at that moment came in time for `topic`.
    fn add(
        &mut self,
        told: &[Arc<Agent>],
        topic: Topic,
        was_set: impl Fn(Moment) -> bool,
    ) -> Result<(), Error> {
        for agent in told {
            let Some((contact, _)) = agent.contact.as_ref().filter(|it| was_set(it.1)) else {
                continue;
            };
            let to = self.view.stream_id(Subject::Agent(&agent.did))?;
            let given = Medium::BOTH.into_iter();
            let given = given.filter(|&by| address(contact, by).is_some());
            (self.found.topics).extend(given.map(|by| (Channel { to, by }, topic)));
        }
        Ok(())
    }
}

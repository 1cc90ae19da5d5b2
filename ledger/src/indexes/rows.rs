//! The rows of the index table. Each stream's state gives a set of rows, and the projector writes
//! the difference when that state changes, so no index can drift from the log.
//!
//! Where a state can have many rows, they come in groups. A group is worked out again only when
//! its stamp has changed, so an entry does not pay for the rows that it leaves alone.

use std::{
    collections::{HashSet, VecDeque},
    mem,
};

use counterfoil_rules::State;
use counterfoil_statement::{IndexKey, StreamId, codec};
use serde::Serialize;

use super::{
    deadlines, keys::Row, lists, owed, people, registry, reputation, retention, streams, upgrade,
};
use crate::Stream;

/// Outcomes or voices in one group. Those lists only grow.
const PAGE: usize = 64;

struct Group {
    stamp: Vec<u8>,
    rows: Vec<Row>,
}

/// The rows of one stream.
#[derive(Default)]
pub(crate) struct StreamRows(Vec<Group>);

/// What a change of state does to the index.
#[derive(Default)]
pub(crate) struct Difference {
    pub deleted: Vec<Vec<u8>>,
    pub added: Vec<Row>,
    /// How many rows had to be worked out.
    pub work: usize,
}

struct Update {
    /// Mostly in the order in which they are asked for, so that the search ends at the front.
    before: VecDeque<Group>,
    kept: Vec<Group>,
    new: Vec<Group>,
}

impl Update {
    /// `stamp` must change whenever the rows that `add` gives do.
    fn group(&mut self, stamp: impl Serialize, add: impl FnOnce(&mut Vec<Row>)) {
        let (stamp, mut rows) = (codec::encode(&stamp), Vec::new());
        let at = self.before.iter().position(|it| it.stamp == stamp);
        match at.and_then(|at| self.before.remove(at)) {
            Some(group) => {
                if cfg!(test) {
                    add(&mut rows);
                    assert!(rows == group.rows, "rows have changed under one stamp");
                }
                self.kept.push(group);
            }
            None => {
                add(&mut rows);
                self.new.push(Group { stamp, rows });
            }
        }
    }

    fn of(&mut self, blinding: IndexKey<'_>, id: StreamId, stream: &Stream) {
        let mut rows = Vec::new();
        match &stream.state {
            State::Session(it) => {
                let grants = (it.grants.len(), it.grants.last().map(|last| last.entry));
                let stamp = (
                    "lists",
                    it.state(),
                    lists::dispute_of(it),
                    grants,
                    it.arbiter(),
                );
                self.group(stamp, |rows| {
                    lists::session_rows(blinding, id, stream.first, it, rows)
                });
                let stamp = ("reliance", it.reliance.count(), it.superseded_by);
                self.group(stamp, |rows| {
                    retention::reliance_rows(blinding, id, it, rows)
                });
                rows.extend(deadlines::row(id, it));
                let links = it.deal.links().into_iter();
                rows.extend(links.map(|link| retention::link_row(blinding, link, id)));
            }
            State::Agent(it) => {
                rows.extend(lists::member_row(blinding, id, it));
                rows.extend(people::rows(blinding, id, stream.first, it));
                for page in it.voices.chunks(PAGE) {
                    let stamp = ("voices", page[0].0, page.len());
                    self.group(stamp, |rows| {
                        reputation::agent_rows(blinding, &it.did, page, rows)
                    });
                }
            }
            State::Outcomes(it) => {
                let deal = reputation::deal(blinding, id, &it.latest);
                rows.push(reputation::deal_row(deal, &it.latest));
                for page in it.stated.chunks(PAGE) {
                    let stamp = ("outcomes", page[0].0, page.len());
                    self.group(stamp, |rows| {
                        reputation::outcome_rows(blinding, deal, &it.latest, page, rows)
                    });
                }
            }
            State::Registration(it) => {
                let stamp = ("terms", it.updated);
                self.group(stamp, |rows| {
                    *rows = registry::rows(blinding, stream.first, it)
                });
            }
            State::System(system) => rows.extend(deadlines::incident_row(id, system)),
            _ => {}
        }
        rows.extend(streams::row(blinding, id, &stream.state));
        rows.extend(upgrade::row(blinding, id, stream));
        for source in owed::sources(&stream.state) {
            self.group(&source, |rows| rows.push(source.row(blinding, id)));
        }
        retention::add_rows(blinding, id, &stream.state, &mut rows);
        self.new.push(Group {
            stamp: Vec::new(),
            rows,
        });
    }
}

fn rows(groups: &[Group]) -> impl Iterator<Item = &Row> {
    groups.iter().flat_map(|it| &it.rows)
}

impl StreamRows {
    pub fn iter(&self) -> impl Iterator<Item = &Row> {
        rows(&self.0)
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|it| it.rows.len()).sum()
    }

    /// Makes these the rows of `stream` as it now is.
    pub fn update(
        &mut self,
        blinding: IndexKey<'_>,
        id: StreamId,
        stream: &Stream,
        difference: &mut Difference,
    ) {
        let mut update = Update {
            before: mem::take(&mut self.0).into(),
            kept: Vec::new(),
            new: Vec::new(),
        };
        update.of(blinding, id, stream);
        let Update {
            before,
            mut kept,
            new,
        } = update;
        let before = Vec::from(before);
        let old = HashSet::<_>::from_iter(rows(&before));
        let keys = HashSet::<_>::from_iter(rows(&new).map(|(key, _)| key));
        let gone = rows(&before).filter(|(key, _)| !keys.contains(key));
        difference.deleted.extend(gone.map(|(key, _)| key.clone()));
        difference
            .added
            .extend(rows(&new).filter(|it| !old.contains(it)).cloned());
        difference.work += keys.len();
        kept.extend(new);
        self.0 = kept;
    }
}

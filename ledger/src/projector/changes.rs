//! What entries have changed in the projections. Changes add up, and only then become rows, so a
//! stream that changes many times in between is encoded and written once.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
};

use counterfoil_rules::State;
use counterfoil_statement::{IndexKey, StreamId, codec};
use rayon::prelude::*;
use serde_bytes::ByteBuf;

use crate::{
    Stream,
    indexes::{
        nonces::Used,
        rows::{Difference, StreamRows},
    },
    store::{
        Table, Writes,
        streams::{Layout, stream_rows},
    },
};

/// Fewer streams than twice this are encoded on the calling thread, and more on all cores.
const STREAMS_PER_CORE: usize = 2_048;

const UNPOISONED: &str = "nothing panics while it encodes a stream";

/// A stream as the store has it, which its next rows are a difference from.
#[derive(Clone)]
pub(super) struct Written(Arc<Mutex<Form>>);

#[derive(Default)]
struct Form {
    /// As it was read, until its rows are first needed.
    read: Option<Stream>,
    rows: StreamRows,
    layout: Layout,
}

impl Written {
    pub fn new(read: Option<Stream>, layout: Layout) -> Self {
        let rows = StreamRows::default();
        Self(Mutex::new(Form { read, rows, layout }).into())
    }

    /// An estimate for the state and its rows.
    pub fn memory(&self) -> usize {
        let form = self.0.lock().expect(UNPOISONED);
        form.layout.memory + 160 * form.rows.count() + 512
    }

    fn with_rows(&self, blinding: IndexKey<'_>, id: StreamId) -> MutexGuard<'_, Form> {
        let mut form = self.0.lock().expect(UNPOISONED);
        if let Some(read) = form.read.take() {
            (form.rows).update(blinding, id, &read, &mut Difference::default());
        }
        form
    }

    /// The keys of its rows in the index that have a value.
    pub fn telling_keys(&self, blinding: IndexKey<'_>, id: StreamId) -> Vec<ByteBuf> {
        let form = self.with_rows(blinding, id);
        let telling = form.rows.iter().filter(|(_, value)| !value.is_empty());
        telling.map(|(key, _)| key.clone().into()).collect()
    }

    fn replace(&self, blinding: IndexKey<'_>, id: StreamId, stream: &Stream, made: &mut Made) {
        let mut form = self.with_rows(blinding, id);
        form.rows.update(blinding, id, stream, &mut made.index);
        form.layout = stream_rows(id, stream, &form.layout, &mut made.streams);
    }
}

#[derive(Default)]
struct Made {
    streams: Vec<(Vec<u8>, Option<Vec<u8>>)>,
    index: Difference,
}

#[derive(Default)]
pub(crate) struct Changes {
    pub(super) streams: HashMap<StreamId, (Stream, Written)>,
    /// `None` frees one.
    pub(super) nonces: Vec<([u8; 16], Option<Used>)>,
    /// Those that follow from an entry, and not from a stream's state.
    pub rows: Writes,
    /// An estimate of what stays in memory until they are written.
    pub memory: usize,
}

impl Changes {
    pub fn add(&mut self, later: Self) {
        self.streams.extend(later.streams);
        self.nonces.extend(later.nonces);
        self.rows.add(later.rows);
        self.memory += later.memory;
    }

    /// Whether they may change who an agent is, or what it may do.
    pub fn bear_on_agents(&self) -> bool {
        let mut states = self.streams.values().map(|(it, _)| &it.state);
        states.any(|it| matches!(it, State::Agent(_) | State::Policy(_) | State::Erased(_)))
    }

    /// The rows, and how many of the index had to be worked out. It reads nothing, so it cannot
    /// fail. All earlier changes must have been through here.
    pub fn into_writes(self, blinding: IndexKey<'_>) -> (Writes, usize) {
        // A pool's thread that waits for a share runs other jobs meanwhile, and one of those could
        // want the lock that its caller holds.
        let share = rayon::current_thread_index().map_or(STREAMS_PER_CORE, |_| usize::MAX);
        let streams = Vec::from_iter(self.streams).into_par_iter();
        let mut made: Vec<Made> = (streams.with_min_len(share))
            .fold(Made::default, |mut made, (id, (stream, written))| {
                written.replace(blinding, id, &stream, &mut made);
                made
            })
            .collect();
        let (mut writes, mut index) = (self.rows, Vec::new());
        // A row may pass from one stream to another, so all are written after all are deleted.
        for it in &mut made {
            index.extend(it.index.deleted.drain(..).map(|key| (key, None)));
        }
        for it in &mut made {
            index.extend(it.index.added.drain(..).map(|(key, row)| (key, Some(row))));
        }
        writes.set_all(Table::Index, index);
        let work = made.iter().map(|it| it.index.work).sum();
        writes.set_all(Table::Streams, made.into_iter().flat_map(|it| it.streams));
        let encode =
            |(key, used): ([u8; 16], Option<Used>)| (key.into(), used.as_ref().map(codec::encode));
        writes.set_all(Table::Nonces, self.nonces.into_iter().map(encode));
        (writes, work)
    }
}

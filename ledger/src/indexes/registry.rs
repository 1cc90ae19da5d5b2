//! Registrations by term: `keyed hash of the term, first entry of the stream`.
//!
//! Every term's list has the same order, so a search leaps along all of its lists at once, and
//! reads only the records that are in each. Standing and expiry are judged as a record is read.

use std::sync::Arc;

use counterfoil_registry::{Registration, Search, Term, suggest};
use counterfoil_rules::State;
use counterfoil_statement::{EntryIndex, IndexKey, StreamId, Subject};

use super::keys::{Family, Row, prefix};
use crate::{
    Error, View,
    store::{Rows, Scan, Table},
};

/// A page ends after this much work, however little it has found. A seek in a list counts one.
const EFFORT: usize = 20_000;
/// What reading a record and its agent counts.
const READ_EFFORT: usize = 10;
/// The capabilities of an agent that its peers are sought by. Each costs up to two pages.
const PEER_CAPABILITIES: usize = 16;

#[derive(Debug, Default)]
pub struct FoundAgents {
    /// In the order in which they first came to the registry.
    pub agents: Vec<Arc<Registration>>,
    /// The place to go on from, if there may be more.
    pub next: Option<u64>,
}

fn list_key(blinding: IndexKey<'_>, term: &Term) -> Vec<u8> {
    Family::Registry.key(&[&prefix::<16>(blinding.blind(&("registry term", term)).0)])
}

fn at(list_key: &[u8], place: u64) -> Vec<u8> {
    [list_key, &place.to_be_bytes()].concat()
}

pub(crate) fn rows(
    blinding: IndexKey<'_>,
    first: EntryIndex,
    registration: &Registration,
) -> Vec<Row> {
    let row = |term| (at(&list_key(blinding, term), first.0), Vec::new());
    registration.terms().iter().map(row).collect()
}

struct List<'a> {
    key: Vec<u8>,
    rows: Scan<'a>,
}

impl<'a> List<'a> {
    fn open(rows: Rows<'a>, blinding: IndexKey<'_>, term: &Term) -> Self {
        let key = list_key(blinding, term);
        let rows = rows.range(Table::Index, at(&key, 0), at(&key, u64::MAX));
        Self { key, rows }
    }

    /// Its first place that is not before `from`.
    fn seek(&mut self, from: u64) -> Result<Option<u64>, Error> {
        self.rows.seek(&at(&self.key, from));
        self.rows.status()?;
        let place = self.rows.key().and_then(<[u8]>::last_chunk);
        Ok(place.copied().map(u64::from_be_bytes))
    }
}

fn stream_at(rows: Rows<'_>, place: u64) -> Result<StreamId, Error> {
    Ok(rows.leaf(EntryIndex(place))?.0.stream)
}

/// The registration that holds a name of this skeleton. The rules allow only one.
pub(crate) fn name_holder(
    rows: Rows<'_>,
    blinding: IndexKey<'_>,
    skeleton: &str,
) -> Result<Option<StreamId>, Error> {
    let place = List::open(rows, blinding, &Term::Name(skeleton.into())).seek(0)?;
    place.map(|place| stream_at(rows, place)).transpose()
}

impl View {
    /// One page of the listed agents that `search` finds and `keep` keeps, from the place `from`.
    pub fn search_registry(
        &self,
        search: &Search,
        (mut from, limit): (u64, usize),
        now_ms: i64,
        keep: impl Fn(&Registration) -> bool,
    ) -> Result<FoundAgents, Error> {
        let open = |term| List::open(self.rows(), self.index_key(), term);
        let mut lists: Vec<_> = search.terms().map(open).collect();
        let (mut agents, mut effort) = (Vec::new(), 0);
        while effort < EFFORT {
            let (mut agreed, mut candidate) = (true, from);
            for (nth, list) in lists.iter_mut().enumerate() {
                let Some(place) = list.seek(candidate)? else {
                    return Ok(FoundAgents { agents, next: None });
                };
                agreed &= nth == 0 || place == candidate;
                candidate = place;
            }
            (from, effort) = (candidate, effort + lists.len());
            if !agreed {
                continue;
            }
            if agents.len() == limit {
                break;
            }
            let stream = stream_at(self.rows(), from)?;
            agents.extend(self.consult(|world| match State::of(world, stream) {
                State::Registration(it) if search.admits(&it.record) && keep(&it) => {
                    it.unlisted(world, now_ms).is_none().then_some(it)
                }
                _ => None,
            })?);
            (from, effort) = (from + 1, effort + READ_EFFORT);
        }
        let next = Some(from);
        Ok(FoundAgents { agents, next })
    }

    /// As [`Self::search_registry`], but it goes on until it has `limit` or there are no more.
    pub fn listed_agents(
        &self,
        search: &Search,
        (from, limit): (u64, usize),
        now_ms: i64,
    ) -> Result<FoundAgents, Error> {
        let (mut agents, mut next) = (Vec::new(), Some(from));
        while let Some(from) = next.filter(|_| agents.len() < limit) {
            let span = (from, limit - agents.len());
            let page = self.search_registry(search, span, now_ms, |_| true)?;
            agents.extend(page.agents);
            next = page.next;
        }
        Ok(FoundAgents { agents, next })
    }

    /// The search for a capability if any listed agent offers exactly that, and otherwise for the
    /// task that it describes.
    pub fn search_for(&self, capability: &str, now_ms: i64) -> Result<Search, Error> {
        self.widen_search(Search::for_capability(capability), now_ms)
    }

    /// As [`Self::search_for`], for a search that may ask for more than a capability.
    pub fn widen_search(&self, search: Search, now_ms: i64) -> Result<Search, Error> {
        let Some(exact) = search.capability().map(Search::for_capability) else {
            return Ok(search);
        };
        let is_offered = !self
            .listed_agents(&exact, (0, 1), now_ms)?
            .agents
            .is_empty();
        Ok(search.as_task().filter(|_| !is_offered).unwrap_or(search))
    }

    /// Up to 5 capabilities of listed agents that share a word with `text`, best first.
    pub fn suggestions(&self, text: &str, now_ms: i64) -> Result<Vec<String>, Error> {
        suggest(text, |search, limit| {
            Ok(self
                .search_registry(search, (0, limit), now_ms, |_| true)?
                .agents)
        })
    }

    /// Up to `limit` listed agents that offer one of `agent`'s capabilities. It reads no deal, so it
    /// can reveal no counterparty. Each list is a ring entered at the agent's own place, so that
    /// the first to register are not everyone's peers.
    pub fn peers(
        &self,
        agent: &Registration,
        limit: usize,
        now_ms: i64,
    ) -> Result<Vec<Arc<Registration>>, Error> {
        let own = self.stream(self.stream_id(Subject::Registration(&agent.did))?)?;
        let place = own.map_or(0, |stream| stream.first.0);
        let mut peers: Vec<Arc<Registration>> = Vec::new();
        for capability in agent.record.capability_names().take(PEER_CAPABILITIES) {
            for from in [place + 1, 0] {
                let is_new = |it: &Registration| {
                    it.did != agent.did && peers.iter().all(|peer| peer.did != it.did)
                };
                let (search, room) = (Search::for_capability(capability), limit - peers.len());
                let found = self.search_registry(&search, (from, room), now_ms, is_new)?;
                peers.extend(found.agents);
            }
        }
        Ok(peers)
    }
}

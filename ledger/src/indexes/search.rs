//! Finding and counting sessions by what no key holds: their text, and when their entries arrived.
//!
//! It reads through the caller's own list, a bounded stretch for each request, and sees of each
//! session only what that caller would be shown.

use std::{collections::HashMap, ops::Range};

use counterfoil_custody::{Reader, SessionTotal, SessionView};
use counterfoil_governance::AgentView;
use counterfoil_rules::State;
use counterfoil_session::{World, access};
use counterfoil_statement::{Did, EntryIndex, SessionKey};

use super::{
    lists::{Cursor, Listed, Listing, listed},
    words::{Found, Words},
};
use crate::{Error, Stream, View};

/// How many rows of the index are read at a time.
const STRIDE: usize = 2_000;
/// The work of reading a stream's state, in rows of the index.
const STATE_WORK: usize = 25;
/// A large state takes one more row's work for this much of its memory.
const BYTES_PER_WORK: usize = 1_024;
/// The work of looking an agent up, which may take two evaluations of the VRF.
const AGENT_WORK: usize = 200;

#[derive(Debug, Clone)]
pub struct SessionSearch {
    pub listing: Listing,
    pub caller: Did,
    pub words: Words,
    /// Only those that have one of these entries, which are the ones that arrived in some period.
    pub active: Option<Range<EntryIndex>>,
    pub lists_superseded: bool,
    /// Go on past the page, to count.
    pub counts: bool,
    /// It stops after this much work, in rows of the index.
    pub most_work: usize,
}

impl SessionSearch {
    /// About 2,000 sessions' texts.
    pub const USUAL_WORK: usize = 60_000;
}

#[derive(Debug, Default)]
pub struct FoundSessions {
    /// Newest first. It may be short, or empty, though more follow.
    pub page: Vec<(SessionKey, Cursor)>,
    pub next: Option<Cursor>,
    /// Only if it was asked for.
    pub total: Option<SessionTotal>,
}

struct Scan<'a> {
    view: &'a View,
    world: &'a dyn World,
    search: &'a SessionSearch,
    reader: Reader,
    /// The words in each party's DID and names.
    parties: HashMap<Did, Found>,
    work: usize,
}

impl Scan<'_> {
    fn run(mut self) -> Result<FoundSessions, Error> {
        let (search, limit) = (self.search, self.search.listing.limit);
        let (mut found, mut total) = (FoundSessions::default(), SessionTotal::default());
        let mut listing = search.listing.clone();
        // Most lists fill their page from their first rows, and one more shows that a page follows.
        listing.limit = limit + 1;
        let unread = 'scan: loop {
            let (rows, has_more) = listed(self.view.rows(), self.view.index_key(), &listing)?;
            for row in rows {
                if self.work >= search.most_work {
                    break 'scan listing.after;
                }
                listing.after = Some(row.at);
                if !self.admits(&row)? {
                    continue;
                }
                total.add(row.is_superseded, row.is_shared);
                if row.is_superseded && !search.lists_superseded {
                    continue;
                }
                if found.page.len() < limit {
                    found.page.push((row.key, row.at));
                    continue;
                }
                found.next = found.page.last().map(|(_, at)| *at);
                if !search.counts {
                    return Ok(found);
                }
            }
            if !has_more {
                break None;
            }
            listing.limit = STRIDE;
        };
        total.rest = unread.map(|it| it.to_string());
        found.total = search.counts.then_some(total);
        found.next = found.next.or(unread);
        Ok(found)
    }

    fn admits(&mut self, row: &Listed) -> Result<bool, Error> {
        self.work += 1;
        let words = &self.search.words;
        // The row itself says which entry opened the session.
        let active = (self.search.active.as_ref()).filter(|it| !it.contains(&row.at.first()));
        if active.is_none() && words.are_all(0) {
            return Ok(true);
        }
        let Some((stream, layout)) = self.view.rows().stored_stream(row.key)? else {
            return Ok(false);
        };
        self.work += STATE_WORK + layout.memory / BYTES_PER_WORK;
        if let Some(entries) = active {
            let (is_active, read) = self.view.seek_entry(&stream, entries)?;
            self.work += read;
            if !is_active {
                return Ok(false);
            }
        }
        Ok(words.are_all(0) || self.holds_words(row.key, stream.state))
    }

    fn holds_words(&mut self, key: SessionKey, state: State) -> bool {
        let State::Session(session) = state else {
            return false;
        };
        let SessionSearch { words, caller, .. } = self.search;
        let session = self.reader.share_of(self.world, session);
        let shown = SessionView::description_for(self.world, caller, &session, self.reader.now_ms);
        let stated = shown.names.iter().chain([&shown.title]).flatten();
        let texts = (stated.map(|it| &it.text))
            .chain(shown.references.iter().map(|it| &it.text))
            .chain([&session.parties.id]);
        let own = words.starting(key) | words.in_texts(texts);
        let parties = session.parties.parties();
        words.are_all(parties.fold(own, |found, did| found | self.in_party(did)))
    }

    fn in_party(&mut self, did: &Did) -> Found {
        if let Some(found) = self.parties.get(did) {
            return *found;
        }
        let (SessionSearch { words, caller, .. }, world) = (self.search, self.world);
        let mut found = words.in_did(did);
        if did == caller || access::is_admitted(world, caller) {
            let agent = AgentView::new(world, did, &self.reader.reach);
            found |= words.in_texts(agent.organisation.iter().chain(&agent.name));
            let listed = counterfoil_registry::listed(world, did, self.reader.now_ms);
            if let Some(registration) = listed {
                let name = registration
                    .record
                    .name
                    .as_ref()
                    .map(|it| it.as_str().to_owned());
                found |= words.in_texts(name.iter().chain([&registration.record.title]));
            }
        }
        self.work += AGENT_WORK;
        self.parties.insert(did.clone(), found);
        found
    }
}

impl View {
    pub fn search_sessions(&self, search: &SessionSearch) -> Result<FoundSessions, Error> {
        self.consult(|world| {
            let (reach, now_ms) = (search.listing.reach.clone(), search.listing.now_ms);
            let scan = Scan {
                view: self,
                world,
                search,
                reader: Reader { reach, now_ms },
                parties: HashMap::new(),
                work: 0,
            };
            scan.run()
        })?
    }

    /// The rule by which a session is in a period, for the list and the export alike: one of its
    /// entries is among those that arrived in it.
    pub fn is_active(&self, stream: &Stream, entries: &Range<EntryIndex>) -> Result<bool, Error> {
        Ok(self.seek_entry(stream, entries)?.0)
    }

    /// The same, and how many leaves it read.
    fn seek_entry(
        &self,
        stream: &Stream,
        entries: &Range<EntryIndex>,
    ) -> Result<(bool, usize), Error> {
        let (mut entry, mut read) = (Some(stream.last), 0);
        while let Some(later) = entry.filter(|it| *it >= entries.end) {
            (entry, read) = (self.leaf(later)?.1, read + 1);
        }
        Ok((entry.is_some_and(|it| it >= entries.start), read))
    }
}

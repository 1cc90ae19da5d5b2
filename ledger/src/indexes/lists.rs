//! Sessions by party, id, state and time, so that any page costs the same as the first.
//!
//! ```text
//! Sessions  owner, state or nothing, disputed, opened time, first entry
//!           → session, each party's owner, and for a guest when its access ends
//! Named     owner, keyed hash of the id, opened time, first entry → the same
//! Members   organisation, owner
//! ```
//!
//! An owner is the start of an agent's stream id, or zeros for the list of all sessions. An
//! arbiter or a grantee owns a second list as a guest, which its organisation's officers do not see.

use std::{
    collections::{BTreeMap, BinaryHeap},
    str::FromStr,
};

use counterfoil_custody::{SessionFile, organisation_id};
use counterfoil_rules::State;
use counterfoil_session::{Agent, SessionState, access::Reach};
use counterfoil_statement::{Did, EntryIndex, SessionKey, StreamId, StreamSalt, Subject, codec};
use derive_more::Display;

use super::keys::{Family, Row, end_of, prefix, sortable};
use crate::{
    Error, Stream, View,
    store::{Rows, Table, under},
};

pub(crate) type Owner = [u8; 16];

pub(crate) const EVERYONE: Owner = [0; 16];

/// A place in a list: the opened time and the first entry of a session.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display)]
#[display("{}", hex::encode(_0))]
pub struct Cursor([u8; 16]);

impl Cursor {
    fn new(time_ms: i64, first: EntryIndex) -> Self {
        let time = time_ms.max(0) as u128;
        Self((time << 64 | u128::from(first.0)).to_be_bytes())
    }
}

impl FromStr for Cursor {
    type Err = hex::FromHexError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        hex::FromHex::from_hex(text).map(Self)
    }
}

#[derive(Debug, Clone)]
pub struct Listing {
    pub reach: Reach,
    pub party: Option<Did>,
    pub id: Option<String>,
    pub state: Option<SessionState>,
    /// Only those with an open dispute.
    pub disputed: bool,
    /// By which grants are judged.
    pub now_ms: i64,
    pub since_ms: Option<i64>,
    pub until_ms: Option<i64>,
    pub after: Option<Cursor>,
    pub limit: usize,
}

impl Listing {
    /// With no filter.
    pub fn of_all(reach: Reach, now_ms: i64, limit: usize) -> Self {
        Self {
            reach,
            party: None,
            id: None,
            state: None,
            disputed: false,
            now_ms,
            since_ms: None,
            until_ms: None,
            after: None,
            limit,
        }
    }

    /// The sessions that `did` is a party to. No grant bears on them.
    pub fn of_party(did: &Did, limit: usize) -> Self {
        let mut listing = Self::of_all(Reach::Everyone, 0, limit);
        listing.party = Some(did.clone());
        listing
    }
}

pub(crate) fn owner(salt: &StreamSalt, did: &Did) -> Owner {
    prefix(salt.stream(Subject::Agent(did)).0)
}

pub(crate) fn party_owners(salt: &StreamSalt, session: &SessionFile) -> Vec<Owner> {
    Vec::from_iter(session.parties.parties().map(|did| owner(salt, did)))
}

fn guest(salt: &StreamSalt, did: &Did) -> Owner {
    prefix(salt.blind(&("guest", did)))
}

pub(crate) fn organisation(salt: &StreamSalt, name: &str) -> [u8; 16] {
    prefix(organisation_id(salt, name).0)
}

fn list_key(owner: &Owner, state: Option<SessionState>, disputed: bool, at: Cursor) -> Vec<u8> {
    let state = state.as_ref().map_or("", SessionState::as_str);
    Family::Sessions.key(&[owner, state.as_bytes(), &[disputed.into()], &at.0])
}

fn name(salt: &StreamSalt, id: &str) -> [u8; 16] {
    prefix(salt.blind(&("session id", id)))
}

fn named_key(owner: &Owner, name: &[u8; 16], at: Cursor) -> Vec<u8> {
    Family::Named.key(&[owner, name, &at.0])
}

/// An id has few sessions, so their states are looked up, which spares the writer a row for each.
fn is_in_state(rows: Rows<'_>, key: SessionKey, listing: &Listing) -> Result<bool, Error> {
    if listing.id.is_none() || (listing.state.is_none() && !listing.disputed) {
        return Ok(true);
    }
    Ok(matches!(rows.state(key)?, State::Session(session)
        if listing.state.is_none_or(|wanted| session.state() == wanted)
            && (!listing.disputed || session.is_disputed())))
}

pub(crate) fn session_rows(
    salt: &StreamSalt,
    key: SessionKey,
    first: EntryIndex,
    session: &SessionFile,
    rows: &mut Vec<Row>,
) {
    let parties = party_owners(salt, session);
    let value = [&key.0[..], parties.as_flattened()].concat();
    let at = Cursor::new(session.opened_ms, first);
    let name = name(salt, &session.parties.id);
    let mut add = |owner: &Owner, value: &[u8]| {
        rows.push((named_key(owner, &name, at), value.to_vec()));
        for state in [None, Some(session.state())] {
            rows.push((list_key(owner, state, false, at), value.to_vec()));
            if session.is_disputed() {
                rows.push((list_key(owner, state, true, at), value.to_vec()));
            }
        }
    };
    for owner in parties.iter().chain([&EVERYONE]) {
        add(owner, &value);
    }
    let mut guests = BTreeMap::new();
    let grantees = session.grants.iter().map(|it| (&it.grantee, it.expires_ms));
    for (did, until_ms) in grantees.chain(session.arbiter().map(|did| (did, i64::MAX))) {
        let latest = guests.entry(guest(salt, did)).or_insert(until_ms);
        *latest = until_ms.max(*latest);
    }
    for (owner, until_ms) in guests {
        add(&owner, &[&value[..], &sortable(until_ms)].concat());
    }
}

pub(crate) fn member_row(salt: &StreamSalt, agent: &Agent) -> Option<Row> {
    let name = agent.enrolment.as_ref()?.organisation.as_ref()?;
    let key = Family::Members.key(&[&organisation(salt, name), &owner(salt, &agent.did)]);
    Some((key, Vec::new()))
}

fn malformed() -> Error {
    Error::Damaged("a row of the session list is malformed".into())
}

fn member_owners(rows: Rows<'_>, salt: &StreamSalt, name: &str) -> Result<Vec<Owner>, Error> {
    let range = under(&Family::Members.key(&[&organisation(salt, name)]));
    rows.scan(Table::Index, range, usize::MAX, |key, _| end_of(key))
}

/// The owners whose lists, merged, hold all that `listing` asks for and only what it may see.
pub(crate) fn owners(
    rows: Rows<'_>,
    salt: &StreamSalt,
    reach: &Reach,
    party: Option<Owner>,
) -> Result<Vec<Owner>, Error> {
    let (caller, mut within) = match reach {
        Reach::Everyone => return Ok(vec![party.unwrap_or(EVERYONE)]),
        Reach::Own(did) => (did, vec![owner(salt, did)]),
        // The officer is a member too.
        Reach::Organisation(did, name) => (did, member_owners(rows, salt, name)?),
    };
    within.push(guest(salt, caller));
    Ok(party
        .filter(|party| within.contains(party))
        .map_or(within, |party| vec![party]))
}

/// One page, newest first, and where the next one starts.
pub(crate) fn list(
    rows: Rows<'_>,
    salt: &StreamSalt,
    listing: &Listing,
) -> Result<(Vec<SessionKey>, Option<Cursor>), Error> {
    let party = listing.party.as_ref().map(|did| owner(salt, did));
    let from = Cursor::new(listing.since_ms.unwrap_or(0), EntryIndex(0));
    let until = Cursor::new(listing.until_ms.unwrap_or(i64::MAX), EntryIndex(0));
    let to = listing.after.map_or(until, |after| after.min(until));
    if from >= to {
        return Ok((Vec::new(), None));
    }
    let place = |key: &[u8]| end_of(key).map(Cursor);
    let (mut lists, mut newest) = (Vec::new(), BinaryHeap::new());
    for owner in owners(rows, salt, &listing.reach, party)? {
        let key = |at| match &listing.id {
            Some(id) => named_key(&owner, &name(salt, id), at),
            None => list_key(&owner, listing.state, listing.disputed, at),
        };
        let mut list = rows.range(Table::Index, key(from), key(to));
        list.seek_to_last();
        rows.note_failure(list.status())?;
        if let Some(key) = list.key() {
            newest.push((place(key)?, lists.len()));
            lists.push(list);
        }
    }
    let (mut page, mut last) = (Vec::new(), None);
    while let Some((at, which)) = newest.pop() {
        let list = &mut lists[which];
        let (session, parties) = list
            .value()
            .and_then(<[u8]>::split_first_chunk)
            .ok_or_else(malformed)?;
        let (parties, until) = parties.as_chunks::<{ size_of::<Owner>() }>();
        // A deal between two members of one organisation is in both their lists.
        if last != Some(at)
            && party.is_none_or(|party| parties.contains(&party))
            && (until.is_empty() || until > &sortable(listing.now_ms)[..])
            && is_in_state(rows, StreamId(*session), listing)?
        {
            if page.len() == listing.limit {
                return Ok((page, last));
            }
            page.push(StreamId(*session));
            last = Some(at);
        }
        list.prev();
        rows.note_failure(list.status())?;
        if let Some(key) = list.key() {
            newest.push((place(key)?, which));
        }
    }
    Ok((page, None))
}

impl View {
    pub fn sessions(&self, listing: &Listing) -> Result<(Vec<SessionKey>, Option<Cursor>), Error> {
        list(self.rows(), &self.config.salt, listing)
    }

    /// All who are enrolled under this name, in any role.
    pub fn members(&self, organisation: &str) -> Result<Vec<Did>, Error> {
        let rows = self.rows();
        let member = |owner: Owner| {
            let mut found = rows.scan(Table::Streams, under(&owner), 1, |_, row| {
                Ok(codec::decode::<Stream>("stream", row)?.state)
            })?;
            match found.pop() {
                Some(State::Agent(agent)) => Ok(agent.did.clone()),
                _ => Err(malformed()),
            }
        };
        let owners = member_owners(rows, &self.config.salt, organisation)?;
        owners.into_iter().map(member).collect()
    }
}

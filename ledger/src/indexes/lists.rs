//! Sessions by party, id, state and time, so that any page costs the same as the first.
//!
//! ```text
//! Sessions  owner, state or nothing, dispute, opened time, first entry
//!           → session, whether it is superseded, each party's owner, and for a guest when its access ends
//! Named     owner, keyed hash of the id, opened time, first entry → the same
//! Members   organisation, owner → the agent's stream
//! ```
//!
//! `dispute` is 0 in the list of all, 1 in that of open disputes and 2 in that of ended ones.
//! An owner is the start of the keyed hash of a DID, or zeros for the list of all sessions. An
//! arbiter or a grantee owns a second list as a guest, which its organisation's officers do not see.

use std::{
    collections::{BTreeMap, HashSet},
    str::FromStr,
};

use counterfoil_custody::{DisputeFilter, SessionFile};
use counterfoil_rules::State;
use counterfoil_session::{Agent, SessionState, StateInfo, access::Reach};
use counterfoil_statement::{Did, EntryIndex, IndexKey, SessionKey, SessionRef, StreamId};
use derive_more::Display;
use itertools::Itertools;

use super::keys::{Family, Row, end_of, newest, prefix, sortable};
use crate::{
    Error, View,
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

    pub(super) fn first(self) -> EntryIndex {
        EntryIndex(u128::from_be_bytes(self.0) as u64)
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
    pub dispute: Option<DisputeFilter>,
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
            dispute: None,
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

pub(crate) fn owner(blinding: IndexKey<'_>, did: &Did) -> Owner {
    prefix(blinding.agent(did).0)
}

pub(crate) fn party_owners(blinding: IndexKey<'_>, session: &SessionFile) -> Vec<Owner> {
    Vec::from_iter(session.parties.parties().map(|did| owner(blinding, did)))
}

fn guest(blinding: IndexKey<'_>, did: &Did) -> Owner {
    prefix(blinding.blind(&("guest", did)).0)
}

pub(crate) fn organisation(blinding: IndexKey<'_>, name: &str) -> [u8; 16] {
    prefix(blinding.organisation(name).0)
}

/// `Open` or `Ended`, if anyone has complained.
pub(crate) fn dispute_of(session: &SessionFile) -> Option<DisputeFilter> {
    session.dispute.as_ref()?.complaints().next()?;
    Some(match session.is_disputed() {
        true => DisputeFilter::Open,
        false => DisputeFilter::Ended,
    })
}

/// The `dispute` of each list that holds some of these sessions.
fn dispute_lists(filter: Option<DisputeFilter>) -> &'static [u8] {
    match filter {
        None => &[0],
        Some(DisputeFilter::Open) => &[1],
        Some(DisputeFilter::Ended) => &[2],
        Some(DisputeFilter::Any) => &[1, 2],
    }
}

fn list_key(owner: &Owner, state: Option<SessionState>, dispute: u8, at: Cursor) -> Vec<u8> {
    let state = state.as_ref().map_or("", SessionState::as_str);
    Family::Sessions.key(&[owner, state.as_bytes(), &[dispute], &at.0])
}

fn name(blinding: IndexKey<'_>, id: &str) -> [u8; 16] {
    prefix(blinding.blind(&("session id", id)).0)
}

fn named_key(owner: &Owner, name: &[u8; 16], at: Cursor) -> Vec<u8> {
    Family::Named.key(&[owner, name, &at.0])
}

/// Whether `parties.initiator` has a session under this id.
pub(crate) fn has_named(
    rows: Rows<'_>,
    blinding: IndexKey<'_>,
    parties: &SessionRef,
) -> Result<bool, Error> {
    let start = Family::Named.key(&[
        &owner(blinding, &parties.initiator),
        &name(blinding, &parties.id),
    ]);
    Ok(!rows
        .scan(Table::Index, under(&start), 1, |_, _| Ok(()))?
        .is_empty())
}

/// The oldest session in an owner's list.
fn first_session(rows: Rows<'_>, owner: &Owner) -> Result<Option<SessionKey>, Error> {
    let [from, to] =
        [0, i64::MAX].map(|time_ms| list_key(owner, None, 0, Cursor::new(time_ms, EntryIndex(0))));
    let key = |_: &[u8], value: &[u8]| {
        value
            .first_chunk()
            .copied()
            .map(StreamId)
            .ok_or_else(malformed)
    };
    Ok(rows.scan(Table::Index, (from, to), 1, key)?.pop())
}

/// Whether `did` is a party to a session, its arbiter, or has a grant.
pub(crate) fn has_session(
    rows: Rows<'_>,
    blinding: IndexKey<'_>,
    did: &Did,
) -> Result<bool, Error> {
    Ok(first_session(rows, &owner(blinding, did))?.is_some()
        || first_session(rows, &guest(blinding, did))?.is_some())
}

/// The streams of all who are enrolled under this name.
pub(crate) fn member_streams(
    rows: Rows<'_>,
    blinding: IndexKey<'_>,
    name: &str,
) -> Result<Vec<StreamId>, Error> {
    let range = under(&Family::Members.key(&[&organisation(blinding, name)]));
    rows.scan(Table::Index, range, usize::MAX, |_, id| {
        end_of(id).map(StreamId)
    })
}

/// An id has few sessions, so their states are looked up, which spares the writer a row for each.
fn is_in_state(rows: Rows<'_>, key: SessionKey, listing: &Listing) -> Result<bool, Error> {
    if listing.id.is_none() || (listing.state.is_none() && listing.dispute.is_none()) {
        return Ok(true);
    }
    Ok(matches!(rows.state(key)?, State::Session(session)
        if listing.state.is_none_or(|wanted| session.state() == wanted)
            && listing.dispute.is_none_or(|wanted| dispute_of(&session)
                .is_some_and(|found| [found, DisputeFilter::Any].contains(&wanted)))))
}

pub(crate) fn session_rows(
    blinding: IndexKey<'_>,
    key: SessionKey,
    first: EntryIndex,
    session: &SessionFile,
    rows: &mut Vec<Row>,
) {
    let parties = party_owners(blinding, session);
    let is_superseded = session.state() == StateInfo::SUPERSEDED.name;
    let value = [&key.0[..], &[is_superseded.into()], parties.as_flattened()].concat();
    let at = Cursor::new(session.opened_ms, first);
    let name = name(blinding, &session.parties.id);
    let dispute = dispute_lists(dispute_of(session))[0];
    let mut add = |owner: &Owner, value: &[u8]| {
        rows.push((named_key(owner, &name, at), value.to_vec()));
        for state in [None, Some(session.state())] {
            rows.push((list_key(owner, state, 0, at), value.to_vec()));
            if dispute != 0 {
                rows.push((list_key(owner, state, dispute, at), value.to_vec()));
            }
        }
    };
    for owner in parties.iter().chain([&EVERYONE]) {
        add(owner, &value);
    }
    let mut guests = BTreeMap::new();
    let grantees = session.grants.iter().map(|it| (&it.grantee, it.expires_ms));
    for (did, until_ms) in grantees.chain(session.arbiter().map(|did| (did, i64::MAX))) {
        let latest = guests.entry(guest(blinding, did)).or_insert(until_ms);
        *latest = until_ms.max(*latest);
    }
    for (owner, until_ms) in guests {
        add(&owner, &[&value[..], &sortable(until_ms)].concat());
    }
}

pub(crate) fn member_row(blinding: IndexKey<'_>, id: StreamId, agent: &Agent) -> Option<Row> {
    let name = agent.enrolment.as_ref()?.organisation.as_ref()?;
    let key = Family::Members.key(&[&organisation(blinding, name), &owner(blinding, &agent.did)]);
    Some((key, id.0.into()))
}

fn malformed() -> Error {
    Error::Damaged("a row of the session list is malformed".into())
}

fn member_owners(rows: Rows<'_>, blinding: IndexKey<'_>, name: &str) -> Result<Vec<Owner>, Error> {
    let range = under(&Family::Members.key(&[&organisation(blinding, name)]));
    rows.scan(Table::Index, range, usize::MAX, |key, _| end_of(key))
}

/// The owners whose lists, merged, hold all that `listing` asks for and only what it may see.
pub(crate) fn owners(
    rows: Rows<'_>,
    blinding: IndexKey<'_>,
    reach: &Reach,
    party: Option<Owner>,
) -> Result<Vec<Owner>, Error> {
    let (caller, mut within) = match reach {
        Reach::Everyone => return Ok(vec![party.unwrap_or(EVERYONE)]),
        Reach::Own(did) => (did, vec![owner(blinding, did)]),
        // The officer is a member too.
        Reach::Organisation(did, name) => (did, member_owners(rows, blinding, name)?),
    };
    within.push(guest(blinding, caller));
    Ok(party
        .filter(|party| within.contains(party))
        .map_or(within, |party| vec![party]))
}

/// A session as its row tells of it.
pub(super) struct Listed {
    pub key: SessionKey,
    pub at: Cursor,
    pub is_superseded: bool,
    /// The caller has it only as a guest.
    pub is_shared: bool,
}

/// One page, newest first, and whether another follows.
pub(super) fn listed(
    rows: Rows<'_>,
    blinding: IndexKey<'_>,
    listing: &Listing,
) -> Result<(Vec<Listed>, bool), Error> {
    let party = listing.party.as_ref().map(|did| owner(blinding, did));
    let from = Cursor::new(listing.since_ms.unwrap_or(0), EntryIndex(0));
    let until = Cursor::new(listing.until_ms.unwrap_or(i64::MAX), EntryIndex(0));
    let to = listing.after.map_or(until, |after| after.min(until));
    if from >= to {
        return Ok((Vec::new(), false));
    }
    let range = |(owner, dispute): (Owner, &u8)| {
        let key = |at| match &listing.id {
            Some(id) => named_key(&owner, &name(blinding, id), at),
            None => list_key(&owner, listing.state, *dispute, at),
        };
        (key(from), key(to))
    };
    let owners = owners(rows, blinding, &listing.reach, party)?;
    let own = HashSet::<_>::from_iter(&owners);
    let read = |key: &[u8], row: &[u8]| {
        let (session, rest) = row.split_first_chunk().ok_or_else(malformed)?;
        let (is_superseded, parties) = rest.split_first().ok_or_else(malformed)?;
        let (parties, until) = parties.as_chunks::<{ size_of::<Owner>() }>();
        let found = Listed {
            key: StreamId(*session),
            at: Cursor(end_of(key)?),
            is_superseded: *is_superseded != 0,
            is_shared: !until.is_empty() && !parties.iter().any(|it| own.contains(it)),
        };
        let is_listed = party.is_none_or(|party| parties.contains(&party))
            && (until.is_empty() || until > &sortable(listing.now_ms)[..])
            && is_in_state(rows, found.key, listing)?;
        Ok((found.at, is_listed.then_some(found)))
    };
    let lists = (owners.iter().copied()).cartesian_product(dispute_lists(listing.dispute));
    // One more shows whether a page follows.
    let most = listing.limit.saturating_add(1);
    let mut page = newest(rows, lists.map(range), most, read)?;
    let has_more = page.len() > listing.limit && page.pop_first().is_some();
    Ok((page.into_values().rev().collect(), has_more))
}

/// One page, newest first, and where the next one starts.
pub(crate) fn list(
    rows: Rows<'_>,
    blinding: IndexKey<'_>,
    listing: &Listing,
) -> Result<(Vec<SessionKey>, Option<Cursor>), Error> {
    let (page, has_more) = listed(rows, blinding, listing)?;
    let next = page.last().map(|it| it.at).filter(|_| has_more);
    Ok((page.iter().map(|it| it.key).collect(), next))
}

impl View {
    pub fn sessions(&self, listing: &Listing) -> Result<(Vec<SessionKey>, Option<Cursor>), Error> {
        list(self.rows(), self.index_key(), listing)
    }

    /// The oldest that `did` is a party to.
    pub fn first_session(&self, did: &Did) -> Result<Option<SessionKey>, Error> {
        first_session(self.rows(), &owner(self.index_key(), did))
    }

    /// All who are enrolled under this name, in any role.
    pub fn members(&self, organisation: &str) -> Result<Vec<Did>, Error> {
        let rows = self.rows();
        let streams = member_streams(rows, self.index_key(), organisation)?;
        let member = |id| match rows.state(id)? {
            State::Agent(agent) => Ok(agent.did.clone()),
            _ => Err(malformed()),
        };
        streams.into_iter().map(member).collect()
    }
}

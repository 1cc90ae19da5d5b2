//! Holds, requests and erasures by whom they concern, and the links that an erasure follows.
//!
//! ```text
//! Holds, Requests, Erased   owner, entry     → the session or the agent, and the entry's time
//! Relying                   subject, session
//! Mentions                  subject, entry
//! Mentioned                 entry            → its subjects
//! Erasures                  entry
//! HoldsOf, OutcomesOf       session, stream
//! Deals                     a keyed hash of a deal's link, session
//! ```

use counterfoil_custody::{Erasure, SessionFile};
use counterfoil_rules::State;
use counterfoil_session::{Beside, Moment, access::Reach};
use counterfoil_statement::{
    Did, Digest, Entry, EntryIndex, IndexKey, SessionKey, StreamId, codec,
};

use super::{
    keys::{Family, Row, end_of, newest, prefix},
    lists::{self, EVERYONE, Listing, Owner, organisation, owner, owners, party_owners},
};
use crate::{
    Error, View,
    store::{Rows, Table, under},
};

/// The lists that can be paged.
#[derive(Debug, Clone, Copy)]
pub enum RetentionList {
    /// The legal holds in force.
    Holds,
    /// The pending requests for erasure.
    Requests,
    Erased,
}

#[derive(Clone, Copy)]
pub(crate) enum Link {
    Relying = 16,
    Mentions,
    Mentioned,
    Erasures,
    HoldsOf,
    OutcomesOf,
    Deals,
}

impl Link {
    fn of(kind: Beside) -> Self {
        match kind {
            Beside::Holds => Self::HoldsOf,
            Beside::Outcomes => Self::OutcomesOf,
        }
    }

    pub fn key(self, subject: Option<StreamId>, end: &[u8]) -> Vec<u8> {
        let subject = subject
            .as_ref()
            .map_or(&[][..], |id| &id.0[..size_of::<Owner>()]);
        Family::Retention.key(&[&[self as u8], subject, end])
    }

    /// The last `N` bytes of each of its keys for `subject`.
    pub fn ends<const N: usize>(
        self,
        rows: Rows<'_>,
        subject: StreamId,
    ) -> Result<Vec<[u8; N]>, Error> {
        let range = under(&self.key(Some(subject), &[]));
        rows.scan(Table::Index, range, usize::MAX, |key, _| end_of(key))
    }
}

impl RetentionList {
    fn key(self, owner: &Owner, entry: EntryIndex) -> Vec<u8> {
        Family::Retention.key(&[&[self as u8], owner, &entry.0.to_be_bytes()])
    }

    fn scan(
        self,
        rows: Rows<'_>,
        owner: &Owner,
        from: EntryIndex,
        limit: usize,
    ) -> Result<Vec<Listed>, Error> {
        let range = (self.key(owner, from), self.key(owner, EntryIndex(u64::MAX)));
        rows.scan(Table::Index, range, limit, listed)
    }
}

/// An entry, its subject and its time.
type Listed = (EntryIndex, (StreamId, i64));

fn listed(key: &[u8], value: &[u8]) -> Result<Listed, Error> {
    let entry = EntryIndex(u64::from_be_bytes(end_of(key)?));
    Ok((entry, codec::decode("register", value)?))
}

pub(crate) fn add_rows(blinding: IndexKey<'_>, id: StreamId, state: &State, rows: &mut Vec<Row>) {
    let mut list = |which: RetentionList, owners: Vec<Owner>, at: Moment, subject: StreamId| {
        let value = codec::encode(&(subject, at.time_ms));
        let owners = owners.into_iter().chain([EVERYONE]);
        rows.extend(owners.map(|owner| (which.key(&owner, at.entry), value.clone())));
    };
    match state {
        State::Session(session) => {
            if let Some(pending) = session.requests.as_ref().filter(|it| it.is_pending()) {
                let parties = party_owners(blinding, session);
                list(RetentionList::Requests, parties, pending.made, id);
            }
        }
        State::Holds(holds) => {
            for hold in &holds.in_force {
                let party = hold.party.iter().map(|did| owner(blinding, did)).collect();
                list(RetentionList::Holds, party, hold.placed, holds.session);
            }
        }
        State::Erased(gone) if gone.erasure.subject == id => {
            let concerned = gone
                .erasure
                .concerned(blinding)
                .into_iter()
                .map(|it| prefix(it.0));
            list(RetentionList::Erased, concerned.collect(), gone.erased, id);
        }
        _ => {}
    }
    let link = |(session, kind)| (Link::of(kind).key(Some(session), &id.0), Vec::new());
    rows.extend(state.beside().map(link));
}

pub(crate) fn reliance_rows(
    blinding: IndexKey<'_>,
    id: StreamId,
    session: &SessionFile,
    rows: &mut Vec<Row>,
) {
    let relies = |on| (Link::Relying.key(Some(on), &id.0), Vec::new());
    rows.extend(session.reliance.ids(blinding, session).map(relies));
}

fn deal_key(blinding: IndexKey<'_>, link: Digest, end: &[u8]) -> Vec<u8> {
    Link::Deals.key(Some(StreamId(blinding.blind(&("link", link)).0)), end)
}

pub(crate) fn link_row(blinding: IndexKey<'_>, link: Digest, session: SessionKey) -> Row {
    (deal_key(blinding, link, &session.0), Vec::new())
}

pub(crate) fn linked(
    rows: Rows<'_>,
    blinding: IndexKey<'_>,
    link: Digest,
    limit: usize,
) -> Result<Vec<SessionKey>, Error> {
    let range = under(&deal_key(blinding, link, &[]));
    rows.scan(Table::Index, range, limit, |key, _| {
        end_of(key).map(StreamId)
    })
}

pub(crate) fn beside(
    rows: Rows<'_>,
    session: SessionKey,
    kind: Beside,
) -> Result<Vec<StreamId>, Error> {
    Ok(Link::of(kind)
        .ends(rows, session)?
        .into_iter()
        .map(StreamId)
        .collect())
}

pub(crate) fn sessions_of(
    rows: Rows<'_>,
    blinding: IndexKey<'_>,
    party: &Did,
) -> Result<Vec<SessionKey>, Error> {
    let (mut keys, _) = lists::list(rows, blinding, &Listing::of_party(party, usize::MAX))?;
    let erased =
        RetentionList::Erased.scan(rows, &owner(blinding, party), EntryIndex(0), usize::MAX)?;
    keys.extend(erased.into_iter().map(|(_, (key, _))| key));
    Ok(keys)
}

/// The sessions with a pending request, from the request at `from` on, and where to go on.
pub(crate) fn requests_from(
    rows: Rows<'_>,
    from: EntryIndex,
    limit: usize,
) -> Result<(Vec<SessionKey>, Option<EntryIndex>), Error> {
    let pending = RetentionList::Requests.scan(rows, &EVERYONE, from, limit)?;
    let next = pending
        .get(limit - 1)
        .map(|(entry, _)| EntryIndex(entry.0 + 1));
    Ok((pending.into_iter().map(|(_, (key, _))| key).collect(), next))
}

impl View {
    /// Whether `reach` may know of the erasure.
    pub fn is_told(&self, reach: &Reach, erasure: &Erasure) -> Result<bool, Error> {
        let (own, concerned) = (
            self.owners(RetentionList::Erased, reach)?,
            erasure.concerned(self.index_key()),
        );
        Ok(*reach == Reach::Everyone || concerned.iter().any(|it| own.contains(&prefix(it.0))))
    }

    fn owners(&self, which: RetentionList, reach: &Reach) -> Result<Vec<Owner>, Error> {
        let mut owners = owners(self.rows(), self.index_key(), reach, None)?;
        match (which, reach) {
            // An agent is not told of a hold, even its own organisation's.
            (RetentionList::Holds, Reach::Own(_)) => owners.clear(),
            (RetentionList::Erased, Reach::Organisation(_, name)) => {
                owners.push(organisation(self.index_key(), name))
            }
            _ => {}
        }
        Ok(owners)
    }

    /// Up to `limit` entries before `before` that `reach` may know of, newest first, each with its
    /// session or agent.
    pub fn retention_list(
        &self,
        which: RetentionList,
        reach: &Reach,
        before: Option<EntryIndex>,
        limit: usize,
    ) -> Result<Vec<(EntryIndex, StreamId)>, Error> {
        let (rows, owners) = (self.rows(), self.owners(which, reach)?);
        let ends = [EntryIndex(0), before.unwrap_or(EntryIndex(u64::MAX))];
        let range = |owner| ends.map(|entry| which.key(owner, entry)).into();
        let read = |key: &[u8], value: &[u8]| listed(key, value).map(|(at, it)| (at, Some(it)));
        let found = newest(rows, owners.iter().map(range), limit, read)?.into_iter();
        Ok(found.rev().map(|(entry, it)| (entry, it.0)).collect())
    }

    /// Up to `limit` logged erasures, from the entry `from` on, oldest first. Their statements are
    /// never erased, and hold no DID and no term.
    pub fn erasures(&self, from: EntryIndex, limit: usize) -> Result<Vec<(Entry, Erasure)>, Error> {
        erasures(self.rows(), from, limit)
    }
}

pub(crate) fn erasures(
    rows: Rows<'_>,
    from: EntryIndex,
    limit: usize,
) -> Result<Vec<(Entry, Erasure)>, Error> {
    let key = |index: u64| Link::Erasures.key(None, &index.to_be_bytes());
    let range = (key(from.0), key(u64::MAX));
    rows.scan(Table::Index, range, limit, |key, _| {
        let index = EntryIndex(u64::from_be_bytes(end_of(key)?));
        let stated = rows.entry(index)?.remains()?.erasure();
        stated.ok_or_else(|| Error::Damaged(format!("entry {index} is listed as an erasure")))
    })
}

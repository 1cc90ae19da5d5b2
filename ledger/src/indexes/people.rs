//! Who has access, and who is invited: `organisation or zeros, kind, first entry → the stream`.

use counterfoil_governance::{AccessKind, PeoplePage, PeopleQuery, PersonView};
use counterfoil_rules::State;
use counterfoil_session::Agent;
use counterfoil_statement::{EntryIndex, IndexKey, StreamId};

use super::{
    keys::{Family, Row, end_of, newest},
    lists::{EVERYONE, Owner, organisation},
    words::Words,
};
use crate::{Error, View};

/// The most that one page looks at, so that a search which matches few is still quick.
const SCAN: usize = 5_000;

fn key(owner: &Owner, kind: AccessKind, first: EntryIndex) -> Vec<u8> {
    Family::People.key(&[owner, &[kind as u8], &first.0.to_be_bytes()])
}

pub(crate) fn rows(
    blinding: IndexKey<'_>,
    id: StreamId,
    first: EntryIndex,
    agent: &Agent,
) -> Vec<Row> {
    let Some(kind) = AccessKind::of(agent) else {
        return Vec::new();
    };
    let own = agent
        .organisation()
        .map(|name| organisation(blinding, name));
    let row = |owner| (key(&owner, kind, first), id.0.into());
    own.into_iter().chain([EVERYONE]).map(row).collect()
}

fn person(view: &View, agent: &Agent, now_ms: i64) -> Result<Option<PersonView>, Error> {
    let changed_ms = view.ruling(agent.entry)?.time_ms;
    view.consult(|world| PersonView::new(world, agent, changed_ms, now_ms))
}

fn holds(person: &PersonView, words: &Words) -> bool {
    let named = [
        person.role.map(|it| it.to_string()),
        Some(person.status.to_string()),
    ];
    let texts = [&person.name, &person.organisation]
        .into_iter()
        .chain(&named);
    words.are_all(words.in_texts(texts.flatten()) | words.in_did(&person.did))
}

impl View {
    /// Up to `limit` of those of the organisation `within`, or of all. `words` are the query's.
    pub fn people(
        &self,
        within: Option<&str>,
        (query, words): (&PeopleQuery, &Words),
        limit: usize,
        now_ms: i64,
    ) -> Result<PeoplePage, Error> {
        let is_wanted = |kind| query.kind.is_none_or(|wanted| wanted == kind);
        let (mut people, mut next) = (Vec::new(), None);
        let shown = |agent: &Agent| {
            let is_within = within.is_none() || agent.organisation() == within;
            let found = person(self, agent, now_ms)?;
            Ok::<_, Error>(found.filter(|it| is_within && is_wanted(it.kind) && holds(it, words)))
        };
        if let Some(did) = &query.did {
            if let Some(agent) = self.consult(|world| world.agent(did))? {
                people.extend(shown(&agent)?);
            }
            return Ok(PeoplePage { people, next });
        }
        let owner = within.map_or(EVERYONE, |name| organisation(self.index_key(), name));
        let ends = [EntryIndex(0), query.cursor.unwrap_or(EntryIndex(u64::MAX))];
        let lists = (AccessKind::ALL.into_iter())
            .filter(|kind| is_wanted(*kind))
            .map(|kind| ends.map(|first| key(&owner, kind, first)).into());
        let most = if query.q.is_some() { SCAN } else { limit };
        // One more shows whether a page follows.
        let found = newest(self.rows(), lists, most + 1, |key, id| {
            let first = EntryIndex(u64::from_be_bytes(end_of(key)?));
            Ok((first, Some(StreamId(end_of(id)?))))
        })?;
        for (looked, (first, id)) in found.into_iter().rev().enumerate() {
            if people.len() == limit || looked == most {
                return Ok(PeoplePage { people, next });
            }
            let State::Agent(agent) = self.rows().state(id)? else {
                return Err(Error::Damaged("a listed agent is missing".into()));
            };
            people.extend(shown(&agent)?);
            next = Some(first);
        }
        Ok(PeoplePage { people, next: None })
    }
}

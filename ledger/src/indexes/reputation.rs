//! The entries that reputation reads: all of them at a start, and one agent's for a score.
//!
//! ```text
//! Scored  entry         → its time, and the outcome or the agent's new voice
//! Dealt   party, entry  → the same, for an outcome
//! Deals   deal, session → nothing
//! ```
//!
//! Agents and organisations are keyed hashes here. The rows follow their stream's state, so they
//! go when it is erased.

use std::ops::Range;

use counterfoil_custody::{Allegation, DealResult, Outcome};
use counterfoil_reputation::{self as score, AgentId, Deal, DealId, Entries, Event, Unreadable};
use counterfoil_session::{DealRole, Influence, Moment};
use counterfoil_statement::{Did, Digest, IndexKey, SessionKey, StreamId, codec};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::keys::{Family, Row, end_of, prefix};
use crate::{
    Error, View,
    store::{Rows, Table, under},
};

/// Rows that are read at once.
const PAGE: usize = 4_096;

#[derive(Serialize, Deserialize)]
enum Scored {
    /// The agent, whether it is an anchor, its organisation, and whether it is active.
    Voice(Digest, bool, Option<Digest>, bool),
    /// The deal, its session, the requester and the provider, the capability and the magnitude.
    Outcome(
        Digest,
        SessionKey,
        [Digest; 2],
        Option<String>,
        Option<i8>,
        DealResult,
    ),
}

/// In the list of one party, or of all.
fn key(party: Option<[u8; 32]>, index: u64) -> Vec<u8> {
    match party {
        Some(party) => Family::Dealt.key(&[&prefix::<16>(party), &index.to_be_bytes()]),
        None => Family::Scored.key(&[&index.to_be_bytes()]),
    }
}

fn row(party: Option<[u8; 32]>, since: &Moment, scored: &Scored) -> Row {
    (
        key(party, since.entry.0),
        codec::encode(&(since.time_ms.max(0), scored)),
    )
}

pub(crate) fn agent_rows(
    blinding: IndexKey<'_>,
    did: &Did,
    voices: &[(Moment, Influence)],
    rows: &mut Vec<Row>,
) {
    rows.extend(voices.iter().map(|(since, voice)| {
        let organisation = voice.organisation.as_ref();
        let organisation = organisation.map(|name| blinding.blind(&("voice", name)));
        let scored = Scored::Voice(
            blinding.agent(did),
            voice.anchor,
            organisation,
            voice.active,
        );
        row(None, since, &scored)
    }));
}

/// The deal of the outcomes in the stream `id`. One of format 1 is still the same in a later session.
pub(crate) fn deal(blinding: IndexKey<'_>, id: StreamId, it: &Outcome) -> Digest {
    match blinding
        .salt
        .is_some_and(|salt| salt.outcomes(it.session) == id)
    {
        true => blinding.rekey(it.deal.0),
        false => it.deal,
    }
}

pub(crate) fn deal_row(deal: Digest, it: &Outcome) -> Row {
    (Family::Deals.key(&[&deal.0, &it.session.0]), Vec::new())
}

/// `it` is any outcome of the deal.
pub(crate) fn outcome_rows(
    blinding: IndexKey<'_>,
    deal: Digest,
    it: &Outcome,
    stated: &[(Moment, DealResult)],
    rows: &mut Vec<Row>,
) {
    let parties = [&it.requester, &it.provider].map(|did| blinding.agent(did));
    rows.extend(stated.iter().flat_map(|(since, result)| {
        let capability = it.capability.clone();
        let scored = Scored::Outcome(deal, it.session, parties, capability, it.magnitude, *result);
        [None, Some(parties[0].0), Some(parties[1].0)].map(|list| row(list, since, &scored))
    }));
}

impl View {
    /// The name under which reputation knows `did`.
    pub fn agent_id(&self, did: &Did) -> AgentId {
        AgentId(self.index_key().agent(did).0)
    }

    /// The sessions in which a deal has had an outcome.
    pub fn sessions_of(&self, deal: DealId) -> Result<Vec<SessionKey>, Error> {
        let (rows, range) = (self.rows(), under(&Family::Deals.key(&[&deal.0])));
        rows.scan(Table::Index, range, PAGE, |key, _| {
            end_of(key).map(StreamId)
        })
    }
}

impl score::Log for View {
    fn entries(&self, indices: Range<u64>) -> Entries<'_> {
        // Each row is read once, so the cache would only grow by them.
        entries(self.rows().uncached(), None, indices)
    }

    fn outcomes_of(&self, agent: &AgentId, indices: Range<u64>) -> Entries<'_> {
        entries(self.rows(), Some(agent.0), indices)
    }
}

/// It ends after an error.
fn entries(rows: Rows<'_>, party: Option<[u8; 32]>, indices: Range<u64>) -> Entries<'_> {
    let mut next = Some(indices.start).filter(|_| !indices.is_empty());
    let pages = std::iter::from_fn(move || {
        let range = (key(party, next.take()?), key(party, indices.end));
        let page = rows.scan(Table::Index, range, PAGE, read);
        let page = page.inspect(|page| next = page.get(PAGE - 1).map(|last| last.index + 1));
        Some(page.map_err(|it| Unreadable(it.into())))
    });
    Box::new(pages.flatten_ok())
}

fn read(key: &[u8], value: &[u8]) -> Result<score::Entry, Error> {
    let (time_ms, scored) = codec::decode("reputation's index", value)?;
    let event = match scored {
        Scored::Voice(agent, anchor, organisation, active) => Event::Enrolled {
            agent: AgentId(agent.0),
            anchor,
            organisation: organisation.map(|hash| hex::encode(hash.0)),
            active,
        },
        Scored::Outcome(deal, session, [requester, provider], capability, magnitude, result) => {
            Event::Outcome {
                deal: Deal {
                    id: DealId(deal.0),
                    session: DealId(session.0),
                    requester: AgentId(requester.0),
                    provider: AgentId(provider.0),
                    capability,
                    magnitude,
                },
                outcome: outcome(result),
            }
        }
    };
    Ok(score::Entry {
        index: u64::from_be_bytes(end_of(key)?),
        time_ms,
        event,
    })
}

fn outcome(result: DealResult) -> score::Outcome {
    let role = |role| match role {
        DealRole::Requester => score::Role::Requester,
        DealRole::Provider => score::Role::Provider,
    };
    match result {
        DealResult::Completed => score::Outcome::Completed,
        DealResult::Delivered { by } => score::Outcome::Delivered { by: role(by) },
        DealResult::Equivocated { by } => score::Outcome::Equivocated { by: role(by) },
        DealResult::Alleged { against, state } => score::Outcome::Alleged {
            against: role(against),
            state: match state {
                Allegation::Open => score::Allegation::Open,
                Allegation::Contested => score::Allegation::Contested,
                Allegation::Conceded => score::Allegation::Conceded,
                Allegation::Unanswered => score::Allegation::Unanswered,
                Allegation::Upheld => score::Allegation::Upheld,
                Allegation::Dismissed => score::Allegation::Dismissed,
            },
        },
    }
}

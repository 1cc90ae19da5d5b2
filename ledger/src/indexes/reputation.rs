//! The entries that reputation reads, so that it starts without a scan of the log.
//!
//! ```text
//! Scored  entry         → its time, and the outcome or the agent's new voice
//! Deals   deal, session → nothing
//! ```
//!
//! Agents and organisations are keyed hashes here. The rows follow their stream's state, so they
//! go when it is erased.

use counterfoil_custody::{Allegation, DealResult, Outcome};
use counterfoil_reputation::{self as score, AgentId, Deal, DealId, Event};
use counterfoil_session::{DealRole, Influence, Moment};
use counterfoil_statement::{Did, Digest, EntryIndex, IndexKey, SessionKey, StreamId, codec};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::keys::{Family, Row, end_of};
use crate::{
    Error, View,
    store::{Table, under},
};

/// Rows that are read at once.
const PAGE: usize = 4_096;

#[derive(Serialize, Deserialize)]
enum Scored {
    /// The agent, whether it is an anchor, and its organisation.
    Voice(Digest, bool, Option<Digest>),
    /// The deal, its session, the requester and the provider, and the capability.
    Outcome(Digest, SessionKey, [Digest; 2], Option<String>, DealResult),
}

fn key(index: u64) -> Vec<u8> {
    Family::Scored.key(&[&index.to_be_bytes()])
}

fn row(index: EntryIndex, time_ms: i64, scored: Scored) -> Row {
    (key(index.0), codec::encode(&(time_ms.max(0), scored)))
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
        let scored = Scored::Voice(blinding.agent(did), voice.anchor, organisation);
        row(since.entry, since.time_ms, scored)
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
    rows.extend(stated.iter().map(|(since, result)| {
        let capability = it.capability.clone();
        let scored = Scored::Outcome(deal, it.session, parties, capability, *result);
        row(since.entry, since.time_ms, scored)
    }));
}

impl View {
    /// The name under which reputation knows `did`.
    pub fn agent_id(&self, did: &Did) -> AgentId {
        AgentId(self.index_key().agent(did).0)
    }

    /// The entries that bear on reputation, from index `from` on. It ends after an error.
    pub fn scored(&self, from: u64) -> impl Iterator<Item = Result<score::Entry, Error>> + '_ {
        let mut next = Some(from);
        let pages = std::iter::from_fn(move || {
            let range = (key(next.take()?), key(u64::MAX));
            // Each row is read once, so the cache would only grow by them.
            let page = self.rows().uncached().scan(Table::Index, range, PAGE, read);
            Some(page.inspect(|page| next = page.get(PAGE - 1).map(|last| last.index + 1)))
        });
        pages.flatten_ok()
    }

    /// The sessions in which a deal has had an outcome.
    pub fn sessions_of(&self, deal: DealId) -> Result<Vec<SessionKey>, Error> {
        let (rows, range) = (self.rows(), under(&Family::Deals.key(&[&deal.0])));
        rows.scan(Table::Index, range, PAGE, |key, _| {
            end_of(key).map(StreamId)
        })
    }
}

fn read(key: &[u8], value: &[u8]) -> Result<score::Entry, Error> {
    let (time_ms, scored) = codec::decode("reputation's index", value)?;
    let event = match scored {
        Scored::Voice(agent, anchor, organisation) => Event::Enrolled {
            agent: AgentId(agent.0),
            anchor,
            organisation: organisation.map(|hash| hex::encode(hash.0)),
        },
        Scored::Outcome(deal, session, [requester, provider], capability, result) => {
            Event::Outcome {
                deal: Deal {
                    id: DealId(deal.0),
                    session: DealId(session.0),
                    requester: AgentId(requester.0),
                    provider: AgentId(provider.0),
                    capability,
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

//! The entries that reputation reads, so that it starts without a scan of the log.
//!
//! ```text
//! Scored  entry         → its time, and the outcome or the agent's new voice
//! Deals   deal, session → nothing
//! ```
//!
//! Agents and organisations are keyed hashes here. The rows follow their stream's state, so they
//! go when it is erased.

use counterfoil_custody::{Allegation, DealResult, Outcomes};
use counterfoil_reputation::{self as score, AgentId, Deal, DealId, Event};
use counterfoil_session::{Agent, DealRole};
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

pub(crate) fn agent_rows(blinding: IndexKey<'_>, agent: &Agent, rows: &mut Vec<Row>) {
    rows.extend(agent.voices.iter().map(|(since, voice)| {
        let organisation = voice.organisation.as_ref();
        let organisation = organisation.map(|name| blinding.blind(&("voice", name)));
        let scored = Scored::Voice(blinding.agent(&agent.did), voice.anchor, organisation);
        row(since.entry, since.time_ms, scored)
    }));
}

pub(crate) fn outcome_rows(
    blinding: IndexKey<'_>,
    id: StreamId,
    outcomes: &Outcomes,
    rows: &mut Vec<Row>,
) {
    let it = &outcomes.latest;
    let parties = [&it.requester, &it.provider].map(|did| blinding.agent(did));
    // A deal of format 1 is still the same one in a later session.
    let is_salted = blinding
        .salt
        .is_some_and(|salt| salt.outcomes(it.session) == id);
    let deal = if is_salted {
        blinding.rekey(it.deal.0)
    } else {
        it.deal
    };
    rows.extend(outcomes.stated.iter().map(|(since, result)| {
        let capability = it.capability.clone();
        let scored = Scored::Outcome(deal, it.session, parties, capability, *result);
        row(since.entry, since.time_ms, scored)
    }));
    rows.push((Family::Deals.key(&[&deal.0, &it.session.0]), Vec::new()));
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

//! The cut-off: the entry with which the ledger closes an evidence bundle.
//!
//! Its chain back to position 0 shows that nothing of the session is left out. What it names shows
//! the same of the policy, and of each agent's keys and standing.

use std::collections::BTreeMap;

use counterfoil_statement::{Did, Digest, Entry, EntryIndex, Finding, SessionKey};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    judgement::{Judged, Judgement, Unrecorded},
    session::{LastCutOff, Session},
    world::World,
};

/// While nothing changes, one cut-off serves every bundle for this long.
const FRESH_MS: i64 = 3_600_000;

/// Cut-offs that add only a later time or later heads. Past this many the last one is used again
/// until someone deposits, so asking for bundles cannot grow a session without bound.
const SPARE_CUT_OFFS: u32 = 500;

/// The ledger states how far the streams behind a session had come when a bundle was asked for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CutOff {
    pub session: SessionKey,
    pub requester: Did,
    /// The last entry that changed the policy or the ledger's keys.
    pub policy: EntryIndex,
    /// For each agent that the session's rulings rest on, the last entry that changed its keys or
    /// its standing, or null if none has.
    pub agents: BTreeMap<Did, Option<EntryIndex>>,
}

impl CutOff {
    /// The cut-off that is true of `world`, for these agents.
    pub fn new(
        world: &dyn World,
        session: SessionKey,
        requester: Did,
        agents: impl IntoIterator<Item = Did>,
    ) -> Self {
        let head = |did: Did| {
            let entry = world.agent(&did).map(|agent| agent.head);
            (did, entry)
        };
        Self {
            session,
            requester,
            policy: world.config().entry,
            agents: agents.into_iter().map(head).collect(),
        }
    }

    fn heads(&self) -> Digest {
        Digest::of_json(&(self.policy, &self.agents))
    }
}

impl LastCutOff {
    /// Whether the session, or an agent that it rests on, would be missing from its bundle.
    fn falls_short(&self, session: &Session, order: &CutOff) -> bool {
        session.entries > self.entries || order.agents.len() > self.agents
    }
}

pub fn judge_cut_off(world: &dyn World, order: &CutOff, time_ms: i64) -> Judged {
    let state = world.any_state(order.session);
    let Some(session) = state.part::<Session>() else {
        let detail = "There is no such session.";
        return Ok(Err(Finding::new("SESSION_WRONG_STATE", detail)));
    };
    let agents = order.agents.keys().chain(session.parties.parties());
    if *order
        != CutOff::new(
            world,
            order.session,
            order.requester.clone(),
            agents.cloned(),
        )
    {
        let detail = "It does not name the last change to the policy and to each party's standing.";
        return Ok(Err(Finding::new("STALE_CUT_OFF", detail)));
    }
    if let Some(last) = &session.cut_off
        && !last.falls_short(session, order)
    {
        let fresh = last.heads == order.heads() && time_ms.saturating_sub(last.time_ms) < FRESH_MS;
        if fresh || last.spares_used >= SPARE_CUT_OFFS {
            return Err(Unrecorded::Repeat(last.entry));
        }
    }
    Ok(Ok(Judgement::accept(order.session).leaving(session.state())))
}

/// It leaves `updated_ms` alone, so that asking for a bundle cannot put off a lapse.
pub fn apply_cut_off(session: &mut Session, order: &CutOff, entry: &Entry) {
    let spares_used = session.cut_off.as_ref().map_or(0, |last| {
        last.spares_used + u32::from(!last.falls_short(session, order))
    });
    session.entries += 1;
    session.cut_off = Some(LastCutOff {
        entry: entry.index,
        time_ms: entry.ruling.time_ms,
        entries: session.entries,
        agents: order.agents.len(),
        heads: order.heads(),
        spares_used,
    });
}

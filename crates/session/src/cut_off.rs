//! The cut-off: the entry with which the ledger closes an evidence bundle.
//!
//! Its chain back to position 0 shows that nothing of the session is left out. What it names shows
//! the same of the policy, and of each agent's keys and status.

use std::collections::{BTreeMap, BTreeSet};

use counterfoil_statement::{Did, Digest, Entry, EntryIndex, SessionKey};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    judgement::{Judged, Judgement, Unrecorded, refuse},
    session::{LastCutOff, Session},
    world::World,
};

/// While nothing changes, one cut-off serves every bundle for this long.
const FRESH_MS: i64 = 3_600_000;

/// Cut-offs that follow no deposit. Past this many the last one is used again until something has
/// changed, so asking for bundles cannot grow a session without bound.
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
    /// For a session from before the log's upgrade, those whose streams of format 1 it rests on.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub earlier: BTreeSet<Did>,
    /// Those of the agents that have been erased, so that a bundle can show nothing of them.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub erased: BTreeSet<Did>,
}

impl CutOff {
    /// The cut-off that is true of `world`, for these agents.
    pub fn new(
        world: &dyn World,
        session: SessionKey,
        requester: Did,
        agents: impl IntoIterator<Item = Did>,
        earlier: BTreeSet<Did>,
    ) -> Self {
        let head = |did: Did| {
            let entry = world.standing(&did).map(|agent| agent.head);
            (did, entry)
        };
        let agents = BTreeMap::from_iter(agents.into_iter().map(head));
        Self {
            session,
            requester,
            policy: world.config().entry,
            erased: agents
                .keys()
                .filter(|did| world.is_erased(did))
                .cloned()
                .collect(),
            agents,
            earlier,
        }
    }

    fn heads(&self) -> Digest {
        Digest::of_json(&(self.policy, &self.agents))
    }

    /// It rises with each new agent, and each erasure of one.
    fn named(&self) -> usize {
        self.agents.len() + self.erased.len()
    }

    /// Whether a bundle up to `last` would lack an entry of the session, or the word on an agent that it rests on.
    fn adds_to(&self, last: &LastCutOff, session: &Session) -> bool {
        session.entries > last.entries || self.named() > last.agents
    }

    pub fn judge(&self, world: &dyn World, time_ms: i64) -> Judged {
        let state = world.any_state(self.session);
        let Some(session) = state.part::<Session>() else {
            return refuse("SESSION_WRONG_STATE", "There is no such session.");
        };
        let agents = self.agents.keys().chain(session.parties.parties()).cloned();
        let (requester, earlier) = (self.requester.clone(), self.earlier.clone());
        let current = Self::new(world, self.session, requester, agents, earlier);
        if *self != current {
            let detail =
                "It does not name the last change to the policy and to each party's standing.";
            return refuse("STALE_CUT_OFF", detail);
        }
        if let Some(last) = &session.cut_off
            && !self.adds_to(last, session)
        {
            let is_current = last.heads == self.heads();
            let fresh = is_current && time_ms.saturating_sub(last.time_ms) < FRESH_MS;
            // Version 1 used the last one again even after a revocation, which its bundle then lacked.
            let will_do = is_current || world.config().rules < 2;
            if fresh || last.spares_used >= SPARE_CUT_OFFS && will_do {
                return Err(Unrecorded::Repeat(last.entry).into());
            }
        }
        Ok(Judgement::accept(self.session).leaving(session.state()))
    }

    /// It leaves `updated_ms` alone, so that asking for a bundle cannot put off a lapse.
    pub fn apply(&self, session: &mut Session, entry: &Entry) {
        let spares_used = session.cut_off.as_ref().map_or(0, |last| {
            last.spares_used + u32::from(!self.adds_to(last, session))
        });
        session.entries += 1;
        session.cut_off = Some(LastCutOff {
            entry: entry.index,
            time_ms: entry.ruling.time_ms,
            entries: session.entries,
            agents: self.named(),
            heads: self.heads(),
            spares_used,
        });
    }
}

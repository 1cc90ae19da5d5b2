//! The outcome as a message, and the state of a stream of them.

use std::sync::Arc;

use counterfoil_session::{AnyState, DealRole, Moment, Session, StreamState, World};
use counterfoil_statement::{Did, Digest, Entry, List, SessionKey, Subject};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Allegation {
    Open,
    Contested,
    Conceded,
    Unanswered,
    Upheld,
    Dismissed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "is", rename_all = "lowercase")]
#[schemars(rename = "Standing")]
pub enum DealResult {
    /// Committed, closed by both, or settled.
    Completed,
    /// The other party accepted what `by` did, or withdrew its complaint of it.
    Delivered { by: DealRole },
    Alleged {
        against: DealRole,
        state: Allegation,
    },
    /// `by` itself deposited two acts of its own for one place.
    Equivocated { by: DealRole },
}

impl DealResult {
    /// Whether it is a concession or a ruling, to which its loser has put its own name.
    pub(crate) fn is_decided(self) -> bool {
        use Allegation::{Conceded, Dismissed, Upheld};
        matches!(
            self,
            Self::Alleged {
                state: Conceded | Upheld | Dismissed,
                ..
            }
        )
    }

    /// Whether stating this leaves nothing of `earlier` in force.
    pub(crate) fn replaces(self, earlier: Self) -> bool {
        use DealResult::*;
        match (self, earlier) {
            (Equivocated { .. }, _) | (_, Equivocated { .. }) => false,
            (Completed, _) | (_, Completed) => true,
            (
                Delivered { by: party } | Alleged { against: party, .. },
                Delivered { by: same } | Alleged { against: same, .. },
            ) => party == same,
        }
    }
}

/// The ledger states how a deal that both parties signed now stands. Its time is its entry's.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Outcome {
    pub session: SessionKey,
    /// A keyed hash, the same in every session that holds this deal.
    pub deal: Digest,
    pub requester: Did,
    pub provider: Did,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub capability: Option<String>,
    /// The order of magnitude of the whole signed price in euros: 3 is from 1,000 to under 10,000.
    /// Absent if the deal has no one total, or its currency has no rate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = -2, max = 9))]
    pub magnitude: Option<i8>,
    pub standing: DealResult,
}

/// The state of a stream of outcomes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Outcomes {
    /// All have the deal, the roles, the capability and the magnitude of the first.
    pub latest: Outcome,
    /// All that has been stated, oldest first.
    pub stated: List<(Moment, DealResult)>,
    /// What has been stated and not replaced since, oldest first.
    pub in_force: Vec<DealResult>,
}

impl Outcome {
    pub fn apply(&self, state: &mut AnyState, entry: &Entry) -> Result<(), String> {
        let outcomes = state.change(|| {
            Some(Outcomes {
                latest: self.clone(),
                stated: List::default(),
                in_force: Vec::new(),
            })
        })?;
        outcomes.latest = self.clone();
        outcomes
            .in_force
            .retain(|earlier| !self.standing.replaces(*earlier));
        outcomes.in_force.push(self.standing);
        outcomes.stated.push((entry.into(), self.standing));
        Ok(())
    }
}

impl StreamState for Outcomes {}

impl Outcomes {
    /// What the ledger has stated of how this session's deal stands.
    pub fn of(world: &dyn World, session: &Session) -> Option<Arc<Self>> {
        world
            .state_of(Subject::Outcomes(session.protocol, &session.parties))
            .get()
    }
}

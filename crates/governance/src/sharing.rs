//! An agent's consent that others rely on its word. It is kept in the signer's own stream, and erased
//! with the signer.

use counterfoil_session::{
    Agent, AnyState, Confidant, Judged, Judgement, Recorded, World, invalid, refuse,
};
use counterfoil_statement::{Did, Subject};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::contact::check_stake;

/// The list is part of the agent's state, which each of its statements reads.
const MOST_CONFIDANTS: usize = 64;

/// Its signer lets these callers have a score rest on its own deals, from which they can work out
/// whom it dealt with and how it went. It replaces the signer's earlier list, and an empty one ends it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ShareExperience {
    /// At most 64 DIDs, or `*` alone for every admitted caller.
    pub with: Vec<Confidant>,
}

impl ShareExperience {
    pub fn judge(&self, world: &dyn World, signer: &Did) -> Judged {
        if world.config().is_own(signer) {
            let detail = "Only an agent itself may share its experience, and not the operator.";
            return refuse("NOT_AUTHORISED", detail);
        }
        check_stake(world, signer)?;
        let count = self.with.len();
        if count > MOST_CONFIDANTS {
            return invalid(format!(
                "with may list {MOST_CONFIDANTS} DIDs, and lists {count}."
            ));
        }
        if count > 1 && self.with.contains(&Confidant::Everyone) {
            return invalid("In with, * stands alone, since it covers every admitted caller.");
        }
        let stream = world.stream(Subject::Agent(signer));
        world.check_open(stream)?;
        let agent = world.agent(signer);
        if agent.as_ref().map_or(&[][..], |it| &it.shares_with) == self.with {
            return refuse("NO_CHANGE", "That is what the ledger has already.");
        }
        Ok(Judgement::accept(stream))
    }

    pub fn apply(&self, state: &mut AnyState, recorded: Recorded<'_>) -> Result<(), String> {
        let agent = Agent::changing(state, recorded.statement.signer(), recorded.entry)?;
        agent.shares_with.clone_from(&self.with);
        Ok(())
    }
}

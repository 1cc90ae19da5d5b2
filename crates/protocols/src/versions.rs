//! Versions of the rules. Each ruling records the one that judged it, and a past ruling stands.
//!
//! | Version | Differs from the one before in |
//! |---|---|
//! | 1 | |
//! | 2 | It knows `raise_rules`, and allows no report or table of renderer 1 |

use crate::{Message, Reading, World, ledger::Order};

/// Raise it with any change that could give a statement another ruling, and branch on the version
/// where the change matters.
pub const LATEST_RULES: u32 = 2;

pub fn knows_rules(rules: u32) -> bool {
    (1..=LATEST_RULES).contains(&rules)
}

/// The oldest renderer of reports and tables that evidence may name while `rules` are in force.
/// A verifier cannot check an older one's wording, so a ledger must not be free to claim one.
pub fn oldest_renderer(rules: u32) -> u32 {
    if rules >= 2 { 2 } else { 1 }
}

/// The version that must judge a statement: the one in force, or the one that the ledger rises to by it.
pub fn rules_for(world: &dyn World, reading: &Reading) -> u32 {
    let charter = world.charter();
    match &reading.message {
        Ok(Message::Order(Order::RaiseRules(raise)))
            if *reading.statement.signer() == charter.ledger =>
        {
            raise.version.max(charter.rules)
        }
        _ => charter.rules,
    }
}

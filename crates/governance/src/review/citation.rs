//! A deal that rests on its parties' completed handshake (clauses 4.1 and 4.10).

use counterfoil_session::{RuleContext, Session, Side, Version, same_name, time};
use counterfoil_statement::{Did, EntryIndex, SessionKey};
use serde::{Deserialize, Serialize};

use crate::{policy::Policy, review::outcome::Review};

/// The longest that clause 4.10 lets a handshake be reused.
pub const CITATION_SECONDS: i64 = 3_600;

const UNKNOWN: &str = "HANDSHAKE_UNKNOWN";

const EXPIRED: &str = "HANDSHAKE_EXPIRED";

const INVALIDATED: &str = "HANDSHAKE_INVALIDATED";

const MISMATCH: &str = "HANDSHAKE_MISMATCH";

/// Whether findings with this code rest on another session, which a bundle does not hold.
///
/// A world whose `holds_every_session` is false never yields them. Its owner takes the recorded
/// ones on trust, and with them the refusal of an entry whose first finding is one.
pub fn cannot_replay(code: &str) -> bool {
    [UNKNOWN, EXPIRED, INVALIDATED, MISMATCH].contains(&code)
}

/// What a completed handshake settled.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Agreement {
    pub wire: String,
    pub version: Version,
    pub classification: String,
    /// The signers of its assertions.
    pub attesters: Vec<Did>,
    /// The confirm.
    pub entry: EntryIndex,
    /// An hour after the confirm, or when the first of its assertions expires.
    pub expires_ms: i64,
}

pub(crate) struct Citing<'a> {
    pub wire: &'a str,
    pub version: Option<&'a Version>,
    pub classes: &'a [&'a str],
    pub opens: bool,
}

pub(crate) fn check_citation(
    ctx: &RuleContext<'_>,
    policy: &Policy,
    deal: &Citing<'_>,
    review: &mut Review,
) {
    match ctx.envelope.handshake {
        Some(key) if ctx.world.holds_every_session() => {
            if let Err((code, detail)) = examine(ctx, deal, key) {
                review.breach(code, detail);
            }
        }
        None if deal.opens && policy.requires_handshake(deal.wire) => review.breach(
            "HANDSHAKE_REQUIRED",
            "The policy requires a deal to cite its parties' completed handshake.",
        ),
        // Only a handshake carries the assertions that show a level.
        None if deal.opens && !deal.classes.is_empty() => {
            if let Some(level) = policy.level_for(deal.classes) {
                let detail = format!(
                    "This data needs the {level} governance level, and the deal cites no handshake that shows it."
                );
                review.breach("GOVERNANCE_LEVEL_TOO_LOW", detail);
            }
        }
        _ => {}
    }
}

/// Judged by arrival, as revocation is.
fn examine(
    ctx: &RuleContext<'_>,
    deal: &Citing<'_>,
    key: SessionKey,
) -> Result<(), (&'static str, String)> {
    let (world, parties) = (ctx.world, &ctx.session.parties);
    // Other people's handshake gets the answer of none, so that a citation tells nothing of it.
    let state = world.any_state(key);
    let is_theirs =
        |cited: &&Session| (cited.parties.parties()).all(|did| Side::of(parties, did).is_some());
    let agreement = state
        .part::<Session>()
        .filter(is_theirs)
        .and_then(|_| state.part::<Option<Agreement>>()?.as_ref());
    let Some(agreed) = agreement else {
        let detail = "The cited session is not a completed handshake between these two parties.";
        return Err((UNKNOWN, detail.into()));
    };
    if ctx.arrived.time_ms > agreed.expires_ms {
        let end = time::format_ms(agreed.expires_ms);
        return Err((EXPIRED, format!("The cited handshake expired at {end}.")));
    }
    let concerned = parties.parties().chain(&agreed.attesters);
    let changes = concerned.filter_map(|did| Some(world.agent(did)?.entry));
    let changed = changes.fold(world.config().entry, Ord::max);
    if changed > agreed.entry {
        // The entry may be an order about one party, which the other must not find in the tiles.
        let cause = match ctx.envelope.rules {
            ..2 => format!("Entry {changed}"),
            _ => "An entry".into(),
        };
        let detail = format!(
            "{cause} changed the policy, or the standing of a party or an attester, after the cited handshake."
        );
        return Err((INVALIDATED, detail));
    }
    let differs = if !same_name(&agreed.wire, deal.wire) {
        "another protocol"
    } else if deal.version.is_some_and(|it| *it != agreed.version) {
        "another version"
    } else if !(deal.classes.iter()).all(|class| same_name(class, &agreed.classification)) {
        "another classification of data"
    } else {
        return Ok(());
    };
    let detail = format!("The cited handshake agreed on {differs}.");
    Err((MISMATCH, detail))
}

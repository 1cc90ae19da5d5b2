//! A saved answer that the ledger signed: a score or a screening.

use counterfoil_reputation::{AgentReputation, ScreeningAnswer};
use counterfoil_statement::{Seal, json};
use counterfoil_tlog::LogKeys;
use serde_json::Value;

use super::{
    Trust, Verification,
    tiles::{self, Claimed},
};
use crate::{Doubt, Failure, Refusal, text::clock};

const KIND: &str = "signed answer";

pub(super) fn verify(answer: &Value, trust: &Trust) -> Result<Verification, Failure> {
    let policy = trust.policy(KIND)?;
    trust.refuse_unused(KIND, true)?;
    let tried = policy.logs().iter().map(|key| Seal::verify(answer, key));
    let verified = tried.reduce(Result::or).ok_or(Failure::NoKey(KIND))?;
    let (head, ledger) = verified.map_err(Refusal::Seal)?;

    let mut said = Verification::of(KIND);
    let unreadable = |cause| Refusal::malformed("the answer", cause);
    let (as_of, view) = if answer.get("shortlist").is_some() {
        let ScreeningAnswer {
            screening,
            view,
            unknown,
            ..
        } = json::view(answer).map_err(unreadable)?;
        said.fact("Screening for", &answer["request"]);
        for agent in &screening.shortlist {
            said.fact("Shortlisted", &agent.did);
        }
        for agent in &unknown {
            said.fact("Unknown to the ledger", &agent.did);
        }
        said.fact("Excluded", screening.excluded_count);
        said.trust("What each agent offers, which is its own claim.");
        (screening.as_of, view)
    } else {
        let it: AgentReputation = json::view(answer).map_err(unreadable)?;
        said.fact("Reputation of", format!("{}, {}", it.did, it.standing));
        said.fact("Deals", &it.scope);
        said.fact(
            "Assessment",
            it.overruled_by().map_or_else(
                || it.score.assessment.to_string(),
                |status| format!("{status}, whatever the figures say"),
            ),
        );
        said.fact("Score", format!("{:.3}", it.score.score));
        said.fact("Earned", format!("{:.3}", it.score.earned));
        if it.score.formula >= 2 {
            said.fact("Why", &it.score.explanation);
            said.fact("At a stake of", &it.score.judged_at.stake);
            said.fact("Chance of a fault", it.score.chance);
            said.fact("Good for up to", &it.score.exposure);
        }
        (it.score.as_of, it.view)
    };
    let time = clock(as_of.time_ms as i64);
    said.fact("As of", format!("{time}, with {} entries", head.size));
    if let Some(view) = view {
        said.fact("Asked by", view.whose());
        said.fact("Takes in", view.describe(clock));
    }
    said.check(format!(
        "{ledger} signed it, and also entry 0 of the given key's log."
    ));
    let checkpoint = Seal::on(answer).map_err(Refusal::Seal)?.checkpoint;
    policy.open(&checkpoint).map_err(Doubt::Unwitnessed)?;
    said.check("The given key signed a checkpoint that holds the tree which it covers.");
    if let Some(tiles) = &trust.tiles {
        let keys: Vec<LogKeys> = policy.logs().iter().cloned().map(LogKeys::from).collect();
        let source = "the signed answer".into();
        let claimed = [Claimed { head, source }];
        let size = tiles::walk(&**tiles, &keys, &claimed, |_, _, _| Ok(()))?;
        said.check(format!("The log's {size} public leaves extend that tree."));
    }
    said.trust("That it follows from the log, whose outcomes are private.");
    said.trust("That nothing has happened since. Ask the ledger for today's.");
    Ok(said)
}

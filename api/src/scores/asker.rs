//! Who asks for a score, with what at stake and whom it trusts, as the ledger's policy reads that.

use counterfoil_governance::Policy;
use counterfoil_reputation::{AgentId, AsOf, AskerTerms, Perspective, Price, Stakes, Viewer};
use counterfoil_session::access::{Reach, shares_experience};
use counterfoil_statement::Did;

use super::current::LiveScores;
use crate::problem::Failure;

pub(crate) struct Asker {
    /// Whose deals it may read now, also when it asks about the past.
    pub viewer: Viewer,
    trusts: Vec<AgentId>,
    stakes: Stakes,
}

impl LiveScores {
    /// A `budget` stands in for a stake that is not named.
    pub fn asker(
        &self,
        did: &Did,
        terms: &AskerTerms,
        budget: Option<&Price>,
    ) -> Result<Asker, Failure> {
        let trusts = terms.trusts.iter().map(|it| it.parse());
        let (trusts, view): (Vec<Did>, _) = (trusts.collect::<Result<_, _>>()?, &self.view);
        let (reach, policy, unwilling) = view.consult(|world| {
            let unwilling =
                (trusts.iter()).find(|it| *it != did && !shares_experience(world, it, did));
            (Reach::of(world, did), Policy::of(world), unwilling)
        })?;
        if let Some(sharer) = unwilling {
            return Err(Failure::not_authorised(&format!(
                "{sharer} does not share its experience with you. A score that rests on it shows whom it dealt with, so it must first run `counterfoil agent share {did}`"
            )));
        }
        let unstaked = Stakes {
            newcomer_euros: policy.newcomer_exposure(),
            ..Stakes::default()
        };
        let staked = |price: &Price| {
            let currency = price.currency.trim().to_ascii_uppercase();
            Some(Stakes {
                amount: Some(price.amount),
                euros_per_unit: policy.euros_per_unit(&currency)?,
                currency,
                ..unstaked.clone()
            })
        };
        let stakes = match &terms.stake {
            Some(stake) => staked(stake).ok_or_else(|| {
                Failure::bad_request(format!(
                    "the ledger has no rate for the currency {:.12}. Give the stake in another, such as EUR, or ask the operator to add it to the policy's rates",
                    stake.currency
                ))
            })?,
            None => budget.and_then(staked).map_or(unstaked, Stakes::as_budget),
        };
        let own = view.agent_id(did);
        Ok(Asker {
            viewer: match reach {
                Reach::Everyone => Viewer::Operator,
                Reach::Organisation(..) => Viewer::of(self.reputation.colleagues(&own)),
                Reach::Own(_) => Viewer::of([own]),
            },
            trusts: trusts.iter().map(|it| view.agent_id(it)).collect(),
            stakes,
        })
    }

    /// Now, unless `then` is given.
    pub fn seen_by<'a>(&'a self, asker: &'a Asker, then: Option<AsOf>) -> Perspective<'a> {
        let as_of = then.unwrap_or(self.reputation.as_of());
        Perspective::at(as_of, &self.reputation, &*self.view, &asker.viewer)
            .staking(asker.stakes.clone())
            .trusting(&asker.trusts)
    }
}

//! The five phases, for one offer of one candidate.

use super::candidate::{Credential, Offer, Profile, SecurityLevel};
use super::request::{Constraint, ScreeningRequest, Weights, same_name};
use super::result::{Basis, Exclusion, ExclusionCode as Code, Phase, PhaseResult};
use super::yardstick::Yardstick;
use crate::score::{Assessment, Score};
use crate::stake::Stakes;

/// Under the default weights, it leaves an agent whose record covers nothing a quarter of its total.
const BELIEF: f64 = 0.1;

/// A candidate's reputation over all its deals, and as a provider of the capability.
pub(super) struct Scores<'a> {
    pub overall: &'a Score,
    pub at_task: Score,
}

pub(super) struct CandidateOffer<'a> {
    pub request: &'a ScreeningRequest,
    pub profile: Option<&'a Profile>,
    pub offer: Option<&'a Offer>,
    pub scores: Scores<'a>,
    pub stakes: &'a Stakes,
}

pub(super) struct Evaluation {
    pub phases: Vec<PhaseResult>,
    pub reasons: Vec<Exclusion>,
    pub total: f64,
}

type Failures = Vec<(Code, String)>;

impl CandidateOffer<'_> {
    pub(super) fn judge(&self, yardstick: &Yardstick) -> Evaluation {
        let ledger = match self.scores.overall.assessment {
            Assessment::TooLittleEvidence => Basis::TooLittleEvidence,
            Assessment::Favourable | Assessment::Unfavourable => Basis::Ledger,
        };
        let results = [
            (Phase::Compatibility, Basis::OwnClaim, self.compatibility()),
            (Phase::Security, Basis::OwnClaim, self.security()),
            (Phase::Reputation, ledger, self.reputation()),
            (Phase::CostBenefit, Basis::OwnClaim, self.cost(yardstick)),
            (Phase::Risk, ledger, self.risk()),
        ];
        let weights = self.request.weights.by_phase();
        let all_weights: f64 = weights.iter().sum();
        let mut evaluation = Evaluation {
            phases: Vec::with_capacity(results.len()),
            reasons: Vec::new(),
            total: 0.0,
        };
        for ((phase, basis, (value, failures)), weight) in results.into_iter().zip(weights) {
            evaluation.total += value * (weight / all_weights);
            evaluation.phases.push(PhaseResult {
                phase,
                passed: failures.is_empty(),
                value,
                basis,
            });
            for (code, detail) in failures {
                evaluation.reasons.push(Exclusion {
                    phase,
                    code,
                    detail,
                });
            }
        }
        // Claims are free, so they count only as far as the record covers the stake. An asker that
        // makes little of reputation has next to nothing taken off.
        let (cover, care) = (self.cover(), self.request.weights.reputation / all_weights);
        let doubt = (1.0 - cover) * care * care / Weights::default().reputation;
        evaluation.total *= (cover + BELIEF) / (cover + BELIEF + doubt);
        evaluation
    }

    /// From 0 to 1. A stake that is not named may be any, so only a favourable record covers it.
    fn cover(&self) -> f64 {
        let it = self.scores.overall;
        let is_favourable = f64::from(it.assessment == Assessment::Favourable);
        self.stakes.amount.map_or(is_favourable, |stake| {
            (it.exposure.amount / stake).clamp(is_favourable * it.earned, 1.0)
        })
    }

    fn compatibility(&self) -> (f64, Failures) {
        let request = self.request;
        if let (Some(capability), Some(_), None) = (&request.capability, self.profile, self.offer) {
            let detail = format!("It does not offer {capability:?}.");
            return (0.0, vec![(Code::CapabilityMissing, detail)]);
        }
        let is_met = |(name, constraint): &(&String, &Constraint)| {
            let attribute = self.offer.and_then(|offer| offer.attributes.get(*name));
            attribute.is_some_and(|attribute| constraint.is_met_by(attribute))
        };
        let unmet = request.constraints.iter().filter(|it| !is_met(it));
        let failures = unmet.map(|(name, _)| {
            let detail = format!("Its offer does not meet the constraint on {name:?}.");
            (Code::ConstraintUnmet, detail)
        });
        let offered = usize::from(self.offer.is_some());
        let met = offered + request.preferences.iter().filter(is_met).count();
        let value = met as f64 / (1 + request.preferences.len()) as f64;
        (value, failures.collect())
    }

    fn security(&self) -> (f64, Failures) {
        let wanted = &self.request.security;
        let level = self.profile.map(|it| it.security_level).unwrap_or_default();
        let credentials = self.profile.map_or(&[][..], |it| &it.credentials);
        let now = self.scores.overall.as_of.time_ms;
        let in_force = |it: &&Credential| !it.revoked && it.expires_ms.is_none_or(|end| now < end);
        let mut failures = Failures::new();
        if level < wanted.min_level {
            let detail = format!(
                "Its security level is {level:?}, below {:?}.",
                wanted.min_level
            );
            failures.push((Code::SecurityLevelTooLow, detail));
        }
        let mut verified = 0.0;
        for name in &wanted.credentials {
            let held = || credentials.iter().filter(|it| same_name(&it.name, name));
            let (code, state) = match held().filter(in_force).map(|it| it.verified).max() {
                Some(true) => {
                    verified += 1.0;
                    continue;
                }
                Some(false) if !wanted.verified_only => continue,
                Some(false) => (Code::CredentialUnverified, "is only its own claim"),
                None if held().next().is_some() => {
                    (Code::CredentialLapsed, "is expired or revoked")
                }
                None => (Code::CredentialMissing, "is missing"),
            };
            failures.push((code, format!("The credential {name:?} {state}.")));
        }
        let level = f64::from(level as u8) / f64::from(SecurityLevel::Highest as u8);
        let value = match wanted.credentials.len() {
            0 => level,
            count => (level + verified / count as f64) / 2.0,
        };
        (value, failures)
    }

    /// Rests on `earned`, so that a newcomer gets nothing here, and not a middling score. But of a
    /// stake that anyone is good for, nothing has to be earned.
    fn reputation(&self) -> (f64, Failures) {
        let Scores { overall, at_task } = &self.scores;
        let is_unknown = overall.assessment == Assessment::TooLittleEvidence;
        let mut failures = Failures::new();
        for (name, least, value) in [
            ("min_earned", self.request.min_earned, overall.earned),
            ("min_score", self.request.min_score, overall.score),
        ] {
            match least {
                Some(least) if least > 0.0 && is_unknown => {
                    let detail = format!("There is too little evidence to meet {name}.");
                    failures.push((Code::TooLittleEvidence, detail));
                }
                Some(least) if value < least => {
                    let detail = format!("It has {value:.3}, and {name} is {least}.");
                    failures.push((Code::ReputationTooLow, detail));
                }
                _ => {}
            }
        }
        let earned = f64::from(!is_unknown) * (overall.earned + at_task.earned) / 2.0;
        let free = match (self.stakes.euros(), overall.assessment) {
            (None, _) | (_, Assessment::Unfavourable) => 0.0,
            (Some(euros), _) => (self.stakes.newcomer_euros / euros).min(1.0),
        };
        (earned + free * (1.0 - earned), failures)
    }

    fn cost(&self, yardstick: &Yardstick) -> (f64, Failures) {
        let price = self.offer.and_then(Offer::price);
        let seconds = self.offer.and_then(|offer| offer.seconds);
        let mut failures = Failures::new();
        if let Some(budget) = &self.request.max_cost {
            match price.filter(|price| same_name(&price.currency, &budget.currency)) {
                Some(price) if price.amount <= budget.amount => {}
                Some(price) => {
                    let detail = format!("It asks {}, over {}.", price.amount, budget.amount);
                    failures.push((Code::OverBudget, detail));
                }
                None => {
                    let detail = "It states no price in the budget's currency.";
                    failures.push((Code::CostUnknown, detail.into()));
                }
            }
        }
        match (self.request.max_seconds, seconds) {
            (Some(most), Some(seconds)) if seconds > most => {
                let detail = format!("It needs {seconds} s, over {most} s.");
                failures.push((Code::TooSlow, detail));
            }
            (Some(_), None) => {
                failures.push((Code::TimeUnknown, "It states no completion time.".into()));
            }
            _ => {}
        }
        let quality = self.offer.and_then(|offer| offer.quality);
        let quality = quality.filter(|it| (0.0..=1.0).contains(it)).unwrap_or(0.0);
        let cheapness = price.map_or(0.0, |price| yardstick.cheapness(price));
        let speed = seconds.map_or(0.0, |seconds| yardstick.speed(seconds));
        (cheapness / 2.0 + quality / 4.0 + speed / 4.0, failures)
    }

    /// Takes the worse record, so that good deals of one kind hide no faults of another.
    fn risk(&self) -> (f64, Failures) {
        let (Scores { overall, at_task }, request) = (&self.scores, self.request);
        let (risk, chance) = (overall.risk().max(at_task.risk()), overall.chance.estimate);
        let limits = [
            ("risk", risk, request.max_risk, Code::RiskTooHigh),
            ("chance", chance, request.max_chance, Code::ChanceTooHigh),
        ];
        let failures = limits.into_iter().filter_map(|(name, value, most, code)| {
            let most = most.filter(|most| value > *most)?;
            Some((
                code,
                format!("Its {name} is {value:.3}, and max_{name} is {most}."),
            ))
        });
        (1.0 - risk, failures.collect())
    }
}

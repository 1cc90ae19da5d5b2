//! Questions about reputation and their answers, as they go over HTTP. An answer repeats its
//! question, so that the ledger's signature covers both.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::event::{AsOf, Role};
use crate::history::{Grain, Point};
use crate::published::CutOff;
use crate::record::Scope;
use crate::reputation::ChargeView;
use crate::score::Score;
use crate::screening::{Screening, ScreeningError, ScreeningRequest, check_question};
use crate::stake::Price;

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ReputationQuery {
    /// Only its deals as `requester` or as `provider`.
    #[param(inline)]
    pub role: Option<Role>,
    /// Only its deals of this capability.
    pub capability: Option<String>,
    /// What you lose if the deal goes wrong, in `currency`.
    pub stake: Option<f64>,
    /// Such as EUR.
    pub currency: Option<String>,
    /// The DIDs whose experience counts nearly as your own, with commas between them. Each must have
    /// agreed to share it.
    pub trusts: Option<String>,
    /// As of the checkpoint of this size, and by default the time of its last entry.
    pub size: Option<u64>,
    /// As of this time, in RFC 3339.
    pub time: Option<String>,
}

impl ReputationQuery {
    pub fn scope(&self) -> Scope {
        Scope {
            role: self.role,
            capability: self.capability.clone(),
        }
    }

    pub fn terms(&self) -> Result<AskerTerms, ScreeningError> {
        if self.stake.is_some() != self.currency.is_some() {
            return Err(ScreeningError::StakeWithoutCurrency);
        }
        let stake = self.stake.zip(self.currency.clone());
        let named = self
            .trusts
            .iter()
            .flat_map(|it| it.split(','))
            .map(str::trim);
        let terms = AskerTerms {
            stake: stake.map(|(amount, currency)| Price { amount, currency }),
            trusts: named.filter(|it| !it.is_empty()).map(Into::into).collect(),
        };
        check_question(terms.stake.as_ref(), &terms.trusts).map(|()| terms)
    }
}

/// What the asker said of itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AskerTerms {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stake: Option<Price>,
    /// The DIDs whose experience counts nearly as the asker's own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trusts: Vec<String>,
}

impl From<AskerTerms> for ReputationQuery {
    fn from(terms: AskerTerms) -> Self {
        let (stake, currency) = terms.stake.map(|it| (it.amount, it.currency)).unzip();
        Self {
            stake,
            currency,
            trusts: Some(terms.trusts.join(",")).filter(|it| !it.is_empty()),
            ..Self::default()
        }
    }
}

impl From<&ScreeningRequest> for AskerTerms {
    fn from(request: &ScreeningRequest) -> Self {
        Self {
            stake: request.stake.clone(),
            trusts: request.trusts.clone(),
        }
    }
}

/// Whose view an answer is, and what it takes in. Two askers can be given different figures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ReputationView {
    /// The DID that asked. Its deals count up to `as_of`, and so do those of agents it oversees.
    /// They count most, with those of its organisation.
    pub asker: String,
    #[serde(flatten)]
    pub terms: AskerTerms,
    /// How far all other deals count. Null if the answer is exact.
    pub cut_off: Option<CutOff>,
}

impl ReputationView {
    /// Whose experience counts most in it, for a person.
    pub fn whose(&self) -> String {
        match self.terms.trusts.join(", ") {
            nobody if nobody.is_empty() => self.asker.clone(),
            trusted => format!("{}, who trusts {trusted}", self.asker),
        }
    }

    pub fn new(asker: impl ToString, terms: AskerTerms, is_exact: bool, as_of: AsOf) -> Self {
        Self {
            asker: asker.to_string(),
            terms,
            cut_off: (!is_exact).then(|| CutOff::at(as_of.time_ms)),
        }
    }

    /// What it takes in, for a person. `time` writes milliseconds since 1970.
    pub fn describe(&self, time: impl Fn(i64) -> String) -> String {
        let Some(cut_off) = self.cut_off else {
            return "every deal".into();
        };
        format!(
            "the asker's own deals, other deals before {}, and established faults before {}",
            time(cut_off.deals_before_ms as i64),
            time(cut_off.faults_before_ms as i64)
        )
    }
}

/// A DID of which the ledger can tell the asker nothing: no enrolment, document, registration,
/// deal or shared session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct UnknownAgent {
    pub did: String,
    /// A known DID that differs only in the case of its host.
    pub meant: Option<String>,
}

impl std::fmt::Display for UnknownAgent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} is unknown to this ledger", self.did)?;
        match &self.meant {
            Some(meant) => write!(f, ". Capitals count in a DID, and it does know {meant}."),
            None => write!(
                f,
                ", as far as you may see. It is mistyped, or has no record here."
            ),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AgentReputation {
    pub did: String,
    /// `active`, `quarantined` or `revoked`. It is today's, also beside an earlier score.
    pub standing: String,
    /// Set if the score is a newcomer's only because nothing is known. It is today's too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unknown: Option<UnknownAgent>,
    pub scope: Scope,
    /// An answer without it is exact.
    pub view: Option<ReputationView>,
    #[serde(flatten)]
    pub score: Score,
}

impl AgentReputation {
    /// What a person must be told in place of the assessment, since no score outweighs it.
    pub fn overruled_by(&self) -> Option<&str> {
        match self.standing.as_str() {
            "active" => self.unknown.as_ref().map(|_| "unknown"),
            standing => Some(standing),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ReputationHistory {
    pub did: String,
    pub scope: Scope,
    pub grain: Grain,
    /// Oldest first, and the last is the score now. Empty if the asker sees no deal.
    pub points: Vec<Point>,
    pub as_of: AsOf,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ChargePage {
    /// Newest deal first.
    pub charges: Vec<ChargeView>,
    /// Pass it as `from` for the next page.
    pub next: Option<usize>,
    pub as_of: AsOf,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ScreeningAnswer {
    /// With its defaults filled in, and without `candidates`, of whom some may not be named.
    pub request: ScreeningRequest,
    /// The SHA-256, in base64url, of the RFC 8785 form of `request` with its `candidates`.
    pub request_hash: String,
    /// The named candidates of which nothing is known. They are screened as newcomers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<UnknownAgent>,
    /// Capabilities that others offer and that share a word with the one asked for, if no favourable
    /// agent was shortlisted. They are those agents' own text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suggestions: Vec<String>,
    /// An answer without it is exact.
    pub view: Option<ReputationView>,
    #[serde(flatten)]
    pub screening: Screening,
}

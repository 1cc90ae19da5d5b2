//! What a session keeps of each message: as much as later rules and the record need.

use std::collections::{BTreeMap, BTreeSet};

use counterfoil_governance::SecurityProfile;
use counterfoil_session::{Place, Side, Testimony};
use counterfoil_statement::Digest;
use serde::{Deserialize, Serialize};

use crate::{
    claim::Kind,
    exact::Exact,
    extension::{Modes, folded},
    message::{
        AbortReason, Acceptance, Acknowledgement, Compensation, Confirmation, NewTerms, Offer,
        OfferStatus, Role, SkillChange,
    },
    slot::Held,
    terms::{Clauses, Context, Costs, Quality, Skill, digests, ms},
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Requested {
    pub capability: String,
    pub context: Exact<Context>,
    pub modes: Modes,
    pub profile: SecurityProfile,
    pub deadline_ms: Option<i64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Offered {
    pub status: OfferStatus,
    pub capability: String,
    /// `None` if the offer lists none, and so leaves them to the acceptance.
    pub skills: Option<Vec<Digest>>,
    pub costs: Option<Exact<Costs>>,
    pub quality: Option<Exact<Quality>>,
    pub clauses: Option<Exact<Clauses>>,
    pub safeguards: Safeguards,
    pub versions: Vec<String>,
    pub valid_until_ms: Option<i64>,
}

impl Offered {
    pub fn new(offer: &Offer) -> Self {
        Self {
            status: offer.offer_status,
            capability: offer.offered_capability_id.clone(),
            skills: offer
                .offered_skill_set
                .as_ref()
                .map(|set| digests(&set.skills)),
            costs: offer.offered_costs.clone(),
            quality: offer.offered_quality.clone(),
            clauses: offer.offered_clauses.clone(),
            safeguards: Safeguards::of(offer),
            versions: offer
                .governance
                .profile(&offer.provider_protocol_extension)
                .versions,
            valid_until_ms: ms(offer.valid_until),
        }
    }

    pub fn has_terms(&self) -> bool {
        self.costs.is_some() || self.quality.is_some() || self.clauses.is_some()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Accepted {
    pub offer_place: Place,
    /// The offer that it names by hash, or else the one that had its id when it arrived.
    pub offer: Option<Digest>,
    pub by_hash: bool,
    pub capability: String,
    pub skills: Vec<Digest>,
    pub context: Exact<Context>,
}

impl Accepted {
    pub fn new(acceptance: &Acceptance, testimony: &Testimony) -> Self {
        let offer_place = Kind::Offer.place(&acceptance.in_reply_to_message_id);
        let standing = testimony.at(offer_place).map(|said| said.identity);
        Self {
            offer_place,
            offer: acceptance.offer_hash.or(standing),
            by_hash: acceptance.offer_hash.is_some(),
            capability: acceptance.accepted_capability_id.clone(),
            skills: digests(&acceptance.accepted_skill_set.skills),
            context: acceptance.confirmed_negotiation_context.clone(),
        }
    }

    /// Why this does not accept `offer`, as a code and a sentence.
    pub fn fault(
        &self,
        time_ms: i64,
        offer: &Held<Offered>,
    ) -> Option<(&'static str, &'static str)> {
        let offered = |skill| {
            offer
                .skills
                .as_ref()
                .is_none_or(|skills| skills.contains(skill))
        };
        Some(
            if (self.offer_place, self.offer) != (offer.head.place, Some(offer.head.digest)) {
                (
                    "TERMS_DIFFER",
                    "The acceptance is of an offer with another hash.",
                )
            } else if !offer.status.can_be_accepted() {
                (
                    "OFFER_NOT_OPEN",
                    "The offer's status does not allow it to be accepted.",
                )
            } else if offer.valid_until_ms.is_some_and(|until| time_ms > until) {
                (
                    "OFFER_EXPIRED",
                    "The acceptance is dated after the offer's expiry.",
                )
            } else if self.capability != offer.capability {
                (
                    "TERMS_DIFFER",
                    "The acceptance names another capability than the offer.",
                )
            } else if !self.skills.iter().all(offered) {
                (
                    "TERMS_DIFFER",
                    "The acceptance has a skill that the offer lacks or defines otherwise.",
                )
            } else {
                return None;
            },
        )
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Confirmed {
    pub acceptance_place: Place,
    pub binding_id: String,
    pub capability: String,
    pub skills: Vec<Exact<Skill>>,

    pub context: Option<Digest>,
    pub from_ms: i64,
    pub until_ms: Option<i64>,
}

impl Confirmed {
    pub fn new(confirmation: &Confirmation) -> Self {
        let context = &confirmation.confirmed_negotiation_context_snapshot;
        Self {
            acceptance_place: Kind::Acceptance.place(&confirmation.in_reply_to_message_id),
            binding_id: confirmation.binding_id.clone(),
            capability: confirmation.confirmed_capability_id.clone(),
            skills: confirmation.confirmed_skill_set.skills.clone(),

            context: context.as_ref().map(|it| it.digest),
            from_ms: confirmation.binding_effective_from.0,
            until_ms: ms(confirmation.binding_valid_until),
        }
    }

    /// The part in which this departs from `acceptance`.
    pub fn departure(&self, acceptance: &Accepted) -> Option<&'static str> {
        Some(if self.capability != acceptance.capability {
            "capability"
        } else if digests(&self.skills) != acceptance.skills {
            "skills"
        } else if self
            .context
            .is_some_and(|it| it != acceptance.context.digest)
        {
            "negotiation context"
        } else {
            return None;
        })
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Proposed {
    pub binding: u64,
    pub skills: Vec<Exact<SkillChange>>,
    pub terms: Option<Exact<NewTerms>>,
    pub from_ms: i64,
    pub bytes: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Decided {
    pub by: Role,
    /// `None` for a commit.
    pub abort: Option<AbortReason>,
    pub compensation: Option<Exact<Compensation>>,
}

impl Acknowledgement {
    /// The update that the requester has signed, by its hash or by depositing it.
    pub(crate) fn signs(&self, testimony: &Testimony) -> Option<Digest> {
        let said = testimony.at(Kind::Amendment.place(&self.in_reply_to_message_id));
        let own = said.filter(|said| said.deposited_by(Side::Initiator));
        self.update_hash.or(own.map(|said| said.identity))
    }
}

/// What an offer declares of its provider's security.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Safeguards {
    /// Each standard, and until when it is attested.
    pub(crate) compliance: BTreeMap<String, i64>,
    pub(crate) features: BTreeSet<String>,
}

impl Safeguards {
    pub fn of(offer: &Offer) -> Self {
        let mut compliance = BTreeMap::new();
        for attestation in &offer.compliance_attestations {
            let until = compliance
                .entry(folded(&attestation.standard))
                .or_insert(i64::MIN);
            *until = attestation
                .expiry_date
                .map_or(i64::MAX, |date| date.last_ms)
                .max(*until);
        }
        let features = offer
            .security_features
            .iter()
            .map(|it| folded(&it.feature_name))
            .collect();
        Self {
            compliance,
            features,
        }
    }
}

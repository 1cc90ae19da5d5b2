//! What a session keeps of each message: as much as later rules and the record need.

use std::collections::{BTreeMap, BTreeSet};

use counterfoil_governance::SecurityProfile;
use counterfoil_session::{DealRole, Ground, Meaning, Place, Side, Testimony};
use counterfoil_statement::Digest;
use serde::{Deserialize, Serialize};

use crate::{
    claim::{Kind, tag},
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
        let skills = offer.offered_skill_set.as_ref();
        let profile = offer.governance.profile(&offer.provider_protocol_extension);
        Self {
            status: offer.offer_status,
            capability: offer.offered_capability_id.clone(),
            skills: skills.map(|set| digests(&set.skills)),
            costs: offer.offered_costs.clone(),
            quality: offer.offered_quality.clone(),
            clauses: offer.offered_clauses.clone(),
            safeguards: Safeguards::of(offer),
            versions: profile.versions,
            valid_until_ms: ms(offer.valid_until),
        }
    }

    pub fn has_expired(&self, time_ms: i64) -> bool {
        self.valid_until_ms.is_some_and(|until| time_ms > until)
    }

    fn has_terms(&self) -> bool {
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

    /// Whether the requester has signed `offer`'s terms: by naming its hash, or by depositing it.
    pub fn signs_terms(&self, offer: &Held<Offered>, testimony: &Testimony) -> bool {
        !offer.has_terms() || self.by_hash || offer.head.owned_by(Side::Initiator, testimony)
    }

    /// Why this does not accept `offer`, as a code and a sentence.
    pub fn fault(
        &self,
        time_ms: i64,
        offer: &Held<Offered>,
    ) -> Option<(&'static str, &'static str)> {
        // Both lists are in the order of their ids, so one pass finds them all.
        let mut rest = offer.skills.as_ref().map(|all| all.iter());
        let offered = |skill| rest.as_mut().is_none_or(|rest| rest.any(|it| it == skill));
        let differs = |detail| Some(("TERMS_DIFFER", detail));
        if (self.offer_place, self.offer) != (offer.head.place, Some(offer.head.digest)) {
            differs("The acceptance is of an offer with another hash.")
        } else if !offer.status.can_be_accepted() {
            Some((
                "OFFER_NOT_OPEN",
                "The offer's status does not allow it to be accepted.",
            ))
        } else if offer.has_expired(time_ms) {
            Some((
                "OFFER_EXPIRED",
                "The acceptance is dated after the offer's expiry.",
            ))
        } else if self.capability != offer.capability {
            differs("The acceptance names another capability than the offer.")
        } else if !self.skills.iter().all(offered) {
            differs("The acceptance has a skill that the offer lacks or defines otherwise.")
        } else {
            None
        }
    }
}

impl Held<Accepted> {
    pub fn accepts(&self, offer: &Held<Offered>) -> bool {
        self.fault(self.head.time_ms, offer).is_none()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Confirmed {
    pub acceptance_place: Place,
    pub binding_id: String,
    /// The tag of that id.
    pub binding: u64,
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
            binding: tag(&confirmation.binding_id),
            capability: confirmation.confirmed_capability_id.clone(),
            skills: confirmation.confirmed_skill_set.skills.clone(),

            context: context.as_ref().map(|it| it.digest),
            from_ms: confirmation.binding_effective_from.0,
            until_ms: ms(confirmation.binding_valid_until),
        }
    }

    /// The part in which this departs from `acceptance`.
    pub fn departure(&self, acceptance: &Accepted) -> Option<&'static str> {
        if self.capability != acceptance.capability {
            Some("capability")
        } else if digests(&self.skills) != acceptance.skills {
            Some("skills")
        } else {
            (self.context? != acceptance.context.digest).then_some("negotiation context")
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Proposed {
    pub binding: u64,
    pub skills: Vec<Exact<SkillChange>>,
    pub terms: Option<Exact<NewTerms>>,
    pub from_ms: i64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Decided {
    pub by: Role,
    /// `None` for a commit.
    pub abort: Option<AbortReason>,
    pub compensation: Option<Exact<Compensation>>,
}

impl Decided {
    /// What it says of how the deal went, for disputes and outcomes.
    pub fn meaning(&self) -> Option<Meaning> {
        let Some(reason) = self.abort else {
            return Some(Meaning::Commit);
        };
        // Whoever offers to pay, or reports that its own work failed, blames nobody else.
        let pays = matches!(&self.compensation, Some(it) if it.payer == self.by);
        let ground = match (reason, self.by) {
            _ if pays => return None,
            (AbortReason::Cancelled, _)
            | (AbortReason::Failure | AbortReason::Quality, Role::Provider) => return None,
            (AbortReason::Failure, _) => Ground::NonDelivery,
            (AbortReason::Quality, _) => Ground::Quality,
            (AbortReason::Deadline, _) => Ground::Deadline,
            (AbortReason::Security, _) => Ground::Security,
        };
        Some(Meaning::Complaint {
            role: DealRole::of(self.by.side(), Role::Provider.side()),
            ground,
            notice: None,
        })
    }
}

impl Acknowledgement {
    /// The update that the requester has signed, by its hash or by depositing it.
    pub(crate) fn signs(&self, testimony: &Testimony) -> Option<Digest> {
        let said = testimony.at(Kind::Amendment.place(&self.in_reply_to_message_id));
        let own = said.filter(|said| said.owned_by(Side::Initiator));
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
            let until = attestation.expiry_date.map_or(i64::MAX, |it| it.last_ms);
            let known = compliance.entry(folded(&attestation.standard));
            let latest = known.or_insert(until);
            *latest = until.max(*latest);
        }
        let features = offer.security_features.iter();
        Self {
            compliance,
            features: features.map(|it| folded(&it.feature_name)).collect(),
        }
    }
}

//! The messages of steps 1 to 9. Members that are not named here are kept, and mean nothing.

use counterfoil_session::{Side, messages};
use counterfoil_statement::Digest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    exact::Exact,
    extension::{Extension, StatedGovernance},
    terms::{
        Amount, Attestation, Clauses, Context, Costs, Quality, SecurityFeature, Skill, SkillSet,
        Time,
    },
};

messages! {
    pub enum Message by "type" {
        "discovery" => Discovery(Box<Discovery>),
        "screening" => Screening(Box<Screening>),
        "skill_set_request" => Request(Box<Request>),
        "skill_set_offer" => Offer(Box<Offer>),
        "session_establishment" => Establishment(Box<Establishment>),
        "skill_set_acceptance" => Acceptance(Box<Acceptance>),
        "rejection" => Rejection(Box<Rejection>),
        "binding_confirmation" => Confirmation(Box<Confirmation>),
        "execution_report" => Report(Box<Report>),
        "dynamic_capability_update" => Amendment(Box<Amendment>),
        "update_acknowledgement" => Acknowledgement(Box<Acknowledgement>),
        "commit" => Commit(Box<Commit>),
        "abort" => Abort(Box<Abort>),
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    Requester,
    Provider,
}

impl Role {
    pub(crate) const BOTH: [Self; 2] = [Self::Requester, Self::Provider];

    pub fn side(self) -> Side {
        match self {
            Self::Requester => Side::Initiator,
            Self::Provider => Side::Responder,
        }
    }
}

/// Declares messages with the two members that all have.
macro_rules! steps {
    ($($(#[$meta:meta])* $name:ident { $($members:tt)* })*) => {
        $(
            $(#[$meta])*
            #[derive(Debug, Clone, Deserialize, JsonSchema)]
            #[serde(rename_all = "camelCase")]
            pub struct $name {
                /// Unique among its author's messages of this type in the session.
                pub message_id: String,
                pub timestamp: Time,
                $($members)*
            }
        )*

        impl Message {
            pub(crate) fn id(&self) -> &str {
                match self { $(Self::$name(message) => &message.message_id,)* }
            }

            pub(crate) fn time_ms(&self) -> i64 {
                match self { $(Self::$name(message) => message.timestamp.0,)* }
            }
        }
    };
}

steps! {
    /// Step 1: what the requester asked the name service, and whom it was given.
    Discovery {
        pub negotiation_context: Context,
        pub candidates: Vec<Candidate>,
    }

    /// Step 2: the requester's ranking of the candidates of a discovery.
    Screening {
        pub in_reply_to_message_id: String,
        /// ANS names, best first.
        pub shortlist: Vec<String>,
        #[serde(default)]
        pub eliminated: Vec<Candidate>,
    }

    /// Step 3: the requester asks one provider. A further request opens another round.
    Request {
        pub requester_agent_id: String,
        pub candidate_provider_agent_ans_name: String,
        pub target_capability_id: String,
        pub negotiation_context: Exact<Context>,
        pub requester_protocol_extension: Extension,
        pub response_deadline: Option<Time>,
        #[serde(default)]
        pub governance: StatedGovernance,
    }

    /// Step 4: the provider answers a request. A later offer supersedes this one.
    Offer {
        pub in_reply_to_message_id: String,
        pub provider_agent_id: String,
        pub offer_status: OfferStatus,
        pub offered_capability_id: String,
        pub offered_skill_set: Option<SkillSet>,
        pub offered_costs: Option<Exact<Costs>>,
        #[serde(rename = "offeredQoS")]
        pub offered_quality: Option<Exact<Quality>>,
        pub offered_clauses: Option<Exact<Clauses>>,
        pub provider_protocol_extension: Extension,
        pub valid_until: Option<Time>,
        #[serde(default)]
        pub compliance_attestations: Vec<Attestation>,
        #[serde(default)]
        pub security_features: Vec<SecurityFeature>,
        #[serde(default)]
        pub governance: StatedGovernance,
    }

    /// Step 5: a party states that the secure channel is up, and on what footing.
    Establishment {
        pub by: Role,
        /// The offer.
        pub in_reply_to_message_id: String,
        /// False if the key exchange gives none.
        pub forward_secrecy: Option<bool>,
        #[serde(default)]
        pub protocol_extension: Extension,
        #[serde(default)]
        pub governance: StatedGovernance,
    }

    /// Step 6: the requester accepts an offer.
    Acceptance {
        pub in_reply_to_message_id: String,
        pub requester_agent_id: String,
        pub accepted_capability_id: String,
        pub accepted_skill_set: SkillSet,
        pub confirmed_negotiation_context: Exact<Context>,
        pub confirmed_requester_protocol_extension: Extension,
        /// The hash of the offer, by which the requester signs the offer's terms.
        pub offer_hash: Option<Digest>,
    }

    /// Step 6: a party ends the negotiation before there is a binding.
    Rejection {
        pub by: Role,
    }

    /// Step 7: the provider confirms an acceptance.
    Confirmation {
        pub in_reply_to_message_id: String,
        pub provider_agent_id: String,
        pub binding_id: String,
        pub confirmed_capability_id: String,
        pub confirmed_skill_set: SkillSet,
        /// By this the provider signs the requester's context.
        pub confirmed_negotiation_context_snapshot: Option<Exact<Context>>,
        pub confirmed_provider_protocol_extension_snapshot: Option<Extension>,
        pub binding_effective_from: Time,
        pub binding_valid_until: Option<Time>,
        pub execution_endpoint_override: Option<Endpoint>,
    }

    /// Step 8: a party's account of the execution.
    Report {
        pub by: Role,
        pub binding_id: String,
        pub status: ReportStatus,
        #[serde(rename = "measuredQoS")]
        pub measured_quality: Option<Quality>,
        pub charged: Option<Amount>,
        /// How many of the units that are priced were delivered.
        pub units: Option<f64>,
    }

    /// Step 8: the provider proposes to amend the binding. A later proposal supersedes this one.
    Amendment {
        pub binding_id: String,
        pub provider_agent_id: String,
        #[serde(default)]
        pub capability_updates: Vec<Exact<SkillChange>>,
        pub new_terms: Option<Exact<NewTerms>>,
        pub update_effective_from: Time,
        /// Whatever this says, nothing is amended without the requester's signature.
        pub requester_acknowledgement_required: Option<bool>,
    }

    /// Step 8: the requester answers a proposed amendment.
    Acknowledgement {
        pub in_reply_to_message_id: String,
        pub accepted: bool,
        /// The hash of the update. Needed to accept, unless the requester has deposited the update.
        pub update_hash: Option<Digest>,
    }

    /// Step 9: the requester confirms that the binding was performed.
    Commit {
        pub binding_id: String,
    }

    /// Step 9: a party ends the binding unperformed.
    Abort {
        pub by: Role,
        pub binding_id: String,
        pub reason: AbortReason,
        /// What the aborting party claims or offers. It does not bind the other.
        pub compensation: Option<Exact<Compensation>>,
    }
}

/// An Agent Name Resolution Item, or as much of it as the requester keeps.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Candidate {
    pub ans_name: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OfferStatus {
    Success,
    PartialMatch,
    ClarificationNeeded,
    Failure,
}

impl OfferStatus {
    pub fn can_be_accepted(self) -> bool {
        matches!(self, Self::Success | Self::PartialMatch)
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Endpoint {
    pub protocol: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReportStatus {
    InProgress,
    Completed,
    Failed,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SkillChange {
    pub skill_id: String,
    pub update_type: ChangeKind,
    pub new_skill_definition: Option<Exact<Skill>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    Added,
    Modified,
    Deprecated,
    Removed,
}

/// Each member that is present replaces that part of the terms.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewTerms {
    pub new_costs: Option<Exact<Costs>>,
    #[serde(rename = "newQoS")]
    pub new_quality: Option<Exact<Quality>>,
    pub new_clauses: Option<Exact<Clauses>>,
    pub new_protocol_extension_snapshot: Option<Exact<Extension>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AbortReason {
    /// The work failed or was never delivered.
    Failure,
    Quality,
    Deadline,
    Security,
    /// Nobody is said to be at fault.
    Cancelled,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Compensation {
    pub payer: Role,
    pub payment: Option<Amount>,
}

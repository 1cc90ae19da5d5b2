//! What follows a completed deal: delivery and dispute (A2CN section 10.6).
//!
//! These messages name no sender and carry no signature, and nothing says which party is the buyer.
//! So each is the word of whoever deposits it, and never shuts the other party out.

use counterfoil_session::messages;
use counterfoil_statement::Did;
use schemars::JsonSchema;
use serde::Deserialize;

messages! {
    pub enum Performing by "message_type" {
        "delivery_notice" => Delivery(DeliveryNotice),
        "delivery_acknowledged" => Acknowledged(DeliveryAcknowledged),
        "dispute_notice" => Dispute(DisputeNotice),
        "dispute_resolved" => Resolved(DisputeResolved),
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct About {
    pub message_id: String,
    pub session_id: String,
    pub transaction_record_hash: String,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct DeliveryNotice {
    #[serde(flatten)]
    pub about: About,
    pub delivery_timestamp: String,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct DeliveryAcknowledged {
    #[serde(flatten)]
    pub about: About,
    pub delivery_notice_message_id: String,
    pub acknowledgment_timestamp: String,
    pub accepted: bool,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct DisputeNotice {
    #[serde(flatten)]
    pub about: About,
    pub raised_by: Role,
    pub dispute_type: DisputeType,
    pub description: String,
    pub dispute_timestamp: String,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct DisputeResolved {
    #[serde(flatten)]
    pub about: About,
    pub dispute_notice_message_id: String,
    pub resolution_outcome: ResolutionOutcome,
    pub resolver_did: Did,
    pub resolution_timestamp: String,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Buyer,
    Seller,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DisputeType {
    NonDelivery,
    WrongQuantity,
    Quality,
    PaymentFailure,
    TermsViolation,
    Other,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ResolutionOutcome {
    BuyerPrevails,
    SellerPrevails,
    MutualSettlement,
}

//! A party's notice that a deadline has passed (A2CN section 8.6).

use counterfoil_session::messages;
use counterfoil_statement::Did;
use schemars::JsonSchema;
use serde::Deserialize;

messages! {
    pub enum Timeout by "message_type" {
        "timeout_notification" => Notification(TimeoutNotification),
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct TimeoutNotification {
    pub message_id: String,
    pub session_id: String,
    pub timeout_type: TimeoutType,
    pub sender_did: Did,
    pub timestamp: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TimeoutType {
    Round,
    Session,
    /// The sender denies that it was late.
    Dispute,
}

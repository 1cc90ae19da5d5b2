//! What a state means in any protocol. Shared code reads the phase, and never the state.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::state::SessionState;

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// There is no deal yet, and there may still be one.
    #[default]
    Open,
    Agreed,
    /// It was agreed, and then confirmed as done.
    Performed,
    /// It was agreed, and then ended undone.
    Failed,
    /// It closed with no deal.
    Ended,
}

impl Phase {
    /// The phase once a session in this one is in `state`. Fold a session's recorded states with it.
    pub fn after(self, state: SessionState) -> Self {
        match (self, state) {
            // A missed deadline releases nobody from a deal, and is nobody's word that it failed.
            (Self::Agreed, SessionState::TimedOut) => self,
            _ => state.phase(),
        }
    }
}

impl SessionState {
    pub fn phase(self) -> Phase {
        use SessionState::*;
        match self {
            Unopened
            | Pending
            | Active
            | Negotiating
            | AwaitingHumanApproval
            | Discovered
            | Screened
            | Requested
            | Established
            | Agreed
            | Greeted
            | Answered => Phase::Open,
            Completed | Bound | Executing => Phase::Agreed,
            Committed => Phase::Performed,
            Aborted => Phase::Failed,
            Superseded | TimedOut | RejectedFinal | Withdrawn | Impasse | Error | Rejected => {
                Phase::Ended
            }
        }
    }

    /// The state in a sentence, for a protocol that has nothing more exact to say.
    pub fn sentence(self) -> &'static str {
        use SessionState::*;
        match self {
            Unopened => "No message of the deal has been accepted.",
            Superseded => "The request was answered, and the deal went on as another session.",
            TimedOut => "A deadline passed with nothing deposited.",
            Pending | Requested => "A request was made, and no answer has been deposited.",
            Active => "The session was opened, and no offer has been deposited.",
            Negotiating | Established => "The parties are negotiating. No offer has been accepted.",
            AwaitingHumanApproval => "An act is waiting for a person's approval.",
            Completed => "An offer was accepted.",
            RejectedFinal | Rejected => "The negotiation ended in a rejection.",
            Withdrawn => "A party withdrew before any agreement.",
            Impasse => "The negotiation ended in an impasse.",
            Error => "The negotiation ended in an error.",
            Discovered | Screened => "The Requester looked for providers.",
            Agreed => "An offer was accepted, and the Provider has not confirmed it.",
            Bound => "An offer was accepted and confirmed.",
            Executing => "The binding is being performed.",
            Committed => "The Requester confirmed that the binding was performed.",
            Aborted => "A party ended the binding unperformed.",
            Greeted => "A handshake was proposed, and no answer to it has been accepted.",
            Answered => "The handshake was answered, and has not been confirmed.",
        }
    }
}

//! The states of a negotiation.

use counterfoil_session::states;

states! {
    Pending("PENDING", Open, awaits_id) "A request was made, and no answer has been deposited.",
    Active("ACTIVE", Open) "The session was opened, and no offer has been deposited.",
    Negotiating("NEGOTIATING", Open) "The parties are negotiating. No offer has been accepted.",
    AwaitingHumanApproval("AWAITING_HUMAN_APPROVAL", Open) "An act is waiting for a person's approval.",
    Completed("COMPLETED", Agreed, is_final) "An offer was accepted.",
    RejectedFinal("REJECTED_FINAL", Ended, is_exit) "The negotiation ended in a rejection.",
    Withdrawn("WITHDRAWN", Ended, is_exit) "A party withdrew before any agreement.",
    Impasse("IMPASSE", Ended) "The negotiation ended in an impasse.",
    Error("ERROR", Ended, is_exit) "The negotiation ended in an error.",
}

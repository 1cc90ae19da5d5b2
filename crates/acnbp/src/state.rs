//! The states of a negotiation.

use counterfoil_session::states;

states! {
    Discovered("DISCOVERED", Open) "The Requester looked for providers.",
    Screened("SCREENED", Open) "The Requester looked for providers.",
    Requested("REQUESTED", Open) "A request was made, and no answer has been deposited.",
    Negotiating("NEGOTIATING", Open) "The parties are negotiating. No offer has been accepted.",
    Established("ESTABLISHED", Open) "The parties are negotiating. No offer has been accepted.",
    Agreed("AGREED", Open) "An offer was accepted, and the Provider has not confirmed it.",
    Rejected("REJECTED", Ended, is_exit) "The negotiation ended in a rejection.",
    Bound("BOUND", Agreed) "An offer was accepted and confirmed.",
    Executing("EXECUTING", Agreed) "The binding is being performed.",
    Committed("COMMITTED", Performed) "The Requester confirmed that the binding was performed.",
    Aborted("ABORTED", Failed, is_exit) "A party ended the binding unperformed.",
}

//! The states of an agreement.

use counterfoil_session::states;

states! {
    Proposed("PROPOSED", Open) "A proposal has been made, and not yet answered.",
    Agreed("AGREED", Agreed, may_rest) "Both parties have signed the same proposal.",
    Rejected("REJECTED", Ended, is_exit) "The proposal was declined.",
    Withdrawn("WITHDRAWN", Ended, is_exit) "The proposal was withdrawn.",
    Delivered("DELIVERED", Agreed, may_rest) "The Seller says that it has delivered, and the Buyer has not confirmed that.",
    Completed("COMPLETED", Performed) "The Buyer has confirmed that the deal was performed.",
}

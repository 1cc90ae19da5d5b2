//! The states of a purchase. They follow what the merchant has seen and signed, and not the payment.

use counterfoil_session::states;

states! {
    Offered("OFFERED", Open) "The Merchant has signed a checkout.",
    Authorised("AUTHORISED", Open) "The checkout was authorised, and the Merchant's receipt has not been deposited.",
    Completed("COMPLETED", Agreed, is_final) "The Merchant took the order.",
    Declined("DECLINED", Ended, is_exit) "The Merchant declined the order.",
}

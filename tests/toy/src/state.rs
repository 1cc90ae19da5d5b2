//! The states of a loan. Shared code reads only their phases, flags and sentences.

use counterfoil_session::states;

states! {
    OnOffer("ON_OFFER", Open) "A loan was offered, and has not been taken.",
    Lent("LENT", Agreed) "The item is out on loan.",
    Returned("RETURNED", Performed) "The Lender has the item back.",
    Mislaid("MISLAID", Failed, is_exit) "The Borrower has lost the item.",
}

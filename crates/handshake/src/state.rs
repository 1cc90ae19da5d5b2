//! The states of a handshake.

use counterfoil_session::states;

states! {
    Greeted("GREETED", Open) "A handshake was proposed, and no answer to it has been accepted.",
    Answered("ANSWERED", Open) "The handshake was answered, and has not been confirmed.",
    Completed("COMPLETED", Agreed, is_final) "The handshake was completed.",
}

//! Protocol `handshake`: AG-175's three phases, for agents on any wire protocol.
//!
//! ```text
//! initiator  hello    {wire, versions, classification, capabilities}   GREETED
//! responder  answer   {version, capabilities, hello?}                  ANSWERED
//! initiator  confirm  {hello, answer, assertions?}                     COMPLETED
//! ```
//!
//! Only its author may deposit a message, so the statement's `jti` and `iat` are its nonce and
//! timestamp. A further hello begins a new round, under the same checks.
//!
//! It does not check that the agents go on to speak what they agreed. `docs/handshake.md` has the
//! rest.

mod assertion;
mod attempt;
mod describe;
mod message;
mod name;
mod rules;
mod state;
mod unauthenticated;

pub use assertion::{Assertion, Vouched};
pub use rules::Handshake;
pub use state::State;
pub use unauthenticated::claimed;

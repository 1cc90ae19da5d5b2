//! Protocol `agreement`: two signatures on any document, on any wire. `docs/agreement.md` is its text.
//!
//! ```text
//! message  {"type": "act", "jws": "…"}
//! header   {"alg", "kid", "typ": "counterfoil-act+jwt"}
//! payload  {"session": {"id", "initiator", "responder"}, "iat", "type", …}
//! ```
//!
//! An act names both parties and the session, so either party can deposit it, and nobody can use it
//! with anyone else. Nothing checks what the document means, or that anything was delivered or paid.

mod act;
mod agreement;
mod describe;
mod offline;
mod payload;
mod rules;
mod state;

pub use act::{Act, PROTOCOL};
pub use agreement::Agreement;
pub use payload::{Amount, Payload, Propose};

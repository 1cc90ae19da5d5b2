//! Protocol `ap2`: one purchase under the Agent Payments Protocol, version 0.2
//! (<https://github.com/google-agentic-commerce/AP2>). `docs/ap2.md` lists every check.
//!
//! ```text
//! checkout          {jwt}            by the merchant, who is the responder
//! checkout_mandate  {token, issuer}  by the user, and closed by the agent, who is the initiator
//! payment_mandate   {token, issuer}  the same
//! checkout_receipt  {jwt}            by the merchant
//! payment_receipt   {jwt, issuer}    by the payment's processor
//! ```
//!
//! A broken signature or link is refused. A purchase that broke its mandate happened all the same,
//! so it is accepted with a finding. Nothing checks whose key an issuer's is, or that goods arrived.

mod artefact;
mod cart;
mod chain;
mod checkout;
mod constraint;
mod describe;
mod faults;
mod files;
mod findings;
mod mandate;
mod offline;
mod purchase;
mod receipt;
mod rules;
mod state;
mod token;
mod uses;

pub use purchase::Purchase;
pub use rules::PROTOCOL;

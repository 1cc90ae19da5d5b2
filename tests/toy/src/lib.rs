//! Protocol `toy`: one party lends a thing to another, for a fee.
//!
//! ```text
//! lender    loan_offer  {item, fee, currency, due}   ON_OFFER
//! borrower  take        {offer}                      LENT
//! lender    release     {}                           RETURNED
//! borrower  lose        {reason}                     MISLAID
//! ```
//!
//! The lender is the initiator. Only its author may deposit a message, so the statement's signature
//! is the only one. Nothing checks that the item exists, or that the fee is paid.
//!
//! It is the example to copy for a new protocol. Outside this crate, only its line in
//! `crates/rules/src/protocols.rs` names it, and only in a build with the feature `toy`.

mod message;
mod rules;
mod state;

pub use rules::Loan;

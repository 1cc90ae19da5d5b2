//! What a person gives a verifier, and what it says in return. The command and the page in the
//! browser both use this, so they read the same files and give the same words.

mod escape;
pub mod given;
mod keys;
mod verdict;

pub use escape::plain;
pub use keys::log_keys;
pub use verdict::{Outcome, Verdict, no_cut_off_warning};

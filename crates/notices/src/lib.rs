//! Lists deadlines, and tells agents and people of them by mail and by webhook.
//!
//! ```text
//! the ledger's indexes ─▶ scan ─▶ outbox ─▶ compose ─▶ courier ─▶ SMTP or a POST
//!                         └───── dispatch, on the writer's node ─────┘
//! ```
//!
//! The outbox keeps only what each notice is about. Its words, its address and its reader's right to
//! it are looked up anew for each attempt.

mod compose;
mod courier;
mod dispatch;
mod list;
mod mail;
mod outbox;
mod scan;

pub use courier::{Courier, NoticesConfig};
pub use dispatch::dispatch;
pub use list::deadlines;

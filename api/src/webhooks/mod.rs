//! Webhooks: terminal states and alerts, sent to receivers that the operator names.
//!
//! Each receiver has a task and a cursor of its own, and reads the log as any reader does. So the
//! log is the queue: nothing piles up in memory, and neither the writer nor another receiver waits.

mod cursor;
mod dispatch;

pub(crate) use dispatch::start;
pub use dispatch::{EventKind, Webhook};

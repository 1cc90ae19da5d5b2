//! What leaves the ledger unasked: where it may connect, signed POSTs, and mail.

mod address;
mod backoff;
mod destination;
mod mail;
mod post;
mod undelivered;

pub use address::is_public;
pub use backoff::Backoff;
pub use destination::{Destination, Guard};
pub use mail::{Mail, MailConfig, Mailer, Security};
pub use post::Claims;
pub use undelivered::Undelivered;

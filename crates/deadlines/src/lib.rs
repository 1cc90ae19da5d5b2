//! Who owes what by when, and what has happened that someone must be told of.
//!
//! Both follow from a stream's state alone. The ledger indexes them, and the API's list, the
//! reminders and the notices all read them here.

mod event;
mod kind;
mod owed;
mod view;

pub use event::{Event, EventKind, events};
pub use kind::{ACCOUNT_PAGE, Afterwards, DeadlineKind};
pub use owed::{Owed, owed, owed_at};
pub use view::{
    AddressStatus, ContactStatus, Deadline, DeadlineCursor, DeadlinePage, DeadlineQuery, Duty,
};

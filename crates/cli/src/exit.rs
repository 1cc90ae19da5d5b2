//! How a command ends. The codes are those of `verify` in the public contract.

use counterfoil_client::Error;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Done = 0,
    /// The work was tried and the answer is no: refused, not found, not placed, damaged.
    Refused = 1,
    /// A flag, or a file or folder that one names, cannot be used.
    Usage = 2,
    /// The ledger gave no answer. The same command may succeed later.
    Undecided = 3,
}

/// An error that ends in [`Exit::Refused`].
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);

/// A [`Refusal`], with its sentence given as to `format!`.
macro_rules! refusal {
    ($($text:tt)+) => { $crate::exit::Refusal(format!($($text)+)) };
}

impl Exit {
    pub fn done_if(sound: bool) -> Self {
        if sound { Self::Done } else { Self::Refused }
    }

    pub fn of(error: &anyhow::Error) -> Self {
        #[cfg(feature = "server")]
        {
            use counterfoil_ledger::{
                Error::{Damaged, Folder, NotCurrent, Replay, Store, Unproven},
                FolderError::{BrokenWrites, UnknownFormat},
            };
            if let Some(
                Folder(BrokenWrites { .. } | UnknownFormat)
                | Damaged(_)
                | NotCurrent(_)
                | Replay(_)
                | Store(_)
                | Unproven(_),
            ) = error.downcast_ref()
            {
                return Self::Refused;
            }
        }
        match error.downcast_ref::<Error>() {
            Some(error) if error.is_transient() => Self::Undecided,
            Some(Error::Url { .. } | Error::Roots(_)) => Self::Usage,
            Some(_) => Self::Refused,
            None if error.is::<Refusal>() => Self::Refused,
            None => Self::Usage,
        }
    }
}

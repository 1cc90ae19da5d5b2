//! The files beside the store: a ledger's data folder, and its [outside] record. It reads no log,
//! so whether a folder is current is for the engine to judge.

mod disk;
mod error;
mod folder;
pub mod outside;

pub use disk::takes_start;
pub use error::Error;
pub use folder::{
    DAMAGED, FORMAT, Folder, LEDGER_KEY, RESTORED, SCRATCH, SNAPSHOT, at, check_format,
    check_is_ledger, list, read_bytes_if_present, read_if_present, scratch, sync, write_file,
};

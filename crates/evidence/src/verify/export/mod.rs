//! Verifying a compliance export.

mod completeness;
mod parts;
mod signatures;

pub use parts::{is_export, verify_export};

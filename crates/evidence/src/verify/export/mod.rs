//! Verifying a compliance export.

mod completeness;
mod parts;
mod signatures;

pub(super) use parts::verify;

//! Officers.

//! Oversight.

//! Verification, offline, of a bundle, an export, a receipt, a signed answer or a bare record.
//!
//! Nothing inside the file is trusted: every chain of signatures starts at [`Trust`].

mod answer;
mod bundle;
mod comparison;
mod documents;
mod envelope;
mod export;
mod file;
mod history;
mod lines;
mod receipt;
mod record;
mod standing;
mod tiles;
mod trust;
mod verification;
mod versions;

pub use self::{
    bundle::{OpenBundle, open_bundle},
    file::{verify, verify_file},
    tiles::Tiles,
    trust::Trust,
    verification::{Report, Verification},
};

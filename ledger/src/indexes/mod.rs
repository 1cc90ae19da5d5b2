//! The ordered rows that find things, and the queries that read them. The projector writes them.

pub(crate) mod alerts;
pub(crate) mod deadlines;
pub(crate) mod keys;
pub(crate) mod lists;
pub(crate) mod nonces;
mod owed;
mod people;
pub(crate) mod registry;
mod reputation;
pub(crate) mod retention;
pub(crate) mod rows;
pub(crate) mod search;
pub(crate) mod streams;
pub(crate) mod upgrade;
pub(crate) mod words;

//! The rules, tried on the real sequencer: each test deposits into a ledger of its own.

mod a2cn;
mod acnbp;
mod agreement;
mod ap2;
mod claims;
mod clock;
mod compliance;
mod cut_off;
mod dialects;
mod dispute;
mod early;
mod handshake;
mod harness;
mod identity;
mod invitation;
mod notice;
mod numbers;
mod order;
mod outcome;
mod registry;
mod retention;
mod session;
mod unknown;
mod unseen;
mod voice;
mod work;

//! Agents that play deals, for tests, benchmarks and the demo. They build and sign each protocol's
//! messages, and enforce no rule.

pub mod a2cn;
pub mod acnbp;
pub mod agreement;
pub mod ap2;
pub mod handshake;
pub mod jose;

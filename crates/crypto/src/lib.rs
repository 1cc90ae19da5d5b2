//! P-256, the signatures of certificates, and key wrapping. AWS-LC does them fastest, but does not
//! build for a browser, so there RustCrypto's crates do. Both must accept exactly the same input.

#[cfg(not(target_arch = "wasm32"))]
mod native;
#[cfg(target_arch = "wasm32")]
mod portable;

#[cfg(not(target_arch = "wasm32"))]
pub use native::*;
#[cfg(target_arch = "wasm32")]
pub use portable::*;

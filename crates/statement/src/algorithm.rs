//! The two signature algorithms, by their JOSE names.

use derive_more::Display;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display)]
pub enum Algorithm {
    #[serde(rename = "EdDSA")]
    #[display("EdDSA")]
    EdDsa,
    #[serde(rename = "ES256")]
    #[display("ES256")]
    Es256,
}

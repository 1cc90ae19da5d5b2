//! The name of a wire protocol, a classification or a capability.

use counterfoil_session::{NAME_BYTES, is_name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// 1 to 64 ASCII characters, with no space.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Name(String);

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if is_name(&text) {
            return Ok(Self(text));
        }
        Err(format!(
            "a name is 1 to {NAME_BYTES} ASCII characters, with no space"
        ))
    }
}

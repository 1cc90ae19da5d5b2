//! SHA-256 digests, of bytes or of a value's RFC 8785 form.

use std::{fmt, str::FromStr};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::Serialize;
use sha2::{Digest as _, Sha256};

use crate::json::canonical;

/// A SHA-256 digest. As text it is unpadded base64url, which is how A2CN writes it.
#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, schemars::JsonSchema, utoipa::ToSchema,
)]
#[schemars(with = "String")]
#[schema(value_type = String)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    pub fn of_json(value: &impl Serialize) -> Self {
        Self::of_bytes(&canonical(value))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&BASE64_URL_SAFE_NO_PAD.encode(self.0))
    }
}

impl FromStr for Digest {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(text).ok();
        bytes
            .and_then(|bytes| bytes.try_into().ok())
            .map(Self)
            .ok_or("a hash is 43 characters of unpadded base64url")
    }
}

crate::codec::text_or_bytes!(Digest);

//! A receipt: the merchant's or the processor's signed answer to a closed mandate.

use counterfoil_session::brief;
use counterfoil_statement::{Digest, Finding};
use serde::{Deserialize, Serialize};

use crate::{
    constraint::Kind,
    token::{Jwt, malformed, text, time_ms},
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Receipt {
    pub kind: Kind,
    pub jwt: String,
    pub is_success: bool,
    /// A hash of the closed mandate.
    pub reference: String,
    pub time_ms: i64,
    /// The order's or the payment's.
    pub id: Option<String>,
    pub error: Option<String>,
    /// The same for one answer that is signed twice.
    pub identity: Digest,
}

impl Receipt {
    pub fn read(kind: Kind, compact: &str) -> Result<(Jwt, Self), Finding> {
        let (jwt, claims) = Jwt::read("receipt", compact)?;
        let needs = |what: &str| malformed("receipt", format!("it needs {what}"));
        // AP2's schemas have the first, and its prose the second.
        let is_success = match (claims["status"].as_str(), claims["result"].as_str()) {
            (Some("Success"), None | Some("success")) | (None, Some("success")) => true,
            (Some("Error"), None | Some("error")) | (None, Some("error")) => false,
            _ => return Err(needs("a status of Success or Error")),
        };
        let id = text(&claims[["order_id", "payment_id"][kind as usize]]);
        let error = text(&claims["error_description"]).or(text(&claims["error"]));
        let receipt = Self {
            kind,
            jwt: compact.into(),
            is_success,
            reference: text(&claims["reference"]).ok_or_else(|| needs("a reference"))?,
            time_ms: time_ms("receipt", &claims, "iat")?.ok_or_else(|| needs("an iat"))?,
            identity: Digest::of_json(&(kind, is_success, &id)),
            id: id.as_deref().map(brief),
            error: error.as_deref().map(brief),
        };
        Ok((jwt, receipt))
    }
}

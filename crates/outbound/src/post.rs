//! One attempt at a webhook: a POST, with a JWT by the ledger's key in `Counterfoil-Signature`.
//!
//! ```text
//! header   {"alg", "kid", "typ"}
//! payload  {"iss", "aud", "iat", "exp", "jti", "sha256": of the body}
//! ```

use counterfoil_statement::{Digest, Signer, limits};
use serde_json::{Value, json};

use crate::{destination::Destination, undelivered::Undelivered};

/// What the signature says beside the body's hash.
pub struct Claims<'a> {
    pub typ: &'a str,
    /// The log's origin.
    pub iss: &'a str,
    pub aud: &'a str,
    pub jti: &'a str,
    pub now_ms: i64,
}

impl Destination {
    pub async fn post(
        &self,
        signer: &Signer,
        claims: Claims<'_>,
        body: &Value,
    ) -> Result<(), Undelivered> {
        let (body, iat) = (body.to_string(), claims.now_ms / 1000);
        let payload = json!({
            "iss": claims.iss,
            "aud": claims.aud,
            "iat": iat,
            "exp": iat + limits::CLOCK_SKEW_SECONDS,
            "jti": claims.jti,
            "sha256": Digest::of_bytes(body.as_bytes()),
        });
        let signature = signer.jws(Some(claims.typ), payload.to_string().as_bytes());
        let request = self
            .http
            .post(&self.url)
            .header("content-type", "application/json")
            .header("counterfoil-signature", signature)
            .body(body);
        // The answer's body is never read, so a receiver cannot make the ledger hold anything.
        match request.send().await.map(|answer| answer.status()) {
            Ok(status) if status.is_success() => Ok(()),
            Ok(status) if status.is_redirection() => Err(Undelivered::new(format!(
                "The receiver answered {status}, and the ledger follows no redirect."
            ))),
            Ok(status) => Err(Undelivered::new(format!("The receiver answered {status}."))),
            Err(error) => Err(Undelivered::caused_by(
                "The receiver could not be reached. It needs a public address and a valid certificate, and must answer within 10 seconds.",
                &error.without_url(),
            )),
        }
    }
}

//! One attempt: a POST of the event, with a JWT by the ledger's key in `Counterfoil-Signature`.
//!
//! ```text
//! header   {"alg", "kid", "typ": "counterfoil-webhook+jwt"}
//! payload  {"iss": origin, "aud": the URL, "iat", "exp", "jti": the entry, "sha256": of the body}
//! ```

use std::error::Error;

use counterfoil_ledger::Ledger;
use counterfoil_statement::{Digest, limits};
use itertools::Itertools;
use serde_json::json;

use super::destination::Destination;
use crate::feed::Event;

const TYP: &str = "counterfoil-webhook+jwt";

pub(super) async fn send(ledger: &Ledger, to: &Destination, event: &Event) -> Result<(), String> {
    let (body, iat) = (json!(event).to_string(), ledger.now_ms() / 1000);
    let claims = json!({
        "iss": ledger.checkpoint().config().origin,
        "aud": to.url,
        "iat": iat,
        "exp": iat + limits::CLOCK_SKEW_SECONDS,
        "jti": event.index.to_string(),
        "sha256": Digest::of_bytes(body.as_bytes()),
    });
    let signature = ledger
        .signer()
        .jws(Some(TYP), claims.to_string().as_bytes());
    let request = to
        .http
        .post(&to.url)
        .header("content-type", "application/json")
        .header("counterfoil-signature", signature)
        .body(body);
    // The answer's body is never read, so a receiver cannot make the ledger hold anything.
    match request.send().await {
        Ok(answer) if answer.status().is_success() => Ok(()),
        Ok(answer) => Err(format!("the receiver answered {}", answer.status())),
        Err(error) => {
            // A URL may hold a secret, and this goes to the server's log.
            let error = error.without_url();
            let causes = std::iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
            Err(causes.format(": ").to_string())
        }
    }
}

//! A request's body, as people's tools send it.

use actix_web::{HttpRequest, http::StatusCode, web::Payload};
use counterfoil_statement::json;
use serde::de::DeserializeOwned;

use crate::{problem::Failure, service::Service, transit::receive};

/// Room for a screening of 1,000 of the longest DIDs.
const JSON_BYTES: usize = 1 << 20;

/// An editor's byte order mark and line ends are no part of a JWS.
pub(super) fn trimmed(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(line)
        .trim_ascii()
}

/// In place of actix's `Json`, which would wait for a stalled sender for ever.
pub(super) async fn json_body<T: DeserializeOwned>(
    service: &Service,
    sent: (&HttpRequest, Payload),
) -> Result<T, Failure> {
    let too_large = || {
        let detail = format!("a request is at most {} MiB", JSON_BYTES >> 20);
        Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "REQUEST_TOO_LARGE", detail)
    };
    let bytes = receive(&service.incoming, sent, JSON_BYTES, too_large).await?;
    let value = json::parse(trimmed(&bytes)).map_err(Failure::bad_request)?;
    json::view(&value).map_err(Failure::bad_request)
}

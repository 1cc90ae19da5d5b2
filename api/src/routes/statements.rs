//! Depositing statements. They carry their own signatures, so these routes need no token.

use actix_web::{
    HttpRequest, HttpResponse,
    http::{StatusCode, header},
    web::Data,
};
use counterfoil_statement::{BatchLine, Problem, Receipt, limits};

use crate::{
    caller::Caller,
    examine, intake,
    permits::Holder,
    problem::Failure,
    service::Service,
    token::bearer,
    transit::{Upload, lines_of, trimmed},
};

/// A token is optional here. It spares a request the limits of unknown callers until its statements are read.
fn sender(service: &Service, request: &HttpRequest) -> Holder {
    let caller = bearer(request)
        .and_then(|token| Caller::of(&service.ledger, service.ledger.recent_view(), token));
    caller.and_then(|it| it.holder()).unwrap_or(Holder::UNKNOWN)
}

/// Deposits one statement.
#[utoipa::path(post, path = "/v1/statements", request_body(content = String, content_type = "application/jose"), responses(
    (status = 201, description = "Accepted", body = Receipt),
    (status = 200, description = "A repeat of an accepted statement", body = Receipt),
    (status = 422, description = "Refused, and recorded", body = Receipt),
    (status = "4XX", description = "Not recorded", body = Problem, content_type = "application/problem+json"),
    (status = 503, description = "Send it again", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn deposit(
    service: Data<Service>,
    request: HttpRequest,
    upload: Upload,
) -> Result<HttpResponse, Failure> {
    let too_large = || counterfoil_statement::Error::TooLarge.into();
    let limit = limits::STATEMENT_BYTES + "\u{feff}\r\n".len();
    let text = upload
        .read_as(limit, too_large, |_| sender(&service, &request))
        .await?;
    let (status, receipt) = intake::one(&service, text.slice_ref(trimmed(&text))).await?;
    Ok(HttpResponse::build(status).json(receipt))
}

/// Deposits a statement a line, in order. Each gets a line: its receipt or its problem, with `status`.
#[utoipa::path(post, path = "/v1/batches", request_body(content = String, content_type = "text/plain"), responses(
    (status = 200, body = BatchLine, content_type = "application/x-ndjson"),
    (status = "4XX", description = "Nothing recorded", body = Problem, content_type = "application/problem+json"),
    (status = 503, description = "Send it again", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn deposit_batch(
    service: Data<Service>,
    request: HttpRequest,
    upload: Upload,
) -> Result<HttpResponse, Failure> {
    let too_large = || {
        let (count, mib) = (limits::BATCH_STATEMENTS, limits::BATCH_BYTES >> 20);
        let detail = format!("the batch is over the limit of {count} statements and {mib} MiB");
        Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "BATCH_TOO_LARGE", detail)
    };
    let owner = |start: &[u8]| {
        let first = start
            .split(|byte| *byte == b'\n')
            .map(trimmed)
            .find(|it| !it.is_empty());
        first
            .and_then(|line| examine::holder(&service, line))
            .unwrap_or_else(|| sender(&service, &request))
    };
    let text = upload
        .read_as(limits::BATCH_BYTES, too_large, owner)
        .await?;
    let lines = lines_of(&text, limits::BATCH_STATEMENTS).ok_or_else(too_large)?;
    if lines.is_empty() {
        return Err(
            counterfoil_statement::Error::Jws("the batch holds no statement".into()).into(),
        );
    }
    // The start of a batch that is sent again may be recorded already.
    let mut ends = lines.first().into_iter().chain(lines[1..].last());
    let holder = ends
        .find_map(|line| examine::holder(&service, line))
        .unwrap_or_else(|| sender(&service, &request));
    let _permit = service.batches.take(&holder)?;
    let (mut response, mut output) = (HttpResponse::Ok(), Vec::with_capacity(lines.len() * 2048));
    for answer in intake::many(&service, &holder, lines).await? {
        let line = match answer {
            Ok((status, receipt)) => BatchLine::Recorded {
                status: status.as_u16(),
                receipt,
            },
            Err(failure) => {
                if failure.is_transient() {
                    response.insert_header((header::RETRY_AFTER, "1"));
                }
                BatchLine::NotRecorded(failure.problem())
            }
        };
        let before = output.len();
        serde_json::to_writer(&mut output, &line).expect("writing to memory cannot fail");
        output.push(b'\n');
        // Other callers' connections share this thread, and get a turn after each MiB.
        if output.len() >> 20 > before >> 20 {
            tokio::task::yield_now().await;
        }
    }
    Ok(response.content_type("application/x-ndjson").body(output))
}

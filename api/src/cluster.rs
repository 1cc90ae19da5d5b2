//! Lets any node take any request: it catches up first, or has the writer answer.
//!
//! A node answers from its own log only once Kafka has confirmed that this is current. That holds
//! for the writer too, which may have been deposed without knowing it.

use std::time::Duration;

use actix_web::{
    HttpMessage, HttpRequest, HttpResponse, ResponseError,
    body::BoxBody,
    dev::{Payload, ServiceRequest, ServiceResponse},
    http::{
        Method, StatusCode,
        header::{HeaderName, HeaderValue},
    },
    middleware::Next,
    web::{self, Bytes, Data, ServiceConfig},
};
use counterfoil_kafka::{Node, PEER_PATH};
use counterfoil_ledger::Declined;
use counterfoil_statement::limits::BATCH_BYTES;
use tokio::time::sleep;

use crate::{
    Config, StartError,
    problem::{Failure, OperatorOnly},
    service::Service,
    transit::{Upload, stated_length},
};

/// On a request that a node has passed on, so that it goes no further.
const PASSED: &str = "counterfoil-passed";
/// `true` on an answer that may lack recent writes, and `accept` on a request that allows one.
const UNCONFIRMED: HeaderName = HeaderName::from_static("counterfoil-unconfirmed");
/// For the writer's answer to a read that this node cannot confirm.
const PASS_WAIT: Duration = Duration::from_secs(5);
/// These headers are of one connection, and so are not passed on with a request.
const HOP_BY_HOP: [&str; 8] = [
    "connection",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "te",
    "transfer-encoding",
    "upgrade",
];

#[derive(Debug, PartialEq)]
enum Kind {
    /// It needs nothing of the log.
    Static,
    Readiness,
    /// Checked here, and decided by the writer.
    Deposit,
    Read,
    /// It shows what only the writer knows: heartbeats, cosignatures and time-stamps.
    WritersRead,
    /// It has the ledger state something, or leaves something with the writer.
    WritersAct,
    /// The writer logs its cut-off. Without a writer, any node gives it, marked as having none.
    Evidence,
}

/// A route that is not named here is safe: a read catches up, and all else goes to the writer.
fn kind(method: &Method, path: &str) -> Kind {
    let under = |starts: &[&str]| starts.iter().any(|start| path.starts_with(start));
    match (method.is_safe(), path) {
        (_, PEER_PATH | "/healthz" | "/openapi.json") => Kind::Static,
        (true, "/readyz") => Kind::Readiness,
        (false, "/v1/statements" | "/v1/batches") => Kind::Deposit,
        (false, "/v1/screenings" | "/v1/rehearsals") => Kind::Read,
        (false, "/v1/exports") => Kind::Evidence,
        (false, _) if under(&["/v1/sessions/"]) && path.ends_with("/evidence") => Kind::Evidence,
        (false, _) => Kind::WritersAct,
        _ if under(&["/console"]) => Kind::Static,
        _ if under(&["/v1/registry", "/acdp/", "/checkpoint/", "/v1/witnessing"]) => {
            Kind::WritersRead
        }
        _ => Kind::Read,
    }
}

type Answered = Result<ServiceResponse, actix_web::Error>;

fn refuse(request: ServiceRequest, failure: Failure) -> Answered {
    Ok(request.into_response(failure.error_response()))
}

pub(crate) async fn direct(request: ServiceRequest, next: Next<BoxBody>) -> Answered {
    let service = request.app_data::<Data<Service>>();
    let Some(node) = service.and_then(|it| it.ledger.role().node::<Node>()) else {
        return next.call(request).await;
    };
    // The router's own reading of the path, so that an escaped letter changes nothing.
    match kind(request.method(), request.match_info().as_str()) {
        Kind::Static => next.call(request).await,
        Kind::Readiness => match node.confirm_soon().await {
            Ok(()) => next.call(request).await,
            Err(why) => refuse(request, stopped(&why)),
        },
        Kind::Deposit => deposit(&node, request, next).await,
        kind if request.headers().contains_key(PASSED) => {
            match node.confirm(false).await.is_ok() && (kind == Kind::Read || node.is_writer()) {
                true => next.call(request).await,
                false => refuse(request, not_the_writer()),
            }
        }
        Kind::Read => read(&node, request, next).await,
        kind => ask_the_writer(&node, kind, request, next).await,
    }
}

async fn deposit(node: &Node, request: ServiceRequest, next: Next<BoxBody>) -> Answered {
    let lead = node.lead();
    if !lead.is_me {
        return match node.confirm(false).await {
            Ok(()) => next.call(request).await,
            Err(why) => refuse(request, stopped(&why)),
        };
    }
    // A commit shows that this was still the writer, so the usual deposit asks Kafka nothing more.
    // A repeat or a refusal commits nothing, and rests on what this node last knew.
    let response = next.call(request).await?;
    if response.status() == StatusCode::CREATED || response.status().is_server_error() {
        return Ok(response);
    }
    let why = match node.confirm(false).await {
        Ok(()) if node.lead() == lead => return Ok(response),
        Ok(()) => "another node has become the writer".into(),
        Err(why) => why,
    };
    Ok(response.into_response(stopped(&why).error_response()))
}

async fn read(node: &Node, request: ServiceRequest, next: Next<BoxBody>) -> Answered {
    let Err(why) = node.confirm(false).await else {
        return next.call(request).await;
    };
    // An event stream that was passed on would fall silent with the writer, and not say why.
    if request.method().is_safe() && request.match_info().as_str() != "/v1/events" {
        let lead = node.lead();
        let passed = tokio::select! {
            passed = pass(node, lead.url.as_deref(), request.request(), Bytes::new()) => passed,
            () = node.leader_changed(&lead) => None,
            () = sleep(PASS_WAIT) => None,
        };
        if let Some(response) = passed {
            return Ok(request.into_response(response));
        }
    }
    unconfirmed(&why, request, next).await
}

/// Refuses, unless the request accepts a stale answer.
async fn unconfirmed(why: &str, request: ServiceRequest, next: Next<BoxBody>) -> Answered {
    let failure = Failure::unconfirmed(why);
    if (request.headers().get(UNCONFIRMED)).is_none_or(|it| it != "accept") {
        return refuse(request, failure);
    }
    request.extensions_mut().insert(OperatorOnly(failure));
    let mut response = next.call(request).await?;
    let yes = HeaderValue::from_static("true");
    response.headers_mut().insert(UNCONFIRMED, yes);
    Ok(response)
}

async fn ask_the_writer(
    node: &Node,
    kind: Kind,
    mut request: ServiceRequest,
    next: Next<BoxBody>,
) -> Answered {
    // No route takes more. One that says it has more is refused in its route's own words.
    let is_too_large = stated_length(request.request()) > Some(BATCH_BYTES);
    if is_too_large || node.is_writer() {
        match node.confirm(false).await {
            Ok(()) if is_too_large || node.is_writer() => return next.call(request).await,
            Err(why) if is_too_large => return refuse(request, stopped(&why)),
            _ => {}
        }
    }
    let upload = request.extract::<Upload>().await?;
    let bytes = match upload.read(BATCH_BYTES, too_large).await {
        Ok(bytes) => bytes,
        Err(failure) => return refuse(request, failure),
    };
    let (head, whole) = (request.request(), &bytes);
    let answer = node.retry_across_writers(|lead| async move {
        match lead.is_me {
            true => (node.confirm(false).await.is_ok() && node.is_writer()).then_some(None),
            false => pass(node, lead.url.as_deref(), head, whole.clone())
                .await
                .map(Some),
        }
    });
    let answer = answer.await;
    request.set_payload(Payload::from(bytes));
    match answer {
        Some(Some(response)) => Ok(request.into_response(response)),
        Some(None) => next.call(request).await,
        None => match (kind, node.confirm(false).await) {
            (Kind::Evidence, Ok(())) => next.call(request).await,
            (kind, confirmed) => {
                let why = confirmed.err().unwrap_or("no writer answers".into());
                match kind {
                    Kind::WritersAct => refuse(request, stopped(&why)),
                    _ => unconfirmed(&why, request, next).await,
                }
            }
        },
    }
}

/// `None` if no writer answers at `url`.
async fn pass(
    node: &Node,
    url: Option<&str>,
    request: &HttpRequest,
    body: Bytes,
) -> Option<HttpResponse> {
    let method = request.method().as_str().parse().ok()?;
    let target = request.uri().path_and_query()?.as_str();
    let url = format!("{}/{}", url?, target.strip_prefix('/')?);
    let mut passed = node.http().request(method, url).header(PASSED, "true");
    for (name, value) in request.headers() {
        if !HOP_BY_HOP.contains(&name.as_str()) {
            passed = passed.header(name.as_str(), value.as_bytes());
        }
    }
    let answer = passed.body(body).send().await.ok()?;
    let status = StatusCode::from_u16(answer.status().as_u16()).ok();
    let mut response =
        HttpResponse::build(status.filter(|it| *it != StatusCode::MISDIRECTED_REQUEST)?);
    for (name, value) in answer.headers() {
        if !HOP_BY_HOP.contains(&name.as_str()) {
            response.append_header((name.as_str(), value.as_bytes()));
        }
    }
    if let Some(length) = answer.content_length() {
        response.no_chunking(length);
    }
    Some(response.streaming(answer.bytes_stream()))
}

fn stopped(why: &str) -> Failure {
    let mut failure = Failure::from(Declined::Stopped);
    failure.detail = format!("{}: {why}", failure.detail);
    failure
}

fn not_the_writer() -> Failure {
    let detail = "this node is not the writer, or the request is not from one of its nodes";
    Failure::new(StatusCode::MISDIRECTED_REQUEST, "NOT_THE_WRITER", detail)
}

fn too_large() -> Failure {
    let detail = format!("no request may have more than {} MiB", BATCH_BYTES >> 20);
    Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "BODY_TOO_LARGE", detail)
}

pub(crate) fn mount(app: &mut ServiceConfig, service: &Service) {
    if !service.ledger.role().is_alone() {
        app.route(PEER_PATH, web::post().to(take_passed));
    }
}

async fn take_passed(service: Data<Service>, upload: Upload) -> Result<HttpResponse, Failure> {
    // A batch, and what was found of each of its signatures.
    let bytes = upload.read(BATCH_BYTES * 2, too_large).await?;
    let node = service
        .ledger
        .role()
        .node::<Node>()
        .expect("only a node has the route");
    Ok(match node.take_passed(&service.ledger, bytes).await {
        Some(answer) => HttpResponse::Ok()
            .content_type("application/cbor")
            .body(answer),
        None => not_the_writer().error_response(),
    })
}

/// Once the node listens at `address`, it can be the writer.
pub(crate) fn stand(
    service: &Service,
    config: &Config,
    address: std::net::SocketAddr,
) -> Result<(), StartError> {
    let (Some(node), Some(cluster)) = (service.ledger.role().node::<Node>(), &config.cluster)
    else {
        return Ok(());
    };
    let scheme = config.tls.as_ref().map_or("http", |_| "https");
    let url = cluster
        .url
        .clone()
        .unwrap_or_else(|| format!("{scheme}://{address}"));
    let parsed = reqwest::Url::parse(&url).ok();
    let reachable = |url: &reqwest::Url| {
        ["http", "https"].contains(&url.scheme())
            && !matches!(url.host_str(), Some("0.0.0.0" | "[::]"))
    };
    let url = parsed.filter(reachable).ok_or(StartError::NodeUrl(url))?;
    node.stand_for_election(url.as_str());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_deposits_and_screenings_are_posted_to_a_node_that_does_not_write() {
        let routes = crate::openapi().paths.paths;
        let posted = routes
            .iter()
            .filter(|(_, it)| it.post.is_some() || it.put.is_some());
        let writers = [Kind::WritersAct, Kind::Evidence];
        let local = posted.filter(|(path, _)| !writers.contains(&kind(&Method::POST, path)));
        let local = Vec::from_iter(local.map(|(path, _)| path));
        assert_eq!(
            local,
            [
                "/v1/batches",
                "/v1/rehearsals",
                "/v1/screenings",
                "/v1/statements"
            ]
        );
    }
}

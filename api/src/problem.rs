//! Every answer that is not what was asked for: an RFC 9457 problem with a stable code.

use actix_web::{
    HttpResponse, ResponseError,
    error::BlockingError,
    http::{StatusCode, header},
};
use counterfoil_ledger::{Declined, Error};
use counterfoil_rules::AuthError;
use counterfoil_session::{KeyError, Unrecorded};
use counterfoil_statement::{Error as Malformed, Problem, Receipt};

/// What a deposited statement gets.
pub(crate) type Answer = Result<(StatusCode, Receipt), Failure>;

/// Why a signer was not taken at its word. The service branches on this, and never on `code`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Denial {
    UnknownKey,
    /// It does not verify, or is of another algorithm than its key.
    BadSignature,
    KeyRevoked,
    AgentRevoked,
    NotEnrolled,
    /// Its DID document cannot be had, for now or until it is pinned.
    Unresolved,
    /// It is stale, for another ledger, under a used `jti`, or by a key that cannot be used.
    Unusable,
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("{code}: {detail}")]
pub(crate) struct Failure {
    pub status: StatusCode,
    pub code: &'static str,
    pub detail: String,
    pub denial: Option<Denial>,
}

/// On a request that is answered from a log which may lack a revocation. All callers but the
/// operator get this failure.
pub(crate) struct OperatorOnly(pub Failure);

impl Failure {
    pub fn new(status: StatusCode, code: &'static str, detail: impl ToString) -> Self {
        Self {
            status,
            code,
            detail: detail.to_string(),
            denial: None,
        }
    }

    pub fn denying(self, denial: impl Into<Option<Denial>>) -> Self {
        let denial = denial.into();
        Self { denial, ..self }
    }

    pub fn bad_request(detail: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "INVALID_PARAMETER", detail)
    }

    pub fn overloaded(detail: impl ToString) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "OVERLOADED", detail)
    }

    /// From a node of a cluster whose answer could be stale.
    pub fn unconfirmed(why: &str) -> Self {
        let detail = format!("this node cannot show that it is current: {why}");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "UNCONFIRMED", detail)
    }

    pub fn rate_limited(detail: String) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, "RATE_LIMITED", detail)
    }

    pub fn not_admitted() -> Self {
        let detail = "only an enrolled caller in good standing may ask about another agent";
        Self::new(StatusCode::FORBIDDEN, "NOT_ENROLLED", detail)
    }

    pub fn not_authorised(detail: &str) -> Self {
        Self::new(StatusCode::FORBIDDEN, "NOT_AUTHORISED", detail)
    }

    pub fn not_found(detail: impl ToString) -> Self {
        Self::missing("NOT_FOUND", detail)
    }

    pub fn missing(code: &'static str, detail: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, code, detail)
    }

    /// Whether the same request may succeed a moment later.
    pub fn is_transient(&self) -> bool {
        matches!(self.status.as_u16(), 429 | 503)
    }

    pub fn problem(&self) -> Problem {
        Problem {
            kind: "about:blank".into(),
            title: self.status.canonical_reason().unwrap_or_default().into(),
            status: self.status.as_u16(),
            code: self.code.into(),
            detail: self.detail.clone(),
        }
    }

    /// The cause goes to the server's log, since it may name files.
    pub fn internal(cause: &dyn std::error::Error) -> Self {
        tracing::error!(%cause, "a request failed");
        let detail = "the ledger could not answer; its log has the cause";
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "INTERNAL_ERROR", detail)
    }
}

impl ResponseError for Failure {
    fn status_code(&self) -> StatusCode {
        self.status
    }

    fn error_response(&self) -> HttpResponse {
        let mut response = HttpResponse::build(self.status);
        if self.is_transient() {
            response.insert_header((header::RETRY_AFTER, "1"));
        } else if self.status == StatusCode::UNAUTHORIZED {
            response.insert_header((header::WWW_AUTHENTICATE, "Bearer"));
        }
        response
            .content_type("application/problem+json")
            .json(self.problem())
    }
}

impl From<Malformed> for Failure {
    fn from(error: Malformed) -> Self {
        let status = match error {
            Malformed::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Malformed::Signature => StatusCode::UNAUTHORIZED,
            _ => StatusCode::BAD_REQUEST,
        };
        let denial = match error {
            Malformed::Signature | Malformed::Algorithm(..) | Malformed::WrongAlgorithm { .. } => {
                Some(Denial::BadSignature)
            }
            Malformed::Stale { .. }
            | Malformed::Expired { .. }
            | Malformed::Early { .. }
            | Malformed::Audience { .. }
            | Malformed::Key(_)
            | Malformed::Document(_) => Some(Denial::Unusable),
            _ => None,
        };
        Self::new(status, error.code(), error).denying(denial)
    }
}

impl From<KeyError> for Failure {
    fn from(error: KeyError) -> Self {
        use Denial::{AgentRevoked, KeyRevoked, UnknownKey};
        let (unproven, barred) = (StatusCode::UNAUTHORIZED, StatusCode::FORBIDDEN);
        let (status, code, denial) = match error {
            KeyError::Unusable(error) => return error.into(),
            KeyError::Revoked(..) => (unproven, "KEY_REVOKED", Some(KeyRevoked)),
            KeyError::AgentRevoked(..) | KeyError::Erased(_) => {
                (barred, "AGENT_REVOKED", Some(AgentRevoked))
            }
            KeyError::Quarantined(..) => (barred, "AGENT_QUARANTINED", None),
            KeyError::NoDocument(_) | KeyError::NotListed(_) => {
                (unproven, "UNKNOWN_KEY", Some(UnknownKey))
            }
        };
        Self::new(status, code, error).denying(denial)
    }
}

impl From<AuthError> for Failure {
    fn from(error: AuthError) -> Self {
        match error {
            AuthError::Statement(error) => error.into(),
            AuthError::Key(error) => error.into(),
        }
    }
}

impl From<Declined> for Failure {
    fn from(declined: Declined) -> Self {
        use Declined::Rules;
        let (barred, busy) = (StatusCode::FORBIDDEN, StatusCode::SERVICE_UNAVAILABLE);
        let (status, code, denial) = match declined {
            Declined::Unauthentic(error) => return error.into(),
            Rules(Unrecorded::NotEnrolled(_)) => {
                (barred, "NOT_ENROLLED", Some(Denial::NotEnrolled))
            }
            Rules(Unrecorded::SessionFull) => (barred, "SESSION_LIMIT_EXCEEDED", None),
            Rules(Unrecorded::Erased(..)) => (StatusCode::GONE, "ERASED", None),
            Declined::JtiReused => (StatusCode::CONFLICT, "JTI_REUSED", Some(Denial::Unusable)),
            Declined::ClockUnconfirmed => (busy, "CLOCK_UNCONFIRMED", None),
            Declined::Overloaded => (busy, "OVERLOADED", None),
            Declined::Stopped => (busy, "WRITING_STOPPED", None),
            Rules(Unrecorded::Repeat(_)) | Declined::Moot(_) => return Self::internal(&declined),
        };
        Self::new(status, code, declined).denying(denial)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Erased { .. } => Self::new(StatusCode::GONE, "ERASED", error),
            _ => Self::internal(&error),
        }
    }
}

impl From<counterfoil_reputation::Unreadable> for Failure {
    fn from(error: counterfoil_reputation::Unreadable) -> Self {
        Self::internal(&error)
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        if error.kind() == std::io::ErrorKind::BrokenPipe {
            tracing::warn!(cause = %error, "an answer was cut short");
            return Self::overloaded(error);
        }
        error
            .downcast::<Error>()
            .map_or_else(|other| Self::internal(&other), Self::from)
    }
}

impl From<BlockingError> for Failure {
    fn from(error: BlockingError) -> Self {
        Self::internal(&error)
    }
}

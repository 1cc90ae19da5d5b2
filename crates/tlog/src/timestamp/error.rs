use crate::Error;

/// Why a time-stamp was refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum TimestampError {
    #[error(transparent)]
    Checkpoint(#[from] Error),
    #[error("unusable root certificates: {0}")]
    Roots(String),
    #[error("malformed time-stamp: {0}")]
    Malformed(String),
    #[error("the time-stamp authority refused, with status {status}: {text:?}")]
    Refused { status: u8, text: String },
    #[error("the time-stamp is for something other than this checkpoint")]
    WrongImprint,
    #[error("the time-stamp does not carry the request's nonce, {0}")]
    WrongNonce(u64),
    #[error("the time-stamp's signature does not verify under the certificate of {authority:?}")]
    BadSignature { authority: String },
    #[error("{authority:?} is not a time-stamp authority under the given roots: {why}")]
    Untrusted { authority: String, why: String },
}

impl From<der::Error> for TimestampError {
    fn from(error: der::Error) -> Self {
        malformed(error)
    }
}

pub fn malformed(why: impl ToString) -> TimestampError {
    TimestampError::Malformed(why.to_string())
}

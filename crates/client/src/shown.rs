//! The header in which a request shows the ledger the newest checkpoint that its sender has seen.
//! A ledger that lacks that tree was rolled back, and stops writing.

use base64::{Engine, prelude::BASE64_STANDARD};
use counterfoil_tlog::stated_head;
use reqwest::RequestBuilder;

pub const HEADER: &str = "counterfoil-checkpoint";

/// The checkpoint in a header. It is not checked.
pub fn decode(header: &[u8]) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(header).ok()?).ok()
}

/// The newest checkpoint that has been seen, if any.
#[derive(Debug, Clone, Default)]
pub struct Newest {
    /// Without cosignatures, which can be too long for a header.
    note: String,
    size: u64,
}

impl Newest {
    /// Takes a larger tree, or any of another origin, since a successor may be smaller.
    pub fn see(&mut self, checkpoint: &str) {
        let Ok(head) = stated_head(checkpoint) else {
            return;
        };
        let origin = checkpoint.lines().next();
        if head.size > self.size || origin != self.note.lines().next() {
            let is_kept = |line: &&str| {
                let signer = line.strip_prefix("— ").map(|it| it.split(' ').next());
                signer.is_none_or(|name| name == origin)
            };
            self.note = checkpoint.split_inclusive('\n').filter(is_kept).collect();
            self.size = head.size;
        }
    }

    pub fn note(&self) -> Option<&str> {
        (!self.note.is_empty()).then_some(&self.note)
    }

    pub(crate) fn show(&self, request: RequestBuilder) -> RequestBuilder {
        match self.note() {
            Some(note) => request.header(HEADER, BASE64_STANDARD.encode(note)),
            None => request,
        }
    }
}

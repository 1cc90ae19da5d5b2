//! The limits of the public contract. `docs/api.md` lists them for users.

/// Room for any real offer, while one request cannot hold much memory.
pub const STATEMENT_BYTES: usize = 256 * 1024;
/// Bounds recursion in every reader of a statement, ours or an arbiter's.
pub const JSON_DEPTH: usize = 64;
/// A batch is answered whole, so its size bounds that answer's delay.
pub const BATCH_STATEMENTS: usize = 1_000;
/// Bounds the memory that one batch holds.
pub const BATCH_BYTES: usize = 16 * 1024 * 1024;
/// One signer cannot take the whole writer.
pub const STATEMENTS_PER_SECOND: u32 = 2_000;
/// Counted per signer, and apart for what it says and what it files, so that neither party can use
/// up the other's room to speak.
pub const STATEMENTS_PER_SESSION: u32 = 1_000;
/// A filing counts once for each this many bytes, which keeps a full session within a bundle's limit.
pub const FILING_BYTES: usize = 32 * 1024;
/// Further room to file the other party's signed acts, which its junk cannot take.
pub const SIGNED_FILINGS: u32 = 200;
/// Objections, grants and steps of a dispute that a signer can make however much else it has said.
pub const ASIDES: u32 = 200;
/// A signer's early messages in one session. All may be taken up in one commit.
pub const WAITING_MESSAGES: usize = 64;

/// An early message counts once for each this many bytes, since the writer reads it again to take it up.
pub const WAITING_BYTES: usize = 16 * 1024;
/// Longer than any outage, and short enough that a forgotten message does not surprise its author.
pub const WAITING_DAYS: i64 = 30;
/// How far `iat` may be from the ledger's clock (AG-175, clause 4.5).
pub const CLOCK_SKEW_SECONDS: i64 = 300;
/// A leaked access token is of use for no longer than this.
pub const TOKEN_SECONDS: i64 = 3_600;
/// DIDs and key ids are copied into rulings and projections.
pub const DID_BYTES: usize = 512;
/// A `jti`, a session id or an organisation's name.
pub const NAME_BYTES: usize = 256;
/// As much as A2CN's reference takes from a did:web host.
pub const DOCUMENT_BYTES: usize = 64 * 1024;

/// The start of someone's text, short enough to quote in an error.
pub(crate) fn excerpt(text: &str) -> String {
    text[..text.floor_char_boundary(120)].to_owned()
}

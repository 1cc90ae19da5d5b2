//! Signed notes and their Ed25519 keys: <https://c2sp.org/signed-note>.
//!
//! ```text
//! <text, ending in a newline>
//!
//! — <key name> base64(key id ‖ signature)
//! ```
//!
//! A verifier key (vkey) is `<name>+hex(key id)+base64(type ‖ public key)`. Signatures by keys
//! that the caller does not name are not checked.

use std::{fmt, str::FromStr};

use base64::{Engine, engine::general_purpose::STANDARD};
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};

use crate::{Error, hash::sha256};

/// Bounds the work of opening a note. The spec asks for at least 16, and Go's reader takes 100.
const MAX_SIGNATURES: usize = 100;

const SIGNATURE_PREFIX: &str = "— ";

/// A note, split but not verified.
pub(crate) struct Note<'a> {
    pub text: &'a str,
    pub signatures: Vec<SignatureLine<'a>>,
}

impl<'a> Note<'a> {
    pub fn parse(note: &'a str) -> Result<Self, Error> {
        refuse_altered_text("checkpoint", note)?;
        let blank = note.rfind("\n\n").ok_or_else(|| {
            Error::malformed("checkpoint", "it has no blank line before its signatures")
        })?;
        Ok(Self {
            text: &note[..=blank],
            signatures: SignatureLine::parse_all(&note[blank + 2..])?,
        })
    }
}

/// Names the damage that editors do. Signed text is never repaired.
pub(crate) fn refuse_altered_text(what: &'static str, text: &str) -> Result<(), Error> {
    let why = match text.bytes().find(|&byte| byte < b' ' && byte != b'\n') {
        Some(b'\r') => "it has Windows line endings (CRLF), but was signed with LF".into(),
        Some(byte) => format!("it has the control character {byte:#04x}"),
        None if text.starts_with('\u{feff}') => "it starts with a byte order mark".into(),
        None if !text.ends_with('\n') => "it does not end in a newline".into(),
        None => return Ok(()),
    };
    Err(Error::Malformed { what, why })
}

/// Reads a number in the only way that the C2SP formats write one.
pub(crate) fn parse_decimal(what: &'static str, text: &str) -> Result<u64, Error> {
    let canonical = text == "0" || !text.starts_with(['0', '+']);
    let number = text.parse().ok().filter(|_| canonical);
    number.ok_or_else(|| Error::expected(what, "a decimal number without leading zeros", text))
}

pub(crate) struct SignatureLine<'a> {
    pub name: &'a str,
    pub id: [u8; 4],
    pub signature: Vec<u8>,
}

impl<'a> SignatureLine<'a> {
    pub fn parse_all(lines: &'a str) -> Result<Vec<Self>, Error> {
        let lines = lines.split_terminator('\n');
        let count = lines.clone().count();
        if !(1..=MAX_SIGNATURES).contains(&count) {
            let why =
                format!("expected 1 to {MAX_SIGNATURES} after the last blank line, found {count}");
            return Err(Error::malformed("signatures", why));
        }
        let wanted = "a dash (U+2014), a key name and base64";
        lines
            .map(|line| Self::parse(line).ok_or_else(|| Error::expected("signature", wanted, line)))
            .collect()
    }

    fn parse(line: &'a str) -> Option<Self> {
        let (name, encoded) = line.strip_prefix(SIGNATURE_PREFIX)?.split_once(' ')?;
        let bytes = STANDARD.decode(encoded).ok()?;
        let (&id, signature) = bytes.split_first_chunk()?;
        (is_key_name(name) && !signature.is_empty()).then(|| Self {
            name,
            id,
            signature: signature.to_vec(),
        })
    }
}

impl fmt::Display for SignatureLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let encoded = STANDARD.encode([&self.id[..], &self.signature].concat());
        writeln!(f, "{SIGNATURE_PREFIX}{} {encoded}", self.name)
    }
}

fn is_key_name(name: &str) -> bool {
    let forbidden = |c: char| c.is_whitespace() || c.is_control() || matches!(c, '+' | '\u{feff}');
    !name.is_empty() && !name.contains(forbidden)
}

/// A named Ed25519 key, whose signature type `TYPE` says what it signs. As text, it is a vkey.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NoteKey<const TYPE: u8> {
    pub(crate) name: String,
    pub(crate) id: [u8; 4],
    pub(crate) public: VerifyingKey,
}

impl<const TYPE: u8> NoteKey<TYPE> {
    fn new(name: &str, public: VerifyingKey) -> Result<Self, Error> {
        if !is_key_name(name) {
            let wanted = "a name without spaces or '+', such as ledger.example.com/deals";
            return Err(Error::expected("key name", wanted, name));
        }
        let [a, b, c, d, ..] = sha256(&[name.as_bytes(), &[b'\n', TYPE], public.as_bytes()]).0;
        let (name, id) = (name.to_owned(), [a, b, c, d]);
        Ok(Self { name, id, public })
    }

    /// The name and id, which tell two keys of one log apart in a message.
    pub(crate) fn label(&self) -> String {
        format!("{}+{}", self.name, hex::encode(self.id))
    }

    pub(crate) fn unsigned(&self) -> Error {
        Error::Unsigned { key: self.label() }
    }

    /// The signatures among `lines` that claim to be this key's.
    pub(crate) fn claimed<'a>(&self, lines: &'a [SignatureLine]) -> impl Iterator<Item = &'a [u8]> {
        let own = lines.iter().filter(|line| self.is_named_by(line));
        own.map(|line| &line.signature[..])
    }

    pub(crate) fn is_named_by(&self, line: &SignatureLine) -> bool {
        line.id == self.id && line.name == self.name
    }

    pub(crate) fn verify(&self, message: &[u8], signature: &[u8]) -> Result<(), Error> {
        Signature::from_slice(signature)
            .and_then(|signature| self.public.verify_strict(message, &signature))
            .map_err(|_| Error::BadSignature { key: self.label() })
    }
}

impl<const TYPE: u8> FromStr for NoteKey<TYPE> {
    type Err = Error;

    /// The white space and byte order mark that a file puts around a vkey are ignored.
    fn from_str(vkey: &str) -> Result<Self, Error> {
        let vkey = vkey.trim_start_matches('\u{feff}').trim();
        // The text is not quoted, since it may be a private key given by mistake.
        let malformed = |why: &str| Error::malformed("verifier key", why);
        let [name, id, encoded] = vkey.splitn(3, '+').collect::<Vec<_>>()[..] else {
            return Err(malformed("expected <name>+<key id>+<base64 key>"));
        };
        let bytes = STANDARD.decode(encoded).unwrap_or_default();
        let Some((&kind, public)) = bytes.split_first() else {
            return Err(malformed("its last part is not base64"));
        };
        if kind != TYPE {
            return Err(malformed(&format!(
                "its signature type is {kind:#04x}, where {TYPE:#04x} is needed \
                 (0x01 is a log's Ed25519 key, 0x04 a witness's)"
            )));
        }
        let public = VerifyingKey::try_from(public).ok();
        let public = public.filter(|public| !public.is_weak());
        let key = Self::new(
            name,
            public.ok_or_else(|| malformed("it holds no Ed25519 key"))?,
        )?;
        if !id.eq_ignore_ascii_case(&hex::encode(key.id)) {
            return Err(malformed("its key id does not match its name and key"));
        }
        Ok(key)
    }
}

impl<const TYPE: u8> fmt::Display for NoteKey<TYPE> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let encoded = STANDARD.encode([&[TYPE], &self.public.as_bytes()[..]].concat());
        write!(f, "{}+{encoded}", self.label())
    }
}

/// The private half of a [`NoteKey`].
#[derive(Clone)]
pub struct NoteSigner<const TYPE: u8> {
    pub(crate) key: NoteKey<TYPE>,
    secret: SigningKey,
}

impl<const TYPE: u8> NoteSigner<TYPE> {
    /// Fails if `name` is empty or has a space, a control character or `+`.
    pub fn new(name: &str, seed: [u8; 32]) -> Result<Self, Error> {
        let secret = SigningKey::from_bytes(&seed);
        let key = NoteKey::new(name, secret.verifying_key())?;
        Ok(Self { key, secret })
    }

    pub fn verifier(&self) -> NoteKey<TYPE> {
        self.key.clone()
    }

    /// Signs `message`. On the line, `prefix` goes between the key id and the signature.
    pub(crate) fn line(&self, prefix: &[u8], message: &str) -> SignatureLine<'_> {
        SignatureLine {
            name: &self.key.name,
            id: self.key.id,
            signature: [prefix, &self.signature(message.as_bytes())].concat(),
        }
    }

    pub(crate) fn signature(&self, message: &[u8]) -> [u8; 64] {
        self.secret.sign(message).to_bytes()
    }
}

impl<const TYPE: u8> fmt::Debug for NoteSigner<TYPE> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.key.label())
    }
}

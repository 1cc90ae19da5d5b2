//! Checkpoints: <https://c2sp.org/tlog-checkpoint>.
//!
//! A signed note whose text is `<origin>\n<size>\nbase64(root)\n`. Extension lines may follow:
//! they are covered by the signature, and otherwise ignored. Opening a checkpoint does not show
//! that it is recent, nor that it agrees with any other.

use serde::{Deserialize, Serialize};

use crate::{
    Error, Hash,
    note::{Note, NoteKey, NoteSigner, parse_decimal},
};

/// The signature type of a plain Ed25519 note signature.
const ED25519: u8 = 0x01;

/// A tree, named by its number of leaves and its root.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    pub size: u64,
    pub root: Hash,
}

/// A checkpoint whose signatures have not been checked.
pub(crate) struct Checkpoint<'a> {
    pub origin: &'a str,
    pub head: Head,
    pub note: Note<'a>,
}

impl<'a> Checkpoint<'a> {
    pub fn parse(note: &'a str) -> Result<Self, Error> {
        let note = Note::parse(note)?;
        let mut lines = note.text.split_terminator('\n');
        let has_blank = lines.clone().any(str::is_empty);
        let (Some(origin), Some(size), Some(root), false) =
            (lines.next(), lines.next(), lines.next(), has_blank)
        else {
            let wanted = "an origin, a size and a root, a line each";
            return Err(Error::expected("checkpoint", wanted, note.text));
        };
        let (size, root) = (parse_decimal("tree size", size)?, root.parse()?);
        let head = Head { size, root };
        Ok(Self { origin, head, note })
    }
}

/// The tree that a checkpoint names. No signature is checked.
pub fn stated_head(note: &str) -> Result<Head, Error> {
    Ok(Checkpoint::parse(note)?.head)
}

/// A log's private key. Its name is the log's origin.
pub type LogSigner = NoteSigner<ED25519>;

impl LogSigner {
    /// The whole signed checkpoint. The caller must never sign two heads that disagree.
    pub fn sign(&self, head: Head) -> String {
        let text = format!("{}\n{}\n{}\n", self.key.name, head.size, head.root);
        format!("{text}\n{}", self.line(&[], &text))
    }
}

/// A log's public key. As text, it is a vkey.
pub type LogKey = NoteKey<ED25519>;

impl LogKey {
    pub fn origin(&self) -> &str {
        &self.name
    }

    /// The bare Ed25519 key, for verifiers that do not read vkeys.
    pub fn public_key(&self) -> [u8; 32] {
        self.public.to_bytes()
    }

    /// The head of a checkpoint of this log, signed by this key.
    pub fn open(&self, note: &str) -> Result<Head, Error> {
        self.signed_head(&Checkpoint::parse(note)?)
    }

    pub(crate) fn signed_head(&self, checkpoint: &Checkpoint) -> Result<Head, Error> {
        if checkpoint.origin != self.origin() {
            return Err(Error::WrongOrigin {
                expected: self.origin().to_owned(),
                found: checkpoint.origin.to_owned(),
            });
        }
        let mut head = None;
        for signature in self.claimed(&checkpoint.note.signatures) {
            self.verify(checkpoint.note.text.as_bytes(), signature)?;
            head = Some(checkpoint.head);
        }
        head.ok_or_else(|| self.unsigned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_tree::{HEAD, log};

    #[test]
    fn a_checkpoint_opens_only_under_its_own_key_and_origin() {
        let note = log(1).sign(HEAD);
        assert_eq!(log(1).verifier().open(&note), Ok(HEAD));
        let other_key = log(2).verifier().open(&note);
        assert!(matches!(other_key, Err(Error::Unsigned { .. })));
        let other_log = LogSigner::new("example.org", [1; 32]).unwrap().verifier();
        assert!(matches!(
            other_log.open(&note),
            Err(Error::WrongOrigin { .. })
        ));
    }

    #[test]
    fn a_checkpoint_with_any_byte_changed_or_cut_short_is_refused() {
        let (note, key) = (log(1).sign(HEAD), log(1).verifier());
        for (at, c) in note.char_indices() {
            let mut changed = note.clone();
            changed.replace_range(at..at + c.len_utf8(), if c == '5' { "6" } else { "5" });
            assert!(key.open(&changed).is_err(), "{changed}");
            assert!(key.open(&note[..at]).is_err());
        }
    }

    #[test]
    fn unknown_signatures_are_ignored_up_to_the_limit() {
        let (note, key) = (log(1).sign(HEAD), log(1).verifier());
        let with = |count| note.clone() + &"— stranger AAAAAAAA\n".repeat(count);
        assert_eq!(key.open(&with(99)), Ok(HEAD));
        assert!(key.open(&with(100)).is_err());
    }

    #[test]
    fn a_checkpoint_saved_on_windows_is_refused_with_the_cause() {
        let note = log(1).sign(HEAD).replace('\n', "\r\n");
        let error = log(1).verifier().open(&note).unwrap_err();
        assert!(error.to_string().contains("Windows line endings"));
    }

    #[test]
    fn a_vkey_survives_a_file_but_not_a_new_name() {
        let key = log(1).verifier();
        assert_eq!(format!("\u{feff}{key}\r\n").parse(), Ok(key.clone()));
        assert!(format!("x{key}").parse::<LogKey>().is_err());
    }

    #[test]
    fn an_origin_that_a_note_cannot_carry_is_refused() {
        for origin in ["", "a b", "a+b", "a\nb", "a\u{a0}b", "a\u{1}"] {
            assert!(LogSigner::new(origin, [1; 32]).is_err(), "{origin:?}");
        }
    }
}

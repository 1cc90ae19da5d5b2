//! Witnesses' Ed25519 cosignatures: <https://c2sp.org/tlog-cosignature>.
//!
//! A cosignature is a note signature of `u64be(seconds) ‖ signature`, made over
//! `cosignature/v1\ntime <seconds>\n` and the checkpoint's text. ML-DSA cosignatures are ignored,
//! like those of any unknown key. Neither the log's signature nor the time's nearness to any clock
//! is checked here.

use crate::{
    Error,
    checkpoint::Checkpoint,
    note::{Note, NoteKey, NoteSigner, SignatureLine},
};

/// The signature type of a timestamped Ed25519 cosignature.
const COSIGNATURE_V1: u8 = 0x04;

fn signed_message(time: u64, text: &str) -> String {
    format!("cosignature/v1\ntime {time}\n{text}")
}

/// A witness's public key. As text, it is a vkey.
pub type WitnessKey = NoteKey<COSIGNATURE_V1>;

impl WitnessKey {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// When this witness first cosigned the checkpoint, in seconds since 1970.
    pub fn open(&self, checkpoint: &str) -> Result<u64, Error> {
        let time = self.cosigned_at(&Checkpoint::parse(checkpoint)?.note)?;
        time.ok_or_else(|| self.unsigned())
    }

    /// Adds this witness's cosignature from the signature `lines` that it answered with, in place
    /// of any earlier one. Other keys' lines among them are dropped. Fails unless it verifies.
    pub fn merge(&self, checkpoint: &str, lines: &str) -> Result<String, Error> {
        let Note {
            text,
            mut signatures,
        } = Checkpoint::parse(checkpoint)?.note;
        let mut answered = SignatureLine::parse_all(lines)?.into_iter();
        signatures.retain(|line| !self.is_named_by(line));
        signatures.extend(answered.find(|line| self.is_named_by(line)));
        let signatures: String = signatures.iter().map(ToString::to_string).collect();
        let merged = format!("{text}\n{signatures}");
        self.open(&merged)?;
        Ok(merged)
    }

    /// `None` if no line claims to be this witness's, and an error if one claims it falsely.
    pub(crate) fn cosigned_at(&self, note: &Note) -> Result<Option<u64>, Error> {
        let mut times = Vec::new();
        for signature in self.claimed(&note.signatures) {
            let (&time, signature) = signature.split_first_chunk().unwrap_or((&[0; 8], &[]));
            let time = u64::from_be_bytes(time);
            self.verify(signed_message(time, note.text).as_bytes(), signature)?;
            if time == 0 || i64::try_from(time).is_err() {
                let why = format!("{} gives the time as {time}", self.name());
                return Err(Error::malformed("cosignature", why));
            }
            times.push(time);
        }
        Ok(times.into_iter().min())
    }
}

/// A witness's private key, to play a witness in tests.
pub type WitnessSigner = NoteSigner<COSIGNATURE_V1>;

impl WitnessSigner {
    /// The signature line for `checkpoint`, at `time` in seconds. It checks no consistency.
    pub fn cosign(&self, checkpoint: &str, time: u64) -> Result<String, Error> {
        let message = signed_message(time, Checkpoint::parse(checkpoint)?.note.text);
        Ok(self.line(&time.to_be_bytes(), &message).to_string())
    }
}

#[cfg(test)]
mod tests {
    use base64::{Engine, engine::general_purpose::STANDARD};
    use ed25519_dalek::{Signer, SigningKey};

    use super::*;
    use crate::{
        Head, LogKey,
        hash::sha256,
        test_tree::{HEAD, log, witness},
    };

    #[test]
    fn a_cosignature_has_the_bytes_that_the_spec_lays_out() {
        let secret = SigningKey::from_bytes(&[101; 32]);
        let id = sha256(&[b"example.com/w1\n\x04", secret.verifying_key().as_bytes()]);
        let message = format!(
            "cosignature/v1\ntime 258\nexample.com/log\n41\n{}\n",
            HEAD.root
        );
        let signature = secret.sign(message.as_bytes()).to_bytes();
        let bytes = [&id.0[..4], &[0, 0, 0, 0, 0, 0, 1, 2], &signature].concat();
        let line = format!("— example.com/w1 {}\n", STANDARD.encode(bytes));
        assert_eq!(witness(1).cosign(&log(1).sign(HEAD), 258), Ok(line));
    }

    #[test]
    fn merging_replaces_the_witnesses_own_line_and_takes_no_other() {
        let (note, key) = (log(1).sign(HEAD), witness(1).verifier());
        let line = |seed, time| witness(seed).cosign(&note, time).unwrap();
        let merged = key.merge(
            &(note.clone() + &line(1, 10)),
            &(line(2, 15) + &line(1, 20)),
        );
        let merged = merged.unwrap();
        assert_eq!(merged, note.clone() + &line(1, 20));
        assert_eq!(key.open(&merged), Ok(20));
        assert_eq!(log(1).verifier().open(&merged), Ok(HEAD));
    }

    #[test]
    fn a_cosignature_of_another_tree_by_another_key_or_without_a_time_is_refused() {
        let (note, other) = (log(1).sign(HEAD), log(1).sign(Head { size: 42, ..HEAD }));
        for (seed, signed, time) in [
            (1, &other, 9),
            (2, &note, 9),
            (1, &note, 0),
            (1, &note, 1 << 63),
        ] {
            let line = witness(seed).cosign(signed, time).unwrap();
            assert!(witness(1).verifier().merge(&note, &line).is_err());
        }
    }

    #[test]
    fn the_keys_of_logs_and_witnesses_cannot_be_swapped() {
        let key = witness(1).verifier();
        assert_eq!(key.to_string().parse(), Ok(key.clone()));
        assert!(key.to_string().parse::<LogKey>().is_err());
        assert!(log(1).verifier().to_string().parse::<WitnessKey>().is_err());
    }
}

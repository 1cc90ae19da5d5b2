//! A self-contained inclusion proof: <https://c2sp.org/tlog-proof>.
//!
//! ```text
//! c2sp.org/tlog-proof@v1
//! extra <base64>            optional and unauthenticated: read, then dropped
//! index <decimal>
//! <base64 hash>             a line each, from the leaf's sibling upward
//!
//! <checkpoint>
//! ```
//!
//! It does not carry the entry: the verifier must work out the leaf hash itself.

use std::{fmt, str::FromStr};

use base64::{Engine, engine::general_purpose::STANDARD};

use crate::{
    Error, Hash, Head, LogKey,
    note::{parse_decimal, refuse_altered_text},
    verify_inclusion,
};

const HEADER: &str = "c2sp.org/tlog-proof@v1";

/// No tree whose size fits in 64 bits is higher.
const MAX_PATH: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Proof {
    pub index: u64,
    pub path: Vec<Hash>,
    /// The signed checkpoint, byte for byte.
    pub checkpoint: String,
}

impl Proof {
    /// Checks that `key` signed a tree that has `leaf` at this index, and returns that tree.
    pub fn verify(&self, leaf: Hash, key: &LogKey) -> Result<Head, Error> {
        let head = key.open(&self.checkpoint)?;
        verify_inclusion(leaf, self.index, head, &self.path)?;
        Ok(head)
    }
}

impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{HEADER}\nindex {}", self.index)?;
        write_path_and_checkpoint(f, &self.path, &self.checkpoint)
    }
}

pub(crate) fn write_path_and_checkpoint(
    f: &mut fmt::Formatter<'_>,
    path: &[Hash],
    checkpoint: &str,
) -> fmt::Result {
    path.iter().try_for_each(|hash| writeln!(f, "{hash}"))?;
    write!(f, "\n{checkpoint}")
}

impl FromStr for Proof {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        refuse_altered_text("proof", text)?;
        let no_blank = || Error::malformed("proof", "it has no blank line before its checkpoint");
        let (lines, checkpoint) = text.split_once("\n\n").ok_or_else(no_blank)?;
        let mut lines = lines.split('\n').peekable();
        if lines.next() != Some(HEADER) {
            return Err(Error::expected("proof", HEADER, text));
        }
        if let Some(extra) = lines.peek().and_then(|line| line.strip_prefix("extra ")) {
            STANDARD
                .decode(extra)
                .map_err(|_| Error::expected("proof", "extra data in base64", extra))?;
            lines.next();
        }
        let line = lines.next().unwrap_or_default();
        let Some(index) = line.strip_prefix("index ") else {
            return Err(Error::expected("proof", "\"index <number>\"", line));
        };
        let index = parse_decimal("proof", index)?;
        let path = lines.take(MAX_PATH + 1).map(str::parse);
        let path: Vec<Hash> = path.collect::<Result<_, _>>()?;
        if path.len() > MAX_PATH {
            let why = format!("it has over {MAX_PATH} hashes");
            return Err(Error::malformed("proof", why));
        }
        Ok(Self {
            index,
            path,
            checkpoint: checkpoint.to_owned(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_tree::{NaiveTree, log};

    fn proof_of(index: u64, size: u64) -> (Proof, Hash, LogKey) {
        let tree = NaiveTree::new(size);
        (
            tree.proof(index),
            tree.leaves[index as usize],
            log(1).verifier(),
        )
    }

    #[test]
    fn a_proof_read_back_from_text_verifies_its_own_leaf_only() {
        for (index, size) in [(0, 1), (5, 13)] {
            let (proof, leaf, key) = proof_of(index, size);
            let read: Proof = proof.to_string().parse().unwrap();
            assert_eq!(read, proof);
            assert_eq!(read.verify(leaf, &key).unwrap().size, size);
            assert!(read.verify(Hash([0; 32]), &key).is_err());
        }
    }

    #[test]
    fn extra_data_is_dropped_and_loose_spellings_are_refused() {
        let (proof, ..) = proof_of(5, 13);
        let with = |from, to: &str| proof.to_string().replacen(from, to, 1).parse::<Proof>();
        assert_eq!(with("index", "extra AAAA\nindex"), Ok(proof.clone()));
        for index in [
            "index 05",
            "index +5",
            "index  5",
            "index",
            "extra !\nindex 5",
        ] {
            assert!(with("index 5", index).is_err(), "{index}");
        }
        assert!(with("@v1", "@v2").is_err());
        let too_long = format!("\n{}", Hash([0; 32])).repeat(MAX_PATH) + "\n\n";
        assert!(with("\n\n", &too_long).is_err());
    }
}

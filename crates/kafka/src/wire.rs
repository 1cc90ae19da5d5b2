//! What is in the topics, and the rule by which every reader finds the same log in them.
//!
//! ```text
//! <name>.log     no key                       CBOR [1, record]
//! <name>.bodies  index ‖ leaf hash ‖ part     CBOR [term, bytes], or null once it is to go
//! ```
//!
//! A claim opens a term. A batch counts only if it is of the newest term and extends the tree so
//! far. Its bodies are written first, so the batch's one record commits both. Neither topic ever
//! holds a checkpoint that is not already in the log before it.

use counterfoil_ledger::{
    Error,
    replica::{MetaRow, POSITION},
};
use counterfoil_statement::{EntryIndex, codec};
use counterfoil_tlog::{Frontier, Hash, Head};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use smart_default::SmartDefault;

const VERSION: u32 = 1;
/// About 1.3 MB. A batch with more takes several records.
const LEAVES_IN_A_RECORD: usize = 10_000;

/// The offset after its claim. The entries from before the cluster are of term 0.
pub(crate) type Term = u64;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Claim {
    /// Random, and new at each start.
    pub node: u64,
    pub url: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Trailer {
    pub extends: Head,
    pub head: Head,
    /// The offsets from its first body to just past its last. Other terms' may lie among them.
    pub bodies: (u64, u64),
    /// How many of those are its own.
    pub count: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Record {
    Claim(Claim),
    /// Rows of the table of leaves. The last record of a batch has the trailer.
    Batch(Term, Vec<ByteBuf>, Option<Trailer>),
    /// A side file, which the next writer needs.
    Note(Term, String, ByteBuf),
    /// It shows its sender that the partition's leader can still commit, and says nothing.
    Probe,
}

impl Record {
    pub fn of_batch(term: Term, mut leaves: Vec<ByteBuf>, trailer: Trailer) -> Vec<Self> {
        let mut records = Vec::new();
        while leaves.len() > LEAVES_IN_A_RECORD {
            let first = leaves.drain(..LEAVES_IN_A_RECORD).collect();
            records.push(Self::Batch(term, first, None));
        }
        records.push(Self::Batch(term, leaves, Some(trailer)));
        records
    }

    pub fn encode(&self) -> Vec<u8> {
        codec::encode(&(VERSION, self))
    }

    /// To skip what cannot be read might skip a batch, so that is an error.
    pub fn decode(bytes: &[u8]) -> Result<Self, Error> {
        match codec::decode("record", bytes) {
            Ok((VERSION, record)) => Ok(record),
            _ => Err(Error::Unfit(
                "the log topic has a record of a newer release, or of another program".into(),
            )),
        }
    }
}

/// Names one value for good. The hash is of the entry that wrote the row: its own, or its erasure.
/// That entry has a random salt, so no other batch can have the same key.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Key {
    pub index: EntryIndex,
    pub written_by: Hash,
    /// 0 for the row, and from 1 for the pieces of an exhibit's file.
    pub part: u8,
}

impl Key {
    pub fn encode(self) -> Vec<u8> {
        let index = self.index.0.to_be_bytes();
        [&index[..], &self.written_by.0, &[self.part]].concat()
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (index, rest) = bytes.split_first_chunk()?;
        let (hash, &[part]) = rest.split_first_chunk()? else {
            return None;
        };
        Some(Self {
            index: EntryIndex(u64::from_be_bytes(*index)),
            written_by: Hash(*hash),
            part,
        })
    }
}

/// How far a node has read, which by default is nothing. It is written with each batch.
#[derive(Debug, Clone, SmartDefault, Serialize, Deserialize)]
pub(crate) struct Position {
    /// The ledger reads this one too, to tell a node from its successor.
    #[default(Frontier::default().head())]
    pub head: Head,
    /// The next offset of each topic.
    pub log: u64,
    pub bodies: u64,
    /// Of the record before `log`, by which a start knows the topic again.
    pub last: Option<Hash>,
    pub term: Term,
    pub claim: Claim,
    /// Bodies may be lacking, so the rows are to be copied to the end and projected anew.
    #[default(true)]
    pub copying: bool,
}

impl Position {
    pub fn row(&self) -> MetaRow {
        (POSITION.into(), Some(codec::encode(self)))
    }
}

#[derive(Debug, PartialEq)]
pub(crate) enum Counted {
    Claim,
    Batch(Vec<ByteBuf>, Trailer),
    Note(String, ByteBuf),
}

/// The rule. It knows nothing but the records, so all nodes agree.
pub(crate) struct RecordFilter {
    pub position: Position,
    /// Of the batch under way.
    leaves: Vec<ByteBuf>,
}

impl RecordFilter {
    pub fn new(position: Position) -> Self {
        let leaves = Vec::new();
        Self { position, leaves }
    }

    /// Takes the next record.
    pub fn take(&mut self, record: Record) -> Option<Counted> {
        let at = &mut self.position;
        at.log += 1;
        match record {
            Record::Claim(claim) => {
                (at.term, at.claim) = (at.log, claim);
                self.leaves.clear();
                Some(Counted::Claim)
            }
            Record::Probe => None,
            Record::Batch(term, ..) | Record::Note(term, ..) if term != at.term => None,
            Record::Note(_, name, bytes) => Some(Counted::Note(name, bytes)),
            Record::Batch(_, leaves, trailer) => {
                self.leaves.extend(leaves);
                let (trailer, leaves) = (trailer?, std::mem::take(&mut self.leaves));
                (trailer.extends == at.head).then(|| {
                    at.head = trailer.head;
                    Counted::Batch(leaves, trailer)
                })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn batch(term: Term, tree: &Frontier, count: usize, name: u8) -> (Vec<Record>, Frontier) {
        let grown = tree.extend(&vec![Hash([name; 32]); count]);
        let trailer = Trailer {
            extends: tree.head(),
            head: grown.head(),
            bodies: (0, 0),
            count,
        };
        let leaves = vec![ByteBuf::from([name]); count];
        (
            Record::of_batch(term, leaves, trailer),
            grown.frontier().clone(),
        )
    }

    /// The name and the size of each batch that counts.
    fn log_of(records: &[&[Record]]) -> Vec<(u8, usize)> {
        let mut filter = RecordFilter::new(Position::default());
        let read = |record: &Record| Record::decode(&record.encode()).unwrap();
        let counted = |record| match filter.take(record)? {
            Counted::Batch(leaves, _) => Some((leaves[0][0], leaves.len())),
            _ => None,
        };
        records
            .concat()
            .iter()
            .map(read)
            .filter_map(counted)
            .collect()
    }

    #[test]
    fn a_deposed_writers_batch_counts_only_if_it_came_before_the_next_claim() {
        let (claim, empty) = ([Record::Claim(Claim::default())], Frontier::default());
        let (old, after_old) = batch(1, &empty, 1, b'o');
        let (new, _) = batch(2, &empty, 1, b'n');
        assert_eq!(log_of(&[&claim, &claim, &old, &new]), [(b'n', 1)]);
        assert_eq!(log_of(&[&claim, &claim, &new, &old]), [(b'n', 1)]);
        let (next, _) = batch(3, &after_old, 2, b'n');
        assert_eq!(
            log_of(&[&claim, &old, &claim, &next]),
            [(b'o', 1), (b'n', 2)]
        );
    }

    #[test]
    fn a_batch_that_does_not_extend_the_tree_is_skipped() {
        let (first, tree) = batch(0, &Frontier::default(), 1, b'a');
        let (rival, _) = batch(0, &Frontier::default(), 1, b'x');
        let (second, _) = batch(0, &tree, 1, b'b');
        let log = log_of(&[&first, &first, &rival, &second]);
        assert_eq!(log, [(b'a', 1), (b'b', 1)]);
    }

    #[test]
    fn a_batch_of_several_records_counts_whole_or_not_at_all() {
        let (claim, empty) = ([Record::Claim(Claim::default())], Frontier::default());
        let (large, _) = batch(1, &empty, 25_000, b'l');
        assert_eq!(large.len(), 3);
        assert_eq!(log_of(&[&claim, &large]), [(b'l', 25_000)]);
        let (new, _) = batch(4, &empty, 1, b'n');
        let cut = log_of(&[&claim, &large[..2], &claim, &large[2..], &new]);
        assert_eq!(cut, [(b'n', 1)]);
    }
}

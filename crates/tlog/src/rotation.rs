//! A log's change of key. C2SP defines none, so the announcement is a signed note
//! (<https://c2sp.org/signed-note>) of our own, signed by both keys:
//!
//! ```text
//! counterfoil log key rotation v1
//! <old vkey>
//! <new vkey>
//! <size>
//! base64(root)
//! ```
//!
//! Size and root are those of the last tree that the old key signs. The first line has spaces, so
//! it is no origin, and the note can never pass for a checkpoint. Following a chain does not show
//! that it is complete, nor that a later tree extends the one handed over.
//!
//! If the new key has another origin, the first line is `counterfoil log succession v1`. The old
//! log then ends, and a successor goes on from that tree. The old key may have signed larger trees,
//! whose entries are lost.

use std::str::FromStr;

use crate::{
    Error, Head, LogKey, LogSigner,
    checkpoint::Checkpoint,
    note::{Note, parse_decimal},
};

const TITLE: &str = "counterfoil log key rotation v1";
const SUCCESSION: &str = "counterfoil log succession v1";
const WHAT: &str = "key rotation";

/// An announcement that both of its keys have signed.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rotation {
    pub old: LogKey,
    pub new: LogKey,
    /// The last tree of the old key.
    pub head: Head,
}

impl Rotation {
    /// Whether the old log ended here, and the new key is its successor's.
    pub fn is_succession(&self) -> bool {
        self.old.origin() != self.new.origin()
    }

    /// Whether this is a tree of the ended log that its successor does not extend.
    fn abandons(&self, Checkpoint { origin, head, .. }: &Checkpoint) -> bool {
        let beyond = head.size >= self.head.size && *head != self.head;
        self.is_succession() && *origin == self.old.origin() && beyond
    }
}

fn title(old: &LogKey, new: &LogKey) -> &'static str {
    if old.origin() == new.origin() {
        TITLE
    } else {
        SUCCESSION
    }
}

impl LogSigner {
    /// The announcement that `new` signs every tree after `head`.
    pub fn hand_over(&self, new: &LogSigner, head: Head) -> String {
        let (from, to, Head { size, root }) = (self.verifier(), new.verifier(), head);
        let text = format!("{}\n{from}\n{to}\n{size}\n{root}\n", title(&from, &to));
        let [by_old, by_new] = [self, new].map(|signer| signer.line(&[], &text));
        format!("{text}\n{by_old}{by_new}")
    }
}

impl FromStr for Rotation {
    type Err = Error;

    fn from_str(note: &str) -> Result<Self, Error> {
        let note = Note::parse(note)?;
        let [stated, old, new, size, root] = note.text.lines().collect::<Vec<_>>()[..] else {
            let wanted = "its title, two keys, a size and a root, a line each";
            return Err(Error::expected(WHAT, wanted, note.text));
        };
        let (old, new): (LogKey, LogKey) = (old.parse()?, new.parse()?);
        if stated != title(&old, &new) {
            return Err(Error::expected(WHAT, title(&old, &new), stated));
        }
        for key in [&old, &new] {
            let signature = key.claimed(&note.signatures).next();
            let signature = signature.ok_or_else(|| key.unsigned())?;
            key.verify(note.text.as_bytes(), signature)?;
        }
        let (size, root) = (parse_decimal("tree size", size)?, root.parse()?);
        let head = Head { size, root };
        Ok(Self { old, new, head })
    }
}

/// Every key that a log has had, and the trees that each may sign.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LogKeys {
    rotations: Vec<Rotation>,
    current: LogKey,
}

/// A log that has announced no rotation.
impl From<LogKey> for LogKeys {
    fn from(current: LogKey) -> Self {
        let rotations = Vec::new();
        Self { rotations, current }
    }
}

impl LogKeys {
    /// Follows `announcements`, oldest first. `trusted` may be any key of the chain: each link is
    /// signed from both ends, so an old key vouches for later ones and a new key for earlier ones.
    pub fn follow(
        trusted: &LogKey,
        announcements: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, Error> {
        let broken = |why: String| Err(Error::malformed(WHAT, why));
        let mut rotations: Vec<Rotation> = Vec::new();
        for (number, note) in (1..).zip(announcements) {
            let next: Rotation = note.as_ref().parse()?;
            let follows = |last: &Rotation| last.new == next.old && last.head.size < next.head.size;
            if !rotations.last().is_none_or(follows) {
                return broken(format!("number {number} does not follow the one before"));
            }
            if rotations.iter().chain([&next]).any(|it| it.old == next.new) {
                return broken(format!("number {number} brings back an earlier key"));
            }
            let had_it = |it: &Rotation| it.old.origin() == next.new.origin();
            if next.is_succession() && rotations.iter().any(had_it) {
                return broken(format!("number {number} brings back an earlier origin"));
            }
            rotations.push(next);
        }
        let current = rotations.last().map_or(trusted, |last| &last.new).clone();
        let keys = Self { rotations, current };
        if !keys.iter().any(|key| key == trusted) {
            return broken(format!("none names the trusted key {}", trusted.label()));
        }
        Ok(keys)
    }

    pub fn current(&self) -> &LogKey {
        &self.current
    }

    pub fn rotations(&self) -> &[Rotation] {
        &self.rotations
    }

    /// Oldest first.
    pub fn iter(&self) -> impl Iterator<Item = &LogKey> {
        let retired = self.rotations.iter().map(|rotation| &rotation.old);
        retired.chain([&self.current])
    }

    /// The one key that may sign `note`, by the size that it states. So a retired key cannot
    /// extend the log, and a new key cannot rewrite the past. No signature is checked here.
    pub fn key_for(&self, note: &str) -> Result<&LogKey, Error> {
        let checkpoint = Checkpoint::parse(note)?;
        if let Some(ended) = self.rotations.iter().find(|it| it.abandons(&checkpoint)) {
            return Err(Error::Abandoned {
                origin: checkpoint.origin.to_owned(),
                kept: ended.head.size,
            });
        }
        let head = checkpoint.head;
        match self.rotations.iter().find(|it| head.size <= it.head.size) {
            Some(next) if head.size == next.head.size && head != next.head => {
                let why = "its root is not the one that the old key handed over at that size";
                Err(Error::malformed("checkpoint", why))
            }
            Some(next) => Ok(&next.old),
            None => Ok(&self.current),
        }
    }

    /// The succession that left this checkpoint behind, if the ended log really signed it. The
    /// entries of its tree from the succession's size on are lost.
    pub fn abandoned(&self, note: &str) -> Option<&Rotation> {
        let checkpoint = Checkpoint::parse(note).ok()?;
        let ended = self.rotations.iter().find(|it| it.abandons(&checkpoint));
        ended.filter(|it| it.old.signed_head(&checkpoint).is_ok())
    }

    /// The head of a checkpoint that the key of its time has signed.
    pub fn open(&self, note: &str) -> Result<Head, Error> {
        self.key_for(note)?.open(note)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::leaf_hash;

    fn signer(seed: u8) -> LogSigner {
        LogSigner::new("ledger.example/deals", [seed; 32]).unwrap()
    }

    fn head(size: u64) -> Head {
        let root = leaf_hash(&size.to_be_bytes());
        Head { size, root }
    }

    fn link(old: u8, new: u8, size: u64) -> String {
        signer(old).hand_over(&signer(new), head(size))
    }

    #[test]
    fn any_key_of_a_chain_leads_to_all_and_each_signs_only_its_own_time() {
        for trusted in 1..=3 {
            let chain = [link(1, 2, 10), link(2, 3, 20)];
            let keys = LogKeys::follow(&signer(trusted).verifier(), chain).unwrap();
            assert_eq!(*keys.current(), signer(3).verifier());
            for (size, due) in [(1, 1), (10, 1), (11, 2), (20, 2), (21, 3)] {
                for seed in 1..=3 {
                    let opened = keys.open(&signer(seed).sign(head(size)));
                    assert_eq!(opened.is_ok(), seed == due, "key {seed} at size {size}");
                }
            }
            let other = Head {
                size: 10,
                ..head(9)
            };
            assert!(keys.open(&signer(1).sign(other)).is_err());
        }
    }

    #[test]
    fn a_successor_signs_what_follows_and_the_ended_logs_later_trees_are_abandoned() {
        let heir = LogSigner::new("ledger.example/deals-2", [2; 32]).unwrap();
        let chain = [signer(1).hand_over(&heir, head(10))];
        let keys = LogKeys::follow(&signer(1).verifier(), chain).unwrap();
        assert_eq!(keys.open(&signer(1).sign(head(10))), Ok(head(10)));
        assert_eq!(keys.open(&heir.sign(head(11))), Ok(head(11)));
        assert!(keys.open(&heir.sign(head(10))).is_err());

        let lost = signer(1).sign(head(11));
        assert!(matches!(
            keys.open(&lost),
            Err(Error::Abandoned { kept: 10, .. })
        ));
        assert_eq!(keys.abandoned(&lost), keys.rotations().first());
        for other in [
            signer(1).sign(head(10)),
            signer(3).sign(head(11)),
            heir.sign(head(11)),
        ] {
            assert_eq!(keys.abandoned(&other), None);
        }
    }

    #[test]
    fn a_chain_that_is_broken_foreign_or_signed_by_one_key_is_refused() {
        let whole = link(1, 2, 10);
        let without = |at| {
            let lines = whole.split_inclusive('\n').enumerate();
            lines
                .filter(|line| line.0 != at)
                .map(|line| line.1)
                .collect()
        };
        let abroad = LogSigner::new("other.example", [2; 32]).unwrap();
        let away = signer(1).hand_over(&abroad, head(10));
        for chain in [
            vec![link(4, 5, 10)],
            vec![link(1, 2, 10), link(3, 4, 20)],
            vec![link(1, 2, 10), link(2, 3, 10)],
            vec![link(1, 2, 10), link(2, 1, 20)],
            vec![link(1, 1, 10)],
            vec![without(6)],
            vec![without(7)],
            vec![whole.replace("\n10\n", "\n11\n")],
            vec![away.replace(SUCCESSION, TITLE)],
            vec![away, abroad.hand_over(&signer(3), head(20))],
            vec![signer(1).sign(head(10))],
        ] {
            assert!(
                LogKeys::follow(&signer(1).verifier(), &chain).is_err(),
                "{chain:?}"
            );
        }
        assert!(signer(1).verifier().open(&whole).is_err());
    }
}

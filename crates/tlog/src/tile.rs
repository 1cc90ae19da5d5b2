//! Tiles and entry bundles: <https://c2sp.org/tlog-tiles>.
//!
//! After `/tile/`, a path is `<level>/<index>[.p/<width>]` or `entries/<index>[.p/<width>]`, and
//! the index 1234067 is written `x001/x234/067`. A hash tile is its hashes end to end. A bundle is
//! its entries, each after a big-endian 16-bit length. Nothing here checks a tile against a root.

use std::{fmt, str::FromStr};

use crate::Error;

/// The tree heights that one tile spans.
pub(crate) const TILE_HEIGHT: u32 = 8;
/// The hashes or entries in a full tile.
pub const TILE_WIDTH: u16 = 1 << TILE_HEIGHT;
/// A bundle gives each entry's length in 16 bits.
pub const MAX_ENTRY_BYTES: usize = u16::MAX as usize;
/// The highest level that the spec lets a path name.
const MAX_LEVEL: u8 = 63;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum TileKind {
    /// The hashes of one tile level. Level 0 is the leaf hashes.
    Hashes(u8),
    Entries,
}

impl TileKind {
    /// Entries are at the level of their leaf hashes.
    pub fn level(self) -> u8 {
        match self {
            Self::Hashes(level) => level,
            Self::Entries => 0,
        }
    }

    /// How many hashes or entries of this kind a tree of `size` leaves has.
    pub fn count(self, size: u64) -> u64 {
        let height = TILE_HEIGHT * u32::from(self.level());
        size.checked_shr(height).unwrap_or(0)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Tile {
    pub kind: TileKind,
    pub index: u64,
    /// From 1 to 256. A tile narrower than 256 is partial.
    pub width: u16,
}

impl Tile {
    /// The index, within its level, of the tile's first hash or entry. It stops at `u64::MAX`,
    /// where no tile exists.
    pub fn start(&self) -> u64 {
        self.index.saturating_mul(TILE_WIDTH.into())
    }

    /// Whether a tree of `size` leaves has all that the tile holds.
    pub fn exists_in(&self, size: u64) -> bool {
        let stored = self.kind.count(size);
        let end = self.start().checked_add(self.width.into());
        (1..=TILE_WIDTH).contains(&self.width) && end.is_some_and(|end| end <= stored)
    }

    /// The tiles of one kind that hold what a tree gains as it grows from `from` leaves to `to`.
    pub fn between(kind: TileKind, from: u64, to: u64) -> impl Iterator<Item = Self> {
        let first = Self::holding(kind, kind.count(from), to);
        let next = move |tile: &Self| tile.start().checked_add(TILE_WIDTH.into());
        std::iter::successors(first, move |tile| Self::holding(kind, next(tile)?, to))
    }

    /// The tile that has the hash or entry `at` of its kind, in a tree of `size` leaves.
    pub fn holding(kind: TileKind, at: u64, size: u64) -> Option<Self> {
        let (count, full) = (kind.count(size), u64::from(TILE_WIDTH));
        (at < count).then(|| Self {
            kind,
            index: at / full,
            width: (count - at / full * full).min(full) as u16,
        })
    }

    /// Reads this entry bundle, which must have as many entries as its path says.
    pub fn entries<'a>(&self, bundle: &'a [u8]) -> Result<Vec<&'a [u8]>, Error> {
        let entries = decode_entries(bundle)?;
        if entries.len() != usize::from(self.width) {
            let why = format!("it has {} entries, not {}", entries.len(), self.width);
            return Err(Error::malformed("entry bundle", why));
        }
        Ok(entries)
    }

    fn parse_loosely(path: &str) -> Option<Self> {
        let (kind, rest) = path.split_once('/')?;
        let kind = match kind {
            "entries" => TileKind::Entries,
            level => TileKind::Hashes(level.parse().ok().filter(|&level| level <= MAX_LEVEL)?),
        };
        let (index, width) = match rest.split_once(".p/") {
            Some((index, width)) => (index, width.parse().ok()?),
            None => (rest, TILE_WIDTH),
        };
        let index = index.replace(['x', '/'], "").parse().ok()?;
        (width > 0).then_some(Self { kind, index, width })
    }
}

impl FromStr for Tile {
    type Err = Error;

    /// Takes only the path that `Display` writes, so that caches hold each tile once.
    fn from_str(path: &str) -> Result<Self, Error> {
        Self::parse_loosely(path)
            .filter(|tile| tile.to_string() == path)
            .ok_or_else(|| Error::expected("tile path", "one like 0/x001/234.p/56", path))
    }
}

impl fmt::Display for Tile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            TileKind::Hashes(level) => write!(f, "{level}/")?,
            TileKind::Entries => f.write_str("entries/")?,
        }
        for group in (1..=self.index.checked_ilog(1000).unwrap_or(0)).rev() {
            write!(f, "x{:03}/", self.index / 1000u64.pow(group) % 1000)?;
        }
        write!(f, "{:03}", self.index % 1000)?;
        if self.width < TILE_WIDTH {
            write!(f, ".p/{}", self.width)?;
        }
        Ok(())
    }
}

/// Writes an entry bundle.
///
/// # Panics
/// If an entry is longer than [`MAX_ENTRY_BYTES`]. A log must never append such an entry, since it
/// could not serve it.
pub fn encode_entries(entries: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let mut bundle = Vec::new();
    for entry in entries {
        let entry = entry.as_ref();
        let length = u16::try_from(entry.len()).expect("a logged entry fits in a bundle");
        bundle.extend_from_slice(&length.to_be_bytes());
        bundle.extend_from_slice(entry);
    }
    bundle
}

/// Reads an entry bundle.
pub fn decode_entries(mut bundle: &[u8]) -> Result<Vec<&[u8]>, Error> {
    let malformed = |why| Error::malformed("entry bundle", why);
    let mut entries = Vec::new();
    while !bundle.is_empty() {
        if entries.len() == usize::from(TILE_WIDTH) {
            return Err(malformed(format!("it has over {TILE_WIDTH} entries")));
        }
        let (entry, rest) = bundle
            .split_first_chunk()
            .and_then(|(&length, rest)| rest.split_at_checked(u16::from_be_bytes(length).into()))
            .ok_or_else(|| malformed(format!("it ends inside entry {}", entries.len())))?;
        entries.push(entry);
        bundle = rest;
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tile(path: &str) -> Tile {
        path.parse().unwrap()
    }

    #[test]
    fn a_tile_has_exactly_one_path() {
        let (kind, index, width) = (TileKind::Hashes(2), 1_234_067, 8);
        assert_eq!(tile("2/x001/x234/067.p/8"), Tile { kind, index, width });
        assert_eq!(tile("entries/x001/000").start(), 256_000);
        let loose = "0 0/ 0/0 0/0000 00/000 +0/000 64/000 0/x000/001 0/001/002 0/x001 0/000/ \
            0/000.p/0 0/000.p/256 0/000.p/257 0/000.p/01 data/000 0/x999/x999/x999/x999/x999/x999/999";
        for path in loose.split(' ') {
            assert!(path.parse::<Tile>().is_err(), "{path}");
        }
    }

    #[test]
    fn a_tile_exists_once_the_tree_fills_it() {
        for path in [
            "0/272",
            "0/273.p/112",
            "entries/273.p/5",
            "1/001.p/17",
            "2/000.p/1",
        ] {
            assert!(tile(path).exists_in(70_000), "{path}");
        }
        for path in ["0/273", "entries/273.p/113", "1/001.p/18", "3/000.p/1"] {
            assert!(!tile(path).exists_in(70_000), "{path}");
        }
        for path in ["63/000.p/1", "0/x018/x446/x744/x073/x709/x551/615.p/1"] {
            assert!(!tile(path).exists_in(u64::MAX), "{path}");
        }
    }

    #[test]
    fn a_bundle_reads_back_unless_it_is_cut_or_overfull() {
        let entries: [&[u8]; 2] = [b"", b"abc"];
        let bundle = encode_entries(entries);
        assert_eq!(bundle, b"\0\0\0\x03abc");
        assert_eq!(decode_entries(&bundle).unwrap(), entries);
        for cut in [1, 3, 4, 6] {
            assert!(decode_entries(&bundle[..cut]).is_err());
        }
        assert_eq!(decode_entries(&[0; 512]).unwrap().len(), 256);
        assert!(decode_entries(&[0; 514]).is_err());
    }
}

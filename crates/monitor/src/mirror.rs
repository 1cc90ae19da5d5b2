//! The monitor's own copy of the log: the tree and the chains, built again from the leaves.

use std::rc::Rc;

use counterfoil_statement::{BrokenChain, Chains, EntryIndex, Leaf};
use counterfoil_tlog::{Error, Frontier, Hash, Head, Nodes, TILE_WIDTH, Tile, TileKind, leaf_hash};

use crate::folder::Folder;

/// What is wrong with a leaf. It counts only once the leaf proves to be one that the log signed.
#[derive(Debug)]
pub enum Flaw {
    Chain(BrokenChain),
    Unreadable(EntryIndex, counterfoil_statement::Error),
}

pub struct Mirror {
    folder: Rc<Folder>,
    head: Head,
    /// The tree of the full tiles. A partial tile is hashed whole each time that it grows, so that
    /// the root vouches for all of the file that is kept.
    full: Frontier,
    /// The hashes of tile levels 1 and up: one for each 255 leaves.
    upper: Vec<Vec<Hash>>,
    pub chains: Chains,
    /// The first.
    pub flaw: Option<Flaw>,
}

impl Mirror {
    pub fn empty(folder: Rc<Folder>) -> Self {
        let full = Frontier::default();
        Self {
            folder,
            head: full.head(),
            full,
            upper: Vec::new(),
            chains: Chains::default(),
            flaw: None,
        }
    }

    /// `None` unless the folder's tiles are those of `head`.
    pub fn load(folder: Rc<Folder>, head: Head) -> Option<Self> {
        let mut mirror = Self::empty(folder);
        for tile in Tile::between(TileKind::Entries, 0, head.size) {
            let bytes = mirror.folder.tile(tile)?;
            mirror.take(tile, &bytes).ok()?;
        }
        (mirror.head == head).then_some(mirror)
    }

    pub fn head(&self) -> Head {
        self.head
    }

    /// Takes the next entry bundle, and gives its leaf hashes.
    pub fn take(&mut self, tile: Tile, bytes: &[u8]) -> Result<Vec<Hash>, Error> {
        let leaves = tile.entries(bytes)?;
        let hashes: Vec<Hash> = leaves.iter().map(|leaf| leaf_hash(leaf)).collect();
        for ((index, leaf), &hash) in (tile.start()..).zip(leaves).zip(&hashes) {
            if index >= self.head.size && self.flaw.is_none() {
                self.flaw = self.follow(EntryIndex(index), leaf, hash).err();
            }
        }
        let growth = self.full.extend(&hashes);
        self.head = growth.head();
        if tile.width == TILE_WIDTH {
            for (level, _, hash) in growth.tile_nodes() {
                let level = usize::from(level);
                self.upper.resize(self.upper.len().max(level), Vec::new());
                self.upper[level - 1].push(hash);
            }
            self.full = growth.frontier().clone();
        }
        Ok(hashes)
    }

    fn follow(&mut self, index: EntryIndex, leaf: &[u8], hash: Hash) -> Result<(), Flaw> {
        let leaf = Leaf::decode(leaf).map_err(|cause| Flaw::Unreadable(index, cause))?;
        self.chains.follow(index, &leaf, hash).map_err(Flaw::Chain)
    }

    /// The tiles above level 0 that the tree has gained since it had `from` leaves.
    pub fn upper_tiles(&self, from: u64) -> impl Iterator<Item = (Tile, &[Hash])> {
        (1..).zip(&self.upper).flat_map(move |(level, hashes)| {
            let tiles = Tile::between(TileKind::Hashes(level), from, self.head.size);
            tiles.map(|tile| (tile, &hashes[tile.start() as usize..][..tile.width.into()]))
        })
    }

    /// The leaves of the entry bundle that holds leaf `index`, from that leaf on.
    pub fn leaves_from(&self, index: u64) -> Option<Vec<Vec<u8>>> {
        let tile = Tile::holding(TileKind::Entries, index, self.head.size)?;
        let bytes = self.folder.tile(tile)?;
        let leaves = tile.entries(&bytes).ok()?.into_iter();
        let later = leaves.skip((index - tile.start()) as usize);
        Some(later.map(<[u8]>::to_vec).collect())
    }
}

/// Too few hashes are an error where they are used.
impl Nodes for Mirror {
    type Error = Error;

    fn nodes(&self, level: u8, start: u64, count: usize) -> Result<Vec<Hash>, Error> {
        Ok(match usize::from(level).checked_sub(1) {
            None => {
                let leaves = self.leaves_from(start).into_iter().flatten();
                leaves.take(count).map(|leaf| leaf_hash(&leaf)).collect()
            }
            Some(above) => {
                let hashes = self.upper.get(above).into_iter().flatten();
                hashes.skip(start as usize).take(count).copied().collect()
            }
        })
    }
}

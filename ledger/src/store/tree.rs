//! The stored Merkle tree, and the checks on it.

use counterfoil_tlog::{Frontier, Growth, Hash, Head, Nodes, Tile, TileKind, leaf_hash};
use serde::Deserialize;

use super::{POSITION, Rows, Table, Writes};
use crate::Error;

pub(crate) fn node_key(level: u8, index: u64) -> Vec<u8> {
    [&[level][..], &index.to_be_bytes()].concat()
}

impl Writes {
    pub fn set_nodes(&mut self, growth: &Growth) {
        for (level, place, hash) in growth.tile_nodes() {
            self.set(Table::Nodes, node_key(level, place), Some(hash.0.into()));
        }
    }
}

impl Nodes for Rows<'_> {
    type Error = Error;

    fn nodes(&self, level: u8, start: u64, count: usize) -> Result<Vec<Hash>, Error> {
        if level == 0 {
            return self.leaves(start, count, leaf_hash);
        }
        let hash = |row: &[u8]| {
            row.try_into()
                .map(Hash)
                .map_err(|_| Error::Damaged("a node is not a hash".into()))
        };
        let key = |index| node_key(level, index);
        self.run(Table::Nodes, key, (start, count), hash)
    }
}

impl Rows<'_> {
    /// Nothing is signed that has not been hashed again from the disk, as this is.
    pub fn frontier(self, head: Head) -> Result<Frontier, Error> {
        let frontier = Frontier::load(&self, head.size)?;
        let damaged = || Error::Damaged("the stored tree does not have the stored root".into());
        (frontier.head() == head)
            .then_some(frontier)
            .ok_or_else(damaged)
    }

    /// Whether this is a cluster's node. A successor has gone past its position, and is alone again.
    pub fn is_node(self) -> Result<bool, Error> {
        #[derive(Deserialize)]
        struct Position {
            head: Head,
        }
        match self.get::<Position>(Table::Meta, POSITION)? {
            Some(position) => Ok(position.head == self.head()?),
            None => Ok(false),
        }
    }

    /// How a tree that the log has signed contradicts `ours`, if it does.
    pub fn contradiction(self, ours: Head, signed: Head) -> Result<Option<String>, Error> {
        let (size, ours) = (signed.size, ours.size);
        Ok(if size > ours {
            Some(format!(
                "this folder is behind: it has {ours} entries, and the log's key has signed {size}"
            ))
        } else if Frontier::load(&self, size)?.head() != signed {
            Some(format!(
                "this folder is forked: the log's key has signed another tree of {size} entries"
            ))
        } else {
            None
        })
    }

    /// Hashes the whole tree again from its leaves, and compares each stored node.
    pub fn check_nodes(self) -> Result<(), Error> {
        let (head, mut tree) = (self.head()?, Frontier::default());
        for tile in Tile::between(TileKind::Entries, 0, head.size) {
            let growth = tree.extend(&self.nodes(0, tile.start(), tile.width.into())?);
            for (level, place, hash) in growth.tile_nodes() {
                if self.nodes(level, place, 1)? != [hash] {
                    let first = tile.start();
                    return Err(Error::Damaged(format!(
                        "a node above entry {first} is not the hash of its leaves"
                    )));
                }
            }
            tree = growth.frontier().clone();
        }
        Ok(())
    }
}

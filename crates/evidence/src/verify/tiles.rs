//! Reading a whole log from its entry bundles: <https://c2sp.org/tlog-tiles>.
//!
//! The hash tiles are not read: the tree is built again from the leaves.

use counterfoil_statement::{EntryIndex, Leaf};
use counterfoil_tlog::{Frontier, Hash, Head, LogKeys, Tile, TileKind, leaf_hash};

use crate::{Doubt, Failure, Refusal};

/// A log's public files, at a URL or in a folder. They are not trusted.
pub trait Tiles {
    fn checkpoint(&self) -> Result<String, String>;
    fn tile(&self, tile: Tile) -> Result<Vec<u8>, String>;
}

/// A signed tree that the log must extend, and where it is from.
pub(super) struct Claimed {
    pub head: Head,
    pub source: String,
}

fn unusable(cause: impl ToString) -> Doubt {
    Doubt::Tiles(cause.to_string())
}

/// Shows `visit` every leaf, and checks that each claimed tree is a prefix of the log.
/// Gives the log's size.
pub(super) fn walk(
    tiles: &dyn Tiles,
    keys: &[LogKeys],
    claimed: &[Claimed],
    mut visit: impl FnMut(EntryIndex, Leaf, Hash) -> Result<(), Refusal>,
) -> Result<u64, Failure> {
    let checkpoint = tiles.checkpoint();
    let head = open_under(keys, &checkpoint.map_err(unusable)?).map_err(|cause| {
        unusable(format!(
            "{cause}; if the log has changed its key since, give the new one too"
        ))
    })?;
    if let Some(later) = claimed.iter().find(|claim| claim.head.size > head.size) {
        let (held, source, size) = (head.size, &later.source, later.head.size);
        let cause = format!("they have {held} entries, and {source} has {size}");
        return Err(unusable(cause).into());
    }
    // Nobody is blamed until the tiles prove to be the ones that the log signed.
    let (mut tree, mut fault) = (Frontier::default(), Ok(()));
    for tile in Tile::between(TileKind::Entries, 0, head.size) {
        let (start, bytes) = (tile.start(), tiles.tile(tile).map_err(unusable)?);
        let leaves = tile.entries(&bytes);
        let leaves = leaves.map_err(|cause| unusable(format!("tile/{tile}: {cause}")))?;
        let hashes: Vec<Hash> = leaves.iter().map(|leaf| leaf_hash(leaf)).collect();
        for claim in claimed {
            if let Some(within) = claim.head.size.checked_sub(start)
                && let Some(prefix) = hashes.get(..within as usize)
                && tree.extend(prefix).head() != claim.head
            {
                let cause = format!("the tiles do not extend the tree of {}", claim.source);
                fault = Err(Refusal::TwoHistories(cause));
            }
        }
        for ((index, leaf), hash) in (start..).zip(leaves).zip(&hashes) {
            let leaf = Leaf::decode(leaf).map_err(unusable)?;
            fault = fault.and_then(|()| visit(EntryIndex(index), leaf, *hash));
        }
        tree = tree.extend(&hashes).frontier().clone();
    }
    if tree.head() != head {
        return Err(unusable("they are not those of their own checkpoint").into());
    }
    Ok(fault.map(|()| head.size)?)
}

/// Opens a checkpoint under whichever of a log's keys signed it, and asks for no witness.
pub(super) fn open_under(
    keys: &[LogKeys],
    checkpoint: &str,
) -> Result<Head, counterfoil_tlog::Error> {
    let opened = keys.iter().map(|it| it.open(checkpoint)).reduce(Result::or);
    opened.expect("a policy without a log's key has been turned away")
}

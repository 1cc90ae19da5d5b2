//! Fetching what the log has gained, and telling a damaged tile from another history.

use std::collections::HashMap;

use counterfoil_client::Remote;
use counterfoil_tlog::{
    Error, Frontier, Hash, Nodes, TILE_WIDTH, Tile, TileKind, prove_consistency, verify_consistency,
};
use futures_util::{StreamExt, TryStreamExt, future::try_join, stream};
use itertools::Itertools;

use crate::{
    folder::Folder,
    mirror::Mirror,
    stop::{Signed, Stop},
};

/// Hears how many entries are to be checked. What it returns hears how many have been.
pub type Progress = fn(u64) -> Box<dyn Fn(u64)>;

/// Enough to fill a link with a long round trip, and few enough to be a good guest.
const AT_ONCE: usize = 16;
/// No tree whose size fits in 64 bits has more tile levels.
const LEVELS: u8 = 8;

fn damaged(tile: Tile, why: impl std::fmt::Display) -> Stop {
    Stop::Unsound(format!("tile/{tile} is damaged: {why}"))
}

fn holds(bytes: &[u8], hashes: &[Hash]) -> bool {
    bytes.chunks(32).eq(hashes.iter().map(|hash| &hash.0[..]))
}

/// Grows `mirror` to the tree of `newest`, and checks every tile that the log has gained. After an
/// error, the mirror is of no use.
pub async fn fetch(
    ledger: &Remote,
    folder: &Folder,
    mirror: &mut Mirror,
    newest: &Signed,
    start: Progress,
) -> Result<(), Stop> {
    const UNSIGNED: &str = "it is not what the signed checkpoint covers";
    let (from, to) = (mirror.head().size, newest.head.size);
    let progress = start(to - from);
    let wanted = stream::iter(Tile::between(TileKind::Entries, from, to));
    let mut fetched = wanted
        .map(|tile| async move {
            let kind = TileKind::Hashes(0);
            let above = Tile { kind, ..tile };
            let both = try_join(ledger.tile(tile), ledger.tile(above)).await;
            both.map(|(leaves, hashes)| (tile, leaves, above, hashes))
        })
        .buffered(AT_ONCE);
    // Which of a pair that disagrees is wrong, only the root can tell.
    let mut disagreeing = None;
    while let Some((tile, leaves, above, served)) = fetched.try_next().await? {
        let hashes = mirror.take(tile, &leaves);
        if !holds(&served, &hashes.map_err(|why| damaged(tile, why))?) {
            disagreeing.get_or_insert((tile, above));
        }
        folder.keep_tile(tile, &leaves)?;
        progress(mirror.head().size - from);
    }
    match (mirror.head() == newest.head, disagreeing) {
        (true, None) => {}
        (true, Some((_, hashes))) => return Err(damaged(hashes, UNSIGNED)),
        (false, Some((leaves, _))) => return Err(damaged(leaves, UNSIGNED)),
        (false, None) => {
            let why = format!("the tiles do not add up to the signed root of {to} entries");
            return Err(Stop::Unsound(why));
        }
    }
    let upper = stream::iter(mirror.upper_tiles(from)).map(Ok);
    let checked = upper.try_for_each_concurrent(AT_ONCE, async |(tile, hashes)| {
        let sound = holds(&ledger.tile(tile).await?, hashes);
        sound.then_some(()).ok_or_else(|| damaged(tile, UNSIGNED))
    });
    checked.await
}

/// The proof, if `nodes` are those of `larger`, that its tree does not start with that of `smaller`.
/// An error if they are not its nodes, so that damage is never taken for misconduct.
pub fn divergence(
    nodes: &impl Nodes<Error = Error>,
    smaller: &Signed,
    larger: &Signed,
) -> Result<Option<Stop>, Error> {
    let prefix = Frontier::load(nodes, smaller.head.size)?.head();
    let path = prove_consistency(nodes, prefix.size, larger.head.size)?;
    if prefix.size > 0 {
        verify_consistency(prefix, larger.head, &path)?;
    }
    Ok((prefix != smaller.head).then(|| Stop::two_histories(smaller, larger, prefix, &path)))
}

/// The hash tiles that a consistency proof needs, as the ledger serves them.
pub struct Served(HashMap<(u8, u64), Vec<u8>>);

impl Served {
    /// At each level, those on the right edge of either tree.
    pub async fn fetch(ledger: &Remote, smaller: u64, larger: u64) -> Result<Self, Stop> {
        let mut tiles = HashMap::new();
        for level in 0..LEVELS {
            let kind = TileKind::Hashes(level);
            let last_node = |size| kind.count(size).saturating_sub(1);
            let over_last_leaf = |size: u64| kind.count(size.saturating_sub(1));
            let edges = [smaller, larger].map(|size| [last_node(size), over_last_leaf(size)]);
            let wanted = edges
                .into_iter()
                .flatten()
                .filter_map(|at| Tile::holding(kind, at, larger));
            for tile in wanted.unique() {
                tiles.insert((level, tile.index), ledger.tile(tile).await?);
            }
        }
        Ok(Self(tiles))
    }
}

impl Nodes for Served {
    type Error = Error;

    fn nodes(&self, level: u8, start: u64, count: usize) -> Result<Vec<Hash>, Error> {
        let width = u64::from(TILE_WIDTH);
        let tile = self.0.get(&(level, start / width));
        let hashes = tile.map_or(&[][..], |bytes| bytes.as_chunks().0).iter();
        let wanted = hashes.skip((start % width) as usize).take(count);
        Ok(wanted.copied().map(Hash).collect())
    }
}

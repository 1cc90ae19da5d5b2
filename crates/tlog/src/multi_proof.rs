//! One proof for many leaves, in the format of <https://docs.rs/rs_merkle>.
//!
//! It lists the sibling of each node on the leaves' paths, unless that sibling is on a path itself:
//! height by height from the leaves, and from left to right. For one leaf it is RFC 6962's
//! inclusion proof. It carries neither the indices nor the head.

use rs_merkle::PartialTree;

use crate::{
    Error, Hash, Head, Nodes,
    hash::sha256,
    prove::{TileReader, span},
    verify::{same_length, same_root},
};

/// The proof that the leaves at `indices`, strictly increasing, are in the first `size` leaves.
/// It reads only the tiles on their paths, each once.
pub fn prove_multi<N: Nodes>(nodes: &N, indices: &[u64], size: u64) -> Result<Vec<Hash>, N::Error> {
    let nodes_listed = siblings(indices, size)?.into_iter();
    let spans = nodes_listed.filter_map(|(height, index)| span(height, index, size));
    TileReader::new(nodes, size).roots(spans.collect())
}

/// Checks that each (index, leaf hash), in strictly increasing order, is in the tree of `head`.
pub fn verify_multi(leaves: &[(u64, Hash)], head: Head, proof: &[Hash]) -> Result<(), Error> {
    let indices: Vec<u64> = leaves.iter().map(|&(index, _)| index).collect();
    let siblings = siblings(&indices, head.size)?;
    same_length(siblings.len(), proof)?;

    // rs_merkle's own `MerkleProof::verify` takes quadratic time, and ignores surplus hashes.
    let unusable = |why: &dyn ToString| Error::malformed("multi-proof", why.to_string());
    let depth = head.size.ilog2() as usize + 1;
    let mut layers = vec![Vec::new(); depth];
    let leaves = leaves.iter().map(|(index, leaf)| ((0, *index), leaf));

    for ((height, index), hash) in leaves.chain(siblings.into_iter().zip(proof)) {
        let index = usize::try_from(index).map_err(|why| unusable(&why))?;
        layers[height as usize].push((index, hash.0));
    }
    let tree = PartialTree::<NodeHasher>::build(layers, depth).map_err(|why| unusable(&why))?;
    let root = tree
        .root()
        .ok_or_else(|| unusable(&"it leads to no root"))?;
    same_root(head.root, Hash(*root))
}

/// The height and index of each node that the proof lists, in its order.
fn siblings(indices: &[u64], size: u64) -> Result<Vec<(u32, u64)>, Error> {
    // With an index twice, rs_merkle would let a false leaf ride along beside the true one.
    if let Some(&[previous, index]) = indices.windows(2).find(|pair| pair[0] >= pair[1]) {
        return Err(Error::UnorderedIndices { previous, index });
    }
    match indices.last() {
        None => return Err(Error::malformed("multi-proof", "it covers no entry")),
        Some(&index) if index >= size => return Err(Error::IndexOutOfRange { index, size }),
        Some(_) => {}
    }
    let mut siblings = Vec::new();
    let mut known = indices.to_vec();
    for height in 0..=size.ilog2() {
        let pairs = known.chunk_by(|left, right| left / 2 == right / 2);
        siblings.extend(pairs.filter_map(|pair| {
            let index = (pair.len() == 1).then_some(pair[0] ^ 1)?;
            span(height, index, size).map(|_| (height, index))
        }));
        known.iter_mut().for_each(|index| *index /= 2);
        known.dedup();
    }
    Ok(siblings)
}

/// rs_merkle hashes only pairs of nodes, so its hasher adds the node prefix.
#[derive(Clone)]
struct NodeHasher;

impl rs_merkle::Hasher for NodeHasher {
    type Hash = [u8; 32];

    fn hash(pair: &[u8]) -> [u8; 32] {
        sha256(&[&[1], pair]).0
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;
    use crate::test_tree::{LARGE, NaiveTree};

    fn leaves_at(tree: &NaiveTree, indices: &[u64]) -> Vec<(u64, Hash)> {
        let leaf = |&index: &u64| (index, tree.leaves[index as usize]);
        indices.iter().map(leaf).collect()
    }

    #[test]
    fn every_subset_of_a_small_tree_has_the_proof_that_rs_merkle_makes() {
        let tree = NaiveTree::new(9);
        let store = tree.store();
        for size in 1..=9 {
            let leaves: Vec<_> = tree.leaves[..size as usize]
                .iter()
                .map(|leaf| leaf.0)
                .collect();
            let theirs = rs_merkle::MerkleTree::<NodeHasher>::from_leaves(&leaves);
            for subset in 1..1 << size {
                let indices: Vec<u64> = (0..size).filter(|n| (subset >> n) & 1 == 1).collect();
                let proof = prove_multi(&store, &indices, size).unwrap();
                let positions: Vec<_> = indices.iter().map(|&index| index as usize).collect();
                let ours: Vec<_> = proof.iter().map(|hash| hash.0).collect();
                assert_eq!(ours, theirs.proof(&positions).proof_hashes());
                verify_multi(&leaves_at(&tree, &indices), tree.head(size), &proof).unwrap();
            }
        }
    }

    #[test]
    fn a_proof_across_tiles_verifies_and_reads_only_the_tiles_on_its_paths() {
        let tree = NaiveTree::new(LARGE);
        let store = tree.store();
        let mut rng = StdRng::seed_from_u64(3);
        for (count, size) in [(1, LARGE), (5, 65_536), (40, 65_537), (3_000, LARGE)] {
            let mut indices: Vec<u64> = (0..count).map(|_| rng.random_range(0..size)).collect();
            indices.sort_unstable();
            indices.dedup();
            let proof = prove_multi(&store, &indices, size).unwrap();
            assert!(store.assert_no_tile_was_read_twice() <= count + 4);
            verify_multi(&leaves_at(&tree, &indices), tree.head(size), &proof).unwrap();
        }
    }

    #[test]
    fn a_false_leaf_a_loose_index_or_a_padded_proof_is_refused() {
        let tree = NaiveTree::new(13);
        let (head, false_leaf) = (tree.head(13), Hash([7; 32]));
        let proof = prove_multi(&tree.store(), &[2, 12], 13).unwrap();
        let (first, last) = ((2, tree.leaves[2]), (12, tree.leaves[12]));
        assert_eq!(verify_multi(&[first, last], head, &proof), Ok(()));
        for leaves in [
            &[first, (12, false_leaf)][..],
            &[first, last, (12, false_leaf)],
            &[first, last, (13, false_leaf)],
            &[last, first],
            &[(3, first.1), last],
            &[],
        ] {
            assert!(verify_multi(leaves, head, &proof).is_err(), "{leaves:?}");
        }
        assert!(verify_multi(&[first, last], head, &proof[1..]).is_err());
        assert!(verify_multi(&[first, last], head, &[&proof[..], &[false_leaf]].concat()).is_err());
        for (size, length) in [0, u64::MAX]
            .into_iter()
            .flat_map(|size| (0..66).map(move |n| (size, n)))
        {
            let proof = vec![false_leaf; length];
            assert!(
                verify_multi(&[(u64::MAX - 1, false_leaf)], Head { size, ..head }, &proof).is_err()
            );
        }
    }
}

//! Checking proofs: <https://www.rfc-editor.org/rfc/rfc9162#section-2.1.3>.
//!
//! The heads are taken as given. They must come from a checkpoint whose signature was checked.

use crate::{
    Error, Hash, Head,
    hash::{empty_root, node_hash},
    prove::{consistency_spans, inclusion_spans},
};

/// Checks that `leaf` stands at `index` in the tree of `head`.
pub fn verify_inclusion(leaf: Hash, index: u64, head: Head, path: &[Hash]) -> Result<(), Error> {
    same_root(head.root, inclusion_root(leaf, index, head.size, path)?)
}

/// The root of the tree of `size` leaves in which `path` places `leaf` at `index`.
pub(crate) fn inclusion_root(
    leaf: Hash,
    index: u64,
    size: u64,
    path: &[Hash],
) -> Result<Hash, Error> {
    let spans = inclusion_spans(index, size)?;
    same_length(spans.len(), path)?;
    Ok(spans.iter().zip(path).fold(leaf, |node, (span, &sibling)| {
        if span.start < index {
            node_hash(sibling, node)
        } else {
            node_hash(node, sibling)
        }
    }))
}

/// Checks that the tree of `old` is a prefix of the tree of `new`. RFC 9162 defines no proof from
/// the empty tree to a larger one, and none is accepted: it would vouch for any root at all.
pub fn verify_consistency(old: Head, new: Head, path: &[Hash]) -> Result<(), Error> {
    let spans = consistency_spans(old.size, new.size)?;
    same_length(spans.len(), path)?;
    if old.size == 0 {
        same_root(old.root, empty_root())?;
        if new.size > 0 {
            return Err(Error::FromEmptyTree);
        }
    }
    let (mut old_root, mut new_root) = (old.root, old.root);
    for (span, &hash) in spans.iter().zip(path) {
        if span.end == old.size {
            (old_root, new_root) = (hash, hash);
        } else if span.end < old.size {
            (old_root, new_root) = (node_hash(hash, old_root), node_hash(hash, new_root));
        } else {
            new_root = node_hash(new_root, hash);
        }
    }
    same_root(old.root, old_root)?;
    same_root(new.root, new_root)
}

pub(crate) fn same_length(expected: usize, path: &[Hash]) -> Result<(), Error> {
    match path.len() {
        found if found == expected => Ok(()),
        found => Err(Error::ProofLength { expected, found }),
    }
}

pub(crate) fn same_root(expected: Hash, found: Hash) -> Result<(), Error> {
    if expected == found {
        return Ok(());
    }
    let [expected, found] = [expected, found].map(|root| root.to_string());
    Err(Error::RootMismatch { expected, found })
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use serde_json::Value;

    use super::*;
    use crate::{hash::sha256, test_tree::NaiveTree};

    #[test]
    fn a_proof_with_any_hash_changed_dropped_or_added_is_refused() {
        let tree = NaiveTree::new(21);
        let (head, stranger) = (tree.head(21), Hash([7; 32]));
        let damaged = |path: Vec<Hash>| {
            let mut paths = vec![path[1..].to_vec(), [&path[..], &[stranger]].concat()];
            paths.extend((0..path.len()).map(|at| {
                let mut path = path.clone();
                path[at] = stranger;
                path
            }));
            paths
        };
        for n in 1..21 {
            for path in damaged(tree.path(n, 0..21)) {
                assert!(verify_inclusion(tree.leaves[n as usize], n, head, &path).is_err());
            }
            for path in damaged(tree.subproof(n, 0..21)) {
                assert!(verify_consistency(tree.head(n), head, &path).is_err());
            }
            let (size, root) = (n, stranger);
            assert!(
                verify_consistency(Head { size, root }, head, &tree.subproof(n, 0..21)).is_err()
            );
        }
    }

    #[test]
    fn the_empty_tree_vouches_only_for_itself() {
        let tree = NaiveTree::new(3);
        let (empty, head) = (tree.head(0), tree.head(3));
        let false_empty = Head { size: 0, ..head };
        assert_eq!(
            verify_consistency(empty, head, &[]),
            Err(Error::FromEmptyTree)
        );
        assert_eq!(verify_consistency(empty, empty, &[]), Ok(()));
        assert!(verify_consistency(empty, head, &[head.root]).is_err());
        assert!(verify_consistency(false_empty, head, &[]).is_err());
        assert!(verify_consistency(empty, false_empty, &[]).is_err());
    }

    #[test]
    fn extreme_sizes_are_refused_without_overflow() {
        let sizes = [1, 2, 1 << 63, (1 << 63) + 1, u64::MAX - 1, u64::MAX];
        let head = |size: u64| {
            let root = sha256(&[&size.to_be_bytes()]);
            Head { size, root }
        };
        for (a, b) in sizes.into_iter().flat_map(|a| sizes.map(|b| (a, b))) {
            for length in 1..=66 {
                let path = vec![Hash([1; 32]); length];
                assert!(verify_inclusion(Hash([2; 32]), a, head(b), &path).is_err());
                assert!(verify_consistency(head(a), head(b), &path).is_err());
            }
        }
    }

    fn check_vectors(name: &str, verify: impl Fn(&Value, &[Hash]) -> Result<(), Error>) {
        let folder = std::env::var("COUNTERFOIL_VECTORS").unwrap();
        let cases = std::fs::read_to_string(Path::new(&folder).join("merkle").join(name)).unwrap();
        assert!(!cases.is_empty());
        for line in cases.lines() {
            let case: Value = serde_json::from_str(line).unwrap();
            let path = case["proof"].as_array().into_iter().flatten().map(hash);
            let path: Result<Vec<_>, _> = path.collect();
            let verdict = path.and_then(|path| verify(&case, &path));
            assert_eq!(case["wantErr"], verdict.is_err(), "{line}: {verdict:?}");
        }
    }

    /// Where a case has "don't care 1" or the like for a hash, it gets a stand-in of 32 bytes.
    fn hash(text: &Value) -> Result<Hash, Error> {
        match text.as_str().unwrap_or_default() {
            words if words.starts_with("ZG9uJ3QgY2FyZS") => Ok(sha256(&[words.as_bytes()])),
            text => text.parse(),
        }
    }

    fn head(size: &Value, root: &Value) -> Result<Head, Error> {
        let (size, root) = (size.as_u64().unwrap(), hash(root)?);
        Ok(Head { size, root })
    }

    #[test]
    #[ignore = "needs COUNTERFOIL_VECTORS"]
    fn inclusion_agrees_with_the_transparency_dev_vectors() {
        check_vectors("inclusion.jsonl", |case, path| {
            let head = head(&case["treeSize"], &case["root"])?;
            let index = case["leafIdx"].as_u64().unwrap();
            verify_inclusion(hash(&case["leafHash"])?, index, head, path)
        });
    }

    #[test]
    #[ignore = "needs COUNTERFOIL_VECTORS"]
    fn consistency_agrees_with_the_transparency_dev_vectors() {
        check_vectors("consistency.jsonl", |case, path| {
            let old = head(&case["size1"], &case["root1"])?;
            verify_consistency(old, head(&case["size2"], &case["root2"])?, path)
        });
    }
}

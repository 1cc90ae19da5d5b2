//! The unsigned seal of an answer: the tree that it covers, and the proof of the ledger's key.

use counterfoil_ledger::{Error, View};
use counterfoil_statement::{EntryIndex, Receipt, Seal};
use counterfoil_tlog::{Frontier, verify_consistency};

/// It leaves out the genesis's statement, which holds the salt of the streams.
pub(super) fn genesis(view: &View) -> Result<Receipt, Error> {
    let (entry, _) = view.entry(EntryIndex(0))?;
    Ok(Receipt::new(&entry, &view.prove(entry.index)?, None))
}

/// For the first `size` entries. No checkpoint is signed anew: an earlier tree is proven to be a
/// prefix of the view's.
pub(super) fn at(view: &View, size: u64, genesis: Receipt) -> Result<Seal, Error> {
    let (mut tree, mut consistency) = (view.head(), Vec::new());
    if size != tree.size {
        consistency = view.consistency(size, tree.size)?.unwrap_or_default();
        tree = Frontier::load(view, size)?.head();
        verify_consistency(tree, view.head(), &consistency)?;
    }
    Ok(Seal {
        size,
        root: tree.root,
        checkpoint: view.checkpoint().note().into(),
        consistency,
        genesis,
        signature: String::new(),
    })
}

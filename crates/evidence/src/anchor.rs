//! The members that tie entries to the log: the checkpoint, its time-stamp, and multi-proofs.

use counterfoil_tlog::{Hash, Head, verify_multi};

use crate::{
    Refusal,
    archive::Members,
    manifest::{CHECKPOINT, ROTATIONS, TIMESTAMP, text},
};

/// What ties entries to the log.
#[derive(Debug, Clone)]
pub struct Anchor {
    /// Signed, with whatever cosignatures it has.
    pub checkpoint: String,
    /// The multi-proof of [`crate::Draft::indices`] in that checkpoint's tree.
    pub proof: Vec<Hash>,
    /// The log's changes of key before that checkpoint, oldest first.
    pub rotations: Vec<String>,
    /// An RFC 3161 response for that checkpoint.
    pub timestamp: Option<Vec<u8>>,
}

impl Anchor {
    /// All but the proof, of which an export has one for each part.
    pub(crate) fn into_members(self) -> Members {
        let rotations = serde_json::json!(self.rotations).to_string();
        let mut members = Members::from([
            (CHECKPOINT.into(), self.checkpoint.into()),
            (ROTATIONS.into(), rotations.into()),
        ]);
        members.extend(self.timestamp.map(|response| (TIMESTAMP.into(), response)));
        members
    }
}

pub(crate) fn proof_text(proof: &[Hash]) -> String {
    proof.iter().map(|hash| format!("{hash}\n")).collect()
}

/// Checks that the member `proof` puts `leaves`, in rising order, in the tree.
pub(crate) fn check_inclusion(
    leaves: &[(u64, Hash)],
    head: Head,
    members: &Members,
    proof: &str,
) -> Result<(), Refusal> {
    let hashes: Result<Vec<Hash>, _> = text(members, proof)?.lines().map(str::parse).collect();
    let hashes = hashes.map_err(|cause| Refusal::malformed(proof, cause))?;
    verify_multi(leaves, head, &hashes).map_err(Refusal::Inclusion)
}

//! One witness's task. It shares nothing with the others but the round, so none can hold up another.

use std::{sync::Arc, time::Duration};

use counterfoil_client::{Remote, RemoteError};
use counterfoil_tlog::{AddCheckpoint, Witness, WitnessAnswer};

use super::{
    Witnessing, conflict,
    rounds::{Round, SignerStatus},
};

const LEAST_BACK_OFF: Duration = Duration::from_secs(1);
const MOST_BACK_OFF: Duration = Duration::from_secs(60);
/// One 409 teaches us the witness's size. A second means that someone else submits for this log.
const ATTEMPTS: usize = 3;
/// Room for several post-quantum cosignatures beside the one that is read.
const ANSWER_BYTES: usize = 64 * 1024;

#[derive(Debug, thiserror::Error)]
enum AskError {
    #[error(transparent)]
    Unreachable(#[from] RemoteError),
    #[error(transparent)]
    Refused(#[from] counterfoil_tlog::Error),
    #[error("it says that it has cosigned {theirs} entries, and this ledger has {ours}")]
    Ahead { theirs: u64, ours: u64 },
    #[error("it says that it has cosigned another tree of {0} entries")]
    Forked(u64),
    #[error("it named another tree size {ATTEMPTS} times in a row")]
    Restless,
    #[error("the consistency proof could not be read from the store")]
    Store(#[from] counterfoil_ledger::Error),
}

impl AskError {
    /// One of the labels that the metrics show from the start.
    fn kind(&self) -> &'static str {
        match self {
            Self::Unreachable(_) => "unreachable",
            Self::Ahead { .. } | Self::Forked(_) => "disagrees",
            Self::Refused(_) | Self::Restless | Self::Store(_) => "refused",
        }
    }
}

enum Progress {
    /// The note with its cosignature, and the witness's time.
    Cosigned(String, u64),
    /// Anyone may hand a witness our public checkpoint, so it can be past the round and yet ours.
    Overtaken,
}

/// `known` is the witness's tree size, as far as we know it.
async fn ask(
    witnessing: &Witnessing,
    (witness, remote): &(Witness, Remote),
    round: &Round,
    known: &mut u64,
) -> Result<Progress, AskError> {
    for _ in 0..ATTEMPTS {
        let path = witnessing
            .ledger
            .await_view()
            .await
            .consistency(*known, round.head.size)?;
        let Some(path) = path else {
            return Ok(Progress::Overtaken);
        };
        let request = AddCheckpoint {
            old_size: *known,
            path,
            checkpoint: round.checkpoint.clone(),
        };
        let body = request.to_string().into_bytes();
        let answer = remote.post("add-checkpoint", "text/plain", body, ANSWER_BYTES);
        let (status, body) = answer.await?;
        let ours = witnessing.ledger.checkpoint().head().size;
        match request.answer(&witness.key, status, &String::from_utf8_lossy(&body))? {
            WitnessAnswer::Cosigned { checkpoint, time } => {
                *known = round.head.size;
                return Ok(Progress::Cosigned(checkpoint, time));
            }
            WitnessAnswer::Conflict { size } if size > ours => {
                return Err(AskError::Ahead { theirs: size, ours });
            }
            WitnessAnswer::Conflict { size } => *known = size,
            WitnessAnswer::Inconsistent => return Err(AskError::Forked(*known)),
        }
    }
    Err(AskError::Restless)
}

/// `place` is the witness's place in the policy.
pub(super) async fn run(witnessing: Arc<Witnessing>, place: usize) {
    let member @ (witness, remote) = &witnessing.witnesses.members[place];
    let (mut known, mut wanted) = (0, 1);
    while let Some(round) = witnessing.round_of_at_least(wanted).await {
        let size = round.head.size;
        match ask(&witnessing, member, &round, &mut known).await {
            Ok(Progress::Cosigned(note, time)) => {
                let add = |round: &mut Round| {
                    // The witness's own line is the last, and it has been verified.
                    let line = note.lines().next_back().unwrap_or_default();
                    if let Ok(merged) = witness.key.merge(&round.checkpoint, line) {
                        round.quorum_time = witnessing.quorum_time(&merged);
                        round.checkpoint = merged;
                    }
                };
                witnessing.change(|rounds| rounds.amend(size, add)).await;
                witnessing.state.send_modify(|state| {
                    state.witnesses[place] = SignerStatus::signed(size, time);
                });
                wanted = size + 1;
            }
            Ok(Progress::Overtaken) => {
                wanted = known;
                witnessing
                    .state
                    .send_modify(|state| state.witnesses[place].passed = known);
                witnessing.want_round(wanted);
            }
            Err(cause) => {
                let (name, kind) = (witness.name.as_str(), cause.kind());
                let failures = &witnessing.metrics.witness_failures;
                failures.with_label_values(&[name, kind]).inc();
                let mut wait = LEAST_BACK_OFF;
                witnessing.state.send_modify(|state| {
                    state.witnesses[place].fail(cause.to_string());
                    wait = state.witnesses[place].back_off(LEAST_BACK_OFF, MOST_BACK_OFF);
                });
                if matches!(cause, AskError::Ahead { .. } | AskError::Forked(_)) {
                    tracing::error!(witness = name, %cause, "a witness disagrees with this folder's history");
                    conflict::investigate(&witnessing, remote).await;
                } else {
                    tracing::warn!(witness = name, %cause, ?wait, "a witness did not cosign");
                }
                tokio::time::sleep(wait).await;
            }
        }
    }
}

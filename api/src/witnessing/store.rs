//! What outlives a restart. None of it follows from the log, so none of it is a projection.
//!
//! ```text
//! witnessing/newest.json                   {"version": 1, "rounds": [{"checkpoint", "timestamp"}]}
//! witnessing/timestamps/<size>.checkpoint  every checkpoint that was stamped
//! witnessing/timestamps/<size>.tsr         the authority's response
//! witnessing/conflict.checkpoint           a checkpoint under our key that this folder lacks
//! ```

use base64::{Engine, prelude::BASE64_STANDARD};
use counterfoil_ledger::{Error, SideFiles};
use serde::{Deserialize, Serialize};

use super::rounds::{Round, Rounds};

const VERSION: u32 = 1;

const NEWEST: &str = "witnessing/newest.json";

#[derive(Serialize, Deserialize)]
struct Newest {
    version: u32,
    /// Smallest tree first.
    rounds: Vec<StoredRound>,
}

/// A round as it is stored and served. Nothing in it has been checked.
#[derive(Serialize, Deserialize, utoipa::ToSchema)]
#[schema(as = StampedCheckpoint)]
pub(crate) struct StoredRound {
    /// The signed note, with its cosignatures.
    pub checkpoint: String,
    /// An RFC 3161 `TimeStampResp` for the note's text, in base64.
    pub timestamp: Option<String>,
}

impl From<&Round> for StoredRound {
    fn from(round: &Round) -> Self {
        let stamp = round.stamp.as_ref();
        Self {
            checkpoint: round.checkpoint.clone(),
            timestamp: stamp.map(|stamp| BASE64_STANDARD.encode(&stamp.response)),
        }
    }
}

impl StoredRound {
    pub(super) fn response(&self) -> Option<Vec<u8>> {
        BASE64_STANDARD.decode(self.timestamp.as_ref()?).ok()
    }
}

#[derive(Clone)]
pub(super) struct CosignatureStore(pub SideFiles);

impl CosignatureStore {
    pub fn rounds(&self) -> Result<Vec<StoredRound>, Error> {
        let Some(text) = self.0.read(NEWEST)? else {
            return Ok(Vec::new());
        };
        match serde_json::from_slice::<Newest>(&text) {
            Ok(it) if it.version == VERSION => Ok(it.rounds),
            Ok(it) => Err(Error::Damaged(format!("it is of version {}", it.version))),
            Err(cause) => Err(Error::Damaged(cause.to_string())),
        }
    }

    pub fn keep_rounds(&self, before: &Rounds, now: &Rounds) -> Result<(), Error> {
        if now.stamped != before.stamped
            && let Some(round) = &now.stamped
            && let Some(stamp) = &round.stamp
        {
            let name = format!("witnessing/timestamps/{}", round.head.size);
            self.0
                .write(&format!("{name}.checkpoint"), round.checkpoint.as_bytes())?;
            self.0.write(&format!("{name}.tsr"), &stamp.response)?;
        }
        if (&now.witnessed, &now.stamped) == (&before.witnessed, &before.stamped) {
            return Ok(());
        }
        let mut rounds: Vec<&Round> = now.witnessed.iter().chain(&now.stamped).collect();
        rounds.sort_by_key(|round| round.head.size);
        rounds.dedup();
        let newest = Newest {
            version: VERSION,
            rounds: rounds.into_iter().map(StoredRound::from).collect(),
        };
        let json = serde_json::to_vec(&newest).expect("it is plain data");
        self.0.write(NEWEST, &json)
    }

    pub fn conflict(&self) -> Result<Option<String>, Error> {
        let text = self
            .0
            .read(SideFiles::CONFLICT)?
            .map(String::from_utf8)
            .transpose();
        text.map_err(|cause| Error::Damaged(cause.to_string()))
    }

    pub fn keep_conflict(&self, checkpoint: &str) -> Result<(), Error> {
        self.0.write(SideFiles::CONFLICT, checkpoint.as_bytes())
    }
}

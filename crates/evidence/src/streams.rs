//! The ids of the streams that a bundle or an export holds, and its member `streams.json`, which
//! proves them: `[{"input": ["standing", "<DID>"], "proof": "<hex>"}, …]`.

use std::collections::{BTreeMap, HashMap};

use counterfoil_statement::{
    LedgerSecret, StreamId, StreamKey, StreamProof, StreamSalt, StreamSeed, Subject,
};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Refusal, archive::Members, founding::Founding};

pub(crate) const STREAMS: &str = "streams.json";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Listed {
    input: Value,
    proof: StreamProof,
}

#[derive(Clone)]
pub(crate) struct Streams {
    salt: Option<StreamSalt>,
    key: Option<StreamKey>,
    /// By the input.
    proven: HashMap<String, (StreamSeed, StreamProof)>,
}

impl Streams {
    /// With no proof yet.
    pub fn new(founding: &Founding) -> Self {
        Self {
            salt: founding.salt,
            key: founding.key,
            proven: HashMap::new(),
        }
    }

    /// Checks each proof of the member, which format 1 does not have.
    pub fn read(founding: &Founding, members: &Members) -> Result<Self, Refusal> {
        let listed = members
            .get(STREAMS)
            .map(|it| serde_json::from_slice::<Vec<Listed>>(it))
            .transpose();
        let listed = listed.map_err(|cause| Refusal::malformed(STREAMS, cause))?;
        let mut streams = Self::new(founding);
        let check = |it: Listed| streams.checked(it.input.to_string(), it.proof);
        let checked = Vec::from_par_iter(listed.unwrap_or_default().into_par_iter().map(check));
        streams.proven = checked.into_iter().collect::<Result<_, _>>()?;
        Ok(streams)
    }

    fn checked(
        &self,
        input: String,
        proof: StreamProof,
    ) -> Result<(String, (StreamSeed, StreamProof)), Refusal> {
        match self.key.and_then(|key| key.check(&input, &proof)) {
            Some(seed) => Ok((input, (seed, proof))),
            None => Err(Refusal::Unproven(input)),
        }
    }

    /// Another set for the same log, with no proof yet.
    pub fn apart(&self) -> Self {
        Self {
            proven: HashMap::new(),
            ..*self
        }
    }

    /// For a verifier, with a proof from elsewhere than the member.
    pub fn check(&mut self, subject: Subject<'_>, proof: StreamProof) -> Result<(), Refusal> {
        self.proven.extend([self.checked(subject.input(), proof)?]);
        Ok(())
    }

    /// For the ledger. Whoever gets the proof can find each stream that shares the subject's input.
    pub fn prove(&mut self, secret: &LedgerSecret, subject: Subject<'_>) -> Option<StreamProof> {
        self.key?;
        let proven = self.proven.entry(subject.input());
        Some(proven.or_insert_with(|| secret.prove(subject)).1)
    }

    pub fn member(&self) -> (String, Vec<u8>) {
        let sorted = BTreeMap::from_iter(&self.proven).into_iter();
        let listed = sorted.map(|(input, (_, proof))| Listed {
            input: input.parse().expect("an input is JSON"),
            proof: *proof,
        });
        let text = serde_json::to_vec(&Vec::from_iter(listed));
        (STREAMS.into(), text.expect("it is strings"))
    }

    /// The id that `subject` had in format 1, if the salt is disclosed.
    pub fn earlier(&self, subject: Subject<'_>) -> Option<StreamId> {
        self.salt.map(|salt| salt.stream(subject))
    }

    /// Its id under the stream key. `None` if the log had no such key yet.
    pub fn current(&self, subject: Subject<'_>) -> Result<Option<StreamId>, Refusal> {
        let input = subject.input();
        match self.proven.get(&input) {
            None if self.key.is_some() => Err(Refusal::Unproven(input)),
            proven => Ok(proven.map(|(seed, _)| seed.stream(subject))),
        }
    }

    /// Both, the earlier first.
    pub fn all(&self, subject: Subject<'_>) -> Result<Vec<StreamId>, Refusal> {
        Ok(self
            .earlier(subject)
            .into_iter()
            .chain(self.current(subject)?)
            .collect())
    }
}

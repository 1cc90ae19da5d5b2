//! Which logs and witnesses to trust: <https://c2sp.org/tlog-policy>.
//!
//! ```text
//! log <vkey> [<url>]
//! witness <name> <vkey> [<url>]
//! group <name> all|any|<k> <name>...
//! quorum <name>|none
//! ```
//!
//! Only Ed25519 keys are read. A policy says nothing of how recent a checkpoint must be.

mod parse;
#[cfg(test)]
mod tests;

use crate::{Error, Head, LogKey, WitnessKey, checkpoint::Checkpoint};

/// A trust policy. It parses from a policy file, or from a log's bare vkey.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Policy {
    logs: Vec<LogKey>,
    /// In the file's order, so that a group's members come before it.
    definitions: Vec<Definition>,
    /// The position of the quorum's definition, or `None` if no cosignature is needed.
    quorum: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Definition {
    Witness(Box<Witness>),
    Group {
        name: String,
        threshold: usize,
        members: Vec<usize>,
    },
}

impl Definition {
    fn name(&self) -> &str {
        match self {
            Self::Witness(witness) => &witness.name,
            Self::Group { name, .. } => name,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Witness {
    /// Its name in the policy, which need not be its key's.
    pub name: String,
    pub key: WitnessKey,
    /// The prefix of its `add-checkpoint` route.
    pub url: Option<String>,
}

/// A checkpoint that meets a policy.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Witnessed {
    pub head: Head,
    /// The first of the policy's log keys that signed it.
    pub log: LogKey,
    /// Each of the policy's witnesses that cosigned it.
    pub cosigned: Vec<Cosigned>,
    /// The second by which a quorum had cosigned, if the policy asks for one. Only a whole
    /// quorum together could backdate it.
    pub quorum_time: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cosigned {
    pub witness: Witness,
    /// Seconds since 1970, by the witness's clock.
    pub time: u64,
}

/// Trusts one log key, and asks for no witness.
impl From<LogKey> for Policy {
    fn from(key: LogKey) -> Self {
        Self::default().with_log(key)
    }
}

impl Policy {
    pub fn logs(&self) -> &[LogKey] {
        &self.logs
    }

    pub fn witnesses(&self) -> impl Iterator<Item = &Witness> {
        self.definitions
            .iter()
            .filter_map(|definition| match definition {
                Definition::Witness(witness) => Some(&**witness),
                Definition::Group { .. } => None,
            })
    }

    /// Also trusts `key`: for a file that lists only witnesses, or a key that has been rotated.
    pub fn with_log(mut self, key: LogKey) -> Self {
        if !self.logs.contains(&key) {
            self.logs.push(key);
        }
        self
    }

    /// Opens a checkpoint that a listed log signed and a quorum cosigned. A false signature under
    /// any listed key refuses it, even if the others would do.
    pub fn open(&self, note: &str) -> Result<Witnessed, Error> {
        let checkpoint = Checkpoint::parse(note)?;
        let log = self.signing_log(&checkpoint)?.clone();
        let mut cosigned = Vec::new();
        // For each definition, the time by which it had witnessed the checkpoint.
        let mut times: Vec<Option<u64>> = Vec::new();
        for definition in &self.definitions {
            times.push(match definition {
                Definition::Witness(witness) => {
                    let time = witness.key.cosigned_at(&checkpoint.note)?;
                    cosigned.extend(time.map(|time| Cosigned {
                        witness: (**witness).clone(),
                        time,
                    }));
                    time
                }
                Definition::Group {
                    threshold, members, ..
                } => {
                    let mut seen: Vec<u64> = members.iter().filter_map(|&at| times[at]).collect();
                    seen.sort_unstable();
                    seen.get(threshold - 1).copied()
                }
            });
        }
        let quorum_time = self.quorum.map(|at| {
            times[at].ok_or_else(|| Error::NoQuorum {
                quorum: self.definitions[at].name().to_owned(),
                cosigners: cosigned.iter().map(|by| by.witness.name.clone()).collect(),
            })
        });
        Ok(Witnessed {
            head: checkpoint.head,
            log,
            quorum_time: quorum_time.transpose()?,
            cosigned,
        })
    }

    fn signing_log(&self, checkpoint: &Checkpoint) -> Result<&LogKey, Error> {
        let mut found = Err(Error::UnlistedLog {
            origin: checkpoint.origin.to_owned(),
        });
        let is_its = |key: &&LogKey| key.origin() == checkpoint.origin;
        for key in self.logs.iter().filter(is_its) {
            found = match key.signed_head(checkpoint) {
                Ok(_) => found.or(Ok(key)),
                Err(unsigned @ Error::Unsigned { .. }) => found.or(Err(unsigned)),
                Err(forged) => return Err(forged),
            };
        }
        found
    }
}

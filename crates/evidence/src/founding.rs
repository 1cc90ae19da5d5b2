//! How a log began, as its evidence shows it.
//!
//! The genesis of format 1 holds the salt of that format's streams. So evidence that needs none of
//! those streams withholds the genesis, and begins from what the log's upgrade restates of it.

use counterfoil_governance::Upgrade;
use counterfoil_rules::{MemoryWorld, Observation, restated_genesis};
use counterfoil_statement::{EntryIndex, LedgerSecret, StreamId, StreamKey, StreamSalt};

use crate::{Logged, Refusal};

#[derive(Debug, Clone)]
pub(crate) struct Founding {
    /// Entry 0. If its statement is withheld, one that nobody has signed stands in.
    pub genesis: Logged,
    /// The upgrade's entry, if the genesis is known only from that.
    pub restated_in: Option<EntryIndex>,
    pub salt: Option<StreamSalt>,
    /// `None` in a log of format 1 that was not yet upgraded.
    pub key: Option<StreamKey>,
}

/// The first upgrade in the stream of entry 0, with its entry.
pub(crate) fn upgrade_in(entries: &[Logged]) -> Option<(&Logged, &Upgrade)> {
    let policy = entries.first()?.leaf.stream;
    let mut own = entries.iter().filter(|it| it.leaf.stream == policy);
    own.find_map(|logged| match logged.observation()? {
        Observation::RaiseRules(raise) => Some((logged, raise.upgrade.as_ref()?)),
        _ => None,
    })
}

impl Founding {
    /// `entries` begin with entry 0, and have the upgrade if there has been one.
    pub fn of(entries: &[Logged]) -> Result<Self, Refusal> {
        let first = entries.first().filter(|first| first.index.0 == 0);
        let mut genesis = first.ok_or(Refusal::NoGenesis)?.clone();
        let (upgrade, mut restated_in) = (upgrade_in(entries), None);
        match upgrade {
            Some((logged, it)) if genesis.parsed.is_none() => {
                genesis.parsed = restated_genesis(&it.genesis, &genesis.ruling.signer);
                restated_in = Some(logged.index);
            }
            Some((logged, it))
                if Upgrade::new(it.stream_key, genesis.message()).genesis != it.genesis =>
            {
                return Err(Refusal::OtherGenesis(logged.index));
            }
            _ => {}
        }
        let Some(Observation::Genesis(stated)) = genesis.observation() else {
            return Err(Refusal::NoGenesis);
        };
        let (salt, key, rules) = (stated.stream_salt, stated.stream_key, genesis.ruling.rules);
        let has_its_key = match restated_in {
            Some(_) => rules < 2 && salt.is_none() && key.is_none(),
            None => stated.stream(rules) == Some(genesis.leaf.stream),
        };
        if !has_its_key || stated.ledger != genesis.ruling.signer {
            return Err(Refusal::NoGenesis);
        }
        let key = key.or(upgrade.map(|(_, it)| it.stream_key));
        Ok(Self {
            genesis,
            restated_in,
            salt,
            key,
        })
    }

    pub fn policy(&self) -> StreamId {
        self.genesis.leaf.stream
    }

    /// The world as entry 0 left it. It knows the id of no other stream.
    pub fn world(&self) -> Result<MemoryWorld, Refusal> {
        let parsed = self.genesis.parsed.as_ref().ok_or(Refusal::NoGenesis)?;
        MemoryWorld::new(parsed, &self.genesis, LedgerSecret::nobodys())
            .map_err(|_| Refusal::NoGenesis)
    }

    /// The entry to read in place of `logged`.
    pub fn fill<'a>(&'a self, logged: &'a Logged) -> &'a Logged {
        if logged.hash == self.genesis.hash {
            &self.genesis
        } else {
            logged
        }
    }
}

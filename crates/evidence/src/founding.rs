//! How a log began, as its evidence shows it.
//!
//! The genesis of format 1 holds the salt of that format's streams. So evidence that needs none of
//! those streams withholds the genesis, and begins from what the log's upgrade restates of it.

use std::{borrow::Cow, io};

use counterfoil_governance::Upgrade;
use counterfoil_rules::{MemoryWorld, Observation, restated_genesis};
use counterfoil_statement::{Entry, EntryIndex, LedgerSecret, StreamId, StreamKey, StreamSalt};

use crate::{Log, Logged, Refusal, entries::Entries};

#[derive(Debug, Clone)]
pub(crate) struct Founding {
    /// Entry 0. If its statement is withheld, one that nobody has signed stands in.
    pub genesis: Logged,
    /// The upgrade's entry, if the genesis is known only from that.
    pub restated_in: Option<EntryIndex>,
    /// The upgrade's entry, if there has been one.
    pub upgraded_in: Option<EntryIndex>,
    pub salt: Option<StreamSalt>,
    /// `None` in a log of format 1 that was not yet upgraded.
    pub key: Option<StreamKey>,
}

/// The first upgrade in the stream of entry 0, with its entry.
fn upgrade_in(entries: &[Logged]) -> Option<(&Logged, &Upgrade)> {
    let policy = entries.first()?.leaf.stream;
    let mut own = entries.iter().filter(|it| it.leaf.stream == policy);
    own.find_map(|logged| match logged.observation()? {
        Observation::RaiseRules(raise) => Some((logged, raise.upgrade.as_ref()?)),
        _ => None,
    })
}

/// Entry 0 and any upgrade, from the entries of the policy's stream.
fn opening<E>(policy: impl Iterator<Item = Result<Logged, E>>) -> Result<Vec<Logged>, E> {
    let mut opening = Vec::new();
    for logged in policy {
        opening.push(logged?);
        if upgrade_in(&opening).is_some() {
            break;
        }
        opening.truncate(1);
    }
    Ok(opening)
}

/// Entry 0 of `log`, and its upgrade if that came by `last`.
pub(crate) fn opening_of(log: &dyn Log, last: EntryIndex) -> io::Result<Vec<Logged>> {
    let policy = log.chain_to(log.entry(EntryIndex(0))?.leaf.stream, last)?;
    opening(log.entries(&policy))
}

impl Founding {
    pub fn among(entries: &Entries) -> Result<Self, Refusal> {
        let policy = entries.iter().next().ok_or(Refusal::NoGenesis)?.leaf.stream;
        let own = entries.iter().filter(|it| it.leaf.stream == policy);
        let opening = opening::<Refusal>(own.map(|it| Ok(entries.load(it).into_owned())))?;
        entries.vouch(Self::of(&opening))
    }

    /// Whether `entry` is the genesis, and is known only from the upgrade.
    pub fn is_restated(&self, entry: &Entry) -> bool {
        entry.index.0 == 0 && self.restated_in.is_some()
    }

    /// `entries` begin with entry 0, and have the upgrade if there has been one.
    pub fn of(entries: &[Logged]) -> Result<Self, Refusal> {
        let first = entries.first().filter(|first| first.index.0 == 0);
        let mut genesis = first.ok_or(Refusal::NoGenesis)?.clone();
        let (upgrade, mut restated_in) = (upgrade_in(entries), None);
        match upgrade {
            Some((logged, it)) if genesis.parsed.is_none() => {
                genesis.parsed = restated_genesis(&it.genesis.to_value(), &genesis.ruling.signer);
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
            upgraded_in: upgrade.map(|(it, _)| it.index),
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
    pub fn fill<'a>(&'a self, logged: Cow<'a, Logged>) -> Cow<'a, Logged> {
        if logged.hash == self.genesis.hash {
            Cow::Borrowed(&self.genesis)
        } else {
            logged
        }
    }
}

//! A bundle's entries, once they are known to be whole streams that end with their cut-off.

use std::{collections::HashMap, sync::Arc};

use counterfoil_custody::{SessionFile, Sessions};
use counterfoil_rules::Observation;
use counterfoil_session::{CutOff, Said, World};
use counterfoil_statement::{Did, EntryIndex, Subject, json};
use serde_json::Value;

use crate::{
    Logged, Refusal,
    archive::Members,
    disclosure::{Agents, Scope, named_by},
    founding::Founding,
    logged::{check_chains, find},
    replay::{Replay, replay},
    streams::Streams,
};

pub(crate) struct ReplayedBundle {
    pub entries: Vec<Logged>,
    pub scope: Scope,
    pub cut_off: CutOff,
    /// As the cut-off left it.
    pub session: Arc<SessionFile>,
    pub replay: Replay,
    take_ups: HashMap<EntryIndex, EntryIndex>,
}

impl ReplayedBundle {
    /// Disagreements with the rules are left in `replay`, for a verifier to weigh. The ledger must
    /// still be able to hand out what it recorded. `members` has the proofs of the streams.
    pub fn new(entries: Vec<Logged>, members: &Members) -> Result<Self, Refusal> {
        let founding = Founding::of(&entries)?;
        check_chains(&entries)?;
        let Some(Observation::CutOff(cut_off)) =
            entries.last().and_then(Logged::observation).cloned()
        else {
            return Err(Refusal::NoCutOff);
        };
        let (ids, key) = (Streams::read(&founding, members)?, cut_off.session);
        let scope = Scope::new(
            founding,
            ids,
            (key, named_by(&entries, key)?),
            &Agents::of(&cut_off),
        )?;
        for Logged { entry, parsed } in &entries {
            if !scope.holds(entry.leaf.stream) {
                return Err(Refusal::Foreign(entry.index));
            }
            if parsed.is_none() && scope.must_show(entry) {
                return Err(Refusal::Withheld(entry.index));
            }
        }
        let replay = replay(&entries, &scope)?;
        let Agents { all, earlier } = replay.world.asked();
        let unnamed = all.iter().filter(|did| !cut_off.agents.contains_key(did));
        if let Some(did) = unnamed.chain(earlier.difference(&scope.earlier)).next() {
            return Err(Refusal::AgentLeftOut(did.clone()));
        }
        let session = replay.world.session(scope.session);
        Ok(Self {
            session: session.ok_or(Refusal::NoCutOff)?,
            take_ups: entries
                .iter()
                .filter_map(|it| Some((it.ruling.taken_up?, it.index)))
                .collect(),
            entries,
            scope,
            cut_off,
            replay,
        })
    }

    pub fn origin(&self) -> &str {
        &self.replay.world.config().origin
    }

    /// The cut-off.
    pub fn last(&self) -> &Logged {
        &self.entries[self.entries.len() - 1]
    }

    pub fn in_session(&self) -> impl DoubleEndedIterator<Item = &Logged> {
        let own = |logged: &&Logged| logged.leaf.stream == self.scope.session;
        self.entries.iter().filter(own)
    }

    pub fn entry(&self, index: EntryIndex) -> Option<&Logged> {
        find(&self.entries, index)
    }

    /// The entry that took up the early message of entry `index`.
    pub fn take_up_of(&self, index: EntryIndex) -> Option<EntryIndex> {
        self.take_ups.get(&index).copied()
    }

    /// The messages that stand at the cut-off, each with its first deposit.
    pub fn standing(&self) -> impl DoubleEndedIterator<Item = (&Said, &Logged)> {
        let testimony = self.session.testimony.iter();
        testimony.filter_map(|said| Some((said, self.entry(said.entry)?)))
    }

    /// The policy at the cut-off, as the genesis and the operator wrote it.
    pub fn policy(&self) -> Value {
        self.policy_entries()
            .flat_map(Logged::policy_members)
            .collect()
    }

    /// The members that the entries yield and that are not wording, so every release gives the
    /// same bytes: the DID documents, the policy and the record.
    pub fn derived(&self) -> Members {
        let documents = self.entries.iter().filter_map(|logged| {
            let name = format!("documents/{}.json", logged.index);
            Some((name, json::canonical(&logged.document()?)))
        });
        let record = self.session.deal.record(&self.session);
        documents
            .chain([("policy.json".into(), json::canonical(&self.policy()))])
            .chain(record.map(|record| ("record.json".into(), json::canonical(&record))))
            .collect()
    }

    /// What has been accepted in the policy's stream.
    pub fn policy_entries(&self) -> impl Iterator<Item = &Logged> {
        let founding = &self.scope.founding;
        let entries = self.entries.iter().map(|it| founding.fill(it));
        entries.filter(|it| it.leaf.stream == founding.policy() && it.accepted().is_some())
    }

    /// What has been accepted of an agent's keys and standing.
    pub fn about(&self, did: &Did) -> impl DoubleEndedIterator<Item = &Logged> + use<'_> {
        let streams = self
            .scope
            .ids
            .all(Subject::Standing(did))
            .unwrap_or_default();
        let own = move |it: &&Logged| streams.contains(&it.leaf.stream) && it.accepted().is_some();
        self.entries.iter().filter(own)
    }

    /// The same without the notes that only restate an entry of format 1 which the bundle has too.
    pub fn changes_of(&self, did: &Did) -> impl Iterator<Item = &Logged> + use<'_> {
        self.about(did).filter(|it| {
            it.standing()
                .is_none_or(|note| self.entry(note.cause).is_none())
        })
    }
}

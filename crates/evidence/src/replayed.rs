//! A bundle's entries, once they are known to be whole streams up to their ending.

use std::{
    borrow::Cow,
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use counterfoil_custody::{SessionFile, Sessions};
use counterfoil_rules::Observation;
use counterfoil_session::{CutOff, Exclusion, Said, World, authorisation::Spokesperson};
use counterfoil_statement::{Did, Entry, EntryIndex, Protocol, Subject, json};
use serde_json::Value;

use crate::{
    Ending, Logged, Refusal,
    disclosure::{Agents, Scope, named_by},
    entries::Entries,
    excerpt::Turn,
    founding::Founding,
    logged::check_chains,
    names::Names,
    narrative::acted_for,
    replay::{Replay, replay},
    streams::Streams,
};

pub(crate) struct ReplayedBundle {
    pub entries: Entries,
    pub scope: Scope,
    pub ending: Ending,
    /// The ending's request.
    pub cut_off: CutOff,
    /// As the cut-off left it.
    pub session: Arc<SessionFile>,
    pub replay: Replay,
    /// All who have been the ledger's operator.
    pub operators: HashSet<String>,
    pub names: Names,
    /// In the order of their first entries.
    pub officers: Vec<Officer>,
    take_ups: HashMap<EntryIndex, EntryIndex>,
}

fn replay_whole(
    entries: &Entries,
    founding: Founding,
    ids: Streams,
    (ending, cut_off): (&Ending, &CutOff),
) -> Result<(Scope, Replay), Refusal> {
    let own = entries
        .iter()
        .filter(|it| it.leaf.stream == cut_off.session);
    let named = named_by(own.map(|it| entries.load(it)))?;
    let scope = Scope::new(
        founding,
        ids,
        (cut_off.session, named),
        &Agents::of(cut_off),
    )?;
    for entry in entries.iter() {
        if !scope.holds(entry.leaf.stream) {
            return Err(Refusal::Foreign(entry.index));
        }
        if !entries.is_shown(entry) && scope.must_show(entry) && !scope.is_confidential(entry) {
            return Err(Refusal::Withheld(entry.index));
        }
        if entry.ruling.time_ms > ending.time_ms {
            return Err(Refusal::malformed(
                "the cut-off",
                format!("it is dated before entry {}", entry.index),
            ));
        }
    }

    let mut replay = replay(entries, &scope)?;
    // In a dispute nothing is kept from anyone.
    if let Some(withheld) = replay.seen.withheld.first()
        && replay
            .world
            .session(scope.session)
            .is_some_and(|it| it.is_disputed())
    {
        return Err(Refusal::Withheld(*withheld));
    }
    let given = Turn {
        erased: cut_off.erased.clone(),
        ..Turn::default()
    };
    let judge = || cut_off.judge(&replay.world, ending.time_ms);
    if !ending.is_logged()
        && let (Err(Exclusion::Refused(cause)), _) = replay.world.in_turn(given, judge)
    {
        let sentence = format!(
            "the manifest's request is to be refused with {} ({})",
            cause.code, cause.detail
        );
        replay.seen.disagreements.push(sentence);
    }
    let Agents { all, earlier, .. } = replay.world.asked();
    let unnamed = all.iter().filter(|did| !cut_off.agents.contains_key(did));
    if let Some(did) = unnamed.chain(earlier.difference(&scope.earlier)).next() {
        return Err(Refusal::AgentLeftOut(did.clone()));
    }
    Ok((scope, replay))
}

/// One who signed for a party in the session.
pub(crate) struct Officer {
    pub did: Did,
    pub parties: BTreeSet<Did>,
    /// What each authorisation that it showed calls it, with the first entry that carries that.
    pub authorised: Vec<(Spokesperson, EntryIndex)>,
}

fn officers(entries: &Entries, scope: &Scope) -> Vec<Officer> {
    let mut officers: Vec<Officer> = Vec::new();
    for entry in entries.iter().filter(|it| it.leaf.stream == scope.session) {
        let Some(party) = acted_for(&entry.ruling, Some(scope.parties())) else {
            continue;
        };
        let known = officers.iter().position(|it| it.did == entry.ruling.signer);
        let at = known.unwrap_or(officers.len());
        officers.extend(known.is_none().then(|| Officer {
            did: entry.ruling.signer.clone(),
            parties: BTreeSet::new(),
            authorised: Vec::new(),
        }));
        let (officer, shown) = (&mut officers[at], entries.load(entry).spokesperson());
        let new = shown.filter(|it| officer.authorised.iter().all(|(known, _)| known != it));
        officer.authorised.extend(new.map(|it| (it, entry.index)));
        officer.parties.insert(party.clone());
    }
    officers
}

impl ReplayedBundle {
    /// Disagreements with the rules are left in `replay`, for a verifier to weigh. The ledger must
    /// still be able to hand out what it recorded.
    pub fn new(
        entries: Entries,
        founding: Founding,
        ids: Streams,
        ending: Ending,
        names: Names,
    ) -> Result<Self, Refusal> {
        check_chains(entries.iter())?;
        let Observation::CutOff(cut_off) = ending.request.clone() else {
            return Err(Refusal::NoCutOff);
        };
        let (scope, replay) =
            entries.vouch(replay_whole(&entries, founding, ids, (&ending, &cut_off)))?;
        let mut bundle = Self {
            session: replay
                .world
                .session(scope.session)
                .ok_or(Refusal::NoCutOff)?,
            take_ups: entries
                .iter()
                .filter_map(|it| Some((it.ruling.taken_up?, it.index)))
                .collect(),
            operators: HashSet::new(),
            officers: officers(&entries, &scope),
            entries,
            scope,
            ending,
            cut_off,
            replay,
            names,
        };
        let operator =
            |logged: Cow<'_, Logged>| Some(logged.message()["operator"].as_str()?.to_owned());
        bundle.operators = bundle.policy_entries().filter_map(operator).collect();
        Ok(bundle)
    }

    pub fn origin(&self) -> &str {
        &self.replay.world.config().origin
    }

    pub fn in_session(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        let own = |entry: &&Entry| entry.leaf.stream == self.scope.session;
        self.entries.iter().filter(own)
    }

    pub fn entry(&self, index: EntryIndex) -> Option<&Entry> {
        self.entries.get(index)
    }

    pub fn load(&self, entry: &Entry) -> Cow<'_, Logged> {
        self.entries.load(entry)
    }

    /// The entry that took up the early message of entry `index`.
    pub fn take_up_of(&self, index: EntryIndex) -> Option<EntryIndex> {
        self.take_ups.get(&index).copied()
    }

    /// The messages that stand at the cut-off, each with its first deposit.
    pub fn standing(&self) -> impl DoubleEndedIterator<Item = (&Said, &Entry)> {
        let testimony = self.session.testimony.iter();
        testimony.filter_map(|said| Some((said, self.entry(said.entry)?)))
    }

    /// The commands and observations that were accepted.
    pub fn ledger_messages(&self) -> impl Iterator<Item = Cow<'_, Logged>> {
        let is_one = |it: &&Entry| it.ruling.accepted() && it.ruling.protocol == Protocol::Ledger;
        self.entries.iter().filter(is_one).map(|it| self.load(it))
    }

    /// The policy at the cut-off, as the genesis and the operator wrote it.
    pub fn policy(&self) -> Value {
        let members = self
            .policy_entries()
            .map(|it| Vec::from_iter(it.policy_members()));
        members.flatten().collect()
    }

    /// The members that the entries yield and that are not wording, so every release gives the
    /// same bytes: the DID documents, the policy and the record.
    pub fn derived(&self) -> impl Iterator<Item = (String, Vec<u8>)> {
        let documents = self.ledger_messages().filter_map(|logged| {
            let name = format!("documents/{}.json", logged.index);
            Some((name, json::canonical(&logged.document()?)))
        });
        let record = self.session.deal.record(&self.session);
        documents
            .chain([("policy.json".into(), json::canonical(&self.policy()))])
            .chain(record.map(|record| ("record.json".into(), json::canonical(&record))))
    }

    /// What has been accepted in the policy's stream.
    pub fn policy_entries(&self) -> impl Iterator<Item = Cow<'_, Logged>> {
        let founding = &self.scope.founding;
        let own = self
            .entries
            .iter()
            .filter(|it| it.leaf.stream == founding.policy());
        own.map(|it| founding.fill(self.load(it)))
            .filter(|it| it.accepted().is_some())
    }

    /// What has been accepted of an agent's keys and standing.
    pub fn about<'a>(
        &'a self,
        did: &Did,
    ) -> impl DoubleEndedIterator<Item = Cow<'a, Logged>> + use<'a> {
        let streams = self
            .scope
            .ids
            .all(Subject::Standing(did))
            .unwrap_or_default();
        let own = self
            .entries
            .iter()
            .filter(move |it| streams.contains(&it.leaf.stream));
        own.map(|it| self.load(it))
            .filter(|it| it.accepted().is_some())
    }

    /// The same without the notes that only restate an entry of format 1 which the bundle has too.
    pub fn changes_of<'a>(&'a self, did: &Did) -> impl Iterator<Item = Cow<'a, Logged>> + use<'a> {
        self.about(did).filter(|it| {
            it.standing()
                .is_none_or(|note| self.entry(note.cause).is_none())
        })
    }
}

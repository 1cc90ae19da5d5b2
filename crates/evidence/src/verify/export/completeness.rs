//! An export against what the ledger told others. Only a receipt can show that a whole session is
//! left out, and only a receipt or the tiles that a stream is cut short.

use std::collections::{HashMap, HashSet};

use counterfoil_rules::{Observation, profile};
use counterfoil_statement::{EntryIndex, StreamId};
use counterfoil_tlog::Hash;

use crate::{
    Doubt, Failure, Logged, Refusal, Verification, export::roster::Roster, verify::history::History,
};

/// Streams that the export holds whole, and its entries in them.
#[derive(Default)]
pub(super) struct HeldEntries {
    pub streams: Vec<StreamId>,
    entries: Vec<(EntryIndex, StreamId, Hash)>,
    /// The streams that its erasures took.
    erased: Vec<StreamId>,
}

impl HeldEntries {
    pub fn add(&mut self, logged: &Logged) {
        let entry = &logged.entry;
        if let Some(Observation::Erasure(erasure)) = logged.observation() {
            self.erased.extend(&erasure.streams);
        }
        self.entries
            .push((entry.index, entry.leaf.stream, entry.hash));
    }
}

/// It remembers only what the given receipts and tiles can be compared with.
pub(super) struct Completeness<'a> {
    history: History<'a>,
    has_tiles: bool,
    /// The streams that receipts name.
    named: HashSet<StreamId>,
    /// Those of them that an erasure in the export took.
    erased: HashSet<StreamId>,
    /// The export's leaf at each receipt's index.
    found: HashMap<EntryIndex, Option<Hash>>,
    /// How many entries the export has of each stream.
    lengths: HashMap<StreamId, u32>,
}

impl<'a> Completeness<'a> {
    pub fn new(history: History<'a>, has_tiles: bool) -> Self {
        let entries = || history.receipts.iter().map(|it| &it.entry);
        Self {
            named: entries().map(|it| it.leaf.stream).collect(),
            found: entries().map(|it| (it.index, None)).collect(),
            history,
            has_tiles,
            erased: HashSet::new(),
            lengths: HashMap::new(),
        }
    }

    pub fn hold_whole(&mut self, streams: &[StreamId]) {
        for stream in streams {
            if self.has_tiles || self.named.contains(stream) {
                self.lengths.entry(*stream).or_default();
            }
        }
    }

    pub fn add(&mut self, held: HeldEntries) {
        self.erased
            .extend(held.erased.iter().filter(|it| self.named.contains(*it)));
        self.hold_whole(&held.streams);
        for (index, stream, hash) in held.entries {
            self.lengths.entry(stream).and_modify(|length| *length += 1);
            self.found.entry(index).and_modify(|it| *it = Some(hash));
        }
    }

    pub fn compare(mut self, roster: &Roster<'_>, said: &mut Verification) -> Result<(), Failure> {
        let (scope, mut erased, mut unplaced) = (roster.scope, 0, 0);
        let leaf_at = |index| self.found[&index];
        let held = self.history.compare_receipts(leaf_at, said, |proven| {
            let (entry, index, ruling) = (&proven.entry, proven.entry.index, &proven.entry.ruling);
            let parties = proven.statement.as_ref().and_then(|it| it.session());
            let profile = profile(ruling.protocol);
            let is_move = profile.is_some_and(|it| it.moves.contains(&&*ruling.kind));
            let is_ours = match parties {
                Some(parties) => parties.parties().any(|did| roster.has(did)),
                // Without its statement, an arbiter's or an officer's could be of any session.
                None if !is_move => false,
                None => roster.has(ruling.author()) || roster.has(&ruling.signer),
            };
            let is_due = ruling.state.is_some() && scope.period.contains(&ruling.time_ms);
            match leaf_at(index) {
                Some(_) => {}
                None if !scope.ending.follows(entry) => {}
                None if self.erased.contains(&entry.leaf.stream) => erased += 1,
                None if is_due && is_ours || self.lengths.contains_key(&entry.leaf.stream) => {
                    return Err(Refusal::LeftOut(index));
                }
                None => unplaced += u64::from(is_due),
            }
            Ok(())
        })?;
        if let Some(lost) = self.history.lost.values().flatten().next() {
            let cause = "its log ended without it, and only a bundle shows a second deposit".into();
            return Err(Doubt::Receipt(lost.entry.index, cause).into());
        }
        if erased > 0 {
            said.check(format!(
                "{erased} of your receipts are of what the export shows to have been erased."
            ));
        }
        if unplaced > 0 {
            said.trust(format!(
                "That {unplaced} of your receipts are of other agents' sessions."
            ));
        }
        said.trust(match held {
            0 => "That no whole session or agent is left out: that is the ledger's signed word. Give the agents' receipts (--receipts).",
            _ => "That no whole session is left out for which you gave no receipt.",
        });

        let size = self.history.walk_tiles(|index, leaf, _| {
            // The export's own leaves are in this tree, so one more than those is one left out.
            if index <= scope.ending.last
                && let Some(left) = self.lengths.get_mut(&leaf.stream)
            {
                *left = left.checked_sub(1).ok_or(Refusal::LeftOut(index))?;
            }
            Ok(())
        })?;
        match size {
Some(size) => said.check(format!(
"The log's {size} public leaves extend the export's tree, and hold no other entry of its streams before the cut-off."
)),
None => said.trust("That no stream is cut short at its end. Give the log's tiles (--tiles)."),
}
        Ok(())
    }
}

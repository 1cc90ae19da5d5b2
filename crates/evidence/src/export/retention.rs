//! The holds and erasures in an export.
//!
//! An erased session may have had entries in the period, so every erasure since the period began
//! is listed, also one after its end. A hold is listed if it was in force at any time in the period.

use std::collections::{BTreeMap, HashMap, HashSet};

use counterfoil_custody::PlaceHold;
use counterfoil_rules::{Command, Observation};
use counterfoil_session::{Erased, time::format_ms};
use counterfoil_statement::{Did, EntryIndex, Ruling};
use serde_json::{Value, json};

use super::{
    scope::ExportScope,
    sheet::{Figure, Sheet},
    table::Table,
};
use crate::Logged;

pub(super) struct Retention<'a> {
    scope: &'a ExportScope,
    agents: HashSet<Did>,
    holds: BTreeMap<EntryIndex, (PlaceHold, Ruling)>,
    /// By the entries of the holds that they end.
    releases: HashMap<EntryIndex, Ruling>,
}

impl<'a> Retention<'a> {
    pub fn new(scope: &'a ExportScope, agents: &[Did]) -> Self {
        Self {
            scope,
            agents: agents.iter().cloned().collect(),
            holds: BTreeMap::new(),
            releases: HashMap::new(),
        }
    }

    pub fn is_concerned(&self, logged: &Logged) -> bool {
        let (period, ruling) = (&self.scope.period, &logged.ruling);

        let is_ours = |party| self.agents.contains(party);
        match (logged.command(), logged.observation()) {
            // The operator's hold is for no party.
            (Some(Command::Hold(_)), _) => {
                ruling.time_ms < period.end && ruling.author.as_ref().is_none_or(is_ours)
            }
            (Some(Command::ReleaseHold(_)), _) => ruling
                .refers
                .is_some_and(|hold| self.holds.contains_key(&hold)),
            // Whom it concerns is the ledger's word, since the evidence of that is erased.
            (_, Some(Observation::Erasure(it))) => it.is_main() && ruling.time_ms >= period.start,
            _ => false,
        }
    }

    pub fn take(&mut self, logged: &Logged, sheet: &mut Sheet) {
        let (index, ruling) = (logged.index, &logged.ruling);
        match (logged.command(), logged.observation()) {
            (Some(Command::Hold(hold)), _) => {
                self.holds.insert(index, (hold.clone(), ruling.clone()));
            }
            (Some(Command::ReleaseHold(_)), _) => {
                self.releases
                    .extend(ruling.refers.map(|hold| (hold, ruling.clone())));
            }
            (_, Some(Observation::Erasure(it))) => {
                let row = json!({
                    "erased_utc": format_ms(ruling.time_ms),
                    "entry": index,
                    "of": it.of,
                    "basis": it.basis,
                    "ground": it.ground,
                    "subject": it.subject,
                });
                sheet.row(Table::Erasures, row);
                sheet.add(Figure::Erased, (it.of == Erased::Session).into());
            }
            _ => {}
        }
    }

    pub fn hold_rows(&self) -> impl Iterator<Item = Value> {
        self.holds.iter().filter_map(|(index, (hold, placed))| {
            let released = self.releases.get(index);
            let row = json!({
                "placed_utc": format_ms(placed.time_ms),
                "entry": index,
                "ground": hold.ground,
                "party": placed.author,
                "signer": placed.signer,
                "released_utc": released.map(|it| format_ms(it.time_ms)),
                "released_by": released.map(|it| &it.signer),
                "session": hold.session,
            });
            let ended_before = released.is_some_and(|it| it.time_ms < self.scope.period.start);
            (!ended_before).then_some(row)
        })
    }
}

//! The holds and erasures in an export.
//!
//! An erased session may have had entries in the period, so every erasure since the period began
//! is listed, also one after its end. A hold is listed if it was in force at any time in the period.

use std::collections::{BTreeMap, HashSet};

use counterfoil_custody::{PlaceHold, organisation_id};
use counterfoil_governance::Whose;
use counterfoil_rules::{Command, Observation};
use counterfoil_session::{Erased, time::format_ms};
use counterfoil_statement::{Did, EntryIndex, Ruling, StreamId, Subject};
use serde_json::{Value, json};

use super::{
    scope::ExportScope,
    sheet::{Figure, Sheet},
    table::Table,
};
use crate::Logged;

struct Hold {
    order: PlaceHold,
    placed: Ruling,
    released: Option<Ruling>,
}

pub(super) struct Retention {
    /// The keyed hashes by which an erasure names these agents, or their organisation.
    names: HashSet<StreamId>,
    holds: BTreeMap<EntryIndex, Hold>,
}

impl Retention {
    pub fn new(scope: &ExportScope, agents: &[Did]) -> Self {
        let salt = &scope.config.salt;
        let mut names =
            HashSet::from_iter(agents.iter().map(|did| salt.stream(Subject::Agent(did))));
        if let Whose::Organisation(name) = &scope.request.of {
            names.insert(organisation_id(salt, name));
        }
        Self {
            names,
            holds: BTreeMap::new(),
        }
    }

    pub fn is_concerned(&self, scope: &ExportScope, logged: &Logged) -> bool {
        let (salt, ruling) = (&scope.config.salt, &logged.entry.ruling);
        let is_in = |subject| logged.entry.leaf.stream == salt.stream(subject);
        let is_ours = |party| self.names.contains(&salt.stream(Subject::Agent(party)));
        match (logged.command(), logged.observation()) {
            // The operator's hold is for no party.
            (Some(Command::Hold(it)), _) => {
                is_in(Subject::Holds(it.session))
                    && ruling.time_ms < scope.period.end
                    && ruling.author.as_ref().is_none_or(is_ours)
            }
            (Some(Command::ReleaseHold(_)), _) => ruling
                .refers
                .is_some_and(|hold| self.holds.contains_key(&hold)),
            (_, Some(Observation::Erasure(it))) => {
                is_in(Subject::Erasures)
                    && it.is_main()
                    && ruling.time_ms >= scope.period.start
                    && it.concerns.iter().any(|name| self.names.contains(name))
            }
            _ => false,
        }
    }

    pub fn take(&mut self, logged: &Logged, sheet: &mut Sheet) {
        let (index, ruling) = (logged.entry.index, &logged.entry.ruling);
        match (logged.command(), logged.observation()) {
            (Some(Command::Hold(order)), _) => {
                let (order, placed) = (order.clone(), ruling.clone());
                self.holds.insert(
                    index,
                    Hold {
                        order,
                        placed,
                        released: None,
                    },
                );
            }
            (Some(Command::ReleaseHold(_)), _) => {
                if let Some(hold) = ruling.refers.and_then(|hold| self.holds.get_mut(&hold)) {
                    hold.released = Some(ruling.clone());
                }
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

    pub fn hold_rows(&self, scope: &ExportScope) -> impl Iterator<Item = Value> {
        self.holds.iter().filter_map(|(index, hold)| {
            let released = hold.released.as_ref();
            released
                .is_none_or(|it| it.time_ms >= scope.period.start)
                .then(|| {
                    json!({
                                        "placed_utc": format_ms(hold.placed.time_ms),
                                        "entry": index,
                                        "ground": hold.order.ground,
                                        "party": hold.placed.author,
                                        "signer": hold.placed.signer,
                                        "released_utc": released.map(|it| format_ms(it.time_ms)),
                                        "released_by": released.map(|it| &it.signer),
                                        "session": hold.order.session,
                    })
                })
        })
    }
}

//! How the terms moved from one proposal to the next.

use std::collections::{BTreeMap, BTreeSet};

use counterfoil_session::Said;

use crate::{
    replayed::ReplayedBundle,
    text::{EXCERPT, Rows},
};

/// As many as fit across a printed page.
const COLUMNS: usize = 4;
/// Characters of a value in one of them.
const CELL: usize = 200;

pub(super) struct Cell {
    pub text: Option<String>,
    /// It differs from the proposal before.
    pub moved: bool,
}

pub(super) struct Table<'a> {
    /// Each with the noun for its message.
    pub proposals: Vec<(&'a Said, String)>,
    pub rows: Vec<(String, Vec<Cell>)>,
}

#[derive(Default)]
pub(super) struct Movement<'a> {
    pub tables: Vec<Table<'a>>,
    pub cut_short: bool,
}

pub(super) fn movement(bundle: &ReplayedBundle) -> Movement<'_> {
    let (mut movement, mut columns) = (Movement::default(), Vec::new());
    for (said, logged) in bundle.standing() {
        let line = logged.describe();
        if let Some(terms) = &line.terms {
            let Rows { rows, cut_short } = Rows::of(terms, EXCERPT, CELL);
            movement.cut_short |= cut_short;
            columns.push(((said, line.noun), BTreeMap::from_iter(rows)));
        }
    }
    let (proposals, values): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
    let mut proposals = proposals.into_iter();
    for first in (0..values.len()).step_by(COLUMNS) {
        let shown = first..values.len().min(first + COLUMNS);
        // With the proposal before, so that a term that has been dropped has a row.
        let compared = &values[first.saturating_sub(1)..shown.end];
        let names: BTreeSet<&String> = compared.iter().flat_map(BTreeMap::keys).collect();
        let row = |name: &String| {
            let cell = |at: usize| Cell {
                text: values[at].get(name).cloned(),
                moved: at > 0 && values[at].get(name) != values[at - 1].get(name),
            };
            (name.clone(), shown.clone().map(cell).collect::<Vec<_>>())
        };
        let mut rows: Vec<_> = names.into_iter().map(row).collect();
        rows.sort_by_key(|(_, cells)| !cells.iter().any(|cell| cell.moved));
        let proposals = proposals.by_ref().take(COLUMNS).collect();
        movement.tables.push(Table { proposals, rows });
    }
    movement
}

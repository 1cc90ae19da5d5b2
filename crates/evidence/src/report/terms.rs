//! How the terms moved from one proposal to the next.

use std::{
    cell,
    collections::{BTreeMap, BTreeSet},
};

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

/// A proposal with the noun for its message, and its terms by their names.
type Column<'a> = ((&'a Said, String), BTreeMap<String, String>);

pub(super) struct Movement<'a> {
    bundle: &'a ReplayedBundle,
    /// Known once the tables have been made.
    pub cut_short: cell::Cell<bool>,
}

impl<'a> Movement<'a> {
    pub fn of(bundle: &'a ReplayedBundle) -> Self {
        Self {
            bundle,
            cut_short: false.into(),
        }
    }

    fn columns(&self) -> impl Iterator<Item = Column<'a>> {
        self.bundle.standing().filter_map(|(said, entry)| {
            let line = self.bundle.load(entry).describe();
            let Rows { rows, cut_short } = Rows::of(&line.terms?, EXCERPT, CELL);
            self.cut_short.update(|was| was || cut_short);
            Some(((said, line.noun), BTreeMap::from_iter(rows)))
        })
    }

    pub fn is_empty(&self) -> bool {
        self.columns().next().is_none()
    }

    pub fn tables(&self) -> impl Iterator<Item = Table<'a>> {
        let (mut columns, mut before) = (self.columns(), None);
        std::iter::from_fn(move || {
            let (proposals, shown): (Vec<_>, Vec<_>) = columns.by_ref().take(COLUMNS).unzip();
            // With the proposal before, so that a term that has been dropped has a row.
            let mut values = Vec::from_iter(before.take().into_iter().chain(shown));
            let names: BTreeSet<&String> = values.iter().flat_map(BTreeMap::keys).collect();
            let row = |name: &String| {
                let cell = |at: usize| Cell {
                    text: values[at].get(name).cloned(),
                    moved: at > 0 && values[at].get(name) != values[at - 1].get(name),
                };
                (
                    name.clone(),
                    Vec::from_iter((values.len() - proposals.len()..values.len()).map(cell)),
                )
            };
            let mut rows: Vec<_> = names.into_iter().map(row).collect();
            rows.sort_by_key(|(_, cells)| !cells.iter().any(|cell| cell.moved));
            before = values.pop();
            (!proposals.is_empty()).then_some(Table { proposals, rows })
        })
    }
}

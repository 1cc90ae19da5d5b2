//! The tables and figures so far. Each part gives a [`Sheet`] on any core, and the [`Totals`]
//! takes them in order, keeping only sums and a few examples.

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use counterfoil_session::time::format_ms;
use serde_json::{Value, json};
use strum::VariantArray;

use super::{
    events::Kind,
    report,
    roster::Roster,
    sheet::{Figure, Sheet},
    table::Table,
};
use crate::{NO_FRESH_CUT_OFF, manifest::Hashing};

/// Tables go to `W` as they grow: a temporary file for the writer, and nowhere for a verifier.
pub(crate) struct Totals<W> {
    pub sums: Sheet,
    tables: BTreeMap<Table, [Hashing<W>; 2]>,
}

/// The members that a renderer words.
pub(crate) struct Wording<W> {
    /// By their members' names.
    pub tables: Vec<(String, Hashing<W>)>,
    pub summary: String,
    pub report: String,
}

impl<W: Write> Totals<W> {
    pub fn new(mut file: impl FnMut(&str) -> W) -> io::Result<Self> {
        let mut tables = BTreeMap::new();
        for &table in Table::VARIANTS {
            let mut files = table.files().map(|name| Hashing::new(file(&name)));
            files[0].write_all(&table.heading())?;
            tables.insert(table, files);
        }
        let sums = Sheet::default();
        Ok(Self { sums, tables })
    }

    /// Takes what `sheet` has so far, so that the rows of a large part do not pile up in it.
    pub fn drain(&mut self, sheet: &mut Sheet) -> io::Result<()> {
        self.add(std::mem::take(sheet))
    }

    pub fn add(&mut self, mut sheet: Sheet) -> io::Result<()> {
        for (table, files) in &mut self.tables {
            let rows = sheet.rows.remove(table).unwrap_or_default();
            for (file, rows) in files.iter_mut().zip(rows) {
                file.write_all(&rows)?;
            }
        }
        self.sums.absorb(sheet);
        Ok(())
    }

    pub fn close(mut self, roster: &Roster<'_>, checkpoint: &str) -> io::Result<Wording<W>> {
        let mut outcomes = BTreeMap::new();
        for (figure, count) in &self.sums.figures {
            if let Figure::Outcome(version, column) = figure {
                let row = outcomes.entry(version).or_insert_with(|| match version {
                    Some((name, version, role)) => {
                        json!({"system": name, "version": version, "role": role})
                    }
                    None => json!({"system": null, "version": null, "role": null}),
                });
                row[column] = json!(count);
            }
        }
        let (mut last, mut printed) = (Sheet::default(), BTreeMap::<Table, Vec<Value>>::new());
        let outcomes = outcomes.into_values().map(|row| (Table::Outcomes, row));
        for (table, row) in outcomes.chain(roster.rows()) {
            let kept = printed.entry(table).or_default();
            kept.extend((kept.len() < report::ROWS).then(|| row.clone()));
            last.row(table, row);
        }
        self.add(last)?;

        let mut summary = self.summary(roster);
        summary.sort_all_objects();
        let report = report::Report {
            scope: roster.scope,
            roster,
            sums: &self.sums,
            printed: &printed,
            checkpoint,
        };
        let named = |(table, files): (Table, [Hashing<W>; 2])| table.files().into_iter().zip(files);
        Ok(Wording {
            report: report.to_string(),
            summary: format!("{summary:#}\n"),
            tables: self.tables.into_iter().flat_map(named).collect(),
        })
    }

    fn summary(&self, roster: &Roster<'_>) -> Value {
        let (scope, figure) = (roster.scope, |figure| self.sums.figure(figure));
        let events = Kind::ALL.iter().map(|&kind| {
            let [all, own] = [Figure::Events(kind), Figure::OwnEvents(kind)].map(figure);
            (kind.to_string(), json!({"all": all, "own": own}))
        });
        let states = self.sums.session_groups().map(|(group, sessions)| {
            let mut row = json!(group);
            row["sessions"] = sessions.into();
            row
        });
        let findings = self.sums.figures.iter().filter_map(|it| match it {
            (Figure::Findings(code), count) => Some((code, count)),
            _ => None,
        });
        let mut summary = json!({
            "origin": scope.config.origin,
            "request": scope.request,
            "entry": scope.ending.entry.as_ref().map(|it| it.index),
            "made_utc": format_ms(scope.ending.time_ms),
            "agents": roster.len(),
            "sessions": self.sums.sessions(),
            "sessions_superseded": figure(Figure::Superseded),
            "entries": figure(Figure::Entries),
            "statements_withheld": figure(Figure::Withheld),
            "handshake_steps": figure(Figure::Rows(Table::Handshakes)),
            "incidents": figure(Figure::Rows(Table::Incidents)),
            "holds": figure(Figure::Rows(Table::Holds)),
            "sessions_erased": figure(Figure::Erased),
            "states": Vec::from_iter(states),
            "events": BTreeMap::from_iter(events),
            "findings": BTreeMap::from_iter(findings),
        });
        if !scope.ending.is_logged() {
            summary["no_fresh_cut_off"] = NO_FRESH_CUT_OFF.into();
        }
        summary
    }
}

//! The tables and figures so far. Each part gives a [`Sheet`] on any core, and the [`Account`]
//! takes them in order, keeping only sums and a few examples.

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use counterfoil_protocols::time::format_ms;
use serde_json::{Value, json};

use super::{
    events::Kind,
    frame::Frame,
    report,
    roster::Roster,
    sheet::{OUTCOMES, Sheet},
    table::Table,
};
use crate::manifest::Hashing;

/// Tables go to `W` as they grow: a temporary file for the writer, and nowhere for a verifier.
pub(crate) struct Account<W> {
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

impl<W: Write> Account<W> {
    pub fn new(file: impl Fn() -> W) -> io::Result<Self> {
        let mut tables = BTreeMap::new();
        for table in Table::ALL {
            let mut files = [Hashing::new(file()), Hashing::new(file())];
            files[0].write_all(&table.heading())?;
            tables.insert(table, files);
        }
        Ok(Self {
            sums: Sheet::default(),
            tables,
        })
    }

    pub fn add(&mut self, mut sheet: Sheet) -> io::Result<()> {
        for (table, files) in &mut self.tables {
            for (file, rows) in files
                .iter_mut()
                .zip(sheet.rows.remove(table).unwrap_or_default())
            {
                file.write_all(&rows)?;
            }
        }
        self.sums.absorb(sheet);
        Ok(())
    }

    pub fn close(
        mut self,
        frame: &Frame,
        roster: &Roster,
        checkpoint: &str,
    ) -> io::Result<Wording<W>> {
        let mut last = Sheet::default();
        for (version, figures) in &self.sums.outcomes {
            let mut row = json!({
                "system": version.as_ref().map(|it| &it.0),
                "version": version.as_ref().map(|it| &it.1),
                "role": version.as_ref().map(|it| it.2),
            });
            for (column, figure) in OUTCOMES.into_iter().zip(figures) {
                row[column] = json!(figure);
            }
            last.row(Table::Outcomes, row);
        }
        roster.tabulate(frame, &mut last);
        self.add(last)?;

        let mut summary = self.summary(frame, roster);
        summary.sort_all_objects();
        let report = report::render(frame, roster, &self.sums, checkpoint);
        let named = |(table, files): (Table, [Hashing<W>; 2])| table.files().into_iter().zip(files);
        Ok(Wording {
            tables: self.tables.into_iter().flat_map(named).collect(),
            summary: format!("{summary:#}\n"),
            report,
        })
    }

    fn summary(&self, frame: &Frame, roster: &Roster) -> Value {
        let sums = &self.sums;
        let count = |kind: &Kind| {
            (
                kind.to_string(),
                sums.events.get(kind).copied().unwrap_or_default(),
            )
        };
        let state = |((protocol, state), sessions)| json!({"protocol": protocol, "state": state, "sessions": sessions});
        let states = sums
            .states
            .iter()
            .map(|(key, count)| state((key.clone(), count)));
        json!({
            "origin": frame.charter.origin,
            "request": frame.request,
            "entry": frame.entry.index,
            "made_utc": format_ms(frame.entry.ruling.time_ms),
            "agents": roster.len(),
            "sessions": sums.sessions(),
            "entries": sums.entries,
            "statements_withheld": sums.withheld,
            "handshake_steps": sums.handshake_steps,
            "incidents": roster.incidents(frame).count(),
            "holds": roster.retention.holds(frame).count(),
            "sessions_erased": sums.erased,
            "states": Vec::from_iter(states),
            "events": BTreeMap::from_iter(Kind::ALL.iter().map(count)),
            "findings": sums.findings,
        })
    }
}

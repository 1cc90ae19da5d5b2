//! Columns of text, aligned by the width at which a terminal shows them.

use console::measure_text_width;
use counterfoil_statement::Finding;

use crate::output::{self, Tone};

pub struct Cell(String);

impl<T: ToString> From<T> for Cell {
    fn from(text: T) -> Self {
        Tone::Plain.cell(text)
    }
}

impl Tone {
    pub fn cell(self, text: impl ToString) -> Cell {
        Cell(self.paint(&text.to_string()))
    }
}

/// Prints a row for each item, whose columns `fill` gives. No items print nothing.
pub fn list<T>(items: impl IntoIterator<Item = T>, fill: impl Fn(&mut Table, T)) {
    let mut table = Table { rows: vec![vec![]] };
    for item in items {
        fill(table.row([]), item);
    }
    if table.rows.len() > 1 {
        table.print();
    }
}

/// What stands in a cell that has no value.
pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

/// A row's last cell takes what room it needs, so a short row can hold a long remark.
#[derive(Default)]
pub struct Table {
    rows: Vec<Vec<Cell>>,
}

impl Table {
    /// The next cell of a row in a [`list`]. The first row gives the headings.
    pub fn column(&mut self, heading: &str, value: impl Into<Cell>) -> &mut Self {
        let last = self.rows.len() - 1;
        if last == 1 {
            self.rows[0].push(Tone::Faint.cell(heading));
        }
        self.rows[last].push(value.into());
        self
    }

    /// A row that says more of the one above it.
    pub fn remark(&mut self, text: impl Into<Cell>) -> &mut Self {
        self.row(["".into(), text.into()])
    }

    pub fn findings(&mut self, findings: &[Finding]) {
        for Finding { code, detail, .. } in findings {
            self.remark(Tone::Doubtful.cell(format!("{code}: {detail}")));
        }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) -> &mut Self {
        self.rows.push(cells.into_iter().collect());
        self
    }

    /// A row of a table without headings, which lists the members of one thing.
    pub fn field(&mut self, name: &str, value: impl Into<Cell>) -> &mut Self {
        self.row([Tone::Faint.cell(name), value.into()])
    }

    pub fn print(&self) {
        self.lines().for_each(|line| output::painted(&line));
    }

    fn lines(&self) -> impl Iterator<Item = String> {
        let mut widths = vec![0; self.rows.iter().map(Vec::len).max().unwrap_or(0)];
        for row in &self.rows {
            let padded = &row[..row.len().saturating_sub(1)];
            for (width, Cell(text)) in widths.iter_mut().zip(padded) {
                *width = measure_text_width(text).max(*width);
            }
        }
        self.rows.iter().map(move |row| {
            let padded = row.iter().zip(&widths).map(|(Cell(text), width)| {
                let room = width.saturating_sub(measure_text_width(text));
                format!("{text}{}", " ".repeat(room + 2))
            });
            padded.collect::<String>().trim_end().to_owned()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_align_by_shown_width_and_a_remark_widens_none() {
        let mut table = Table::default();
        table.row(["株式", "a", "x"].map(Cell::from));
        table.row(["", "a long remark"].map(Cell::from));
        table.row(["b", "cc", "y"].map(Cell::from));
        let lines: Vec<_> = table.lines().collect();
        assert_eq!(lines, ["株式  a   x", "      a long remark", "b     cc  y"]);
    }
}

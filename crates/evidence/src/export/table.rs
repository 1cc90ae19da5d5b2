//! The tables, each as JSON lines for programs and as CSV (RFC 4180) for a spreadsheet.

use itertools::Itertools;
use serde_json::Value;

use crate::text::{clock, visible};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Table {
    Sessions,
    Events,
    Handshakes,
    Outcomes,
    Incidents,
    Systems,
    Holds,
    Erasures,
}

impl Table {
    fn columns(self) -> impl Iterator<Item = &'static str> {
        let names = match self {
            Self::Sessions => {
                "opened_utc last_utc protocol id state initiator initiator_system initiator_version \
                 responder responder_system responder_version unheard entries refused alerts \
                 thresholds_crossed approvals went_on_unapproved disputed currency total_minor session \
                 phase last_refused price price_label outcome initiator_name initiator_name_source \
                 responder_name responder_name_source"
            }
            Self::Events => {
                "time_utc entry topic event detail agent own attribution alert type signer \
                 session_id session quotation findings agent_name agent_name_source signer_name \
                 signer_name_source"
            }
            Self::Handshakes => {
                "time_utc entry step verdict wire classification versions capabilities dropped \
                 findings alert initiator responder signer nonce signed_utc policy_entry \
                 session_id session"
            }
            Self::Outcomes => {
                "system version role sessions agreed not_agreed open disputed at_fault \
                 refused_statements went_on_unapproved"
            }
            Self::Incidents => {
                "id status class days aware_utc linked_utc deadline_utc reported_utc recipient \
                 complete stated_utc entry agent sessions completed_utc \
                 agent_name agent_name_source"
            }
            Self::Systems => {
                "declared_utc entry agent system version role high_risk signer agent_name \
                 agent_name_source"
            }
            Self::Holds => {
                "placed_utc entry ground party signer released_utc released_by session \
                 signer_name signer_name_source"
            }
            Self::Erasures => "erased_utc entry of basis ground subject",
        };
        names.split_ascii_whitespace()
    }

    pub fn files(self) -> [String; 2] {
        ["csv", "jsonl"].map(|ending| format!("{self}.{ending}"))
    }

    /// Without the byte order mark, Excel reads UTF-8 as the local code page.
    pub fn heading(self) -> Vec<u8> {
        let mut bytes = "\u{feff}".as_bytes().to_vec();
        write_record(&mut bytes, self.columns().map(str::to_owned));
        bytes
    }

    /// Appends `row`, an object with this table's columns, to both files.
    pub fn write(self, row: Value, [csv, jsonl]: &mut [Vec<u8>; 2]) {
        debug_assert!(self.columns().all(|column| row.get(column).is_some()));
        write_record(csv, self.columns().map(|column| cell(column, &row[column])));
        write_line(jsonl, row);
    }
}

/// Sorted, so that the bytes do not depend on how `serde_json` was built.
fn write_line(bytes: &mut Vec<u8>, mut value: Value) {
    value.sort_all_objects();
    serde_json::to_writer(&mut *bytes, &value).expect("writing to memory cannot fail");
    bytes.push(b'\n');
}

fn write_record(bytes: &mut Vec<u8>, cells: impl Iterator<Item = String>) {
    let mut writer = csv::WriterBuilder::new()
        .terminator(csv::Terminator::CRLF)
        .buffer_capacity(1024)
        .from_writer(bytes);
    writer
        .write_record(cells)
        .expect("writing to memory cannot fail");
}

fn cell(column: &str, value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Bool(yes) => if *yes { "yes" } else { "no" }.into(),
        // A spreadsheet takes a time for one only if it has no `T` and no zone.
        Value::String(time) if column.ends_with("_utc") => {
            let time_ms = counterfoil_session::time::parse_ms(time);
            time_ms.map_or_else(|| as_text(time), |ms| clock(ms).replace(" UTC", ""))
        }
        Value::String(text) => as_text(text),
        Value::Array(items) => as_text(&items.iter().filter_map(Value::as_str).join(" ")),
        number => number.to_string(),
    }
}

fn could_be_formula(text: &str) -> bool {
    let start = text.trim_start_matches([' ', '"', '\u{a0}', '\u{3000}']);
    start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}

/// A spreadsheet would turn the version `1.10` into 1.1, the id `007` into 7, and `MAR-1` into a date.
fn could_be_converted(text: &str) -> bool {
    const WORDS: &str = "e t z am pm true false jan feb mar apr may jun jul aug sep sept oct nov dec \
        january february march april june july august september october november december";
    let text = text.to_ascii_lowercase();
    let has_value =
        text.contains(|c: char| c.is_ascii_digit()) || text == "true" || text == "false";
    let mut words = text.split(|c: char| !c.is_ascii_alphabetic());
    has_value && words.all(|word| word.is_empty() || WORDS.split(' ').contains(&word))
}

/// An apostrophe keeps text from being run or converted. Where the list separator is a semicolon,
/// a spreadsheet starts a new cell at one, whatever the quotes, so each such piece is guarded too.
fn as_text(text: &str) -> String {
    let text = visible(text).replace(['\t', '\n'], " ");
    let guard = |(at, piece): (usize, &str)| {
        let is_first = at == 0 && (piece.starts_with('\'') || could_be_converted(&text));
        match is_first || could_be_formula(piece) {
            true => format!("'{piece}"),
            false => piece.to_owned(),
        }
    };
    text.split(';').enumerate().map(guard).join(";")
}

#[cfg(test)]
mod tests {
    use super::as_text;

    #[test]
    fn a_spreadsheet_neither_runs_nor_converts_text() {
        let cases = [
            ("=1+1", "'=1+1"),
            (" \t@SUM(A1)", "'  @SUM(A1)"),
            ("\r-2+3", "[U+000D]-2+3"),
            ("a\n+1", "a +1"),
            ("a;=1+1;b", "a;'=1+1;b"),
            ("1.10", "'1.10"),
            ("007", "'007"),
            ("12e5", "'12e5"),
            ("MAR-1", "'MAR-1"),
            ("TRUE", "'TRUE"),
            ("'quoted", "''quoted"),
            ("renewal-7", "renewal-7"),
            ("Müller, \"株式\"", "Müller, \"株式\""),
        ];
        for (text, cell) in cases {
            assert_eq!(as_text(text), cell);
        }
    }
}

//! Other people's text and JSON, made fit to read. The template escapes it for HTML.

use counterfoil_governance::Policy;
use counterfoil_session::Line;
use counterfoil_statement::{Digest, json};
use itertools::Itertools;
use serde_json::Value;

/// Characters of one message in the appendix. With it, no party can swell a report past the limits.
pub(crate) const EXCERPT: usize = 12_000;
/// More than the terms in one statement can come to.
pub(crate) const WHOLE: usize = 1_000_000;
/// Characters of a name, or of a value in a sentence or a table of many columns.
const BRIEF: usize = 300;
/// What a row costs beside its text.
const ROW: usize = 20;

pub(crate) fn clock(time_ms: i64) -> String {
    Line::clock(time_ms)
}

/// Listed here, since a library's tables grow with Unicode. `›` joins the parts of a name.
fn could_mislead(c: char) -> bool {
    matches!(c,
        '\0'..='\u{8}' | '\u{b}'..='\u{1f}' | '\u{7f}'..='\u{9f}' | '\u{ad}' | '\u{61c}' | '\u{200b}'
        | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}'
        | '\u{e0000}'..='\u{e007f}' | '›')
}

/// Spells out what is invisible or would reorder its line, and cuts the text after `limit` characters.
fn clip(text: &str, limit: usize) -> String {
    let (mut shown, mut chars) = (String::new(), text.chars());
    for c in chars.by_ref().take(limit) {
        if could_mislead(c) {
            shown += &format!("[U+{:04X}]", u32::from(c));
        } else {
            shown.push(c);
        }
    }
    if chars.next().is_some() {
        // Two long texts that differ only later must not look alike.
        let digest = Digest::of_bytes(text.as_bytes());
        shown += &format!("… [cut short; SHA-256 {digest}]");
    }
    shown
}

/// What someone wrote at length, up to what a spreadsheet's cell holds, with what could mislead spelled out.
pub(crate) fn visible(text: &str) -> String {
    clip(text, EXCERPT)
}

pub(crate) fn plain(text: &str) -> String {
    clip(text, BRIEF)
}

/// So that it cannot close the quotation marks around it.
pub(crate) fn quotable(text: &str) -> String {
    text.replace(['"', '“', '”'], "'")
}

pub(crate) fn canonical(value: &Value) -> String {
    String::from_utf8_lossy(&json::canonical(value)).into_owned()
}

fn is_compound(value: &Value) -> bool {
    value.is_object() || value.is_array()
}

fn written(value: &Value, limit: usize) -> String {
    match value {
        Value::String(text) if !text.is_empty() => clip(text, limit),
        Value::Array(items) if !items.is_empty() && !items.iter().any(is_compound) => {
            clip(&items.iter().map(canonical).join(", "), limit)
        }
        Value::Array(items) if items.is_empty() => "(none)".into(),
        Value::Object(members) if members.is_empty() => "(none)".into(),
        other => clip(&canonical(other), limit),
    }
}

/// A line of a checkpoint: 1 is its size, and 2 its root.
pub(crate) fn line_of(checkpoint: &str, at: usize) -> String {
    plain(checkpoint.lines().nth(at).unwrap_or_default())
}

pub(crate) fn capitalised(text: &str) -> String {
    let mut text = text.to_owned();
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    text
}

/// A JSON value as rows of a name and a value, with members in the order of their names.
#[derive(Default)]
pub(crate) struct Rows {
    pub rows: Vec<(String, String)>,
    /// Some rows are left out.
    pub cut_short: bool,
}

impl Rows {
    /// `room` is the most characters of all rows, and `widest` of one value.
    pub fn of(value: &Value, mut room: usize, widest: usize) -> Self {
        let mut rows = Self::default();
        rows.add("", value, &mut room, widest);
        rows
    }

    pub fn of_policy(members: &Value) -> Self {
        let facts = Policy::in_words(members).into_iter();
        Self {
            rows: facts.map(|it| (it.label, visible(&it.text))).collect(),
            cut_short: false,
        }
    }

    fn add(&mut self, name: &str, value: &Value, room: &mut usize, widest: usize) {
        let within = |part: String| match name {
            "" => part,
            _ => format!("{name} › {part}"),
        };
        match value {
            _ if *room == 0 => self.cut_short = true,
            Value::Object(members) if !members.is_empty() || name.is_empty() => {
                for (part, member) in members.iter().sorted_by_key(|(part, _)| *part) {
                    let name = within(written(&part.as_str().into(), BRIEF));
                    self.add(&name, member, room, widest);
                }
            }
            Value::Array(items) if items.iter().any(is_compound) => {
                for (at, item) in (1..).zip(items) {
                    self.add(&within(format!("{at}")), item, room, widest);
                }
            }
            _ => {
                let text = written(value, widest.min(BRIEF.max(*room)));
                *room = room.saturating_sub(name.len() + text.len() + ROW);
                self.rows.push((name.into(), text));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn text_cannot_reorder_its_line_or_pose_as_another_member() {
        let rows = Rows::of(
            &json!({"a › b": "1\u{202e}00", "a": {"b": [1, 2]}}),
            EXCERPT,
            EXCERPT,
        )
        .rows;
        let expected = [("a › b", "1, 2"), ("a [U+203A] b", "1[U+202E]00")];
        assert_eq!(
            rows,
            expected.map(|(name, value)| (name.into(), value.into()))
        );
    }

    #[test]
    fn a_huge_message_is_cut_short_and_says_so() {
        let rows = Rows::of(
            &json!({"items": vec![json!({"n": "<".repeat(100)}); 2_000]}),
            EXCERPT,
            EXCERPT,
        );
        assert!(rows.cut_short && rows.rows.len() < 100);
    }
}

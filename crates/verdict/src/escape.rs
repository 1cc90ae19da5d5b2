//! No text from a file can move a cursor, forge a line or reorder what stands beside it.

use std::fmt::Write;

/// Escapes as JSON does, so that a line of JSON keeps its value.
pub fn plain(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let steers = matches!(
            c,
            '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
        );
        if c.is_control() || steers {
            let _ = write!(shown, "\\u{:04x}", c as u32);
        } else {
            shown.push(c);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::plain;

    const UNRULY: &str = "Müller 株式\u{1b}[2J\n\u{9b}\u{7f}\u{202e}\u{2066}";

    #[test]
    fn control_and_bidi_characters_are_escaped_and_letters_kept() {
        let shown = r"Müller 株式\u001b[2J\u000a\u009b\u007f\u202e\u2066";
        assert_eq!(plain(UNRULY), shown);
    }

    #[test]
    fn json_keeps_its_value() {
        let value = json!({UNRULY: [UNRULY, "\\\u{202e}"]});
        let read: Value = serde_json::from_str(&plain(&value.to_string())).unwrap();
        assert_eq!(read, value);
    }
}

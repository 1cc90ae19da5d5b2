//! The ledger's key, as people paste it or save it.

use anyhow::{Result, bail, ensure};
use counterfoil_tlog::LogKey;

use crate::given::text;

/// What a mail, a chat or a word processor puts around a key, and none of which is in one.
fn is_wrapping(c: char) -> bool {
    "\"'`<>“”„‘’«»,;".contains(c)
}

fn is_invisible(c: char) -> bool {
    matches!(
        c,
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}'
    )
}

/// One vkey, even if quoted or broken over lines, or several, each on its line.
///
/// Never a key among other text: that could be the notice or the report that came with the evidence.
/// No error quotes the file, which may be a private key chosen by mistake.
pub fn log_keys(name: &str, bytes: &[u8]) -> Result<Vec<LogKey>> {
    let kind = match bytes {
        [b'P', b'K', 3, 4, ..] => Some("a zip or a Word document"),
        _ if bytes.starts_with(b"%PDF") => Some("a PDF"),
        _ if bytes.starts_with(b"{\\rtf") => Some("formatted text (RTF)"),
        _ => None,
    };
    if let Some(kind) = kind {
        bail!("{name} is {kind}, and the ledger's key is one line of plain text");
    }
    let text = text(name, bytes)?.replace(is_invisible, "");
    let text = text.trim();
    ensure!(
        !text.starts_with('{') && !text.contains("-----BEGIN"),
        "{name} is JSON or PEM, and the ledger's key is one line, as in the operator's log.vkey"
    );
    let read = |text: &str| {
        let joined = text.replace(char::is_whitespace, "");
        let bare = joined.trim_end_matches('.').trim_matches(is_wrapping);
        bare.parse::<LogKey>()
    };
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    match (lines.map(read).collect::<Result<Vec<_>, _>>(), read(text)) {
        (Ok(keys), _) if !keys.is_empty() => Ok(keys),
        (_, Ok(key)) => Ok(vec![key]),
        _ if text.matches('+').count() < 2 => bail!(
            "{name} does not hold a ledger's key, which is one line such as ledger.example+1a2b3c4d+AbCd…"
        ),
        (_, Err(why)) => bail!(
            "{name} does not hold a ledger's key: give the whole key and nothing else ({why})"
        ),
    }
}

#[cfg(test)]
mod tests {
    use counterfoil_tlog::LogSigner;

    use super::*;

    fn key(seed: u8) -> LogKey {
        let signer = LogSigner::new("ledger.example/deals", [seed; 32]);
        signer.unwrap().verifier()
    }

    #[test]
    fn a_key_is_read_however_it_was_carried() {
        let vkey = key(1).to_string();
        let (start, end) = vkey.split_at(40);
        let utf16 = format!("\u{feff}{vkey}\r\n");
        let saved = [
            utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            format!("“{vkey}”.").into_bytes(),
            format!("  {start}\r\n  {end}\r\n").into_bytes(),
            format!("`{start}\u{200b}{end}`\u{a0}").into_bytes(),
        ];
        for bytes in saved {
            assert_eq!(log_keys("it", &bytes).unwrap(), [key(1)]);
        }
        let both = format!("{vkey}\n\n{}\n", key(2));
        assert_eq!(log_keys("it", both.as_bytes()).unwrap(), [key(1), key(2)]);
    }

    #[test]
    fn a_key_is_never_picked_out_of_other_text() {
        let vkey = key(1).to_string();
        for text in [
            format!("The key is\n{vkey}\n"),
            format!("<p>{vkey}</p>"),
            format!("{{\"vkey\": \"{vkey}\"}}"),
            vkey[..vkey.len() - 4].into(),
            String::new(),
        ] {
            let error = log_keys("it", text.as_bytes()).unwrap_err().to_string();
            assert!(!error.contains(&vkey[30..]), "{error}");
        }
    }
}

//! What a person typed, and whether a text holds it: in any case, with or without accents, and
//! whatever punctuation or spaces the text has between its letters.

use counterfoil_registry::words;
use counterfoil_statement::{Did, SessionKey};

/// One bit of [`Found`] each.
const MOST_WORDS: usize = 16;
/// A shorter word would be found in keys by chance.
const SHORTEST_IN_KEY: usize = 6;

/// Which of the words a text holds, a bit each.
pub(super) type Found = u16;

/// The default has none, so everything holds them all.
#[derive(Debug, Clone, Default)]
pub struct Words(Vec<String>);

/// Only its letters and digits, in lower case.
fn folded(text: &str) -> String {
    if text.is_ascii() {
        let kept = text.chars().filter(char::is_ascii_alphanumeric);
        return kept.map(|it| it.to_ascii_lowercase()).collect();
    }
    let mut folded = String::new();
    // By way of capitals, since ß has SS for one, and ς shares one with σ.
    for letter in words(text).concat().to_uppercase().chars() {
        // Unicode does not split these into a letter and an accent.
        match letter {
            'Æ' => folded.push_str("ae"),
            'Œ' => folded.push_str("oe"),
            'Ø' => folded.push('o'),
            'Ł' => folded.push('l'),
            'Đ' | 'Ð' => folded.push('d'),
            'Ħ' => folded.push('h'),
            _ => folded.extend(letter.to_lowercase()),
        }
    }
    folded
}

/// Without the `did:<method>:` that all of a kind share.
fn past_method(text: &str) -> &str {
    let is_did = (text.get(..4)).is_some_and(|it| it.eq_ignore_ascii_case("did:"));
    text.splitn(3, ':')
        .nth(2)
        .filter(|_| is_did)
        .unwrap_or(text)
}

impl Words {
    /// The error is a sentence for whoever typed it.
    pub fn new(typed: &str) -> Result<Self, String> {
        // A shortened DID, as lists show it, is then two words.
        let parts = typed.split(|it: char| it.is_whitespace() || it == '…');
        let words = parts.map(|it| folded(past_method(it)));
        let words = Vec::from_iter(words.filter(|it| !it.is_empty()));
        match words.len() {
            0 if !typed.trim().is_empty() => Err("a search needs a letter or a digit".into()),
            ..=MOST_WORDS => Ok(Self(words)),
            count => Err(format!(
                "a search may have {MOST_WORDS} words, and this has {count}"
            )),
        }
    }

    pub(super) fn are_all(&self, found: Found) -> bool {
        found.count_ones() as usize == self.0.len()
    }

    fn those(&self, is_held: impl Fn(&str) -> bool) -> Found {
        let held = self.0.iter().enumerate().filter(|(_, word)| is_held(word));
        held.fold(0, |found, (place, _)| found | 1 << place)
    }

    pub(super) fn in_texts<'a>(&self, texts: impl IntoIterator<Item = &'a String>) -> Found {
        let texts = Vec::from_iter(texts.into_iter().map(|it| folded(it)));
        self.those(|word| texts.iter().any(|text| text.contains(word)))
    }

    pub(super) fn in_did(&self, did: &Did) -> Found {
        let text = folded(past_method(did.as_str()));
        let shortest = if did.is_key() { SHORTEST_IN_KEY } else { 0 };
        self.those(|word| word.len() >= shortest && text.contains(word))
    }

    pub(super) fn starting(&self, key: SessionKey) -> Found {
        let text = key.to_string();
        self.those(|word| word.len() >= SHORTEST_IN_KEY && text.starts_with(word))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finds(typed: &str, text: &str) -> bool {
        let words = Words::new(typed).unwrap();
        words.are_all(words.in_texts([&text.to_owned()]))
    }

    #[test]
    fn case_accents_punctuation_and_order_do_not_matter() {
        for (typed, text) in [
            ("MULLER sohne", "Müller & Söhne GmbH"),
            ("gmbh mu\u{308}ller", "MÜLLER GmbH"),
            ("strasse", "Große Straße"),
            ("ORSTED lodz", "Ørsted, Łódź"),
            ("istanbul isik", "İSTANBUL Işık"),
            ("οδοσ", "ΟΔΌΣ"),
            ("po20260042", "PO-2026/0042"),
            ("2026-00", "PO 2026 0042"),
            ("ｐｏ４２", "po-42"),
            ("商事", "山田商事株式会社"),
        ] {
            assert!(finds(typed, text), "{typed} in {text}");
        }
        assert!(!finds("muller tochter", "Müller & Söhne"));
        assert!(!finds("PO-2026-0043", "PO-2026-0042, 0043"));
    }

    #[test]
    fn a_did_is_found_by_what_tells_it_from_others() {
        let key = "did:key:z6MkhaXgBZDvotDkL5257faiztiGiC2QtKLGpbnnEGta2doK";
        let shortened = key.parse::<Did>().unwrap().abbreviated();
        for (typed, did, is_found) in [
            ("DID:WEB:Acme.Example", "did:web:acme.example", true),
            ("cme", "did:web:acme.example", true),
            ("web", "did:web:acme.example", false),
            (key, key, true),
            (&shortened, key, true),
            ("5257", key, false),
        ] {
            let words = Words::new(typed).unwrap();
            let found = words.in_did(&did.parse().unwrap());
            assert_eq!(words.are_all(found), is_found, "{typed}");
        }
    }

    #[test]
    fn what_cannot_be_searched_for_is_refused() {
        assert!(Words::new("?!").unwrap_err().contains("letter or a digit"));
        assert!(Words::new(&"a ".repeat(17)).unwrap_err().contains("has 17"));
        assert!(finds(&"a ".repeat(16), "a") && finds(" ", "anything"));
    }
}

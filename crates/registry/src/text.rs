//! Text as a search reads it: words, and their English stems.

use std::collections::BTreeSet;

use icu_normalizer::DecomposingNormalizerBorrowed;
use rust_stemmers::{Algorithm, Stemmer};

/// They say nothing of a task, so an offer need not have them.
const STOP_WORDS: [&str; 14] = [
    "a", "an", "and", "at", "by", "for", "from", "in", "my", "of", "on", "the", "to", "with",
];

/// Without case or accents. Chinese and Japanese have no spaces, so each character is a word.
pub fn words(text: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(text.len());
    for c in DecomposingNormalizerBorrowed::new_nfkd().normalize_iter(text.chars()) {
        match c {
            '\u{300}'..='\u{36f}' => {}
            _ if !c.is_alphanumeric() => spaced.push(' '),
            '\u{3040}'..='\u{9fff}' => spaced.extend([' ', c, ' ']),
            _ => spaced.push(c),
        }
    }
    let spaced = spaced.to_lowercase();
    spaced.split_whitespace().map(String::from).collect()
}

/// The same for `book`, `books` and `booking`.
pub(crate) fn stem(word: &str) -> String {
    match word.is_ascii() {
        true => Stemmer::create(Algorithm::English).stem(word).into_owned(),
        false => word.to_owned(),
    }
}

/// The words of `text` once camelCase is taken apart: `parseHTMLPage` has `parse`, `html` and `page`.
pub(crate) fn parts(text: &str) -> Vec<String> {
    let letters = Vec::from_iter(text.chars());
    let mut spaced = String::with_capacity(text.len());
    for (at, letter) in letters.iter().enumerate() {
        if at > 0 && letter.is_uppercase() {
            // The last letter of `PDFs` begins no word.
            let begins_word = letters[at + 1..]
                .iter()
                .take(2)
                .filter(|it| it.is_lowercase())
                .count()
                == 2;
            if !letters[at - 1].is_uppercase() || begins_word {
                spaced.push(' ');
            }
        }
        spaced.push(*letter);
    }
    words(&spaced)
}

/// The stems of what someone asks for, without the stop words.
pub(crate) fn asked(words: &[String]) -> BTreeSet<String> {
    let telling = words
        .iter()
        .filter(|word| !STOP_WORDS.contains(&word.as_str()));
    telling.map(|word| stem(word)).collect()
}

//! The capabilities to suggest when a search finds nobody.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    name::folded,
    registration::Registration,
    search::Search,
    text::{asked, parts, words},
};

const SUGGESTIONS: usize = 5;

/// Each word costs one page of a search, of at most [`AGENTS_PER_WORD`] records.
const WORDS: usize = 8;
const AGENTS_PER_WORD: usize = 32;

/// Enough for a name, and little room for a sentence that is meant for a model.
const NAME_LETTERS: usize = 64;

/// Unicode counts these Hangul fillers as letters, and they show nothing.
const BLANK_LETTERS: [char; 4] = ['\u{115f}', '\u{1160}', '\u{3164}', '\u{ffa0}'];

/// A capability's name may hold quotes, markup and marks that hide or reorder text. Such a name can
/// be found, but is not put before someone who did not ask for it.
pub fn is_plain(name: &str) -> bool {
    let is_letter = |c: char| c.is_alphanumeric() && !BLANK_LETTERS.contains(&c);
    name.starts_with(is_letter)
        && name.chars().count() <= NAME_LETTERS
        && name.chars().all(|c| is_letter(c) || " _-.:/".contains(c))
}

/// The greater is the better.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    shared_words: usize,
    shared_in_name: usize,
    agents: usize,
}

/// The names of capabilities that share a word with `text`, best first. `find` gives up to so many
/// listed agents for a search.
pub fn suggest<E>(
    text: &str,
    mut find: impl FnMut(&Search, usize) -> Result<Vec<Arc<Registration>>, E>,
) -> Result<Vec<String>, E> {
    let wanted = asked(&[words(text), parts(text)].concat());
    let mut agents = BTreeMap::new();
    for stem in wanted.iter().take(WORDS) {
        let found = find(&Search::for_stem(stem), AGENTS_PER_WORD)?;
        agents.extend(found.into_iter().map(|it| (it.did.clone(), it)));
    }
    let shared = |stems: BTreeSet<String>| stems.intersection(&wanted).count();
    let mut fits = BTreeMap::<String, (&str, Fit)>::new();
    for agent in agents.values() {
        let mut counted = BTreeSet::new();
        for offer in &agent.record.capabilities {
            let (name, shared_words) = (offer.name.trim(), shared(offer.stems()));
            if shared_words == 0 || !is_plain(name) {
                continue;
            }
            let (_, fit) = fits.entry(folded(name)).or_insert((name, Fit::default()));
            fit.shared_words = fit.shared_words.max(shared_words);
            fit.shared_in_name = fit.shared_in_name.max(shared(asked(&parts(name))));
            fit.agents += usize::from(counted.insert(folded(name)));
        }
    }
    let mut ranked = Vec::from_iter(fits.values());
    ranked.sort_by_key(|(_, fit)| Reverse(fit));
    let best = ranked.into_iter().take(SUGGESTIONS);
    Ok(best.map(|(name, _)| name.to_string()).collect())
}

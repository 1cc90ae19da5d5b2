//! What can be read out of a haul: text, keys, proofs and the indices of entries.

use std::collections::BTreeMap;

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};
use counterfoil_statement::{Ruling, StreamProof};

use super::haul::{Haul, TILES};
use crate::harness::unzip;

/// What stands before an entry's index, in JSON, in a sentence or in a header.
const BEFORE_AN_INDEX: [&str; 9] = [
    "entry\":",
    "\"index\":",
    "\"document\":",
    "\"cause\":",
    "\"refers\":",
    "\"next\":",
    "entry ",
    "Entry ",
    "entry\": \"",
];

/// Each finding comes with the route, and the member of a zip, that it was first in.
#[derive(Default)]
pub struct Sieved {
    /// Each answer, and all that unpacks or decodes from it. CBOR has its text in clear.
    texts: BTreeMap<String, String>,
    /// Whatever has 32 bytes, outside the tiles.
    pub values: BTreeMap<[u8; 32], String>,
    pub proofs: Vec<(StreamProof, String)>,
    pub indices: BTreeMap<u64, String>,
}

impl Sieved {
    pub fn of(haul: &Haul) -> Self {
        let mut sieved = Self::default();
        for (answer, route) in &haul.answers {
            match &**route {
                TILES => drop(
                    sieved
                        .texts
                        .insert(String::from_utf8_lossy(answer).into(), TILES.into()),
                ),
                _ => sieved.add(answer, route),
            }
        }
        sieved
    }

    /// Where `text` is.
    pub fn find(&self, text: &str) -> Option<&String> {
        let mut texts = self.texts.iter();
        texts.find(|(it, _)| it.contains(text)).map(|it| it.1)
    }

    fn add(&mut self, bytes: &[u8], place: &str) {
        if bytes.starts_with(b"PK\x03\x04") {
            for (name, member) in unzip(bytes) {
                self.add(&member, &format!("{place} {name}"));
            }
            return;
        }
        let in_cbor = bytes
            .windows(34)
            .filter_map(|it| it.strip_prefix(&[0x58, 32]));
        for value in in_cbor.chain([bytes]).flat_map(<[u8; 32]>::try_from) {
            self.values.entry(value).or_insert_with(|| place.into());
        }
        let text = String::from_utf8_lossy(bytes).replace("\\n", "\n");
        let is_hash = bytes.len() == 32 && !bytes.is_ascii();
        if is_hash || self.texts.contains_key(&text) {
            return;
        }
        self.texts.insert(text.clone(), place.into());
        self.proofs
            .extend(bytes.try_into().map(|it| (StreamProof(it), place.into())));
        self.add_indices(bytes, &text, place);

        let runs = |is_digit: fn(char) -> bool| {
            text.split(move |it| !is_digit(it))
                .filter(|run| run.len() >= 24)
        };
        let hex = runs(|it| it.is_ascii_hexdigit()).flat_map(hex::decode);
        let base64 = runs(|it| it.is_ascii_alphanumeric() || "+/=".contains(it))
            .flat_map(|it| BASE64_STANDARD.decode(it));
        let url = runs(|it| it.is_ascii_alphanumeric() || "-_".contains(it))
            .flat_map(|it| BASE64_URL_SAFE_NO_PAD.decode(it));
        for decoded in hex.chain(base64).chain(url) {
            self.add(&decoded, place);
        }
    }

    fn add_indices(&mut self, bytes: &[u8], text: &str, place: &str) {
        let number = |rest: &str| {
            rest.split(|it: char| !it.is_ascii_digit())
                .next()?
                .parse()
                .ok()
        };
        let written = BEFORE_AN_INDEX.iter().flat_map(|it| text.split(it).skip(1));
        let cited = Ruling::decode(bytes)
            .into_iter()
            .flat_map(|it| it.documents.into_iter().chain(it.refers));
        for index in written.filter_map(number).chain(cited.map(|it| it.0)) {
            self.indices.entry(index).or_insert_with(|| place.into());
        }
    }
}

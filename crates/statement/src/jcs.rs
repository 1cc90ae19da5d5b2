//! RFC 8785, as serde_json's compact output with members in UTF-16 order and ECMAScript's numbers.
//!
//! `serde_json_canonicalizer` buffers each member and parses its name again, which took an eighth
//! of a statement's checks. A test holds this to its output.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::{Value, ser::Formatter};

struct Sorted<'a>(&'a Value);

impl Serialize for Sorted<'_> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            // A map is sorted unless some crate turns on serde_json's `preserve_order`.
            Value::Object(members)
                if members.keys().all(|it| it.is_ascii()) && members.keys().is_sorted() =>
            {
                output.collect_map(members.iter().map(|(name, it)| (name, Self(it))))
            }
            Value::Object(members) => {
                let mut members = Vec::from_iter(members.iter().map(|(name, it)| (name, Self(it))));
                members
                    .sort_by(|(one, _), (other, _)| one.encode_utf16().cmp(other.encode_utf16()));
                output.collect_map(members)
            }
            Value::Array(items) => output.collect_seq(items.iter().map(Self)),
            Value::Number(number) => number.as_f64().serialize(output),
            other => other.serialize(output),
        }
    }
}

struct EcmaScript;

impl Formatter for EcmaScript {
    fn write_f64<W: Write + ?Sized>(&mut self, output: &mut W, number: f64) -> io::Result<()> {
        output.write_all(ryu_js::Buffer::new().format_finite(number).as_bytes())
    }
}

pub(crate) fn bytes(value: &Value) -> Vec<u8> {
    let mut output = serde_json::Serializer::with_formatter(Vec::with_capacity(2048), EcmaScript);
    let written = Sorted(value).serialize(&mut output);
    written.expect("writing to memory cannot fail");
    output.into_inner()
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

    use super::*;

    /// With the characters that are escaped, and those that UTF-8 and UTF-16 order differently.
    fn text(random: &mut StdRng) -> String {
        let letters =
            Vec::from_iter("aB1/\"\\\0\u{8}\n\u{1f}\u{7f}é\u{2028}\u{fb33}\u{1f600}".chars());
        let length = random.random_range(0..4);
        (0..length)
            .map(|_| letters.choose(random).unwrap())
            .collect()
    }

    fn value(random: &mut StdRng, depth: u32) -> Value {
        match random.random_range(0..if depth == 0 { 6 } else { 9 }) {
            0 => [Value::Null, true.into(), (-0.0).into()]
                .choose(random)
                .unwrap()
                .clone(),
            1 => f64::from_bits(random.random()).into(),
            2 => (random.random::<i64>() >> random.random_range(0..64)).into(),
            3 => (random.random::<f64>() * 10f64.powi(random.random_range(-9..24))).into(),
            4 | 5 => text(random).into(),
            6 => (0..3).map(|_| value(random, depth - 1)).collect(),
            _ => (0..5)
                .map(|_| (text(random), value(random, depth - 1)))
                .collect(),
        }
    }

    #[test]
    fn random_values_have_the_bytes_that_another_implementation_gives() {
        let mut random = StdRng::seed_from_u64(8785);
        for value in (0..3_000).map(|_| value(&mut random, 2)) {
            let theirs = serde_json_canonicalizer::to_string(&value).unwrap();
            assert_eq!(String::from_utf8(bytes(&value)).unwrap(), theirs);
        }
    }
}

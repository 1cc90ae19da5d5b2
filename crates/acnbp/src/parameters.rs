//! What a skill's JSON Schema allows for each parameter, by `type`, `const`, `enum`, `minimum` and
//! `maximum` alone: a stranger's whole schema, with its patterns and references, could cost the
//! writer any amount.

use std::collections::BTreeMap;

use counterfoil_statement::json::Raw;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

/// `None` if the schema lists no properties.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(from = "Map<String, Value>")]
#[schemars(with = "Map<String, Value>", inline)]
pub struct Parameters(pub Option<BTreeMap<String, Parameter>>);

#[derive(Debug, Clone)]
pub struct Parameter {
    kind: Option<String>,
    only: Option<Raw>,
    /// Sorted.
    listed: Option<Vec<Raw>>,
    range: [Option<f64>; 2],
}

impl From<Map<String, Value>> for Parameters {
    fn from(schema: Map<String, Value>) -> Self {
        let parameter = |(name, schema): (&String, &Value)| {
            let parameter = Parameter {
                kind: schema["type"].as_str().map(str::to_owned),
                only: schema.get("const").map(Raw::new),
                listed: schema["enum"].as_array().map(|all| {
                    let mut listed = Vec::from_iter(all.iter().map(Raw::new));
                    listed.sort_unstable();
                    listed
                }),
                range: ["minimum", "maximum"].map(|end| schema[end].as_f64()),
            };
            (name.clone(), parameter)
        };
        let properties = schema.get("properties").and_then(Value::as_object);
        Self(properties.map(|all| all.iter().map(parameter).collect()))
    }
}

impl Parameter {
    /// Compact JSON shows a value's type by its first character.
    pub fn allows(&self, value: &Raw) -> bool {
        let (text, [least, most]) = (value.as_str(), self.range);
        let number = text.parse::<f64>().ok();
        let typed = match self.kind.as_deref() {
            Some("string") => text.starts_with('"'),
            Some("number") => number.is_some(),
            Some("integer") => text.parse::<i64>().is_ok(),
            Some("boolean") => text.starts_with(['t', 'f']),
            Some("array") => text.starts_with('['),
            Some("object") => text.starts_with('{'),
            _ => true,
        };
        let ordered = |low: Option<f64>, high| low.zip(high).is_none_or(|(low, high)| low <= high);
        typed
            && self.only.as_ref().is_none_or(|only| only == value)
            && self
                .listed
                .as_ref()
                .is_none_or(|all| all.binary_search(value).is_ok())
            && ordered(least, number)
            && ordered(number, most)
    }
}

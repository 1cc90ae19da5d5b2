//! A protocol's messages as one enum, from which its parser and its JSON Schemas both follow.

use counterfoil_statement::Finding;
use serde_json::Value;

/// Whatever `parse` has once accepted it must accept for ever, since a rebuild reads it again.
/// A stricter check belongs in `decide`.
pub trait Messages: Sized + std::fmt::Debug + Send + Sync + 'static {
    /// Whether `message` is tagged as one of these, well formed or not.
    fn knows(message: &Value) -> bool;
    fn parse(message: &Value) -> Result<Self, Finding>;
    /// The message's type, as on the wire.
    fn kind(&self) -> &'static str;
    fn schemas() -> Vec<(&'static str, Value)>;
}

/// `messages! { pub enum Command by "type" { "enrol" => Enrol(Enrol), } }`
#[macro_export]
macro_rules! messages {
    ($(#[$meta:meta])* $vis:vis enum $name:ident by $tag:literal { $($kind:literal => $variant:ident($body:ty),)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone)]
        $vis enum $name { $($variant($body),)* }

        impl $crate::Messages for $name {
            fn knows(message: &serde_json::Value) -> bool {
                message[$tag].as_str().is_some_and(|kind| [$($kind),*].contains(&kind))
            }

            fn parse(message: &serde_json::Value) -> Result<Self, counterfoil_statement::Finding> {
                match message[$tag].as_str() {
                    $(Some($kind) => $crate::parse_body(message, $tag, $kind).map(Self::$variant),)*
                    _ => Err($crate::unknown_type($tag, &[$($kind),*])),
                }
            }

            fn kind(&self) -> &'static str {
                match *self {
                    $(Self::$variant(_) => $kind,)* }
            }

            fn schemas() -> Vec<(&'static str, serde_json::Value)> {
                vec![$(($kind, $crate::schema_of::<$body>($tag, $kind)),)*]
            }
        }
    };
}

pub fn parse_body<T: serde::de::DeserializeOwned>(
    message: &Value,
    tag: &str,
    kind: &str,
) -> Result<T, Finding> {
    counterfoil_statement::json::view_untagged(message, tag).map_err(|cause| {
        let detail = format!("The {kind} is malformed: {}.", without_value(&cause));
        Finding::new("INVALID_REQUEST", detail)
    })
}

/// serde quotes the value at fault, which may be a term. A ruling must hold none.
fn without_value(cause: &str) -> String {
    let quoting = ["invalid type: ", "invalid value: ", "unknown variant "];
    let Some(start) = quoting.iter().filter_map(|words| cause.find(words)).min() else {
        return cause.to_owned();
    };
    let expected = cause[start..].rsplit_once(", expected ");
    let expected = expected.map_or("another value", |(_, what)| what);
    format!("{}expected {expected}", &cause[..start])
}

pub fn unknown_type(tag: &str, kinds: &[&str]) -> Finding {
    let kinds = kinds.join(", ");
    let detail = format!("The message's {tag:?} must be one of: {kinds}.");
    Finding::new("WRONG_MESSAGE_TYPE", detail)
}

pub fn schema_of<T: schemars::JsonSchema>(tag: &str, kind: &str) -> Value {
    let mut schema = schemars::schema_for!(T).to_value();
    schema["title"] = kind.into();
    schema["properties"][tag] = serde_json::json!({"const": kind});
    let mut required = vec![tag.into()];
    required.extend(schema["required"].as_array().into_iter().flatten().cloned());
    schema["required"] = Value::Array(required);
    schema
}

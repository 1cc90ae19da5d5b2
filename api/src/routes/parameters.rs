//! Says in words what is wrong with a request's parameters, from what its route documents of them.
//! The parser that refused them names neither the parameter nor what it should have been.

use actix_web::{HttpRequest, web::Query};
use counterfoil_governance::AlertId;
use counterfoil_rules::known_state;
use counterfoil_session::brief;
use counterfoil_statement::{Did, StreamId};
use itertools::Itertools;
use serde_json::Value;

use crate::problem::Failure;

/// `document` is the OpenAPI document.
pub(super) fn fault(document: &Value, request: &HttpRequest) -> Failure {
    let route = request
        .match_pattern()
        .unwrap_or_default()
        .replace(":.*", "");
    let operation = &document["paths"][route][request.method().as_str().to_lowercase()];
    let documented = Vec::from_iter(operation["parameters"].as_array().into_iter().flatten());
    let placed = |place| Vec::from_iter(documented.iter().copied().filter(|it| it["in"] == place));
    let given = Query::<Vec<(String, String)>>::from_query(request.query_string());
    let given = given.map(Query::into_inner).unwrap_or_default();
    let in_path = |parameter| {
        wrong(
            document,
            parameter,
            request.match_info().get(name(parameter))?,
        )
    };
    let said = (placed("path").into_iter().find_map(in_path))
        .or_else(|| in_query(document, &placed("query"), &given));
    Failure::bad_request(said.unwrap_or_else(|| match &given[..] {
        [] => "the path has a part that this route cannot read".into(),
        // A cursor's form is its route's own, and no schema gives it.
        given if given.iter().any(|(name, _)| name == "cursor") => {
            "cursor must be the `next` of an earlier page".into()
        }
        given => format!(
            "this route cannot read the value of {}; /openapi.json says what each takes",
            given.iter().map(|(name, _)| name).join(" or ")
        ),
    }))
}

fn name(parameter: &Value) -> &str {
    parameter["name"].as_str().unwrap_or_default()
}

fn in_query(document: &Value, documented: &[&Value], given: &[(String, String)]) -> Option<String> {
    let times = |wanted: &str| given.iter().filter(|(name, _)| name == wanted).count();
    let of_given = given.iter().find_map(|(typed, value)| {
        match documented.iter().find(|it| name(it) == typed) {
            Some(_) if times(typed) > 1 => Some(format!("{typed} is given more than once")),
            Some(parameter) => wrong(document, parameter, value),
            None => Some(format!(
                "there is no parameter {:?}; this route takes {}",
                brief(typed),
                documented.iter().map(|it| name(it)).join(", ")
            )),
        }
    });
    let mut required = documented.iter().filter(|it| it["required"] == true);
    let missing = required.find(|it| times(name(it)) == 0);
    of_given.or(missing.map(|it| format!("{} must be given", name(it))))
}

/// `None` if `value` fits the parameter's schema.
fn wrong(document: &Value, parameter: &Value, value: &str) -> Option<String> {
    let (name, reference) = (name(parameter), parameter["schema"]["$ref"].as_str());
    let named = reference.and_then(|it| document.pointer(it.strip_prefix('#')?));
    let schema = named.unwrap_or(&parameter["schema"]);
    let is_of = |kind| reference.is_some_and(|it| it.rsplit('/').next() == Some(kind));
    let (fits, wanted) = match schema["enum"].as_array() {
        Some(values) => (
            values.iter().any(|it| it == value),
            format!(
                "one of {}",
                values.iter().filter_map(Value::as_str).join(", ")
            ),
        ),
        None if name == "did" || is_of("Did") => (
            // A path keeps its colons escaped until it is parsed.
            value.replace("%3A", ":").parse::<Did>().is_ok(),
            "a DID, such as did:web:seller.example".into(),
        ),
        None if is_of("SessionState") => return known_state(value).err(),
        None if is_of("StreamId") => (
            value.parse::<StreamId>().is_ok(),
            "a session's key, which is 64 hexadecimal digits".into(),
        ),
        None if is_of("AlertId") => (
            value.parse::<AlertId>().is_ok(),
            "an alert's id, such as 41-2".into(),
        ),
        None if schema["type"] == "boolean" => {
            (value.parse::<bool>().is_ok(), "true or false".into())
        }
        None if schema["type"] == "number" => (
            value.parse::<f64>().is_ok(),
            "a number with no separators, such as 5000.50".into(),
        ),
        None if schema["type"] == "integer" => whole_number(schema, value),
        None => return None,
    };
    (!fits).then(|| format!("{name} must be {wanted}, and is {:?}", brief(value)))
}

fn whole_number(schema: &Value, value: &str) -> (bool, String) {
    let widest = (schema["format"] == "u-int32").then_some(u32::MAX.into());
    let (least, most) = (
        schema["minimum"].as_u64().unwrap_or(0),
        schema["maximum"].as_u64().or(widest),
    );
    let fits = (value.parse()).is_ok_and(|it| (least..=most.unwrap_or(u64::MAX)).contains(&it));
    let to = most.map(|most| format!(" to {most}")).unwrap_or_default();
    (fits, format!("a whole number from {least}{to}"))
}

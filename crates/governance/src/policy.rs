//! The policy under which statements are judged.

use std::{collections::BTreeMap, sync::Arc};

use counterfoil_session::{
    EnrolmentRule, Fact, LedgerConfig, NAME_BYTES, StreamState, Version, World, is_name, same_name,
};
use counterfoil_statement::{Did, EntryIndex, Finding};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strum::Display;
use utoipa::ToSchema;

use crate::rates::{check_rates, euros_per_unit};

/// In place of a name, it stands for every name.
const ANY: &str = "*";

/// The members that ACNBP's authors give a protocolExtension.
const ACNBP_EXTENSIONS: [&str; 8] = [
    "a2aAgentCard",
    "cost",
    "customData",
    "description",
    "endpoint",
    "outputSchema",
    "parametersSchema",
    "qos",
];

/// The members that version 1 of the rules cannot read.
const LATER_MEMBERS: [&str; 2] = ["rates", "newcomer_exposure"];

/// Declares each member once, for the policy and for the command that changes it.
macro_rules! policy {
    ($($(#[$doc:meta])* $member:ident: $kind:ty = $default:expr,)*) => {
        /// A member that a genesis lacks has its default, which therefore must never change.
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
        #[serde(default, deny_unknown_fields)]
        pub struct Policy { $($(#[$doc])* pub $member: $kind,)* }

        impl Default for Policy {
            fn default() -> Self {
                Self { $($member: $default,)* }
            }
        }

        /// The operator replaces the members of the policy that are named here.
        #[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct SetPolicy {
            $($(#[$doc])* #[serde(default, skip_serializing_if = "Option::is_none")] pub $member: Option<$kind>,)*
        }

        impl Policy {
            pub fn amended(self, change: SetPolicy) -> Self {
                Self { $($member: change.$member.unwrap_or(self.$member),)* }
            }
        }
    };
}

policy! {
    enrolment: EnrolmentRule = EnrolmentRule::Closed,
    /// The lowest version allowed, by wire protocol.
    floors: BTreeMap<String, Version> = BTreeMap::new(),
    /// The capabilities that cannot be negotiated away, by classification.
    mandatory: BTreeMap<String, Vec<String>> = [("sensitive".into(), vec!["redaction.pii".into()])].into(),
    /// The governance level that both parties must show, by classification.
    levels: BTreeMap<String, Level> = BTreeMap::new(),
    /// The only classifications that may be stated. If empty, any may.
    classifications: Vec<String> = Vec::new(),
    /// The capabilities that each party must prove, if they are agreed.
    proven: Vec<String> = Vec::new(),
    /// Whose assertions and proofs count. If empty, a party's own do, and the operator's.
    attesters: Vec<Did> = Vec::new(),
    /// The names that ACNBP's protocolExtension may hold.
    extensions: Vec<String> = ACNBP_EXTENSIONS.map(String::from).into(),
    /// The protocols whose deals must cite a handshake, by their names.
    require_handshake: Vec<String> = Vec::new(),
    /// A closed session is erased this many days after its last deposit: at least 184. With 0, none is.
    retention_days: u32 = 0,
    /// The value of one unit in euros, by currency code in any case. Each overrides the built-in rate.
    rates: BTreeMap<String, f64> = BTreeMap::new(),
    /// The euros that a screening lets a buyer stake on an agent with no record.
    newcomer_exposure: f64 = 100.0,
}

/// The policy as the API shows it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PolicyView {
    /// The entry that rulings name as their `policy`.
    pub entry: EntryIndex,
    pub policy: Policy,
}

fn lists(list: &[String], name: &str) -> bool {
    list.iter()
        .any(|listed| listed == ANY || same_name(listed, name))
}

/// The rules for any of `names`, and the one for all.
fn rules<'a, T>(table: &'a BTreeMap<String, T>, names: &[&str]) -> impl Iterator<Item = &'a T> {
    let applies = |key: &str| key == ANY || names.iter().any(|name| same_name(key, name));
    table
        .iter()
        .filter_map(move |(key, rule)| applies(key).then_some(rule))
}

/// The value of a member, such as `settlement 2.0; all others 1.1`.
fn setting(value: &Value) -> String {
    let text = match value {
        Value::String(text) if text == ANY => "all".into(),
        Value::String(text) => text.clone(),
        Value::Array(items) => Vec::from_iter(items.iter().map(setting)).join(", "),
        Value::Object(rules) => {
            let mut rules = Vec::from_iter(rules.iter().map(|(name, rule)| {
                format!("{} for {}", setting(rule), setting(&name.as_str().into()))
            }));
            rules.sort();
            rules.join("; ")
        }
        other => other.to_string(),
    };
    if text.is_empty() { "none".into() } else { text }
}

impl Policy {
    /// Each of these members of a policy, for a person to read.
    pub fn in_words(members: &Value) -> Vec<Fact> {
        let mut members = Vec::from_iter(members.as_object().into_iter().flatten());
        members.sort_by_key(|(name, _)| *name);
        let fact = |(name, value): (&String, &Value)| {
            let text = setting(value);
            let (label, text) = match (&**name, &*text) {
                ("enrolment", "open") => ("Who may open a session", "anyone".into()),
                ("enrolment", _) => ("Who may open a session", "enrolled agents".into()),
                ("floors", _) => ("Lowest protocol versions", text),
                ("mandatory", _) => ("Mandatory capabilities", text),
                ("levels", _) => ("Governance levels required", text),
                ("classifications", "none") => ("Classifications allowed", "any".into()),
                ("classifications", _) => ("Classifications allowed", text),
                ("proven", _) => ("Capabilities that must be proved", text),
                ("attesters", "none") => ("Attesters", "each party, and the operator".into()),
                ("attesters", _) => ("Attesters", text),
                ("extensions", _) => ("ACNBP extensions allowed", text),
                ("require_handshake", _) => ("Protocols that need a handshake", text),
                ("retention_days", "0") => ("Closed sessions expire", "never".into()),
                ("retention_days", _) => ("Closed sessions expire", format!("after {text} days")),
                ("rates", "none") => ("Rates in euros", "the built-in ones".into()),
                ("rates", _) => ("Rates in euros", text),
                ("newcomer_exposure", _) => (
                    "Most at stake with a newcomer",
                    format!("EUR {}", text.trim_end_matches(".0")),
                ),
                (name, _) => (name, text),
            };
            let label = label.into();
            Fact { label, text }
        };
        members.into_iter().map(fact).collect()
    }

    /// The policy in force.
    pub fn of(world: &dyn World) -> Arc<Self> {
        let state = world.any_state(world.config().stream).get::<PolicyState>();
        state.map_or_else(Arc::default, |state| state.policy.clone())
    }

    /// As a genesis states it: without the later members that have their defaults, so that every
    /// version of the rules can read it.
    pub(crate) fn as_founded(&self) -> Value {
        let (mut stated, usual) = (json!(self), json!(Self::default()));
        if let Some(members) = stated.as_object_mut() {
            members
                .retain(|name, value| !LATER_MEMBERS.contains(&&**name) || *value != usual[name]);
        }
        stated
    }

    /// `None` if neither the operator nor the rules give this currency a rate.
    pub fn euros_per_unit(&self, currency: &str) -> Option<f64> {
        euros_per_unit(&self.rates, currency)
    }

    /// In euros.
    pub fn newcomer_exposure(&self) -> f64 {
        self.newcomer_exposure
    }

    pub fn floor(&self, wire: &str) -> Option<&Version> {
        rules(&self.floors, &[wire]).max()
    }

    pub(crate) fn mandatory_for(&self, classes: &[&str]) -> impl Iterator<Item = &str> {
        rules(&self.mandatory, classes)
            .flatten()
            .map(String::as_str)
    }

    pub fn level_for(&self, classes: &[&str]) -> Option<Level> {
        rules(&self.levels, classes).max().copied()
    }

    pub(crate) fn knows_classification(&self, class: &str) -> bool {
        self.classifications.is_empty() || lists(&self.classifications, class)
    }

    pub fn needs_proof(&self, capability: &str) -> bool {
        lists(&self.proven, capability)
    }

    pub fn allows_extension(&self, name: &str) -> bool {
        lists(&self.extensions, name)
    }

    pub(crate) fn requires_handshake(&self, wire: &str) -> bool {
        lists(&self.require_handshake, wire)
    }
}

impl SetPolicy {
    /// Whether it brings a rule for a classification that nobody may state once it is applied.
    pub fn names_unlisted_classification(&self, before: &Policy) -> bool {
        let after = before.clone().amended(self.clone());
        let mandatory = after
            .mandatory
            .keys()
            .filter(|it| !before.mandatory.contains_key(*it));
        let levels = after
            .levels
            .keys()
            .filter(|it| !before.levels.contains_key(*it));
        mandatory
            .chain(levels)
            .any(|class| class != ANY && !after.knows_classification(class))
    }

    /// Refuses a rule that could never apply, since its author believes that it does.
    /// `deals` are the protocols that make deals.
    pub fn check(&self, deals: &[&str]) -> Result<(), Finding> {
        let invalid = |detail| Err(Finding::new("INVALID_POLICY", detail));
        let set = Policy::default().amended(self.clone());
        let mandatory = set.mandatory.keys().chain(set.mandatory.values().flatten());
        let members: [(_, Vec<&String>); 6] = [
            ("floors", set.floors.keys().collect()),
            ("mandatory", mandatory.collect()),
            ("levels", set.levels.keys().collect()),
            ("classifications", set.classifications.iter().collect()),
            ("proven", set.proven.iter().collect()),
            ("extensions", set.extensions.iter().collect()),
        ];
        for (member, names) in members {
            if let Some(name) = names.into_iter().find(|name| !is_name(name)) {
                let name: String = name.chars().take(NAME_BYTES).collect();
                return invalid(format!(
                    "In {member}, {name:?} is no name: a name is 1 to {NAME_BYTES} ASCII characters, with no space."
                ));
            }
        }
        // In TOML, a member that is typed below `[mandatory]` becomes one of its classifications.
        let members = Policy::default().as_founded();
        if let Some(name) = set.mandatory.keys().find(|it| members.get(it).is_some()) {
            return invalid(format!(
                "{name} is a member of the policy, and no classification: in a TOML file it goes above the first table."
            ));
        }
        if (1..LEAST_RETENTION_DAYS).contains(&set.retention_days) {
            return invalid(format!(
                "retention_days is at least {LEAST_RETENTION_DAYS}, which is six months, or 0 to keep everything."
            ));
        }
        check_rates(&set.rates).or_else(invalid)?;
        if !(set.newcomer_exposure.is_finite() && set.newcomer_exposure >= 0.0) {
            return invalid(format!(
                "newcomer_exposure must be a finite number of euros, 0 or more, and is {}.",
                set.newcomer_exposure
            ));
        }
        let is_deal = |name: &String| deals.iter().chain(&[ANY]).any(|deal| same_name(deal, name));
        if !set.require_handshake.iter().all(is_deal) {
            let deals = deals.join(", ");
            return invalid(format!("require_handshake may list only {deals}."));
        }
        Ok(())
    }
}

/// AG-175's three levels of implementation, lowest first.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    ToSchema,
    Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    Basic,
    Intermediate,
    Advanced,
}

/// The longest that six calendar months can be: the AI Act's floor for logs (Articles 19 and 26).
const LEAST_RETENTION_DAYS: u32 = 184;

/// The state of the policy stream.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PolicyState {
    pub config: Arc<LedgerConfig>,
    pub policy: Arc<Policy>,
    /// The entry that last changed `retention_days`.
    pub retention_set: EntryIndex,
}

impl StreamState for PolicyState {}

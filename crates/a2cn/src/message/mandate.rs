//! What a party declares that its agent may commit to (A2CN sections 5 and 13.5).
//!
//! A mandate is its holder's own claim. The proof of a `did_vc` one is not checked.

use counterfoil_session::time;
use counterfoil_statement::{Digest, json};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The names under which a mandate may give each of these two lists.
const APPROVERS: [&str; 3] = [
    "approval_operator_dids",
    "trusted_approver_dids",
    "human_approver_dids",
];
const COUNTERPARTIES: [&str; 2] = ["authorized_counterparties", "allowed_counterparties"];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Mandate {
    pub mandate_type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_commitment_value: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_commitment_currency: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) max_net_days: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) valid_until: Option<i64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) authorized_deal_types: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) allowed_counterparties: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<Oversight>,
    /// A limit is stated, but not as an integer or a time.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) unreadable: bool,
}

/// When a human must approve, and who may.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Oversight {
    pub above: i64,
    pub approvers: Vec<String>,
    /// What a receipt may call the mandate: its hash, or its `mandate_id`.
    pub names: Vec<String>,
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// The first of these lists that is not empty.
fn list(scope: &Value, names: &[&str]) -> Vec<String> {
    let mut lists = names.iter().filter_map(|name| scope[name].as_array());
    let first = lists.find(|list| !list.is_empty());
    first.into_iter().flatten().filter_map(text).collect()
}

impl Mandate {
    pub fn read(mandate: &Value) -> Self {
        let credential = &mandate["credential"];
        let (scope, until) = match mandate["mandate_type"].as_str() {
            Some("did_vc") => (
                &credential["credentialSubject"],
                &credential["expirationDate"],
            ),
            _ => (mandate, &mandate["valid_until"]),
        };
        let valid_until = until.as_str().and_then(time::parse_ms);
        let mut unreadable = valid_until.is_none() && !until.is_null();
        let mut number = |name: &str| {
            let number = json::integer(&scope[name]);
            unreadable |= number.is_none() && !scope[name].is_null();
            number
        };
        let approval = number("requires_human_approval_above").map(|above| {
            let mut approvers = list(scope, &APPROVERS);
            approvers.extend(text(&scope["principal_did"]));
            let mut names = vec![Digest::of_json(mandate).to_string()];
            names.extend(text(&mandate["mandate_id"]));
            Oversight {
                above,
                approvers,
                names,
            }
        });
        Self {
            mandate_type: text(&mandate["mandate_type"]).unwrap_or_default(),
            max_commitment_value: number("max_commitment_value"),
            max_commitment_currency: text(&scope["max_commitment_currency"]),
            max_net_days: number("max_net_days"),
            valid_until,
            authorized_deal_types: list(scope, &["authorized_deal_types"]),
            allowed_counterparties: list(scope, &COUNTERPARTIES),
            approval,
            unreadable,
        }
    }

    /// How a commitment breaks the cap, as the start of a clause that ends with whose mandate it is.
    pub fn breach(&self, total: i64, currency: &str) -> Option<&'static str> {
        let cap = self.max_commitment_value?;
        if matches!(&self.max_commitment_currency, Some(own) if own != currency) {
            return Some("it is in another currency than the cap in the mandate");
        }
        (total > cap).then_some("its total value is above the cap in the mandate")
    }

    pub fn needs_approval(&self, total: i64) -> bool {
        self.approval.as_ref().is_some_and(|it| total > it.above)
    }
}

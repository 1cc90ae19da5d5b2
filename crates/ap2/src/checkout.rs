//! The merchant's signed checkout. AP2 leaves its content open, so what is not UCP's is only kept.

use counterfoil_statement::{Digest, Finding, json};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::token::{Amount, Jwt, hashes, text};

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Merchant {
    pub id: Option<String>,
    pub name: Option<String>,
    pub website: Option<String>,
}

impl Merchant {
    pub fn read(value: &Value) -> Option<Self> {
        let [id, name, website] = ["id", "name", "website"].map(|it| text(&value[it]));
        (id.is_some() || name.is_some()).then_some(Self { id, name, website })
    }

    /// By id, or else by name and website together, as AP2's SDK does.
    pub fn is(&self, other: &Self) -> bool {
        match (&self.id, &other.id) {
            (Some(one), Some(other)) => one == other,
            _ => {
                self.name.is_some()
                    && self.website.is_some()
                    && (&self.name, &self.website) == (&other.name, &other.website)
            }
        }
    }

    pub fn called(&self) -> &str {
        self.name
            .as_ref()
            .or(self.id.as_ref())
            .map_or("", String::as_str)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Item {
    pub id: String,
    pub title: Option<String>,
}

impl Item {
    pub fn read(value: &Value) -> Option<Self> {
        Some(Self {
            id: text(&value["id"])?,
            title: text(&value["title"]),
        })
    }

    pub fn called(&self) -> &str {
        self.title.as_ref().unwrap_or(&self.id)
    }
}

pub(crate) fn quantity(value: &Value) -> Option<u32> {
    json::integer(&value["quantity"])?.try_into().ok()
}

/// Each of an array's elements, if all can be read.
pub(crate) fn list<T>(value: &Value, read: impl Fn(&Value) -> Option<T>) -> Option<Vec<T>> {
    value.as_array()?.iter().map(read).collect()
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Checkout {
    pub jwt: String,
    /// Of the whole JWT. Mandates name it by one of them.
    pub hashes: [String; 3],
    /// Of what the merchant signed.
    pub identity: Digest,
    pub id: Option<String>,
    pub merchant: Option<Merchant>,
    /// Each item with its quantity.
    pub cart: Option<Vec<(Item, u32)>>,
    pub total: Option<Amount>,
}

impl Checkout {
    pub fn read(compact: &str) -> Result<(Jwt, Self), Finding> {
        let (jwt, claims) = Jwt::read("checkout", compact)?;
        let mut totals = claims["totals"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|it| it["type"] == "total");
        let total = totals.next().filter(|_| totals.next().is_none());
        let checkout = Self {
            jwt: compact.into(),
            hashes: hashes(compact),
            identity: jwt.identity(),
            id: text(&claims["id"]),
            merchant: Merchant::read(&claims["merchant"]),
            cart: list(&claims["line_items"], |it| {
                Item::read(&it["item"]).zip(quantity(it))
            }),
            total: total.and_then(|it| Amount::read(&it["amount"], &claims["currency"])),
        };
        Ok((jwt, checkout))
    }
}

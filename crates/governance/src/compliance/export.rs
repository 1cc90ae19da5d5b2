//! The entry that logs a compliance export, and who may ask for one.

use counterfoil_session::{
    Judged, Judgement, World,
    access::{self, Reach},
    refuse,
};
use counterfoil_statement::{Did, Subject};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Whose affairs an export holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, derive_more::Display)]
#[serde(rename_all = "lowercase")]
pub enum Whose {
    /// All who are enrolled under this name at the time of the export.
    Organisation(String),
    Agent(Did),
}

impl Whose {
    /// What a caller means if it names nobody. The operator must name someone.
    pub fn own(world: &dyn World, caller: &Did) -> Option<Self> {
        match Reach::of(world, caller) {
            Reach::Everyone => None,
            Reach::Organisation(_, name) => Some(Self::Organisation(name)),
            Reach::Own(did) => Some(Self::Agent(did)),
        }
    }

    pub fn is_open_to(&self, world: &dyn World, caller: &Did) -> bool {
        access::is_on_record(world, caller)
            && match (self, Reach::of(world, caller)) {
                (Self::Agent(agent), reach) => reach.covers(world, agent),
                (Self::Organisation(name), Reach::Organisation(_, own)) => *name == own,
                (Self::Organisation(_), reach) => reach == Reach::Everyone,
            }
    }

    /// The stream that logs these exports.
    pub fn subject(&self) -> Subject<'_> {
        match self {
            Self::Organisation(name) => Subject::Exports("organisation", name),
            Self::Agent(did) => Subject::Exports("agent", did.as_str()),
        }
    }
}

/// The ledger states that an export was asked for. The export holds no entry after this one.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Export {
    pub requester: Did,
    pub of: Whose,
    /// The period's first instant, in RFC 3339 with the offset of `zone`. Null for the log's start.
    pub from: Option<String>,
    /// The first instant after the period. Null if it runs up to this entry.
    pub until: Option<String>,
    /// The time zone in which the period was asked for.
    pub zone: String,
    /// Whether it holds the commercial terms.
    pub terms: bool,
}

impl Export {
    pub fn judge(&self, world: &dyn World) -> Judged {
        if !self.of.is_open_to(world, &self.requester) {
            let detail = "The requester may not read these affairs.";
            return refuse("NOT_AUTHORISED", detail);
        }
        Ok(Judgement::accept(world.stream(self.of.subject())))
    }
}

/// With neither `organisation` nor `agent`, an officer or an auditor gets its organisation, and
/// an agent itself.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ExportRequest {
    pub organisation: Option<String>,
    pub agent: Option<Did>,
    /// The period's first day or instant, such as `2026-03-01`, `1 March 2026` or `Q1 2026`.
    pub from: Option<String>,
    /// Its last day, which is included, or the instant at which it ends.
    pub to: Option<String>,
    /// An IANA name or an offset, for dates that state none. UTC by default.
    pub zone: Option<String>,
    /// Include the commercial terms. False by default.
    pub terms: bool,
}

//! The list of sessions, as the API is asked for it, and its total.

use counterfoil_session::SessionState;
use counterfoil_statement::Did;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum DisputeFilter {
    Open,
    Ended,
    /// Open or ended.
    Any,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SessionQuery {
    /// Words, each of which must be in the session's id, the start of its key, its title, its
    /// references, or a party's DID or name. Part of a word will do, in any case or accents.
    pub text: Option<String>,
    /// Only sessions in which this DID is a party.
    pub party: Option<Did>,
    /// Only sessions with this id, such as all those of one ACNBP negotiation.
    pub id: Option<String>,
    pub state: Option<SessionState>,
    /// Only sessions with an open dispute.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub disputed: bool,
    /// Only sessions that have or had a dispute, however it began.
    #[param(inline)]
    pub dispute: Option<DisputeFilter>,
    /// False leaves out the superseded sessions.
    pub superseded: Option<bool>,
    /// The first day of a period, as an export takes it. A session is in the period if one of its
    /// entries arrived in it.
    pub from: Option<String>,
    /// The period's last day, which is included.
    pub to: Option<String>,
    /// The time zone of `from` and `to`. UTC by default.
    pub zone: Option<String>,
    /// Opened at or after this RFC 3339 time.
    pub since: Option<String>,
    /// Opened before this RFC 3339 time.
    pub until: Option<String>,
    /// Also count all that match.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub total: bool,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// 50 by default.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<usize>,
}

impl SessionQuery {
    pub const USUAL_LIMIT: usize = 50;
}

/// Of the sessions that match, from the request's `cursor` on.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SessionTotal {
    /// Without the superseded ones, as an export counts.
    pub sessions: u64,
    /// Those of `sessions` that the caller reads only by a grant or as an arbiter. Its export has none of them.
    pub shared: u64,
    /// Each goes on as another session, so it is no deal of its own.
    pub superseded: u64,
    /// Null once all are counted. Otherwise ask again with this as `cursor`, and add the answer.
    pub rest: Option<String>,
}

impl SessionTotal {
    pub fn add(&mut self, is_superseded: bool, is_shared: bool) {
        self.sessions += u64::from(!is_superseded);
        self.shared += u64::from(!is_superseded && is_shared);
        self.superseded += u64::from(is_superseded);
    }

    /// `rest` is the answer to this one's `rest`.
    pub fn extend(&mut self, rest: Self) {
        self.sessions += rest.sessions;
        self.shared += rest.shared;
        self.superseded += rest.superseded;
        self.rest = rest.rest;
    }
}

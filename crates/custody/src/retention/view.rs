//! Holds, requests and erasures as the API shows them.

use counterfoil_session::{Erased, Moment, World, access::Reach};
use counterfoil_statement::{Did, Digest, EntryIndex, SessionKey, StreamId};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    retention::{
        erasure::{Basis, Tombstone},
        hold::Holds,
    },
    state::{file::SessionFile, period::NOTICE_MS},
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct HoldView {
    /// The entry that placed it.
    pub entry: EntryIndex,
    /// Of the message that placed it, by which a release names it.
    pub hash: Option<Digest>,
    pub time_ms: i64,
    pub session: SessionKey,
    pub signer: Did,
    /// The party whose organisation holds. Null for the operator.
    pub party: Option<Did>,
    pub ground: String,
}

impl HoldView {
    /// Those in force that `reach` may know of: all for the operator, and an organisation's own
    /// for its officers and auditors.
    pub fn within(world: &dyn World, reach: &Reach, session: SessionKey) -> Vec<Self> {
        let holds = Holds::in_force(world, session);
        let all = holds.iter().map(|(_, it)| it);
        all.filter(|hold| match reach {
            Reach::Everyone => true,
            Reach::Organisation(..) => hold.holder(world).is_some_and(|it| reach.covers(world, it)),
            Reach::Own(_) => false,
        })
        .map(|hold| Self {
            entry: hold.placed.entry,
            hash: Some(hold.hash),
            time_ms: hold.placed.time_ms,
            session,
            signer: hold.signer.clone(),
            party: hold.party.clone(),
            ground: hold.ground.clone(),
        })
        .collect()
    }
}

/// A session's last request for erasure, unless it was withdrawn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = ErasureRequest)]
pub struct RequestView {
    pub entry: EntryIndex,
    pub time_ms: i64,
    pub session: SessionKey,
    /// For whom it was made.
    pub party: Did,
    /// The end of the 30 days of its last notice. Whatever puts the erasure off leads to a new notice.
    pub due_ms: i64,
    /// A dispute, or a deal that goes on, has voided that notice.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub suspended: bool,
    /// The other party's objection, which has ended it.
    pub objection: Option<Moment>,
}

impl RequestView {
    pub fn of(key: SessionKey, session: &SessionFile) -> Option<Self> {
        let request = session.requests.as_ref()?;
        let objection = request.objection();
        (request.ended.is_none() || objection.is_some()).then_some(Self {
            entry: request.made.entry,
            time_ms: request.made.time_ms,
            session: key,
            party: session.party(request.by)?.clone(),
            due_ms: request
                .notice
                .map_or(request.made.time_ms + NOTICE_MS, |it| it.due_ms),
            suspended: request.is_pending() && request.notice.is_none(),
            objection,
        })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ErasureView {
    pub entry: EntryIndex,
    pub time_ms: i64,
    pub of: Erased,
    /// The session's key, or the agent's stream.
    pub subject: StreamId,
    pub basis: Basis,
    /// The entry of the order, the request or the policy.
    pub cause: EntryIndex,
    pub ground: Option<String>,
    /// Whether it has left the files too. Nobody can read it from `entry` on.
    pub purged: bool,
}

impl ErasureView {
    pub fn new(Tombstone { erased, erasure }: &Tombstone, purged: bool) -> Self {
        Self {
            entry: erased.entry,
            time_ms: erased.time_ms,
            of: erasure.of,
            subject: erasure.subject,
            basis: erasure.basis,
            cause: erasure.cause,
            ground: erasure.ground.clone(),
            purged,
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RetentionQuery {
    /// The `next` of the page before.
    pub cursor: Option<EntryIndex>,
    /// 50 by default.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<usize>,
}

/// Newest first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RetentionPage<T> {
    pub items: Vec<T>,
    /// Null on the last page.
    pub next: Option<EntryIndex>,
}

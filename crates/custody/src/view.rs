//! Sessions as the API shows them.

mod listing;

use counterfoil_session::{
    AgreedTerms, Description, Phase, SessionState, Side, World, access::Reach,
};
use counterfoil_statement::{Did, EntryIndex, Finding, Protocol, SessionKey, SessionRef};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    dispute::view::DisputeView,
    grant::scope,
    message::grant::Scope,
    retention::{
        expiry::retention_notice,
        view::{HoldView, RequestView},
    },
    state::{file::SessionFile, requests::Notice},
};

pub use listing::{DisputeFilter, SessionQuery, SessionTotal};

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SessionView {
    pub key: SessionKey,
    pub protocol: Protocol,
    #[serde(flatten)]
    pub parties: SessionRef,
    pub state: SessionState,
    pub phase: Phase,
    /// The state rests on an assertion or on silence, and a signed act may yet change it.
    pub provisional: bool,
    /// Two signed acts claimed one place.
    pub contested: bool,
    /// Parties that themselves deposited two acts of their own for one place.
    pub equivocators: Vec<Did>,
    /// Parties that have signed no statement in this session.
    pub unheard: Vec<Did>,
    /// Parties that have lodged an objection.
    pub objectors: Vec<Did>,
    /// Early messages that have not been taken up. One past its `until_ms` never will be.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waiting: Vec<WaitingView>,
    /// What still stands against the session as a whole.
    pub findings: Vec<Finding>,
    pub superseded_by: Option<SessionKey>,
    pub dispute: Option<DisputeView>,
    pub erasure_request: Option<RequestView>,
    /// The notice that the policy is about to erase it.
    pub retention_notice: Option<Notice>,
    /// The legal holds that the caller may know of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub holds: Vec<HoldView>,
    /// Arrival of the first entry, in milliseconds since 1970.
    pub opened_ms: i64,
    /// Arrival of the last entry.
    pub updated_ms: i64,
    pub entries: u64,
    /// Where the deal stands, in its protocol's own terms.
    pub deal: Value,
    pub description: Description,
    /// Once there is a record. Lists leave it out.
    pub agreed: Option<AgreedTerms>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct WaitingView {
    /// Its ruling says what it lacks.
    pub entry: EntryIndex,
    pub signer: Did,
    pub until_ms: i64,
}

impl SessionView {
    /// With the holds that `reader` may know of, and no more of the deal than its scope covers.
    pub fn for_reader(
        world: &dyn World,
        (reader, reach): (&Did, &Reach),
        (key, session): (SessionKey, &SessionFile),
        now_ms: i64,
    ) -> Self {
        let description = Self::description_for(world, reader, session, now_ms);
        let mut view = Self::described(key, session, description);
        view.holds = HoldView::within(world, reach, key);
        view.retention_notice = retention_notice(world, session, now_ms);
        let resolution = view.dispute.as_mut().and_then(|it| it.resolution.as_mut());
        // A remedy is in a message, and no part of the record.
        if let Some(resolution) = resolution
            && scope(world, reader, session, now_ms) <= Some(Scope::Record)
        {
            resolution.remedy = None;
        }
        view
    }

    /// No more of it than the scope of `reader` covers.
    pub fn description_for(
        world: &dyn World,
        reader: &Did,
        session: &SessionFile,
        now_ms: i64,
    ) -> Description {
        let mut shown = session.deal.describe(session);
        // Until there is a record, the price, the names and the references come from the messages.
        if scope(world, reader, session, now_ms) <= Some(Scope::Record)
            && session.deal.record(session).is_none()
        {
            (shown.price, shown.names, shown.references, shown.cautions) = Default::default();
        }
        shown
    }

    pub fn new(key: SessionKey, session: &SessionFile) -> Self {
        Self::described(key, session, session.deal.describe(session))
    }

    fn described(key: SessionKey, session: &SessionFile, description: Description) -> Self {
        let those = |pick: &dyn Fn(Side) -> bool| {
            let parties = Side::those(pick).filter_map(|side| session.party(side));
            parties.cloned().collect()
        };
        let waiting = session.waiting.at(session.updated_ms).filter_map(|it| {
            Some(WaitingView {
                entry: it.entry,
                signer: session.party(it.by)?.clone(),
                until_ms: it.until_ms(),
            })
        });
        let summary = session.deal.summary(session);
        Self {
            key,
            protocol: session.protocol(),
            parties: session.parties.clone(),
            state: session.state(),
            phase: session.phase(),
            provisional: session.deal.is_provisional(session) || session.lapsed,
            contested: session.testimony.contested(),
            equivocators: those(&|side| session.testimony.equivocated(side)),
            unheard: those(&|side| !session.is_heard(side)),
            objectors: those(&|side| session.objected[side as usize]),
            waiting: waiting.collect(),
            findings: summary.findings,
            superseded_by: session.superseded_by,
            dispute: DisputeView::of(session),
            erasure_request: RequestView::of(key, session),
            retention_notice: None,
            holds: Vec::new(),
            opened_ms: session.opened_ms,
            updated_ms: session.updated_ms,
            entries: session.entries,
            deal: summary.details,
            description,
            agreed: None,
        }
    }
}

/// Newest first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SessionPage {
    pub sessions: Vec<SessionView>,
    /// Null on the last page. With `text`, `from` or `superseded`, an earlier page may be short, or empty.
    pub next: Option<String>,
    /// If it was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub total: Option<SessionTotal>,
}

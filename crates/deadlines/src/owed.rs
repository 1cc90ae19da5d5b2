//! Who owes what by when.

use counterfoil_custody::{ComplaintStatus, DisputeView, SessionFile, retention_notice};
use counterfoil_governance::System;
use counterfoil_rules::State;
use counterfoil_session::{Phase, Side, World, time::HOUR_MS};
use counterfoil_statement::{Did, EntryIndex};

use crate::kind::DeadlineKind;

/// A negotiation that times out within this of its opening runs at the speed of its agents. No
/// person could step in, and listing it would cost each such session two more rows of the index.
const BRISK_MS: i64 = 2 * HOUR_MS;

#[derive(Debug, Clone)]
pub struct Owed<'a> {
    pub kind: DeadlineKind,
    pub party: &'a Did,
    pub due_ms: i64,
    /// The entry that began it, unless it is a date in the deal's own terms.
    pub entry: Option<EntryIndex>,
    /// The id that a party gave the session or the incident.
    pub name: &'a str,
}

/// All that a state holds, whatever the time.
pub fn owed(state: &State) -> Vec<Owed<'_>> {
    match state {
        State::Session(session) => in_session(session),
        State::System(system) => reports(system),
        _ => Vec::new(),
    }
}

/// Those that still stand at `now_ms`.
pub fn owed_at<'a>(world: &dyn World, state: &'a State, now_ms: i64) -> Vec<Owed<'a>> {
    let is_void = |it: &Owed<'_>| match (it.kind, state) {
        (DeadlineKind::Retention, State::Session(session)) => {
            retention_notice(world, session, now_ms).is_none()
        }
        _ => false,
    };
    let mut all = owed(state);
    all.retain(|it| it.due_ms >= it.kind.afterwards().listed_from_ms(now_ms) && !is_void(it));
    all
}

fn reports(system: &System) -> Vec<Owed<'_>> {
    let unreported = system.incidents().filter(|it| it.reported_ms.is_none());
    Vec::from_iter(unreported.map(|it| Owed {
        kind: DeadlineKind::IncidentReport,
        party: &system.agent,
        due_ms: it.deadline_ms,
        entry: Some(it.entry),
        name: &it.id,
    }))
}

fn in_session(session: &SessionFile) -> Vec<Owed<'_>> {
    let mut all = Vec::new();
    // With no side, it is either party's.
    let mut owes = |side: Option<Side>, kind, due_ms, entry| {
        let sides = Side::those(|it| side.is_none_or(|side| side == it));
        all.extend(sides.filter_map(|it| session.party(it)).map(|party| Owed {
            kind,
            party,
            due_ms,
            entry,
            name: &session.parties.id,
        }));
    };
    let side = |did| Side::of(&session.parties, did);

    let dispute = DisputeView::of(session);
    for it in dispute.iter().flat_map(|it| &it.complaints) {
        let is_silent = [ComplaintStatus::Open, ComplaintStatus::Unanswered].contains(&it.status);
        let entry = Some(it.entry);
        if let Some(due_ms) = it.answer_by_ms.filter(|_| is_silent) {
            owes(side(&it.against), DeadlineKind::Answer, due_ms, entry);
        }
        if let Some(due_ms) = it.lapses_ms {
            owes(side(&it.by), DeadlineKind::Proof, due_ms, entry);
        }
    }
    if let Some(it) = dispute.as_ref().and_then(|it| it.closing) {
        owes(None, DeadlineKind::Closing, it.due_ms, Some(it.entry));
    }
    let resolution = dispute.as_ref().and_then(|it| it.resolution.as_ref());
    if let Some(resolution) = resolution
        && let Some(it) = &resolution.remedy
        && let Some(due_ms) = it.due_ms()
    {
        let entry = Some(resolution.entry);
        owes(side(&it.by), DeadlineKind::Remedy, due_ms, entry);
    }

    if let Some(request) = session.requests.as_ref().filter(|it| it.is_pending())
        && let Some(it) = request.notice
    {
        let other = Some(request.by.other());
        owes(other, DeadlineKind::Erasure, it.due_ms, Some(it.entry));
    }
    if let Some(it) = &session.retention_notice {
        owes(None, DeadlineKind::Retention, it.due_ms, Some(it.entry));
    }

    for side in Side::BOTH {
        let mut early = session.waiting.at(session.updated_ms);
        if let Some(it) = early.find(|it| it.by == side) {
            let kind = DeadlineKind::EarlyMessage;
            owes(Some(side), kind, it.until_ms(), Some(it.entry));
        }
    }

    let is_settled = session.superseded_by.is_some() || resolution.is_some();
    if let Some(due_ms) = session.deal.deadline_ms(session).filter(|_| !is_settled) {
        match session.phase() {
            Phase::Agreed => {
                if let Some(deal) = session.deal.signed_deal(session) {
                    owes(deal.provider, DeadlineKind::Delivery, due_ms, None);
                }
            }
            Phase::Open if due_ms > session.opened_ms + BRISK_MS => {
                let turn = session.deal.turn(session);
                owes(turn, DeadlineKind::Reply, due_ms, None);
            }
            _ => {}
        }
    }
    all
}

//! What someone must be told of. An event lasts as long as its stream's state shows it, so one that
//! is overtaken before it is sent, such as a referral that has been accepted, is never sent.

use counterfoil_custody::{DisputeView, SessionFile};
use counterfoil_rules::State;
use counterfoil_statement::{Did, EntryIndex, StreamId};
use serde::{Deserialize, Serialize};

use crate::{kind::Page, owed::owed};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    Complaint,
    Answer,
    Referral,
    Appointment,
    Proposal,
    Resolution,
    Closing,
    ErasureRequest,
    ErasureNotice,
    Incident,
    /// An address was given for notices.
    Contact,
}

#[derive(Debug, Clone)]
pub struct Event {
    /// `None` for a deal's latest message, which is news only if it has set a date that is near.
    pub kind: Option<EventKind>,
    pub entry: EntryIndex,
    /// Whom it concerns.
    pub to: Did,
}

impl EventKind {
    /// Whether it is kept from those who oversee the one that it concerns. An arbiter's officers
    /// may not read its sessions.
    pub fn is_personal(self) -> bool {
        matches!(self, Self::Appointment | Self::Contact)
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Complaint => "A complaint has been made against your side",
            Self::Answer => "Your side's complaint has been answered",
            Self::Referral => "The other party proposes an arbiter",
            Self::Appointment => "You have been appointed as arbiter of a dispute",
            Self::Proposal => "The other party proposes an end to the dispute",
            Self::Resolution => "A dispute has been resolved",
            Self::Closing => "The operator intends to close a dispute",
            Self::ErasureRequest => "The other party asks that a session be erased",
            Self::ErasureNotice => "A session is going to be erased",
            Self::Incident => "A serious incident has been recorded",
            Self::Contact => "Notices now come to this address",
        }
    }

    /// The fragment of the console's page for it.
    pub fn page(self, stream: StreamId) -> String {
        let page = match self {
            Self::ErasureRequest | Self::ErasureNotice => Page::Session,
            Self::Incident => Page::Systems,
            Self::Contact => Page::Account,
            _ => Page::Dispute,
        };
        page.address(stream)
    }
}

pub fn events(state: &State) -> Vec<Event> {
    let mut all = Vec::new();
    let mut tell = |to: &Did, kind, entry| {
        let (kind, to) = (Some(kind), to.clone());
        all.push(Event { kind, entry, to });
    };
    match state {
        State::Session(session) => in_session(session, &mut tell),
        State::System(system) => {
            for it in system.incidents().filter(|it| it.reported_ms.is_none()) {
                tell(&system.agent, EventKind::Incident, it.entry);
            }
        }
        State::Agent(agent) => {
            if let Some((_, set)) = &agent.contact {
                tell(&agent.did, EventKind::Contact, set.entry);
            }
        }
        _ => {}
    }
    if let State::Session(session) = state
        && let Some(latest) = session.testimony.iter().next_back()
    {
        let in_terms = owed(state).into_iter().filter(|it| it.entry.is_none());
        all.extend(in_terms.map(|it| Event {
            kind: None,
            entry: latest.entry,
            to: it.party.clone(),
        }));
    }
    all
}

fn in_session(session: &SessionFile, tell: &mut dyn FnMut(&Did, EventKind, EntryIndex)) {
    let dispute = DisputeView::of(session);
    let seated = session.dispute.as_ref().and_then(|it| it.seated);
    if let Some((arbiter, entry)) = session.arbiter().zip(seated) {
        tell(arbiter, EventKind::Appointment, entry);
    }
    for party in session.parties.parties() {
        let mut tell = |kind, entry| tell(party, kind, entry);
        if let Some(dispute) = &dispute {
            in_dispute(dispute, party, &mut tell);
        }
        if let Some(request) = &session.requests
            && request.is_pending()
            && session.party(request.by) != Some(party)
        {
            tell(EventKind::ErasureRequest, request.made.entry);
            if let Some(renewed) = request.notice.filter(|it| it.entry != request.made.entry) {
                tell(EventKind::ErasureNotice, renewed.entry);
            }
        }
        if let Some(notice) = &session.retention_notice {
            tell(EventKind::ErasureNotice, notice.entry);
        }
    }
}

fn in_dispute(dispute: &DisputeView, party: &Did, tell: &mut dyn FnMut(EventKind, EntryIndex)) {
    for it in &dispute.complaints {
        if it.against == *party {
            tell(EventKind::Complaint, it.entry);
        } else if let Some(answer) = it.answer {
            tell(EventKind::Answer, answer);
        }
    }
    for it in dispute.referrals.iter().filter(|it| it.by != *party) {
        tell(EventKind::Referral, it.entry);
    }
    for it in dispute.proposals.iter().filter(|it| it.by != *party) {
        tell(EventKind::Proposal, it.entry);
    }
    if let Some(it) = &dispute.resolution {
        tell(EventKind::Resolution, it.entry);
    }
    if let Some(it) = dispute.closing {
        tell(EventKind::Closing, it.entry);
    }
}

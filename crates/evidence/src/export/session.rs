//! One session in an export, and the rows and figures that it gives.

use std::collections::HashSet;

use counterfoil_custody::{Allegation, DealResult};
use counterfoil_rules::{State, profile};
use counterfoil_session::{
    Audited, DealRole, Exported, Phase, Profile, Side, StateInfo, Threshold, ThresholdEvent,
    time::format_ms,
};
use counterfoil_statement::{Did, EntryIndex, Protocol, Ruling, SessionKey, StreamId, Subject};
use serde_json::json;

use super::{
    events::{self, Event, Kind},
    part::{Heading, SESSIONS},
    roster::Roster,
    sheet::{Figure, OUTCOMES, SessionGroup, Sheet},
    table::{Table, write_line},
};
use crate::{
    Logged, Refusal,
    archive::Members,
    logged::{check_chains, state_of},
    streams::Streams,
};

pub(crate) struct SessionLog {
    pub heading: Heading,
    pub key: SessionKey,
    /// Each id that the session can have, and each that its outcomes can.
    ids: [Vec<StreamId>; 2],
    pub entries: Vec<Logged>,
    pub outcomes: Vec<Logged>,
}

impl SessionLog {
    /// `ids` must have the proof of this session.
    pub fn new(ids: &Streams, heading: Heading) -> Result<Self, Refusal> {
        let (protocol, parties) = (heading.protocol, &heading.session);
        let ids = [
            ids.all(Subject::Session(protocol, parties))?,
            ids.all(Subject::Outcomes(protocol, parties))?,
        ];
        Ok(Self {
            key: *ids[0].first().ok_or(Refusal::NoGenesis)?,
            ids,
            heading,
            entries: Vec::new(),
            outcomes: Vec::new(),
        })
    }

    pub fn streams(&self) -> Vec<StreamId> {
        self.ids.concat()
    }

    pub fn add(&mut self, logged: Logged) -> Result<(), Refusal> {
        let (stream, heading) = (logged.leaf.stream, &self.heading);
        let named = logged
            .statement()
            .and_then(|it| Some((it.protocol(), it.session()?)));
        let is_ours = named.is_none_or(|named| named == (heading.protocol, &heading.session));
        let entries = match self
            .ids
            .each_ref()
            .map(|ids| is_ours && ids.contains(&stream))
        {
            [true, _] => {
                self.key = stream;
                &mut self.entries
            }
            [_, true] => &mut self.outcomes,
            _ => return Err(Refusal::OutOfScope(logged.index)),
        };
        if entries
            .first()
            .is_some_and(|first| first.leaf.stream != stream)
        {
            return Err(Refusal::SecondStream(stream));
        }
        entries.push(logged);
        Ok(())
    }

    pub fn all(&self) -> impl Iterator<Item = &Logged> {
        self.entries.iter().chain(&self.outcomes)
    }

    /// Sessions come in the order of this, so that none can be counted twice.
    pub fn first(&self) -> Option<EntryIndex> {
        self.all().map(|logged| logged.index).min()
    }

    fn rulings(&self) -> impl DoubleEndedIterator<Item = &Ruling> {
        self.entries.iter().map(|logged| &logged.ruling)
    }

    /// The entries in which a message only waited, until a later one took it up.
    fn early(&self) -> HashSet<EntryIndex> {
        self.rulings().filter_map(|it| it.taken_up).collect()
    }

    fn refused(&self) -> impl Iterator<Item = &Ruling> {
        let early = self.early();
        let settled = self
            .entries
            .iter()
            .filter(move |it| !early.contains(&it.index));
        settled.map(|it| &it.ruling).filter(|it| !it.accepted())
    }

    pub fn belongs(&self, roster: &Roster<'_>) -> bool {
        self.heading.session.parties().any(|did| roster.has(did))
            && self.entries.iter().any(|logged| roster.scope.spans(logged))
    }

    /// Adds its rows to `sheet`, and its protocol's own document of it to the `documents` of `part`.
    pub fn tabulate(
        &self,
        roster: &Roster<'_>,
        part: &str,
        sheet: &mut Sheet,
        documents: &mut Members,
    ) -> Result<(), Refusal> {
        let (scope, ends) = (roster.scope, self.entries.first().zip(self.entries.last()));
        let (first, last) =
            (ends.filter(|_| self.belongs(roster))).ok_or(Refusal::ForeignSession(self.key))?;
        check_chains(&self.entries).and(check_chains(&self.outcomes))?;
        self.all().for_each(|logged| sheet.count(scope, logged));

        let (protocol, parties) = (self.heading.protocol, &self.heading.session);
        let profile = profile(protocol).ok_or(Refusal::ForeignSession(self.key))?;
        let entries = Vec::from_iter(self.entries.iter().map(Logged::disclosed));
        let thresholds = (profile.thresholds)(parties, &entries).into_iter();
        let mut events = Vec::from_iter(thresholds.filter_map(|it| self.threshold_event(it)));
        let early = self.early();
        for (at, logged) in self
            .entries
            .iter()
            .enumerate()
            .filter(|it| !early.contains(&it.1.index))
        {
            events.extend(events::of(logged));
            sheet.handshake_step(scope, logged, Some((parties, &entries[..at])));
        }
        events.extend(self.implied_complaint());
        events.sort_by_key(|event| event.logged.index);

        let state = scope.request.terms.then(|| state_of(&self.entries));
        let session = match state.transpose()? {
            Some(State::Session(session)) => Some(session),
            _ => None,
        };
        if let Some((folder, document)) = profile.document {
            let exported = Exported {
                key: self.key,
                parties,
                entries: &entries,
                session: session.as_deref().map(|it| it as _),
                export: &scope.entry,
            };
            let member = format!("{folder}{}.jsonl", part.trim_start_matches(SESSIONS));
            write_line(documents.entry(member).or_default(), document(&exported));
        }

        let deal = session.map(|session| session.deal.describe(&session));
        let price = deal.as_ref().and_then(|it| it.price.as_ref());
        let agreed = price.filter(|it| it.agreed).map(|it| &it.price);
        let group = self.group(profile);
        let count = |kind| events.iter().filter(|event| event.kind == kind).count();

        let is_unheard = |did: &&Did| self.rulings().all(|it| it.signer != **did);
        let mut row = json!({
            "opened_utc": format_ms(first.ruling.time_ms),
            "last_utc": format_ms(last.ruling.time_ms),
            "protocol": protocol,
            "id": parties.id,
            "state": group.state,
            "unheard": Vec::from_iter(parties.parties().filter(is_unheard)),
            "entries": self.entries.len(),
            "refused": self.refused().count(),
            "alerts": self.rulings().flat_map(|it| &it.findings).filter(|it| it.alert.is_some()).count(),
            "thresholds_crossed": count(Kind::ThresholdCrossed),
            "approvals": count(Kind::Approval),
            "went_on_unapproved": count(Kind::WentOnUnapproved),
            "disputed": count(Kind::DisputeOpened) > 0,
            "currency": agreed.and_then(|it| Some(&it.amount.as_ref()?.currency)),
            "total_minor": agreed.and_then(|it| it.total()?.minor()),
            "session": self.key,
            "phase": group.phase,
            "last_refused": group.last_refused,
            "price": price.map(|it| &it.price.text),
            "price_label": price.map(|it| &it.label),
            "outcome": deal.as_ref().map(|it| &it.outcome),
        });
        let outcomes = state_of(&self.outcomes)?;
        // A session that goes on as another is counted there.
        let is_deal = profile.makes_deals
            && parties.responder.is_some()
            && group.state != StateInfo::SUPERSEDED.name.as_str();
        for side in Side::BOTH {
            let party = side.party(parties);
            let version = party.and_then(|did| roster.version(did, first.index));
            row[side.to_string()] = json!(party);
            row[format!("{side}_system")] = json!(version.as_ref().map(|it| &it.0));
            row[format!("{side}_version")] = json!(version.as_ref().map(|it| &it.1));
            if let Some(did) = party.filter(|did| is_deal && roster.has(did)) {
                let counts = self.outcome(did, group.phase, &events, &outcomes);
                for (column, count) in OUTCOMES.into_iter().zip(counts) {
                    sheet.add(Figure::Outcome(version.clone(), column), count);
                }
            }
        }
        sheet.row(Table::Sessions, row);
        sheet.add(Figure::Sessions(group), 1);
        let opened_ms = first.ruling.time_ms;
        sheet.oldest_ms = Some(sheet.oldest_ms.map_or(opened_ms, |ms| ms.min(opened_ms)));
        for event in events {
            let own = roster.has(&event.agent);
            sheet.event(scope, event, Some((self.key, &parties.id)), own);
        }

        Ok(())
    }

    fn group(&self, profile: &'static Profile) -> SessionGroup {
        let states = || self.rulings().filter_map(|it| it.state.as_deref());
        let phase = states()
            .filter_map(|state| profile.state(state))
            .fold(Phase::Open, Phase::after);
        let last_own = self
            .rulings()
            .rfind(|it| it.protocol == self.heading.protocol);
        SessionGroup {
            protocol: profile.protocol.as_str(),
            state: states().next_back().unwrap_or_default().into(),
            phase,
            last_refused: matches!(phase, Phase::Open | Phase::Ended)
                && last_own.is_some_and(|it| !it.accepted()),
        }
    }

    fn threshold_event(&self, threshold: Threshold) -> Option<Event<'_>> {
        let kind = match threshold.event {
            ThresholdEvent::Crossed => Kind::ThresholdCrossed,
            ThresholdEvent::WentOnUnapproved => Kind::WentOnUnapproved,
            ThresholdEvent::NeverApproved => Kind::NeverApproved,
        };
        let logged = self.entries.iter().find(|it| it.index == threshold.entry)?;
        Some(Event {
            kind,
            logged,
            detail: threshold.detail,
            agent: threshold.agent,
        })
    }

    /// An abort or the answer to a delivery may be a complaint. Its statement may be withheld, so
    /// the outcome that the ledger stated straight after it has to tell.
    fn implied_complaint(&self) -> Option<Event<'_>> {
        let alleges = |it: &&Logged| it.message()["standing"]["is"] == "alleged";
        let alleged = self.outcomes.iter().find(alleges)?.entry.index;
        let mut before = self.entries.iter().filter(|it| it.index < alleged);
        let cause = before.rfind(|it| it.ruling.protocol != Protocol::Ledger)?;
        let kind = &cause.ruling.kind;
        let detail = format!("{kind}: it counts as a complaint against the other party.");
        (cause.disclosed().is_said() && cause.audited()?.0 == Audited::MayComplain)
            .then(|| Event::new(Kind::DisputeOpened, cause, detail))
    }

    /// How the deal went for `agent`, in the columns of [`OUTCOMES`].
    fn outcome(
        &self,
        agent: &Did,
        phase: Phase,
        events: &[Event<'_>],
        outcomes: &State,
    ) -> [u64; 8] {
        let at_fault = matches!(outcomes, State::Outcomes(it) if it.in_force.iter().any(|result| {
            let role = if it.latest.provider == *agent { DealRole::Provider } else { DealRole::Requester };
            match *result {
                DealResult::Alleged { against, state } => {
                    against == role && matches!(state, Allegation::Conceded | Allegation::Unanswered | Allegation::Upheld)
                }
                DealResult::Equivocated { by } => by == role,
                _ => false,
            }
        }));
        let refused = self.refused().filter(|it| it.signer == *agent);
        let of_kind = |kind| events.iter().filter(move |event| event.kind == kind);
        let unapproved = of_kind(Kind::WentOnUnapproved).filter(|event| event.agent == *agent);
        [
            1,
            matches!(phase, Phase::Agreed | Phase::Performed).into(),
            matches!(phase, Phase::Failed | Phase::Ended).into(),
            (phase == Phase::Open).into(),
            of_kind(Kind::DisputeOpened).next().is_some().into(),
            at_fault.into(),
            refused.count() as u64,
            unapproved.count() as u64,
        ]
    }
}

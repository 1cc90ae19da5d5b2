//! One session in an export, and the rows and figures that it gives.

use std::{
    collections::HashSet,
    io::{self, Write},
    sync::Arc,
};

use counterfoil_custody::{Allegation, DealResult, SessionFile};
use counterfoil_rules::{Observation, State, evolve, evolve_withheld, profile};
use counterfoil_session::{
    Audited, DealRole, Disclosed, Exported, Phase, Profile, Side, StateInfo, Threshold,
    ThresholdEvent, time::format_ms,
};
use counterfoil_statement::{
    Attribution, Did, Entry, EntryIndex, Protocol, Ruling, SessionKey, StreamId, Subject,
};
use serde_json::json;

use super::{
    cast::{Cast, Within},
    events::{self, Event, Kind},
    part::{Heading, SESSIONS},
    roster::Roster,
    sheet::{Figure, OUTCOMES, SessionGroup, Sheet},
    table::Table,
};
use crate::{
    Logged, Refusal,
    entries::Entries,
    logged::{check_chains, state_of},
    streams::Streams,
};

/// Is shown a sheet whenever it has gained rows, and may take them out.
pub(crate) type Drain<'a> = &'a mut dyn FnMut(&mut Sheet) -> io::Result<()>;

pub(crate) struct SessionLog {
    pub heading: Heading,
    pub key: SessionKey,
    /// Each id that the session can have, and each that its outcomes can.
    ids: [Vec<StreamId>; 2],
    /// The one of each that its entries are in.
    used: [Option<StreamId>; 2],
    pub entries: Entries,
}

impl SessionLog {
    /// `ids` must have the proof of this session, and `entries` is empty.
    pub fn new(ids: &Streams, heading: Heading, entries: Entries) -> Result<Self, Refusal> {
        let (protocol, parties) = (heading.protocol, &heading.session);
        let ids = [
            ids.all(Subject::Session(protocol, parties))?,
            ids.all(Subject::Outcomes(protocol, parties))?,
        ];
        Ok(Self {
            key: *ids[0].first().ok_or(Refusal::NoGenesis)?,
            ids,
            heading,
            used: [None; 2],
            entries,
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
        let found = self
            .ids
            .iter()
            .position(|ids| is_ours && ids.contains(&stream));
        let used = &mut self.used[found.ok_or(Refusal::OutOfScope(logged.index))?];
        if *used.get_or_insert(stream) != stream {
            return Err(Refusal::SecondStream(stream));
        }
        self.key = self.used[0].unwrap_or(self.key);
        self.entries.push(logged)
    }

    fn of_stream(&self, stream: Option<StreamId>) -> impl DoubleEndedIterator<Item = &Entry> {
        self.entries
            .iter()
            .filter(move |it| Some(it.leaf.stream) == stream)
    }

    fn own(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.of_stream(self.used[0])
    }

    fn outcomes(&self) -> impl Iterator<Item = &Entry> {
        self.of_stream(self.used[1])
    }

    pub fn all(&self) -> impl Iterator<Item = &Entry> {
        self.own().chain(self.outcomes())
    }

    fn disclosed(&self) -> Vec<Disclosed<'_>> {
        self.own().map(|it| self.entries.disclosed(it)).collect()
    }

    /// Sessions come in the order of this, so that none can be counted twice.
    pub fn first(&self) -> Option<EntryIndex> {
        self.all().map(|entry| entry.index).min()
    }

    fn rulings(&self) -> impl DoubleEndedIterator<Item = &Ruling> {
        self.own().map(|entry| &entry.ruling)
    }

    /// The entries in which a message only waited, until a later one took it up.
    fn early(&self) -> HashSet<EntryIndex> {
        self.rulings().filter_map(|it| it.taken_up).collect()
    }

    fn refused(&self) -> impl Iterator<Item = &Ruling> {
        let early = self.early();
        let settled = self.own().filter(move |it| !early.contains(&it.index));
        settled.map(|it| &it.ruling).filter(|it| !it.accepted())
    }

    pub fn belongs(&self, roster: &Roster<'_>) -> bool {
        self.heading.session.parties().any(|did| roster.has(did))
            && self.own().any(|entry| roster.scope.spans(entry))
    }

    /// Its state, which only an export with terms has.
    fn state(&self, roster: &Roster<'_>) -> Result<Option<Arc<SessionFile>>, Refusal> {
        let (mut state, parties) = (State::Empty, &self.heading.session);
        for entry in self.own().filter(|_| roster.scope.request.terms) {
            let logged = self.entries.load(entry);
            let is_confidential = |it: &Profile| it.is_confidential(parties, &entry.ruling);
            match &logged.parsed {
                Some(parsed) => evolve(&mut state, parsed, entry)?,
                None if logged.profile().is_some_and(is_confidential) => {
                    evolve_withheld(&mut state, parties, entry)?
                }
                None => return Err(Refusal::Withheld(entry.index)),
            }
        }
        Ok(match state {
            State::Session(session) => Some(session),
            _ => None,
        })
    }

    /// The member that takes its protocol's own document of it, if that has one.
    pub fn document_member(&self, part: &str) -> Option<String> {
        let (folder, _) = profile(self.heading.protocol)?.document?;
        Some(format!(
            "{folder}{}.jsonl",
            part.trim_start_matches(SESSIONS)
        ))
    }

    pub fn write_document(&self, roster: &Roster<'_>, out: &mut dyn Write) -> Result<(), Refusal> {
        let Some((_, document)) = profile(self.heading.protocol).and_then(|it| it.document) else {
            return Ok(());
        };
        let (session, entries) = (self.entries.vouch(self.state(roster))?, self.disclosed());
        let exported = Exported {
            key: self.key,
            parties: &self.heading.session,
            entries: &entries,
            session: session.as_deref().map(|it| it as _),
            export: roster.scope.ending.moment(),
        };
        document(&exported).write(out)?;
        self.entries.check()?;
        Ok(out.write_all(b"\n")?)
    }

    /// Adds the rows of its entries to `sheet`, and gives the kind and the agent of each event.
    fn tabulate_entries(
        &self,
        (roster, cast): (&Roster<'_>, Cast<'_>),
        profile: &Profile,
        sheet: &mut Sheet,
        drain: Drain<'_>,
    ) -> io::Result<Vec<(Kind, Did)>> {
        let (scope, parties, entries) = (roster.scope, &self.heading.session, self.disclosed());
        let mut thresholds = (profile.thresholds)(parties, &entries);
        let (early, complaints, mut seen) = (self.early(), self.implied_complaints(), Vec::new());
        for (at, entry) in self.own().enumerate() {
            let logged = &*self.entries.load(entry);
            sheet.count(scope, logged);
            let crossed = thresholds.extract_if(.., |it| it.entry == entry.index);
            let mut events = Vec::from_iter(crossed.map(|it| threshold_event(it, logged)));
            if !early.contains(&entry.index) {
                events.extend(events::of(logged));
                sheet.handshake_step(scope, logged, Some((parties, &entries[..at])));
            }
            if complaints.contains(&entry.index)
                && events.iter().all(|it| it.kind != Kind::DisputeOpened)
            {
                let detail = "That counts as a complaint.";
                events.push(Event::new(Kind::DisputeOpened, logged, detail));
            }
            for event in events {
                let own = roster.has(&event.agent);
                seen.push((event.kind, event.agent.clone()));
                sheet.event(cast, event, own);
            }
            drain(sheet)?;
        }
        self.outcomes()
            .for_each(|it| sheet.count(scope, &self.entries.load(it)));
        Ok(seen)
    }

    /// Adds its rows to `sheet`.
    pub fn tabulate(
        &self,
        roster: &Roster<'_>,
        sheet: &mut Sheet,
        drain: Drain<'_>,
    ) -> Result<(), Refusal> {
        let ends = self.own().next().zip(self.own().next_back());
        let (first, last) =
            (ends.filter(|_| self.belongs(roster))).ok_or(Refusal::ForeignSession(self.key))?;
        check_chains(self.own()).and(check_chains(self.outcomes()))?;
        let (protocol, parties) = (self.heading.protocol, &self.heading.session);
        let profile = profile(protocol).ok_or(Refusal::ForeignSession(self.key))?;
        let deal = self
            .entries
            .vouch(self.state(roster))?
            .map(|session| session.deal.describe(&session));
        let introduced = deal.as_ref().map(|it| &it.names);
        let cast = roster.cast(Some(Within {
            key: self.key,
            parties,
            introduced: (introduced.or(self.heading.introduced.as_ref())).unwrap_or(&[None, None]),
            own: Side::BOTH.map(|side| side.party(parties).is_some_and(|did| roster.has(did))),
        }));
        let events = self.tabulate_entries((roster, cast), profile, sheet, drain)?;

        let price = deal.as_ref().and_then(|it| it.price.as_ref());
        let agreed = price.filter(|it| it.agreed).map(|it| &it.price);
        let group = self.group(profile);
        let count = |kind| events.iter().filter(|event| event.0 == kind).count();

        let is_heard_in = |ruling: &Ruling, did: &Did| {
            let has_named = profile.names_parties && ruling.attribution == Attribution::Signed;
            ruling.depositor() == did || has_named && ruling.author() == did
        };
        let is_unheard = |did: &&Did| !self.rulings().any(|it| is_heard_in(it, did));
        let mut row = json!({
            "opened_utc": format_ms(first.ruling.time_ms),
            "last_utc": format_ms(last.ruling.time_ms),
            "protocol": protocol,
            "id": parties.id,
            "state": group.state,
            "unheard": Vec::from_iter(parties.parties().filter(is_unheard)),
            "entries": self.own().count(),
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
        let outcomes = self
            .entries
            .vouch(state_of(self.outcomes().map(|it| self.entries.load(it))))?;
        // A session that goes on as another is counted there.
        let is_superseded = group.state == StateInfo::SUPERSEDED.name.as_str();
        let is_deal = profile.makes_deals && parties.responder.is_some() && !is_superseded;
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
        cast.add_names(&mut row, &["initiator", "responder"]);
        sheet.row(Table::Sessions, row);
        match is_superseded {
            true => sheet.add(Figure::Superseded, 1),
            false => sheet.add(Figure::Sessions(group), 1),
        }
        let opened_ms = first.ruling.time_ms;
        sheet.oldest_ms = Some(sheet.oldest_ms.map_or(opened_ms, |ms| ms.min(opened_ms)));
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

    /// An abort or the answer to a delivery may be a complaint. Its statement may be withheld, so
    /// what the ledger stated after it has to tell.
    fn implied_complaints(&self) -> Vec<EntryIndex> {
        let notes = self.own().filter(|it| it.ruling.kind == "dispute_opened");
        let announced = notes.filter_map(|it| match self.entries.load(it).observation()? {
            Observation::DisputeOpened(it) => Some(it.complaint),
            _ => None,
        });
        let announced = Vec::from_iter(announced);
        match announced.is_empty() {
            true => Vec::from_iter(self.first_alleged()),
            false => announced,
        }
    }

    /// Version 1 of the rules announced no complaint, and only stated an outcome straight after it.
    fn first_alleged(&self) -> Option<EntryIndex> {
        let alleges =
            |it: &&Entry| self.entries.disclosed(it).message()["standing"]["is"] == "alleged";
        let alleged = self.outcomes().find(alleges)?.index;
        let cause = self
            .own()
            .rfind(|it| it.index < alleged && it.ruling.protocol != Protocol::Ledger)?;
        let cause = self.entries.load(cause);
        (cause.disclosed().is_said() && cause.audited()?.0 == Audited::MayComplain)
            .then_some(cause.index)
    }

    /// How the deal went for `agent`, in the columns of [`OUTCOMES`].
    fn outcome(
        &self,
        agent: &Did,
        phase: Phase,
        events: &[(Kind, Did)],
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
        let of_kind = |kind| events.iter().filter(move |event| event.0 == kind);
        let unapproved = of_kind(Kind::WentOnUnapproved).filter(|event| event.1 == *agent);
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

fn threshold_event(threshold: Threshold, logged: &Logged) -> Event<'_> {
    let kind = match threshold.event {
        ThresholdEvent::Crossed => Kind::ThresholdCrossed,
        ThresholdEvent::WentOnUnapproved => Kind::WentOnUnapproved,
        ThresholdEvent::NeverApproved => Kind::NeverApproved,
    };
    Event {
        kind,
        logged,
        detail: threshold.detail,
        agent: threshold.agent,
    }
}

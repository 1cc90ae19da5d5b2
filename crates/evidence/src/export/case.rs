//! One session in an export, and the rows and figures that it gives.

use counterfoil_protocols::{
    State,
    outcome::{Allegation, Role, Standing},
    session::{SessionState, Side},
    time::format_ms,
};
use counterfoil_statement::{Did, Effect, EntryIndex, Protocol, SessionKey, Subject};
use serde_json::{Value, json};

use super::{
    a2cn,
    events::{self, Event, Kind, is_new},
    frame::Frame,
    handshakes,
    part::Heading,
    roster::Roster,
    sheet::Sheet,
    table::{Table, write_line},
};
use crate::{
    Logged, Refusal,
    logged::{check_chains, state_of},
};

pub(crate) struct Case {
    pub heading: Heading,
    pub key: SessionKey,
    pub entries: Vec<Logged>,
    pub outcomes: Vec<Logged>,
}

fn state_after(logged: &Logged) -> Option<SessionState> {
    logged.entry.ruling.state.as_deref()?.parse().ok()
}

impl Case {
    pub fn new(frame: &Frame, heading: Heading) -> Self {
        Self {
            key: heading.key(&frame.charter.salt),
            heading,
            entries: Vec::new(),
            outcomes: Vec::new(),
        }
    }

    pub fn add(&mut self, frame: &Frame, logged: Logged) -> Result<(), Refusal> {
        match logged.entry.leaf.stream {
            stream if stream == self.key => self.entries.push(logged),
            stream if stream == frame.charter.salt.stream(Subject::Outcomes(self.key)) => {
                self.outcomes.push(logged)
            }
            _ => return Err(Refusal::OutOfScope(logged.entry.index)),
        }
        Ok(())
    }

    pub fn all(&self) -> impl Iterator<Item = &Logged> {
        self.entries.iter().chain(&self.outcomes)
    }

    /// Sessions come in the order of this, so that none can be counted twice.
    pub fn first(&self) -> Option<EntryIndex> {
        self.all().map(|logged| logged.entry.index).min()
    }

    pub fn belongs(&self, frame: &Frame, roster: &Roster) -> bool {
        self.heading.session.parties().any(|did| roster.has(did))
            && self.entries.iter().any(|logged| frame.spans(logged))
    }

    /// Adds its rows to `sheet`, and A2CN's document of it to `documents`.
    pub fn account(
        &self,
        (frame, roster): (&Frame, &Roster),
        sheet: &mut Sheet,
        documents: &mut Vec<u8>,
    ) -> Result<(), Refusal> {
        let ends = self.entries.first().zip(self.entries.last());
        let (first, last) = (ends.filter(|_| self.belongs(frame, roster)))
            .ok_or(Refusal::ForeignSession(self.key))?;
        check_chains(&self.entries).and(check_chains(&self.outcomes))?;
        self.all().for_each(|logged| sheet.count(frame, logged));

        let (protocol, parties) = (self.heading.protocol, &self.heading.session);
        let within = Some((self.key, &*parties.id));
        let mut events = self.thresholds();
        for logged in &self.entries {
            events.extend(events::of(logged, within));
            handshakes::row(frame, logged, Some(parties), &self.entries, sheet);
        }
        events.extend(self.complaint_by_abort());
        events.sort_by_key(|event| event.index);
        let document = (protocol == Protocol::A2cn)
            .then(|| a2cn::document(frame, parties, &self.entries))
            .transpose()?;
        let terms = document
            .as_ref()
            .map_or(&Value::Null, |it| &it["transaction_record"]["agreed_terms"]);

        let rulings = || self.entries.iter().map(|logged| &logged.entry.ruling);
        let count = |kind| events.iter().filter(|event| event.kind == kind).count();
        let state = last.entry.ruling.state.clone().unwrap_or_default();
        let unheard = parties
            .parties()
            .filter(|did| rulings().all(|it| it.signer != **did));
        let mut row = json!({
            "opened_utc": format_ms(first.entry.ruling.time_ms),
            "last_utc": format_ms(last.entry.ruling.time_ms),
            "protocol": protocol,
            "id": parties.id,
            "state": state,
            "unheard": Vec::from_iter(unheard),
            "entries": self.entries.len(),
            "refused": rulings().filter(|it| !it.accepted()).count(),
            "alerts": rulings().flat_map(|it| &it.findings).filter(|it| it.alert.is_some()).count(),
            "thresholds_crossed": count(Kind::ThresholdCrossed),
            "approvals": count(Kind::Approval),
            "went_on_unapproved": count(Kind::WentOnUnapproved),
            "disputed": count(Kind::DisputeOpened) > 0,
            "currency": terms["currency"].as_str(),
            "total_minor": terms["total_value"].as_i64(),
            "session": self.key,
        });
        let outcomes = state_of(&self.outcomes)?;
        for side in Side::BOTH {
            let party = side.party(parties);
            let version = party.and_then(|did| roster.version(did, first.entry.index));
            row[side.to_string()] = json!(party);
            row[format!("{side}_system")] = json!(version.as_ref().map(|it| &it.0));
            row[format!("{side}_version")] = json!(version.as_ref().map(|it| &it.1));
            if let Some(did) = party.filter(|did| roster.has(did))
                && let Some(figures) = self.outcome(did, &events, &outcomes)
            {
                sheet.outcome(version, figures);
            }
        }
        sheet.row(Table::Sessions, row);
        *sheet.states.entry((protocol.as_str(), state)).or_default() += 1;
        let opened_ms = first.entry.ruling.time_ms;
        sheet.oldest_ms = Some(sheet.oldest_ms.map_or(opened_ms, |ms| ms.min(opened_ms)));
        for event in events {
            let own = roster.has(&event.agent);
            sheet.event(frame, event, own);
        }
        document
            .into_iter()
            .for_each(|it| write_line(documents, it));
        Ok(())
    }

    /// An abort may be a complaint. Its statement may be withheld, so the outcome that the ledger
    /// stated straight after it has to tell.
    fn complaint_by_abort(&self) -> Option<Event> {
        let is_abort = |it: &&Logged| is_new(it) && it.entry.ruling.kind == "abort";
        let alleges = |it: &&Logged| it.message()["standing"]["is"] == "alleged";
        let alleged = self.outcomes.iter().find(alleges)?.entry.index;
        let mut before = self.entries.iter().filter(|it| it.entry.index < alleged);
        let cause = before.rfind(|it| it.entry.ruling.kind != "commitment_update");
        let within = Some((self.key, &*self.heading.session.id));
        let detail = "abort: it counts as a complaint against the other party.";
        Some(Event::new(
            Kind::DisputeOpened,
            cause.filter(is_abort)?,
            within,
            detail,
        ))
    }

    /// How the deal went for `agent`, in the columns of `OUTCOMES`. `None` if it is no deal.
    fn outcome(&self, agent: &Did, events: &[Event], outcomes: &State) -> Option<[u64; 8]> {
        use SessionState::*;
        let state = state_after(self.entries.last()?)?;
        let is_deal = self.heading.protocol != Protocol::Handshake
            && self.heading.session.responder.is_some();
        if !is_deal || state == Superseded {
            return None;
        }
        let was_bound = || self.entries.iter().any(|it| state_after(it) == Some(Bound));
        let was_agreed = matches!(state, Completed | Bound | Executing | Committed)
            || state == Aborted && was_bound();
        let at_fault = matches!(outcomes, State::Outcomes(it) if it.in_force.iter().any(|standing| {
            let role = if it.latest.provider == *agent { Role::Provider } else { Role::Requester };
            match *standing {
                Standing::Alleged { against, state } => {
                    against == role && matches!(state, Allegation::Conceded | Allegation::Unanswered | Allegation::Upheld)
                }
                Standing::Equivocated { by } => by == role,
                _ => false,
            }
        }));
        let rulings = self.entries.iter().map(|logged| &logged.entry.ruling);
        let unapproved =
            |event: &&Event| event.kind == Kind::WentOnUnapproved && event.agent == *agent;
        Some([
            1,
            was_agreed.into(),
            (!was_agreed && state.is_terminal()).into(),
            (!was_agreed && !state.is_terminal()).into(),
            events
                .iter()
                .any(|event| event.kind == Kind::DisputeOpened)
                .into(),
            at_fault.into(),
            rulings
                .filter(|it| !it.accepted() && it.signer == *agent)
                .count() as u64,
            events.iter().filter(unapproved).count() as u64,
        ])
    }

    /// Each act above its party's threshold, and what came of it if no approval did.
    fn thresholds(&self) -> Vec<Event> {
        let (parties, mut events) = (&self.heading.session, Vec::new());
        let event = |kind, logged, detail: &str| {
            Event::new(kind, logged, Some((self.key, &*parties.id)), detail)
        };
        let went_on = |act, by: EntryIndex| {
            event(
                Kind::WentOnUnapproved,
                act,
                &format!("No approval came before entry {by}, with which the deal went on."),
            )
        };
        // The act that waits, and the other party's answer to it, which shows that it was sent.
        let mut waiting: Option<(&Logged, Option<EntryIndex>)> = None;
        for logged in &self.entries {
            let (index, ruling, state) = (
                logged.entry.index,
                &logged.entry.ruling,
                state_after(logged),
            );
            let is_act = ["offer", "counteroffer", "acceptance"].contains(&&*ruling.kind);
            let pauses =
                is_act && is_new(logged) && state == Some(SessionState::AwaitingHumanApproval);
            let goes_on = matches!(
                state,
                Some(SessionState::Negotiating | SessionState::Completed)
            );
            if let Some((act, answer)) = &mut waiting {
                let cause = ruling.findings.first().filter(|_| !ruling.accepted());
                if is_act
                    && ruling.author() != act.entry.ruling.author()
                    && cause.is_some_and(|it| it.code == "SESSION_WRONG_STATE")
                {
                    answer.get_or_insert(index);
                } else if is_new(logged) && ruling.kind == "ApprovalReceipt" {
                    waiting = None;
                } else if goes_on && ruling.effect == Effect::Replaces && !is_act {
                    // Its own mandate has replaced the asserted one, and has no such threshold.
                    waiting = None;
                } else if goes_on || pauses {
                    events.push(went_on(act, index));
                    waiting = None;
                }
            }
            if pauses {
                events.push(event(
                    Kind::ThresholdCrossed,
                    logged,
                    &format!("Its {} needs a person's approval.", ruling.kind),
                ));
                waiting = Some((logged, None));
            }
            // A bare record shows a deal with no transcript. Its finding names the side.
            for finding in ruling
                .findings
                .iter()
                .filter(|it| it.code == "APPROVAL_MISSING")
            {
                let side = Side::BOTH
                    .into_iter()
                    .find(|side| finding.detail.contains(&side.to_string()));
                let agent = side
                    .and_then(|side| side.party(parties))
                    .unwrap_or(ruling.author());
                if !events
                    .iter()
                    .any(|it| it.kind == Kind::WentOnUnapproved && it.agent == *agent)
                {
                    for kind in [Kind::ThresholdCrossed, Kind::WentOnUnapproved] {
                        events.push(Event {
                            agent: agent.clone(),
                            ..event(kind, logged, &finding.detail)
                        });
                    }
                }
            }
        }
        events.extend(waiting.map(|(act, answer)| match answer {
            Some(by) => went_on(act, by),
            None => event(
                Kind::NeverApproved,
                act,
                "No approval was deposited by the cut-off, and the deal did not go on.",
            ),
        }));
        events
    }
}

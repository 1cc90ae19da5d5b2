//! The ruling on each message about an incident, and the alerts as its deadline nears.

use counterfoil_session::{
    World, invalid,
    time::{self, DAY_MS},
};
use counterfoil_statement::{Entry, Finding};

use crate::compliance::{
    findings::Findings,
    incident::{Incident, IncidentDeadline, IncidentNote, IncidentReport, Stage, Tracked},
    names::{check_name, check_session},
    state::System,
};

/// An agent's incidents are one stored value.
const INCIDENTS_PER_AGENT: usize = 1_000;

const SESSIONS_PER_INCIDENT: usize = 100;

const NOTE_BYTES: usize = 10_000;

/// How far ahead of the ledger's clock a signer's may be.
const SKEW_MS: i64 = 300_000;

/// A stated time: its member, by which rules 1 name it in a refusal, and its name for people.
struct TimeName(&'static str, &'static str);

const AWARE: TimeName = TimeName("aware_at", "time of awareness");
const LINKED: TimeName = TimeName("linked_at", "time of the causal link");
const REPORTED: TimeName = TimeName("reported_at", "time of the report");

impl TimeName {
    fn under(&self, world: &dyn World) -> &'static str {
        match world.config().rules {
            ..2 => self.0,
            _ => self.1,
        }
    }
}

impl System {
    pub fn next_alert_ms(&self) -> Option<i64> {
        let incidents = self.incidents.iter();
        incidents.filter_map(Tracked::next_alert_ms).min()
    }

    /// What the ledger has to state at `time_ms`, one incident at a time.
    pub fn deadline_due(&self, time_ms: i64) -> Option<IncidentDeadline> {
        let is_due = |it: &&Tracked| it.next_alert_ms().is_some_and(|due| due <= time_ms);
        let it = self
            .incidents
            .iter()
            .filter(is_due)
            .min_by_key(|it| &it.id)?;
        Some(IncidentDeadline {
            agent: self.agent.clone(),
            id: it.id.clone(),
            stage: Stage::at(it.deadline_ms, time_ms),
        })
    }

    fn incident(&self, id: &str) -> Result<&Tracked, Finding> {
        self.incidents
            .iter()
            .find(|it| it.id == id)
            .ok_or_else(unknown)
    }

    fn changing(&mut self, id: &str) -> Option<&mut Tracked> {
        self.incidents.change_first(|it| it.id == id)
    }
}

fn unknown() -> Finding {
    let detail = "The agent has no incident with this id.";
    Finding::new("INCIDENT_NOT_FOUND", detail)
}

fn read(member: &str, text: &str) -> Result<i64, Finding> {
    let unreadable = || invalid(format!("The {member} is not an RFC 3339 time."));
    time::parse_ms(text).map_or_else(unreadable, Ok)
}

fn read_past(member: &str, text: &str, time_ms: i64) -> Result<i64, Finding> {
    match read(member, text)? {
        stated if stated > time_ms + SKEW_MS => invalid(format!("The {member} is in the future.")),
        stated => Ok(stated),
    }
}

impl Incident {
    pub(crate) fn judge(
        &self,
        world: &dyn World,
        system: &System,
        time_ms: i64,
    ) -> Result<Vec<Finding>, Finding> {
        check_name("id", &self.id)?;
        let is_current = world.config().rules >= 2;
        let aware_ms = read_past(AWARE.under(world), &self.aware_at, time_ms)?;
        if let Some(linked_at) = &self.linked_at {
            read_past(LINKED.under(world), linked_at, time_ms)?;
        }
        let before = system.incident(&self.id).ok();
        if before.is_none() && system.incidents.len() >= INCIDENTS_PER_AGENT {
            return invalid(format!(
                "An agent may have {INCIDENTS_PER_AGENT} incidents."
            ));
        }
        if self.sessions.len() > SESSIONS_PER_INCIDENT {
            return invalid(format!(
                "An incident names at most {SESSIONS_PER_INCIDENT} sessions."
            ));
        }
        // A correction may keep a session that has been erased since.
        let is_kept = |key| is_current && before.is_some_and(|it| it.sessions.contains(key));
        let mut added = self.sessions.iter().filter(|key| !is_kept(*key));
        added.try_for_each(|key| check_session(world, &self.agent, *key))?;

        let deadline_ms = aware_ms + self.class.days() * DAY_MS;
        let findings = Findings::of(world, system, &self.id, deadline_ms);
        let reported_ms = before.and_then(|it| it.reported_ms);
        let is_newly_linked =
            self.linked_at.is_some() && before.is_none_or(|it| it.linked_ms.is_none());
        let linked = (is_current && is_newly_linked && reported_ms.is_none())
            .then(|| findings.linked(self.class));
        let first = match before {
            Some(before) if before.deadline_ms == deadline_ms => return Ok(Vec::from_iter(linked)),
            Some(before) => findings.moved(self.class, before.deadline_ms),
            None => findings.stated(self.class),
        };
        let second = match reported_ms {
            Some(reported_ms) => (reported_ms > deadline_ms).then(|| findings.late()),
            None => findings.at(Stage::at(deadline_ms, time_ms)).or(linked),
        };
        Ok([first].into_iter().chain(second).collect())
    }

    pub(crate) fn apply(&self, system: &mut System, entry: &Entry) -> Result<(), Finding> {
        let (aware_ms, time_ms) = (read("aware_at", &self.aware_at)?, entry.ruling.time_ms);
        let deadline_ms = aware_ms + self.class.days() * DAY_MS;
        let mut stated = Tracked {
            id: self.id.clone(),
            class: self.class,
            entry: entry.index,
            stated_ms: time_ms,
            aware_ms,
            linked_ms: self.linked_at.as_deref().and_then(time::parse_ms),
            deadline_ms,
            sessions: self.sessions.clone(),
            reported_ms: None,
            recipient: None,
            complete: false,
            completed_ms: None,
            closed: None,
            alerted: Stage::at(deadline_ms, time_ms),
        };
        let Some(before) = system.changing(&self.id) else {
            system.incidents.push(stated);
            return Ok(());
        };
        (stated.entry, stated.stated_ms) = (before.entry, before.stated_ms);
        (stated.reported_ms, stated.recipient) = (before.reported_ms, before.recipient.take());
        (stated.complete, stated.completed_ms) = (before.complete, before.completed_ms);
        stated.closed = before.closed;
        if before.deadline_ms == deadline_ms {
            stated.alerted = before.alerted;
        }
        *before = stated;
        Ok(())
    }
}

impl IncidentReport {
    pub(crate) fn judge(
        &self,
        world: &dyn World,
        system: &System,
        time_ms: i64,
    ) -> Result<Vec<Finding>, Finding> {
        let incident = system.incident(&self.id)?;
        check_name("recipient", &self.recipient)?;
        let reported_ms = read_past(REPORTED.under(world), &self.reported_at, time_ms)?;
        if reported_ms < incident.aware_ms {
            return invalid("The report is dated before the awareness of the incident.");
        }
        let is_late = incident.reported_ms.is_none() && reported_ms > incident.deadline_ms;
        let findings = Findings::of(world, system, &self.id, incident.deadline_ms);
        Ok(Vec::from_iter(is_late.then(|| findings.late())))
    }

    pub(crate) fn apply(&self, system: &mut System, entry: &Entry) -> Result<(), Finding> {
        let incident = system.changing(&self.id).ok_or_else(unknown)?;
        let reported_ms = read("reported_at", &self.reported_at)?;
        if incident.reported_ms.is_none_or(|first| reported_ms < first) {
            incident.reported_ms = Some(reported_ms);
            incident.recipient = Some(self.recipient.clone());
        }
        if !self.partial && !incident.complete {
            incident.complete = true;
            (incident.completed_ms, incident.closed) = (Some(reported_ms), Some(entry.into()));
        }
        Ok(())
    }
}

impl IncidentNote {
    pub(crate) fn check(&self, system: &System) -> Result<(), Finding> {
        system.incident(&self.id)?;
        match self.text.len() {
            1..=NOTE_BYTES => Ok(()),
            _ => invalid(format!("A note is 1 to {NOTE_BYTES} bytes.")),
        }
    }
}

impl IncidentDeadline {
    pub(crate) fn judge(
        &self,
        world: &dyn World,
        system: &System,
        time_ms: i64,
    ) -> Result<Vec<Finding>, Finding> {
        if system.deadline_due(time_ms).as_ref() != Some(self) {
            return invalid("No such deadline has come.");
        }
        let deadline_ms = system.incident(&self.id)?.deadline_ms;
        let findings = Findings::of(world, system, &self.id, deadline_ms);
        Ok(Vec::from_iter(findings.at(self.stage)))
    }

    pub(crate) fn apply(&self, system: &mut System) {
        if let Some(incident) = system.changing(&self.id) {
            incident.alerted = self.stage;
        }
    }
}

//! The alerts of an incident. Under rules 1 their sentences named neither it nor its system.

use counterfoil_session::{World, time::format_ms};
use counterfoil_statement::{Finding, Severity};

use crate::compliance::{
    incident::{Class, Stage},
    state::System,
};

/// Words the findings about one incident.
pub(crate) struct Findings {
    /// Such as `Incident "17" of Buyer 2.1. `, and empty under rules 1.
    heading: String,
    deadline: String,
}

impl Findings {
    pub fn of(world: &dyn World, system: &System, id: &str, deadline_ms: i64) -> Self {
        let heading = match &system.declared {
            _ if world.config().rules < 2 => String::new(),
            Some(it) => format!("Incident \"{id}\" of {} {}. ", it.name, it.version),
            None => format!("Incident \"{id}\" of {}. ", system.agent),
        };
        let deadline = format_ms(deadline_ms);
        Self { heading, deadline }
    }

    fn raise(&self, code: &'static str, detail: String) -> Finding {
        Finding::new(code, self.heading.clone() + &detail).alerting(Severity::High)
    }

    fn limit(&self, class: Class) -> String {
        let (days, deadline) = (class.days(), &self.deadline);
        format!("within {days} days of awareness, by {deadline}")
    }

    pub fn stated(&self, class: Class) -> Finding {
        let detail = format!("Its report is due {}.", self.limit(class));
        self.raise("SERIOUS_INCIDENT", detail)
    }

    pub fn moved(&self, class: Class, from_ms: i64) -> Finding {
        let (was, due) = (format_ms(from_ms), self.limit(class));
        let detail = format!("The report was due by {was}, and is now due {due}.");
        self.raise("INCIDENT_DEADLINE_MOVED", detail)
    }

    pub fn linked(&self, class: Class) -> Finding {
        let (link, deadline) = (class.link(), &self.deadline);
        let detail = format!(
            "A causal link was {link}, so its report is due at once, and by {deadline} at the latest."
        );
        self.raise("INCIDENT_DUE", detail)
    }

    pub fn late(&self) -> Finding {
        let deadline = &self.deadline;
        let detail = format!("The first report is dated after the deadline of {deadline}.");
        self.raise("INCIDENT_REPORTED_LATE", detail)
    }

    pub fn at(&self, stage: Stage) -> Option<Finding> {
        let (code, tense, severity) = match stage {
            Stage::Open => return None,
            Stage::LastDay => ("INCIDENT_DUE", "is due within a day,", Severity::High),
            Stage::Overdue => ("INCIDENT_OVERDUE", "was due", Severity::Critical),
        };
        let deadline = &self.deadline;
        let detail = format!("The incident's report {tense} by {deadline}, and none is recorded.");
        Some(self.raise(code, detail).alerting(severity))
    }
}

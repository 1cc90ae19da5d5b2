//! An agent's system, its incidents and its history, as the API shows them.

use counterfoil_session::{Fact, World, time};
use counterfoil_statement::{Did, Entry, EntryIndex, SessionKey, Statement};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::compliance::{
    incident::{Incident, IncidentNote, IncidentReport, Progress, Tracked},
    rules::{is_person, may_state},
    state::System,
    system::{Action, DeclareSystem, Intervention},
};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SystemView {
    pub agent: Did,
    pub declared: Option<DeclareSystem>,
    pub incidents: Vec<IncidentView>,
    /// The caller may declare it, and state its interventions and incidents.
    #[serde(default)]
    pub may_state: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct IncidentView {
    #[serde(flatten)]
    pub incident: Tracked,
    /// In words, such as `reported in part`.
    #[serde(default)]
    #[schema(required)]
    pub status: String,
    #[serde(default)]
    #[schema(required)]
    pub progress: Progress,
    /// Its class in words.
    #[serde(default)]
    #[schema(required)]
    pub kind: String,
    /// What must be done next, in a sentence.
    pub next_step: Option<String>,
}

impl SystemView {
    /// `None` for a person, who runs on no system.
    pub fn of(world: &dyn World, agent: &Did, reader: &Did, now_ms: i64) -> Option<Self> {
        let system = System::of(world, agent);
        let show = |it| IncidentView::new(it, now_ms);
        let view = Self {
            agent: agent.clone(),
            declared: system.declared.clone(),
            incidents: system.incidents().map(show).collect(),
            may_state: may_state(world, reader, agent),
        };
        (!view.is_blank() || !is_person(world, agent)).then_some(view)
    }

    pub fn is_blank(&self) -> bool {
        self.declared.is_none() && self.incidents.is_empty()
    }
}

impl IncidentView {
    fn new(incident: &Tracked, now_ms: i64) -> Self {
        let (progress, link) = (incident.progress(now_ms), incident.class.link());
        let next_step = match progress {
            Progress::Done | Progress::DoneLate => None,
            Progress::Urgent => Some("Report it at once. A partial report may come first.".into()),
            Progress::Pending if incident.reported_ms.is_some() => {
                Some("It stays open until its complete report is recorded.".into())
            }
            Progress::Pending => Some(format!(
                "Report it as soon as a causal link is {link}, and by the deadline at the latest."
            )),
        };
        Self {
            incident: incident.clone(),
            status: incident.status(now_ms).into(),
            progress,
            kind: incident.class.words().into(),
            next_step,
        }
    }
}

/// Something that was stated of a system.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SystemEntry {
    pub entry: EntryIndex,
    pub time_ms: i64,
    pub signer: Did,
    /// Such as `Stopped by a person` or `Partial report`.
    pub title: String,
    /// The id of the incident that it is about.
    pub incident: Option<String>,
    pub facts: Vec<Fact>,
    pub sessions: Vec<SessionKey>,
    /// A note's text.
    pub text: Option<String>,
}

/// Newest first.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SystemHistory {
    pub items: Vec<SystemEntry>,
    /// Null on the last page.
    pub next: Option<EntryIndex>,
}

/// The messages of a system's stream that are not the ledger's own.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Stated {
    DeclareSystem(DeclareSystem),
    Intervention(Intervention),
    Incident(Incident),
    IncidentReport(IncidentReport),
    IncidentNote(IncidentNote),
}

/// Whichever offset it was stated with.
fn utc(stated: &str) -> Option<String> {
    time::parse_ms(stated).map(time::format_ms)
}

impl SystemEntry {
    /// `None` for an entry of the ledger's own.
    pub fn of(entry: &Entry, statement: &Statement) -> Option<Self> {
        let titled = |title: &str, facts| Self {
            entry: entry.index,
            time_ms: entry.ruling.time_ms,
            signer: entry.ruling.signer.clone(),
            title: title.into(),
            incident: None,
            facts,
            sessions: Vec::new(),
            text: None,
        };
        Some(match Stated::deserialize(statement.message()).ok()? {
            Stated::DeclareSystem(it) => {
                let risk = it.high_risk.map(|high| if high { "yes" } else { "no" });
                let facts = Fact::list([
                    ("Name", Some(it.name)),
                    ("Version", Some(it.version)),
                    ("Role", Some(it.role.to_string())),
                    ("High-risk", risk.map(String::from)),
                ]);
                titled("System declared", facts)
            }
            Stated::Intervention(it) => {
                let title = match it.action {
                    Action::Approve => "Approved by a person",
                    Action::Override => "Overridden by a person",
                    Action::Stop => "Stopped by a person",
                };
                Self {
                    sessions: Vec::from_iter(it.session),
                    ..titled(title, Fact::list([("Person", it.person)]))
                }
            }
            Stated::Incident(it) => {
                let facts = Fact::list([
                    ("Class", Some(it.class.words().into())),
                    ("Aware", utc(&it.aware_at)),
                    ("Causal link", it.linked_at.as_deref().and_then(utc)),
                ]);
                Self {
                    incident: Some(it.id),
                    sessions: it.sessions,
                    ..titled("Incident stated", facts)
                }
            }
            Stated::IncidentReport(it) => {
                let title = match it.partial {
                    true => "Partial report",
                    false => "Complete report",
                };
                let facts = [("To", Some(it.recipient)), ("Sent", utc(&it.reported_at))];
                Self {
                    incident: Some(it.id),
                    ..titled(title, Fact::list(facts))
                }
            }
            Stated::IncidentNote(it) => Self {
                incident: Some(it.id),
                text: Some(it.text),
                ..titled("Note", Vec::new())
            },
        })
    }
}

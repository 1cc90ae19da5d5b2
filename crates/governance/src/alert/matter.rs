//! What an alert warns of, where a later entry can end that. Such an entry settles it for everyone.

use counterfoil_session::World;
use counterfoil_statement::{Digest, Entry, Protocol, Ruling, Statement};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Matter {
    /// An incident has no complete report.
    Incident,
    /// An incident has no report at all.
    IncidentDeadline,
    /// A session is to be erased.
    Erasure,
    /// The operator is to close a dispute.
    Closing,
}

impl Matter {
    /// What a finding with this code warns of.
    pub fn of(code: &str) -> Option<Self> {
        Some(match code {
            "SERIOUS_INCIDENT" | "INCIDENT_DEADLINE_MOVED" => Self::Incident,
            "INCIDENT_DUE" | "INCIDENT_OVERDUE" => Self::IncidentDeadline,
            "ERASURE_REQUESTED" | "ERASURE_NOTICE" => Self::Erasure,
            "DISPUTE_CLOSING" => Self::Closing,
            _ => return None,
        })
    }

    pub(crate) fn ended_by(ruling: &Ruling, statement: &Statement) -> &'static [Self] {
        let is = |kind| ruling.protocol == Protocol::Ledger && ruling.kind == kind;
        let finds = |code| ruling.findings.iter().any(|it| it.code == code);
        match ruling.accepted() {
            true if is("incident_report") => match statement.message()["partial"] == true {
                true => &[Self::IncidentDeadline],
                false => &[Self::IncidentDeadline, Self::Incident],
            },
            true if is("object_to_erasure") => &[Self::Erasure],
            true if finds("CLOSING_CANCELLED") || finds("DISPUTE_CLOSED") => &[Self::Closing],
            _ => &[],
        }
    }

    /// How it ended, for people.
    pub fn ending(self) -> &'static str {
        match self {
            Self::Incident => "The incident has been reported in full.",
            Self::IncidentDeadline => "The incident has been reported.",
            Self::Erasure => "A party has objected, or has withdrawn its request.",
            Self::Closing => "The notice has been cancelled, or has run out.",
        }
    }

    /// The same for the entries that raise it and the one that ends it.
    pub(crate) fn key(self, world: &dyn World, entry: &Entry, statement: &Statement) -> Digest {
        let (blinding, matter) = (world.index_key(), ("alert's matter", self as u8));
        match self {
            // By its agent, since an upgrade moves the system to another stream.
            Self::Incident | Self::IncidentDeadline => {
                let named = ["agent", "id"].map(|member| statement.message()[member].as_str());
                blinding.blind(&(matter, named))
            }
            Self::Erasure | Self::Closing => blinding.blind(&(matter, entry.leaf.stream)),
        }
    }
}

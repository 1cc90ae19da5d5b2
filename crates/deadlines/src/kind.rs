//! The kinds of deadline, and the words for each. No word here is a party's.

use counterfoil_session::time::DAY_MS;
use counterfoil_statement::StreamId;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeadlineKind {
    /// The accused answers a complaint.
    Answer,
    /// The accuser deposits something that the accused has signed.
    Proof,
    /// A party objects to the operator's closing of a dispute.
    Closing,
    /// The party that lost gives the remedy.
    Remedy,
    /// A party objects to the other's request for erasure.
    Erasure,
    /// A party objects to the policy's erasure.
    Retention,
    /// The provider performs a signed deal.
    Delivery,
    /// A party takes its turn in a negotiation.
    Reply,
    /// A party deposits what its early message waits for.
    EarlyMessage,
    /// A serious incident is reported.
    IncidentReport,
}

/// What becomes of a deadline that passes unmet.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Afterwards {
    /// Nothing more can be done, or the ledger cannot see whether it was met.
    Ends,
    /// It is overdue for a week. Many a deal is performed with nothing deposited.
    Fades,
    /// It is overdue until it is met.
    Lasts,
}

impl Afterwards {
    pub const ALL: [Self; 3] = [Self::Ends, Self::Fades, Self::Lasts];

    /// The earliest due time that is still listed at `now_ms`.
    pub fn listed_from_ms(self, now_ms: i64) -> i64 {
        match self {
            Self::Ends => now_ms + 1,
            Self::Fades => now_ms - 7 * DAY_MS,
            Self::Lasts => i64::MIN,
        }
    }
}

/// The fragment of the console's page on which a person gives an address.
pub const ACCOUNT_PAGE: &str = "#/account";

/// Where in the console something is dealt with.
#[derive(Clone, Copy)]
pub(crate) enum Page {
    Session,
    Dispute,
    Systems,
    Account,
}

impl Page {
    pub fn address(self, stream: StreamId) -> String {
        match self {
            Self::Session => format!("#/sessions/{stream}"),
            Self::Dispute => format!("#/disputes/{stream}"),
            Self::Systems => "#/systems".into(),
            Self::Account => ACCOUNT_PAGE.into(),
        }
    }
}

impl DeadlineKind {
    pub fn afterwards(self) -> Afterwards {
        match self {
            Self::Answer | Self::IncidentReport => Afterwards::Lasts,
            Self::Delivery => Afterwards::Fades,
            _ => Afterwards::Ends,
        }
    }

    /// The fragment of the console's page for it.
    pub fn page(self, stream: StreamId) -> String {
        let page = match self {
            Self::Answer | Self::Proof | Self::Closing | Self::Remedy => Page::Dispute,
            Self::IncidentReport => Page::Systems,
            _ => Page::Session,
        };
        page.address(stream)
    }

    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::Answer => "Answer the complaint",
            Self::Proof => "Deposit something that the accused has signed",
            Self::Closing => "Object, or the dispute is closed",
            Self::Remedy => "Give the remedy",
            Self::Erasure => "Object, or the session is erased",
            Self::Retention => "Object, or the session's retention ends",
            Self::Delivery => "Deliver what was agreed",
            Self::Reply => "Reply in the negotiation",
            Self::EarlyMessage => "Deposit what an early message waits for",
            Self::IncidentReport => "Report the serious incident",
        }
    }

    pub(crate) fn detail(self, is_overdue: bool) -> &'static str {
        match (self, is_overdue) {
            (Self::Answer, false) => {
                "After that the complaint is recorded as unanswered, which can count against the accused."
            }
            (Self::Answer, true) => "The time has passed. A late answer is still taken.",
            (Self::Proof, _) => {
                "The session holds nothing that the accused has signed. If it still holds nothing by then, the complaint lapses."
            }
            (Self::Closing, _) => {
                "The operator has given notice. Either party's objection keeps the dispute open."
            }
            (Self::Remedy, _) => {
                "The resolution of the dispute sets this date. The ledger does not see whether the remedy is given."
            }
            (Self::Erasure, _) => {
                "The other party has asked for erasure. To keep your evidence, object or download the bundle."
            }
            (Self::Retention, _) => {
                "The ledger's policy erases it then. To keep your evidence, object or download the bundle."
            }
            (Self::Delivery, false) => {
                "Both parties signed this date. With no delivery deposited by then, the deal is shown as overdue."
            }
            (Self::Delivery, true) => {
                "The signed date has passed, and no delivery is deposited. One can still be."
            }
            (Self::Reply, _) => "With nothing deposited by then, the session times out.",
            (Self::EarlyMessage, _) => {
                "A message came before one that it follows. Unless that one arrives by then, it is never taken up."
            }
            (Self::IncidentReport, false) => {
                "Article 73 of the EU AI Act asks for it at once when a causal link is likely, and by this time at the latest. A partial report will do."
            }
            (Self::IncidentReport, true) => {
                "The time of Article 73 of the EU AI Act has passed, and no report is recorded."
            }
        }
    }
}

//! How the ledger is run: the operator's commands, the policy and the review of each opening
//! against it, alerts, and what an auditor asks of an agent.

mod agent_change;
mod alert;
mod claims;
mod clock;
mod compliance;
mod contact;
mod documents;
mod enrolment;
mod identity;
mod invitation;
mod officers;
mod people;
mod policy;
mod policy_stream;
mod rates;
mod review;
mod revocation;
mod rotation;
mod sharing;
mod standing;

pub use agent_change::AgentChange;
pub use alert::{
    acknowledge::Acknowledge,
    raised::{Alert, AlertId, Concern},
    view::{
        Acknowledgement, AlertIncident, AlertOrder, AlertPage, AlertQuery, AlertSettlement,
        AlertStatus, AlertView,
    },
};
pub use claims::{CLAIMS_PER_DAY, ClaimTally, Claimed, ClaimsOmitted};
pub use clock::{DOWNTIME_MS, Downtime, Tick};
pub use compliance::{
    export::{Export, ExportRequest, Whose},
    incident::{
        Class, Incident, IncidentDeadline, IncidentNote, IncidentReport, Progress, Stage, Tracked,
    },
    rules::SystemEvent,
    state::System,
    system::{Action, DeclareSystem, Intervention, SystemRole},
    view::{IncidentView, SystemEntry, SystemHistory, SystemView},
};
pub use contact::{apply_contact, judge_contact};
pub use documents::Fetched;
pub use enrolment::{Enrol, Pin};
pub use identity::{AgentView, KeyView, LogKeyChain};
pub use invitation::{INVITATION_DAYS, Invite, Invitee, Join, Redeem};
pub use officers::{EndAuthorisation, OfficerView, apply_authorise, judge_authorise};
pub use people::{AccessKind, AccessStatus, PeoplePage, PeopleQuery, PersonView};
pub use policy::{Level, Policy, PolicyState, PolicyView, SetPolicy};
pub use policy_stream::{Genesis, RaiseRules, Upgrade, amend_config};
pub use review::{
    check::{review_handshake, review_opening},
    citation::{Agreement, CITATION_SECONDS, cannot_replay},
    outcome::Review,
    profile::SecurityProfile,
};
pub use revocation::{GROUND_BYTES, RevokeKey, StatusChange};
pub use rotation::{RotateLogKey, RotateOperator, Succession, check_hand_over, hand_over_log};
pub use sharing::ShareExperience;
pub use standing::{StandingChange, StandingNote};

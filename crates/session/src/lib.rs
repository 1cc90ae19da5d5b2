//! What every protocol shares: streams, keys, parties, who said what, and the seam ([`Rules`])
//! through which a protocol supplies the rest. It names no protocol, and touches no clock or disk.

pub mod access;
mod agent;
mod agent_status;
mod apply;
pub mod authorisation;
mod config;
mod cut_off;
mod deal;
mod describe;
mod documents;
mod forecast;
mod judge;
mod judgement;
mod keyring;
mod meaning;
mod messages;
mod money;
mod offline;
mod phase;
mod profile;
mod recorded;
mod rules;
mod session;
mod side;
mod signatures;
mod stream_state;
mod supports;
mod testimony;
pub mod time;
mod version;
mod view;
mod waiting;
mod world;

pub use agent::{
    Agent, AgentStatus, Authorised, Confidant, Contact, Enrolment, Influence, Invitation, Role,
    Seat,
};
pub use agent_status::quarantined;
pub use config::{EnrolmentRule, Interruption, LedgerConfig};
pub use counterfoil_statement::Place;
pub use cut_off::CutOff;
pub use deal::{AnyNote, Deal, Definition, Event};
pub use describe::{
    Actor, AgreedTerms, DealPrice, Description, Fact, Line, OneSided, Stated, brief,
};
pub use documents::{
    KnownDocument, Moment, RETIRED_DOCUMENTS, RetiredDocument, RevokedKey, Source,
};
pub use forecast::{Forecast, ForecastLine, REHEARSAL_LINES};
pub use judge::Arrival;
pub use judgement::{
    Erased, Exclusion, Judged, Judgement, Unrecorded, check_repeat, invalid, not_own_word, refuse,
};
pub use keyring::{KeyError, Keyring};
pub use meaning::{DealRole, Ground, Meaning, Signatory, SignedDeal};
pub use messages::{Messages, parse_body, schema_of, unknown_type};
pub use money::{Money, Price, exponent};
pub use offline::{CheckedRecord, Given, KeySource, Sorted, SortedMessage, Sorter, Unverified};
pub use phase::{Phase, SessionState, StateInfo};
pub use profile::{
    Audited, Confidential, Disclosed, Exported, HandshakeStep, Linked, Profile, Statements,
    Threshold, ThresholdEvent,
};
pub use recorded::Recorded;
pub use rules::{
    Consequence, Envelope, NoNote, Note, RuleContext, Rules, Step, Summary, Supersede,
};
pub use session::Session;
pub use side::Side;
pub use signatures::{
    Checks, FailureCause, SignatureCheck, SignatureChecks, SignatureFailure, SignedBy,
};
pub use stream_state::{AnyState, StreamState};
pub use supports::Supports;
pub use testimony::{Claim, Said, Testimony};
pub use version::{NAME_BYTES, Version, is_name, same_name};
pub use view::{EntryPage, EntryView};
pub use waiting::{EarlyMessage, Rank, Waiting};
pub use world::{Beside, PrivateFact, World};

//! Protocol `ledger`: the operator's orders, and what the ledger states under its own key.

mod agent;
mod charter;
mod claims;
mod identity;
mod invitation;
mod keys;
mod order;
mod policy;
mod rotation;
mod rules;
mod standing;
mod supports;

pub use agent::{Agent, Enrolment, Role, Voice};
pub use charter::Charter;
pub use claims::{CLAIMS_PER_DAY, ClaimTally, Claimed, ClaimsOmitted};
pub use identity::{AgentView, KeyView, LogKeyChain};
pub use invitation::{INVITATION_DAYS, Invitation, Invite, Join, Redeem, Seat};
pub(crate) use keys::RETIRED_DOCUMENTS;
pub use keys::{Fetched, KnownDocument, RetiredDocument, RevokedKey, Source};
pub use order::{Enrol, Genesis, Lapse, Order, Pin, RaiseRules, Supersede};
pub use policy::{EnrolmentRule, NAME_BYTES, Policy, PolicyView, SetPolicy, is_name, same_name};
pub use rotation::{RotateLogKey, RotateOperator, Succession};
pub(crate) use rules::{apply, judge};
pub(crate) use standing::GROUND_BYTES;
pub use standing::{Measure, Moment, RevokeKey, Standing};
pub use supports::Supports;

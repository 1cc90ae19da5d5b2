//! What a protocol must supply to have sessions.

use counterfoil_statement::{
    Attribution, Entry, EntryIndex, Finding, SessionKey, SessionRef, Statement,
};
use serde_json::Value;

use super::{
    AgreedTerms, Bargain, Claim, Description, Line, Meaning, Profile, Said, Session, SessionState,
    Side, Testimony,
};
use crate::{Keyring, Messages, Seals, World, ledger::Order};

/// A message before its ruling.
pub struct Case<'a> {
    pub world: &'a dyn World,
    pub session: &'a Session,
    pub statement: &'a Statement,
    pub seals: &'a Seals,
    pub claim: Claim,
    pub depositor: Side,
    pub attribution: Attribution,
    /// The assertion in this message's place, which goes if this one is accepted.
    pub replaces: Option<&'a Said>,
    /// Arrival. Rules judge by the times that the parties signed.
    pub time_ms: i64,
}

/// A message after its ruling.
pub struct Step<'a> {
    pub parties: &'a SessionRef,
    pub statement: &'a Statement,
    pub entry: &'a Entry,
    pub author: Side,
    pub depositor: Side,
    /// The state that the ruling recorded.
    pub state: SessionState,
}

#[derive(Debug, Default)]
pub struct Summary {
    /// The state rests on an assertion.
    pub provisional: bool,
    /// What stands against the session as a whole, until a later message clears it.
    pub findings: Vec<Finding>,
    /// Where the deal stands, in the protocol's own terms.
    pub details: Value,
}

/// The implementing type is the protocol's share of a session's state.
///
/// Repeats, corroboration and two messages for one place are settled before these are asked.
pub trait Rules: Default {
    type Message: Messages;

    const PROFILE: &'static Profile;

    /// Checks the signatures inside a message. It runs before the writer, so it sees no session.
    fn examine(_message: &Self::Message, _statement: &Statement, _keys: &mut Keyring<'_>) -> Seals {
        Seals::default()
    }

    /// Whose message this is, and its place. Refuse here one that names other parties or another
    /// session. A rebuild asks again, and must get the same answer.
    fn claim(
        &self,
        message: &Self::Message,
        statement: &Statement,
        session: &Session,
    ) -> Result<Claim, Finding>;

    /// The state that a new message leads to from `case.session.reached`, or why it is refused.
    /// Either way, what is pushed to `findings` is recorded.
    fn decide(
        &self,
        case: &Case<'_>,
        message: &Self::Message,
        findings: &mut Vec<Finding>,
    ) -> Result<SessionState, Finding>;

    /// Findings for the second party's copy, which is always accepted.
    fn on_corroboration(&self, _case: &Case<'_>, _message: &Self::Message) -> Vec<Finding> {
        Vec::new()
    }

    /// The state after that copy, in a protocol where signing what was asserted can change it.
    /// `first` is the entry that it corroborates.
    fn state_on_corroboration(
        &self,
        _case: &Case<'_>,
        _message: &Self::Message,
        _first: EntryIndex,
    ) -> Option<SessionState> {
        None
    }

    /// Takes in an accepted message; `step.entry.ruling.effect` says how. `testimony` already has it.
    fn evolve(&mut self, step: &Step<'_>, message: &Self::Message, testimony: &mut Testimony);

    /// Notes a refused message. The deal itself must stay as it is.
    fn on_refusal(&mut self, _step: &Step<'_>, _message: &Self::Message) {}

    /// When the next message is due, by the times that the parties signed.
    fn deadline_ms(&self, _session: &Session) -> Option<i64> {
        None
    }

    /// What the ledger must state once `message` has been accepted and taken in.
    fn follow_ups(
        &self,
        _world: &dyn World,
        _key: SessionKey,
        _session: &Session,
        _message: &Self::Message,
    ) -> Vec<Order> {
        Vec::new()
    }

    /// The deal, once both parties have signed one.
    fn bargain(&self, _session: &Session) -> Option<Bargain> {
        None
    }

    /// What `message`, once taken in, says of how the deal went, and who signed that. With no
    /// side, the message names no sender and is its depositor's word.
    fn meaning(
        &self,
        _session: &Session,
        _message: &Self::Message,
    ) -> Option<(Option<Side>, Meaning)> {
        None
    }

    /// The protocol's own record of the deal, once there is one.
    fn record(&self, session: &Session) -> Option<Value>;

    fn summary(&self, session: &Session) -> Summary;

    /// The deal at a glance. What the profile has is filled in from there. Every row of a
    /// list has one, so it must be cheap.
    fn describe(&self, session: &Session) -> Description;

    /// What `record`, which is this deal's own, says was agreed.
    fn describe_record(&self, session: &Session, record: Value) -> Option<AgreedTerms>;

    /// What a message says, whatever its ruling was.
    fn describe_message(message: &Self::Message, statement: &Statement) -> Line;
}

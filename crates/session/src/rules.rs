//! The seam: all that a protocol supplies to have sessions.
//!
//! | Step | Here | Runs |
//! |---|---|---|
//! | admit | [`Messages::parse`], [`Rules::admit`] | On any core |
//! | decide | [`Rules::claim`], [`Rules::decide`], [`Rules::has`] | In order |
//! | evolve | [`Rules::evolve`] | In order, and in a rebuild |
//! | observe | [`Rules::observe`], [`Rules::note_due`] | In order |
//! | phase | [`states!`](crate::states) | |
//! | describe | [`Rules::describe`], [`Rules::describe_record`], [`Rules::describe_message`] | For every surface |

use std::{any::Any, fmt::Debug};

use counterfoil_statement::{
    Attribution, Did, Digest, Entry, EntryIndex, Finding, Place, SessionKey, SessionRef, Statement,
    Voice,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    describe::{AgreedTerms, Description, Line},
    documents::Moment,
    keyring::Keyring,
    meaning::{Meaning, Signatory, SignedDeal},
    messages::Messages,
    phase::SessionState,
    profile::Profile,
    session::Session,
    side::Side,
    signatures::SignatureChecks,
    supports::Supports,
    testimony::{Claim, Said, Testimony},
    world::World,
};

/// What the rules may read of a statement. The message reaches them only as a typed event.
#[derive(Clone, Copy)]
pub struct Envelope<'a> {
    pub signer: &'a Did,
    pub voice: Option<Voice>,
    /// The version of the rules. Branch on it where a ruling has changed.
    pub rules: u32,
    /// Of the message, in its RFC 8785 form.
    pub digest: Digest,
    /// The size of the statement.
    pub bytes: usize,
    /// The handshake that it cites.
    pub handshake: Option<SessionKey>,
}

impl<'a> Envelope<'a> {
    /// Its signer does not stand by it: it is only filed, or was refused.
    pub fn is_disowned(&self) -> bool {
        self.voice.is_some_and(|it| it != Voice::Own)
    }

    pub fn is_filed(&self) -> bool {
        self.voice == Some(Voice::Filed)
    }

    pub fn of(statement: &'a Statement, rules: u32) -> Self {
        Self {
            signer: statement.signer(),
            voice: statement.voice().ok().flatten().filter(|_| rules >= 2),
            rules,
            digest: statement.message_digest(),
            bytes: statement.jws().as_str().len(),
            handshake: statement.handshake(),
        }
    }
}

/// A message before its ruling.
pub struct RuleContext<'a> {
    pub world: &'a dyn World,
    pub session: &'a Session,
    pub envelope: Envelope<'a>,
    pub signatures: &'a SignatureChecks,
    pub claim: Claim,
    pub depositor: Side,
    pub attribution: Attribution,
    /// The assertion in this message's place, which goes if this one is accepted.
    pub replaces: Option<&'a Said>,
    /// Its first arrival, also if it had to wait. Rules judge by the times that the parties signed.
    pub arrived: Moment,
}

impl RuleContext<'_> {
    /// Whether `side` deposits the message, and does not only file it.
    pub fn is_owned_by(&self, side: Side) -> bool {
        self.depositor == side && !self.envelope.is_filed()
    }
}

/// A message after its ruling.
pub struct Step<'a> {
    pub parties: &'a SessionRef,
    pub envelope: Envelope<'a>,
    pub entry: &'a Entry,
    pub author: Side,
    pub depositor: Side,
    /// The state that the ruling recorded.
    pub state: SessionState,
    /// As in [`RuleContext`].
    pub arrived: Moment,
}

impl Step<'_> {
    /// As [`RuleContext::is_owned_by`].
    pub fn is_owned_by(&self, side: Side) -> bool {
        self.depositor == side && !self.envelope.is_filed()
    }
}

#[derive(Debug, Default)]
pub struct Summary {
    /// What stands against the session as a whole, until a later message clears it.
    pub findings: Vec<Finding>,
    /// Where the deal stands, in the protocol's own terms.
    pub details: Value,
}

/// The ledger states that a session, opened before it had its id, goes on under that id.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Supersede {
    pub session: SessionKey,
    pub by: SessionKey,
}

/// What the ledger states, in words that all protocols share, because of a message.
pub enum Consequence {
    Supersede(Supersede),
    Supports(Supports),
}

/// What the ledger states in a protocol's own words. It is a message of protocol `ledger`.
pub trait Note: Messages + Serialize {
    fn session(&self) -> SessionKey;

    fn describe(&self) -> Line;
}

crate::messages! {
    /// The notes of a protocol that has none.
    #[derive(Serialize)]
    pub enum NoNote by "type" {}
}

impl Note for NoNote {
    fn session(&self) -> SessionKey {
        match *self {}
    }

    fn describe(&self) -> Line {
        match *self {}
    }
}

/// The implementing type is the protocol's share of a session's state.
///
/// Repeats, corroboration and two messages for one place are settled before these are asked.
/// Keep what a party can make large in a `Part`, and what it can make long in a `List`: a commit then
/// writes only what has changed. Parse nothing that is kept, but in `record`, `summary` and `describe`.
pub trait Rules:
    Default + Clone + Debug + Serialize + DeserializeOwned + Send + Sync + 'static
{
    /// A message, parsed once and with its hashes made. Free-form terms stay as bytes.
    type Message: Messages;
    /// Declared with [`states!`](crate::states).
    type State: Into<SessionState>;
    type Note: Note;

    const PROFILE: &'static Profile;

    /// Why an earlier version of the rules could not parse a message that this release can.
    fn malformed_under(_message: &Self::Message, _rules: u32) -> Option<Finding> {
        None
    }

    /// Checks the signatures inside a message. It runs before the writer, so it sees no session.
    fn admit(_message: &Self::Message, _json: &Value, _keys: &mut Keyring<'_>) -> SignatureChecks {
        SignatureChecks::default()
    }

    /// False for a message that could be either party's, so that only its voice says whose it is.
    fn names_sender(_message: &Self::Message) -> bool {
        true
    }

    /// True if its type keeps as bytes all that can be large in it, and so takes no memory for each
    /// of its values.
    fn is_compact(_message: &Self::Message) -> bool {
        false
    }

    /// Whether a member may hold a number that RFC 8785 would round. It must be one that no
    /// signature inside the message covers, and that is no term of the deal.
    fn may_round(_message: &Self::Message, _member: &str) -> bool {
        false
    }

    /// Whose message this is, and its place. Refuse here one that names other parties or another
    /// session. A rebuild asks again, and must get the same answer.
    fn claim(
        &self,
        message: &Self::Message,
        envelope: Envelope<'_>,
        session: &Session,
    ) -> Result<Claim, Finding>;

    /// The state that a new message leads to from `ctx.session.reached`, or why it is refused.
    /// Either way, what is pushed to `findings` is recorded. A refusal for want of an earlier
    /// message says which by [`Finding::awaiting`], unless that could bind its author unawares.
    fn decide(
        &self,
        ctx: &RuleContext<'_>,
        message: &Self::Message,
        findings: &mut Vec<Finding>,
    ) -> Result<Self::State, Finding>;

    /// Whether what a refused message is awaiting has come. Asked at each entry, so it must be cheap.
    fn has(&self, session: &Session, awaited: Place) -> bool {
        session.testimony.at(awaited).is_some()
    }

    /// Findings for the second party's copy, which is always accepted.
    fn on_corroboration(&self, _ctx: &RuleContext<'_>, _message: &Self::Message) -> Vec<Finding> {
        Vec::new()
    }

    /// The state after that copy, in a protocol where signing what was asserted can change it.
    /// `first` is the entry that it corroborates.
    fn state_on_corroboration(
        &self,
        _ctx: &RuleContext<'_>,
        _message: &Self::Message,
        _first: EntryIndex,
    ) -> Option<Self::State> {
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

    /// Whose message that deadline waits for while there is no deal. `None` if either's would do.
    fn turn(&self, _session: &Session) -> Option<Side> {
        None
    }

    /// What the ledger must state once `message` has been accepted and taken in.
    fn observe(
        &self,
        _world: &dyn World,
        _key: SessionKey,
        _session: &Session,
        _message: &Self::Message,
    ) -> Vec<Consequence> {
        Vec::new()
    }

    /// The note that the ledger owes the session. No other is accepted.
    fn note_due(&self, _key: SessionKey) -> Option<Self::Note> {
        None
    }

    /// Takes in the note that was due.
    fn take_note(&mut self) {}

    /// What the rules of other sessions may read of this one.
    fn shared(&self) -> &dyn Any {
        self
    }

    /// Hashes by which the rules of other sessions find this one: see [`World::linked`].
    fn links(&self) -> Vec<Digest> {
        Vec::new()
    }

    /// The deal as it is for a reader who may not have its [`Confidential`](crate::Confidential)
    /// messages, if that differs. Lists show `summary` and `describe` to all, so those never tell of them.
    fn without_confidential(&self, _session: &Session) -> Option<Self> {
        None
    }

    /// Takes in such a message by its ruling alone, as that reader's evidence has it.
    fn evolve_withheld(&mut self, _entry: &Entry) {}

    /// The initiator's and the responder's.
    fn roles(&self) -> [&'static str; 2] {
        Self::PROFILE.roles
    }

    /// The deal, once both parties have signed one.
    fn signed_deal(&self, _session: &Session) -> Option<SignedDeal> {
        None
    }

    /// What `message`, once taken in, says of how the deal went, and who signed that. With no
    /// signatory, the message names no sender, and its voice says whether it is its depositor's word.
    fn meaning(
        &self,
        _session: &Session,
        _message: &Self::Message,
    ) -> Option<(Option<Signatory>, Meaning)> {
        None
    }

    /// The protocol's own record of the deal, once there is one.
    fn record(&self, session: &Session) -> Option<Value>;

    /// Whether the state rests on one party's word for what the other did.
    fn is_provisional(&self, _session: &Session) -> bool {
        false
    }

    fn summary(&self, session: &Session) -> Summary;

    /// The deal at a glance. What the profile has is filled in from there. Every row of a
    /// list has one, so it must be cheap.
    fn describe(&self, session: &Session) -> Description;

    /// What `record`, which is this deal's own, says was agreed.
    fn describe_record(&self, session: &Session, record: Value) -> Option<AgreedTerms>;

    /// What a message says, whatever its ruling was.
    fn describe_message(message: &Self::Message, statement: &Statement) -> Line;
}

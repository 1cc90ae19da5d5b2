//! A protocol's [`Rules`] behind trait objects, so that shared code can serve every protocol and name none.

use std::{any::Any, fmt::Debug, sync::Arc};

use counterfoil_statement::{Digest, Entry, Finding, Place, SessionKey, Statement, codec, parts};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    apply::apply,
    describe::{AgreedTerms, Description, Line},
    judge::{Arrival, judge},
    judgement::{Judgement, Unrecorded},
    keyring::Keyring,
    meaning::{Meaning, Signatory, SignedDeal},
    messages::Messages,
    phase::{SessionState, StateInfo},
    profile::Profile,
    recorded::Recorded,
    rules::{Consequence, Note, Rules, Summary},
    session::Session,
    side::Side,
    signatures::SignatureChecks,
    world::World,
};

const UNPROVED: &str = "This rests on one party's word for what the other did, and is not proved: ";

type Decoded = Result<Box<dyn Deal>, counterfoil_statement::Error>;

/// One line of the list of protocols.
pub struct Definition {
    pub profile: &'static Profile,
    pub parse: fn(&Value) -> Result<Arc<dyn Event>, Finding>,
    /// `None` if the message is none of this protocol's notes.
    pub parse_note: fn(&Value) -> Option<Result<AnyNote, Finding>>,
    /// The deal of a new session.
    pub open: fn() -> Box<dyn Deal>,
    /// Reads what [`Deal::encode`] wrote.
    pub decode: fn(&[u8]) -> Decoded,
    pub schemas: fn() -> Vec<(&'static str, Value)>,
    pub note_schemas: fn() -> Vec<(&'static str, Value)>,
}

impl Definition {
    pub const fn of<R: Rules>() -> Self {
        Self {
            profile: R::PROFILE,
            parse: |json| Ok(Arc::new(EventOf::<R>(Messages::parse(json)?))),
            parse_note: |json| R::Note::knows(json).then(|| R::Note::parse(json).map(AnyNote::new)),
            open: || Box::new(R::default()),
            decode: |bytes| Ok(Box::new(codec::decode::<R>("deal", bytes)?)),
            schemas: R::Message::schemas,
            note_schemas: R::Note::schemas,
        }
    }
}

/// A [`Note`] of any protocol.
#[derive(Debug, Clone, PartialEq)]
pub struct AnyNote {
    pub kind: &'static str,
    pub session: SessionKey,
    pub message: Value,
    pub line: Line,
}

impl AnyNote {
    fn new(note: impl Note) -> Self {
        Self {
            kind: note.kind(),
            session: note.session(),
            message: json!(note),
            line: note.describe(),
        }
    }
}

/// A typed message of any protocol.
pub trait Event: Any + Debug + Send + Sync {
    fn kind(&self) -> &'static str;
    fn malformed_under(&self, rules: u32) -> Option<Finding>;
    fn names_sender(&self) -> bool;
    fn is_compact(&self) -> bool;

    fn may_round(&self, member: &str) -> bool;
    fn admit(&self, json: &Value, keys: &mut Keyring<'_>) -> SignatureChecks;
    fn describe(&self, statement: &Statement) -> Line;
}

#[derive(Debug)]
struct EventOf<R: Rules>(R::Message);

impl<R: Rules> Event for EventOf<R> {
    fn kind(&self) -> &'static str {
        self.0.kind()
    }

    fn malformed_under(&self, rules: u32) -> Option<Finding> {
        R::malformed_under(&self.0, rules)
    }

    fn names_sender(&self) -> bool {
        R::names_sender(&self.0)
    }

    fn is_compact(&self) -> bool {
        R::is_compact(&self.0)
    }

    fn may_round(&self, member: &str) -> bool {
        R::may_round(&self.0, member)
    }

    fn admit(&self, json: &Value, keys: &mut Keyring<'_>) -> SignatureChecks {
        R::admit(&self.0, json, keys)
    }

    fn describe(&self, statement: &Statement) -> Line {
        R::describe_message(&self.0, statement)
    }
}

fn typed<R: Rules>(event: &dyn Event) -> &R::Message {
    let own = (event as &dyn Any).downcast_ref::<EventOf<R>>();
    &own.expect("a session's key covers its protocol").0
}

/// Any protocol's share of a session's state. [`Rules`] says what each method is for.
pub trait Deal: Debug + Send + Sync {
    fn profile(&self) -> &'static Profile;
    fn boxed(&self) -> Box<dyn Deal>;
    fn encode(&self) -> Vec<u8>;
    fn shared(&self) -> &dyn Any;
    fn judge(
        &self,
        arrival: &Arrival<'_>,
        by: (&Session, Side),
        event: &dyn Event,
        unchanged: Judgement,
    ) -> Result<Judgement, Unrecorded>;
    fn apply(
        &mut self,
        session: &mut Session,
        event: &dyn Event,
        recorded: Recorded<'_>,
        state: SessionState,
    ) -> Result<(), String>;
    fn observe(
        &self,
        world: &dyn World,
        key: SessionKey,
        session: &Session,
        event: &dyn Event,
    ) -> Vec<Consequence>;
    fn note_due(&self, key: SessionKey) -> Option<AnyNote>;
    fn take_note(&mut self);
    fn links(&self) -> Vec<Digest>;
    fn without_confidential(&self, session: &Session) -> Option<Box<dyn Deal>>;
    fn evolve_withheld(&mut self, entry: &Entry);
    fn roles(&self) -> [&'static str; 2];
    fn has(&self, session: &Session, awaited: Place) -> bool;
    fn deadline_ms(&self, session: &Session) -> Option<i64>;
    fn turn(&self, session: &Session) -> Option<Side>;
    fn signed_deal(&self, session: &Session) -> Option<SignedDeal>;
    fn meaning(&self, session: &Session, event: &dyn Event)
    -> Option<(Option<Signatory>, Meaning)>;
    fn record(&self, session: &Session) -> Option<Value>;
    fn is_provisional(&self, session: &Session) -> bool;
    fn summary(&self, session: &Session) -> Summary;
    fn describe(&self, session: &Session) -> Description;
    /// `None` until there is a record.
    fn agreed_terms(&self, session: &Session) -> Option<AgreedTerms>;
}

impl<R: Rules> Deal for R {
    fn profile(&self) -> &'static Profile {
        R::PROFILE
    }

    fn boxed(&self) -> Box<dyn Deal> {
        Box::new(self.clone())
    }

    fn encode(&self) -> Vec<u8> {
        parts::encode(self)
    }

    fn shared(&self) -> &dyn Any {
        R::shared(self)
    }

    fn judge(
        &self,
        arrival: &Arrival<'_>,
        by: (&Session, Side),
        event: &dyn Event,
        unchanged: Judgement,
    ) -> Result<Judgement, Unrecorded> {
        judge(self, arrival, by, typed::<R>(event), unchanged)
    }

    fn apply(
        &mut self,
        session: &mut Session,
        event: &dyn Event,
        recorded: Recorded<'_>,
        state: SessionState,
    ) -> Result<(), String> {
        apply(self, session, typed::<R>(event), recorded, state)
    }

    fn observe(
        &self,
        world: &dyn World,
        key: SessionKey,
        session: &Session,
        event: &dyn Event,
    ) -> Vec<Consequence> {
        R::observe(self, world, key, session, typed::<R>(event))
    }

    fn note_due(&self, key: SessionKey) -> Option<AnyNote> {
        R::note_due(self, key).map(AnyNote::new)
    }

    fn take_note(&mut self) {
        R::take_note(self);
    }

    fn links(&self) -> Vec<Digest> {
        R::links(self)
    }

    fn without_confidential(&self, session: &Session) -> Option<Box<dyn Deal>> {
        Some(Box::new(R::without_confidential(self, session)?))
    }

    fn evolve_withheld(&mut self, entry: &Entry) {
        R::evolve_withheld(self, entry);
    }

    fn roles(&self) -> [&'static str; 2] {
        R::roles(self)
    }

    fn has(&self, session: &Session, awaited: Place) -> bool {
        R::has(self, session, awaited)
    }

    fn deadline_ms(&self, session: &Session) -> Option<i64> {
        R::deadline_ms(self, session)
    }

    fn turn(&self, session: &Session) -> Option<Side> {
        R::turn(self, session)
    }

    fn signed_deal(&self, session: &Session) -> Option<SignedDeal> {
        R::signed_deal(self, session)
    }

    fn meaning(
        &self,
        session: &Session,
        event: &dyn Event,
    ) -> Option<(Option<Signatory>, Meaning)> {
        R::meaning(self, session, typed::<R>(event))
    }

    fn record(&self, session: &Session) -> Option<Value> {
        R::record(self, session)
    }

    fn is_provisional(&self, session: &Session) -> bool {
        R::is_provisional(self, session)
    }

    fn summary(&self, session: &Session) -> Summary {
        R::summary(self, session)
    }

    fn describe(&self, session: &Session) -> Description {
        let mut own = R::describe(self, session);
        let is_overdue = R::PROFILE.is_overdue(session);
        // A deadline that has passed is the ledger's own finding, whoever's word came before it.
        let tells_of_parties = is_overdue || session.state() != StateInfo::TIMED_OUT.name;
        if tells_of_parties && R::is_provisional(self, session) {
            own.outcome.insert_str(0, UNPROVED);
        }
        Description {
            status: own.status.or(is_overdue.then(|| "Overdue".into())),
            protocol: R::PROFILE.name.into(),
            roles: R::roles(self).map(str::to_owned),
            if_unheard: R::PROFILE.if_unheard.map(str::to_owned),
            ..own
        }
    }

    fn agreed_terms(&self, session: &Session) -> Option<AgreedTerms> {
        self.describe_record(session, R::record(self, session)?)
    }
}

impl Clone for Box<dyn Deal> {
    fn clone(&self) -> Self {
        self.boxed()
    }
}

impl Serialize for Box<dyn Deal> {
    fn serialize<S: serde::Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.serialize_bytes(&self.encode())
    }
}

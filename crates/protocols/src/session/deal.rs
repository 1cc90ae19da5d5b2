//! The list of protocols that have sessions, and the dispatch to the [`Rules`] of each.

use counterfoil_statement::{EntryIndex, Finding, Protocol, SessionKey, Statement};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    AgreedTerms, Bargain, Case, Claim, Description, Line, Meaning, Profile, Rules, Session,
    SessionState, Side, Step, Summary, Testimony,
};
use crate::{Keyring, Messages, Seals, World, a2cn, acnbp, handshake, ledger::Order};

macro_rules! deals {
    ($($protocol:ident($rules:ty),)*) => {
        #[derive(Debug, Clone, Serialize, Deserialize)]
        pub enum Deal { $($protocol(Box<$rules>),)* }

        #[derive(Debug, Clone)]
        pub enum DealMessage { $($protocol(Box<<$rules as Rules>::Message>),)* }

        impl DealMessage {
            pub fn parse(protocol: Protocol, message: &Value) -> Result<Self, Finding> {
                match protocol {
                    $(Protocol::$protocol => Messages::parse(message).map(Box::new).map(Self::$protocol),)*
                    _ => unreachable!("{protocol} has no sessions"),
                }
            }

            pub fn kind(&self) -> &'static str {
                match self { $(Self::$protocol(message) => message.kind(),)* }
            }

            pub(crate) fn examine(&self, statement: &Statement, keys: &mut Keyring<'_>) -> Seals {
                match self { $(Self::$protocol(message) => <$rules>::examine(message, statement, keys),)* }
            }

            pub(crate) fn describe(&self, statement: &Statement) -> Line {
                match self {
                    $(Self::$protocol(message) => <$rules>::describe_message(message, statement),)*
                }
            }

            pub(crate) fn schemas() -> Vec<(&'static str, Vec<(&'static str, Value)>)> {
                vec![$((Protocol::$protocol.as_str(), <$rules as Rules>::Message::schemas()),)*]
            }
        }

        impl Deal {
            /// Every protocol that has sessions.
            pub const PROFILES: &[(Protocol, &Profile)] = &[$((Protocol::$protocol, <$rules>::PROFILE),)*];

            pub fn profile(&self) -> &'static Profile {
                match self {
                    $(Self::$protocol(_) => <$rules>::PROFILE,)*
                }
            }

            pub(super) fn new(protocol: Protocol) -> Self {
                match protocol {
                    $(Protocol::$protocol => Self::$protocol(Box::default()),)*
                    _ => unreachable!("{protocol} has no sessions"),
                }
            }

            pub fn protocol(&self) -> Protocol {
                match self { $(Self::$protocol(_) => Protocol::$protocol,)* }
            }
        }

        /// Runs `$call` with the protocol's own state and, if one is given, its own message.
        macro_rules! each {
            ($deal:expr, |$state:ident| $call:expr) => {
                match $deal { $(Deal::$protocol($state) => $call,)* }
            };
            ($deal:expr, $given:expr, |$state:ident, $message:ident| $call:expr) => {
                match ($deal, $given) {
                    $((Deal::$protocol($state), DealMessage::$protocol($message)) => $call,)*
                    _ => unreachable!("a session's key covers its protocol"),
                }
            };
        }
    };
}

deals! {
    A2cn(a2cn::Negotiation),
    Acnbp(acnbp::Negotiation),
    Handshake(handshake::Handshake),
}

impl Deal {
    pub(super) fn claim(
        &self,
        message: &DealMessage,
        statement: &Statement,
        session: &Session,
    ) -> Result<Claim, Finding> {
        each!(self, message, |deal, message| deal
            .claim(message, statement, session))
    }

    pub(super) fn decide(
        &self,
        case: &Case<'_>,
        message: &DealMessage,
        findings: &mut Vec<Finding>,
    ) -> Result<SessionState, Finding> {
        each!(self, message, |deal, message| deal
            .decide(case, message, findings))
    }

    pub(super) fn on_corroboration(&self, case: &Case<'_>, message: &DealMessage) -> Vec<Finding> {
        each!(self, message, |deal, message| deal
            .on_corroboration(case, message))
    }

    pub(super) fn state_on_corroboration(
        &self,
        case: &Case<'_>,
        message: &DealMessage,
        first: EntryIndex,
    ) -> Option<SessionState> {
        each!(self, message, |deal, message| deal
            .state_on_corroboration(case, message, first))
    }

    pub(super) fn evolve(
        &mut self,
        step: &Step<'_>,
        message: &DealMessage,
        testimony: &mut Testimony,
    ) {
        each!(self, message, |deal, message| deal
            .evolve(step, message, testimony))
    }

    pub(super) fn on_refusal(&mut self, step: &Step<'_>, message: &DealMessage) {
        each!(self, message, |deal, message| deal
            .on_refusal(step, message))
    }

    pub(crate) fn follow_ups(
        &self,
        world: &dyn World,
        key: SessionKey,
        session: &Session,
        message: &DealMessage,
    ) -> Vec<Order> {
        each!(self, message, |deal, message| deal
            .follow_ups(world, key, session, message))
    }

    pub(super) fn deadline_ms(&self, session: &Session) -> Option<i64> {
        each!(self, |deal| deal.deadline_ms(session))
    }

    pub fn bargain(&self, session: &Session) -> Option<Bargain> {
        each!(self, |deal| deal.bargain(session))
    }

    pub(crate) fn meaning(
        &self,
        session: &Session,
        message: &DealMessage,
    ) -> Option<(Option<Side>, Meaning)> {
        each!(self, message, |deal, message| deal
            .meaning(session, message))
    }

    pub fn record(&self, session: &Session) -> Option<Value> {
        each!(self, |deal| deal.record(session))
    }

    /// `None` for a protocol that has no sessions.
    pub fn profile_of(protocol: Protocol) -> Option<&'static Profile> {
        let found = Self::PROFILES
            .iter()
            .find(|(listed, _)| *listed == protocol);
        found.map(|(_, profile)| *profile)
    }

    pub fn describe(&self, session: &Session) -> Description {
        Description {
            protocol: self.profile().name.into(),
            roles: self.profile().roles.map(str::to_owned),
            if_unheard: self.profile().if_unheard.map(str::to_owned),
            ..each!(self, |deal| deal.describe(session))
        }
    }

    /// `None` until there is a record.
    pub fn agreed_terms(&self, session: &Session) -> Option<AgreedTerms> {
        each!(self, |deal| deal
            .describe_record(session, deal.record(session)?))
    }

    pub fn summary(&self, session: &Session) -> Summary {
        each!(self, |deal| deal.summary(session))
    }
}

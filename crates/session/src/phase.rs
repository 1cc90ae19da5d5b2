//! A protocol's own states, and what each means to shared code, which never names one.

use counterfoil_statement::Label;
use derive_more::Display;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// There is no deal yet, and there may still be one.
    #[default]
    Open,
    Agreed,
    /// It was agreed, and then confirmed as done.
    Performed,
    /// It was agreed, and then ended undone.
    Failed,
    /// It closed with no deal.
    Ended,
}

impl Phase {
    /// The phase once a session in this one is in `state`. Fold a session's recorded states with it.
    pub fn after(self, state: &StateInfo) -> Self {
        match self {
            // A missed deadline releases nobody from a deal, and is nobody's word that it failed.
            Self::Agreed if state.name == StateInfo::TIMED_OUT.name => self,
            _ => state.phase,
        }
    }
}

/// The name of a state, as rulings record it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Display, Serialize, Deserialize, ToSchema)]
#[schema(value_type = String)]
pub struct SessionState(Label);

impl SessionState {
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }
}

#[derive(Debug, Clone, Copy)]
pub struct StateInfo {
    pub name: SessionState,
    pub phase: Phase,
    /// Where a session in this state stands, for people.
    pub sentence: &'static str,
    /// No further step of the deal is due. A provisional state can still be overtaken.
    pub is_final: bool,
    /// A further step may come, and need not: many a deal stays here for good.
    pub may_rest: bool,
    /// A party has left the deal, which it may do also in quarantine.
    pub is_exit: bool,
    /// The session was opened under a stand-in id, and may go on under its real one.
    pub awaits_id: bool,
}

impl StateInfo {
    pub const UNOPENED: Self = Self::new(
        "UNOPENED",
        Phase::Open,
        "No message of the deal has been accepted.",
    );
    pub const TIMED_OUT: Self = Self::new(
        "TIMED_OUT",
        Phase::Ended,
        "A deadline passed with nothing deposited.",
    );
    pub const SUPERSEDED: Self = Self {
        is_final: false,
        ..Self::new(
            "SUPERSEDED",
            Phase::Ended,
            "The request was answered, and the deal went on as another session.",
        )
    };

    /// Rulings record `name`, so it may never be changed or removed.
    pub const fn new(name: &str, phase: Phase, sentence: &'static str) -> Self {
        Self {
            name: SessionState(Label::new(name)),
            phase,
            sentence,
            is_final: !matches!(phase, Phase::Open | Phase::Agreed),
            may_rest: false,
            is_exit: false,
            awaits_id: false,
        }
    }
}

/// Declares a protocol's `State`: the three that every session can be in, and these.
///
/// `states! { Sold("SOLD", Agreed, is_final) "It was sold.", }` sets the flags of [`StateInfo`] that it names.
#[macro_export]
macro_rules! states {
    ($($variant:ident($name:literal, $phase:ident $(, $flag:ident)*) $sentence:literal,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum State { Unopened, Superseded, TimedOut, $($variant,)* }

        impl State {
            pub const ALL: &[$crate::StateInfo] = &[
                $crate::StateInfo::UNOPENED,
                $crate::StateInfo::SUPERSEDED,
                $crate::StateInfo::TIMED_OUT,
                $($crate::StateInfo {
                    $($flag: true,)*
                    ..$crate::StateInfo::new($name, $crate::Phase::$phase, $sentence)
                },)*
            ];

            /// `state` is that of a session of this protocol.
            pub fn of(state: $crate::SessionState) -> Self {
                let mut all = [Self::Superseded, Self::TimedOut, $(Self::$variant,)*].into_iter();
                all.find(|own| state == *own).unwrap_or(Self::Unopened)
            }

            pub fn info(self) -> &'static $crate::StateInfo {
                &Self::ALL[self as usize]
            }
        }

        impl From<State> for $crate::SessionState {
            fn from(state: State) -> Self {
                state.info().name
            }
        }

        impl PartialEq<State> for $crate::SessionState {
            fn eq(&self, state: &State) -> bool {
                *self == state.info().name
            }
        }
    };
}

//! Who may do what. Each request asks anew, so a change of enrolment holds at once.

use counterfoil_statement::Did;

use crate::{
    agent::{AgentStatus, Confidant, Role},
    config::EnrolmentRule,
    world::{PrivateFact, World},
};

/// Who may ask about other agents.
pub fn is_admitted(world: &dyn World, did: &Did) -> bool {
    world.config().is_own(did)
        || is_on_record(world, did) && world.status(did) == AgentStatus::Active
}

/// Whose statements are always recorded, also in quarantine.
pub fn is_on_record(world: &dyn World, did: &Did) -> bool {
    let config = world.config();
    config.enrolment == EnrolmentRule::Open || config.is_own(did) || role(world, did).is_some()
}

/// `None` unless enrolled.
pub fn role(world: &dyn World, did: &Did) -> Option<Role> {
    Some(world.agent(did)?.enrolment.as_ref()?.role)
}

pub fn organisation(world: &dyn World, did: &Did) -> Option<String> {
    world.agent(did)?.enrolment.as_ref()?.organisation.clone()
}

pub fn may_open_sessions(world: &dyn World, did: &Did) -> bool {
    let known = || match role(world, did) {
        Some(role) => role == Role::Agent,
        None => world.config().enrolment == EnrolmentRule::Open,
    };
    world
        .on_trust(PrivateFact::MayOpenSessions)
        .unwrap_or_else(known)
}

/// Whether `sharer` is active, and has agreed that `asker` may learn from its deals. That shows
/// `asker` whom it dealt with, and how it went.
pub fn shares_experience(world: &dyn World, sharer: &Did, asker: &Did) -> bool {
    let covers = |confidant: &Confidant| match confidant {
        Confidant::Everyone => is_admitted(world, asker),
        Confidant::One(did) => did == asker,
    };
    world
        .agent(sharer)
        .is_some_and(|it| it.shares_with.iter().any(covers))
        && world.status(sharer) == AgentStatus::Active
}

/// Whose affairs a caller may read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reach {
    /// The operator.
    Everyone,
    /// An officer or an auditor: its own, and those of each agent of this organisation.
    Organisation(Did, String),
    Own(Did),
}

impl Reach {
    pub fn of(world: &dyn World, caller: &Did) -> Self {
        if *caller == world.config().operator {
            return Self::Everyone;
        }
        let overseen = role(world, caller)
            .filter(|role| *role != Role::Agent && world.status(caller) == AgentStatus::Active)
            .and_then(|_| organisation(world, caller));
        match overseen {
            Some(name) => Self::Organisation(caller.clone(), name),
            None => Self::Own(caller.clone()),
        }
    }

    pub fn covers(&self, world: &dyn World, agent: &Did) -> bool {
        match self {
            Self::Everyone => true,
            Self::Organisation(own, name) => {
                own == agent || organisation(world, agent).as_ref() == Some(name)
            }
            Self::Own(own) => own == agent,
        }
    }
}

/// Who takes turns with whom, and whose room it is, wherever callers must share something.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Share {
    /// The operator and the ledger itself.
    Operator,
    /// All who are enrolled under this name.
    Organisation(String),
    /// One that is enrolled under none.
    Enrolled(Did),
    /// All who are not enrolled, as one, since anyone can make any number of keys.
    Guests,
}

impl Share {
    pub fn of(world: &dyn World, did: &Did) -> Self {
        if world.config().is_own(did) {
            return Self::Operator;
        }
        match world
            .agent(did)
            .as_ref()
            .and_then(|it| it.enrolment.as_ref())
        {
            None => Self::Guests,
            Some(it) => (it.organisation.clone())
                .map_or_else(|| Self::Enrolled(did.clone()), Self::Organisation),
        }
    }
}

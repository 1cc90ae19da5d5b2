//! Who may speak of an agent's system, and what each message changes.

use counterfoil_session::{
    AnyState, Judged, Judgement, Recorded, Role, World,
    access::{self, Reach},
    check_repeat, invalid, refuse,
};
use counterfoil_statement::{Did, Statement, Subject};

use crate::compliance::{
    incident::{Incident, IncidentDeadline, IncidentNote, IncidentReport},
    state::System,
    system::{DeclareSystem, Intervention},
};

fn may_speak_for(world: &dyn World, signer: &Did, agent: &Did) -> bool {
    access::is_on_record(world, agent)
        && access::role(world, signer) != Some(Role::Auditor)
        && Reach::of(world, signer).covers(world, agent)
}

pub(crate) fn is_person(world: &dyn World, did: &Did) -> bool {
    world.config().is_own(did) || access::role(world, did).is_some_and(|it| it != Role::Agent)
}

/// Whether the ledger would now take a new declaration, intervention or incident from `signer`.
pub(crate) fn may_state(world: &dyn World, signer: &Did, agent: &Did) -> bool {
    access::is_admitted(world, signer)
        && may_speak_for(world, signer, agent)
        && !is_person(world, agent)
}

/// A message about an agent's system.
#[derive(Clone, Copy)]
pub enum SystemEvent<'a> {
    Declare(&'a DeclareSystem),
    Intervention(&'a Intervention),
    Incident(&'a Incident),
    Report(&'a IncidentReport),
    Note(&'a IncidentNote),
    Deadline(&'a IncidentDeadline),
}

impl<'a> SystemEvent<'a> {
    fn agent(self) -> &'a Did {
        match self {
            Self::Declare(it) => &it.agent,
            Self::Intervention(it) => &it.agent,
            Self::Incident(it) => &it.agent,
            Self::Report(it) => &it.agent,
            Self::Note(it) => &it.agent,
            Self::Deadline(it) => &it.agent,
        }
    }

    /// The caller has checked that a deadline is signed by the ledger.
    pub fn judge(self, world: &dyn World, statement: &Statement, time_ms: i64) -> Judged {
        let (signer, agent) = (statement.signer(), self.agent());
        if !matches!(self, Self::Deadline(_)) && !may_speak_for(world, signer, agent) {
            let detail = "Only an enrolled agent, an officer of its organisation or the operator may state this of it.";
            return refuse("NOT_AUTHORISED", detail);
        }
        // Whoever forgot to name the agent would file it under themselves, where nobody looks.
        let is_new = matches!(
            self,
            Self::Declare(_) | Self::Intervention(_) | Self::Incident(_)
        );
        if is_person(world, agent) && is_new {
            let detail = "It is stated of the operator, an officer, an auditor or an arbiter. Name the agent that it concerns.";
            return invalid(detail);
        }
        let system = System::of(world, agent);
        // Two stops in a row are two stops.
        if !matches!(self, Self::Intervention(_)) {
            check_repeat(statement.message_digest(), system.last)?;
        }
        let findings = match self {
            Self::Declare(it) => it.check().map(|()| Vec::new()),
            Self::Intervention(it) => it.check(world).map(|()| Vec::new()),
            Self::Incident(it) => it.judge(world, &system, time_ms),
            Self::Report(it) => it.judge(world, &system, time_ms),
            Self::Note(it) => it.check(&system).map(|()| Vec::new()),
            Self::Deadline(it) => it.judge(world, &system, time_ms),
        };
        Ok(Judgement::accept(world.stream(Subject::System(agent))).noting(findings?))
    }

    pub fn apply(self, state: &mut AnyState, recorded: Recorded<'_>) -> Result<(), String> {
        let system = state.change(|| Some(System::blank(self.agent())))?;
        system.last = Some(recorded.said());
        match self {
            Self::Declare(it) => system.declared = Some(it.clone()),
            Self::Incident(it) => it.apply(system, recorded.entry).map_err(|it| it.detail)?,
            Self::Report(it) => it.apply(system, recorded.entry).map_err(|it| it.detail)?,
            Self::Deadline(it) => it.apply(system),
            Self::Intervention(_) | Self::Note(_) => {}
        }
        Ok(())
    }
}

//! An agent's orders on who speaks for it. They are kept in its own stream, which no counterparty reads.

use counterfoil_session::{
    Agent, AgentStatus, AnyState, Authorised, Judged, Judgement, Recorded, Role, Unrecorded, World,
    access,
    authorisation::{Authorise, holder, holder_of, stands},
    invalid, refuse, time,
};
use counterfoil_statement::{Did, EntryIndex, Statement, Subject, limits};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::enrolment::check_name;

/// Each is kept whole in the agent's state, which every one of its statements reads.
const OFFICERS_PER_AGENT: usize = 16;

/// Each of an officer's statements carries it.
const AUTHORISATION_BYTES: usize = 16 * limits::NAME_BYTES;

/// An agent ends an authorisation. What the officer has said for it stands.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EndAuthorisation {
    /// The DID that the authorisation names.
    pub officer: Did,
}

/// Someone whom an agent lets speak for it.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct OfficerView {
    /// Her own, or her invitation's until she has used it.
    pub did: Did,
    /// The DID that the authorisation names, by which it is ended.
    pub named: Did,
    /// On the agent's word.
    pub name: String,
    pub expires_ms: Option<i64>,
    pub entry: EntryIndex,
}

impl OfficerView {
    /// Also those that have expired, and none that has ended otherwise.
    pub fn all(world: &dyn World, agent: &Agent) -> Vec<Self> {
        let view = |it: &Authorised| Self {
            did: holder(world, it),
            named: it.officer.clone(),
            name: it.name.clone(),
            expires_ms: it.expires_ms,
            entry: it.entry,
        };
        agent
            .officers
            .iter()
            .filter(|it| stands(world, agent, it))
            .map(view)
            .collect()
    }
}

/// Whether `did` is an officer of `organisation`, or an unused invitation to become one.
fn is_officer(world: &dyn World, did: &Did, organisation: &str, time_ms: i64) -> bool {
    let Some(agent) = world
        .agent(did)
        .filter(|it| it.status() == AgentStatus::Active)
    else {
        return false;
    };
    let seat = match (&agent.invitation, &agent.enrolment) {
        (Some(it), _) if time_ms < it.expires_ms => (it.seat.role, &it.seat.organisation),
        (None, Some(it)) => (it.role, &it.organisation),
        _ => return false,
    };
    seat.0 == Role::Officer && seat.1.as_deref() == Some(organisation)
}

pub fn judge_authorise(
    order: &Authorise,
    world: &dyn World,
    statement: &Statement,
    time_ms: i64,
) -> Judged {
    let signer = statement.signer();
    let organisation = access::organisation(world, signer);
    let agent = world
        .agent(signer)
        .filter(|_| access::role(world, signer) == Some(Role::Agent));
    let (Some(agent), Some(organisation)) = (agent, organisation) else {
        let detail = "Only an agent that is enrolled under an organisation can authorise an officer, and it must sign that itself.";
        return refuse("NOT_AUTHORISED", detail);
    };
    if order
        .expires
        .as_deref()
        .is_some_and(|it| time::parse_ms(it) <= Some(time_ms))
    {
        return invalid("Its expiry must be an RFC 3339 time that has not passed.");
    }
    let (own, others): (Vec<_>, Vec<_>) = (agent.officers.iter())
        .filter(|it| it.has_time_left(time_ms) && stands(world, &agent, it))
        .partition(|it| it.officer == order.officer);
    // One under a key that has been replaced since can be given anew, before that key is revoked.
    let is_same = |it: &&&Authorised| {
        it.message == statement.message_digest()
            && world.standing(signer).and_then(|it| it.keys_entry) < Some(it.entry)
    };
    if let Some(same) = own.iter().find(is_same) {
        return Err(Unrecorded::Repeat(same.entry).into());
    }
    check_name(&order.name)?;
    if order
        .organisation
        .as_ref()
        .is_some_and(|it| *it != organisation)
    {
        return invalid(
            "It names another organisation than the one under which the signer is enrolled.",
        );
    }
    let officer = holder_of(world, &order.officer);
    if !is_officer(world, &officer, &organisation, time_ms) {
        let detail = "The DID is no officer of the signer's organisation. The operator must enrol or invite her first.";
        return refuse("OFFICER_NOT_FOUND", detail);
    }
    // Or this one's limit would leave the other in force.
    if let Some(other) = others.iter().find(|it| holder(world, it) == officer) {
        let detail = format!(
            "She is authorised already, in entry {}, under another DID. Name that one to replace it.",
            other.entry
        );
        return refuse("ALREADY_AUTHORISED", detail);
    }
    if others.len() >= OFFICERS_PER_AGENT {
        let detail = format!("An agent may authorise {OFFICERS_PER_AGENT} officers at a time.");
        return refuse("TOO_MANY_OFFICERS", detail);
    }
    if statement.jws().as_str().len() > AUTHORISATION_BYTES {
        return invalid(format!(
            "The statement of an authorisation is at most {AUTHORISATION_BYTES} bytes."
        ));
    }
    Ok(Judgement::accept(world.stream(Subject::Agent(signer))))
}

pub fn apply_authorise(
    order: &Authorise,
    state: &mut AnyState,
    Recorded {
        statement, entry, ..
    }: Recorded<'_>,
) -> Result<(), String> {
    let officers = &mut Agent::changing(state, statement.signer(), entry)?.officers;
    officers.retain(|it| it.officer != order.officer && it.has_time_left(entry.ruling.time_ms));
    officers.push(Authorised {
        officer: order.officer.clone(),
        name: order.name.clone(),
        expires_ms: order.expires.as_deref().and_then(time::parse_ms),
        entry: entry.index,
        message: statement.message_digest(),
        statement: statement.jws().as_str().into(),
    });
    Ok(())
}

impl EndAuthorisation {
    pub fn judge(&self, world: &dyn World, signer: &Did) -> Judged {
        let agent = world.agent(signer);
        if !agent.is_some_and(|it| it.officers.iter().any(|it| it.officer == self.officer)) {
            return refuse(
                "OFFICER_NOT_FOUND",
                "No authorisation of the signer's names that DID.",
            );
        }
        Ok(Judgement::accept(world.stream(Subject::Agent(signer))))
    }

    pub fn apply(
        &self,
        state: &mut AnyState,
        Recorded {
            statement, entry, ..
        }: Recorded<'_>,
    ) -> Result<(), String> {
        let agent = Agent::changing(state, statement.signer(), entry)?;
        agent.officers.retain(|it| it.officer != self.officer);
        Ok(())
    }
}

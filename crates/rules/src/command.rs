//! What the operator, an officer or an agent tells the ledger, in protocol `ledger`: who may say
//! it, which stream takes it, and what it changes. An unknown member is refused, as a likely typo.

use counterfoil_custody::{
    CloseDispute, Erase, EraseAgent, ObjectToErasure, PlaceHold, ReleaseHold, RequestErasure,
    take_request,
};
use counterfoil_governance::{
    Acknowledge, AgentChange, DeclareSystem, EndAuthorisation, Enrol, Incident, IncidentNote,
    IncidentReport, Intervention, Invite, Invitee, Join, Pin, Redeem, RevokeKey, RotateOperator,
    SetPolicy, ShareExperience, StatusChange, SystemEvent, Tick, amend_config, apply_authorise,
    apply_contact, judge_authorise, judge_contact,
};
use counterfoil_session::{
    AnyState, Contact, Judged, Judgement, Messages, Recorded, Supports, Unrecorded, World,
    authorisation::Authorise, messages,
};
use counterfoil_statement::{Did, Finding, Statement, Subject};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    entitled::{about_agent, about_policy, not_entitled},
    protocols::profiles,
};

messages! {
    #[derive(Serialize)]
    #[serde(tag = "type", rename_all = "snake_case")]
    pub enum Command by "type" {
        "enrol" => Enrol(Enrol),
        "invite" => Invite(Invite),
        "redeem" => Redeem(Redeem),
        "join" => Join(Join),
        "authorise" => Authorise(Authorise),
        "end_authorisation" => EndAuthorisation(EndAuthorisation),
        "notify" => Notify(Contact),
        "share_experience" => ShareExperience(ShareExperience),
        "pin" => Pin(Pin),
        "unpin" => Unpin(StatusChange),
        "revoke_key" => RevokeKey(RevokeKey),
        "revoke_agent" => RevokeAgent(StatusChange),
        "quarantine" => Quarantine(StatusChange),
        "release" => Release(StatusChange),
        "rotate_operator" => RotateOperator(RotateOperator),
        "set_policy" => SetPolicy(Box<SetPolicy>),
        "supports" => Supports(Supports),
        "confirm_clock" => ConfirmClock(Tick),
        "hold" => Hold(PlaceHold),
        "release_hold" => ReleaseHold(ReleaseHold),
        "request_erasure" => RequestErasure(RequestErasure),
        "object_to_erasure" => ObjectToErasure(ObjectToErasure),
        "close_dispute" => CloseDispute(CloseDispute),
        "erase" => Erase(Erase),
        "erase_agent" => EraseAgent(EraseAgent),
        "acknowledge" => Acknowledge(Acknowledge),
        "declare_system" => DeclareSystem(DeclareSystem),
        "intervention" => Intervention(Intervention),
        "incident" => Incident(Incident),
        "incident_report" => IncidentReport(IncidentReport),
        "incident_note" => IncidentNote(IncidentNote),
    }
}

impl Command {
    pub fn to_value(&self) -> Value {
        json!(self)
    }

    pub(crate) fn judge(&self, world: &dyn World, statement: &Statement, time_ms: i64) -> Judged {
        let (config, signer) = (world.config(), statement.signer());
        let about = |did, checked| about_agent(world, statement, did, checked);
        let unseats = self.invitee(world, signer).and_then(Invitee::finding);
        let of_system = |event: SystemEvent<'_>| event.judge(world, statement, time_ms);
        match self {
            // These check their signer themselves.
            Self::Redeem(it) => about(signer, it.check(world, signer, time_ms)),
            Self::Join(it) => about(signer, it.check(world, signer, time_ms)),
            Self::Authorise(it) => judge_authorise(it, world, statement, time_ms),
            Self::EndAuthorisation(it) => it.judge(world, signer),
            Self::Notify(it) => judge_contact(it, world, signer),
            Self::ShareExperience(it) => it.judge(world, signer),
            Self::Hold(it) => it.judge(world, signer),
            Self::ReleaseHold(it) => it.judge(world, statement),
            Self::RequestErasure(it) => it.judge(world, statement, time_ms),
            Self::ObjectToErasure(it) => it.judge(world, statement),
            Self::Acknowledge(it) => it.judge(world, statement),
            Self::DeclareSystem(it) => of_system(SystemEvent::Declare(it)),
            Self::Intervention(it) => of_system(SystemEvent::Intervention(it)),
            Self::Incident(it) => of_system(SystemEvent::Incident(it)),
            Self::IncidentReport(it) => of_system(SystemEvent::Report(it)),
            Self::IncidentNote(it) => of_system(SystemEvent::Note(it)),
            Self::Supports(it) if *signer == config.ledger => it.judge(world),
            Self::RevokeAgent(it) if *signer == config.ledger && config.rules >= 2 => {
                about(&it.did, it.check(world))
            }
            Self::RevokeKey(it) if *signer == it.did || *signer == config.operator => {
                Ok(about(&it.did, it.check(world, signer))?.noting(unseats))
            }
            Self::RevokeKey(_) => not_entitled("operator or the key's own agent", self.kind()),
            // All that follow are the operator's alone.
            _ if *signer != config.operator => not_entitled("operator", self.kind()),
            Self::Enrol(it) => about(&it.did, it.check(world)),
            Self::Invite(it) => about(&it.invitation, it.check(world, time_ms)),
            Self::Pin(it) => about(&it.did, it.check(config.rules)),
            Self::Unpin(it) => about(&it.did, it.check_unpin(world)),
            // Also if the invitation is revoked already, as by whoever used it.
            Self::RevokeAgent(it) if unseats.is_some() => {
                it.check_ground()?;
                Ok(Judgement::accept(world.stream(Subject::Agent(&it.did))).noting(unseats))
            }
            Self::RevokeAgent(it) => about(&it.did, it.check(world)),
            Self::Quarantine(it) => about(&it.did, it.check_quarantine(world)),
            Self::Release(it) => about(&it.did, it.check_release(world)),
            Self::RotateOperator(it) => about_policy(world, it.check(config, time_ms)),
            Self::SetPolicy(_) if config.last_message == statement.message_digest() => {
                Err(Unrecorded::Repeat(config.entry).into())
            }
            Self::SetPolicy(it) => about_policy(world, check_policy(it)),
            Self::Supports(it) => it.judge(world),
            Self::ConfirmClock(it) => it.judge(world),
            Self::CloseDispute(it) => it.judge(world, time_ms),
            Self::Erase(it) => it.judge(world, time_ms),
            Self::EraseAgent(it) => it.judge(world, time_ms),
        }
    }

    /// Whose access ends with it.
    pub(crate) fn unseats(&self, world: &dyn World, signer: &Did) -> Option<Did> {
        match self.invitee(world, signer)? {
            Invitee::Seated(did) => Some(did),
            _ => None,
        }
    }

    /// Who has used the invitation, if this is the operator's order to revoke one.
    fn invitee(&self, world: &dyn World, signer: &Did) -> Option<Invitee> {
        let (Self::RevokeAgent(StatusChange { did, .. }) | Self::RevokeKey(RevokeKey { did, .. })) =
            self
        else {
            return None;
        };
        let config = world.config();
        (config.rules >= 2 && *signer == config.operator).then(|| Invitee::of(world, did))?
    }

    /// The agent whose enrolment, keys or status it changes, and how.
    pub(crate) fn agent_change<'a>(
        &'a self,
        signer: &'a Did,
    ) -> Option<(&'a Did, AgentChange<'a>)> {
        Some(match self {
            Self::Enrol(it) => (&it.did, AgentChange::Enrol(it)),
            Self::Invite(it) => (&it.invitation, AgentChange::Invite(it)),
            Self::Redeem(it) => (signer, AgentChange::Redeem(it)),
            Self::Join(it) => (signer, AgentChange::Join(it)),
            Self::Pin(it) => (&it.did, AgentChange::Pin(it)),
            Self::Unpin(it) => (&it.did, AgentChange::Unpin),
            Self::RevokeKey(it) => (&it.did, AgentChange::RevokeKey(it)),
            Self::RevokeAgent(it) => (&it.did, AgentChange::Revoke),
            Self::Quarantine(it) => (&it.did, AgentChange::Quarantine),
            Self::Release(it) => (&it.did, AgentChange::Release),
            _ => return None,
        })
    }

    pub(crate) fn apply(&self, state: &mut AnyState, recorded: Recorded<'_>) -> Result<(), String> {
        let (signer, entry) = (recorded.statement.signer(), recorded.entry);
        match self {
            Self::Enrol(_)
            | Self::Invite(_)
            | Self::Redeem(_)
            | Self::Join(_)
            | Self::Pin(_)
            | Self::Unpin(_)
            | Self::RevokeKey(_)
            | Self::RevokeAgent(_)
            | Self::Quarantine(_)
            | Self::Release(_) => {
                let (did, change) = self.agent_change(signer).ok_or("it changes no agent")?;
                change.apply(did, state, recorded)
            }
            Self::RotateOperator(it) => {
                amend_config(state, recorded).map(|config| config.operator = it.operator.clone())
            }
            Self::SetPolicy(it) => it.apply(state, recorded),
            Self::Supports(it) => it.apply(state, entry),
            Self::Authorise(it) => apply_authorise(it, state, recorded),
            Self::EndAuthorisation(it) => it.apply(state, recorded),
            Self::Notify(it) => apply_contact(it, state, recorded),
            Self::ShareExperience(it) => it.apply(state, recorded),
            Self::Hold(it) => it.apply(state, recorded),
            Self::ReleaseHold(it) => it.apply(state, recorded),
            Self::RequestErasure(_) => take_request(state.change(|| None)?, true, recorded),
            Self::ObjectToErasure(_) => take_request(state.change(|| None)?, false, recorded),
            Self::CloseDispute(it) => it.apply(state.change(|| None)?, entry),
            Self::ConfirmClock(_) => Ok(()),
            // These change other streams than their own, or an index, which is for the store to do.
            Self::Erase(_) | Self::EraseAgent(_) | Self::Acknowledge(_) => Ok(()),
            Self::DeclareSystem(it) => SystemEvent::Declare(it).apply(state, recorded),
            Self::Intervention(it) => SystemEvent::Intervention(it).apply(state, recorded),
            Self::Incident(it) => SystemEvent::Incident(it).apply(state, recorded),
            Self::IncidentReport(it) => SystemEvent::Report(it).apply(state, recorded),
            Self::IncidentNote(it) => SystemEvent::Note(it).apply(state, recorded),
        }
    }
}

/// Refuses a change of policy with a rule that could never apply.
pub fn check_policy(change: &SetPolicy) -> Result<(), Finding> {
    let deals = profiles().filter(|it| it.makes_deals);
    change.check(&Vec::from_iter(deals.map(|it| it.protocol.as_str())))
}

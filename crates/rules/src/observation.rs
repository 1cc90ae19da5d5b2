//! What the ledger states under its own key, in protocol `ledger`: which stream takes it, and what
//! it changes. It passes the same rules as anyone's statement.

use std::sync::Arc;

use counterfoil_custody::{
    DisputeLapse, DisputeOpened, Erasure, ErasureNotice, ExhibitHeld, Extension, Lapse, Outcome,
    SessionFile, Sessions, judge_supersede, take_supersede,
};
use counterfoil_governance::{
    AgentChange, ClaimTally, Claimed, ClaimsOmitted, Downtime, Export, Fetched, Genesis,
    IncidentDeadline, RaiseRules, RotateLogKey, StandingNote, Succession, SystemEvent, Tick,
    amend_config, check_hand_over, hand_over_log,
};
use counterfoil_session::{
    AnyNote, AnyState, CutOff, Judged, Judgement, Recorded, Supersede, World, messages, refuse,
};
use counterfoil_statement::{Entry, Statement};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    carry_over::CarryOver,
    entitled::{about_agent, about_policy},
};

messages! {
    #[derive(Serialize)]
    #[serde(tag = "type", rename_all = "snake_case")]
    pub enum Observation by "type" {
        "genesis" => Genesis(Box<Genesis>),
        "raise_rules" => RaiseRules(RaiseRules),
        "rotate_log_key" => RotateLogKey(RotateLogKey),
        "succession" => Succession(Succession),
        "downtime" => Downtime(Downtime),
        "tick" => Tick(Tick),
        "fetched" => Fetched(Fetched),
        "standing" => Standing(StandingNote),
        "carry_over" => CarryOver(CarryOver),
        "erasure" => Erasure(Box<Erasure>),
        "incident_deadline" => IncidentDeadline(IncidentDeadline),
        "export" => Export(Export),
        "claim" => Claim(Box<Claimed>),
        "claims_omitted" => ClaimsOmitted(ClaimsOmitted),
        "cut_off" => CutOff(CutOff),
        "exhibit_held" => ExhibitHeld(ExhibitHeld),
        "outcome" => Outcome(Box<Outcome>),
        "lapse" => Lapse(Lapse),
        "dispute_opened" => DisputeOpened(DisputeOpened),
        "dispute_lapse" => DisputeLapse(DisputeLapse),
        "extension" => Extension(Extension),
        "erasure_notice" => ErasureNotice(ErasureNotice),
        "supersede" => Supersede(Supersede),
    }
}

impl Observation {
    pub fn to_value(&self) -> Value {
        json!(self)
    }

    pub(crate) fn judge(&self, world: &dyn World, statement: &Statement, time_ms: i64) -> Judged {
        let config = world.config();
        let hand_over = |note, ends| about_policy(world, check_hand_over(config, note, ends));
        match self {
            Self::Genesis(_) => refuse("NOT_AUTHORISED", "A log has one genesis."),
            Self::RaiseRules(it) => about_policy(world, it.check(config)),
            Self::RotateLogKey(it) => hand_over(&it.announcement, false),
            Self::Succession(it) => hand_over(&it.announcement, true),
            Self::Fetched(it) => {
                let checked = it.check(world.agent(&it.did).as_deref(), config.rules, time_ms);
                about_agent(world, statement, &it.did, checked)
            }
            Self::Standing(it) => it.judge(world),
            Self::CarryOver(it) => it.judge(world),
            Self::Erasure(it) => it.judge(world, time_ms),
            Self::ErasureNotice(it) => it.judge(world, time_ms),
            Self::Downtime(it) => it.judge(world, time_ms),
            Self::Tick(it) => it.judge(world),
            Self::IncidentDeadline(it) => {
                SystemEvent::Deadline(it).judge(world, statement, time_ms)
            }
            Self::Export(it) => it.judge(world),
            Self::Claim(it) => it.judge(world, time_ms),
            Self::ClaimsOmitted(it) => Ok(it.judge(world)),
            Self::CutOff(it) => it.judge(world, time_ms),
            Self::ExhibitHeld(it) => it.judge(world),
            Self::Outcome(it) => it.judge(world),
            Self::Lapse(it) => it.judge(world, time_ms),
            Self::DisputeOpened(it) => it.judge(world),
            Self::DisputeLapse(it) => it.judge(world, time_ms),
            Self::Extension(it) => it.judge(world),
            Self::Supersede(it) => judge_supersede(world, it),
        }
    }

    pub(crate) fn apply(&self, state: &mut AnyState, recorded: Recorded<'_>) -> Result<(), String> {
        let entry = recorded.entry;
        match self {
            Self::Genesis(it) => it.apply(state, recorded)?,
            Self::RaiseRules(it) => it.apply(amend_config(state, recorded)?, entry.into()),
            Self::RotateLogKey(RotateLogKey { announcement })
            | Self::Succession(Succession { announcement, .. }) => {
                hand_over_log(amend_config(state, recorded)?, announcement, entry.into())?
            }
            Self::Fetched(it) => AgentChange::Fetched(it).apply(&it.did, state, recorded)?,
            Self::Standing(it) => it.apply(state, entry)?,
            // These change other streams than their own, which is for the store to do.
            Self::Erasure(_) | Self::CarryOver(_) => {}
            Self::Export(_) | Self::ClaimsOmitted(_) | Self::Tick(_) => {}
            Self::Downtime(it) => it.apply(state, recorded)?,
            Self::IncidentDeadline(it) => SystemEvent::Deadline(it).apply(state, recorded)?,
            Self::Claim(_) => ClaimTally::count(state, entry),
            Self::CutOff(it) => it.apply(&mut state.change::<SessionFile>(|| None)?.base, entry),
            Self::ExhibitHeld(it) => it.apply(counted(state, entry)?, entry),
            Self::Outcome(it) => it.apply(state, entry)?,
            Self::Lapse(it) => it.apply(counted(state, entry)?, entry),
            Self::DisputeOpened(it) => it.apply(counted(state, entry)?),
            Self::DisputeLapse(it) => it.apply(counted(state, entry)?, entry)?,
            Self::Extension(it) => it.apply(state.change(|| None)?, entry)?,
            Self::ErasureNotice(it) => it.apply(state.change(|| None)?, entry)?,
            Self::Supersede(it) => take_supersede(&mut counted(state, entry)?.base, it),
        }
        Ok(())
    }
}

/// A protocol's own note is accepted only while its session is owed that very note.
pub(crate) fn judge_note(world: &dyn World, note: &AnyNote) -> Judged {
    let is_owed = |it: &Arc<SessionFile>| it.deal.note_due(note.session).as_ref() == Some(note);
    let Some(session) = world.session(note.session).filter(is_owed) else {
        let detail = format!("No such {} is due in the session.", note.kind);
        return refuse("SESSION_WRONG_STATE", detail);
    };
    Ok(Judgement::accept(note.session).leaving(session.state()))
}

/// The session that takes in an entry of the ledger's, with that entry counted.
pub(crate) fn counted<'a>(
    state: &'a mut AnyState,
    entry: &Entry,
) -> Result<&'a mut SessionFile, String> {
    let session: &mut SessionFile = state.change(|| None)?;
    session.base.count(entry);
    Ok(session)
}

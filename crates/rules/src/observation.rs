//! What the ledger states under its own key, in protocol `ledger`: which stream takes it, and what
//! it changes. It passes the same rules as anyone's statement.

use std::sync::Arc;

use counterfoil_custody::{
    Erasure, ExhibitHeld, Lapse, Outcome, SessionFile, Sessions, judge_lapse, judge_supersede,
    take_held, take_lapse, take_supersede,
};
use counterfoil_governance::{
    AgentChange, ClaimTally, Claimed, ClaimsOmitted, Export, Fetched, Genesis, IncidentDeadline,
    RaiseRules, RotateLogKey, Succession, SystemEvent, amend_config, hand_over_log,
};
use counterfoil_session::{
    AnyNote, AnyState, CutOff, Judged, Judgement, Supersede, World, apply_cut_off, judge_cut_off,
    messages,
};
use counterfoil_statement::{Entry, Finding, Statement};
use serde::Serialize;
use serde_json::{Value, json};

use crate::entitled::{about_agent, about_policy};

messages! {
    #[derive(Serialize)]
    #[serde(tag = "type", rename_all = "snake_case")]
    pub enum Observation by "type" {
        "genesis" => Genesis(Box<Genesis>),
        "raise_rules" => RaiseRules(RaiseRules),
        "rotate_log_key" => RotateLogKey(RotateLogKey),
        "succession" => Succession(Succession),
        "fetched" => Fetched(Fetched),
        "erasure" => Erasure(Box<Erasure>),
        "incident_deadline" => IncidentDeadline(IncidentDeadline),
        "export" => Export(Export),
        "claim" => Claim(Box<Claimed>),
        "claims_omitted" => ClaimsOmitted(ClaimsOmitted),
        "cut_off" => CutOff(CutOff),
        "exhibit_held" => ExhibitHeld(ExhibitHeld),
        "outcome" => Outcome(Box<Outcome>),
        "lapse" => Lapse(Lapse),
        "supersede" => Supersede(Supersede),
    }
}

impl Observation {
    pub fn to_value(&self) -> Value {
        json!(self)
    }

    pub(crate) fn judge(&self, world: &dyn World, statement: &Statement, time_ms: i64) -> Judged {
        let config = world.config();
        let refuse = |code, detail| Ok(Err(Finding::new(code, detail)));
        match self {
            Self::Genesis(_) => refuse("NOT_AUTHORISED", "A log has one genesis."),
            Self::RaiseRules(it) if it.version > config.rules => about_policy(world, Ok(())),
            Self::RaiseRules(_) => refuse("NO_CHANGE", "The rules only ever rise."),
            Self::RotateLogKey(it) => about_policy(world, it.check(config)),
            Self::Succession(it) => about_policy(world, it.check(config)),
            Self::Fetched(it) => {
                let checked = it.check(world.agent(&it.did).as_deref(), time_ms);
                about_agent(world, statement, &it.did, checked)
            }
            Self::Erasure(it) => Ok(it.judge(world)),
            Self::IncidentDeadline(it) => {
                SystemEvent::Deadline(it).judge(world, statement, time_ms)
            }
            Self::Export(it) => Ok(it.judge(world)),
            Self::Claim(it) => Ok(it.judge(world, time_ms)),
            Self::ClaimsOmitted(it) => Ok(Ok(it.judge(world))),
            Self::CutOff(it) => judge_cut_off(world, it, time_ms),
            Self::ExhibitHeld(it) => it.judge(world),
            Self::Outcome(it) => Ok(it.judge(world)),
            Self::Lapse(it) => Ok(judge_lapse(world, it, time_ms)),
            Self::Supersede(it) => Ok(judge_supersede(world, it)),
        }
    }

    pub(crate) fn apply(
        &self,
        state: &mut AnyState,
        statement: &Statement,
        entry: &Entry,
    ) -> Result<(), String> {
        match self {
            Self::Genesis(it) => it.apply(state, statement, entry)?,
            Self::RaiseRules(it) => amend_config(state, statement, entry)?.rules = it.version,
            Self::RotateLogKey(RotateLogKey { announcement })
            | Self::Succession(Succession { announcement, .. }) => {
                hand_over_log(amend_config(state, statement, entry)?, announcement)?
            }
            Self::Fetched(it) => {
                AgentChange::Fetched(it).apply(&it.did, state, statement, entry)?
            }
            // An erasure changes other streams than its own, which is for the store to do.
            Self::Erasure(_) | Self::Export(_) | Self::ClaimsOmitted(_) => {}
            Self::IncidentDeadline(it) => {
                SystemEvent::Deadline(it).apply(state, statement, entry)?
            }
            Self::Claim(_) => ClaimTally::count(state, entry),
            Self::CutOff(it) => {
                apply_cut_off(&mut state.change::<SessionFile>(|| None)?.base, it, entry)
            }
            Self::ExhibitHeld(it) => take_held(counted(state, entry)?, it, entry),
            Self::Outcome(it) => it.apply(state, entry)?,
            Self::Lapse(it) => take_lapse(counted(state, entry)?, it),
            Self::Supersede(it) => take_supersede(&mut counted(state, entry)?.base, it),
        }
        Ok(())
    }
}

/// A protocol's own note is accepted only while its session is owed that very note.
pub(crate) fn judge_note(world: &dyn World, note: &AnyNote) -> Result<Judgement, Finding> {
    let is_owed = |it: &Arc<SessionFile>| it.deal.note_due(note.session).as_ref() == Some(note);
    let session = world.session(note.session).filter(is_owed).ok_or_else(|| {
        Finding::new(
            "SESSION_WRONG_STATE",
            format!("No such {} is due in the session.", note.kind),
        )
    })?;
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

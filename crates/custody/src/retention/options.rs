//! What a caller can now do about a session's holds and erasure, by the same checks that judge each act.

use counterfoil_session::{World, access};
use counterfoil_statement::{Did, Finding, SessionKey};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    retention::{
        checks::acting_in, erase::check_erasable, expiry::retention_notice, hold::holders,
        request::asking_side,
    },
    state::file::SessionFile,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RetentionAct {
    /// Place a hold, or release one that the caller is shown.
    Hold,
    Request,
    /// Take back the request of the caller's own party.
    Withdraw,
    /// To the other party's request, or to the policy's notice.
    Object,
    Erase,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RetentionOptions {
    pub acts: Vec<RetentionAct>,
    /// Why the caller cannot erase the session, or ask for that, although its role could.
    pub obstacle: Option<String>,
}

impl RetentionOptions {
    pub fn of(
        world: &dyn World,
        caller: &Did,
        (key, session): (SessionKey, &SessionFile),
        now_ms: i64,
    ) -> Self {
        let mut options = Self::default();
        if !access::is_admitted(world, caller) {
            return options;
        }
        if holders(world, key, caller).is_ok() {
            options.acts.push(RetentionAct::Hold);
        }
        if *caller == world.config().operator {
            options.offer(RetentionAct::Erase, check_erasable(world, key, now_ms));
        }
        let Ok((_, sides)) = acting_in(world, key, caller) else {
            return options;
        };
        match session.requests.as_ref().filter(|it| it.is_pending()) {
            Some(it) if sides.contains(&it.by) => options.acts.push(RetentionAct::Withdraw),
            Some(_) => options.acts.push(RetentionAct::Object),
            None => {
                let notice = retention_notice(world, session, now_ms);
                options.acts.extend(notice.map(|_| RetentionAct::Object));
                let side = asking_side(world, (key, session), &sides, now_ms);
                options.offer(RetentionAct::Request, side.map(drop));
            }
        }
        options
    }

    fn offer(&mut self, act: RetentionAct, checked: Result<(), Finding>) {
        let Err(Finding { code, detail, .. }) = checked else {
            return self.acts.push(act);
        };
        // These findings name the session by its key, which tells a person nothing.
        self.obstacle = Some(match &*code {
            "SESSION_OPEN" => "It cannot be erased while it is still open.".into(),
            "SESSION_IN_DISPUTE" => "It cannot be erased while it is in dispute.".into(),
            "SESSION_ON_HOLD" => "It cannot be erased until each hold is released.".into(),
            _ => detail,
        });
    }
}

//! Erasure by a timer: a party's request, or the policy.
//!
//! It comes at least 30 days after a notice in the session, and only if nothing since that notice
//! has suspended the timer, or may have lost an objection or a hold. Otherwise notice is given anew.

use std::sync::Arc;

use counterfoil_governance::PolicyState;
use counterfoil_session::{
    Judged, Judgement, World, refuse,
    time::{DAY_MS, format_ms},
};
use counterfoil_statement::{Entry, EntryIndex, Finding, SessionKey, Severity};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    retention::{
        erase::{check_closed, check_erasable, of_session, with_relatives},
        erasure::{Basis, Erasure},
        hold::Holds,
    },
    state::{
        file::{SessionFile, Sessions},
        period::NOTICE_MS,
        requests::Notice,
    },
};

/// Notice comes this long before the policy's period ends, so that a late sweep delays no erasure.
pub const RETENTION_NOTICE_MS: i64 = 35 * DAY_MS;

/// The ledger tells both parties when it will erase their session. It gives no reason for a renewed
/// notice, since that may be a hold.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ErasureNotice {
    pub session: SessionKey,
    /// `request` or `retention`.
    pub basis: Basis,
    pub due_ms: i64,
}

/// What a timer calls for.
#[derive(Debug)]
pub enum Expiry {
    Notice(ErasureNotice),
    Erasure(Box<Erasure>),
}

/// A timer that is running for a session.
struct Timer {
    /// The entry of the request, or of the policy.
    cause: EntryIndex,
    /// The earliest erasure that a notice could name now.
    due_ms: i64,
    /// Its last notice, unless that is void by what the parties can see.
    notice: Option<Notice>,
}

impl Timer {
    fn of(world: &dyn World, session: &SessionFile, basis: Basis, now_ms: i64) -> Option<Self> {
        let config = world.config();
        let (cause, earliest_ms, notice) = match basis {
            Basis::Request => {
                let pending = session.requests.as_ref().filter(|it| it.is_pending())?;
                (pending.made.entry, now_ms, pending.notice)
            }
            Basis::Retention => {
                let state = world.any_state(config.stream).get::<PolicyState>()?;
                let days = i64::from(state.policy.retention_days);
                let ends_ms = session.updated_ms + days * DAY_MS;
                if days == 0 || now_ms < ends_ms - RETENTION_NOTICE_MS {
                    return None;
                }
                let notice = session.retention_notice.as_deref().copied();
                let stands = |it: &Notice| it.entry > state.retention_set && it.due_ms >= ends_ms;
                (config.entry, ends_ms, notice.filter(stands))
            }
            Basis::Order | Basis::Restore => return None,
        };
        (!session.is_disputed()).then(|| Self {
            cause,
            due_ms: earliest_ms.max(now_ms + NOTICE_MS),
            notice: notice.filter(|it| config.interruptions_after(it.entry).is_empty()),
        })
    }
}

/// The notice under which the policy will erase the session.
pub fn retention_notice(world: &dyn World, session: &SessionFile, now_ms: i64) -> Option<Notice> {
    session.retention_notice.as_ref()?;
    Timer::of(world, session, Basis::Retention, now_ms)?.notice
}

/// Whether a hold, or a dispute in another part of the same negotiation, has ended since `notice`.
fn was_suspended(
    world: &dyn World,
    key: SessionKey,
    session: Arc<SessionFile>,
    notice: Notice,
) -> bool {
    with_relatives(world, key, session)
        .iter()
        .any(|(other, it)| {
            Holds::last_release(world, *other) > Some(notice.entry)
                || *other != key && it.dispute.is_some() && it.updated_ms >= notice.time_ms
        })
}

/// What a request or the policy calls for at `now_ms`. Holds are not looked at until a notice has
/// run out, so until then the parties see the same with a hold as without.
pub fn expiry(world: &dyn World, key: SessionKey, now_ms: i64) -> Option<Expiry> {
    let session = world.session(key)?;
    check_closed(world, key, &session, now_ms).ok()?;
    [Basis::Request, Basis::Retention]
        .into_iter()
        .find_map(|basis| {
            let timer = Timer::of(world, &session, basis, now_ms)?;
            if let Some(notice) = timer.notice {
                if now_ms < notice.due_ms || check_erasable(world, key, now_ms).is_err() {
                    return None;
                }
                if !was_suspended(world, key, session.clone(), notice) {
                    let erasure = of_session(world, key, (basis, timer.cause), None)?;
                    return Some(Expiry::Erasure(erasure.into()));
                }
            }
            Some(Expiry::Notice(ErasureNotice {
                session: key,
                basis,
                due_ms: timer.due_ms,
            }))
        })
}

impl ErasureNotice {
    /// A verifier sees no hold, so a notice may be renewed whenever the last one has run out.
    pub fn judge(&self, world: &dyn World, time_ms: i64) -> Judged {
        let is_due = |session: &SessionFile| {
            Timer::of(world, session, self.basis, time_ms).is_some_and(|timer| {
                timer.due_ms == self.due_ms && timer.notice.is_none_or(|it| it.due_ms <= time_ms)
            })
        };
        let Some(session) = world.session(self.session).filter(|it| is_due(it)) else {
            return refuse("SESSION_WRONG_STATE", "No such notice is due.");
        };
        let (why, severity) = match self.basis {
            Basis::Request => ("as a party has asked", Severity::High),
            _ => ("since the policy keeps it no longer", Severity::Low),
        };
        let detail = format!(
            "This session will be erased at {}, {why}. Until then, either party can take its bundle or object.",
            format_ms(self.due_ms)
        );
        let judgement = Judgement::accept(self.session).leaving(session.state());
        Ok(judgement.noting([Finding::new("ERASURE_NOTICE", detail).alerting(severity)]))
    }

    /// It is no deposit, and so does not prolong retention.
    pub fn apply(&self, session: &mut SessionFile, entry: &Entry) -> Result<(), String> {
        session.base.entries += 1;
        let notice = Notice::new(entry.into(), self.due_ms);
        match self.basis {
            Basis::Request => {
                session
                    .requests
                    .as_mut()
                    .ok_or("there is no request")?
                    .notice = Some(notice)
            }
            _ => session.retention_notice = Some(notice.into()),
        }
        Ok(())
    }
}

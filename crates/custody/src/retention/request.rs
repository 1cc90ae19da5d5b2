//! A party's request for erasure, and the other's objection. Both are entries of the session, so
//! the other party is alerted, a bundle shows them, and they go when the session goes.

use std::sync::Arc;

use counterfoil_session::{
    Exclusion, Judged, Judgement, Moment, Recorded, Side, World, check_repeat, refuse, time,
};
use counterfoil_statement::{Finding, SessionKey, Severity, Statement};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    retention::{
        checks::{acting_in, check_ground},
        erase::check_closed,
    },
    state::{
        file::SessionFile,
        period::NOTICE_MS,
        requests::{Notice, Requests},
    },
};

/// The requests that one party may make, so that asking and withdrawing cannot grow a session without bound.
const REQUESTS: u8 = 16;

/// A party, or its officer, asks that a closed session be erased in 30 days.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RequestErasure {
    pub session: SessionKey,
    /// Why. The other party can read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ground: Option<String>,
}

/// A party, or its officer, ends the request for erasure. From the party that asked, it is a withdrawal.
/// After the policy's notice, it starts the period of retention again.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ObjectToErasure {
    pub session: SessionKey,
    /// Why. The other party can read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ground: Option<String>,
}

/// The session, and the sides that the signer may act for in it.
fn admit(
    world: &dyn World,
    statement: &Statement,
    key: SessionKey,
    ground: Option<&str>,
) -> Result<(Arc<SessionFile>, Vec<Side>), Exclusion> {
    ground.map_or(Ok(()), check_ground)?;
    let (session, sides) = acting_in(world, key, statement.signer())?;
    // The words that ended a request must do against the policy's notice too.
    let last = session
        .requests
        .as_ref()
        .map(|it| it.last)
        .filter(|_| session.retention_notice.is_none());
    check_repeat(statement.signed_message_digest(), last)?;
    Ok((session, sides))
}

/// For which of `sides` a request may now be made.
pub(crate) fn asking_side(
    world: &dyn World,
    (key, session): (SessionKey, &SessionFile),
    sides: &[Side],
    time_ms: i64,
) -> Result<Side, Finding> {
    check_closed(world, key, session, time_ms)?;
    let mut side = sides[0];
    if let Some(before) = &session.requests {
        if before.is_pending() {
            let notice = before.notice.filter(|_| world.config().rules >= 2);
            let due =
                time::format_ms(notice.map_or(before.made.time_ms + NOTICE_MS, |it| it.due_ms));
            let detail = match world.config().rules >= 2 && session.is_disputed() {
                true => {
                    "Erasure has been asked for already, and waits for the dispute to end.".into()
                }
                false => format!("Erasure has been asked for already, and is due at {due}."),
            };
            return refuse("NO_CHANGE", detail);
        }
        // Else a party could ask again and again, until the other misses one.
        if let Some(Moment { entry, .. }) = before.objection() {
            side = before.by.other();
            if !sides.contains(&side) {
                let detail = format!(
                    "The other party objected in entry {entry}. Only it, or the operator, can now have the session erased."
                );
                return refuse("ERASURE_OBJECTED", detail);
            }
        }
        if before.counts[side as usize] >= REQUESTS {
            let detail = format!("A party may ask for a session's erasure {REQUESTS} times.");
            return refuse("TOO_MANY_REQUESTS", detail);
        }
    }
    Ok(side)
}

impl RequestErasure {
    pub fn judge(&self, world: &dyn World, statement: &Statement, time_ms: i64) -> Judged {
        let (session, sides) = admit(world, statement, self.session, self.ground.as_deref())?;
        let side = asking_side(world, (self.session, &session), &sides, time_ms)?;
        let mut detail = format!("The {side} asks that this session be erased. ");
        detail += &match session.is_disputed() && world.config().rules >= 2 {
            true => {
                "Once the dispute is over, both parties get 30 days' notice. Either can object."
                    .into()
            }
            false => format!(
                "Until {}, either party can take its bundle or object.",
                time::format_ms(time_ms + NOTICE_MS)
            ),
        };
        Ok(Judgement::accept(self.session)
            .leaving(session.state())
            .on_behalf(session.party(side).cloned(), statement.signer())
            .noting([Finding::new("ERASURE_REQUESTED", detail).alerting(Severity::High)]))
    }
}

impl ObjectToErasure {
    pub fn judge(&self, world: &dyn World, statement: &Statement) -> Judged {
        let (session, sides) = admit(world, statement, self.session, self.ground.as_deref())?;
        let pending = session.requests.as_ref().filter(|it| it.is_pending());
        let (side, finding) = match pending.map(|it| it.by) {
            Some(asker) if sides.contains(&asker) => {
                let detail = format!("The {asker} withdraws its request for erasure.");
                (asker, Finding::new("ERASURE_WITHDRAWN", detail))
            }
            Some(asker) => {
                let other = asker.other();
                let detail =
                    format!("The {other} objects, so the session is not erased on request.");
                (
                    other,
                    Finding::new("ERASURE_OBJECTED", detail).alerting(Severity::Medium),
                )
            }
            None if session.retention_notice.is_some() => {
                let detail = format!(
                    "The {} objects, so the policy's period starts again.",
                    sides[0]
                );
                (
                    sides[0],
                    Finding::new("RETENTION_PROLONGED", detail).alerting(Severity::Low),
                )
            }
            None => return refuse("NO_CHANGE", "No request for erasure is pending."),
        };
        Ok(Judgement::accept(self.session)
            .leaving(session.state())
            .on_behalf(session.party(side).cloned(), statement.signer())
            .noting([finding]))
    }
}

/// Takes in a request if it `asks`, and otherwise an objection.
pub fn take_request(
    session: &mut SessionFile,
    asks: bool,
    recorded: Recorded<'_>,
) -> Result<(), String> {
    let (entry, last) = (recorded.entry, recorded.said_by_signer());
    // Not counted as a deposit, so it makes nobody heard.
    session.base.entries += 1;
    session.reliance.note(entry, &session.base.parties);
    let side = Side::of(&session.parties, entry.ruling.author()).ok_or("it is for no party")?;
    if !asks && session.retention_notice.take().is_some() {
        session.base.updated_ms = entry.ruling.time_ms;
        if !session.requests.as_ref().is_some_and(|it| it.is_pending()) {
            return Ok(());
        }
    }
    let before = session.requests.take();
    let requests = if asks {
        let mut counts = before.map_or([0; 2], |it| it.counts);
        counts[side as usize] += 1;
        Requests {
            by: side,
            made: entry.into(),
            ended: None,
            notice: (!session.is_disputed())
                .then(|| Notice::new(entry.into(), entry.ruling.time_ms + NOTICE_MS)),
            counts,
            last,
        }
    } else {
        let ended = Some((side, entry.into()));
        Requests {
            ended,
            last,
            ..*before.ok_or("there is no request")?
        }
    };
    session.requests = Some(requests.into());
    Ok(())
}

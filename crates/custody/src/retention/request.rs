//! A party's request for erasure, and the other's objection. Both are entries of the session, so
//! the other party is alerted, a bundle shows them, and they go when the session goes.

use counterfoil_session::{Judged, Judgement, Moment, Side, Unrecorded, World, time};
use counterfoil_statement::{Did, Entry, Finding, SessionKey, Severity, Statement};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    retention::{
        checks::{acting_in, check_ground},
        erase::check_closed,
    },
    state::{
        file::SessionFile,
        requests::{NOTICE_MS, Requests},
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
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ObjectToErasure {
    pub session: SessionKey,
    /// Why. The other party can read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ground: Option<String>,
}

/// `rule` gives the side that acts, of those that the signer may act for, and the finding.
pub fn judge(
    world: &dyn World,
    statement: &Statement,
    (key, ground): (SessionKey, Option<&str>),
    rule: impl FnOnce(&SessionFile, &[Side]) -> Result<(Side, Finding), Finding>,
) -> Judged {
    let signer: &Did = statement.signer();
    let (session, sides) = match ground
        .map_or(Ok(()), check_ground)
        .and(acting_in(world, key, signer))
    {
        Ok(found) => found,
        Err(cause) => return Ok(Err(cause)),
    };
    if let Some((said, entry)) = session.requests.as_ref().map(|it| it.last)
        && said == statement.signed_message_digest()
    {
        return Err(Unrecorded::Repeat(entry));
    }
    Ok(rule(&session, &sides).map(|(side, finding)| {
        let judgement = Judgement::accept(key).leaving(session.state());
        let judgement = judgement.on_behalf(session.party(side).cloned(), signer);
        judgement.unless(Ok(Some(finding)))
    }))
}

impl RequestErasure {
    pub fn judge(&self, world: &dyn World, statement: &Statement, time_ms: i64) -> Judged {
        judge(
            world,
            statement,
            (self.session, self.ground.as_deref()),
            |session, sides| {
                check_closed(self.session, session)?;
                let mut side = sides[0];
                if let Some(before) = &session.requests {
                    if let Some(due_ms) = before.due_ms() {
                        let detail = format!(
                            "Erasure has been asked for already, and is due at {}.",
                            time::format_ms(due_ms)
                        );
                        return Err(Finding::new("NO_CHANGE", detail));
                    }
                    // Else a party could ask again and again, until the other misses one.
                    if let Some(Moment { entry, .. }) = before.objection() {
                        side = before.by.other();
                        if !sides.contains(&side) {
                            let detail = format!(
                                "The other party objected in entry {entry}. Only it, or the operator, can now have the session erased."
                            );
                            return Err(Finding::new("ERASURE_OBJECTED", detail));
                        }
                    }
                    if before.counts[side as usize] >= REQUESTS {
                        let detail =
                            format!("A party may ask for a session's erasure {REQUESTS} times.");
                        return Err(Finding::new("TOO_MANY_REQUESTS", detail));
                    }
                }
                let detail = format!(
                    "The {side} asks that this session be erased. Until {}, either party can take its bundle or object.",
                    time::format_ms(time_ms + NOTICE_MS)
                );
                Ok((
                    side,
                    Finding::new("ERASURE_REQUESTED", detail).alerting(Severity::High),
                ))
            },
        )
    }
}

impl ObjectToErasure {
    pub fn judge(&self, world: &dyn World, statement: &Statement) -> Judged {
        judge(
            world,
            statement,
            (self.session, self.ground.as_deref()),
            |session, sides| {
                let pending = session.requests.as_ref().filter(|it| it.ended.is_none());
                let none = || Finding::new("NO_CHANGE", "No request for erasure is pending.");
                let asker = pending.ok_or_else(none)?.by;
                if sides.contains(&asker) {
                    let detail = format!("The {asker} withdraws its request for erasure.");
                    return Ok((asker, Finding::new("ERASURE_WITHDRAWN", detail)));
                }
                let side = asker.other();
                let detail =
                    format!("The {side} objects, so the session is not erased on request.");
                Ok((
                    side,
                    Finding::new("ERASURE_OBJECTED", detail).alerting(Severity::Medium),
                ))
            },
        )
    }
}

/// Takes in a request if it `asks`, and otherwise an objection.
pub fn take_request(
    session: &mut SessionFile,
    asks: bool,
    statement: &Statement,
    entry: &Entry,
) -> Result<(), String> {
    // Not counted as a deposit: it makes nobody heard, and does not prolong retention.
    session.base.entries += 1;
    session.reliance.note(
        entry,
        entry.ruling.author.is_some() && Side::of(&session.parties, &entry.ruling.signer).is_none(),
    );
    let side = Side::of(&session.parties, entry.ruling.author()).ok_or("it is for no party")?;
    let last = (statement.signed_message_digest(), entry.index);
    let before = session.requests.take();
    let requests = if asks {
        let mut counts = before.map_or([0; 2], |it| it.counts);
        counts[side as usize] += 1;
        Requests {
            by: side,
            made: entry.into(),
            ended: None,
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

//! A statement in a session: whether its signer may write there, and what the session takes from it.

use std::sync::Arc;

use counterfoil_session::{
    Arrival, Claim, Definition, Judged, Judgement, Recorded, SessionState, Side, Unrecorded,
    access, check_repeat, refuse,
};
use counterfoil_statement::{Finding, SessionRef, Statement, Subject, limits};

use crate::{
    dispute::{
        apply::{take_aside, take_deal_message, take_from_arbiter},
        judge::{check_aside, judge_arbiter},
    },
    grant::add_grant,
    message::aside::{Aside, SessionMessage},
    state::file::{SessionFile, Sessions},
};

/// A finding keeps the statement out of the session, and must tell nothing of that session.
pub fn judge_deposit(
    arrival: &Arrival<'_>,
    (protocol, parties): (&Definition, &SessionRef),
    message: Result<&SessionMessage, &Finding>,
) -> Judged {
    let (world, statement, time_ms) = (arrival.world, arrival.statement, arrival.time_ms);
    let key = world.stream(Subject::Session(statement.protocol(), parties));
    let Some(depositor) = Side::of(parties, statement.signer()) else {
        if let Some(session) = world.session(key)
            && let Some(dispute) = &session.dispute
            && session.arbiter() == Some(statement.signer())
        {
            return judge_arbiter(key, &session, dispute, statement, message);
        }
        let detail =
            "Only its parties, and an arbiter whom both have accepted, may write to a session.";
        return refuse("NOT_SESSION_PARTY", detail);
    };
    let session = match world.session(key) {
        Some(session) => session,
        None if access::may_open_sessions(world, statement.signer()) => {
            Arc::new(SessionFile::open(protocol, parties.clone(), time_ms))
        }
        None => {
            let detail = "Only an enrolled agent may open a session.";
            return refuse("NOT_AUTHORISED", detail);
        }
    };
    let unchanged = Judgement::accept(key).leaving(session.state());
    let judgement = match message {
        Ok(SessionMessage::Deal(event)) => {
            session
                .deal
                .judge(arrival, (&session, depositor), &**event, unchanged)?
        }
        Ok(SessionMessage::Aside(aside)) => {
            let claim = own_claim(statement, depositor);
            let said = session.testimony.occupant(&claim);
            check_repeat(claim.identity, said.and_then(|it| it.copy(depositor)))?;
            let checked = match aside {
                Aside::Objection(_) => Ok(None),
                Aside::Grant(give) => give.check(&session, depositor, time_ms).map(|()| None),
                Aside::GrantRevocation(revoke) => match revoke.check(&session, depositor) {
                    // A party at its limit can still shut out whom it let in.
                    Ok(()) => return Ok(unchanged),
                    Err(cause) => Err(cause),
                },
                _ => check_aside(&session, depositor, aside, statement),
            };
            unchanged.unless(checked)
        }
        Err(finding) => unchanged.refuse(finding.clone()),
    };
    // Checked last, so that a signer at its limit can still fetch a receipt that it lost.
    if session.deposits[depositor as usize] >= limits::STATEMENTS_PER_SESSION {
        return Err(Unrecorded::SessionFull.into());
    }
    Ok(judgement)
}

/// `state` is the one that the entry's ruling recorded.
pub fn take_deposit(
    session: &mut SessionFile,
    message: Result<&SessionMessage, &Finding>,
    recorded: Recorded<'_>,
    state: SessionState,
) -> Result<(), String> {
    let (entry, ruling) = (recorded.entry, &recorded.entry.ruling);
    let Some(side) = Side::of(&session.parties, &ruling.signer) else {
        return take_from_arbiter(session, message, recorded);
    };
    match message {
        Ok(SessionMessage::Deal(event)) => {
            session
                .deal
                .apply(&mut session.base, &**event, recorded, state)?;
            if ruling.accepted() {
                take_deal_message(session, side, &**event, recorded);
            }
        }
        Ok(SessionMessage::Aside(aside)) if ruling.accepted() => {
            let claim = own_claim(recorded.statement, side);
            let testimony = &mut session.base.testimony;
            testimony.add(claim, ruling.attribution, side, recorded.said());
            match aside {
                Aside::Objection(_) => session.base.objected[side as usize] = true,
                Aside::Grant(give) => add_grant(session, give, entry)?,
                Aside::GrantRevocation(revoke) => {
                    session.grants.retain(|it| it.entry != revoke.grant)
                }
                _ => take_aside(session, side, aside, recorded)?,
            }
        }
        _ => {}
    }
    Ok(())
}

/// An aside is its signer's own, and competes for no place.
fn own_claim(statement: &Statement, author: Side) -> Claim {
    Claim {
        author,
        place: None,
        identity: statement.message_digest(),
    }
}

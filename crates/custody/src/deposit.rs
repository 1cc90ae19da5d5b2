//! A statement in a session: whether its signer may write there, and what the session takes from it.

use std::sync::Arc;

use counterfoil_session::{
    Arrival, Claim, Definition, Envelope, Judged, Judgement, Rank, Recorded, SessionState, Side,
    Unrecorded, access, authorisation::Authorisation, check_repeat, not_own_word, refuse,
};
use counterfoil_statement::{
    Attribution, Finding, SessionRef, Statement, Subject, Verdict, Voice, limits,
};

use crate::{
    dispute::{
        apply::{
            follow_the_deal, take_aside, take_deal_message, take_from_arbiter, take_signatures,
        },
        dead::kept_open,
        judge::{check_aside, check_notice, judge_arbiter},
    },
    grant::add_grant,
    message::aside::{Aside, SessionMessage},
    retention::checks::no_such_session,
    state::{
        file::{SessionFile, Sessions},
        room::Use,
    },
};

/// A finding keeps the statement out of the session, and must tell nothing of that session.
pub fn judge_deposit(
    arrival: &Arrival<'_>,
    (protocol, parties): (&Definition, &SessionRef),
    message: Result<&SessionMessage, &Finding>,
) -> Judged {
    let (world, statement, time_ms) = (arrival.world, arrival.statement, arrival.time_ms);
    let key = world.stream(Subject::Session(statement.protocol(), parties));
    let speaks_for = speaks_for(arrival, message)?;
    let Some(depositor) = speaks_for.or(Side::of(parties, statement.signer())) else {
        if let Some(session) = world.session(key)
            && let Some(dispute) = &session.dispute
            && session.arbiter() == Some(statement.signer())
        {
            return judge_arbiter(key, &session, dispute, arrival, message);
        }
        let detail = "Only its parties, an officer whom one has authorised, and an arbiter whom both have accepted may write to a session.";
        return refuse("NOT_SESSION_PARTY", detail);
    };
    let session = match world.session(key) {
        Some(session) => session,
        // A refusal would put back what was erased.
        None if speaks_for.is_some() => {
            world.check_open(key)?;
            return Err(no_such_session().into());
        }
        None if access::may_open_sessions(world, statement.signer()) => {
            Arc::new(SessionFile::open(protocol, parties.clone(), time_ms))
        }
        None => {
            let detail = "Only an enrolled agent may open a session.";
            return refuse("NOT_AUTHORISED", detail);
        }
    };
    let unchanged = Judgement::accept(key).leaving(session.state());
    let judged = judge_message(arrival, &session, depositor, message, unchanged.clone());
    let mut judgement = match judged {
        // A take-up is always recorded, or the message would stay due.
        Err(Unrecorded::Repeat(entry)) if arrival.early.is_some() => {
            let detail =
                format!("The signer's other deposit of this message stands, in entry {entry}.");
            unchanged.refuse(Finding::new("DUPLICATE_ACT", detail))
        }
        judged => judged?,
    };
    if let Some(side) = speaks_for {
        // An officer reads the session before she speaks, so nothing of hers is early.
        (judgement.speaks_for, judgement.awaits) = (session.party(side).cloned(), None);
    }
    let rank = rank(arrival.envelope(), message);
    settle_wait(arrival, &session, (depositor, rank), &mut judgement)?;

    // Checked last, so that a signer at its limit can still fetch a receipt that it lost.
    let accepted = judgement.verdict == Verdict::Accepted;
    let keeps_open = accepted && session.is_closing() && pursues_dispute(message);
    judgement.findings.extend(keeps_open.then(kept_open));
    let has_room = match message {
        _ if arrival.early.is_some() || keeps_open => true,
        // A party at its limit can still shut out whom it let in.
        Ok(SessionMessage::Aside(Aside::GrantRevocation(_))) if accepted => true,
        _ if arrival.rules < 2 => {
            session.deposits[depositor as usize] < limits::STATEMENTS_PER_SESSION
        }
        _ => {
            let is_others = judgement
                .author
                .as_ref()
                .is_some_and(|it| it != statement.signer());
            let is_signed = accepted && judgement.attribution == Attribution::Signed;
            session.room.has(
                depositor,
                room_for(arrival.envelope(), message, is_others, is_signed),
            )
        }
    };
    has_room
        .then_some(judgement)
        .ok_or(Unrecorded::SessionFull.into())
}

/// The party for which the signer speaks as its officer.
fn speaks_for(
    arrival: &Arrival<'_>,
    message: Result<&SessionMessage, &Finding>,
) -> Result<Option<Side>, Finding> {
    let statement = arrival.statement;
    let Some(authorisation) = Authorisation::of(statement, arrival.rules).transpose()? else {
        return Ok(None);
    };
    if let SessionMessage::Deal(_) = message.map_err(Finding::clone)? {
        let detail = "An officer speaks for an agent only in disputes and grants, and never in the deal itself.";
        return refuse("NOT_AUTHORISED", detail);
    }
    let signatures = &arrival.checks.signatures;
    authorisation.check(
        arrival.world,
        statement.signer(),
        signatures,
        arrival.time_ms,
    )?;
    Ok(Some(authorisation.side))
}

/// Whether an accepted message shows that a dispute is not dead. A grant only lets someone read.
fn pursues_dispute(message: Result<&SessionMessage, &Finding>) -> bool {
    !matches!(
        message,
        Ok(SessionMessage::Aside(
            Aside::Grant(_) | Aside::GrantRevocation(_)
        ))
    )
}

fn judge_message(
    arrival: &Arrival<'_>,
    session: &SessionFile,
    depositor: Side,
    message: Result<&SessionMessage, &Finding>,
    unchanged: Judgement,
) -> Result<Judgement, Unrecorded> {
    let envelope = arrival.envelope();
    let checked = match message {
        Ok(SessionMessage::Deal(event)) => {
            let judgement =
                session
                    .deal
                    .judge(arrival, (session, depositor), &**event, unchanged)?;
            let is_said =
                judgement.verdict == Verdict::Accepted && envelope.voice == Some(Voice::Own);
            return Ok(judgement.unless(if is_said {
                check_notice(session, depositor, &**event, arrival.early.is_some())
            } else {
                Ok(None)
            }));
        }
        Ok(SessionMessage::Aside(_)) if envelope.is_disowned() => Err(not_own_word()),
        Ok(SessionMessage::Aside(aside)) => {
            let claim = own_claim(session, arrival.statement, depositor);
            let said = session.testimony.occupant(&claim);
            // The words of an earlier objection must do for the operator's next notice too.
            if !(session.is_closing() && matches!(aside, Aside::Objection(_))) {
                check_repeat(claim.identity, said.and_then(|it| it.copy(depositor)))?;
            }
            match aside {
                Aside::Objection(_) => Ok(None),
                Aside::Grant(give) => give
                    .check(session, depositor, arrival.time_ms)
                    .map(|()| None),
                Aside::GrantRevocation(revoke) => revoke.check(session, depositor).map(|()| None),
                _ => check_aside(session, depositor, aside, arrival),
            }
        }
        Err(finding) => Err(finding.clone()),
    };
    Ok(unchanged.unless(checked))
}

/// A refused message waits only for what can still come, only once, and within its signer's room.
fn settle_wait(
    arrival: &Arrival<'_>,
    session: &SessionFile,
    (by, rank): (Side, Rank),
    judgement: &mut Judgement,
) -> Result<(), Unrecorded> {
    let (envelope, now_ms) = (arrival.envelope(), arrival.time_ms);
    judgement
        .awaits
        .take_if(|awaited| arrival.rules < 2 || session.has(*awaited));
    if judgement.awaits.is_none() || arrival.early.is_some() {
        return Ok(());
    }
    let own = (session.waiting.at(now_ms)).filter(|it| it.by == by && it.voice == envelope.voice);
    check_repeat(envelope.digest, own.map(|it| (it.message, it.entry)))?;
    if !session.waiting.has_room(by, rank, envelope.bytes, now_ms) {
        let detail = format!(
            "The signer may have {} messages waiting in this session, each counted once for every {} KiB, so this one does not wait. Deposit it again later.",
            limits::WAITING_MESSAGES,
            limits::WAITING_BYTES >> 10
        );
        judgement.awaits = None;
        judgement
            .findings
            .push(Finding::new("TOO_MANY_WAITING", detail));
    }
    Ok(())
}

/// Without a voice, whatever the other party could have had the signer pass on counts as filed.
fn room_for(
    envelope: Envelope<'_>,
    message: Result<&SessionMessage, &Finding>,
    is_others: bool,
    is_signed: bool,
) -> Use {
    match (envelope.voice, message) {
        (None | Some(Voice::Own), Ok(SessionMessage::Aside(_))) => Use::Aside,
        (Some(Voice::Own), _) => Use::Speech,
        (None, Ok(SessionMessage::Deal(event)))
            if is_signed && !is_others && event.names_sender() =>
        {
            Use::Speech
        }
        _ => Use::Filing {
            bytes: envelope.bytes,
            is_signed_act: is_signed && is_others,
        },
    }
}

fn rank(envelope: Envelope<'_>, message: Result<&SessionMessage, &Finding>) -> Rank {
    match message {
        _ if envelope.is_filed() => Rank::Filed,
        Ok(SessionMessage::Aside(_)) => Rank::Aside,
        _ => Rank::Said,
    }
}

/// `state` is the one that the entry's ruling recorded.
pub fn take_deposit(
    session: &mut SessionFile,
    message: Result<&SessionMessage, &Finding>,
    recorded: Recorded<'_>,
    state: SessionState,
) -> Result<(), String> {
    let entry = recorded.entry;
    let signer = Side::of(&session.parties, entry.ruling.depositor());
    let is_first = signer.is_some_and(|side| !session.has_deposited(side));
    take_message(session, message, recorded, state)?;
    session.base.count(entry);
    // Whatever it says, a party's first statement can start its time to answer.
    if is_first && entry.ruling.rules >= 2 {
        follow_the_deal(session, entry);
    }
    Ok(())
}

fn take_message(
    session: &mut SessionFile,
    message: Result<&SessionMessage, &Finding>,
    mut recorded: Recorded<'_>,
    state: SessionState,
) -> Result<(), String> {
    let (entry, ruling) = (recorded.entry, &recorded.entry.ruling);
    match ruling.taken_up {
        Some(early) => {
            recorded.arrived = session
                .waiting
                .get(early)
                .ok_or("it was not waiting")?
                .arrived
        }
        // What is still due was passed over, since its key is revoked.
        None => {
            let passed = Vec::from_iter(session.due(ruling.time_ms).map(|it| it.entry));
            session
                .base
                .waiting
                .retain(|it| !passed.contains(&it.entry));
        }
    }
    session.retention_notice = None;
    let Some(side) = Side::of(&session.parties, ruling.depositor()) else {
        return take_from_arbiter(session, message, recorded);
    };
    take_signatures(session, entry);
    if let Some(dispute) = &mut session.dispute {
        dispute
            .closing
            .take_if(|_| ruling.accepted() && pursues_dispute(message));
    }
    let envelope = Envelope::of(recorded.statement, ruling.rules);
    let is_signed = ruling.accepted() && ruling.attribution == Attribution::Signed;
    if ruling.taken_up.is_none() {
        let used = room_for(envelope, message, ruling.author.is_some(), is_signed);
        session.room.take(side, used);
    }
    session
        .base
        .waiting
        .note(recorded, side, rank(envelope, message));
    match message {
        Ok(SessionMessage::Deal(event)) => {
            session
                .deal
                .apply(&mut session.base, &**event, recorded, state)?;
            if ruling.has_effect() {
                take_deal_message(session, side, &**event, recorded);
            }
        }
        Ok(SessionMessage::Aside(aside)) if ruling.accepted() => {
            let claim = own_claim(session, recorded.statement, side);
            let testimony = &mut session.base.testimony;
            testimony.add(claim, side, envelope.digest, entry);
            if pursues_dispute(message) {
                session.pleadings.push(entry.index);
            }
            match aside {
                Aside::Objection(_) => session.base.objected[side as usize] = true,
                Aside::Grant(give) => add_grant(session, give, recorded)?,
                Aside::GrantRevocation(revoke) => session
                    .grants
                    .retain(|it| !revoke.ends(it, ruling.depositor())),
                _ => take_aside(session, side, aside, recorded)?,
            }
        }
        _ => {}
    }
    if (session.is_disputed() || !session.is_over())
        && let Some(requests) = &mut session.requests
    {
        requests.notice = None;
    }
    Ok(())
}

/// An aside is its signer's own, and competes for no place. An officer's is no repeat of another's
/// words, whose receipt would not be hers.
fn own_claim(session: &SessionFile, statement: &Statement, author: Side) -> Claim {
    Claim {
        author,
        place: None,
        identity: match session.party(author) == Some(statement.signer()) {
            true => statement.message_digest(),
            false => statement.signed_message_digest(),
        },
    }
}

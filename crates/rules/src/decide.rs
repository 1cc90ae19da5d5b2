//! `decide`: from the state so far and one authentic statement, its stream and its ruling.

use counterfoil_custody::{Sessions, check_not_erased, judge_deposit};
use counterfoil_registry::judge_registration;
use counterfoil_session::{
    AgentStatus, Arrival, Envelope, Exclusion, Judged, Judgement, Side, Unrecorded, World, access,
    not_own_word, quarantined,
};
use counterfoil_statement::{EntryIndex, Finding, Protocol, Ruling, Statement, StreamId, Subject};
use serde_json::Value;

use crate::{
    authenticate::{Authenticated, of_ledger, stand_in},
    command::Command,
    entitled::not_entitled,
    observation::{Observation, judge_note},
    parsed::{Message, Parsed},
    protocols::definition,
    unknown::Presumed,
};

#[derive(Debug, Clone)]
pub struct Decision {
    pub stream: StreamId,
    pub ruling: Ruling,
}

/// The version that must judge a statement: the one in force, or the one that the ledger rises to by it.
pub fn rules_for(world: &dyn World, parsed: &Parsed) -> u32 {
    let config = world.config();
    match parsed.observation() {
        Some(Observation::RaiseRules(raise)) if *parsed.statement.signer() == config.ledger => {
            raise.version.max(config.rules)
        }
        _ => config.rules,
    }
}

/// `rules` is what [`rules_for`] gives, `time_ms` the arrival time, and `salt` the ruling's own.
pub fn decide(
    world: &dyn World,
    authenticated: &Authenticated,
    rules: u32,
    time_ms: i64,
    salt: [u8; 32],
) -> Result<Decision, Unrecorded> {
    let (statement, checks) = (&authenticated.statement, authenticated.checks());
    check_not_erased(world, statement)?;
    let message = authenticated.message_under(rules);
    let message = message.as_ref().copied();
    let envelope = Envelope::of(statement, rules);
    let session = definition(statement.protocol()).zip(statement.session());
    let judged = match (session, message) {
        _ if is_barred(world, authenticated) => Err(quarantined(statement.signer()).into()),
        (Some(session), _) => {
            let early = authenticated.taken_up.and_then(|entry| {
                let key = world.stream(Subject::Session(statement.protocol(), session.1));
                world.session(key)?.waiting.get(entry).copied()
            });
            let arrival = Arrival {
                world,
                statement,
                checks,
                rules,
                time_ms,
                early,
            };
            judge_deposit(&arrival, session, message.map(Message::in_session))
        }
        (None, Ok(_)) if envelope.is_disowned() => Err(not_own_word().into()),
        (None, Ok(message)) => {
            judge_outside_session(world, statement, message, time_ms).and_then(|judgement| {
                let signer = statement.signer();
                let is_checked =
                    rules >= 2 && !authenticated.insists() && *signer != world.config().ledger;
                let presumed = Presumed::by(message, signer).filter(|_| is_checked);
                presumed.map_or(Ok(()), |it| it.check(world, signer))?;
                Ok(judgement)
            })
        }
        (None, Err(finding)) => Err(finding.clone().into()),
    };
    let judgement = judged.or_else(|exclusion| match exclusion {
        Exclusion::Refused(cause) => in_own_stream(world, statement, rules, cause),
        Exclusion::Unrecorded(cause) => Err(cause),
    })?;
    world.check_open(judgement.stream)?;
    let mut decision = complete(judgement, authenticated, rules, time_ms, salt);
    (decision.ruling.policy, decision.ruling.documents) =
        (world.config().entry, checks.documents());
    (decision.ruling.voice, decision.ruling.taken_up) = (envelope.voice, authenticated.taken_up);
    Ok(decision)
}

fn judge_outside_session(
    world: &dyn World,
    statement: &Statement,
    message: &Message,
    time_ms: i64,
) -> Judged {
    match message {
        Message::Command(command) => command.judge(world, statement, time_ms),
        Message::Registry(message) => judge_registration(world, statement, message, time_ms),
        _ if *statement.signer() != world.config().ledger => not_entitled("ledger", message.kind()),
        Message::Observation(observation) => observation.judge(world, statement, time_ms),
        Message::Note(note) => judge_note(world, note),
        Message::Session(_) => unreachable!("its statement names a session"),
    }
}

/// In quarantine, a signer writes only to the sessions that it is in, revokes its own keys, ends an
/// authorisation or the sharing of its experience, says where it is to be told, and objects to erasure.
fn is_barred(world: &dyn World, parsed: &Parsed) -> bool {
    let (statement, signer) = (&parsed.statement, parsed.statement.signer());
    if world.config().is_own(signer) || world.status(signer) != AgentStatus::Quarantined {
        return false;
    }
    let Some(parties) = statement.session() else {
        return match parsed.command() {
            Some(Command::RevokeKey(_) | Command::ObjectToErasure(_)) => false,
            Some(Command::EndAuthorisation(_) | Command::Notify(_)) => world.config().rules < 2,
            Some(Command::ShareExperience(it)) => world.config().rules < 2 || !it.with.is_empty(),
            _ => true,
        };
    };
    let key = world.stream(Subject::Session(statement.protocol(), parties));
    Side::of(parties, signer).is_none() || world.session(key).is_none()
}

/// An attempt on a stream that is not the signer's to write is kept in the signer's own.
fn in_own_stream(
    world: &dyn World,
    statement: &Statement,
    rules: u32,
    cause: Finding,
) -> Result<Judgement, Unrecorded> {
    let signer = statement.signer();
    // A verifier knows of no enrolment, and should tell the real cause.
    if world.holds_every_session() && !access::is_on_record(world, signer) {
        return Err(Unrecorded::NotEnrolled(signer.clone()));
    }
    let own = match statement.protocol() {
        Protocol::Registry if rules < 2 => Subject::Registration(signer),
        _ => Subject::Refusals(signer),
    };
    Ok(Judgement::accept(world.stream(own)).refuse(cause))
}

/// The decision for entry 0, which no state precedes. `None` unless `parsed` is a genesis
/// for these rules.
pub fn decide_genesis(
    parsed: &Parsed,
    rules: u32,
    time_ms: i64,
    salt: [u8; 32],
) -> Option<Decision> {
    let Observation::Genesis(genesis) = parsed.observation()? else {
        return None;
    };
    let judgement = Judgement::accept(genesis.stream(rules)?);
    Some(complete(judgement, parsed, rules, time_ms, salt))
}

/// The ruling names entry 0 as its policy, and no document.
fn complete(
    judgement: Judgement,
    parsed: &Parsed,
    rules: u32,
    time_ms: i64,
    salt: [u8; 32],
) -> Decision {
    let statement = &parsed.statement;
    let ruling = Ruling {
        speaks_for: judgement.speaks_for,
        salt,
        kind: parsed.kind(rules).into(),
        rules,
        state: judgement.state.map(|state| state.as_str().into()),
        author: judgement.author.filter(|it| it != statement.signer()),
        effect: judgement.effect,
        policy: EntryIndex(0),
        refers: judgement.refers,
        signer: statement.signer().clone(),
        time_ms,
        verdict: judgement.verdict,
        findings: judgement.findings,
        protocol: statement.protocol(),
        documents: Vec::new(),
        statement: statement.digest(),
        attribution: judgement.attribution,
        voice: None,
        awaits: judgement.awaits,
        waiting: judgement.awaits.is_some(),
        taken_up: None,
    };
    let stream = judgement.stream;
    Decision { stream, ruling }
}

/// The stream that would take `message` from the ledger now, or `None` if it would not be accepted.
/// It lets a verifier, who lacks the ledger's key, tell where an observation should be.
pub fn destination(world: &dyn World, message: &Value, time_ms: i64) -> Option<StreamId> {
    let config = world.config();
    // The rules read only who a statement names as its signer.
    let parsed =
        Parsed::new(stand_in(&config.ledger, &of_ledger(message), &config.origin, time_ms).ok()?);
    let judged = judge_outside_session(world, &parsed.statement, &parsed.message.ok()?, time_ms);
    Some(judged.ok()?.stream)
}

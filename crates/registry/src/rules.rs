//! Who may write a registration, and what each message changes.

use std::collections::BTreeMap;

use counterfoil_session::{
    AnyState, Judged, Judgement, Recorded, World, access, check_repeat, refuse, time::DAY_MS,
};
use counterfoil_statement::{Did, Entry, Finding, Statement, Subject};

use crate::{
    message::{Attest, RegistryMessage},
    name::{Name, folded},
    record::{AgentRecord, instant, keywords},
    registration::{Attestation, Registration},
};

/// How long a record lasts unless it says, so that abandoned agents drop out of searches.
pub const USUAL_DAYS: i64 = 90;

pub const LONGEST_DAYS: i64 = 366;

/// Names are kept for good, so one agent may not gather many.
const NAMES: usize = 8;

const ATTESTATIONS: usize = 64;

/// A refused message goes to its signer's own stream in the registry.
pub fn judge_registration(
    world: &dyn World,
    statement: &Statement,
    message: &RegistryMessage,
    time_ms: i64,
) -> Judged {
    let signer = statement.signer();
    let barred = match message {
        RegistryMessage::Attest(_) | RegistryMessage::ReleaseNames(_) => (*signer
            != world.config().operator)
            .then_some("Only the operator may attest a credential or release names."),
        RegistryMessage::Revoke(_) => None,
        _ => (!access::may_open_sessions(world, signer))
            .then_some("Only a DID that is enrolled as an agent may be in the registry."),
    };
    if let Some(detail) = barred {
        return refuse("NOT_AUTHORISED", detail);
    }
    let did = message.ordered_for().unwrap_or(signer);
    let held = Registration::of(world, did);
    // The same `register` again, once its record has expired, is a new one.
    if let Some(held) = &held
        && !(matches!(message, RegistryMessage::Register(_)) && held.expires_ms <= time_ms)
    {
        check_repeat(statement.message_digest(), [held.last])?;
    }
    check(world, did, held.as_deref(), message, time_ms)?;
    Ok(Judgement::accept(world.stream(Subject::Registration(did))))
}

fn unusable(cause: String) -> Finding {
    let detail = format!("The message is unusable: {cause}.");
    Finding::new("INVALID_REQUEST", detail)
}

fn check(
    world: &dyn World,
    did: &Did,
    held: Option<&Registration>,
    message: &RegistryMessage,
    time_ms: i64,
) -> Result<(), Finding> {
    let current = held.filter(|it| !it.withdrawn);
    let absent = || Finding::new("NOT_REGISTERED", format!("{did} has no record."));
    let check_record = |record: &AgentRecord| {
        record.check().map_err(unusable)?;
        let mut name = record.name.iter();
        name.try_for_each(|name| check_name(world, did, held, name))
    };
    match message {
        RegistryMessage::Register(_) if current.is_some_and(|it| time_ms < it.expires_ms) => {
            let detail = format!("{did} has a record. Update it.");
            refuse("ALREADY_REGISTERED", detail)
        }
        RegistryMessage::Register(register) => {
            let mut expires = register.expires.iter();
            expires.try_for_each(|expires| check_expiry(expires, time_ms))?;
            check_record(&register.record)
        }
        RegistryMessage::Update(_) if current.is_some_and(|it| it.expires_ms <= time_ms) => {
            let detail = "The record has expired. Renew it, or register again.";
            refuse("RECORD_EXPIRED", detail)
        }
        RegistryMessage::Update(update) => {
            current.ok_or_else(absent)?;
            check_record(&update.record)
        }
        RegistryMessage::Renew(renew) => {
            current.ok_or_else(absent)?;
            check_expiry(&renew.expires, time_ms)
        }
        RegistryMessage::Revoke(_) => current.map(drop).ok_or_else(absent),
        RegistryMessage::Attest(attest) => {
            check_attestation(held.ok_or_else(absent)?, attest).map_err(unusable)
        }
        RegistryMessage::ReleaseNames(_) => held.map(drop).ok_or_else(absent),
    }
}

fn check_expiry(expires: &str, time_ms: i64) -> Result<(), Finding> {
    let ahead_ms = instant("expires", expires).map_err(unusable)? - time_ms;
    match (1..=LONGEST_DAYS * DAY_MS).contains(&ahead_ms) {
        true => Ok(()),
        false => Err(unusable(format!(
            "expires must be in the future, by at most {LONGEST_DAYS} days"
        ))),
    }
}

fn check_name(
    world: &dyn World,
    did: &Did,
    held: Option<&Registration>,
    name: &Name,
) -> Result<(), Finding> {
    let own = held.map_or(&[][..], |it| &it.names);
    if own.contains(name) {
        return Ok(());
    }
    if name.is_domain() && Name::of_domain(did).as_ref() != Some(name) {
        let detail = "A name with a dot is a domain, and only the did:web of that very domain, \
                      with no path or port, may have it. Choose a name of one label.";
        return refuse("NAME_NOT_YOURS", detail);
    }
    let skeleton = name.skeleton();
    let is_rival = |stream| {
        let held = world.any_state(stream).get::<Registration>();
        held.is_some_and(|other| {
            other.did != *did && other.names.iter().any(|it| it.skeleton() == skeleton)
        })
    };
    if world.name_holders(&skeleton).into_iter().any(is_rival) {
        let detail = "The name, or one that looks like it, is another agent's.";
        return refuse("NAME_TAKEN", detail);
    }
    if own.len() >= NAMES {
        let detail = format!("An agent may take {NAMES} names in all. Use one that it has had.");
        return refuse("TOO_MANY_NAMES", detail);
    }
    Ok(())
}

fn check_attestation(held: &Registration, attest: &Attest) -> Result<(), String> {
    keywords("credential", [&attest.credential])?;
    if let Some(expires) = &attest.expires {
        instant("expires", expires)?;
    }
    let is_new = !held.attested.contains_key(&folded(&attest.credential));
    if is_new && held.attested.len() >= ATTESTATIONS {
        return Err(format!("an agent may have {ATTESTATIONS} attestations"));
    }
    Ok(())
}

pub fn apply_registration(
    state: &mut AnyState,
    message: &RegistryMessage,
    recorded: Recorded<'_>,
) -> Result<(), String> {
    let (entry, last) = (recorded.entry, recorded.said());
    let held = state.change(|| {
        matches!(message, RegistryMessage::Register(_)).then(|| Registration {
            did: entry.ruling.signer.clone(),
            record: Default::default(),
            withdrawn: false,
            expires_ms: 0,
            updated: entry.into(),
            names: Vec::new(),
            attested: BTreeMap::new(),
            last,
        })
    })?;
    held.last = last;
    let read = |expires: &Option<String>| {
        let expires = expires.as_deref().map(|text| instant("expires", text));
        expires.transpose()
    };
    match message {
        RegistryMessage::Register(register) => {
            let usual_ms = entry.ruling.time_ms + USUAL_DAYS * DAY_MS;
            held.expires_ms = read(&register.expires)?.unwrap_or(usual_ms);
            held.write(Some(&register.record), entry);
        }
        RegistryMessage::Update(update) => held.write(Some(&update.record), entry),
        RegistryMessage::Renew(renew) => held.expires_ms = instant("expires", &renew.expires)?,
        RegistryMessage::Revoke(_) => held.write(None, entry),
        RegistryMessage::Attest(attest) => {
            let attestation = Attestation {
                entry: entry.index,
                expires_ms: read(&attest.expires)?,
                revoked: attest.revoked,
            };
            held.attested
                .insert(folded(&attest.credential), attestation);
        }
        RegistryMessage::ReleaseNames(_) => {
            held.write(None, entry);
            held.names.clear();
        }
    }
    Ok(())
}

impl Registration {
    fn write(&mut self, record: Option<&AgentRecord>, entry: &Entry) {
        self.withdrawn = record.is_none();
        self.record = record.cloned().unwrap_or_default().into();
        self.updated = entry.into();
        let new = self.record.name.clone();
        self.names.extend(new.filter(|it| !self.names.contains(it)));
    }
}

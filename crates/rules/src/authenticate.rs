//! The costly checks, made before the writer: the statement's signature, its message's shape, and
//! the signatures inside that message.

use std::sync::LazyLock;

use counterfoil_custody::SessionMessage;
use counterfoil_session::{
    Checks, KeyError, Keyring, SignatureChecks, World, authorisation::Authorisation,
};
use counterfoil_statement::{
    Algorithm, Did, Draft, EntryIndex, Protocol, PublicKey, Signer, Statement,
};
use serde::Serialize;
use serde_json::Value;

use crate::{
    parsed::{Message, Parsed},
    prepare::prepare,
    protocols::{check_protocol, profile},
    versions::LATEST_RULES,
};

/// Made afresh in each process, so that no document can list it.
static NOBODY: LazyLock<Signer> = LazyLock::new(|| Signer::generate(Algorithm::EdDsa));

#[derive(Debug, Clone, thiserror::Error)]
pub enum AuthError {
    #[error(transparent)]
    Statement(#[from] counterfoil_statement::Error),
    #[error(transparent)]
    Key(#[from] KeyError),
}

/// A statement whose signature is good. Only [`authenticate`] makes one, here or on another node,
/// or a rehearsal, which records nothing.
/// It holds its message as bytes and as a typed event, and no longer as parsed JSON.
#[derive(Debug, Clone, derive_more::Deref)]
pub struct Authenticated {
    #[deref]
    parsed: Parsed,
    checks: Checks,
    pub(crate) taken_up: Option<EntryIndex>,
}

/// For a new statement. A ledger rises to the latest rules before it records anything.
pub fn authenticate(world: &dyn World, statement: Statement) -> Result<Authenticated, AuthError> {
    authenticate_under(world, statement, LATEST_RULES).inspect(|it| prepare(world, it))
}

/// Freshness is the caller's to check, since a verifier judges it by the recorded time.
pub fn authenticate_under(
    world: &dyn World,
    statement: Statement,
    rules: u32,
) -> Result<Authenticated, AuthError> {
    authenticate_logged(world, statement, rules, None)
}

/// A statement that has waited is checked as of the entry in which it was `logged`, so that the
/// makers of the signatures inside it cannot take them back meanwhile.
pub(crate) fn authenticate_logged(
    world: &dyn World,
    statement: Statement,
    rules: u32,
    logged: Option<EntryIndex>,
) -> Result<Authenticated, AuthError> {
    check_protocol(&statement)?;
    world.config().check_audience(statement.audience())?;
    let mut keyring = Keyring::new(world, rules);
    let key = keyring.statement_key(statement.kid(), logged)?;
    admit(statement.verify(&key)?.into_inner(), key, keyring, rules)
}

/// The ledger's own statement, which it has no need to parse or to verify.
pub fn sign_own(
    world: &dyn World,
    ledger: &Signer,
    time_ms: i64,
    message: Value,
) -> Result<Authenticated, AuthError> {
    let statement = Statement::own(ledger, &world.config().origin, time_ms / 1000, message)?;
    let mut keyring = Keyring::new(world, LATEST_RULES);
    let key = keyring.statement_key(statement.kid(), None)?;
    admit(statement, key, keyring, LATEST_RULES)
}

/// A statement in `signer`'s name under a key that is nobody's, which no ledger would take.
pub(crate) fn stand_in(
    signer: &Did,
    draft: &Draft<'_, impl Serialize + ?Sized>,
    origin: &str,
    time_ms: i64,
) -> Result<Statement, counterfoil_statement::Error> {
    Statement::parse(&draft.sign(
        &NOBODY.clone().named(signer.as_str().parse()?),
        origin,
        time_ms / 1000,
    ))
}

/// Stands in for an entry 0 whose statement is withheld, from the message that an upgrade restates.
pub fn restated_genesis(message: &Value, ledger: &Did) -> Option<Parsed> {
    let origin = message["origin"].as_str()?;
    Some(Parsed::new(
        stand_in(ledger, &of_ledger(message), origin, 0).ok()?,
    ))
}

pub(crate) fn of_ledger(message: &Value) -> Draft<'_, Value> {
    Draft::plain(Protocol::Ledger, None, message)
}

/// Every check of a [`stand_in`] but that of its own signature.
pub(crate) fn assume_signed(
    world: &dyn World,
    statement: Statement,
) -> Result<Authenticated, AuthError> {
    check_protocol(&statement)?;
    admit(
        statement,
        NOBODY.public_key(),
        Keyring::new(world, LATEST_RULES),
        LATEST_RULES,
    )
}

fn admit(
    statement: Statement,
    key: PublicKey,
    keyring: Keyring<'_>,
    rules: u32,
) -> Result<Authenticated, AuthError> {
    let parsed = Parsed::new(statement);
    let statement = &parsed.statement;
    let authorisation = Authorisation::of(statement, rules).and_then(Result::ok);
    // An authorisation outlasts a rotation of the key that signed it.
    let is_live =
        authorisation.is_none() && profile(statement.protocol()).is_some_and(|it| it.is_live);
    let mut has_unsafe_number = false;
    if rules >= 2 {
        statement.voice()?;
        has_unsafe_number = parsed.check_numbers()?;
    }
    let mut checks = Checks::new(statement, key, keyring, is_live, |keys| {
        match parsed.message_under(rules) {
            _ if let Some(it) = &authorisation => it.admit(keys),
            Ok(Message::Session(SessionMessage::Deal(event))) => {
                event.admit(statement.message(), keys)
            }
            _ => SignatureChecks::default(),
        }
    });
    checks.has_unsafe_number = has_unsafe_number;
    Ok(Authenticated::new(parsed, checks))
}

impl Authenticated {
    fn new(mut parsed: Parsed, checks: Checks) -> Self {
        parsed.statement.shrink();
        Self {
            parsed,
            checks,
            taken_up: None,
        }
    }

    /// Checks no signature. The caller must know that `checks` are a node's, of this statement.
    pub fn vouched(statement: Statement, checks: Checks) -> Self {
        Self::new(Parsed::new(statement), checks)
    }

    /// The entry in which it was waiting, if it is now to be judged again.
    pub fn taken_up(&self) -> Option<EntryIndex> {
        self.taken_up
    }

    pub fn checks(&self) -> &Checks {
        &self.checks
    }

    pub fn into_parsed(self) -> Parsed {
        self.parsed
    }
}

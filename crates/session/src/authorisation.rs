//! How an officer comes to speak for an agent.
//!
//! The operator can enrol any officer, so enrolment gives her no such power. The agent's own key does,
//! and each statement that she makes for the agent carries the proof:
//!
//! ```text
//! "authorisation": [authorise]           the agent names her DID
//! "authorisation": [authorise, redeem]   the agent names an invitation's key, which names her DID
//! ```
//!
//! Evidence thus shows the agent's signature. That the agent had not ended it since is the ledger's word.

use counterfoil_statement::{Did, Finding, Protocol, PublicKey, Ruling, Statement};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    access,
    agent::{Agent, AgentStatus, Authorised, Role},
    judgement::refuse,
    keyring::Keyring,
    messages::parse_body,
    side::Side,
    signatures::{SignatureCheck, SignatureChecks, SignedBy},
    time,
    world::{PrivateFact, World},
};

/// An agent lets an officer of its organisation speak for it in disputes, and give grants. It replaces
/// the agent's earlier one for that DID.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Authorise {
    /// Her DID, or the key of an invitation that she is to use.
    pub officer: Did,
    /// What the evidence calls her, on the agent's word.
    pub name: String,
    /// The one under which both are enrolled, if the agent wants the evidence to name it.
    pub organisation: Option<String>,
    /// An RFC 3339 time. Without it, it lasts until the agent ends it.
    pub expires: Option<String>,
}

/// Who spoke in an entry, as the party that she spoke for names her.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Spokesperson {
    pub name: String,
    pub organisation: Option<String>,
    pub speaks_for: Did,
}

impl Spokesperson {
    /// `None` unless `ruling` has `statement` as an officer's word for a party.
    pub fn of(statement: &Statement, ruling: &Ruling) -> Option<Self> {
        let speaks_for = ruling.speaks_for.clone()?;
        let Authorise {
            name, organisation, ..
        } = Authorisation::of(statement, ruling.rules)?.ok()?.terms;
        Some(Self {
            name,
            organisation,
            speaks_for,
        })
    }
}

/// What a statement carries to show that its signer speaks for a party.
pub struct Authorisation {
    pub terms: Authorise,
    pub side: Side,
    given: Statement,
    redemption: Option<Statement>,
}

fn unfit<T>(cause: &str) -> Result<T, Finding> {
    refuse(
        "INVALID_AUTHORISATION",
        format!("The authorisation {cause}."),
    )
}

fn read(jws: &str, kind: &str) -> Result<Statement, Finding> {
    match Statement::parse(jws) {
        Ok(it) if it.protocol() == Protocol::Ledger && it.message()["type"] == kind => Ok(it),
        _ => unfit(&format!("has no statement of type {kind} where one is due")),
    }
}

impl Authorisation {
    /// `None` if it carries none, or its signer is a party and needs none. No signature is checked here.
    pub fn of(statement: &Statement, rules: u32) -> Option<Result<Self, Finding>> {
        let (parties, mut carried) = (statement.session()?, statement.authorisation());
        let first = carried.next()?;
        if rules < 2 || Side::of(parties, statement.signer()).is_some() {
            return None;
        }
        let mut whole = || {
            let given = read(first, "authorise")?;
            let terms: Authorise = parse_body(given.message(), "type", "authorise")?;
            let Some(side) = Side::of(parties, given.signer()) else {
                return unfit("is not from a party to this session");
            };
            let redemption = carried.next().map(|it| read(it, "redeem")).transpose()?;
            let names_signer = match &redemption {
                Some(it) => {
                    *it.signer() == terms.officer
                        && it.message()["did"] == statement.signer().as_str()
                }
                None => terms.officer == *statement.signer(),
            };
            if !names_signer {
                return unfit("is for someone else");
            }
            Ok(Self {
                terms,
                side,
                given,
                redemption,
            })
        };
        Some(whole())
    }

    pub fn agent(&self) -> &Did {
        self.given.signer()
    }

    /// Checks the agent's signature, and the invitation's.
    pub fn admit(&self, keys: &mut Keyring<'_>) -> SignatureChecks {
        let signed = |statement: &Statement, key: PublicKey| -> SignatureCheck {
            statement
                .jws()
                .verify(&key)
                .or_else(|_| unfit("has a wrong signature"))?;
            Ok(SignedBy {
                kid: statement.kid().clone(),
                key,
            })
        };
        let by_agent = keys.key(self.given.kid()).map_err(Into::into);
        let by_invitation = self.redemption.iter().map(|it| {
            let key = PublicKey::from_did(it.signer()).and_then(Result::ok);
            signed(
                it,
                key.map_or_else(|| unfit("names no invitation's key"), Ok)?,
            )
        });
        SignatureChecks {
            author: Some(by_agent.and_then(|key| signed(&self.given, key))),
            others: by_invitation.collect(),
        }
    }

    /// By its message, since the agent signs that anew for a successor log.
    pub fn is_on_record(&self, world: &dyn World, officer: &Did, time_ms: i64) -> bool {
        in_force(world, self.agent(), officer, time_ms)
            .is_some_and(|it| it.message == self.given.message_digest())
    }

    /// Whether `officer` may use it now. `signatures` is what [`Self::admit`] gave.
    pub fn check(
        &self,
        world: &dyn World,
        officer: &Did,
        signatures: &SignatureChecks,
        time_ms: i64,
    ) -> Result<(), Finding> {
        let agent = self.agent();
        // First, so that a stranger learns nothing of the agent's keys.
        if !world
            .on_trust(PrivateFact::IsOfficerOf(agent))
            .unwrap_or_else(|| self.is_on_record(world, officer, time_ms))
        {
            return unfit(
                "is not in force: it was ended or has run out, its key was revoked, or its holder's enrolment has changed",
            );
        }
        if let Some(failure) = signatures.failures().next() {
            return Err(failure.finding.clone());
        }
        if world
            .config()
            .check_audience(self.given.audience())
            .is_err()
        {
            return unfit("is for another ledger");
        }
        match self.terms.expires.as_deref().map(time::parse_ms) {
            Some(expires_ms) if expires_ms <= Some(time_ms) => unfit("has run out"),
            _ => Ok(()),
        }
    }
}

/// The statements that `officer` must carry to speak for `agent`, or `None` if she may not at this time.
pub fn on_record(
    world: &dyn World,
    agent: &Did,
    officer: &Did,
    time_ms: i64,
) -> Option<Vec<String>> {
    let found = in_force(world, agent, officer, time_ms)?;
    let redemption = world
        .agent(&found.officer)
        .and_then(|it| it.redemption.clone());
    Some([found.statement].into_iter().chain(redemption).collect())
}

fn in_force(world: &dyn World, agent: &Did, officer: &Did, time_ms: i64) -> Option<Authorised> {
    let is_active = access::role(world, officer) == Some(Role::Officer)
        && world.status(officer) == AgentStatus::Active;
    let agent = world.agent(agent).filter(|_| is_active)?;
    let mut own = agent
        .officers
        .iter()
        .filter(|it| holder(world, it) == *officer);
    own.rfind(|it| it.has_time_left(time_ms) && stands(world, &agent, it))
        .cloned()
}

/// Whom it names, or who has used the invitation that it names.
pub fn holder(world: &dyn World, authorised: &Authorised) -> Did {
    holder_of(world, &authorised.officer)
}

pub fn holder_of(world: &dyn World, named: &Did) -> Did {
    let redeemed_by = world
        .agent(named)
        .and_then(|it| it.invitation.as_ref()?.redeemed_by.clone());
    redeemed_by.unwrap_or_else(|| named.clone())
}

/// False once anything but its date has ended it. No later order of the operator's brings it back.
pub fn stands(world: &dyn World, agent: &Agent, authorised: &Authorised) -> bool {
    let is_unchanged = |it: &Agent| it.revoked.is_none() && it.reseated < Some(authorised.entry);
    let holder = world.agent(&holder(world, authorised));
    is_unchanged(agent)
        && holder.is_some_and(|it| is_unchanged(&it) && it.organisation() == agent.organisation())
        && has_sound_key(world, agent, &authorised.statement)
}

/// Whether the key that signed it is still known as the agent's, and is not revoked.
fn has_sound_key(world: &dyn World, agent: &Agent, jws: &str) -> bool {
    let (Ok(statement), standing) = (Statement::parse(jws), world.standing(&agent.did)) else {
        return false;
    };
    let listed = standing.iter().flat_map(|it| it.methods());
    let listed = listed
        .filter(|(id, _)| *id == statement.kid())
        .map(|(_, key)| key);
    let mut keys = PublicKey::from_did(&agent.did)
        .into_iter()
        .flatten()
        .chain(listed);
    keys.any(|key| {
        statement.jws().verify(&key).is_ok()
            && standing
                .as_ref()
                .is_none_or(|it| it.revocation_of(key).is_none())
    })
}

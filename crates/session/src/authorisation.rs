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
    agent::{AgentStatus, Authorised, Role},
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

    /// Whether `officer` may use it now. `signatures` is what [`Self::admit`] gave.
    pub fn check(
        &self,
        world: &dyn World,
        officer: &Did,
        signatures: &SignatureChecks,
        time_ms: i64,
    ) -> Result<(), Finding> {
        let agent = self.agent();
        let is_on_record = || {
            let own = on_record(world, agent, officer, time_ms);
            own.is_some_and(|it| it[0] == self.given.jws().as_str())
        };
        // First, so that a stranger learns nothing of the agent's keys.
        if !world
            .on_trust(PrivateFact::IsOfficerOf(agent))
            .unwrap_or_else(is_on_record)
        {
            return unfit(
                "is not in force: it was ended or has run out, or its holder is no officer of the agent's organisation",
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
    let is_own_officer = access::role(world, officer) == Some(Role::Officer)
        && world.status(officer) == AgentStatus::Active
        && access::organisation(world, officer) == access::organisation(world, agent);
    let agent = world
        .agent(agent)
        .filter(|it| is_own_officer && it.revoked.is_none())?;
    let mut in_force = agent
        .officers
        .iter()
        .rev()
        .filter(|it| it.is_in_force(time_ms));
    let found = in_force.find(|it| holder(world, it) == *officer)?;
    let invitation = world.agent(&found.officer);
    let redemption = invitation.and_then(|it| it.redemption.clone());
    Some(
        [found.statement.clone()]
            .into_iter()
            .chain(redemption)
            .collect(),
    )
}

/// Whom it names, or who has used the invitation that it names.
pub fn holder(world: &dyn World, authorised: &Authorised) -> Did {
    let invitation = world
        .agent(&authorised.officer)
        .and_then(|it| it.invitation.clone());
    let redeemed_by = invitation.and_then(|it| it.redeemed_by);
    redeemed_by.unwrap_or_else(|| authorised.officer.clone())
}

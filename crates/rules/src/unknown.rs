//! An order about something that the ledger does not know is most likely mistyped, and its signer
//! would believe it done. From version 2 of the rules on, it is refused unless it has `"insist": true`.
//!
//! An order that introduces what it names is not checked: an enrolment, a pin, an attester.

use counterfoil_governance::{Invitee, Policy, RevokeKey, SetPolicy};
use counterfoil_registry::{Attest, Registration, RegistryMessage};
use counterfoil_session::{World, refuse};
use counterfoil_statement::{Did, Finding, Subject};

use crate::{command::Command, parsed::Message};

/// What an order takes to exist already.
pub(crate) enum Presumed<'a> {
    Agent(&'a Did),
    ToQuarantine(&'a Did),
    ToRevoke(&'a Did),
    Key(&'a RevokeKey),
    Organisation(&'a str),
    Classifications(&'a SetPolicy),
    Credential(&'a Attest),
}

/// Its code, and what is amiss. No DID is named, since a refusal outlives the erasure of its subject.
type Doubt = (&'static str, &'static str);

impl<'a> Presumed<'a> {
    pub fn by(message: &'a Message, signer: &Did) -> Option<Self> {
        let other = |did: &'a Did| (did != signer).then_some(Self::Agent(did));
        let command = match message {
            Message::Command(command) => command,
            Message::Registry(RegistryMessage::Attest(it)) if it.revoked => {
                return Some(Self::Credential(it));
            }
            _ => return None,
        };
        match command {
            Command::Invite(it) => it.seat.organisation.as_deref().map(Self::Organisation),
            Command::RevokeAgent(it) => Some(Self::ToRevoke(&it.did)),
            Command::RevokeKey(it) => Some(Self::Key(it)),
            Command::Quarantine(it) => Some(Self::ToQuarantine(&it.did)),
            Command::Supports(it) => other(&it.did),
            Command::DeclareSystem(it) => other(&it.agent),
            Command::Intervention(it) => other(&it.agent),
            Command::Incident(it) => other(&it.agent),
            Command::SetPolicy(it) if it.mandatory.is_some() || it.levels.is_some() => {
                Some(Self::Classifications(it))
            }
            _ => None,
        }
    }

    pub fn check(self, world: &dyn World, signer: &Did) -> Result<(), Finding> {
        let Some((code, amiss)) = self.doubt(world, signer) else {
            return Ok(());
        };
        refuse(
            code,
            format!(
                "{amiss} To give the order all the same, add \"insist\": true, or --insist on the command line."
            ),
        )
    }

    fn doubt(self, world: &dyn World, signer: &Did) -> Option<Doubt> {
        match self {
            Self::Agent(did) => unknown_agent(world, did),
            Self::ToQuarantine(did) if world.agent(did).is_some_and(|it| it.invitation.is_some()) => Some((
                "AGENT_NOT_FOUND",
                "The DID is an invitation, whose quarantine would not reach whoever has used it. Revoke it, or name that person's own DID.",
            )),
            Self::ToQuarantine(did) => unknown_agent(world, did),
            Self::ToRevoke(did) => unknown_agent(world, did).or_else(|| replaced_seat(world, did)),
            Self::Key(it) => {
                let whose = (it.did != *signer).then(|| Self::ToRevoke(&it.did).doubt(world, signer));
                whose.flatten().or((!it.is_listed(world)).then_some((
                    "KEY_NOT_FOUND",
                    "No document that the ledger has of the agent lists that key, so each key that they list would stay in force.",
                )))
            }
            Self::Organisation(name) => (!world.has_agent(name)).then_some((
                "ORGANISATION_NOT_FOUND",
                "No agent is enrolled under that organisation's name, in which case counts. Check the name, or enrol an agent first.",
            )),
            Self::Classifications(it) => it.names_unlisted_classification(&Policy::of(world)).then_some((
                "CLASSIFICATION_UNKNOWN",
                "It has a rule for a classification that the policy does not list, so that rule would never apply.",
            )),
            Self::Credential(it) => (!Registration::of(world, &it.did)?.has_credential(&it.credential)).then_some((
                "CREDENTIAL_NOT_FOUND",
                "The agent claims no credential of that name, and none has been attested.",
            )),
        }
    }
}

fn unknown_agent(world: &dyn World, did: &Did) -> Option<Doubt> {
    let streams = [
        Subject::Agent(did),
        Subject::Registration(did),
        Subject::System(did),
    ];
    let is_known = streams.into_iter().any(|it| !world.state_of(it).is_empty())
        || world.has_session(did)
        || Policy::of(world).attesters.contains(did);
    (!is_known).then_some((
        "AGENT_NOT_FOUND",
        "The ledger knows no such DID: it is not enrolled, has no keys or record here, and is in no session.",
    ))
}

fn replaced_seat(world: &dyn World, invitation: &Did) -> Option<Doubt> {
    matches!(Invitee::of(world, invitation)?, Invitee::Replaced).then_some((
        "INVITATION_REPLACED",
        "The invitation was used for a DID whose enrolment does not rest on it, and which would keep its access. Revoke that DID, which `agent show` gives.",
    ))
}

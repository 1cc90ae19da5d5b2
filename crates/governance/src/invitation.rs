//! Invitations: how a person with no DID comes to be enrolled.
//!
//! ```text
//! invite   by the operator            names a one-time did:key, whose private half is the link
//! redeem   by that one-time key       names the person's own key, once
//! join     by the person's own key    takes up the enrolment
//! ```
//!
//! The link's secret never reaches the ledger. An entry changes one stream, so using a link takes
//! two: one spends it, and one proves that the new key is held by whoever is enrolled under it.

use counterfoil_session::{
    AgentStatus, Enrolment, Invitation, Role, Seat, World, access, invalid, refuse, time,
};
use counterfoil_statement::{Did, Finding, PublicKey};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::enrolment::{Enrol, check_enrolment};

/// A link that is left in a mailbox must end by itself.
pub const INVITATION_DAYS: i64 = 30;

/// The operator offers a seat to whoever holds the private key of `invitation`.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Invite {
    /// A did:key that is used for nothing else.
    pub invitation: Did,
    pub seat: Seat,
    /// An RFC 3339 time.
    pub expires: String,
}

/// An invitation's key hands its seat to `did`, and can do nothing more.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Redeem {
    pub did: Did,
}

/// The signer takes the seat that `invitation` has handed to it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Join {
    pub invitation: Did,
    /// The same as in the invitation.
    pub seat: Seat,
}

fn in_force(world: &dyn World, did: &Did, time_ms: i64) -> Result<Invitation, Finding> {
    let agent = world.agent(did);
    let active = agent.filter(|it| it.status() == AgentStatus::Active);
    let Some(invitation) = active.and_then(|it| it.invitation.clone()) else {
        let detail = "There is no such invitation, or it has been revoked.";
        return refuse("INVITATION_NOT_FOUND", detail);
    };
    if invitation.expires_ms <= time_ms {
        let detail = format!("It expired at {}.", time::format_ms(invitation.expires_ms));
        return refuse("INVITATION_EXPIRED", detail);
    }
    Ok(*invitation)
}

/// Someone who has used an invitation, and is not revoked.
pub enum Invitee {
    /// Its enrolment rests on the invitation.
    Seated(Did),
    /// It has its enrolment from an order of the operator's, or from another invitation.
    Replaced,
    /// It has no enrolment, and so has not shown that it holds the DID that it named.
    Unjoined(Did),
}

impl Invitee {
    pub fn of(world: &dyn World, invitation: &Did) -> Option<Self> {
        let did = world
            .agent(invitation)?
            .invitation
            .as_ref()?
            .redeemed_by
            .clone()?;
        let agent = world.agent(&did);
        if world.config().is_own(&did) || agent.as_ref().is_some_and(|it| it.revoked.is_some()) {
            return None;
        }
        Some(match agent.as_ref().and_then(|it| it.enrolment.as_ref()) {
            Some(it) if it.invitation.as_ref() == Some(invitation) => Self::Seated(did),
            Some(_) => Self::Replaced,
            None => Self::Unjoined(did),
        })
    }

    /// What the operator must know on revoking the invitation.
    pub fn finding(self) -> Option<Finding> {
        let detail = match self {
            Self::Seated(did) => format!("It had been used by {did}, which is revoked with it."),
            Self::Unjoined(did) => format!(
                "It had been used in the name of {did}, which has not joined and now cannot. That DID keeps whatever parties have given it, such as an arbiter's place, until you revoke it too."
            ),
            Self::Replaced => return None,
        };
        Some(Finding::new("INVITATION_USED", detail))
    }
}

impl Invite {
    pub fn check(&self, world: &dyn World, time_ms: i64) -> Result<(), Finding> {
        let (did, seat) = (&self.invitation, &self.seat);
        let is_new = world.agent(did).is_none() && !world.config().is_own(did);
        if !is_new || PublicKey::from_did_under(did, world.config().rules).is_none() {
            return invalid("An invitation is a did:key that the ledger has never seen.");
        }
        if seat.role == Role::Agent {
            return invalid("An invitation is for an officer, an auditor or an arbiter.");
        }
        let left_ms = time::parse_ms(&self.expires).map(|expires_ms| expires_ms - time_ms);
        if !left_ms.is_some_and(|left_ms| (1..=INVITATION_DAYS * time::DAY_MS).contains(&left_ms)) {
            return invalid(format!(
                "Its expiry must be an RFC 3339 time within the next {INVITATION_DAYS} days."
            ));
        }
        check_enrolment(
            &Enrol {
                organisation: seat.organisation.clone(),
                role: Some(seat.role),
                name: seat.name.clone(),
                ..Enrol::new(did.clone())
            },
            world.config().rules,
        )
    }

    pub(crate) fn pending(&self) -> Option<Invitation> {
        Some(Invitation {
            seat: self.seat.clone(),
            expires_ms: time::parse_ms(&self.expires)?,
            redeemed_by: None,
        })
    }
}

impl Redeem {
    pub fn check(&self, world: &dyn World, signer: &Did, time_ms: i64) -> Result<(), Finding> {
        if in_force(world, signer, time_ms)?.redeemed_by.is_some() {
            refuse("INVITATION_USED", "It has been used.")
        } else if self.did == *signer {
            invalid("The seat must go to another key than the link's, which others may have seen.")
        } else {
            Ok(())
        }
    }
}

impl Join {
    pub fn check(&self, world: &dyn World, signer: &Did, time_ms: i64) -> Result<(), Finding> {
        let not_handed = || {
            let detail = "The invitation has not handed this seat to the signer.";
            refuse("NOT_AUTHORISED", detail)
        };
        let issued = (world.agent(&self.invitation)).and_then(|it| it.invitation.clone());
        let is_invitee = issued.is_some_and(|it| it.redeemed_by.as_ref() == Some(signer));
        // Nobody else learns whether the DID is an invitation, or when that ended.
        if !is_invitee && world.config().rules >= 2 {
            return not_handed();
        }
        if in_force(world, &self.invitation, time_ms)?.seat != self.seat || !is_invitee {
            not_handed()
        } else if access::role(world, signer).is_some() {
            // Or an old invitation could undo what the operator has ordered since.
            invalid("The signer is enrolled already.")
        } else {
            Ok(())
        }
    }

    pub(crate) fn enrolment(&self) -> Enrolment {
        Enrolment {
            organisation: self.seat.organisation.clone(),
            role: self.seat.role,
            anchor: false,
            name: self.seat.name.clone(),
            invitation: Some(self.invitation.clone()),
        }
    }
}

//! Inviting a person to the console.

use counterfoil_governance::Invite;
use counterfoil_rules::Command;
use counterfoil_session::{Seat, time};
use counterfoil_statement::{Algorithm, Did, Signer};

use crate::{CheckedReceipt, Client, Error};

/// A link with which a person enrols. It works only if `receipt` is an acceptance.
pub struct InvitationLink {
    /// Its fragment is the secret, and this is the only copy.
    pub url: String,
    /// Revoking this DID cancels the link.
    pub invitation: Did,
    pub receipt: CheckedReceipt,
}

impl Client {
    /// As the operator, logs a one-time key that is good for `seat` until `expires_ms`.
    pub async fn invite(&self, seat: Seat, expires_ms: i64) -> Result<InvitationLink, Error> {
        let key = Signer::generate(Algorithm::EdDsa);
        let (invitation, jwk) = (key.did().clone(), key.private_jwk());
        let order = Command::Invite(Invite {
            invitation: invitation.clone(),
            seat,
            expires: time::format_ms(expires_ms),
        });
        let secret = jwk["d"].as_str().expect("a private JWK has its d");
        Ok(InvitationLink {
            url: format!("{}/console/#/join/{secret}", self.url()),
            invitation,
            receipt: self.deposit(&order.into()).await?,
        })
    }
}

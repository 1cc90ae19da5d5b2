//! Reading alerts, who has access and the policy, which commands change, and inviting a person to the console.

use counterfoil_governance::{
    AlertId, AlertPage, AlertQuery, AlertView, Invite, PeoplePage, PeopleQuery, PolicyView,
};
use counterfoil_rules::Command;
use counterfoil_session::{Seat, time};
use counterfoil_statement::{Algorithm, Did, Signer};

use crate::{CheckedReceipt, Client, Deposit, Error};

/// A link with which a person enrols. It works only if `receipt` is an acceptance.
pub struct InvitationLink {
    /// Its fragment is the secret, and this is the only copy.
    pub url: String,
    /// Revoking this DID cancels the link.
    pub invitation: Did,
    pub receipt: CheckedReceipt,
}

impl Client {
    /// From `query.cursor` on, until there are `query.limit` or no more.
    /// Without a limit, that is all of them.
    pub async fn alerts(&self, mut query: AlertQuery) -> Result<AlertPage, Error> {
        let range = (query.cursor.take(), query.limit.take());
        let split = |page: AlertPage| (page.alerts, page.next);
        let (alerts, next) = self.pages("/v1/alerts", &query, range, split).await?;
        Ok(AlertPage { alerts, next })
    }

    /// `None` if there is no such alert that the signer may read.
    pub async fn alert(&self, id: AlertId) -> Result<Option<AlertView>, Error> {
        let after = AlertId::new(id.entry(), id.finding().saturating_add(1));
        let query = AlertQuery {
            cursor: Some(after),
            limit: Some(1),
            ..AlertQuery::default()
        };
        Ok(self
            .alerts(query)
            .await?
            .alerts
            .pop()
            .filter(|it| it.id == id))
    }

    /// Who has access, and who is invited. It pages as [`Self::alerts`] does.
    pub async fn people(&self, mut query: PeopleQuery) -> Result<PeoplePage, Error> {
        let range = (query.cursor.take(), query.limit.take());
        let split = |page: PeoplePage| (page.people, page.next);
        let (people, next) = self.pages("/v1/people", &query, range, split).await?;
        Ok(PeoplePage { people, next })
    }

    pub async fn policy(&self) -> Result<PolicyView, Error> {
        self.get("/v1/policy", &()).await
    }

    /// As the operator, logs a one-time key that is good for `seat` until `expires_ms`.
    pub async fn invite(&self, seat: Seat, expires_ms: i64) -> Result<InvitationLink, Error> {
        self.invite_by(seat, expires_ms, |order| order).await
    }

    /// As [`Self::invite`], with the order that `amend` makes of it, such as [`Deposit::insisting`].
    pub async fn invite_by(
        &self,
        seat: Seat,
        expires_ms: i64,
        amend: impl FnOnce(Deposit) -> Deposit,
    ) -> Result<InvitationLink, Error> {
        let key = Signer::generate(Algorithm::EdDsa);
        let (invitation, jwk) = (key.did().clone(), key.private_jwk());
        let command = Command::Invite(Invite {
            invitation: invitation.clone(),
            seat,
            expires: time::format_ms(expires_ms),
        });
        let secret = jwk["d"].as_str().expect("a private JWK has its d");
        Ok(InvitationLink {
            url: format!("{}/console/#/join/{secret}", self.url()),
            invitation,
            receipt: self.deposit(&amend(command.into())).await?,
        })
    }
}

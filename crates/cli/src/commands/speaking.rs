//! In whose name a command speaks in a session: the signer's own, or as an officer, a party's.

use anyhow::{Result, bail};
use counterfoil_client::{Client, Deposit, Did, SessionView};
use counterfoil_custody::Aside;

#[derive(clap::Args)]
pub struct ForParty {
    /// As an officer whom both parties have authorised: the one that you speak for
    #[arg(long = "for", value_name = "DID")]
    party: Option<Did>,
}

pub struct Speaking {
    pub session: SessionView,
    /// The party that is spoken for, or else the signer.
    pub name: Did,
    authorisation: Vec<String>,
}

impl ForParty {
    pub async fn of(&self, client: &Client, session: SessionView) -> Result<Speaking> {
        let own = client.signer().did();
        let arbiter = session.dispute.iter().flat_map(|it| &it.arbiter);
        let mut seated = session.parties.parties().chain(arbiter.map(|it| &it.did));
        let mut parts = match seated.any(|it| it == own) && self.party.is_none() {
            true => Vec::new(),
            false => client.speakers(session.key).await?,
        };
        drop(seated);
        parts.retain(|it| self.party.is_none() || it.party == self.party);
        let (lacking, mut held): (Vec<_>, Vec<_>) =
            parts.into_iter().partition(|it| it.lacks_authorisation);
        let (party, authorisation) = match (
            held.pop(),
            lacking.first().and_then(|it| it.party.as_ref()),
        ) {
            (Some(_), _) if !held.is_empty() => {
                bail!("both parties have authorised you; say with --for DID which you speak for")
            }
            (Some(it), _) => (it.party, it.authorisation),
            (None, Some(party)) => bail!(refusal!(
                "{party} has not authorised you to speak for it. Whoever holds its key can: counterfoil authorise {own} --name 'YOUR NAME'"
            )),
            (None, None) if let Some(party) = &self.party => {
                bail!(refusal!("you cannot speak for {party} in this session"))
            }
            (None, None) => (None, Vec::new()),
        };
        let name = party.unwrap_or_else(|| own.clone());
        Ok(Speaking {
            session,
            name,
            authorisation,
        })
    }
}

impl Speaking {
    pub fn say(&self, aside: &Aside) -> Deposit {
        self.vouch(Deposit::aside(&self.session, aside))
    }

    pub fn vouch(&self, deposit: Deposit) -> Deposit {
        deposit.under(self.authorisation.clone())
    }
}

//! Disputes and grants. What a party says in them is an [`Aside`], deposited like any message.

use counterfoil_custody::{Aside, Exhibit, FileHash, Grant, SessionView, Speaker};
use counterfoil_statement::SessionKey;
use reqwest::Method;

use crate::{Client, Deposit, Error};

impl Deposit {
    pub fn aside(session: &SessionView, aside: &Aside) -> Self {
        Self::in_session(session.protocol, &session.parties, aside.to_value())
    }
}

impl Client {
    /// The text to forward to the accused. It names this client's URL as the ledger's address.
    pub async fn notice(&self, key: SessionKey) -> Result<String, Error> {
        let path = format!("/v1/sessions/{key}/notice");
        let answer = self.read(&path, &[("url", self.url())]).await?;
        answer.text().map(Into::into)
    }

    /// Uploads a file that an accepted `exhibit` has committed to.
    pub async fn upload_exhibit(&self, key: SessionKey, file: Vec<u8>) -> Result<Exhibit, Error> {
        let request = self.request(Method::PUT, &exhibit_path(key, FileHash::of(&file)));
        self.send(request.body(file)).await?.json()
    }

    /// The file, checked against its hash.
    pub async fn download_exhibit(
        &self,
        key: SessionKey,
        hash: FileHash,
    ) -> Result<Vec<u8>, Error> {
        let answer = self.read(&exhibit_path(key, hash), &()).await?;
        if FileHash::of(&answer.body) != hash {
            return Err(answer.unexpected("the file does not have the exhibit's hash"));
        }
        Ok(answer.body)
    }

    /// Each part that the signer has in the session, and what it may say in it.
    pub async fn speakers(&self, key: SessionKey) -> Result<Vec<Speaker>, Error> {
        self.get(&format!("/v1/sessions/{key}/actions"), &()).await
    }

    /// The session's grants that are in force, oldest first.
    pub async fn grants(&self, key: SessionKey) -> Result<Vec<Grant>, Error> {
        self.get(&format!("/v1/sessions/{key}/grants"), &()).await
    }
}

fn exhibit_path(key: SessionKey, hash: FileHash) -> String {
    format!("/v1/sessions/{key}/exhibits/{hash}")
}

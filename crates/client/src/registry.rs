//! Reading the registry, and heartbeats. To write a record, deposit a [`RegistryMessage`].

use counterfoil_registry::{
    Heartbeat, RegistrationView, RegistryMessage, RegistryPage, RegistryQuery,
};
use counterfoil_statement::{Did, Protocol};
use reqwest::Method;

use crate::{Client, Deposit, Error, identity::did_path};

impl From<RegistryMessage> for Deposit {
    fn from(message: RegistryMessage) -> Self {
        Self::outside_sessions(Protocol::Registry, message.to_value())
    }
}

impl Client {
    /// Listed agents from `query.cursor` on, until there are `query.limit` or no more.
    /// Without a limit, that is all of them.
    pub async fn search_registry(&self, mut query: RegistryQuery) -> Result<RegistryPage, Error> {
        let range = (query.cursor.take(), query.limit.take());
        let mut suggestions = Vec::new();
        let split = |page: RegistryPage| {
            suggestions.extend(page.suggestions);
            (page.agents, page.next)
        };
        let (agents, next) = self.pages("/v1/registry", &query, range, split).await?;
        // The first page may have been empty although a later one was not.
        suggestions.retain(|_| agents.is_empty());
        Ok(RegistryPage {
            agents,
            next,
            suggestions,
        })
    }

    /// An agent that is not listed gives the problem `NOT_REGISTERED`.
    pub async fn registration(&self, did: &Did) -> Result<RegistrationView, Error> {
        self.get(&did_path("registry", did), &()).await
    }

    /// Some listed agents that offer what `did` offers.
    pub async fn peers(&self, did: &Did) -> Result<RegistryPage, Error> {
        let path = did_path("registry", did) + "/peers";
        self.get(&path, &()).await
    }

    /// The zone file, for the DNS server at the host `nameserver`.
    pub async fn dns_zone(&self, nameserver: &str) -> Result<String, Error> {
        let query = [("nameserver", nameserver)];
        let answer = self.read("/acdp/zone", &query).await?;
        answer.text().map(String::from)
    }

    /// Says that the signer is alive.
    pub async fn heartbeat(&self) -> Result<Heartbeat, Error> {
        let request = self.request(Method::POST, "/v1/heartbeats");
        self.send(request).await?.json()
    }
}

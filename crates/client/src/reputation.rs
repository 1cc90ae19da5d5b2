//! Scores and screenings. Each comes back only if the ledger signed it for this very question.

use std::cmp::Ordering;

use counterfoil_reputation::{
    AgentReputation, AskerTerms, ChargePage, ChargeView, ReputationHistory, ReputationQuery,
    ReputationView, Scope, ScreeningAnswer, ScreeningRequest,
};
use counterfoil_session::time;
use counterfoil_statement::{Did, Digest, Seal, limits};
use counterfoil_tlog::Head;
use reqwest::{Method, RequestBuilder};
use serde::{Serialize, Serializer, de::DeserializeOwned};
use serde_json::Value;

use crate::{Client, Error, client::now, identity::did_path};

/// An answer that the ledger has signed. Only the check makes one.
///
/// It serialises as it came, with its seal, which is the form that `counterfoil verify` takes.
#[derive(Debug, Clone, derive_more::Deref)]
pub struct Signed<T> {
    #[deref]
    answer: T,
    sealed: Value,
    head: Head,
}

impl<T> Signed<T> {
    /// The tree from which the answer follows.
    pub fn head(&self) -> Head {
        self.head
    }
}

impl<T> Serialize for Signed<T> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        self.sealed.serialize(output)
    }
}

/// An old answer is signed too, and must not pass for today's.
fn is_recent(time_ms: u64) -> bool {
    now() - (time_ms / 1000) as i64 <= limits::CLOCK_SKEW_SECONDS
}

impl Client {
    /// An agent's score. It takes in the signer's own deals at once, and others as its `view` says.
    pub async fn reputation(
        &self,
        did: &Did,
        query: &ReputationQuery,
    ) -> Result<Signed<AgentReputation>, Error> {
        let path = did_path("agents", did) + "/reputation";
        let request = self.request(Method::GET, &path).query(query);
        let answers = |it: &AgentReputation| {
            let as_of = it.score.as_of;
            let is_then = match (query.size, query.time.as_deref()) {
                (None, None) => is_recent(as_of.time_ms),
                (Some(size), None) => as_of.log_size == size,
                // A time after the last entry of that size is brought back to it.
                (size, Some(then)) => {
                    match time::parse_ms(then).map(|it| it.cmp(&(as_of.time_ms as i64))) {
                        Some(Ordering::Equal) => size.is_none_or(|size| as_of.log_size <= size),
                        Some(Ordering::Greater) => size == Some(as_of.log_size),
                        _ => false,
                    }
                }
            };
            it.did == did.as_str()
                && it.scope == query.scope()
                && is_then
                && query
                    .terms()
                    .is_ok_and(|terms| self.is_asker(&it.view, &terms))
        };
        self.signed(request, answers).await
    }

    /// How an agent's score has moved, on the ledger's word.
    pub async fn reputation_history(
        &self,
        did: &Did,
        scope: &Scope,
    ) -> Result<ReputationHistory, Error> {
        let path = did_path("agents", did) + "/reputation/history";
        self.get(&path, scope).await
    }

    /// Every deal that counts against the signer, or an agent that it oversees. Newest first.
    pub async fn charges(&self, did: &Did) -> Result<Vec<ChargeView>, Error> {
        let path = did_path("agents", did) + "/reputation/charges";
        let (mut charges, mut next) = (Vec::new(), Some(0));
        while let Some(from) = next {
            let page: ChargePage = self.get(&path, &[("from", from)]).await?;
            charges.extend(page.charges);
            next = page.next.filter(|next| *next > from);
        }
        Ok(charges)
    }

    /// A ranked shortlist, from the registry or from the DIDs that the request names.
    pub async fn screen(&self, asked: &ScreeningRequest) -> Result<Signed<ScreeningAnswer>, Error> {
        let request = self.request(Method::POST, "/v1/screenings").json(asked);
        let answers = |it: &ScreeningAnswer| {
            it.request == asked.without_candidates()
                && it.request_hash == Digest::of_json(asked).to_string()
                && self.is_asker(&it.view, &asked.into())
                && is_recent(it.screening.as_of.time_ms)
        };
        self.signed(request, answers).await
    }

    /// Another asker's view lacks the signer's own deals, and one for a small stake flatters.
    fn is_asker(&self, view: &Option<ReputationView>, terms: &AskerTerms) -> bool {
        match view {
            Some(it) => it.asker == self.signer().did().as_str() && it.terms == *terms,
            None => *terms == AskerTerms::default(),
        }
    }

    async fn signed<T: DeserializeOwned>(
        &self,
        request: RequestBuilder,
        answers: impl FnOnce(&T) -> bool,
    ) -> Result<Signed<T>, Error> {
        let reply = self.send(request).await?;
        let (sealed, answer): (Value, T) = (reply.json()?, reply.json()?);
        // This learns of a new log key, if there is one.
        let checkpoint = Seal::on(&sealed)?.checkpoint;
        self.open(&checkpoint, Error::Log).await?;
        let (head, _) = Seal::verify(&sealed, self.known_keys().current())?;
        if !answers(&answer) {
            return Err(reply.unexpected("it signed the answer to another question, or an old one"));
        }
        Ok(Signed {
            answer,
            sealed,
            head,
        })
    }
}

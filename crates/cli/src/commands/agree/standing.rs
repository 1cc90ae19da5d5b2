//! The acts that stand in an agreement, as the one who is to sign the next sees them.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use counterfoil_agreement::{PROTOCOL, Payload};
use counterfoil_client::{Act, Client, Did, SessionView};
use counterfoil_custody::FileHash;
use serde_json::{Value, json};

use crate::input;

pub struct Standing {
    pub session: SessionView,
    acts: Vec<Act>,
    you: Did,
}

pub fn hash_of(file: &Path) -> Result<String> {
    Ok(FileHash::of(&input::bytes(file)?).to_string())
}

/// As JSON, in which the other party's text cannot pose as a further term.
pub fn print_terms(terms: &Value) {
    for (name, value) in terms.as_object().into_iter().flatten() {
        note!("  {}: {value}", json!(name));
    }
}

impl Standing {
    pub async fn of(client: &Client, session: SessionView) -> Result<Self> {
        let (id, protocol) = (&session.parties.id, session.protocol);
        ensure!(
            protocol == PROTOCOL,
            "the session {id} is of protocol {protocol}, and no agreement"
        );
        Ok(Self {
            acts: client.acts(session.key).await?,
            you: client.signer().did().clone(),
            session,
        })
    }

    fn named(&self, hash: &Value) -> Option<&Act> {
        self.acts.iter().find(|it| json!(it.hash) == *hash)
    }

    pub fn is_own(&self, act: &Act) -> bool {
        *act.kid.did() == self.you
    }

    pub fn agreed(&self) -> Option<&Act> {
        self.named(&self.session.deal["agreed"])
    }

    /// Those that nobody has answered or replaced, newest first.
    pub fn all_open(&self) -> impl Iterator<Item = &Act> {
        let listed = self.session.deal["open"].as_array().into_iter().flatten();
        listed.filter_map(|it| self.named(&it["hash"]))
    }

    pub fn last_proposal(&self) -> Option<&Act> {
        self.acts
            .iter()
            .rfind(|it| matches!(it.payload, Payload::Propose(_)))
    }

    pub fn open(&self, is_own: bool) -> Result<&Act> {
        let (whose, state) = (
            if is_own { "yours" } else { "the other party's" },
            self.session.state,
        );
        let found = self.all_open().find(|it| self.is_own(it) == is_own);
        Ok(found.ok_or_else(|| {
            refusal!("no proposal of {whose} awaits an answer: the session is {state}")
        })?)
    }

    /// An act that says the same is used again, so that a command can be run twice.
    pub fn sign(&self, client: &Client, payload: Value) -> Result<Act> {
        let act = client
            .act(&self.session.parties, payload)
            .map_err(|it| anyhow!(it.detail))?;
        let says = |it: &Act| (it.claims()["type"].take(), it.terms());
        let earlier = self
            .acts
            .iter()
            .find(|it| self.is_own(it) && it.payload.follows().is_some() && says(it) == says(&act));
        Ok(earlier.cloned().unwrap_or(act))
    }
}

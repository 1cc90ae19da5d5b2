//! The acts that stand in an agreement, as the one who is to sign the next sees them.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use counterfoil_agreement::PROTOCOL;
use counterfoil_client::{Act, Client, Did, SessionView};
use counterfoil_custody::FileHash;
use itertools::Itertools;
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
pub fn print_terms(proposal: &Act) {
    let mut terms = proposal.terms();
    terms["buyer"] = json!(proposal.buyer());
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
        self.acts.iter().rfind(|it| it.buyer().is_some())
    }

    /// The other party's newest proposal.
    pub fn theirs(&self) -> Result<&Act> {
        let (found, state) = (
            self.all_open().find(|it| !self.is_own(it)),
            self.session.state,
        );
        Ok(found.ok_or_else(|| {
            refusal!("no proposal of the other party's awaits an answer: the session is {state}")
        })?)
    }

    pub fn own_unanswered(&self) -> impl Iterator<Item = &Act> {
        let (proposals, others): (Vec<_>, Vec<_>) =
            self.acts.iter().partition(|it| it.buyer().is_some());
        let is_answered = move |it: &Act| {
            others
                .iter()
                .any(|other| other.payload.follows() == Some(it.hash))
        };
        proposals
            .into_iter()
            .filter(move |it| self.is_own(it) && !is_answered(it))
            .unique_by(|it| it.hash)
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

//! The signatures on the statements that an export shows, under the keys that their rulings cite.
//!
//! Whether a key had been revoked is in its owner's history, which may be another organisation's.

use std::collections::BTreeMap;

use counterfoil_rules::{Authenticated, State, authenticate_under, evolve};
use counterfoil_session::{AnyState, Audited, LedgerConfig, World, authorisation::Authorisation};
use counterfoil_statement::{Effect, LedgerSecret, PublicKey, StreamId, Subject};
use itertools::Itertools;

use crate::{Logged, Refusal, entries::Entries, export::scope::ExportScope};

/// A world of nothing but the DID documents that one ruling cites.
struct Documents<'a> {
    config: &'a LedgerConfig,
    states: BTreeMap<StreamId, State>,
}

impl World for Documents<'_> {
    fn config(&self) -> &LedgerConfig {
        self.config
    }

    fn secret(&self) -> &LedgerSecret {
        LedgerSecret::nobodys()
    }

    fn any_state(&self, stream: StreamId) -> AnyState {
        self.states.get(&stream).cloned().unwrap_or_default().into()
    }

    /// By the DID that a document names. The export proves the stream of no other organisation's agent.
    fn state_of(&self, subject: Subject<'_>) -> AnyState {
        let is_its = |state: &&State| matches!((state, subject), (State::Agent(agent), Subject::Standing(did)) if agent.did == *did);
        self.states
            .values()
            .find(is_its)
            .cloned()
            .unwrap_or_default()
            .into()
    }
}

/// `None` for a statement that is left out, or whose keys may have been erased.
pub(super) fn check(
    scope: &ExportScope,
    logged: &Logged,
    cited: &Entries,
) -> Result<Option<Authenticated>, Refusal> {
    let (Some(statement), entry) = (logged.statement(), &logged.entry) else {
        return Ok(None);
    };
    let (ruling, config) = (&entry.ruling, &scope.config);
    let refuse =
        |cause: &dyn std::fmt::Display| Refusal::Unauthentic(entry.index, cause.to_string());
    let mut world = Documents {
        config,
        states: BTreeMap::new(),
    };
    // A session keeps the keys that it needs from erasure, and a did:key needs no document.
    let is_key = PublicKey::from_did_under(&ruling.signer, ruling.rules).is_some();
    let may_lack = ruling.state.is_none() && !(ruling.accepted() && is_key);
    if may_lack && !ruling.documents.iter().all(|it| cited.get(*it).is_some()) {
        return Ok(None);
    }
    for &index in ruling.documents.iter().sorted() {
        let document = cited.load(cited.get(index).ok_or(Refusal::Withheld(index))?);
        let parsed = document.parsed.as_ref().ok_or(Refusal::Withheld(index))?;
        let state = world.states.entry(document.leaf.stream).or_default();
        evolve(state, parsed, &document).map_err(|cause| refuse(&cause))?;
    }
    let authenticated = authenticate_under(&world, statement.clone(), ruling.rules);
    let authenticated = authenticated.map_err(|cause| refuse(&cause))?;

    if (statement.signer(), authenticated.kind(ruling.rules)) != (&ruling.signer, &*ruling.kind) {
        return Err(refuse(&"its ruling names another signer or type"));
    }
    let signatures = &authenticated.checks().signatures;
    // Only the agent's own signature lets an officer's word count as the agent's.
    if let Some(agent) = &ruling.speaks_for {
        let carried = Authorisation::of(statement, ruling.rules).transpose();
        let carried = carried.map_err(|finding| refuse(&finding.detail))?;
        if carried.is_none_or(|it| it.agent() != agent) {
            let cause =
                format!("it is recorded as the word of {agent}, whose authorisation it lacks");
            return Err(refuse(&cause));
        }
        if let Some(failure) = signatures.failures().next() {
            return Err(refuse(&failure.finding.detail));
        }
    }
    // A second copy may be taken unchecked, once its key has been revoked.
    let is_approval = matches!(logged.audited(), Some((Audited::Approval, _)));
    let approvers = signatures.others.iter().filter(|_| is_approval);
    let mut inner = signatures.author.iter().chain(approvers);
    if ruling.accepted()
        && ruling.effect == Effect::Applies
        && let Some(Err(failure)) = inner.find(|check| check.is_err())
    {
        return Err(refuse(&failure.finding.detail));
    }
    Ok(Some(authenticated))
}

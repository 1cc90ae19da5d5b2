//! The signatures on the statements that an export shows, under the keys that their rulings cite.
//!
//! Whether a key had been revoked is in its owner's history, which may be another organisation's.

use std::collections::HashMap;

use counterfoil_protocols::{
    Examined, State, World, authenticate, evolve, ledger::Charter, session::Audited,
};
use counterfoil_statement::{Effect, StreamId, Subject};

use crate::{
    Logged, Refusal,
    export::{part::Cited, scope::ExportScope},
};

/// A world of nothing but the DID documents that one ruling cites.
struct Documents<'a> {
    charter: &'a Charter,
    states: HashMap<StreamId, State>,
}

impl World for Documents<'_> {
    fn charter(&self) -> &Charter {
        self.charter
    }

    fn state(&self, stream: StreamId) -> State {
        self.states.get(&stream).cloned().unwrap_or_default()
    }
}

/// `None` for a statement that is left out, or whose keys may have been erased.
pub(super) fn check(
    scope: &ExportScope,
    logged: &Logged,
    cited: &Cited,
) -> Result<Option<Examined>, Refusal> {
    let (Some(statement), entry) = (logged.statement(), &logged.entry) else {
        return Ok(None);
    };
    let (ruling, charter) = (&entry.ruling, &scope.charter);
    let refuse =
        |cause: &dyn std::fmt::Display| Refusal::Unauthentic(entry.index, cause.to_string());
    let mut world = Documents {
        charter,
        states: HashMap::new(),
    };
    // A session keeps the keys that it needs from erasure, and a did:key needs no document.
    let may_lack = ruling.state.is_none() && !(ruling.accepted() && ruling.signer.is_key());
    if may_lack
        && ruling
            .documents
            .iter()
            .any(|index| !cited.contains_key(index))
    {
        return Ok(None);
    }
    let mut documents = ruling.documents.clone();
    documents.sort_unstable();
    for index in documents {
        let document = cited
            .get(&index)
            .and_then(|it| Some((it.reading.as_ref()?, &it.entry)));
        let (reading, entry) = document.ok_or(Refusal::Withheld(index))?;
        let state = world.states.entry(entry.leaf.stream).or_default();
        evolve(state, reading, entry).map_err(|cause| refuse(&cause))?;
    }
    let examined = authenticate(&world, statement.clone()).map_err(|cause| refuse(&cause))?;

    let addressed = statement
        .session()
        .map(|it| world.stream(Subject::Session(statement.protocol(), it)));
    let misfiled = ruling.state.is_some() && addressed.is_some_and(|key| key != entry.leaf.stream);
    if misfiled || (statement.signer(), examined.kind()) != (&ruling.signer, &*ruling.kind) {
        return Err(refuse(&"its ruling names another signer, type or session"));
    }
    // A second copy may be taken unchecked, once its key has been revoked.
    let seals = examined.seals();
    let approval = seals
        .others
        .iter()
        .filter(|_| matches!(logged.audited(), Some((Audited::Approval, _))));
    if ruling.accepted()
        && ruling.effect == Effect::Applies
        && let Some(Err(finding)) = seals
            .author
            .iter()
            .chain(approval)
            .find(|seal| seal.is_err())
    {
        return Err(refuse(&finding.detail));
    }
    Ok(Some(examined))
}

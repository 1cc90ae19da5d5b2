//! Who is who in the rows of an export. A sentence uses only the operator's names, so that no name
//! which a party chose can pass for one. Those have columns of their own, beside whose word they are.

use counterfoil_session::{Side, Stated, authorisation::Spokesperson};
use counterfoil_statement::{Did, Ruling, SessionKey, SessionRef};
use serde_json::{Value, json};

use super::scope::ExportScope;
use crate::{
    names::ENROLLED,
    narrative::{Narrator, acted_for},
    text::capitalised,
};

/// The source of the ledger's and the operator's own titles.
pub(super) const IN_THE_LOG: &str = "as the log shows";

/// The session that an entry is in.
#[derive(Clone, Copy)]
pub(super) struct Within<'a> {
    pub key: SessionKey,
    pub parties: &'a SessionRef,
    /// The name that each side goes by there.
    pub introduced: &'a [Option<Stated>; 2],
    /// Whether each side is one of the export's agents.
    pub own: [bool; 2],
}

#[derive(Clone, Copy)]
pub(super) struct Cast<'a> {
    pub scope: &'a ExportScope,
    /// All who have been the ledger's operator.
    pub operators: &'a [Did],
    pub within: Option<Within<'a>>,
    /// The agent whose own stream has the entry.
    pub owner: Option<&'a Did>,
    /// The entry's signer, if that is the session's arbiter.
    pub arbiter: Option<&'a Did>,
    /// The entry's signer, as the party that authorised it names it.
    pub spokesperson: Option<(&'a Did, &'a Spokesperson)>,
}

impl Cast<'_> {
    fn side(&self, did: &Did) -> Option<(Within<'_>, Side)> {
        self.within
            .and_then(|it| Some((it, Side::of(it.parties, did)?)))
    }

    fn is_counterparty(&self, did: &Did) -> bool {
        self.side(did)
            .is_some_and(|(it, side)| !it.own[side as usize])
    }

    fn office(&self, did: &Did) -> Option<&'static str> {
        match did {
            _ if *did == self.scope.config.ledger => Some("the ledger"),
            _ if self.operators.contains(did) => Some("the ledger's operator"),
            _ => None,
        }
    }

    /// The best name that there is for it, and whose word that is.
    pub fn title(&self, did: &Did) -> Option<(String, &'static str)> {
        if let Some(office) = self.office(did) {
            return Some((capitalised(office), IN_THE_LOG));
        }
        let enrolled = (!self.is_counterparty(did)).then(|| self.scope.names.title(did));
        if let Some(name) = enrolled.flatten() {
            return Some((name, ENROLLED));
        }
        if let Some((_, it)) = self.spokesperson.filter(|it| it.0 == did) {
            return Some((
                it.name.clone(),
                "by the signed word of the party that it spoke for",
            ));
        }
        let (within, side) = self.side(did)?;
        let stated = within.introduced[side as usize].as_ref()?;
        let source = match stated.by == side {
            _ if stated.filed => "by a message that was only filed",
            true => "by its own word",
            false => "by the other party's word",
        };
        Some((stated.text.clone(), source))
    }

    /// Adds to `row`, for each of these columns of DIDs, one with its name and one with that name's source.
    pub fn add_names(&self, row: &mut Value, columns: &[&str]) {
        for column in columns {
            let did = row[column].as_str().and_then(|it| it.parse().ok());
            let (name, source) = did.and_then(|did| self.title(&did)).unzip();
            row[format!("{column}_name")] = json!(name);
            row[format!("{column}_name_source")] = json!(source);
        }
    }
}

impl Narrator for Cast<'_> {
    fn name(&self, did: &Did) -> String {
        match self.office(did) {
            Some(office) => office.into(),
            None if self.is_counterparty(did) => "the other party".into(),
            None if self.arbiter == Some(did) => {
                self.scope.names.called(did).unwrap_or("the arbiter".into())
            }
            None => {
                (self.scope.names.called(did)).unwrap_or_else(|| format!("the holder of {did}"))
            }
        }
    }

    /// No column has its DID.
    fn object(&self, did: &Did) -> String {
        match self.name(did) {
            name if name.ends_with(did.as_str()) || self.office(did).is_some() => name,
            _ if self.owner == Some(did) => {
                format!("the holder of {did}")
            }
            name => format!("{name}, {did}"),
        }
    }

    fn officer(&self, did: &Did) -> String {
        (self.scope.names.called(did)).unwrap_or_else(|| "an officer".into())
    }

    fn principal<'a>(&'a self, ruling: &'a Ruling) -> Option<&'a Did> {
        acted_for(ruling, self.within.map(|it| it.parties))
    }
}

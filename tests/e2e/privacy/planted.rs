//! Who is in the story, and what it has left to be looked for.

use counterfoil_statement::{Did, Protocol, Receipt, SessionKey, SessionRef, Signer, StreamSalt};

use crate::harness::stranger;

/// Text that only its owners may be shown.
pub struct Marker {
    pub text: String,
    /// It was planted under format 1.
    pub is_old: bool,
    /// It is in a deal with the counterparty of that time.
    pub is_shared: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Part {
    Counterparty,
    /// It dealt under format 1, whose bundles show what was planted by then.
    OldCounterparty,
    Rival,
    Outsider,
}

/// Callers who pool all that they can fetch.
pub struct Spy {
    pub part: Part,
    pub keys: Vec<Signer>,
    pub organisation: String,
}

impl Spy {
    pub fn is(&self, did: &Did) -> bool {
        self.keys.iter().any(|key| key.did() == did)
    }

    pub fn may_see(&self, marker: &Marker) -> bool {
        match self.part {
            Part::Counterparty => marker.is_shared && !marker.is_old,
            Part::OldCounterparty => marker.is_old,
            Part::Rival | Part::Outsider => false,
        }
    }
}

/// Those who are there from the start. Anyone may know their DIDs.
pub struct Cast {
    pub operator: Signer,
    pub buyer: Signer,
    pub officer: Signer,
    pub auditor: Signer,
    pub approver: Signer,
}

impl Cast {
    pub fn under(operator: Signer) -> Self {
        let hosted = |host| stranger().named(format!("did:web:{host}#key-1").parse().unwrap());
        Self {
            operator,
            buyer: hosted("buyer.example"),
            officer: stranger(),
            auditor: stranger(),
            approver: hosted("approver.example"),
        }
    }
}

#[derive(Default)]
pub struct Planted {
    pub markers: Vec<Marker>,
    pub spies: Vec<Spy>,
    pub organisations: Vec<String>,
    /// The DIDs that spies ask about.
    pub named: Vec<Did>,
    pub sessions: Vec<(Protocol, SessionRef, SessionKey)>,
    pub holds: Vec<(SessionKey, Did)>,
    /// Each with its signer, who alone has it.
    pub receipts: Vec<(Did, Receipt)>,
    /// The salt, and the size of the log, when it was upgraded.
    pub upgraded: Option<(StreamSalt, u64)>,
}

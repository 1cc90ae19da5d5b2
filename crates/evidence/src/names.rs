//! The names under which the ledger's operator has enrolled people and firms.
//!
//! Enrolments are private, so these are in no entry of a bundle. The ledger states in the manifest
//! those that the wording uses, and only those that its requester may know.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use counterfoil_session::{Role, Seat};
use counterfoil_statement::Did;

use crate::{
    Log,
    text::{capitalised, plain},
};

/// Whose word an enrolled name is.
pub(crate) const ENROLLED: &str = "as enrolled by the ledger's operator";

pub(crate) enum Names {
    /// A verifier's, from the manifest.
    Stated(BTreeMap<Did, Seat>),
    /// A writer's, with the answers so far.
    Asked(Arc<dyn Log>, Mutex<BTreeMap<Did, Option<Seat>>>),
}

impl Names {
    pub fn of_log(log: &Arc<dyn Log>) -> Self {
        Self::Asked(log.clone(), Mutex::default())
    }

    /// `None` unless it gives a name or an organisation.
    pub fn seat(&self, did: &Did) -> Option<Seat> {
        let has_name = |it: &Seat| it.name.is_some() || it.organisation.is_some();
        match self {
            Self::Stated(seats) => seats.get(did).cloned().filter(has_name),
            Self::Asked(log, asked) => {
                let mut asked = asked.lock().expect("no holder panics");
                let answer = asked.entry(did.clone());
                answer
                    .or_insert_with(|| log.seat(did).filter(has_name))
                    .clone()
            }
        }
    }

    /// For the middle of a sentence, such as `an agent of Acme` or `Jane Roe (arbiter)`.
    pub fn called(&self, did: &Did) -> Option<String> {
        let seat = self.seat(did)?;
        let post = match &seat.organisation {
            Some(firm) => format!("{} of {}", seat.role, plain(firm)),
            None => seat.role.to_string(),
        };
        Some(match &seat.name {
            Some(name) => format!("{} ({post})", plain(name)),
            None => format!("an {post}"),
        })
    }

    /// For a cell. An agent goes by its firm.
    pub fn title(&self, did: &Did) -> Option<String> {
        match self.seat(did)? {
            Seat {
                role: Role::Agent,
                organisation: Some(firm),
                name: None,
            } => Some(plain(&firm)),
            Seat { name: Some(_), .. } => self.called(did),
            _ => self.called(did).map(|it| capitalised(&it)),
        }
    }

    /// For the manifest, once all the wording is written.
    pub fn used(&self) -> BTreeMap<Did, Seat> {
        match self {
            Self::Stated(seats) => seats.clone(),
            Self::Asked(_, asked) => {
                let asked = asked.lock().expect("no holder panics");
                let known = |(did, seat): (&Did, &Option<Seat>)| Some((did.clone(), seat.clone()?));
                asked.iter().filter_map(known).collect()
            }
        }
    }
}

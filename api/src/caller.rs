//! Who is asking, and which sessions they may read.

use std::sync::Arc;

use actix_web::http::StatusCode;
use counterfoil_custody::{Reader, Scope, SessionFile, Sessions, Tombstone, scope};
use counterfoil_ledger::View;
use counterfoil_session::{World, access::Reach};
use counterfoil_statement::{Did, SessionKey, SessionRef};

use crate::{permits::Holder, problem::Failure};

/// A checked identity, with the view in which it was checked and in which it is to be answered.
#[derive(Clone)]
pub(crate) struct Caller {
    pub did: Did,
    pub view: Arc<View>,
    /// When it asked, by which its grants are judged.
    pub now_ms: i64,
}

impl Caller {
    pub fn holder(&self) -> Result<Holder, Failure> {
        self.ask(Holder::of)
    }

    pub fn reader(&self) -> Result<Reader, Failure> {
        self.ask(|world, did| Reader::new(world, did, self.now_ms))
    }

    /// Asks the rules about the caller.
    pub fn ask<T>(&self, ask: impl FnOnce(&dyn World, &Did) -> T) -> Result<T, Failure> {
        Ok(self.view.consult(|world| ask(world, &self.did))?)
    }

    /// How a session's entries name the caller. An officer or an auditor goes by its party's DID,
    /// since the other party reads them too.
    pub fn acts_for(&self, parties: &SessionRef) -> Result<Did, Failure> {
        self.ask(|world, own| {
            let reach = Reach::of(world, own);
            let is_overseer = matches!(reach, Reach::Organisation(..));
            let mut parties = parties.parties();
            let party = parties.find(|party| is_overseer && reach.covers(world, party));
            party.unwrap_or(own).clone()
        })
    }

    /// A session whose every entry the caller may read.
    pub fn session(&self, key: &str) -> Result<(SessionKey, Arc<SessionFile>), Failure> {
        self.session_within(key, Scope::Evidence)
    }

    /// A session that the caller may not read gets the same answer as one that does not exist.
    pub fn session_within(
        &self,
        key: &str,
        needed: Scope,
    ) -> Result<(SessionKey, Arc<SessionFile>), Failure> {
        let absent = || Failure::missing("SESSION_NOT_FOUND", "no such session");
        let key = key.parse().map_err(|_| absent())?;
        let readable = self.view.consult(|world| {
            let session = world.session(key)?;
            let held = scope(world, &self.did, &session, self.now_ms)?;
            let reader = Reader::new(world, &self.did, self.now_ms);
            Some((held, reader.share_of(world, session)))
        })?;
        let Some((held, session)) = readable else {
            return Err(self.erased(key)?.unwrap_or_else(absent));
        };
        if held < needed {
            let detail = format!("your grant has the scope {held}, and this needs {needed}");
            return Err(Failure::new(StatusCode::FORBIDDEN, "OUT_OF_SCOPE", detail));
        }
        Ok((key, session))
    }

    /// Those who had the session in their own right are told of its erasure.
    fn erased(&self, key: SessionKey) -> Result<Option<Failure>, Failure> {
        let Some(gone) = self.view.consult(|world| Tombstone::of(world, key))? else {
            return Ok(None);
        };
        let detail = format!("the session was erased in entry {}", gone.erased.entry);
        let is_told = self.view.is_told(&self.ask(Reach::of)?, &gone.erasure)?;
        Ok(is_told.then(|| Failure::new(StatusCode::GONE, "ERASED", detail)))
    }
}

//! Whether a check of signatures can stand as it is, or must wait for a document and be made again.
//!
//! A host is asked only for a reason, so that a stranger cannot make the ledger fetch or log.

use std::{collections::HashSet, sync::Arc, time::Instant};

use actix_web::http::StatusCode;
use counterfoil_custody::Sessions;
use counterfoil_ledger::{Declined, Error, Listing, View};
use counterfoil_rules::{Authenticated, Command, Message};
use counterfoil_session::{
    FailureCause, Side, Unrecorded, World,
    access::{self, Reach},
};
use counterfoil_statement::{Did, Subject};

use super::{
    location::url_of,
    peek::Peeks,
    schedule::{Need, PATIENCE, Payer, Resolution, Resolver},
};
use crate::problem::{
    Denial::{self, BadSignature, KeyRevoked, UnknownKey},
    Failure,
};

/// Why a check gave no result.
pub(crate) enum Interruption {
    Fail(Failure),
    /// Make it again once these have been fetched.
    Wait(Vec<Did>),
}

impl<E: Into<Failure>> From<E> for Interruption {
    fn from(error: E) -> Self {
        Self::Fail(error.into())
    }
}

impl Interruption {
    /// The answer, if there is to be no more waiting.
    pub fn into_failure(self) -> Failure {
        match self {
            Self::Fail(failure) => failure,
            Self::Wait(dids) => unresolved(&dids[0], "it is being fetched"),
        }
    }
}

fn unresolved(did: &Did, cause: &str) -> Failure {
    let (status, code, remedy) = match url_of(did) {
        Ok(_) => (
            StatusCode::SERVICE_UNAVAILABLE,
            "DID_RESOLUTION_FAILURE",
            "try again, or ask",
        ),
        // Trying again would never help.
        Err(_) => (StatusCode::BAD_REQUEST, "UNRESOLVABLE_DID", "ask"),
    };
    let detail = format!(
        "the DID document of {did} cannot be had: {cause}; {remedy} the operator to pin it"
    );
    Failure::new(status, code, detail).denying(Denial::Unresolved)
}

/// One request's checks, in one view.
pub(crate) struct KeyCheck<'a> {
    pub resolver: &'a Resolver,
    /// For agents and their keys. Its sessions may be a second old.
    pub view: Arc<View>,
    pub arrived: Instant,
    /// The parties of the sessions that admitted signers deposit in, in the same batch.
    pub introduced: &'a HashSet<Did>,
    /// In a rehearsal, which must log no document.
    pub peeks: Option<&'a Peeks>,
}

impl KeyCheck<'_> {
    /// Makes one check, and again after each fetch that it waits for.
    pub async fn until_done<T>(
        resolver: &Resolver,
        check: impl Fn(&KeyCheck<'_>) -> Result<T, Interruption>,
    ) -> Result<T, Failure> {
        let (arrived, introduced) = (Instant::now(), &HashSet::new());
        loop {
            let view = resolver.ledger.recent_view();
            let step = match check(&KeyCheck {
                resolver,
                view,
                arrived,
                introduced,
                peeks: None,
            }) {
                Ok(done) => return Ok(done),
                Err(step) => step,
            };
            // With no permit the fetch still goes on, so a second try finds the document.
            match (&step, resolver.waiting_requests.try_acquire()) {
                (Interruption::Wait(dids), Ok(_permit))
                    if resolver.wait(dids, arrived + PATIENCE).await => {}
                _ => return Err(step.into_failure()),
            }
        }
    }

    /// Weighs the check of a statement's or a token's own signature, which claims to be by `did`.
    pub fn signer<T>(&self, did: &Did, checked: Result<T, Failure>) -> Result<T, Interruption> {
        let fault = checked.as_ref().err().map(|failure| failure.denial);
        // A newer document could change these answers: a key's id can be given to a new key.
        let is_of_key = |it| matches!(it, Some(UnknownKey | BadSignature | KeyRevoked));
        if !fault.is_none_or(is_of_key) || !self.is_hosted(did)? {
            return Ok(checked?);
        }
        let payer =
            if checked.is_ok() || self.ask(access::role, did)?.is_some() || self.is_party(did)? {
                Payer::Nobody
            } else if self.introduced.contains(did) || self.ask(access::is_on_record, did)? {
                // Nothing is known of the sender, so all such senders share one allowance.
                Payer::Admitted(&self.view.config().ledger)
            } else {
                return Ok(checked?);
            };
        let need = fault.map_or(Need::Recent, |_| Need::Since(self.arrived));
        match self.resolver.resolve(&self.view, did, need, payer) {
            Resolution::Pending => Err(Interruption::Wait(vec![did.clone()])),
            Resolution::Failed(why) if fault.map_or(why.outdated, |it| it != Some(KeyRevoked)) => {
                Err(unresolved(did, &why.cause).into())
            }
            _ => Ok(checked?),
        }
    }

    /// Weighs the checks of the signatures inside an authentic statement.
    pub fn message(&self, authenticated: &Authenticated) -> Result<(), Interruption> {
        let signer = authenticated.statement.signer();
        let signatures = &authenticated.checks().signatures;
        if let Ok(Message::Command(Command::RevokeKey(_))) = &authenticated.message {
            return self.check_known(signer);
        }
        let mut failures = signatures.failures().peekable();
        let need = match failures.peek() {
            None => Need::Recent,
            Some(_) => Need::Since(self.arrived),
        };
        let in_doubt = failures.any(|it| it.cause == FailureCause::Unproven);
        let mut pending = Vec::new();
        for did in authenticated.checks().signers() {
            if (did == signer && matches!(need, Need::Recent)) || !self.is_hosted(did)? {
                continue;
            }
            let payer = self.payer(authenticated)?;
            let resolution = match self.peeks {
                Some(peeks) => peeks.resolution(did),
                None => self.resolver.resolve(&self.view, did, need, payer),
            };
            match resolution {
                Resolution::Pending => pending.push(did.clone()),
                // Where the logged keys do, a party cannot keep its acts out by taking its host down.
                Resolution::Failed(why) if in_doubt => {
                    return Err(unresolved(did, &why.cause).into());
                }
                _ => {}
            }
        }
        if pending.is_empty() {
            Ok(())
        } else {
            Err(Interruption::Wait(pending))
        }
    }

    /// The parties that `authenticated` gives the ledger a reason to know.
    pub fn introduces<'e>(
        &self,
        authenticated: &'e Authenticated,
    ) -> impl Iterator<Item = &'e Did> + use<'e> {
        let signer = authenticated.statement.signer();
        let session = authenticated.statement.session();
        let is_own = |parties: &&_| Side::of(parties, signer).is_some();
        let opens = || self.ask(access::may_open_sessions, signer);
        let session = session.filter(is_own).filter(|_| opens().unwrap_or(false));
        session.into_iter().flat_map(|parties| parties.parties())
    }

    /// Who is charged for the DIDs that `authenticated` names. A signer that cannot be is refused here,
    /// as the rules would refuse its statement.
    fn payer<'e>(&self, authenticated: &'e Authenticated) -> Result<Payer<'e>, Interruption> {
        let (statement, signer) = (&authenticated.statement, authenticated.statement.signer());
        let exists = |world: &dyn World| {
            let parties = statement
                .session()
                .filter(|it| Side::of(it, signer).is_some())?;
            world.session(world.stream(Subject::Session(statement.protocol(), parties)))
        };
        if self.ask(access::is_on_record, signer)? {
            Ok(Payer::Admitted(signer))
        } else if self.introduced.contains(signer)
            || self.view.consult(exists)?.is_some()
            || self.resolver.ledger.view().consult(exists)?.is_some()
        {
            Ok(Payer::Guest(signer))
        } else {
            Err(not_enrolled(signer))
        }
    }

    /// The rules let any key revoke itself, since a verifier cannot see its other sessions. But
    /// anyone can make keys, so only those that the log has to do with may add an entry.
    fn check_known(&self, did: &Did) -> Result<(), Interruption> {
        let has_state = self.view.consult(|world| world.agent(did))?.is_some();
        let known = has_state || self.ask(access::is_on_record, did)? || self.is_party(did)?;
        known.then_some(()).ok_or_else(|| not_enrolled(did))
    }

    /// Whether only a host can say what its keys are now.
    fn is_hosted(&self, did: &Did) -> Result<bool, Interruption> {
        if did.is_key() {
            return Ok(false);
        }
        let agent = self.view.consult(|world| world.agent(did))?;
        Ok(agent.is_none_or(|agent| !agent.is_pinned() && agent.revoked.is_none()))
    }

    fn ask<T>(&self, ask: fn(&dyn World, &Did) -> T, did: &Did) -> Result<T, Error> {
        self.view.consult(|world| ask(world, did))
    }

    fn is_party(&self, did: &Did) -> Result<bool, Interruption> {
        let own = Listing::of_all(Reach::Own(did.clone()), self.resolver.ledger.now_ms(), 1);
        let has_one = |view: &View| view.sessions(&own).map(|(found, _)| !found.is_empty());
        Ok(has_one(&self.view)? || has_one(&self.resolver.ledger.view())?)
    }
}

fn not_enrolled(did: &Did) -> Interruption {
    Declined::Rules(Unrecorded::NotEnrolled(did.clone())).into()
}

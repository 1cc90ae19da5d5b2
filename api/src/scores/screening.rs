//! A screening: the registry's claims and the scores, read at one checkpoint and ranked.
//!
//! The providers of a capability are taken a round at a time, and each round's shortlist goes into
//! the next. So none is passed over however many registered before it, and no round holds the
//! scores still for long.

use std::sync::Arc;

use actix_web::web;
use counterfoil_ledger::Ledger;
use counterfoil_registry::{Registration, Search};
use counterfoil_reputation::{
    Candidate, CandidateStatus, MAX_LISTED, Screening, ScreeningRequest, screen,
};
use counterfoil_session::{AgentStatus, World};
use counterfoil_statement::{Did, Seal};

use super::current::{LiveScores, Scores};
use crate::{caller::Caller, problem::Failure};

/// The registered providers in one round.
const ROUND: usize = 1_000;

/// What earlier rounds leave to the next.
struct Carried {
    dids: Vec<Did>,
    /// Where the registry's list goes on, if it does.
    from: Option<u64>,
    /// For the offers that answer the request. The first round decides it.
    search: Option<Search>,
}

impl Scores {
    pub async fn screen(
        &self,
        ledger: &Ledger,
        caller: &Caller,
        request: Arc<ScreeningRequest>,
    ) -> Result<(Screening, Seal), Failure> {
        request.check().map_err(Failure::bad_request)?;
        let mut carried = Carried {
            dids: dids(request.candidates.iter().flatten())?,
            from: request.candidates.is_none().then_some(0),
            search: None,
        };
        let mut earlier: Option<Screening> = None;
        loop {
            let _turn = self.heavy.take(&caller.holder()?).await;
            let (now, request) = (self.current(ledger, &caller.view).await?, request.clone());
            let asker = caller.did.clone();
            let played = web::block(move || round(&now, &asker, &request, carried));
            let (mut screening, next, seal) = played.await??;
            if let Some(earlier) = earlier {
                add_losers(&mut screening, earlier);
            }
            if next.from.is_none() {
                return Ok((screening, seal));
            }
            (carried, earlier) = (next, Some(screening));
        }
    }
}

fn dids<'a>(texts: impl Iterator<Item = &'a String>) -> Result<Vec<Did>, Failure> {
    texts.map(|text| Ok(text.parse()?)).collect()
}

fn round(
    now: &LiveScores,
    asker: &Did,
    request: &ScreeningRequest,
    carried: Carried,
) -> Result<(Screening, Carried, Seal), Failure> {
    let asker = now.asker(asker, &request.into(), request.max_cost.as_ref())?;
    let (view, scores) = (&now.view, now.seen_by(&asker, None));
    let now_ms = scores.as_of().time_ms as i64;
    let search = match (carried.search, &request.capability) {
        (None, Some(capability)) => view.search_for(capability, now_ms)?,
        (search, _) => search.unwrap_or_default(),
    };
    let profile = |listed: &Registration| listed.profile(|it| search.serves(it));
    let candidate = |did: &Did, status, profile| Candidate {
        did: did.to_string(),
        agent: view.agent_id(did),
        status,
        profile,
    };
    let mut candidates: Vec<_> = view.consult(|world| {
        let profile = |did| counterfoil_registry::listed(world, did, now_ms).map(|it| profile(&it));
        let named = |did| match profile(did) {
            None => candidate(did, status(world, did), None),
            listed => candidate(did, CandidateStatus::Active, listed),
        };
        // One that was carried over, and has left the registry since, is no provider any more.
        let stays = |it: &Candidate| carried.from.is_none() || it.profile.is_some();
        carried.dids.iter().map(named).filter(stays).collect()
    })?;
    let mut next = None;
    if let Some(from) = carried.from {
        let found = view.listed_agents(&search, (from, ROUND), now_ms)?;
        let active = CandidateStatus::Active;
        let listed = found.agents.iter();
        candidates.extend(listed.map(|it| candidate(&it.did, active, Some(profile(it)))));
        next = found.next;
    }
    let screening = screen(request, &candidates, &scores)?;
    let next = Carried {
        dids: dids(screening.shortlist.iter().map(|it| &it.did))?,
        from: next,
        search: Some(search),
    };
    Ok((screening, next, now.seal.clone()))
}

fn status(world: &dyn World, did: &Did) -> CandidateStatus {
    match world.status(did) {
        AgentStatus::Active => CandidateStatus::Active,
        AgentStatus::Quarantined => CandidateStatus::Quarantined,
        AgentStatus::Revoked => CandidateStatus::Revoked,
    }
}

fn add_losers(screening: &mut Screening, mut earlier: Screening) {
    screening.eligible += earlier.eligible - earlier.shortlist.len();
    screening.excluded_count += earlier.excluded_count;
    earlier.excluded.append(&mut screening.excluded);
    earlier.excluded.sort_by(|a, b| a.did.cmp(&b.did));
    earlier.excluded.truncate(MAX_LISTED);
    screening.excluded = earlier.excluded;
}

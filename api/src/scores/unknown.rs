//! DIDs of which the ledger can tell a caller nothing. One of those is more often mistyped than new.

use counterfoil_governance::AgentView;
use counterfoil_ledger::{Error, Listing};
use counterfoil_reputation::{AskerTerms, Evidence, Scope, UnknownAgent};
use counterfoil_session::{AgentStatus, access::Reach};
use counterfoil_statement::Did;

use super::current::LiveScores;
use crate::{caller::Caller, problem::Failure};

impl LiveScores {
    /// Those of `dids` that are unknown to the caller.
    pub fn unknown(&self, caller: &Caller, dids: &[Did]) -> Result<Vec<UnknownAgent>, Failure> {
        let asker = self.asker(&caller.did, &AskerTerms::default(), None)?;
        let scores = self.seen_by(&asker, None);
        let is_known = |did: &Did| {
            let score = scores.figures(&self.view.agent_id(did), &Scope::default())?;
            Ok::<_, Failure>(score.evidence != Evidence::default() || is_on_file(caller, did)?)
        };
        let mut unknown = Vec::new();
        for did in dids {
            if is_known(did)? {
                continue;
            }
            let meant = match with_lower_case_host(did) {
                Some(other) if is_known(&other)? => Some(other.to_string()),
                _ => None,
            };
            let did = did.to_string();
            unknown.push(UnknownAgent { did, meant });
        }
        Ok(unknown)
    }
}

/// It goes only by what the caller may read anyway, or it would show who has dealt at all.
fn is_on_file(caller: &Caller, did: &Did) -> Result<bool, Error> {
    let (reach, has_record) = caller.view.consult(|world| {
        let reach = Reach::of(world, &caller.did);
        let agent = AgentView::new(world, did, &reach);
        let has_record = agent.enrolled
            || agent.standing != AgentStatus::Active
            || agent.keys.iter().any(|it| it.document.is_some())
            || world.config().is_own(did)
            || counterfoil_registry::listed(world, did, caller.now_ms).is_some();
        (reach, has_record)
    })?;
    let shared = Listing {
        party: Some(did.clone()),
        ..Listing::of_all(reach, caller.now_ms, 1)
    };
    Ok(has_record || !caller.view.sessions(&shared)?.0.is_empty())
}

/// A host's name has no case, but a DID does, and so does the path that follows its host.
fn with_lower_case_host(did: &Did) -> Option<Did> {
    let id = did.as_str().strip_prefix("did:web:")?;
    // A port follows `%3A`.
    let (host, rest) = id.split_at(id.find([':', '%']).unwrap_or(id.len()));
    let other = format!("did:web:{}{rest}", host.to_ascii_lowercase());
    other.parse().ok().filter(|other| other != did)
}

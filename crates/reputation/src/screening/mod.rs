//! Candidate pre-screening and selection: section III-C of the Agent Capability
//! Negotiation and Binding Protocol, <https://arxiv.org/abs/2506.13590>.
//!
//! ```text
//! 1 compatibility ─ 2 security ─ 3 reputation ─ 4 cost and benefit ─ 5 risk
//! ```
//!
//! Each phase gives a value and may exclude. The paper names the phases and leaves the
//! arithmetic open. Not checked here: certificate chains and revocation lists, whose
//! results come in as [`Credential`]s, and whether two names mean the same capability.

mod candidate;
mod phases;
mod request;
mod result;
mod yardstick;

pub use candidate::*;
pub use request::*;
pub use result::*;

use crate::event::Role;
use crate::perspective::Perspective;
use crate::reputation::Scope;
use crate::score::Assessment;
use phases::{CandidateOffer, Scores};
use yardstick::Yardstick;

/// Ranks `candidates`, whose order does not matter. If the request names DIDs, only
/// those are considered, and the caller passes a candidate for each.
pub fn screen(
    request: &ScreeningRequest,
    candidates: &[Candidate],
    reputation: &Perspective,
) -> Result<Screening, ScreeningError> {
    request.check()?;
    let candidates = considered(request, candidates);
    let with = |status| candidates.iter().filter(move |it| it.status == status);
    let task = Scope {
        role: Some(Role::Provider),
        capability: request.capability.clone(),
    };
    let field: Vec<_> = with(CandidateStatus::Active)
        .map(|candidate| {
            let scores = Scores {
                overall: reputation.score(&candidate.agent, &Scope::default()),
                at_task: reputation.score(&candidate.agent, &task),
            };
            (*candidate, scores)
        })
        .collect();
    let all_offers = field.iter().flat_map(|(candidate, scores)| {
        let is_favourable = scores.overall.assessment == Assessment::Favourable;
        offers(request, candidate).map(move |offer| (is_favourable, offer))
    });
    let yardstick = Yardstick::of(request, all_offers);

    let (mut shortlist, mut excluded) = (Vec::new(), Vec::new());
    for (candidate, scores) in field {
        let judge = |offer| {
            let subject = CandidateOffer {
                request,
                profile: candidate.profile.as_ref(),
                offer,
                scores: &scores,
            };
            subject.judge(&yardstick)
        };
        let best = offers(request, candidate)
            .map(|offer| judge(Some(offer)))
            .min_by(|a, b| {
                (a.reasons.len().cmp(&b.reasons.len())).then(b.total.total_cmp(&a.total))
            })
            .unwrap_or_else(|| judge(None));
        let (did, assessment) = (candidate.did.clone(), scores.overall.assessment);
        if best.reasons.is_empty() {
            shortlist.push(Shortlisted {
                did,
                assessment,
                total: best.total,
                phases: best.phases,
                reputation: (assessment != Assessment::TooLittleEvidence).then_some(scores.overall),
            });
        } else {
            excluded.push(Excluded {
                did,
                reasons: best.reasons,
                phases: best.phases,
            });
        }
    }

    // Claims are free, so none lifts a newcomer over an agent with a favourable record.
    // The sort is stable, which leaves ties in order of DID.
    let tier = |it: &Shortlisted| (request.weights.reputation > 0.0).then_some(it.assessment);
    shortlist.sort_by(|a, b| tier(a).cmp(&tier(b)).then(b.total.total_cmp(&a.total)));
    let (eligible, excluded_count) = (shortlist.len(), excluded.len());
    shortlist.truncate(request.limit);
    excluded.truncate(MAX_LISTED);
    Ok(Screening {
        shortlist,
        eligible,
        excluded,
        excluded_count,
        revoked_count: with(CandidateStatus::Revoked).count(),
        quarantined_count: with(CandidateStatus::Quarantined).count(),
        as_of: reputation.as_of(),
    })
}

/// In order of DID and each once. If a DID comes twice, a ban on either holds.
fn considered<'a>(request: &ScreeningRequest, candidates: &'a [Candidate]) -> Vec<&'a Candidate> {
    let named: Option<foldhash::HashSet<&String>> = request
        .candidates
        .as_ref()
        .map(|dids| dids.iter().collect());
    let is_asked = |it: &&Candidate| named.as_ref().is_none_or(|dids| dids.contains(&it.did));
    let mut candidates: Vec<_> = candidates.iter().filter(is_asked).collect();
    candidates.sort_by_key(|it| (&it.did, it.status == CandidateStatus::Active));
    candidates.dedup_by_key(|it| &it.did);
    candidates
}

fn offers<'a>(
    request: &'a ScreeningRequest,
    candidate: &'a Candidate,
) -> impl Iterator<Item = &'a Offer> {
    let offers = candidate.profile.iter().flat_map(|it| &it.offers);
    let wanted = request.capability.as_deref();
    offers.filter(move |offer| wanted.is_none_or(|name| same_name(name, &offer.capability)))
}

//! Candidate pre-screening and selection: section III-C of the Agent Capability
//! Negotiation and Binding Protocol, <https://arxiv.org/abs/2506.13590>.
//!
//! ```text
//! 1 compatibility ─ 2 security ─ 3 reputation ─ 4 cost and benefit ─ 5 risk
//! ```
//!
//! Each phase gives a value and may exclude. The paper names the phases and leaves the
//! arithmetic open. Not checked here: certificate chains and revocation lists, whose
//! results come in as [`Credential`]s, and which offers answer the capability.

mod candidate;
mod phases;
mod request;
mod result;
mod yardstick;

pub use candidate::*;
pub use request::*;
pub use result::*;

use crate::event::Role;
use crate::explanation::explained;
use crate::log::Unreadable;
use crate::perspective::Perspective;
use crate::record::Scope;
use crate::score::{Assessment, Score};
use phases::{CandidateOffer, Evaluation, Scores};
use yardstick::Yardstick;

/// A candidate with its score, and its best offer.
struct Judged<'a> {
    candidate: &'a Candidate,
    score: Score,
    offer: Option<&'a Offer>,
    evaluation: Evaluation,
}

/// Ranks `candidates`, whose order does not matter, for a request that has passed its
/// [check](ScreeningRequest::check). If it names DIDs, only those are considered, and the caller
/// passes a candidate for each. Its stake and whom it trusts come with `reputation`.
pub fn screen(
    request: &ScreeningRequest,
    candidates: &[Candidate],
    reputation: &Perspective,
) -> Result<Screening, Unreadable> {
    let candidates = considered(request, candidates);
    let with = |status| candidates.iter().filter(move |it| it.status == status);
    let field = with(CandidateStatus::Active)
        .map(|it| Ok((*it, reputation.figures(&it.agent, &Scope::default())?)))
        .collect::<Result<Vec<_>, _>>()?;
    let all_offers = field.iter().flat_map(|(candidate, score)| {
        let is_favourable = score.assessment == Assessment::Favourable;
        offers(candidate)
            .iter()
            .map(move |offer| (is_favourable, offer))
    });
    let yardstick = Yardstick::of(request, all_offers);

    let (mut passed, mut failed) = (Vec::new(), Vec::new());
    for (candidate, score) in field {
        let judged = judge(request, (candidate, score), &yardstick, reputation)?;
        match judged.evaluation.reasons.is_empty() {
            true => passed.push(judged),
            false => failed.push(judged),
        }
    }
    // The sort is stable, which leaves ties in order of DID.
    let is_last = |it: &Judged| {
        request.weights.reputation > 0.0 && it.score.assessment == Assessment::Unfavourable
    };
    passed.sort_by(|a, b| {
        (is_last(a).cmp(&is_last(b))).then(b.evaluation.total.total_cmp(&a.evaluation.total))
    });
    Ok(Screening {
        eligible: passed.len(),
        excluded_count: failed.len(),
        shortlist: passed
            .into_iter()
            .take(request.limit)
            .map(Judged::shortlisted)
            .collect(),
        excluded: failed
            .into_iter()
            .take(MAX_LISTED)
            .map(Judged::excluded)
            .collect(),
        revoked_count: with(CandidateStatus::Revoked).count(),
        quarantined_count: with(CandidateStatus::Quarantined).count(),
        as_of: reputation.as_of(),
    })
}

fn judge<'a>(
    request: &ScreeningRequest,
    (candidate, score): (&'a Candidate, Score),
    yardstick: &Yardstick,
    reputation: &Perspective,
) -> Result<Judged<'a>, Unreadable> {
    let evaluate = |offer: Option<&'a Offer>| {
        let named = |asked| offer.map_or(asked, |it| &it.capability).clone();
        let task = Scope {
            role: Some(Role::Provider),
            capability: request.capability.as_ref().map(named),
        };
        let subject = CandidateOffer {
            request,
            profile: candidate.profile.as_ref(),
            offer,
            scores: Scores {
                overall: &score,
                at_task: reputation.figures(&candidate.agent, &task)?,
            },
            stakes: &reputation.stakes,
        };
        Ok((offer, subject.judge(yardstick)))
    };
    let all = offers(candidate).iter().map(|offer| evaluate(Some(offer)));
    let best = (all.collect::<Result<Vec<_>, _>>()?.into_iter()).min_by(|(_, a), (_, b)| {
        (a.reasons.len().cmp(&b.reasons.len())).then(b.total.total_cmp(&a.total))
    });
    let (offer, evaluation) = best.map_or_else(|| evaluate(None), Ok)?;
    Ok(Judged {
        candidate,
        score,
        offer,
        evaluation,
    })
}

impl Judged<'_> {
    fn names(&self) -> Names {
        let profile = self.candidate.profile.as_ref();
        profile.map(|it| it.names.clone()).unwrap_or_default()
    }

    fn shortlisted(self) -> Shortlisted {
        let (names, score) = (self.names(), explained(self.score));
        Shortlisted {
            did: self.candidate.did.clone(),
            names,
            capability: self.offer.map(|it| it.capability.clone()),
            assessment: score.assessment,
            explanation: score.explanation.clone(),
            chance: score.chance,
            exposure: score.exposure.clone(),
            total: self.evaluation.total,
            phases: self.evaluation.phases,
            reputation: (score.assessment != Assessment::TooLittleEvidence).then_some(score),
        }
    }

    fn excluded(self) -> Excluded {
        Excluded {
            did: self.candidate.did.clone(),
            names: self.names(),
            exposure: self.score.exposure,
            reasons: self.evaluation.reasons,
            phases: self.evaluation.phases,
        }
    }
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

fn offers(candidate: &Candidate) -> &[Offer] {
    candidate.profile.as_ref().map_or(&[], |it| &it.offers)
}

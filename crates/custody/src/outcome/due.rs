//! The outcomes that a session calls for and that the ledger has not stated yet.

use counterfoil_governance::Policy;
use counterfoil_session::{DealRole, Judged, Judgement, Side, SignedDeal, World, refuse};
use counterfoil_statement::{Audience, SessionKey, Subject, limits};

use crate::{
    outcome::{
        magnitude::magnitude,
        message::{Allegation, DealResult, Outcome, Outcomes},
    },
    state::{
        dispute::{Complaint, ComplaintStatus},
        file::{SessionFile, Sessions},
    },
};

/// Whether a mere allegation can count against `side`: not in a deal that the other party made by
/// accepting its offer late.
fn is_bound(session: &SessionFile, signed_deal: &SignedDeal, side: Side) -> bool {
    signed_deal.overtaken != Some(side) || session.performance.took_part(side)
}

/// Whether its silence after a complaint means anything. One that has only signed a deal which names
/// a ledger may never have been here.
pub(crate) fn must_answer(session: &SessionFile, signed_deal: &SignedDeal, side: Side) -> bool {
    let has_come = signed_deal.ledger.is_some() && session.has_deposited(side);
    (both_dealt(session) || has_come) && is_bound(session, signed_deal, side)
}

/// Whether both have agreed that any outcome counts here: each by a deposit, or in the deal itself.
fn counts_here(world: &dyn World, session: &SessionFile, signed_deal: &SignedDeal) -> bool {
    let named = signed_deal.ledger.clone().map(Audience::One);
    both_dealt(session) || named.is_some_and(|it| world.config().check_audience(&it).is_ok())
}

fn both_dealt(session: &SessionFile) -> bool {
    Side::BOTH.into_iter().all(|side| session.has_dealt(side))
}

fn complaints(session: &SessionFile) -> impl Iterator<Item = (Side, &Complaint)> {
    session.dispute.iter().flat_map(|it| it.complaints())
}

pub fn outcomes_due(world: &dyn World, key: SessionKey, session: &SessionFile) -> Vec<Outcome> {
    // Most messages stop here, before the terms are read.
    let performance = &session.performance;
    let eventful = performance.committed
        || performance.acknowledged.contains(&true)
        || session.dispute.is_some()
        || session.testimony.contested();
    let signed_deal = eventful
        .then(|| session.deal.signed_deal(session))
        .flatten();
    let Some(signed_deal) = signed_deal else {
        return Vec::new();
    };
    let (rules, all_counts) = (
        world.config().rules,
        counts_here(world, session, &signed_deal),
    );
    if !all_counts && (rules < 2 || session.dispute.is_none()) {
        return Vec::new();
    }
    let stated = Outcomes::of(world, session);
    let first = stated.as_ref().map(|it| it.latest.clone());
    let Some(pattern) = first.or_else(|| describe(world, key, session, &signed_deal)) else {
        return Vec::new();
    };
    let Some(provider) = Side::of(&session.parties, &pattern.provider) else {
        return Vec::new();
    };
    let in_force = stated.as_ref().map_or(&[][..], |it| &it.in_force);
    let mut due = results(session, &signed_deal, provider, in_force, rules);
    // A party that stays away is still held to what it conceded, and to an arbiter that it accepted.
    // Whatever overturns that later must count too.
    let counts = |result: &DealResult| {
        all_counts || result.is_decided() || in_force.iter().any(|it| result.replaces(*it))
    };
    due.retain(|result| counts(result) && !in_force.contains(result));
    let outcome = |standing| Outcome {
        standing,
        ..pattern.clone()
    };
    due.into_iter().map(outcome).collect()
}

/// All of a deal's first outcome but its result. Roles that nobody signed only say under which
/// role a score is filed: praise and blame go by side.
fn describe(
    world: &dyn World,
    key: SessionKey,
    session: &SessionFile,
    signed_deal: &SignedDeal,
) -> Option<Outcome> {
    let by_complaint = || complaints(session).find_map(|(by, it)| Some(it.role?.provider(by)));
    let performance = &session.performance;
    let first = performance.first_to_deliver;
    let provider = (signed_deal.provider)
        .or_else(|| performance.evident_supplier(&session.testimony))
        .or_else(by_complaint)
        .or(first.filter(|it| performance.alone_delivered(*it)))
        .unwrap_or(Side::Responder);
    // Either party can be named the initiator of a second session with the same signed acts.
    let mut pair: Vec<&str> = session.parties.parties().map(|did| did.as_str()).collect();
    pair.sort_unstable();

    let fits = |name: &String| (1..=limits::NAME_BYTES).contains(&name.len());
    let price = signed_deal
        .price
        .as_ref()
        .filter(|_| world.config().rules >= 2);
    Some(Outcome {
        session: key,
        deal: world.deal_hash(signed_deal.identity, &pair),
        requester: session.party(provider.other())?.clone(),
        provider: session.party(provider)?.clone(),
        capability: signed_deal.capability.clone().filter(fits),
        magnitude: price.and_then(|it| magnitude(it, &Policy::of(world))),
        standing: DealResult::Completed,
    })
}

fn results(
    session: &SessionFile,
    signed_deal: &SignedDeal,
    provider: Side,
    in_force: &[DealResult],
    rules: u32,
) -> Vec<DealResult> {
    let role = |side| DealRole::of(side, provider);
    let is_dropped = |it: &Complaint| {
        matches!(
            it.status,
            ComplaintStatus::Withdrawn | ComplaintStatus::Settled | ComplaintStatus::Lapsed
        )
    };
    let good = if !complaints(session).all(|(_, it)| is_dropped(it)) {
        None
    } else if complaints(session).any(|(_, it)| it.status == ComplaintStatus::Settled) {
        Some(DealResult::Completed)
    } else {
        performed(session, signed_deal, role).filter(|_| !in_force.contains(&DealResult::Completed))
    };
    let mut results = Vec::from_iter(good);
    for (accuser, complaint) in complaints(session) {
        let against = role(accuser.other());
        let counts = !complaint.doubtful && is_bound(session, signed_deal, accuser.other());
        let charged = in_force.iter().any(
            |it| matches!(it, DealResult::Alleged { against: party, .. } if *party == against),
        );
        let state = match complaint.status {
            ComplaintStatus::Withdrawn | ComplaintStatus::Settled => {
                let cleared = DealResult::Delivered { by: against };
                // Whether the charge was stated before it was dropped is only a matter of arrival.
                let had_weight =
                    charged || counts && rules >= 2 && !in_force.contains(&DealResult::Completed);
                if had_weight && good != Some(DealResult::Completed) && good != Some(cleared) {
                    results.push(cleared);
                }
                continue;
            }
            ComplaintStatus::Conceded => Allegation::Conceded,
            ComplaintStatus::Upheld => Allegation::Upheld,
            ComplaintStatus::Dismissed => Allegation::Dismissed,
            // An answer must reach a charge that was stated before any doubt arose.
            ComplaintStatus::Contested | ComplaintStatus::Divided if charged => {
                Allegation::Contested
            }
            ComplaintStatus::Closed if charged && complaint.answer.is_some() => {
                Allegation::Contested
            }
            // Neither decides anything, so what has been stated stands.
            ComplaintStatus::Closed | ComplaintStatus::Lapsed => continue,
            _ if !counts => continue,
            ComplaintStatus::Open => Allegation::Open,
            ComplaintStatus::Contested | ComplaintStatus::Divided => Allegation::Contested,
            ComplaintStatus::Unanswered => Allegation::Unanswered,
        };
        results.push(DealResult::Alleged { against, state });
    }
    let equivocators = Side::those(|side| session.testimony.equivocated(side));
    results.extend(equivocators.map(|side| DealResult::Equivocated { by: role(side) }));
    results
}

/// Nobody earns credit by its own deposit alone.
fn performed(
    session: &SessionFile,
    signed_deal: &SignedDeal,
    role: impl Fn(Side) -> DealRole,
) -> Option<DealResult> {
    let performance = &session.performance;
    if performance.committed {
        return Some(DealResult::Completed);
    }
    match signed_deal
        .provider
        .or_else(|| performance.evident_supplier(&session.testimony))
    {
        Some(side) => performance
            .has_acknowledged(side.other())
            .then(|| DealResult::Delivered { by: role(side) }),
        None => (performance.acknowledged == [true; 2]).then_some(DealResult::Completed),
    }
}

impl Outcome {
    pub fn judge(&self, world: &dyn World) -> Judged {
        if let Some(session) = world.session(self.session)
            && outcomes_due(world, self.session, &session).contains(self)
        {
            let stream = world.stream(Subject::Outcomes(session.protocol(), &session.parties));
            return Ok(Judgement::accept(stream));
        }
        let detail = "No such outcome follows from the session.";
        refuse("SESSION_WRONG_STATE", detail)
    }
}

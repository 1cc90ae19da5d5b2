//! The ruling on a message of a deal: who said it, and is its place free? Only then is the
//! protocol asked.

use counterfoil_statement::{Attribution, Effect, Finding, Severity, Statement};

use crate::{
    agent_status::{check_quarantine, predates_revocation, retired_keys},
    judgement::{Judgement, Unrecorded, check_repeat},
    rules::{Envelope, RuleContext, Rules},
    session::Session,
    side::Side,
    signatures::Checks,
    testimony::Said,
    world::World,
};

/// An authentic statement at its turn.
pub struct Arrival<'a> {
    pub world: &'a dyn World,
    pub statement: &'a Statement,
    pub checks: &'a Checks,
    /// The version of the rules that judges it.
    pub rules: u32,
    pub time_ms: i64,
}

/// `judgement` accepts the message into `session` and changes nothing, until the rules say otherwise.
pub(crate) fn judge<R: Rules>(
    deal: &R,
    arrival: &Arrival<'_>,
    (session, depositor): (&Session, Side),
    message: &R::Message,
    mut judgement: Judgement,
) -> Result<Judgement, Unrecorded> {
    let (envelope, checks) = (Envelope::of(arrival.statement), arrival.checks);
    let signatures = &checks.signatures;
    let claim = match deal.claim(message, envelope, session) {
        Ok(claim) => claim,
        Err(finding) => return Ok(judgement.refuse(finding)),
    };
    let occupant = session.testimony.occupant(&claim);
    check_repeat(envelope.digest, occupant.and_then(|it| it.copy(depositor)))?;

    let by_author = matches!(&signatures.author, Some(Ok(by)) if Some(by.kid.did()) == session.party(claim.author));
    // Whoever finds a discarded key can backdate with it, so it proves nothing by itself.
    let is_retired = |key| checks.retired_keys().iter().any(|old| old.key == key);
    let by_retired_key = matches!(&signatures.author, Some(Ok(by)) if is_retired(by.key));
    let same_act =
        occupant.filter(|said| said.identity == claim.identity && said.author == claim.author);
    let recorded = matches!(&signatures.author, Some(Err(it)) if predates_revocation(it, same_act));
    let proven = by_author && (!by_retired_key || same_act.is_some_and(Said::is_signed));
    let signed = proven || recorded || claim.author == depositor;
    if same_act.is_none() {
        judgement = judgement.noting(retired_keys(envelope.signer, checks));
    }
    judgement.author = session.party(claim.author).cloned();
    if !signed {
        judgement.attribution = Attribution::Asserted;
    }
    match &signatures.author {
        Some(Err(it)) if !recorded => return Ok(judgement.refuse(it.finding.clone())),
        Some(Ok(_)) if !by_author => {
            let detail = "The message's own signature is by another than its author.";
            return Ok(judgement.refuse(Finding::new("INVALID_SIGNATURE", detail)));
        }
        _ => {}
    }

    let ctx = RuleContext {
        world: arrival.world,
        session,
        envelope,
        signatures,
        rules: arrival.rules,
        claim,
        depositor,
        attribution: judgement.attribution,
        replaces: None,
        time_ms: arrival.time_ms,
    };
    Ok(match occupant {
        None => new(deal, &ctx, message, judgement),
        Some(said) if same_act.is_some() => corroboration(deal, &ctx, message, said, judgement),
        Some(said) if !signed => {
            let detail = format!(
                "Entry {} holds this place, and an assertion cannot displace it.",
                said.entry
            );
            judgement.refuse(Finding::new("PLACE_TAKEN", detail))
        }
        Some(said) if said.is_signed() => contest(&ctx, said, judgement),
        replaces => new(deal, &RuleContext { replaces, ..ctx }, message, judgement),
    })
}

fn new<R: Rules>(
    deal: &R,
    ctx: &RuleContext<'_>,
    message: &R::Message,
    mut judgement: Judgement,
) -> Judgement {
    if let Some(by) = ctx.session.superseded_by {
        let detail = format!("This session goes on as {by}.");
        return judgement.refuse(Finding::new("SESSION_WRONG_STATE", detail));
    }
    let decided = deal.decide(ctx, message, &mut judgement.findings);
    let state = match decided.and_then(|state| check_quarantine(R::PROFILE, ctx, state.into())) {
        Ok(state) => state,
        Err(cause) => return judgement.refuse(cause),
    };
    if let Some(assertion) = ctx.replaces {
        let detail = format!(
            "This signed message differs from what the {} asserted in entry {}, and replaces it.",
            assertion.author.other(),
            assertion.entry
        );
        judgement = judgement.noting([Finding::new("ASSERTION_REPLACED", detail)]);
        (judgement.effect, judgement.refers) = (Effect::Replaces, Some(assertion.entry));
    }
    judgement.leaving(state)
}

fn corroboration<R: Rules>(
    deal: &R,
    ctx: &RuleContext<'_>,
    message: &R::Message,
    said: &Said,
    mut judgement: Judgement,
) -> Judgement {
    let first = said.entry;
    if said.deposited_by(ctx.depositor) {
        let detail = format!(
            "The signer has already deposited the act of entry {first}; only unsigned members differ."
        );
        return judgement.refuse(Finding::new("DUPLICATE_ACT", detail));
    }
    judgement.findings = deal.on_corroboration(ctx, message);
    let theirs = said.copy(ctx.depositor.other());
    if theirs.is_some_and(|(digest, _)| digest != ctx.envelope.digest) {
        let detail = format!("This is the act of entry {first}, but its unsigned members differ.");
        judgement = judgement.noting([Finding::new("ENVELOPE_DIFFERS", detail)]);
    }
    if said.rivalled && said.author == ctx.depositor {
        judgement.findings.push(equivocation(said));
    }
    (judgement.effect, judgement.refers) = (Effect::Corroborates, Some(first));
    let state = deal.state_on_corroboration(ctx, message, first);
    match state.map(Into::into) {
        Some(state) if state != ctx.session.reached => judgement.leaving(state),
        _ => judgement,
    }
}

fn contest(ctx: &RuleContext<'_>, said: &Said, judgement: Judgement) -> Judgement {
    let (author, first) = (said.author, said.entry);
    let detail =
        format!("The signed act of entry {first} arrived first for this place, and stands.");
    let mut judgement = judgement.refuse(Finding::new("CONTESTED", detail));
    if ctx.claim.author == author && ctx.depositor == author && said.deposited_by(author) {
        judgement.findings.push(equivocation(said));
    }
    (judgement.effect, judgement.refers) = (Effect::Contests, Some(first));
    judgement
}

fn equivocation(said: &Said) -> Finding {
    let (author, entry) = (said.author, said.entry);
    let detail = format!(
        "The {author} has itself deposited two different acts of its own for the place of entry {entry}."
    );
    Finding::new("EQUIVOCATION", detail).alerting(Severity::High)
}

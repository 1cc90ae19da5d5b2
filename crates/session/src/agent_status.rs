//! What a party's status, and the age of its keys, mean for a message of a deal.

use counterfoil_statement::{Did, Finding, Severity};

use crate::{
    agent::AgentStatus,
    phase::{Phase, SessionState},
    profile::Profile,
    rules::RuleContext,
    signatures::{Checks, FailureCause, SignatureFailure},
    testimony::Said,
};

pub fn quarantined(did: &Did) -> Finding {
    let detail = format!("{did} is in quarantine: it may answer and withdraw, and start nothing.");
    Finding::new("AGENT_QUARANTINED", detail).alerting(Severity::Medium)
}

/// Refuses a new act that would bring a quarantined party nearer to a deal, whoever deposits it.
/// It may still correct what was asserted of it, walk away, and see a concluded deal through.
pub(crate) fn check_quarantine(
    profile: &Profile,
    ctx: &RuleContext<'_>,
    leads_to: SessionState,
) -> Result<SessionState, Finding> {
    let [now, next] = [ctx.session.state(), leads_to].map(|state| profile.state(state.as_str()));
    let concluded = now.is_some_and(|it| matches!(it.phase, Phase::Agreed | Phase::Performed));
    let leaves = next.is_some_and(|it| it.is_exit);
    if concluded || leaves || ctx.replaces.is_some() {
        return Ok(leads_to);
    }
    match ctx.session.party(ctx.claim.author) {
        Some(did) if ctx.world.status(did) == AgentStatus::Quarantined => Err(quarantined(did)),
        _ => Ok(leads_to),
    }
}

/// Whether a signature fails only for a revocation that came after this same act was recorded as signed.
pub(crate) fn predates_revocation(failure: &SignatureFailure, same_act: Option<&Said>) -> bool {
    let revoked = [FailureCause::KeyRevoked, FailureCause::AgentRevoked].contains(&failure.cause);
    revoked && same_act.is_some_and(Said::is_signed)
}

/// A finding for each retired key in the message whose owner is not the one who deposits it.
pub(crate) fn retired_keys(depositor: &Did, checks: &Checks) -> impl Iterator<Item = Finding> {
    let keys = checks.retired_keys().iter();
    keys.filter(move |old| old.kid.did() != depositor).map(|old| {
        let detail = format!(
            "A signature in the message is good under {}, which its owner had withdrawn by entry {}. \
             Nothing in the log shows that it was made before then.",
            old.kid, old.until
        );
        Finding::new("KEY_RETIRED", detail)
    })
}

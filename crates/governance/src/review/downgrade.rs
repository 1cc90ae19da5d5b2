//! Downgrades (clause 4.7), graded by how hard each is to explain innocently.

use counterfoil_session::{PrivateFact, RuleContext, Supports, Version};
use counterfoil_statement::{Attribution, Finding, Severity};

use crate::review::profile::SecurityProfile;

/// `stated` is a request's best version, or an answer's only one.
pub(crate) fn find_downgrade(
    ctx: &RuleContext<'_>,
    floor: Option<&Version>,
    wire: &str,
    stated: &Version,
    request: Option<&SecurityProfile>,
) -> Option<Finding> {
    let author = ctx.claim.author;

    let above = |version: &&Version| *version > stated;
    let floor = floor.filter(above);
    let known = knew_higher(ctx, wire, stated).then_some(());
    let best = request.and_then(SecurityProfile::best);
    let asked = best.as_ref().filter(above);

    let severity = match (floor, asked, known) {
        (None, None, None) => return None,
        (Some(_), ..) => Severity::Critical,
        // Both sides are known to have something better.
        (_, Some(_), Some(_)) => Severity::High,
        (_, Some(asked), None) if asked.major() > stated.major() => Severity::Medium,
        // It asks for less than it has.
        (_, None, Some(_)) if request.is_none() => Severity::Medium,
        _ => Severity::Low,
    };
    let below = [
        asked.map(|version| format!("the {version} that was requested")),
        known.map(|()| "one that it is known to support".into()),
        floor.map(|version| format!("the floor of {version}")),
    ];
    let below: Vec<String> = below.into_iter().flatten().collect();
    let puts = match ctx.attribution {
        Attribution::Signed => "puts",
        Attribution::Asserted => "is asserted to put",
    };
    let detail = format!(
        "The {author} {puts} forward version {stated}, which is below {}.",
        below.join(" and ")
    );
    Some(Finding::new("DOWNGRADE", detail).alerting(severity))
}

/// It comes from the author's other sessions, so an assertion in its name must not probe for it.
fn knew_higher(ctx: &RuleContext<'_>, wire: &str, stated: &Version) -> bool {
    let is_own_word = ctx.attribution == Attribution::Signed || ctx.envelope.rules < 2;
    let author = ctx.session.party(ctx.claim.author).filter(|_| is_own_word);
    author.is_some_and(|did| {
        let trusted = ctx.world.on_trust(PrivateFact::KnewHigherVersion);
        trusted.unwrap_or_else(|| {
            Supports::known(ctx.world, did).get(&wire.to_ascii_lowercase()) > Some(stated)
        })
    })
}

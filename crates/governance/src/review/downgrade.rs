//! Downgrades (clause 4.7), graded by how hard each is to explain innocently.

use counterfoil_session::{RuleContext, Version};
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
    let agent = ctx.session.party(author).and_then(|it| ctx.world.agent(it));
    let above = |version: &&Version| *version > stated;
    let floor = floor.filter(above);
    let known = agent.as_ref().and_then(|agent| agent.supports(wire));
    let known = known.filter(above);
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
        known.map(|version| format!("the {version} that it is known to support")),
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

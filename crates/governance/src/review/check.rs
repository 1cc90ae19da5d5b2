//! The check itself: a profile against the policy, and an answer against its request.

use std::collections::BTreeSet;

use counterfoil_session::{RuleContext, Version};
use counterfoil_statement::Finding;

use crate::{
    policy::Policy,
    review::{
        citation::{Citing, check_citation},
        downgrade::find_downgrade,
        outcome::Review,
        profile::SecurityProfile,
    },
};

/// Judges what the author of a deal's opening puts forward for the protocol `wire`, and the
/// handshake that the deal cites. `request` is what it answers.
pub fn review_opening(
    ctx: &RuleContext<'_>,
    wire: &str,
    profile: &SecurityProfile,
    request: Option<&SecurityProfile>,
) -> Review {
    check(ctx, wire, profile, request, true)
}

/// The same for a step of a handshake, which cites none.
pub fn review_handshake(
    ctx: &RuleContext<'_>,
    wire: &str,
    profile: &SecurityProfile,
    request: Option<&SecurityProfile>,
) -> Review {
    check(ctx, wire, profile, request, false)
}

fn check(
    ctx: &RuleContext<'_>,
    wire: &str,
    profile: &SecurityProfile,
    request: Option<&SecurityProfile>,
    is_deal: bool,
) -> Review {
    let policy = &Policy::of(ctx.world);
    let mut review = Review::default();
    let version = match request {
        Some(request) if profile.versions.is_empty() => request.best(),
        _ => profile.best(),
    };
    let mut classes: Vec<&str> = (request.into_iter().chain([profile]))
        .filter_map(|profile| profile.classification.as_deref())
        .collect();
    classes.dedup();

    check_floor(policy.floor(wire), version.as_ref(), &mut review);
    check_capabilities(policy, &classes, profile, request, &mut review);
    check_names(policy, profile, &mut review);
    if is_deal {
        let deal = Citing {
            wire,
            version: version.as_ref(),
            classes: &classes,
            opens: request.is_none(),
        };
        check_citation(ctx, policy, &deal, &mut review);
    }
    let downgrade = profile
        .best()
        .and_then(|stated| find_downgrade(ctx, policy.floor(wire), wire, &stated, request));
    review.notes.extend(downgrade);
    review
}

fn check_floor(floor: Option<&Version>, version: Option<&Version>, review: &mut Review) {
    let detail = match (floor, version) {
        (Some(floor), Some(version)) if version < floor => {
            format!("Version {version} is below the floor of {floor} that the policy sets.")
        }
        (Some(floor), None) => format!(
            "The policy sets a floor of {floor}, and no version is stated that can be compared with it."
        ),
        _ => return,
    };
    review.breach("VERSION_BELOW_FLOOR", detail);
}

/// Only the policy's own names are quoted: a party's could be anything.
fn check_capabilities(
    policy: &Policy,
    classes: &[&str],
    profile: &SecurityProfile,
    request: Option<&SecurityProfile>,
    review: &mut Review,
) {
    let Some(stated) = &profile.capabilities else {
        return;
    };
    let mandatory: BTreeSet<&str> = policy.mandatory_for(classes).collect();
    let missing: Vec<&str> = (mandatory.iter().copied())
        .filter(|name| !stated.contains(*name))
        .collect();
    if !missing.is_empty() {
        let detail = format!(
            "The policy makes these capabilities mandatory for this data, and they are left out: {}.",
            missing.join(", ")
        );
        review.breach("MANDATORY_CAPABILITY_MISSING", detail);
    }
    let dropped = request
        .into_iter()
        .flat_map(|request| profile.dropped(request));
    let optional = dropped
        .filter(|name| !mandatory.contains(name.as_str()))
        .count();
    if optional > 0 {
        let detail =
            format!("The answer leaves out {optional} of the optional capabilities requested.");
        review.note(Finding::new("CAPABILITY_DROPPED", detail));
    }
}

fn check_names(policy: &Policy, profile: &SecurityProfile, review: &mut Review) {
    if (profile.classification.as_deref()).is_some_and(|class| !policy.knows_classification(class))
    {
        let detail = format!(
            "The classification must be one of those that the policy lists: {}.",
            policy.classifications.join(", ")
        );
        review.breach("CLASSIFICATION_UNKNOWN", detail);
    }
    let unlisted = (profile.extensions.iter())
        .filter(|name| !policy.allows_extension(name))
        .count();
    if unlisted > 0 {
        let detail = format!(
            "The protocolExtension names {unlisted} that the policy's list of extensions does not allow."
        );
        review.breach("EXTENSION_NOT_ALLOWED", detail);
    }
}

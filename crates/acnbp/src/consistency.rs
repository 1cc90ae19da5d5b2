//! The five consistency checks of the paper's section III-D, wherever the data allows.
//!
//! A mismatch is a finding and refuses nothing: a requester may settle for less than it asked.

use std::collections::{BTreeMap, BTreeSet};

use counterfoil_session::same_name;
use counterfoil_statement::Finding;

use crate::{
    exact::Exact,
    extension::folded,
    findings::{OPERATIONAL, SECURITY, SEMANTIC, SYNTACTIC, TEMPORAL, those},
    kept::Offered,
    message::Confirmation,
    parameters::Parameter,
    quality::{above, shortfalls},
    terms::{Context, Costs, Skill, ms},
};

/// Holds an offer, with `skills` if they are known, against what the requester needs at `time_ms`.
pub fn check(
    needs: &Context,
    offer: &Offered,
    skills: Option<&[Exact<Skill>]>,
    time_ms: i64,
) -> Vec<Finding> {
    let mut findings = skills.map_or_else(Vec::new, |skills| of_skills(needs, skills));
    let (security, safeguards) = (&needs.security_requirements, &offer.safeguards);
    let attested =
        |standard: &String| safeguards.compliance.get(&folded(standard)) >= Some(&time_ms);
    let featured = |name: &String| safeguards.features.contains(&folded(name));
    findings.extend(those([
        (offer.capability != needs.desired_capability_id, SEMANTIC, "The capability is not the one that the requester's context desires."),
        (!security.required_compliance.iter().all(attested), SECURITY, "The offer declares no current attestation for a required standard."),
        (!security.required_security_features.iter().all(featured), SECURITY, "The offer does not declare a required security feature."),
        (is_too_late(needs, offer, time_ms), TEMPORAL, "Work that starts at this message's time and takes the offered turnaround would miss the execution deadline."),
    ]));
    if let (Some(given), Some(bound)) = (&offer.quality, &needs.quality_of_service_requirements) {
        let short = shortfalls(given, bound).join(", ");
        if !short.is_empty() {
            let detail = format!("The offer is below the required quality of service in: {short}.");
            findings.push(Finding::new(OPERATIONAL, detail));
        }
    }
    if let (Some(costs), Some(most)) = (&offer.costs, &needs.cost_constraints) {
        findings.extend(of_costs(costs, most).map(|detail| Finding::new(OPERATIONAL, detail)));
    }
    findings
}

/// Holds what a confirmation adds, its term and its endpoint, against the accepted context.
pub fn of_confirmation(
    needs: &Context,
    offer: &Offered,
    confirmation: &Confirmation,
) -> impl Iterator<Item = Finding> + use<> {
    let from_ms = confirmation.binding_effective_from.0;
    let until_ms = ms(confirmation.binding_valid_until);
    let endpoint = confirmation.execution_endpoint_override.as_ref();
    let protocol = endpoint.and_then(|it| it.protocol.as_ref());
    let preferred = || needs.preferred_protocols.iter().map(|it| &it.protocol_name);
    let foreign = !needs.preferred_protocols.is_empty()
        && protocol.is_some_and(|name| !preferred().any(|it| same_name(it, name)));
    those([
        (
            foreign,
            SYNTACTIC,
            "The execution endpoint speaks none of the requester's protocols.",
        ),
        (
            is_too_late(needs, offer, from_ms),
            TEMPORAL,
            "Work that starts when the binding takes effect would miss the execution deadline.",
        ),
        (
            until_ms.is_some_and(|until| finish_ms(offer, from_ms) > until as f64),
            TEMPORAL,
            "The binding ends before the offered turnaround has run.",
        ),
    ])
}

fn finish_ms(offer: &Offered, start_ms: i64) -> f64 {
    let turnaround = || Some(offer.quality.as_ref()?.turnaround_time.as_ref()?.ms());
    start_ms as f64 + turnaround().unwrap_or(0.0)
}

fn is_too_late(needs: &Context, offer: &Offered, start_ms: i64) -> bool {
    ms(needs.execution_deadline)
        .is_some_and(|deadline| finish_ms(offer, start_ms) > deadline as f64)
}

fn of_costs(costs: &Costs, most: &Costs) -> Option<&'static str> {
    if !same_name(&costs.currency, &most.currency) {
        Some(
            "The costs are in another currency than the requester's limit, so they were not compared.",
        )
    } else if above(costs.fixed_cost, most.fixed_cost)
        || above(costs.per_unit_cost, most.per_unit_cost)
    {
        Some("The costs are above the requester's limit.")
    } else if costs.pricing_model != most.pricing_model {
        Some("The costs follow another pricing model than the requester's limit.")
    } else {
        None
    }
}

fn of_skills(needs: &Context, skills: &[Exact<Skill>]) -> Vec<Finding> {
    let (mut missing, mut unfit) = (false, false);
    for required in &needs.required_skills {
        let pattern = &required.skill_id_pattern;
        let Some(skill) = skills.iter().find(|it| fits(pattern, &it.skill_id)) else {
            missing |= required.is_mandatory != Some(false);
            continue;
        };
        let Some(known) = parameters(skill) else {
            continue;
        };
        for (name, value) in &required.parameters_constraints {
            let is_object = value.as_str().starts_with('{');
            unfit |= !known
                .get(name)
                .is_some_and(|it| is_object || it.allows(value));
        }
    }
    let mut declared = skills
        .iter()
        .filter_map(|skill| parameters(skill))
        .flatten();
    let refused = declared.any(|(name, schema)| {
        let value = needs.contextual_parameters.get(name);
        value.is_some_and(|value| !schema.allows(value))
    });
    let ids: BTreeSet<_> = skills.iter().map(|skill| &skill.skill_id).collect();
    let mut needed = skills.iter().flat_map(|skill| &skill.dependencies);
    let dangling = needed.any(|id| !ids.contains(id));
    those([
        (
            unfit,
            SYNTACTIC,
            "A skill's parameters do not allow a constraint that the requester puts on them.",
        ),
        (
            refused,
            SYNTACTIC,
            "A skill's parameters do not allow a value in the requester's context.",
        ),
        (
            missing,
            SEMANTIC,
            "No skill matches one that the requester makes mandatory.",
        ),
        (
            dangling,
            SEMANTIC,
            "A skill depends on one that is not in the set.",
        ),
    ])
    .collect()
}

fn parameters(skill: &Skill) -> Option<&BTreeMap<String, Parameter>> {
    skill.parameters_schema.as_ref()?.0.as_ref()
}

fn fits(pattern: &str, id: &str) -> bool {
    let mut parts = pattern.split('*');
    let Some(rest) = parts.next().and_then(|first| id.strip_prefix(first)) else {
        return false;
    };
    let Some(last) = parts.next_back() else {
        return rest.is_empty();
    };
    let rest = parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1));
    rest.is_some_and(|rest| rest.ends_with(last))
}

//! A screening's result as a table.

use counterfoil_reputation::{Assessment, Basis, ScreeningAnswer, Shortlisted};
use itertools::Itertools;

use crate::{
    output::Tone,
    table::{self, Cell},
};

const PHASES: [&str; 5] = ["FIT*", "SECURITY*", "EARNED", "COST*", "SAFETY"];

pub fn assessment(assessment: Assessment) -> Cell {
    let tone = match assessment {
        Assessment::Favourable => Tone::Good,
        Assessment::TooLittleEvidence => Tone::Doubtful,
        Assessment::Unfavourable => Tone::Bad,
    };
    tone.cell(assessment)
}

pub fn print(answer: &ScreeningAnswer) {
    let (screening, asked) = (&answer.screening, &answer.request);
    let ranked = || (1..).zip(&screening.shortlist);
    table::list(ranked(), |row, (rank, agent)| {
        row.column("", rank)
            .column("AGENT", agent.names.label().unwrap_or(agent.did.clone()))
            .column("RECORD", assessment(agent.assessment))
            .column("CHANCE OF FAULT", agent.chance.percent())
            .column("GOOD FOR", &agent.exposure)
            .column("TOTAL", format!("{:.2}", agent.total));
        for (heading, phase) in PHASES.into_iter().zip(&agent.phases) {
            let value = match phase.basis {
                Basis::TooLittleEvidence => "-".into(),
                Basis::Ledger | Basis::OwnClaim => format!("{:.2}", phase.value),
            };
            row.column(heading, value);
        }
    });
    if screening.shortlist.is_empty() {
        say!("No agent meets the request.");
    } else {
        say!(
            Faint,
            "* The agent's own claim. From TOTAL on, more is better."
        );
    }
    for (rank, agent) in ranked() {
        let is_other = |name: &&String| {
            asked
                .capability
                .as_ref()
                .is_some_and(|it| !it.eq_ignore_ascii_case(name))
        };
        let offer = agent.capability.as_ref().filter(is_other);
        let offer = offer
            .map(|name| format!(", which offers {name}"))
            .unwrap_or_default();
        say!("{rank}. {}{offer}: {}", agent.did, agent.explanation);
    }
    let is_untried = |it: &Shortlisted| it.assessment == Assessment::TooLittleEvidence;
    if asked.stake.is_none() && screening.shortlist.iter().skip(1).any(is_untried) {
        say!(
            Faint,
            "With no --stake, agents with a good record come first. A newcomer can win a small stake."
        );
    }
    if !answer.suggestions.is_empty() {
        say!("Others offer: {}", answer.suggestions.join(", "));
    }
    for agent in &screening.excluded {
        let reasons = agent.reasons.iter().map(|it| &it.detail).join(" ");
        let name = agent
            .names
            .label()
            .map(|it| format!(" ({it})"))
            .unwrap_or_default();
        say!("Excluded {}{name}: {reasons}", agent.did);
    }
    let (listed, named) = (screening.shortlist.len(), screening.excluded.len());
    let (below, unnamed) = (
        screening.eligible.saturating_sub(listed),
        screening.excluded_count.saturating_sub(named),
    );
    let unshown = [
        (below, "below the shortlist"),
        (unnamed, "more excluded"),
        (screening.revoked_count, "revoked"),
        (screening.quarantined_count, "in quarantine"),
    ];
    for (count, why) in unshown.into_iter().filter(|(count, _)| *count > 0) {
        say!("Not shown: {count} {why}.");
    }
}

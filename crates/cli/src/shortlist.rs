//! A screening's result as a table.

use counterfoil_reputation::{Assessment, Basis, Screening};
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

/// `name` gives what to call each DID.
pub fn print<'a>(screening: &'a Screening, name: impl Fn(&'a str) -> &'a str) {
    table::list((1..).zip(&screening.shortlist), |row, (rank, agent)| {
        row.column("", rank)
            .column("AGENT", name(&agent.did))
            .column("TOTAL", format!("{:.2}", agent.total));
        for (heading, phase) in PHASES.into_iter().zip(&agent.phases) {
            let value = match phase.basis {
                Basis::TooLittleEvidence => "-".into(),
                Basis::Ledger | Basis::OwnClaim => format!("{:.2}", phase.value),
            };
            row.column(heading, value);
        }
        row.column("RECORD", assessment(agent.assessment));
    });
    if screening.shortlist.is_empty() {
        say!("No agent meets the request.");
    } else {
        say!(
            Faint,
            "* The agent's own claim. In each column, more is better."
        );
    }
    for agent in &screening.excluded {
        let reasons = agent.reasons.iter().map(|it| &it.detail).join(" ");
        say!("Excluded {}: {reasons}", name(&agent.did));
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

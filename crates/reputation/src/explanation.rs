//! A score in words. They follow from its figures alone, so they reveal nothing more.

use std::fmt;

use crate::score::{Assessment, Chance, Reason, ReasonCode as Code, Score};
use crate::stake::StakeBasis;
use crate::tally::Evidence;

/// `4% (between 1% and 30%)`
impl fmt::Display for Chance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [low, high] = [self.low, self.high].map(|it| (100.0 * it).round());
        write!(f, "{} (between {low}% and {high}%)", self.percent())
    }
}

impl Chance {
    /// The estimate. It never reads as certain.
    pub fn percent(&self) -> String {
        match (100.0 * self.estimate).round() {
            0.0 => "under 1%".into(),
            100.0 => "over 99%".into(),
            percent => format!("{percent}%"),
        }
    }
}

pub(crate) fn explained(score: Score) -> Score {
    Score {
        explanation: explanation(&score),
        reasons: reasons(&score.evidence, score.assessment),
        ..score
    }
}

fn counted(count: u64, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

fn explanation(score: &Score) -> String {
    let it = &score.evidence;
    let established = it.conceded + it.unanswered + it.upheld + it.equivocations;
    let disputed = it.open + it.contested + it.unfounded;
    let against = match (
        counted(established, "fault"),
        counted(disputed, "disputed fault"),
    ) {
        (faults, _) if disputed == 0 => faults,
        (_, disputes) if established == 0 => disputes,
        (faults, disputes) => format!("{faults} and {disputes}"),
    };
    let (has_faults, good) = (established + disputed > 0, counted(it.good, "good deal"));
    let balance = format!(
        "{:.1} in favour and {:.1} against",
        score.weight_for, score.weight_against
    );
    let mut sentences = vec![match score.assessment {
        Assessment::TooLittleEvidence if it.good == 0 && !has_faults => {
            "No outcome of a deal counts for it or against it.".into()
        }
        Assessment::TooLittleEvidence if !has_faults => {
            format!("It has {good} and no fault, which is too little to judge by.")
        }
        Assessment::TooLittleEvidence => {
            format!("It has {good} and {against}, which weigh too little to judge by.")
        }
        Assessment::Favourable if !has_faults => format!("It has {good} and no fault."),
        Assessment::Unfavourable if it.good == 0 => format!("It has {against} and no good deal."),
        _ => format!(
            "It has {good} and {against}, which weigh {balance}. A fault weighs as much as six good deals, and is remembered six times as long."
        ),
    }];
    let stake = &score.judged_at.stake;
    if it.too_small > 0 {
        let small = match it.too_small {
            1 => "1 good deal is".into(),
            count => format!("{count} good deals are"),
        };
        sentences.push(match score.judged_at.basis {
            StakeBasis::Fault => format!("{small} too small to offset a fault of {stake} or more."),
            _ => format!("{small} too small to vouch for {stake}, or with a party that is trusted only with less."),
        });
    }
    let big_enough = it.good - it.too_small;
    if score.assessment != Assessment::Favourable && big_enough as f64 > 4.0 * score.weight_for {
        let why =
            "Good deals count for less when they are old, or with the same few or distant parties.";
        sentences.push(why.into());
    }
    if it.own > 0 {
        let own = counted(it.own, "deal");
        sentences.push(format!(
            "Your side's own experience, of {own}, counts most."
        ));
    }
    if it.trusted > 0 {
        let trusted = counted(it.trusted, "deal");
        sentences.push(format!("Agents that you trust add {trusted}."));
    }
    sentences.join(" ")
}

fn reasons(evidence: &Evidence, assessment: Assessment) -> Vec<Reason> {
    let mut reasons = Vec::new();
    let mut add = |code, detail| reasons.push(Reason { code, detail });
    if assessment == Assessment::TooLittleEvidence {
        let detail =
            "There is too little recent evidence from trusted parties to judge this agent.";
        add(Code::TooLittleEvidence, detail.into());
    }
    if evidence.sources == 1 {
        let detail =
            "All reports that count for everyone trace back to one anchor or organisation.";
        add(Code::OneSource, detail.into());
    }
    let counted = [
        (
            evidence.equivocations,
            Code::Equivocation,
            "Deals in which it signed two conflicting acts",
        ),
        (
            evidence.conceded + evidence.unanswered + evidence.upheld,
            Code::EstablishedFaults,
            "Allegations conceded, left unanswered or upheld, which count in full",
        ),
        (
            evidence.open + evidence.contested,
            Code::DisputedAllegations,
            "Allegations open or contested, which count for less",
        ),
        (
            evidence.unfounded,
            Code::UnfoundedAllegations,
            "Allegations of its own that an arbiter dismissed",
        ),
        (evidence.good, Code::GoodDeals, "Deals that went well"),
        (
            evidence.ignored,
            Code::ReportsIgnored,
            "Reports ignored, as no independent anchor stands behind them",
        ),
    ];

    for (count, code, text) in counted {
        if count > 0 {
            add(code, format!("{text}: {count}."));
        }
    }
    reasons
}

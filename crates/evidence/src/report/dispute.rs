//! The dispute: who complained of what, the answer, the arbiter, the ruling and the exhibits.

use counterfoil_custody::{Appointment, Authority, ComplaintStatus, ComplaintView, DisputeView};
use counterfoil_statement::{Did, EntryIndex};

use super::keys::Change;
use crate::{
    replayed::ReplayedBundle,
    text::{capitalised, clock},
};

pub(super) struct Dispute {
    /// Where it stood at the cut-off.
    pub standing: String,
    /// The party that prevailed, if one did.
    pub prevailing: Option<String>,
    /// How the arbiter was appointed, and its DID.
    pub arbiter: Option<(&'static str, String)>,
    pub steps: Vec<Change>,
}

pub(super) fn of(bundle: &ReplayedBundle) -> Option<Dispute> {
    let dispute = DisputeView::of(&bundle.session)?;
    let ended = dispute.resolution.as_ref().filter(|_| !dispute.open);
    Some(Dispute {
        standing: standing(&dispute, bundle),
        prevailing: ended.and_then(|it| Some(it.prevailing.as_ref()?.to_string())),
        arbiter: dispute.arbiter.as_ref().map(|it| {
            let how = match it.appointment {
                Appointment::Terms => "named in the terms that both parties signed",
                Appointment::Referral => "accepted by both parties",
            };
            (how, it.did.to_string())
        }),
        steps: steps(bundle, &dispute),
    })
}

/// In short, where the dispute stood at the cut-off, if there was one.
pub(crate) fn in_short(bundle: &ReplayedBundle) -> Option<String> {
    let dispute = DisputeView::of(&bundle.session)?;
    Some(standing(&dispute, bundle))
}

fn standing(dispute: &DisputeView, bundle: &ReplayedBundle) -> String {
    let each = dispute.complaints.iter().map(|it| {
        let accuser = capitalised(&bundle.name(&it.by));
        format!(" {accuser}'s complaint {}.", status(it.status))
    });
    // The last resolution need not cover both complaints, so each one's own end is always given.
    let lead: String = match &dispute.resolution {
        _ if dispute.open => "Open.".into(),
        None => "Closed.".into(),
        Some(it) => {
            let (who, ending) = (decided(&it.by, bundle), ending(&it.prevailing, bundle));
            format!("{who} in entry {} that {ending}.", it.entry)
        }
    };
    lead + &each.collect::<String>()
}

fn decided(by: &Authority, bundle: &ReplayedBundle) -> String {
    match by {
        Authority::Arbiter(did) => format!("{} ruled", capitalised(&bundle.name(did))),
        Authority::Parties => "Both parties agreed".into(),
    }
}

fn ending(prevailing: &Option<Did>, bundle: &ReplayedBundle) -> String {
    let who = prevailing.as_ref().map(|did| bundle.name(did));
    format!("{} prevails", who.as_deref().unwrap_or("neither party"))
}

fn status(status: ComplaintStatus) -> &'static str {
    match status {
        ComplaintStatus::Open => "had no answer yet",
        ComplaintStatus::Contested => "was contested",
        ComplaintStatus::Unanswered => "had no answer when the time for one had passed",
        ComplaintStatus::Conceded => "was conceded",
        ComplaintStatus::Withdrawn => "was withdrawn",
        ComplaintStatus::Upheld => "was upheld",
        ComplaintStatus::Dismissed => "was dismissed",
        ComplaintStatus::Divided => "was ended by the arbiter, with neither party prevailing",
        ComplaintStatus::Settled => "was settled",
        ComplaintStatus::Lapsed => "lapsed, since the accused had signed nothing in the session",
        ComplaintStatus::Closed => {
            "was closed undecided, on the operator's notice and with no objection"
        }
    }
}

fn steps(bundle: &ReplayedBundle, dispute: &DisputeView) -> Vec<Change> {
    let name = |did| capitalised(&bundle.name(did));
    let mut said = Vec::new();
    for it in &dispute.complaints {
        said.push((it.entry, complaint(it, bundle)));
        let answer = it.answer.and_then(|index| bundle.entry(index));
        said.extend(answer.map(|it| (it.index, Change::of(bundle, &bundle.load(it)).sentence)));
    }
    let alone = "The other party had not agreed, so this does not count.";
    for it in &dispute.referrals {
        let (by, arbiter) = (name(&it.by), &it.arbiter);
        let sentence = format!("{by} proposed {arbiter} as arbiter. {alone}");
        said.push((it.entry, sentence));
    }
    for it in &dispute.proposals {
        let (by, ending) = (name(&it.by), ending(&it.prevailing, bundle));
        said.push((it.entry, format!("{by} proposed that {ending}. {alone}")));
    }
    said.extend(dispute.resolution.iter().map(|it| {
        let (who, ending) = (decided(&it.by, bundle), ending(&it.prevailing, bundle));
        (it.entry, format!("{who} that {ending}."))
    }));
    said.extend(dispute.closing.map(|it| {
        let sentence = format!("The operator gave notice that it would close the dispute at {}, unless a party objected.", clock(it.due_ms));
        (it.entry, sentence)
    }));
    said.sort_by_key(|(index, _)| *index);
    let step = |(index, sentence)| {
        Some(Change {
            index,
            arrived: clock(bundle.entry(index)?.ruling.time_ms),
            sentence,
            quotation: own_words(bundle, index),
        })
    };
    said.into_iter().filter_map(step).collect()
}

fn complaint(it: &ComplaintView, bundle: &ReplayedBundle) -> String {
    let mut sentence = format!(
        "{} complained of {}, on the ground \"{}\". The complaint {}.",
        capitalised(&bundle.name(&it.by)),
        bundle.name(&it.against),
        it.ground.to_string().replace('_', " "),
        status(it.status),
    );
    if let (ComplaintStatus::Open | ComplaintStatus::Unanswered, Some(by_ms)) =
        (it.status, it.answer_by_ms)
    {
        sentence += &format!(" An answer was due by {}.", clock(by_ms));
    }
    if let Some(lapses_ms) = it.lapses_ms {
        sentence += &format!(
            " The accused had signed nothing in the session, so it was to lapse at {}.",
            clock(lapses_ms)
        );
    }
    if it.doubtful {
        sentence += " Its message names no sender, and may be the other party's, only passed on.";
    }
    sentence
}

/// Whoever relays another's act can put any words in it, so those are not quoted.
pub(super) fn own_words(bundle: &ReplayedBundle, index: EntryIndex) -> Option<String> {
    let own = bundle
        .entry(index)
        .filter(|it| it.ruling.author.is_none() && !it.ruling.is_filed());
    bundle.load(own?).describe().quotation
}

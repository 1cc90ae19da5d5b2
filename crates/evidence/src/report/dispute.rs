//! The dispute: who complained of what, the answer, the arbiter, the ruling and the exhibits.

use std::collections::BTreeSet;

use counterfoil_custody::{Authority, ComplaintStatus, ComplaintView, DisputeView, Remedy};
use counterfoil_session::Line;
use counterfoil_statement::{Did, Entry, EntryIndex};

use super::keys::Change;
use crate::{
    narrative::Narrator,
    replayed::ReplayedBundle,
    text::{capitalised, clock, plain},
};

pub(super) struct Dispute {
    /// Where it stood at the cut-off.
    pub standing: String,
    /// The party that prevailed, if one did.
    pub prevailing: Option<Did>,
    /// What the ending orders, and what is to be done in its author's words.
    pub remedy: Option<(String, Option<String>)>,
    pub steps: Vec<Change>,
}

pub(super) fn of(bundle: &ReplayedBundle) -> Option<Dispute> {
    let dispute = DisputeView::of(&bundle.session)?;
    let ended = dispute.resolution.as_ref().filter(|_| !dispute.open);
    Some(Dispute {
        standing: standing(&dispute, bundle),
        prevailing: ended.and_then(|it| it.prevailing.clone()),
        remedy: ended
            .and_then(|it| it.remedy.as_ref())
            .map(|it| (remedy(it, bundle), it.action.clone())),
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

/// All that anyone said in the dispute, in order, each with what came of it.
fn steps(bundle: &ReplayedBundle, dispute: &DisputeView) -> Vec<Change> {
    let complaints = dispute.complaints.iter().map(|it| it.entry);
    let said = BTreeSet::from_iter(dispute.history.iter().copied().chain(complaints));
    let step = |index| {
        let logged = bundle.load(bundle.entry(index)?);
        let line = match logged.shared_kind() {
            // Its sequel gives the accused and the ground.
            "complaint" => Line::new("Complaint", "complained"),
            _ => logged.describe(),
        };
        let mut sentence = bundle.sentence(&logged.ruling, &line);
        sentence.extend(sequel(bundle, dispute, &logged).map(|it| format!(" {it}")));
        Some(Change {
            index,
            arrived: clock(logged.ruling.time_ms),
            sentence,
            quotation: own_words(bundle, index),
        })
    };
    said.into_iter().filter_map(step).collect()
}

fn sequel(bundle: &ReplayedBundle, dispute: &DisputeView, entry: &Entry) -> Option<String> {
    let index = entry.index;
    let found = |code| entry.ruling.findings.iter().any(|it| it.code == code);
    let referrals = dispute.referrals.iter().map(|it| it.entry);
    let mut unanswered = referrals.chain(dispute.proposals.iter().map(|it| it.entry));
    if let Some(it) = dispute.complaints.iter().find(|it| it.entry == index) {
        Some(complaint(it, bundle))
    } else if let Some(it) = dispute.resolution.as_ref().filter(|it| it.entry == index) {
        let (who, ending) = (decided(&it.by, bundle), ending(&it.prevailing, bundle));
        Some(format!("{who} thereby that {ending}."))
    } else if let Some(it) = dispute.closing.filter(|it| it.entry == index) {
        Some(format!(
            "It would close the dispute at {}.",
            clock(it.due_ms)
        ))
    } else if unanswered.any(|it| it == index) {
        Some("The other party had not agreed, so this does not count.".into())
    } else if found("RESOLUTION_PROPOSED") {
        Some("That was a proposal, and did not count by itself.".into())
    } else {
        found("DISPUTE_RESOLVED").then(|| "That ended the dispute as it then stood.".into())
    }
}

fn complaint(it: &ComplaintView, bundle: &ReplayedBundle) -> String {
    let mut sentence = format!(
        "This complaint against {}, on the ground \"{}\", {}.",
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

/// Such as `The Responder is to pay EUR 400.00.`
fn remedy(it: &Remedy, bundle: &ReplayedBundle) -> String {
    let duty = match (it.money(), &it.action) {
        (Some(money), Some(_)) => format!("pay {money} and to do as the remedy says"),
        (Some(money), None) => format!("pay {money}"),
        (None, _) => "do as the remedy says".into(),
    };
    let due = it.due_ms().map_or_else(|| plain(&it.due), clock);
    capitalised(&format!("{} is to {duty}, by {due}.", bundle.name(&it.by)))
}

/// Whoever relays another's act can put any words in it, so those are not quoted.
pub(super) fn own_words(bundle: &ReplayedBundle, index: EntryIndex) -> Option<String> {
    let own = bundle
        .entry(index)
        .filter(|it| it.ruling.author.is_none() && !it.ruling.is_filed());
    bundle.load(own?).describe().quotation
}

//! The dispute: who complained of what, the answer, the arbiter, the ruling and the exhibits.

use counterfoil_protocols::dispute::{
    Appointment, Authority, ComplaintView, DisputeView, Exhibit, Status, words,
};
use counterfoil_statement::{Did, EntryIndex};

use super::{cast::Cast, keys::Change};
use crate::text::{capitalised, clock, passage, plain};
use crate::{archive::Members, exhibits::member_name, replayed::ReplayedBundle};

pub(super) struct Dispute {
    /// Where it stood at the cut-off.
    pub standing: String,
    /// The party that prevailed, if one did.
    pub prevailing: Option<String>,
    /// How the arbiter was appointed, and its DID.
    pub arbiter: Option<(&'static str, String)>,
    pub steps: Vec<Change>,
    pub exhibits: Vec<File>,
}

pub(super) struct File {
    pub index: EntryIndex,
    pub by: String,
    pub name: String,
    pub purpose: Option<String>,
    pub bytes: u64,
    pub sha256: String,
    /// Its name in the bundle, if it is there.
    pub member: Option<String>,
    pub held: bool,
}

struct Teller<'a> {
    bundle: &'a ReplayedBundle,
    cast: &'a Cast<'a>,
}

pub(super) fn of(bundle: &ReplayedBundle, cast: &Cast<'_>, members: &Members) -> Option<Dispute> {
    let (dispute, teller) = (DisputeView::of(&bundle.session)?, Teller { bundle, cast });
    let ended = dispute.resolution.as_ref().filter(|_| !dispute.open);
    Some(Dispute {
        standing: standing(&dispute, cast),
        prevailing: ended.and_then(|it| Some(it.prevailing.as_ref()?.to_string())),
        arbiter: dispute.arbiter.as_ref().map(|it| {
            let how = match it.appointment {
                Appointment::Terms => "named in the terms that both parties signed",
                Appointment::Referral => "accepted by both parties",
            };
            (how, it.did.to_string())
        }),
        steps: teller.steps(&dispute),
        exhibits: (dispute.exhibits.iter())
            .map(|it| teller.file(it, members))
            .collect(),
    })
}

/// In short, where the dispute stood at the cut-off, if there was one.
pub(crate) fn in_short(bundle: &ReplayedBundle) -> Option<String> {
    let dispute = DisputeView::of(&bundle.session)?;
    Some(standing(&dispute, &Cast::new(bundle)))
}

fn standing(dispute: &DisputeView, cast: &Cast<'_>) -> String {
    let each = dispute.complaints.iter().map(|it| {
        let accuser = capitalised(&cast.name(&it.by));
        format!(" {accuser}'s complaint {}.", status(it.status))
    });
    // The last resolution need not cover both complaints, so each one's own end is always given.
    let lead: String = match &dispute.resolution {
        _ if dispute.open => "Open.".into(),
        None => "Closed.".into(),
        Some(it) => {
            let (who, ending) = (decided(&it.by, cast), ending(&it.prevailing, cast));
            format!("{who} in entry {} that {ending}.", it.entry)
        }
    };
    lead + &each.collect::<String>()
}

fn decided(by: &Authority, cast: &Cast<'_>) -> String {
    match by {
        Authority::Arbiter(did) => format!("{} ruled", capitalised(&cast.name(did))),
        Authority::Parties => "Both parties agreed".into(),
    }
}

fn ending(prevailing: &Option<Did>, cast: &Cast<'_>) -> String {
    let who = prevailing.as_ref().map(|did| cast.name(did));
    format!("{} prevails", who.as_deref().unwrap_or("neither party"))
}

fn status(status: Status) -> &'static str {
    match status {
        Status::Open => "had no answer yet",
        Status::Contested => "was contested",
        Status::Unanswered => "had no answer when the time for one had passed",
        Status::Conceded => "was conceded",
        Status::Withdrawn => "was withdrawn",
        Status::Upheld => "was upheld",
        Status::Dismissed => "was dismissed",
        Status::Divided => "was ended by the arbiter, with neither party prevailing",
        Status::Settled => "was settled",
    }
}

impl Teller<'_> {
    fn steps(&self, dispute: &DisputeView) -> Vec<Change> {
        let name = |did| capitalised(&self.cast.name(did));
        let mut said = Vec::new();
        for it in &dispute.complaints {
            said.push((it.entry, self.complaint(it)));
            let answer = it.answer.and_then(|index| self.bundle.entry(index));
            said.extend(answer.map(|logged| {
                let deed = super::timeline::deed(self.cast, logged);
                (logged.entry.index, capitalised(&deed) + ".")
            }));
        }
        let alone = "The other party had not agreed, so this does not count.";
        for it in &dispute.referrals {
            let (by, arbiter) = (name(&it.by), &it.arbiter);
            let sentence = format!("{by} proposed {arbiter} as arbiter. {alone}");
            said.push((it.entry, sentence));
        }
        for it in &dispute.proposals {
            let (by, ending) = (name(&it.by), ending(&it.prevailing, self.cast));
            said.push((it.entry, format!("{by} proposed that {ending}. {alone}")));
        }
        said.extend(dispute.resolution.iter().map(|it| {
            let (who, ending) = (
                decided(&it.by, self.cast),
                ending(&it.prevailing, self.cast),
            );
            (it.entry, format!("{who} that {ending}."))
        }));
        said.sort_by_key(|(index, _)| *index);
        let step = |(index, sentence)| {
            Some(Change {
                index,
                arrived: clock(self.bundle.entry(index)?.entry.ruling.time_ms),
                sentence,
                ground: self.words(index),
            })
        };
        said.into_iter().filter_map(step).collect()
    }

    fn complaint(&self, it: &ComplaintView) -> String {
        let mut sentence = format!(
            "{} complained of {}, on the ground \"{}\". The complaint {}.",
            capitalised(&self.cast.name(&it.by)),
            self.cast.name(&it.against),
            it.ground.to_string().replace('_', " "),
            status(it.status),
        );
        if let (Status::Open | Status::Unanswered, Some(by_ms)) = (it.status, it.answer_by_ms) {
            sentence += &format!(" An answer was due by {}.", clock(by_ms));
        }
        if it.doubtful {
            sentence +=
                " Its message names no sender, and may be the other party's, only passed on.";
        }
        sentence
    }

    /// Whoever relays another's act can put any words in it, so those are not quoted.
    fn words(&self, index: EntryIndex) -> Option<String> {
        let logged = self.bundle.entry(index)?;
        let own = logged.entry.ruling.author.is_none();
        passage(&words(logged.message()).filter(|_| own)?.into())
    }

    fn file(&self, exhibit: &Exhibit, members: &Members) -> File {
        File {
            index: exhibit.entry,
            by: self.cast.title(&exhibit.by),
            name: plain(&exhibit.name),
            purpose: self.words(exhibit.entry),
            bytes: exhibit.bytes,
            sha256: exhibit.sha256.to_string(),
            member: Some(member_name(exhibit)).filter(|name| members.contains_key(name)),
            held: exhibit.held.is_some(),
        }
    }
}

//! A dispute as people read it.

use std::collections::BTreeMap;

use anyhow::Result;
use counterfoil_client::{Did, EntryView};
use counterfoil_custody::{Appointment, Authority, ComplaintStatus, DisputeView, Remedy};
use counterfoil_statement::EntryIndex;
use itertools::Itertools;
use serde::Deserialize;

use super::args::SessionArgs;
use crate::{exit::Exit, output, timeline::time};

pub(super) async fn run(at: &SessionArgs, json: bool) -> Result<Exit> {
    let (client, session) = at.find().await?;
    let dispute = session
        .dispute
        .ok_or_else(|| refusal!("nobody has complained in this session"))?;
    if json {
        output::json(&dispute);
        return Ok(Exit::Done);
    }
    let mut entries = BTreeMap::new();
    let keep = |it: EntryView| {
        if dispute.history.binary_search(&it.index).is_ok() {
            entries.insert(it.index, it);
        }
    };
    match client.each_entry(session.key, keep).await {
        // A grant of the record alone shows where the dispute stands, without its texts.
        Err(error) if error.code() == Some("OUT_OF_SCOPE") => {}
        read => read?,
    }
    print_status(&dispute);
    let mut steps = standing(&dispute);
    for (index, it) in &entries {
        let heading = format!("{} of {}", it.description.noun.to_lowercase(), it.author);
        steps.entry(*index).or_insert_with(|| vec![heading]);
    }
    for (index, lines) in steps {
        say!();
        say!(Strong, "Entry {index}: {}", lines[0]);
        entries.get(&index).into_iter().for_each(print_words);
        lines[1..].iter().for_each(|line| say!("  {line}"));
    }
    Ok(Exit::Done)
}

fn print_status(dispute: &DisputeView) {
    if dispute.open {
        say!("The dispute is open, and the session is on hold.");
    } else {
        say!("The dispute is closed.");
    }
    if let Some(arbiter) = &dispute.arbiter {
        let how = match arbiter.appointment {
            Appointment::Terms => "named in the signed terms",
            Appointment::Referral => "accepted by both parties",
        };
        say!("The arbiter is {}, {how}.", arbiter.did);
    }
}

fn print_words(entry: &EntryView) {
    for line in entry.description.quotation.iter().flat_map(|it| it.lines()) {
        say!("  > {line}");
    }
    if let Ok(remedy) = Remedy::deserialize(&entry.message["remedy"]) {
        let owed = remedy.money().map(|it| format!("pay {it}")).into_iter();
        let owed = owed.chain(remedy.action.iter().map(|it| format!("do this: {it:?}")));
        let due = remedy.due_ms().map_or(remedy.due.clone(), time);
        say!(
            "  remedy: by {due}, {} is to {}",
            remedy.by,
            owed.format(" and ")
        );
    }
    if let Some(officer) = &entry.officer {
        say!(
            "  signed by its authorised officer {:?}, {}",
            officer.name,
            entry.signer
        );
    }
}

/// For each entry that still stands, its heading and then what has become of it.
fn standing(dispute: &DisputeView) -> BTreeMap<EntryIndex, Vec<String>> {
    let mut steps = BTreeMap::<_, Vec<_>>::new();
    let mut tell = |index: EntryIndex, line: String| steps.entry(index).or_default().push(line);
    let ending = |prevailing: &Option<Did>| match prevailing {
        Some(did) => format!("{did} prevails"),
        None => "neither party prevails".into(),
    };
    for it in &dispute.complaints {
        tell(
            it.entry,
            format!("complaint ({}), {}", it.ground, it.status),
        );
        tell(it.entry, format!("by {} at {}", it.by, time(it.time_ms)));
        tell(it.entry, format!("against {}", it.against));
        if let (ComplaintStatus::Open, Some(by_ms)) = (it.status, it.answer_by_ms) {
            tell(it.entry, format!("to be answered by {}", time(by_ms)));
        }
        if let Some(lapses) = it.lapses_ms.map(time) {
            tell(
                it.entry,
                format!("lapses at {lapses}, since the accused has signed nothing here"),
            );
        }
        if it.doubtful {
            let doubt = "Its message names no sender, and may be the other party's. Whoever complains can say so with `dispute open`.";
            tell(it.entry, doubt.into());
        }
        if let Some(answer) = it.answer {
            tell(answer, format!("answer of {}", it.against));
        }
    }
    for it in &dispute.exhibits {
        let held = it.held.map_or("not uploaded", |_| "held by the ledger");
        let size = output::count(it.bytes, "byte", "bytes");
        tell(it.entry, format!("exhibit {:?} of {}", it.name, it.by));
        tell(it.entry, format!("{size}, SHA-256 {}, {held}", it.sha256));
    }
    for it in &dispute.referrals {
        tell(
            it.entry,
            format!("{} proposes the arbiter {}", it.by, it.arbiter),
        );
    }
    for it in &dispute.proposals {
        tell(
            it.entry,
            format!("{} proposes that {}", it.by, ending(&it.prevailing)),
        );
    }
    if let Some(it) = dispute.closing {
        tell(
            it.entry,
            format!("the operator will close the dispute at {}", time(it.due_ms)),
        );
        tell(
            it.entry,
            "Either party can keep it open with `dispute object`.".into(),
        );
    }
    if let Some(it) = &dispute.resolution {
        let by = match &it.by {
            Authority::Arbiter(did) => format!("the arbiter {did} rules"),
            Authority::Parties => "both parties agree".into(),
        };
        tell(it.entry, format!("{by} that {}", ending(&it.prevailing)));
    }
    steps
}

//! A dispute as people read it.

use std::collections::HashMap;

use anyhow::Result;
use counterfoil_client::{Did, EntryView};
use counterfoil_custody::{Appointment, Authority, ComplaintStatus, DisputeView};
use counterfoil_statement::EntryIndex;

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
    let mut quotations = HashMap::new();
    let steps = steps(&dispute);
    let keep = |it: EntryView| {
        quotations.extend(
            steps
                .contains(&it.index)
                .then_some(it.index)
                .zip(it.description.quotation),
        )
    };
    match client.each_entry(session.key, keep).await {
        // A grant of the record alone shows where the dispute stands, without its texts.
        Err(error) if error.code() == Some("OUT_OF_SCOPE") => {}
        read => read?,
    }
    print(&dispute, &quotations);
    Ok(Exit::Done)
}

/// The entries that [`print`] tells of.
fn steps(dispute: &DisputeView) -> Vec<EntryIndex> {
    let complaints = dispute
        .complaints
        .iter()
        .flat_map(|it| it.answer.into_iter().chain([it.entry]));
    complaints
        .chain(dispute.exhibits.iter().map(|it| it.entry))
        .chain(dispute.referrals.iter().map(|it| it.entry))
        .chain(dispute.proposals.iter().map(|it| it.entry))
        .chain(dispute.resolution.iter().map(|it| it.entry))
        .collect()
}

fn print(dispute: &DisputeView, quotations: &HashMap<EntryIndex, String>) {
    let item = |index: EntryIndex, heading: String| {
        say!();
        say!(Strong, "Entry {index}: {heading}");
        for line in quotations.get(&index).into_iter().flat_map(|it| it.lines()) {
            say!("  > {line}");
        }
    };
    let ending = |prevailing: &Option<Did>| match prevailing {
        Some(did) => format!("{did} prevails"),
        None => "neither party prevails".into(),
    };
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
    for it in &dispute.complaints {
        let heading = format!("complaint ({}), {}", it.ground, it.status);
        item(it.entry, heading);
        say!("  by {} at {}", it.by, time(it.time_ms));
        say!("  against {}", it.against);
        if let (ComplaintStatus::Open, Some(by_ms)) = (it.status, it.answer_by_ms) {
            say!("  to be answered by {}", time(by_ms));
        }
        if let Some(lapses_ms) = it.lapses_ms {
            say!(
                "  lapses at {}, since the accused has signed nothing here",
                time(lapses_ms)
            );
        }
        if it.doubtful {
            let doubt = "  Its message names no sender, and may be the other party's. Whoever complains can say so with `dispute open`.";
            say!(Doubtful, "{doubt}");
        }
        if let Some(answer) = it.answer {
            item(answer, format!("answer of {}", it.against));
        }
    }
    for it in &dispute.exhibits {
        item(it.entry, format!("exhibit {:?} of {}", it.name, it.by));
        let held = it.held.map_or("not uploaded", |_| "held by the ledger");
        let size = output::count(it.bytes, "byte", "bytes");
        say!("  {size}, SHA-256 {}, {held}", it.sha256);
    }
    for it in &dispute.referrals {
        let heading = format!("{} proposes the arbiter {}", it.by, it.arbiter);
        item(it.entry, heading);
    }
    for it in &dispute.proposals {
        let heading = format!("{} proposes that {}", it.by, ending(&it.prevailing));
        item(it.entry, heading);
    }
    if let Some(it) = dispute.closing {
        let heading = format!("the operator will close the dispute at {}", time(it.due_ms));
        item(it.entry, heading);
        say!(
            Doubtful,
            "  Either party can keep it open with `dispute object`."
        );
    }
    if let Some(it) = &dispute.resolution {
        let by = match &it.by {
            Authority::Arbiter(did) => format!("the arbiter {did} rules"),
            Authority::Parties => "both parties agree".into(),
        };
        item(it.entry, format!("{by} that {}", ending(&it.prevailing)));
    }
}

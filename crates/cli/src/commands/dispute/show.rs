//! A dispute as people read it.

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
    let entries = match client.entries(session.key).await {
        // A grant of the record alone shows where the dispute stands, without its texts.
        Err(error) if error.code() == Some("OUT_OF_SCOPE") => Vec::new(),
        entries => entries?,
    };
    print(&dispute, &entries);
    Ok(Exit::Done)
}

fn print(dispute: &DisputeView, entries: &[EntryView]) {
    let item = |index: EntryIndex, heading: String| {
        say!();
        say!(Strong, "Entry {index}: {heading}");
        let entry = entries.iter().find(|it| it.index == index);
        let words = entry.and_then(|it| it.description.quotation.as_deref());
        for line in words.unwrap_or_default().lines() {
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

//! A session, its entries and its deal as tables. The words about the deal are the ledger's own.

use counterfoil_client::{Did, EntryView, SessionView, Verdict, Voice};
use counterfoil_session::{Actor, brief};
use counterfoil_statement::{Attribution, Effect};
use itertools::Itertools;

use crate::{
    output::Tone,
    table::{self, Cell, Table, or_dash},
};

/// Characters of a message's detail in its column. A longer one gets a line, so as to widen no other row.
const DETAIL: usize = 32;

/// To the second, in UTC.
pub fn time(time_ms: i64) -> String {
    counterfoil_session::time::format_ms(time_ms - time_ms.rem_euclid(1000))
}

/// The state, and whatever should make a reader slow to rely on it.
pub fn state(session: &SessionView) -> String {
    let (recorded, status) = (session.state.as_str(), &session.description.status);
    let in_dispute = session.dispute.as_ref().is_some_and(|it| it.open);
    let notes = [
        (&*format!("recorded as {recorded}"), status.is_some()),
        ("provisional", session.provisional),
        ("contested", session.contested),
        ("in dispute", in_dispute),
        ("one party unheard", !session.unheard.is_empty()),
    ];
    let notes = notes.iter().filter(|it| it.1).map(|it| it.0).join(", ");
    let name = status.as_deref().unwrap_or(recorded);
    match notes.is_empty() {
        true => name.into(),
        false => format!("{name} ({notes})"),
    }
}

pub fn print_session(session: &SessionView) {
    let [initiator, responder] = &session.description.roles;
    let mut table = Table::default();
    table
        .field("Session", session.key)
        .field("Protocol", session.protocol)
        .field("Id", &session.parties.id)
        .field(initiator, &session.parties.initiator);
    let lists: [(&str, &[Did]); 4] = [
        (responder, session.parties.responder.as_slice()),
        ("Unheard", &session.unheard),
        ("Objects", &session.objectors),
        ("Equivocated", &session.equivocators),
    ];
    for (name, dids) in lists {
        for did in dids {
            table.field(name, did);
        }
    }
    table.field("State", state(session));
    if let Some(key) = session.superseded_by {
        table.field("Goes on as", key);
    }
    for it in &session.waiting {
        table.field(
            "Waiting",
            format!(
                "entry {} of {}, until {}",
                it.entry,
                it.signer,
                time(it.until_ms)
            ),
        );
    }
    for hold in &session.holds {
        table.field("On hold", format!("entry {}: {}", hold.entry, hold.ground));
    }
    if let Some(request) = &session.erasure_request {
        let stands = match request.objection {
            Some(objection) => format!("objected to in entry {}", objection.entry),
            None if request.suspended => "suspended until a new notice".into(),
            None => format!("due at {}", time(request.due_ms)),
        };
        let asked = format!("asked for in entry {}, {stands}", request.entry);
        table.field("Erasure", asked);
    }
    if let Some(notice) = session.retention_notice {
        table.field(
            "Retention",
            format!(
                "ends at {}, by the notice in entry {}",
                time(notice.due_ms),
                notice.entry
            ),
        );
    }
    table.findings(&session.findings);
    table.print();
}

/// No more of an entry than [`print_entries`] shows.
pub fn outline(mut entry: EntryView) -> EntryView {
    (entry.message, entry.statement) = Default::default();
    let line = &mut entry.description;
    line.quotation = line.quotation.as_deref().map(brief);
    entry
}

/// `sides` are what to call the initiator and the responder.
pub fn print_entries(session: &SessionView, entries: &[EntryView], sides: [&str; 2]) {
    let name = |did: &Did| {
        let side = session.parties.parties().position(|party| party == did);
        let arbiter = session.dispute.as_ref().and_then(|it| it.arbiter.as_ref());
        match side {
            Some(side) => sides[side].to_owned(),
            None if arbiter.is_some_and(|it| it.did == *did) => "the arbiter".into(),
            None => did.to_string(),
        }
    };
    table::list(entries, |row, entry| {
        let line = &entry.description;
        let detail = match (line.detail.clone(), line.object.as_ref().map(name)) {
            (Some(detail), Some(object)) => Some(format!("{detail} {object}")),
            (detail, object) => detail.or(object),
        };
        let signer = match &entry.officer {
            Some(officer) => format!("{:?}", officer.name),
            None => name(&entry.signer),
        };
        let (detail, long_detail) = match detail {
            Some(long) if long.chars().count() > DETAIL => (None, Some(long)),
            detail => (detail, None),
        };
        let from = match line.actor {
            // It names no sender, and its depositor has not said that it is its own.
            _ if entry.findings.iter().any(|it| it.code == "ONLY_FILED") => "-".into(),
            Actor::Author => name(&entry.author),
            Actor::Depositor => name(&entry.signer),
            Actor::Ledger => "the ledger".into(),
        };
        row.column("ENTRY", entry.index)
            .column("ARRIVED", time(entry.time_ms))
            .column("FROM", from)
            .column("MESSAGE", &line.noun)
            .column("DETAIL", detail.unwrap_or_default())
            .column("STATE", or_dash(entry.state.as_ref()))
            .column("EVIDENCE", evidence(entry, session, entries, &signer));
        let quotation = line.quotation.as_ref().map(|it| format!("> {}", brief(it)));
        for text in long_detail.into_iter().chain(quotation) {
            row.remark(text);
        }
        row.findings(&entry.findings);
    });
}

/// `entries` are all that are shown, among which a later one may have taken this one up.
fn evidence(
    entry: &EntryView,
    session: &SessionView,
    entries: &[EntryView],
    depositor: &str,
) -> Cell {
    let now_ms = jiff::Timestamp::now().as_millisecond();
    let still_waits = session
        .waiting
        .iter()
        .any(|it| it.entry == entry.index && now_ms < it.until_ms);
    let verb = if entry.voice == Some(Voice::Filed) {
        "filed"
    } else {
        "deposited"
    };
    let is_party = |did| session.parties.parties().any(|party| party == did);
    let later = || entries.iter().find(|it| it.taken_up == Some(entry.index));
    let (tone, text) = match (entry.verdict, entry.effect, entry.refers, entry.attribution) {
        _ if entry.waiting => match later() {
            Some(later) => (
                Tone::Faint,
                format!("early, taken up in entry {}", later.index),
            ),
            None if still_waits => (Tone::Doubtful, format!("waiting, {verb} by {depositor}")),
            None => (
                Tone::Bad,
                format!("early and never taken up, {verb} by {depositor}"),
            ),
        },
        (Verdict::Refused, ..) => (Tone::Bad, format!("refused, {verb} by {depositor}")),
        _ if entry.voice == Some(Voice::Refused) => (
            Tone::Doubtful,
            format!("sent and refused, says {depositor}"),
        ),
        (.., Attribution::Asserted) if entry.voice == Some(Voice::Filed) => {
            (Tone::Doubtful, format!("only filed by {depositor}"))
        }
        (_, Effect::Corroborates, Some(first), _) => (
            Tone::Good,
            format!("{depositor} corroborates entry {first}"),
        ),
        _ if entry.signer != entry.author && !is_party(&entry.signer) => {
            (Tone::Good, format!("signed by the officer {depositor}"))
        }
        (.., Attribution::Asserted) => (Tone::Doubtful, format!("only asserted by {depositor}")),
        _ if entry.signer == entry.author && entry.voice != Some(Voice::Filed) => {
            (Tone::Good, "signed".into())
        }
        _ => (Tone::Good, format!("signed, {verb} by {depositor}")),
    };
    match entry.taken_up {
        Some(early) => tone.cell(format!("{text} (from entry {early})")),
        None => tone.cell(text),
    }
}

/// Only a session that was read by its key has the record's hash.
pub fn print_deal(session: &SessionView) {
    let (deal, mut table) = (&session.description, Table::default());
    if let Some(title) = &deal.title {
        table.field("Subject", &title.text);
    }
    table.field("Outcome", &deal.outcome);
    if let Some(it) = &deal.price {
        table.field(&it.label, &it.price.text);
    }
    for fact in &deal.references {
        table.field(&fact.label, &fact.text);
    }
    for caution in &deal.cautions {
        table.field("Caution", Tone::Doubtful.cell(caution));
    }
    if let Some(agreed) = &session.agreed {
        if let Some(hash) = &agreed.record_hash {
            table.field("Record hash", hash);
        }
        for did in &session.unheard {
            let doubt = format!("{did} has deposited nothing in this session");
            table.field("Unheard", Tone::Doubtful.cell(doubt));
        }
    }
    table.print();
}

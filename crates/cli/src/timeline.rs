//! A session, its entries and its deal as tables. The words about the deal are the ledger's own.

use counterfoil_client::{Did, EntryView, SessionView, Verdict};
use counterfoil_session::{Actor, brief};
use counterfoil_statement::{Attribution, Effect};

use crate::{
    output::Tone,
    receipts::remark,
    table::{Cell, Table, cell},
};

/// Characters of a message's detail in its column. A longer one gets a line, so as to widen no other row.
const DETAIL: usize = 32;

/// To the second, in UTC.
pub fn time(time_ms: i64) -> String {
    counterfoil_session::time::format_ms(time_ms - time_ms.rem_euclid(1000))
}

/// The state, and whatever should make a reader slow to rely on it.
pub fn state(session: &SessionView) -> String {
    let (recorded, status) = (
        session.state.as_str(),
        session.description.status.as_deref(),
    );
    let notes = [
        (&*format!("recorded as {recorded}"), status.is_some()),
        ("provisional", session.provisional),
        ("contested", session.contested),
        (
            "in dispute",
            session.dispute.as_ref().is_some_and(|it| it.open),
        ),
        ("one party unheard", !session.unheard.is_empty()),
    ];
    let notes = Vec::from_iter(
        notes
            .iter()
            .filter(|(_, holds)| *holds)
            .map(|(note, _)| *note),
    );
    let name = status.unwrap_or(recorded);
    match notes.is_empty() {
        true => name.into(),
        false => format!("{name} ({})", notes.join(", ")),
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
    for hold in &session.holds {
        table.field("On hold", format!("entry {}: {}", hold.entry, hold.ground));
    }
    if let Some(request) = &session.erasure_request {
        let stands = match request.objection {
            Some(objection) => format!("objected to in entry {}", objection.entry),
            None => format!("due at {}", time(request.due_ms)),
        };
        table.field(
            "Erasure",
            format!("asked for in entry {}, {stands}", request.entry),
        );
    }
    for finding in &session.findings {
        table.row(remark(finding));
    }
    table.print();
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
    let headings = [
        "ENTRY", "ARRIVED", "FROM", "MESSAGE", "DETAIL", "STATE", "EVIDENCE",
    ];
    let mut table = Table::new(&headings);
    for entry in entries {
        let line = &entry.description;
        let (detail, long_detail) = match line.detail.clone() {
            Some(long) if long.chars().count() > DETAIL => (None, Some(long)),
            detail => (detail, None),
        };
        table.row([
            cell(entry.index),
            cell(time(entry.time_ms)),
            cell(match line.actor {
                Actor::Author => name(&entry.author),
                Actor::Depositor => name(&entry.signer),
                Actor::Ledger => "the ledger".into(),
            }),
            cell(&line.noun),
            cell(
                detail
                    .or(line.object.as_ref().map(name))
                    .unwrap_or_default(),
            ),
            cell(entry.state.as_deref().unwrap_or("-")),
            evidence(entry, &name(&entry.signer)),
        ]);
        let quotation = line
            .quotation
            .iter()
            .map(|words| format!("> {}", brief(words)));
        for text in long_detail.into_iter().chain(quotation) {
            table.row([cell(""), cell(text)]);
        }
        for finding in &entry.findings {
            table.row(remark(finding));
        }
    }
    table.print();
}

fn evidence(entry: &EntryView, depositor: &str) -> Cell {
    match (entry.verdict, entry.effect, entry.refers, entry.attribution) {
        (Verdict::Refused, ..) => Tone::Bad.cell(format!("refused, deposited by {depositor}")),
        (_, Effect::Corroborates, Some(first), _) => {
            Tone::Good.cell(format!("{depositor} corroborates entry {first}"))
        }
        (.., Attribution::Asserted) => Tone::Doubtful.cell(format!("only asserted by {depositor}")),
        _ if entry.signer == entry.author => Tone::Good.cell("signed"),
        _ => Tone::Good.cell(format!("signed, deposited by {depositor}")),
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
    if let Some(agreed) = &session.agreed {
        if let Some(hash) = &agreed.record_hash {
            table.field("Record hash", hash);
        }
        for did in &session.unheard {
            let doubt = format!("{did} has deposited nothing in this session");
            table.row([Tone::Faint.cell("Unheard"), Tone::Doubtful.cell(doubt)]);
        }
    }
    table.print();
}

//! What happened, an entry at a time, in the order of arrival.

use std::{borrow::Cow, collections::HashMap};

use counterfoil_session::Line;
use counterfoil_statement::{
    Attribution, Digest, Effect, Entry, EntryIndex, Finding, Protocol, Voice,
};

use crate::{
    Logged,
    narrative::Narrator,
    replayed::ReplayedBundle,
    text::{EXCERPT, Rows, clock, plain},
};

/// Twice the skew that a ledger allows. A longer wait between signing and arrival is worth a remark.
const PROMPT_SECONDS: i64 = 600;

pub(super) struct Event<'a> {
    pub index: EntryIndex,
    pub arrived: String,
    pub noun: String,
    pub depositor: String,
    pub sentence: String,
    /// What its author wrote in prose.
    pub quotation: Option<String>,
    pub remarks: Vec<String>,
    pub findings: &'a [Finding],
    /// A class of the style sheet, and a word for the reader.
    pub mark: (&'static str, &'static str),
    /// Its author signed inside the message, and another deposited it.
    pub partly_signed: bool,
    /// Its `message` is what a token holds.
    pub is_decoded: bool,
    /// For the appendix. Empty where that would only repeat another entry or the ledger's own note.
    pub message: Rows,
}

pub(super) struct Timeline<'a> {
    bundle: &'a ReplayedBundle,
    /// The entry of each offer that stands, by the hash of what an acceptance calls it.
    offers: HashMap<Digest, EntryIndex>,
}

impl<'a> Timeline<'a> {
    pub fn of(bundle: &'a ReplayedBundle) -> Self {
        // Newest first, so that of two offers with one id the older is kept.
        let offers = bundle.standing().rev().filter_map(|(said, entry)| {
            let id = bundle.load(entry).describe().offer_id?;
            Some((Digest::of_bytes(id.as_bytes()), said.entry))
        });
        Self {
            bundle,
            offers: offers.collect(),
        }
    }

    /// The session, attempts on it that were filed elsewhere, and changes of trust while it ran.
    pub fn events(&self) -> impl Iterator<Item = Event<'a>> {
        let bundle = self.bundle;
        let opened = bundle.in_session().next().map(|first| first.index);
        bundle.entries.iter().filter_map(move |entry| {
            let logged = bundle.load(entry);
            let is_addressed = match logged.statement() {
                None if bundle.scope.is_confidential(entry) => true,
                statement => bundle.scope.is_addressed(statement?),
            };
            (is_addressed || Some(entry.index) >= opened)
                .then(|| event(bundle, &self.offers, entry, &logged))
        })
    }
}

fn event<'a>(
    bundle: &ReplayedBundle,
    offers: &HashMap<Digest, EntryIndex>,
    entry: &'a Entry,
    logged: &Logged,
) -> Event<'a> {
    let ruling = &entry.ruling;
    let line = match logged.parsed {
        Some(_) => logged.describe(),
        None => Line::withheld(),
    };
    let (depositor, principal) = (bundle.name(&ruling.signer), bundle.principal(ruling));
    let asserted = ruling.attribution == Attribution::Asserted;
    let is_copy = ruling.effect == Effect::Corroborates;
    let (taken_up, sentence) = (
        bundle.take_up_of(entry.index),
        bundle.sentence(ruling, &line),
    );
    let mut testimony = bundle.session.testimony.iter();
    let said = testimony.find(|said| said.entry == entry.index);
    let mark = match said {
        _ if taken_up.is_some() => ("minor", "Early"),
        _ if !ruling.accepted() => ("refused", "Refused"),
        _ if ruling.voice == Some(Voice::Refused) => ("refused", "Sent and refused"),
        _ if is_copy => ("minor", "Copy"),
        _ if principal.is_some() => ("signed", "By an officer"),
        _ if ruling.protocol == Protocol::Ledger && ruling.kind.ends_with("_erasure") => {
            ("signed", "Signed")
        }
        _ if ruling.protocol == Protocol::Ledger => ("minor", "Ledger"),
        Some(said) if asserted && said.is_signed() => ("signed", "Signed later"),
        None if asserted && logged.parsed.is_some() => ("refused", "Set aside"),
        _ if asserted && ruling.is_filed() => ("asserted", "Only filed"),
        _ if asserted => ("asserted", "Asserted"),
        _ => ("signed", "Signed"),
    };
    let in_full = ruling.protocol != Protocol::Ledger
        && taken_up.is_none()
        && !(is_copy && ruling.findings.is_empty());
    let accepted = line
        .accepts
        .and_then(|id| offers.get(&Digest::of_bytes(id.as_bytes())));
    let mut remarks =
        Vec::from_iter(accepted.map(|offer| format!("It is the offer of entry {offer}.")));
    remarks.extend(line.dated.map(|it| format!("Dated {}.", plain(&it))));
    remarks.retain(|_| !is_copy);
    remarks.extend(taken_up.map(|by| {
        format!("It came before a message that it follows, and was taken up in entry {by}.")
    }));
    remarks.extend(remarks_on_deposit(bundle, logged, &depositor));
    Event {
        index: entry.index,
        arrived: clock(ruling.time_ms),
        noun: line.noun,
        sentence,
        quotation: line.quotation.filter(|_| !is_copy && taken_up.is_none()),
        remarks,
        findings: if taken_up.is_some() {
            &[]
        } else {
            &ruling.findings
        },
        depositor,
        mark,
        partly_signed: !asserted
            && principal.is_none()
            && (ruling.author.is_some() || ruling.is_filed()),
        is_decoded: line.decoded.is_some(),
        message: (logged.statement().filter(|_| in_full)).map_or_else(Rows::default, |it| {
            let shown = line.decoded.map_or_else(|| it.exact_message(), Cow::Owned);
            Rows::of(&shown, EXCERPT, EXCERPT)
        }),
    }
}

fn remarks_on_deposit(bundle: &ReplayedBundle, logged: &Logged, depositor: &str) -> Vec<String> {
    let (entry, ruling, mut remarks) = (&logged.entry, &logged.ruling, Vec::new());
    if ruling.author.is_some()
        && bundle.principal(ruling).is_none()
        && ruling.attribution == Attribution::Signed
        && ruling.effect == Effect::Applies
    {
        remarks.push(format!("Deposited by {depositor}."));
    }
    if let Some(early) = ruling.taken_up {
        remarks.push(format!("It had been waiting since entry {early}."));
    } else if let Some(statement) = logged.statement() {
        if statement.iat().abs_diff(ruling.time_ms / 1000) > PROMPT_SECONDS as u64 {
            let signed = clock(statement.iat().saturating_mul(1000));
            remarks.push(format!(
                "Signed for deposit at {signed}, which is far from its recorded arrival."
            ));
        }
        if bundle.scope.is_addressed(statement) && entry.leaf.stream != bundle.scope.session {
            remarks.push("Kept outside the session, in its signer's own stream.".into());
        }
    }
    remarks
}

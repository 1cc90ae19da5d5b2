//! What happened, an entry at a time, in the order of arrival.

use counterfoil_statement::{Attribution, Did, Effect, EntryIndex, Protocol};

use super::{cast::Cast, wording};
use crate::text::{EXCERPT, Rows, brief, capitalised, clock, money, passage, plain};
use crate::{Logged, replayed::ReplayedBundle};

/// Twice the skew that a ledger allows. A longer wait between signing and arrival is worth a remark.
const PROMPT_SECONDS: i64 = 600;

pub(super) struct Event {
    pub index: EntryIndex,
    pub arrived: String,
    pub noun: String,
    pub depositor: String,
    pub sentence: String,
    /// What its author wrote in prose.
    pub quotation: Option<String>,
    pub remarks: Vec<String>,
    /// The code and the sentence of each.
    pub findings: Vec<(String, String)>,
    /// A class of the style sheet, and a word for the reader.
    pub mark: (&'static str, &'static str),
    /// Its author signed inside the message, and another deposited it.
    pub partly_signed: bool,
    /// For the appendix. Empty where that would only repeat another entry or the ledger's own note.
    pub message: Rows,
}

/// The session, attempts on it that were filed elsewhere, and changes of trust while it ran.
pub(super) fn events(bundle: &ReplayedBundle, cast: &Cast<'_>) -> Vec<Event> {
    let opened = bundle.in_session().next().map(|first| first.entry.index);
    let told = bundle.entries.iter().filter(|logged| {
        let since = Some(logged.entry.index) >= opened;
        logged
            .statement()
            .is_some_and(|text| since || bundle.scope.is_addressed(text))
    });
    told.map(|logged| event(bundle, cast, logged)).collect()
}

/// What the author did, such as `the Initiator made an offer of USD 95,000.00`.
pub(super) fn deed(cast: &Cast<'_>, logged: &Logged) -> String {
    let (ruling, message) = (&logged.entry.ruling, logged.message());
    let verb = match wording::message(&ruling.kind) {
        Some((_, verb)) => verb.into(),
        None => format!("sent a message of type {}", plain(&ruling.kind)),
    };
    let named = |member: &str| Some(cast.name(&message[member].as_str()?.parse::<Did>().ok()?));
    let terms = &message["terms"];
    let object = match (ruling.protocol, &*ruling.kind) {
        (Protocol::Ledger, "cut_off") => {
            named("requester").map(|who| format!("at the request of {who}"))
        }
        (Protocol::Ledger, "exhibit_held") => {
            brief(&message["sha256"]).map(|hash| format!("whose SHA-256 begins {hash:.12}"))
        }
        (Protocol::Ledger, "raise_rules") => {
            brief(&message["version"]).map(|it| format!("to version {it}"))
        }
        (Protocol::Ledger, _) => named("did"),
        (_, "complaint_answer") => match message["plea"].as_str() {
            Some("concede") => Some("by conceding it".into()),
            Some("contest") => Some("by contesting it".into()),
            _ => None,
        },
        (_, "exhibit") => brief(&message["name"]).map(|name| format!("the file \"{name}\"")),
        (_, "referral" | "referral_acceptance") => brief(&message["arbiter"]),
        (_, "resolution") => named("prevailing").map(|who| format!("in favour of {who}")),
        (_, "grant") => named("grantee"),
        (_, "grant_revocation") => {
            brief(&message["grant"]).map(|entry| format!("of entry {entry}"))
        }
        (_, "offer" | "counteroffer") => {
            money(&terms["total_value"], &terms["currency"]).map(|total| format!("of {total}"))
        }
        (_, "objection") => brief(&message["entry"]).map(|entry| format!("to entry {entry}")),
        (_, "delivery_acknowledged" | "update_acknowledgement") => {
            message["accepted"].as_bool().map(|yes| {
                if yes {
                    "by accepting it"
                } else {
                    "by refusing it"
                }
                .into()
            })
        }
        _ => None,
    };
    // A record is ruled to be its acceptor's, who may never have seen this copy.
    let doer = match &*ruling.kind {
        "a2cn_transaction_record" => &ruling.signer,
        _ => ruling.author(),
    };
    let words = [Some(cast.name(doer)), Some(verb), object];
    words
        .into_iter()
        .flatten()
        .collect::<Vec<String>>()
        .join(" ")
}

fn event(bundle: &ReplayedBundle, cast: &Cast<'_>, logged: &Logged) -> Event {
    let (entry, ruling, message) = (&logged.entry, &logged.entry.ruling, logged.message());
    let (depositor, deed) = (cast.name(&ruling.signer), deed(cast, logged));
    let asserted = ruling.attribution == Attribution::Asserted;
    let is_copy = ruling.effect == Effect::Corroborates;
    let sentence = match ruling.refers {
        Some(first) if is_copy => format!("{depositor} deposited its own copy of entry {first}."),
        _ if !ruling.accepted() => format!("{depositor} deposited a message by which {deed}."),
        _ if asserted => format!("{depositor} says that {deed}."),
        _ => format!("{deed}."),
    };
    let said = bundle
        .session
        .testimony
        .iter()
        .find(|said| said.entry == entry.index);
    let mark = match said {
        _ if !ruling.accepted() => ("refused", "Refused"),
        _ if is_copy => ("minor", "Copy"),
        _ if asserted && ruling.protocol == Protocol::Ledger => ("asserted", "By an officer"),
        _ if ruling.kind.ends_with("_erasure") => ("signed", "Signed"),
        _ if ruling.protocol == Protocol::Ledger => ("minor", "Ledger"),
        Some(said) if asserted && said.is_signed() => ("signed", "Signed later"),
        None if asserted => ("refused", "Set aside"),
        _ if asserted => ("asserted", "Asserted"),
        _ => ("signed", "Signed"),
    };
    // Whoever relays a signed act can put any words in the members that its signature leaves out.
    let partly_signed = !asserted && ruling.author.is_some();
    let prose: &[&str] = match partly_signed {
        true => &["reason_code"],
        false => &[
            "text",
            "description",
            "reason_description",
            "reason_code",
            "reason",
            "ground",
        ],
    };
    let in_full = ruling.protocol != Protocol::Ledger && !(is_copy && ruling.findings.is_empty());
    Event {
        index: entry.index,
        arrived: clock(ruling.time_ms),
        noun: wording::noun(&ruling.kind),
        sentence: capitalised(&sentence),
        quotation: prose
            .iter()
            .find_map(|name| passage(&message[name]))
            .filter(|_| !is_copy),
        remarks: remarks(bundle, logged, &depositor),
        findings: (ruling.findings.iter())
            .map(|it| {
                (
                    plain(&it.code),
                    passage(&it.detail.as_str().into()).unwrap_or_default(),
                )
            })
            .collect(),
        depositor,
        mark,
        partly_signed,
        message: if in_full {
            Rows::of(message, EXCERPT)
        } else {
            Rows::default()
        },
    }
}

fn accepted_offer(bundle: &ReplayedBundle, acceptance: &Logged) -> Option<EntryIndex> {
    let ruling = &acceptance.entry.ruling;
    let (kinds, named, name): (&[&str], _, _) = match (&*ruling.kind, ruling.effect) {
        (_, Effect::Corroborates) => return None,
        ("acceptance", _) => (
            &["offer", "counteroffer"],
            "accepted_protocol_act_hash",
            "protocol_act_hash",
        ),
        ("skill_set_acceptance", _) => (&["skill_set_offer"], "inReplyToMessageId", "messageId"),
        _ => return None,
    };
    let named = acceptance.message()[named].as_str()?;
    let mut offers = bundle
        .standing()
        .filter(|(_, it)| kinds.contains(&&*it.entry.ruling.kind));
    offers.find_map(|(said, offer)| (offer.message()[name] == named).then_some(said.entry))
}

fn remarks(bundle: &ReplayedBundle, logged: &Logged, depositor: &str) -> Vec<String> {
    let (entry, ruling) = (&logged.entry, &logged.entry.ruling);
    let mut remarks = Vec::new();
    if let Some(offer) = accepted_offer(bundle, logged) {
        remarks.push(format!("It is the offer of entry {offer}."));
    }
    if let Some(dated) = brief(&logged.message()["timestamp"])
        && ruling.effect != Effect::Corroborates
    {
        remarks.push(format!("Dated {dated}."));
    }
    if ruling.author.is_some()
        && ruling.attribution == Attribution::Signed
        && ruling.effect == Effect::Applies
    {
        remarks.push(format!("Deposited by {depositor}."));
    }
    if let Some(statement) = logged.statement() {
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

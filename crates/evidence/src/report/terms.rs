//! What was agreed, and how the terms moved on the way.

use std::collections::{BTreeMap, BTreeSet};

use counterfoil_statement::{EntryIndex, Protocol, json};
use serde_json::{Value, json};

use super::{cast::Cast, wording};
use crate::text::{EXCERPT, Rows, WHOLE, brief, capitalised};
use crate::{Logged, replayed::ReplayedBundle};

/// As many as fit across a printed page.
const COLUMNS: usize = 4;
/// Characters of a value in one of them.
const CELL: usize = 200;

pub(super) struct Agreement {
    pub lead: String,
    pub terms: Rows,
    /// What the record holds on one party's signature, under a caption.
    pub one_sided: Vec<(String, Rows)>,
    pub record_hash: Option<String>,
}

pub(super) fn agreement(
    bundle: &ReplayedBundle,
    cast: &Cast<'_>,
    record: Option<&Value>,
) -> Option<Agreement> {
    let record = record?;
    Some(match bundle.session.protocol() {
        Protocol::A2cn => {
            let terms = &record["agreed_terms"];
            Agreement {
                lead: how_concluded(bundle, cast, record)?,
                terms: Rows::of_terms(terms, &terms["currency"], WHOLE, WHOLE),
                one_sided: Vec::new(),
                record_hash: brief(&record["record_hash"]),
            }
        }
        Protocol::Acnbp => {
            let binding = &record["binding"];
            let mut terms = binding["terms"].as_object().cloned().unwrap_or_default();
            for name in ["capabilityId", "skills"] {
                terms.insert(name.into(), binding[name].clone());
            }
            let stated =
                [("requester", "Requester"), ("provider", "Provider")].map(|(member, role)| {
                    (
                        format!("Signed by the {role} alone"),
                        Rows::of(&record["statedBy"][member], WHOLE),
                    )
                });
            Agreement {
                lead: "Both parties signed these terms, which include each amendment that both accepted.".into(),
                terms: Rows::of(&terms.into(), WHOLE),
                one_sided: stated.into_iter().filter(|(_, it)| !it.rows.is_empty()).collect(),
                record_hash: brief(&record["hash"]),
            }
        }
        _ => Agreement {
            lead: "The handshake was completed on this footing. The whole is in record.json."
                .into(),
            terms: Rows::of(
                &json!({
                    "protocol": record["wire"], "classification": record["classification"],
                    "agreed": record["agreed"], "dropped": record["dropped"],
                }),
                WHOLE,
            ),
            one_sided: Vec::new(),
            record_hash: None,
        },
    })
}

/// Where the two signatures of an A2CN deal are: on its acts, or only inside a deposited record.
fn how_concluded(bundle: &ReplayedBundle, cast: &Cast<'_>, record: &Value) -> Option<String> {
    let name = |act: &str| Some(cast.name(&record[act]["sender_did"].as_str()?.parse().ok()?));
    let (offeror, acceptor) = (name("final_offer")?, name("final_acceptance")?);
    let of_kind = |kinds: &'static [&str]| {
        let standing = bundle.standing();
        standing.filter(move |(_, it)| kinds.contains(&&*it.entry.ruling.kind))
    };
    let act = |member: &str, kinds| {
        let sequence = |act: &Value| json::integer(&act["sequence_number"]);
        let found =
            of_kind(kinds).find(|(_, it)| sequence(it.message()) == sequence(&record[member]));
        found.map(|(said, _)| said)
    };
    let acts = act("final_offer", &["offer", "counteroffer"])
        .zip(act("final_acceptance", &["acceptance"]));
    let held = of_kind(&["a2cn_transaction_record"]).find(|(said, _)| said.is_signed());
    Some(match (acts, held) {
        (Some((offer, acceptance)), _) if offer.is_signed() && acceptance.is_signed() => format!(
            "These are the terms that {offeror} signed in entry {}, and that {acceptor} accepted by its signature in entry {}.",
            offer.entry, acceptance.entry
        ),
        (_, Some((held, _))) => format!(
            "These are the terms that {offeror} signed, and that {acceptor} accepted by its signature. Both signatures are inside the record in entry {}.",
            held.entry
        ),
        _ => format!(
            "These terms are not proved. {} is said to have offered them and {acceptor} to have accepted them, but one of those acts is only asserted. See section 6.",
            capitalised(&offeror)
        ),
    })
}

pub(super) struct Proposal {
    pub index: EntryIndex,
    pub noun: String,
    pub author: String,
    pub asserted: bool,
}

pub(super) struct Cell {
    pub text: Option<String>,
    /// It differs from the proposal before.
    pub moved: bool,
}

pub(super) struct Table {
    pub proposals: Vec<Proposal>,
    pub rows: Vec<(String, Vec<Cell>)>,
}

#[derive(Default)]
pub(super) struct Movement {
    pub tables: Vec<Table>,
    pub cut_short: bool,
}

/// The terms that a message puts forward, under names that its protocol's other proposals share.
fn proposed(logged: &Logged) -> Option<Value> {
    let message = logged.message();
    let (context, new) = (&message["negotiationContext"], &message["newTerms"]);
    let mut terms = match &*logged.entry.ruling.kind {
        "offer" | "counteroffer" => return Some(message["terms"].clone()),
        "skill_set_request" => {
            json!({"costs": context["costConstraints"], "qos": context["qualityOfServiceRequirements"]})
        }
        "skill_set_offer" => json!({
            "costs": message["offeredCosts"], "qos": message["offeredQoS"], "clauses": message["offeredClauses"],
        }),
        "dynamic_capability_update" => json!({
            "costs": new["newCosts"], "qos": new["newQoS"], "clauses": new["newClauses"],
            "changed skills": message["capabilityUpdates"],
        }),
        "hello" => json!({"version": message["versions"], "capabilities": message["capabilities"]}),
        "answer" => json!({"version": message["version"], "capabilities": message["capabilities"]}),
        _ => return None,
    };
    terms.as_object_mut()?.retain(|_, value| !value.is_null());
    Some(terms)
}

pub(super) fn movement(bundle: &ReplayedBundle, cast: &Cast<'_>) -> Movement {
    let (mut movement, mut columns) = (Movement::default(), Vec::new());
    for (said, logged) in bundle.standing() {
        let Some(terms) = proposed(logged) else {
            continue;
        };
        let Rows { rows, cut_short } = Rows::of_terms(&terms, &terms["currency"], EXCERPT, CELL);
        movement.cut_short |= cut_short;
        let proposal = Proposal {
            index: said.entry,
            noun: wording::noun(&logged.entry.ruling.kind),
            author: cast.title(logged.entry.ruling.author()),
            asserted: !said.is_signed(),
        };
        columns.push((proposal, BTreeMap::from_iter(rows)));
    }
    let (proposals, values): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
    let mut proposals = proposals.into_iter();
    for first in (0..values.len()).step_by(COLUMNS) {
        let shown = first..values.len().min(first + COLUMNS);
        // With the proposal before, so that a term that has been dropped has a row.
        let compared = &values[first.saturating_sub(1)..shown.end];
        let names: BTreeSet<&String> = compared.iter().flat_map(BTreeMap::keys).collect();
        let row = |name: &String| {
            let cell = |at: usize| Cell {
                text: values[at].get(name).cloned(),
                moved: at > 0 && values[at].get(name) != values[at - 1].get(name),
            };
            (name.clone(), shown.clone().map(cell).collect::<Vec<_>>())
        };
        let mut rows: Vec<_> = names.into_iter().map(row).collect();
        rows.sort_by_key(|(_, cells)| !cells.iter().any(|cell| cell.moved));
        let proposals = proposals.by_ref().take(COLUMNS).collect();
        movement.tables.push(Table { proposals, rows });
    }
    movement
}

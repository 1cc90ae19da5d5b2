//! The record of a purchase, which is its artefacts, and their check with no ledger.

use counterfoil_session::{CheckedRecord, Given, Messages, Side, Unverified, invalid, refuse};
use counterfoil_statement::{Did, Finding, SessionRef};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::{
    artefact::{Artefact, Body},
    constraint::Kind,
    describe,
    faults::faults,
    files::{Try, knows, tries},
    purchase::Purchase,
    uses::overuse,
};

pub(crate) fn record(purchase: &Purchase, parties: &SessionRef) -> Option<Value> {
    purchase.held(Kind::Checkout)?;
    let mut artefacts = vec![json!({"type": "checkout", "jwt": purchase.checkout.as_ref()?.jwt})];
    for held in purchase.mandates.iter().flatten() {
        let kind = format!("{}_mandate", held.mandate.kind.name());
        artefacts.push(json!({"type": kind, "token": held.mandate.token, "issuer": held.issuer}));
    }
    artefacts.extend(
        purchase
            .receipt
            .iter()
            .map(|it| json!({"type": "checkout_receipt", "jwt": it.jwt})),
    );
    // A receipt cannot be checked without its mandate.
    let payments = purchase
        .payments
        .iter()
        .filter(|_| purchase.held(Kind::Payment).is_some());
    let payments = payments.unique_by(|it| (&it.receipt.jwt, &it.issuer));
    artefacts.extend(
        payments.map(
            |it| json!({"type": "payment_receipt", "jwt": it.receipt.jwt, "issuer": it.issuer}),
        ),
    );
    Some(
        json!({"record_type": "ap2_purchase", "agent": parties.initiator, "merchant": parties.responder, "artefacts": artefacts}),
    )
}

/// As the ledger would, after the `earlier` purchases.
fn judge(
    one: &Try<'_>,
    merchant: &Did,
    given: Given<'_>,
    earlier: &[Purchase],
) -> Result<Purchase, Unverified> {
    let mut purchase = Purchase::default();
    for (_, artefact) in &one.artefacts {
        artefact.verify(merchant, |did| given.keys(did))?;
        purchase.check_links(artefact, Side::Initiator)?;
        if let (Body::Receipt(it, _, None), Some(first)) = (&artefact.body, &purchase.receipt)
            && it.identity != first.identity
        {
            return refuse(
                "CONTESTED",
                "The merchant has signed two receipts that differ.",
            );
        }
        purchase.take(artefact, Side::Initiator);
    }
    if purchase.mandates.iter().all(Option::is_none) {
        let detail = "A checkout has no mandate with it, so there is nothing to check it against.";
        return Err(Unverified::Undecided(Finding::new(
            "INVALID_REFERENCE",
            detail,
        )));
    }
    let mut found = faults(&purchase, merchant);
    found.extend(overuse(&purchase, &Kind::BOTH, merchant, &|kind, open| {
        let uses = earlier
            .iter()
            .filter_map(move |it| it.use_of(kind, open, merchant));
        Box::new(uses.map(Some))
    }));
    let alerts = Vec::from_iter(found.iter().filter(|it| it.alert.is_some()));
    if let Some((first, others)) = alerts.split_first() {
        let more = others
            .iter()
            .map(|it| format!(" {}: {}", it.code, it.detail))
            .join("");
        let id = one
            .checkout
            .id
            .as_ref()
            .map(|id| format!(" (checkout {id})"))
            .unwrap_or_default();
        let detail = format!(
            "{}{more} Every signature and link of the purchase{id} holds.",
            first.detail
        );
        return Err(Finding {
            detail,
            ..(*first).clone()
        }
        .into());
    }
    purchase.note(&found);
    Ok(purchase)
}

fn facts(purchase: &Purchase) -> Vec<(&'static str, String)> {
    let rows = |label, rows: &Value| {
        let rows = rows.as_object().into_iter().flatten();
        Vec::from_iter(rows.map(move |(name, text)| {
            (
                label,
                format!("{name}: {}", text.as_str().unwrap_or_default()),
            )
        }))
    };
    let mut facts = vec![("Outcome", describe::agreed(purchase).lead)];
    facts.extend(
        describe::allowed(purchase)
            .values()
            .flat_map(|it| rows("Allowed", it)),
    );
    facts.extend(rows("Bought", &describe::bought(purchase)));
    facts.extend(
        purchase
            .findings
            .iter()
            .map(|it| ("Note", it.detail.clone())),
    );
    facts
}

fn check(
    messages: &[Value],
    merchant: Option<Did>,
    given: Given<'_>,
) -> Result<CheckedRecord, Unverified> {
    let artefacts: Vec<_> = messages.iter().map(Artefact::parse).try_collect()?;
    let Some(merchant) = merchant else {
        let detail = "The artefacts do not name the merchant's key: give its DID with --merchant.";
        return Err(Unverified::Undecided(Finding::new("KEY_NOT_FOUND", detail)));
    };
    let all = Vec::from_iter(artefacts.into_iter().enumerate());
    let (tries, strays) = tries(&all);
    if let Some(position) = strays.first() {
        return invalid(format!(
            "Artefact {} names a checkout or a mandate that is not among them.",
            position + 1
        ));
    }
    let mut purchases = Vec::new();
    for one in &tries {
        purchases.push(judge(one, &merchant, given, &purchases)?);
    }
    let named = [("Merchant", merchant.to_string())];
    Ok(CheckedRecord {
        facts: named
            .into_iter()
            .chain(purchases.iter().flat_map(facts))
            .collect(),
        checked: &[
            "The merchant signed the checkout, each mandate's chain holds from its issuer's key, and each artefact names those that it follows.",
            "Each constraint of the mandates that are here is met, by the times that were signed.",
        ],
        on_trust: &[
            "That the issuers are the user and the payment's processor, and that the merchant is who it says. Only the file, or you, have named their keys.",
            "That the open mandates were used for nothing else: no ledger is involved.",
        ],
    })
}

/// A record, or any list of artefacts.
pub(crate) fn check_record(
    record: &Value,
    given: Given<'_>,
) -> Option<Result<CheckedRecord, Unverified>> {
    let listed = record.get("artefacts").unwrap_or(record);
    let messages = listed
        .as_array()
        .map_or(std::slice::from_ref(record), Vec::as_slice);
    let named = || record["merchant"].as_str()?.parse().ok();
    let merchant = given.responder.cloned().or_else(named);
    messages
        .iter()
        .any(knows)
        .then(|| check(messages, merchant, given))
}

//! All that a purchase's own artefacts show against it. It goes by the times that were signed.

use counterfoil_session::time::DAY_MS;
use counterfoil_statement::{Did, Finding};
use itertools::Itertools;

use crate::{
    cart,
    checkout::Merchant,
    constraint::{Constraint, Kind, PERIOD_SLACK_MS},
    findings::{fault, warning},
    mandate::{Mandate, by_key},
    purchase::{Held, Purchase},
    receipt::Receipt,
    token::SKEW_MS,
};

/// The code and the sentence for a constraint that the purchase does not meet.
fn unmet(
    purchase: &Purchase,
    mandate: &Mandate,
    constraint: &Constraint,
) -> Option<(&'static str, &'static str)> {
    let (checkout, payment) = (purchase.checkout.as_ref()?, mandate.payment.as_ref());
    let lists = |allowed: &[Merchant], it: Option<&Merchant>| {
        it.is_some_and(|it| allowed.iter().any(|one| one.is(it)))
    };
    let (is_met, code, detail) = match constraint {
        Constraint::Merchants(allowed) => (
            lists(allowed, checkout.merchant.as_ref()),
            "CONSTRAINT_ALLOWED_MERCHANTS",
            "The checkout does not name a merchant that the user allowed (checkout.allowed_merchants).",
        ),
        Constraint::Items(wanted) => (
            checkout
                .cart
                .as_ref()
                .is_some_and(|it| cart::fits(it, wanted)),
            "CONSTRAINT_LINE_ITEMS",
            "The cart does not hold exactly the items that the user asked for (checkout.line_items).",
        ),
        Constraint::Payees(allowed) => (
            lists(allowed, Some(&payment?.payee)),
            "CONSTRAINT_ALLOWED_PAYEES",
            "The payee is not one that the user allowed (payment.allowed_payees).",
        ),
        Constraint::Instruments(allowed) => (
            payment.is_some_and(|used| allowed.iter().any(|it| it.allows(&used.instrument))),
            "CONSTRAINT_ALLOWED_PAYMENT_INSTRUMENTS",
            "The payment instrument is not one that the user allowed (payment.allowed_payment_instruments).",
        ),
        Constraint::Pisps(allowed) => (
            payment?
                .pisp
                .as_ref()
                .is_some_and(|it| allowed.contains(it)),
            "CONSTRAINT_ALLOWED_PISPS",
            "The payment does not name a provider that the user allowed (payment.allowed_pisps).",
        ),
        Constraint::Range { least, most } => {
            let (paid, least) = (&payment?.amount, least.as_ref().map_or(0, |it| it.minor));
            (
                paid.currency == most.currency && (least..=most.minor).contains(&paid.minor),
                "CONSTRAINT_AMOUNT_RANGE",
                "The amount is outside the range, or the currency, that the user allowed (payment.amount_range).",
            )
        }
        Constraint::Execution {
            not_before_ms,
            not_after_ms,
        } => {
            let window = not_before_ms.unwrap_or(i64::MIN)..=not_after_ms.unwrap_or(i64::MAX);
            (
                match payment?.execution_ms {
                    Some(it) => window.contains(&it),
                    None => {
                        let is_near = |it: i64| {
                            it + SKEW_MS >= *window.start() && it - SKEW_MS <= *window.end()
                        };
                        mandate.closed_ms.is_some_and(|it| window.contains(&it))
                            && taken_ms(purchase, mandate).all(is_near)
                    }
                },
                "CONSTRAINT_EXECUTION_DATE",
                "The payment is to be made outside the dates that the user allowed (payment.execution_date).",
            )
        }
        Constraint::Reference(hash) => (
            purchase.held(Kind::Checkout).is_none() || purchase.has_open(hash),
            "CONSTRAINT_REFERENCE",
            "The open payment mandate is tied to another open checkout mandate than this purchase's (payment.reference).",
        ),
        Constraint::Budget(_) | Constraint::Recurrence { .. } | Constraint::Unknown(_) => {
            return None;
        }
    };
    (!is_met).then_some((code, detail))
}

fn of_constraints(purchase: &Purchase, mandate: &Mandate, found: &mut Vec<Finding>) {
    let mut add = |is_so: bool, code, what: &str| {
        found.extend(is_so.then(|| {
            fault(
                code,
                format!("The open {} mandate {what}.", mandate.kind.name()),
            )
        }));
    };
    let all = || mandate.open.iter().flat_map(|it| &it.constraints);
    let is_unknown = all().any(|it| matches!(it, Constraint::Unknown(_)));
    add(
        is_unknown,
        "UNKNOWN_CONSTRAINT",
        "has an unknown constraint, or one that cannot be read, which counts as failed",
    );
    let is_withheld = mandate.open.iter().any(|it| it.withholds_constraint);
    add(
        is_withheld,
        "CONSTRAINT_WITHHELD",
        "has a constraint that is not disclosed, which counts as failed",
    );
    let is_changed = mandate.open.iter().any(|it| it.is_preset_changed);
    add(
        is_changed,
        "PRESET_CHANGED",
        "has a preset value that the closed one has changed or left out",
    );
    let is_needed = |it: &Constraint| matches!(it, Constraint::Items(_) | Constraint::Reference(_));
    let lacks = mandate
        .open
        .first()
        .is_some_and(|it| !it.constraints.iter().any(is_needed));
    let needed = ["checkout.line_items", "payment.reference"][mandate.kind as usize];
    add(
        lacks,
        "CONSTRAINT_MISSING",
        &format!("has no usable {needed}, which AP2 requires"),
    );
    found.extend(
        all()
            .filter_map(|it| unmet(purchase, mandate, it))
            .map(|(code, detail)| fault(code, detail)),
    );
}

/// The receipts that answer `mandate`.
fn answers<'a>(purchase: &'a Purchase, mandate: &'a Mandate) -> impl Iterator<Item = &'a Receipt> {
    let receipts = purchase
        .receipt
        .iter()
        .chain(purchase.payments.iter().map(|it| &it.receipt));
    receipts
        .map(|it| &**it)
        .filter(|it| it.kind == mandate.kind)
}

/// When it was taken, by another's word than the agent's, which can backdate its own signature.
fn taken_ms<'a>(purchase: &'a Purchase, mandate: &'a Mandate) -> impl Iterator<Item = i64> {
    answers(purchase, mandate)
        .filter(|it| it.is_success)
        .map(|it| it.time_ms)
}

fn of_times(purchase: &Purchase, mandate: &Mandate, found: &mut Vec<Finding>) {
    let (name, validity) = (mandate.kind.name(), mandate.validity);
    let is_after = |time_ms: i64| validity.until_ms.is_some_and(|it| time_ms > it + SKEW_MS);
    // A payment that is set for a later day may be answered on that day.
    let execution_ms = mandate.payment.as_ref().and_then(|it| it.execution_ms);
    let is_late =
        |time_ms: i64| is_after(time_ms) && execution_ms.is_none_or(|it| time_ms > it + DAY_MS);
    if mandate.closed_ms.is_some_and(is_after) {
        found.push(fault(
            "MANDATE_EXPIRED",
            format!("The {name} mandate had expired when it was closed."),
        ));
    } else if taken_ms(purchase, mandate).any(is_late) {
        found.push(fault(
            "MANDATE_EXPIRED",
            format!("The {name} mandate had expired by the date of its receipt."),
        ));
    }
    let Some(closed_ms) = mandate.closed_ms else {
        return;
    };
    if validity.from_ms.is_some_and(|it| closed_ms < it - SKEW_MS) {
        found.push(fault(
            "MANDATE_NOT_YET_VALID",
            format!("The {name} mandate was closed before it was issued or valid."),
        ));
    }
    if answers(purchase, mandate).any(|it| it.time_ms < closed_ms - SKEW_MS) {
        let detail = format!(
            "The {name} receipt is dated before the mandate that it answers was closed, so one date is false."
        );
        found.push(warning("DATES_DISAGREE", detail));
    }
    // The gap between uses is not measured by a receipt's date, by which its signer could probe for another sale's.
    let has_period = |it: &Constraint| matches!(it, Constraint::Recurrence { gap_ms: 1.., .. });
    let due_ms = execution_ms.map_or(closed_ms, |it| closed_ms.max(it + DAY_MS));
    if mandate
        .open
        .iter()
        .flat_map(|it| &it.constraints)
        .any(has_period)
        && taken_ms(purchase, mandate).any(|it| it > due_ms + PERIOD_SLACK_MS)
    {
        let detail = "The payment's receipt is dated long after its mandate, whose date alone shows that the frequency was kept (payment.agent_recurrence).";
        found.push(warning("DATES_DISAGREE", detail));
    }
}

/// A mandate shows a user's approval only if neither party could have made it up.
fn of_issuer(held: &Held, merchant: &Did, found: &mut Vec<Finding>) {
    let (user, name) = (held.user(), held.mandate.kind.name());
    if user == by_key(merchant) {
        found.push(fault(
            "SELF_ISSUED",
            format!("The {name} mandate was issued under the merchant's own key."),
        ));
    } else if held.mandate.agent() == Some(user) {
        found.push(fault(
            "SELF_ISSUED",
            format!("The open {name} mandate was issued under the key that closed it."),
        ));
    }
}

fn of_payment(purchase: &Purchase, found: &mut Vec<Finding>) -> Option<()> {
    let (checkout, held) = (purchase.checkout.as_ref()?, purchase.held(Kind::Payment)?);
    let payment = held.mandate.payment.as_ref()?;
    found.extend(match &checkout.total {
        Some(total) if *total == payment.amount => None,
        Some(_) => Some(fault("AMOUNT_MISMATCH", "The payment's amount or currency differs from the checkout's total.")),
        None => Some(Finding::new("TOTAL_NOT_READ", "The checkout does not state one total with its currency, so the payment's amount cannot be compared with it.")),
    });
    if checkout
        .merchant
        .as_ref()
        .is_some_and(|it| !it.is(&payment.payee))
    {
        found.push(Finding::new(
            "PAYEE_DIFFERS",
            "The payee is another than the merchant that the checkout names.",
        ));
    }
    let other = purchase
        .held(Kind::Checkout)
        .filter(|it| it.user() != held.user())?;
    let is_agents =
        other.mandate.agent() == Some(held.user()) || held.mandate.agent() == Some(other.user());
    found.push(match is_agents {
        true => fault(
            "SELF_ISSUED",
            "One of the two mandates was issued under the agent's own key, and not the user's.",
        ),
        false => Finding::new(
            "ISSUERS_DIFFER",
            "The checkout mandate and the payment mandate were first signed by different keys.",
        ),
    });
    Some(())
}

fn of_receipts(purchase: &Purchase, found: &mut Vec<Finding>) {
    const CODE: &str = "RECEIPTS_DISAGREE";
    if !purchase
        .payments
        .iter()
        .map(|it| it.receipt.identity)
        .all_equal()
    {
        let detail =
            "Two payment receipts for one mandate differ in their status or their payment.";
        found.push(warning(CODE, detail));
    }
    match purchase.receipt.as_ref().map(|it| it.is_success) {
        Some(false) if purchase.is_paid() => {
            let detail =
                "The merchant declined the order, and a receipt says that it was paid for.";
            found.push(warning(CODE, detail));
        }
        Some(true) if !purchase.is_paid() && !purchase.payments.is_empty() => {
            found.push(Finding::new(
                CODE,
                "The merchant took the order, and a receipt says that its payment failed.",
            ));
        }
        _ => {}
    }
}

/// Each once.
pub(crate) fn faults(purchase: &Purchase, merchant: &Did) -> Vec<Finding> {
    let mut found = Vec::new();
    for held in purchase.mandates.iter().flatten() {
        of_constraints(purchase, &held.mandate, &mut found);
        of_times(purchase, &held.mandate, &mut found);
        of_issuer(held, merchant, &mut found);
    }
    of_payment(purchase, &mut found);
    of_receipts(purchase, &mut found);
    found
        .into_iter()
        .unique_by(|it| it.detail.clone())
        .collect()
}

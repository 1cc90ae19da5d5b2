//! A purchase as people read it: what the user allowed, what the agent bought, and whether that was
//! within it. Only [`agreed`] and [`line`] tell what a payment mandate holds.

use counterfoil_session::{
    Actor, AgreedTerms, DealPrice, Description, Fact, Line, Price, Side, Stated, Summary, brief,
    time::format_ms,
};
use counterfoil_statement::{Did, Finding, json};
use itertools::Itertools;
use serde_json::{Map, Value, json};

use crate::{
    artefact::{Artefact, Body},
    chain::segments,
    checkout::{Checkout, Merchant},
    constraint::{Constraint, Instrument, Kind, Pisp},
    findings::{is_breach, is_doubt, is_pending},
    mandate::by_key,
    purchase::Purchase,
    receipt::Receipt,
    token::Jwt,
};

/// Items in a title, which is cut short anyway.
const IN_TITLE: usize = 20;

fn cart(checkout: &Checkout, most: usize) -> Option<String> {
    let lines = checkout.cart.as_ref()?.iter().take(most);
    Some(
        lines
            .map(|(item, quantity)| format!("{quantity} × {}", item.called()))
            .join(", "),
    )
}

pub(crate) fn price(checkout: &Checkout) -> Option<Price> {
    let total = checkout.total.as_ref()?;
    Some(
        total
            .money()
            .map_or_else(|| Price::worded(brief(&total.to_string())), Price::fixed),
    )
}

fn merchant(it: &Merchant) -> String {
    let site = it.website.as_ref().map(|it| format!(" ({it})"));
    format!("{}{}", it.called(), site.unwrap_or_default())
}

fn instrument(it: &Instrument) -> String {
    let kind = it.description.as_ref().or(it.kind.as_ref());
    kind.map_or(it.id.clone(), |kind| format!("{kind} ({})", it.id))
}

fn pisp(it: &Pisp) -> String {
    it.iter().flatten().join(", ")
}

fn any_of<T>(allowed: &[T], show: impl Fn(&T) -> String) -> String {
    match allowed {
        [] => "none that is disclosed".into(),
        _ => allowed.iter().map(show).join(" or "),
    }
}

fn allowance(constraint: &Constraint) -> (&'static str, String) {
    match constraint {
        Constraint::Merchants(it) => ("merchant", any_of(it, merchant)),
        Constraint::Payees(it) => ("payee", any_of(it, merchant)),
        Constraint::Instruments(it) => ("payment instrument", any_of(it, instrument)),
        Constraint::Pisps(it) => ("payment provider", any_of(it, pisp)),
        Constraint::Items(wanted) => {
            let each = wanted.iter().map(|it| {
                format!(
                    "{} × {}",
                    it.quantity,
                    any_of(&it.acceptable, |it| it.called().into())
                )
            });
            ("items", each.format("; ").to_string())
        }
        Constraint::Range {
            least: Some(least),
            most,
        } => ("amount", format!("from {least} to {most}")),
        Constraint::Range { most, .. } => ("amount", format!("at most {most}")),
        Constraint::Execution {
            not_before_ms,
            not_after_ms,
        } => {
            let [from, until] =
                [not_before_ms, not_after_ms].map(|it| it.map_or("any time".into(), format_ms));
            ("date of payment", format!("from {from} to {until}"))
        }
        Constraint::Reference(hash) => (
            "payment only under",
            format!("the open checkout mandate {hash}"),
        ),
        Constraint::Budget(most) => ("budget", format!("{most} over all its uses")),
        Constraint::Recurrence {
            how_often,
            most: Some(most),
            ..
        } => ("recurrence", format!("{how_often}, at most {most} times")),
        Constraint::Recurrence { how_often, .. } => ("recurrence", how_often.clone()),
        Constraint::Unknown(name) => ("a condition that cannot be evaluated", name.clone()),
    }
}

fn breaches(purchase: &Purchase) -> impl Iterator<Item = &Finding> {
    purchase
        .findings
        .iter()
        .filter(|it| it.alert.is_some() && is_breach(&it.code))
}

fn doubts(purchase: &Purchase) -> impl Iterator<Item = &Finding> {
    purchase
        .findings
        .iter()
        .filter(|it| is_doubt(&it.code) || is_pending(it))
}

/// `None` unless a mandate has been broken, or both stand and nothing is in doubt.
fn is_within(purchase: &Purchase) -> Option<bool> {
    match breaches(purchase).next() {
        Some(_) => Some(false),
        None => (missing(purchase).is_none() && doubts(purchase).next().is_none()).then_some(true),
    }
}

fn missing(purchase: &Purchase) -> Option<Kind> {
    let is_withheld = |kind| kind == Kind::Payment && purchase.is_payment_withheld;
    Kind::BOTH
        .into_iter()
        .find(|kind| purchase.held(*kind).is_none() && !is_withheld(*kind))
}

pub(crate) fn verdict(purchase: &Purchase) -> String {
    match (is_within(purchase), missing(purchase)) {
        (Some(true), _) => "The purchase was within the user's mandate.".into(),
        (Some(false), _) => format!(
            "The purchase was NOT within the user's mandate. {}",
            breaches(purchase).map(|it| &it.detail).join(" ")
        ),
        (None, Some(kind)) => {
            let fate = ["has not been deposited", "was refused"]
                [usize::from(purchase.was_refused[kind as usize])];
            format!(
                "Whether the purchase was within the user's mandate is not shown: the {} mandate {fate}.",
                kind.name()
            )
        }
        (None, None) => format!(
            "Whether the purchase was within the user's mandate is not settled. {}",
            doubts(purchase).map(|it| &it.detail).join(" ")
        ),
    }
}

fn answer(receipt: &Receipt, [yes, no]: [&str; 2]) -> String {
    let (word, more) = if receipt.is_success {
        (yes, &receipt.id)
    } else {
        (no, &receipt.error)
    };
    more.as_ref()
        .map_or(word.into(), |more| format!("{word}: {more}"))
}

pub(crate) fn order(purchase: &Purchase) -> Option<String> {
    Some(answer(purchase.receipt.as_ref()?, ["Taken", "Declined"]))
}

pub(crate) fn payment(purchase: &Purchase) -> Option<String> {
    let answers = purchase
        .payments
        .iter()
        .map(|it| answer(&it.receipt, ["Made", "Failed"]));
    Some(answers.unique().join("; ")).filter(|it| !it.is_empty())
}

fn vouching(issuer: &Did, whose: &str, named_by: [bool; 2]) -> String {
    let who = match named_by {
        [true, true] => "Both parties name",
        [true, false] => "Only the Agent vouches for",
        _ => "Only the Merchant vouches for",
    };
    match issuer.is_key() {
        true => format!(
            "{who} {} as {whose}. It is a bare key, and nothing else shows who holds it.",
            issuer.abbreviated()
        ),
        false => format!("{who} {issuer} as {whose}."),
    }
}

fn cautions(purchase: &Purchase, agent: &Did) -> Vec<String> {
    let mut cautions = Vec::new();
    if let Some(held) = purchase.held(Kind::Checkout) {
        let whose = ["the user", "the issuer of the user's credential"]
            [usize::from(held.mandate.holder.is_some())];
        cautions.push(vouching(&held.issuer, whose, held.named_by));
        if held.user() == by_key(agent) {
            cautions.push("The checkout mandate was issued under the Agent's own key, so it shows nobody else's approval.".into());
        }
    }
    for issuer in purchase.payments.iter().map(|it| &it.issuer).unique() {
        let names = |side| {
            purchase
                .payments
                .iter()
                .any(|it| it.by == side && it.issuer == *issuer)
        };
        cautions.push(vouching(
            issuer,
            "the payment's processor",
            Side::BOTH.map(names),
        ));
    }
    cautions
}

pub(crate) fn summary(purchase: &Purchase) -> Summary {
    // AP2's specification and its SDK hash different texts for a receipt's reference.
    let form = purchase
        .receipt
        .as_ref()
        .zip(purchase.mandate(Kind::Checkout));
    let form = form.and_then(|(receipt, mandate)| {
        mandate
            .references
            .iter()
            .position(|it| *it == receipt.reference)
    });
    Summary {
        findings: purchase.findings.clone(),
        details: json!({
            "within_mandate": is_within(purchase),
            "user_present": purchase.mandate(Kind::Checkout).map(|it| it.open.is_empty()),
            "paid": (!purchase.payments.is_empty()).then(|| purchase.is_paid()),
            "reference_form": form.map(|at| ["sd_jwt", "jwt"][at]),
        }),
    }
}

pub(crate) fn deal(purchase: &Purchase, agent: &Did) -> Description {
    let sentence = purchase.state().info().sentence;
    let Some(checkout) = &purchase.checkout else {
        return Description {
            outcome: sentence.into(),
            ..Description::default()
        };
    };
    // The merchant signed the checkout, whoever deposited it.
    let stated = |text: &str| Stated {
        text: brief(text),
        by: Side::Responder,
        filed: false,
    };
    let is_taken = purchase.receipt.as_ref().is_some_and(|it| it.is_success);
    Description {
        title: cart(checkout, IN_TITLE)
            .filter(|it| !it.is_empty())
            .as_deref()
            .map(stated),
        names: [
            None,
            checkout.merchant.as_ref().map(|it| stated(it.called())),
        ],
        outcome: format!("{sentence} {}", verdict(purchase)),
        price: price(checkout).map(|it| {
            DealPrice::new(
                it,
                if is_taken {
                    "Bought for"
                } else {
                    "Checkout's total"
                },
                is_taken,
            )
        }),
        references: Fact::list([
            ("Checkout", checkout.id.clone()),
            ("Order", order(purchase)),
            ("Payment", payment(purchase)),
        ]),
        cautions: cautions(purchase, agent),
        status: (is_within(purchase) == Some(false)).then(|| "Outside mandate".into()),
        ..Description::default()
    }
}

/// By who allowed it, and then by its subject.
pub(crate) fn allowed(purchase: &Purchase) -> Map<String, Value> {
    let mut all = Map::new();
    let mut add = |depth: usize, (subject, text): (&str, String)| {
        let by = match depth {
            0 => "Allowed by the user".into(),
            _ => format!("Allowed further by delegate {depth}"),
        };
        let slot = &mut all.entry(by).or_insert(json!({}))[subject];
        *slot = slot
            .as_str()
            .map_or(text.clone(), |before| format!("{before}; and {text}"))
            .into();
    };
    for held in purchase.mandates.iter().flatten() {
        let (mandate, name) = (&held.mandate, held.mandate.kind.name());
        if mandate.open.is_empty() {
            add(
                0,
                (name, format!("this very {name}, which the user signed")),
            );
        }
        for (depth, open) in mandate.open.iter().enumerate() {
            open.constraints
                .iter()
                .for_each(|it| add(depth, allowance(it)));
        }
        let until = mandate
            .validity
            .until_ms
            .map(|it| format!(", valid until {}", format_ms(it)));
        add(
            0,
            (
                &format!("{name} mandate"),
                format!("issued by {}{}", held.issuer, until.unwrap_or_default()),
            ),
        );
    }
    if purchase.is_payment_withheld && purchase.held(Kind::Payment).is_none() {
        add(
            0,
            (
                "payment mandate",
                "withheld from the Merchant while no dispute is open".into(),
            ),
        );
    }
    all
}

pub(crate) fn bought(purchase: &Purchase) -> Value {
    let (checkout, paying) = (
        purchase.checkout.as_ref(),
        purchase
            .mandate(Kind::Payment)
            .and_then(|it| it.payment.as_ref()),
    );
    let rows = [
        ("items", checkout.and_then(|it| cart(it, usize::MAX))),
        (
            "merchant",
            checkout.and_then(|it| it.merchant.as_ref()).map(merchant),
        ),
        (
            "total",
            checkout
                .and_then(|it| it.total.as_ref())
                .map(ToString::to_string),
        ),
        (
            "date",
            purchase
                .mandate(Kind::Checkout)
                .and_then(|it| it.closed_ms)
                .map(format_ms),
        ),
        ("amount to pay", paying.map(|it| it.amount.to_string())),
        ("payee", paying.map(|it| merchant(&it.payee))),
        (
            "payment instrument",
            paying.map(|it| instrument(&it.instrument)),
        ),
        (
            "payment provider",
            paying.and_then(|it| it.pisp.as_ref()).map(pisp),
        ),
        (
            "date of payment",
            paying.and_then(|it| it.execution_ms).map(format_ms),
        ),
        ("order", order(purchase)),
        ("payment", payment(purchase)),
    ];
    rows.into_iter()
        .filter_map(|(name, text)| Some((name, text?)))
        .collect()
}

pub(crate) fn agreed(purchase: &Purchase) -> AgreedTerms {
    let mut terms = allowed(purchase);
    terms.insert("Bought by the agent".into(), bought(purchase));
    AgreedTerms {
        lead: format!("{} {}", purchase.state().info().sentence, verdict(purchase)),
        terms: terms.into(),
        ..AgreedTerms::default()
    }
}

fn claims(jwt: &Jwt) -> Value {
    json::parse_exact(jwt.0.payload()).unwrap_or_default()
}

pub(crate) fn line(artefact: &Artefact) -> Line {
    let (line, decoded) = match (&artefact.body, &artefact.checkout) {
        (Body::Checkout, None) => return Line::default(),
        (Body::Checkout, Some((jwt, it))) => {
            let terms =
                json!({"items": cart(it, usize::MAX), "total": price(it).map(|it| it.text)});
            (
                Line::new("Checkout", "signed a checkout")
                    .priced(" for ", price(it))
                    .proposing(terms),
                claims(jwt),
            )
        }
        (Body::Mandate(it, _, issuer), _) => {
            let (noun, name) = (
                ["Checkout mandate", "Payment mandate"][it.kind as usize],
                it.kind.name(),
            );
            let line = match it.open.is_empty() {
                true => Line::new(
                    noun,
                    &format!("presented the user's own approval of the {name}"),
                ),
                false => Line::new(
                    noun,
                    &format!("approved the {name} under the user's open mandate"),
                ),
            };
            let chain = segments(&it.token)
                .into_iter()
                .flatten()
                .map(|it| it.claims);
            let line = line.with(
                ", for ",
                it.payment.as_ref().map(|it| brief(&it.amount.to_string())),
            );
            (
                line.dated(it.closed_ms.map(format_ms).as_deref()),
                json!({"issuer": issuer, "chain": Vec::from_iter(chain)}),
            )
        }
        (Body::Receipt(it, jwt, issuer), _) => {
            let line = match (issuer, it.is_success) {
                (None, true) => {
                    Line::new("Checkout receipt", "took the order").with(" ", it.id.clone())
                }
                (None, false) => Line::new("Checkout declined", "declined the order")
                    .with(": ", it.error.clone()),
                (Some(_), true) => Line::new(
                    "Payment receipt",
                    "put in a processor's receipt for the payment",
                )
                .with(" ", it.id.clone())
                .by(Actor::Depositor),
                (Some(_), false) => Line::new(
                    "Payment failed",
                    "put in a processor's receipt for a failed payment",
                )
                .with(": ", it.error.clone())
                .by(Actor::Depositor),
            };
            let decoded = issuer.as_ref().map_or_else(
                || claims(jwt),
                |issuer| json!({"issuer": issuer, "receipt": claims(jwt)}),
            );
            (line.dated(Some(&format_ms(it.time_ms))), decoded)
        }
    };
    Line {
        decoded: Some(decoded),
        ..line
    }
}

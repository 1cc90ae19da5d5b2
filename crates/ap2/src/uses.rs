//! What no one verifier can see: the other purchases that were made under the same open mandate.
//!
//! Only the key that an open mandate names can close it, so nobody else can add a use. Only the
//! error of the merchant who was given the closed mandate takes one away.

use std::collections::BTreeMap;

use counterfoil_statement::{Did, Digest, Finding};
use itertools::Itertools;

use crate::{
    constraint::{Constraint, Kind, PERIOD_SLACK_MS},
    findings::{CHECKOUT_REUSED, MAYBE_REUSED, fault, warning},
    mandate::Open,
    purchase::Purchase,
    token::Amount,
};

/// Sessions under one open mandate. The writer reads each, so this bounds one deposit's time.
pub(crate) const SESSIONS: usize = 2_000;

/// One session's word on one use.
#[derive(Debug, Clone)]
pub(crate) struct Use {
    /// The closed mandate, and its checkout, since one signature can hide several closed mandates.
    id: (Digest, Digest),
    merchant: Did,
    closed_ms: Option<i64>,
    /// When its payment is to be made.
    due_ms: Option<i64>,
    amount: Option<Amount>,
    /// What the merchant has signed, if anything.
    is_success: Option<bool>,
    /// As [`Purchase::recurs`], with the user who allowed it.
    recurs: Option<Option<Did>>,
}

/// For an open mandate, each other session that may have used it, and at most one more than [`SESSIONS`].
pub(crate) type Others<'a> = &'a dyn Fn(Kind, Digest) -> Box<dyn Iterator<Item = Option<Use>> + 'a>;

impl Purchase {
    /// `None` unless it was made under the open mandate `open`.
    pub(crate) fn use_of(&self, kind: Kind, open: Digest, merchant: &Did) -> Option<Use> {
        let held = self
            .held(kind)
            .filter(|it| it.mandate.open.iter().any(|it| it.id == open))?;
        let recurs = (kind == Kind::Checkout).then(|| self.recurs()).flatten();
        let payment = held.mandate.payment.as_ref();
        Some(Use {
            id: (held.mandate.closed, self.checkout.as_ref()?.identity),
            merchant: merchant.clone(),
            closed_ms: held.mandate.closed_ms,
            due_ms: payment
                .and_then(|it| it.execution_ms)
                .max(held.mandate.closed_ms),
            amount: payment.map(|it| it.amount.clone()),
            is_success: self
                .receipt
                .as_ref()
                .map(|it| it.is_success || self.has_rival_success),
            recurs: recurs.map(|recurs| recurs.then(|| held.user())),
        })
    }
}

/// The uses but `own`, each once, that no merchant's error has freed.
fn standing(own: &Use, sessions: Vec<Use>) -> Vec<Use> {
    let mut by_merchant = BTreeMap::<_, Use>::new();
    for it in sessions.into_iter().filter(|it| it.id != own.id) {
        let kept = by_merchant
            .entry((it.id, it.merchant.clone()))
            .or_insert_with(|| it.clone());
        // A success outweighs an error, and either a session that has no receipt.
        if it.is_success > kept.is_success {
            *kept = it;
        }
    }
    let unfreed = by_merchant
        .into_values()
        .filter(|it| it.is_success != Some(false));
    unfreed.dedup_by(|one, other| one.id == other.id).collect()
}

type Fault = (&'static str, &'static str);

fn of_payment(open: &Open, own: &Use, others: &[&Use]) -> Vec<Fault> {
    let mut found = Vec::new();
    if !open.recurs() && !others.is_empty() {
        found.push(("MANDATE_REUSED", "The open payment mandate is for one use, and has been used twice: it was closed for another purchase too."));
    }
    for constraint in &open.constraints {
        match constraint {
            Constraint::Budget(budget) => {
                let amounts = others
                    .iter()
                    .chain([&own])
                    .filter_map(|it| it.amount.as_ref());
                let spent: i128 = amounts
                    .filter(|it| it.currency == budget.currency)
                    .map(|it| i128::from(it.minor))
                    .sum();
                if spent > budget.minor.into()
                    || own
                        .amount
                        .as_ref()
                        .is_some_and(|it| it.currency != budget.currency)
                {
                    found.push(("CONSTRAINT_BUDGET", "With this payment, the spending is outside the budget that the user set (payment.budget)."));
                }
            }
            Constraint::Recurrence { gap_ms, most, .. } => {
                let is_near = |it: &&Use| {
                    it.due_ms
                        .zip(own.due_ms)
                        .is_some_and(|(one, other)| (one - other).abs() < gap_ms - PERIOD_SLACK_MS)
                };
                if most.is_some_and(|most| others.len() as i64 >= most)
                    || others.iter().any(is_near)
                {
                    found.push(("CONSTRAINT_AGENT_RECURRENCE", "The mandate has been used more often than the frequency or the max_occurrences that the user set (payment.agent_recurrence)."));
                }
            }
            _ => {}
        }
    }
    found
}

fn is_unlimited(open: &Open) -> bool {
    let is_limit = |it: &Constraint| {
        matches!(
            it,
            Constraint::Budget(_)
                | Constraint::Recurrence { gap_ms: 1.., .. }
                | Constraint::Recurrence { most: Some(_), .. }
        )
    };
    open.recurs() && !open.constraints.iter().any(is_limit)
}

fn of_open(
    purchase: &Purchase,
    (kind, open): (Kind, &Open),
    merchant: &Did,
    others: Others<'_>,
) -> Option<Vec<Finding>> {
    let own = purchase.use_of(kind, open.id, merchant)?;
    let allowed_again = Some(Some(purchase.held(kind)?.user()));
    if own.is_success == Some(false) || own.recurs == allowed_again || is_unlimited(open) {
        return None;
    }
    let (mut sessions, mut count) = (Vec::new(), 0);
    for other in others(kind, open.id) {
        if other.as_ref().is_some_and(|it| it.recurs == allowed_again) {
            return None;
        }
        sessions.extend(other);
        count += 1;
    }
    // Only a payment mandate says whether a checkout mandate may recur, and the merchants may hold none.
    let is_known =
        kind == Kind::Payment || sessions.iter().chain([&own]).any(|it| it.recurs.is_some());
    let others = standing(&own, sessions);
    let reuse = match is_known {
        true => (
            CHECKOUT_REUSED,
            "The open checkout mandate is for one use, and has been used twice: it was closed for another purchase too.",
        ),
        false => (
            MAYBE_REUSED,
            "The open checkout mandate has been used twice, and no payment mandate has been deposited that shows whether it may be.",
        ),
    };
    let judge = |others: Vec<&Use>| match kind {
        Kind::Payment => of_payment(open, &own, &others),
        Kind::Checkout => Vec::from_iter((!others.is_empty()).then_some(reuse)),
    };
    // Against a use that is dated later, this may be a first try whose error is yet to come.
    let is_done = own.is_success.is_some() || purchase.is_paid();
    let sure = judge(
        others
            .iter()
            .filter(|it| is_done || is_known && it.closed_ms <= own.closed_ms)
            .collect(),
    );
    let finding = |it: Fault| match sure.contains(&it) {
        true if is_known => fault(it.0, it.1),
        true => warning(it.0, it.1),
        false => Finding::new(
            it.0,
            format!("{} That matters only if this purchase succeeds.", it.1),
        ),
    };
    let mut found = Vec::from_iter(judge(others.iter().collect()).into_iter().map(finding));
    if count > SESSIONS {
        let detail = "The open mandate has more uses than the ledger counts, so its limits could not be checked.";
        found.push(warning("USES_NOT_COUNTED", detail));
    }
    Some(found)
}

/// What the uses of its open mandates of these kinds show against a purchase, each code once.
pub(crate) fn overuse(
    purchase: &Purchase,
    kinds: &[Kind],
    merchant: &Did,
    others: Others<'_>,
) -> Vec<Finding> {
    let mandates = kinds.iter().filter_map(|kind| purchase.mandate(*kind));
    let open = mandates.flat_map(|it| it.open.iter().map(|open| (it.kind, open)));
    let found = open
        .filter_map(|it| of_open(purchase, it, merchant, others))
        .flatten();
    let gravest_first =
        found.sorted_by(|one, other| (&one.code, other.alert).cmp(&(&other.code, one.alert)));
    gravest_first
        .dedup_by(|one, other| one.code == other.code)
        .collect()
}

//! What is kept of a purchase, and how its artefacts must name each other.

use counterfoil_session::{Side, refuse};
use counterfoil_statement::{Did, Finding, Part, Place};
use serde::{Deserialize, Serialize};

use crate::{
    artefact::{Artefact, Body, other_checkout},
    checkout::Checkout,
    constraint::{Constraint, Kind},
    findings::{CHECKOUT_REUSED, MAYBE_REUSED, is_lasting, is_pending},
    mandate::Mandate,
    receipt::Receipt,
    state::State,
};

pub(crate) const CHECKOUT: Place = Place(0, 0);
pub(crate) const MANDATE: u8 = 1;
/// Awaited by a receipt that does not name the mandate which is only asserted so far.
pub(crate) const SIGNED_MANDATE: u8 = 2;
pub(crate) const RECEIPT: u8 = 3;

/// Of one party. One is usual, and a second shows a double charge.
const PAYMENT_RECEIPTS: usize = 4;

pub(crate) fn mandate_place(kind: Kind) -> Place {
    Place(MANDATE, kind as u64)
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Held {
    pub mandate: Part<Mandate>,
    pub issuer: Did,
    /// Whether each side has named that issuer.
    pub named_by: [bool; 2],
    /// Of other copies, which may disclose more or less of the closed mandate.
    other_references: Vec<String>,
}

impl Held {
    pub fn user(&self) -> Did {
        self.mandate.user(&self.issuer)
    }

    fn is_named_by(&self, receipt: &Receipt) -> bool {
        let mut references = self.mandate.references.iter().chain(&self.other_references);
        references.any(|it| *it == receipt.reference)
    }
}

/// A processor's receipt. Which key is the processor's is its depositor's word.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Processed {
    pub receipt: Part<Receipt>,
    pub issuer: Did,
    pub by: Side,
}

/// The protocol's share of a session's state.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Purchase {
    pub(crate) checkout: Option<Part<Checkout>>,
    /// By [`Kind`].
    pub(crate) mandates: [Option<Held>; 2],
    /// The merchant's.
    pub(crate) receipt: Option<Part<Receipt>>,
    pub(crate) payments: Vec<Processed>,
    /// The merchant has signed a success beside the error that stands.
    pub(crate) has_rival_success: bool,
    /// A mandate of this kind has been refused.
    pub(crate) was_refused: [bool; 2],
    /// A payment mandate stands that this reader does not have.
    pub(crate) is_payment_withheld: bool,
    /// As the rulings recorded them.
    pub(crate) findings: Vec<Finding>,
}

impl Purchase {
    pub(crate) fn held(&self, kind: Kind) -> Option<&Held> {
        self.mandates[kind as usize].as_ref()
    }

    pub(crate) fn mandate(&self, kind: Kind) -> Option<&Mandate> {
        Some(&self.held(kind)?.mandate)
    }

    pub(crate) fn state(&self) -> State {
        match &self.receipt {
            Some(it) if it.is_success => State::Completed,
            Some(_) => State::Declined,
            None if self.held(Kind::Checkout).is_some() => State::Authorised,
            None if self.checkout.is_some() => State::Offered,
            None => State::Unopened,
        }
    }

    pub(crate) fn is_paid(&self) -> bool {
        self.payments.iter().any(|it| it.receipt.is_success)
    }

    /// Whether the user's payment mandate lets the open checkout mandate be used again. `None` without one.
    pub(crate) fn recurs(&self) -> Option<bool> {
        let (checkout, payment) = (self.held(Kind::Checkout)?, self.held(Kind::Payment)?);
        let is_tied =
            |it: &Constraint| matches!(it, Constraint::Reference(hash) if self.has_open(hash));
        let first = payment.mandate.open.first();
        Some(
            first.is_some_and(|it| it.recurs() && it.constraints.iter().any(is_tied))
                && checkout.user() == payment.user(),
        )
    }

    /// Whether the checkout mandate's chain has an open one with this hash.
    pub(crate) fn has_open(&self, hash: &String) -> bool {
        let mut open = self
            .mandate(Kind::Checkout)
            .into_iter()
            .flat_map(|it| &it.open);
        open.any(|it| it.hashes.contains(hash))
    }

    pub(crate) fn is_answered_by(&self, receipt: &Receipt) -> bool {
        self.held(receipt.kind)
            .is_some_and(|it| it.is_named_by(receipt))
    }

    /// Refuses an artefact that does not name those that it follows.
    pub(crate) fn check_links(&self, artefact: &Artefact, by: Side) -> Result<(), Finding> {
        let early = |name: &str, place| {
            let detail = format!("The {name} that it names has not been deposited.");
            Err(Finding::new("INVALID_REFERENCE", detail).awaiting(place))
        };
        match &artefact.body {
            Body::Checkout => Ok(()),
            Body::Mandate(mandate, ..) => match self
                .checkout
                .as_ref()
                .or(artefact.checkout.as_ref().map(|it| &it.1))
            {
                None => early("checkout", CHECKOUT),
                Some(it) if it.is_named_by(mandate) => Ok(()),
                Some(_) => Err(other_checkout(mandate.kind)),
            },
            Body::Receipt(it, ..) if self.held(it.kind).is_none() => early(
                &format!("{} mandate", it.kind.name()),
                mandate_place(it.kind),
            ),
            Body::Receipt(it, ..) if !self.is_answered_by(it) => {
                let detail = format!(
                    "The receipt's reference is not a hash of this purchase's closed {} mandate.",
                    it.kind.name()
                );
                Err(Finding::new("RECEIPT_REFERENCE_MISMATCH", detail)
                    .awaiting(Place(SIGNED_MANDATE, it.kind as u64)))
            }
            Body::Receipt(_, _, Some(_))
                if self.payments.iter().filter(|it| it.by == by).count() >= PAYMENT_RECEIPTS =>
            {
                refuse(
                    "ANOTHER_PURCHASE",
                    format!(
                        "A party deposits at most {PAYMENT_RECEIPTS} payment receipts for one purchase."
                    ),
                )
            }
            Body::Receipt(..) => Ok(()),
        }
    }

    /// Takes in a new artefact, which `by` deposited.
    pub(crate) fn take(&mut self, artefact: &Artefact, by: Side) {
        if let Some((_, checkout)) = &artefact.checkout {
            self.checkout.get_or_insert_with(|| checkout.clone());
        }
        match &artefact.body {
            Body::Checkout => {}
            Body::Mandate(mandate, _, issuer) => {
                let held = Held {
                    mandate: mandate.clone(),
                    issuer: issuer.clone(),
                    named_by: Side::BOTH.map(|side| side == by),
                    other_references: Vec::new(),
                };
                // It may replace an asserted one, whose receipts go with it.
                let is_stale = |it: &Receipt| it.kind == mandate.kind && !held.is_named_by(it);
                self.receipt.take_if(|it| is_stale(it));
                self.payments.retain(|it| !is_stale(&it.receipt));
                self.mandates[mandate.kind as usize] = Some(held);
            }
            Body::Receipt(receipt, _, None) => self.receipt = Some(receipt.clone()),
            Body::Receipt(receipt, _, Some(issuer)) => self.payments.push(Processed {
                receipt: receipt.clone(),
                issuer: issuer.clone(),
                by,
            }),
        }
    }

    /// Takes in a second copy. The agent knows better than the merchant who its user is.
    pub(crate) fn take_copy(&mut self, artefact: &Artefact, by: Side) {
        let Body::Mandate(mandate, _, issuer) = &artefact.body else {
            return;
        };
        let Some(held) = &mut self.mandates[mandate.kind as usize] else {
            return self.take(artefact, by);
        };
        if by == Side::Initiator && held.issuer != *issuer {
            (held.issuer, held.named_by) = (issuer.clone(), [false; 2]);
        }
        held.named_by[by as usize] |= held.issuer == *issuer;
        if mandate.references != held.mandate.references {
            held.other_references.extend(mandate.references.clone());
        }
    }

    /// Keeps what a ruling found of the purchase. An alert takes the place of its earlier note.
    pub(crate) fn note(&mut self, found: &[Finding]) {
        for finding in found.iter().filter(|it| is_lasting(&it.code)) {
            self.findings
                .retain(|it| it.code != finding.code || it.alert.is_some() && it != finding);
            self.findings.push(finding.clone());
        }
        if self.state() == State::Declined {
            self.findings.retain(|it| !is_pending(it));
        }
        if let Some(recurs) = self.recurs() {
            self.findings
                .retain(|it| it.code != MAYBE_REUSED && (it.code != CHECKOUT_REUSED || !recurs));
        }
    }
}

//! A ledger that would hide more behind a confidential message than that message.

use counterfoil_ap2::PROTOCOL;
use counterfoil_rules::Decision;
use counterfoil_statement::{Entry, SessionRef};
use counterfoil_testkit::ap2::{Cast, at_most, lamps};
use serde_json::{Value, json};

use super::{
    assert_refused,
    custodian::{Custodian, NOW_MS},
    verified,
};

const WITHHELD: &str = "is withheld, though it has to be shown";

/// Three lamps where two were allowed, whose payment mandate is recorded first.
struct Purchase {
    log: Custodian,
    cast: Cast,
    session: SessionRef,
    checkout: Entry,
    payment: Entry,
}

impl Purchase {
    /// `bend` changes the decision on the checkout mandate.
    fn new(bend: impl FnOnce(&mut Decision)) -> Self {
        let (mut log, cast) = (Custodian::new(), Cast::generate(NOW_MS / 1000));
        let session = cast.session("order-1");
        let [checkout, checkout_mandate, payment_mandate, ..] =
            cast.buys_lamps(&cast.allows(&[lamps(2)], &[at_most(9_000)]), 3);
        log.enrol(&cast.agent);
        let sign =
            |log: &Custodian, it: &Value| log.sign(&cast.agent, PROTOCOL, Some(&session), it);
        let checkout = log.take(&sign(&log, &checkout));
        let payment = log.take(&sign(&log, &payment_mandate));
        log.take_as(&sign(&log, &checkout_mandate), bend);
        Self {
            log,
            cast,
            session,
            checkout,
            payment,
        }
    }

    fn bundle_without(&mut self, entry: &Entry) -> Vec<u8> {
        let bundle = self.log.bundle(self.log.key(PROTOCOL, &self.session));
        self.log.reselect(&bundle, |entries| {
            let logged = entries.iter_mut().find(|it| it.index == entry.index);
            logged.unwrap().parsed = None;
        })
    }
}

#[test]
fn only_a_confidential_message_is_withheld_and_only_outside_a_dispute() {
    let mut it = Purchase::new(|_| {});
    let (trust, payment) = (it.log.trust(), it.payment.clone());
    let said = verified(&it.bundle_without(&payment), &trust);
    assert!(format!("{said:?}").contains("rests on a withheld message"));
    let mut other = Purchase::new(|_| {});
    assert_refused(
        &other.bundle_without(&other.checkout.clone()),
        &trust,
        WITHHELD,
    );

    let complaint = json!({"type": "complaint", "ground": "wrong_quantity", "text": "Three."});
    let complaint = (it.log).sign(&it.cast.agent, PROTOCOL, Some(&it.session), &complaint);
    assert!(it.log.take(&complaint).ruling.accepted());
    assert_refused(&it.bundle_without(&payment), &trust, WITHHELD);
}

#[test]
fn a_withheld_message_excuses_no_finding_that_the_rest_shows_to_be_due() {
    let mut it = Purchase::new(|decision| decision.ruling.findings.clear());
    let bundle = it.bundle_without(&it.payment.clone());
    assert_refused(&bundle, &it.log.trust(), "CONSTRAINT_LINE_ITEMS");
}

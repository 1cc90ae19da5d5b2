//! AP2: purchases on the real sequencer. The outside vectors are tried over HTTP, in `tests/e2e`.

mod chains;
mod constraints;
mod uses;
mod who_said_it;

use counterfoil_ap2::PROTOCOL;
use counterfoil_custody::SessionView;
use counterfoil_rules::Command;
use counterfoil_statement::{Entry, SessionRef, Signer, Voice};
use counterfoil_testkit::ap2::{Allowance, Cast, at_most, lamps};
use serde_json::Value;

use crate::harness::{START_MS, TestLedger};

struct Shop {
    ledger: TestLedger,
    cast: Cast,
    /// That of the last purchase.
    session: SessionRef,
}

impl Shop {
    fn new() -> Self {
        let (mut ledger, cast) = (TestLedger::new(), Cast::generate(START_MS / 1000));
        ledger.order(
            Command::SetPolicy(serde_json::from_str(r#"{"enrolment": "open"}"#).unwrap())
                .to_value(),
        );
        Self {
            session: cast.session("cart"),
            ledger,
            cast,
        }
    }

    /// Two lamps for at most USD 60.00.
    fn usual(&self) -> Allowance {
        self.cast.allows(&[lamps(2)], &[at_most(6_000)])
    }

    fn next_session(&mut self) {
        self.session = self
            .cast
            .session(&format!("cart-{}", self.ledger.log.len()));
    }

    fn deposit(&mut self, by: &Signer, voice: Voice, message: &Value) -> Entry {
        self.ledger.voice = Some(voice);
        self.ledger.deposit(by, PROTOCOL, &self.session, message)
    }

    fn add(&mut self, message: &Value) -> Entry {
        self.deposit(&self.cast.agent.clone(), Voice::Filed, message)
    }

    /// Deposits these in the last session, and gives the code of each refusal and of each alert, those of take-ups too.
    fn go_on(&mut self, messages: &[Value]) -> Vec<String> {
        let start = self.ledger.log.len();
        for message in messages {
            self.add(message);
        }
        let rulings = self.ledger.log[start..]
            .iter()
            .map(|it| &it.0.ruling)
            .filter(|it| !it.waiting);
        let faults = rulings.flat_map(|ruling| {
            let found = ruling
                .findings
                .iter()
                .filter(|it| it.alert.is_some() || !ruling.accepted());
            found.map(|it| {
                format!(
                    "{}{}",
                    if ruling.accepted() { "" } else { "refused: " },
                    it.code
                )
            })
        });
        faults.collect()
    }

    /// The same in a new session.
    fn faults(&mut self, messages: &[Value]) -> Vec<String> {
        self.next_session();
        self.go_on(messages)
    }

    fn buys(&mut self, allowance: &Allowance, quantity: u32) -> Vec<String> {
        self.faults(&self.cast.buys_lamps(allowance, quantity))
    }

    fn view(&self) -> SessionView {
        self.ledger.view(PROTOCOL, &self.session)
    }
}

const SOUND: [&str; 0] = [];

#[test]
fn a_merchant_that_deposited_nothing_is_held_to_its_concession_at_the_checkouts_total() {
    let mut shop = Shop::new();
    assert_eq!(shop.buys(&shop.usual(), 2), SOUND);
    let complaint = serde_json::json!({"type": "complaint", "ground": "non_delivery", "text": "No lamps came."});
    shop.deposit(&shop.cast.agent.clone(), Voice::Own, &complaint);
    assert!(shop.ledger.all("outcome").is_empty());
    let concession = serde_json::json!({"type": "complaint_answer", "plea": "concede"});
    shop.deposit(&shop.cast.merchant.clone(), Voice::Own, &concession);
    assert_eq!(shop.ledger.magnitude(), Some(1));
}

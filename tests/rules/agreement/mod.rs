//! Agreements on the real sequencer.

mod acts;
mod outcomes;
mod terms;

use counterfoil_agreement::{Act, PROTOCOL};
use counterfoil_custody::{Outcomes, SessionView, Sessions};
use counterfoil_statement::{Entry, Voice};
use counterfoil_testkit::{
    agreement::{Party, order, parties},
    ap2::changed,
};
use serde_json::{Value, json};

use crate::harness::{START_MS, TestLedger, codes, signer};

/// Only the buyer is enrolled.
struct Story {
    ledger: TestLedger,
    buyer: Party,
    seller: Party,
}

impl Story {
    fn new() -> Self {
        let mut ledger = TestLedger::new();
        let [buyer, seller] = parties(&ledger.enrolled(1), &signer(2), "order-1", START_MS / 1000);
        Self {
            ledger,
            buyer,
            seller,
        }
    }

    fn next_session(&mut self) {
        self.buyer.session.id.push('1');
        self.seller.session = self.buyer.session.clone();
    }

    fn deposits(&mut self, by: &Party, voice: Voice, message: &Value) -> Entry {
        self.ledger.voice = Some(voice);
        let entry = self
            .ledger
            .deposit(&by.signer, PROTOCOL, &by.session, message);
        self.ledger.voice = None;
        entry
    }

    /// The buyer deposits it, as its own if it is.
    fn add(&mut self, act: &Act) -> Entry {
        let voice = if act.kid == *self.buyer.signer.kid() {
            Voice::Own
        } else {
            Voice::Filed
        };
        self.deposits(&self.buyer.clone(), voice, &act.to_message())
    }

    #[track_caller]
    fn stands(&mut self, act: Act, state: &str) -> Act {
        let entry = self.add(&act);
        assert!(entry.ruling.accepted(), "{:?}", entry.ruling.findings);
        assert_eq!(entry.ruling.state.as_deref(), Some(state));
        act
    }

    #[track_caller]
    fn refuses(&mut self, act: Act, code: &str) {
        let entry = self.add(&act);
        assert_eq!((entry.ruling.accepted(), codes(&entry)[0]), (false, code));
    }

    fn agree(&mut self, members: Value) -> Act {
        let proposal = self.stands(
            self.buyer.proposes(changed(order("900"), members)),
            "PROPOSED",
        );
        self.stands(self.seller.does("accept", &proposal), "AGREED");
        proposal
    }

    fn complain(&mut self) {
        let complaint =
            json!({"type": "complaint", "ground": "non_delivery", "text": "Nothing came."});
        assert!(
            self.deposits(&self.buyer.clone(), Voice::Own, &complaint)
                .ruling
                .accepted()
        );
    }

    fn view(&self) -> SessionView {
        self.ledger.view(PROTOCOL, &self.buyer.session)
    }

    fn record(&self) -> Option<Value> {
        self.ledger.record(PROTOCOL, &self.buyer.session)
    }

    fn outcomes(&self) -> Value {
        let session = self.ledger.session(self.view().key).unwrap();
        json!(Outcomes::of(&self.ledger, &session).map_or(Vec::new(), |it| it.in_force.clone()))
    }
}

fn replacing(earlier: &Act, francs: &str) -> Value {
    changed(order(francs), json!({"replaces": earlier.hash}))
}

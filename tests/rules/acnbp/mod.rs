mod assertions;
mod binding;
mod checks;
mod steps;

use counterfoil_acnbp::{Negotiation, State};
use counterfoil_custody::SessionView;
use counterfoil_session::World;
use counterfoil_statement::{Entry, Protocol, Signer};
use counterfoil_testkit::acnbp::{Move, Play, play};
use serde_json::Value;

use crate::harness::{TestLedger, codes};

const HOUR_MS: i64 = 3_600_000;

struct Story {
    ledger: TestLedger,
    deal: Play,
    requester: Signer,
    provider: Signer,
}

impl Story {
    fn new() -> Self {
        let mut ledger = TestLedger::new();
        let (requester, provider) = (ledger.enrolled(1), ledger.enrolled(2));
        let deal = play(&requester, &provider, "job", ledger.now_ms);
        ledger.now_ms += 24 * HOUR_MS;
        Self {
            ledger,
            deal,
            requester,
            provider,
        }
    }

    fn offered() -> Self {
        let mut story = Self::new();
        story.clean(Play::request);
        story.clean(Play::offer);
        story
    }

    fn bound() -> Self {
        let mut story = Self::new();
        story.bind();
        story
    }

    fn bind(&mut self) {
        for step in [Play::request, Play::offer, Play::accept, Play::confirm] {
            self.clean(step);
        }
    }

    fn deposit(&mut self, step: &Move) -> Entry {
        self.ledger
            .deposit(&step.signer, Protocol::Acnbp, &step.session, &step.message)
    }

    fn verdict(&mut self, accepted: bool, step: &Move, expected: &[&str]) {
        let entry = self.deposit(step);
        let found = (entry.ruling.accepted(), codes(&entry));
        assert_eq!(
            found,
            (accepted, expected.to_vec()),
            "{:?}",
            entry.ruling.findings
        );
    }

    fn accepts(&mut self, step: impl FnOnce(&mut Play) -> Move, findings: &[&str]) -> Move {
        let step = step(&mut self.deal);
        self.verdict(true, &step, findings);
        step
    }

    fn clean(&mut self, step: impl FnOnce(&mut Play) -> Move) -> Move {
        self.accepts(step, &[])
    }

    fn refuses(&mut self, step: impl FnOnce(&mut Play) -> Move, findings: &[&str]) {
        let step = step(&mut self.deal);
        self.verdict(false, &step, findings);
    }

    /// The party that is not the message's author deposits it.
    fn asserts(&mut self, step: impl FnOnce(&mut Play) -> Move) -> Move {
        let step = step(&mut self.deal);
        self.verdict(true, &self.by_other(&step), &[]);
        step
    }

    fn by_other(&self, step: &Move) -> Move {
        let is_requester = step.signer.did() == self.requester.did();
        step.by(if is_requester {
            &self.provider
        } else {
            &self.requester
        })
    }

    fn view(&self) -> SessionView {
        self.ledger.view(Protocol::Acnbp, self.deal.session())
    }

    /// The state, and whether it is provisional.
    fn state(&self) -> (State, bool) {
        let view = self.view();
        (State::of(view.state), view.provisional)
    }

    fn open_findings(&self) -> Vec<String> {
        self.view()
            .findings
            .into_iter()
            .map(|it| it.code.into())
            .collect()
    }

    fn record(&self) -> Option<Value> {
        self.ledger.record(Protocol::Acnbp, self.deal.session())
    }

    fn negotiation(&self) -> Negotiation {
        let key = self.ledger.key(Protocol::Acnbp, self.deal.session());
        let state = self.ledger.any_state(key);
        state.part::<Negotiation>().unwrap().clone()
    }

    fn commitment_updates(&self) -> Vec<&Value> {
        let updates = self
            .ledger
            .log
            .iter()
            .filter(|(entry, _)| entry.ruling.kind == "commitment_update");
        updates
            .map(|(_, reading)| reading.statement.message())
            .collect()
    }
}

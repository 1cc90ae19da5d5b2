//! The rules without a store, so that a story can be forked at any step.

use counterfoil_protocols::{
    MemoryWorld, Reading, State, World, authenticate, decide, follow_ups, found,
    ledger::{Genesis, Order, Policy},
    view::SessionView,
};
use counterfoil_statement::{Entry, EntryIndex, Protocol, Signer, Statement, StreamSalt, codec};
use counterfoil_tlog::LogSigner;

use crate::harness::ORIGIN;

/// 2027-01-01T00:00:00Z.
pub const NOW_MS: i64 = 1_798_761_600_000;

#[derive(Clone)]
pub struct Memory {
    pub world: MemoryWorld,
    size: u64,
    ledger: Signer,
}

impl Memory {
    pub fn new(operator: &Signer, stream_salt: StreamSalt) -> Self {
        let ledger = Signer::from_seed([255; 32]);
        let genesis = Order::Genesis(Box::new(Genesis {
            origin: ORIGIN.into(),
            operator: operator.did().clone(),
            ledger: ledger.did().clone(),
            log_key: LogSigner::new(ORIGIN, [0; 32])
                .unwrap()
                .verifier()
                .to_string(),
            policy: Policy::default(),
            stream_salt,
        }));
        let reading = Reading::new(Statement::parse(&Self::stated(&ledger, &genesis)).unwrap());
        let decision = found(
            &reading,
            counterfoil_protocols::LATEST_RULES,
            NOW_MS,
            [0; 32],
        )
        .unwrap();
        let entry = Entry::new(EntryIndex(0), decision.stream, 0, None, decision.ruling);
        let world = MemoryWorld::new(&reading, &entry).unwrap();
        Self {
            world,
            size: 1,
            ledger,
        }
    }

    fn stated(ledger: &Signer, order: &Order) -> String {
        Statement::sign(
            ledger,
            ORIGIN,
            NOW_MS / 1000,
            Protocol::Ledger,
            None,
            &order.to_value(),
        )
    }

    /// As the writer does. The error is why it was not accepted.
    pub fn take(&mut self, text: &str) -> Result<(), String> {
        let statement = Statement::parse(text).map_err(|it| it.to_string())?;
        let examined = authenticate(&self.world, statement).map_err(|it| it.to_string())?;
        let decision = decide(
            &self.world,
            &examined,
            counterfoil_protocols::LATEST_RULES,
            examined.statement.iat() * 1000,
            [0; 32],
        )
        .map_err(|it| it.to_string())?;
        let (key, index) = (decision.stream, EntryIndex(self.size));
        let entry = Entry::new(index, key, 0, None, decision.ruling);
        self.world.evolve(&examined, &entry).unwrap();
        self.size += 1;

        Entry::decode(
            index,
            entry.leaf_bytes().into(),
            entry.ruling_bytes().into(),
        )
        .unwrap();
        let stored = codec::encode(&self.world.state(key));
        let read: State = codec::decode("state", &stored).unwrap();
        assert!(
            codec::encode(&read) == stored,
            "the state changes in storage"
        );
        if let Some(session) = self.world.session(key) {
            serde_json::to_vec(&(
                SessionView::new(key, &session),
                session.deal.record(&session),
            ))
            .unwrap();
            session.lapse_due();
        }
        for order in follow_ups(&self.world, &examined, &entry) {
            self.take(&Self::stated(&self.ledger, &order))
                .expect("a follow-up is accepted");
        }
        let findings = &entry.ruling.findings;
        assert!(
            entry.ruling.accepted() || !findings.is_empty(),
            "a refusal has a cause"
        );
        entry
            .ruling
            .accepted()
            .then_some(())
            .ok_or_else(|| format!("{findings:?}"))
    }
}

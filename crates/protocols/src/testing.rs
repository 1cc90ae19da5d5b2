//! A ledger in memory, with a clock that tests set, for trying rules without a store.

use std::{collections::HashMap, sync::Arc};

use counterfoil_statement::{
    Entry, EntryIndex, Protocol, SessionKey, SessionRef, Signer, Statement, StreamId, StreamSalt,
    Subject, codec,
};
use serde_json::Value;

use crate::{
    Decision, Reading, State, Unrecorded, World, authenticate, decide, evolve, follow_ups, found,
    ledger::{Charter, Enrol, Genesis, Lapse, Order, Policy},
    view::SessionView,
};

const ORIGIN: &str = "ledger.example/test";

pub struct Court {
    pub now_ms: i64,
    pub operator: Signer,
    /// The handshake that each statement cites from now on.
    pub citing: Option<SessionKey>,
    pub log: Vec<(Entry, Reading)>,
    ledger: Signer,
    charter: Option<Arc<Charter>>,
    states: HashMap<StreamId, State>,
}

pub fn codes(entry: &Entry) -> Vec<&str> {
    entry
        .ruling
        .findings
        .iter()
        .map(|finding| &*finding.code)
        .collect()
}

impl World for Court {
    fn charter(&self) -> &Charter {
        self.charter.as_ref().unwrap()
    }

    fn name_holders(&self, _: &str) -> Vec<StreamId> {
        self.states.keys().copied().collect()
    }

    fn state(&self, stream: StreamId) -> State {
        self.states.get(&stream).cloned().unwrap_or_default()
    }
}

impl Court {
    /// Its clock starts at 2027-01-01T00:00:00Z.
    pub fn new() -> Self {
        let mut court = Self {
            now_ms: 1_798_761_600_000,
            operator: Self::signer(254),
            citing: None,
            log: Vec::new(),
            ledger: Self::signer(255),
            charter: None,
            states: HashMap::new(),
        };
        let genesis = Order::Genesis(Box::new(Genesis {
            origin: ORIGIN.into(),
            operator: court.operator.did().clone(),
            ledger: court.ledger.did().clone(),
            log_key: Self::log_signer(0).verifier().to_string(),
            policy: Policy::default(),
            stream_salt: StreamSalt([0; 32]),
        }));
        let reading =
            Reading::new(court.sign(&court.ledger, Protocol::Ledger, None, &genesis.to_value()));
        court.append(
            found(&reading, crate::LATEST_RULES, court.now_ms, [0; 32]).unwrap(),
            reading,
        );
        court
    }

    pub fn signer(seed: u8) -> Signer {
        Signer::from_seed([seed; 32])
    }

    /// Seed 0 gives the genesis's key.
    pub fn log_signer(seed: u8) -> counterfoil_tlog::LogSigner {
        counterfoil_tlog::LogSigner::new(ORIGIN, [seed; 32]).unwrap()
    }

    pub fn parties(id: &str, initiator: &Signer, responder: &Signer) -> SessionRef {
        SessionRef {
            id: id.into(),
            initiator: initiator.did().clone(),
            responder: Some(responder.did().clone()),
        }
    }

    pub fn enrolled(&mut self, seed: u8) -> Signer {
        let signer = Self::signer(seed);
        self.order(Order::Enrol(Enrol::new(signer.did().clone())).to_value());
        signer
    }

    pub fn order(&mut self, message: Value) -> Entry {
        self.try_deposit(&self.operator.clone(), Protocol::Ledger, None, &message)
            .unwrap()
    }

    pub fn deposit(
        &mut self,
        signer: &Signer,
        protocol: Protocol,
        parties: &SessionRef,
        message: &Value,
    ) -> Entry {
        self.try_deposit(signer, protocol, Some(parties), message)
            .unwrap()
    }

    pub fn try_deposit(
        &mut self,
        signer: &Signer,
        protocol: Protocol,
        parties: Option<&SessionRef>,
        message: &Value,
    ) -> Result<Entry, Unrecorded> {
        self.submit(self.sign(signer, protocol, parties, message).jws().as_str())
    }

    /// Deposits a statement that is signed already.
    pub fn submit(&mut self, jws: &str) -> Result<Entry, Unrecorded> {
        let examined = authenticate(self, Statement::parse(jws).unwrap()).unwrap();
        let decision = decide(
            self,
            &examined,
            crate::rules_for(self, &examined),
            self.now_ms,
            [0; 32],
        )?;
        let entry = self.append(decision, examined.clone().into_reading());
        for order in follow_ups(self, &examined, &entry) {
            self.observe(&order);
        }
        Ok(entry)
    }

    /// Deposits under the ledger's own key.
    pub fn observe(&mut self, order: &Order) -> Entry {
        self.try_deposit(
            &self.ledger.clone(),
            Protocol::Ledger,
            None,
            &order.to_value(),
        )
        .unwrap()
    }

    /// Lets the clock run until the session's deadline lapses.
    pub fn lapse(&mut self, protocol: Protocol, parties: &SessionRef) -> Entry {
        let session = self.key(protocol, parties);
        let (deadline_ms, due_ms) = self.session(session).unwrap().lapse_due().unwrap();
        self.now_ms = self.now_ms.max(due_ms);
        self.observe(&Order::Lapse(Lapse {
            session,
            deadline_ms,
        }))
    }

    pub fn key(&self, protocol: Protocol, parties: &SessionRef) -> SessionKey {
        self.stream(Subject::Session(protocol, parties))
    }

    pub fn view(&self, protocol: Protocol, parties: &SessionRef) -> SessionView {
        let key = self.key(protocol, parties);
        SessionView::new(key, &self.session(key).unwrap())
    }

    pub fn record(&self, protocol: Protocol, parties: &SessionRef) -> Option<Value> {
        let session = self.session(self.key(protocol, parties))?;
        session.deal.record(&session)
    }

    fn sign(
        &self,
        signer: &Signer,
        protocol: Protocol,
        parties: Option<&SessionRef>,
        message: &Value,
    ) -> Statement {
        Statement::parse(&Statement::sign_citing(
            signer,
            ORIGIN,
            self.now_ms / 1000,
            protocol,
            parties,
            message,
            self.citing,
        ))
        .unwrap()
    }

    fn append(&mut self, Decision { stream, ruling }: Decision, reading: Reading) -> Entry {
        let last = self
            .log
            .iter()
            .map(|(entry, _)| entry)
            .rfind(|entry| entry.leaf.stream == stream);
        let position = last.map_or(0, |entry| entry.leaf.position + 1);
        let entry = Entry::new(
            EntryIndex(self.log.len() as u64),
            stream,
            position,
            last.map(|entry| entry.hash),
            ruling,
        );
        // As in a rebuild: `evolve` gets the statement read afresh, and a state that has been stored.
        let afresh = Reading::new(Statement::parse(reading.statement.jws().as_str()).unwrap());
        let state = self.states.entry(stream).or_default();
        evolve(state, &afresh, &entry).unwrap();
        *state = codec::decode("state", &codec::encode(state)).unwrap();
        if let State::Charter(charter) = state {
            self.charter = Some(charter.clone());
        }
        self.log.push((entry.clone(), reading));
        entry
    }
}

//! A real ledger in a temporary folder, with a clock that the test sets.

use std::{
    collections::HashSet,
    fs,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
        mpsc,
    },
    thread,
};

use counterfoil_custody::{Lapse, SessionView, Sessions};
use counterfoil_governance::Enrol;
use counterfoil_ledger::{
    Clock, Declined, Ledger, Options, Recorded, View, fsck, init_under, succeed,
};
use counterfoil_rules::{
    AuthError, Authenticated, Command, LATEST_RULES, Observation, Parsed, State, authenticate,
};
use counterfoil_session::{
    AnyState, Beside, LedgerConfig, Unrecorded, World,
    time::{DAY_MS, HOUR_MS},
};
use counterfoil_statement::{
    Draft, Entry, EntryIndex, LedgerSecret, Protocol, SessionKey, SessionRef, Signer, Statement,
    StreamId, Subject, Voice,
};
use counterfoil_tlog::{Head, LogSigner};
use serde_json::Value;
use tempfile::TempDir;
use tokio::runtime;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::{
    layer::{Context, Layer},
    prelude::*,
};

pub const ORIGIN: &str = "ledger.example/test";

/// Where each ledger's clock starts: 2027-01-01T00:00:00Z.
pub const START_MS: i64 = 1_798_761_600_000;

pub fn signer(seed: u8) -> Signer {
    Signer::from_seed([seed; 32])
}

pub fn between(id: &str, initiator: &Signer, responder: &Signer) -> SessionRef {
    SessionRef {
        id: id.into(),
        initiator: initiator.did().clone(),
        responder: Some(responder.did().clone()),
    }
}

pub fn codes(entry: &Entry) -> Vec<&str> {
    let findings = entry.ruling.findings.iter();
    findings.map(|finding| &*finding.code).collect()
}

/// Why one of the ledger's own statements made no entry. It records no refusal of its own.
#[derive(Debug, PartialEq)]
pub enum Dropped {
    Repeat(EntryIndex),
    /// With the finding's code.
    Refused(String),
}

/// Dropping it runs `fsck`, so every test also shows that a replay of its log gives the same states.
pub struct TestLedger {
    pub now_ms: i64,
    pub operator: Signer,
    /// The handshake that each statement cites from now on.
    pub citing: Option<SessionKey>,
    /// The voice of each statement from now on.
    pub voice: Option<Voice>,
    /// Each entry as it was read back after its commit.
    pub log: Vec<(Entry, Parsed)>,
    /// How many entries the ledger had when `log` was last brought up to date.
    read: u64,
    open: Option<(Ledger, Arc<View>)>,
    clock: Arc<AtomicI64>,
    /// How far the wall clock is ahead of `now_ms`, once the ledger has one that can be wrong.
    clock_error: Option<Arc<AtomicI64>>,
    rules: u32,
    /// Holds the data folder, and the outside record beside it.
    root: TempDir,
}

impl World for TestLedger {
    fn config(&self) -> &LedgerConfig {
        self.latest().config()
    }

    fn secret(&self) -> &LedgerSecret {
        self.latest().secret()
    }

    fn beside(&self, session: SessionKey, kind: Beside) -> Vec<StreamId> {
        self.latest()
            .consult(|world| world.beside(session, kind))
            .unwrap()
    }

    fn any_state(&self, stream: StreamId) -> AnyState {
        self.latest()
            .consult(|world| world.any_state(stream))
            .unwrap()
    }
}

impl TestLedger {
    pub fn new() -> Self {
        Self::under(LATEST_RULES)
    }

    /// It begins under this version of the rules, and stays there.
    pub fn under(rules: u32) -> Self {
        let _already_set = tracing_subscriber::registry().with(FailOnError).try_init();
        let root = TempDir::new().unwrap();
        let founded = init_under(&root.path().join("data"), ORIGIN, START_MS, rules).unwrap();
        let mut ledger = Self {
            now_ms: START_MS,
            operator: founded.operator,
            citing: None,
            voice: None,
            log: Vec::new(),
            read: 0,
            open: None,
            clock: Arc::new(START_MS.into()),
            clock_error: None,
            rules,
            root,
        };
        ledger.open();
        ledger
    }

    pub fn enrolled(&mut self, seed: u8) -> Signer {
        let signer = signer(seed);
        self.order(Command::Enrol(Enrol::new(signer.did().clone())).to_value());
        signer
    }

    /// Deposits under the operator's key.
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
        self.submit(&self.sign(signer, protocol, parties, message))
    }

    pub fn sign(
        &self,
        signer: &Signer,
        protocol: Protocol,
        parties: Option<&SessionRef>,
        message: &Value,
    ) -> String {
        let draft = Draft {
            protocol,
            session: parties,
            message,
            handshake: self.citing,
            voice: self.voice,
        };
        draft.sign(signer, ORIGIN, self.now_ms / 1000)
    }

    /// Deposits a statement that is signed already.
    pub fn submit(&mut self, jws: &str) -> Result<Entry, Unrecorded> {
        self.try_submit(jws).map_err(|declined| match declined {
            Declined::Rules(unrecorded) => unrecorded,
            other => panic!("{other}"),
        })
    }

    /// The same, for a statement that may not even be authentic.
    pub fn try_submit(&mut self, jws: &str) -> Result<Entry, Declined> {
        let statement = self.authenticate(jws).map_err(Declined::Unauthentic)?;
        self.write(async |ledger| ledger.submit(vec![statement]).await.remove(0))
    }

    /// Deposits them in one batch, for a test that needs only the state that they leave.
    pub fn submit_all(&mut self, all: impl IntoIterator<Item = impl AsRef<str>>) {
        let authentic = all
            .into_iter()
            .flat_map(|jws| self.authenticate(jws.as_ref()));
        let authentic = authentic.collect();
        self.clock.store(self.now_ms, Ordering::SeqCst);
        block_on(self.open.as_ref().unwrap().0.submit(authentic));
        self.catch_up();
    }

    pub fn own_signer(&self) -> Signer {
        self.open.as_ref().unwrap().0.signer().clone()
    }

    /// Has the ledger state `order` under its own key.
    pub fn observe(&mut self, order: Observation) -> Result<Entry, Dropped> {
        let answer = self.write(async |ledger| ledger.observe(|_, _| Some(order)).await);
        answer.map_err(|declined| match declined {
            Declined::Rules(Unrecorded::Repeat(index)) => Dropped::Repeat(index),
            Declined::Moot(Some(finding)) => Dropped::Refused(finding.code.into()),
            other => panic!("{other}"),
        })
    }

    /// The code with which the rules refuse `order` from the ledger itself.
    #[track_caller]
    pub fn own_refusal(&mut self, order: Observation) -> String {
        match self.observe(order) {
            Err(Dropped::Refused(code)) => code,
            other => panic!("it is not refused: {other:?}"),
        }
    }

    /// Lets the clock run until the session's deadline lapses.
    pub fn lapse(&mut self, protocol: Protocol, parties: &SessionRef) -> Entry {
        let session = self.key(protocol, parties);
        let (deadline_ms, due_ms) = self.session(session).unwrap().lapse_due().unwrap();
        self.now_ms = self.now_ms.max(due_ms);
        let lapse = Lapse {
            session,
            deadline_ms,
        };
        self.observe(Observation::Lapse(lapse)).unwrap()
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

    /// The value of one of the ledger's counters.
    pub fn counter(&self, name: &str) -> u64 {
        let families = self.open.as_ref().unwrap().0.metrics().gather();
        let family = families.iter().find(|it| it.name() == name).unwrap();
        family.get_metric()[0].get_counter().get_value() as u64
    }

    pub fn head(&self) -> Head {
        self.latest().head()
    }

    /// The key that signs the checkpoints now.
    pub fn log_signer(&self) -> LogSigner {
        let seed = fs::read_to_string(self.folder().join("log.seed")).unwrap();
        LogSigner::new(ORIGIN, hex::FromHex::from_hex(seed.trim()).unwrap()).unwrap()
    }

    /// Opens it again as this release would.
    pub fn upgrade(&mut self) {
        (self.open, self.rules) = (None, LATEST_RULES);
        self.open();
    }

    /// From now on it has a server's clock: one that it must doubt, and that counts downtime.
    pub fn keep_own_time(&mut self) {
        self.clock_error = Some(Arc::default());
        self.is_off_for(0);
    }

    pub fn set_clock_error(&mut self, ahead_ms: i64) {
        self.clock_error
            .as_ref()
            .unwrap()
            .store(ahead_ms, Ordering::SeqCst);
    }

    pub fn is_off_for(&mut self, time_ms: i64) {
        self.open = None;
        self.now_ms += time_ms;
        self.open();
    }

    pub fn succeed(&mut self) {
        self.open = None;
        block_on(succeed(
            &self.folder(),
            "ledger.example/next",
            false,
            self.options(),
        ))
        .unwrap();
        self.open();
    }

    pub fn inner(&self) -> &Ledger {
        self.clock.store(self.now_ms, Ordering::SeqCst);
        &self.open.as_ref().unwrap().0
    }

    /// Does what a server does by the clock.
    pub fn sweep(&mut self) {
        let ledger = self.inner();
        block_on(async {
            ledger.keep_time(HOUR_MS).await;
            ledger.extend_periods().await.unwrap();
            ledger.record_lapses(0).await.unwrap();
            ledger.erase_expired().await.unwrap();
        });
        self.catch_up();
    }

    /// It runs for these days, and nobody sends anything.
    pub fn runs_for(&mut self, days: i64) {
        for _ in 0..days {
            self.now_ms += DAY_MS;
            self.sweep();
        }
    }

    /// That of the last outcome that it has stated.
    #[track_caller]
    pub fn magnitude(&self) -> Option<i8> {
        let mut stated = self
            .log
            .iter()
            .rev()
            .filter_map(|(_, it)| match it.observation()? {
                Observation::Outcome(outcome) => Some(outcome.magnitude),
                _ => None,
            });
        stated.next().expect("an outcome")
    }

    /// The entries of this type that it has made.
    pub fn all(&self, kind: &str) -> Vec<&Entry> {
        let entries = self.log.iter().map(|(entry, _)| entry);
        entries.filter(|it| it.ruling.kind == kind).collect()
    }

    pub fn rotate_log_key(&mut self) {
        let (ledger, _) = self.open.take().unwrap();
        block_on(ledger.rotate_log_key()).unwrap();
        self.open();
    }

    fn authenticate(&self, jws: &str) -> Result<Authenticated, AuthError> {
        authenticate(self, Statement::parse(jws)?)
    }

    fn folder(&self) -> PathBuf {
        self.root.path().join("data")
    }

    pub fn latest(&self) -> &View {
        &self.open.as_ref().unwrap().1
    }

    fn options(&self) -> Options {
        self.clock.store(self.now_ms, Ordering::SeqCst);
        let clock = self.clock.clone();
        let now = move || clock.load(Ordering::SeqCst);
        let clock = match self.clock_error.clone() {
            None => Clock::scripted(now),
            Some(error) => {
                let uptime = now.clone();
                Clock::new(move || now() + error.load(Ordering::SeqCst), uptime)
            }
        };
        Options {
            clock,
            rules: self.rules,
            ..Options::default()
        }
    }

    fn open(&mut self) {
        let ledger = Ledger::open_with(&self.folder(), self.options()).unwrap();
        let view = ledger.view();
        self.open = Some((ledger, view));
        self.catch_up();
    }

    /// A repeat comes back as the error that the rules gave for it.
    fn write(
        &mut self,
        write: impl AsyncFnOnce(&Ledger) -> Result<Recorded, Declined>,
    ) -> Result<Entry, Declined> {
        self.clock.store(self.now_ms, Ordering::SeqCst);
        let recorded = block_on(write(&self.open.as_ref().unwrap().0))?;
        let index = recorded.index();
        if recorded.is_repeat() {
            return Err(Declined::Rules(Unrecorded::Repeat(index)));
        }
        self.catch_up();
        let mut entries = self.log.iter().map(|(entry, _)| entry);
        Ok(entries.rfind(|entry| entry.index == index).unwrap().clone())
    }

    fn catch_up(&mut self) {
        let (ledger, view) = self.open.as_mut().unwrap();
        *view = ledger.view();
        let new = view.entries(EntryIndex(self.read), usize::MAX).unwrap();
        self.read = view.head().size;
        for stream in HashSet::<_>::from_iter(new.iter().map(|(entry, _)| entry.leaf.stream)) {
            self.check_stored(stream);
        }
        for (entry, statement) in new {
            self.log.push((entry, Parsed::new(statement)));
        }
    }

    /// The sequencer rules on the state in its memory, so what storage loses would show only after a restart.
    fn check_stored(&self, stream: StreamId) {
        let (send, in_memory) = mpsc::channel();
        let (ledger, _) = self.open.as_ref().unwrap();
        let _ = block_on(ledger.observe(move |world, _| {
            send.send(State::of(world, stream)).unwrap();
            None
        }));
        let [in_memory, stored] = [in_memory.recv().unwrap(), State::of(self, stream)];
        assert_eq!(format!("{in_memory:?}"), format!("{stored:?}"));
    }
}

impl Drop for TestLedger {
    fn drop(&mut self) {
        self.open = None;
        if !thread::panicking() {
            let damage = fsck(&self.folder(), &|_, _| {}).unwrap().damage;
            assert!(damage.is_empty(), "{damage:?}");
        }
    }
}

/// The sequencer only logs it when the rules refuse one of their own follow-ups. This stops the
/// sequencer instead, which fails the test.
struct FailOnError;

impl<S: Subscriber> Layer<S> for FailOnError {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        assert!(*event.metadata().level() != Level::ERROR, "{event:?}");
    }
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    let runtime = runtime::Builder::new_current_thread().build();
    runtime.unwrap().block_on(future)
}

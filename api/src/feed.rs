//! The log as events, for one reader, a page at a time. The stream and the webhooks both read it.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::Arc,
    time::Duration,
};

use counterfoil_custody::{SessionView, may_read};
use counterfoil_ledger::{Checkpoint, Error, Ledger, View};
use counterfoil_rules::{Parsed, State, profile};
use counterfoil_session::{SessionState, World, access::Reach};
use counterfoil_statement::{
    Attribution, Did, Effect, EntryIndex, Finding, Protocol, Ruling, SessionKey, SessionRef,
    Severity, StreamId, Subject, Verdict, Voice,
};
use serde::Serialize;
use tokio::sync::{Semaphore, watch};
use utoipa::ToSchema;

use crate::problem::Failure;

/// Bounds a reader's memory, how long it holds a view, and how long another waits for its turn.
const PAGE_ENTRIES: u64 = 256;

/// A reader that has caught up looks again no sooner, so a busy log is read in pages, not entries.
const REST: Duration = Duration::from_millis(20);

/// An entry's ruling, without its message: it holds no terms.
#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Event {
    pub index: EntryIndex,
    /// Arrival, in milliseconds since 1970.
    time_ms: i64,
    protocol: Protocol,
    #[serde(rename = "type")]
    kind: String,
    signer: Did,
    author: Did,
    attribution: Attribution,
    verdict: Verdict,
    voice: Option<Voice>,
    /// It is refused only for want of an earlier message.
    waiting: bool,
    /// The entry in which this same statement was waiting.
    taken_up: Option<EntryIndex>,
    findings: Vec<Finding>,
    /// The highest severity among the findings that alert.
    pub alert: Option<Severity>,
    /// The state in which this entry left its session.
    state: Option<String>,
    /// It brought the session to a terminal state, or signed what was only asserted in one.
    pub terminal: bool,
    session: Option<EventSession>,
}

/// The session as it is when the event is sent, which may be later than its entry.
#[derive(Debug, Clone, Serialize, ToSchema)]
struct EventSession {
    key: SessionKey,
    #[serde(flatten)]
    parties: SessionRef,
    state: SessionState,
    #[serde(skip)]
    protocol: Protocol,
    provisional: bool,
}

pub(crate) struct Page {
    pub events: Vec<Event>,
    /// The first entry that has not been looked at.
    pub next: u64,
}

/// What a reader may see of one stream.
enum Visibility {
    /// With its session, if it is one.
    Shown(Option<EventSession>),
    Hidden,
}

/// Readers take turns, so that however many there are, they use two threads at most. Those that
/// are far behind have a queue of their own, and so never delay those that are up to date.
pub(crate) struct Feed {
    pub ledger: Arc<Ledger>,
    current: Semaphore,
    behind: Semaphore,
}

impl Feed {
    pub fn new(ledger: Arc<Ledger>) -> Self {
        Self {
            ledger,
            current: Semaphore::new(1),
            behind: Semaphore::new(1),
        }
    }

    /// The next page from entry `from`. `reader` is asked anew for each, and gives the view as well.
    pub async fn page(
        &self,
        from: u64,
        reader: impl FnOnce(&Ledger) -> Result<(Did, Arc<View>), Failure> + Send + 'static,
    ) -> Result<Page, Failure> {
        let ledger = self.ledger.clone();
        // The reader may have lost its access in an entry that this node has not seen.
        if !ledger.role().catch_up().await {
            return Err(Failure::unconfirmed("it is cut off or behind"));
        }
        let _turn = match ledger.checkpoint().head().size.saturating_sub(from) > PAGE_ENTRIES {
            true => self.behind.acquire().await,
            false => self.current.acquire().await,
        };
        let read = tokio::task::spawn_blocking(move || {
            let (did, view) = reader(&ledger)?;
            Ok(read(&view, &did, from)?)
        });
        read.await.map_err(|cause| Failure::internal(&cause))?
    }
}

/// Returns once the log has entry `index`. If writing has stopped, that is never.
pub(crate) async fn reaches(checkpoints: &mut watch::Receiver<Arc<Checkpoint>>, index: u64) {
    if checkpoints.borrow().head().size > index + PAGE_ENTRIES {
        return;
    }
    tokio::time::sleep(REST).await;
    let reached = checkpoints.wait_for(|it| it.head().size > index);
    if reached.await.is_err() {
        std::future::pending().await
    }
}

fn read(view: &View, reader: &Did, from: u64) -> Result<Page, Error> {
    let next = view.head().size.min(from + PAGE_ENTRIES).max(from);
    let reach = view.consult(|world| Reach::of(world, reader))?;
    let (mut seen, mut events) = (HashMap::new(), Vec::new());
    for index in (from..next).map(EntryIndex) {
        // The leaf is enough to pass over another's entry, so its body is not read.
        let (leaf, before) = view.leaf(index)?;
        let visibility = match seen.entry(leaf.stream) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(visibility(view, (reader, &reach), leaf.stream)?),
        };
        if let Visibility::Shown(session) = visibility {
            let ruling = match view.ruling(index) {
                Err(Error::Erased { .. }) => continue,
                ruling => ruling?,
            };
            let protocol = session.as_ref().map(|it| it.protocol);
            let terminal = is_terminal(view, protocol, &ruling, before)?;
            events.push(Event {
                index,
                time_ms: ruling.time_ms,
                protocol: ruling.protocol,
                author: ruling.author().clone(),
                kind: ruling.kind,
                signer: ruling.signer,
                attribution: ruling.attribution,
                verdict: ruling.verdict,
                voice: ruling.voice,
                waiting: ruling.waiting,
                taken_up: ruling.taken_up,
                alert: ruling.findings.iter().filter_map(|it| it.alert).max(),
                findings: ruling.findings,
                state: ruling.state,
                terminal,
                session: session.clone(),
            });
        }
    }
    Ok(Page { events, next })
}

fn visibility(
    view: &View,
    (reader, reach): (&Did, &Reach),
    key: StreamId,
) -> Result<Visibility, Error> {
    let Some(stream) = view.stream(key)? else {
        return Ok(Visibility::Hidden);
    };
    if !matches!(stream.state, State::Empty) {
        return view.consult(|world| by_state(world, (reader, reach), key, stream.state));
    }
    // Refusals leave no state, and are their signer's. Nor does a stream that was carried over from
    // format 1, of which only the first message may say whose it is.
    let first = match view.ruling(stream.first) {
        Err(Error::Erased { .. }) => None,
        ruling => Some(ruling?),
    };
    let named = match &first {
        Some(ruling) if ruling.rules < 2 && ruling.accepted() => {
            view.remains(stream.first)?.whole()
        }
        _ => None,
    };
    let named = named.and_then(|(_, statement)| Parsed::new(statement).named_agent().cloned());
    let mut owners = first.iter().map(|it| &it.signer).chain(&named);
    let is_shown = view.consult(|world| {
        let is_own = |did| {
            let own = [
                Subject::Refusals(did),
                Subject::Registration(did),
                Subject::System(did),
            ];
            own.into_iter().any(|it| world.streams(it).contains(&key))
        };
        *reach == Reach::Everyone || owners.any(|did| reach.covers(world, did) && is_own(did))
    })?;
    Ok(if is_shown {
        Visibility::Shown(None)
    } else {
        Visibility::Hidden
    })
}

fn by_state(
    world: &dyn World,
    (reader, reach): (&Did, &Reach),
    key: StreamId,
    state: State,
) -> Visibility {
    match state {
        State::Session(session) if may_read(world, reader, &session) => {
            let shown = SessionView::new(key, &session);
            Visibility::Shown(Some(EventSession {
                key,
                parties: shown.parties,
                state: shown.state,
                protocol: shown.protocol,
                provisional: shown.provisional,
            }))
        }
        State::Session(_) => Visibility::Hidden,
        State::System(system) if reach.covers(world, &system.agent) => Visibility::Shown(None),
        State::Agent(agent) if reach.covers(world, &agent.did) => Visibility::Shown(None),
        State::Registration(it) if reach.covers(world, &it.did) => Visibility::Shown(None),
        _ if *reach == Reach::Everyone => Visibility::Shown(None),
        _ => Visibility::Hidden,
    }
}

fn is_terminal(
    view: &View,
    protocol: Option<Protocol>,
    ruling: &Ruling,
    before: Option<EntryIndex>,
) -> Result<bool, Error> {
    let state = protocol.and_then(|it| profile(it)?.state(ruling.state.as_ref()?));
    if !ruling.accepted() || !state.is_some_and(|it| it.is_final) {
        return Ok(false);
    }
    let earlier = |index: Option<EntryIndex>| index.map(|index| view.ruling(index)).transpose();
    let entered = earlier(before)?.is_none_or(|last| last.state != ruling.state);
    let answers = ruling
        .refers
        .filter(|_| matches!(ruling.effect, Effect::Corroborates | Effect::Replaces));
    let firmed = ruling.attribution == Attribution::Signed
        && earlier(answers)?.is_some_and(|first| first.attribution == Attribution::Asserted);
    Ok(entered || firmed)
}

//! What is known of each host, and when it is asked next.

use std::{
    convert::Infallible,
    num::NonZeroU32,
    sync::Arc,
    time::{Duration, Instant},
};

use counterfoil_governance::Fetched;
use counterfoil_ledger::{Ledger, View};
use counterfoil_statement::Did;
use futures_util::future::join_all;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use prometheus::IntCounterVec;
use quick_cache::sync::Cache;
use tokio::sync::{Mutex, Semaphore, mpsc, watch};

use super::{
    DidWebConfig,
    fetch::{self, Fetcher},
};
use crate::{StartError, metrics::counter};

/// DIDs whose last fetch is remembered. One that is forgotten is fetched again.
const REMEMBERED: usize = 100_000;
/// Anyone can send a bad signature in another's name, so it asks a host no more often than this.
const RECHECK: Duration = Duration::from_secs(2);
/// A failing host is left alone for a second, then for twice as long each time, up to this.
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
/// The longest that a request waits for documents: a pause, a fetch, and its entry.
pub(crate) const PATIENCE: Duration =
    Duration::from_secs(RECHECK.as_secs() + fetch::TIMEOUT.as_secs() + 1);
/// DIDs not fetched before that one signer may bring up in a minute: more than a full batch.
const INTRODUCTIONS: NonZeroU32 = NonZeroU32::new(1_200).unwrap();
/// What a new DID counts as, if its signer is not enrolled but only party to a session.
const GUEST_WEIGHT: NonZeroU32 = NonZeroU32::new(100).unwrap();

/// Each request that waits for a document holds a statement at most.
const WAITING_REQUESTS: usize = 256;

pub(crate) struct Resolver {
    pub(super) ledger: Arc<Ledger>,
    pub(super) waiting_requests: Semaphore,
    pub(super) config: Arc<DidWebConfig>,
    pub(super) fetcher: Fetcher,
    known: Cache<Did, Arc<watch::Sender<Status>>>,
    introductions: DefaultKeyedRateLimiter<Did>,
    /// The same allowance, for rehearsals.
    pub(super) rehearsed: DefaultKeyedRateLimiter<Did>,
    /// Holds each DID at most once.
    queue: mpsc::UnboundedSender<Job>,
    pub(super) jobs: Mutex<mpsc::UnboundedReceiver<Job>>,
    pub(super) results: IntCounterVec,
}

pub(super) struct Job {
    pub did: Did,
    pub url: reqwest::Url,
    /// Whose turn the fetch takes.
    pub payer: Did,
    pub not_before: Instant,
    pub status: Arc<watch::Sender<Status>>,
}

#[derive(Default)]
pub(super) struct Status {
    pub running: bool,
    pub last: Option<Attempt>,
}

#[derive(Clone)]
pub(super) struct Attempt {
    pub started: Instant,
    pub ended: Instant,
    /// A view of fewer entries lacks what this attempt or an earlier one logged.
    pub log_size: u64,
    /// How many attempts in a row have failed.
    pub failures: u32,
    pub result: Result<(), Unresolved>,
}

#[derive(Debug, Clone)]
pub(super) struct Unresolved {
    pub cause: String,
    /// The host has been seen to list other keys than the log does.
    pub outdated: bool,
}

impl Unresolved {
    pub(super) fn new(cause: impl ToString) -> Self {
        let (cause, outdated) = (cause.to_string(), false);
        Self { cause, outdated }
    }

    pub(super) fn unless_served(fetched: &Fetched) -> Result<(), Self> {
        fetched
            .document
            .as_ref()
            .map(drop)
            .ok_or_else(|| Self::new("its host has none"))
    }
}

/// How recent the last look at a host must be.
#[derive(Clone, Copy)]
pub(super) enum Need {
    /// Within the refresh period: enough for a signature that holds.
    Recent,
    /// Since the request arrived: a signature that fails may be by a key published just now.
    Since(Instant),
}

/// Who is charged for a DID that has not been fetched before.
pub(super) enum Payer<'a> {
    /// The operator has enrolled it, or it is party to a session.
    Nobody,
    Admitted(&'a Did),
    Guest(&'a Did),
}

impl Payer<'_> {
    pub(super) fn charge(
        self,
        allowances: &DefaultKeyedRateLimiter<Did>,
    ) -> Result<(), Unresolved> {
        let (signer, weight) = match self {
            Self::Nobody => return Ok(()),
            Self::Admitted(signer) => (signer, NonZeroU32::MIN),
            Self::Guest(signer) => (signer, GUEST_WEIGHT),
        };
        match allowances.check_key_n(signer, weight) {
            Ok(Ok(())) => Ok(()),
            _ => Err(Unresolved::new(
                "too many new DIDs have been named within a minute",
            )),
        }
    }
}

pub(super) enum Resolution {
    Current,
    Pending,
    Failed(Unresolved),
}

impl Resolver {
    pub fn new(config: &DidWebConfig, ledger: &Arc<Ledger>) -> Result<Self, StartError> {
        let (config, (queue, jobs)) = (Arc::new(config.clone()), mpsc::unbounded_channel());
        Ok(Self {
            ledger: ledger.clone(),
            waiting_requests: Semaphore::new(WAITING_REQUESTS),
            fetcher: Fetcher::new(config.clone())?,
            config,
            known: Cache::new(REMEMBERED),
            introductions: RateLimiter::keyed(Quota::per_minute(INTRODUCTIONS)),
            rehearsed: RateLimiter::keyed(Quota::per_minute(INTRODUCTIONS)),
            queue,
            jobs: Mutex::new(jobs),
            results: counter(
                ledger,
                "counterfoil_did_fetches_total",
                "Requests for did:web documents.",
                "result",
                &["unchanged", "logged", "failed"],
            ),
        })
    }

    /// Whether `view` has the keys that `did`'s host lists. If not, a fetch is set going. A host
    /// that failed last time is asked again in the background, and holds up no request.
    pub(super) fn resolve(
        &self,
        view: &View,
        did: &Did,
        need: Need,
        payer: Payer<'_>,
    ) -> Resolution {
        let status = self.known.get(did);
        let last = status.as_ref().and_then(|it| it.borrow().last.clone());
        let refresh = Duration::from_secs(self.config.refresh_seconds.into());
        let suffices = |last: &Attempt| match need {
            Need::Recent => last.ended.elapsed() < refresh.max(Duration::from_secs(1)),
            Need::Since(arrived) => last.started >= arrived,
        };
        let (resolution, not_before) = match last {
            Some(last) if view.head().size < last.log_size => return Resolution::Pending,
            Some(Attempt {
                result: Err(why),
                ended,
                failures,
                ..
            }) => {
                let backoff = Duration::from_secs(2u64.saturating_pow(failures - 1));
                if ended.elapsed() < backoff.min(LONGEST_BACKOFF) {
                    return Resolution::Failed(why);
                }
                (Resolution::Failed(why), ended)
            }
            Some(last) if suffices(&last) => return Resolution::Current,
            Some(last) => (Resolution::Pending, last.started + RECHECK),
            None => (Resolution::Pending, Instant::now()),
        };
        let url = match self.config.locate(did) {
            Ok(url) => url,
            Err(cause) => return Resolution::Failed(Unresolved::new(cause)),
        };
        // The ledger pays for senders of whom nothing is known, and they must not have its turns.
        let asker = match payer {
            Payer::Admitted(signer) | Payer::Guest(signer) if *signer != view.config().ledger => {
                signer
            }
            _ => did,
        };
        if status.is_none()
            && let Err(why) = payer.charge(&self.introductions)
        {
            return Resolution::Failed(why);
        }
        let Ok(status) =
            (self.known).get_or_insert_with(did, || Ok::<_, Infallible>(Arc::default()));
        if status.send_if_modified(|status| !std::mem::replace(&mut status.running, true)) {
            let did = did.clone();
            let job = Job {
                did,
                url,
                payer: asker.clone(),
                not_before,
                status,
            };
            self.queue.send(job).expect("the resolver holds both ends");
        }
        resolution
    }

    /// Waits for the fetches under way for `dids`. False if `deadline` comes first.
    pub async fn wait(&self, dids: impl IntoIterator<Item = &Did>, deadline: Instant) -> bool {
        let ended = |status: Arc<watch::Sender<Status>>| async move {
            status.subscribe().wait_for(|it| !it.running).await.is_ok()
        };
        let known = dids.into_iter().filter_map(|did| self.known.get(did));
        let all = join_all(known.map(ended));
        Instant::now() < deadline && tokio::time::timeout_at(deadline.into(), all).await.is_ok()
    }

    pub fn forget_idle_signers(&self) {
        self.introductions.retain_recent();
        self.rehearsed.retain_recent();
    }
}

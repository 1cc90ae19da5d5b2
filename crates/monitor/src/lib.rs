//! Auditing a ledger from outside, with nothing but its public files and a key or a policy.
//!
//! It sees leaves and no content, so it checks the shape of the log and not its rulings.

mod folder;
mod mirror;
mod stop;
mod tiles;
mod trust;

use std::{path::Path, rc::Rc, time::Duration};

use anyhow::{Context, anyhow};
use base64::{Engine, prelude::BASE64_STANDARD};
use counterfoil_client::{Remote, RemoteError, Roots};
use counterfoil_statement::BrokenChain;
use counterfoil_tlog::{Error, Hash, Policy, Proof, Tile, TileKind, Witnessed, prove_inclusion};
use futures_util::future::join_all;
use serde::Serialize;
use tokio::time::{Instant, sleep};

use self::{
    folder::{CHECKPOINT, Folder},
    mirror::{Flaw, Mirror},
    stop::{Misconduct, Signed},
    tiles::Served,
    trust::Trust,
};
pub use self::{stop::Stop, tiles::Progress};

/// Room for sixteen tiles at once on a slow link.
const LEDGER_TIMEOUT: Duration = Duration::from_secs(60);
/// A witness's own copy is a bonus, and not worth a long wait.
const WITNESS_TIMEOUT: Duration = Duration::from_secs(3);
/// A cache may hold a checkpoint for a moment, so a smaller one is asked for again this often.
const STALE_TRIES: u32 = 4;
const POLL: Duration = Duration::from_millis(500);
const LAST_SEEN: &str = "the last checkpoint seen";

/// What one pass found sound.
#[derive(Debug, PartialEq, Serialize)]
pub struct Report {
    pub origin: String,
    pub size: u64,
    pub root: Hash,
    pub streams: usize,
    /// Entries that this run had seen, and that the log's successor does not have.
    pub lost: u64,
    /// The policy's witnesses that cosigned the tree, or one that extends it.
    pub cosigned_by: Vec<String>,
}

/// Whoever watches a pass while it runs.
pub struct Observer {
    /// Hears of trouble with the monitor's own folder.
    pub note: fn(&str),
    pub progress: Progress,
}

pub struct Monitor {
    observer: Observer,
    ledger: Remote,
    policy: Policy,
    /// Those that the policy gives a URL for.
    witnesses: Vec<(String, Remote)>,
    folder: Rc<Folder>,
    /// How long a quorum gets to cover what was checked.
    patience: Duration,
    /// `None` until the folder has been read, and after a fetch that failed half-way.
    audited: Option<Audited>,
    lost: u64,
}

struct Audited {
    mirror: Mirror,
    /// The mirror is of this tree, or empty if its tiles were lost.
    last: Option<Signed>,
}

impl Monitor {
    pub fn open(
        url: &str,
        roots: &Roots,
        policy: Policy,
        state: &Path,
        patience: Duration,
        observer: Observer,
    ) -> anyhow::Result<Self> {
        let ledger =
            Remote::with_roots(url, LEDGER_TIMEOUT, roots).context("--url cannot be used")?;
        let mut witnesses = Vec::new();
        for witness in policy.witnesses() {
            if let Some(url) = &witness.url {
                let name = format!("the checkpoint at witness {}", witness.name);
                let remote = Remote::new(url, WITNESS_TIMEOUT);
                let remote = remote.with_context(|| format!("witness {}", witness.name))?;
                witnesses.push((name, remote));
            }
        }
        Ok(Self {
            observer,
            ledger,
            policy,
            witnesses,
            folder: Folder::open(state)?.into(),
            patience,
            audited: None,
            lost: 0,
        })
    }

    /// Checks all that the log has gained. `given` are more checkpoints that it must extend, each
    /// after its source.
    pub async fn pass(&mut self, given: &[(String, String)]) -> Result<Report, Stop> {
        // A ledger that has been caught does not become honest by going back to its first story.
        let reason = match self.folder.proven()? {
            Some(reason) => format!("an earlier run found that {reason}"),
            None => match self.audit(given).await {
                Err(Stop::Proven(misconduct)) => {
                    if let Err(cause) = self.folder.keep_proof(&misconduct) {
                        (self.observer.note)(&format!("error: {cause:#}"));
                        return Err(Stop::Proven(misconduct));
                    }
                    misconduct.reason
                }
                other => return other,
            },
        };
        let proof = self.folder.at("proof");
        Err(Stop::Proven(Misconduct {
            reason: format!("{reason}. The proof is in {}", proof.display()),
            files: Vec::new(),
        }))
    }

    fn mirror(&self) -> Option<&Mirror> {
        self.audited.as_ref().map(|it| &it.mirror)
    }

    async fn audit(&mut self, given: &[(String, String)]) -> Result<Report, Stop> {
        if let Some(last) = self.folder.read(CHECKPOINT)? {
            self.ledger.remember(&last);
        }
        let (trust, newest) = self.catch_up(None).await?;
        let streams = self.mirror().map_or(0, |it| it.chains.streams());
        let mut claims = trust.hand_overs();
        for (source, note) in given {
            claims.push(trust.open(source, note.clone())?);
        }
        // What a witness says counts only if the log signed it, so its silence or noise is no fault.
        let asked = self.witnesses.iter().map(async |(source, witness)| {
            let note = witness.cosigned_checkpoint(trust.origin()).await.ok()?;
            trust.open(source, note).ok()
        });
        claims.extend(join_all(asked).await.into_iter().flatten());
        for claim in &claims {
            self.reach(claim).await?;
        }
        let witnessed = self.quorum(&newest, trust).await?;
        let cosigners = witnessed.cosigned.into_iter();
        Ok(Report {
            origin: witnessed.log.origin().into(),
            size: newest.head.size,
            root: newest.head.root,
            streams,
            lost: self.lost,
            cosigned_by: cosigners.map(|by| by.witness.name).collect(),
        })
    }

    /// An old quorum would let the ledger show its witnesses one history and us another since.
    async fn quorum(&mut self, newest: &Signed, mut trust: Trust) -> Result<Witnessed, Stop> {
        let (deadline, mut candidate) = (Instant::now() + self.patience, newest.clone());
        for attempt in 0.. {
            let short = match trust.witnessed(&candidate) {
                Ok(witnessed) if witnessed.head.size >= newest.head.size => return Ok(witnessed),
                Ok(witnessed) => format!("a quorum has cosigned only {}", witnessed.head.size),
                Err(short @ Error::NoQuorum { .. }) => short.to_string(),
                Err(cause) => return Err(trust::unsound(&candidate.source, cause)),
            };
            if attempt > 0 {
                if Instant::now() >= deadline {
                    let size = newest.head.size;
                    let why = format!("the log's {size} entries are sound, but {short}");
                    return Err(Stop::Undecided(why));
                }
                sleep(POLL).await;
            }
            match self.ledger.note("checkpoint/witnessed").await {
                Err(RemoteError::Status { status: 404, .. }) => {}
                Ok(note) if note == candidate.note => {}
                note => {
                    let note = note?;
                    // The key may have changed hands during the wait.
                    (trust, _) = self.catch_up(None).await?;
                    candidate = trust.open("the witnessed checkpoint", note)?;
                    self.reach(&candidate).await?;
                }
            }
        }
        unreachable!("the deadline ends the loop")
    }

    /// Checks that the log starts with the tree of `claim`.
    async fn reach(&mut self, claim: &Signed) -> Result<(), Stop> {
        if self.mirror().map(|it| it.head().size) < Some(claim.head.size) {
            self.catch_up(Some(claim)).await?;
        }
        match &self.audited {
            Some(Audited {
                mirror,
                last: Some(last),
            }) => compare(mirror, claim, last),
            _ => Ok(()),
        }
    }

    /// Audits up to the ledger's newest checkpoint, which must be no smaller than `floor`.
    async fn catch_up(&mut self, floor: Option<&Signed>) -> Result<(Trust, Signed), Stop> {
        let mut tries = 1..;
        loop {
            // In this order, the announcements include the one for the key that signed the note.
            let note = self.ledger.note(CHECKPOINT).await?;
            let trust = Trust::learn(&self.policy, &self.ledger, &self.folder, &note).await?;
            let newest = trust.open("the newest checkpoint", note)?;
            let audited = match self.audited.take() {
                Some(audited) => audited,
                None => self.resume(&trust)?,
            };
            let audited = self.follow_successor(audited, &trust)?;
            let audited = self.advance(audited, &newest).await?;
            let earlier = self.audited.insert(audited).last.iter().chain(floor);
            match earlier.max_by_key(|signed| signed.head.size) {
                Some(earlier) if earlier.head.size > newest.head.size => {
                    if tries.next() == Some(STALE_TRIES) {
                        return Err(Stop::rolled_back(&newest, earlier));
                    }
                    sleep(POLL).await;
                }
                _ => return Ok((trust, newest)),
            }
        }
    }

    fn unaudited(&self) -> Audited {
        let mirror = Mirror::empty(self.folder.clone());
        Audited { mirror, last: None }
    }

    fn resume(&self, trust: &Trust) -> anyhow::Result<Audited> {
        let Some(note) = self.folder.read(CHECKPOINT)? else {
            return Ok(self.unaudited());
        };
        let last = trust.reopen(LAST_SEEN, note).with_context(|| {
            let path = self.folder.at(CHECKPOINT);
            format!(
                "{} is damaged or of another log; give each log a --state of its own",
                path.display()
            )
        })?;
        let mirror = Mirror::load(self.folder.clone(), last.head).unwrap_or_else(|| {
            (self.observer.note)("The kept tiles are damaged, and will be fetched again.");
            Mirror::empty(self.folder.clone())
        });
        let last = Some(last);
        Ok(Audited { mirror, last })
    }

    /// A loss that both keys announce is no fork, if the successor goes on from a tree that was seen.
    fn follow_successor(&mut self, audited: Audited, trust: &Trust) -> Result<Audited, Stop> {
        let kept = audited.last.as_ref().and_then(|last| trust.kept_of(last));
        let (Some(last), Some(kept)) = (&audited.last, kept) else {
            return Ok(audited);
        };
        if audited.mirror.head() == last.head {
            compare(&audited.mirror, &kept, last)?;
        }
        let name = format!("abandoned/{}-{}.checkpoint", kept.head.size, last.head.size);
        self.folder.write(&name, &last.note)?;
        self.lost += last.head.size - kept.head.size;
        Ok(self.unaudited())
    }

    async fn advance(&self, audited: Audited, newest: &Signed) -> Result<Audited, Stop> {
        let Audited { mut mirror, last } = audited;
        let (from, to) = (mirror.head().size, newest.head.size);
        if let Some(last) = last.as_ref().filter(|last| to <= last.head.size) {
            if mirror.head() == last.head {
                compare(&mirror, newest, last)?;
            }
            if mirror.head() == last.head || to < last.head.size {
                let last = Some(last.clone());
                return Ok(Audited { mirror, last });
            }
        }
        let progress = self.observer.progress;
        let fetched = tiles::fetch(&self.ledger, &self.folder, &mut mirror, newest, progress).await;
        if let (Err(Stop::Unsound(_)), Some(last)) = (&fetched, &last)
            && let Ok(served) = Served::fetch(&self.ledger, last.head.size, to).await
            && let Ok(Some(proven)) = tiles::divergence(&served, last, newest)
        {
            return Err(proven);
        }
        fetched?;
        if let Some(last) = &last {
            compare(&mirror, last, newest)?;
        }
        match mirror.flaw.take() {
            Some(Flaw::Chain(broken)) => return Err(forked(&mirror, newest, &broken)),
            Some(Flaw::Unreadable(index, cause)) => {
                return Err(Stop::Undecided(format!("entry {index}: {cause}")));
            }
            None => self.folder.write(CHECKPOINT, &newest.note)?,
        }
        if let Some(outgrown) = Tile::holding(TileKind::Entries, from.saturating_sub(1), from)
            && outgrown.width < counterfoil_tlog::TILE_WIDTH
        {
            self.folder.drop_partial(outgrown);
        }
        let last = Some(Signed::new(newest.head, newest.note.clone(), LAST_SEEN));
        Ok(Audited { mirror, last })
    }
}

/// `mirror` is of the tree of `larger`.
fn compare(mirror: &Mirror, smaller: &Signed, larger: &Signed) -> Result<(), Stop> {
    let divergence = tiles::divergence(mirror, smaller, larger);
    let changed = |cause| anyhow!("the kept tiles changed during the run: {cause}");
    divergence.map_err(changed)?.map_or(Ok(()), Err)
}

/// The proof is the entry that breaks its chain. The kept tiles have the rest of its stream.
fn forked(mirror: &Mirror, newest: &Signed, broken: &BrokenChain) -> Stop {
    let (index, checkpoint) = (broken.index.0, newest.note.clone());
    let mut files = vec![("checkpoint", checkpoint.clone())];
    let leaf = mirror.leaves_from(index).into_iter().flatten().next();
    if let (Some(leaf), Ok(path)) = (leaf, prove_inclusion(mirror, index, newest.head.size)) {
        let proof = Proof {
            index,
            path,
            checkpoint,
        };
        files.push(("entry.leaf", BASE64_STANDARD.encode(leaf) + "\n"));
        files.push(("entry.tlog-proof", proof.to_string()));
    }
    let reason = format!("a stream's chain is broken: {broken}");
    Stop::Proven(Misconduct { reason, files })
}

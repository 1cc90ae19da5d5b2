//! Handing the log over to a new key: under the same origin by a rotation, or under a new one.
//!
//! A succession is the way on for a folder that cannot show that it is current. The old origin signs
//! no further tree, so nothing that it promised is ever contradicted.

use std::{collections::BTreeMap, path::Path};

use counterfoil_folder::{Folder, outside::OrderNote, outside::place};
use counterfoil_governance::{RotateLogKey, Succession};
use counterfoil_rules::{Observation, State};
use counterfoil_session::World;
use counterfoil_statement::EntryIndex;
use counterfoil_tlog::{LogKey, LogSigner};
use serde::Serialize;

use crate::{Error, Ledger, Options, keys::Keys, outside::Outside, recovery::Recovered};

impl Ledger {
    /// Gives the log a new key, and deletes the old. It takes the ledger, since the announcement
    /// names the tree that it directly follows.
    pub async fn rotate_log_key(self) -> Result<LogKey, Error> {
        // Any work upgrades an older log first, which must not come between the tree and its announcement.
        let _ = self.observe(|_, _| None).await;
        let origin = self.view().config().origin.clone();
        let rotation = |announcement| Observation::RotateLogKey(RotateLogKey { announcement });
        self.announce_key(&origin, rotation).await
    }

    /// Makes a key for `origin`, and records the announcement that it signs from the next entry on.
    async fn announce_key(
        &self,
        origin: &str,
        observation: impl FnOnce(String) -> Observation,
    ) -> Result<LogKey, Error> {
        let (view, next) = (self.view(), Keys(self.path()).generate_next(origin)?);
        let observation = observation(view.checkpoint.log_signer.hand_over(&next, view.head()));
        drop(view);
        // Once this is committed the new key is in force, and the writer or the next start moves it.
        let recorded = self.state(observation).await;
        recorded.map(|_| next.verifier()).map_err(Error::Rotation)
    }
}

pub struct Succeeded {
    pub log_key: LogKey,
    /// The entries that the successor has from the old log.
    pub kept: u64,
    /// The least that the old log had beyond them, if anything says.
    pub lost: Option<u64>,
    /// The sessions and agents that the old log had erased beyond them, and that are erased again.
    pub erased: u64,
    /// False if the outside record was lost, or is itself a copy. Later erasures are then undone.
    pub is_record_whole: bool,
    /// The orders beyond them that the outside record knows of, oldest first.
    pub orders: Vec<LostOrders>,
}

/// Those of one type about one subject, which their signer must give again.
#[derive(Serialize)]
pub struct LostOrders {
    #[serde(rename = "type")]
    pub kind: String,
    /// A DID or a session's key. `None` if the successor knows neither, or it is about neither.
    pub about: Option<String>,
    pub by_operator: bool,
    pub count: u64,
    /// When the first arrived.
    pub time_ms: i64,
}

fn lost_orders(world: &dyn World, notes: Vec<OrderNote>) -> Vec<LostOrders> {
    let (mut places, mut lost) = (BTreeMap::new(), Vec::new());
    for note in notes {
        let about = match State::of(world, note.about) {
            State::Erased(_) => continue,
            State::Agent(it) => Some(it.did.to_string()),
            State::System(it) => Some(it.agent.to_string()),
            State::Session(_) => Some(note.about.to_string()),
            _ => None,
        };
        let alike = (note.kind.clone(), about.clone(), note.by_operator);
        let place = *places.entry(alike).or_insert_with(|| {
            lost.push(LostOrders {
                kind: note.kind,
                about,
                by_operator: note.by_operator,
                count: 0,
                time_ms: note.time_ms,
            });
            lost.len() - 1
        });
        lost[place].count += 1;
    }
    lost
}

/// Ends the log in `path`, and starts its successor there under `origin`. Without the outside
/// record it cannot repeat later erasures, so it then needs the word that the record is lost.
pub async fn succeed(
    path: &Path,
    origin: &str,
    record_is_lost: bool,
    options: Options,
) -> Result<Succeeded, Error> {
    let later = Options {
        clock: options.clock.clone(),
        ..Options::default()
    };
    let (mut successor, orders) = hand_over(path, origin, record_is_lost, options).await?;
    // Any start repeats the erasures that are owed, so a crash here brings nothing back.
    let ledger = Ledger::open_with(path, later)?;
    let (view, mut from) = (ledger.view(), EntryIndex(successor.kept));
    successor.orders = view.consult(|world| lost_orders(world, orders))?;
    loop {
        let page = view.erasures(from, 1_000)?;
        let Some((last, _)) = page.last() else {
            return Ok(successor);
        };
        successor.erased += page.iter().filter(|(_, it)| it.is_main()).count() as u64;
        from = EntryIndex(last.index.0 + 1);
    }
}

pub(crate) async fn hand_over(
    path: &Path,
    origin: &str,
    record_is_lost: bool,
    options: Options,
) -> Result<(Succeeded, Vec<OrderNote>), Error> {
    // A name that no key can have is refused before anything is touched.
    LogSigner::new(origin, [0; 32])?;
    Folder::salvage(path)?;
    let log = Recovered::open(path)?;
    let (config, kept) = (&log.config, log.frontier.head().size);
    let given = options.outside.as_deref();
    let record = place::find(&log.folder, given, &config.ledger)?;
    let mark = record.as_ref().and_then(|record| record.mark());
    let used = Error::Unfit(format!(
        "this ledger has had the origin {origin}, and a successor needs a new one"
    ));
    if config.origin == origin || config.former_origins.iter().any(|it| it == origin) {
        return Err(used);
    }
    let record = match record {
        Some(record) => record,
        None if record_is_lost => place::create(&log.folder, given, &config.ledger)?,
        None => {
            return Err(Error::Unfit(
                "the outside record was not found, and without it sessions that were erased after \
                 this copy would come back. Give its place (--outside DIR), or say that it is gone \
                 (--outside-is-lost)"
                    .into(),
            ));
        }
    };
    let is_record_whole = !record_is_lost && record.is_original()? != Some(false);
    let signed = mark.map(|mark| mark.head).into_iter().chain(log.shown()?);
    let reached = signed.map(|it| it.size).max();
    // A record that went back with the folder says nothing by agreeing with it.
    let reached = reached.filter(|it| is_record_whole || *it > kept);
    let outside = Outside::inherit(record, &log, record_is_lost)?;
    // The record knows of the successors that started after this copy was made.
    if !outside.take_origin(origin)? {
        return Err(used);
    }
    let orders = outside.orders_after(&log)?;
    let ledger = Ledger::start(log, Some(outside), options, |writer| writer.run())?;
    let succession = |announcement| {
        Observation::Succession(Succession {
            announcement,
            reached,
        })
    };
    let successor = Succeeded {
        log_key: ledger.announce_key(origin, succession).await?,
        kept,
        lost: reached.map(|reached| reached.saturating_sub(kept)),
        erased: 0,
        is_record_whole,
        orders: Vec::new(),
    };
    Ok((successor, orders))
}

//! Handing the log over to a new key: under the same origin by a rotation, or under a new one.
//!
//! A succession is the way on for a folder that cannot show that it is current. The old origin signs
//! no further tree, so nothing that it promised is ever contradicted.

use std::path::Path;

use counterfoil_governance::{RotateLogKey, Succession};
use counterfoil_rules::Observation;
use counterfoil_statement::EntryIndex;
use counterfoil_tlog::{LogKey, LogSigner};

use crate::{
    Error, Ledger, Options,
    keys::Keys,
    outside::{self, Outside},
    recovery::Recovered,
};

impl Ledger {
    /// Gives the log a new key, and deletes the old. It takes the ledger, since the announcement
    /// names the tree that it directly follows.
    pub async fn rotate_log_key(self) -> Result<LogKey, Error> {
        let origin = self.view().config().origin.clone();
        let (key, announcement) = self.announce_key(&origin)?;
        // Once this is committed the new key is in force, and the writer or the next start moves it.
        let order = Observation::RotateLogKey(RotateLogKey { announcement });
        self.observe(|_, _| Some(order))
            .await
            .map_err(Error::Rotation)?;
        Ok(key)
    }

    /// A new key for `origin`, and the announcement that it signs from the next entry on.
    fn announce_key(&self, origin: &str) -> Result<(LogKey, String), Error> {
        let (view, next) = (self.view(), Keys(self.path()).generate_next(origin)?);
        Ok((
            next.verifier(),
            view.log_signer.hand_over(&next, view.head()),
        ))
    }
}

pub struct Succeeded {
    pub log_key: LogKey,
    /// The entries that the successor has from the old log.
    pub kept: u64,
    /// The least that the old log had beyond them, if its outside record says.
    pub lost: Option<u64>,
    /// The sessions and agents that the old log had erased beyond them, and that are erased again.
    pub erased: u64,
}

/// Ends the log in `path`, and starts its successor there under `origin`. Without the outside
/// record it cannot repeat later erasures, so it then needs the word that the record is lost.
pub async fn succeed(
    path: &Path,
    origin: &str,
    record_is_lost: bool,
    options: Options,
) -> Result<Succeeded, Error> {
    let clock = options.clock.clone();
    let mut successor = hand_over(path, origin, record_is_lost, options).await?;
    // Any start repeats the erasures that are owed, so a crash here brings nothing back.
    let ledger = Ledger::open_with(
        path,
        Options {
            clock,
            ..Options::default()
        },
    )?;
    let (view, mut from) = (ledger.view(), EntryIndex(successor.kept));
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
) -> Result<Succeeded, Error> {
    // A name that no key can have is refused before anything is touched.
    LogSigner::new(origin, [0; 32])?;
    let log = Recovered::open(path)?;
    let (config, kept) = (&log.config, log.frontier.head().size);
    let given = options.outside.as_deref();
    let record = outside::find(&log.folder, given, &config.ledger)?;
    let mark = record.as_ref().and_then(|record| record.mark());
    let used = Error::Unfit(format!(
        "this ledger has had the origin {origin}, and a successor needs a new one"
    ));
    if config.origin_for(origin) == origin {
        return Err(used);
    }
    let record = match record {
        Some(record) => record,
        None if record_is_lost => outside::create(&log.folder, given, &config.ledger)?,
        None => {
            return Err(Error::Unfit(
                "the outside record was not found, and without it sessions that were erased after \
                 this copy would come back. Give its place (--outside DIR), or say that it is gone \
                 (--outside-is-lost)"
                    .into(),
            ));
        }
    };
    let reached = mark.map(|mark| mark.head.size);
    let outside = Outside::inherit(record, &log, record_is_lost)?;
    // The record knows of the successors that started after this copy was made.
    if !outside.take_origin(origin)? {
        return Err(used);
    }
    let ledger = Ledger::start(log, Some(outside), options, |writer| writer.run())?;
    let (log_key, announcement) = ledger.announce_key(origin)?;
    let order = Observation::Succession(Succession {
        announcement,
        reached,
    });
    ledger
        .observe(|_, _| Some(order))
        .await
        .map_err(Error::Rotation)?;
    Ok(Succeeded {
        log_key,
        kept,
        lost: reached.map(|reached| reached.saturating_sub(kept)),
        erased: 0,
    })
}

//! Opening a data folder, whatever ended its last run. Nothing is signed here.

use std::{path::Path, sync::Arc};

use counterfoil_session::LedgerConfig;
use counterfoil_statement::LedgerSecret;
use counterfoil_tlog::{Frontier, Head};
use rocksdb::ErrorKind;

use crate::{
    Error, SideFiles, Store,
    folder::{Folder, read_if_present},
    keys::Keys,
    projector::{check_rules, is_current},
    replay,
};

/// A folder whose projections are current, and whose tree has been hashed again from the disk.
pub struct Recovered {
    pub store: Arc<Store>,
    pub(crate) secret: Arc<LedgerSecret>,
    pub(crate) frontier: Frontier,
    pub(crate) config: Arc<LedgerConfig>,
    /// Last, so that the lock outlives the store.
    pub(crate) folder: Arc<Folder>,
}

impl Recovered {
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        let folder = Arc::new(Folder::open(path)?);
        let store = match as_it_is(&folder) {
            Ok(store) => Arc::new(store),
            // A full disk or too many open files is no reason to drop anything.
            Err(Error::Store(cause)) if cause.kind() != ErrorKind::Corruption => {
                return Err(cause.into());
            }
            Err(cause) => {
                tracing::warn!(%cause, "rebuilding the projections");
                replay::in_place(&folder.db(), Keys(path), &|_, _| {})?
            }
        };
        Self::of(store, folder)
    }

    /// Fails unless the projections are current, since nothing can be rebuilt.
    pub(crate) fn read_only(path: &Path) -> Result<Self, Error> {
        let folder = Arc::new(Folder::open(path)?);
        let store = Store::read_only(&folder.db())?;
        check_built(&store)?;
        Self::of(store.into(), folder)
    }

    /// The tree of this origin that a client or a witness has shown to be signed, if one has.
    pub(crate) fn shown(&self) -> Result<Option<Head>, Error> {
        let Some(note) = read_if_present(&self.folder.path().join(SideFiles::CONFLICT))? else {
            return Ok(None);
        };
        let keys = self.config.log_keys()?;
        let mut own = keys.iter().filter(|it| it.origin() == self.config.origin);
        Ok(own.find_map(|key| key.open(&note).ok()))
    }

    /// Fails if the folder lacks a tree that the log has signed.
    pub(crate) fn check_has(&self, signed: Head) -> Result<(), Error> {
        let found = self
            .store
            .latest()
            .contradiction(self.frontier.head(), signed)?;
        found.map_or(Ok(()), |why| Err(Error::NotCurrent(why)))
    }

    fn of(store: Arc<Store>, folder: Arc<Folder>) -> Result<Self, Error> {
        let config = store.latest().config()?;
        check_rules(config.rules)?;
        Ok(Self {
            secret: Keys(folder.path()).secret(store.latest())?,
            frontier: store.latest().frontier()?,
            config,
            store,
            folder,
        })
    }
}

fn check_built(store: &Store) -> Result<(), Error> {
    let is_built = is_current(store.latest(), store.latest().head()?)?;
    let unfit = || Error::Unfit("they are unfinished, or of another release".into());
    is_built.then_some(()).ok_or_else(unfit)
}

fn as_it_is(folder: &Folder) -> Result<Store, Error> {
    let store = Store::open(&folder.db(), false)?;
    check_built(&store)?;
    store.check_if_suspect()?;
    store.latest().frontier()?;
    store.latest().config()?;
    Ok(store)
}

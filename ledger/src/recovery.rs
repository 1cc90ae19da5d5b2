//! Opening a data folder, whatever ended its last run. Nothing is signed here.

use std::{path::Path, sync::Arc};

use counterfoil_session::LedgerConfig;
use counterfoil_statement::LedgerSecret;
use counterfoil_tlog::Frontier;
use rocksdb::ErrorKind;

use crate::{
    Error, Store,
    folder::Folder,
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

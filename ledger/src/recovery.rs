//! Opening a data folder, whatever ended its last run. Nothing is signed here.

use std::{path::Path, sync::Arc};

use counterfoil_folder::{Error as FolderError, Folder, read_if_present};
use counterfoil_session::LedgerConfig;
use counterfoil_statement::LedgerSecret;
use counterfoil_tlog::{Frontier, Head};
use rocksdb::ErrorKind;

use crate::{Error, SideFiles, Store, keys::Keys, projector::check_rules, replay, store::Writes};

/// A folder whose projections are current, and whose tree has been hashed again from the disk.
pub struct Recovered {
    pub store: Arc<Store>,
    /// The projections that a store which is open only for reads lacks.
    pub(crate) unwritten: Option<Writes>,
    pub(crate) secret: Arc<LedgerSecret>,
    pub(crate) frontier: Frontier,
    pub(crate) config: Arc<LedgerConfig>,
    /// Last, so that the lock outlives the store.
    pub(crate) folder: Arc<Folder>,
}

impl Recovered {
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        let folder = Arc::new(Folder::open(path)?);
        let store = open_current(&folder.db(), Keys(path))?;
        Self::of(store, None, folder)
    }

    /// Fails if the projections would have to be rebuilt.
    pub(crate) fn read_only(path: &Path) -> Result<Self, Error> {
        let folder = Arc::new(Folder::open(path)?);
        let store = Arc::new(Store::read_only(&folder.db())?);
        let unwritten = replay::tail(&store, Keys(path))?;
        Self::of(store, unwritten, folder)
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

    fn of(
        store: Arc<Store>,
        unwritten: Option<Writes>,
        folder: Arc<Folder>,
    ) -> Result<Self, Error> {
        let rows = store.latest().with(unwritten.as_ref());
        let config = rows.config()?;
        check_rules(config.rules)?;
        Ok(Self {
            secret: Keys(folder.path()).secret(rows)?,
            frontier: rows.frontier(rows.head()?)?,
            config,
            unwritten,
            store,
            folder,
        })
    }
}

/// Opens a store, and brings its projections up to its log.
pub(crate) fn open_current(db: &Path, keys: Keys<'_>) -> Result<Arc<Store>, Error> {
    let caught_up = || {
        let store = Arc::new(Store::open(db, false)?);
        store.check_if_suspect()?;
        if let Some(writes) = replay::tail(&store, keys)? {
            store.write_unlogged(&writes)?;
        }
        store.latest().frontier(store.latest().head()?)?;
        store.latest().config()?;
        Ok(store)
    };
    match caught_up() {
        Ok(store) => Ok(store),
        // A full disk or too many open files is no reason to drop anything.
        Err(Error::Store(cause)) if cause.kind() != ErrorKind::Corruption => Err(cause.into()),
        // A rebuild would meet these too.
        Err(cause @ (Error::Folder(FolderError::File { .. }) | Error::NewerRules(_))) => Err(cause),
        Err(cause) => {
            tracing::warn!(%cause, "rebuilding the projections");
            replay::in_place(db, keys, &|_, _| {})
        }
    }
}

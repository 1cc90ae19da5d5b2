//! What a replicated log needs of a ledger beside the seam, [`Durable`]: to read and fill the store
//! of a closed folder, and to drive the [`Writer`] of an open one.

mod rotation;

use std::{collections::BTreeMap, fs, path::Path, sync::Arc};

use counterfoil_custody::ExhibitHeld;
use counterfoil_folder::{Folder, LEDGER_KEY, at};
use counterfoil_rules::{Message, Observation, Parsed};
use counterfoil_statement::{EntryIndex, Signer, codec};
use counterfoil_tlog::{Hash, Head, Nodes};
use serde::{Deserialize, de::DeserializeOwned};
use serde_bytes::Bytes;

use crate::{
    Declined, Durable, Error, Exhibits, Halt, Ledger, Options, Recorded, Role, Store, StoredEntry,
    erasure::PurgeMark,
    keys::{Keys, NEXT_SEED, SEED, VKEY},
    outside::Outside,
    projector::mark_unbuilt,
    store::{CHECKPOINT, HEAD, Table, Writes, entry_key, under},
};

pub use self::rotation::{next_key, stage_key, staged_key};
pub use crate::{
    answer::{Answers, Placed},
    durable::MetaRow,
    queue::{Queue, Work},
    recovery::Recovered,
    role::{Cluster, Leader, Pending},
    store::{POSITION, erased_by},
    worker::Worker,
    writer::Writer,
};

/// A ledger that is about to become the first node of a cluster.
pub struct FirstNode {
    outside: Outside,
    pub log: Recovered,
}

impl FirstNode {
    /// Fails unless the folder is current. It first carries out any erasure that it owes.
    pub fn open(path: &Path, options: Options) -> Result<Self, Error> {
        drop(Ledger::open_with(path, options)?);
        let log = Recovered::open(path)?;
        let outside = Outside::resume(&log, None)?;
        Ok(Self { outside, log })
    }

    /// Makes it a node by its [`POSITION`], and deletes its outside record.
    pub fn convert(self, position: MetaRow) -> Result<Recovered, Error> {
        let write = || self.log.store.write_meta(vec![position]);
        self.outside.retire(write).map(|()| self.log)
    }
}

/// Makes the folder of a further node, with the keys in the folder `keys` and what `fill` writes.
pub fn create(
    path: &Path,
    keys: &Path,
    fill: impl FnOnce(&Store) -> Result<(), Error>,
) -> Result<(), Error> {
    // A node that joins during a rotation needs the coming key too.
    let next = Some(NEXT_SEED).filter(|name| keys.join(name).exists());
    let names = || [SEED, LEDGER_KEY, VKEY].into_iter().chain(next);
    let read = |name| at(&keys.join(name), fs::read_to_string(keys.join(name)));
    let keys: Vec<String> = names().map(read).collect::<Result<_, _>>()?;
    let folder = Folder::create(path)?;
    for (name, key) in names().zip(keys) {
        folder.write(name, key.trim_start_matches('\u{feff}').trim())?;
    }
    fill(&Store::open(&folder.db(), true)?)?;
    Ok(folder.finish()?)
}

impl Recovered {
    /// Opens a node's folder, after `fill` has copied into the store whatever it lacks.
    pub fn after(
        path: &Path,
        fill: impl FnOnce(&Store) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let folder = Folder::open(path)?;
        // A store that does not open as it is may only need its projections rebuilt.
        Store::open(&folder.db(), false).map_or(Ok(()), |store| fill(&store))?;
        drop(folder);
        let log = Self::open(path)?;
        Exhibits::of(path).forget_erased(log.store.latest())?;
        Ok(log)
    }

    pub fn head(&self) -> Head {
        self.frontier.head()
    }

    /// The key of the ledger's own statements.
    pub fn signer(&self) -> Result<Signer, Error> {
        Keys(self.folder.path()).ledger_signer(&self.config.ledger)
    }

    /// Stores a checkpoint of the tree, for fsck to check.
    pub fn sign(&self) -> Result<(), Error> {
        let signer = Keys(self.folder.path()).log_signer(&self.config)?;
        let row = (CHECKPOINT.into(), Some(signer.sign(self.head()).into()));
        self.store.write_meta(vec![row])
    }

    /// Starts a node. `run` has the writer's thread, and returns when the ledger is to stop.
    pub fn start(
        self,
        cluster: Arc<dyn Cluster>,
        durable: Box<dyn Durable>,
        run: impl FnOnce(Writer<'_>) -> Result<(), Halt> + Send + 'static,
    ) -> Result<Ledger, Error> {
        let options = Options {
            durable,
            ..Options::default()
        };
        let mut ledger = Ledger::start(self, None, options, run)?;
        ledger.role = Role(Some(cluster));
        Ok(ledger)
    }
}

impl Ledger {
    /// This node's own. Unlike [`Self::submit`], it passes nothing on to another.
    pub fn queue(&self) -> &Queue {
        &self.queue
    }
}

impl Store {
    pub fn entries(&self, start: u64, count: usize) -> Result<Vec<StoredEntry>, Error> {
        self.latest().entries(start, count)
    }

    pub fn body(&self, index: EntryIndex) -> Result<Option<Vec<u8>>, Error> {
        self.latest().bytes(Table::Bodies, &entry_key(index.0))
    }

    pub fn leaf_hash(&self, index: EntryIndex) -> Result<Hash, Error> {
        Ok(self.latest().nodes(0, index.0, 1)?[0])
    }

    /// The row [`POSITION`], if this is a node's store.
    pub fn position<T: DeserializeOwned>(&self) -> Result<Option<T>, Error> {
        let rows = self.latest();
        match rows.is_node()? {
            true => rows.get(Table::Meta, POSITION),
            false => Ok(None),
        }
    }

    /// The first `limit` keys of [`MetaRow`]s that start with `prefix`.
    pub fn meta_keys(&self, prefix: &[u8], limit: usize) -> Result<Vec<Vec<u8>>, Error> {
        let rows = self.latest();
        rows.scan(Table::Meta, under(prefix), limit, |key, _| Ok(key.into()))
    }

    /// Like [`Self::keep`], but it derives nothing: the next start checks and projects the rows.
    pub fn copy_in(
        &self,
        head: Head,
        entries: &[StoredEntry],
        erased: &[(EntryIndex, &[u8])],
        meta: Vec<MetaRow>,
    ) -> Result<(), Error> {
        let (mut writes, mut marks) = (Writes::default(), BTreeMap::<_, PurgeMark>::new());
        mark_unbuilt(&mut writes);
        for (index, body) in erased {
            writes.set(Table::Bodies, entry_key(index.0), Some(body.to_vec()));
            if let Some((by, _)) = erased_by(body)? {
                marks.entry(by).or_default().bodies.push(*index);
            }
        }
        for (by, mark) in marks {
            writes.set(Table::Meta, PurgeMark::key(by), Some(codec::encode(&mark)));
        }
        writes.set(Table::Meta, HEAD, Some(codec::encode(&head)));
        writes.set_all(Table::Meta, meta);
        self.write_synced(entries, &writes)
    }
}

impl StoredEntry {
    /// The file that this entry says the ledger has.
    pub fn exhibit(&self) -> Result<Option<ExhibitHeld>, Error> {
        Ok(match self.observation("exhibit_held")? {
            Some(Observation::ExhibitHeld(held)) => Some(held),
            _ => None,
        })
    }

    /// What it states, if it is an accepted observation of this kind. No other statement is parsed.
    fn observation(&self, kind: &str) -> Result<Option<Observation>, Error> {
        #[derive(Deserialize)]
        struct Kind<'a> {
            r#type: &'a str,
        }
        if erased_by(&self.body)?.is_some() {
            return Ok(None);
        }
        let [ruling, ..]: [&Bytes; 4] = codec::decode("body", &self.body)?;
        if codec::decode::<Kind<'_>>("ruling", ruling)?.r#type != kind {
            return Ok(None);
        }
        let (entry, statement) = self.decode()?;
        Ok(match Parsed::new(statement).message {
            Ok(Message::Observation(it)) if entry.ruling.accepted() => Some(it),
            _ => None,
        })
    }
}

impl Recorded {
    pub fn into_placed(self) -> Placed {
        self.placed
    }

    /// What another node says that it has placed, unless this node has another entry there.
    pub fn confirm(placed: Placed, own: &Queue) -> Result<Self, Declined> {
        let (checkpoint, projections) = (own.projections.checkpoint(), own.projections.clone());
        let has = |index: EntryIndex, hash| {
            let leaf = own.recent_view().rows().latest().nodes(0, index.0, 1);
            index.0 < checkpoint.head().size && leaf.ok() == Some(vec![hash])
        };
        match &placed {
            Placed::New(it) if !has(it.index, it.hash) => Err(Declined::Stopped),
            _ => Ok(Self {
                placed,
                checkpoint,
                projections,
            }),
        }
    }
}

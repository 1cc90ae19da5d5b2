//! What a bundle and an export have in common: a zip whose members the ledger has signed, a
//! checkpoint that the verifier's key has signed, and members that the entries must yield.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, Read, Seek},
    sync::{Arc, Mutex},
};

use counterfoil_rules::oldest_renderer;
use counterfoil_session::LedgerConfig;
use counterfoil_statement::{Entry, SessionKey};
use counterfoil_tlog::{Head, LogKeys, Policy, Witnessed};
use itertools::Itertools;
use rayon::prelude::*;

use super::{
    Report, Trust, Verification,
    documents::Documents,
    lines::{Lines, Parse},
    verification::Render,
    versions::Versions,
};
use crate::{
    Doubt, Failure, Refusal,
    archive::{Archive, Members},
    entries::LINE_BYTES,
    manifest::{
        self, CHECKPOINT, Hashing, MANIFEST, Manifest, RENDERER, REPORT, ROTATIONS, SIGNATURE,
        TIMESTAMP, hash, hash_of, text,
    },
    signatures::Signatures,
    text::clock,
};

/// The most of a member that is held in memory. Only members of lines, and wording, are larger.
pub(super) const UNCHECKED_BYTES: u64 = 64 << 20;

pub(super) struct Envelope<R> {
    archive: Archive<R>,
    pub manifest: Manifest,
    /// The manifest and the checkpoint, with their signatures.
    pub members: Members,
    /// The log's keys, up to the checkpoint's.
    pub chain: LogKeys,
    /// The checkpoint's tree.
    pub head: Head,
    witnessed: Witnessed,
    /// The members that no check has needed yet. Any that is left at the end has been added.
    unused: Mutex<BTreeSet<String>>,
}

/// Trust runs only forward. A retired key may have been stolen, so no later key vouches for it.
fn open_checkpoint(members: &Members, policy: &Policy) -> Result<(LogKeys, Witnessed), Refusal> {
    let notes = serde_json::from_str::<Vec<String>>(text(members, ROTATIONS)?);
    let notes = notes.map_err(|cause| Refusal::malformed(ROTATIONS, cause))?;
    let checkpoint = text(members, CHECKPOINT)?;
    let open = |trusted| {
        let chain = LogKeys::follow(trusted, &notes)?;
        chain.current().open(checkpoint)?;
        chain.open(checkpoint).map(|_| chain)
    };
    let opened = policy.logs().iter().map(open).reduce(Result::or);
    let opened = opened.ok_or(Refusal::ForeignKey)?;
    let chain = opened.map_err(Refusal::Checkpoint)?;
    let policy = policy.clone().with_log(chain.current().clone());
    let witnessed = policy.open(checkpoint);
    Ok((chain, witnessed.map_err(Refusal::Checkpoint)?))
}

fn check_listed(manifest: &Manifest, name: &str, hash: &str) -> Result<(), Refusal> {
    match manifest.members.get(name) {
        Some(listed) if listed == hash => Ok(()),
        _ => Err(Refusal::Changed(name.into())),
    }
}

impl<R: Read + Seek + Send> Envelope<R> {
    /// The manifest is not yet known to be the ledger's: see [`Self::check_signer`].
    pub fn open(
        archive: Archive<R>,
        format: &'static str,
        policy: &Policy,
    ) -> Result<Self, Refusal> {
        let mut members =
            Members::from([(MANIFEST.into(), archive.read(MANIFEST, UNCHECKED_BYTES)?)]);
        let manifest = Manifest::parse(&members[MANIFEST], format)?;
        members.insert(SIGNATURE.into(), archive.read(SIGNATURE, UNCHECKED_BYTES)?);
        let is_added =
            |name: &&String| !members.contains_key(*name) && !manifest.members.contains_key(*name);
        if let Some(name) = archive.names().find(is_added) {
            return Err(Refusal::Extra(name.clone()));
        }
        let mut unused = BTreeSet::from_iter(manifest.members.keys().cloned());
        for name in [CHECKPOINT, ROTATIONS, TIMESTAMP] {
            if unused.remove(name) {
                let bytes = archive.read(name, UNCHECKED_BYTES)?;
                check_listed(&manifest, name, &hash(&bytes))?;
                members.insert(name.into(), bytes);
            }
        }
        let (chain, witnessed) = open_checkpoint(&members, policy)?;
        Ok(Self {
            archive,
            manifest,
            members,
            chain,
            head: witnessed.head,
            witnessed,
            unused: unused.into(),
        })
    }

    /// Checks the manifest's signature. The ledger is whoever signed entry 0, so `first` must have been
    /// proven to be in the tree.
    pub fn check_signer(&self, first: Option<&Entry>) -> Result<(), Refusal> {
        let genesis = first
            .filter(|first| first.index.0 == 0)
            .ok_or(Refusal::NoGenesis)?;
        manifest::check_signature(&self.members, &genesis.ruling.signer)
    }

    pub fn size(&self, name: &str) -> u64 {
        self.archive.size(name)
    }

    fn mark_used(&self, name: &str) {
        self.unused.lock().expect("no holder panics").remove(name);
    }

    /// Checks a member against the manifest, and keeps nothing of it.
    fn check_hash(&self, name: &str) -> Result<(), Refusal> {
        let mut hashing = Hashing::new(io::sink());
        self.archive.copy(name, u64::MAX, &mut hashing)?;
        self.mark_used(name);
        check_listed(&self.manifest, name, &hashing.finish().0)
    }

    /// Those of `names` that the manifest lists, each checked against it.
    pub fn read(&self, names: &[&str]) -> Result<Members, Refusal> {
        let mut members = Members::new();
        for name in names
            .iter()
            .filter(|name| self.manifest.members.contains_key(**name))
        {
            let bytes = self.archive.read(name, UNCHECKED_BYTES)?;
            check_listed(&self.manifest, name, &hash(&bytes))?;
            self.mark_used(name);
            members.insert(name.to_string(), bytes);
        }
        Ok(members)
    }

    /// Hands `take` each line of a member as it is unpacked. Only a success means that it was the one in the manifest.
    pub fn read_lines<T>(
        &self,
        name: &str,
        parse: Parse<T>,
        take: &mut dyn FnMut(T) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        if !self.manifest.members.contains_key(name) {
            return Err(Refusal::Missing(name.into()));
        }
        let mut hashing = Hashing::new(Lines::new(name, parse, take));
        self.archive.copy(name, LINE_BYTES, &mut hashing)?;
        let (hash, lines) = hashing.finish();
        check_listed(&self.manifest, name, &hash)?;
        self.mark_used(name);
        lines.finish()
    }

    /// Nothing is called undecided before all of it is known to be the ledger's own work.
    pub fn undecided(&self, doubt: Doubt) -> Failure {
        let mut names = self.manifest.members.keys();
        let changed = names.try_for_each(|name| self.check_hash(name)).err();
        changed.map_or(doubt.into(), Failure::from)
    }

    /// Checks the versions of the rules, and then that they allow the manifest's renderer.
    pub fn check_versions(
        &self,
        versions: &Versions,
        config: &LedgerConfig,
    ) -> Result<(), Failure> {
        let rules = versions.check(config.stream)?;
        let (found, oldest, known) = (self.manifest.report, oldest_renderer(rules), RENDERER);
        match found {
            _ if found < oldest => Err(Refusal::OldRenderer { found, oldest }.into()),
            _ if found > known => Err(self.undecided(Doubt::Report { found, known })),
            _ => Ok(()),
        }
    }

    /// Checks that the member `name` is the one, of this hash, that the entries yield.
    pub fn check_derived(&self, name: &str, hash: &str) -> Result<(), Refusal> {
        self.check_hash(name)?;
        check_listed(&self.manifest, name, hash).map_err(|_| Refusal::NotDerived(name.into()))
    }

    /// Compares the report, and the other wording by its hashes, if this release's renderer wrote
    /// them. Of an older one's, only the ledger's signature can be checked.
    pub fn check_wording(
        &self,
        render: Arc<Render>,
        mut hashes: BTreeMap<String, String>,
        said: &mut Verification,
    ) -> Result<(), Refusal> {
        let enclosed = self.manifest.report == RENDERER;
        let hash = hash_of(&*render)?;
        hashes.insert(REPORT.into(), hash.clone());
        let check = |(name, hash): (&String, &String)| match enclosed {
            true => self.check_derived(name, hash),
            false if self.manifest.members.contains_key(name) => self.check_hash(name),
            false => Ok(()),
        };
        // In order, so that the same file is always refused for the same member.
        let checked: Vec<_> = hashes.par_iter().map(check).collect();
        checked.into_iter().collect::<Result<(), _>>()?;
        if enclosed {
            said.check("The ledger signed every member, and each word and figure in them is what the entries yield.");
        } else {
            said.check("The ledger signed every member, and all but the wording is what the entries yield.");
            said.on_trust.insert(0, format!(
"The enclosed wording: {REPORT} and any tables. It is of version {}, and this release renders version {RENDERER}.",
                self.manifest.report
            ));
        }
        if !self.manifest.names.is_empty() {
            said.trust("That the operator enrolled people and firms under the names that the report gives as its word.");
        }
        said.passed_over.clone_from(&self.archive.passed_over);
        said.report = Some(Report {
            render,
            hash,
            enclosed,
        });
        Ok(())
    }

    /// Once every member has been used: checks the envelope against what its entries say of the log.
    pub fn check_log(
        &self,
        config: &LedgerConfig,
        session: Option<SessionKey>,
    ) -> Result<(), Refusal> {
        let chain = &self.chain;
        let agrees = |named: LogKeys| {
            chain.rotations().starts_with(named.rotations())
                && chain.iter().next() == named.iter().next()
        };
        if !config.log_keys().is_ok_and(agrees) || chain.current().origin() != config.origin {
            return Err(Refusal::ForeignKey);
        }
        if (&self.manifest.origin, self.manifest.session) != (&config.origin, session) {
            return Err(Refusal::NotDerived(MANIFEST.into()));
        }
        let added = self.unused.lock().expect("no holder panics").pop_first();
        added.map_or(Ok(()), |name| Err(Refusal::Extra(name)))
    }

    /// Compares the keys and the times with what the verifier has brought.
    pub fn check_trust(
        &self,
        signatures: &Signatures,
        trust: &Trust,
        said: &mut Verification,
    ) -> Result<(), Failure> {
        let (key, rotations) = (self.chain.current(), self.chain.rotations());
        if trust.policy.iter().any(|it| !it.logs().contains(key)) {
            said.check(format!("The given key handed the log over to {key}."));
        }
        // A successor's log can be whole, and still lack what the ended log had taken in.
        for ended in rotations.iter().filter(|it| it.is_succession()) {
            said.trust(format!(
            "That no deposit is lost. The log {} ended, and its successor kept its first {} entries: anything later is here only if it was deposited again.",
            ended.old.origin(),
            ended.head.size
        ));
        }
        Documents::read(&trust.documents)?.compare(signatures, said)?;
        match self.witnessed.quorum_time {
        Some(seconds) => said.check(format!(
            "Your policy's quorum had cosigned the tree by {}: {}.",
            clock((seconds as i64).saturating_mul(1000)),
            self.witnessed.cosigned.iter().map(|by| &by.witness.name).join(", ")
        )),
        None => said.trust(
            "That the ledger shows everyone this same log. Give a policy with witnesses (--policy).",
        ),
    }
        match (self.members.get(TIMESTAMP), &trust.timestamp_roots) {
            (Some(response), Some(roots)) => {
                let stamp = roots.verify(text(&self.members, CHECKPOINT)?, response);
                let stamp = stamp.map_err(Refusal::Timestamp)?;
                let (authority, time) = (stamp.authority, clock(stamp.time_ms as i64));
                said.check(format!(
                    "{authority} stamped the tree at {time}, so every entry existed by then."
                ));
            }
            (Some(_), None) => {
                said.trust("The time-stamp. Give its authority's roots (--timestamp-roots).")
            }
            (None, Some(_)) => return Err(Doubt::NoTimestamp.into()),
            (None, None) => {}
        }
        said.trust("The order and time of arrival, which are by the ledger's clock.");
        Ok(())
    }
}

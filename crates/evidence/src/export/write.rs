//! Writing an export as a stream. Parts are made on all cores and sent in order; the tables wait
//! in unnamed temporary files, since a zip takes one member at a time.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, Seek, Write},
};

use counterfoil_rules::Observation;
use counterfoil_statement::{Did, EntryIndex, SessionKey, Signer, StreamId, Subject};

use itertools::{Itertools, chain};
use rayon::prelude::*;
use zip::{
    ZipWriter,
    write::{PreparedZipFile, SimpleFileOptions, StreamWriter},
};

use super::{
    part::{
        AGENT_LIST, AGENTS, Heading, Log, NOTICES, PART_ENTRIES, Packer, REQUEST, SESSIONS, SUMMARY,
    },
    roster::{Roster, own_subjects},
    scope::{ExportScope, subject_of_notice},
    session::SessionLog,
    sheet::Sheet,
    totals::Totals,
};
use crate::{
    Anchor, Logged, Refusal,
    archive::Members,
    founding::{Founding, upgrade_in},
    manifest::{Manifest, REPORT, hash},
    streams::Streams,
};

/// A table stays in memory up to this size.
const SPOOL_BYTES: usize = 1 << 20;
/// Parts that wait their turn, for each core.
const PARTS_AHEAD: usize = 2;
/// Each holds a part in memory, and a network takes no more than this many can make.
const THREADS: usize = 8;
/// Entries that are read together. Parsed, one takes many times its size.
const READ_AT_ONCE: usize = 128;

/// What is to be exported.
pub struct Plan {
    /// The entry that logs the export.
    pub request: EntryIndex,
    pub agents: Vec<Did>,
    /// Theirs that may have an entry in the period, oldest first, each with its length.
    pub sessions: Vec<(SessionKey, u64)>,
    /// The erasures that concern them, and all holds and releases on their sessions, whoever holds.
    pub retention: Vec<EntryIndex>,
    /// Only the operator sees its own holds, and the attempts that failed authentication.
    pub by_operator: bool,
}

impl From<Refusal> for io::Error {
    fn from(refusal: Refusal) -> Self {
        Self::other(refusal)
    }
}

fn options() -> SimpleFileOptions {
    // Entries are mostly base64, on which a higher level spends much and gains little.
    SimpleFileOptions::default().compression_level(Some(2))
}

/// Members, hashed and compressed.
type Packed = Vec<(String, String, PreparedZipFile)>;

fn pack(members: Members) -> io::Result<Packed> {
    let pack = |(name, bytes): (String, Vec<u8>)| {
        let file = PreparedZipFile::from_data(&name, options(), &bytes)?;
        Ok((name, hash(&bytes), file))
    };
    members.into_iter().map(pack).collect()
}

struct Output<W: Write> {
    zip: ZipWriter<StreamWriter<W>>,
    hashes: BTreeMap<String, String>,
}

impl<W: Write> Output<W> {
    fn add(&mut self, packed: Packed) -> io::Result<()> {
        for (name, hash, file) in packed {
            self.zip.add_prepared_file(file)?;
            self.hashes.insert(name, hash);
        }
        Ok(())
    }
}

fn part_name(folder: &str, at: usize) -> String {
    format!("{folder}/{:06}", at + 1)
}

/// Runs of whole sessions, each but the last with at least `least` entries.
fn runs(sessions: &[(SessionKey, u64)], least: usize) -> Vec<&[(SessionKey, u64)]> {
    let mut entries = 0;
    let is_full = |(_, length): &(SessionKey, u64)| {
        entries += *length as usize;
        let full = entries >= least;
        entries *= usize::from(!full);
        full
    };
    sessions.split_inclusive(is_full).collect()
}

impl Plan {
    /// The number of the last member under `sessions/`, at most.
    pub fn session_parts(&self) -> usize {
        runs(&self.sessions, PART_ENTRIES).len()
    }

    fn chain(&self, log: &dyn Log, stream: StreamId) -> io::Result<Vec<EntryIndex>> {
        let mut indices = log.chain(stream)?;
        indices.retain(|index| *index <= self.request);
        Ok(indices)
    }

    /// The anchor's own proof is not used, since each part has one.
    pub fn write(
        &self,
        log: &dyn Log,
        anchor: Anchor,
        ledger: &Signer,
        out: impl Write,
    ) -> io::Result<()> {
        let mut out = Output {
            zip: ZipWriter::new_stream(out),
            hashes: BTreeMap::new(),
        };
        let opening = self.opening(log)?;
        let (founding, request) = (
            Founding::of(&opening)?,
            opening.last().ok_or(Refusal::NoCutOff)?,
        );
        let mut ids = Streams::new(&founding);
        for subject in self.subjects(request) {
            ids.prove(log.secret(), subject);
        }
        let rotations: Result<Vec<_>, _> = anchor.rotations.iter().map(|it| it.parse()).collect();
        let scope = ExportScope::new(
            founding,
            ids.clone(),
            request,
            &rotations.map_err(Refusal::Checkpoint)?,
        )?;
        let checkpoint = anchor.checkpoint.clone();
        let mut packer = Packer::default();
        opening.iter().for_each(|logged| packer.add(logged));
        let mut members = packer.finish(REQUEST, log)?;
        members.extend(anchor.into_members());
        members.insert(AGENT_LIST.into(), serde_json::to_vec(&self.agents)?);
        out.add(pack(members)?)?;

        let mut totals = Totals::new(|| tempfile::spooled_tempfile(SPOOL_BYTES))?;
        let mut roster = Roster::new(&scope, &self.agents)?;
        let mut own = Vec::new();
        for stream in &roster.streams {
            own.extend(self.chain(log, *stream)?);
        }
        for (folder, indices) in [(AGENTS, own), (NOTICES, self.notices(log, &scope)?)] {
            for (at, indices) in indices.chunks(PART_ENTRIES).enumerate() {
                let (mut packer, mut sheet) = (Packer::default(), Sheet::default());
                for logged in log.entries(indices)? {
                    let logged = scope.disclose(logged);
                    match folder {
                        AGENTS => roster.take(&logged, &mut sheet)?,
                        _ if self.tells(&roster, &logged) => {
                            subject_of_notice(&logged).and_then(|it| ids.prove(log.secret(), it));
                            roster.take_notice(&logged, &mut sheet)?
                        }
                        _ => continue,
                    }
                    packer.add(&logged);
                }
                out.add(pack(packer.finish(&part_name(folder, at), log)?)?)?;
                totals.add(sheet)?;
            }
        }
        roster.check()?;
        out.add(pack([ids.member()].into())?)?;

        // A pool of its own, so that no deposit waits behind a part.
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(THREADS.min(rayon::current_num_threads()))
            .build()
            .map_err(io::Error::other)?;
        let parts = Vec::from_iter(runs(&self.sessions, PART_ENTRIES).into_iter().enumerate());
        for wave in parts.chunks(PARTS_AHEAD * pool.current_num_threads()) {
            let make = |(at, sessions): &(usize, &[(SessionKey, u64)])| {
                self.sessions_part(log, &roster, &part_name(SESSIONS, *at), sessions)
            };
            for made in pool.install(|| wave.par_iter().map(make).collect::<Vec<_>>()) {
                let (packed, sheet) = made?;
                out.add(packed)?;
                totals.add(sheet)?;
            }
        }

        let wording = totals.close(&roster, &checkpoint)?;
        for (name, table) in wording.tables {
            let (hash, mut file) = table.finish();
            let is_large = file.stream_position()? >= u64::from(u32::MAX / 2);
            file.rewind()?;
            out.zip.start_file(&name, options().large_file(is_large))?;
            io::copy(&mut file, &mut out.zip)?;
            out.hashes.insert(name, hash);
        }
        let texts = [(SUMMARY, wording.summary), (REPORT, wording.report)];
        let texts = texts.map(|(name, text)| (name.into(), text.into_bytes()));
        out.add(pack(texts.into())?)?;
        let (hashes, mut signed) = (std::mem::take(&mut out.hashes), Members::new());
        Manifest::new(&scope.config.origin, None, hashes).sign_into(&mut signed, ledger);
        out.add(pack(signed)?)?;
        out.zip.finish()?.into_inner().flush()
    }

    /// The genesis, any upgrade, and the request. The genesis is withheld unless its salt is needed.
    fn opening(&self, log: &dyn Log) -> io::Result<Vec<Logged>> {
        let ends = log.entries(&[EntryIndex(0), self.request])?.try_into();
        let [mut genesis, request]: [Logged; 2] = ends.map_err(|_| Refusal::NoCutOff)?;
        let policy = log.entries(&self.chain(log, genesis.leaf.stream)?)?;
        let Some((upgrade, _)) = upgrade_in(&policy) else {
            return Ok(vec![genesis, request]);
        };
        let salted = Streams::new(&Founding::of(&policy)?);
        // The acknowledgements of format 1 are everyone's, and their signers have streams of their own.
        let own = self
            .subjects(&request)
            .filter(|it| !matches!(it, Subject::Acknowledgements(_)));
        let oldest_session = self.sessions.first().map(|(key, _)| *key);
        let mut is_needed = self.retention.iter().any(|it| *it < upgrade.index);
        for stream in own
            .filter_map(|it| salted.earlier(it))
            .chain(oldest_session)
        {
            is_needed = is_needed
                || log
                    .chain(stream)?
                    .first()
                    .is_some_and(|it| *it < upgrade.index);
        }
        genesis.parsed.take_if(|_| !is_needed);
        Ok(vec![genesis, upgrade.clone(), request])
    }

    /// Those whose streams are read whole, but for the sessions.
    fn subjects<'a>(&'a self, request: &'a Logged) -> impl Iterator<Item = Subject<'a>> {
        let exports = match request.observation() {
            Some(Observation::Export(it)) => Some(it.of.subject()),
            _ => None,
        };
        chain!(
            self.agents.iter().flat_map(own_subjects),
            exports,
            self.notice_subjects()
        )
    }

    fn notice_subjects(&self) -> impl Iterator<Item = Subject<'_>> {
        let claims = self.by_operator.then_some(Subject::Claims);
        self.agents
            .iter()
            .map(Subject::Acknowledgements)
            .chain(claims)
    }

    /// The entries of other streams that may concern these agents.
    fn notices(&self, log: &dyn Log, scope: &ExportScope) -> io::Result<Vec<EntryIndex>> {
        let mut found = self.retention.clone();
        let mut streams = BTreeSet::new();
        for subject in self.notice_subjects() {
            streams.extend(scope.ids.all(subject)?);
        }
        for stream in streams {
            found.extend(log.chain(stream)?);
        }
        found.retain(|index| *index < self.request);
        found.sort_unstable();
        Ok(found)
    }

    fn tells(&self, roster: &Roster<'_>, logged: &Logged) -> bool {
        let ruling = &logged.ruling;
        let is_hidden =
            logged.shared_kind() == "hold" && !self.by_operator && !roster.has(ruling.author());
        !is_hidden && roster.is_concerned(logged)
    }

    fn read_sessions(
        &self,
        log: &dyn Log,
        scope: &ExportScope,
        sessions: &[(SessionKey, u64)],
    ) -> io::Result<Vec<SessionLog>> {
        let (mut read, mut indices) = (Vec::new(), Vec::new());
        for (key, _) in sessions {
            let ((protocol, session), mut ids) = (log.session(*key)?, scope.ids.apart());
            let proof = ids.prove(log.secret(), Subject::Session(protocol, &session));
            let session = SessionLog::new(
                &ids,
                Heading {
                    protocol,
                    session,
                    proof,
                },
            )?;
            for stream in session.streams() {
                indices.extend(self.chain(log, stream)?);
            }
            read.push(session);
        }
        indices.sort_unstable();
        let entries = log.entries(&indices)?.into_iter();
        let mut streams = entries
            .map(|it| (it.leaf.stream, scope.disclose(it)))
            .into_group_map();
        for session in &mut read {
            for stream in session.streams() {
                for logged in streams.remove(&stream).unwrap_or_default() {
                    session.add(logged)?;
                }
            }
        }
        Ok(read)
    }

    fn sessions_part(
        &self,
        log: &dyn Log,
        roster: &Roster<'_>,
        name: &str,
        sessions: &[(SessionKey, u64)],
    ) -> io::Result<(Packed, Sheet)> {
        let (mut packer, mut sheet, mut documents) =
            (Packer::default(), Sheet::default(), Members::new());
        for run in runs(sessions, READ_AT_ONCE) {
            for session in self.read_sessions(log, roster.scope, run)? {
                if session.belongs(roster) {
                    packer.heading(&session.heading);
                    session.all().for_each(|logged| packer.add(logged));
                    session.tabulate(roster, name, &mut sheet, &mut documents)?;
                }
            }
        }
        let mut members = packer.finish(name, log)?;
        members.extend(documents);
        Ok((pack(members)?, sheet))
    }
}

//! Writing an export as a stream. Parts are made on all cores and sent in order; the tables wait
//! in unnamed temporary files, since a zip takes one member at a time.

use std::{
    collections::BTreeMap,
    io::{self, Seek, Write},
};

use counterfoil_statement::{SessionKey, Signer, Subject};

use itertools::Itertools;
use rayon::prelude::*;
use zip::{
    ZipWriter,
    write::{PreparedZipFile, SimpleFileOptions, StreamWriter},
};

use super::{
    part::{
        AGENT_LIST, AGENTS, Heading, Log, NOTICES, PART_ENTRIES, Packer, REQUEST, SESSIONS, SUMMARY,
    },
    plan::Plan,
    roster::Roster,
    scope::{ExportScope, subject_of_notice},
    session::SessionLog,
    sheet::Sheet,
    totals::Totals,
};
use crate::{
    Anchor, Refusal,
    archive::Members,
    founding::Founding,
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

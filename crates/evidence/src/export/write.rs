//! Writing an export as a stream. Ordinary parts are made on all cores and sent in order, and a
//! large one is sent as it is made.
//!
//! A zip takes one member at a time, so the tables wait in unnamed temporary files. One that finds no
//! room there is made again at the end.

use std::{
    collections::HashMap,
    io::{self, Seek, Write},
    sync::Arc,
};

use counterfoil_statement::{EntryIndex, SessionKey, Signer, Subject};
use itertools::{Either, Itertools};
use rayon::prelude::*;
use tempfile::SpooledTempFile;

use super::{
    part::{self, AGENT_LIST, AGENTS, Heading, NOTICES, PART_ENTRIES, REQUEST, SESSIONS, SUMMARY},
    plan::Plan,
    roster::Roster,
    scope::{ExportScope, subject_of_notice},
    session::{Drain, SessionLog},
    sheet::Sheet,
    totals::{Totals, Wording},
};
use crate::{
    Anchor, Log, Refusal,
    entries::{Entries, ROOM},
    founding::Founding,
    manifest::{Manifest, REPORT},
    names::Names,
    output::{Output, Packed, Sink},
    streams::Streams,
};

/// A table stays in memory up to this size.
const SPOOL_BYTES: usize = 1 << 20;

/// Parts that wait their turn, for each core.
const PARTS_AHEAD: usize = 2;

/// Each holds a part in memory, and a network takes no more than this many can make.
const THREADS: usize = 8;

/// A table that waits. It is dropped if the disk has no room for it.
struct Spool(Option<SpooledTempFile>);

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.take_if(|file| file.write_all(bytes).is_err());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn part_name(folder: &str, at: usize) -> String {
    format!("{folder}/{:06}", at + 1)
}

/// Runs of whole sessions, each but the last with at least a part's entries.
fn runs(sessions: &[(SessionKey, u64)]) -> Vec<&[(SessionKey, u64)]> {
    let mut entries = 0;
    let is_full = |(_, length): &(SessionKey, u64)| {
        entries += *length as usize;
        let full = entries >= PART_ENTRIES;
        entries *= usize::from(!full);
        full
    };
    sessions.split_inclusive(is_full).collect()
}

impl Plan {
    /// The number of the last member under `sessions/`, at most.
    pub fn session_parts(&self) -> usize {
        runs(&self.sessions).len()
    }

    /// The anchor's own proof is not used, since each part has one.
    pub fn write(
        &self,
        log: &Arc<dyn Log>,
        anchor: Anchor,
        ledger: &Signer,
        out: impl Write,
    ) -> io::Result<()> {
        let (mut out, opening) = (Output::new(out), self.opening(&**log)?);
        let founding = Founding::of(&opening)?;
        let mut ids = Streams::new(&founding);
        for subject in self.subjects() {
            ids.prove(log.secret(), subject);
        }
        let rotations: Result<Vec<_>, _> = anchor.rotations.iter().map(|it| it.parse()).collect();
        let scope = ExportScope::new(
            founding,
            ids,
            self.ending.clone(),
            &rotations.map_err(Refusal::Checkpoint)?,
            Names::of_log(log),
        )?;
        let pass = Pass {
            plan: self,
            log,
            scope: &scope,
            checkpoint: &anchor.checkpoint.clone(),
        };

        part::write(REQUEST, &**log, &mut out, |lines| {
            opening.iter().try_for_each(|it| lines.add(it))
        })?;
        out.put_all(anchor.into_members())?;
        out.put(AGENT_LIST, &serde_json::to_vec(&self.agents)?)?;
        let spool = |_: &str| Spool(Some(tempfile::spooled_tempfile(SPOOL_BYTES)));
        let wording = pass.run(Totals::new(spool)?, Some(&mut out))?;
        for (name, table) in wording.tables {
            match table.finish().1 {
                Spool(Some(mut file)) => {
                    let is_large = file.stream_position()? >= u64::from(u32::MAX / 2);
                    file.rewind()?;
                    out.sized_member(&name, is_large, &mut |out| {
                        io::copy(&mut file, out).map(drop)
                    })?;
                }
                Spool(None) => {
                    out.sized_member(&name, true, &mut |out| pass.write_table(&name, out))?
                }
            }
        }
        out.put(SUMMARY, wording.summary.as_bytes())?;
        out.put(REPORT, wording.report.as_bytes())?;
        out.seal(
            Manifest::new(&scope.config.origin, None, &self.ending, &scope.names),
            ledger,
        )
    }
}

/// One reading of all the entries of an export.
struct Pass<'a> {
    plan: &'a Plan,
    log: &'a Arc<dyn Log>,
    scope: &'a ExportScope,
    checkpoint: &'a str,
}

impl Pass<'_> {
    fn write_table(&self, name: &str, out: &mut dyn Write) -> io::Result<()> {
        let mut out = Some(out);
        let file = |it: &str| {
            out.take_if(|_| it == name)
                .map_or(Either::Right(io::sink()), Either::Left)
        };
        self.run(Totals::new(file)?, None::<&mut Output<io::Sink>>)
            .map(drop)
    }

    /// Derives the wording, and writes the parts to `out` if there is one.
    fn run<T: Write>(
        &self,
        mut totals: Totals<T>,
        mut out: Option<&mut Output<impl Write>>,
    ) -> io::Result<Wording<T>> {
        let roster = self.roster(&mut totals, out.as_deref_mut().map(|it| it as _))?;
        // A pool of its own, so that no deposit waits behind a part.
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(THREADS.min(rayon::current_num_threads()))
            .build()
            .map_err(io::Error::other)?;
        let parts = runs(&self.plan.sessions).into_iter().enumerate();
        let (parts, is_sent) = (
            Vec::from_iter(parts.map(|(at, run)| (part_name(SESSIONS, at), run))),
            out.is_some(),
        );
        let make = |(name, run): &(String, &[(SessionKey, u64)])| -> io::Result<_> {
            let Some(sessions) = self.read_sessions(&roster, run, Some(ROOM))? else {
                return Ok(None);
            };
            let mut packed = Packed::default();
            let sheet = self.sessions_part(
                &roster,
                name,
                &sessions,
                is_sent.then_some(&mut packed),
                &mut |_| Ok(()),
            )?;
            Ok(Some((packed, sheet)))
        };
        for wave in parts.chunks(PARTS_AHEAD * pool.current_num_threads()) {
            let made = pool.install(|| wave.par_iter().map(make).collect::<Vec<_>>());
            for ((name, run), made) in wave.iter().zip(made) {
                let sheet = match made? {
                    Some((packed, sheet)) => {
                        out.as_mut().map_or(Ok(()), |out| out.add(packed))?;
                        sheet
                    }
                    None => {
                        let sessions = self.read_sessions(&roster, run, None)?.unwrap_or_default();
                        let files = out.as_deref_mut().map(|it| it as _);
                        self.sessions_part(&roster, name, &sessions, files, &mut |it| {
                            totals.drain(it)
                        })?
                    }
                };
                totals.add(sheet)?;
            }
        }
        totals.close(&roster, self.checkpoint)
    }

    /// Takes all the entries that are outside sessions.
    fn roster(
        &self,
        totals: &mut Totals<impl Write>,
        mut files: Option<&mut dyn Sink>,
    ) -> io::Result<Roster<'_>> {
        let (
            Self {
                plan, log, scope, ..
            },
            mut ids,
        ) = (self, self.scope.ids.clone());
        let (mut roster, mut own) = (Roster::new(scope, &plan.agents)?, Vec::new());
        for stream in &roster.streams {
            own.extend(plan.chain(&***log, *stream)?);
        }
        for (folder, indices) in [(AGENTS, own), (NOTICES, plan.notices(&***log, scope)?)] {
            for (at, indices) in indices.chunks(PART_ENTRIES).enumerate() {
                let (mut told, mut sheet) = (Entries::of_log(log, ROOM), Sheet::default());
                for logged in log.entries(indices) {
                    let logged = scope.disclose(logged?);
                    match folder {
                        AGENTS => roster.take(&logged, &mut sheet)?,
                        _ if plan.tells(&roster, &logged) => {
                            subject_of_notice(&logged).and_then(|it| ids.prove(log.secret(), it));
                            roster.take_notice(&logged, &mut sheet)?
                        }
                        _ => continue,
                    }
                    totals.drain(&mut sheet)?;
                    told.push(logged)?;
                }
                if let Some(files) = files.as_mut().filter(|_| told.iter().len() > 0) {
                    part::write(&part_name(folder, at), &***log, *files, |lines| {
                        lines.add_all(&told)
                    })?;
                }
            }
        }
        roster.check()?;
        files.map_or(Ok(()), |it| it.put_all([ids.member()].into()))?;
        Ok(roster)
    }

    /// Those of `run` that belong in the export. With `room` they hold their statements, and it gives
    /// `None` if those do not fit. Without, they hold none.
    fn read_sessions(
        &self,
        roster: &Roster<'_>,
        run: &[(SessionKey, u64)],
        room: Option<usize>,
    ) -> io::Result<Option<Vec<SessionLog>>> {
        let (log, mut sessions, mut owners) = (&**self.log, Vec::new(), HashMap::new());
        let (mut indices, mut weight): (Vec<EntryIndex>, _) = (Vec::new(), 0);
        for (key, _) in run {
            let ((protocol, session), mut ids) = (log.session(*key)?, self.scope.ids.apart());
            let proof = ids.prove(log.secret(), Subject::Session(protocol, &session));
            let entries = Entries::of_log(self.log, room.unwrap_or(0));
            let introduced = (!self.scope.request.terms).then(|| log.introduced(*key));
            let introduced = introduced.transpose()?.filter(|it| *it != [None, None]);
            let session = SessionLog::new(
                &ids,
                Heading {
                    protocol,
                    session,
                    proof,
                    introduced,
                },
                entries,
            )?;
            for stream in session.streams() {
                indices.extend(self.plan.chain(log, stream)?);
                owners.insert(stream, sessions.len());
            }
            sessions.push(session);
        }
        indices.sort_unstable();
        for logged in log.entries(&indices) {
            let logged = self.scope.disclose(logged?);
            let owner = owners
                .get(&logged.leaf.stream)
                .ok_or(Refusal::OutOfScope(logged.index))?;
            let session = &mut sessions[*owner];
            weight -= session.entries.weight();
            session.add(logged)?;
            weight += session.entries.weight();
            if room.is_some_and(|room| weight > room) {
                return Ok(None);
            }
        }
        sessions.retain(|it| it.belongs(roster));
        Ok(Some(sessions))
    }

    fn sessions_part(
        &self,
        roster: &Roster<'_>,
        name: &str,
        sessions: &[SessionLog],
        files: Option<&mut dyn Sink>,
        drain: Drain<'_>,
    ) -> io::Result<Sheet> {
        if let Some(files) = files.filter(|_| !sessions.is_empty()) {
            part::write(name, &**self.log, files, |lines| {
                sessions.iter().try_for_each(|session| {
                    lines.heading(&session.heading)?;
                    session
                        .all()
                        .try_for_each(|it| lines.add(&session.entries.load(it)))?;
                    session.entries.check()
                })
            })?;
            for member in sessions
                .iter()
                .filter_map(|it| it.document_member(name))
                .unique()
            {
                let mut own = sessions
                    .iter()
                    .filter(|it| it.document_member(name).as_ref() == Some(&member));
                files.member(&member, &mut |out| {
                    Ok(own.try_for_each(|it| it.write_document(roster, out))?)
                })?;
            }
        }
        let mut sheet = Sheet::default();
        for session in sessions {
            session.tabulate(roster, &mut sheet, drain)?;
        }
        Ok(sheet)
    }
}

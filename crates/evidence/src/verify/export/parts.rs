//! An export, from the outside in: the ledger's signature, then each part on any core, and last
//! what all the entries yield. Memory holds a session for each core, and the agents.

use std::{
    collections::BTreeMap,
    io::{self, Read, Seek},
    sync::Arc,
};

use counterfoil_statement::{Did, EntryIndex, Subject};
use counterfoil_tlog::Head;
use rayon::prelude::*;

use super::{
    completeness::{Completeness, HeldEntries},
    signatures,
};
use crate::{
    Doubt, Ending, Failure, Logged, Refusal, Trust, Verification,
    anchor::check_inclusion,
    archive::Archive,
    entries::Entries,
    export::{
        part::{AGENT_LIST, AGENTS, Line, NOTICES, REQUEST, SESSIONS, SUMMARY, members_of},
        roster::Roster,
        scope::{ExportScope, subject_of_notice},
        session::{Drain, SessionLog},
        sheet::{Figure, Sheet},
        totals::Totals,
    },
    founding::Founding,
    manifest::{CHECKPOINT, EXPORT, Hashing, hash, text},
    signatures::Signatures,
    streams::{STREAMS, Streams},
    verify::{envelope::Envelope, history::History, versions::Versions},
};

/// Parts whose results wait their turn, for each core.
const PARTS_AHEAD: usize = 8;
/// The rows of a larger part could not wait their turn in memory, so it is read when that has come.
const LARGE_PART_BYTES: u64 = if cfg!(test) { 16 << 10 } else { 4 << 20 };

/// `progress` hears how many parts are done, of how many.
pub(in crate::verify) fn verify(
    archive: Archive<impl Read + Seek + Send>,
    trust: &Trust,
    progress: &dyn Fn(u64, u64),
) -> Result<Verification, Failure> {
    let policy = trust.policy("compliance export")?;
    let envelope = Envelope::open(archive, EXPORT, policy)?;
    let (scope, versions) = read_request(&envelope)?;
    let list = envelope.read(&[AGENT_LIST])?;
    let agents = serde_json::from_str::<Vec<Did>>(text(&list, AGENT_LIST)?);
    let agents = agents.map_err(|cause| Refusal::malformed(AGENT_LIST, cause))?;
    let history = History::new(trust, "export", &envelope);
    let reader = Reader {
        envelope: &envelope,
        scope: &scope,
    };
    let mut sums = CheckedSoFar {
        totals: Totals::new(|_| io::sink()).map_err(Refusal::from)?,
        signatures: Signatures::default(),
        versions,
        completeness: Completeness::new(history, trust.tiles.is_some()),
        last: None,
    };
    let mut roster = Roster::new(&scope, &agents)?;
    sums.completeness.hold_whole(&roster.streams);
    for folder in [AGENTS, NOTICES] {
        for name in reader.parts(folder) {
            let checked = reader.own_part(name, &mut roster, &mut |it| sums.totals.drain(it))?;
            sums.add(checked)?;
        }
    }
    roster.check()?;
    let config = roster.config();
    // Before the sessions too, since a later renderer may derive other members from them.
    envelope.check_versions(&sums.versions, config)?;

    let (parts, mut done) = (reader.parts(SESSIONS), 0);
    for wave in parts.chunks(PARTS_AHEAD * rayon::current_num_threads()) {
        progress(done, parts.len() as u64);
        let read = wave.par_iter().map(|name| {
            let is_small = envelope.size(&members_of(name)[0]) <= LARGE_PART_BYTES;
            is_small.then(|| reader.sessions_part(name, &roster, &mut |_| Ok(())))
        });
        for (name, checked) in wave.iter().zip(read.collect::<Vec<_>>()) {
            let checked = checked.unwrap_or_else(|| {
                reader.sessions_part(name, &roster, &mut |it| sums.totals.drain(it))
            });
            sums.add(checked?)?;
        }
        done += wave.len() as u64;
    }

    envelope.check_versions(&sums.versions, config)?;

    let mut said = summary(&scope, &sums, envelope.head);
    let checkpoint = text(&envelope.members, CHECKPOINT)?;
    let wording = sums
        .totals
        .close(&roster, checkpoint)
        .map_err(Refusal::from)?;
    let tables = wording.tables.into_iter();
    let tables = tables.map(|(name, table)| (name, table.finish().0));
    let hashes = tables.chain([(SUMMARY.into(), hash(wording.summary.as_bytes()))]);
    let render = Arc::new(move |out: &mut dyn io::Write| out.write_all(wording.report.as_bytes()));
    envelope.check_wording(render, hashes.collect(), &mut said)?;
    envelope.check_log(config, None)?;
    sums.completeness.compare(&roster, &mut said)?;
    envelope.check_trust(&sums.signatures, trust, &mut said)?;
    said.trust("That each ruling follows the rules, and that no key had been revoked. A session's bundle replays both.");
    said.trust("Who held each key, whether what was declared is true, and anything that was never deposited.");
    Ok(said)
}

/// Hands `take` each line of a part with the DID documents that the part cites, and then checks that
/// all its entries are in the tree.
fn unpack(
    envelope: &Envelope<impl Read + Seek + Send>,
    name: &str,
    mut take: impl FnMut(Line, &Entries) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    let ([entries, proof, keys], mut cited) = (members_of(name), Entries::spooled());
    if envelope.manifest.members.contains_key(&keys) {
        envelope.read_lines(&keys, Logged::from_line, &mut |logged| cited.push(logged))?;
    }
    let mut leaves = Vec::from_iter(cited.iter().map(|it| (it.index.0, it.hash)));
    cited.vouch(envelope.read_lines(&entries, Line::parse, &mut |line| {
        if let Line::Entry(logged) = &line {
            leaves.push((logged.index.0, logged.hash));
        }
        take(line, &cited)
    }))?;
    // A document may be among the part's own entries. Two leaves under one index still fail.
    leaves.sort_unstable_by_key(|(index, _)| *index);
    leaves.dedup();
    check_inclusion(&leaves, envelope.head, &envelope.read(&[&proof])?, &proof)
}

/// Checks that the ledger signed the manifest, and reads what it was asked for.
fn read_request(
    envelope: &Envelope<impl Read + Seek + Send>,
) -> Result<(ExportScope, Versions), Failure> {
    let (mut entries, mut versions) = (Vec::new(), Versions::default());
    unpack(envelope, REQUEST, |line, _| {
        entries.push(entry_of(line, REQUEST)?);
        match entries.len() {
            ..=3 => Ok(()),
            _ => Err(Refusal::malformed(
                REQUEST,
                "it has more than the genesis, an upgrade and the request",
            )),
        }
    })?;
    envelope.check_signer(entries.first().map(|it| &it.entry))?;
    let noted = entries.iter().try_for_each(|logged| versions.note(logged));
    noted.map_err(|doubt| envelope.undecided(doubt))?;
    let founding = Founding::of(&entries)?;
    let ending = match envelope.manifest.unlogged_ending(envelope.head.size)? {
        Some(ending) => ending,
        None => Ending::logged(entries.last().ok_or(Refusal::NoCutOff)?)?,
    };
    let ids = Streams::read(&founding, &envelope.read(&[STREAMS])?)?;
    let scope = ExportScope::new(
        founding,
        ids,
        ending,
        envelope.chain.rotations(),
        envelope.manifest.names(),
    )?;
    Ok((scope, versions))
}

fn entry_of(line: Line, part: &str) -> Result<Logged, Refusal> {
    match line {
        Line::Entry(logged) => Ok(*logged),
        Line::Heading(_) => Err(Refusal::malformed(part, "it has a session's heading")),
    }
}

/// What one part has shown.
#[derive(Default)]
struct Checked {
    sheet: Sheet,
    signatures: Signatures,
    versions: Versions,
    held: HeldEntries,
    /// The first entry of each of its sessions.
    firsts: Vec<EntryIndex>,
}

struct CheckedSoFar<'a> {
    totals: Totals<io::Sink>,
    signatures: Signatures,
    versions: Versions,
    completeness: Completeness<'a>,
    last: Option<EntryIndex>,
}

impl CheckedSoFar<'_> {
    fn add(&mut self, checked: Checked) -> Result<(), Refusal> {
        for first in checked.firsts {
            if self.last.replace(first) >= Some(first) {
                return Err(Refusal::Doubled(first));
            }
        }
        self.signatures.absorb(&checked.signatures);
        self.versions.absorb(checked.versions);
        self.completeness.add(checked.held);

        Ok(self.totals.add(checked.sheet)?)
    }
}

struct Reader<'a, R> {
    envelope: &'a Envelope<R>,
    scope: &'a ExportScope,
}

impl<'a, R: Read + Seek + Send> Reader<'a, R> {
    fn parts(&self, folder: &str) -> Vec<&'a str> {
        let names = self.envelope.manifest.members.keys();
        let parts = names.filter_map(|name| name.strip_suffix(".proof"));
        parts
            .filter(|name| name.split_once('/').is_some_and(|it| it.0 == folder))
            .collect()
    }

    /// Checks what holds of each entry in any part, and hands on each line.
    fn part(
        &self,
        name: &str,
        mut take: impl FnMut(Line, &mut Checked) -> Result<(), Refusal>,
    ) -> Result<Checked, Failure> {
        let (envelope, mut checked) = (self.envelope, Checked::default());

        let mut doubt: Option<Doubt> = None;
        unpack(envelope, name, |line, cited| {
            if let Line::Entry(logged) = &line {
                doubt = doubt.take().or(checked.versions.note(logged).err());
            }
            // Later rules cannot be followed, but the proof must still show that the entry is the log's.
            if doubt.is_some() {
                return Ok(());
            }
            if let Line::Entry(logged) = &line {
                self.scope.check(logged)?;
                match signatures::check(self.scope, logged, cited)? {
                    Some(authenticated) => checked.signatures.note(&authenticated),
                    None => checked.signatures.unchecked += u64::from(logged.parsed.is_some()),
                }
                checked.held.add(logged);
            }
            take(line, &mut checked)
        })?;
        doubt.map_or(Ok(checked), |doubt| Err(envelope.undecided(doubt)))
    }

    fn own_part(
        &self,
        name: &str,
        roster: &mut Roster<'_>,
        drain: Drain<'_>,
    ) -> Result<Checked, Failure> {
        self.part(name, |line, checked| {
            let logged = entry_of(line, name)?;
            if name.starts_with(AGENTS) {
                roster.take(&logged, &mut checked.sheet)?;
            } else if let Some(subject) = subject_of_notice(&logged)
                && !self.scope.ids.all(subject)?.contains(&logged.leaf.stream)
            {
                return Err(Refusal::OutOfScope(logged.index));
            } else {
                roster.take_notice(&logged, &mut checked.sheet)?;
            }
            Ok(drain(&mut checked.sheet)?)
        })
    }

    fn sessions_part(
        &self,
        name: &str,
        roster: &Roster<'_>,
        drain: Drain<'_>,
    ) -> Result<Checked, Failure> {
        let (scope, mut open, mut documents) = (self.scope, None::<SessionLog>, BTreeMap::new());
        let mut close = |session: Option<SessionLog>, checked: &mut Checked| {
            let Some(session) = session else {
                return Ok(());
            };
            checked.firsts.extend(session.first());
            checked.held.streams.extend(session.streams());
            session.tabulate(roster, &mut checked.sheet, drain)?;
            session.document_member(name).map_or(Ok(()), |member| {
                session.write_document(
                    roster,
                    documents
                        .entry(member)
                        .or_insert_with(|| Hashing::new(io::sink())),
                )
            })
        };
        let mut checked = self.part(name, |line, checked| match (line, &mut open) {
            (Line::Heading(heading), open) => {
                let mut ids = scope.ids.apart();
                if let Some(proof) = heading.proof {
                    ids.check(Subject::Session(heading.protocol, &heading.session), proof)?;
                }
                close(
                    open.replace(SessionLog::new(&ids, *heading, Entries::spooled())?),
                    checked,
                )
            }
            (Line::Entry(logged), Some(session)) => session.add(*logged),
            (Line::Entry(logged), None) => Err(Refusal::OutOfScope(logged.index)),
        })?;
        close(open, &mut checked)?;
        for (name, hashing) in documents {
            self.envelope.check_derived(&name, &hashing.finish().0)?;
        }
        Ok(checked)
    }
}

fn summary(scope: &ExportScope, sums: &CheckedSoFar<'_>, head: Head) -> Verification {
    let (request, sheet) = (&scope.request, &sums.totals.sums);
    let mut said = Verification::of("compliance export");
    said.fact("Ledger", &scope.config.origin);
    said.fact("Of", &request.of);
    let from = request.from.as_deref().unwrap_or("the start of the log");
    said.fact("From", from);
    said.fact("Before", request.until.as_deref().unwrap_or("the cut-off"));
    said.fact("Time zone", &request.zone);
    said.cut_off(&scope.ending);
    said.fact("Asked for by", &request.requester);
    let terms = if request.terms {
        "included"
    } else {
        "left out"
    };
    said.fact("Terms", terms);
    said.fact("Sessions", sheet.sessions());
    said.fact("Entries", sheet.figure(Figure::Entries));
    if let erased @ 1.. = sheet.figure(Figure::Erased) {
        said.fact("Sessions erased", erased);
    }
    said.check(format!(
        "The log's key signed a tree of {} entries, and all {} of the export are in it.",
        head.size,
        sheet.figure(Figure::Entries)
    ));
    said.check("Each session is one of these agents', has an entry in the period, and is one chain from its first entry.");
    said.check(format!("{} signatures are good.", sums.signatures.count));

    if let unchecked @ 1.. = sums.signatures.unchecked {
        said.trust(format!("Who signed {unchecked} statements outside sessions, whose keys are missing as those of an erased agent would be."));
    }
    if let Some(upgrade) = scope.founding.restated_in {
        said.trust(format!(
            "That nothing from before the log's upgrade in entry {upgrade} concerns these agents."
        ));
    }
    if let withheld @ 1.. = sheet.figure(Figure::Withheld) {
        said.trust(format!(
            "Who signed the {withheld} statements that are left out. Their rulings fix them by hash."
        ));
    }
    said
}

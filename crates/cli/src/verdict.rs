//! The result of verifying evidence: what it shows, what was checked, and what is still on trust.

use std::{
    fs,
    io::{self, BufWriter, ErrorKind, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use counterfoil_evidence::{Failure, NO_FRESH_CUT_OFF, Report, Verification};
use serde_json::json;

use crate::{
    exit::Exit,
    keys,
    output::{self, Tone},
    table::Table,
};

const UNCHECKED: &str = "The report and any tables inside the file are an older release's, and their wording is UNCHECKED.";
/// How many reports may lie beside one file before no other name is tried.
const MOST_REPORTS: usize = 100;

/// Where the report that a file's entries yield is written.
#[derive(Clone, Copy)]
pub enum ReportTo<'a> {
    Path(&'a Path),
    /// Beside the verified file, and only if that file's own wording is unchecked.
    Beside(&'a Path),
}

/// A file that is already there is never overwritten. It will do if it is this very report.
fn write_new(path: &Path, report: &Report) -> io::Result<()> {
    let file = match keys::private().create_new(true).open(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            let is_same = path.is_file() && fs::File::open(path).is_ok_and(|file| report.is(file));
            return if is_same { Ok(()) } else { Err(error) };
        }
        opened => opened?,
    };
    let mut file = BufWriter::new(file);
    // Half a report must not pass for the whole.
    report
        .write(&mut file)
        .and_then(|()| file.flush())
        .inspect_err(|_| drop(fs::remove_file(path)))
}

fn write_beside(file: &Path, report: &Report) -> Result<PathBuf> {
    // A pipe has no folder, and /dev/stdin is a link to the file that it reads.
    let file = match file.is_symlink() {
        true => file.canonicalize()?,
        false => file.into(),
    };
    ensure!(file.is_file(), "{} is not in a folder", file.display());
    for number in 1..=MOST_REPORTS {
        let path = match number {
            1 => file.with_extension("report.html"),
            _ => file.with_extension(format!("report-{number}.html")),
        };
        match write_new(&path, report) {
            Ok(()) => return Ok(path),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            Err(error) => bail!("cannot write {}: {error}", path.display()),
        }
    }
    bail!("{MOST_REPORTS} other reports are beside it")
}

/// `None` if no report is wanted.
fn write_report(said: &Verification, to: ReportTo<'_>) -> Option<Result<PathBuf>> {
    match (&said.report, to) {
        (Some(report), ReportTo::Path(path)) => {
            let written = write_new(path, report).map(|()| path.into());
            Some(written.with_context(|| format!("cannot write {}", path.display())))
        }
        (None, ReportTo::Path(_)) => Some(Err(anyhow!(
            "a {} has no report for --report to write",
            said.kind
        ))),
        (Some(report), ReportTo::Beside(file)) if !report.enclosed => {
            Some(write_beside(file, report))
        }
        (_, ReportTo::Beside(_)) => None,
    }
}

/// Says why the evidence is [`Exit::Refused`], or else undecided.
pub fn print_failure(exit: Exit, reason: &str, json: bool) -> Exit {
    match (exit, json) {
        (Exit::Refused, true) => output::json(&json!({"result": "refused", "reason": reason})),
        (Exit::Refused, false) => say!(Bad, "Refused: {reason}"),
        (_, true) => output::json(&json!({"result": "undecided", "reason": reason})),
        (_, false) => say!(Doubtful, "Undecided: {reason}"),
    }
    exit
}

pub fn warn_of_no_cut_off() {
    say!(Doubtful, "NO FRESH CUT-OFF. {NO_FRESH_CUT_OFF}");
}

pub fn print(result: Result<Verification, Failure>, to: ReportTo<'_>, json: bool) -> Result<Exit> {
    let failed = |exit, failure: Failure| Ok(print_failure(exit, &failure.to_string(), json));
    let said = match result {
        Ok(said) => said,
        Err(failure @ Failure::Refused(_)) => return failed(Exit::Refused, failure),
        Err(failure @ Failure::Undecided(_)) => return failed(Exit::Undecided, failure),
        Err(failure @ Failure::NoKey(_)) => bail!("{failure}: give --key VKEY or --policy FILE"),
        Err(failure) => bail!("{failure}"),
    };
    let checked = said.report.as_ref().map(|report| report.enclosed);
    let (path, unwritten) = match write_report(&said, to).transpose() {
        Ok(path) => (path.map(|path| path.display().to_string()), None),
        Err(error) => (None, Some(error)),
    };
    if json {
        let mut answer = json!(said);
        answer["result"] = "verified".into();
        if let Some(checked) = checked {
            (answer["wording_checked"], answer["report"]) = (checked.into(), path.into());
        }
        output::json(&answer);
    } else {
        if said.fresh_cut_off == Some(false) {
            say!(Doubtful, "Verified as far as it goes: a {}", said.kind);
            warn_of_no_cut_off();
        } else {
            say!(Good, "Verified: a {}", said.kind);
        }
        if checked == Some(false) {
            say!(Doubtful, "{UNCHECKED}");
        }
        if let Some(path) = path {
            say!(Strong, "Read the report that its entries yield: {path}");
        }
        print_details(&said);
    }
    if let Some(first) = said.passed_over.first() {
        let count = said.passed_over.len();
        note!(
            "Files that macOS or Windows added are no evidence, and were passed over: {count}, such as {first:?}."
        );
    }
    match (unwritten, to) {
        (Some(error), ReportTo::Path(_)) => return Err(error),
        (Some(error), ReportTo::Beside(_)) => {
            note!("No report was written ({error:#}). Name a file with `verify --report FILE`.")
        }
        (None, _) => {}
    }
    Ok(Exit::Done)
}

fn print_details(said: &Verification) {
    say!();
    let mut table = Table::default();
    for (label, value) in &said.facts {
        table.field(label, value);
    }
    table.print();
    print_sentences("Checked", &Tone::Good.paint("✓"), &said.checked);
    let mark = Tone::Doubtful.paint("?");
    print_sentences("Still taken on trust", &mark, &said.on_trust);
}

fn print_sentences(heading: &str, mark: &str, sentences: &[String]) {
    say!();
    say!(Strong, "{heading}");
    for sentence in sentences {
        output::painted(&format!("  {mark} {}", Tone::Plain.paint(sentence)));
    }
}

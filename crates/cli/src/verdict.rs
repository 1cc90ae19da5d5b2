//! Prints the result of verifying evidence, and writes its report.

use std::{
    fs,
    io::{self, BufWriter, ErrorKind, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use counterfoil_evidence::{Failure, Report, Verification};
use counterfoil_verdict::{Outcome, Verdict, no_cut_off_warning};
use serde_json::json;

use crate::{
    exit::Exit,
    keys,
    output::{self, Tone},
    table::Table,
};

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

/// Says why the evidence is refused, or else undecided.
pub fn print_failure(outcome: Outcome, reason: &str, json: bool) -> Exit {
    let (tone, exit) = match outcome {
        Outcome::Refused => (Tone::Bad, Exit::Refused),
        _ => (Tone::Doubtful, Exit::Undecided),
    };
    match json {
        true => output::json(&json!({"result": outcome, "reason": reason})),
        false => output::line(tone, &Verdict::failed(outcome, reason).headline),
    }
    exit
}

pub fn warn_of_no_cut_off() {
    output::line(Tone::Doubtful, &no_cut_off_warning());
}

pub fn print(result: Result<Verification, Failure>, to: ReportTo<'_>, json: bool) -> Result<Exit> {
    let said = match result {
        Ok(said) => said,
        Err(failure @ Failure::NoKey(_)) => bail!("{failure}: give --key VKEY or --policy FILE"),
        Err(failure) => match Outcome::of(&failure) {
            Some(outcome) => return Ok(print_failure(outcome, &failure.to_string(), json)),
            None => bail!("{failure}"),
        },
    };
    let verdict = Verdict::verified(&said);
    let checked = said.report.as_ref().map(|report| report.enclosed);
    let (path, unwritten) = match write_report(&said, to).transpose() {
        Ok(path) => (path.map(|path| path.display().to_string()), None),
        Err(error) => (None, Some(error)),
    };
    if json {
        let mut answer = json!(said);
        answer["result"] = json!(verdict.outcome);
        if let Some(checked) = checked {
            (answer["wording_checked"], answer["report"]) = (checked.into(), path.into());
        }
        output::json(&answer);
    } else {
        match verdict.qualified {
            true => say!(Doubtful, "{}", verdict.headline),
            false => say!(Good, "{}", verdict.headline),
        }
        for warning in &verdict.warnings {
            say!(Doubtful, "{warning}");
        }
        if let Some(path) = path {
            say!(Strong, "Read the report that its entries yield: {path}");
        }
        print_details(&verdict);
    }
    if let Some(note) = &verdict.note {
        output::note(note);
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

fn print_details(said: &Verdict) {
    say!();
    let mut table = Table::default();
    for (label, value) in &said.facts {
        table.field(label, value);
    }
    table.print();
    print_sentences(Verdict::CHECKED, &Tone::Good.paint("✓"), &said.checked);
    let mark = Tone::Doubtful.paint("?");
    print_sentences(Verdict::ON_TRUST, &mark, &said.on_trust);
}

fn print_sentences(heading: &str, mark: &str, sentences: &[String]) {
    say!();
    say!(Strong, "{heading}");
    for sentence in sentences {
        output::painted(&format!("  {mark} {}", Tone::Plain.paint(sentence)));
    }
}

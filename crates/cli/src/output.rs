//! The one way to the terminal. Agents write much of what is shown, so every line is made plain
//! first: no text can move the cursor, forge a line or reorder what stands beside it.

use std::{
    io::{self, Write},
    sync::OnceLock,
};

use anyhow::bail;
use console::Style;
pub use counterfoil_verdict::plain;
use serde::Serialize;

/// One line of the result, on standard output. The name of a [`Tone`] may go before the text.
macro_rules! say {
    () => { say!("") };
    ($tone:ident, $($text:tt)+) => { $crate::output::line($crate::output::Tone::$tone, &format!($($text)+)) };
    ($($text:tt)+) => { say!(Plain, $($text)+) };
}

/// One line beside the result, on standard error.
macro_rules! note {
    ($($text:tt)+) => { $crate::output::note(&format!($($text)+)) };
}

/// The first failure to write the result.
static FAILURE: OnceLock<io::Error> = OnceLock::new();

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Strong,
    Faint,
    Good,
    Doubtful,
    Bad,
}

impl Tone {
    /// `text`, made plain, and coloured if a terminal shows it.
    pub fn paint(self, text: &str) -> String {
        let style = match self {
            Self::Plain => Style::new(),
            Self::Strong => Style::new().bold(),
            Self::Faint => Style::new().dim(),
            Self::Good => Style::new().green(),
            Self::Doubtful => Style::new().yellow(),
            Self::Bad => Style::new().red(),
        };
        style.apply_to(plain(text)).to_string()
    }
}

pub fn line(tone: Tone, text: &str) {
    painted(&tone.paint(text));
}

/// A line made only of what [`Tone::paint`] gave, and spaces.
pub fn painted(line: &str) {
    print(format_args!("{line}\n"));
}

/// Part of a line that is too long to hold in memory.
pub fn piece(text: &str) {
    print(format_args!("{}", plain(text)));
}

fn print(text: std::fmt::Arguments<'_>) {
    // A reader that has left, such as `head`, wants no more. The work itself goes on.
    match io::stdout().write_fmt(text) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => drop(FAILURE.set(error)),
        _ => {}
    }
}

/// Text of several lines.
pub fn lines(text: &str) {
    text.lines().for_each(|line| say!("{line}"));
}

/// One JSON value on one line.
pub fn json(value: &impl Serialize) {
    say!("{}", serde_json::json!(value));
}

/// Prints an answer as JSON if that was asked for, and otherwise with `show`.
pub fn answer<T: Serialize>(as_json: bool, answer: &T, show: impl FnOnce(&T)) {
    if as_json { json(answer) } else { show(answer) }
}

/// One JSON value, indented for reading.
pub fn indented_json(value: &impl Serialize) {
    lines(&format!("{:#}", serde_json::json!(value)));
}

pub fn note(text: &str) {
    // There is nowhere left to report that standard error failed.
    let _ = writeln!(io::stderr(), "{}", plain(text));
}

pub fn error(error: &anyhow::Error) {
    let mut text = error.to_string();
    for cause in error.chain().skip(1).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    note!("error: {text}");
}

/// Fails if any of the result was lost, as on a full disk.
pub fn finish() -> anyhow::Result<()> {
    match FAILURE.get() {
        Some(error) => bail!("cannot write to standard output: {error}"),
        None => Ok(()),
    }
}

/// `1 entry`, `2 entries`.
pub fn count(number: impl TryInto<u64>, one: &str, many: &str) -> String {
    match number.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {one}"),
        number => format!("{} {many}", indicatif::HumanCount(number)),
    }
}

pub fn entries(number: u64) -> String {
    count(number, "entry", "entries")
}

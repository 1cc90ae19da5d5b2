//! What became of each session, and of each thing that was not accepted or is not the signer's word.

use counterfoil_client::{
    Forecast, Forecasted, SessionKey, SessionRef, Verdict, Voice,
    transcript::{Message, Placement, Reason, Sender},
};
use itertools::Itertools;
use serde::Serialize;

use crate::{
    exit::Exit,
    output::{self, Tone, count},
    receipts::WAITING,
    session_name,
    table::{self, or_dash},
};

#[derive(Default, Serialize)]
pub struct Report {
    pub sessions: Vec<Row>,
    remarks: Vec<Remark>,
    /// Why a dry run had no ledger to ask.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unchecked: Option<String>,
    #[serde(skip)]
    is_dry: bool,
    /// Each with its session's row.
    #[serde(skip)]
    messages: Vec<(usize, Message)>,
    /// How many of the openings in the signer's name are only filed.
    #[serde(skip)]
    filed_openings: usize,
}

#[derive(Serialize)]
pub struct Row {
    /// Known once the ledger has recorded something in the session.
    pub key: Option<SessionKey>,
    #[serde(flatten)]
    parties: SessionRef,
    pub state: Option<String>,
    messages: usize,
    /// Newly accepted.
    accepted: usize,
    /// Accepted before.
    repeated: usize,
    waiting: usize,
    /// On the accepted ones, new or not.
    findings: usize,
}

#[derive(Serialize)]
struct Remark {
    source: String,
    fate: Fate,
    reason: String,
    /// Of its deposit, if it had one.
    #[serde(skip)]
    position: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// It does not look like part of a transcript, so this alone is no failure.
    #[strum(to_string = "passed over")]
    PassedOver,
    #[strum(to_string = "not read")]
    NotRead,
    #[strum(to_string = "not placed")]
    NotPlaced,
    #[strum(to_string = "not recorded")]
    NotRecorded,
    #[strum(to_string = "refused")]
    Refused,
    #[strum(to_string = "waiting")]
    Waiting,
    #[strum(to_string = "accepted with an alert")]
    Alert,
    #[strum(to_string = "only filed")]
    OnlyFiled,
    #[strum(to_string = "sent and refused")]
    SentAndRefused,
    #[strum(to_string = "not checked")]
    NotChecked,
}

impl Fate {
    fn is_fault(self) -> bool {
        matches!(
            self,
            Self::NotRead | Self::NotPlaced | Self::NotRecorded | Self::Refused
        )
    }
}

/// What it means that a message is only filed, and how to say it. Nothing, if filing loses nothing.
fn only_filed(message: &Message) -> Option<String> {
    let kind = ["message_type", "type"]
        .into_iter()
        .find_map(|it| message.json[it].as_str())
        .unwrap_or("message");
    let meaning = match message.sender {
        Sender::Unnamed => "names no sender, so it opens, acknowledges and settles nothing",
        Sender::You if !message.is_signed => {
            "is in your name without your signature, so it is not your word"
        }
        _ => return None,
    };
    // The hash, since the other party chooses its ids, and this is to be pasted into a shell.
    let name = message.hash();
    Some(format!(
        "this {kind} {meaning}. If you sent it or agree to it, run this again with --own {name}"
    ))
}

impl Report {
    pub fn new(is_dry: bool) -> Self {
        Self {
            is_dry,
            ..Self::default()
        }
    }

    pub fn remark(&mut self, source: impl ToString, fate: Fate, reason: impl ToString) {
        self.remarks.push(Remark {
            source: source.to_string(),
            fate,
            reason: reason.to_string(),
            position: None,
        });
    }

    pub fn placed(&mut self, placement: &Placement) {
        for unplaced in &placement.unplaced {
            let (fate, hint) = match unplaced.reason {
                Reason::NoResponder => (Fate::NotPlaced, "; give --responder DID"),
                Reason::NoSession(_) if self.unchecked.is_some() => {
                    (Fate::NotChecked, "; the ledger may have them")
                }
                Reason::Refused => (Fate::PassedOver, ""),
                Reason::SaidToBeRefused => (
                    Fate::NotPlaced,
                    "; if you took it, send it with `submit --voice filed`",
                ),
                _ => (Fate::NotPlaced, ""),
            };
            self.remark(&unplaced.source, fate, format!("{}{hint}", unplaced.reason));
        }
        for (row, placed) in placement.sessions.iter().enumerate() {
            self.messages
                .extend(placed.messages.iter().map(|it| (row, it.clone())));
        }
        self.sessions
            .extend(placement.sessions.iter().map(|placed| Row {
                key: None,
                parties: placed.session.clone(),
                state: None,
                messages: placed.messages.len(),
                accepted: 0,
                repeated: 0,
                waiting: 0,
                findings: 0,
            }));
    }

    /// Takes in the ruling on the deposit at `position`, or that a dry run could not tell it.
    pub fn settled(&mut self, position: usize, outcome: Option<Forecasted>) {
        let remark = match outcome {
            Some(Ok(ruling)) => self.count(position, ruling),
            Some(Err(problem)) => Some((Fate::NotRecorded, problem.to_string())),
            None => Some((
                Fate::NotChecked,
                "it rests on a DID document or a message that the ledger may have".into(),
            )),
        };
        if let Some((fate, reason)) = remark {
            // Outcomes do not all come in order.
            let place = self
                .remarks
                .partition_point(|it| it.position < Some(position));
            let source = self.messages[position].1.source.to_string();
            self.remarks.insert(
                place,
                Remark {
                    source,
                    fate,
                    reason,
                    position: Some(position),
                },
            );
        }
    }

    fn count(&mut self, position: usize, ruling: Forecast) -> Option<(Fate, String)> {
        let (row, message) = &self.messages[position];
        let row = &mut self.sessions[*row];
        (row.key, row.state) = (
            row.key.or(ruling.session),
            ruling.state.or(row.state.take()),
        );
        if ruling.verdict == Verdict::Refused {
            row.waiting += usize::from(ruling.waiting);
            let cause = ruling
                .findings
                .first()
                .map(|finding| format!("{}: {}", finding.code, finding.detail));
            let fate = if ruling.waiting {
                Fate::Waiting
            } else {
                Fate::Refused
            };
            return Some((fate, cause.unwrap_or_default()));
        }
        row.accepted += usize::from(!ruling.repeat);
        row.repeated += usize::from(ruling.repeat);
        row.findings += ruling.findings.len();
        let alerts = ruling.findings.iter().filter(|it| it.alert.is_some());
        let alerts = alerts
            .map(|it| format!("{}: {}", it.code, it.detail))
            .join(" ");
        if !alerts.is_empty() {
            return Some((Fate::Alert, alerts));
        }
        match ruling.voice? {
            Voice::Own => None,
            Voice::Filed if message.is_opening() => {
                self.filed_openings += usize::from(message.sender == Sender::You);
                None
            }
            Voice::Filed => Some((Fate::OnlyFiled, only_filed(message)?)),
            Voice::Refused => Some((
                Fate::SentAndRefused,
                "the files show that the other party refused it, so it is kept and takes no place"
                    .into(),
            )),
        }
    }

    pub fn print(&self, json: bool) -> Exit {
        let sum = |member: fn(&Row) -> usize| self.sessions.iter().map(member).sum::<usize>();
        let fated = |is: fn(Fate) -> bool| self.remarks.iter().filter(|it| is(it.fate)).count();
        let (faults, waiting, unchecked) = (
            fated(Fate::is_fault),
            sum(|row| row.waiting),
            fated(|it| it == Fate::NotChecked),
        );
        if json {
            output::json(self);
        } else {
            self.print_sessions();
            for it in &self.remarks {
                let tone = match it.fate {
                    Fate::PassedOver => Tone::Faint,
                    fate if fate.is_fault() => Tone::Bad,
                    _ => Tone::Doubtful,
                };
                output::line(tone, &format!("{}: {}: {}", it.source, it.fate, it.reason));
            }
            let others = [
                (fated(|it| it == Fate::Alert), "with an alert"),
                (waiting, "waiting"),
                (unchecked, "not checked"),
            ]
            .into_iter()
            .filter(|(number, _)| *number > 0);
            say!(
                Strong,
                "{} in {}: {} {}, {} before{}. {}.",
                count(sum(|row| row.messages), "message", "messages"),
                count(self.sessions.len(), "session", "sessions"),
                sum(|row| row.accepted),
                if self.is_dry {
                    "would be accepted"
                } else {
                    "accepted now"
                },
                sum(|row| row.repeated),
                String::from_iter(others.map(|(number, fate)| format!(", {number} {fate}"))),
                count(faults, "fault", "faults"),
            );
        }
        self.print_notes(waiting);
        Exit::done_if(faults + waiting == 0 && self.sessions.len() + unchecked > 0)
    }

    fn print_notes(&self, waiting: usize) {
        if self.filed_openings > 0 {
            let openings = count(self.filed_openings, "unsigned opening", "unsigned openings");
            note!(
                "Only filed, and so not your word: {openings} in your name. To vouch for the mandate and the limits in each, add --own-openings."
            );
        }
        if waiting > 0 {
            note!("{WAITING}");
        }
        if let Some(cause) = &self.unchecked {
            note!(
                "The ledger could not run this: {cause}. So these are the rulings of a new one, and its enrolment, its policy, its keys and what it already holds are not checked."
            );
        }
        if self.is_dry {
            note!("This was a dry run: nothing was recorded.");
        }
    }

    fn print_sessions(&self) {
        table::list(&self.sessions, |row, it| {
            let [initiator, responder] = session_name::parties(&it.parties);
            let accepted = it.accepted + it.repeated;
            row.column("SESSION", or_dash(it.key.map(session_name::short)))
                .column("ID", &it.parties.id)
                .column("INITIATOR", initiator)
                .column("RESPONDER", responder)
                .column("ACCEPTED", format!("{accepted} of {}", it.messages))
                .column("FINDINGS", it.findings)
                .column("STATE", or_dash(it.state.as_ref()));
        });
        if !self.sessions.is_empty() {
            say!();
        }
    }
}

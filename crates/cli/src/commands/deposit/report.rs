//! What became of each session, and of each thing that was not accepted.

use counterfoil_client::{
    Outcome, SessionKey, SessionRef,
    transcript::{Placement, Reason, Source},
};
use serde::Serialize;

use crate::{
    exit::Exit,
    output::{self, Tone, count},
    session_name,
    table::{self, or_dash},
};

#[derive(Default, Serialize)]
pub struct Report {
    pub sessions: Vec<Row>,
    remarks: Vec<Remark>,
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
    /// On the accepted ones, new or not.
    findings: usize,
}

#[derive(Serialize)]
struct Remark {
    source: String,
    fate: Fate,
    reason: String,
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
}

impl Report {
    pub fn remark(&mut self, source: impl ToString, fate: Fate, reason: impl ToString) {
        self.remarks.push(Remark {
            source: source.to_string(),
            fate,
            reason: reason.to_string(),
        });
    }

    pub fn placed(&mut self, placement: &Placement) {
        for unplaced in &placement.unplaced {
            let reason = match &unplaced.reason {
                reason @ Reason::NoResponder => format!("{reason}; give --responder DID"),
                reason => reason.to_string(),
            };
            self.remark(&unplaced.source, Fate::NotPlaced, reason);
        }
        self.sessions
            .extend(placement.sessions.iter().map(|placed| Row {
                key: None,
                parties: placed.session.clone(),
                state: None,
                messages: placed.messages.len(),
                accepted: 0,
                repeated: 0,
                findings: 0,
            }));
    }

    pub fn settled(&mut self, row: usize, source: &Source, outcome: &Outcome) {
        let receipt = match outcome {
            Ok(receipt) => receipt,
            Err(problem) => return self.remark(source, Fate::NotRecorded, problem),
        };
        let row = &mut self.sessions[row];
        row.key = row.key.or(receipt.session);
        if !receipt.is_repeat() {
            row.state.clone_from(&receipt.state);
        }
        if receipt.accepted() {
            row.accepted += usize::from(!receipt.is_repeat());
            row.repeated += usize::from(receipt.is_repeat());
            row.findings += receipt.findings.len();
        } else {
            let cause = receipt.findings.first();
            let cause = cause.map(|finding| format!("{}: {}", finding.code, finding.detail));
            self.remark(source, Fate::Refused, cause.unwrap_or_default());
        }
    }

    pub fn print(&self, json: bool) -> Exit {
        let is_fault = |remark: &&Remark| remark.fate != Fate::PassedOver;
        let faults = self.remarks.iter().filter(is_fault).count();
        if json {
            output::json(self);
        } else {
            self.print_sessions();
            for it in &self.remarks {
                let tone = if is_fault(&it) {
                    Tone::Bad
                } else {
                    Tone::Faint
                };
                output::line(tone, &format!("{}: {}: {}", it.source, it.fate, it.reason));
            }
            let sum = |member: fn(&Row) -> usize| self.sessions.iter().map(member).sum::<usize>();
            say!(
                Strong,
                "{} in {}: {} accepted now, {} before. {}.",
                count(sum(|row| row.messages), "message", "messages"),
                count(self.sessions.len(), "session", "sessions"),
                sum(|row| row.accepted),
                sum(|row| row.repeated),
                count(faults, "fault", "faults"),
            );
        }
        Exit::done_if(faults == 0 && !self.sessions.is_empty())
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

//! Statements that are each due at some past time, and the playing of them under a clock that we set.

use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering},
};

use anyhow::{Context, Result, ensure};
use counterfoil_client::{Deposit, Signer};
use counterfoil_custody::Sessions;
use counterfoil_ledger::{Clock, Ledger};
use counterfoil_rules::authenticate;
use counterfoil_statement::{Draft, Statement, Subject};
use serde_json::Value;

use crate::commands::demo::stage::ORIGIN;

pub const HOUR_MS: i64 = 3_600_000;

/// What a message after a deal names it by. A null there is filled in from the ledger's record.
pub const RECORD_HASH: &str = "transaction_record_hash";

/// The real time, or the time that it has been set back to.
#[derive(Clone, Default)]
pub struct Calendar(Arc<AtomicI64>);

impl Calendar {
    pub fn clock(&self) -> Clock {
        let set = self.0.clone();
        Clock::scripted(move || match set.load(Ordering::Relaxed) {
            0 => jiff::Timestamp::now().as_millisecond(),
            time_ms => time_ms,
        })
    }

    fn set(&self, time_ms: i64) {
        self.0.store(time_ms, Ordering::Relaxed);
    }
}

enum Cue {
    Say(Signer, Box<Deposit>),
    /// A signed statement, and whether the story has it accepted.
    Send(String, bool),
    /// Nothing is said, so that the ledger can notice a silence.
    Wait,
}

#[derive(Default)]
pub struct Script(Vec<(i64, Cue)>);

impl Script {
    pub fn say(&mut self, time_ms: i64, signer: &Signer, deposit: impl Into<Deposit>) {
        let cue = Cue::Say(signer.clone(), Box::new(deposit.into()));
        self.0.push((time_ms, cue));
    }

    pub fn send(&mut self, time_ms: i64, statement: String, accepted: bool) {
        self.0.push((time_ms, Cue::Send(statement, accepted)));
    }

    pub fn wait(&mut self, time_ms: i64) {
        self.0.push((time_ms, Cue::Wait));
    }

    /// Plays what is due by now, through the ledger's own rules, and leaves the calendar at the real time.
    pub async fn play(mut self, ledger: &Ledger, calendar: &Calendar) -> Result<()> {
        let now_ms = ledger.now_ms();
        self.0.retain(|(time_ms, _)| *time_ms <= now_ms);
        self.0.sort_by_key(|(time_ms, _)| *time_ms);
        for (time_ms, cue) in self.0 {
            calendar.set(time_ms);
            ledger.record_lapses(0).await?;
            let (text, accepted) = match cue {
                Cue::Say(signer, deposit) => (sign(ledger, &signer, *deposit)?, true),
                Cue::Send(text, accepted) => (text, accepted),
                Cue::Wait => continue,
            };
            let statement = Statement::parse(&text)?;
            let authenticated = ledger.view().consult(|it| authenticate(it, statement))??;
            let recorded = ledger.submit(vec![authenticated]).await.remove(0)?;
            let receipt = recorded.receipt()?;
            ensure!(
                (receipt.verdict == counterfoil_client::Verdict::Accepted) == accepted,
                "entry {} did not go as the story has it: {:?}",
                receipt.index,
                receipt.findings
            );
        }
        calendar.set(0);
        Ok(())
    }
}

fn sign(ledger: &Ledger, signer: &Signer, deposit: Deposit) -> Result<String> {
    let (protocol, session) = (deposit.protocol, deposit.session.as_ref());
    let mut message = Value::clone(&deposit.message);
    if let (Some(hash), Some(parties)) = (message.get_mut(RECORD_HASH), session) {
        let record = ledger.view().consult(|world| {
            let session = world.session(world.stream(Subject::Session(protocol, parties)))?;
            session.deal.record(&session)
        })?;
        *hash = record.context("the deal has no record")?["record_hash"].take();
    }
    let draft = Draft {
        protocol,
        session,
        message: &message,
        handshake: None,
        voice: deposit.voice(signer.did()),
    };
    Ok(draft.sign(signer, ORIGIN, ledger.now_ms() / 1000))
}

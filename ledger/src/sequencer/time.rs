//! The sequencer's part in keeping the log's time: confirming the clock, and stating downtime.

use std::mem;

use counterfoil_governance::{DOWNTIME_MS, Downtime};
use counterfoil_rules::{Authenticated, Observation, decide, rules_for};
use counterfoil_session::{AgentStatus, World, access};

use super::Sequencer;
use crate::{Declined, Halt, clock::SKEW_MS};

impl Sequencer {
    /// The clock may step back; the log's time does not.
    pub fn read_clock(&mut self) {
        self.time_ms = self.time_ms.max(self.clock.read().time_ms);
    }

    /// Lets a statement confirm a clock that is ahead. Only the clock's own reading is ever taken,
    /// so no signer chooses the time. Fails if the statement would be dated long before it was signed.
    pub(super) fn confirm_clock(&mut self, deposit: &Authenticated) -> Result<(), Declined> {
        let reading = self.clock.read();
        if !reading.is_ahead() {
            return Ok(());
        }
        let (world, statement) = (&self.projector, &deposit.statement);
        let signer = statement.signer();
        let is_enrolled = *signer == world.config().operator
            || access::role(world, signer).is_some() && world.status(signer) == AgentStatus::Active;
        let is_recorded = || {
            decide(
                world,
                deposit,
                rules_for(world, deposit),
                self.time_ms,
                [0; 32],
            )
            .is_ok()
        };
        let agrees = statement.check_freshness(reading.wall_ms).is_ok()
            && deposit.checks().is_current(world);
        if agrees && (is_enrolled || !reading.is_far_ahead() && is_recorded()) {
            self.clock.vouch(reading.wall_ms);
            self.read_clock();
        } else if statement.iat().saturating_mul(1000) > self.time_ms + SKEW_MS && is_recorded() {
            return Err(Declined::ClockUnconfirmed);
        }
        Ok(())
    }

    /// The first entry after a long gap says so. A ledger that can write never leaves one.
    pub(super) fn state_downtime(&mut self) -> Result<(), Halt> {
        let silence_ms = self.clock.silence_ms(self.time_ms);
        if silence_ms <= DOWNTIME_MS || !self.pipeline.committer()?.may_sign() {
            return Ok(());
        }
        // An upgrade takes many commits. Dated before the gap, it leaves the gap for a restart to find.
        let last_entry_ms = self.time_ms - silence_ms;
        let now_ms = mem::replace(&mut self.time_ms, last_entry_ms);
        self.upgrade()?;
        self.time_ms = now_ms;
        let downtime = Observation::Downtime(Downtime::since(last_entry_ms));
        if self.append_own(downtime.to_value())?.is_ok() {
            tracing::warn!(hours = silence_ms / 3_600_000, "the ledger was down");
        }
        Ok(())
    }
}

//! What the ledger states by itself when its time has come: ticks, lapses, alerts, notices and erasures.

use counterfoil_custody::{
    DisputeFilter, DisputeLapse, Expiry, Extension, Lapse, RETENTION_NOTICE_MS, expiry,
};
use counterfoil_governance::{Policy, Tick};
use counterfoil_rules::{Observation, State};
use counterfoil_session::{World, access::Reach, time::DAY_MS};
use counterfoil_statement::{EntryIndex, SessionKey, StreamId};

use crate::{
    Error, Ledger, Listing,
    indexes::{
        deadlines::{due, start_of},
        keys::Family,
        retention::requests_from,
    },
    queue::Work,
};

/// A page of a sweep. The next page waits for its commit and its projections.
pub(crate) const AT_ONCE: usize = 512;

const ERASURES_AT_ONCE: usize = 32;

/// What the ledger is to state of a stream at a time, if anything.
type Due = fn(&dyn World, StreamId, i64) -> Option<Observation>;

fn extension(world: &dyn World, key: SessionKey, _: i64) -> Option<Observation> {
    Extension::due(world, key).map(Observation::Extension)
}

fn lapse(world: &dyn World, key: SessionKey, now_ms: i64) -> Option<Observation> {
    extension(world, key, now_ms)
        .or_else(|| Lapse::due(world, key, now_ms).map(Observation::Lapse))
        .or_else(|| DisputeLapse::due(world, key, now_ms).map(Observation::DisputeLapse))
}

fn notice_or_erasure(world: &dyn World, key: SessionKey, now_ms: i64) -> Option<Observation> {
    Some(match expiry(world, key, now_ms)? {
        Expiry::Notice(it) => Observation::ErasureNotice(it),
        Expiry::Erasure(it) => Observation::Erasure(it),
    })
}

impl Ledger {
    /// Records what `observe` says of each stream at its turn, and counts the entries.
    async fn observe_each(
        &self,
        streams: impl IntoIterator<Item = StreamId>,
        observe: Due,
    ) -> usize {
        let work = |id| Work::Observation(Box::new(move |world, at_ms| observe(world, id, at_ms)));
        let work = streams.into_iter().map(work).collect();
        self.queue.push(work).await.iter().flatten().count()
    }

    /// Logs the time if nothing has been logged for `silence_ms`. A restart goes on from there, and
    /// a quiet day is not taken for downtime.
    pub async fn keep_time(&self, silence_ms: i64) {
        if self.clock.silence_ms(self.log_time_ms()) >= silence_ms {
            // One that is not recorded is still due at the next call.
            let _ = self.state(Observation::Tick(Tick {})).await;
        }
    }

    /// Records the silence of each session that fell due at or after `from_ms`. Returns where the
    /// next sweep can start, which spares it the deleted rows before that.
    pub async fn record_lapses(&self, from_ms: i64) -> Result<i64, Error> {
        let now_ms = self.log_time_ms();
        let mut from = start_of(from_ms.min(now_ms));
        loop {
            let view = self.await_view().await;
            let due = due(view.rows(), Family::Deadlines, (from, now_ms), AT_ONCE)?;
            drop(view);
            let Some(&reached) = due.first() else {
                return Ok(now_ms);
            };
            let sessions = Vec::from_iter(due.into_iter().map(|(_, session)| session));
            if self.observe_each(sessions, lapse).await == 0 {
                return Ok(from.0);
            }
            // Or each page of a backlog would first step over the deleted rows of all before it.
            // A session's next row may lie anywhere after the one that has gone.
            from = reached;
        }
    }

    /// Raises the alerts of incidents whose deadlines have come near, or passed.
    pub async fn record_incident_deadlines(&self) -> Result<(), Error> {
        let span = (start_of(0), self.log_time_ms() + 1);
        for (_, system) in due(self.recent_view().rows(), Family::Incidents, span, AT_ONCE)? {
            let recorded =
                self.observe_each([system], |world, id, at_ms| match State::of(world, id) {
                    State::System(system) => system
                        .deadline_due(at_ms)
                        .map(Observation::IncidentDeadline),
                    _ => None,
                });
            // A deadline's row stays until it is recorded, so the next sweep tries again.
            recorded.await;
        }
        Ok(())
    }

    /// Gives back to each open dispute the time that an interruption took. Without this, that is
    /// done only when a period runs out, and the parties would see the old date until then.
    pub async fn extend_periods(&self) -> Result<(), Error> {
        let mut disputed = Listing::of_all(Reach::Everyone, self.log_time_ms(), AT_ONCE);
        disputed.dispute = Some(DisputeFilter::Open);
        self.sweep_list(disputed, extension).await.map(drop)
    }

    /// Gives notice of each erasure that a request or the policy calls for, and erases each session
    /// whose notice has run out. Counts the notices and the erasures together.
    pub async fn erase_expired(&self) -> Result<usize, Error> {
        let (now_ms, mut stated) = (self.log_time_ms(), 0);
        let mut from = Some(EntryIndex(0));
        while let Some(entry) = from {
            let keys;
            (keys, from) = requests_from(self.await_view().await.rows(), entry, ERASURES_AT_ONCE)?;
            stated += self.sweep(keys, notice_or_erasure).await?;
        }
        let days = i64::from(self.recent_view().consult(Policy::of)?.retention_days);
        if days > 0 {
            // No session's last deposit is older than its first, so the list by age has them all.
            let mut old = Listing::of_all(Reach::Everyone, now_ms, ERASURES_AT_ONCE);
            old.until_ms = Some(now_ms - days * DAY_MS + RETENTION_NOTICE_MS + 1);
            stated += self.sweep_list(old, notice_or_erasure).await?;
        }
        Ok(stated)
    }

    async fn sweep_list(&self, mut listing: Listing, due: Due) -> Result<usize, Error> {
        let mut stated = 0;
        loop {
            let keys;
            (keys, listing.after) = self.await_view().await.sessions(&listing)?;
            stated += self.sweep(keys, due).await?;
            if listing.after.is_none() {
                return Ok(stated);
            }
        }
    }

    /// Records all that is `due` in these sessions, and counts the entries.
    async fn sweep(&self, mut keys: Vec<SessionKey>, due: Due) -> Result<usize, Error> {
        // Pages with nothing due never wait for the writer, and must not hold up the other tasks.
        tokio::task::yield_now().await;
        let mut stated = 0;
        loop {
            let (view, now_ms) = (self.await_view().await.uncached(), self.log_time_ms());
            view.consult(|world| keys.retain(|key| due(world, *key, now_ms).is_some()))?;
            // A view that is held would keep an erasure from its purge.
            drop(view);
            // The writer asks again, since a hold or an objection may be ahead in its queue.
            match self.observe_each(keys.clone(), due).await {
                0 => return Ok(stated),
                recorded => stated += recorded,
            }
        }
    }
}

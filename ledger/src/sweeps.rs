//! What the ledger states by itself when its time has come: lapses, alerts and erasures.

use counterfoil_custody::{Lapse, Sessions, expiry};
use counterfoil_governance::Policy;
use counterfoil_rules::{Observation, State};
use counterfoil_session::{World, access::Reach, time::DAY_MS};
use counterfoil_statement::{EntryIndex, SessionKey, StreamId};

use crate::{
    Error, Ledger, Listing,
    indexes::{deadlines::due, keys::Family, retention::requests_from},
    queue::Work,
};

/// These statements are signed on the writer, so few at a time keep receipts prompt.
const AT_ONCE: usize = 64;

const ERASURES_AT_ONCE: usize = 32;

impl Ledger {
    /// Records what `observe` says of each stream at its turn, and counts the entries.
    async fn observe_each(
        &self,
        streams: impl IntoIterator<Item = StreamId>,
        observe: fn(&dyn World, StreamId, i64) -> Option<Observation>,
    ) -> usize {
        let work = |id| Work::Observation(Box::new(move |world, at_ms| observe(world, id, at_ms)));
        let work = streams.into_iter().map(work).collect();
        self.queue.push(work).await.iter().flatten().count()
    }

    /// Records the silence of each session that fell due at or after `from_ms`. Returns where the
    /// next sweep can start, which spares it the deleted rows before that.
    pub async fn record_lapses(&self, mut from_ms: i64) -> Result<i64, Error> {
        let now_ms = self.now_ms();
        loop {
            let span = from_ms..now_ms;
            let due = due(self.view().rows(), Family::Deadlines, span, AT_ONCE)?;
            let Some(&(reached_ms, _)) = due.last() else {
                return Ok(now_ms);
            };
            let sessions = Vec::from_iter(due.into_iter().map(|(_, session)| session));
            let recorded = self.observe_each(sessions, |world, session, _| {
                let (deadline_ms, _) = world.session(session)?.lapse_due()?;
                Some(Observation::Lapse(Lapse {
                    session,
                    deadline_ms,
                }))
            });
            if recorded.await == 0 {
                return Ok(from_ms);
            }
            // Or each page of a backlog would first step over the deleted rows of all before it.
            from_ms = reached_ms;
        }
    }

    /// Raises the alerts of incidents whose deadlines have come near, or passed.
    pub async fn record_incident_deadlines(&self) -> Result<(), Error> {
        let span = 0..self.now_ms() + 1;
        for (_, system) in due(self.view().rows(), Family::Incidents, span, AT_ONCE)? {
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

    /// Erases each session whose request's time is over, or that the policy keeps no longer, and
    /// counts them. One that is open, in dispute or on hold is looked at again by the next sweep.
    pub async fn erase_expired(&self) -> Result<usize, Error> {
        let (now_ms, mut erased) = (self.now_ms(), 0);
        let mut from = Some(EntryIndex(0));
        while let Some(entry) = from {
            let keys;
            (keys, from) = requests_from(self.view().rows(), entry, now_ms, ERASURES_AT_ONCE)?;
            erased += self.expire(keys, now_ms).await?;
        }
        let days = i64::from(self.view().consult(Policy::of)?.retention_days);
        // No session's last deposit is older than its first, so the list by age has them all.
        let mut listing =
            (days > 0).then(|| Listing::of_all(Reach::Everyone, now_ms, ERASURES_AT_ONCE));
        while let Some(page) = &mut listing {
            page.until_ms = Some(now_ms - days * DAY_MS + 1);
            let keys;
            (keys, page.after) = self.view().sessions(page)?;
            listing = listing.filter(|it| it.after.is_some());
            erased += self.expire(keys, now_ms).await?;
        }
        Ok(erased)
    }

    async fn expire(&self, mut keys: Vec<SessionKey>, now_ms: i64) -> Result<usize, Error> {
        self.view()
            .consult(|world| keys.retain(|key| expiry(world, *key, now_ms).is_some()))?;
        // The writer asks again, since a hold or an objection may be ahead in its queue.
        let erased = self.observe_each(keys, |world, key, at_ms| {
            Some(Observation::Erasure(expiry(world, key, at_ms)?.into()))
        });
        Ok(erased.await)
    }
}

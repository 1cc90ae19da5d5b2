//! The projector as the world that the sequencer decides in: the store, with what it lacks laid over it.

use std::collections::BTreeSet;

use counterfoil_custody::SessionFile;
use counterfoil_governance::AlertId;
use counterfoil_rules::State;
use counterfoil_session::{AnyState, Beside, LedgerConfig, Role, World};
use counterfoil_statement::{
    Did, Digest, EntryIndex, LedgerSecret, Protocol, SessionKey, SessionRef, StreamId, Subject,
};

use super::Projector;
use crate::indexes::{
    alerts, lists, registry,
    retention::{self, Link},
};

impl Projector {
    fn recent_states(&self) -> impl Iterator<Item = (StreamId, &State)> {
        let streams = self.recent.streams.iter();
        streams.filter_map(|(id, (_, slot))| Some((*id, &slot.stream.as_ref()?.state)))
    }
}

impl World for Projector {
    fn config(&self) -> &LedgerConfig {
        self.shared_config()
    }

    fn secret(&self) -> &LedgerSecret {
        &self.secret
    }

    fn beside(&self, session: SessionKey, kind: Beside) -> Vec<StreamId> {
        let stored = self
            .fault
            .or_default(retention::beside(self.store.latest(), session, kind));
        let pending = self
            .recent_states()
            .filter(|(_, state)| state.beside() == Some((session, kind)));
        let stored = stored
            .into_iter()
            .filter(|id| !self.recent.streams.contains_key(id));
        let mut found = Vec::from_iter(stored.chain(pending.map(|(id, _)| id)));
        found.sort_unstable();
        found
    }

    fn find_session(&self, protocol: Protocol, parties: &SessionRef) -> Option<SessionKey> {
        let is_pending =
            || (self.recent.opened).contains_key(&Digest::of_bytes(parties.id.as_bytes()));
        let is_stored = || {
            self.fault.or_default(lists::has_named(
                self.store.latest(),
                self.index_key(),
                parties,
            ))
        };
        (is_pending() || is_stored()).then(|| self.stream(Subject::Session(protocol, parties)))
    }

    fn linked(&self, link: Digest, limit: usize) -> Vec<SessionKey> {
        let stored = retention::linked(self.store.latest(), self.index_key(), link, limit);
        let range = (link, StreamId([0; 32]))..=(link, StreamId([u8::MAX; 32]));
        let pending = self.recent.links.range(range).map(|((_, id), _)| *id);
        let all = BTreeSet::from_iter(pending.take(limit).chain(self.fault.or_default(stored)));
        all.into_iter().take(limit).collect()
    }

    fn alert(&self, entry: EntryIndex, finding: u16) -> AnyState {
        let alert = self
            .fault
            .or_default(self.find_alert(AlertId::new(entry, finding)));
        alert.map_or_else(AnyState::default, |alert| AnyState::new(alert.into()))
    }

    fn alerts_hashed(&self, hash: Digest) -> Vec<(EntryIndex, u16)> {
        let stored = self
            .fault
            .or_default(alerts::hashed(self.store.latest(), hash));
        let pending = (self.recent.alerts.iter())
            .filter_map(|(id, (_, it))| it.as_ref()?.hashes().any(|it| it == hash).then_some(*id));
        let ids = BTreeSet::from_iter(stored.into_iter().chain(pending));
        ids.iter().map(|id| (id.entry(), id.finding())).collect()
    }

    fn sessions_of(&self, party: &Did) -> Vec<StreamId> {
        self.fault.or_default(retention::sessions_of(
            self.store.latest(),
            self.index_key(),
            party,
        ))
    }

    fn has_session(&self, did: &Did) -> bool {
        let names = |it: &SessionFile| {
            let grantees = it.grants.iter().map(|grant| &grant.grantee);
            it.parties
                .parties()
                .chain(it.arbiter())
                .chain(grantees)
                .any(|named| named == did)
        };
        let mut pending = self.recent_states();
        pending.any(|(_, state)| matches!(state, State::Session(it) if names(it)))
            || self.fault.or_default(lists::has_session(
                self.store.latest(),
                self.index_key(),
                did,
            ))
    }

    fn has_agent(&self, organisation: &str) -> bool {
        let is_its_agent = |state: &State| match state {
            State::Agent(it) => it.enrolment.as_ref().is_some_and(|it| {
                it.role == Role::Agent && it.organisation.as_deref() == Some(organisation)
            }),
            _ => false,
        };
        let stored = lists::member_streams(self.store.latest(), self.index_key(), organisation);
        let mut stored = self.fault.or_default(stored).into_iter();
        stored.any(|id| is_its_agent(&State::of(self, id)))
            || self.recent_states().any(|(_, it)| is_its_agent(it))
    }

    fn relying_on(&self, subject: StreamId) -> Vec<StreamId> {
        let ends = self
            .fault
            .or_default(Link::Relying.ends(self.store.latest(), subject));
        ends.into_iter().map(StreamId).collect()
    }

    fn mentions(&self, subject: StreamId) -> Vec<EntryIndex> {
        let ends = self
            .fault
            .or_default(Link::Mentions.ends(self.store.latest(), subject));
        ends.into_iter()
            .map(|end| EntryIndex(u64::from_be_bytes(end)))
            .collect()
    }

    fn name_holders(&self, skeleton: &str) -> Vec<StreamId> {
        let stored = registry::name_holder(self.store.latest(), self.index_key(), skeleton);
        let pending = self.recent.names.get(skeleton).map(|(_, id)| *id);
        self.fault
            .or_default(stored)
            .into_iter()
            .chain(pending)
            .collect()
    }

    fn any_state(&self, id: StreamId) -> AnyState {
        self.state(id).unwrap_or_default().into()
    }
}

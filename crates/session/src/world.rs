//! All that the rules may look at: the state of each stream, as the entries so far have left it.

use std::sync::Arc;

use counterfoil_statement::{
    Did, Digest, EntryIndex, IndexKey, LedgerSecret, Protocol, SessionKey, SessionRef, StreamId,
    Subject,
};

use crate::{
    agent::{Agent, AgentStatus},
    config::LedgerConfig,
    judgement::{Erased, Unrecorded},
    stream_state::AnyState,
};

/// What a ruling in a session may rest on, and no party may know of another.
#[derive(Debug, Clone, Copy)]
pub enum PrivateFact<'a> {
    /// The signer is enrolled as an agent.
    MayOpenSessions,
    /// The signer is an officer of this party's organisation, and an authorisation that she carries has not been ended.
    IsOfficerOf(&'a Did),
    /// The author has put forward a higher version in another session.
    KnewHigherVersion,
}

/// The kinds of stream that belong to a session, and outlive its erasure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Beside {
    Holds,
    Outcomes,
}

/// A source that can fail remembers the failure, and its owner discards what was decided from it.
pub trait World {
    fn config(&self) -> &LedgerConfig;

    fn any_state(&self, stream: StreamId) -> AnyState;

    /// A verifier has none of the ledger's, so it must override the methods that use it.
    fn secret(&self) -> &LedgerSecret;

    /// For a verifier, what it takes the answer to be. `None` for a world that can look it up.
    fn on_trust(&self, _fact: PrivateFact<'_>) -> Option<bool> {
        None
    }

    /// The streams of one kind that a session has beside its own. No bundle needs to find them so.
    fn beside(&self, _session: SessionKey, _kind: Beside) -> Vec<StreamId> {
        Vec::new()
    }

    /// The key of a session, or `None` if it is sure not to exist. That spares the cost of its id.
    fn find_session(&self, protocol: Protocol, parties: &SessionRef) -> Option<SessionKey> {
        Some(self.stream(Subject::Session(protocol, parties)))
    }

    /// False for a verifier, whose bundle holds one session.
    fn holds_every_session(&self) -> bool {
        true
    }

    /// At most `limit` sessions whose deals have, or lately had, this among their
    /// [`links`](crate::Rules::links). A verifier knows of none.
    fn linked(&self, _link: Digest, _limit: usize) -> Vec<SessionKey> {
        Vec::new()
    }

    /// The alert that an entry's finding raised. Only the writer need know any, since no bundle holds
    /// an acknowledgement.
    fn alert(&self, _entry: EntryIndex, _finding: u16) -> AnyState {
        AnyState::default()
    }

    /// The entry and the finding of each alert with this hash, oldest first.
    fn alerts_hashed(&self, _hash: Digest) -> Vec<(EntryIndex, u16)> {
        Vec::new()
    }

    /// The registrations that may hold a name of this skeleton. Only the writer need know any.
    fn name_holders(&self, _skeleton: &str) -> Vec<StreamId> {
        Vec::new()
    }

    /// Whether a session has it as a party, its arbiter or a grantee. This and the next serve only to
    /// refuse a mistyped order, and no bundle holds such an order.
    fn has_session(&self, _did: &Did) -> bool {
        true
    }

    /// Whether any agent is enrolled under this name.
    fn has_agent(&self, _organisation: &str) -> bool {
        true
    }

    /// A party's sessions, erased ones too. This and the next two serve erasure, so only the writer has them.
    fn sessions_of(&self, _party: &Did) -> Vec<SessionKey> {
        Vec::new()
    }

    /// The sessions whose evidence needs this stream or document.
    fn relying_on(&self, _subject: StreamId) -> Vec<SessionKey> {
        Vec::new()
    }

    /// The entries of other streams that tell of this one.
    fn mentions(&self, _subject: StreamId) -> Vec<EntryIndex> {
        Vec::new()
    }

    /// A stream of format 1 goes on for as long as it has a state. The upgrade carries over all but
    /// those of sessions, their outcomes, and the erased.
    fn stream(&self, subject: Subject<'_>) -> StreamId {
        let config = self.config();
        // These leave a state behind, and go on in new streams all the same.
        let starts_anew = matches!(subject, Subject::Holds(..) | Subject::Claims);
        let goes_on = |id: &StreamId| {
            config.stream_key.is_none() || !starts_anew && !self.any_state(*id).is_empty()
        };
        let earlier = config.salt.map(|salt| salt.stream(subject));
        earlier
            .filter(goes_on)
            .unwrap_or_else(|| self.secret().stream(subject))
    }

    /// Each id that a subject can have, before the upgrade or after it.
    fn streams(&self, subject: Subject<'_>) -> Vec<StreamId> {
        let earlier = self.config().salt.map(|salt| salt.stream(subject));
        earlier
            .into_iter()
            .chain([self.secret().stream(subject)])
            .collect()
    }

    fn state_of(&self, subject: Subject<'_>) -> AnyState {
        self.any_state(self.stream(subject))
    }

    fn index_key(&self) -> IndexKey<'_> {
        self.secret().index_key(self.config().salt)
    }

    /// What names a deal in each session that holds it. `pair` is its parties, sorted.
    fn deal_hash(&self, identity: Digest, pair: &[&str]) -> Digest {
        let (config, deal) = (self.config(), ("deal", identity, pair));
        match config.salt.filter(|_| config.stream_key.is_none()) {
            Some(salt) => Digest(salt.blind(&deal)),
            None => self.index_key().lasting(&deal),
        }
    }

    /// All that the ledger knows of an agent. No ruling in a session may rest on it: see [`PrivateFact`].
    fn agent(&self, did: &Did) -> Option<Arc<Agent>> {
        self.state_of(Subject::Agent(did)).get()
    }

    /// Its keys and its status alone, which a verifier has too.
    fn standing(&self, did: &Did) -> Option<Arc<Agent>> {
        self.state_of(Subject::Standing(did)).get()
    }

    /// An erased agent is revoked, and an unknown DID is active.
    fn status(&self, did: &Did) -> AgentStatus {
        let state = self.state_of(Subject::Standing(did));
        match state.get::<Agent>() {
            Some(agent) => agent.status(),
            None if state.part::<Erased>().is_some() => AgentStatus::Revoked,
            None => AgentStatus::Active,
        }
    }

    /// A verifier has no erasure, and takes the cut-off's word for it.
    fn is_erased(&self, did: &Did) -> bool {
        self.check_open(self.stream(Subject::Standing(did)))
            .is_err()
    }

    /// Fails if the stream has been erased.
    fn check_open(&self, stream: StreamId) -> Result<(), Unrecorded> {
        let erased = self.any_state(stream).part::<Erased>().copied();
        erased.map_or(Ok(()), |of| Err(Unrecorded::Erased(of)))
    }
}

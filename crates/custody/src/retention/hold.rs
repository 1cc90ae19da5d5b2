//! Legal holds. Each signer's have a stream of their own beside the session, so that neither a
//! bundle nor the other side's receipts show them, and so that an erasure leaves on record who released them.

use std::sync::Arc;

use counterfoil_session::{
    AnyState, Beside, Judged, Judgement, Moment, Recorded, Role, StreamState, Unrecorded, World,
    access, check_repeat, refuse,
};
use counterfoil_statement::{
    Did, Digest, EntryIndex, Finding, SessionKey, Statement, StreamId, Subject,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    retention::checks::{acting_in, check_ground, no_such_session},
    state::file::Sessions,
};

/// The holds that may be in force on one session, for each party and for the operator.
const HOLDS: usize = 32;

/// The operator, or an officer of a party's organisation, forbids the erasure of a session.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PlaceHold {
    pub session: SessionKey,
    /// Why. It outlives the session, so give a reference and no terms.
    pub ground: String,
}

/// Ends one hold. An officer ends only those of its organisation.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReleaseHold {
    pub session: SessionKey,
    /// The hash of the `hold` message. Name the hold if there are several, or for the operator to
    /// end an officer's.
    pub hold_hash: Option<Digest>,
    /// Who placed it, where several have placed the same message.
    pub placed_by: Option<Did>,
    /// The entry that placed it. After a succession that may be another's, so prefer `hold_hash`.
    pub hold: Option<EntryIndex>,
    pub ground: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Hold {
    pub placed: Moment,
    /// Of the message that placed it.
    pub hash: Digest,
    pub signer: Did,
    /// The party whose organisation holds, or `None` for the operator.
    pub party: Option<Did>,
    pub ground: String,
}

/// Whether an officer and the party that it held for are now of different organisations. The hold
/// stays in force, and is then the operator's alone to see and to release.
pub fn have_parted(world: &dyn World, officer: &Did, party: &Did) -> bool {
    let own = access::organisation(world, officer);
    own.is_some() && own != access::organisation(world, party)
}

impl Hold {
    /// The party through which an organisation has it.
    pub(crate) fn holder(&self, world: &dyn World) -> Option<&Did> {
        let party = self.party.as_ref();
        party.filter(|party| !have_parted(world, &self.signer, party))
    }
}

/// The state of a stream of holds. In format 1, all signers shared a session's.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Holds {
    pub session: SessionKey,
    /// Oldest first.
    pub in_force: Vec<Hold>,
    /// The last entry, if it was a release, to tell a repeat.
    released: Option<(Digest, EntryIndex)>,
    /// The last release, also if a hold has followed it.
    last_release: Option<EntryIndex>,
}

impl StreamState for Holds {}

impl Holds {
    fn of(world: &dyn World, session: SessionKey) -> Vec<(StreamId, Arc<Self>)> {
        let streams = world.beside(session, Beside::Holds).into_iter();
        streams
            .filter_map(|id| Some((id, world.any_state(id).get()?)))
            .collect()
    }

    /// All on a session, whoever placed them, oldest first and each with its stream.
    pub fn in_force(world: &dyn World, session: SessionKey) -> Vec<(StreamId, Hold)> {
        Self::in_force_of(&Self::of(world, session))
    }

    pub(crate) fn last_release(world: &dyn World, session: SessionKey) -> Option<EntryIndex> {
        Self::of(world, session)
            .iter()
            .filter_map(|(_, it)| it.last_release)
            .max()
    }

    fn in_force_of(streams: &[(StreamId, Arc<Self>)]) -> Vec<(StreamId, Hold)> {
        let mut all = Vec::new();
        for (id, holds) in streams {
            all.extend(holds.in_force.iter().map(|it| (*id, it.clone())));
        }
        all.sort_unstable_by_key(|(_, it)| it.placed.entry);
        all
    }

    /// Takes out those that `signer` placed.
    pub fn split_off(&mut self, signer: &Did) -> Self {
        let in_force = self
            .in_force
            .extract_if(.., |it| it.signer == *signer)
            .collect();
        Self {
            session: self.session,
            in_force,
            released: None,
            last_release: None,
        }
    }

    fn changing(state: &mut AnyState, session: SessionKey) -> Result<&mut Self, String> {
        state.change(|| {
            Some(Self {
                session,
                in_force: Vec::new(),
                released: None,
                last_release: None,
            })
        })
    }
}

/// For whom `signer` may hold the session: parties, or `None` as the operator.
pub(crate) fn holders(
    world: &dyn World,
    key: SessionKey,
    signer: &Did,
) -> Result<Vec<Option<Did>>, Finding> {
    if *signer == world.config().operator {
        world.session(key).ok_or_else(no_such_session)?;
        return Ok(vec![None]);
    }
    if access::role(world, signer) != Some(Role::Officer) {
        let detail = "Only the operator or an officer may place or release a hold.";
        return refuse("NOT_AUTHORISED", detail);
    }
    let (session, sides) = acting_in(world, key, signer)?;
    let parties = sides.into_iter().map(|side| session.party(side).cloned());
    Ok(parties.collect())
}

impl PlaceHold {
    pub fn judge(&self, world: &dyn World, signer: &Did) -> Judged {
        check_ground(&self.ground)?;
        let party = holders(world, self.session, signer)?.remove(0);
        let holds = Holds::in_force(world, self.session);
        let all = holds.iter().map(|(_, it)| it);
        let own = Vec::from_iter(all.filter(|it| it.party == party));
        let is_same = |it: &Hold| it.signer == *signer && it.ground == self.ground;
        if let Some(same) = own.iter().find(|it| is_same(it)) {
            return Err(Unrecorded::Repeat(same.placed.entry).into());
        }
        if own.len() >= HOLDS {
            let detail = format!("One holder has at most {HOLDS} holds on a session.");
            return refuse("TOO_MANY_HOLDS", detail);
        }
        let stream = world.stream(Subject::Holds(self.session, signer));
        Ok(Judgement::accept(stream).on_behalf(party, signer))
    }

    pub fn apply(&self, state: &mut AnyState, recorded: Recorded<'_>) -> Result<(), String> {
        let entry = recorded.entry;
        let holds = Holds::changing(state, self.session)?;
        holds.released = None;
        holds.in_force.push(Hold {
            placed: entry.into(),
            hash: recorded.statement.message_digest(),
            signer: entry.ruling.signer.clone(),
            party: entry.ruling.author.clone(),
            ground: self.ground.clone(),
        });
        Ok(())
    }
}

impl ReleaseHold {
    fn fits(&self, hold: &Hold) -> bool {
        self.hold_hash.is_none_or(|it| it == hold.hash)
            && self.hold.is_none_or(|it| it == hold.placed.entry)
            && self.placed_by.as_ref().is_none_or(|it| *it == hold.signer)
    }

    pub fn judge(&self, world: &dyn World, statement: &Statement) -> Judged {
        let streams = Holds::of(world, self.session);
        let last = streams.iter().filter_map(|(_, it)| it.released);
        check_repeat(statement.signed_message_digest(), last)?;
        self.ground.as_deref().map_or(Ok(()), check_ground)?;
        let holders = holders(world, self.session, statement.signer())?;
        let in_force = Holds::in_force_of(&streams);
        let is_named = self.hold_hash.is_some() || self.hold.is_some();
        let has_parted = |hold: &Hold| hold.party.is_some() && hold.holder(world).is_none();
        let is_own = |hold: &Hold| holders.contains(&hold.party) && !has_parted(hold);
        let is_meant = |(_, hold): &&(StreamId, Hold)| {
            self.fits(hold) && (is_own(hold) || is_named && holders == [None])
        };
        match Vec::from_iter(in_force.iter().filter(is_meant))[..] {
            [(stream, hold)] => Ok(Judgement {
                refers: Some(hold.placed.entry),
                ..Judgement::accept(*stream)
            }),
            [] => refuse(
                "HOLD_NOT_FOUND",
                "The signer has no such hold on the session.",
            ),
            ref several => refuse(
                "HOLD_AMBIGUOUS",
                format!(
                    "The signer has {} holds on the session. Name one by its entry.",
                    several.len()
                ),
            ),
        }
    }

    pub fn apply(&self, state: &mut AnyState, recorded: Recorded<'_>) -> Result<(), String> {
        let holds = Holds::changing(state, self.session)?;
        let ended = recorded.entry.ruling.refers;
        holds.in_force.retain(|it| Some(it.placed.entry) != ended);
        holds.released = Some(recorded.said_by_signer());
        holds.last_release = Some(recorded.entry.index);
        Ok(())
    }
}

//! How much of each kind of work one caller may have under way, and all callers together.
//! Past that the answer is at once, so no queue behind a permit can grow without bound.
//!
//! Nobody can shut another out. The operator has room of its own. When a common room is full, there
//! is a reserve, of which each organisation gets only a little, however many keys it has.

use std::{
    collections::HashMap,
    hash::Hash,
    mem::discriminant,
    sync::{Arc, Weak},
};

use actix_web::http::StatusCode;
use counterfoil_custody::Sessions;
use counterfoil_ledger::{Ledger, View};
use counterfoil_session::{Side, World, access::Share};
use counterfoil_statement::Did;
use parking_lot::Mutex;

use crate::problem::Failure;

pub(crate) struct Limits {
    what: &'static str,
    /// The problem's code for a caller that is at its own limit.
    code: &'static str,
    each: usize,
    enrolled: usize,
    /// Anyone can make a did:key, so callers that are not enrolled cannot take the others' room.
    guests: usize,
}

/// A read may take a thread, and a page in memory.
pub(crate) const READS: Limits = Limits {
    what: "requests under way",
    code: "RATE_LIMITED",
    each: 64,
    enrolled: 512,
    guests: 128,
};

/// One that is too large to be checked on its connection's thread waits for a core.
pub(crate) const STATEMENTS: Limits = Limits {
    what: "large statements under way",
    code: "RATE_LIMITED",
    each: 64,
    enrolled: 256,
    guests: 64,
};

/// A batch is up to 16 MiB.
pub(crate) const BATCHES: Limits = Limits {
    what: "batches under way",
    code: "RATE_LIMITED",
    each: 4,
    enrolled: 16,
    guests: 8,
};

/// A bundle has a whole session in memory. Two are worked on at once, and the rest wait in turn.
pub(crate) const BUNDLES: Limits = Limits {
    what: "bundles and audit logs under way",
    code: "RATE_LIMITED",
    each: 4,
    enrolled: 32,
    guests: 8,
};

/// An export takes all cores for as long as its reader keeps up.
pub(crate) const EXPORTS: Limits = Limits {
    what: "exports under way",
    code: "RATE_LIMITED",
    each: 2,
    enrolled: 6,
    guests: 2,
};

/// A stream takes a connection for up to an hour.
pub(crate) const STREAMS: Limits = Limits {
    what: "open event streams",
    code: "TOO_MANY_STREAMS",
    each: 16,
    enrolled: 256,
    guests: 64,
};

#[derive(Clone)]
pub(crate) struct Holder {
    /// `None` if the request has proven nobody's signature.
    pub did: Option<Did>,
    pub share: Share,
}

impl Holder {
    pub const UNKNOWN: Self = Self {
        did: None,
        share: Share::Guests,
    };

    pub fn of(world: &dyn World, did: &Did) -> Self {
        Self {
            did: Some(did.clone()),
            share: Share::of(world, did),
        }
    }

    pub fn is_enrolled(&self) -> bool {
        self.share != Share::Guests
    }

    /// Its part of the reserve. A party that is not enrolled has one with the other guests of whoever
    /// first dealt with it and has spoken in that session. A stranger has none.
    fn reserve(&self, view: &View) -> Option<Room> {
        if self.is_enrolled() {
            return Some(Room::Reserve(self.share.clone()));
        }
        let key = view.first_session(self.did.as_ref()?).ok()??;
        let host = view.consult(|world| {
            let session = world.session(key)?;
            let heard = Side::those(|side| session.has_deposited(side));
            let mut shares = heard.filter_map(|side| Some(Share::of(world, session.party(side)?)));
            shares.find(|it| *it != Share::Guests)
        });
        host.ok()?.map(Room::GuestsReserve)
    }
}

/// Where a permit comes from.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Room {
    Operator,
    Enrolled,
    Guests,
    Reserve(Share),
    GuestsReserve(Share),
}

pub(crate) struct Permits {
    limits: Limits,
    /// A permit must not keep it from closing.
    ledger: Weak<Ledger>,
    taken: Mutex<Taken>,
}

#[derive(Default)]
struct Taken {
    rooms: Counts<Room>,
    callers: Counts<Option<Did>>,
}

#[derive(smart_default::SmartDefault)]
struct Counts<K>(#[default(HashMap::new())] HashMap<K, usize>);

impl<K: Clone + Eq + Hash> Counts<K> {
    fn of(&self, key: &K) -> usize {
        self.0.get(key).copied().unwrap_or(0)
    }

    fn raise(&mut self, key: &K) {
        *self.0.entry(key.clone()).or_default() += 1;
    }

    fn lower(&mut self, key: &K) {
        match self.0.get_mut(key) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(self.0.remove(key)),
        }
    }
}

/// It is given back when this is dropped.
pub(crate) struct Permit {
    of: Arc<Permits>,
    room: Room,
    pub holder: Holder,
}

impl Permits {
    pub fn new(limits: Limits, ledger: Weak<Ledger>) -> Arc<Self> {
        Arc::new(Self {
            limits,
            ledger,
            taken: Mutex::default(),
        })
    }

    pub fn take(self: &Arc<Self>, holder: &Holder) -> Result<Permit, Failure> {
        let Limits {
            what,
            enrolled,
            guests,
            ..
        } = self.limits;
        let (common, limit, whose) = match holder.share {
            Share::Operator => (Room::Operator, usize::MAX, "operators"),
            Share::Guests => (Room::Guests, guests, "callers that are not enrolled"),
            _ => (Room::Enrolled, enrolled, "enrolled callers"),
        };
        if let Some(permit) = self.take_from(common, limit, holder)? {
            return Ok(permit);
        }
        let full = || Failure::overloaded(format!("the limit is {limit} {what} for all {whose}"));
        let reserve = self
            .ledger
            .upgrade()
            .and_then(|it| holder.reserve(&it.recent_view()));
        let permit = self.take_from(reserve.ok_or_else(full)?, self.limits.each / 2, holder)?;
        permit.ok_or_else(full)
    }

    /// `None` if the room has given out `limit` already.
    fn take_from(
        self: &Arc<Self>,
        room: Room,
        limit: usize,
        holder: &Holder,
    ) -> Result<Option<Permit>, Failure> {
        let Limits {
            what,
            each,
            enrolled,
            ..
        } = self.limits;
        let mut taken = self.taken.lock();
        if holder.did.is_some() && taken.callers.of(&holder.did) >= each {
            let detail = format!("the limit is {each} {what} for one caller");
            return Err(Failure::new(
                StatusCode::TOO_MANY_REQUESTS,
                self.limits.code,
                detail,
            ));
        }
        let is_reserve = matches!(room, Room::Reserve(_) | Room::GuestsReserve(_));
        // The guests' reserves are capped apart, or free keys could use up the organisations'.
        let is_alike = |other: &Room| discriminant(other) == discriminant(&room);
        let reserved = taken.rooms.0.iter().filter(|(room, _)| is_alike(room));
        if taken.rooms.of(&room) >= limit
            || is_reserve && reserved.map(|(_, count)| count).sum::<usize>() >= enrolled / 2
        {
            return Ok(None);
        }
        taken.rooms.raise(&room);
        taken.callers.raise(&holder.did);
        Ok(Some(Permit {
            of: self.clone(),
            room,
            holder: holder.clone(),
        }))
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut taken = self.of.taken.lock();
        taken.rooms.lower(&self.room);
        taken.callers.lower(&self.holder.did);
    }
}

#[cfg(test)]
mod tests {
    use counterfoil_statement::Signer;

    use super::*;

    #[test]
    fn no_party_can_take_the_permits_of_the_rest_with_any_number_of_keys() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().join("data");
        counterfoil_ledger::init(&folder, "ledger.example").unwrap();
        let ledger = Arc::new(Ledger::open(&folder).unwrap());
        for limits in [READS, STATEMENTS, BATCHES, BUNDLES, EXPORTS, STREAMS] {
            let Limits {
                each,
                enrolled,
                guests,
                ..
            } = limits;
            let permits = Permits::new(limits, Arc::downgrade(&ledger));
            let holder = |seed, share: &Share| Holder {
                did: Some(Signer::from_seed([seed; 32]).did().clone()),
                share: share.clone(),
            };
            let all =
                |holder: Holder| Vec::from_iter(std::iter::from_fn(|| permits.take(&holder).ok()));
            let refusal = |holder: Holder| permits.take(&holder).err().map(|it| it.status.as_u16());
            let [noisy, quiet] = ["Noisy", "Quiet"].map(|name| Share::Organisation(name.into()));

            let agents = Vec::from_iter((0..20).flat_map(|seed| all(holder(seed, &noisy))));
            let keys = Vec::from_iter((20..40).flat_map(|seed| all(holder(seed, &Share::Guests))));
            assert_eq!((agents.len(), keys.len()), (enrolled + each / 2, guests));
            assert_eq!(refusal(holder(0, &noisy)), Some(429));
            assert_eq!(refusal(holder(40, &noisy)), Some(503));
            assert_eq!(refusal(Holder::UNKNOWN), Some(503));
            let others = [all(holder(41, &Share::Operator)), all(holder(42, &quiet))];
            assert_eq!(others.each_ref().map(Vec::len), [each, each / 2]);

            drop((agents, keys, others));
            let taken = permits.taken.lock();
            assert!(taken.rooms.0.is_empty() && taken.callers.0.is_empty());
        }
    }
}

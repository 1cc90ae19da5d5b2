//! How much of each kind of work one caller may have under way, and all callers together.
//! Past that the answer is at once, so no queue behind a permit can grow without bound.

use std::{collections::HashMap, sync::Arc};

use actix_web::http::StatusCode;
use counterfoil_session::{World, access};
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

/// A batch is up to 16 MiB, and several times that once parsed.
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
    pub is_enrolled: bool,
}

impl Holder {
    pub const UNKNOWN: Self = Self {
        did: None,
        is_enrolled: false,
    };

    pub fn of(world: &dyn World, did: &Did) -> Self {
        Self {
            did: Some(did.clone()),
            is_enrolled: access::role(world, did).is_some() || *did == world.config().operator,
        }
    }
}

pub(crate) struct Permits {
    limits: Limits,
    taken: Mutex<Taken>,
}

#[derive(Default)]
struct Taken {
    /// By guests, and by enrolled callers.
    shared: [usize; 2],
    callers: HashMap<Did, usize>,
}

/// It is given back when this is dropped.
pub(crate) struct Permit(Arc<Permits>, Holder);

impl Permits {
    pub fn new(limits: Limits) -> Arc<Self> {
        let taken = Mutex::default();
        Arc::new(Self { limits, taken })
    }

    pub fn take(self: &Arc<Self>, holder: &Holder) -> Result<Permit, Failure> {
        let Limits { what, each, .. } = self.limits;
        let mut taken = self.taken.lock();
        if holder.did.as_ref().and_then(|did| taken.callers.get(did)) >= Some(&each) {
            let detail = format!("the limit is {each} {what} for one caller");
            let status = StatusCode::TOO_MANY_REQUESTS;
            return Err(Failure::new(status, self.limits.code, detail));
        }
        let (limit, whose) = match holder.is_enrolled {
            true => (self.limits.enrolled, "enrolled callers"),
            false => (self.limits.guests, "callers that are not enrolled"),
        };
        let shared = &mut taken.shared[usize::from(holder.is_enrolled)];
        if *shared >= limit {
            let detail = format!("the limit is {limit} {what} for all {whose}");
            return Err(Failure::overloaded(detail));
        }
        *shared += 1;
        if let Some(did) = &holder.did {
            *taken.callers.entry(did.clone()).or_default() += 1;
        }
        Ok(Permit(self.clone(), holder.clone()))
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let (mut taken, holder) = (self.0.taken.lock(), &self.1);
        taken.shared[usize::from(holder.is_enrolled)] -= 1;
        let Some(did) = &holder.did else { return };
        match taken.callers.get_mut(did) {
            Some(own @ 2..) => *own -= 1,
            _ => drop(taken.callers.remove(did)),
        }
    }
}

#[cfg(test)]
mod tests {
    use counterfoil_statement::Signer;

    use super::*;

    #[test]
    fn neither_one_caller_nor_all_guests_can_take_the_permits_of_the_rest() {
        let permits = Permits::new(BATCHES);
        let holder = |seed, is_enrolled| Holder {
            did: Some(Signer::from_seed([seed; 32]).did().clone()),
            is_enrolled,
        };
        let all =
            |holder: &Holder| Vec::from_iter(std::iter::from_fn(|| permits.take(holder).ok()));
        let refusal = |holder: &Holder| permits.take(holder).err().map(|it| it.status.as_u16());

        let (noisy, unknown) = (all(&holder(0, true)), all(&Holder::UNKNOWN));
        assert_eq!((noisy.len(), unknown.len()), (4, 8));
        assert_eq!(refusal(&holder(0, true)), Some(429));
        assert_eq!(refusal(&holder(1, false)), Some(503));
        let others = [1, 2, 3, 4].map(|seed| all(&holder(seed, true)));
        assert_eq!(others.each_ref().map(Vec::len), [4, 4, 4, 0]);

        drop((noisy, unknown, others));
        let taken = permits.taken.lock();
        assert_eq!((taken.shared, taken.callers.len()), ([0, 0], 0));
    }
}

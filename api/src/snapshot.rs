//! The store as the writers of bundles, exports and A2CN's documents read it.

use std::{io, sync::Arc};

use counterfoil_custody::{Reader, Sessions};
use counterfoil_evidence::{Log, Logged};
use counterfoil_ledger::{ErasedEntry, Remains, View};
use counterfoil_rules::{State, profile};
use counterfoil_session::{
    Role, Seat, Stated, World,
    access::{self, Reach},
};
use counterfoil_statement::{
    Did, EntryIndex, LedgerSecret, Protocol, SessionKey, SessionRef, StreamId,
};
use counterfoil_tlog::{Hash, prove_multi};
use itertools::Itertools;

use crate::turns::Turn;

/// Entries that are read from the store together: a few MiB at most.
const READ_AT_ONCE: usize = 16;

/// The log as it was when a request began. A later erasure waits with its purge until this is dropped.
pub(crate) struct Snapshot {
    entries: View,
    /// With the size to prove against. Witnesses may have cosigned a later tree than the request's.
    tree: (View, u64),
    turn: Option<Arc<Turn>>,
    /// The statements that are kept from it are left out.
    reader: Option<Reader>,
}

impl Snapshot {
    /// For work that runs in `turn`. Each read lets others have it. Only the ledger's own work has no `reader`.
    pub fn in_turn(view: &View, turn: &Arc<Turn>, reader: Option<Reader>) -> Arc<dyn Log> {
        let (entries, tree) = (view.uncached(), (view.uncached(), view.head().size));
        Arc::new(Self {
            entries,
            tree,
            turn: Some(turn.clone()),
            reader,
        })
    }

    /// For an export, which is proven in the first `size` entries of `tree`.
    pub fn proven_in(view: &View, tree: &View, size: u64, reader: Reader) -> Arc<dyn Log> {
        let (entries, tree) = (view.uncached(), (tree.uncached(), size));
        Arc::new(Self {
            entries,
            tree,
            turn: None,
            reader: Some(reader),
        })
    }

    fn disclose(&self, mut logged: Logged) -> io::Result<Logged> {
        let has_secrets =
            profile(logged.ruling.protocol).is_some_and(|it| it.confidential.is_some());
        if has_secrets
            && let Some((reader, statement)) = self.reader.as_ref().zip(logged.statement())
        {
            let is_denied = |world: &dyn World| {
                let session = world.session(logged.leaf.stream);
                session.is_some_and(|it| reader.is_denied(world, &it, (&logged.entry, statement)))
            };
            if self.entries.consult(is_denied).map_err(io::Error::other)? {
                logged.parsed = None;
            }
        }
        Ok(logged)
    }
}

/// `None` if the entry's ruling is erased too.
fn logged(remains: Remains) -> Option<Logged> {
    match remains {
        Remains::Whole(whole) => Some(Logged::new(whole.0, whole.1)),
        Remains::Erased(ErasedEntry { kept, .. }) => Some(Logged {
            entry: *kept?,
            parsed: None,
        }),
    }
}

/// A reader may know the enrolment of those whose affairs it reads, of an arbiter, and of its own
/// organisation's officers and auditors. It never learns another party's.
fn seat_within(world: &dyn World, reach: &Reach, did: &Did) -> Option<Seat> {
    let enrolment = world.agent(did)?.enrolment.clone()?;
    let is_known = match (enrolment.role, reach) {
        (Role::Arbiter, _) => true,
        (Role::Officer | Role::Auditor, Reach::Own(own)) => {
            access::organisation(world, own) == enrolment.organisation
        }
        _ => reach.covers(world, did),
    };
    is_known.then_some(Seat {
        role: enrolment.role,
        organisation: enrolment.organisation,
        name: enrolment.name,
    })
}

impl Log for Snapshot {
    fn secret(&self) -> &LedgerSecret {
        self.entries.secret()
    }

    fn chain(&self, stream: StreamId) -> io::Result<Vec<EntryIndex>> {
        self.entries.chain(stream, 0).map_err(io::Error::other)
    }

    fn entries<'a>(
        &'a self,
        indices: &'a [EntryIndex],
    ) -> Box<dyn Iterator<Item = io::Result<Logged>> + 'a> {
        let read = indices.chunks(READ_AT_ONCE).map(|indices| {
            self.turn.iter().for_each(|turn| turn.aside(|| ()));
            self.entries.remains_of(indices)
        });
        let remains = read
            .flatten_ok()
            .map(|it| it.flatten().map_err(io::Error::other));
        Box::new(remains.filter_map_ok(logged).map(|it| self.disclose(it?)))
    }

    fn session(&self, key: SessionKey) -> io::Result<(Protocol, SessionRef)> {
        let stream = self.entries.stream(key).map_err(io::Error::other)?;
        match stream.map(|it| it.state) {
            Some(State::Session(session)) => Ok((session.protocol(), session.parties.clone())),
            _ => Err(io::Error::other(format!("{key} is no session"))),
        }
    }

    fn introduced(&self, key: SessionKey) -> io::Result<[Option<Stated>; 2]> {
        let names = |world: &dyn World| {
            let session = self.reader.as_ref()?.share_of(world, world.session(key)?);
            Some(session.deal.describe(&session).names)
        };
        let names = self.entries.consult(names).map_err(io::Error::other)?;
        Ok(names.unwrap_or_default())
    }

    fn seat(&self, did: &Did) -> Option<Seat> {
        let reach = &self.reader.as_ref()?.reach;
        // The evidence is whole without a name.
        let unnamed = |error: &_| tracing::error!(%error, "a name is left out of evidence");
        let seat = self.entries.consult(|world| seat_within(world, reach, did));
        seat.inspect_err(unnamed).ok()?
    }

    fn prove(&self, indices: &[u64]) -> io::Result<Vec<Hash>> {
        prove_multi(&self.tree.0, indices, self.tree.1).map_err(io::Error::other)
    }
}

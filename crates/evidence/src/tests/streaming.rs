//! Evidence is written as its entries are read, and they are read more than once.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use counterfoil_statement::{EntryIndex, LedgerSecret, Protocol, SessionKey, SessionRef, StreamId};
use counterfoil_tlog::Hash;
use serde_json::json;

use super::{
    Story, assert_refused,
    custodian::Custodian,
    exports::{plan, request},
    verified,
};
use crate::{Draft, Log, Logged};

/// It fails to read one entry, after this many.
struct Flaky(Custodian, AtomicUsize);

impl Log for Flaky {
    fn introduced(&self, key: SessionKey) -> io::Result<[Option<counterfoil_session::Stated>; 2]> {
        self.0.introduced(key)
    }

    fn seat(&self, did: &counterfoil_statement::Did) -> Option<counterfoil_session::Seat> {
        self.0.seat(did)
    }

    fn secret(&self) -> &LedgerSecret {
        self.0.secret()
    }

    fn chain(&self, stream: StreamId) -> io::Result<Vec<EntryIndex>> {
        self.0.chain(stream)
    }

    fn entries<'a>(
        &'a self,
        indices: &'a [EntryIndex],
    ) -> Box<dyn Iterator<Item = io::Result<Logged>> + 'a> {
        Box::new(
            self.0
                .entries(indices)
                .map(|read| match self.1.fetch_sub(1, Relaxed) {
                    0 => Err(io::Error::other("a bad sector")),
                    _ => read,
                }),
        )
    }

    fn session(&self, key: SessionKey) -> io::Result<(Protocol, SessionRef)> {
        self.0.session(key)
    }

    fn prove(&self, indices: &[u64]) -> io::Result<Vec<Hash>> {
        self.0.prove(indices)
    }
}

#[test]
fn whichever_read_fails_the_writer_fails_and_leaves_no_zip() {
    let mut story = Story::agreed();
    story.buyer_says(|_| json!({"type": "complaint", "ground": "quality", "text": "It is down."}));
    let (key, buyer, mut log) = (story.key(), story.buyer.did().clone(), story.log);
    let cut_off = log.state(&log.cut_off(key));
    let asked = log.state(&request(&buyer, true));
    let bundle = |flaky: &Arc<dyn Log>, zip: &mut Vec<u8>| {
        let draft = Draft::new(flaky, log.ending_at(&cut_off)).map_err(io::Error::other)?;
        draft.write(log.anchor(&draft.indices()), |_| None, &log.ledger, zip)
    };
    let export = |flaky: &Arc<dyn Log>, zip: &mut Vec<u8>| {
        plan(log.ending_at(&asked), &buyer, &[key]).write(flaky, log.anchor(&[0]), &log.ledger, zip)
    };
    for write in [&bundle as &dyn Fn(&_, &mut _) -> _, &export] {
        for reads in 0.. {
            let (flaky, mut zip) = (Arc::new(Flaky(log.clone(), reads.into())), Vec::new());
            let Err(cause) = write(&(flaky.clone() as _), &mut zip) else {
                assert!(flaky.1.load(Relaxed) == 0 && reads > 2 * log.entries.len());
                verified(&zip, &log.trust());
                break;
            };
            assert!(cause.to_string().contains("a bad sector"), "{cause}");
            assert!(zip::ZipArchive::new(io::Cursor::new(&zip)).is_err());
            assert_refused(&zip, &log.trust(), "");
        }
    }
}

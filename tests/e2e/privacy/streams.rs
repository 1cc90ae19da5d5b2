//! The streams that a spy must not find in the public tiles, and each way in which it might.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use counterfoil_statement::{Leaf, LedgerSecret, Signer, StreamId, StreamSalt, Subject};
use counterfoil_tlog::decode_entries;

use super::{haul::leaf_tiles, planted::Spy, sieve::Sieved, story::Story};

pub struct Streams<'a> {
    story: &'a Story,
    secret: Arc<LedgerSecret>,
    /// The stream of each entry, from the tiles.
    pub log: Vec<StreamId>,
}

/// Each has its subject.
pub type Private<'a> = BTreeMap<StreamId, Subject<'a>>;

impl<'a> Streams<'a> {
    pub async fn of(story: &'a Story) -> Self {
        let (ledger, mut log) = (&story.ledger, Vec::new());
        for path in leaf_tiles(ledger.size().await) {
            let tile = ledger.get(&path, None).await.body;
            let leaves = decode_entries(&tile).unwrap();
            log.extend(leaves.iter().map(|it| Leaf::decode(it).unwrap().stream));
        }
        let key = serde_json::from_str(&ledger.desk.read("data/ledger.jwk")).unwrap();
        let secret = LedgerSecret::of(&Signer::from_jwk(&key).unwrap());
        Self { story, secret, log }
    }

    /// Every subject of the story, and whether `spy` may read its stream.
    fn subjects(&self, spy: &Spy) -> Vec<(Subject<'a>, bool)> {
        let planted = &self.story.planted;
        // All parties share the stream of erasures, and each is shown its own.
        let mut all = vec![
            (Subject::Claims, false),
            (Subject::Clock, false),
            (Subject::Erasures, true),
        ];
        let parties = planted.sessions.iter().flat_map(|it| it.1.parties());
        let signers = planted.receipts.iter().map(|it| &it.0);
        let spies = planted
            .spies
            .iter()
            .flat_map(|it| &it.keys)
            .map(Signer::did);
        for did in BTreeSet::from_iter(parties.chain(signers).chain(spies)) {
            let is_open = |it| spy.is(did) || matches!(it, Subject::Standing(_));
            all.extend(Subject::all_of(did).map(|it| (it, is_open(it))));
        }
        for (protocol, parties, _) in &planted.sessions {
            let is_own = parties.parties().any(|did| spy.is(did));
            all.extend(
                [Subject::Session, Subject::Outcomes].map(|it| (it(*protocol, parties), is_own)),
            );
        }
        let holds = planted.holds.iter();
        all.extend(holds.map(|(key, by)| (Subject::Holds(*key, by), spy.is(by))));
        let names = planted.organisations.iter();
        all.extend(names.map(|it| {
            (
                Subject::Exports("organisation", it),
                *it == spy.organisation,
            )
        }));
        all
    }

    /// Each stream that has had an entry since the upgrade, and that `spy` may not read.
    pub fn private(&self, spy: &Spy) -> Private<'a> {
        let (salt, since) = self.story.planted.upgraded.unzip();
        let mut left = BTreeSet::from_iter(&self.log[since.unwrap_or(0) as usize..]);
        left.remove(&self.log[0]);
        let mut private = Private::new();
        for (subject, is_open) in self.subjects(spy) {
            if let (Some(salt), Subject::Session(..) | Subject::Outcomes(..) | Subject::Erasures) =
                (salt, subject)
            {
                left.remove(&salt.stream(subject));
            }
            let id = self.secret.stream(subject);
            if left.remove(&id) && !is_open {
                private.insert(id, subject);
            }
        }
        assert!(
            left.is_empty(),
            "these go on under the old salt, or are of no known subject: {left:?}"
        );
        private
    }

    /// Each way in which `sieved` gives away one of `private`: the way, the subject and the place.
    pub fn found(&self, private: &Private<'a>, sieved: &Sieved) -> Vec<(Way, Subject<'a>, String)> {
        let (mut found, key) = (Vec::new(), self.secret.stream_key());
        let old = self
            .story
            .planted
            .upgraded
            .map(|(salt, _)| (salt.0, "an old bundle".into()));
        let salts = || {
            sieved
                .values
                .iter()
                .chain(old.iter().map(|(salt, place)| (salt, place)))
        };
        for (&id, &subject) in private {
            let mut note = |way, place: Option<&String>| {
                found.extend(place.map(|it| (way, subject, it.clone())))
            };
            note(
                Way::Shown,
                sieved
                    .values
                    .get(&id.0)
                    .or_else(|| sieved.find(&format!("{id:.12}"))),
            );

            let mut salted = salts().filter(|(salt, _)| StreamSalt(**salt).stream(subject) == id);
            note(Way::Salted, salted.next().map(|it| it.1));

            let input = subject.input();
            let proves = |proof| {
                key.check(&input, proof)
                    .is_some_and(|seed| seed.stream(subject) == id)
            };
            note(
                Way::Proved,
                sieved
                    .proofs
                    .iter()
                    .find(|it| proves(&it.0))
                    .map(|it| &it.1),
            );

            // These grow only as the agent's standing or its public record changes.
            if !matches!(subject, Subject::Agent(_) | Subject::Registration(_)) {
                let mut told = sieved.indices.iter();
                note(
                    Way::PointedAt,
                    told.find(|(at, _)| self.log.get(**at as usize) == Some(&id))
                        .map(|it| it.1),
                );
            }
        }
        found
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Way {
    /// Its id is there.
    Shown,
    /// Its id is the HMAC of its subject, as in format 1, under some value that is there.
    Salted,
    /// Its id follows from a proof that is there.
    Proved,
    /// The index of one of its entries is there.
    PointedAt,
}

//! What only the ledger can compute: the ids of streams, and the keyed hashes of its indexes.
//!
//! Each key is drawn from the ledger's signing key by HKDF. So every node, backup and successor of
//! a ledger has the same ones, and there is no further file to lose.

use std::{
    cell::Cell,
    fmt,
    sync::{Arc, LazyLock},
};

use hkdf::Hkdf;
use quick_cache::sync::Cache;
use serde::Serialize;
use sha2::Sha256;

use crate::{
    Did, Digest, Signer, StreamId, StreamKey, StreamProof, StreamSalt, StreamSeed, Subject, codec,
    stream::Keyed, stream_key::StreamProver,
};

/// Room for the sessions under way and their agents, in about 45 MiB.
const CACHED_SEEDS: usize = 131_072;

thread_local! {
    static EVALUATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Evaluated {
    proven: (StreamSeed, StreamProof),
    /// The label and the id of the stream that it was evaluated for, which is the one most asked for.
    first: (&'static str, StreamId),
}

pub struct LedgerSecret {
    prover: StreamProver,
    /// By the hash of the input, so that no DID stays in memory after its erasure.
    seeds: Cache<Digest, Arc<Evaluated>>,
    index: Keyed,
    wrapping: [u8; 32],
}

impl fmt::Debug for LedgerSecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the secret of {}", self.stream_key())
    }
}

impl LedgerSecret {
    pub fn of(ledger: &Signer) -> Arc<Self> {
        let source = Hkdf::<Sha256>::new(Some(b"counterfoil"), &ledger.scalar());
        let draw = |purpose: &str| {
            let mut key = [0; 32];
            let filled = source.expand(purpose.as_bytes(), &mut key);
            filled.map(|()| key).expect("32 bytes are one block")
        };
        Arc::new(Self {
            prover: StreamProver::new(draw("streams")),
            seeds: Cache::new(CACHED_SEEDS),
            index: Keyed::new(&draw("index")),
            wrapping: draw("wrapping"),
        })
    }

    /// For a world that is no ledger's own, such as a verifier's.
    pub fn nobodys() -> &'static Arc<Self> {
        static SECRET: LazyLock<Arc<LedgerSecret>> =
            LazyLock::new(|| LedgerSecret::of(&Signer::from_seed([0; 32])));
        &SECRET
    }

    pub fn stream_key(&self) -> StreamKey {
        self.prover.key
    }

    /// The first call for an input costs about three signature checks, and later ones a hash.
    pub fn stream(&self, subject: Subject<'_>) -> StreamId {
        let evaluated = self.evaluate(subject);
        match evaluated.first {
            (label, id) if label == subject.label() => id,
            _ => evaluated.proven.0.stream(subject),
        }
    }

    /// Whether [`Self::stream`] would be cheap.
    pub fn has_at_hand(&self, subject: Subject<'_>) -> bool {
        let hash = Digest::of_bytes(subject.input().as_bytes());
        self.seeds.contains_key(&hash)
    }

    /// It keeps nothing, so that an export pushes out no seed that deposits need.
    pub fn prove(&self, subject: Subject<'_>) -> (StreamSeed, StreamProof) {
        let input = subject.input();
        match self.seeds.peek(&Digest::of_bytes(input.as_bytes())) {
            Some(known) => known.proven.clone(),
            None => self.prover.prove(&input),
        }
    }

    fn evaluate(&self, subject: Subject<'_>) -> Arc<Evaluated> {
        let input = subject.input();
        let prove = || {
            EVALUATIONS.set(EVALUATIONS.get() + 1);
            let proven = self.prover.prove(&input);
            let first = (subject.label(), proven.0.stream(subject));
            Ok::<_, std::convert::Infallible>(Evaluated { proven, first }.into())
        };
        let hash = Digest::of_bytes(input.as_bytes());
        let Ok(evaluated) = self.seeds.get_or_insert_with(&hash, prove);
        evaluated
    }

    /// How often this thread has paid for a stream's id since it last asked.
    pub fn take_evaluations() -> u64 {
        EVALUATIONS.take()
    }

    /// `salt` is that of a log which began in format 1.
    pub fn index_key(&self, salt: Option<StreamSalt>) -> IndexKey<'_> {
        IndexKey { secret: self, salt }
    }

    /// Encrypts two or more blocks by RFC 3394. Equal blocks give equal bytes.
    pub fn wrap(&self, blocks: &[[u8; 32]]) -> Vec<u8> {
        let wrapped = counterfoil_crypto::wrap(&self.wrapping, blocks.as_flattened());
        wrapped.expect("the lengths are as the cipher needs")
    }

    /// `None` unless this secret wrapped them.
    pub fn unwrap(&self, wrapped: &[u8]) -> Option<Vec<[u8; 32]>> {
        let plain = counterfoil_crypto::unwrap(&self.wrapping, wrapped)?;
        Some(plain.as_chunks().0.to_vec())
    }
}

/// Makes the keyed hashes that stand for DIDs, names and terms where they must not be in clear.
#[derive(Clone, Copy)]
pub struct IndexKey<'a> {
    pub secret: &'a LedgerSecret,
    pub salt: Option<StreamSalt>,
}

impl IndexKey<'_> {
    /// Start `parts` with a word of their own, so that two uses never collide.
    pub fn blind(self, parts: &impl Serialize) -> Digest {
        Digest(self.secret.index.hash(&codec::encode(parts)))
    }

    pub fn agent(self, did: &Did) -> Digest {
        self.lasting(&("agent", did))
    }

    pub fn organisation(self, name: &str) -> Digest {
        self.lasting(&("organisation", name))
    }

    /// For what entries of format 1 name by a hash under the salt. [`Self::rekey`] of that hash
    /// gives the same.
    pub fn lasting(self, parts: &impl Serialize) -> Digest {
        match self.salt {
            Some(salt) => self.rekey(salt.blind(parts)),
            None => self.blind(parts),
        }
    }

    pub fn rekey(self, salted: [u8; 32]) -> Digest {
        self.blind(&("salted", Digest(salted)))
    }
}

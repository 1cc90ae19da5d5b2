//! What a load's cryptography costs alone, on one core: each statement's signature, its act's, and
//! each session's VRF. Keys are decoded and bytes are ready beforehand.

use std::time::Instant;

use counterfoil_statement::{
    Jws, LedgerSecret, Protocol, PublicKey, SessionRef, Statement, Subject,
};

use crate::mix::Load;

/// Statements whose checks are timed, in whole sessions.
const SAMPLE: usize = 4_000;

#[derive(Default)]
pub struct Checks {
    statements: usize,
    signatures: Vec<(Jws, PublicKey)>,
    sessions: Vec<(Protocol, SessionRef)>,
}

impl Checks {
    pub fn of(load: &Load) -> Self {
        // A lane may hold sessions of one kind only.
        let (mut checks, share) = (Self::default(), SAMPLE.div_ceil(load.0.len()));
        for lane in &load.0 {
            for (n, text) in lane.iter().enumerate() {
                let statement = Statement::parse(text).unwrap();
                let session = (statement.protocol(), statement.session().unwrap().clone());
                if checks
                    .sessions
                    .last()
                    .is_none_or(|last| last.1.id != session.1.id)
                {
                    if n >= share {
                        break;
                    }
                    checks.sessions.push(session);
                }
                checks.add(&statement);
            }
        }
        checks
    }

    fn add(&mut self, statement: &Statement) {
        let key = PublicKey::from_did(statement.signer()).unwrap().unwrap();
        let acts = ["protocol_act_signature", "acceptance_signature"]
            .map(|name| Some(Jws::parse(statement.message()[name].as_str()?).unwrap()));
        let signed = acts.into_iter().flatten().chain([statement.jws().clone()]);
        self.signatures.extend(signed.map(|jws| (jws, key)));
        self.statements += 1;
    }

    fn subjects(&self) -> impl Iterator<Item = Subject<'_>> {
        (self.sessions.iter()).map(|(protocol, parties)| Subject::Session(*protocol, parties))
    }

    /// For a statement, to a ledger, which evaluates the VRF.
    pub fn to_record_us(&self) -> f64 {
        let prove = |subject| drop(std::hint::black_box(LedgerSecret::nobodys().prove(subject)));
        self.mean_us(|| self.subjects().for_each(prove))
    }

    /// For a statement, to a verifier, which checks the VRF's proof.
    pub fn to_verify_us(&self) -> f64 {
        let secret = LedgerSecret::nobodys();
        let proofs = Vec::from_iter(self.subjects().map(|it| (it.input(), secret.prove(it).1)));
        let holds =
            |(input, proof): &(String, _)| secret.stream_key().check(input, proof).is_some();
        self.mean_us(|| assert!(proofs.iter().all(holds)))
    }

    /// The best of three passes counts.
    fn mean_us(&self, vrf: impl Fn()) -> f64 {
        let pass = |_| {
            let started = Instant::now();
            assert!(
                self.signatures
                    .iter()
                    .all(|(jws, key)| jws.verify(key).is_ok())
            );
            vrf();
            started.elapsed()
        };
        (0..3).map(pass).min().unwrap().as_secs_f64() * 1e6 / self.statements as f64
    }
}

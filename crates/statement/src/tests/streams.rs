//! The ids of streams, and what else is drawn from the ledger's secret.

use std::collections::HashSet;

use crate::{
    Did, LedgerSecret, Protocol, SessionRef, Signer, StreamId, StreamKey, StreamProof, Subject,
    json,
};

fn dids() -> [Did; 2] {
    ["did:web:a.example", "did:web:b.example"].map(|it| it.parse().unwrap())
}

#[test]
fn a_proof_gives_its_own_subjects_id_and_fails_for_any_other() {
    let (secret, [a, b]) = (LedgerSecret::of(&Signer::from_seed([1; 32])), dids());
    let deal = SessionRef {
        id: "PO \"7\"\u{1}é".into(),
        initiator: a.clone(),
        responder: None,
    };
    let mut subjects = [Subject::all_of(&a), Subject::all_of(&b)].concat();
    subjects.extend([
        Subject::Session(Protocol::A2cn, &deal),
        Subject::Outcomes(Protocol::A2cn, &deal),
        Subject::Session(Protocol::Acnbp, &deal),
        Subject::Holds(StreamId([1; 32]), &a),
        Subject::Holds(StreamId([1; 32]), &b),
        Subject::Exports("organisation", a.as_str()),
        Subject::Erasures,
        Subject::Claims,
        Subject::Clock,
    ]);
    let ids: HashSet<StreamId> = subjects.iter().map(|it| secret.stream(*it)).collect();
    assert_eq!(ids.len(), subjects.len());
    for subject in subjects {
        let (input, proof) = (subject.input(), secret.prove(subject).1);
        assert_eq!(
            json::canonical(&json::parse(input.as_bytes()).unwrap()),
            input.as_bytes()
        );
        let seed = secret.stream_key().check(&input, &proof).unwrap();
        assert_eq!(seed.stream(subject), secret.stream(subject));
        assert!(secret.stream_key().check("[\"other\"]", &proof).is_none());
        assert!(
            LedgerSecret::nobodys()
                .stream_key()
                .check(&input, &proof)
                .is_none()
        );
    }
}

#[test]
fn a_key_of_small_order_proves_nothing() {
    let mut neutral = [0; 80];
    neutral[0] = 1;
    let key = StreamKey(neutral[..32].try_into().unwrap());
    assert!(key.check("[\"claims\"]", &StreamProof(neutral)).is_none());
}

#[test]
fn only_the_ledger_unwraps_what_it_wrapped() {
    let (secret, blocks) = (
        LedgerSecret::of(&Signer::from_seed([1; 32])),
        [[1; 32], [2; 32]],
    );
    let wrapped = secret.wrap(&blocks);
    assert_eq!(secret.unwrap(&wrapped).unwrap(), blocks);
    assert_eq!(LedgerSecret::nobodys().unwrap(&wrapped), None);
    assert_eq!(secret.unwrap(&wrapped[..7]), None);
}

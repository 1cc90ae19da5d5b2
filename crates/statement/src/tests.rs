use std::{fs, path::Path};

use counterfoil_tlog::{Frontier, Hash, LogSigner, Proof};
use serde_json::{Value, json};

use super::*;

mod keys;
mod streams;

const ORIGIN: &str = "ledger.example/test";

fn order(signer: &Signer, message: Value) -> String {
    Statement::sign(signer, ORIGIN, 1_000, Protocol::Ledger, None, &message)
}

fn ruling(statement: &str) -> Ruling {
    Ruling {
        speaks_for: None,
        voice: None,
        awaits: None,
        waiting: false,
        taken_up: None,
        salt: [7; 32],
        kind: "offer".into(),
        rules: 1,
        state: Some("NEGOTIATING".into()),
        author: Some("did:web:a.example".parse().unwrap()),
        effect: Effect::Replaces,
        policy: EntryIndex(0),
        refers: Some(EntryIndex(300)),
        signer: "did:web:b.example".parse().unwrap(),
        time_ms: 1_798_761_600_000,
        verdict: Verdict::Accepted,
        findings: vec![Finding::new("DOWNGRADE", "Lower.").alerting(Severity::High)],
        protocol: Protocol::A2cn,
        documents: vec![EntryIndex(2)],
        statement: Digest::of_bytes(statement.as_bytes()),
        attribution: Attribution::Signed,
    }
}

#[test]
fn the_bytes_of_an_entry_are_deterministic_and_never_change() {
    let session = SessionRef {
        id: "s".into(),
        initiator: "did:web:a.example".parse().unwrap(),
        responder: Some("did:web:b.example".parse().unwrap()),
    };
    let stream = StreamSalt([1; 32]).stream(Subject::Session(Protocol::A2cn, &session));
    let entry = Entry::new(
        EntryIndex(5),
        stream,
        24,
        Some(Hash([2; 32])),
        ruling("jws"),
    );
    assert_eq!(
        codec::deterministic(entry.ruling_bytes()),
        entry.ruling_bytes()
    );
    // Made from the format's description with Python's cbor2, not with this code.
    let golden = "850158209048c6b3e91b77959a467b72a0f5657c7a816df05f48757d1dd14b72854f63d718185820\
        02020202020202020202020202020202020202020202020202020202020202025820fc4b939de24b\
        759b8f6fc9716e28c550030fac5c62e3e956dc6b97e9ab129772";
    assert_eq!(hex::encode(entry.leaf_bytes()), golden);
    let read = Entry::decode(
        entry.index,
        entry.leaf_bytes().into(),
        entry.ruling_bytes().into(),
    )
    .unwrap();
    assert_eq!((read.leaf, read.ruling), (entry.leaf, entry.ruling));
}

#[test]
fn a_leaf_of_a_newer_version_is_refused_by_name() {
    let mut bytes = Entry::new(EntryIndex(0), StreamId([0; 32]), 0, None, ruling(""))
        .leaf
        .encode();
    bytes[1] = 2;
    assert!(
        Leaf::decode(&bytes)
            .unwrap_err()
            .to_string()
            .contains("version 2")
    );
}

#[test]
fn both_algorithms_sign_as_their_did_key_and_survive_a_jwk() {
    for algorithm in [Algorithm::EdDsa, Algorithm::Es256] {
        let signer = Signer::from_jwk(&Signer::generate(algorithm).private_jwk()).unwrap();
        let statement = Statement::parse(&order(&signer, json!({}))).unwrap();
        assert_eq!(
            Jws::join(statement.jws().segments()),
            statement.jws().as_str()
        );
        let stranger = Signer::generate(algorithm).public_key();
        assert_eq!(
            statement.clone().verify(&stranger).unwrap_err(),
            Error::Signature
        );
        let key = PublicKey::from_did(statement.signer()).unwrap().unwrap();
        assert_eq!(statement.verify(&key).unwrap().signer(), signer.did());
    }
}

#[test]
fn a_small_order_key_that_anyone_could_sign_for_is_refused() {
    let mut identity = [0; 32];
    identity[0] = 1;
    let did = PublicKey::Ed25519(identity).key_id();
    assert_eq!(
        PublicKey::from_did(did.did()).unwrap().unwrap_err().code(),
        "UNUSABLE_KEY"
    );
}

#[test]
fn json_that_two_readers_could_read_differently_is_refused() {
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    let refusal = |text: &str| json::parse(text.as_bytes()).unwrap_err();
    assert_eq!(
        refusal(r#"{"a":{"b":1,"\u0062":2}}"#),
        json::Error::DuplicateKey("b".into())
    );
    assert_eq!(
        refusal("-9007199254740992"),
        json::Error::UnsafeInteger("-9007199254740992".into())
    );
    assert_eq!(refusal(&nested(65)), json::Error::TooDeep);
    assert!(matches!(refusal(r#""\ud800""#), json::Error::Syntax(_)));
    assert!(json::parse(nested(64).as_bytes()).is_ok());
    assert_eq!(json::parse(b"[2.0,-0,1e2]").unwrap(), json!([2, 0, 100]));
}

#[test]
fn a_document_yields_only_keys_that_it_lists_for_signing() {
    let signer = Signer::generate(Algorithm::Es256).named("did:web:a.example#k".parse().unwrap());
    let mut document = signer.document();
    document["assertionMethod"] = json!(["#k"]);
    document["authentication"] = json!([]);
    let read = |document: &Value| DidDocument::read(signer.did(), document);
    assert_eq!(
        read(&document).unwrap().key(signer.kid()),
        Some(signer.public_key())
    );
    assert!(DidDocument::read(&"did:web:A.example".parse().unwrap(), &document).is_err());
    document["keyAgreement"] = document["assertionMethod"].take();
    assert!(
        read(&document)
            .unwrap_err()
            .to_string()
            .contains("lists no")
    );
}

#[test]
fn a_token_lasts_an_hour_at_most_and_is_no_statement() {
    let signer = Signer::from_seed([1; 32]);
    let check = |iat, exp| {
        let token = AccessToken::parse(&AccessToken::sign(&signer, ORIGIN, iat, exp)).unwrap();
        token.check(10_000_000).map_err(|error| error.code())
    };
    assert_eq!(check(9_000, 12_600), Ok(()));
    assert_eq!(check(9_000, 12_601), Err("TOKEN_TOO_LONG_LIVED"));
    assert_eq!(check(9_000, 10_000), Err("TOKEN_EXPIRED"));
    assert_eq!(check(10_301, 10_400), Err("STALE_IAT"));
    assert_eq!(
        AccessToken::parse(&order(&signer, json!({})))
            .unwrap_err()
            .code(),
        "WRONG_TYP"
    );
}

#[test]
fn a_receipt_proves_only_its_own_statement_and_its_own_members() {
    let (signer, log) = (
        Signer::from_seed([1; 32]),
        LogSigner::new(ORIGIN, [2; 32]).unwrap(),
    );
    let sent = order(&signer, json!({"n": 1}));
    let entry = Entry::new(EntryIndex(0), StreamId([3; 32]), 0, None, ruling(&sent));
    let proof = Proof {
        index: 0,
        path: vec![],
        checkpoint: log.sign(Frontier::default().extend(&[entry.hash]).head()),
    };
    let key = log.verifier();
    let receipt = Receipt::new(&entry, &proof, Some(sent.clone()));
    assert!(receipt.verify(&key, &sent).is_ok());
    assert!(
        receipt
            .verify(&key, &order(&signer, json!({"n": 1})))
            .is_ok()
    );
    let other = receipt.verify(&key, &order(&signer, json!({"n": 2})));
    assert!(matches!(other, Err(ReceiptError::OtherStatement)));
    let other_log = LogSigner::new(ORIGIN, [9; 32]).unwrap().verifier();
    assert!(matches!(
        receipt.verify(&other_log, &sent),
        Err(ReceiptError::Proof(_))
    ));
    let state = Some("COMPLETED".into());
    let altered = Receipt { state, ..receipt }.verify(&key, &sent);
    assert!(matches!(altered, Err(ReceiptError::Unproven("state"))));
}

#[test]
#[ignore = "needs COUNTERFOIL_VECTORS"]
fn all_jcs_vectors_pass() {
    let folder = Path::new(&std::env::var("COUNTERFOIL_VECTORS").unwrap()).join("jcs");
    let mut cases = 0;
    for input in fs::read_dir(folder.join("input"))
        .unwrap()
        .map(Result::unwrap)
    {
        let value = json::parse_rounding(&fs::read(input.path()).unwrap()).unwrap();
        let expected = fs::read(folder.join("output").join(input.file_name())).unwrap();
        assert_eq!(json::canonical(&value), expected, "{input:?}");
        cases += 1;
    }
    assert_eq!(cases, 6);
}

#[test]
fn the_ledgers_own_statement_is_what_a_reader_of_its_text_would_get() {
    let signer = Signer::from_seed([1; 32]);
    let message = json!({"type": "x", "z": [u64::MAX, 1.0, 1e21, -0.0, 2.5e-7], "\u{1f600}": "\"", "\u{fb33}": null});
    let own = Statement::own(&signer, ORIGIN, 1_000, message).unwrap();
    let read = Statement::parse(own.jws().as_str()).unwrap();
    assert_eq!(format!("{own:?}"), format!("{read:?}"));
    assert_eq!(own.message(), read.message());
    let key = PublicKey::from_did(signer.did()).unwrap().unwrap();
    read.jws().verify(&key).unwrap();
}

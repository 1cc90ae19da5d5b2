//! Signatures, DIDs and documents as other tools write them, which version 1 of the rules did not read.

use counterfoil_governance::RotateOperator;
use counterfoil_rules::Command;
use counterfoil_session::{AgentStatus, Keyring, Side, World};
use counterfoil_statement::{Algorithm, Entry, Protocol, PublicKey, Signer};
use counterfoil_testkit::{
    a2cn, handshake,
    jose::{as_did_jwk, respelled},
};
use serde_json::{Value, json};

use crate::harness::{ORIGIN, START_MS, TestLedger, codes, signer};

const NOW: i64 = START_MS / 1000;

/// The code that refuses it, if any does.
fn refusal(entry: &Entry) -> Option<String> {
    (!entry.ruling.accepted()).then(|| codes(entry)[0].to_owned())
}

/// Version 1 refuses what `play` ends with, and version 2 accepts it.
#[track_caller]
fn refused_only_at_first(code: &str, play: impl Fn(&mut TestLedger) -> Entry) {
    let [first, second] = [1, 2].map(|rules| refusal(&play(&mut TestLedger::under(rules))));
    assert_eq!((first.as_deref(), second), (Some(code), None));
}

/// The buyer deposits a deal of one round, whose acceptance `change` has had.
fn acceptance(ledger: &mut TestLedger, seller: &Signer, change: impl Fn(&mut Value)) -> Entry {
    let buyer = ledger.enrolled(1);
    let mut deal = a2cn::play(&buyer, seller, "deal", START_MS - 60_000);
    let mut transcript = deal.agree(&[100]);
    change(transcript.last_mut().unwrap());
    let deposit = |message| ledger.deposit(&buyer, Protocol::A2cn, &deal.parties(), message);
    Vec::from_iter(transcript.iter().map(deposit))
        .pop()
        .unwrap()
}

fn named_ed25519(act: &mut Value) {
    let jws = &mut act["acceptance_signature"];
    let header = json!({"alg": "Ed25519"});
    *jws = respelled(jws.as_str().unwrap(), &signer(2), header, json!({})).into();
}

#[test]
fn an_act_may_name_its_algorithm_ed25519() {
    refused_only_at_first("INVALID_SIGNATURE", |it| {
        acceptance(it, &signer(2), named_ed25519)
    });
}

#[test]
fn a_did_jwk_signs_an_act_with_no_document() {
    for algorithm in [Algorithm::EdDsa, Algorithm::Es256] {
        let seller = as_did_jwk(&Signer::generate(algorithm));
        refused_only_at_first("KEY_NOT_FOUND", |it| acceptance(it, &seller, |_| ()));
    }
}

#[test]
fn a_bare_record_is_read_as_its_acts_would_be() {
    let cases: [(_, fn(&mut Value), _); 2] = [
        (signer(2), named_ed25519, "ACCEPTANCE_SIGNATURE_INVALID"),
        (as_did_jwk(&signer(2)), |_| (), "KEY_NOT_FOUND"),
    ];
    for (seller, change, code) in cases {
        let mut elsewhere = TestLedger::new();
        acceptance(&mut elsewhere, &seller, change);
        let parties = crate::harness::between("deal", &signer(1), &seller);
        let record = elsewhere.record(Protocol::A2cn, &parties).unwrap();
        refused_only_at_first(code, |ledger| {
            let buyer = ledger.enrolled(1);
            ledger.deposit(&buyer, Protocol::A2cn, &parties, &record)
        });
    }
}

#[test]
fn a_did_jwk_is_no_second_party_to_its_own_did_key() {
    let entry = acceptance(&mut TestLedger::new(), &as_did_jwk(&signer(1)), |_| ());
    assert_eq!(refusal(&entry).unwrap(), "SAME_SIGNING_KEY");
}

fn hex_method(signer: &Signer) -> Value {
    let PublicKey::Ed25519(key) = signer.public_key() else {
        unreachable!()
    };
    json!({"id": signer.kid(), "type": "Ed25519VerificationKey2018", "publicKeyHex": hex::encode(key)})
}

fn web(seed: u8) -> Signer {
    signer(seed).named(format!("did:web:a.example#{seed}").parse().unwrap())
}

#[test]
fn a_document_of_bare_keys_can_be_enrolled() {
    let document = json!({"id": web(2).did(), "assertionMethod": [hex_method(&web(2))]});
    let enrol = json!({"type": "enrol", "did": web(2).did(), "document": document});
    refused_only_at_first("INVALID_DOCUMENT", |ledger| ledger.order(enrol.clone()));
}

#[test]
fn a_key_that_a_pin_passed_over_counts_only_once_it_is_pinned_anew() {
    let (mut ledger, mut document) = (TestLedger::under(1), web(3).document());
    document["authentication"] = json!([hex_method(&web(2))]);
    let pin = json!({"type": "pin", "did": web(2).did(), "document": document});
    let signs = |ledger: &TestLedger| Keyring::new(ledger, 2).key(web(2).kid()).is_ok();
    assert_eq!(refusal(&ledger.order(pin.clone())), None);
    ledger.upgrade();
    assert_eq!(
        ledger
            .order(json!({"type": "enrol", "did": signer(7).did()}))
            .ruling
            .rules,
        2
    );
    assert!(!signs(&ledger));
    ledger.order(json!({"type": "unpin", "did": web(2).did()}));
    ledger.order(pin);
    assert!(signs(&ledger));
}

#[test]
fn a_did_jwk_takes_only_a_document_that_repeats_it() {
    let (mut ledger, agent) = (TestLedger::new(), as_did_jwk(&signer(2)));
    let mut pin = |key: Signer| {
        let document = key.named(agent.kid().clone()).document();
        refusal(&ledger.order(json!({"type": "pin", "did": agent.did(), "document": document})))
    };
    assert_eq!(pin(signer(3)).unwrap(), "INVALID_DOCUMENT");
    assert_eq!(pin(signer(2)), None);
}

#[test]
fn revoking_the_one_key_of_a_did_jwk_revokes_it_however_that_key_is_written() {
    let agent = as_did_jwk(&signer(2));
    let revoke = |key: &Signer| json!({"type": "revoke_key", "did": agent.did(), "key": key.kid()});
    for key in [&agent, &signer(2)] {
        let mut ledger = TestLedger::new();
        ledger.order(json!({"type": "enrol", "did": agent.did()}));
        assert!(refusal(&ledger.order(revoke(&signer(3)))).is_some());
        assert_eq!(refusal(&ledger.order(revoke(key))), None);
        assert_eq!(ledger.status(agent.did()), AgentStatus::Revoked);
    }
    let mut first = TestLedger::under(1);
    assert!(refusal(&first.order(revoke(&agent))).is_some());
    assert_eq!(refusal(&first.order(revoke(&signer(2)))), None);
    assert_eq!(first.status(agent.did()), AgentStatus::Active);
    assert!(Keyring::new(&first, 2).key(agent.kid()).is_err());
}

#[test]
fn a_did_jwk_that_cannot_sign_is_not_enrolled() {
    let enrol = json!({"type": "enrol", "did": "did:jwk:e30"});
    let [first, second] =
        [1, 2].map(|rules| refusal(&TestLedger::under(rules).order(enrol.clone())));
    assert_eq!((first, second.as_deref()), (None, Some("INVALID_REQUEST")));
}

fn rotation(ledger: &mut TestLedger, new: &Signer, header: Value, claims: Value) -> Entry {
    let mut rotate = RotateOperator::new(ORIGIN, ledger.operator.did(), new);
    rotate.proof = respelled(&rotate.proof, new, header, claims);
    ledger.order(Command::RotateOperator(rotate).to_value())
}

#[test]
fn a_new_operators_proof_is_read_as_any_jwt() {
    for (new, header, claims) in [
        (signer(5), json!({"alg": "Ed25519"}), json!({})),
        (signer(5), json!({}), json!({"aud": [ORIGIN]})),
        (as_did_jwk(&signer(5)), json!({}), json!({})),
    ] {
        let rotate = |it: &mut TestLedger| rotation(it, &new, header.clone(), claims.clone());
        refused_only_at_first("INVALID_ROTATION", rotate);
    }
    let expired = |rules| {
        rotation(
            &mut TestLedger::under(rules),
            &signer(5),
            json!({}),
            json!({"exp": 1}),
        )
    };
    assert_eq!(
        [1, 2].map(|it| expired(it).ruling.accepted()),
        [true, false]
    );
}

/// The confirm of a handshake whose one assertion has these members.
fn confirm(ledger: &mut TestLedger, header: Value, claims: Value) -> Entry {
    let (a, b) = (ledger.enrolled(1), ledger.enrolled(2));
    let mut shake = handshake::play(&a, &b, "first", ORIGIN, START_MS);
    shake.vouch(&b, Side::Initiator, None, &[]);
    shake.assertions[0] = respelled(&shake.assertions[0], &b, header, claims);
    let [.., last] = shake.whole().map(|it| ledger.submit(&it).unwrap());
    last
}

#[test]
fn an_assertion_in_another_dialect_was_an_unreadable_message_to_version_1() {
    let no_jws = "an assertion is a compact JWS with a kid and the typ counterfoil-assertion+jwt";
    for (header, claims, cause) in [
        (json!({"alg": "Ed25519"}), json!({}), no_jws),
        (
            json!({"typ": "application/Counterfoil-Assertion+JWT"}),
            json!({}),
            no_jws,
        ),
        (
            json!({"kid": null}),
            json!({"iss": signer(2).did()}),
            no_jws,
        ),
        (
            json!({}),
            json!({"iat": NOW as f64 + 0.5}),
            "an assertion has a DID as sub and whole",
        ),
    ] {
        let under = |rules| {
            confirm(
                &mut TestLedger::under(rules),
                header.clone(),
                claims.clone(),
            )
        };
        let first = under(1);
        assert_eq!(
            (&*first.ruling.kind, codes(&first)),
            ("unknown", vec!["INVALID_REQUEST"])
        );
        let detail = &first.ruling.findings[0].detail;
        assert!(detail.starts_with(&format!("The confirm is malformed: assertions[0]: {cause}")));
        assert_eq!(refusal(&under(2)), None, "{header} {claims}");
    }
}

#[test]
fn an_assertion_is_held_to_its_optional_claims() {
    for (claims, holds) in [
        (
            json!({"nbf": NOW, "iss": signer(2).did(), "aud": ["x", ORIGIN]}),
            true,
        ),
        (json!({"aud": signer(1).did()}), true),
        (json!({"nbf": NOW + 301}), false),
        (json!({"nbf": "now"}), false),
        (json!({"iss": signer(3).did()}), false),
        (json!({"aud": "another.example"}), false),
        (json!({"aud": 7}), false),
    ] {
        let under = |rules| {
            refusal(&confirm(
                &mut TestLedger::under(rules),
                json!({}),
                claims.clone(),
            ))
        };
        let due = (!holds).then(|| "ASSERTION_INVALID".to_owned());
        assert_eq!([under(1), under(2)], [None, due], "{claims}");
    }
}

#[test]
fn a_statement_that_was_recorded_with_claims_that_are_now_refused_can_still_be_read() {
    let mut ledger = TestLedger::under(1);
    let (operator, enrol) = (
        ledger.operator.clone(),
        json!({"type": "enrol", "did": signer(1).did()}),
    );
    let statement = ledger.sign(&operator, Protocol::Ledger, None, &enrol);
    let claims = json!({"exp": "soon", "iss": signer(3).did()});
    let entry = ledger.submit(&respelled(
        &statement,
        &operator,
        json!({"cty": "JWT"}),
        claims,
    ));
    assert!(entry.unwrap().ruling.accepted());
    ledger.upgrade();
    assert!(ledger.agent(signer(1).did()).is_some());
}

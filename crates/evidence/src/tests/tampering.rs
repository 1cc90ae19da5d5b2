//! What someone without the ledger's keys can do to a bundle or a receipt, and what is trusted.

use counterfoil_session::World;
use counterfoil_statement::{Protocol, Signer};
use counterfoil_testkit::a2cn;
use counterfoil_tlog::{LogSigner, WitnessSigner};
use serde_json::{Value, json};
use zip::CompressionMethod::{Deflated, Stored};

use super::{
    Story, assert_refused, assert_undecided,
    custodian::{NOW_MS, ORIGIN},
    member, pack_by, unpack, verified,
};
use crate::{Failure, Trust, archive::Members, verify};

fn edited(bundle: &[u8], edit: impl FnOnce(&mut Members)) -> Vec<u8> {
    let mut members = unpack(bundle);
    edit(&mut members);
    pack_by(&members, Stored)
}

fn replace(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    while let Some(at) = bytes.windows(old.len()).position(|it| it == old.as_bytes()) {
        bytes.splice(at..at + old.len(), new.bytes());
    }
    bytes
}

fn on_the_web(seed: u8) -> Signer {
    Signer::from_seed([seed; 32]).named("did:web:seller.example#key-1".parse().unwrap())
}

#[test]
fn a_bundle_verifies_under_its_ledgers_key_and_no_other() {
    let mut story = Story::agreed();
    let bundle = story.bundle();
    let said = verified(&bundle, &story.log.trust());
    assert!(said.facts.contains(&("State", "COMPLETED".into())));
    let record: Value = serde_json::from_str(&member(&bundle, "record.json")).unwrap();
    assert_eq!(record["agreed_terms"]["total_value"], 10_500_000);

    story.log.log_key = LogSigner::new(ORIGIN, [9; 32]).unwrap();
    assert_refused(&bundle, &story.log.trust(), "does not meet the given key");
    assert!(matches!(
        verify(&bundle, &Trust::default()),
        Err(Failure::NoKey(_))
    ));
}

#[test]
fn a_change_to_any_part_of_any_member_is_refused() {
    let mut story = Story::between(Signer::from_seed([1; 32]), on_the_web(2));
    story.buyer_says(|deal| deal.initiator().accepts());
    story.log.enrol(&Signer::from_seed([3; 32]));
    let draft = story.log.draft(story.key());
    let mut anchor = story.log.anchor(&draft.indices());
    anchor.timestamp = Some(b"a response that nobody asked to have checked".into());
    let (bundle, trust) = (story.log.seal(&draft, anchor, None), story.log.trust());
    verified(&bundle, &trust);

    let sound = unpack(&bundle);
    assert_eq!(sound.len(), 12);
    for (name, bytes) in &sound {
        // The manifest and its signature guard the others, so they are tried more closely.
        let step = if name.starts_with("manifest") {
            7
        } else {
            bytes.len().div_ceil(8)
        };
        for at in (0..bytes.len()).step_by(step).chain([bytes.len() - 1]) {
            let mut members = sound.clone();
            members.get_mut(name).unwrap()[at] ^= 1;
            assert_refused(&pack_by(&members, Stored), &trust, "");
        }
        let longer = edited(&bundle, |members| {
            members.get_mut(name).unwrap().push(b'\n')
        });
        assert_refused(&longer, &trust, name);
        assert_refused(
            &edited(&bundle, |members| drop(members.remove(name))),
            &trust,
            name,
        );
    }
}

#[test]
fn an_added_file_a_path_outside_and_a_name_twice_are_refused() {
    let mut story = Story::agreed();
    let (bundle, trust) = (story.bundle(), story.log.trust());
    let with = |name: &str| {
        edited(&bundle, |members| {
            drop(members.insert(name.into(), b"x".into()))
        })
    };
    assert_refused(&with("notes.txt"), &trust, "\"notes.txt\" has been added");
    for path in [
        "../report.html",
        "/report.html",
        "c:\\report.html",
        "a/../../b",
    ] {
        assert_refused(&with(path), &trust, "not a plain file inside the archive");
    }
    let twice = replace(&with("report.htmX"), "report.htmX", "report.html");
    assert_refused(&twice, &trust, "duplicate file names");
    assert_refused(&bundle[..bundle.len() / 2], &trust, "the zip is unsound");
}

#[test]
fn a_zip_bomb_is_never_held_in_memory() {
    let mut story = Story::agreed();
    let (mut members, zeros) = (unpack(&story.bundle()), vec![0; 65 << 20]);
    let sound = members
        .insert("entries.jsonl".into(), zeros.clone())
        .unwrap();
    let (bomb, trust) = (pack_by(&members, Deflated), story.log.trust());
    assert_refused(&bomb, &trust, "entries.jsonl has been changed");

    let [sound, zeros] = [sound, zeros].map(|bytes| crate::manifest::hash(&bytes));
    members.insert(
        "manifest.json".into(),
        replace(&members["manifest.json"], &sound, &zeros),
    );
    assert_refused(
        &pack_by(&members, Deflated),
        &trust,
        "longer than any entry",
    );
}

#[test]
fn repetitive_terms_cannot_make_a_bundle_look_like_a_bomb() {
    let mut story = Story::new();
    for number in 0..8 {
        story.seller_says(
            |_| json!({"type": "objection", "text": format!("{number}{}", "a".repeat(180_000))}),
        );
    }
    let bundle = story.bundle();
    assert!(bundle.len() * 20 < member(&bundle, "entries.jsonl").len());
    verified(&bundle, &story.log.trust());
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let mut story = Story::agreed();
    let newer = edited(&story.bundle(), |members| {
        let manifest = json!({"format": "counterfoil-bundle", "version": 3, "parts": []});
        members.insert("manifest.json".into(), manifest.to_string().into());
    });
    assert_refused(
        &newer,
        &story.log.trust(),
        "version 3 of \"counterfoil-bundle\"",
    );
}

#[test]
fn a_bundle_holds_nothing_of_another_session() {
    let mut story = Story::agreed();
    let (third, fourth) = (Signer::from_seed([3; 32]), Signer::from_seed([4; 32]));
    let own = a2cn::play(&story.buyer, &third, "with-a-rival", NOW_MS);
    let stray = a2cn::play(&third, &fourth, "between-strangers", NOW_MS);
    let others = [own, stray].map(|deal| {
        let statement = story.log.sign(
            &story.buyer,
            Protocol::A2cn,
            Some(&deal.parties()),
            &deal.init(),
        );
        story.log.take(&statement);
        statement
    });
    let bundle = story.bundle();
    let said = verified(&bundle, &story.log.trust());
    assert!(!said.on_trust.concat().contains("withheld"));
    for bytes in unpack(&bundle).values() {
        let text = String::from_utf8_lossy(bytes);
        let secrets = [
            &others[0],
            &others[1],
            third.did().as_str(),
            "with-a-rival",
            "between-strangers",
        ];
        assert!(secrets.iter().all(|secret| !text.contains(secret)));
    }
}

#[test]
fn a_key_from_the_ledger_is_on_trust_until_the_arbiter_brings_the_document() {
    let mut story = Story::between(Signer::from_seed([1; 32]), on_the_web(2));
    let bundle = story.bundle();
    let with = |signer: Signer| Trust {
        documents: vec![signer.document()],
        ..story.log.trust()
    };
    let on_trust = |trust| {
        verified(&bundle, &trust)
            .on_trust
            .concat()
            .contains("did:web:seller.example")
    };
    assert!(on_trust(story.log.trust()) && !on_trust(with(on_the_web(2))));
    assert_refused(
        &bundle,
        &with(on_the_web(3)),
        "has another key for did:web:seller.example#key-1",
    );
    let rotated = on_the_web(3).named("did:web:seller.example#key-2".parse().unwrap());
    assert_undecided(&bundle, &with(rotated), "no given DID document lists");
}

#[test]
fn a_policy_with_a_quorum_takes_only_a_cosigned_bundle() {
    let mut story = Story::agreed();
    let witness = WitnessSigner::new("witness.example", [5; 32]).unwrap();
    let (log, cosigner) = (story.log.log_key.verifier(), witness.verifier());
    let trust = Trust {
        policy: Some(
            format!("log {log}\nwitness w {cosigner}\nquorum w\n")
                .parse()
                .unwrap(),
        ),
        ..Trust::default()
    };
    let draft = story.log.draft(story.key());
    let mut anchor = story.log.anchor(&draft.indices());
    assert_refused(
        &story.log.seal(&draft, anchor.clone(), None),
        &trust,
        "quorum",
    );

    anchor.checkpoint += &witness.cosign(&anchor.checkpoint, 1_798_761_700).unwrap();

    let bundle = story.log.seal(&draft, anchor, None);
    assert!(
        verified(&bundle, &trust)
            .checked
            .concat()
            .contains("cosigned the tree by 2027-01-01 00:01:40")
    );
    assert!(member(&bundle, "report.html").contains("witness.example"));
}

#[test]
fn an_old_log_key_vouches_for_later_ones_and_a_new_one_for_no_earlier() {
    let mut story = Story::agreed();
    let receipts = vec![story.log.receipt(&story.log.entries[5].entry)];
    let (old, mut thief) = (story.log.trust(), story.clone());
    story.log.enrol(&Signer::from_seed([3; 32]));
    story.log.enrol(&Signer::from_seed([4; 32]));
    story.log.rotate_to(10);
    story.log.rotate_to(11);
    let (bundle, new) = (story.bundle(), story.log.trust());
    verified(&bundle, &new);
    let said = verified(
        &bundle,
        &Trust {
            receipts,
            tiles: story.log.tiles(),
            ..old
        },
    );
    assert!(said.checked.concat().contains("handed the log over"));

    // Whoever has stolen the first key signs a small tree of their own, and adds the true announcements.
    let draft = thief.log.draft(thief.key());
    let mut anchor = thief.log.anchor(&draft.indices());
    anchor.rotations = story.log.world.config().log_rotations.clone();
    assert_refused(
        &thief.log.seal(&draft, anchor, None),
        &new,
        "does not meet the given key",
    );
}

#[test]
fn a_bare_record_needs_no_ledger_but_does_need_its_keys() {
    let mut log = super::Custodian::new();
    let (buyer, seller) = (Signer::from_seed([1; 32]), on_the_web(2));
    log.enrol(&buyer);
    log.enrol(&seller);
    let mut deal = a2cn::play(&buyer, &seller, "one-round", NOW_MS);
    for message in deal.agree(&[9_500_000]) {
        log.take(&log.sign(&buyer, Protocol::A2cn, Some(&deal.parties()), &message));
    }
    let record = member(
        &log.bundle(log.key(Protocol::A2cn, &deal.parties())),
        "record.json",
    );
    let trust = Trust {
        documents: vec![seller.document()],
        ..Trust::default()
    };
    assert_eq!(verified(record.as_bytes(), &trust).kind, "record");
    assert_undecided(record.as_bytes(), &Trust::default(), "KEY_NOT_FOUND");
    assert_refused(
        record.replace("9500000", "9400000").as_bytes(),
        &trust,
        "RECORD_HASH_MISMATCH",
    );
}

#[test]
fn a_saved_receipt_verifies_and_an_edited_one_does_not() {
    let mut story = Story::new();
    let entry = story.buyer_says(|deal| deal.initiator().accepts());
    let (receipt, trust) = (json!(story.log.receipt(&entry)), story.log.trust());
    let saved = format!("\u{feff}{receipt:#}\n").replace('\n', "\r\n");
    assert!(
        verified(saved.as_bytes(), &trust)
            .checked
            .concat()
            .contains("signed it")
    );

    let other = json!(story.log.receipt(&story.log.entries[3].entry));
    for name in ["state", "statement", "proof", "leaf"] {
        let mut edited = receipt.clone();
        edited[name] = other[name].clone();
        assert_refused(edited.to_string().as_bytes(), &trust, "");
    }
}

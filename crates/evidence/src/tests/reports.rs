//! What the report tells its reader, for each protocol.

use counterfoil_acnbp::Role;
use counterfoil_statement::{Protocol, SessionKey, Signer};
use counterfoil_testkit::{
    a2cn::{self, terms},
    acnbp, handshake,
};
use serde_json::json;

use super::{
    Story,
    custodian::{Custodian, NOW_MS, ORIGIN},
    member, verified,
};

/// The report of a bundle that verifies, with its white space collapsed.
pub(super) fn report(log: &mut Custodian, key: SessionKey) -> String {
    let bundle = log.bundle(key);
    verified(&bundle, &log.trust());
    let html = member(&bundle, "report.html");
    html.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
pub(super) fn assert_says(report: &str, sentences: &[&str]) {
    for sentence in sentences {
        assert!(
            report.contains(&sentence.replace('\'', "&#39;")) || report.contains(sentence),
            "{sentence}"
        );
    }
}

fn two_agents() -> (Custodian, Signer, Signer) {
    let (mut log, [one, other]) = (
        Custodian::new(),
        [1, 2].map(|seed| Signer::from_seed([seed; 32])),
    );
    log.order(&json!({"type": "enrol", "did": one.did(), "organisation": "Buyer Ltd"}));
    (log, one, other)
}

#[test]
fn a_one_sided_deposit_is_shown_as_that() {
    let (mut log, buyer, _) = two_agents();
    let seller = Signer::from_seed([2; 32]).named("did:web:seller.example#key-1".parse().unwrap());
    log.order(&json!({"type": "pin", "did": seller.did(), "document": seller.document()}));
    let mut deal = a2cn::play(&buyer, &seller, "renewal-7", NOW_MS);
    for message in deal.agree(&[9_500_000, 12_000_000, 9_900_000, 11_000_000, 10_500_000]) {
        log.take(&log.sign(&buyer, Protocol::A2cn, Some(&deal.parties()), &message));
    }
    let key = log.key(Protocol::A2cn, &deal.parties());
    assert_says(
        &report(&mut log, key),
        &[
            "The Responder was never heard",
            "Only one party's word for what the other said: entry 5.",
            "The Initiator says that the Responder agreed to negotiate.",
            "Seller Inc</bdi></q> <span class=\"note\">by the Initiator&#39;s word",
            "the terms that the Initiator signed in entry 10, and that the Responder accepted by its signature in entry 11",
            "<td class=\"value moved\">USD 120,000.00 (12000000)</td>",
            "Yes, inside the message",
            "documents/3.json</code>. The ledger&#39;s operator supplied it.",
            "No independent witness has cosigned",
        ],
    );
}

#[test]
fn a_deal_that_is_deposited_only_as_its_record_is_shown_as_agreed() {
    let mut story = Story::agreed();
    let record = member(&story.bundle(), "record.json");
    let (mut log, _, seller) = two_agents();
    log.enrol(&seller);
    let (parties, record) = (story.deal.parties(), serde_json::from_str(&record).unwrap());
    let entry = log.take(&log.sign(&seller, Protocol::A2cn, Some(&parties), &record));
    assert_says(
        &report(&mut log, story.key()),
        &[
            "the terms that the Responder signed, and that the Initiator accepted by its signature",
            &format!(
                "Both signatures are inside the record in entry {}.",
                entry.index
            ),
            "USD 105,000.00",
            "The Responder lodged its own record",
        ],
    );
}

#[test]
fn a_deal_that_rests_on_a_retired_key_is_not_shown_as_signed() {
    let (mut log, buyer, _) = two_agents();
    let [old, new] = [2, 3].map(|seed| {
        let kid = format!("did:web:seller.example#{seed}");
        Signer::from_seed([seed; 32]).named(kid.parse().unwrap())
    });
    for key in [&old, &new] {
        log.order(&json!({"type": "pin", "did": key.did(), "document": key.document()}));
    }
    let mut deal = a2cn::play(&buyer, &old, "renewal-7", NOW_MS);
    for message in deal.agree(&[9_500_000]) {
        log.take(&log.sign(&buyer, Protocol::A2cn, Some(&deal.parties()), &message));
    }
    let bundle = log.bundle(log.key(Protocol::A2cn, &deal.parties()));
    let facts = verified(&bundle, &log.trust()).facts;
    assert!(facts.contains(&("State", "COMPLETED (provisional)".into())));
    let report = member(&bundle, "report.html");
    assert!(report.contains("These terms are not proved") && !report.contains("by its signature"));
    assert_says(
        &report,
        &[
            "Said to be agreed",
            "Responder</bdi> <span class=\"note\">not proved",
        ],
    );
}

#[test]
fn a_refused_act_and_an_objection_are_on_the_first_page() {
    let mut story = Story::new();
    let mut unaware = story.deal.clone();
    story.seller_says(|deal| deal.responder().withdraws("NO_LONGER_AVAILABLE"));
    let late = story.buyer_says(|_| unaware.initiator().accepts());
    story.buyer_says(|_| json!({"type": "objection", "entry": 7, "text": "We had accepted before this was sent."}));
    let key = story.key();
    assert_says(
        &report(&mut story.log, key),
        &[
            "A party withdrew before any agreement.",
            &format!("took the same place first: entry {}.", late.index),
            "A party has objected: entry 9.",
            "<blockquote>We had accepted before this was sent.</blockquote>",
            "No agreement stands. Two signed acts claimed one place",
        ],
    );
}

#[test]
fn words_that_a_relay_adds_to_a_signed_act_are_not_quoted_as_its_authors() {
    let mut story = Story::new();
    story.buyer_says(|deal| {
        let mut withdrawal = deal.responder().withdraws("NO_LONGER_AVAILABLE");
        withdrawal["reason_description"] = "We admit our breach.".into();
        withdrawal
    });
    let key = story.key();
    let report = report(&mut story.log, key);
    assert!(!report.contains("<blockquote>We admit"));
    assert_says(
        &report,
        &[
            "for the reason: no longer available.",
            "Any other part is the word of the Initiator.",
        ],
    );
}

#[test]
fn a_revocation_is_shown_without_its_ground_and_leaves_earlier_acts_standing() {
    let mut story = Story::agreed();
    let revoke =
        json!({"type": "revoke_agent", "did": story.seller.did(), "ground": "Its key was stolen."});
    let (revoked, key) = (story.log.order(&revoke).index.0 + 1, story.key());
    let report = report(&mut story.log, key);
    assert!(!report.contains("stolen"));
    assert_says(
        &report,
        &[
            "An offer was accepted.",
            &format!("The Responder has had a key revoked or been quarantined: entry {revoked}."),
            "The ledger noted the revocation of every key of the Responder.",
        ],
    );
}

#[test]
fn what_agents_write_stays_text() {
    let markup = "</td><script>alert('x')</script><img src=\"x\">\u{202e}";
    let (mut log, buyer, seller) = two_agents();
    let mut deal = a2cn::play(&buyer, &seller, markup, NOW_MS);
    deal.organisations = [markup.into(), markup.into()];
    let mut offered = terms(100);
    offered[markup] = markup.into();
    let objection = json!({"type": "objection", "text": markup});
    for message in [
        deal.init(),
        deal.ack(),
        deal.initiator().offers(offered),
        deal.responder().accepts(),
        objection,
    ] {
        let entry = log.take(&log.sign(&buyer, Protocol::A2cn, Some(&deal.parties()), &message));
        assert!(entry.ruling.accepted());
    }
    let key = log.key(Protocol::A2cn, &deal.parties());
    let report = report(&mut log, key);
    assert!(
        ["<script", "<img", "\u{202e}"]
            .iter()
            .all(|raw| !report.contains(raw))
    );
    assert!(report.matches("&#60;script&#62;").count() > 8 && report.contains("[U+202E]"));
}

#[test]
fn a_binding_is_shown_with_its_amendment_and_its_end() {
    let (mut log, requester, provider) = two_agents();
    let mut deal = acnbp::play(&requester, &provider, "translation-3", NOW_MS);
    let dearer = json!({"newTerms": {"newCosts": {"currency": "EUR", "pricingModel": "fixed", "fixedCost": 450}}});
    let moves = [
        deal.request(),
        deal.offer(),
        deal.establish(Role::Requester),
        deal.accept(),
        deal.confirm(),
        deal.update(dearer),
        deal.acknowledge(true),
        deal.commit(),
    ];
    for step in moves {
        log.take(&log.sign(
            &step.signer,
            Protocol::Acnbp,
            Some(&step.session),
            &step.message,
        ));
    }
    let key = log.key(Protocol::Acnbp, deal.session());
    assert_says(
        &report(&mut log, key),
        &[
            "The Requester confirmed that the binding was performed.",
            "costs › fixedCost</bdi></th><td class=\"value\">450<",
            "<td class=\"value moved\">450</td>",
            "The Requester accepted a proposed amendment.",
            "The ledger noted how the binding ended.",
        ],
    );
}

#[test]
fn a_downgraded_handshake_is_shown_with_its_finding() {
    let (mut log, one, other) = two_agents();
    let mut shake = handshake::play(&one, &other, "settlement-7", ORIGIN, NOW_MS);
    shake.answer["version"] = "2.0".into();
    shake
        .whole()
        .iter()
        .for_each(|statement| drop(log.take(statement)));
    let key = log.key(Protocol::Handshake, &shake.parties);
    assert_says(
        &report(&mut log, key),
        &[
            "The handshake was completed.",
            "agreed › version</bdi></th><td class=\"value\">2.0<",
            "<code>DOWNGRADE</code>",
        ],
    );
}

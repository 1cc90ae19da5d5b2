//! What waits, and for how long. `order` tries whole sessions.

use counterfoil_custody::{ComplaintStatus::Contested, Sessions};
use counterfoil_session::{Side, Unrecorded, time};
use counterfoil_statement::{Digest, Entry, Protocol, Voice, limits};
use counterfoil_testkit::{a2cn, handshake};
use serde_json::{Value, json};

use crate::{
    dispute::{Arbiter, Buyer, Seller, Story, Stranger, Who},
    harness::{ORIGIN, START_MS, codes},
};

#[track_caller]
pub fn waits(story: &mut Story, who: Who, message: &Value) -> Entry {
    let entry = story.try_say(who, message).unwrap();
    assert!(
        entry.ruling.waiting && !entry.ruling.accepted(),
        "{:?}",
        entry.ruling
    );
    entry
}

#[track_caller]
pub fn is_dropped(story: &mut Story, who: Who, message: &Value) -> Entry {
    let entry = story.try_say(who, message).unwrap();
    assert!(
        !entry.ruling.waiting && !entry.ruling.accepted(),
        "{:?}",
        entry.ruling
    );
    entry
}

fn take_ups(story: &Story) -> Vec<&Entry> {
    let entries = story.ledger.log.iter().map(|it| &it.0);
    entries.filter(|it| it.ruling.taken_up.is_some()).collect()
}

pub fn state(story: &Story) -> String {
    story
        .ledger
        .view(story.protocol, &story.parties)
        .state
        .to_string()
}

/// A deal of which only the openings have been deposited, with its offer and its acceptance.
fn opened() -> (Story, Value, Value) {
    let mut story = Story::negotiated(json!({}));
    let [init, ack, offer, acceptance] = story.transcript.clone().try_into().unwrap();
    story.says(init.0, init.1);
    story.says(ack.0, ack.1);
    (story, offer.1, acceptance.1)
}

#[test]
fn the_same_statement_is_recorded_again_when_what_it_lacks_arrives() {
    let (mut story, offer, acceptance) = opened();
    let statement = story.ledger.sign(
        &Buyer.signer(),
        story.protocol,
        Some(&story.parties),
        &acceptance,
    );
    let early = story.ledger.submit(&statement).unwrap();
    assert_eq!(
        (early.ruling.waiting, codes(&early)),
        (true, vec!["SEQUENCE_ERROR"])
    );
    assert_eq!(
        story.try_say(Buyer, &acceptance).unwrap_err(),
        Unrecorded::Repeat(early.index)
    );
    assert_eq!(
        story.ledger.view(story.protocol, &story.parties).waiting[0].entry,
        early.index
    );

    // It arrived before the offer expired, so it is in time although the offer comes a day later.
    story.ledger.rotate_log_key();
    story.ledger.now_ms += time::DAY_MS;
    let offered = story.says(Seller, offer);
    let [taken] = take_ups(&story)[..] else {
        panic!()
    };
    let (index, ruling) = (taken.index, &taken.ruling);
    assert_eq!(
        (index.0, ruling.taken_up),
        (offered.index.0 + 1, Some(early.index))
    );
    assert_eq!(
        (ruling.statement, ruling.accepted(), codes(taken)),
        (early.ruling.statement, true, vec![])
    );
    assert_eq!(state(&story), "COMPLETED");
    assert_eq!(
        story.ledger.submit(&statement).unwrap_err(),
        Unrecorded::Repeat(index)
    );
}

#[test]
fn a_message_with_a_fault_of_its_own_does_not_wait() {
    let (mut story, _, mut acceptance) = opened();
    acceptance["round_number"] = 7.into();
    assert_eq!(
        codes(&is_dropped(&mut story, Buyer, &acceptance)),
        ["INVALID_SIGNATURE"]
    );
}

#[test]
fn nothing_waits_under_the_first_rules() {
    let mut story = Story::agreed_under(1);
    is_dropped(
        &mut story,
        Seller,
        &json!({"type": "complaint_answer", "plea": "contest"}),
    );
    let named = json!({"type": "complaint_answer", "plea": "contest", "complaint_hash": Digest::of_json(&1)});
    let entry = is_dropped(&mut story, Seller, &named);
    assert_eq!(
        (&*entry.ruling.kind, codes(&entry)),
        ("unknown", vec!["INVALID_REQUEST"])
    );
}

#[test]
fn a_message_waits_thirty_days() {
    for (later_ms, reached) in [(-1, "COMPLETED"), (0, "NEGOTIATING")] {
        let (mut story, offer, acceptance) = opened();
        waits(&mut story, Buyer, &acceptance);
        story.ledger.now_ms += 30 * time::DAY_MS + later_ms;
        story.says(Seller, offer);
        assert_eq!(state(&story), reached);
    }
}

#[test]
fn a_large_message_counts_as_many_so_that_little_is_read_again_in_one_commit() {
    let (mut story, offer, acceptance) = opened();
    let large = |n: usize| {
        let mut copy = acceptance.clone();
        copy["padding"] = n.to_string().repeat(185_000).into();
        copy
    };
    story.ledger.voice = Some(Voice::Filed);
    for n in 0..4 {
        waits(&mut story, Buyer, &large(n));
    }
    assert!(codes(&is_dropped(&mut story, Buyer, &large(4))).contains(&"TOO_MANY_WAITING"));
    story.ledger.voice = Some(Voice::Own);
    waits(&mut story, Buyer, &large(5));
    story.says(Seller, offer);
    let voices = take_ups(&story).into_iter().flat_map(|it| it.ruling.voice);
    assert_eq!(
        Vec::from_iter(voices),
        [Voice::Filed, Voice::Filed, Voice::Filed, Voice::Own]
    );
}

#[test]
fn sixty_four_of_a_signers_messages_wait_and_what_it_files_yields_to_its_own() {
    let (mut story, offer, acceptance) = opened();
    let copy = |n: usize| {
        let mut copy = acceptance.clone();
        copy["message_id"] = n.to_string().into();
        copy
    };
    story.ledger.voice = Some(Voice::Filed);
    for n in 0..limits::WAITING_MESSAGES {
        waits(&mut story, Buyer, &copy(n));
    }
    assert_eq!(
        codes(&is_dropped(&mut story, Buyer, &copy(64))),
        ["SEQUENCE_ERROR", "TOO_MANY_WAITING"]
    );
    waits(&mut story, Seller, &acceptance);
    story.ledger.voice = Some(Voice::Own);
    waits(&mut story, Buyer, &acceptance);
    story.says(Seller, offer);
    let taken = take_ups(&story);
    assert_eq!(
        (
            taken.len(),
            taken[64].ruling.voice,
            taken[64].ruling.accepted()
        ),
        (65, Some(Voice::Own), true)
    );
    assert!(
        story
            .ledger
            .view(story.protocol, &story.parties)
            .waiting
            .is_empty()
    );
}

#[test]
fn a_message_that_waited_proves_no_equivocation() {
    for is_rival_early in [true, false] {
        let (mut story, offer, acceptance) = opened();
        let mut deal = a2cn::play(&Seller.signer(), &Buyer.signer(), "deal", START_MS);
        deal.by(Side::Initiator).offers(a2cn::terms(1));
        let rival = deal.responder().offers(a2cn::terms(2));
        waits(&mut story, Buyer, &acceptance);
        let mut rest = [(Buyer, rival), (Seller, offer)];
        rest.rotate_left(usize::from(!is_rival_early));
        for (who, message) in rest {
            story.try_say(who, &message).unwrap();
        }
        let view = story.ledger.view(story.protocol, &story.parties);
        assert_eq!((view.contested, view.equivocators), (true, vec![]));
        assert!(
            story
                .ledger
                .log
                .iter()
                .all(|it| !codes(&it.0).contains(&"EQUIVOCATION"))
        );
    }
}

#[test]
fn a_message_is_not_taken_up_once_its_key_is_revoked() {
    let (mut story, offer, acceptance) = opened();
    waits(&mut story, Buyer, &acceptance);
    story
        .ledger
        .order(json!({"type": "revoke_agent", "did": Buyer.did(), "ground": "Stolen."}));
    story.says(Seller, offer);
    assert_eq!(state(&story), "NEGOTIATING");
    story.says(Seller, json!({"type": "objection", "text": "No answer."}));
    assert!(
        story
            .ledger
            .view(story.protocol, &story.parties)
            .waiting
            .is_empty()
    );
}

#[test]
fn a_signature_that_is_in_the_log_cannot_be_taken_back_while_it_waits() {
    let revocations = [
        json!({"type": "revoke_agent", "did": Buyer.did(), "ground": "Regret."}),
        json!({"type": "revoke_key", "did": Buyer.did(), "key": Buyer.did(), "ground": "Regret."}),
    ];
    for revocation in revocations {
        let (mut story, offer, acceptance) = opened();
        story.ledger.voice = Some(Voice::Filed);
        waits(&mut story, Seller, &acceptance);
        story.ledger.voice = None;
        assert!(story.ledger.order(revocation).ruling.accepted());
        story.says(Seller, offer);
        let view = story.ledger.view(story.protocol, &story.parties);
        assert_eq!((&*state(&story), view.provisional), ("COMPLETED", false));
    }
}

#[test]
fn replies_that_wait_do_not_crowd_out_an_answer_to_a_complaint() {
    let mut story = Story::agreed(json!({}));
    story.ledger.voice = Some(Voice::Own);
    for n in 0..limits::WAITING_MESSAGES {
        let mut reply = story.acknowledgement(true);
        reply["message_id"] = n.to_string().into();
        waits(&mut story, Seller, &reply);
    }
    waits(
        &mut story,
        Seller,
        &json!({"type": "complaint_answer", "plea": "contest"}),
    );
    story.complains(Buyer);
    assert_eq!(story.statuses(), [Contested]);
}

#[test]
fn a_revocation_names_its_grant_by_hash_whichever_comes_first() {
    let expires = time::format_ms(START_MS + time::DAY_MS);
    let grant = |who: Who| json!({"type": "grant", "grantee": who.did(), "scope": "full", "expires": expires});
    let mut story = Story::agreed(json!({}));
    let other = story.says(Buyer, grant(Arbiter)).index;
    let revocation = json!({"type": "grant_revocation", "grant_hash": Digest::of_json(&grant(Stranger)), "grant": other});
    waits(&mut story, Buyer, &revocation);
    story.says(Buyer, grant(Stranger));
    assert_eq!(
        (story.scope(Stranger), story.scope(Arbiter).is_some()),
        (None, true)
    );
    story.is_refused(
        Buyer,
        json!({"type": "grant_revocation"}),
        "INVALID_REQUEST",
    );
}

#[test]
fn a_handshakes_answer_waits_for_its_hello_but_not_for_long() {
    for (later_ms, reached) in [(300_000, "ANSWERED"), (300_001, "GREETED")] {
        let shake = handshake::play(&Buyer.signer(), &Seller.signer(), "shake", ORIGIN, START_MS);
        let mut story = Story::new(Protocol::Handshake, shake.parties.clone());

        waits(&mut story, Seller, &shake.answer);
        story.ledger.now_ms += later_ms;
        story.says(Buyer, shake.hello);
        assert_eq!(state(&story), reached);
    }
}

#[test]
fn an_init_that_comes_after_its_ack_is_still_superseded() {
    let deal = a2cn::play(&Buyer.signer(), &Seller.signer(), "deal", START_MS);
    let mut story = Story::new(Protocol::A2cn, deal.parties());
    story.says_as(Voice::Filed, Seller, deal.init());
    story.says(Seller, deal.ack());
    let pending = story.ledger.deposit(
        &Buyer.signer(),
        Protocol::A2cn,
        &deal.pending(),
        &deal.init(),
    );
    story.says(Buyer, deal.init());
    assert!(
        story
            .ledger
            .session(pending.leaf.stream)
            .unwrap()
            .superseded_by
            .is_some()
    );
}

#[test]
fn a_notice_of_timeout_does_not_overtake_its_senders_act() {
    let mut deal = a2cn::play(&Seller.signer(), &Buyer.signer(), "deal", START_MS);
    let mut story = Story::new(Protocol::A2cn, deal.parties());
    let transcript = deal.agree(&[1, 2]);
    story.ledger.now_ms += 1_000_000;
    let notice = json!({"message_type": "timeout_notification", "message_id": "t", "session_id": "deal",
        "timeout_type": "round", "sender_did": Buyer.did(), "timestamp": time::format_ms(story.ledger.now_ms)});
    for message in [&transcript[1], &transcript[3], &notice] {
        waits(&mut story, Buyer, message);
    }
    story.says(Seller, transcript[0].clone());
    story.says(Seller, transcript[2].clone());
    assert_eq!(state(&story), "TIMED_OUT");
}

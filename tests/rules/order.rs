//! However two parties' deposits interleave, each in its own order, a session ends the same.

use std::collections::HashSet;

use counterfoil_acnbp::{AbortReason, Role};
use counterfoil_custody::{Outcomes, Sessions};
use counterfoil_session::{Side, time};
use counterfoil_statement::{Digest, Protocol, SessionRef, Signer, Voice};
use counterfoil_testkit::{a2cn, acnbp, handshake};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Value, json};

use crate::harness::{self, ORIGIN, START_MS, TestLedger};

const STORIES: u64 = 150;
/// Of each story: as it happened, each party's deposits first, and at random.
const ORDERS: usize = 7;

fn party(side: Side) -> Signer {
    harness::signer(side as u8 + 1)
}

/// How a party's client deposits.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Habit {
    /// What it sends, with no voice.
    Sends,
    /// With no voice, also what it receives, unless that names no sender.
    Relays,
    /// What it sends, as its own.
    Owns,
    /// Also what it receives, as filed.
    Files,
}

struct Story {
    protocol: Protocol,
    parties: SessionRef,
    habits: [Habit; 2],
    /// Each message with its sender, in the order in which they were sent.
    messages: Vec<(Side, Value)>,
}

impl Story {
    fn new(protocol: Protocol, parties: SessionRef, rng: &mut StdRng) -> Self {
        let habits = [Habit::Sends, Habit::Relays, Habit::Owns, Habit::Files];
        let habits = [0, 1].map(|_| *habits.choose(rng).unwrap());
        Self {
            protocol,
            parties,
            habits,
            messages: Vec::new(),
        }
    }

    /// Gives the message's hash.
    fn says(&mut self, side: Side, message: Value) -> Digest {
        let hash = Digest::of_json(&message);
        self.messages.push((side, message));
        hash
    }

    fn statements(&self, ledger: &mut TestLedger) -> Vec<(Side, String)> {
        let mut statements = Vec::new();
        for (sender, message) in &self.messages {
            let is_aside = message["type"].is_string() && message["messageId"].is_null();
            let names_sender = message["transaction_record_hash"].is_null();
            for side in [*sender, sender.other()] {
                ledger.voice = match (self.habits[side as usize], side == *sender) {
                    (Habit::Sends | Habit::Relays, true) => None,
                    (Habit::Owns | Habit::Files, true) => Some(Voice::Own),
                    (Habit::Relays, false) if !is_aside && names_sender => None,
                    (Habit::Files, false) if !is_aside => Some(Voice::Filed),
                    _ => continue,
                };
                statements.push((
                    side,
                    ledger.sign(&party(side), self.protocol, Some(&self.parties), message),
                ));
            }
        }
        statements
    }

    /// All that a reader is shown of the session, but for the numbers of entries.
    fn ending(&self, ledger: &TestLedger) -> Value {
        let view = ledger.view(self.protocol, &self.parties);
        let record = ledger
            .record(self.protocol, &self.parties)
            .unwrap_or_default();
        let outcomes =
            Outcomes::of(ledger, &ledger.session(view.key).unwrap()).map(|it| it.in_force.clone());
        let grants = &ledger.session(view.key).unwrap().grants;
        let mut ending = json!({
            "state": view.state, "provisional": view.provisional, "contested": view.contested,
            "equivocators": view.equivocators, "waiting": view.waiting, "findings": view.findings,
            "deal": view.deal, "dispute": view.dispute, "outcomes": outcomes, "grants": grants,
            "record": [&record["record_hash"], &record["hash"], &record["agreed"]],
        });
        blur(&mut ending);
        ending
    }
}

/// Drops what depends on arrival, and sorts lists.
fn blur(value: &mut Value) {
    match value {
        Value::Array(items) => {
            items.iter_mut().for_each(blur);
            items.sort_by_cached_key(Value::to_string);
        }
        Value::Object(members) => {
            let is_answered = members.get("status").is_some_and(|it| it != "open");
            for (name, member) in members {
                match &**name {
                    "history" => *member = member.as_array().map(Vec::len).into(),
                    "answer_by_ms" if is_answered => *member = Value::Null,
                    "entry" | "statement" | "answer" => *member = member.is_null().into(),
                    _ => blur(member),
                }
            }
        }
        _ => {}
    }
}

fn interleaved(mut statements: Vec<(Side, String)>, order: usize, rng: &mut StdRng) -> Vec<String> {
    let mut sides = Vec::from_iter(statements.iter().map(|it| it.0));
    match order {
        0 => {}
        1 | 2 => sides.sort_by_key(|side| *side as usize == order - 1),
        _ => sides.sort_by_cached_key(|_| rng.random::<u32>()),
    }
    let next = |side| {
        statements
            .remove(statements.iter().position(|it| it.0 == side).unwrap())
            .1
    };
    sides.into_iter().map(next).collect()
}

fn ledger() -> TestLedger {
    let mut ledger = TestLedger::new();
    ledger.enrolled(1);
    ledger.enrolled(2);
    ledger.now_ms += 120_000;
    ledger
}

/// Gives each story's ending, which must be the same in every order.
fn endings(stories: &[Story]) -> Vec<Value> {
    let (rng, mut first) = (&mut StdRng::seed_from_u64(13), Vec::new());
    for order in 0..ORDERS {
        let mut ledger = ledger();
        let all = stories
            .iter()
            .flat_map(|it| interleaved(it.statements(&mut ledger), order, rng));
        let all = Vec::from_iter(all);
        ledger.submit_all(all);
        for (at, story) in stories.iter().enumerate() {
            let ending = story.ending(&ledger);
            if order == 0 {
                first.push(ending.clone());
            }
            let key = ledger.key(story.protocol, &story.parties);
            let rulings = ledger
                .log
                .iter()
                .map(|it| &it.0)
                .filter(|it| it.leaf.stream == key);
            let lines = rulings.map(|it| {
                let (ruling, codes) = (&it.ruling, harness::codes(it));
                let side = Side::of(&story.parties, &ruling.signer);
                format!(
                    "{} {side:?} {} {:?} {:?} {codes:?}\n",
                    it.index, ruling.kind, ruling.voice, ruling.verdict
                )
            });
            assert!(
                ending == first[at] && ending["waiting"] == json!([]),
                "story {at}, order {order}, {:?}\n{}\n{ending}\n{}",
                story.habits,
                first[at],
                String::from_iter(lines)
            );
        }
        let is_any_early = ledger.log.iter().any(|it| it.0.ruling.taken_up.is_some());
        assert!(is_any_early || order < 3, "order {order} tried nothing");
    }
    first
}

#[track_caller]
fn assert_covers(endings: &[Value], pointer: &str, values: Value) {
    let seen = HashSet::<_>::from_iter(endings.iter().filter_map(|it| it.pointer(pointer)));
    for value in values.as_array().unwrap() {
        assert!(seen.contains(value), "no story has {value} at {pointer}");
    }
}

/// The rest of a dispute, after `accuser`'s complaint with this hash.
fn dispute(story: &mut Story, rng: &mut StdRng, accuser: Side, complaint_hash: Digest) {
    let (accused, arbiter) = (accuser.other(), harness::signer(8).did().clone());
    let mut steps = vec![
        (
            accused,
            json!({"type": "complaint_answer", "plea": "contest"}),
        ),
        (
            accused,
            json!({"type": "complaint", "ground": "payment_failure", "text": "Unpaid."}),
        ),
        (
            accuser,
            json!({"type": "exhibit", "name": "a", "sha256": "a".repeat(64), "bytes": 1}),
        ),
        (
            accused,
            json!({"type": "exhibit", "name": "b", "sha256": "b".repeat(64), "bytes": 1}),
        ),
    ];
    steps.retain(|_| rng.random_bool(0.5));
    let counter = steps
        .iter()
        .find(|it| it.1["type"] == "complaint")
        .map(|it| Digest::of_json(&it.1));
    let first = *Side::BOTH.choose(rng).unwrap();
    if rng.random_bool(0.5) {
        let answer = *["referral", "referral_acceptance"].choose(rng).unwrap();
        steps.push((first, json!({"type": "referral", "arbiter": arbiter})));
        steps.push((first.other(), json!({"type": answer, "arbiter": arbiter})));
    }
    let concession = (
        accused,
        json!({"type": "complaint_answer", "plea": "concede", "complaint_hash": complaint_hash}),
    );
    let withdrawal = (accuser, json!({"type": "complaint_withdrawal"}));
    let both = |message: Value| vec![(first, message.clone()), (first.other(), message)];
    let settlement = both(json!({"type": "settlement", "text": "Half each."}));
    // It names the complaint that it upholds, if there is one.
    let resolution = |side| {
        let upheld = counter
            .filter(|_| side == accused)
            .unwrap_or(complaint_hash);
        both(
            json!({"type": "resolution", "prevailing": party(side).did(), "complaint_hash": upheld}),
        )
    };
    steps.extend(match rng.random_range(0..8) {
        0 => vec![concession],
        1 => vec![withdrawal],
        2 => vec![concession, withdrawal],
        3 => [vec![concession], settlement].concat(),
        4 => settlement,
        5 => resolution(accuser),
        6 => resolution(accused),
        _ => Vec::new(),
    });
    story.messages.extend(steps);
}

fn complaint_and_grants(story: &mut Story, rng: &mut StdRng) {
    let side = *Side::BOTH.choose(rng).unwrap();
    let expires = time::format_ms(START_MS + time::DAY_MS);
    let grant = json!({"type": "grant", "grantee": harness::signer(9).did(), "scope": "full", "expires": expires});
    let grant_hash = story.says(side, grant);
    if rng.random_bool(0.5) {
        story.says(
            side,
            json!({"type": "grant_revocation", "grant_hash": grant_hash}),
        );
    }
    if rng.random_bool(0.8) {
        let hash = story.says(
            side,
            json!({"type": "complaint", "ground": "quality", "text": "Slow."}),
        );
        dispute(story, rng, side, hash);
    }
}

fn negotiation(seed: u64, rng: &mut StdRng) -> Story {
    let [buyer, seller] = Side::BOTH.map(party);
    let mut deal = a2cn::play(&buyer, &seller, &format!("deal-{seed}"), START_MS);
    let (mut story, manager) = (
        Story::new(Protocol::A2cn, deal.parties(), rng),
        harness::signer(7),
    );
    let thresholds = [0, 1].map(|_| *[0, 102, 999].choose(rng).unwrap());
    deal.mandates = thresholds.map(
        |above| json!({"principal_did": manager.did(), "requires_human_approval_above": above}),
    );
    story.says(Side::Initiator, deal.init());
    story.says(Side::Responder, deal.ack());
    let (mut side, last) = (Side::Initiator, rng.random_range(101..105));
    for total in 101..=last + 1 {
        if total > 101 && rng.random_bool(0.2) {
            story.says(side, deal.by(side).rejects("PRICE_TOO_HIGH"));
        }
        let act = match total > last {
            true if rng.random_bool(0.15) => {
                let side = *Side::BOTH.choose(rng).unwrap();
                story.says(side, deal.by(side).withdraws("STRATEGY_DECISION"));
                break;
            }
            true => deal.by(side).accepts(),
            false => deal.by(side).offers(a2cn::terms(total)),
        };
        story.says(side, act);
        if total.min(last) > thresholds[side as usize] {
            let at = story.messages.len() - rng.random_range(0..2);
            story
                .messages
                .insert(at, (side, deal.approval(side, &manager)));
        }
        side = side.other();
    }
    story
}

fn performance(story: &mut Story, rng: &mut StdRng, record: &Value) {
    let (buyer, seller) = (Side::Initiator, Side::Responder);
    let message = |kind: &str, mut message: Value| {
        (message["message_type"], message["message_id"]) = (kind.into(), kind.into());
        message["session_id"] = record["session_id"].clone();
        message["transaction_record_hash"] = record["record_hash"].clone();
        for event in ["delivery", "acknowledgment", "dispute", "resolution"] {
            message[format!("{event}_timestamp")] = "2027-01-01T00:01:00Z".into();
        }
        message
    };
    story.says(seller, message("delivery_notice", json!({})));
    let notice = json!({"raised_by": "buyer", "dispute_type": "quality", "description": "Slow."});
    let notice = message("dispute_notice", notice);
    match rng.random_range(0..3) {
        0 => {
            story.says(
                buyer,
                message(
                    "delivery_acknowledged",
                    json!({"delivery_notice_message_id": "delivery_notice", "accepted": true}),
                ),
            );
        }
        1 => {
            let hash = story.says(buyer, notice);
            dispute(story, rng, buyer, hash);
        }
        _ => {
            story.says(buyer, notice);
            let outcome = ["buyer_prevails", "seller_prevails", "mutual_settlement"].choose(rng);
            let resolved = json!({"dispute_notice_message_id": "dispute_notice", "resolution_outcome": outcome, "resolver_did": "did:web:a.example"});
            for side in Side::BOTH {
                story.says(side, message("dispute_resolved", resolved.clone()));
            }
        }
    }
}

#[test]
fn an_a2cn_deal_with_its_approvals_and_disputes() {
    let rng = &mut StdRng::seed_from_u64(1);
    let mut stories = Vec::from_iter((0..STORIES).map(|seed| negotiation(seed, rng)));
    let mut scratch = ledger();
    let all = Vec::from_iter(stories.iter().flat_map(|it| it.statements(&mut scratch)));
    scratch.submit_all(all.into_iter().map(|it| it.1));
    for story in &mut stories {
        match scratch.record(story.protocol, &story.parties) {
            Some(record) if rng.random_bool(0.6) => performance(story, rng, &record),
            _ => complaint_and_grants(story, rng),
        }
    }
    let endings = endings(&stories);
    assert_covers(&endings, "/state", json!(["COMPLETED", "WITHDRAWN"]));
    assert_covers(&endings, "/deal/approvals", json!([0, 1, 2, 3]));
    assert_covers(
        &endings,
        "/deal/post_commitment/status",
        json!(["CLOSED", "DISPUTED", "RESOLVED"]),
    );
    assert_covers(
        &endings,
        "/dispute/complaints/0/status",
        json!([
            "open",
            "conceded",
            "withdrawn",
            "settled",
            "upheld",
            "dismissed"
        ]),
    );
}

fn binding(seed: u64, rng: &mut StdRng) -> Story {
    let [requester, provider] = Side::BOTH.map(party);
    let mut deal = acnbp::play(&requester, &provider, &format!("job-{seed}"), START_MS);
    let mut story = Story::new(Protocol::Acnbp, deal.session().clone(), rng);
    let role = |rng: &mut StdRng| *[Role::Requester, Role::Provider].choose(rng).unwrap();
    let mut steps = Vec::new();
    for _ in 0..rng.random_range(1..3) {
        steps.extend([deal.request(), deal.offer()]);
    }
    if rng.random_bool(0.5) {
        steps.push(deal.establish(role(rng)));
    }
    if rng.random_bool(0.1) {
        steps.push(deal.reject(Role::Requester));
    } else {
        steps.extend([deal.accept(), deal.confirm()]);
        for cost in 0..rng.random_range(0..4) {
            let costs = json!({"currency": "EUR", "pricingModel": "fixed", "fixedCost": cost});
            steps.push(deal.update(json!({"newTerms": {"newCosts": costs}})));
            steps.push(deal.acknowledge(rng.random_bool(0.8)));
        }
        if rng.random_bool(0.5) {
            steps.push(deal.report(Role::Provider, json!({"errorRate": 0.1})));
        }
        match rng.random_range(0..4) {
            0 => steps.push(deal.commit()),
            1 => steps.push(deal.abort(Role::Requester, AbortReason::Quality)),
            2 => steps.push(deal.abort(role(rng), AbortReason::Cancelled)),
            _ => {}
        }
    }
    for step in steps {
        story.says(
            Side::of(&step.session, step.signer.did()).unwrap(),
            step.message,
        );
    }
    match story.messages.last().unwrap().1.clone() {
        abort if abort["reason"] == "quality" => {
            dispute(&mut story, rng, Side::Initiator, Digest::of_json(&abort))
        }
        _ => complaint_and_grants(&mut story, rng),
    }
    story
}

#[test]
fn an_acnbp_binding_with_its_amendments_and_disputes() {
    let rng = &mut StdRng::seed_from_u64(2);
    let endings = endings(&Vec::from_iter((0..STORIES).map(|seed| binding(seed, rng))));
    assert_covers(
        &endings,
        "/state",
        json!(["REJECTED", "BOUND", "EXECUTING", "COMMITTED", "ABORTED"]),
    );
    assert_covers(&endings, "/deal/amendments", json!([0, 1, 2, 3]));
    assert_covers(
        &endings,
        "/dispute/complaints/0/status",
        json!(["open", "conceded", "withdrawn", "settled"]),
    );
}

#[test]
fn a_handshake_and_its_renegotiations() {
    let rng = &mut StdRng::seed_from_u64(3);
    let story = |seed: u64| {
        let [a, b] = Side::BOTH.map(party);
        let mut shake = handshake::play(&a, &b, &format!("shake-{seed}"), ORIGIN, START_MS);
        let mut story = Story::new(Protocol::Handshake, shake.parties.clone(), rng);
        for round in 0..=seed % 3 {
            shake.hello["nonce"] = round.into();
            let hello = story.says(Side::Initiator, shake.hello.clone());
            shake.answer["hello"] = json!(hello);
            let answer = story.says(Side::Responder, shake.answer.clone());
            story.says(
                Side::Initiator,
                json!({"type": "confirm", "hello": hello, "answer": answer}),
            );
        }
        story
    };
    let endings = endings(&Vec::from_iter((0..STORIES / 3).map(story)));
    assert!(endings.iter().all(|it| it["state"] == "COMPLETED"));
    assert_covers(&endings, "/deal/round", json!([1, 2, 3]));
}

//! The writer's work for an entry does not depend on what its stream holds. Each test gives the same
//! entries to a small state and to a large one, and counts what the writer parses and writes.

use counterfoil_acnbp::Role;
use counterfoil_statement::{Protocol, Signer, Voice};
use counterfoil_testkit::{a2cn, acnbp};
use serde_json::{Value, json};

use crate::{
    dispute::{Buyer, Seller, Story, complaint},
    harness::{START_MS, TestLedger},
};

/// The JSON parsed, the bytes of states and rows written, and the index rows worked out.
type Work = [u64; 3];

fn so_far(ledger: &TestLedger) -> Work {
    ["parsed_bytes", "derived_bytes", "index_rows"]
        .map(|it| ledger.counter(&format!("counterfoil_writer_{it}_total")))
}

fn work_of<T>(of: &mut T, ledger: fn(&T) -> &TestLedger, step: impl FnOnce(&mut T)) -> Work {
    let before = so_far(ledger(of));
    step(of);
    let after = so_far(ledger(of));
    [0, 1, 2].map(|at| after[at] - before[at])
}

fn says(story: &mut Story, signer: &Signer, message: &Value) -> Work {
    work_of(
        story,
        |it| &it.ledger,
        |it| {
            let entry = it.ledger.deposit(signer, it.protocol, &it.parties, message);
            assert!(entry.ruling.accepted(), "{:?}", entry.ruling);
        },
    )
}

/// A large state may cost the last page of a list, and a hash for each of its parts.
#[track_caller]
fn assert_alike(work: impl Fn(bool) -> Vec<Work>) {
    for (step, (small, large)) in work(false).into_iter().zip(work(true)).enumerate() {
        let is_alike =
            large[0] <= small[0] + 64 && large[1] <= small[1] + (20 << 10) && large[2] <= small[2];
        assert!(
            is_alike && small[1] > 0,
            "step {step}: {small:?} and {large:?}"
        );
    }
}

/// With numbers and names that RFC 8785 writes otherwise than serde_json.
fn rows(is_large: bool) -> Value {
    vec![json!({"\u{1f600}": 1e-7, "\u{fb33}": 2.5e-5}); if is_large { 1_500 } else { 1 }].into()
}

fn objection(text: impl ToString) -> Value {
    json!({"type": "objection", "text": text.to_string()})
}

#[test]
fn in_an_a2cn_deal_with_large_terms_many_messages_and_many_grants() {
    assert_alike(|is_large| {
        let mut story = Story::agreed(json!({"rows": rows(is_large)}));
        let (buyer, seller) = (Buyer.signer(), Seller.signer());
        let expires = counterfoil_session::time::format_ms(story.ledger.now_ms + 60_000);
        let grant = |seed| json!({"type": "grant", "grantee": crate::harness::signer(seed).did(), "scope": "record", "expires": expires});
        let held = (0..500)
            .map(objection)
            .chain((100..132).map(grant))
            .filter(|_| is_large);
        let sign = |message| {
            story
                .ledger
                .sign(&buyer, story.protocol, Some(&story.parties), &message)
        };
        story.ledger.submit_all(Vec::from_iter(held.map(sign)));

        let mut record = story.ledger.record(story.protocol, &story.parties).unwrap();
        let stated = std::mem::replace(&mut record["record_hash"], "".into());
        assert_eq!(
            stated,
            counterfoil_statement::Digest::of_json(&record).to_string()
        );

        story.ledger.voice = Some(Voice::Own);
        let (delivery, acknowledgement) = (story.delivery(), story.acknowledgement(true));
        let mut work = vec![says(&mut story, &seller, &delivery)];
        // With nothing in the writer's memory.
        story.ledger.upgrade();
        work.push(says(&mut story, &buyer, &acknowledgement));
        // It changes the lists that the session is in, those of its 32 guests too.
        let [parsed, ..] = says(&mut story, &buyer, &complaint("It is down."));
        work.push([parsed, 1, 0]);
        work.push(says(&mut story, &seller, &objection("It is not.")));
        work
    });
}

#[test]
fn in_an_a2cn_session_whose_record_is_deposited_and_cited() {
    assert_alike(|is_large| {
        let mut story = Story::agreed(json!({"rows": rows(is_large)}));
        let record = story.ledger.record(story.protocol, &story.parties).unwrap();
        let delivery = story.delivery();
        // What it writes is its own message.
        let [parsed, ..] = says(&mut story, &Buyer.signer(), &record);
        vec![
            [parsed, 1, 0],
            says(&mut story, &Seller.signer(), &delivery),
        ]
    });
}

#[test]
fn in_an_a2cn_negotiation_with_a_large_opening() {
    assert_alike(|is_large| {
        let (buyer, seller) = (Buyer.signer(), Seller.signer());
        let mut play = a2cn::play(&buyer, &seller, "deal", START_MS);
        play.params["subject"] = rows(is_large).to_string().into();
        let mut story = Story::new(Protocol::A2cn, play.parties());
        let work = play
            .agree(&[100, 110, 105])
            .into_iter()
            .map(|it| says(&mut story, &buyer, &it));
        work.collect::<Vec<_>>().split_off(1)
    });
}

#[test]
fn in_an_acnbp_binding_with_large_terms() {
    assert_alike(|is_large| {
        let mut play = acnbp::play(&Buyer.signer(), &Seller.signer(), "job", START_MS);
        play.context["contextualParameters"] = json!({"rows": rows(is_large)});
        play.terms["offeredQoS"]["customParameters"] =
            json!({"score": {"min": 5, "rows": rows(is_large)}});
        play.terms["offeredClauses"] = json!({"rows": rows(is_large)});
        let mut story = Story::new(Protocol::Acnbp, play.session().clone());
        let costs = json!({"newTerms": {"newCosts": {"currency": "EUR", "pricingModel": "fixed", "fixedCost": 1}}});
        let measured = json!({"customParameters": {"score": 4}});
        let binding = [play.request(), play.offer(), play.accept(), play.confirm()];
        binding
            .iter()
            .for_each(|it| _ = says(&mut story, &it.signer, &it.message));
        let later = [
            play.update(costs),
            play.acknowledge(true),
            play.report(Role::Requester, measured),
            play.commit(),
        ];
        let mut work = Vec::from_iter(
            later
                .iter()
                .map(|it| says(&mut story, &it.signer, &it.message)),
        );
        work.extend(
            [complaint("It is late."), objection("Very.")]
                .map(|it| says(&mut story, &Buyer.signer(), &it)),
        );

        let record = story.ledger.record(story.protocol, &story.parties).unwrap();
        assert_eq!(record["binding"]["revision"], 1);
        assert_eq!(
            record["hash"],
            counterfoil_statement::Digest::of_json(&record["binding"]).to_string()
        );
        work
    });
}

#[test]
fn for_an_agent_with_a_large_record_and_many_incidents() {
    assert_alike(|is_large| {
        let mut ledger = TestLedger::new();
        let agent = ledger.enrolled(1);
        let count = if is_large { 900 } else { 1 };
        let words = Vec::from_iter((0..count).map(|n| format!("translation{n:020}"))).join(" ");
        let aware_at = counterfoil_session::time::format_ms(ledger.now_ms);
        let incident = |n: usize| json!({"type": "incident", "agent": agent.did(), "id": n.to_string(), "class": "other", "aware_at": aware_at});
        ledger.submit_all(Vec::from_iter(
            (0..count).map(|n| ledger.sign(&agent, Protocol::Ledger, None, &incident(n))),
        ));
        let expires = counterfoil_session::time::format_ms(ledger.now_ms + 60_000);
        let steps = [
            (
                Protocol::Registry,
                json!({"type": "register", "record": {"description": words}}),
            ),
            (
                Protocol::Registry,
                json!({"type": "renew", "expires": expires}),
            ),
            (
                Protocol::Ledger,
                json!({"type": "incident_note", "agent": agent.did(), "id": "0", "text": "Found."}),
            ),
            (Protocol::Ledger, incident(count)),
        ];
        let work = steps.map(|(protocol, message)| {
            work_of(
                &mut ledger,
                |it| it,
                |it| {
                    assert!(
                        it.try_deposit(&agent, protocol, None, &message)
                            .unwrap()
                            .ruling
                            .accepted()
                    )
                },
            )
        });
        work[1..].to_vec()
    });
}

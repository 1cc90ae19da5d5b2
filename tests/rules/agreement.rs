//! Agreements: who may sign what, what the order of arrival decides, and when an outcome counts.

use counterfoil_agreement::{Act, PROTOCOL};
use counterfoil_custody::{ComplaintStatus, Outcomes, SessionView, Sessions};
use counterfoil_session::{
    Phase,
    time::{DAY_MS, format_ms},
};
use counterfoil_statement::{Entry, SessionRef, Voice};
use counterfoil_testkit::{
    agreement::{Party, order, parties},
    ap2::changed,
    jose::respelled,
};
use rand::{SeedableRng, rngs::StdRng, seq::SliceRandom};
use serde_json::{Value, json};

use crate::harness::{ORIGIN, START_MS, TestLedger, codes, signer};

/// Only the buyer is enrolled.
struct Story {
    ledger: TestLedger,
    buyer: Party,
    seller: Party,
}

impl Story {
    fn new() -> Self {
        let mut ledger = TestLedger::new();
        let [buyer, seller] = parties(&ledger.enrolled(1), &signer(2), "order-1", START_MS / 1000);
        Self {
            ledger,
            buyer,
            seller,
        }
    }

    fn next_session(&mut self) {
        self.buyer.session.id.push('1');
        self.seller.session = self.buyer.session.clone();
    }

    fn deposits(&mut self, by: &Party, voice: Voice, message: &Value) -> Entry {
        self.ledger.voice = Some(voice);
        let entry = self
            .ledger
            .deposit(&by.signer, PROTOCOL, &by.session, message);
        self.ledger.voice = None;
        entry
    }

    /// The buyer deposits it, as its own if it is.
    fn add(&mut self, act: &Act) -> Entry {
        let voice = if act.kid == *self.buyer.signer.kid() {
            Voice::Own
        } else {
            Voice::Filed
        };
        self.deposits(&self.buyer.clone(), voice, &act.to_message())
    }

    #[track_caller]
    fn stands(&mut self, act: Act, state: &str) -> Act {
        let entry = self.add(&act);
        assert!(entry.ruling.accepted(), "{:?}", entry.ruling.findings);
        assert_eq!(entry.ruling.state.as_deref(), Some(state));
        act
    }

    #[track_caller]
    fn refuses(&mut self, act: Act, code: &str) {
        let entry = self.add(&act);
        assert_eq!((entry.ruling.accepted(), codes(&entry)[0]), (false, code));
    }

    fn agree(&mut self, members: Value) -> Act {
        let proposal = self.stands(
            self.buyer.proposes(changed(order("900"), members)),
            "PROPOSED",
        );
        self.stands(self.seller.does("accept", &proposal), "AGREED");
        proposal
    }

    fn complain(&mut self) {
        let complaint =
            json!({"type": "complaint", "ground": "non_delivery", "text": "Nothing came."});
        assert!(
            self.deposits(&self.buyer.clone(), Voice::Own, &complaint)
                .ruling
                .accepted()
        );
    }

    fn view(&self) -> SessionView {
        self.ledger.view(PROTOCOL, &self.buyer.session)
    }

    fn record(&self) -> Option<Value> {
        self.ledger.record(PROTOCOL, &self.buyer.session)
    }

    fn outcomes(&self) -> Value {
        let session = self.ledger.session(self.view().key).unwrap();
        json!(Outcomes::of(&self.ledger, &session).map_or(Vec::new(), |it| it.in_force.clone()))
    }
}

fn replacing(earlier: &Act, francs: &str) -> Value {
    changed(order(francs), json!({"replaces": earlier.hash}))
}

#[test]
fn one_party_deposits_a_whole_deal_and_nobody_is_unheard() {
    let mut story = Story::new();
    let proposal = story.stands(story.buyer.proposes(order("1250.5")), "PROPOSED");
    assert_eq!(story.view().unheard, [story.seller.signer.did().clone()]);
    assert_eq!(story.record(), None);
    let acceptance = story.stands(story.seller.does("accept", &proposal), "AGREED");
    story.stands(story.seller.does("deliver", &proposal), "DELIVERED");
    story.stands(story.buyer.does("confirm", &proposal), "COMPLETED");

    let (view, record) = (story.view(), story.record().unwrap());
    assert!(view.unheard.is_empty() && !view.provisional && view.phase == Phase::Performed);
    assert_eq!(view.description.price.unwrap().price.text, "CHF 1,250.50");
    assert_eq!(
        [&record["proposal"], &record["acceptance"]],
        [proposal.as_str(), acceptance.as_str()]
    );
}

#[test]
fn each_act_is_for_one_party_to_sign() {
    let mut story = Story::new();
    let sale = changed(order("10"), json!({"buyer": story.seller.signer.did()}));
    let proposal = story.stands(story.buyer.proposes(sale), "PROPOSED");
    assert_eq!(story.view().description.roles, ["Seller", "Buyer"]);
    for act in [
        story.buyer.does("accept", &proposal),
        story.buyer.does("decline", &proposal),
        story.seller.does("withdraw", &proposal),
    ] {
        story.refuses(act, "NOT_AUTHOR");
    }
    story.stands(story.seller.does("accept", &proposal), "AGREED");
    story.refuses(story.seller.does("deliver", &proposal), "NOT_AUTHOR");
    story.refuses(story.buyer.does("confirm", &proposal), "NOT_AUTHOR");
    let same_buyer = changed(
        replacing(&proposal, "12"),
        json!({"buyer": story.seller.signer.did()}),
    );
    let amendment = story.stands(story.buyer.proposes(same_buyer), "AGREED");
    story.stands(story.seller.does("accept", &amendment), "AGREED");
    story.stands(story.seller.does("confirm", &amendment), "COMPLETED");
}

#[test]
fn an_act_cannot_be_forged_or_used_with_anyone_else() {
    let mut story = Story::new();
    let proposal = story.stands(story.buyer.proposes(order("10")), "PROPOSED");
    let (buyer, acceptance) = (story.buyer.clone(), story.seller.does("accept", &proposal));
    let by_buyer = |header, claims| json!({"type": "act", "jws": respelled(acceptance.as_str(), &buyer.signer, header, claims)});
    let cases = [
        (by_buyer(json!({}), json!({})), "INVALID_SIGNATURE"),
        (
            by_buyer(json!({"kid": signer(3).kid()}), json!({})),
            "NOT_SESSION_PARTY",
        ),
        (
            by_buyer(json!({"typ": "JWT"}), json!({})),
            "INVALID_REQUEST",
        ),
        (
            by_buyer(json!({}), json!({"type": "sign"})),
            "WRONG_MESSAGE_TYPE",
        ),
    ];
    for (message, code) in cases {
        assert_eq!(codes(&story.deposits(&buyer, Voice::Own, &message)), [code]);
    }
    assert_eq!(story.view().unheard.len(), 1);

    let other = story.ledger.enrolled(4);
    let sessions = [
        SessionRef {
            id: "order-2".into(),
            ..buyer.session.clone()
        },
        SessionRef {
            responder: Some(other.did().clone()),
            ..buyer.session.clone()
        },
    ];
    for session in sessions {
        let entry = story
            .ledger
            .deposit(&buyer.signer, PROTOCOL, &session, &proposal.to_message());
        assert_eq!(codes(&entry), ["OTHER_SESSION"]);
    }
}

#[test]
fn a_malformed_proposal_is_refused_by_its_member_and_no_term_is_quoted() {
    let mut story = Story::new();
    let (buyer, sound) = (story.buyer.clone(), story.buyer.proposes(order("10")));
    let cases = [
        (json!({"document": null}), "document"),
        (json!({"document_sha256": "ab".repeat(32)}), "not both"),
        (
            json!({"document": null, "document_sha256": "secret"}),
            "hexadecimal",
        ),
        (
            json!({"amount": {"value": "1,250", "currency": "CHF"}}),
            "amount",
        ),
        (
            json!({"amount": {"value": "-5", "currency": "CHF"}}),
            "amount",
        ),
        (
            json!({"amount": {"value": 4417, "currency": "CHF"}}),
            "amount.value",
        ),
        (
            json!({"amount": {"value": "5", "currency": "secret 1"}}),
            "currency",
        ),
        (json!({"due": "secret"}), "due"),
        (json!({"buyer": signer(9).did()}), "buyer"),
        (json!({"arbiter": buyer.signer.did()}), "arbiter"),
        (json!({"iat": null}), "iat"),
    ];
    for (claims, named) in cases {
        let message = json!({"type": "act", "jws": respelled(sound.as_str(), &buyer.signer, json!({}), claims)});
        let entry = story.deposits(&buyer, Voice::Own, &message);
        let detail = &entry.ruling.findings[0].detail;
        assert!(
            !entry.ruling.accepted() && detail.contains(named),
            "{detail}"
        );
        assert!(
            !detail.contains("secret") && !detail.contains("4417"),
            "{detail}"
        );
    }
}

#[test]
fn an_amendment_binds_only_once_it_is_accepted() {
    let mut story = Story::new();
    let first = story.agree(json!({}));
    story.stands(story.seller.does("deliver", &first), "DELIVERED");
    let declined = story.stands(
        story.seller.proposes(replacing(&first, "2000")),
        "DELIVERED",
    );
    story.stands(story.buyer.does("decline", &declined), "DELIVERED");
    let withdrawn = story.stands(story.buyer.proposes(replacing(&first, "1")), "DELIVERED");
    story.stands(story.buyer.does("withdraw", &withdrawn), "DELIVERED");
    assert_eq!(story.record().unwrap()["proposal"], first.as_str());

    let [second, rival] = ["950", "960"]
        .map(|it| story.stands(story.seller.proposes(replacing(&first, it)), "DELIVERED"));
    story.stands(story.buyer.does("accept", &second), "AGREED");
    story.refuses(story.buyer.does("accept", &rival), "ALREADY_AGREED");
    let unrelated = story.stands(story.seller.proposes(order("5")), "AGREED");
    story.refuses(story.buyer.does("accept", &unrelated), "ALREADY_AGREED");
    assert_eq!(
        codes(&story.add(&story.buyer.does("confirm", &first))),
        ["EARLIER_TERMS"]
    );

    assert!(
        story
            .view()
            .description
            .outcome
            .contains("also signed other terms")
    );
    let price = story.view().description.price.unwrap();
    assert_eq!(
        (&*price.label, &*price.price.text),
        ("Agreed, as amended", "CHF 950.00")
    );
    assert_eq!(story.record().unwrap()["proposal"], second.as_str());
}

#[test]
fn an_acceptance_and_a_withdrawal_are_contested_in_either_order() {
    let mut story = Story::new();
    for (first, state) in [(0, "AGREED"), (1, "WITHDRAWN")] {
        story.next_session();
        let proposal = story.stands(story.buyer.proposes(order("10")), "PROPOSED");
        let acts = [
            story.seller.does("accept", &proposal),
            story.buyer.does("withdraw", &proposal),
        ];
        story.stands(acts[first].clone(), state);
        story.refuses(acts[1 - first].clone(), "CONTESTED");
        let view = story.view();
        assert!(view.contested && view.equivocators.is_empty() && view.entries == 3);
        assert!(view.description.outcome.contains("That is contested"));
    }
}

#[test]
fn a_retry_and_two_endings_that_cross_contest_nothing() {
    let mut story = Story::new();
    let proposal = story.stands(story.seller.proposes(order("10")), "PROPOSED");
    story.stands(story.seller.does("withdraw", &proposal), "WITHDRAWN");
    story.stands(story.buyer.does("decline", &proposal), "REJECTED");
    let again = story.stands(story.seller.proposes(order("9")), "PROPOSED");
    let acceptance = story.stands(story.buyer.does("accept", &again), "AGREED");
    story.buyer.time += 5;
    story.stands(story.buyer.does("accept", &again), "AGREED");
    assert!(!story.view().contested);
    assert_eq!(story.record().unwrap()["acceptance"], acceptance.as_str());
}

#[test]
fn the_order_of_arrival_does_not_decide_the_deal() {
    let (mut story, mut random) = (Story::new(), StdRng::seed_from_u64(17));
    for _ in 0..24 {
        story.next_session();
        let (buyer, seller) = (story.buyer.clone(), story.seller.clone());
        let first = buyer.proposes(order("800"));
        let counter = seller.proposes(replacing(&first, "900"));
        let amendment = buyer.proposes(replacing(&counter, "950"));
        let acceptance = seller.does("accept", &amendment);
        let mut acts = vec![
            buyer.does("accept", &counter),
            seller.does("deliver", &counter),
            seller.does("deliver", &amendment),
            buyer.does("confirm", &amendment),
        ];
        acts.extend([first, counter, amendment.clone(), acceptance.clone()]);
        acts.shuffle(&mut random);
        for act in &acts {
            let ruling = story.add(act).ruling;
            assert!(ruling.accepted() || ruling.waiting, "{ruling:?}");
        }
        let (view, record) = (story.view(), story.record().unwrap());
        assert!(view.state.as_str() == "COMPLETED" && view.waiting.is_empty() && !view.contested);
        assert_eq!(
            [&record["proposal"], &record["acceptance"]],
            [amendment.as_str(), acceptance.as_str()]
        );
    }
}

#[test]
fn expiry_goes_by_the_signed_date_and_a_late_arrival_binds_to_no_complaint() {
    let mut story = Story::new();
    let members = json!({"expires": format_ms(START_MS + 60_000), "ledger": ORIGIN});
    let proposal = story.stands(
        story.seller.proposes(changed(order("10"), members)),
        "PROPOSED",
    );
    story.ledger.lapse(PROTOCOL, &story.buyer.session.clone());
    assert_eq!(story.view().phase, Phase::Ended);
    story.ledger.now_ms += 3_600_000;
    story.buyer.time += 61;
    story.refuses(story.buyer.does("accept", &proposal), "OFFER_EXPIRED");
    story.buyer.time -= 1;
    assert_eq!(
        codes(&story.add(&story.buyer.does("accept", &proposal))),
        ["ACCEPTANCE_ARRIVED_LATE"]
    );
    story.complain();
    assert_eq!(story.outcomes(), json!([]));
    story.stands(story.seller.does("deliver", &proposal), "DELIVERED");
    assert_eq!(story.outcomes()[0]["state"], "open");
}

#[test]
fn a_deal_past_its_due_time_is_overdue_and_still_binds() {
    let mut story = Story::new();
    let proposal = story.agree(json!({"due": format_ms(START_MS + 60_000)}));
    story.ledger.lapse(PROTOCOL, &story.buyer.session.clone());
    let view = story.view();
    assert_eq!(
        (view.phase, view.description.status.as_deref()),
        (Phase::Agreed, Some("Overdue"))
    );
    story.stands(story.seller.does("deliver", &proposal), "DELIVERED");
}

#[test]
fn an_outcome_counts_for_a_party_that_never_deposits_only_at_the_ledger_that_it_signed_for() {
    let mut story = Story::new();
    for (ledger, outcomes) in [
        (json!(null), json!([])),
        (json!("other.example/log"), json!([])),
        (json!(ORIGIN), json!([{"is": "completed"}])),
    ] {
        story.next_session();
        let proposal = story.agree(json!({"ledger": ledger}));
        story.stands(story.buyer.does("confirm", &proposal), "COMPLETED");
        assert_eq!(story.outcomes(), outcomes);
    }
}

#[test]
fn silence_is_an_established_fault_only_of_a_party_that_has_been_here() {
    let mut story = Story::new();
    story.agree(json!({"ledger": ORIGIN, "arbiter": signer(7).did()}));
    story.complain();
    story.ledger.runs_for(40);
    let dispute = story.view().dispute.unwrap();
    assert_eq!(
        (dispute.complaints[0].status, dispute.arbiter.is_some()),
        (ComplaintStatus::Open, true)
    );
    assert_eq!(
        story.outcomes(),
        json!([{"is": "alleged", "against": "provider", "state": "open"}])
    );

    story.deposits(
        &story.seller.clone(),
        Voice::Own,
        &json!({"type": "objection", "text": "Who is this?"}),
    );
    story.ledger.runs_for(13);
    assert_eq!(story.outcomes()[0]["state"], "open");
    story.ledger.runs_for(2);
    assert_eq!(story.outcomes()[0]["state"], "unanswered");
}

#[test]
fn unanswered_proposals_are_bounded_and_a_withdrawal_makes_room() {
    let mut story = Story::new();
    let bulky = |story: &Story, n: usize| {
        story
            .buyer
            .proposes(json!({"document": [n, "x".repeat(135_000)]}))
    };
    let first = story.stands(bulky(&story, 0), "PROPOSED");
    for n in 1..23 {
        story.stands(bulky(&story, n), "PROPOSED");
    }
    story.refuses(bulky(&story, 23), "TOO_MANY_PROPOSALS");
    story.stands(story.buyer.does("withdraw", &first), "PROPOSED");
    story.stands(bulky(&story, 23), "PROPOSED");
}

#[test]
fn the_policy_can_require_a_handshake() {
    let mut story = Story::new();
    story
        .ledger
        .order(json!({"type": "set_policy", "require_handshake": ["agreement"]}));
    story.refuses(story.buyer.proposes(order("10")), "HANDSHAKE_REQUIRED");
}

#[test]
fn a_deal_that_nobody_confirms_can_be_erased_once_nothing_is_due_and_both_have_left_it() {
    let mut story = Story::new();
    let mut keys = Vec::new();
    for due in [json!(null), json!(format_ms(START_MS + 99 * DAY_MS))] {
        story.next_session();
        story.agree(json!({"due": due}));
        keys.push(story.view().key);
    }
    let mut erases = |days, at: usize| {
        story.ledger.now_ms = START_MS + days * DAY_MS;
        let order = json!({"type": "erase", "session": keys[at], "ground": "asked"});
        story.ledger.order(order).ruling.accepted()
    };
    assert_eq!(
        [erases(29, 0), erases(31, 1), erases(31, 0)],
        [false, false, true]
    );
}

#[test]
fn a_confirmation_of_earlier_terms_does_not_end_a_complaint() {
    let mut story = Story::new();
    let first = story.agree(json!({"ledger": ORIGIN}));
    let kept_back = story.buyer.does("confirm", &first);
    let amendment = story.stands(story.buyer.proposes(replacing(&first, "2000")), "AGREED");
    story.stands(story.seller.does("accept", &amendment), "AGREED");
    story.complain();
    story.deposits(&story.seller.clone(), Voice::Filed, &kept_back.to_message());
    assert!(story.view().dispute.unwrap().open);
    assert_eq!(story.outcomes()[0]["is"], "alleged");
}

#[test]
fn a_session_is_not_shown_as_withdrawn_while_a_replaced_proposal_can_be_accepted() {
    let mut story = Story::new();
    let first = story.stands(story.buyer.proposes(order("10")), "PROPOSED");
    let second = story.stands(story.buyer.proposes(replacing(&first, "9")), "PROPOSED");
    story.stands(story.buyer.does("withdraw", &second), "PROPOSED");
    story.stands(story.buyer.does("withdraw", &first), "WITHDRAWN");
    story.refuses(story.seller.does("accept", &first), "CONTESTED");
}

#[test]
fn a_proposer_cannot_keep_a_deal_off_the_record_by_replacing_what_it_never_shows() {
    let mut story = Story::new();
    let proposal = story
        .seller
        .proposes(replacing(&story.seller.proposes(order("1")), "10"));
    assert_eq!(codes(&story.add(&proposal)), ["REPLACES_UNKNOWN"]);
    story.stands(story.buyer.does("accept", &proposal), "AGREED");
    assert_eq!(story.record().unwrap()["proposal"], proposal.as_str());
}

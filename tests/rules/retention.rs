use counterfoil_custody::{Basis, Expiry, HoldView, expiry};
use counterfoil_session::{Unrecorded, access::Reach, time::DAY_MS};
use counterfoil_statement::{Attribution, Entry, Protocol, SessionKey, SessionRef, Signer};
use counterfoil_testkit::a2cn;
use serde_json::{Value, json};

use crate::harness::{self, TestLedger, codes};

/// A completed deal between Acme's buyer and Bolt's seller.
struct Story {
    ledger: TestLedger,
    buyer: Signer,
    seller: Signer,
    parties: SessionRef,
    key: SessionKey,
}

fn enrol(ledger: &mut TestLedger, seed: u8, organisation: &str, role: &str) -> Signer {
    let signer = harness::signer(seed);
    ledger.order(
        json!({"type": "enrol", "did": signer.did(), "organisation": organisation, "role": role}),
    );
    signer
}

impl Story {
    fn after(messages: usize) -> Self {
        let mut ledger = TestLedger::new();
        let (buyer, seller) = (
            enrol(&mut ledger, 1, "Acme", "agent"),
            enrol(&mut ledger, 2, "Bolt", "agent"),
        );
        let mut play = a2cn::play(&buyer, &seller, "deal", ledger.now_ms);
        let parties = play.parties();
        for message in play.agree(&[100]).iter().take(messages) {
            ledger.deposit(&buyer, Protocol::A2cn, &parties, message);
        }
        let key = ledger.key(Protocol::A2cn, &parties);
        Self {
            ledger,
            buyer,
            seller,
            parties,
            key,
        }
    }

    fn new() -> Self {
        Self::after(usize::MAX)
    }

    fn try_order(
        &mut self,
        signer: &Signer,
        kind: &str,
        mut message: Value,
    ) -> Result<Entry, Unrecorded> {
        (message["type"], message["session"]) = (kind.into(), json!(self.key));
        self.ledger
            .try_deposit(signer, Protocol::Ledger, None, &message)
    }

    fn says(&mut self, signer: &Signer, kind: &str) -> Entry {
        self.try_order(signer, kind, json!({"ground": "Case 7"}))
            .unwrap()
    }

    fn erase(&mut self) -> Entry {
        self.says(&self.ledger.operator.clone(), "erase")
    }

    fn due_in(&self, days: i64) -> Option<Basis> {
        match expiry(&self.ledger, self.key, self.ledger.now_ms + days * DAY_MS)? {
            Expiry::Erasure(it) => Some(it.basis),
            Expiry::Notice(_) => None,
        }
    }
}

#[test]
fn a_session_that_is_open_or_in_dispute_is_not_erased() {
    assert_eq!(codes(&Story::after(3).erase()), ["SESSION_OPEN"]);
    let mut story = Story::new();
    let complaint = json!({"type": "complaint", "ground": "quality", "role": "requester", "text": "Nothing came."});
    let complained = story
        .ledger
        .deposit(&story.buyer, Protocol::A2cn, &story.parties, &complaint);
    assert!(complained.ruling.accepted(), "{:?}", complained.ruling);
    assert_eq!(codes(&story.erase()), ["SESSION_IN_DISPUTE"]);
}

#[test]
fn only_the_operator_erases_and_only_on_a_ground() {
    let mut story = Story::new();
    let (buyer, operator) = (story.buyer.clone(), story.ledger.operator.clone());
    assert_eq!(codes(&story.says(&buyer, "erase")), ["NOT_AUTHORISED"]);
    let blank = story.try_order(&operator, "erase", json!({"ground": " "}));
    assert_eq!(codes(&blank.unwrap()), ["INVALID_REQUEST"]);
    let order = story.erase();
    let (last, _) = story.ledger.log.last().unwrap();
    assert_eq!(
        (order.ruling.accepted(), &*last.ruling.kind),
        (true, "erasure")
    );
}

#[test]
fn an_officer_holds_and_releases_for_its_own_organisation_only() {
    let mut story = Story::new();
    let [acme, bolt, other] = [(3, "Acme"), (4, "Bolt"), (5, "Other")]
        .map(|(seed, name)| enrol(&mut story.ledger, seed, name, "officer"));
    let auditor = enrol(&mut story.ledger, 6, "Acme", "auditor");
    assert_eq!(codes(&story.says(&other, "hold")), ["SESSION_NOT_FOUND"]);
    for signer in [auditor, story.buyer.clone()] {
        assert_eq!(codes(&story.says(&signer, "hold")), ["NOT_AUTHORISED"]);
    }
    let hold = story.says(&acme, "hold");
    assert_eq!(codes(&story.erase()), ["SESSION_ON_HOLD"]);
    let named = story.try_order(&bolt, "release_hold", json!({"hold": hold.index}));
    assert_eq!(codes(&named.unwrap()), ["HOLD_NOT_FOUND"]);
    let seen_by = |signer: &Signer| {
        HoldView::within(
            &story.ledger,
            &Reach::of(&story.ledger, signer.did()),
            story.key,
        )
        .len()
    };
    assert_eq!([&acme, &bolt, &story.seller].map(seen_by), [1, 0, 0]);
    assert_eq!(
        story.says(&acme, "release_hold").ruling.refers,
        Some(hold.index)
    );
    assert!(story.erase().ruling.accepted());
}

#[test]
fn each_hold_is_released_by_itself_and_the_operator_must_name_an_officers() {
    let mut story = Story::new();
    let (officer, operator) = (
        enrol(&mut story.ledger, 3, "Acme", "officer"),
        story.ledger.operator.clone(),
    );
    let first = story.says(&officer, "hold");
    let again = story.try_order(&officer, "hold", json!({"ground": "Case 7"}));
    assert_eq!(again.unwrap_err(), Unrecorded::Repeat(first.index));
    story
        .try_order(&officer, "hold", json!({"ground": "Case 8"}))
        .unwrap();
    assert_eq!(
        codes(&story.says(&officer, "release_hold")),
        ["HOLD_AMBIGUOUS"]
    );
    assert_eq!(
        codes(&story.says(&operator, "release_hold")),
        ["HOLD_NOT_FOUND"]
    );
    let named = story.try_order(&operator, "release_hold", json!({"hold": first.index}));
    assert!(named.unwrap().ruling.accepted());
    assert_eq!(codes(&story.erase()), ["SESSION_ON_HOLD"]);
}

#[test]
fn a_request_is_due_after_thirty_days_and_a_hold_puts_it_off() {
    let mut story = Story::new();
    let (officer, operator) = (
        enrol(&mut story.ledger, 3, "Bolt", "officer"),
        story.ledger.operator.clone(),
    );
    let request = story.says(&officer, "request_erasure").ruling;
    assert_eq!(
        (request.author(), request.attribution),
        (story.seller.did(), Attribution::Asserted)
    );
    assert_eq!(
        [29, 30].map(|days| story.due_in(days)),
        [None, Some(Basis::Request)]
    );
    story.says(&operator, "hold");
    assert_eq!(story.due_in(31), None);
    story.ledger.runs_for(31);
    story.says(&operator, "release_hold");
    story.ledger.sweep();
    assert_eq!(
        [29, 30].map(|days| story.due_in(days)),
        [None, Some(Basis::Request)]
    );
}

#[test]
fn an_objection_stands_until_its_own_party_asks_and_a_withdrawal_does_not() {
    let mut story = Story::new();
    let (buyer, seller) = (story.buyer.clone(), story.seller.clone());
    story.says(&buyer, "request_erasure");
    assert_eq!(
        codes(&story.says(&buyer, "object_to_erasure")),
        ["ERASURE_WITHDRAWN"]
    );
    assert!(story.says(&buyer, "request_erasure").ruling.accepted());
    assert!(story.says(&seller, "object_to_erasure").ruling.accepted());
    assert_eq!(story.due_in(31), None);
    assert!(!story.says(&buyer, "request_erasure").ruling.accepted());
    assert!(story.says(&seller, "request_erasure").ruling.accepted());
    assert_eq!(story.due_in(31), Some(Basis::Request));
}

#[test]
fn nothing_expires_by_default_and_never_within_six_months() {
    let mut story = Story::new();
    assert_eq!(story.due_in(100_000), None);
    let mut keep = |days| {
        story
            .ledger
            .order(json!({"type": "set_policy", "retention_days": days}))
    };
    assert_eq!(codes(&keep(183)), ["INVALID_POLICY"]);
    keep(184);
    story.ledger.runs_for(150);
    assert_eq!(
        [33, 34].map(|days| story.due_in(days)),
        [None, Some(Basis::Retention)]
    );
}

#[test]
fn a_release_names_its_hold_by_hash_and_by_who_placed_it() {
    let mut story = Story::new();
    let [one, two] = [3, 4].map(|seed| enrol(&mut story.ledger, seed, "Acme", "officer"));
    let operator = story.ledger.operator.clone();
    let [_, second] = [&one, &two].map(|officer| story.says(officer, "hold"));
    let message = json!({"type": "hold", "session": story.key, "ground": "Case 7"});
    let hash = counterfoil_statement::Digest::of_json(&message);
    let mut release = |named| story.try_order(&operator, "release_hold", named).unwrap();
    let other = counterfoil_statement::Digest([0; 32]);
    assert_eq!(
        codes(&release(json!({"hold_hash": other}))),
        ["HOLD_NOT_FOUND"]
    );
    assert_eq!(
        codes(&release(json!({"hold_hash": hash}))),
        ["HOLD_AMBIGUOUS"]
    );
    let named = release(json!({"hold_hash": hash, "placed_by": two.did()}));
    assert_eq!(named.ruling.refers, Some(second.index));
}

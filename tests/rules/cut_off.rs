use counterfoil_rules::Observation;
use counterfoil_session::CutOff;
use counterfoil_statement::{Entry, Protocol, SessionRef, Signer};
use serde_json::json;

use crate::harness::{self, Dropped, TestLedger, between};

/// The limits on cut-offs that add nothing: one an hour, and so many in all.
const FRESH_MS: i64 = 3_600_000;

const SPARE_CUT_OFFS: u32 = 500;

struct Story {
    ledger: TestLedger,
    buyer: Signer,
    parties: SessionRef,
}

impl Story {
    fn new() -> Self {
        let mut ledger = TestLedger::new();
        let buyer = ledger.enrolled(1);
        let parties = between("deal", &buyer, &harness::signer(2));
        let mut story = Self {
            ledger,
            buyer,
            parties,
        };
        story.buyer_objects("first");
        story
    }

    fn buyer_objects(&mut self, text: &str) {
        let objection = json!({"type": "objection", "text": text});
        self.ledger
            .deposit(&self.buyer, Protocol::A2cn, &self.parties, &objection);
    }

    fn order(&self) -> CutOff {
        let key = self.ledger.key(Protocol::A2cn, &self.parties);
        let parties = self.parties.parties().cloned();
        CutOff::new(
            &self.ledger,
            key,
            self.buyer.did().clone(),
            parties,
            Default::default(),
        )
    }

    fn cut(&mut self, order: CutOff) -> Result<Entry, Dropped> {
        self.ledger.observe(Observation::CutOff(order))
    }
}

#[test]
fn a_cut_off_joins_the_session_and_leaves_its_clock_alone() {
    let mut story = Story::new();
    let before = story.ledger.view(Protocol::A2cn, &story.parties);
    story.ledger.now_ms += 5_000;
    let entry = story.cut(story.order()).unwrap();
    let after = story.ledger.view(Protocol::A2cn, &story.parties);
    assert_eq!((entry.leaf.stream, entry.leaf.position), (before.key, 1));
    assert_eq!((after.updated_ms, after.entries), (before.updated_ms, 2));
}

#[test]
fn a_cut_off_that_misses_a_change_or_a_party_is_refused() {
    let mut story = Story::new();
    let (stale, mut partial) = (story.order(), story.order());
    partial.agents.pop_first();
    assert_eq!(
        story.ledger.own_refusal(Observation::CutOff(partial)),
        "STALE_CUT_OFF"
    );
    story
        .ledger
        .order(serde_json::json!({"type": "quarantine", "did": story.buyer.did()}));
    assert_eq!(
        story.ledger.own_refusal(Observation::CutOff(stale)),
        "STALE_CUT_OFF"
    );
}

#[test]
fn asking_for_bundles_cannot_grow_a_session_without_bound() {
    let mut story = Story::new();
    let first = story.cut(story.order()).unwrap();
    let again = story.cut(story.order()).unwrap_err();
    assert_eq!(again, Dropped::Repeat(first.index));

    let hourly = (0..SPARE_CUT_OFFS + 5).filter(|_| {
        story.ledger.now_ms += FRESH_MS;
        story.cut(story.order()).is_ok()
    });
    assert_eq!(hourly.count(), SPARE_CUT_OFFS as usize);

    // No party can use them up to keep a change of its standing out of the other's bundle.
    for order in ["quarantine", "release"] {
        story
            .ledger
            .order(json!({"type": order, "did": story.buyer.did()}));
        let entry = story.cut(story.order()).unwrap();
        assert_eq!(
            story.cut(story.order()).unwrap_err(),
            Dropped::Repeat(entry.index)
        );
    }
    story.buyer_objects("second");
    assert!(story.cut(story.order()).unwrap().ruling.accepted());
}

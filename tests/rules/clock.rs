//! The log's time under a wall clock that may be wrong, and what downtime does to a period.

use counterfoil_custody::{
    ComplaintStatus::{Contested, Open, Unanswered},
    Lapse,
};
use counterfoil_ledger::Declined;
use counterfoil_rules::Observation;
use counterfoil_session::{
    CutOff, Unrecorded,
    time::{DAY_MS, HOUR_MS},
};
use counterfoil_statement::{Entry, Protocol, Signer};
use serde_json::{Value, json};

use crate::{
    dispute::{Buyer, Seller, Story, Stranger, complaint},
    harness::{START_MS, TestLedger, between, codes},
};

const YEAR_MS: i64 = 365 * DAY_MS;

/// The seller has 14 days to answer.
fn disputed() -> Story {
    let mut story = Story::disputed();
    story.ledger.keep_own_time();
    story
}

fn confirms(story: &mut Story) -> Entry {
    story.ledger.order(json!({"type": "confirm_clock"}))
}

/// Deposits in the story's session, under a clock that is `ahead_ms` ahead of the true one.
fn sends(
    story: &mut Story,
    signer: &Signer,
    ahead_ms: i64,
    message: Value,
) -> Result<Entry, Declined> {
    story.ledger.now_ms += ahead_ms;
    let jws = story
        .ledger
        .sign(signer, story.protocol, Some(&story.parties), &message);
    story.ledger.now_ms -= ahead_ms;
    story.ledger.try_submit(&jws)
}

fn objection(text: &str) -> Value {
    json!({"type": "objection", "text": text})
}

/// The buyer has opened a session with somebody who is not enrolled.
fn with_a_stranger() -> Story {
    let (buyer, stranger) = (Buyer.signer(), Stranger.signer());
    let play = counterfoil_testkit::a2cn::play(&buyer, &stranger, "deal", START_MS);
    let mut story = Story::new(Protocol::A2cn, between("deal", &buyer, &stranger));
    story.says(Buyer, play.init());
    story.ledger.keep_own_time();
    story
}

#[test]
fn a_clock_that_is_ahead_dates_no_entry_and_fires_no_deadline_however_often_it_restarts() {
    for ahead_ms in [20 * HOUR_MS, 2 * DAY_MS, YEAR_MS] {
        for restarts in [0, 20] {
            let mut story = disputed();
            story.ledger.runs_for(13);
            story.ledger.now_ms += 12 * HOUR_MS;
            story.ledger.sweep();
            story.ledger.set_clock_error(ahead_ms);
            for round in 0..=restarts {
                story.ledger.now_ms += 3_000;
                story.ledger.sweep();
                let cut_off = CutOff::new(
                    &story.ledger,
                    story.key(),
                    Buyer.did(),
                    [Buyer.did(), Seller.did()],
                    Default::default(),
                );
                // An entry by a signer with a true clock, so that the cut-off is no repeat.
                let said = sends(
                    &mut story,
                    &Buyer.signer(),
                    0,
                    objection(&round.to_string()),
                );
                let stated = story.ledger.observe(Observation::CutOff(cut_off));
                for entry in [said.unwrap(), stated.unwrap()] {
                    assert!(entry.ruling.time_ms <= story.ledger.now_ms);
                }
                assert!(!story.ledger.inner().report_clock());
                if restarts > 0 {
                    story.ledger.is_off_for(0);
                }
            }
            assert_eq!(story.statuses(), [Open]);

            story.ledger.set_clock_error(0);
            assert!(story.ledger.inner().report_clock());
            assert_eq!(confirms(&mut story).ruling.time_ms, story.ledger.now_ms);
            assert!(story.ledger.all("downtime").is_empty());
        }
    }
}

#[test]
fn a_clock_that_gains_a_little_at_each_entry_does_not_take_the_log_with_it() {
    let mut story = disputed();
    for step in 1..=30 {
        story.ledger.set_clock_error(step * 240_000);
        let entry = sends(&mut story, &Buyer.signer(), 0, objection(&step.to_string()));
        assert!(entry.unwrap().ruling.time_ms <= START_MS + 300_000);
    }
}

#[test]
fn a_quiet_ledger_keeps_time_without_downtime_and_its_deadlines_come() {
    let mut story = disputed();
    for _ in 0..13 {
        story.ledger.runs_for(1);
        story.ledger.is_off_for(10_000);
    }
    assert_eq!(story.statuses(), [Open]);
    story.ledger.runs_for(1);
    assert_eq!(story.statuses(), [Unanswered]);
    assert!(story.ledger.all("downtime").is_empty());
}

#[test]
fn after_a_short_outage_a_quiet_ledgers_deadlines_come_late_by_as_much() {
    let mut story = disputed();
    story.ledger.is_off_for(10 * HOUR_MS);
    story.ledger.runs_for(15);
    let lapse = story.ledger.all("lapse")[0].ruling.time_ms;
    assert_eq!(lapse, START_MS + 15 * DAY_MS);
    assert_eq!(confirms(&mut story).ruling.time_ms, story.ledger.now_ms);
    assert!(story.ledger.all("downtime").is_empty());
}

#[test]
fn a_month_off_is_logged_once_and_is_given_back_to_the_accused() {
    let mut story = disputed();
    story.ledger.runs_for(10);
    story.ledger.is_off_for(30 * DAY_MS);
    let before = story.ledger.head();
    story.ledger.sweep();
    assert_eq!(story.ledger.head(), before);

    let first = story.says(Buyer, objection("Where were you?"));
    let [downtime] = story.ledger.all("downtime")[..] else {
        panic!("one downtime")
    };
    assert_eq!(codes(downtime), ["LEDGER_WAS_DOWN"]);
    assert_eq!(
        (downtime.index.0 + 1, first.ruling.time_ms),
        (first.index.0, story.ledger.now_ms)
    );

    // A verifier judges by the same rule, so it refuses a lapse that ignores the downtime.
    let early = Lapse {
        session: story.key(),
        deadline_ms: START_MS + 14 * DAY_MS,
    };
    assert_eq!(
        story.ledger.own_refusal(Observation::Lapse(early)),
        "SESSION_WRONG_STATE"
    );
    story.ledger.runs_for(3);
    let shown = story.dispute().unwrap().complaints.remove(0);
    assert_eq!(
        (shown.status, shown.answer_by_ms),
        (Open, Some(START_MS + 44 * DAY_MS))
    );
    story.ledger.runs_for(2);
    assert_eq!(story.statuses(), [Unanswered]);
    assert_eq!(
        ["downtime", "extension"].map(|it| story.ledger.all(it).len()),
        [1, 1]
    );
}

#[test]
fn a_gap_of_26_hours_is_no_downtime_and_a_longer_one_is() {
    for (gap_ms, downtimes) in [(26 * HOUR_MS, 0), (26 * HOUR_MS + 1, 1)] {
        let mut story = disputed();
        story.ledger.is_off_for(gap_ms);
        confirms(&mut story);
        assert_eq!(story.ledger.all("downtime").len(), downtimes);
    }
}

/// Signers with true clocks are turned away all that while.
#[test]
fn weeks_under_a_wrong_clock_or_without_a_write_count_as_downtime() {
    for error_ms in [YEAR_MS, -YEAR_MS, 0] {
        let mut story = disputed();
        story.ledger.set_clock_error(error_ms);
        match error_ms {
            0 => story.ledger.now_ms += 20 * DAY_MS,
            _ => story.ledger.runs_for(20),
        }
        story.ledger.set_clock_error(0);
        story.ledger.runs_for(13);
        assert_eq!(
            (story.statuses(), story.ledger.all("downtime").len()),
            (vec![Open], 1)
        );
        story.answers(Seller, "contest");
        assert_eq!(story.statuses(), [Contested]);
    }
}

#[test]
fn a_succession_starts_the_time_to_answer_again() {
    let mut story = disputed();
    story.ledger.runs_for(13);
    story.ledger.succeed();
    story.ledger.runs_for(13);
    assert_eq!(story.statuses(), [Open]);
    story.ledger.runs_for(2);
    assert_eq!(story.statuses(), [Unanswered]);
}

#[test]
fn neither_a_stranger_nor_a_quarantined_agent_confirms_a_clock_that_is_far_ahead() {
    let mut story = with_a_stranger();
    story
        .ledger
        .order(json!({"type": "quarantine", "did": Buyer.did(), "ground": "Case 7"}));
    story.ledger.set_clock_error(YEAR_MS);
    for who in [Stranger, Buyer] {
        let answer = sends(&mut story, &who.signer(), YEAR_MS, objection("Next year."));
        assert!(
            matches!(answer, Err(Declined::ClockUnconfirmed)),
            "{answer:?}"
        );
    }
    assert_eq!(story.ledger.inner().log_time_ms(), START_MS);
}

#[test]
fn after_a_month_off_a_stranger_gets_no_backdated_receipt_and_is_taken_once_the_clock_is_confirmed()
{
    let mut story = with_a_stranger();
    story.ledger.is_off_for(30 * DAY_MS);
    let jws = story.ledger.sign(
        &Stranger.signer(),
        story.protocol,
        Some(&story.parties),
        &objection("Who?"),
    );
    assert!(matches!(
        story.ledger.try_submit(&jws),
        Err(Declined::ClockUnconfirmed)
    ));
    confirms(&mut story);
    assert_eq!(
        story.ledger.submit(&jws).unwrap().ruling.time_ms,
        story.ledger.now_ms
    );
}

#[test]
fn a_short_gap_is_confirmed_by_a_party_that_is_not_enrolled_and_by_no_passer_by() {
    let mut story = with_a_stranger();
    story.ledger.is_off_for(10 * HOUR_MS);
    let answer = sends(
        &mut story,
        &crate::harness::signer(99),
        0,
        objection("Hello."),
    );
    assert!(matches!(
        answer,
        Err(Declined::Rules(Unrecorded::NotEnrolled(_)))
    ));
    assert_eq!(story.ledger.inner().log_time_ms(), START_MS);
    assert_eq!(
        story.says(Stranger, objection("Who?")).ruling.time_ms,
        story.ledger.now_ms
    );
}

#[test]
fn an_enrolled_signer_cannot_move_a_true_clock_or_state_downtime() {
    let mut story = disputed();
    for ahead_ms in [299_000, YEAR_MS, -YEAR_MS] {
        let entry = sends(
            &mut story,
            &Seller.signer(),
            ahead_ms,
            objection(&ahead_ms.to_string()),
        );
        assert_eq!(entry.unwrap().ruling.time_ms, START_MS);
    }
    let claim = json!({"type": "downtime", "from_ms": START_MS - YEAR_MS});
    let entry = story
        .ledger
        .try_deposit(&Seller.signer(), Protocol::Ledger, None, &claim);
    assert_eq!(codes(&entry.unwrap()), ["NOT_AUTHORISED"]);
}

#[test]
fn an_upgrade_under_a_wrong_clock_keeps_the_logs_time_and_one_after_a_month_off_logs_it() {
    let upgraded = |off_ms, error_ms| {
        let mut story = Story::agreed_under(1);
        story.says(Buyer, complaint("Late."));
        story.ledger.keep_own_time();
        story.ledger.now_ms += off_ms;
        story.ledger.set_clock_error(error_ms);
        story.ledger.upgrade();
        story.ledger.sweep();
        story.says(Buyer, objection("Still late."));
        story.ledger.sweep();
        assert_eq!(story.statuses(), [Open]);
        let ledger: &TestLedger = &story.ledger;
        assert_eq!(ledger.all("raise_rules")[0].ruling.time_ms, START_MS);
        (ledger.all("downtime").len(), ledger.inner().log_time_ms())
    };
    assert_eq!(upgraded(0, YEAR_MS), (0, START_MS));
    assert_eq!(upgraded(30 * DAY_MS, 0), (1, START_MS + 30 * DAY_MS));
}

use counterfoil_handshake::State;
use counterfoil_session::{Side, Unrecorded, World};
use counterfoil_statement::{Entry, Protocol, Severity, Signer, Subject};
use counterfoil_testkit::handshake::{Play, play};
use serde_json::{Value, json};

use crate::harness::{self, TestLedger, codes};

mod assertions;
mod citation;

const NONE: [&str; 0] = [];

struct Story {
    ledger: TestLedger,
    a: Signer,
    b: Signer,
    shake: Play,
}

impl Story {
    fn new() -> Self {
        Self::on(TestLedger::new())
    }

    fn on(mut ledger: TestLedger) -> Self {
        let (a, b) = (ledger.enrolled(1), ledger.enrolled(2));
        let shake = play(&a, &b, "first", &ledger.config().origin, ledger.now_ms);
        Self {
            ledger,
            a,
            b,
            shake,
        }
    }

    fn under(policy: Value) -> Self {
        let mut story = Self::new();
        assert_eq!(codes(&story.set(policy)), NONE);
        story
    }

    fn set(&mut self, mut policy: Value) -> Entry {
        policy["type"] = "set_policy".into();
        self.ledger.order(policy)
    }

    fn wait(&mut self, seconds: i64) {
        self.ledger.now_ms += seconds * 1000;
        self.shake.now_ms = self.ledger.now_ms;
    }

    fn hello(&mut self) -> Entry {
        self.ledger.submit(&self.shake.hello()).unwrap()
    }

    fn answer(&mut self) -> Entry {
        self.ledger.submit(&self.shake.answer()).unwrap()
    }

    fn confirm(&mut self) -> Entry {
        self.ledger.submit(&self.shake.confirm()).unwrap()
    }

    /// In a session of its own. Returns the confirm.
    fn whole(&mut self) -> Entry {
        self.shake.parties.id.push('+');
        assert!(self.hello().ruling.accepted() && self.answer().ruling.accepted());
        self.confirm()
    }

    /// The entry of an answer of `version` to a hello of `versions`, in a session of its own.
    fn exchange(&mut self, versions: &[&str], version: &str) -> [Entry; 2] {
        self.shake.parties.id.push('+');
        self.shake.hello["versions"] = json!(versions);
        self.shake.answer["version"] = json!(version);
        [self.hello(), self.answer()]
    }

    fn view(&self) -> counterfoil_custody::SessionView {
        self.ledger.view(Protocol::Handshake, &self.shake.parties)
    }
}

fn refusal(entry: &Entry) -> Vec<&str> {
    assert!(!entry.ruling.accepted(), "{:?}", entry.ruling);
    codes(entry)
}

fn downgrade(entry: &Entry) -> Option<Severity> {
    let mut findings = entry.ruling.findings.iter();
    findings.find(|found| found.code == "DOWNGRADE")?.alert
}

#[test]
fn hello_answer_and_confirm_complete_a_handshake_under_the_default_policy() {
    let mut story = Story::new();
    let entries = [story.hello(), story.answer(), story.confirm()];
    let states = entries
        .each_ref()
        .map(|entry| entry.ruling.state.as_deref().unwrap());
    assert_eq!(states, ["GREETED", "ANSWERED", "COMPLETED"]);
    assert!(entries.iter().all(|entry| codes(entry).is_empty()));
    let record = story
        .ledger
        .record(Protocol::Handshake, &story.shake.parties)
        .unwrap();
    assert_eq!(record["responder"], json!(story.b.did()));
    assert_eq!(record["agreed"]["version"], "3.0");
    assert_eq!(
        record["agreed"]["capabilities"],
        json!(["audit.full", "redaction.pii"])
    );
    assert_eq!(record["agreed"]["expires"], "2027-01-01T01:00:00Z");
}

#[test]
fn floors_compare_by_number_and_ignore_the_case_of_the_name() {
    let mut story = Story::under(json!({"floors": {"Settlement": "1.10"}}));
    let [hello, answer] = story.exchange(&["1.9", "1.10"], "1.9");
    assert_eq!(codes(&hello), NONE);
    assert_eq!(refusal(&answer), ["VERSION_BELOW_FLOOR", "DOWNGRADE"]);
    let [hello, _] = story.exchange(&["1.9"], "1.9");
    assert_eq!(refusal(&hello), ["VERSION_BELOW_FLOOR", "DOWNGRADE"]);
}

#[test]
fn a_downgrade_is_graded_by_how_hard_it_is_to_explain() {
    let mut story = Story::under(json!({"floors": {"settlement": "2.0"}}));
    let mut grades =
        |versions: &[&str], version| story.exchange(versions, version).each_ref().map(downgrade);
    use Severity::*;
    assert_eq!(grades(&["3.1", "2.0"], "2.0"), [None, Some(Medium)]);
    assert_eq!(grades(&["3.1", "3.0"], "3.0"), [None, Some(Low)]);
    assert_eq!(grades(&["3.1", "3.0"], "3.1"), [None, None]);
    assert_eq!(grades(&["3.1", "3.0"], "3.0"), [None, Some(High)]);
    assert_eq!(grades(&["2.0"], "2.0"), [Some(Medium), Some(Low)]);
    assert_eq!(grades(&["3.1", "1.0"], "1.0"), [None, Some(Critical)]);
}

#[test]
fn what_an_agent_supports_is_stated_once_names_no_counterparty_and_can_be_retired() {
    let mut story = Story::new();
    story.whole();
    story.whole();
    let stream = story.ledger.stream(Subject::Versions(story.b.did()));
    let stated: Vec<&Value> = (story.ledger.log.iter())
        .filter(|(entry, _)| entry.leaf.stream == stream && entry.ruling.kind == "supports")
        .map(|(_, reading)| reading.statement.message())
        .collect();
    let mut order =
        json!({"type": "supports", "did": story.b.did(), "wire": "settlement", "version": "3.0"});
    assert_eq!(stated, [&order]);

    order["version"] = "2.0".into();
    let own = story
        .ledger
        .try_deposit(&story.b, Protocol::Ledger, None, &order);
    assert_eq!(refusal(&own.unwrap()), ["NOT_AUTHORISED"]);
    story.ledger.order(order);
    let [_, answer] = story.exchange(&["2.0"], "2.0");
    assert_eq!(downgrade(&answer), None);
}

#[test]
fn a_refused_answer_is_on_record_and_a_better_one_may_follow() {
    let mut story = Story::new();
    story.hello();
    story.shake.answer["capabilities"] = json!(["audit.full"]);
    assert_eq!(refusal(&story.answer()), ["MANDATORY_CAPABILITY_MISSING"]);
    assert_eq!(refusal(&story.confirm()), ["SESSION_WRONG_STATE"]);
    story.shake.answer["capabilities"] = json!(["redaction.pii", "not.requested"]);
    assert_eq!(codes(&story.answer()), ["CAPABILITY_DROPPED"]);
    assert_eq!(codes(&story.confirm()), NONE);

    let deal = story.view().deal;
    let (refused, current) = (&deal["past"][0], &deal["current"]);
    assert_eq!(
        (&refused["result"], &refused["agreed"]),
        (&json!("refused"), &Value::Null)
    );
    assert_eq!(refused["dropped"], json!(["redaction.pii"]));
    assert_eq!(current["dropped"], json!(["audit.full"]));
    assert_eq!(current["agreed"]["capabilities"], json!(["redaction.pii"]));
}

#[test]
fn respelling_a_classification_does_not_shed_its_rules() {
    let mut story = Story::under(json!({"classifications": ["public", "sensitive"]}));
    story.shake.hello["capabilities"] = json!([]);
    for (class, code) in [
        ("SENSITIVE", "MANDATORY_CAPABILITY_MISSING"),
        ("sensitiv", "CLASSIFICATION_UNKNOWN"),
        ("sensitive ", "INVALID_REQUEST"),
        ("sensit\u{456}ve", "INVALID_REQUEST"),
    ] {
        story.shake.hello["classification"] = class.into();
        assert_eq!(refusal(&story.hello()), [code]);
    }
}

#[test]
fn an_answer_must_pick_an_offered_version() {
    let [_, answer] = Story::new().exchange(&["3.0"], "4.0");
    assert_eq!(refusal(&answer), ["VERSION_NOT_OFFERED"]);
}

#[test]
fn only_its_author_may_deposit_a_message() {
    let mut story = Story::new();
    story.hello();
    let in_its_name = story.shake.statement(Side::Initiator, &story.shake.answer);
    assert_eq!(
        refusal(&story.ledger.submit(&in_its_name).unwrap()),
        ["NOT_AUTHOR"]
    );
    assert_eq!(story.view().deal["past"], json!([]));
}

#[test]
fn parties_who_saw_different_statements_cannot_complete() {
    let mut story = Story::new();
    let hello = story.hello();
    story.shake.answer["hello"] = json!(story.ledger.log[0].0.ruling.statement);
    assert_eq!(refusal(&story.answer()), ["TRANSCRIPT_MISMATCH"]);
    story.shake.answer["hello"] = json!(hello.ruling.statement);
    assert_eq!(codes(&story.answer()), NONE);
    let _seen_only_by_the_initiator = story.shake.answer();
    assert_eq!(refusal(&story.confirm()), ["TRANSCRIPT_MISMATCH"]);
}

#[test]
fn a_message_kept_for_later_is_refused_and_the_silence_is_recorded() {
    let mut story = Story::new();
    story.hello();
    story.wait(300);
    assert_eq!(codes(&story.answer()), NONE);
    story.wait(301);
    assert_eq!(refusal(&story.confirm()), ["HANDSHAKE_STALE"]);
    story
        .ledger
        .lapse(Protocol::Handshake, &story.shake.parties);
    assert_eq!(story.view().state, State::TimedOut);
}

#[test]
fn a_confirm_is_held_to_a_floor_raised_since_the_answer() {
    let mut story = Story::new();
    story.exchange(&["3.0"], "3.0");
    story.set(json!({"floors": {"*": "4"}}));
    assert_eq!(refusal(&story.confirm()), ["VERSION_BELOW_FLOOR"]);
}

#[test]
fn renegotiation_passes_the_same_checks() {
    let mut story = Story::under(json!({"mandatory": {"secret": ["encryption.aes256"]}}));
    story.whole();
    assert!(matches!(
        story.ledger.submit(&story.shake.hello()),
        Err(Unrecorded::Repeat(_))
    ));
    story.shake.hello["classification"] = "secret".into();
    assert_eq!(refusal(&story.hello()), ["MANDATORY_CAPABILITY_MISSING"]);
    assert_eq!(story.view().state, State::Completed);

    story.shake.hello["capabilities"] = json!(["encryption.aes256"]);
    assert_eq!(downgrade(&story.hello()), Some(Severity::Medium));
    assert_eq!(refusal(&story.answer()), ["MANDATORY_CAPABILITY_MISSING"]);
    story.shake.answer["capabilities"] = json!(["encryption.aes256"]);
    story.answer();
    assert_eq!(codes(&story.confirm()), NONE);
    let view = story.view();
    assert_eq!((view.contested, &view.deal["round"]), (false, &json!(2)));
    assert_eq!(view.deal["current"]["classification"], "secret");
}

#[test]
fn endless_refusals_do_not_grow_the_state() {
    let mut story = Story::new();
    story.shake.hello["capabilities"] = json!([]);
    (0..20).for_each(|_| drop(story.hello()));
    let view = story.view();
    assert_eq!(view.deal["past"].as_array().unwrap().len(), 8);
    assert_eq!(
        (view.entries, &view.deal["past_not_shown"]),
        (20, &json!(12))
    );
    story.shake.hello["capabilities"] = json!(vec!["a"; 33]);
    assert!(
        story.hello().ruling.findings[0]
            .detail
            .contains("0 to 32 items")
    );
}

#[test]
fn a_bad_policy_is_refused_by_the_member_at_fault() {
    let mut story = Story::new();
    for (policy, words) in [
        (
            json!({"floors": {"settlement": "latest"}}),
            "floors.settlement: a version is",
        ),
        (
            json!({"floors": {"settlement": 1.10}}),
            "floors.settlement: a version typed as a number is ambiguous",
        ),
        (json!({"floors": {"settlement": 2}}), "a version in quotes"),
        (json!({"levels": {"sensitive": "high"}}), "levels.sensitive"),
        (
            json!({"mandatory": {"sensitive": ["audit, pii"]}}),
            "In mandatory",
        ),
        (json!({"require_handshake": ["a2a"]}), "require_handshake"),
        (json!({"floor": {}}), "unknown field `floor`"),
    ] {
        let entry = story.set(policy);
        let detail = &entry.ruling.findings[0].detail;
        assert!(
            !entry.ruling.accepted() && detail.contains(words),
            "{detail}"
        );
    }
}

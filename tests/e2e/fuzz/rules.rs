//! The rules, on messages that are changed and then signed. A panic in them would stop the writer,
//! and an entry that cannot be applied or shown would stay in the log for good.

use std::{
    collections::{BTreeSet, HashMap},
    panic::{AssertUnwindSafe, catch_unwind},
};

use counterfoil_custody::{SessionView, Sessions};
use counterfoil_evidence::verify;
use counterfoil_ledger::Declined;
use counterfoil_rules::{LATEST_RULES, Parsed, schemas};
use counterfoil_session::World;
use counterfoil_statement::{Signer, Statement};
use counterfoil_testkit::a2cn;
use reqwest::Method;
use serde_json::Value;

use super::{
    Mutator,
    archives::trust,
    cases, report,
    stories::{STORIES, Story},
    test_ledger::TestLedger,
};
use crate::harness::{Ledger, ORIGIN, Reply, now};

/// Every member that each type of message may have, at any depth.
struct Members(HashMap<&'static str, Vec<String>>);

impl Members {
    fn new() -> Self {
        fn gather(schema: &Value, names: &mut Vec<String>) {
            names.extend(
                schema["properties"]
                    .as_object()
                    .into_iter()
                    .flat_map(|it| it.keys().cloned()),
            );
            let members = schema.as_object().into_iter().flat_map(|it| it.values());
            for inner in members.chain(schema.as_array().into_iter().flatten()) {
                gather(inner, names);
            }
        }
        let mut all = HashMap::new();
        for (_, kind, schema) in schemas() {
            gather(
                &schema,
                all.entry(kind).or_insert_with(|| vec!["extra".into()]),
            );
        }
        Self(all)
    }

    /// The step's message, changed. An A2CN act is mostly signed anew.
    fn mutant(&self, mutator: &mut Mutator, parsed: &Parsed, signers: &[&Signer]) -> Value {
        if let Some(names) = self.0.get(parsed.kind(LATEST_RULES)) {
            mutator.names.clone_from(names);
        }
        let mut message = mutator.json(parsed.statement.message());
        let sender = parsed.statement.message()["sender_did"].as_str();
        let author = signers.iter().find(|it| Some(it.did().as_str()) == sender);
        if let Some(author) = author.filter(|_| mutator.below(8) > 0) {
            a2cn::sign(&mut message, author, "0.3");
        }
        message
    }
}

fn restated(signer: &Signer, like: &Statement, message: &Value) -> String {
    Statement::sign(
        signer,
        ORIGIN,
        like.iat(),
        like.protocol(),
        like.session(),
        message,
    )
}

/// The error is why the statement was not accepted. Whatever it leaves must be fit to show.
fn deposit(ledger: &mut TestLedger, text: &str) -> Result<(), String> {
    let entry = match ledger.try_submit(text) {
        Err(why @ (Declined::Rules(_) | Declined::Unauthentic(_))) => return Err(why.to_string()),
        answer => answer.unwrap(),
    };
    let (key, ruling) = (entry.leaf.stream, entry.ruling);
    if let Some(session) = ledger.session(key) {
        let shown = (
            SessionView::new(key, &session),
            session.deal.record(&session),
            session.deal.agreed_terms(&session),
            Parsed::new(Statement::parse(text).unwrap()).describe(&ruling),
        );
        serde_json::to_vec(&shown).unwrap();
    }
    if ruling.accepted() {
        return Ok(());
    }
    assert!(!ruling.findings.is_empty(), "a refusal has a cause");
    Err(format!("{}: {:?}", ruling.kind, ruling.findings))
}

/// With about a hundred steps in all the stories, that is two thousand changed messages.
const MUTANTS_PER_STEP: usize = 20;

#[test]
fn each_step_of_each_story_is_ruled_on_however_it_is_changed() {
    let (members, mut mutator) = (Members::new(), Mutator::new());
    let (mut tellings, mut tried, mut refused) = (0, 0, 0);
    for tell in STORIES {
        let mut steps_for = |ledger: &TestLedger| {
            tellings += 1;
            let secret = ledger.latest().secret().clone();
            let mut story = Story::new(tellings, &ledger.operator, secret, ledger.now_ms);
            tell(&mut story);
            story.steps
        };
        let mut ledger = TestLedger::new();
        let whole = steps_for(&ledger);
        for (_, text) in &whole {
            deposit(&mut ledger, text).expect("the true story is accepted");
        }
        for at in (0..whole.len()).cycle().take(cases(whole.len())) {
            // An accepted mutant takes the step's place, so the story is told again by new agents.
            let mut untouched = None;
            for _ in 0..MUTANTS_PER_STEP {
                let steps = untouched.get_or_insert_with(|| {
                    let steps = steps_for(&ledger);
                    ledger.submit_all(steps[..at].iter().map(|(_, text)| text));
                    steps
                });
                let signers = Vec::from_iter(steps.iter().map(|(signer, _)| signer));
                let parsed = Parsed::new(Statement::parse(&steps[at].1).unwrap());
                let message = members.mutant(&mut mutator, &parsed, &signers);
                if message == *parsed.statement.message() {
                    continue;
                }
                let text = restated(signers[at], &parsed.statement, &message);
                let policy = ledger.config().entry;
                let ruled = catch_unwind(AssertUnwindSafe(|| deposit(&mut ledger, &text)));
                tried += 1;
                match ruled.unwrap_or_else(|_| panic!("it fails on {:.4000}", message.to_string()))
                {
                    Ok(()) => untouched = None,
                    Err(_) => refused += 1,
                }
                // The policy is everyone's, so new agents would not escape a changed one.
                if ledger.config().entry != policy {
                    ledger = TestLedger::new();
                }
            }
        }
    }
    report("signed messages", tried, refused);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn whatever_a_changed_story_leaves_in_a_real_ledger_is_served_verified_and_rebuilt() {
    let (mut ledger, members) = (Ledger::start(), Members::new());
    ledger.stop();
    let opened = counterfoil_ledger::Ledger::open(&ledger.desk.path("data")).unwrap();
    let secret = opened.view().secret().clone();
    drop(opened);
    ledger.resume();
    let (operator, mut mutator) = (ledger.operator(), Mutator::new());
    let trust = trust(&ledger);
    let (total, mut refused) = (cases(3 * STORIES.len()), 0);
    for (number, tell) in STORIES.iter().cycle().take(total).enumerate() {
        let mut story = Story::new(number, operator.signer(), secret.clone(), now() * 1000);
        let mut twister = mutator.fork();
        story.twist = Box::new(move |value| match twister.below(4) {
            0 => Some(twister.json(&value))
                .filter(|it| it.is_object() == value.is_object())
                .unwrap_or(value),
            _ => value,
        });
        tokio::task::block_in_place(|| tell(&mut story));
        let mut lines = Vec::from_iter(story.steps.iter().map(|(_, text)| text.clone()));
        let signers = Vec::from_iter(story.steps.iter().map(|(signer, _)| signer));
        // Before the true step it may take its place, and after it, contest it. The policy is everyone's.
        let at = 1 + mutator.below(lines.len() - 1);
        let parsed = Statement::parse(&lines[at]).map(Parsed::new).ok();
        if let Some(parsed) = parsed.filter(|it| it.kind(LATEST_RULES) != "set_policy") {
            let message = members.mutant(&mut mutator, &parsed, &signers);
            lines.insert(
                at + mutator.below(2),
                restated(signers[at], &parsed.statement, &message),
            );
        }

        let (batch, mut keys) = (lines.join("\n"), BTreeSet::new());
        let answers = ledger.post_batch(batch.clone()).await.lines();
        refused += usize::from(answers.iter().any(|it| it["status"].as_u64() >= Some(400)));
        for answer in &answers {
            assert!(
                answer["status"].as_u64() < Some(500) || answer["code"] == "DID_RESOLUTION_FAILURE",
                "{answer}\n{batch}"
            );
            keys.extend(answer["session"].as_str());
        }
        for key in keys {
            for part in [
                "",
                "/entries",
                "/record",
                "/audit-log",
                "/evidence-record",
                "/did-documents",
            ] {
                let reply = ledger
                    .get(
                        &format!("/v1/sessions/{key}{part}"),
                        Some(operator.signer()),
                    )
                    .await;
                assert!(
                    reply.status == 200 || reply.problem().1 == "NO_RECORD",
                    "{part}: {}\n{batch}",
                    reply.text()
                );
            }
            let path = format!("/v1/sessions/{key}/evidence");
            let bundle =
                Reply::to(ledger.request(Method::POST, &path, Some(operator.signer()))).await;
            assert_eq!(bundle.status, 200, "{}\n{batch}", bundle.text());
            verify(&bundle.body, &trust).unwrap_or_else(|why| panic!("{why}\n{batch}"));
        }
    }
    for path in [
        "/v1/sessions?limit=1000",
        "/v1/alerts?limit=1000",
        "/v1/registry?limit=1000",
        "/acdp/agents",
        "/acdp/zone",
        "/readyz",
    ] {
        assert_eq!(
            ledger.get(path, Some(operator.signer())).await.status,
            200,
            "{path}"
        );
    }
    ledger.stop();
    ledger.run("fsck --data data").exits(0);
    assert!(!ledger.desk.read("server.log").contains("ERROR"));
    report("stories on a real ledger", total, refused);
}

//! Scores over HTTP and on the command line: who may ask, what moves them, and what the ledger signs.

use counterfoil_acnbp::AbortReason;
use counterfoil_client::{Client, Command, ReputationQuery, SessionKey, Signed};
use counterfoil_reputation::{AgentReputation, Assessment, Fault, Grain, Role, Scope, Score};
use counterfoil_session::time;
use counterfoil_statement::Seal;
use serde_json::json;

use crate::{
    acnbp::deposit,
    harness::{Ledger, accepted, now},
};

/// A binding that the requester then commits, or aborts for its quality.
pub async fn job(requester: &Client, provider: &Client, id: &str, good: bool) -> SessionKey {
    let mut deal = counterfoil_testkit::acnbp::play(
        requester.signer(),
        provider.signer(),
        id,
        (now() - 60) * 1000,
    );
    let mut steps = vec![deal.request(), deal.offer(), deal.accept(), deal.confirm()];
    steps.push(match good {
        true => deal.commit(),
        false => deal.abort(counterfoil_acnbp::Role::Requester, AbortReason::Quality),
    });
    let mut session = None;
    for step in steps {
        let author = requester.acting_as(step.signer.clone());
        session = accepted(&author, deposit(&step)).await.session;
    }
    session.unwrap()
}

async fn ask(asker: &Client, agent: &Client, query: ReputationQuery) -> Signed<AgentReputation> {
    let answer = asker.reputation(agent.signer().did(), &query).await;
    answer.unwrap()
}

async fn score(asker: &Client, agent: &Client) -> Score {
    let answer = ask(asker, agent, ReputationQuery::default()).await;
    answer.score.clone()
}

fn path(agent: &Client, rest: &str) -> String {
    format!("/v1/agents/{}/reputation{rest}", agent.signer().did())
}

#[tokio::test]
async fn a_score_takes_in_each_of_the_askers_receipts_at_once_and_names_no_counterparty() {
    let ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("Buyer").await, ledger.outsider());
    let asker = ledger.agent("Asker").await;
    let new = score(&asker, &seller).await;
    assert_eq!(
        (new.assessment, new.earned),
        (Assessment::TooLittleEvidence, 0.0)
    );
    let mut session = None;
    for count in 1..=3 {
        session = Some(job(&buyer, &seller, &format!("job {count}"), true).await);
        let answer = ask(&buyer, &seller, ReputationQuery::default()).await;
        assert_eq!(answer.score.evidence.good, count);
        assert_eq!(answer.head(), buyer.checkpoint().await.unwrap());
    }

    let scopes = [
        (Role::Provider, "documenttranslation", 3),
        (Role::Requester, "DocumentTranslation", 0),
        (Role::Provider, "Plumbing", 0),
    ];
    for (role, capability, good) in scopes {
        let query = ReputationQuery {
            role: Some(role),
            capability: Some(capability.into()),
            ..ReputationQuery::default()
        };
        assert_eq!(ask(&buyer, &seller, query).await.score.evidence.good, good);
    }

    let reply = ledger.get(&path(&seller, ""), Some(seller.signer())).await;
    assert!(
        reply.json()["score"].as_f64() > Some(0.5) && reply.json()["earned"].as_f64() > Some(0.0)
    );
    for secret in [
        buyer.signer().did().to_string(),
        session.unwrap().to_string(),
    ] {
        assert!(!reply.text().contains(&secret));
    }
    assert_eq!(reply.json()["seal"]["genesis"].get("statement"), None);
}

#[tokio::test]
async fn an_unenrolled_counterparty_sees_its_own_score_and_charges_and_nobody_elses() {
    let ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("Buyer").await, ledger.outsider());
    job(&buyer, &seller, "good", true).await;
    let aborted = job(&buyer, &seller, "bad", false).await;
    assert_eq!(score(&seller, &seller).await.evidence.open, 1);
    let did = seller.signer().did();
    let [charge] = &seller.charges(did).await.unwrap()[..] else {
        panic!("one deal counts against it")
    };
    assert_eq!((charge.fault, charge.has_weight), (Fault::Open, true));
    assert_eq!(charge.sessions, [aborted.to_string()]);

    for (asker, path, code) in [
        (&seller, path(&buyer, ""), "NOT_ENROLLED"),
        (&seller, path(&buyer, "/history"), "NOT_ENROLLED"),
        (&buyer, path(&seller, "/charges"), "NOT_AUTHORISED"),
    ] {
        let reply = ledger.get(&path, Some(asker.signer())).await;
        assert_eq!(reply.problem(), (403, code.into()));
    }
    assert_eq!(ledger.get(&path(&seller, ""), None).await.status, 401);

    let all = Scope::default();
    let own = seller.reputation_history(did, &all).await.unwrap();
    assert!(own.points[0].score > own.points[1].score);
    let others = buyer.reputation_history(did, &all).await.unwrap();
    assert_eq!((own.grain, others.grain), (Grain::Outcomes, Grain::Days));
    assert!(
        others
            .points
            .iter()
            .all(|it| it.time_ms != own.points[0].time_ms)
    );
}

#[tokio::test]
async fn an_anchor_in_quarantine_loses_its_weight_until_it_is_released() {
    let ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("Buyer").await, ledger.outsider());
    job(&buyer, &seller, "job", true).await;
    ledger.measure(Command::Quarantine, &buyer).await;
    assert_eq!(score(&seller, &seller).await.evidence.ignored, 1);
    let own = ask(&buyer, &buyer, ReputationQuery::default()).await;
    assert_eq!(
        (&*own.standing, own.score.exposure.amount),
        ("quarantined", 0.0)
    );
    ledger.measure(Command::Release, &buyer).await;
    assert_eq!(score(&seller, &seller).await.evidence.good, 1);
}

#[tokio::test]
async fn a_signed_score_comes_out_the_same_later_and_after_a_restart_and_a_rebuild() {
    let mut ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("Buyer").await, ledger.outsider());
    job(&buyer, &seller, "good", true).await;
    let early = ask(&buyer, &seller, ReputationQuery::default()).await;
    job(&buyer, &seller, "bad", false).await;
    let late = ask(&buyer, &seller, ReputationQuery::default()).await;
    assert!(late.score.score < early.score.score);

    for offline in ["fsck --data data", "rebuild --data data"] {
        ledger.kill();
        ledger.run(offline).exits(0);
        ledger.resume();
        let buyer = ledger.client(buyer.signer());
        for then in [&early, &late] {
            let query = ReputationQuery {
                size: Some(then.head().size),
                time: Some(time::format_ms(then.score.as_of.time_ms as i64)),
                ..ReputationQuery::default()
            };
            let again = ask(&buyer, &seller, query).await;
            assert_eq!((&again.score, again.head()), (&then.score, then.head()));
        }
        let live = score(&buyer, &seller).await;
        assert_eq!(live.evidence, late.score.evidence);
        let day = |it: &Score| it.as_of.time_ms as i64 / time::DAY_MS;
        assert!(live.score == late.score.score || day(&live) != day(&late.score));
    }
}

#[tokio::test]
async fn bad_questions_are_named_and_earlier_scores_are_not_rationed() {
    let ledger = Ledger::start();
    let (agent, _) = (ledger.agent("One").await, ledger.agent("Two").await);
    for (query, cause) in [
        ("?size=0", "from 1 to 3"),
        ("?size=4", "from 1 to 3"),
        ("?time=yesterday", "RFC 3339"),
        ("?time=2999-01-01T00:00:00Z", "until now"),
        ("?time=2001-01-01T00:00:00Z", "when the ledger began"),
        ("?role=boss", "provider"),
        ("?capability=", "capability"),
        ("?capabilty=x", "capabilty"),
        ("?stake=5", "currency"),
        ("?stake=NaN&currency=EUR", "above 0"),
        ("?stake=-5&currency=EUR", "above 0"),
        ("?stake=5&currency=GOLD", "no rate for the currency GOLD"),
    ] {
        let reply = ledger.get(&path(&agent, query), Some(agent.signer())).await;
        assert_eq!(reply.problem(), (400, "INVALID_PARAMETER".into()));
        assert!(reply.text().contains(cause), "{}", reply.text());
    }
    let (past, mut statuses) = (path(&agent, "?size=2"), Vec::new());
    for _ in 0..20 {
        statuses.push(ledger.get(&past, Some(agent.signer())).await.status);
    }
    assert_eq!(statuses, [200; 20]);
}

#[tokio::test]
async fn a_saved_score_verifies_offline_unless_it_is_changed_or_signed_by_another() {
    let mut ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("Buyer").await, ledger.outsider());
    job(&buyer, &seller, "good", true).await;
    let aborted = job(&buyer, &seller, "bad", false).await.to_string();
    ledger.desk.sign_as(seller.signer());
    let run = |arguments| ledger.run(arguments).exits(0);
    run("reputation --role Seller")
        .says("went well: 1")
        .says("every deal");
    run("reputation --size 2").says("too little evidence");
    run("reputation --history").says("0.750");
    run("reputation --charges").says(&aborted);
    let saved = run("reputation --json").json();
    let buyers = json!(ask(&buyer, &seller, ReputationQuery::default()).await);
    ledger.kill();

    let verify = |answer: &serde_json::Value| {
        ledger
            .desk
            .write("score.json", format!("\u{feff}{answer:#}\r\n"));
        ledger.run("verify score.json")
    };
    verify(&saved).exits(0).says(seller.signer().did().as_str());
    let verified = verify(&buyers).exits(0).says(buyer.signer().did().as_str());
    verified.says("the asker's own deals, other deals before");
    let mut better = saved.clone();
    better["earned"] = json!(0.99);
    verify(&better).exits(1).says("changed");
    let seal = Seal::on(&better).unwrap();
    better.as_object_mut().unwrap().remove("seal");
    verify(&json!(seal.affix(better, seller.signer()))).exits(1);
    let other = Ledger::start();
    assert!(Seal::verify(&saved, &other.key).is_err());
}

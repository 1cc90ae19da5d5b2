//! Pre-screening over HTTP and on the command line, with the ACNBP paper's four translators.

use counterfoil_client::{Client, Command, Deposit, RegistryMessage, ScreeningRequest};
use counterfoil_reputation::{Assessment, ExclusionCode, SecurityLevel};
use counterfoil_testkit::acnbp::Cast;
use reqwest::Method;
use serde_json::json;

use crate::{
    harness::{Ledger, Reply, accepted, stranger},
    reputation::job,
};

struct Market {
    ledger: Ledger,
    requester: Client,
    /// A, B, C and D, who register in that order.
    translators: Vec<Client>,
}

impl Market {
    async fn open() -> Self {
        let ledger = Ledger::start();
        let ([c, a, b, d], mut translators) = (Cast::records(), Vec::new());
        for record in [a, b, c, d] {
            translators.push(ledger.registered(json!(record)).await);
        }
        Self {
            requester: ledger.agent("LegalBot").await,
            ledger,
            translators,
        }
    }

    fn dids(&self) -> Vec<String> {
        let did = |it: &Client| it.signer().did().to_string();
        self.translators.iter().map(did).collect()
    }

    fn letter(&self, did: &str) -> char {
        let place = self.dids().iter().position(|it| it == did);
        place.map_or('?', |place| ['A', 'B', 'C', 'D'][place])
    }

    async fn order(&self, request: &ScreeningRequest) -> String {
        let requester = self.ledger.client(self.requester.signer());
        let answer = requester.screen(request).await.unwrap();
        let shortlist = answer.screening.shortlist.iter();
        shortlist.map(|it| self.letter(&it.did)).collect()
    }

    async fn post(&self, caller: &Client, body: impl ToString) -> Reply {
        let request = (self.ledger).request(Method::POST, "/v1/screenings", Some(caller.signer()));
        Reply::to(request.body(body.to_string())).await
    }
}

#[tokio::test]
async fn the_papers_translators_rank_c_a_b_d_and_the_security_requirement_excludes_d() {
    let mut market = Market::open().await;
    let mut request = Cast::screening();
    assert_eq!(market.order(&request).await, "CABD");

    request.security.min_level = SecurityLevel::Basic;
    assert_eq!(market.order(&request).await, "CAB");
    let answer = market.requester.screen(&request).await.unwrap();
    let [excluded] = &answer.screening.excluded[..] else {
        panic!("{answer:?}")
    };
    assert_eq!(market.letter(&excluded.did), 'D');
    assert_eq!(excluded.reasons[0].code, ExclusionCode::SecurityLevelTooLow);
    let first = &answer.screening.shortlist[0];
    assert_eq!(
        (first.assessment, &first.reputation),
        (Assessment::TooLittleEvidence, &None)
    );

    job(&market.requester, &market.translators[1], "good", true).await;
    job(&market.requester, &market.translators[2], "bad", false).await;
    assert_eq!(market.order(&request).await, "BAC");
    market.ledger.kill();
    market.ledger.run("rebuild --data data").exits(0);
    market.ledger.resume();
    assert_eq!(market.order(&request).await, "BAC");
}

#[tokio::test]
async fn revoked_and_quarantined_agents_never_appear_even_when_named() {
    let market = Market::open().await;
    let (ledger, dids) = (&market.ledger, market.dids());
    ledger
        .measure(Command::RevokeAgent, &market.translators[2])
        .await;
    ledger
        .measure(Command::Quarantine, &market.translators[3])
        .await;
    let mut request = Cast::screening();
    request.security.min_level = SecurityLevel::Basic;
    for (candidates, counted) in [(None, 0), (Some(dids.clone()), 1)] {
        request.candidates = candidates;
        assert_eq!(market.order(&request).await, "AB");
        let reply = market.post(&market.requester, json!(request)).await;
        assert!(dids[2..].iter().all(|did| !reply.text().contains(did)));
        assert_eq!(reply.json()["revoked_count"], counted);
        assert_eq!(reply.json()["quarantined_count"], counted);
    }
    ledger
        .measure(Command::Release, &market.translators[3])
        .await;
    request.security.min_level = SecurityLevel::None;
    assert_eq!(market.order(&request).await, "ABD");
}

#[tokio::test]
async fn a_thousand_earlier_registrations_do_not_crowd_out_a_proven_provider() {
    let ledger = Ledger::start();
    let open = json!({"type": "set_policy", "enrolment": "open"});
    let open = Deposit::outside_sessions(counterfoil_client::Protocol::Ledger, open);
    accepted(&ledger.operator(), open).await;
    let requester = ledger.agent("LegalBot").await;
    let [best, _, _, worst] = Cast::records();
    let first = ledger.registered(json!(worst)).await;
    let boast = Deposit::from(RegistryMessage::register(best));
    let fresh = (0..1000).map(|_| requester.acting_as(stranger()).sign(&boast));
    let lines = ledger
        .post_batch(Vec::from_iter(fresh).join("\n"))
        .await
        .lines();
    assert!(lines.iter().all(|line| line["status"] == 201));
    let last = ledger.registered(json!(worst)).await;
    for (provider, id) in [(&first, "1"), (&last, "2"), (&last, "3")] {
        job(&requester, provider, id, true).await;
    }

    let answer = requester.screen(&Cast::screening()).await.unwrap();
    let leaders = answer.screening.shortlist[..2].iter().map(|it| &*it.did);
    assert!(leaders.eq([&last, &first].map(|it| it.signer().did().as_str())));
    assert_eq!(answer.screening.eligible, 1002);
}

#[tokio::test]
async fn a_bad_screening_is_refused_with_its_cause() {
    let market = Market::open().await;
    let many = vec![market.dids().remove(0); 1001];
    for (body, cause) in [
        (json!({}).to_string(), "capability"),
        (
            json!({"capability": "x", "min_earnd": 1}).to_string(),
            "min_earnd",
        ),
        (
            json!({"capability": "x", "min_earned": 50}).to_string(),
            "from 0 to 1",
        ),
        (json!({"candidates": ["alice"]}).to_string(), "alice"),
        (json!({"candidates": many}).to_string(), "1000"),
        (
            r#"{"capability": "x", "limit": 1, "limit": 2}"#.into(),
            "limit",
        ),
    ] {
        let reply = market.post(&market.requester, body).await;
        assert_eq!(reply.problem().0, 400);
        assert!(reply.text().contains(cause), "{}", reply.text());
    }
    let reply = market
        .post(&market.ledger.outsider(), json!({"capability": "x"}))
        .await;
    assert_eq!(reply.problem(), (403, "NOT_ENROLLED".into()));
}

#[tokio::test]
async fn the_command_screens_from_flags_or_a_file_and_its_answer_verifies() {
    let mut market = Market::open().await;
    let dids = market.dids();
    let ledger = &mut market.ledger;
    ledger.desk.sign_as(market.requester.signer());
    let flags = "screen documenttranslation --where to=fr --prefer legal=true --security Basic \
        --max-cost 1200 --currency eur --weight cost-benefit=0.2";
    let run = ledger.run(flags).exits(0).says(&format!("1  {}", dids[2]));
    run.says("over 1200").says(&format!("Excluded {}", dids[3]));
    ledger
        .run("screen x --min-earned NaN")
        .exits(2)
        .says("min_earned");
    ledger.run("screen x --weight fame=1").exits(2).says("fame");

    let request = format!("\u{feff}{:#}", json!(Cast::screening())).replace('\n', "\r\n");
    ledger.desk.write("request.json", request);
    let saved = ledger.run("screen --request request.json --json").exits(0);
    ledger.desk.write("answer.json", &saved.stdout);
    ledger.run("verify answer.json").exits(0).says(&dids[2]);
    ledger
        .desk
        .write("answer.json", saved.stdout.replace(&dids[2], &dids[3]));
    ledger.run("verify answer.json").exits(1);
}

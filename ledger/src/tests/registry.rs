use counterfoil_registry::{RegistryQuery, Search};
use counterfoil_rules::{Authenticated, authenticate};
use counterfoil_statement::{Did, Protocol, Signer, Statement, Verdict};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

use super::{Bench, ORIGIN};
use crate::store::Table;

impl Bench {
    fn filing(&self, signer: &Signer, message: Value) -> Authenticated {
        let iat = self.now_ms() / 1000;
        let jws = Statement::sign(signer, ORIGIN, iat, Protocol::Registry, None, &message);
        let (view, statement) = (self.ledger().view(), Statement::parse(&jws).unwrap());
        let authenticated = view.consult(|world| authenticate(world, statement));
        authenticated.unwrap().unwrap()
    }

    /// Whether each is accepted, when all come in one batch.
    async fn file(&self, messages: Vec<(&Signer, Value)>) -> Vec<bool> {
        let signed = messages.into_iter().map(|(by, it)| self.filing(by, it));
        let receipts = self.submit(signed.collect()).await.into_iter();
        receipts
            .map(|it| it.unwrap().verdict == Verdict::Accepted)
            .collect()
    }

    /// Page by page, three at a time.
    fn found(&self, query: &RegistryQuery) -> Vec<Did> {
        let (view, search) = (self.ledger().view(), Search::new(query).unwrap());
        let (mut found, mut next) = (Vec::new(), Some(0));
        while let Some(from) = next {
            let page = view.search_registry(&search, (from, 3), self.now_ms(), |_| true);
            let page = page.unwrap();
            found.extend(page.agents.iter().map(|it| it.did.clone()));
            next = page.next;
        }
        found
    }
}

fn register(record: Value) -> Value {
    json!({"type": "register", "record": record})
}

#[tokio::test]
async fn a_name_has_one_holder_within_a_batch_and_across_a_restart() {
    let mut bench = Bench::new();
    let (one, other) = (bench.enrolled(1, "A").await, bench.enrolled(2, "B").await);
    let claim = |name| register(json!({"name": name}));
    let race = vec![(&one, claim("babel")), (&other, claim("babe1"))];
    assert_eq!(bench.file(race).await, [true, false]);
    bench.restart();
    let handover = vec![
        (&other, claim("babel")),
        (
            &bench.operator,
            json!({"type": "release_names", "did": one.did()}),
        ),
        (&other, claim("babel")),
        (&one, claim("babel")),
    ];
    assert_eq!(bench.file(handover).await, [false, true, true, false]);
    assert_eq!(bench.file(vec![(&one, claim("babel"))]).await, [false]);

    let view = bench.ledger().view();
    let mut rows = view.rows().all(Table::Index);
    while let Some(key) = rows.key() {
        assert!(!key.windows(4).any(|it| it == b"babe" || it == b"did:"));
        rows.advance();
    }
    drop(rows);
    drop(view);
    assert_eq!(bench.damage(), [""; 0]);
}

#[tokio::test]
async fn paged_searches_find_what_a_reading_of_every_record_finds() {
    const TAGS: [&str; 4] = ["a", "b", "c", "d"];
    let tags =
        |bits: u8| Vec::from_iter((0..4).filter(|at| bits >> at & 1 == 1).map(|at| TAGS[at]));
    let (mut bench, mut random) = (Bench::new(), StdRng::seed_from_u64(5));
    let open = json!({"type": "set_policy", "enrolment": "open"});
    bench.order(open).await.unwrap();
    let agents = Vec::from_iter((0..60).map(|seed| Signer::from_seed([seed; 32])));
    let mut held: Vec<Option<u8>> = vec![None; agents.len()];
    for round in 0..3 {
        let mut messages = Vec::new();
        for (agent, held) in agents.iter().zip(&mut held) {
            let bits = random.random_range(0..16);
            let record = json!({"tags": tags(bits)});
            let message = match *held {
                None => register(record),
                Some(_) if random.random_bool(0.2) => json!({"type": "revoke"}),
                Some(_) => json!({"type": "update", "record": record}),
            };
            *held = (message["type"] != "revoke").then_some(bits);
            messages.push((agent, message));
        }
        assert!(!bench.file(messages).await.contains(&false));
        for wanted in 0..16 {
            let query = RegistryQuery {
                tag: Some(tags(wanted).join(",")),
                ..RegistryQuery::default()
            };
            let all = agents.iter().zip(&held);
            let expected = all.filter(|(_, held)| held.is_some_and(|it| it & wanted == wanted));
            let expected = Vec::from_iter(expected.map(|(agent, _)| agent.did().clone()));
            assert_eq!(
                bench.found(&query),
                expected,
                "round {round}, tags {wanted}"
            );
        }
    }
    bench.wait(90 * 86_400);
    assert_eq!(bench.found(&RegistryQuery::default()), []);
    assert_eq!(bench.damage(), [""; 0]);
}

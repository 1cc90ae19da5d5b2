//! What a log of format 1 held is still in force after its upgrade, in streams that its salt cannot find.

use counterfoil_custody::Holds;
use counterfoil_registry::Search;
use counterfoil_rules::{LATEST_RULES, authenticate};
use counterfoil_statement::{
    Did, EntryIndex, Jws, Protocol, Receipt, SessionKey, Signer, Statement, Subject,
};
use counterfoil_testkit::a2cn;
use serde_json::{Value, json};

use super::{Bench, ORIGIN};

impl Bench {
    fn upgrade_at_next_write(&mut self) {
        self.rules = LATEST_RULES;
        self.restart();
    }

    async fn says(&self, signer: &Signer, protocol: Protocol, message: Value) -> Receipt {
        let jws = Statement::sign(
            signer,
            ORIGIN,
            self.now_ms() / 1000,
            protocol,
            None,
            &message,
        );
        let checked = self
            .ledger()
            .view()
            .consult(|it| authenticate(it, Statement::parse(&jws).unwrap()));
        self.one(checked.unwrap().unwrap()).await.unwrap()
    }

    async fn officer_of(&self, seed: u8, organisation: &str) -> Signer {
        let officer = Signer::from_seed([seed; 32]);
        let enrol = json!({"type": "enrol", "did": officer.did(), "organisation": organisation, "role": "officer"});
        self.order(enrol).await.unwrap();
        officer
    }

    async fn closed_deal(&self, buyer: &Signer, seller: &Signer, id: &str) -> SessionKey {
        let mut deal = a2cn::play(buyer, seller, id, self.now_ms() - 60_000);
        let messages = deal.agree(&[100, 200]);
        self.deposit(&deal, &messages).await
    }

    fn ids_worked_out_by_the_writer(&self) -> f64 {
        let all = self.ledger().metrics().gather();
        let ids = all
            .iter()
            .find(|it| it.name() == "counterfoil_writer_stream_ids_total");
        ids.unwrap().get_metric()[0].get_counter().get_value()
    }
}

fn code(receipt: &Receipt) -> Option<&str> {
    receipt.findings.first().map(|it| &*it.code)
}

#[tokio::test]
async fn each_sides_hold_still_bars_erasure_and_is_released_in_a_stream_of_its_own() {
    let mut bench = Bench::under(1);
    let (buyer, seller) = (
        bench.enrolled(1, "Buyer").await,
        bench.enrolled(2, "Seller").await,
    );
    let officers = [
        bench.officer_of(3, "Buyer").await,
        bench.officer_of(4, "Seller").await,
    ];
    let key = bench.closed_deal(&buyer, &seller, "renewal").await;
    for officer in &officers {
        bench
            .says(
                officer,
                Protocol::Ledger,
                json!({"type": "hold", "session": key, "ground": "A claim"}),
            )
            .await;
    }
    bench.upgrade_at_next_write();
    let erase = json!({"type": "erase", "session": key, "ground": "481"});
    for officer in &officers {
        assert_eq!(
            code(&bench.order(erase.clone()).await.unwrap()),
            Some("SESSION_ON_HOLD")
        );
        let released = bench
            .says(
                officer,
                Protocol::Ledger,
                json!({"type": "release_hold", "session": key}),
            )
            .await;
        let leaf = released.unpack().unwrap().0.leaf;
        let own = bench
            .ledger()
            .view()
            .secret()
            .stream(Subject::Holds(key, officer.did()));
        assert_eq!(
            (code(&released), leaf.stream, leaf.position),
            (None, own, 1)
        );
    }
    assert!(
        bench
            .ledger()
            .view()
            .consult(|it| Holds::in_force(it, key))
            .unwrap()
            .is_empty()
    );
    assert_eq!(code(&bench.order(erase).await.unwrap()), None);
    assert_eq!(bench.damage(), [""; 0]);
}

#[tokio::test]
async fn the_registry_keeps_its_order_and_its_names() {
    let mut bench = Bench::under(1);
    let mut agents = Vec::new();
    let register = |name: u8| json!({"type": "register", "record": {"name": format!("agent-{name}"), "capabilities": [{"name": "translation"}]}});
    for seed in 1..=8 {
        let agent = bench.enrolled(seed, "Acme").await;
        assert_eq!(
            code(&bench.says(&agent, Protocol::Registry, register(seed)).await),
            None
        );
        agents.push(agent.did().clone());
    }
    bench.upgrade_at_next_write();
    let late = bench.enrolled(9, "Other").await;
    assert_eq!(
        code(&bench.says(&late, Protocol::Registry, register(3)).await),
        Some("NAME_TAKEN")
    );
    let view = bench.ledger().view();
    let found = view.listed_agents(
        &Search::for_capability("translation"),
        (0, 20),
        bench.now_ms(),
    );
    assert_eq!(
        Vec::from_iter(found.unwrap().agents.iter().map(|it| it.did.clone())),
        agents
    );
    assert_eq!(view.members("Acme").unwrap().len(), 8);
    drop(view);
    assert_eq!(bench.damage(), [""; 0]);
}

#[tokio::test]
async fn an_agent_is_erased_from_its_old_streams_and_its_new_ones_and_one_erased_before_stays_so() {
    let mut bench = Bench::under(1);
    let [gone, going, other] = [
        bench.enrolled(1, "A").await,
        bench.enrolled(2, "A").await,
        bench.enrolled(3, "B").await,
    ];
    let erase =
        |agent: &Signer| json!({"type": "erase_agent", "did": agent.did(), "ground": "481"});
    assert_eq!(code(&bench.order(erase(&gone)).await.unwrap()), None);
    for id in ["before", "after"] {
        let key = bench.closed_deal(&going, &other, id).await;
        // Each is refused: one is the agent's own, and one only names it.
        bench
            .says(
                &going,
                Protocol::Ledger,
                json!({"type": "hold", "session": key, "ground": id}),
            )
            .await;
        bench
            .says(
                &other,
                Protocol::Ledger,
                json!({"type": "quarantine", "did": going.did()}),
            )
            .await;
        bench
            .order(json!({"type": "quarantine", "did": going.did(), "ground": id}))
            .await
            .unwrap();
        bench
            .order(json!({"type": "release", "did": going.did()}))
            .await
            .unwrap();
        bench.upgrade_at_next_write();
    }
    assert_eq!(code(&bench.order(erase(&going)).await.unwrap()), None);
    for agent in [&gone, &going] {
        let again = bench
            .order(json!({"type": "enrol", "did": agent.did()}))
            .await;
        assert!(again.unwrap_err().to_string().contains("erased"));
        for (entry, statement) in bench.ledger().view().entries(EntryIndex(0), 1_000).unwrap() {
            let names_it = statement
                .message()
                .to_string()
                .contains(agent.did().as_str());
            assert!(!names_it && statement.signer() != agent.did(), "{entry:?}");
        }
    }
    assert_eq!(bench.damage(), [""; 0]);
}

#[tokio::test]
async fn a_deal_has_one_name_in_reputation_whether_it_is_stated_before_the_upgrade_or_after() {
    let mut bench = Bench::under(1);
    let (identity, pair) = (
        counterfoil_statement::Digest([5; 32]),
        ["did:web:a.example", "did:web:b.example"],
    );
    let hash = |bench: &Bench| {
        bench
            .ledger()
            .view()
            .consult(|it| it.deal_hash(identity, &pair))
            .unwrap()
    };
    let before = hash(&bench);
    bench.upgrade_at_next_write();
    bench.enrolled(1, "Acme").await;
    assert_ne!(hash(&bench), before);
    assert_eq!(
        hash(&bench),
        bench.ledger().view().index_key().rekey(before.0)
    );
}

#[tokio::test]
async fn the_writer_finds_each_streams_id_at_hand() {
    let bench = Bench::new();
    let mut paid = Vec::new();
    for round in 0..3 {
        let (buyer, seller) = (
            bench.enrolled(10 + round, "Buyer").await,
            Signer::from_seed([20 + round; 32]),
        );
        let officer = bench.officer_of(30 + round, "Buyer").await;
        let key = bench.closed_deal(&buyer, &seller, "renewal").await;
        for signer in [&officer, &buyer] {
            bench
                .says(
                    signer,
                    Protocol::Ledger,
                    json!({"type": "hold", "session": key, "ground": "A claim"}),
                )
                .await;
        }
        bench
            .says(
                &buyer,
                Protocol::Registry,
                json!({"type": "register", "record": {}}),
            )
            .await;
        bench
            .order(json!({"type": "quarantine", "did": seller.did()}))
            .await
            .unwrap();
        paid.push(bench.ids_worked_out_by_the_writer());
    }
    // Only that of the ledger's own standing, once.
    assert_eq!(paid, [1.0; 3]);
}

#[tokio::test]
async fn a_did_jwk_that_had_revoked_another_key_than_its_own_stays_active() {
    let mut bench = Bench::under(1);
    let jwk = Signer::from_seed([1; 32]).public_jwk().to_string();
    let did: Did = format!("did:jwk:{}", Jws::join([jwk.as_bytes()]))
        .parse()
        .unwrap();
    let revoke = json!({"type": "revoke_key", "did": did, "key": Signer::from_seed([2; 32]).kid()});
    assert_eq!(code(&bench.order(revoke).await.unwrap()), None);
    bench.upgrade_at_next_write();
    bench.enrolled(3, "Acme").await;
    let standing = bench
        .ledger()
        .view()
        .consult(|it| it.standing(&did))
        .unwrap()
        .unwrap();
    assert_eq!((standing.revoked_keys.len(), standing.revoked), (1, None));
}

//! Erasure over time and within batches. fsck shows that each leaves what a rebuild would.

use counterfoil_custody::{Basis, Tombstone};
use counterfoil_rules::Observation;
use counterfoil_statement::{EntryIndex, SessionKey, Signer, Statement, Verdict, codec};
use counterfoil_testkit::{a2cn, handshake};
use serde_json::{Value, json};

use super::{Bench, ORIGIN, damage::tamper};
use crate::store::{Table, entry_key};

const DAY: i64 = 86_400;

pub(super) struct Market {
    pub bench: Bench,
    pub buyer: Signer,
    seller: Signer,
}

impl Market {
    pub async fn new() -> Self {
        let bench = Bench::new();
        let (buyer, seller) = (
            bench.enrolled(1, "Buyer").await,
            bench.enrolled(2, "Seller").await,
        );
        Self {
            bench,
            buyer,
            seller,
        }
    }

    pub async fn deal(&self, id: &str) -> SessionKey {
        let mut play = a2cn::play(&self.buyer, &self.seller, id, self.bench.now_ms());
        let transcript = play.agree(&[100]);
        self.bench.deposit(&play, &transcript).await
    }

    pub async fn says(&self, signer: &Signer, message: Value) -> EntryIndex {
        let receipt = self
            .bench
            .one(self.bench.sign(signer, None, &message))
            .await
            .unwrap();
        assert_eq!(receipt.verdict, Verdict::Accepted, "{:?}", receipt.findings);
        receipt.index
    }

    pub async fn orders(&self, kind: &str, key: SessionKey) -> EntryIndex {
        self.says(&self.bench.operator, on(kind, key)).await
    }

    async fn sweep_after(&self, days: i64) -> usize {
        self.bench.wait(days * DAY);
        let ledger = self.bench.ledger();
        let before = EntryIndex(ledger.view().head().size);
        ledger.erase_expired().await.unwrap();
        ledger.view().erasures(before, usize::MAX).unwrap().len()
    }

    pub fn basis(&self, key: SessionKey) -> Option<Basis> {
        let gone = self
            .bench
            .ledger()
            .view()
            .consult(|world| Tombstone::of(world, key));
        gone.unwrap().map(|gone| gone.erasure.basis)
    }
}

fn on(kind: &str, key: SessionKey) -> Value {
    json!({"type": kind, "session": key, "ground": "Case 7"})
}

#[tokio::test]
async fn the_sweep_erases_what_was_asked_for_and_then_what_the_policy_keeps_no_longer() {
    let mut market = Market::new().await;
    let mut keys = Vec::new();
    // More than the sweep takes at once.
    for id in 0..75 {
        keys.push(market.deal(&id.to_string()).await);
    }
    for key in &keys[..40] {
        market
            .says(&market.buyer, on("request_erasure", *key))
            .await;
    }
    market.orders("hold", keys[0]).await;
    market
        .says(&market.seller, on("object_to_erasure", keys[1]))
        .await;
    assert_eq!(
        [market.sweep_after(29).await, market.sweep_after(1).await],
        [0, 38]
    );
    assert_eq!(market.sweep_after(1_000).await, 0);

    let recent = market.deal("recent").await;
    market
        .says(
            &market.bench.operator,
            json!({"type": "set_policy", "retention_days": 200}),
        )
        .await;
    assert_eq!(
        [market.sweep_after(169).await, market.sweep_after(30).await],
        [0, 36]
    );
    let bases = [keys[0], keys[1], keys[2], recent].map(|key| market.basis(key));
    assert_eq!(
        bases,
        [None, Some(Basis::Retention), Some(Basis::Request), None]
    );
    market.orders("release_hold", keys[0]).await;
    assert_eq!(
        [market.sweep_after(1).await, market.sweep_after(30).await],
        [1, 1]
    );
    assert_eq!(
        market
            .bench
            .ledger()
            .view()
            .erasures(EntryIndex(0), 100)
            .unwrap()
            .len(),
        76
    );
    assert_eq!(market.bench.damage(), [""; 0]);
}

#[tokio::test]
async fn a_session_and_its_party_can_be_made_and_erased_in_one_batch() {
    let Market {
        mut bench,
        buyer,
        seller,
    } = Market::new().await;
    let meddler = bench.enrolled(3, "Other").await;
    let mut play = a2cn::play(&buyer, &seller, "s", bench.now_ms());
    let (parties, transcript) = (play.parties(), play.agree(&[100]));
    let subject =
        counterfoil_statement::Subject::Session(counterfoil_statement::Protocol::A2cn, &parties);
    let key = bench.ledger().view().stream_id(subject).unwrap();
    let mut batch = Vec::from_iter(
        transcript
            .iter()
            .map(|it| bench.sign(&buyer, Some(&parties), it)),
    );
    batch.extend([
        bench.sign(&meddler, Some(&parties), &transcript[0]),
        bench.sign(&bench.operator, None, &on("erase", key)),
        bench.sign(
            &bench.operator,
            None,
            &json!({"type": "erase_agent", "did": meddler.did(), "ground": "a"}),
        ),
        bench.sign(
            &bench.operator,
            None,
            &json!({"type": "erase_agent", "did": buyer.did(), "ground": "b"}),
        ),
    ]);
    let refused = bench
        .submit(batch)
        .await
        .into_iter()
        .filter(|it| it.as_ref().unwrap().verdict == Verdict::Refused);
    assert_eq!(refused.count(), 1);
    let left = bench.ledger().view().entries(EntryIndex(0), 100).unwrap();
    let names_buyer =
        |(_, it): &(_, Statement)| it.message().to_string().contains(buyer.did().as_str());
    assert!(
        !left
            .iter()
            .any(|it| names_buyer(it) || it.1.session().is_some())
    );
    assert_eq!(bench.damage(), [""; 0]);
}

#[tokio::test]
async fn an_erased_officers_acknowledgement_and_the_claims_in_its_name_are_taken_back() {
    let mut market = Market::new().await;
    let (key, operator) = (market.deal("s").await, market.bench.operator.clone());
    let officer = Signer::from_seed([3; 32]);
    market.says(&operator, json!({"type": "enrol", "did": officer.did(), "organisation": "Seller", "role": "officer"})).await;
    let alert = format!(
        "{}-1",
        market.says(&market.buyer, on("request_erasure", key)).await
    );
    for signer in [&officer, &operator] {
        market
            .says(signer, json!({"type": "acknowledge", "alert": alert}))
            .await;
    }
    for name in [&officer, &market.buyer] {
        let hello = handshake::play(name, &market.seller, "h", ORIGIN, 0).hello();
        let claim = counterfoil_handshake::claimed(&Statement::parse(&hello).unwrap(), "STALE_IAT")
            .unwrap();
        market
            .bench
            .ledger()
            .observe(|_, _| Some(Observation::Claim(claim.into())))
            .await
            .unwrap();
    }
    let raised = |bench: &Bench| {
        bench
            .ledger()
            .view()
            .alert_counts()
            .unwrap()
            .values()
            .map(|it| it.raised)
            .sum::<u64>()
    };
    assert_eq!(raised(&market.bench), 3);
    market
        .says(
            &operator,
            json!({"type": "erase_agent", "did": officer.did(), "ground": "Left"}),
        )
        .await;
    assert_eq!(raised(&market.bench), 2);
    assert_eq!(market.bench.damage(), [""; 0]);
}

#[tokio::test]
async fn a_reader_from_before_holds_the_purge_up_and_closing_finishes_it() {
    let mut market = Market::new().await;
    let key = market.deal("s").await;
    let before = market.bench.ledger().view();
    market.orders("erase", key).await;
    std::thread::sleep(std::time::Duration::from_millis(300));
    assert!(before.entry(EntryIndex(3)).is_ok() && !market.bench.ledger().is_purged().unwrap());
    drop(before);
    market.bench.close();
    let store = crate::Store::open(&market.bench.folder.path().join("db"), false).unwrap();
    let erasure = EntryIndex(store.latest().head().unwrap().size - 1);
    assert!(!crate::erasure::is_pending(store.latest(), erasure).unwrap());
}

#[tokio::test]
async fn a_body_that_only_claims_to_be_erased_is_damage() {
    let mut market = Market::new().await;
    let (first, _) = (market.deal("first").await, market.deal("second").await);
    let order = market.orders("erase", first).await;
    for by in [order.0, order.0 + 1] {
        let claim = |_| Some(codec::encode(&(by, None::<u8>)));
        tamper(
            &mut market.bench,
            Table::Bodies,
            &entry_key(order.0 - 1),
            claim,
        );
        assert!(market.bench.damage()[0].contains("no logged erasure covers it"));
    }
}

//! A2CN deals over HTTP: upstream's own, live ones, and the documents that the ledger gives.

use counterfoil_a2cn::State;
use counterfoil_client::{Client, Deposit, Did, Protocol, Role, SessionKey, SessionRef};
use counterfoil_testkit::a2cn::terms;
use serde_json::Value;

use crate::harness::{Ledger, accepted, all_accepted, in_a2cn, negotiation, stranger, vector};

fn upstream(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(vector(&format!("a2cn/{name}.json"))).unwrap()).unwrap()
}

async fn deposit(client: &Client, parties: &SessionRef, messages: &[Value]) -> SessionKey {
    let receipts = all_accepted(client, &in_a2cn(parties, messages.to_vec())).await;
    receipts[0].entry().leaf.stream
}

async fn record(client: &Client, key: SessionKey) -> Option<Value> {
    client.record(key).await.unwrap().map(|found| found.record)
}

/// The vectors have no private keys, so each document is pinned with one more key: ours.
async fn initiator_of(ledger: &Ledger, session: &Value) -> (Client, SessionRef) {
    let did = |party: &Value| party["did"].as_str().unwrap().parse::<Did>().unwrap();
    let parties = SessionRef {
        id: session["session_ack"]["session_id"]
            .as_str()
            .unwrap()
            .into(),
        initiator: did(&session["session_init"]["initiator"]),
        responder: Some(did(&session["session_ack"]["responder"])),
    };
    let ours = |did: &Did| stranger().named(format!("{did}#depositor").parse().unwrap());
    let signers: Vec<_> = parties.parties().map(ours).collect();
    let client = ledger.enrol(&signers[0], "Buyer", Role::Agent).await;
    let mut documents =
        upstream("did-documents")["sets"][session["did_set"].as_str().unwrap()].take();
    for signer in &signers {
        let document = &mut documents[signer.did().as_str()];
        let method = signer.document()["verificationMethod"][0].take();
        document["authentication"]
            .as_array_mut()
            .unwrap()
            .push(method);
        ledger.pin(document).await;
    }
    (client, parties)
}

#[tokio::test]
#[ignore = "needs COUNTERFOIL_VECTORS"]
async fn upstreams_sessions_deposited_by_one_party_reach_their_states_and_its_record() {
    for (name, state) in [
        ("session-completed", State::Completed),
        ("session-rejected", State::Negotiating),
        ("session-withdrawn", State::Withdrawn),
    ] {
        let (ledger, session) = (Ledger::start(), upstream(name));
        let (buyer, parties) = initiator_of(&ledger, &session).await;
        let mut transcript = vec![
            session["session_init"].clone(),
            session["session_ack"].clone(),
        ];
        transcript.extend_from_slice(session["messages"].as_array().unwrap());
        let key = deposit(&buyer, &parties, &transcript).await;
        let view = buyer.session(key).await.unwrap();
        assert_eq!(
            (view.state, view.unheard.first()),
            (state.into(), parties.responder.as_ref()),
            "{name}"
        );
        assert_eq!(
            record(&buyer, key).await.as_ref(),
            session.get("expected_transaction_record")
        );
    }
}

#[tokio::test]
async fn a_live_deal_its_transcript_and_its_bare_record_give_one_record() {
    let (live, archive, vault) = (Ledger::start(), Ledger::start(), Ledger::start());
    let (buyer, seller) = (live.agent("Buyer").await, live.outsider());
    let mut deal = negotiation(&buyer, &seller, "renewal");
    let (parties, transcript) = (
        deal.parties(),
        deal.agree(&[9_500_000, 11_500_000, 10_300_000, 10_500_000]),
    );

    let pending = deposit(&buyer, &deal.pending(), &transcript[..1]).await;
    let mut key = pending;
    for (message, sender) in transcript
        .iter()
        .zip([[&buyer, &seller], [&seller, &buyer]].iter().cycle())
    {
        for party in sender {
            let receipt = accepted(
                party,
                Deposit::in_session(Protocol::A2cn, &parties, message.clone()),
            )
            .await;
            key = receipt.entry().leaf.stream;
        }
    }
    assert_eq!(
        buyer.session(pending).await.unwrap().superseded_by,
        Some(key)
    );
    let agreed = record(&seller, key).await.unwrap();
    assert_eq!(agreed["agreed_terms"], terms(10_500_000));

    for (ledger, messages) in [(archive, transcript), (vault, vec![agreed.clone()])] {
        let seller = ledger.enrol(seller.signer(), "Seller", Role::Agent).await;
        let key = deposit(&seller, &parties, &messages).await;
        assert_eq!(record(&seller, key).await.unwrap(), agreed);
    }
}

#[tokio::test]
async fn an_acceptance_and_a_withdrawal_that_race_give_one_outcome() {
    let ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("Buyer").await, ledger.outsider());
    for race in 0..16 {
        let mut deal = negotiation(&buyer, &seller, &format!("race-{race}"));
        let parties = deal.parties();
        let key = deposit(
            &buyer,
            &parties,
            &[deal.init(), deal.ack(), deal.initiator().offers(terms(100))],
        )
        .await;
        let rivals = in_a2cn(
            &parties,
            [
                deal.clone().responder().accepts(),
                deal.initiator().withdraws("STRATEGY_DECISION"),
            ],
        );
        let (acceptance, withdrawal) =
            tokio::join!(seller.deposit(&rivals[0]), buyer.deposit(&rivals[1]));
        let mut receipts = [
            (acceptance.unwrap(), State::Completed),
            (withdrawal.unwrap(), State::Withdrawn),
        ];
        receipts.sort_by_key(|(receipt, _)| receipt.entry().index);
        let [(first, outcome), (second, _)] = receipts;
        assert!(first.accepted() && !second.accepted());
        assert_eq!(second.findings[0].code, "CONTESTED");
        let view = buyer.session(key).await.unwrap();
        assert_eq!((view.state, view.contested), (outcome.into(), true));
        assert_eq!(
            record(&buyer, key).await.is_some(),
            outcome == State::Completed
        );
    }
}

#[tokio::test]
async fn the_audit_log_and_the_sealed_evidence_record_go_only_to_those_who_may_read() {
    let ledger = Ledger::start();
    let (buyer, seller, rival) = (
        ledger.agent("Buyer").await,
        ledger.outsider(),
        ledger.agent("Rival").await,
    );
    let mut deal = negotiation(&buyer, &seller, "renewal");
    let transcript = deal.agree(&[100, 200]);
    let key = deposit(&buyer, &deal.parties(), &transcript[..4]).await;
    let get = async |name: &str, caller: &Client| {
        ledger
            .get(&format!("/v1/sessions/{key}/{name}"), Some(caller.signer()))
            .await
    };
    assert_eq!(
        get("evidence-record", &buyer).await.problem(),
        (404, "NO_RECORD".into())
    );
    deposit(&buyer, &deal.parties(), &transcript[4..]).await;

    let (agreed, sealed) = (
        record(&buyer, key).await.unwrap(),
        get("evidence-record", &seller).await.json(),
    );
    let history = counterfoil_a2cn::offer_history(&agreed, &sealed, &mut |_| None).unwrap();
    assert_eq!(
        counterfoil_a2cn::verify_record(&agreed, Some(&history), &mut |_| None),
        Ok(())
    );
    let log = get("audit-log", &seller).await.json();
    assert_eq!(
        (
            &log["record_id"],
            log["negotiation_log"].as_array().unwrap().len()
        ),
        (&agreed["record_id"], 3)
    );
    for name in ["audit-log", "evidence-record"] {
        assert_eq!(
            get(name, &rival).await.problem(),
            (404, "SESSION_NOT_FOUND".into())
        );
    }
}

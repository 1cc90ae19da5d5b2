//! ACNBP over HTTP: the paper's translation example, and who sees how much of it.

use counterfoil_acnbp::{Outcome, State::*};
use counterfoil_client::{Client, Deposit, Protocol, SessionQuery, SessionView};
use counterfoil_statement::{Digest, PublicKey, Statement};
use counterfoil_testkit::acnbp::{Cast, Move, translation};
use serde_json::json;

use crate::harness::{Ledger, Run, accepted, now};

const ID: &str = "contract 7/fr";

pub fn deposit(step: &Move) -> Deposit {
    Deposit::in_session(Protocol::Acnbp, &step.session, step.message.clone())
}

/// Plays the example with a new cast. Returns the requester, and the translators by rank.
pub async fn example(ledger: &Ledger, id: &str, ending: Outcome) -> (Client, [Client; 4]) {
    let requester = ledger.agent("LegalBot").await;
    let cast = Cast {
        requester: requester.signer().clone(),
        ..Cast::generate()
    };
    for step in translation(&cast, id, now() * 1000, ending) {
        accepted(&requester.acting_as(step.signer.clone()), deposit(&step)).await;
    }
    let translators = cast.translators.map(|signer| requester.acting_as(signer));
    (requester, translators)
}

fn named(id: &str) -> SessionQuery {
    SessionQuery {
        id: Some(id.into()),
        ..SessionQuery::default()
    }
}

async fn only_session(client: &Client) -> SessionView {
    let [session] = client
        .all_sessions(named(ID))
        .await
        .unwrap()
        .try_into()
        .unwrap();
    session
}

#[tokio::test]
async fn the_translation_example_ends_in_a_binding_that_its_statements_prove() {
    let mut ledger = Ledger::start();
    let (requester, [chosen, ..]) = example(&ledger, ID, Outcome::Committed).await;
    let session = only_session(&chosen).await;
    assert_eq!(
        (session.state, session.provisional),
        (Committed.into(), false)
    );

    let record = requester.record(session.key).await.unwrap().unwrap().record;
    assert_eq!(record["hash"], json!(Digest::of_json(&record["binding"])));
    assert_eq!(record["binding"]["terms"]["costs"]["fixedCost"], 950);
    let entries = chosen.entries(session.key).await.unwrap();
    let signers = record["signatures"]
        .as_array()
        .unwrap()
        .iter()
        .map(|named| {
            let entry = entries.iter().find(|entry| named["entry"] == entry.index.0);
            let statement = Statement::parse(&entry.unwrap().statement).unwrap();
            assert_eq!(named["messageHash"], json!(statement.message_digest()));
            let key = PublicKey::from_did(statement.signer()).unwrap().unwrap();
            statement.verify(&key).unwrap().signer().clone()
        });
    let in_turn = [&chosen, &requester, &chosen].map(|party| party.signer().did().clone());
    assert_eq!(signers.collect::<Vec<_>>(), in_turn);
    let update = entries.last().unwrap();
    assert_eq!(
        (&*update.kind, &update.message["binding"]),
        ("commitment_update", &record["hash"])
    );

    ledger.stop();
    ledger.run("rebuild --data data").exits(0);
    ledger.resume();
    let chosen = ledger.client(chosen.signer());
    assert_eq!(only_session(&chosen).await, session);
    assert_eq!(
        chosen.record(session.key).await.unwrap().unwrap().record,
        record
    );
}

#[tokio::test]
async fn a_missed_guarantee_ends_in_an_abort_with_its_compensation() {
    let ledger = Ledger::start();
    let (_, [chosen, ..]) = example(&ledger, ID, Outcome::Aborted).await;
    let session = only_session(&chosen).await;
    assert_eq!(
        (session.state, session.provisional),
        (Aborted.into(), false)
    );
    assert_eq!(
        session.deal["decision"]["compensation"]["payer"],
        "provider"
    );
    let entries = chosen.entries(session.key).await.unwrap();
    let [.., report, abort, update, opened] = &entries[..] else {
        panic!("{entries:?}")
    };
    assert_eq!(report.findings[0].code, "GUARANTEE_MISSED");
    assert_eq!(opened.findings[0].code, "DISPUTE_OPENED");
    let decision =
        json!({"outcome": "aborted", "by": "requester", "reason": "quality", "entry": abort.index});
    assert_eq!(update.message["decision"], decision);
}

#[tokio::test]
async fn the_requester_sees_its_whole_negotiation_and_a_provider_only_its_own_session() {
    let mut ledger = Ledger::start();
    let (requester, [chosen, rival, _, never_asked]) =
        example(&ledger, ID, Outcome::Committed).await;
    // Another requester may use the same id.
    example(&ledger, ID, Outcome::Aborted).await;
    let states = async |client: &Client, query: SessionQuery| {
        let sessions = client
            .all_sessions(SessionQuery {
                limit: Some(1),
                ..query
            })
            .await
            .unwrap();
        Vec::from_iter(sessions.into_iter().map(|session| session.state))
    };
    assert_eq!(
        states(&requester, named(ID)).await,
        [Rejected, Rejected, Committed, Screened]
    );
    assert!(states(&requester, named("contract 7")).await.is_empty());
    assert_eq!(
        states(
            &requester,
            SessionQuery {
                state: Some(Rejected.into()),
                ..named(ID)
            }
        )
        .await,
        [Rejected; 2]
    );
    let with_chosen = SessionQuery {
        party: Some(chosen.signer().did().clone()),
        ..named(ID)
    };
    assert_eq!(states(&requester, with_chosen.clone()).await, [Committed]);
    assert_eq!(states(&ledger.operator(), named(ID)).await.len(), 8);

    assert!(states(&rival, with_chosen).await.is_empty());
    assert!(states(&never_asked, named(ID)).await.is_empty());
    let own = only_session(&rival).await.key;
    for session in requester.all_sessions(named(ID)).await.unwrap() {
        assert_eq!(rival.entries(session.key).await.is_ok(), session.key == own);
    }

    ledger.desk.sign_as(requester.signer());
    for (id, count) in [(ID, 4), ("other", 0)] {
        let listed = Run::of(ledger.desk.command("sessions --json --id").arg(id));
        assert_eq!(
            listed.exits(0).json()["sessions"].as_array().unwrap().len(),
            count
        );
    }
}

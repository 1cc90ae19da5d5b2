//! Who has access: the list, its command, and the operator's work in the console.

use counterfoil_client::{Client, Command, Role, Signer};
use counterfoil_governance::{AccessKind, AccessStatus, PeopleQuery};
use counterfoil_session::time;
use serde_json::json;

use crate::{
    console::{Browser, in_each_browser},
    erasure::order,
    harness::{Ledger, Run, accepted, now, stranger},
    outsiders::eventually,
};

/// Returns the link's key.
async fn invite(ledger: &Ledger, name: &str, organisation: &str, seconds: i64) -> Client {
    let (link, expires) = (ledger.outsider(), time::format_ms((now() + seconds) * 1000));
    let seat = json!({"role": "officer", "organisation": organisation, "name": name});
    let invite = json!({"type": "invite", "invitation": link.signer().did(), "seat": seat, "expires": expires});
    accepted(&ledger.operator(), order(invite)).await;
    link
}

async fn listed(reader: &Client, query: PeopleQuery) -> Vec<(String, AccessStatus)> {
    let people = reader.people(query).await.unwrap().people.into_iter();
    Vec::from_iter(people.map(|it| (it.name.unwrap_or_default(), it.status)))
}

fn hosted(host: &str) -> Signer {
    stranger().named(format!("did:web:{host}#key-1").parse().unwrap())
}

#[tokio::test]
async fn an_officer_sees_what_became_of_each_invitation_of_her_organisation_and_of_no_other() {
    let ledger = Ledger::start();
    ledger.agent("TechCorp").await;
    let rival = ledger.agent("Acme").await;
    invite(&ledger, "Theirs", "Acme", 600).await;
    invite(&ledger, "Olga", "TechCorp", 600).await;
    let cancelled = invite(&ledger, "Carl", "TechCorp", 600).await;
    ledger.measure(Command::RevokeAgent, &cancelled).await;
    let (link, officer) = (
        invite(&ledger, "Ulla Ørn", "TechCorp", 600).await,
        ledger.outsider(),
    );
    accepted(
        &link,
        order(json!({"type": "redeem", "did": officer.signer().did()})),
    )
    .await;
    let seat = json!({"role": "officer", "organisation": "TechCorp", "name": "Ulla Ørn"});
    let join = json!({"type": "join", "invitation": link.signer().did(), "seat": seat});
    accepted(&officer, order(join)).await;
    invite(&ledger, "Eve", "TechCorp", 5).await;

    let all = eventually("an expiry", async || {
        let all = listed(&officer, PeopleQuery::default()).await;
        (all[0].1 != AccessStatus::Open).then_some(all)
    });
    let expected = [
        ("Eve", AccessStatus::Expired),
        ("Ulla Ørn", AccessStatus::Active),
        ("Ulla Ørn", AccessStatus::Used),
        ("Carl", AccessStatus::Cancelled),
        ("Olga", AccessStatus::Open),
        ("", AccessStatus::Active),
    ];
    assert_eq!(
        all.await,
        expected.map(|(name, status)| (name.into(), status))
    );

    let search = PeopleQuery {
        q: Some("ORN techcorp".into()),
        kind: Some(AccessKind::Person),
        ..PeopleQuery::default()
    };
    assert_eq!(listed(&officer, search).await.len(), 1);
    for (reader, count) in [(&officer, 0), (&ledger.operator(), 1)] {
        let by_did = PeopleQuery {
            did: Some(rival.signer().did().clone()),
            ..PeopleQuery::default()
        };
        assert_eq!(listed(reader, by_did).await.len(), count);
    }
}

#[tokio::test]
async fn the_operators_pages_hold_each_did_once_and_none_that_is_erased() {
    let mut ledger = Ledger::start();
    let (pinned, held) = (hosted("pinned.example"), hosted("held.example"));
    ledger.pin(&pinned.document()).await;
    let held = ledger.enrol(&held, "Acme", Role::Agent).await;
    ledger.measure(Command::Quarantine, &held).await;
    let (gone, auditor) = (ledger.agent("Acme").await, stranger());
    ledger.enrol(&auditor, "Acme", Role::Auditor).await;
    let erase = json!({"type": "erase_agent", "did": gone.signer().did(), "ground": "Left"});
    accepted(&ledger.operator(), order(erase)).await;

    let (mut paged, mut cursor) = (Vec::new(), None);
    for _ in 0..3 {
        let query = PeopleQuery {
            cursor,
            limit: Some(1),
            ..PeopleQuery::default()
        };
        let page = ledger.operator().people(query).await.unwrap();
        paged.extend(
            page.people
                .into_iter()
                .map(|it| (it.did, it.role, it.status)),
        );
        cursor = page.next;
    }
    let expected = [
        (auditor.did(), Some(Role::Auditor), AccessStatus::Active),
        (
            held.signer().did(),
            Some(Role::Agent),
            AccessStatus::Quarantined,
        ),
        (pinned.did(), None, AccessStatus::Active),
    ];
    assert_eq!(
        paged,
        expected.map(|(did, role, status)| (did.clone(), role, status))
    );
    assert_eq!(cursor, None);

    let run = |arguments: &str| ledger.run(&format!("agent list {arguments} --data data"));
    run("HELD")
        .exits(0)
        .says("did:web:held.example")
        .says("quarantined");
    run("--kind invitation").exits(0).says("Nobody is found");
    run("--kind robot")
        .exits(2)
        .says("person, agent or invitation");
    let mistyped = ledger.run("agent show did:web:hled.example --data data");
    mistyped.exits(0).says("is unknown to this ledger");
    ledger.stop();
    ledger.run("fsck --data data").exits(0);
}

in_each_browser!(the_operator_gives_and_takes_access);
async fn the_operator_gives_and_takes_access(browser: Browser) {
    let (ledger, seller) = (Ledger::start(), hosted("seller.example"));
    let buyer = ledger.agent("TechCorp").await.signer().private_jwk();
    ledger.desk.write("buyer.jwk", buyer.to_string());
    ledger
        .desk
        .write("seller.jwk", seller.private_jwk().to_string());
    ledger
        .desk
        .write("seller.json", seller.document().to_string());
    let other = hosted("other.example").document();
    ledger.desk.write("other.json", other.to_string());
    Run::of(&mut browser.script_at(&ledger, "people.py")).exits(0);
}

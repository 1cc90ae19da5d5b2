//! Holds and erasures in an export.

use counterfoil_session::time::format_ms;

use super::*;

#[tokio::test]
async fn an_export_lists_the_holds_that_its_requester_may_see() {
    let firm = Firm::new().await;
    let Firm {
        ledger,
        buyer,
        officer,
        ..
    } = &firm;
    let (key, operator) = (firm.deal("renewal").await, ledger.operator());
    let theirs = ledger.enrol(&stranger(), "Acme", Role::Officer).await;
    let hold = |ground| order(json!({"type": "hold", "session": key, "ground": ground}));
    let release = || order(json!({"type": "release_hold", "session": key}));
    accepted(officer, hold("Claim-released")).await;
    accepted(officer, release()).await;
    accepted(&theirs, hold("Claim-theirs")).await;
    accepted(&theirs, release()).await;
    accepted(&operator, hold("Claim-operator")).await;
    let last = accepted(officer, hold("Claim-standing")).await;

    let export = ledger.export(officer, json!({"terms": true})).await;
    assert_eq!(
        export.column("holds", "ground"),
        ["Claim-released", "Claim-standing"]
    );
    assert_eq!(
        export.column("holds", "released_by"),
        [json!(officer.signer().did()), Value::Null]
    );
    assert_eq!(export.summary()["events"]["hold_release"]["all"], 1);
    let sentence = "An officer of TechCorp, acting for an agent of TechCorp, placed a legal hold";
    assert!(export.holds(sentence));
    assert!(!export.0["events.csv"].contains("asserted"));
    assert!(!export.holds("Claim-theirs") && !export.holds("Claim-operator"));
    assert!(
        !ledger
            .export(buyer, json!({"terms": true}))
            .await
            .holds("Claim-")
    );

    // Neither the session nor the holds have an entry in this period, but two are still in force.
    let from = format_ms(last.entry().ruling.time_ms + 1);
    let later = ledger
        .export(&operator, json!({"organisation": "TechCorp", "from": from}))
        .await;
    assert_eq!(
        later.column("holds", "ground"),
        ["Claim-operator", "Claim-standing"]
    );
    assert_eq!(later.summary()["sessions"], 0);
}

#[tokio::test]
async fn an_erasure_after_the_period_is_listed_and_explains_the_receipts_of_its_session() {
    let firm = Firm::new().await;
    let Firm {
        ledger,
        buyer,
        officer,
        seller,
    } = &firm;
    let mut deal = negotiation(buyer, seller, "gone");
    let receipts = all_accepted(buyer, &in_a2cn(&deal.parties(), deal.agree(&[100]))).await;
    ledger
        .desk
        .write("receipts.json", json!(receipts).to_string());
    firm.deal("kept").await;
    let others = completed_deal(&ledger.agent("Globex").await, seller, "others").await;
    ledger
        .run("hold place gone --ground Claim-7 --signer officer.jwk")
        .exits(0);
    ledger
        .run("hold release gone --signer officer.jwk")
        .exits(0);
    let to = format_ms(jiff::Timestamp::now().as_millisecond());
    ledger
        .run("erase session gone --ground Ticket-481 --data data")
        .exits(0);
    ledger
        .run(&format!(
            "erase session {others} --ground Ticket-482 --data data"
        ))
        .exits(0);

    let export = ledger.export(officer, json!({"to": to})).await;
    assert_eq!(export.column("sessions", "id"), ["kept"]);
    assert_eq!(export.column("erasures", "ground"), ["Ticket-481"]);
    assert_eq!(export.column("holds", "ground"), ["Claim-7"]);
    assert!(export.0["report.html"].contains("which are in no figure here: 1"));
    let run = ledger
        .run("verify export.zip --receipts receipts.json")
        .exits(0);
    run.says("4 of your receipts are of what the export shows to have been erased");
}

#[tokio::test]
async fn an_export_still_verifies_once_an_officer_who_spoke_in_it_is_erased() {
    let firm = Firm::new().await;
    let web = stranger().named("did:web:officer.example#key-1".parse().unwrap());
    let leaver = firm.ledger.enrol(&web, "TechCorp", Role::Officer).await;
    let stop =
        json!({"type": "intervention", "action": "stop", "agent": firm.buyer.signer().did()});
    accepted(&leaver, order(stop)).await;
    firm.ledger
        .run("erase agent did:web:officer.example --ground Left --data data")
        .exits(0);

    let export = firm.ledger.export(&firm.officer, json!({})).await;
    assert_eq!(export.column("erasures", "of"), ["agent"]);
    assert_eq!(export.summary()["events"]["stop"]["all"], 1);
    firm.ledger
        .run("verify export.zip")
        .exits(0)
        .says("Who signed 1 statements outside sessions");
}

//! Agreements through the command line, and through every surface that the seam serves.

use counterfoil_client::{Act, Client, Deposit, Role, Signer, Voice};
use counterfoil_testkit::{
    agreement::{order, parties},
    ap2::changed,
};
use serde_json::json;

use crate::harness::{Export, Ledger, ORIGIN, accepted, now, stranger};

/// Each has a key file of that name. Only the buyer is enrolled.
async fn two_people(ledger: &Ledger) -> [Client; 2] {
    let people = [ledger.agent("Alder").await, ledger.outsider()];
    for (name, client) in ["buyer.jwk", "seller.jwk"].into_iter().zip(&people) {
        ledger
            .desk
            .write(name, client.signer().private_jwk().to_string());
    }
    ledger
        .desk
        .write("contract.pdf", b"%PDF-1.7 \xff rent is due monthly");
    ledger
        .desk
        .write("other.pdf", b"%PDF-1.7 \xff rent is due weekly");
    people
}

#[tokio::test]
async fn two_people_agree_to_a_pdf_by_the_commands_in_the_manual() {
    let ledger = Ledger::start();
    let [_, seller] = two_people(&ledger).await;
    let commands = include_str!("../../docs/agreement.md")
        .lines()
        .filter_map(|it| it.strip_prefix("counterfoil "));
    let states = [
        "PROPOSED",
        "AGREED",
        "DELIVERED",
        "COMPLETED",
        "The Buyer has confirmed",
    ];
    assert_eq!(commands.clone().count(), states.len());
    for (command, state) in commands.zip(states) {
        let command = command.replace("\"$SELLER\"", seller.signer().did().as_str());
        ledger.run(&command).exits(0).says(state);
        let size = ledger.size().await;
        ledger.run(&command).exits(0);
        assert_eq!(ledger.size().await, size, "{command}");
    }
    let record = ledger
        .run("show lease-12 --record --signer seller.jwk")
        .exits(0)
        .json();
    ledger.desk.write("record.json", record.to_string());
    let hash = counterfoil_custody::FileHash::of(b"%PDF-1.7 \xff rent is due monthly").to_string();
    ledger.run("verify record.json").exits(0).says(&hash);

    let [_, other] = parties(&stranger(), seller.signer(), "lease-12", now());
    let proposal = Act::read(record["proposal"].as_str().unwrap()).unwrap();
    let elsewhere = json!({"acceptance": other.does("accept", &proposal).as_str()});
    ledger
        .desk
        .write("forged.json", changed(record, elsewhere).to_string());
    ledger
        .run("verify forged.json")
        .exits(1)
        .says("another proposal");
}

#[tokio::test]
async fn nobody_accepts_another_file_or_terms_that_they_have_not_been_shown() {
    let ledger = Ledger::start();
    let [buyer, seller] = two_people(&ledger).await;
    let propose = |from: &str, to: &Client, rest: &str| {
        ledger.desk.command(&format!(
            "agree propose --signer {from}.jwk --to {} {rest}",
            to.signer().did()
        ))
    };
    let run = crate::harness::Run::of;
    run(propose("buyer", &seller, "contract.pdf --id lease").args(["--amount", "1,250 CHF"]))
        .exits(2)
        .says("nothing between thousands");
    run(propose(
        "buyer",
        &seller,
        "contract.pdf --id lease --due 2040-01-31 --zone UTC",
    )
    .args(["--amount", "CHF 1250.5"]))
    .exits(0);
    let accept = |rest: &str| ledger.run(&format!("agree accept lease --signer seller.jwk {rest}"));
    accept("other.pdf")
        .exits(1)
        .says("not the one that was proposed");
    accept("").exits(2).says("give your copy");
    let shown = accept("contract.pdf")
        .exits(1)
        .says("1250.50")
        .says(buyer.signer().did().as_str())
        .says("2040-02-01");
    let hash = shown.stderr.split_whitespace().next_back().unwrap();

    // The terms change between the reading and the signing.
    run(propose("buyer", &seller, "contract.pdf --id lease").args(["--amount", "1 CHF"]))
        .exits(0)
        .says("This replaces");
    accept(&format!("contract.pdf --proposal {hash}"))
        .exits(1)
        .says("nothing was signed");
    let withdrawn = ledger
        .run("agree withdraw lease --signer buyer.jwk --json")
        .exits(0);
    assert!(withdrawn.stdout.lines().count() == 2 && withdrawn.stdout.contains("WITHDRAWN"));
    run(&mut propose("seller", &buyer, "other.pdf --id lease")).exits(0);
    ledger
        .run("agree confirm lease --signer buyer.jwk")
        .exits(1)
        .says("no proposal that both have signed");
    ledger
        .run("agree decline lease --signer buyer.jwk")
        .exits(0)
        .says("REJECTED");
    let shown =
        run(propose("seller", &buyer, "other.pdf --id lease").args(["--amount", "2 CHF"])).exits(0);
    assert!(shown.stdout.contains("PROPOSED"));
    let shown = ledger
        .run("agree accept lease other.pdf --signer buyer.jwk")
        .exits(1);
    let hash = shown.stderr.split_whitespace().next_back().unwrap();
    ledger
        .run(&format!(
            "agree accept lease other.pdf --signer buyer.jwk --proposal {hash}"
        ))
        .exits(0)
        .says("AGREED");
}

#[tokio::test]
async fn a_deal_that_one_party_deposits_is_disputed_ruled_on_exported_and_erased() {
    let ledger = Ledger::start();
    let (client, arbiter) = (ledger.agent("Alder").await, ledger.outsider());
    let absent = Signer::generate(counterfoil_client::Algorithm::Es256);
    let [buyer, seller] = parties(client.signer(), &absent, "order-7", now());
    let terms = json!({"ledger": ORIGIN, "arbiter": arbiter.signer().did(), "document": {"note": "<b>oak</b>", "serial": 12345678901234567890u64}});
    let proposal = buyer.proposes(changed(order("1250.50"), terms));
    let acts = [
        &seller.does("deliver", &proposal),
        &seller.does("accept", &proposal),
        &proposal,
    ];
    ledger.desk.write(
        "acts.json",
        json!({"log": acts.map(Act::to_message)}).to_string(),
    );
    for (name, it) in [("buyer.jwk", &client), ("arbiter.jwk", &arbiter)] {
        ledger
            .desk
            .write(name, it.signer().private_jwk().to_string());
    }
    ledger
        .run("deposit acts.json --signer buyer.jwk")
        .exits(0)
        .says("3 of 3")
        .says("DELIVERED");
    let key = accepted(&client, Deposit::from(&proposal).voiced(Voice::Own))
        .await
        .session
        .unwrap();
    let voices = Vec::from_iter(
        client
            .entries(key)
            .await
            .unwrap()
            .into_iter()
            .flat_map(|it| it.voice),
    );
    assert_eq!(voices, [Voice::Own, Voice::Filed, Voice::Filed]);

    let say = async |who: &Client, message| {
        accepted(
            who,
            Deposit::in_session(counterfoil_agreement::PROTOCOL, &buyer.session, message),
        )
        .await
    };
    say(
        &client,
        json!({"type": "complaint", "ground": "quality", "text": "Pine."}),
    )
    .await;
    say(
        &arbiter,
        json!({"type": "resolution", "prevailing": client.signer().did(), "text": "It is pine."}),
    )
    .await;
    let charges = ledger.operator().charges(absent.did()).await.unwrap();
    assert!(json!(charges).to_string().contains("upheld"), "{charges:?}");

    ledger
        .run("bundle order-7 --out evidence.zip --signer arbiter.jwk")
        .exits(0);
    let said = ledger
        .run("verify evidence.zip")
        .exits(0)
        .says("CHF 1,250.50");
    assert!(!said.stdout.contains("never heard"));
    let report =
        &Export::unzip(&std::fs::read(ledger.desk.path("evidence.zip")).unwrap()).0["report.html"];
    for text in [
        "The Buyer proposed these terms",
        "12345678901234567890",
        "names both parties",
        "shown here decoded",
    ] {
        assert!(report.contains(text), "{text}");
    }
    assert!(!report.contains("<b>oak") && !report.contains("ever heard"));

    let officer = ledger.enrol(&stranger(), "Alder", Role::Officer).await;
    let row = &ledger
        .export(&officer, json!({"terms": true}))
        .await
        .rows("sessions")[0];
    assert_eq!(
        [&row["unheard"], &row["total_minor"], &row["disputed"]],
        [&json!([]), &json!(125_050), &json!(true)]
    );
    assert!(!ledger.export(&officer, json!({})).await.holds("oak"));

    accepted(&client, &buyer.does("confirm", &proposal)).await;
    ledger
        .run(&format!("erase session {key} --ground asked --data data"))
        .exits(0);
    assert_eq!(
        client.session(key).await.unwrap_err().code(),
        Some("ERASED")
    );
}

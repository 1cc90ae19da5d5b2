//! AP2 over HTTP and the command line: the outside vectors, and who reads a payment mandate.

use std::fs;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use counterfoil_ap2::PROTOCOL;
use counterfoil_client::{
    CheckedReceipt, Client, Deposit, Did, Role, SessionKey, SessionRef, Signer, Voice,
};
use counterfoil_statement::Digest;
use counterfoil_testkit::{
    agreement::{order, parties},
    ap2::{Cast, at_most, changed, lamps},
    jose::as_did_jwk,
};
use reqwest::Method;
use serde_json::{Value, json};

use crate::console::{Browser, in_each_browser};
use crate::harness::{Export, Ledger, Reply, Run, accepted, codes, now, stranger, vector};

async fn file(client: &Client, session: &SessionRef, artefacts: &[Value]) -> Vec<CheckedReceipt> {
    let deposits = artefacts
        .iter()
        .map(|it| Deposit::in_session(PROTOCOL, session, it.clone()).voiced(Voice::Filed));
    let outcomes = client.deposit_all(&Vec::from_iter(deposits)).await.unwrap();
    outcomes.into_iter().map(Result::unwrap).collect()
}

fn did_of(jwk: &Value) -> Did {
    format!("did:jwk:{}", BASE64_URL_SAFE_NO_PAD.encode(jwk.to_string()))
        .parse()
        .unwrap()
}

/// The vectors' keys follow from the names of their roles.
fn signer_of(case: &Value, role: &str) -> Signer {
    let scalar = Digest::of_bytes(format!("ap2 test {role}").as_bytes());
    as_did_jwk(
        &Signer::from_jwk(&changed(
            case["keys"][role].clone(),
            json!({"d": scalar, "kid": null}),
        ))
        .unwrap(),
    )
}

fn artefacts(case: &Value, purchase: &Value) -> [Value; 5] {
    let [user, processor] = ["user", "processor"].map(|role| did_of(&case["keys"][role]));
    [
        json!({"type": "checkout", "jwt": purchase["checkout_jwt"]}),
        json!({"type": "checkout_mandate", "token": purchase["checkout_mandate"], "issuer": user}),
        json!({"type": "payment_mandate", "token": purchase["payment_mandate"], "issuer": user}),
        json!({"type": "checkout_receipt", "jwt": purchase["checkout_receipt"]}),
        json!({"type": "payment_receipt", "jwt": purchase["payment_receipt"], "issuer": processor}),
    ]
}

/// The codes that a vector's fault must give, and no others.
fn expected(fault: &Value) -> &'static [&'static str] {
    match fault.as_str() {
        None => &[],
        Some("expired") => &["MANDATE_EXPIRED"],
        Some("checkout_hash") => &["CHECKOUT_HASH_MISMATCH"],
        Some("allowed_merchants") => &["CONSTRAINT_ALLOWED_MERCHANTS"],
        Some("amount_range") => &["CONSTRAINT_AMOUNT_RANGE"],
        Some("unknown_constraint") => &["UNKNOWN_CONSTRAINT"],
        Some("reuse") => &["CHECKOUT_MANDATE_REUSED", "MANDATE_REUSED"],
        Some("signature") => &["INVALID_SIGNATURE"],
        Some(other) => panic!("no code is known for the fault {other}"),
    }
}

#[tokio::test]
#[ignore = "needs COUNTERFOIL_VECTORS"]
async fn each_vector_is_judged_rightly_by_the_ledger_in_both_parties_bundles_and_with_no_ledger() {
    let (ledger, mut purchases) = (Ledger::start(), 0);
    for path in fs::read_dir(vector("ap2"))
        .unwrap()
        .map(|it| it.unwrap().path())
    {
        let case: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        let agent = ledger
            .enrol(&signer_of(&case, "agent"), "Shoppers", Role::Agent)
            .await;
        for purchase in case["purchases"].as_array().unwrap() {
            purchases += 1;
            let merchant = ledger.client(&signer_of(&case, purchase["merchant"].as_str().unwrap()));
            let (initiator, responder) = (agent.signer().did().clone(), merchant.signer().did());
            let session = SessionRef {
                id: format!("purchase-{purchases}"),
                initiator,
                responder: Some(responder.clone()),
            };
            let (all, expected) = (artefacts(&case, purchase), expected(&purchase["fault"]));
            let receipts = file(&agent, &session, &all).await;
            let found = Vec::from_iter(receipts.iter().filter(|it| !it.waiting).flat_map(codes));
            assert_eq!(found, expected, "{path:?}");
            let findings = || {
                receipts
                    .iter()
                    .filter(|it| it.accepted())
                    .flat_map(|it| &it.findings)
            };
            assert!(findings().all(|it| it.alert.is_some()));

            for reader in [&agent, &merchant] {
                ledger.desk.write(
                    "evidence.zip",
                    reader.bundle(receipts[0].session.unwrap()).await.unwrap(),
                );
                let said = ledger.run("verify evidence.zip").exits(0);
                assert_eq!(
                    said.stdout.contains("The purchase was within"),
                    expected.is_empty(),
                    "{path:?}: {}",
                    said.stdout
                );
            }
            ledger.desk.write("purchase.json", json!(all).to_string());
            let alone = ledger.run(&format!("verify purchase.json --merchant {responder}"));
            match expected {
                [code] => alone.exits(1).says(code),
                _ => alone.exits(0).says("was within the user's mandate"),
            };
        }
    }
    assert!(purchases >= 16);
}

/// The agent is enrolled with Shoppers, and the merchant with Lumen.
async fn shop(ledger: &Ledger) -> (Cast, Client, Client) {
    let cast = Cast::generate(now());
    let agent = ledger.enrol(&cast.agent, "Shoppers", Role::Agent).await;
    let merchant = ledger.enrol(&cast.merchant, "Lumen", Role::Agent).await;
    (cast, agent, merchant)
}

/// Whether any answer to `reader` has the card or the ceiling, however it is encoded. Each bundle must verify.
async fn sees_payment(ledger: &Ledger, reader: &Client, key: SessionKey) -> bool {
    let mut answers = Export::unzip(
        &reader
            .bundle(key)
            .await
            .inspect(|zip| {
                ledger.desk.write("seen.zip", zip);
            })
            .unwrap(),
    );
    ledger.run("verify seen.zip").exits(0);
    let in_bundle = answers.holds("card-4417");
    for path in [
        format!("/{key}"),
        format!("/{key}/entries"),
        format!("/{key}/record"),
    ] {
        let reply = Reply::to(ledger.request(
            Method::GET,
            &format!("/v1/sessions{path}"),
            Some(reader.signer()),
        ))
        .await;
        answers.0 = [(path.clone(), reply.text())].into();
        assert_eq!(
            answers.holds("card-4417") || answers.holds("77.77"),
            in_bundle,
            "{path}"
        );
    }
    in_bundle
}

#[tokio::test]
async fn the_merchant_reads_the_payment_mandate_only_if_it_filed_it_or_in_a_dispute() {
    let ledger = Ledger::start();
    let (cast, agent, merchant) = shop(&ledger).await;
    let (session, mut purchase) = (
        cast.session("cart"),
        cast.buys_lamps(&cast.allows(&[lamps(2)], &[at_most(7_777)]), 2),
    );
    // It opens the session, as an early message. Nor may a slip of the agent's give it away.
    purchase.swap(0, 2);
    purchase.swap(1, 4);
    let slips = [
        changed(purchase[0].clone(), json!({"issuer": null})),
        changed(purchase[0].clone(), json!({"type": "checkout_mandate"})),
    ];
    let key = file(&agent, &session, &[&purchase[..], &slips].concat()).await[0]
        .session
        .unwrap();
    let say = async |who: &Client, message| {
        accepted(who, Deposit::in_session(PROTOCOL, &session, message)).await
    };
    let (theirs, ours) = (ledger.outsider(), ledger.outsider());
    for (grantor, grantee) in [(&merchant, &theirs), (&agent, &ours)] {
        let expires = jiff::Timestamp::from_second(now() + 3_600)
            .unwrap()
            .to_string();
        say(grantor, json!({"type": "grant", "grantee": grantee.signer().did(), "scope": "full", "expires": expires})).await;
    }
    let officers = [
        ledger.enrol(&stranger(), "Lumen", Role::Officer).await,
        ledger.enrol(&stranger(), "Shoppers", Role::Officer).await,
    ];
    for (reader, sees) in [
        (&agent, true),
        (&ours, true),
        (&officers[1], true),
        (&theirs, false),
        (&officers[0], false),
        (&merchant, false),
    ] {
        assert_eq!(sees_payment(&ledger, reader, key).await, sees);
    }
    ledger
        .run("verify seen.zip")
        .exits(0)
        .says("was within the user's mandate")
        .says("does not read the payment mandate");
    let listed: Value = merchant.get("/v1/sessions", &json!({})).await.unwrap();
    assert!(!listed.to_string().contains("77.77") && !listed.to_string().contains("card-4417"));
    for (officer, sees) in officers.iter().zip([false, true]) {
        let export = ledger.export(officer, json!({"terms": true})).await;
        assert_eq!(export.holds("card-4417"), sees);
        assert_eq!(export.column("sessions", "approvals"), [2]);
    }

    say(
        &agent,
        json!({"type": "complaint", "ground": "non_delivery", "text": "No lamps."}),
    )
    .await;
    assert!(sees_payment(&ledger, &merchant, key).await);
    say(&agent, json!({"type": "complaint_withdrawal"})).await;
    assert!(!sees_payment(&ledger, &merchant, key).await);
    file(&merchant, &session, &purchase[..1]).await;
    assert!(sees_payment(&ledger, &merchant, key).await);
}

#[tokio::test]
async fn the_report_and_the_export_say_what_was_allowed_what_was_bought_and_whether_that_was_within_it()
 {
    let ledger = Ledger::start();
    let (cast, agent, _) = shop(&ledger).await;
    let allowance = cast.allows(&[lamps(2)], &[at_most(4_000)]);
    let first = file(
        &agent,
        &cast.session("first"),
        &cast.buys_lamps(&allowance, 2),
    )
    .await[0]
        .session
        .unwrap();
    let other = cast.at("Brightside");
    let second = file(
        &agent,
        &other.session("second"),
        &other.buys_lamps(&allowance, 2),
    )
    .await[0]
        .session
        .unwrap();

    let zip = agent.bundle(second).await.unwrap();
    ledger.desk.write("evidence.zip", &zip);
    ledger
        .run("verify evidence.zip")
        .exits(0)
        .says("other purchases under the same open mandates")
        .says("Only the Agent vouches");
    let bundle = Export::unzip(&zip);
    for text in [
        "at most USD 40.00",
        "2 × Desk lamp",
        "USD 50.00",
        "NOT within the user",
        "used twice",
        "It is a bare key",
    ] {
        assert!(bundle.0["report.html"].contains(text), "{text}");
    }
    assert!(!bundle.holds("Lumen") && !bundle.holds(cast.merchant.did().as_str()));
    ledger.desk.write("record.json", &bundle.0["record.json"]);
    ledger
        .run("verify record.json")
        .exits(1)
        .says("CONSTRAINT_AMOUNT_RANGE");

    let officer = ledger.enrol(&stranger(), "Shoppers", Role::Officer).await;
    let export = ledger.export(&officer, json!({})).await;
    let events = export.rows("events");
    let count = |kind: &str| {
        events
            .iter()
            .filter(|it| it["event"] == kind && it["topic"] == "oversight")
            .count()
    };
    assert_eq!((count("approval"), count("mandate_breach")), (4, 3));
    assert!(!export.holds("card-4417") && !export.holds("Desk lamp"));

    // An erased purchase is no longer a use.
    for key in [first, second] {
        ledger
            .run(&format!("erase session {key} --ground asked --data data"))
            .exits(0);
    }
    let third = file(
        &agent,
        &cast.session("third"),
        &cast.buys_lamps(&allowance, 2),
    )
    .await;
    assert_eq!(
        Vec::from_iter(third.iter().flat_map(codes)),
        ["CONSTRAINT_AMOUNT_RANGE"]
    );
}

#[tokio::test]
async fn both_parties_deposit_their_files_into_one_session_and_no_other_merchant_gets_them() {
    let ledger = Ledger::start();
    let (cast, agent, _) = shop(&ledger).await;
    let allowance = cast.allows(&[lamps(2)], &[at_most(6_000)]);
    let declined = cast.completes(
        cast.authorises(&allowance, &cast.checkout(&[("lamp", 2)]), json!({})),
        false,
    );
    let later = Cast {
        time: cast.time + 9,
        ..cast.clone()
    };
    let (bought, again) = (
        later.buys_lamps(&allowance, 2),
        later.buys_lamps(&allowance, 2),
    );
    let lines = |all: &[Value]| String::from_iter(all.iter().rev().map(|it| format!("{it}\r\n")));
    ledger.desk.write(
        "agent.jsonl",
        format!("\u{feff}{}", lines(&[&declined[..], &bought].concat())),
    );
    ledger.desk.write(
        "merchant.jsonl",
        lines(&[0, 1, 3].map(|at| bought[at].clone())),
    );
    ledger.desk.write("again.jsonl", lines(&again));
    ledger
        .desk
        .write("both.jsonl", lines(&[&bought[..], &again].concat()));
    for (name, signer) in [("agent.jwk", &cast.agent), ("merchant.jwk", &cast.merchant)] {
        ledger.desk.write(name, signer.private_jwk().to_string());
    }
    let merchant = cast.merchant.did();
    ledger.run("verify agent.jsonl").exits(3).says("--merchant");
    ledger
        .run(&format!("verify agent.jsonl --merchant {merchant}"))
        .exits(0)
        .says("at most USD 60.00");
    ledger
        .run(&format!("verify both.jsonl --merchant {merchant}"))
        .exits(1)
        .says("MANDATE_REUSED");
    ledger
        .run(&format!(
            "verify agent.jsonl --merchant {}",
            cast.user.did()
        ))
        .exits(1)
        .says("INVALID_SIGNATURE");

    let deposit = |rest: &str| ledger.run(&format!("deposit --signer agent.jwk {rest}"));
    deposit("agent.jsonl").exits(1).says("give --responder");
    deposit(&format!("agent.jsonl --merchant {}", cast.user.did()))
        .exits(1)
        .says("not signed by the merchant");
    let run = deposit(&format!("agent.jsonl --merchant {merchant}"))
        .exits(0)
        .says("DECLINED")
        .says("COMPLETED");
    assert!(!run.stdout.contains("alert"));
    ledger
        .run("deposit merchant.jsonl --signer merchant.jwk")
        .exits(0)
        .says("3 of 3");
    let sessions = agent.all_sessions(Default::default()).await.unwrap();
    assert_eq!((sessions.len(), sessions[0].unheard.len()), (2, 0));

    for flag in ["--dry-run", ""] {
        deposit(&format!("again.jsonl --merchant {merchant} {flag}"))
            .exits(0)
            .says("accepted with an alert: MANDATE_REUSED");
    }
}

in_each_browser!(a_merchants_officer_reads_a_purchase_and_an_agreement);
async fn a_merchants_officer_reads_a_purchase_and_an_agreement(browser: Browser) {
    let ledger = Ledger::start();
    let (cast, agent, _) = shop(&ledger).await;
    let purchase = cast.buys_lamps(&cast.allows(&[lamps(2)], &[at_most(4_000)]), 2);
    file(&agent, &cast.session("cart"), &purchase).await;
    let [buyer, seller] = parties(&cast.agent, &cast.merchant, "order-7", now());
    let proposal = buyer.proposes(order("1250.50"));
    for act in [&proposal, &seller.does("accept", &proposal)] {
        accepted(&agent, act).await;
    }
    let invite = "invite officer --organisation Lumen --signer data/operator.jwk --json";
    let invited = ledger.run(invite).exits(0).json();
    Run::of(
        browser
            .script("protocols.py")
            .arg(invited["link"].as_str().unwrap()),
    )
    .exits(0);
}

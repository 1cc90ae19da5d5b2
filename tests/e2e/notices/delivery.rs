//! The real binary's deliveries: TLS, signatures, outages, crashes, and addresses that it must not call.

use counterfoil_client::{AddressStatus, Client, Command, Contact, ContactStatus};
use counterfoil_statement::{Digest, Jws};
use serde_json::json;

use super::{
    PRIVATE, complaint,
    smtp::{PASSWORD, Smtp},
};
use crate::{
    harness::{Certificates, Ledger, ORIGIN, accepted},
    outsiders::eventually,
    webhooks::{Receiver, ledger_key},
};

const LOOPBACK: &str = "notices.allow = ['127.0.0.0/8']";

async fn give(client: &Client, email: Option<&str>, webhook: Option<&str>) {
    let (email, webhook) = (email.map(String::from), webhook.map(String::from));
    accepted(client, Command::Notify(Contact { email, webhook })).await;
}

async fn status_when(client: &Client, holds: impl Fn(&AddressStatus) -> bool) -> AddressStatus {
    eventually("the address's status", async || {
        let ContactStatus { email, webhook, .. } = client.contact().await.unwrap();
        email.or(webhook).filter(&holds)
    })
    .await
}

async fn problem(client: &Client) -> String {
    let status = status_when(client, |it| it.problem.is_some() && it.waiting > 0);
    status.await.problem.unwrap()
}

#[tokio::test]
async fn a_signed_notice_arrives_through_errors_and_a_crash_while_another_receiver_hangs() {
    let (own, hanging) = (Receiver::new().await, Receiver::new().await);
    let mut ledger = Ledger::start_with(LOOPBACK);
    let (buyer, seller) = (ledger.agent("TechCorp").await, ledger.agent("Acme").await);
    give(&buyer, None, Some(&hanging.url)).await;
    let unanswered = hanging.call().await;
    ledger.desk.sign_as(seller.signer());
    ledger
        .run(&format!("notify --webhook {}", own.url))
        .exits(0);
    assert_eq!(own.take().await["notices"][0]["event"], "contact");
    drop(unanswered);

    let (key, _) = complaint(&buyer, &seller, PRIVATE).await;
    let elsewhere = Receiver::new().await;
    let redirect = format!("307 Temporary Redirect\r\nlocation: {}", elsewhere.url);
    let first = own.call().await.answer(&redirect).await;
    assert!(problem(&seller).await.contains("follows no redirect"));
    let shown = ledger.run("notify").exits(0).says(&own.url);
    shown.says("1 notice waits").says("307");
    let _in_flight = own.call().await;
    ledger.kill();
    assert!(
        !ledger
            .desk
            .read("data/notices/outbox.json")
            .contains("did:")
    );
    ledger.resume();

    let call = own.call().await;
    let jws = Jws::parse(&call.signature).unwrap();
    jws.verify(&ledger_key(&ledger).public_key()).unwrap();
    let (_, claims) = jws.claims("counterfoil-notice+jwt").unwrap();
    let (did, hash) = (
        seller.signer().did(),
        Digest::of_bytes(call.body.as_bytes()),
    );
    let signed = json!([claims["iss"], claims["aud"], claims["sha256"]]);
    assert_eq!(signed, json!([ORIGIN, did, hash]));
    assert!(!call.body.contains(PRIVATE) && !call.body.contains(buyer.signer().did().as_str()));
    let message = call.answer("200 OK").await;
    assert_eq!(message, first);
    let notice = &message["notices"][0];
    assert_eq!(
        json!([
            notice["event"],
            notice["session"],
            notice["deadline"]["kind"]
        ]),
        json!(["complaint", key, "answer"])
    );
    let listed = ledger.run("deadlines --json").exits(0).json();
    assert_eq!(
        listed["deadlines"][0]["due_ms"],
        notice["deadline"]["due_ms"]
    );
    let listed = ledger.run("deadlines").exits(0);
    listed.says("Answer the complaint").says(PRIVATE);

    // What has been taken is not sent again.
    status_when(&ledger.client(seller.signer()), |it| it.waiting == 0).await;
    ledger.restart();
    let (buyer, seller) = (
        ledger.client(buyer.signer()),
        ledger.client(seller.signer()),
    );
    let (second, _) = complaint(&buyer, &seller, "second").await;
    let message = own.take().await;
    assert_eq!(message["notices"].as_array().unwrap().len(), 1);
    assert_eq!(message["notices"][0]["session"], json!(second));
    assert!(elsewhere.has_no_call().await);
}

#[tokio::test]
async fn a_user_cannot_have_the_ledger_call_its_own_machine_and_is_told_what_will_not_work() {
    let (receiver, mut ledger) = (Receiver::new().await, Ledger::start());
    let agent = ledger.agent("Acme").await;
    ledger.desk.sign_as(agent.signer());
    let secure = receiver.url.replace("http:", "https:");
    for (url, said) in [
        (&receiver.url, "start with https://"),
        (
            &secure.replace("localhost", "127.0.0.1"),
            "only public addresses",
        ),
    ] {
        let run = ledger.run(&format!("notify --webhook {url}"));
        run.exits(1).says(said);
    }
    give(&agent, None, Some(&secure)).await;
    assert!(problem(&agent).await.contains("needs a public address"));
    assert!(receiver.has_no_call().await);

    let run = ledger.run("notify --email desk@acme.example");
    run.exits(1).says("sends no mail");
    ledger.run("notify --no-webhook").exits(0);
    ledger.run("notify").exits(0).says("Webhook: none");
    ledger.run("deadlines").exits(0).says("Nothing is due");
}

#[tokio::test]
#[ignore = "needs aiosmtpd"]
async fn mail_goes_only_over_checked_tls_and_waits_out_an_outage_in_one_message() {
    let certificates = Certificates::naming("IP:127.0.0.1");
    let [starttls, tls] = ["starttls", "tls"].map(|it| Smtp::secure(it, &certificates));
    let (plain, ca) = (Smtp::plain(), certificates.path("ca.pem"));
    let login = format!("user = 'ledger'\npassword_file = 'password'\nca = {ca:?}\n");
    let mut ledger = Ledger::founded(&(plain.settings() + &login));
    ledger.desk.write("password", format!("{PASSWORD}\n"));
    ledger.resume();
    let (buyer, seller) = (ledger.agent("TechCorp").await, ledger.agent("Acme").await);
    let (buyer, seller, desk) = (buyer.signer(), seller.signer(), "desk@acme.example");
    let under = |ledger: &mut Ledger, config: String| {
        ledger.desk.write("config.toml", config);
        ledger.restart();
        (ledger.client(buyer), ledger.client(seller))
    };

    give(&ledger.client(seller), Some(desk), None).await;
    assert!(
        problem(&ledger.client(seller))
            .await
            .contains("cannot reach")
    );
    assert!(plain.all().is_empty(), "a server without STARTTLS got mail");

    let other = Certificates::naming("IP:127.0.0.1").read("ca.pem");
    ledger.desk.write("other.pem", other);
    let (client, _) = under(&mut ledger, starttls.settings() + "ca = 'other.pem'");
    give(&client, Some("nobody@techcorp.example"), None).await;
    assert!(problem(&client).await.contains("cannot reach"));

    let (client, accused) = under(&mut ledger, starttls.settings() + &login);
    let subject = &starttls.next(desk).await.headers["subject"];
    assert_eq!(subject, "Notices now come to this address");
    let refused = |it: &AddressStatus| it.problem.iter().any(|it| it.contains("550"));
    status_when(&client, refused).await;

    starttls.close();
    for id in ["one", "two", "three"] {
        complaint(&client, &accused, id).await;
    }
    status_when(&accused, |it| it.waiting == 3).await;
    let (_, accused) = under(&mut ledger, tls.settings() + &login + "security = 'tls'");
    let subject = &tls.next(desk).await.headers["subject"];
    assert!(subject.ends_with("your side (and 2 more)"), "{subject}");
    status_when(&accused, |it| it.waiting == 0 && it.problem.is_none()).await;
    let log = ledger.desk.read("server.log");
    assert!(!log.contains('@') && !log.contains(PASSWORD), "{log}");
}

#[test]
fn mail_settings_that_are_unsafe_or_incomplete_stop_the_start() {
    let mut ledger = Ledger::founded("");
    let whole = "notices.url = 'https://ledger.example'\n\
        [mail]\nserver = 'smtp.invalid:587'\nfrom = 'ledger@ledger.example'\n";
    for (config, said) in [
        (
            whole.replace("notices.url", "#"),
            "notices.url: mail needs it",
        ),
        (whole.replace("https://", ""), "notices.url: expected"),
        (whole.replace(":587", ""), "mail.server: expected"),
        (whole.replace("ledger@", ""), "mail.from: expected"),
        (
            format!("{whole}security = 'none'"),
            "only for a server on loopback",
        ),
        (format!("{whole}user = 'ledger'"), "needs a password_file"),
        (format!("{whole}ca = 'config.toml'"), "certificates in PEM"),
        (
            format!("{whole}user = 'a'\npassword_file = '{PRIVATE}'"),
            "cannot be read",
        ),
    ] {
        ledger.desk.write("config.toml", config);
        ledger.desk.write("server.log", "");
        assert!(!ledger.resume_under(&[]), "{said}");
        let log = ledger.desk.read("server.log");
        assert!(log.contains(said) && !log.contains(PRIVATE), "{log}");
    }
}

//! The server's own TLS, and clients that trust a private CA.

use counterfoil_client::{Client, Error, Roots};

use crate::{
    harness::{Certificates, Desk, Ledger, completed_deal, stranger},
    outsiders::eventually,
};

const CONFIG: &str = "[tls]\ncertificate = 'host.pem'\nkey = 'host.key'\n";

fn install(desk: &Desk, certificates: &Certificates) {
    for name in ["ca.pem", "host.pem", "host.key"] {
        // As Notepad saves it.
        let text = certificates.read(name).replace('\n', "\r\n");
        desk.write(name, format!("\u{feff}{text}"));
    }
}

fn serve_under(ledger: &mut Ledger, certificates: &Certificates) {
    install(&ledger.desk, certificates);
    ledger.desk.write("config.toml", CONFIG);
    ledger.kill();
    ledger.resume();
    assert!(ledger.url.starts_with("https://"));
}

/// A client with connections of its own.
async fn reach(ledger: &Ledger, trusted: &Certificates) -> Result<u64, Error> {
    let roots = Roots::from_pem(&trusted.read("ca.pem")).unwrap();
    let client = Client::with_roots(&ledger.url, ledger.key.clone(), stranger(), &roots);
    Ok(client?.checkpoint().await?.size)
}

#[tokio::test]
async fn commands_reach_a_ledger_over_tls_only_under_its_own_ca() {
    let [ours, other] = ["IP:127.0.0.1"; 2].map(Certificates::naming);
    let mut ledger = Ledger::start();
    completed_deal(&ledger.agent("TechCorp").await, &ledger.outsider(), "d-1").await;
    if std::env::var("TEST_NODE").is_ok() {
        ledger.desk.set("COUNTERFOIL_CLUSTER__CA", "ca.pem");
    }
    serve_under(&mut ledger, &ours);
    ledger.desk.write("other.pem", other.read("ca.pem"));

    for (flag, code, said) in [
        ("", 3, "certificate"),
        ("--ca other.pem", 3, "certificate"),
        ("--ca config.toml", 2, "no certificate in PEM"),
        ("--ca ca.pem", 0, "d-1"),
    ] {
        let run = ledger.run(&format!("sessions --data data {flag}"));
        run.exits(code).says(said);
    }
    ledger.desk.set("COUNTERFOIL_CA", "ca.pem");
    ledger.run("monitor --once").exits(0);
    ledger.run("bundle d-1 --out b.zip --data data").exits(0);
    let verify = format!("verify b.zip --tiles {}", ledger.url);
    ledger.run(&verify).exits(0);
    let plain = ledger.url.replace("https", "http");
    let run = ledger.run(&format!("sessions --data data --url {plain}"));
    assert!(run.code != Some(0) && run.stdout.is_empty());
}

#[tokio::test]
async fn a_renewed_certificate_is_served_without_a_restart_and_half_a_renewal_is_not() {
    let [old, new] = ["IP:127.0.0.1"; 2].map(Certificates::naming);
    let mut ledger = Ledger::start();
    serve_under(&mut ledger, &old);

    ledger.desk.write("host.pem", new.read("host.pem"));
    let warned = || ledger.desk.read("server.log").contains("last good ones");
    eventually("a warning", async || warned().then_some(())).await;
    assert_eq!(reach(&ledger, &old).await.unwrap(), 1);

    ledger.desk.write("host.key", new.read("host.key"));
    eventually("the renewal", async || reach(&ledger, &new).await.ok()).await;
    assert!(reach(&ledger, &old).await.is_err());
}

#[test]
fn tls_files_that_cannot_be_used_stop_the_start_by_name() {
    let [ours, other] = ["IP:127.0.0.1"; 2].map(Certificates::naming);
    let desk = Desk::new();
    desk.run("init --data data --origin ledger.example")
        .exits(0);
    desk.write("config.toml", CONFIG);
    for (name, content, said) in [
        ("host.key", other.read("host.key"), "not the key of"),
        ("host.key", ours.read("host.pem"), "no private key"),
        ("host.pem", ours.read("host.key"), "no certificate"),
    ] {
        install(&desk, &ours);
        desk.write(name, content);
        let run = desk.run("serve --data data --config config.toml --listen 127.0.0.1:0");
        run.exits(2).says(name).says(said);
    }
}

#[tokio::test]
async fn the_notice_says_where_a_verifier_is_and_over_tls_how_to_trust_a_private_ca() {
    let mut ledger = Ledger::start();
    let buyer = ledger.agent("TechCorp").await;
    completed_deal(&buyer, &ledger.outsider(), "d-1").await;
    (ledger.desk).write("buyer.jwk", buyer.signer().private_jwk().to_string());
    ledger
        .run("dispute open d-1 --text Late --signer buyer.jwk")
        .exits(0);
    let notice = |ledger: &Ledger| {
        let run = ledger.run("dispute notice d-1 --signer buyer.jwk").exits(0);
        run.says(&format!("{}/console/verify.html", ledger.url))
            .stdout
    };
    assert!(!notice(&ledger).contains("COUNTERFOIL_CA"));

    serve_under(&mut ledger, &Certificates::naming("IP:127.0.0.1"));
    ledger.desk.set("COUNTERFOIL_CA", "ca.pem");
    assert!(notice(&ledger).contains("export COUNTERFOIL_CA=ca.pem"));
}

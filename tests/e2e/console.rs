//! The console: its files, its invitations, its demo, and people using it in real browsers.

use std::{
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use counterfoil_client::{Client, Deposit, Protocol, SessionKey, SessionQuery, Signer};
use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::harness::{
    Certificates, Desk, Ledger, Run, accepted, all_accepted, completed_deal, in_a2cn, negotiation,
    traces,
};

const HOSTILE: &str = "<img src=x onerror=harmed=1><script>harmed=1</script>\u{202e}&amp;";

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(path)
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let found = WalkDir::new(folder).into_iter().map(Result::unwrap);
    found
        .filter(|it| it.file_type().is_file())
        .map(|it| it.into_path())
}

/// Its name in tests/console/browser.py.
#[derive(Clone, Copy)]
pub struct Browser(pub &'static str);

impl Browser {
    /// A script of tests/console, which will drive this browser.
    pub fn script(self, name: &str) -> Command {
        let mut command = Command::new("python3");
        command.arg(in_repository("tests/console").join(name));
        command.env("TEST_BROWSER", self.0);
        command
    }

    /// Runs a script in the ledger's folder, where its `counterfoil` speaks to that ledger.
    pub fn script_at(self, ledger: &Ledger, name: &str) -> Command {
        let mut command = self.script(name);
        command
            .env("COUNTERFOIL", env!("CARGO_BIN_EXE_counterfoil"))
            .env("COUNTERFOIL_URL", &ledger.url)
            .env("COUNTERFOIL_KEY", "data/log.vkey")
            .env("XDG_DATA_HOME", ledger.desk.path("home"))
            .current_dir(ledger.desk.path(""));
        command
    }
}

/// Makes the tests `story::in_chromium` and `story::in_firefox` of an `async fn story(Browser)`.
macro_rules! in_each_browser {
    ($story:ident) => {
        mod $story {
            #[tokio::test]
            #[ignore = "needs Chromium and Playwright"]
            async fn in_chromium() {
                super::$story($crate::console::Browser("chromium")).await;
            }

            #[tokio::test]
            #[ignore = "needs Firefox and Playwright"]
            async fn in_firefox() {
                super::$story($crate::console::Browser("firefox")).await;
            }
        }
    };
}
pub(crate) use in_each_browser;

/// `counterfoil demo --serve`, until this is dropped.
struct Demo {
    server: Child,
    /// An officer's and an auditor's of one firm, an officer's of another, and an arbiter's.
    links: Vec<String>,
    desk: Desk,
}

impl Demo {
    fn start() -> Self {
        let desk = Desk::new();
        let mut command = desk.command("demo --serve --port 0 --keep kept");
        let mut server = command.stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(server.stdout.take().unwrap()).lines();
        let link = |line: String| Some(line[line.find("http://")?..].to_owned());
        let links = lines.map(Result::unwrap).filter_map(link).take(4).collect();
        Self {
            server,
            links,
            desk,
        }
    }

    fn stop(&mut self) {
        self.server.kill().unwrap();
        self.server.wait().unwrap();
    }
}

impl Drop for Demo {
    fn drop(&mut self) {
        self.stop();
    }
}

#[tokio::test]
async fn every_file_of_the_console_is_served_under_a_strict_policy() {
    let (ledger, folder) = (Ledger::start(), in_repository("api/console"));
    let anyone = ledger.outsider();
    let is_served = |path: &PathBuf| {
        path.extension()
            .is_some_and(|it| it != "ts" && it != "json")
    };
    for path in files_in(&folder).filter(is_served) {
        let name = path.strip_prefix(&folder).unwrap().display();
        let request = anyone.request(reqwest::Method::GET, &format!("/console/{name}"));
        let answer = anyone.send(request).await.unwrap();
        assert_eq!(answer.body, std::fs::read(&path).unwrap());
        let policy = answer.header("content-security-policy").unwrap();
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"));
    }
}

#[tokio::test]
async fn an_invitations_secret_is_kept_nowhere_and_itself_reads_nothing() {
    use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};

    let ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("TechCorp").await, ledger.agent("Acme").await);
    completed_deal(&buyer, &seller, "renewal").await;
    ledger
        .run("invite officer --data data")
        .exits(2)
        .says("--organisation");
    let run = ledger.run("invite officer --organisation TechCorp --days 30 --data data --json");
    let printed = run.exits(0).json();
    let (_, secret) = printed["link"]
        .as_str()
        .unwrap()
        .split_once("#/join/")
        .unwrap();

    let holders = |text: &str| {
        let holds = |bytes: Vec<u8>| bytes.windows(text.len()).any(|it| it == text.as_bytes());
        let folder = ledger.desk.path("");
        files_in(&folder)
            .filter(|path| std::fs::read(path).is_ok_and(holds))
            .count()
    };
    assert!(holders(printed["invitation"].as_str().unwrap()) > 0);
    assert_eq!(holders(secret), 0);

    let seed = BASE64_URL_SAFE_NO_PAD.decode(secret).unwrap();
    let link = ledger.client(&Signer::from_seed(seed.try_into().unwrap()));
    assert_eq!(json!(link.signer().did()), printed["invitation"]);
    assert_eq!(
        link.all_sessions(SessionQuery::default()).await.unwrap(),
        []
    );
}

#[tokio::test]
async fn the_served_demo_is_a_sound_ledger_that_grew_for_a_month() {
    let mut demo = Demo::start();
    let (url, _) = demo.links[0].split_once("/console/").unwrap();
    let key = demo.desk.read("kept/log.vkey").parse().unwrap();
    let jwk = serde_json::from_str(&demo.desk.read("kept/operator.jwk")).unwrap();
    let operator = Client::new(url, key, Signer::from_jwk(&jwk).unwrap()).unwrap();

    let days: Vec<Value> = operator.get("/v1/log/growth", &()).await.unwrap();
    let counts = Vec::from_iter(days.iter().map(|day| day["entries"].as_u64().unwrap()));
    assert!(
        counts.len() == 30 && counts[..29].iter().all(|it| *it > 0),
        "{counts:?}"
    );
    // The ledger was founded the day before those.
    assert!(counts.iter().sum::<u64>() < operator.checkpoint().await.unwrap().size);
    demo.stop();
    demo.desk.run("fsck --data kept").exits(0);
}

/// Each text that an agent chooses is hostile, and the buyer has deposited the deal alone.
async fn disputed_deal(ledger: &Ledger, buyer: &Client, seller: &Client) -> SessionKey {
    let mut deal = negotiation(buyer, seller, HOSTILE);
    deal.params["subject"] = HOSTILE.into();
    deal.organisations = [HOSTILE.into(), HOSTILE.into()];
    let parties = deal.parties();
    all_accepted(
        buyer,
        &in_a2cn(&parties, deal.agree(&[9_500_000, 10_500_000])),
    )
    .await;
    let says = |message| Deposit::in_session(Protocol::A2cn, &parties, message);
    let complaint = json!({"type": "complaint", "ground": "quality", "text": HOSTILE});
    let key = accepted(buyer, says(complaint)).await.session.unwrap();
    let answer = json!({"type": "complaint_answer", "plea": "contest", "text": HOSTILE});
    accepted(seller, says(answer)).await;

    let exhibit = "<img src=x onerror=harmed=1>.html";
    ledger.desk.write(exhibit, HOSTILE);
    let mut tender = ledger
        .desk
        .command(&format!("dispute exhibit {key} --signer buyer.jwk"));
    Run::of(tender.arg(exhibit)).exits(0);
    key
}

in_each_browser!(an_officer_gets_a_bundle_and_an_invited_arbiter_rules);
async fn an_officer_gets_a_bundle_and_an_invited_arbiter_rules(browser: Browser) {
    let ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("TechCorp").await, ledger.agent("Acme").await);
    for (file, agent) in [("buyer.jwk", &buyer), ("seller.jwk", &seller)] {
        ledger
            .desk
            .write(file, agent.signer().private_jwk().to_string());
    }
    let ours = disputed_deal(&ledger, &buyer, &seller).await;
    let theirs = completed_deal(&ledger.agent("Globex").await, &seller, "theirs").await;

    Run::of(
        browser
            .script_at(&ledger, "story.py")
            .arg(HOSTILE)
            .args([ours, theirs].map(|key| key.to_string())),
    )
    .exits(0);

    let dispute = buyer.session(ours).await.unwrap().dispute.unwrap();
    let ruled = dispute.resolution.unwrap();
    assert_eq!(ruled.prevailing.as_ref(), Some(buyer.signer().did()));
    assert_eq!(
        json!(ruled.by),
        json!({"arbiter": dispute.arbiter.unwrap().did})
    );
}

in_each_browser!(every_page_of_the_demo_fits_a_phone_and_a_desk);
async fn every_page_of_the_demo_fits_a_phone_and_a_desk(browser: Browser) {
    let demo = Demo::start();
    let mut tour = browser.script("tour.py");
    tour.arg(demo.desk.path("kept/operator.jwk"));
    Run::of(tour.args([0, 1, 3].map(|seat| &demo.links[seat]))).exits(0);
}

/// TechCorp has made the deal `renewal` with a seller that is not enrolled, whose key is `seller.jwk`.
async fn after_one_deal(ledger: &Ledger) {
    let (buyer, seller) = (ledger.agent("TechCorp").await, ledger.outsider());
    completed_deal(&buyer, &seller, "renewal").await;
    for (file, agent) in [("buyer.jwk", &buyer), ("seller.jwk", &seller)] {
        let jwk = agent.signer().private_jwk();
        ledger.desk.write(file, jwk.to_string());
    }
}

in_each_browser!(an_open_page_follows_its_visitors_access);
async fn an_open_page_follows_its_visitors_access(browser: Browser) {
    let ledger = Ledger::start();
    after_one_deal(&ledger).await;
    Run::of(&mut browser.script_at(&ledger, "access.py")).exits(0);
}

in_each_browser!(the_operator_gives_orders_and_none_is_lost_or_done_twice);
async fn the_operator_gives_orders_and_none_is_lost_or_done_twice(browser: Browser) {
    let ledger = Ledger::start();
    after_one_deal(&ledger).await;
    Run::of(&mut browser.script_at(&ledger, "acting.py")).exits(0);
}

in_each_browser!(people_join_over_https_and_through_nginx_and_read_failures_in_words);
async fn people_join_over_https_and_through_nginx_and_read_failures_in_words(browser: Browser) {
    let mut ledger = Ledger::start();
    after_one_deal(&ledger).await;
    let certificates = Certificates::for_browsers("IP:127.0.0.1");
    for name in ["ca.pem", "host.pem", "host.key"] {
        ledger.desk.write(name, certificates.read(name));
    }
    let config = "[tls]\ncertificate = 'host.pem'\nkey = 'host.key'\n";
    ledger.desk.write("config.toml", config);
    ledger.desk.set("COUNTERFOIL_LOG", "trace");
    ledger.restart();

    let mut script = browser.script_at(&ledger, "reaching.py");
    let run = Run::of(script.env("COUNTERFOIL_CA", "ca.pem")).exits(0);
    ledger.stop();
    assert!(ledger.desk.read("server.log").contains("/console/"));
    let secrets: Vec<String> = serde_json::from_value(run.json()).unwrap();
    assert!(!secrets.is_empty());
    for secret in secrets {
        assert_eq!(traces(&ledger.desk.path(""), &secret), []);
    }
}

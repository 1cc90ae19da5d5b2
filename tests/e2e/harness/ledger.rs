//! The real binary, serving a new ledger on a free port.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use counterfoil_client::{Client, Enrol, LogKey, Pin, Role, Signer};

use super::{Desk, Run, accepted, stranger};

pub const ORIGIN: &str = "ledger.example/test";

/// The server is killed, and its folder deleted, when this is dropped.
pub struct Ledger {
    /// The data folder is `data` here. Commands find the URL and the log key in their environment.
    pub desk: Desk,
    pub key: LogKey,
    /// Each start takes a new port, so make clients again after one.
    pub url: String,
    pub metrics_url: String,
    pub(super) http: reqwest::Client,
    operator: Signer,
    server: Option<Child>,
    #[cfg(feature = "cluster")]
    pub(super) pair: Option<super::kafka::Pair>,
}

impl Ledger {
    pub fn start() -> Self {
        Self::start_with("")
    }

    /// `config` is the TOML of `serve --config`. It is kept as `config.toml` on the desk.
    pub fn start_with(config: &str) -> Self {
        let mut ledger = Self::founded(config);
        #[cfg(feature = "cluster")]
        ledger.pair_if_asked();
        ledger.resume();
        ledger
    }

    /// A new ledger that is not started.
    pub fn founded(config: &str) -> Self {
        let desk = Desk::new();
        desk.run(&format!("init --data data --origin {ORIGIN}"))
            .exits(0);
        desk.write("config.toml", config);
        Self::on(desk)
    }

    /// Serves the folder `data` that is already on the desk.
    pub fn start_on(desk: Desk, config: &str) -> Self {
        desk.write("config.toml", config);
        let mut ledger = Self::on(desk);
        ledger.resume();
        ledger
    }

    /// The same without starting it.
    pub fn on(mut desk: Desk) -> Self {
        desk.set("COUNTERFOIL_KEY", "data/log.vkey");
        let operator = serde_json::from_str(&desk.read("data/operator.jwk")).unwrap();
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]);
        Self {
            key: desk.read("data/log.vkey").parse().unwrap(),
            operator: Signer::from_jwk(&operator).unwrap(),
            url: String::new(),
            metrics_url: String::new(),
            // A stopping server waits for idle connections.
            http: http.pool_max_idle_per_host(0).build().unwrap(),
            server: None,
            #[cfg(feature = "cluster")]
            pair: None,
            desk,
        }
    }

    /// Starts the server on the data folder as it is, and waits until it listens.
    pub fn resume(&mut self) {
        assert!(self.resume_under(&[]), "the server starts");
    }

    /// The same under a program that becomes the server. False if the server ends instead.
    pub fn resume_under(&mut self, wrapper: &[String]) -> bool {
        assert!(self.server.is_none(), "the server is still running");
        #[cfg(feature = "cluster")]
        self.start_writer();
        let log = File::options()
            .create(true)
            .append(true)
            .open(self.desk.path("server.log"));
        let server = self
            .desk
            .command_under(wrapper, "serve --data data --config config.toml")
            .args(["--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0"])
            .stdout(Stdio::piped())
            .stderr(log.unwrap())
            .spawn();
        let stdout = self.server.insert(server.unwrap()).stdout.take().unwrap();
        let mut urls = BufReader::new(stdout).lines().filter_map(|line| {
            let line = line.unwrap();
            Some(line[line.find("http")?..].to_owned())
        });
        let Some(url) = urls.next() else {
            self.kill();
            return false;
        };
        self.url = url;
        self.metrics_url = urls.next().expect("the server serves metrics");
        self.desk.set("COUNTERFOIL_URL", &self.url);
        true
    }

    pub fn pid(&self) -> u32 {
        self.server.as_ref().expect("the server is running").id()
    }

    /// SIGTERM, which must end in a clean exit.
    pub fn stop(&mut self) {
        let server = self.server.as_mut().expect("the server is running");
        Run::of(Command::new("sh").args(["-c", &format!("kill -TERM {}", server.id())])).exits(0);
        let status = server.wait().unwrap();
        assert!(status.success(), "{status}");
        self.server = None;
    }

    /// SIGKILL.
    pub fn kill(&mut self) {
        if let Some(mut server) = self.server.take() {
            server.kill().unwrap();
            server.wait().unwrap();
        }
    }

    pub fn restart(&mut self) {
        self.stop();
        self.resume();
    }

    pub fn client(&self, signer: &Signer) -> Client {
        Client::new(&self.url, self.key.clone(), signer.clone()).unwrap()
    }

    pub fn operator(&self) -> Client {
        self.client(&self.operator)
    }

    /// A new did:key that is not enrolled.
    pub fn outsider(&self) -> Client {
        self.client(&stranger())
    }

    /// A new did:key, enrolled as an agent of `organisation`, and an anchor.
    pub async fn agent(&self, organisation: &str) -> Client {
        self.enrol(&stranger(), organisation, Role::Agent).await
    }

    /// Unless `signer` is a did:key, its document is pinned too.
    pub async fn enrol(&self, signer: &Signer, organisation: &str, role: Role) -> Client {
        let enrol = Enrol {
            organisation: Some(organisation.into()),
            role: Some(role),
            document: (!signer.did().is_key()).then(|| signer.document().into()),
            anchor: (role == Role::Agent).then_some(true),
            ..Enrol::new(signer.did().clone())
        };
        accepted(&self.operator(), counterfoil_client::Command::Enrol(enrol)).await;
        self.client(signer)
    }

    pub async fn pin(&self, document: &serde_json::Value) {
        let pin = Pin {
            did: document["id"].as_str().unwrap().parse().unwrap(),
            document: document.clone().into(),
        };
        accepted(&self.operator(), counterfoil_client::Command::Pin(pin)).await;
    }

    /// How many entries the signed checkpoint covers.
    pub async fn size(&self) -> u64 {
        self.operator().checkpoint().await.unwrap().size
    }

    /// Runs a command on the desk. Add `--data data` to run it as the operator.
    pub fn run(&self, arguments: &str) -> Run {
        self.desk.run(arguments)
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = fs::read_to_string(self.desk.path("server.log"));
            eprintln!("The server's log:\n{}", log.unwrap_or_default());
        }
    }
}

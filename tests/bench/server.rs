//! The real binary on a folder, and what it uses of the machine.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use counterfoil_client::Client;
use counterfoil_statement::Signer;
use sysinfo::{Pid, ProcessesToUpdate, Signal, System};

use crate::http::Connection;

pub const ORIGIN: &str = "ledger.example/bench";

pub fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

pub struct Server {
    pub address: String,
    pub operator: Signer,
    /// From its launch until it listened.
    pub started_in: Duration,
    child: Child,
    folder: PathBuf,
}

fn command(name: &str, folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_counterfoil"));
    command.args([name, "--data"]).arg(folder.join("data"));
    command.env("XDG_DATA_HOME", folder.join("home"));
    let config = folder.join("config.toml");
    command.envs(config.exists().then_some(("COUNTERFOIL_CONFIG", config)));
    command
}

impl Server {
    /// Founds a ledger in `folder`, or goes on with the one that is there.
    pub fn start(folder: &Path) -> Result<Self> {
        if !folder.join("data").exists() {
            counterfoil_ledger::init(&folder.join("data"), ORIGIN)?;
        }
        let jwk = serde_json::from_slice(&fs::read(folder.join("data/operator.jwk"))?)?;
        let (mut serve, launched) = (command("serve", folder), Instant::now());
        let mut child = serve
            .args(["--listen", "127.0.0.1:0", "--log", "warn"])
            .stdout(Stdio::piped())
            .spawn()?;
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().context("no output")?).read_line(&mut line)?;
        let (_, address) = line
            .trim()
            .split_once("http://")
            .context("the server did not start")?;
        Ok(Self {
            address: address.into(),
            operator: Signer::from_jwk(&jwk)?,
            started_in: launched.elapsed(),
            child,
            folder: folder.into(),
        })
    }

    pub fn restart(&mut self) -> Result<()> {
        self.stop()?;
        *self = Self::start(&self.folder)?;
        Ok(())
    }

    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn client(&self, signer: &Signer) -> Result<Client> {
        let key = fs::read_to_string(self.path("data/log.vkey"))?
            .trim()
            .parse()?;
        Ok(Client::new(&self.url(), key, signer.clone())?)
    }

    /// A program that finds this server, and acts as `signer`, by the command line's variables.
    pub fn beside(&self, program: &str, signer: &Signer) -> Result<Command> {
        fs::write(self.path("signer.jwk"), signer.private_jwk().to_string())?;
        let mut command = Command::new(program);
        command
            .current_dir(&self.folder)
            .env("BENCH_PROGRAM", env!("CARGO_BIN_EXE_counterfoil"))
            .env("COUNTERFOIL_URL", self.url())
            .env("COUNTERFOIL_KEY", "data/log.vkey")
            .env("XDG_DATA_HOME", self.path("home"))
            .env("COUNTERFOIL_SIGNER", "signer.jwk");
        Ok(command)
    }

    fn process<T>(&self, ask: impl Fn(&sysinfo::Process) -> T) -> T {
        let mut system = System::new().expect("the system can be asked");
        let pid = Pid::from_u32(self.child.id());
        system.refresh_processes(ProcessesToUpdate::Some(&[pid]), true);
        ask(system.process(pid).expect("the server is running"))
    }

    /// CPU time so far, on all threads and in the kernel, and resident bytes.
    pub fn usage(&self) -> (Duration, u64) {
        self.process(|process| {
            (
                Duration::from_millis(process.accumulated_cpu_time()),
                process.memory(),
            )
        })
    }

    /// The sequencer's share of that time. Only Linux tells it.
    pub fn sequencer_cpu(&self) -> Option<Duration> {
        let mut threads = fs::read_dir(format!("/proc/{}/task", self.id())).ok()?;
        threads.find_map(|thread| {
            let read = |name| fs::read_to_string(thread.as_ref().ok()?.path().join(name)).ok();
            read("comm").filter(|name| name == "sequencer\n")?;
            let nanos = read("schedstat")?.split(' ').next()?.parse().ok()?;
            Some(Duration::from_nanos(nanos))
        })
    }

    pub async fn entries(&self) -> Result<u64> {
        let mut connection = Connection::to(&self.address).await?;
        let (_, checkpoint) = connection.send("GET /checkpoint", "", "").await?;
        Ok(counterfoil_tlog::stated_head(str::from_utf8(checkpoint)?)?.size)
    }

    pub fn stop(&mut self) -> Result<()> {
        self.process(|process| process.kill_with(Signal::Term));
        ensure!(
            self.child.wait()?.success(),
            "the server did not stop cleanly"
        );
        Ok(())
    }

    /// Runs a command on the folder of the stopped server.
    pub fn time(&self, name: &str) -> Result<Duration> {
        let started = Instant::now();
        let status = command(name, &self.folder).stdout(Stdio::null()).status()?;
        ensure!(status.success(), "{name} failed");
        Ok(started.elapsed())
    }

    pub fn disk_bytes(&self) -> Result<u64> {
        let files = fs::read_dir(self.path("data/db"))?;
        files.map(|file| Ok(file?.metadata()?.len())).sum()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

//! aiosmtpd, and the mail that it has taken.

use std::{
    cell::RefCell,
    collections::HashMap,
    fs,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use serde::Deserialize;

use super::PRIVATE;
use crate::{
    console::in_repository,
    harness::{Certificates, Desk},
    outsiders::eventually,
};

pub const PASSWORD: &str = "correct horse";

pub struct Smtp {
    server: Child,
    desk: Desk,
    port: u16,
    /// How many mails of each mailbox have been read.
    read: RefCell<HashMap<String, usize>>,
}

#[derive(Debug, Deserialize)]
pub struct Mail {
    pub to: String,
    pub headers: HashMap<String, String>,
    pub text: String,
}

impl Smtp {
    pub fn plain() -> Self {
        Self::start("plain", None)
    }

    /// `mode` is `starttls` or `tls`. It takes mail only from the user `ledger`.
    pub fn secure(mode: &str, certificates: &Certificates) -> Self {
        Self::start(mode, Some(certificates))
    }

    fn start(mode: &str, certificates: Option<&Certificates>) -> Self {
        let (desk, mut python) = (Desk::new(), Command::new("python3"));
        python.arg(in_repository("tests/interop/smtp_server.py"));
        python.arg(mode).current_dir(desk.path(""));
        if let Some(it) = certificates {
            python.args([it.path("host.pem"), it.path("host.key")]);
            python.args(["ledger", PASSWORD]);
        }
        let python = python.stdout(Stdio::piped()).stderr(Stdio::null());
        let mut server = python.spawn().unwrap();
        let port = BufReader::new(server.stdout.take().unwrap()).lines().next();
        Self {
            port: port.expect("aiosmtpd starts").unwrap().parse().unwrap(),
            read: RefCell::default(),
            server,
            desk,
        }
    }

    /// It ends within `[mail]`, and says nothing of security.
    pub fn settings(&self) -> String {
        format!(
            "[notices]\nurl = 'https://ledger.example/at/'\nallow = ['127.0.0.0/8']\n\
             [mail]\nserver = '127.0.0.1:{}'\nfrom = 'Ledger <ledger@ledger.example>'\n",
            self.port
        )
    }

    /// For a plain one.
    pub fn config(&self) -> String {
        self.settings() + "security = 'none'\n"
    }

    pub fn close(&self) {
        self.desk.write("closed", "");
    }

    pub fn reopen(&self) {
        fs::remove_file(self.desk.path("closed")).unwrap();
    }

    pub fn all(&self) -> Vec<Mail> {
        let text = fs::read_to_string(self.desk.path("mails.jsonl")).unwrap_or_default();
        assert!(!text.contains(PRIVATE) && !text.contains("did:"), "{text}");
        let whole = text.split_inclusive('\n').filter(|it| it.ends_with('\n'));
        Vec::from_iter(whole.map(|line| serde_json::from_str(line).unwrap()))
    }

    pub async fn next(&self, to: &str) -> Mail {
        let read = self.read.borrow().get(to).copied().unwrap_or(0);
        self.read.borrow_mut().insert(to.into(), read + 1);
        let arrived = async || self.all().into_iter().filter(|it| it.to == to).nth(read);
        eventually(&format!("mail to {to}"), arrived).await
    }
}

impl Drop for Smtp {
    fn drop(&mut self) {
        self.server.kill().unwrap();
        self.server.wait().unwrap();
    }
}

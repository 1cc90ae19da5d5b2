//! A private CA, and a certificate that it has signed.

use std::{path::PathBuf, process::Command};

use super::{Desk, Run};

pub struct Certificates(Desk);

impl Certificates {
    /// `names` are as OpenSSL takes them: `DNS:seller.example,IP:127.0.0.1`.
    pub fn naming(names: &str) -> Self {
        Self::with_keys("ed25519", names)
    }

    /// No browser takes a certificate of Ed25519.
    pub fn for_browsers(names: &str) -> Self {
        Self::with_keys("ec -pkeyopt ec_paramgen_curve:P-256", names)
    }

    fn with_keys(kind: &str, names: &str) -> Self {
        let desk = Desk::new();
        for arguments in [
            "-subj /CN=ca -keyout ca.key -out ca.pem".to_owned(),
            format!(
                "-subj /CN=host -keyout host.key -out host.pem -CA ca.pem -CAkey ca.key \
                 -addext basicConstraints=CA:FALSE -addext subjectAltName={names}"
            ),
        ] {
            let all = format!("req -x509 -newkey {kind} -nodes -days 2 {arguments}");
            let mut openssl = Command::new("openssl");
            let openssl = openssl.args(all.split_whitespace());
            Run::of(openssl.current_dir(desk.path(""))).exits(0);
        }
        Self(desk)
    }

    /// `ca.pem`, `host.pem` or `host.key`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path(name)
    }

    pub fn read(&self, name: &str) -> String {
        self.0.read(name)
    }
}

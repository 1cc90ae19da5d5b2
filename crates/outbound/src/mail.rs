//! Mail, by the operator's SMTP server. The ledger never connects to a recipient's.

use std::{
    fs,
    net::IpAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use lettre::{
    Address, AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor,
    message::{
        Mailbox,
        header::{ContentType, HeaderName, HeaderValue},
    },
    transport::smtp::{
        self,
        authentication::Credentials,
        client::{Certificate, CertificateStore, Tls, TlsParameters},
        extension::ClientId,
    },
};
use rustls_pki_types::{CertificateDer, pem::PemObject};
use serde::Deserialize;

use crate::undelivered::Undelivered;

/// For a whole attempt.
const TIMEOUT: Duration = Duration::from_secs(60);

/// The port of submission over implicit TLS (RFC 8314).
const SUBMISSIONS: u16 = 465;

/// The settings under `[mail]`.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MailConfig {
    /// `host:port`.
    pub server: String,
    /// `tls` on port 465, and else `starttls`.
    pub security: Option<Security>,
    /// An address, or `Name <address>`.
    pub from: String,
    pub user: Option<String>,
    pub password_file: Option<PathBuf>,
    /// PEM: the roots of the server's certificate, in place of the system's.
    pub ca: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Security {
    Tls,
    /// A server that does not offer it gets nothing.
    Starttls,
    /// Only for a server on loopback.
    None,
}

/// Plain text, to one recipient.
pub struct Mail {
    /// The same for each attempt, so that a mail system can drop a repeat.
    pub id: String,
    pub subject: String,
    pub text: String,
}

pub struct Mailer {
    transport: AsyncSmtpTransport<Tokio1Executor>,
    from: Mailbox,
}

/// The key of a setting, and what is wrong with it.
type Unusable = (&'static str, String);

/// The path is not quoted, since someone may have given the secret in its place.
fn read(key: &'static str, path: &Path) -> Result<String, Unusable> {
    fs::read_to_string(path).map_err(|cause| (key, format!("its file cannot be read: {cause}")))
}

impl MailConfig {
    fn host_and_port(&self) -> Option<(&str, u16)> {
        let (host, port) = self.server.rsplit_once(':')?;
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_.:".contains(it);
        let host = host.trim_matches(['[', ']']);
        (!host.is_empty() && host.chars().all(is_plain)).then_some((host, port.parse().ok()?))
    }

    fn tls(&self, host: &str, port: u16) -> Result<Tls, Unusable> {
        let is_local = host == "localhost" || host.parse().is_ok_and(|it: IpAddr| it.is_loopback());
        let mode = match (self.security, port) {
            (Some(Security::None), _) if is_local => return Ok(Tls::None),
            (Some(Security::None), _) => {
                let why = "\"none\" is only for a server on loopback, since others could read the mail and the password";
                return Err(("mail.security", why.into()));
            }
            (Some(Security::Tls), _) | (None, SUBMISSIONS) => Tls::Wrapper,
            _ => Tls::Required,
        };
        let mut parameters = TlsParameters::builder(host.into());
        if let Some(path) = &self.ca {
            let pem = read("mail.ca", path)?;
            let roots = CertificateDer::pem_slice_iter(pem.as_bytes())
                .map(|der| Certificate::from_der(der.ok()?.to_vec()).ok());
            let roots = Option::<Vec<_>>::from_iter(roots).filter(|it| !it.is_empty());
            parameters = parameters.certificate_store(CertificateStore::None);
            for root in roots.ok_or(("mail.ca", "it must hold certificates in PEM".into()))? {
                parameters = parameters.add_root_certificate(root);
            }
        }
        let built = parameters.build_rustls().map(mode);
        built.map_err(|cause| ("mail.ca", cause.to_string()))
    }

    fn credentials(&self) -> Result<Option<Credentials>, Unusable> {
        match (&self.user, &self.password_file) {
            (None, None) => Ok(None),
            (Some(user), Some(path)) => {
                let password = read("mail.password_file", path)?;
                let password = password.trim_end_matches(['\r', '\n']);
                Ok(Some(Credentials::new(user.clone(), password.into())))
            }
            (Some(_), None) => Err(("mail.user", "it needs a password_file".into())),
            (None, Some(_)) => Err(("mail.password_file", "it needs a user".into())),
        }
    }
}

impl Mailer {
    /// It does not connect, so a mail server that is down keeps no ledger from starting.
    pub fn new(config: &MailConfig) -> Result<Self, Unusable> {
        let expected = |key, form| (key, format!("expected the form {form}"));
        let (host, port) = (config.host_and_port())
            .ok_or_else(|| expected("mail.server", "smtp.example.com:587"))?;
        let from: Mailbox = (config.from.parse())
            .map_err(|_| expected("mail.from", "Ledger <ledger@example.com>"))?;
        let mut transport = AsyncSmtpTransport::<Tokio1Executor>::builder_dangerous(host)
            .port(port)
            .tls(config.tls(host, port)?)
            .hello_name(ClientId::Domain(from.email.domain().into()));
        if let Some(credentials) = config.credentials()? {
            transport = transport.credentials(credentials);
        }
        let transport = transport.build();
        Ok(Self { transport, from })
    }

    pub async fn send(&self, to: &str, mail: Mail) -> Result<(), Undelivered> {
        let unusable = || Undelivered::new("This is not an address that mail can be sent to.");
        let to: Address = to.parse().map_err(|_| unusable())?;
        // By RFC 3834, this keeps out-of-office replies away.
        let automatic = HeaderName::new_from_ascii_str("Auto-Submitted");
        let message = Message::builder()
            .from(self.from.clone())
            .to(to.into())
            .subject(mail.subject)
            .message_id(Some(format!("<{}@{}>", mail.id, self.from.email.domain())))
            .raw_header(HeaderValue::new(automatic, "auto-generated".into()))
            .header(ContentType::TEXT_PLAIN)
            .body(mail.text);
        let sending = self.transport.send(message.map_err(|_| unusable())?);
        match tokio::time::timeout(TIMEOUT, sending).await {
            Ok(sent) => sent.map(drop).map_err(undelivered),
            Err(_) => Err(Undelivered::new("The ledger's mail server did not answer.")),
        }
    }
}

/// A refusal is given by its code alone, since its text often quotes the recipient.
fn undelivered(error: smtp::Error) -> Undelivered {
    match error.status() {
        Some(code) => Undelivered::new(format!(
            "The ledger's mail server refused the message, with the SMTP code {code}. Check the address, or tell the operator."
        )),
        None => Undelivered {
            reason: "The ledger cannot reach its mail server. Tell its operator.".into(),
            cause: error.to_string(),
        },
    }
}

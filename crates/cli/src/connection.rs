//! The flags by which every command finds a ledger and says who is speaking.

use std::{
    ffi::OsString,
    path::PathBuf,
    sync::{Mutex, Once, OnceLock},
};

use anyhow::{Context, Result};
use counterfoil_client::{Algorithm, Client, Roots, SessionView, Signer};
use counterfoil_statement::KeyId;

use crate::{input, keys, last_checkpoint::LastCheckpoint, session_name};

#[derive(clap::Args)]
pub struct Ca {
    /// Trust this private CA for the ledger's TLS, in place of the system's: certificates in PEM
    #[arg(long, env = "COUNTERFOIL_CA", value_name = "FILE")]
    ca: Option<PathBuf>,
}

impl Ca {
    pub fn roots(&self) -> Result<Roots> {
        let Some(path) = &self.ca else {
            return Ok(Roots::default());
        };
        Roots::from_pem(&input::text(path)?).with_context(|| format!("--ca {}", path.display()))
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct Connection {
    /// The ledger's address
    #[arg(long, env = "COUNTERFOIL_URL", default_value = "http://127.0.0.1:8470")]
    url: String,
    /// The ledger's key, or a file that holds it [env: COUNTERFOIL_KEY]
    #[arg(long, value_name = "VKEY")]
    key: Option<PathBuf>,
    /// Your private key, as a JWK or PEM [env: COUNTERFOIL_SIGNER]
    #[arg(long, value_name = "FILE")]
    signer: Option<PathBuf>,
    /// The DID that the key signs as, with #KEY-ID unless that is #key-1 [default: the one in the key's file, or its own did:key] [env: COUNTERFOIL_DID, beside COUNTERFOIL_SIGNER]
    #[arg(long = "did", value_name = "DID", value_parser = keys::key_id)]
    signer_id: Option<KeyId>,
    /// For the operator: take both keys from the data folder [env: COUNTERFOIL_DATA]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    #[command(flatten)]
    ca: Ca,
    /// Take a possibly stale answer from a node that is cut off from its cluster. It gives others than the operator only the public tree
    #[arg(long)]
    unconfirmed: bool,
    /// Made once, since a key that comes through a pipe can be read only once.
    #[arg(skip)]
    client: OnceLock<Client>,
    #[arg(skip)]
    last_checkpoints: Mutex<Vec<LastCheckpoint>>,
}

impl Connection {
    pub fn client(&self) -> Result<Client> {
        if let Some(client) = self.client.get() {
            return Ok(client.clone());
        }
        let client = self.connect(self.signer()?)?;
        Ok(self.client.get_or_init(|| client).clone())
    }

    /// The session that the user calls `name`.
    pub async fn session(&self, name: &str) -> Result<SessionView> {
        session_name::resolve(&self.client()?, name).await
    }

    fn signer(&self) -> Result<Signer> {
        // The variable is about the other variable's key, and not about one that a flag names.
        let is_from_variable = self.signer.is_none()
            && self.data.is_none()
            && variable("COUNTERFOIL_SIGNER").is_some();
        let named = variable("COUNTERFOIL_DID").filter(|_| is_from_variable);
        let kid = match (&self.signer_id, named) {
            (None, Some(text)) => {
                Some(keys::key_id(&text.to_string_lossy()).context("COUNTERFOIL_DID")?)
            }
            (flag, _) => flag.clone(),
        };
        keys::signer(&self.signer_file()?, kid.as_ref())
    }

    pub fn signer_file(&self) -> Result<PathBuf> {
        let path = self.find(&self.signer, "COUNTERFOIL_SIGNER", keys::OPERATOR_FILE);
        path.context(
            "no private key: give --signer FILE or set COUNTERFOIL_SIGNER; the operator can give --data DIR",
        )
    }

    /// For work that signs nothing and reads only what is public.
    pub fn anonymous(&self) -> Result<Client> {
        self.connect(Signer::generate(Algorithm::EdDsa))
    }

    fn connect(&self, signer: Signer) -> Result<Client> {
        let key = self.find(&self.key, "COUNTERFOIL_KEY", keys::LOG_KEY_FILE);
        let key = key.context(
            "no ledger key: give --key VKEY or set COUNTERFOIL_KEY; its operator has it in log.vkey",
        )?;
        let (key, roots) = (keys::log_key(&key)?, self.ca.roots()?);
        let client = Client::with_roots(&self.url, key, signer, &roots)?;
        if let Ok(mut kept) = self.last_checkpoints.lock() {
            kept.extend(LastCheckpoint::give_to(&client));
        }
        if !self.unconfirmed {
            return Ok(client);
        }
        let warned = Once::new();
        Ok(client.accepting_unconfirmed(move || {
            warned.call_once(|| note!("Unconfirmed: this node may lack recent entries."));
        }))
    }

    /// Either flag outranks either variable, which clap's own `env` cannot express.
    fn find(&self, flag: &Option<PathBuf>, name: &str, in_data: &str) -> Option<PathBuf> {
        let set = |name| variable(name).map(PathBuf::from);
        flag.clone()
            .or_else(|| Some(self.data.as_ref()?.join(in_data)))
            .or_else(|| set(name))
            .or_else(|| Some(set("COUNTERFOIL_DATA")?.join(in_data)))
    }
}

fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

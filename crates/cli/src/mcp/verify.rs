//! Verifying what another agent shows, or one's own session. No tool opens a file that its caller names.

use std::io::{Cursor, Read, Seek, Write};

use anyhow::{Result, bail};
use counterfoil_client::Client;
use counterfoil_evidence::Trust;
use counterfoil_tlog::Policy;
use counterfoil_verdict::Outcome;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::session_name;

/// A larger bundle waits in an unnamed temporary file.
const SPOOL_BYTES: usize = 4 << 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Document {
    /// The whole JSON object, unchanged, or its text.
    #[schemars(extend("type" = ["object", "string"]))]
    document: Value,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Session {
    /// Its id, or its key.
    session: String,
}

pub async fn document(client: &Client, asked: Document) -> Result<Value> {
    let text = match asked.document {
        Value::String(text) => text,
        value => value.to_string(),
    };
    verify(client, Cursor::new(text)).await
}

pub async fn session(client: &Client, asked: Session) -> Result<Value> {
    let key = session_name::resolve(client, &asked.session).await?.key;
    let (mut download, mut file) = (
        client.download_bundle(key).await?,
        tempfile::spooled_tempfile(SPOOL_BYTES),
    );
    while let Some(chunk) = download.chunk().await? {
        file.write_all(&chunk)?;
    }
    let result = verify(client, file).await?;
    let is_other = result["kind"] != "bundle" || result["session"] != json!(key);
    if result["result"] == "verified" && is_other {
        bail!("the ledger sent something other than this session's bundle");
    }
    Ok(result)
}

async fn verify(client: &Client, file: impl Read + Seek + Send + 'static) -> Result<Value> {
    let current = client.log_keys().await?.current().clone();
    let trust = Trust::under(Policy::from(client.key().clone()).with_log(current));
    let verified = tokio::task::spawn_blocking(move || {
        counterfoil_evidence::verify_file(file, &trust, &|_, _| {})
    });
    // Facts and reasons quote the file.
    Ok(match verified.await? {
        Ok(said) => json!({
            "result": Outcome::Verified,
            "kind": said.kind,
            "session": said.session,
            "fresh_cut_off": said.fresh_cut_off,
            "checked": said.checked,
            "on_trust": said.on_trust,
            "parties_words": {"facts": said.facts},
        }),
        Err(cause) => match Outcome::of(&cause) {
            Some(result) => {
                json!({"result": result, "parties_words": {"reason": cause.to_string()}})
            }
            None => bail!("{cause}"),
        },
    })
}

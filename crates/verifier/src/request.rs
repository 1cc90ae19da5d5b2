//! What the person gave the page. Each member stands for the flag of `counterfoil verify` that has its name.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow, ensure};
use counterfoil_evidence::{Tiles, Trust};
use counterfoil_tlog::{Policy, Tile, TimestampRoots};
use counterfoil_verdict::{given, log_keys};
use serde::Deserialize;

use crate::host::File;

#[derive(Clone, Deserialize)]
pub struct Chosen {
    pub number: u32,
    /// In a chosen folder, its path below that folder.
    name: String,
}

impl Chosen {
    fn bytes(&self) -> Result<Vec<u8>> {
        File::numbered(self.number).bytes(&self.name)
    }

    fn text(&self) -> Result<String> {
        given::text(&self.name, &self.bytes()?)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Request {
    pub evidence: Chosen,
    key: Vec<Chosen>,
    policy: Vec<Chosen>,
    document: Vec<Chosen>,
    merchant: String,
    receipts: Vec<Chosen>,
    tiles: Vec<Chosen>,
    timestamp_roots: Vec<Chosen>,
}

impl Request {
    pub fn trust(&self) -> Result<Trust> {
        let document = |file: &Chosen| given::json(&file.name, &file.text()?);
        let roots = |file: &Chosen| {
            TimestampRoots::from_pem(&file.text()?)
                .with_context(|| format!("{} does not hold root certificates in PEM", file.name))
        };
        let receipts = |file: &Chosen| {
            let receipts = given::receipts(&file.name, &file.text()?);
            ensure!(!receipts.is_empty(), "{} holds no receipt", file.name);
            receipts.into_iter().collect::<Result<Vec<_>>>()
        };
        let receipts = self.receipts.iter().map(receipts);
        let merchant = Some(self.merchant.trim()).filter(|it| !it.is_empty());
        let merchant = merchant.map(str::parse).transpose();
        Ok(Trust {
            policy: self.policy()?,
            documents: self.document.iter().map(document).collect::<Result<_>>()?,
            responder: merchant
                .context("the merchant is not a DID, such as did:web:shop.example")?,
            receipts: receipts.collect::<Result<Vec<_>>>()?.concat(),
            tiles: (!self.tiles.is_empty()).then(|| Box::new(Folder::of(&self.tiles)) as _),
            timestamp_roots: self.timestamp_roots.first().map(roots).transpose()?,
        })
    }

    fn policy(&self) -> Result<Option<Policy>> {
        let read = |file: &Chosen| {
            let policy = file.text()?.parse::<Policy>();
            policy.map_err(|why| anyhow!("{} does not hold a policy: {why}", file.name))
        };
        let mut policy = self.policy.first().map(read).transpose()?;
        for file in &self.key {
            for key in log_keys(&file.name, &file.bytes()?)? {
                policy = Some(policy.unwrap_or_default().with_log(key));
            }
        }
        Ok(policy)
    }
}

struct Folder(HashMap<String, Chosen>);

impl Folder {
    fn of(files: &[Chosen]) -> Self {
        let named = |file: &Chosen| (file.name.clone(), file.clone());
        Self(files.iter().map(named).collect())
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, String> {
        let file = self
            .0
            .get(path)
            .ok_or(format!("the folder has no {path}"))?;
        file.bytes().map_err(|error| error.to_string())
    }
}

impl Tiles for Folder {
    fn checkpoint(&self) -> Result<String, String> {
        String::from_utf8(self.read("checkpoint")?).map_err(|error| error.to_string())
    }

    fn tile(&self, tile: Tile) -> Result<Vec<u8>, String> {
        self.read(&format!("tile/{tile}"))
    }
}

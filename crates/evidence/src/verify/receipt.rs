//! A saved receipt, by itself.

use counterfoil_rules::Parsed;
use counterfoil_statement::{Entry, PublicKey, Receipt, ReceiptError, Statement};
use counterfoil_tlog::{Head, LogKeys, verify_inclusion};

use super::{
    Trust, Verification,
    documents::Documents,
    tiles::{self, Claimed, open_under},
};
use crate::{Doubt, Failure, Refusal, text::clock};

/// A receipt that one of the log's keys has signed.
pub(super) struct Proven {
    pub entry: Entry,
    pub statement: Option<Statement>,
    pub head: Head,
    checkpoint: String,
}

impl Proven {
    pub fn open(receipt: &Receipt, keys: &[LogKeys]) -> Result<Self, ReceiptError> {
        let (entry, proof) = receipt.unpack()?;
        let head = open_under(keys, &proof.checkpoint)?;
        verify_inclusion(entry.hash, proof.index, head, &proof.path)?;
        let statement = receipt.statement.as_deref().map(Statement::parse);
        Ok(Self {
            entry,
            statement: statement.transpose()?,
            head,
            checkpoint: proof.checkpoint,
        })
    }

    pub fn claim(&self) -> Claimed {
        Claimed {
            head: self.head,
            source: format!("the receipt for entry {}", self.entry.index),
        }
    }
}

pub(super) fn verify(receipt: &Receipt, trust: &Trust) -> Result<Verification, Failure> {
    let policy = trust.policy("receipt")?;
    trust.refuse_unused("receipt", true)?;
    let keys: Vec<LogKeys> = policy.logs().iter().cloned().map(LogKeys::from).collect();
    let proven = Proven::open(receipt, &keys).map_err(Refusal::from)?;
    let (index, ruling) = (proven.entry.index, &proven.entry.ruling);

    let mut said = Verification::of("receipt");
    said.session = receipt.session;
    said.fact("Entry", format!("{index}, of type {}", ruling.kind));
    if let Some(statement) = &proven.statement {
        let line = Parsed::new(statement.clone()).describe(ruling);
        let detail = line.detail.map(|it| format!(": {it}")).unwrap_or_default();
        let object = line.object.map(|it| format!(" {it}")).unwrap_or_default();
        said.fact("Message", format!("{}{detail}{object}", line.noun));
    }
    said.fact("Deposited by", &ruling.signer);
    said.fact("Arrived", clock(ruling.time_ms));
    let verdict = match ruling.accepted() {
        true => "accepted",
        false if ruling.waiting => "refused, and waiting for an earlier message",
        false => "refused",
    };
    said.fact("Verdict", verdict);
    if let Some(voice) = ruling.voice {
        said.fact("Voice", voice.as_str());
    }
    if let Some((session, state)) = receipt.session.zip(ruling.state.as_ref()) {
        said.fact("Session", format!("{session}, then {state}"));
    }
    for finding in &ruling.findings {
        said.fact("Finding", format!("{}: {}", finding.code, finding.detail));
    }
    said.check(format!(
        "The given key signed a tree of {} entries that holds this entry and its ruling.",
        proven.head.size
    ));
    match &proven.statement {
        Some(statement) => check_signature(statement, &proven.entry, trust, &mut said)?,
        None => said.trust("What was deposited: the receipt holds only the statement's hash."),
    }
    policy
        .open(&proven.checkpoint)
        .map_err(Doubt::Unwitnessed)?;
    match &trust.tiles {
        Some(tiles) => {
            let size = tiles::walk(&**tiles, &keys, &[proven.claim()], |_, _, _| Ok(()))?;
            said.check(format!("The log's {size} public leaves extend that tree."));
        }
        None => said.trust("That the log still holds it. Give the log's tiles (--tiles)."),
    }
    said.trust("That the ruling follows from the rules: only the session's bundle shows that.");
    said.trust("The time of arrival, which is by the ledger's clock.");
    Ok(said)
}

fn check_signature(
    statement: &Statement,
    entry: &Entry,
    trust: &Trust,
    said: &mut Verification,
) -> Result<(), Failure> {
    let (signer, documents) = (statement.signer(), Documents::read(&trust.documents)?);
    let unsound = |cause: &dyn ToString| Refusal::ReceiptStatement(cause.to_string());
    if *signer != entry.ruling.signer {
        return Err(unsound(&"its ruling names another signer").into());
    }
    let keys = match PublicKey::from_did_under(signer, entry.ruling.rules) {
        Some(key) => vec![key.map_err(|cause| unsound(&cause))?],
        None => documents.keys(statement.kid()).collect(),
    };
    let tried = keys.iter().map(|key| statement.jws().verify(key));
    match tried.reduce(Result::or) {
        Some(Ok(())) => said.check(format!(
            "The statement is the recorded one, and {signer} signed it."
        )),
        Some(Err(cause)) => return Err(unsound(&cause).into()),
        None if trust.documents.is_empty() => said.trust(format!(
            "That {signer} signed the statement. Give your own copy of its document (--document)."
        )),
        None => return Err(Doubt::KeyNotListed(statement.kid().clone().into()).into()),
    }
    Ok(())
}

//! A party's own records, as far as they are read to file and to compare them.

use std::collections::BTreeMap;

use counterfoil_session::{
    Keyring, Session, Side, SignatureCheck, SignedBy, Unverified, messages, time,
};
use counterfoil_statement::{Did, Digest, Finding, json::Raw};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    evidence::format::{acts, is_proposal, is_verified, record_hash, signed_hash, text},
    refusal::check_party,
    signing::ActKind,
    terms::Terms,
    verify::{self, Signatures},
};

messages! {
    pub enum Held by "record_type" {
        "a2cn_transaction_record" => Transaction(TransactionRecord),
        "a2cn_session_evidence_record" => Evidence(EvidenceRecord),
    }
}

/// The members by which a record is filed. `verify_record` judges the rest.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct TransactionRecord {
    pub session_id: String,
    pub parties: Parties,
    pub final_offer: Final,
    pub final_acceptance: Final,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Parties {
    pub initiator: Named,
    pub responder: Named,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Named {
    pub did: Did,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Final {
    pub sender_did: Did,
    #[serde(default)]
    pub sequence_number: u64,
}

/// A transaction record, with what the rules read of it.
#[derive(Debug, Clone)]
pub struct DealRecord {
    pub filed: TransactionRecord,
    pub copy: RecordCopy,
    pub deal: FinalActs,
    pub deal_type: Option<String>,
    pub terms: Terms,
    pub offered_ms: Option<i64>,
    pub expires_ms: Option<i64>,
    pub accepted_ms: Option<i64>,
}

impl DealRecord {
    pub fn new(filed: TransactionRecord, json: &Value) -> Self {
        let terms = Terms::new(&json["agreed_terms"]);
        let time = |act: &str, member: &str| time::parse_ms(json[act][member].as_str()?);
        Self {
            copy: RecordCopy::new(json, &terms),
            deal: FinalActs::of(&filed, json),
            deal_type: json["deal_type"].as_str().map(str::to_owned),
            terms,
            offered_ms: time("final_offer", "timestamp"),
            expires_ms: time("final_offer", "expires_at"),
            accepted_ms: time("final_acceptance", "timestamp"),
            filed,
        }
    }
}

/// What is kept of one party's record.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RecordCopy {
    pub json: Raw,
    /// With a fingerprint in place of its terms, so that a comparison need not parse those.
    pub outline: Raw,
    /// As it states it.
    pub hash: Option<Digest>,
}

impl RecordCopy {
    fn new(json: &Value, terms: &Terms) -> Self {
        let outlined = |(name, value): (&String, &Value)| match name.as_str() {
            "agreed_terms" => (name.clone(), terms.fingerprint()),
            _ => (name.clone(), value.clone()),
        };
        let outline: Value = json
            .as_object()
            .into_iter()
            .flatten()
            .map(outlined)
            .collect();
        Self {
            json: Raw::new(json),
            outline: outline.into(),
            hash: json["record_hash"].as_str().and_then(|it| it.parse().ok()),
        }
    }
}

/// The sequence number and the signed hash of each of a deal's two acts.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct FinalActs {
    pub offer: (u64, Option<Digest>),
    pub acceptance: (u64, Option<Digest>),
}

impl FinalActs {
    fn of(record: &TransactionRecord, message: &Value) -> Self {
        let known = |act: &Final, member| {
            let hash = verify::rebuild(message, member).map(|act| act.hash);
            (act.sequence_number, hash)
        };
        Self {
            offer: known(&record.final_offer, "final_offer"),
            acceptance: known(&record.final_acceptance, "final_acceptance"),
        }
    }

    /// Whether a transcript with this act in it cannot also hold the deal.
    pub fn excludes(&self, kind: ActKind, sequence: u64, hash: Digest) -> bool {
        match kind {
            _ if sequence == self.offer.0 => self.offer.1 != Some(hash),
            _ if sequence == self.acceptance.0 => self.acceptance.1 != Some(hash),
            ActKind::Offer | ActKind::Counteroffer => sequence > self.offer.0,
            ActKind::Acceptance => true,
            ActKind::Rejection => sequence > self.acceptance.0,
            ActKind::Withdrawal => sequence < self.acceptance.0,
        }
    }
}

impl Parties {
    pub(crate) fn check(&self, session: &Session) -> Result<(), Finding> {
        check_party(session, Side::Initiator, &self.initiator.did)?;
        check_party(session, Side::Responder, &self.responder.did)
    }
}

/// `check` is that of the record's own type.
pub(crate) fn check_held(
    keys: &mut Keyring<'_>,
    check: impl FnOnce(&mut Signatures<'_, '_>) -> Result<Option<SignedBy>, Unverified>,
) -> SignatureCheck {
    let (mut withheld, rules) = (None, keys.rules());
    let mut source = |kid: &_| keys.key(kid).map_err(|cause| withheld = Some(cause)).ok();
    let checked = verify::with_keys(&mut source, rules, check);
    checked.map_err(|cause| match (cause, withheld) {
        // The keyring knows why a key is withheld: it may have been revoked.
        (Unverified::Undecided(_), Some(withheld)) => withheld.into(),
        (cause, _) => Finding::from(cause).into(),
    })
}

/// The members by which a record is filed. `verify_evidence_record` judges the rest.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct EvidenceRecord {
    pub session_id: String,
    pub producer: Named,
    pub parties: Parties,
}

/// What is kept of an evidence record to compare it by: all in which two producers should agree.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Account {
    pub hash: Digest,
    pub outcome: String,
    /// A digest of each member, by its path. An act is known by its signed hash.
    pub(crate) members: BTreeMap<String, Digest>,
}

/// Past this many acts the rest are compared as one, so that a record cannot swell the state.
const ACTS_NAMED: usize = 100;

pub(crate) fn members(
    parties: &Value,
    terminal: &Value,
    record_hash: &Value,
    acts: &[(Value, Option<Digest>)],
) -> BTreeMap<String, Digest> {
    let mut members = BTreeMap::new();
    let mut add = |path: String, digest| members.insert(path, digest);
    add(
        "transaction_record_hash".into(),
        Digest::of_json(record_hash),
    );
    for (path, object) in [
        ("parties.initiator", &parties["initiator"]),
        ("parties.responder", &parties["responder"]),
        ("terminal", terminal),
    ] {
        let named = object.as_object().into_iter().flatten();
        for (name, value) in named.filter(|(name, _)| *name != "money_basis") {
            add(format!("{path}.{name}"), Digest::of_json(value));
        }
    }
    let (named, rest) = acts.split_at(acts.len().min(ACTS_NAMED));
    for (place, act) in named.iter().enumerate() {
        add(format!("acts[{place}]"), Digest::of_json(act));
    }
    if !rest.is_empty() {
        add(format!("acts[{ACTS_NAMED}..]"), Digest::of_json(&rest));
    }
    members
}

impl Account {
    pub(crate) fn new(record: &Value) -> Self {
        // An unsigned decline may lack what a signature would cover, so only its type is compared.
        let known = |entry: &Value| {
            (
                entry["message_type"].clone(),
                signed_hash(&entry["act"]).filter(|_| is_verified(entry) || is_proposal(entry)),
            )
        };
        let acts: Vec<_> = acts(record).iter().map(known).collect();
        Self {
            hash: record_hash(record),
            outcome: text(&record["terminal"]["outcome"]).into(),
            members: members(
                &record["parties"],
                &record["terminal"],
                &record["transaction_record_hash"],
                &acts,
            ),
        }
    }
}

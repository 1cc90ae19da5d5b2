//! How nodes pass checked statements to the writer, which then only decides them.
//!
//! ```text
//! request  HMAC-SHA-256 of the rest ‖ CBOR [term, [item]]
//! answer   CBOR [the log's size, [outcome]]
//! ```
//!
//! The HMAC's key is derived from the ledger's private key, so only a node can vouch for a signature.
//! The answer needs none: a receipt is made only for an entry that the asking node has in its own log.

use std::fs;

use counterfoil_ledger::{
    Declined, Error, FolderError, Recorded, View,
    replica::{Placed, Queue, Work},
};
use counterfoil_rules::{Authenticated, Observation, authenticate};
use counterfoil_session::{Checks, Messages, Unrecorded};
use counterfoil_statement::{Entry, EntryIndex, Finding, Signer, Statement, codec};
use hmac::{Hmac, KeyInit, Mac};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use sha2::Sha256;

use crate::{ClusterConfig, settings::PATIENCE, wire::Term};

#[derive(Serialize, Deserialize)]
pub(crate) enum Item {
    Statement(String, Box<Checks>),
    /// As JSON.
    Observation(String),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Outcome {
    /// With its leaf and its ruling, which an erasure may already have taken from the log.
    New(EntryIndex, ByteBuf, ByteBuf),
    Repeat(EntryIndex),
    Rules(Unrecorded),
    Unauthentic,
    JtiReused,
    Moot(Option<Finding>),
    ClockUnconfirmed,
    Overloaded,
    Stopped,
}

pub(crate) struct Peers {
    pub http: reqwest::Client,
    mac: Hmac<Sha256>,
}

impl Peers {
    pub fn new(config: &ClusterConfig, ledger: &Signer) -> Result<Self, Error> {
        let unfit = |cause: &dyn std::fmt::Display| Error::Unfit(format!("cluster.ca: {cause}"));
        let mut http = reqwest::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            // A node that stops waits for idle connections.
            .pool_idle_timeout(PATIENCE / 10)
            .connect_timeout(PATIENCE / 5);
        if let Some(path) = &config.ca {
            let pem = fs::read_to_string(path).map_err(|cause| FolderError::File {
                path: path.clone(),
                cause,
            })?;
            let pem = pem.trim_start_matches('\u{feff}');
            let roots = reqwest::Certificate::from_pem_bundle(pem.as_bytes());
            let roots = roots.ok().filter(|roots| !roots.is_empty());
            http =
                http.tls_certs_only(roots.ok_or_else(|| unfit(&"it has no certificate in PEM"))?);
        }
        let secret = format!("counterfoil cluster v1\n{}", ledger.private_jwk()["d"]);
        Ok(Self {
            http: http.build().map_err(|cause| unfit(&cause))?,
            mac: Hmac::new_from_slice(secret.as_bytes()).expect("any length is a key"),
        })
    }

    fn mac_of(&self, bytes: &[u8]) -> Hmac<Sha256> {
        self.mac.clone().chain_update(bytes)
    }

    pub fn seal(&self, term: Term, items: &[Item]) -> Vec<u8> {
        let bytes = codec::encode(&(term, items));
        let tag = self.mac_of(&bytes).finalize();
        [&tag.into_bytes()[..], &bytes].concat()
    }

    pub fn open(&self, request: &[u8], own: &Queue) -> Option<(Term, Vec<Work>)> {
        let (tag, bytes) = request.split_at_checked(32)?;
        self.mac_of(bytes).verify_slice(tag).ok()?;
        let (term, items): (Term, Vec<Item>) = codec::decode("work", bytes).ok()?;
        Some((term, Item::work(&items, own)?))
    }
}

impl Item {
    /// Only what does not depend on its place in the log can be observed on another node.
    pub fn of(work: Work, view: &View, now_ms: i64) -> Option<Self> {
        match work {
            Work::Statement(it) => Some(Self::Statement(
                it.statement.jws().as_str().into(),
                it.checks().clone().into(),
            )),
            Work::Observation(observe) => {
                match view.consult(|world| observe(world, now_ms)).ok()?? {
                    observation @ (Observation::Fetched(_)
                    | Observation::Claim(_)
                    | Observation::ClaimsOmitted(_)) => {
                        Some(Self::Observation(observation.to_value().to_string()))
                    }
                    _ => None,
                }
            }
        }
    }

    pub fn work(items: &[Self], own: &Queue) -> Option<Vec<Work>> {
        let work = |item: &Self| {
            Some(match item {
                Self::Statement(jws, checks) => {
                    let statement = Statement::parse(jws).ok()?;
                    Work::Statement(
                        own.prepare(Authenticated::vouched(statement, (**checks).clone())),
                    )
                }
                Self::Observation(json) => {
                    let observation = Observation::parse(&serde_json::from_str(json).ok()?).ok()?;
                    Work::Observation(Box::new(|_, _| Some(observation)))
                }
            })
        };
        items.par_iter().with_min_len(32).map(work).collect()
    }
}

impl Outcome {
    pub fn of(answer: Result<Recorded, Declined>) -> Self {
        match answer.map(Recorded::into_placed) {
            Ok(Placed::New(entry)) => {
                let [leaf, ruling] = [entry.leaf_bytes(), entry.ruling_bytes()].map(ByteBuf::from);
                Self::New(entry.index, leaf, ruling)
            }
            Ok(Placed::Repeat(index)) => Self::Repeat(index),
            Err(Declined::Rules(why)) => Self::Rules(why),
            Err(Declined::Unauthentic(_)) => Self::Unauthentic,
            Err(Declined::JtiReused) => Self::JtiReused,
            Err(Declined::Moot(finding)) => Self::Moot(finding),
            Err(Declined::ClockUnconfirmed) => Self::ClockUnconfirmed,
            Err(Declined::Overloaded) => Self::Overloaded,
            Err(Declined::Stopped) => Self::Stopped,
        }
    }

    /// This node has reached the writer's checkpoint.
    pub fn answer(self, item: &Item, own: &Queue) -> Result<Recorded, Declined> {
        let placed = match self {
            Self::New(index, leaf, ruling) => {
                let entry = Entry::decode(index, leaf.into_vec(), ruling.into_vec());
                Placed::New(entry.or(Err(Declined::Stopped))?.into())
            }
            Self::Repeat(index) => Placed::Repeat(index),
            Self::Rules(why) => return Err(Declined::Rules(why)),
            Self::Unauthentic => {
                return Err(why_unauthentic(item, &own.view()).unwrap_or(Declined::Stopped));
            }
            Self::JtiReused => return Err(Declined::JtiReused),
            Self::Moot(finding) => return Err(Declined::Moot(finding)),
            Self::ClockUnconfirmed => return Err(Declined::ClockUnconfirmed),
            Self::Overloaded => return Err(Declined::Overloaded),
            Self::Stopped => return Err(Declined::Stopped),
        };
        Recorded::confirm(placed, own)
    }
}

fn why_unauthentic(item: &Item, view: &View) -> Option<Declined> {
    let Item::Statement(jws, _) = item else {
        return None;
    };
    let statement = Statement::parse(jws).ok()?;
    let again = view.consult(|world| authenticate(world, statement)).ok()?;
    again.err().map(Declined::Unauthentic)
}

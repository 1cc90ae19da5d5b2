//! A mandate as it was presented: the open mandates of its chain, and the closed one at its end.

use counterfoil_session::refuse;
use counterfoil_statement::{Did, Digest, Finding, PublicKey};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    chain::{Segment, confirmation_key, segments},
    checkout::Merchant,
    constraint::{Constraint, Kind, Payment},
    token::{HASHERS, Jwt, hashes, malformed, text, time_ms},
};

/// In one open mandate. AP2 defines ten types, and the writer evaluates each.
const CONSTRAINTS: usize = 32;

/// An open mandate that sets one of these binds the closed one to have it too.
const PRESETS: [&str; 7] = [
    "payee",
    "payment_amount",
    "payment_instrument",
    "pisp",
    "execution_date",
    "transaction_id",
    "checkout_hash",
];

/// These are about the mandate that has them, and preset nothing.
const OWN_CLAIMS: [&str; 13] = [
    "vct",
    "constraints",
    "cnf",
    "iat",
    "exp",
    "nbf",
    "iss",
    "sub",
    "aud",
    "jti",
    "nonce",
    "status",
    "risk_data",
];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Open {
    /// The same in each of its uses, whatever is disclosed.
    pub id: Digest,
    /// Those by which a `payment.reference` may name it.
    pub hashes: Vec<String>,
    pub constraints: Vec<Constraint>,
    pub withholds_constraint: bool,
    /// The closed mandate lacks a value that this one sets, or has another.
    pub is_preset_changed: bool,
}

impl Open {
    fn read(
        kind: Kind,
        segment: &Segment<'_>,
        closed: &Value,
    ) -> Result<(Self, PublicKey, Validity), Finding> {
        let (open, signed_as) = segment.mandate(&format!("mandate.{}.open.1", kind.name()))?;
        let constraints = open["constraints"]
            .as_array()
            .map_or(&[][..], Vec::as_slice);
        if constraints.len() > CONSTRAINTS {
            return Err(malformed(
                "open mandate",
                format!("it has over {CONSTRAINTS} constraints"),
            ));
        }
        let is_changed = |(name, value): (&String, &Value)| match closed.get(name) {
            _ if value.is_null() || OWN_CLAIMS.contains(&&**name) => false,
            Some(kept) if name == "payee" => !Merchant::read(value)
                .zip(Merchant::read(kept))
                .is_some_and(|(set, kept)| set.is(&kept)),
            Some(kept) => kept != value,
            None => PRESETS.contains(&&**name),
        };
        let forms = segment
            .forms()
            .into_iter()
            .filter(|_| kind == Kind::Checkout);
        let read = Self {
            id: Digest::of_json(&(kind, segment.jwt.identity(), signed_as)),
            hashes: forms.flat_map(hashes).collect(),
            constraints: constraints
                .iter()
                .map(|it| Constraint::read(kind, it))
                .collect(),
            withholds_constraint: segment.withholds_constraint,
            is_preset_changed: open.as_object().into_iter().flatten().any(is_changed),
        };
        Ok((
            read,
            confirmation_key(open)?,
            Validity::of(&[&segment.claims, open], &["iat", "nbf"])?,
        ))
    }

    pub fn recurs(&self) -> bool {
        self.constraints
            .iter()
            .any(|it| matches!(it, Constraint::Recurrence { .. }))
    }
}

/// When every part of a chain is valid.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Validity {
    pub from_ms: Option<i64>,
    pub until_ms: Option<i64>,
}

impl Validity {
    fn of(layers: &[&Value], starts: &[&str]) -> Result<Self, Finding> {
        let mut validity = Self::default();
        for claims in layers {
            let until_ms = time_ms("mandate", claims, "exp")?;
            for start in starts {
                validity.narrow(Self {
                    from_ms: time_ms("mandate", claims, start)?,
                    until_ms,
                });
            }
        }
        Ok(validity)
    }

    fn narrow(&mut self, other: Self) {
        self.from_ms = self.from_ms.max(other.from_ms);
        self.until_ms = self.until_ms.into_iter().chain(other.until_ms).min();
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Mandate {
    pub kind: Kind,
    pub token: String,
    /// The same for two copies that say the same, whatever their last signature's form.
    pub identity: Digest,
    /// Of what the closer signed. Uses are counted by it.
    pub closed: Digest,
    /// The key of the user's credential, if that and not the issuer signed the first mandate.
    pub holder: Option<PublicKey>,
    /// The key that closed it, unless the issuer did.
    pub closer: Option<PublicKey>,
    /// From the user's on. With none, the user signed the closed mandate.
    pub open: Vec<Open>,
    /// Which of a checkout's hashes it names, and that hash.
    pub checkout: (usize, String),
    /// Those by which a receipt may name it: the specification's, and the SDK's.
    pub references: [String; 2],
    /// When it was closed, by its closer's word.
    pub closed_ms: Option<i64>,
    pub validity: Validity,
    pub payment: Option<Payment>,
}

/// What is needed of a mandate only to check its signatures.
#[derive(Debug, Clone)]
pub(crate) struct Proof {
    pub root: Jwt,
    /// Each with the key that the segment before it names.
    pub hops: Vec<(Jwt, PublicKey)>,
    /// The first link that does not hold.
    pub links: Result<(), Finding>,
}

impl Mandate {
    /// With the checkout that it discloses, if it does.
    pub fn read(kind: Kind, token: &str) -> Result<(Self, Proof, Option<String>), Finding> {
        let segments = segments(token)?;
        let (last, earlier) = segments.split_last().expect("a chain has a segment");
        let (closed, _) = last.mandate(&format!("mandate.{}.1", kind.name()))?;
        let mut validity = Validity::of(&[&last.claims, closed], &["nbf"])?;
        let (mut open, mut hops, mut holder, mut links) = (Vec::new(), Vec::new(), None, Ok(()));
        for (at, (segment, next)) in earlier.iter().zip(&segments[1..]).enumerate() {
            let key = if at == 0 && segment.is_credential() {
                validity.narrow(Validity::of(&[&segment.claims], &["iat", "nbf"])?);
                *holder.insert(confirmation_key(&segment.claims)?)
            } else {
                let (read, key, valid) = Open::read(kind, segment, closed)?;
                open.push(read);
                validity.narrow(valid);
                key
            };
            hops.push((next.jwt.clone(), key));
            links = links.and_then(|()| next.check_link(segment, at + 1 == earlier.len()));
        }
        if !closed["cnf"].is_null() {
            links = links.and(refuse(
                "MANDATE_LINK_BROKEN",
                "The closed mandate has a cnf, which would delegate it further.",
            ));
        }
        let member = ["checkout_hash", "transaction_id"][kind as usize];
        let named = text(&closed[member])
            .ok_or_else(|| malformed("closed mandate", format!("it has no {member}")))?;
        let hasher = HASHERS
            .iter()
            .position(|it| it.alg_name() == last.hasher.alg_name());
        let mandate = Self {
            kind,
            token: token.into(),
            identity: Digest::of_json(&(
                kind,
                last.jwt.identity(),
                &named,
                Vec::from_iter(earlier.iter().map(|it| it.text)),
            )),
            closed: last.jwt.identity(),
            holder,
            closer: hops.last().map(|(_, key)| *key),
            open,
            checkout: (hasher.unwrap_or_default(), named),
            references: last.forms().map(|it| last.hash(it)),
            closed_ms: time_ms("mandate", &last.claims, "iat")?
                .or(time_ms("mandate", closed, "iat")?),
            validity,
            payment: (kind == Kind::Payment)
                .then(|| Payment::read(closed))
                .transpose()?,
        };
        let proof = Proof {
            root: segments[0].jwt.clone(),
            hops,
            links,
        };
        Ok((
            mandate,
            proof,
            text(&closed["checkout_jwt"]).filter(|_| kind == Kind::Checkout),
        ))
    }

    /// Who signed its first mandate, as [`by_key`] names it.
    pub fn user(&self, issuer: &Did) -> Did {
        self.holder
            .map_or_else(|| by_key(issuer), |it| it.key_id().did().clone())
    }

    /// The key to which the user's open mandates were delegated, as a DID.
    pub fn agent(&self) -> Option<Did> {
        let closer = self.closer.filter(|_| !self.open.is_empty());
        closer.map(|it| it.key_id().did().clone())
    }
}

/// One key has one such name, however its DID spells it.
pub(crate) fn by_key(did: &Did) -> Did {
    let key = PublicKey::from_did(did).and_then(Result::ok);
    key.map_or_else(|| did.clone(), |it| it.key_id().did().clone())
}

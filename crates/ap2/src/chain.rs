//! A chain of SD-JWTs (RFC 9901), each signed under the `cnf` key of the one before it.
//!
//! ```text
//! root~disclosure~…~~hop~disclosure~…~
//! ```
//!
//! The root holds a mandate, or is a credential whose key signs the first one.

use std::collections::HashSet;

use affinidi_sd_jwt::{disclosure::Disclosure, hasher::SdHasher, holder::resolve_claims};
use counterfoil_session::refuse;
use counterfoil_statement::{Finding, PublicKey};
use serde_json::{Value, json};

use crate::token::{HASHERS, Jwt, malformed};

/// Each costs a signature check. A credential, a user and a few agents need no more.
const SEGMENTS: usize = 8;

const WHAT: &str = "mandate";

/// One SD-JWT of a chain.
pub(crate) struct Segment<'a> {
    /// With its disclosures and its last `~`.
    pub text: &'a str,
    pub jwt: Jwt,
    pub hasher: &'static dyn SdHasher,
    /// With what is disclosed in the place of its digests.
    pub claims: Value,
    /// How the signed payload writes each disclosed element of `delegate_payload`.
    signed_as: Vec<Value>,
    /// A constraint, or a requirement of one, is in it only as a digest.
    pub withholds_constraint: bool,
}

fn is_withheld(element: &Value, disclosed: &HashSet<&str>) -> bool {
    element["..."]
        .as_str()
        .is_some_and(|digest| !disclosed.contains(digest))
}

/// `name` is that of the member whose value this is.
fn withholds_constraint(name: &str, value: &Value, disclosed: &HashSet<&str>) -> bool {
    match value {
        Value::Object(members) => members
            .iter()
            .any(|(name, it)| withholds_constraint(name, it, disclosed)),
        Value::Array(items) => items.iter().any(|it| {
            ["constraints", "items"].contains(&name) && is_withheld(it, disclosed)
                || withholds_constraint("", it, disclosed)
        }),
        _ => false,
    }
}

impl<'a> Segment<'a> {
    fn read(text: &'a str) -> Result<Self, Finding> {
        let mut parts = text.split_terminator('~');
        let (jwt, mut signed) = Jwt::read(WHAT, parts.next().unwrap_or_default())?;
        let named = signed.get("_sd_alg").map_or(Some("sha-256"), Value::as_str);
        let hasher = HASHERS.into_iter().find(|it| Some(it.alg_name()) == named);
        let hasher = hasher
            .ok_or_else(|| malformed(WHAT, "its _sd_alg must be sha-256, sha-384 or sha-512"))?;
        let disclosures: Result<Vec<_>, _> =
            parts.map(|it| Disclosure::parse(it, hasher)).collect();
        // The library's own words may quote a term.
        let disclosures = disclosures
            .map_err(|_| malformed(WHAT, "a disclosure is not a salted JSON array in base64url"))?;

        // AP2's SDK takes a bare digest there too.
        let elements = signed
            .get_mut("delegate_payload")
            .and_then(Value::as_array_mut);
        for bare in elements.into_iter().flatten().filter(|it| it.is_string()) {
            *bare = json!({"...": bare});
        }
        let cause = "its disclosures do not fit the digests that were signed: one is altered, foreign or repeated";
        let claims = resolve_claims(&signed, &disclosures).map_err(|_| malformed(WHAT, cause))?;
        let disclosed = HashSet::from_iter(disclosures.iter().map(|it| it.digest.as_str()));
        let mut values = (disclosures.iter()).map(|it| {
            (
                it.claim_name.as_deref().unwrap_or_default(),
                &it.claim_value,
            )
        });
        let elements = signed["delegate_payload"].as_array().into_iter().flatten();
        Ok(Self {
            signed_as: elements
                .filter(|it| !is_withheld(it, &disclosed))
                .cloned()
                .collect(),
            withholds_constraint: withholds_constraint("", &signed, &disclosed)
                || values.any(|(name, value)| withholds_constraint(name, value, &disclosed)),
            text,
            jwt,
            hasher,
            claims,
        })
    }

    pub fn hash(&self, text: &str) -> String {
        self.hasher.hash_b64(text.as_bytes())
    }

    /// The two texts by whose hash AP2 names it: its specification's, and its SDK's.
    pub fn forms(&self) -> [&str; 2] {
        [self.text, self.jwt.0.as_str()]
    }

    /// Whether it only certifies the key that signs the next segment.
    pub fn is_credential(&self) -> bool {
        let claims = &self.claims;
        let names_mandate = claims["vct"]
            .as_str()
            .is_some_and(|it| it.starts_with("mandate."));
        claims
            .get("delegate_payload")
            .or(claims.get("constraints"))
            .is_none()
            && !names_mandate
    }

    /// Its one disclosed mandate of this type, and what tells that from others under one signature.
    pub fn mandate(&self, vct: &str) -> Result<(&Value, Option<&Value>), Finding> {
        let all = self.claims["delegate_payload"].as_array();
        let all = all.map_or(std::slice::from_ref(&self.claims), Vec::as_slice);
        let mut found = all.iter().enumerate().filter(|(_, it)| it["vct"] == vct);
        match (found.next(), found.next()) {
            (Some((at, mandate)), None) => Ok((mandate, self.signed_as.get(at))),
            _ => Err(malformed(
                WHAT,
                format!("a segment must disclose exactly one mandate whose vct is {vct}"),
            )),
        }
    }

    /// Checks all that ties a hop to the segment before it, but its signature.
    pub fn check_link(&self, before: &Segment<'_>, is_final: bool) -> Result<(), Finding> {
        let broken = |cause: &str| {
            refuse(
                "MANDATE_LINK_BROKEN",
                format!("The chain of the mandate is broken: {cause}."),
            )
        };
        let claims = &self.claims;
        let typ = if is_final {
            "kb+sd-jwt"
        } else {
            "kb+sd-jwt+kb"
        };
        let spelt = self
            .jwt
            .0
            .typ()
            .map(|it| it.replacen("kb-sd-jwt", "kb+sd-jwt", 1));
        if spelt.as_deref() != Some(typ) {
            return broken(&format!("a hop's typ must be {typ}"));
        }
        if let Some(name) = ["iat", "aud", "nonce"]
            .into_iter()
            .find(|it| claims[it].is_null())
        {
            return broken(&format!("a hop has no {name}"));
        }
        let [whole, bare] = before.forms();
        match (claims.get("sd_hash"), claims.get("issuer_jwt_hash")) {
            (Some(stated), None) if *stated == before.hash(whole) => Ok(()),
            (Some(_), None) => broken("a hop's sd_hash is not that of the segment before it"),
            // Whoever held the token could otherwise take disclosures out of what the agent presented.
            (None, _) if is_final => broken("the closing hop has no sd_hash"),
            (None, Some(stated)) if *stated == before.hash(bare) => Ok(()),
            (None, Some(_)) => broken("a hop's issuer_jwt_hash is not that of the JWT before it"),
            _ => broken("a hop needs exactly one of sd_hash and issuer_jwt_hash"),
        }
    }
}

/// The key under which the next segment is signed.
pub(crate) fn confirmation_key(holder: &Value) -> Result<PublicKey, Finding> {
    PublicKey::from_jwk(&holder["cnf"]["jwk"])
        .map_err(|cause| malformed(WHAT, format!("its cnf.jwk: {cause}")))
}

/// From the root on. There is at least one.
pub(crate) fn segments(token: &str) -> Result<Vec<Segment<'_>>, Finding> {
    if !token.ends_with('~') {
        return Err(malformed(WHAT, "it must be an SD-JWT, which ends with ~"));
    }
    if token.matches("~~").count() >= SEGMENTS {
        return Err(malformed(
            WHAT,
            format!("a chain has at most {SEGMENTS} segments"),
        ));
    }
    let whole = |part| {
        Segment::read(if str::ends_with(part, "~~") {
            &part[..part.len() - 1]
        } else {
            part
        })
    };
    token.split_inclusive("~~").map(whole).collect()
}

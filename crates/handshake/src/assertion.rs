//! Governance assertions and capability proofs (clauses 4.4 and 4.8): one signer's word about a party.
//!
//! ```text
//! header   {"alg", "kid", "typ": "counterfoil-assertion+jwt"}
//! payload  {"sub": "<DID>", "iat", "exp", "level"?, "capabilities"?}
//! ```
//!
//! It is checked who vouches and until when, and not how they came to know.

use counterfoil_governance::{Level, Policy, Review};
use counterfoil_session::{Keyring, RuleContext, Side, SignatureCheck, SignedBy};
use counterfoil_statement::{
    Audience, Conditions, Did, Error, Finding, Jws, KeyId, Signer, json, limits,
};
use serde::{Deserialize, Deserializer, Serialize};

use crate::name::Name;

const TYP: &str = "counterfoil-assertion+jwt";

const NO_JWS: &str =
    "an assertion is a compact JWS with a kid and the typ counterfoil-assertion+jwt";
const NO_CLAIMS: &str = "an assertion has a DID as sub and whole seconds as iat and exp; its level is basic, intermediate or advanced";

/// A yearly audit's word lasts until the next.
const LIFETIME_DAYS: i64 = 366;

/// The payload of an assertion. Times are in seconds.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Vouched {
    pub sub: Did,
    #[serde(deserialize_with = "whole_seconds")]
    pub iat: i64,
    #[serde(deserialize_with = "whole_seconds")]
    pub exp: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub level: Option<Level>,
    /// Those that the signer has seen the subject apply.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub capabilities: Vec<String>,
}

fn whole_seconds<'de, D: Deserializer<'de>>(input: D) -> Result<i64, D::Error> {
    f64::deserialize(input).map(|seconds| seconds as i64)
}

impl Vouched {
    pub fn sign(&self, signer: &Signer) -> String {
        signer.jws(Some(TYP), &json::canonical(self))
    }
}

/// Well formed. Its signature may not have been checked.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Assertion {
    jws: Jws,
    kid: KeyId,
    pub(crate) vouched: Vouched,
    conditions: Conditions,
    /// If it is malformed, it names nobody.
    audience: Option<Audience>,
}

impl TryFrom<String> for Assertion {
    type Error = &'static str;

    /// The causes are not passed on, since they may quote the text.
    fn try_from(text: String) -> Result<Self, &'static str> {
        let jws = Jws::parse(&text).map_err(|_| NO_JWS)?;
        let (kid, payload) = jws.claims(TYP).map_err(|_| NO_JWS)?;
        Ok(Self {
            vouched: json::view(&payload).map_err(|_| NO_CLAIMS)?,
            conditions: Conditions::new(&jws, &kid, &payload),
            audience: json::view(&payload["aud"]).unwrap_or(Some(Audience::Many(Vec::new()))),
            jws,
            kid,
        })
    }
}

impl Assertion {
    /// Version 1 of the rules read fewer forms of a JWS, and no fraction of a second.
    pub(crate) fn malformed_under(&self, rules: u32) -> Option<&'static str> {
        (rules < 2).then_some(())?;
        match Jws::parse_under(self.jws.as_str(), rules).and_then(|jws| jws.claims(TYP)) {
            Ok((_, claims)) if claims["iat"].is_i64() && claims["exp"].is_i64() => None,
            Ok(_) => Some(NO_CLAIMS),
            Err(_) => Some(NO_JWS),
        }
    }

    pub(crate) fn issuer(&self) -> &Did {
        self.kid.did()
    }

    pub(crate) fn check_signature(&self, keys: &mut Keyring<'_>) -> SignatureCheck {
        let key = keys.key(&self.kid)?;
        let forged = |_| Finding::new("INVALID_SIGNATURE", "Its signature does not verify.");
        self.jws.verify(&key).map_err(forged)?;
        let kid = self.kid.clone();
        Ok(SignedBy { kid, key })
    }

    /// Judged by arrival, since whoever reuses an old assertion also chooses the statement's time.
    fn fault(
        &self,
        ctx: &RuleContext<'_>,
        attesters: &[Did],
        signature: &SignatureCheck,
    ) -> Option<(&'static str, String)> {
        let (world, parties) = (ctx.world, &ctx.session.parties);
        let Vouched { sub, iat, exp, .. } = &self.vouched;
        let (now, issuer, config) = (ctx.arrived.time_ms / 1000, self.issuer(), world.config());
        let trusted = *issuer == config.operator
            || attesters.contains(issuer)
            || (attesters.is_empty() && Side::of(parties, issuer).is_some());
        let changed_ms = || world.standing(sub).and_then(|agent| agent.changed_ms);
        let is_for_here = |aud: &Audience| {
            let is_named = |party: &Did| aud.names().iter().any(|name| name == party.as_str());
            config.check_audience(aud).is_ok() || parties.parties().any(is_named)
        };
        let invalid = |cause: &str| ("ASSERTION_INVALID", cause.to_owned());
        Some(match signature {
            Err(failure) => invalid(&failure.finding.detail),
            _ if Side::of(parties, sub).is_none() => invalid("It is about neither party."),
            _ if *iat > now + limits::CLOCK_SKEW_SECONDS => invalid("It is dated in the future."),
            _ if exp.saturating_sub(*iat) > LIFETIME_DAYS * 86_400 => {
                invalid(&format!("It may last at most {LIFETIME_DAYS} days."))
            }
            _ if *exp <= now => ("ASSERTION_EXPIRED", "It has expired.".into()),
            _ if ctx.envelope.rules >= 2
                && let Err(cause) = self.conditions.check(ctx.arrived.time_ms) =>
            {
                match cause {
                    Error::Early { .. } => invalid("It is not valid yet."),
                    _ => invalid("Its nbf is no time, its iss is not its signer, or it is nested."),
                }
            }
            _ if ctx.envelope.rules >= 2 && !self.audience.as_ref().is_none_or(is_for_here) => {
                invalid("Its aud names neither this ledger nor a party.")
            }
            _ if changed_ms().is_some_and(|changed_ms| *iat < changed_ms / 1000) => (
                "ASSERTION_REVOKED",
                "It was made before the last change to its subject's keys or standing.".into(),
            ),
            _ if !trusted => (
                "ASSERTION_UNTRUSTED",
                "The policy does not take its signer's word.".into(),
            ),
            _ => return None,
        })
    }
}

/// The highest level that `assertions` give `party`.
pub(crate) fn level<'a>(
    assertions: impl IntoIterator<Item = &'a Assertion>,
    party: &Did,
) -> Option<Level> {
    let about = assertions
        .into_iter()
        .filter(|one| one.vouched.sub == *party);
    about.filter_map(|one| one.vouched.level).max()
}

/// Every assertion must hold, and together they must show what the policy asks of each party.
pub(crate) fn check<'a>(
    ctx: &RuleContext<'_>,
    assertions: &[Assertion],
    classification: &Name,
    agreed: impl Iterator<Item = &'a Name> + Clone,
    review: &mut Review,
) {
    let policy = Policy::of(ctx.world);
    let mut sound = Vec::new();
    for (number, (assertion, signature)) in (1..).zip(assertions.iter().zip(&ctx.signatures.others))
    {
        match assertion.fault(ctx, &policy.attesters, signature) {
            Some((code, cause)) => {
                review.breach(code, format!("Assertion {number} does not hold. {cause}"))
            }
            None => sound.push(assertion),
        }
    }
    let needed = policy.level_for(&[classification.as_str()]);
    for (side, party) in Side::BOTH.into_iter().zip(ctx.session.parties.parties()) {
        if let Some(needed) = needed
            && level(sound.iter().copied(), party) < Some(needed)
        {
            let detail = format!(
                "This data needs the {needed} governance level, and no assertion gives the {side} that."
            );
            review.breach("GOVERNANCE_LEVEL_TOO_LOW", detail);
        }
        // A party's own word is a declaration, which its hello or answer already was.
        let proofs =
            (sound.iter()).filter(|one| one.vouched.sub == *party && one.issuer() != party);
        let proven = proofs.flat_map(|one| &one.vouched.capabilities);
        let unproven = (agreed.clone().map(Name::as_str))
            .filter(|name| policy.needs_proof(name) && !proven.clone().any(|shown| shown == name))
            .count();
        if unproven > 0 {
            let detail = format!(
                "Nobody else vouches for {unproven} of the {side}'s capabilities that the policy wants proved."
            );
            review.breach("CAPABILITY_UNPROVEN", detail);
        }
    }
}

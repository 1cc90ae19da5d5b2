//! New keys for the operator and for the log. Each change is signed by the old key and the new.

use counterfoil_session::{Interruption, LedgerConfig, Moment};
use counterfoil_statement::{
    Audience, Conditions, Did, Finding, Jws, PublicKey, Signer, json::view,
};
use counterfoil_tlog::{LogKeys, Rotation};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

const PROOF_TYP: &str = "counterfoil-operator+jwt";

/// The operator hands its office to another key.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RotateOperator {
    /// A did:key.
    pub operator: Did,
    /// A JWS by the new key, so that a typing error cannot leave the ledger without an operator.
    /// Its `typ` is `counterfoil-operator+jwt`, `aud` the origin and `replaces` the old DID.
    pub proof: String,
}

/// The ledger states that its checkpoints have a new key.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RotateLogKey {
    /// A signed note, by the old key and by the new.
    pub announcement: String,
}

/// The ledger states that its log has ended, and goes on from here under a new origin and key.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Succession {
    /// A signed note, by the old log's key and by the new.
    pub announcement: String,
    /// A size that the old log is known to have reached. Its entries from this one's index on are lost.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reached: Option<u64>,
}

fn unrotatable(cause: impl std::fmt::Display) -> Finding {
    let detail = format!("The key cannot be rotated: {cause}.");
    Finding::new("INVALID_ROTATION", detail)
}

impl RotateOperator {
    pub fn new(origin: &str, old: &Did, new: &Signer) -> Self {
        let claims = json!({"aud": origin, "replaces": old});
        Self {
            operator: new.did().clone(),
            proof: new.jws(Some(PROOF_TYP), claims.to_string().as_bytes()),
        }
    }

    pub fn check(&self, config: &LedgerConfig, time_ms: i64) -> Result<(), Finding> {
        let key = PublicKey::from_did_under(&self.operator, config.rules);
        let key = key.filter(|_| !config.is_own(&self.operator));
        let key = key.ok_or_else(|| unrotatable("the operator must be a new did:key"))?;
        let proof = Jws::parse_under(&self.proof, config.rules).map_err(unrotatable)?;
        let verified = key.and_then(|key| proof.verify(&key));
        verified.map_err(unrotatable)?;
        let (kid, claims) = proof.claims(PROOF_TYP).map_err(unrotatable)?;
        let aud = view::<Audience>(&claims["aud"]).ok();
        let aud = aud.filter(|it| config.rules >= 2 || matches!(it, Audience::One(_)));
        if aud.is_none_or(|it| config.check_audience(&it).is_err())
            || claims["replaces"] != config.operator.as_str()
        {
            return Err(unrotatable("its proof is for another ledger or operator"));
        }
        if config.rules >= 2 {
            let conditions = Conditions::new(&proof, &kid, &claims);
            conditions.check(time_ms).map_err(unrotatable)?;
        }
        Ok(())
    }
}

/// `note` announces a [`Succession`] if it `ends_log`, and otherwise a [`RotateLogKey`].
pub fn check_hand_over(
    config: &LedgerConfig,
    note: &String,
    ends_log: bool,
) -> Result<(), Finding> {
    let current = config.log_key.parse().map_err(unrotatable)?;
    let keys = LogKeys::follow(&current, config.log_rotations.iter().chain([note]));
    let keys = keys.map_err(unrotatable)?;
    if *keys.current() == current {
        return Err(unrotatable("it does not start from the key in force"));
    }
    if (keys.current().origin() != config.origin) != ends_log {
        return Err(unrotatable(
            "a succession changes the origin, and nothing else does",
        ));
    }
    Ok(())
}

pub fn hand_over_log(
    config: &mut LedgerConfig,
    announcement: &str,
    at: Moment,
) -> Result<(), String> {
    let rotation = announcement.parse::<Rotation>();
    let rotation = rotation.map_err(|cause| cause.to_string())?;
    if rotation.is_succession() {
        config.interruptions.push(Interruption {
            ended: at,
            from_ms: None,
        });
    }
    config.follow_origin(&rotation);
    config.log_key = rotation.new.to_string();
    config.log_rotations.push(announcement.into());
    Ok(())
}

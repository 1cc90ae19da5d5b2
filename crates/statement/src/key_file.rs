//! A private key as tools write it to a file: PEM (PKCS#8, or SEC1 for P-256), a JWK or a JWK Set.
//!
//! No error quotes the file, since it is a secret.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use counterfoil_crypto::{P256Secret, ed25519_seed};
use rustls_pki_types::{PrivateKeyDer, pem::PemObject};
use serde_json::Value;

use crate::{Error, Signer, key::unusable, method::base64};

const OTHER_KIND: &str = "it is of another kind, such as RSA, X25519, secp256k1 or P-384, and only Ed25519 and P-256 keys sign here";

impl Signer {
    /// Reads a key file's text. The key signs as the DID URL in its `kid`, or else as its own did:key.
    pub fn from_text(text: &str) -> Result<Self, Error> {
        let text = text.trim_start_matches('\u{feff}').trim();
        if text.starts_with('{') {
            let json = serde_json::from_str(text);
            let json = json.map_err(|cause| Error::Key(format!("it is not JSON: {cause}")))?;
            return Self::from_jwk(&tidied(only_key(json)?));
        }
        let keys: Result<Vec<_>, _> = PrivateKeyDer::pem_slice_iter(text.as_bytes()).collect();
        match keys.as_deref() {
            Ok([key]) => from_der(key.secret_der()),
            Ok([_, _, ..]) => Err(unusable("it holds several private keys: keep one")),
            _ => Err(unusable(why_no_key(text))),
        }
    }
}

fn from_der(der: &[u8]) -> Result<Signer, Error> {
    let p256 = P256Secret::from_der(der).map(Signer::from_p256);
    let signer = p256.or_else(|| ed25519_seed(der).map(Signer::from_seed));
    signer.ok_or_else(|| Error::Key(format!("it is damaged, or {OTHER_KIND}")))
}

fn why_no_key(text: &str) -> &'static str {
    let has = |words| text.contains(words);
    if has("BEGIN ENCRYPTED") || has("4,ENCRYPTED") {
        "it is encrypted: `openssl pkey -in FILE` prints it decrypted"
    } else if has("BEGIN OPENSSH") {
        "it is in OpenSSH's own format: convert it to PKCS#8, or make a key with `counterfoil keygen`"
    } else if has("PRIVATE KEY-----") {
        "its PEM is damaged or cut short"
    } else if has("PUBLIC KEY") || has("BEGIN CERTIFICATE") || text.starts_with("ssh-") {
        "it is a public key or a certificate: give the private key"
    } else {
        "it is neither a JWK nor PEM"
    }
}

/// A JWK, or the one private key of a JWK Set.
fn only_key(mut json: Value) -> Result<Value, Error> {
    let Some(keys) = json.get_mut("keys").and_then(Value::as_array_mut) else {
        return Ok(json);
    };
    keys.retain(|key| key.get("d").is_some());
    match &mut keys[..] {
        [key] => Ok(key.take()),
        [] => Err(unusable("the JWK Set holds no private key")),
        _ => Err(unusable("the JWK Set holds several private keys: keep one")),
    }
}

/// Some libraries pad their base64, drop a number's leading zeros, or write NaCl's 64-byte secret.
/// Whether the halves of the key belong together is checked afterwards.
fn tidied(mut jwk: Value) -> Value {
    for name in ["x", "y", "d"] {
        let Some(mut bytes) = jwk[name].as_str().and_then(base64) else {
            continue;
        };
        match (jwk["kty"].as_str(), bytes.len()) {
            (Some("OKP"), 64) if name == "d" => bytes.truncate(32),
            (Some("EC"), 33) if bytes[0] == 0 => drop(bytes.remove(0)),
            (Some("EC"), length @ 1..=32) => bytes = [vec![0; 32 - length], bytes].concat(),
            _ => {}
        }
        jwk[name] = BASE64_URL_SAFE_NO_PAD.encode(bytes).into();
    }
    jwk
}

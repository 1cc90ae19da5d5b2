//! A log's key for verifiers that read no vkeys: PEM (<https://www.rfc-editor.org/rfc/rfc8410>)
//! and a COSE Key Set (<https://www.rfc-editor.org/rfc/rfc9052#section-7>). Neither names the origin.

use base64::{Engine, engine::general_purpose::STANDARD};
use coset::{CborSerializable, CoseKeyBuilder, CoseKeySet, iana};

use crate::{Error, LogKey};

/// All of an Ed25519 `SubjectPublicKeyInfo` but the key.
const SPKI_PREFIX: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";

impl LogKey {
    pub fn to_pem(&self) -> String {
        let info = STANDARD.encode([SPKI_PREFIX, &self.public_key()].concat());
        format!("-----BEGIN PUBLIC KEY-----\n{info}\n-----END PUBLIC KEY-----\n")
    }

    /// Its key id is the one in this key's COSE receipts.
    pub fn to_cose_key_set(&self) -> Result<Vec<u8>, Error> {
        use iana::OkpKeyParameter::{Crv, X};
        let key = CoseKeyBuilder::new_okp_key()
            .key_id(self.id.to_vec())
            .algorithm(iana::Algorithm::EdDSA)
            .param(Crv as i64, (iana::EllipticCurve::Ed25519 as i64).into())
            .param(X as i64, self.public_key()[..].into());
        let set = CoseKeySet(vec![key.build()]).to_vec();
        set.map_err(|why| Error::malformed("COSE key", why))
    }
}

//! DID documents for A2CN's own verifier. It resolves only did:web, and reads only JWKs under
//! absolute ids, so it can use neither a did:key nor every document that the ledger can.

use counterfoil_session::{Disclosed, Rules, StreamState};
use counterfoil_statement::{DidDocument, Jws, KeyId, PublicKey, Signer};
use itertools::Itertools;
use serde_json::Value;

use crate::{
    evidence::format::acts, negotiation::Negotiation, own_evidence::seal, signing::ActKind,
};

/// Each signature in a TransactionRecord or a SessionEvidenceRecord, after the method that it names.
fn signatures(record: &Value) -> impl Iterator<Item = (&Value, &Value)> {
    let of_final = |(member, kind): (&str, ActKind)| {
        let act = &record[member];
        let parties = ["initiator", "responder"].map(|side| &record["parties"][side]);
        let sender = parties
            .into_iter()
            .find(|it| it["did"] == act["sender_did"])?;
        Some((
            &sender["verification_method"],
            &act[kind.signature_member()],
        ))
    };
    let finals = [
        ("final_offer", ActKind::Offer),
        ("final_acceptance", ActKind::Acceptance),
    ];
    let seal = (
        &record["producer"]["verification_method"],
        &record["producer_signature"],
    );
    (acts(record).iter())
        .map(|entry| (&entry["sender_verification_method"], &entry["signature"]))
        .chain(finals.into_iter().filter_map(of_final))
        .chain([seal])
}

/// A document for each signer of the two records of a session that has ended, with the keys that signed
/// them. `logged` gives every key that an id has stood for, since a host can give an old id to a new key.
pub fn did_documents(
    state: &dyn StreamState,
    entries: &[Disclosed<'_>],
    producer: &Signer,
    logged: impl Fn(&KeyId) -> Vec<PublicKey>,
) -> Option<Vec<Value>> {
    let ((deal, session), (_, evidence)) =
        (Negotiation::of(state)?, seal(state, entries, producer)?);
    let records = Vec::from_iter(deal.record(session).into_iter().chain([evidence]));
    let signer = |(method, jws): (&Value, &Value)| {
        let kid: KeyId = method.as_str()?.parse().ok()?;
        let jws = Jws::parse(jws.as_str()?).ok()?;
        let spelled = PublicKey::from_did(kid.did()).into_iter().flatten();
        let key = spelled
            .chain(logged(&kid))
            .find(|key| jws.verify(key).is_ok())?;
        Some((kid, key))
    };
    let methods = records.iter().flat_map(signatures).filter_map(signer);
    let methods = Vec::from_iter(methods.unique_by(|(kid, _)| kid.clone()));
    let document = |did| {
        let own = methods.iter().filter(|(kid, _)| kid.did() == did);
        DidDocument::write(did, &Vec::from_iter(own.cloned()))
    };
    let signers = methods.iter().map(|(kid, _)| kid.did()).unique();
    Some(signers.map(document).collect())
}

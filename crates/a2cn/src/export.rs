//! A2CN's own compliance export of a session (section 10.5), which holds its audit log (10.2):
//! <https://github.com/A2CN-protocol/A2CN/blob/938297fd31eea6e38d1eb17e8220bfe394de1205/spec/a2cn-spec-v0.2.0.md>.
//!
//! Without terms there are no messages, so it has what the rulings say, and null for the rest.

use counterfoil_session::{Disclosed, Exported, Rules, Side, time::format_ms};
use counterfoil_statement::{Digest, Effect, Protocol, Streamed};
use serde_json::{Value, json};

use crate::{
    audit::{log_of_messages, log_of_rulings, receipt_id},
    negotiation::Negotiation,
};

pub(crate) fn document<'a>(exported: &Exported<'a>) -> Streamed<'a> {
    // What stands: no second copy, and no assertion that its author's own word has replaced.
    let rulings = exported.entries.iter().map(|logged| &logged.entry.ruling);
    let replaced = Vec::from_iter(
        rulings
            .filter(|it| it.effect == Effect::Replaces)
            .filter_map(|it| it.refers),
    );
    let stands = |it: &&Disclosed<'_>| {
        it.is_new()
            && it.entry.ruling.protocol == Protocol::A2cn
            && !replaced.contains(&it.entry.index)
    };
    let standing: Vec<&Disclosed<'_>> = exported.entries.iter().filter(stands).collect();
    let of_kind = |kind: &'static str| {
        standing
            .iter()
            .copied()
            .filter(move |it| it.entry.ruling.kind == kind)
    };

    let (log, record) = match exported.session {
        Some(session) => {
            let record = Negotiation::of(session).and_then(|(deal, session)| deal.record(session));
            (
                log_of_messages(session, exported.entries, |it| it.message()),
                record,
            )
        }
        None => (Some(log_of_rulings(exported, &standing)), None),
    };
    let mandate = |(side, kind): (Side, &'static str)| {
        let opening = of_kind(kind)
            .next_back()
            .map(|it| it.message())
            .unwrap_or_default();
        let mandate = &opening[format!("{side}_mandate")];
        let limits = Some(&mandate["credential"]["credentialSubject"]).filter(|it| it.is_object());
        let limits = limits.unwrap_or(mandate);
        json!({
            "party": side,
            "mandate_id": mandate["mandate_id"].as_str(),
            "mandate_hash": mandate.is_object().then(|| Digest::of_json(mandate)),
            "requires_human_approval_above": limits["requires_human_approval_above"].as_number(),
            "currency": limits["max_commitment_currency"].as_str(),
        })
    };
    let receipts = Streamed::list(
        of_kind("ApprovalReceipt").filter(|it| it.source.is_some()),
        |it| {
            let receipt = it.message();
            Some(json!({"approval_receipt_id": receipt_id(&receipt), "artifact": receipt}))
        },
    );
    let messages = Streamed::list(standing.clone(), |it| {
        Some(it.message().into_owned()).filter(|it| it["message_type"].is_string())
    });
    let document = json!({
        "export_type": "a2cn_compliance_export",
        "export_version": "0.1",
        "generated_at": format_ms(exported.export.time_ms),
        "regulatory_context": {
            "framework": "EU AI Act",
            "mapping": "Article 14 human oversight",
            "high_risk_classification": "deployers-assessment-required",
            "legal_assessment_reference": null,
        },
        "session_id": exported.parties.id,

        "mandate_references": ([(Side::Initiator, "session_init"), (Side::Responder, "session_ack")].map(mandate)),
    });
    Streamed::from(document)
        .with("message_history", messages)
        .with("approval_receipts", receipts)
        .with("audit_log", log.unwrap_or(Value::Null.into()))
        .with("transaction_record", Value::from(record))
}

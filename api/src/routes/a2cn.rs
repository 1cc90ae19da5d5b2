//! A2CN's own documents of a session, for whoever may read it.

use actix_web::{
    HttpResponse,
    web::{Data, Path},
};
use counterfoil_custody::SessionFile;
use counterfoil_evidence::read_stream;
use counterfoil_session::Disclosed;
use counterfoil_statement::{KeyId, SessionKey, Streamed};
use serde_json::Value;

use crate::{caller::Caller, download, problem::Failure, service::Service, snapshot::Snapshot};

async fn document(
    service: &Service,
    caller: Caller,
    key: &str,
    name: &'static str,
    make: impl for<'a> FnOnce(&'a SessionFile, &'a [Disclosed<'a>]) -> Option<Streamed<'a>>
    + Send
    + 'static,
) -> Result<HttpResponse, Failure> {
    let (key, session) = caller.session(key)?;
    let (permit, turn) = (
        service.bundles.take(&caller.holder()?)?,
        service.turns.of(caller.holder()?),
    );
    let log = Snapshot::in_turn(&caller.view, &turn, Some(caller.reader()?));
    let json = download::stream(permit, Some(turn), move |out| {
        let written = read_stream(&log, key, |entries| {
            make(&session, entries).map(|it| it.write(out))
        })?;
        Ok(written.ok_or_else(|| {
            let detail = format!(
                "the {} session is {}, and has no {name}",
                session.protocol(),
                session.state()
            );
            Failure::missing("NO_RECORD", detail)
        })??)
    });
    Ok(HttpResponse::Ok()
        .content_type("application/json")
        .streaming(json.await?))
}

/// The audit log of an A2CN session.
#[utoipa::path(get, path = "/v1/sessions/{key}/audit-log", params(("key" = SessionKey, Path)), security(("token" = [])),
    responses((status = 200, body = Object)))]
pub(super) async fn audit_log(
    service: Data<Service>,
    caller: Caller,
    key: Path<String>,
) -> Result<HttpResponse, Failure> {
    document(&service, caller, &key, "audit log", |session, entries| {
        counterfoil_a2cn::audit_log(session, entries)
    })
    .await
}

/// The SessionEvidenceRecord of an A2CN session that has ended, sealed by the ledger.
#[utoipa::path(get, path = "/v1/sessions/{key}/evidence-record", params(("key" = SessionKey, Path)), security(("token" = [])),
    responses((status = 200, body = Object)))]
pub(super) async fn evidence_record(
    service: Data<Service>,
    caller: Caller,
    key: Path<String>,
) -> Result<HttpResponse, Failure> {
    let signer = service.ledger.signer().clone();
    document(
        &service,
        caller,
        &key,
        "evidence record",
        move |session, entries| counterfoil_a2cn::evidence_record(session, entries, &signer),
    )
    .await
}

/// A DID document for each signer of an A2CN session's two records, as `a2cn-verify` reads them.
#[utoipa::path(get, path = "/v1/sessions/{key}/did-documents", params(("key" = SessionKey, Path)), security(("token" = [])),
    responses((status = 200, body = Vec<Object>)))]
pub(super) async fn did_documents(
    service: Data<Service>,
    caller: Caller,
    key: Path<String>,
) -> Result<HttpResponse, Failure> {
    let signer = service.ledger.signer().clone();
    let (_, session) = caller.session(&key)?;
    let agents = caller.view.consult(|world| {
        Vec::from_iter(session.parties.parties().filter_map(|did| world.agent(did)))
    })?;
    let logged = move |kid: &KeyId| {
        let methods = agents.iter().flat_map(|agent| agent.methods());
        Vec::from_iter(methods.filter(|(id, _)| *id == kid).map(|(_, key)| key))
    };
    document(
        &service,
        caller,
        &key,
        "A2CN record",
        move |session, entries| {
            counterfoil_a2cn::did_documents(session, entries, &signer, logged)
                .map(|it| Value::from(it).into())
        },
    )
    .await
}

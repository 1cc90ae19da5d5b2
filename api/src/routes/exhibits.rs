//! The files of a dispute's exhibits. A statement commits to each before it can be uploaded.

use actix_web::{
    HttpResponse,
    http::{
        StatusCode,
        header::{self, Charset, ContentDisposition, DispositionParam, ExtendedValue},
    },
    web::{self, Data, Json, Path},
};
use counterfoil_custody::{
    EXHIBIT_BYTES, Exhibit, ExhibitHeld, FileHash, Scope, Sessions, Speaker,
};
use counterfoil_ledger::Declined;
use counterfoil_rules::Observation;
use counterfoil_statement::SessionKey;

use crate::{caller::Caller, problem::Failure, service::Service, transit::Upload};

/// Every commitment to the file, of which there is at least one.
fn commitments(
    caller: &Caller,
    (key, hash): &(String, String),
) -> Result<(SessionKey, Vec<Exhibit>), Failure> {
    let (key, session) = caller.session_within(key, Scope::Full)?;
    let hash: FileHash = hash.parse().map_err(Failure::bad_request)?;
    let same = session.exhibits().iter().filter(|it| it.sha256 == hash);
    match Vec::from_iter(same.cloned()) {
        none if none.is_empty() => {
            let detail =
                "no exhibit of this session has this hash; deposit an `exhibit` message first";
            Err(Failure::missing("EXHIBIT_NOT_FOUND", detail))
        }
        found => Ok((key, found)),
    }
}

/// An upload writes to the session, and may hand over a file that a party chose only to name. The
/// operator may only put back one that the log already calls held.
fn check_may_upload(caller: &Caller, key: &str, committed: &[Exhibit]) -> Result<(), Failure> {
    let (_, session) = caller.session(key)?;
    let speakers = caller.ask(|world, did| Speaker::all(world, did, &session, caller.now_ms))?;
    let repairs =
        caller.did == caller.view.config().operator && committed.iter().any(|it| it.held.is_some());
    if repairs || speakers.iter().any(|it| !it.lacks_authorisation) {
        return Ok(());
    }
    let detail =
        "only a party, an officer whom it has authorised, or the arbiter may upload an exhibit";
    Err(Failure::not_authorised(detail))
}

/// Stores the file of an exhibit. It is on disk, and the log says so, before the answer.
#[utoipa::path(put, path = "/v1/sessions/{key}/exhibits/{sha256}",
    params(("key" = SessionKey, Path), ("sha256" = FileHash, Path)), security(("token" = [])),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 200, body = Exhibit)))]
pub(super) async fn upload_exhibit(
    caller: Caller,
    service: Data<Service>,
    path: Path<(String, String)>,
    upload: Upload,
) -> Result<Json<Exhibit>, Failure> {
    let (session, committed) = commitments(&caller, &path)?;
    check_may_upload(&caller, &path.0, &committed)?;
    let too_large = || {
        let detail = format!(
            "the ledger keeps no file of more than {} MiB",
            EXHIBIT_BYTES >> 20
        );
        Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "EXHIBIT_TOO_LARGE", detail)
    };
    let file = upload.read(EXHIBIT_BYTES as usize, too_large).await?;
    // A file is as large as a batch, and shares its permits.
    let _permit = service.batches.take(&caller.holder()?)?;
    let exhibits = service.ledger.exhibits();
    let mut exhibit = web::block(move || {
        // Should the session be erased meanwhile, its purge waits for this view, and so finds the file.
        let _view = caller.view;
        let found = (FileHash::of(&file), file.len() as u64);
        let exhibit = committed.into_iter().find(|it| (it.sha256, it.bytes) == found);
        let exhibit = exhibit.ok_or_else(|| {
            let (hash, bytes) = found;
            let detail = format!("the file has {bytes} bytes and the SHA-256 {hash}, which is not what the exhibit states");
            Failure::new(StatusCode::BAD_REQUEST, "EXHIBIT_MISMATCH", detail)
        })?;
        exhibits.keep(session, &file)?;
        Ok::<_, Failure>(exhibit)
    })
    .await??;
    // A crash here leaves a file that the log does not call held, and that nobody was told is.
    let sha256 = exhibit.sha256;
    let held = Observation::ExhibitHeld(ExhibitHeld { session, sha256 });
    let ledger = &service.ledger;
    if let Err(declined) = ledger.state(held).await {
        let open = ledger
            .await_view()
            .await
            .consult(|world| world.check_open(session))?;
        return Err(open.err().map_or(declined, Declined::Rules).into());
    }
    let now = ledger
        .await_view()
        .await
        .consult(|world| world.session(session))?;
    exhibit.held = now.and_then(|it| it.exhibit(sha256)?.held);
    Ok(Json(exhibit))
}

/// The file of an exhibit, always as an attachment.
#[utoipa::path(get, path = "/v1/sessions/{key}/exhibits/{sha256}",
    params(("key" = SessionKey, Path), ("sha256" = FileHash, Path)), security(("token" = [])),
    responses((status = 200, body = String, content_type = "application/octet-stream")))]
pub(super) async fn download_exhibit(
    caller: Caller,
    service: Data<Service>,
    path: Path<(String, String)>,
) -> Result<HttpResponse, Failure> {
    let (session, committed) = commitments(&caller, &path)?;
    let Some(exhibit) = committed.iter().find(|it| it.held.is_some()) else {
        let detail = "the exhibit's hash is in the log, but its file has not been uploaded";
        return Err(Failure::missing("EXHIBIT_NOT_HELD", detail));
    };
    let (exhibits, hash) = (service.ledger.exhibits(), exhibit.sha256);
    let turn = service.turns.of(caller.holder()?);
    let file = turn.run(move || exhibits.read(session, hash)).await??;
    let name = exhibit.file_name();
    let mut disposition =
        ContentDisposition::attachment(name.replace(|letter: char| !letter.is_ascii(), "_"));
    disposition
        .parameters
        .push(DispositionParam::FilenameExt(ExtendedValue {
            charset: Charset::Ext("UTF-8".into()),
            language_tag: None,
            value: name.into_bytes(),
        }));
    Ok(HttpResponse::Ok()
        .content_type("application/octet-stream")
        .insert_header(disposition)
        .insert_header((header::CONTENT_SECURITY_POLICY, "sandbox"))
        .body(file))
}

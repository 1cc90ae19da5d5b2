//! The evidence bundle of a session, for whoever may read that session.

use std::sync::Arc;

use actix_web::{
    HttpResponse,
    http::{StatusCode, header::ContentDisposition},
    web::{self, Data, Path},
};
use counterfoil_custody::Scope;
use counterfoil_evidence::{Anchor, Draft, Logged, Source, WriteError, agents_behind};
use counterfoil_ledger::{Error, View};
use counterfoil_rules::Observation;
use counterfoil_session::LedgerConfig;
use counterfoil_statement::{Did, LedgerSecret, SessionKey, StreamId};
use counterfoil_tlog::prove_multi;
use tokio::sync::Semaphore;

use crate::{
    caller::Caller, exports::logged, problem::Failure, service::Service, witnessing::Round,
};

/// A bundle is built in memory and on all cores, so few are built at once. The rest wait their turn.
static BUILDERS: Semaphore = Semaphore::const_new(2);

/// A cut-off is overtaken only by an entry that brings in a new signer, within milliseconds.
const ATTEMPTS: usize = 3;

struct Streams(Arc<View>);

impl Source for Streams {
    type Error = Error;

    fn config(&self) -> &LedgerConfig {
        self.0.config()
    }

    fn secret(&self) -> &LedgerSecret {
        self.0.secret()
    }

    fn read(&self, stream: StreamId, take: &mut dyn FnMut(Logged)) -> Result<(), Error> {
        for index in self.0.chain(stream, 0)? {
            take(logged(self.0.remains(index)?)?);
        }
        Ok(())
    }
}

impl From<WriteError<Error>> for Failure {
    fn from(error: WriteError<Error>) -> Self {
        match error {
            WriteError::Source(Error::Erased { .. }) => Self::new(
                StatusCode::CONFLICT,
                "BUNDLE_RESTS_ON_ERASED",
                "the session, or an agent whose signature is in it, was erased, so no new bundle could be verified; earlier ones still can",
            ),
            WriteError::Source(error) => error.into(),
            WriteError::Overtaken(_) => Self::overloaded(error),
            WriteError::TooLarge(_) => Self::new(StatusCode::CONFLICT, "BUNDLE_TOO_LARGE", error),
            WriteError::Unsound(_) => Error::Damaged(error.to_string()).into(),
        }
    }
}

pub(super) async fn build<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Failure> {
    let turn = BUILDERS.acquire().await;
    // The turn goes with the work, which goes on even if its caller hangs up.
    Ok(web::block(move || (work(), turn)).await?.0)
}

/// Logs a cut-off, or finds that the last one will do, and gathers the entries up to it.
async fn cut_off(service: &Service, requester: &Did, key: SessionKey) -> Result<Draft, Failure> {
    let mut attempts = 1..;
    loop {
        let requester = requester.clone();
        let streams = Streams(service.ledger.view());
        let agents = build(move || agents_behind(&streams, key)).await??;
        let observed = service.ledger.observe(move |world, _| {
            let cut_off = agents.cut_off(world, key, requester);
            Some(Observation::CutOff(cut_off))
        });
        let recorded = observed.await?;
        let draft = move || Draft::new(&Streams(recorded.view().clone()), key, recorded.index());
        match build(draft).await? {
            Err(WriteError::Overtaken(_)) if attempts.next() < Some(ATTEMPTS) => {}
            draft => return Ok(draft?),
        }
    }
}

pub(super) fn anchor(view: &View, indices: &[u64], round: Round) -> Result<Anchor, Error> {
    let (config, size) = (view.config(), round.head.size);
    let keys = config.log_keys()?;
    let before = keys.rotations().partition_point(|it| it.head.size < size);
    Ok(Anchor {
        proof: prove_multi(view, indices, size)?,
        checkpoint: round.checkpoint,
        rotations: config.log_rotations[..before].to_vec(),
        timestamp: round.stamp.map(|stamp| stamp.response),
    })
}

/// The session's evidence bundle, a zip that verifies offline. Asking for it is itself logged.
#[utoipa::path(post, path = "/v1/sessions/{key}/evidence", params(("key" = SessionKey, Path)), security(("token" = [])),
    responses((status = 200, content_type = "application/zip")))]
pub(super) async fn bundle(
    service: Data<Service>,
    caller: Caller,
    key: Path<String>,
) -> Result<HttpResponse, Failure> {
    let (key, session) = caller.session(&key)?;
    let _permit = service.bundles.take(&caller.holder()?)?;
    let with_files = caller.session_within(&key.to_string(), Scope::Full).is_ok();
    let requester = caller.acts_for(&session.parties)?;
    let mut draft = cut_off(&service, &requester, key).await?;
    let indices = draft.indices();
    let size = indices.last().map_or(0, |last| last + 1);
    let round = service.witnessing.anchor(size).await;
    let (view, signer) = (service.ledger.view(), service.ledger.signer().clone());
    let exhibits = service.ledger.exhibits();
    let zip = build(move || {
        if with_files {
            // A damaged file must not cost a party the rest of its evidence. The report shows the gap.
            let left_out =
                |error: &Error| tracing::error!(%error, "an exhibit is left out of a bundle");
            draft.enclose(|hash| exhibits.read(key, hash).inspect_err(left_out).ok());
        }
        let anchor = anchor(&view, &indices, round).map_err(WriteError::Source)?;
        draft.seal(anchor, &signer).map_err(WriteError::from)
    });
    Ok(HttpResponse::Ok()
        .content_type("application/zip")
        .insert_header(ContentDisposition::attachment(format!(
            "evidence-{key:.12}.zip"
        )))
        .body(zip.await??))
}

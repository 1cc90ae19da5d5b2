//! The evidence bundle of a session, for whoever may read that session.

use std::sync::Arc;

use actix_web::{
    HttpResponse, HttpResponseBuilder,
    http::{StatusCode, header::ContentDisposition},
    web::{Data, Path},
};
use counterfoil_custody::{Reader, Scope};
use counterfoil_evidence::{Anchor, Draft, Ending, Logged, WriteError, agents_behind};
use counterfoil_ledger::{Declined, Error, Recorded, View};
use counterfoil_rules::{CarryOver, Observation, State};
use counterfoil_session::World;
use counterfoil_statement::{Did, EntryIndex, SessionKey, Subject};
use counterfoil_tlog::prove_multi;

use crate::{
    caller::Caller, download, problem::Failure, service::Service, snapshot::Snapshot, turns::Turn,
    witnessing::Round,
};

/// A cut-off is overtaken only by an entry that brings in a new signer, within milliseconds.
const ATTEMPTS: usize = 3;

impl From<WriteError> for Failure {
    fn from(error: WriteError) -> Self {
        match error {
            WriteError::Log(error) => error.into(),
            WriteError::Erased => Self::new(StatusCode::CONFLICT, "BUNDLE_RESTS_ON_ERASED", error),
            WriteError::Withheld => Self::new(StatusCode::FORBIDDEN, "OUT_OF_SCOPE", error),
            WriteError::Overtaken(_) => Self::overloaded(error),
            WriteError::TooLarge(_) => Self::new(StatusCode::CONFLICT, "BUNDLE_TOO_LARGE", error),
            WriteError::Unsound(_) => Error::Damaged(error.to_string()).into(),
        }
    }
}

/// Where evidence ends, and the view to make it from. That is the entry that logs its request, or
/// while the ledger cannot write its last checkpoint, with the `request` that is true of that.
pub(super) async fn ending(
    service: &Service,
    logged: Result<Recorded, Declined>,
    request: impl FnOnce(&dyn World) -> Result<Observation, Failure>,
) -> Result<(Ending, Arc<View>), Failure> {
    let view = service.ledger.await_view().await;
    if let Err(Declined::Stopped) = logged {
        let (size, request) = (view.head().size, view.consult(request)??);
        let last_ms = view.ruling(EntryIndex(size - 1))?.time_ms;
        let time_ms = match service.ledger.role().is_alone() {
            // As its entry would be dated, so that no later entry can seem to have been left out.
            true => last_ms.max(service.ledger.log_time_ms()),
            // Another node may have taken deposits since, which this one must not deny.
            false => last_ms,
        };
        return Ok((Ending::unlogged(size, time_ms, request), view));
    }
    let recorded = logged?;
    let (entry, statement) = view.entry(recorded.index())?;
    let ending = Ending::logged(&Logged::new(entry, statement)).map_err(WriteError::Unsound)?;
    Ok((ending, view))
}

/// The checkpoint for evidence that was made from `view`, and a view that has its tree.
pub(super) async fn round(service: &Service, ending: &Ending, view: &View) -> (Round, Arc<View>) {
    let round = service.witnessing.anchor(ending.last.0 + 1).await;
    // With no cut-off the checkpoint itself says where the evidence ends, so a later one will not do.
    let fits = ending.is_logged() || round.head == view.head();
    (
        if fits {
            round
        } else {
            Round::of(view.checkpoint())
        },
        service.ledger.await_view().await,
    )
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

/// The head of the answer. `stem` starts the name of its file.
pub(super) fn zip_answer(stem: &str, ending: &Ending) -> HttpResponseBuilder {
    let mut answer = HttpResponse::Ok();
    let mark = if ending.is_logged() {
        ""
    } else {
        "-no-fresh-cut-off"
    };
    answer
        .content_type("application/zip")
        .insert_header(ContentDisposition::attachment(format!("{stem}{mark}.zip")));
    match ending.is_logged() {
        true => answer.insert_header(("counterfoil-entry", ending.last.0)),
        false => answer.insert_header(("counterfoil-fresh-cut-off", "none")),
    };
    answer
}

/// An upgrade takes several commits. Until an agent's has come, no bundle can show its standing.
fn check_upgraded(world: &dyn World, did: &Did) -> Result<(), Failure> {
    let (config, stream) = (world.config(), world.stream(Subject::Agent(did)));
    if config.stream_key.is_none()
        || CarryOver::due(config.salt, stream, &State::of(world, stream)).is_none()
    {
        return Ok(());
    }
    let detail = "the ledger stopped writing in the middle of its upgrade from format 1, and can make no bundle of this session until it writes again; an export still works";
    Err(Failure::new(
        StatusCode::SERVICE_UNAVAILABLE,
        "WRITING_STOPPED",
        detail,
    ))
}

/// Logs a cut-off, or finds that the last one will do, and gathers the entries up to it.
async fn draft(
    service: &Service,
    turn: &Arc<Turn>,
    (requester, reader): (&Did, &Reader),
    key: SessionKey,
) -> Result<(Draft, Arc<View>), Failure> {
    let mut attempts = 1..;
    loop {
        let log = Snapshot::in_turn(service.ledger.await_view().await.as_ref(), turn, None);
        let agents = turn.run(move || agents_behind(&log, key)).await??;
        let (named, by) = (agents.clone(), requester.clone());
        let logged = service
            .ledger
            .observe(move |world, _| Some(Observation::CutOff(named.cut_off(world, key, by))));
        let (ending, view) = ending(service, logged.await, |world| {
            let cut_off = agents.cut_off(world, key, requester.clone());
            cut_off
                .agents
                .keys()
                .try_for_each(|did| check_upgraded(world, did))?;
            Ok(Observation::CutOff(cut_off))
        })
        .await?;
        let log = Snapshot::in_turn(&view, turn, Some(reader.clone()));
        match turn.run(move || Draft::new(&log, ending)).await? {
            Err(WriteError::Overtaken(_)) if attempts.next() < Some(ATTEMPTS) => {}
            draft => return Ok((draft?, view)),
        }
    }
}

/// The session's evidence bundle: a zip, sent as it is made, that verifies offline. Asking for it is itself logged.
#[utoipa::path(post, path = "/v1/sessions/{key}/evidence", params(("key" = SessionKey, Path)),
    security(("token" = [])), responses(
    (status = 200, content_type = "application/zip", headers(
        ("Counterfoil-Entry" = u64, description = "The entry of its cut-off"),
        ("Counterfoil-Fresh-Cut-Off" = String, description = "`none` if the ledger could not log one, so that the bundle may be incomplete"),
    )),
))]
pub(super) async fn bundle(
    service: Data<Service>,
    caller: Caller,
    key: Path<String>,
) -> Result<HttpResponse, Failure> {
    let (key, session) = caller.session(&key)?;
    let (permit, turn) = (
        service.bundles.take(&caller.holder()?)?,
        service.turns.of(caller.holder()?),
    );
    let with_files = caller.session_within(&key.to_string(), Scope::Full).is_ok();
    let requester = caller.acts_for(&session.parties)?;
    let (draft, view) = draft(&service, &turn, (&requester, &caller.reader()?), key).await?;
    if !draft.ending().is_logged() {
        tracing::warn!(last = %draft.ending().last, "a bundle is served with no fresh cut-off");
    }
    let (round, tree) = round(&service, draft.ending(), &view).await;
    let mut answer = zip_answer(&download::bundle_stem(key, &session), draft.ending());
    let zip = download::stream(permit, Some(turn), move |out| {
        // A damaged file must not cost a party the rest of its evidence. The report shows the gap.
        let left_out =
            |error: &Error| tracing::error!(%error, "an exhibit is left out of a bundle");
        let exhibits = with_files.then(|| service.ledger.exhibits());
        let exhibit = |hash| {
            exhibits
                .as_ref()?
                .read(key, hash)
                .inspect_err(left_out)
                .ok()
        };
        let anchor = anchor(&tree, &draft.indices(), round)?;
        Ok(draft.write(anchor, exhibit, service.ledger.signer(), out)?)
    });
    Ok(answer.streaming(zip.await?))
}

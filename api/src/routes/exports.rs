//! Compliance exports, and the systems and incidents that agents have declared for them.

use std::{
    io::{self, BufWriter, Write},
    time::Duration,
};

use actix_web::{
    HttpResponse,
    http::header::ContentDisposition,
    web::{self, Bytes, Data, Json, Query},
};
use counterfoil_evidence::Calendar;
use counterfoil_governance::{Export, ExportRequest, System, SystemView, Whose};
use counterfoil_rules::Observation;
use counterfoil_statement::Did;
use serde::Deserialize;
use tokio::{runtime::Handle, sync::mpsc};

use super::evidence::anchor;
use crate::{
    caller::Caller,
    exports::{self, Snapshot, agents},
    problem::Failure,
    service::Service,
    transit::Upload,
};

/// A reader that takes nothing for this long has left, and gives up its turn.
const STALL: Duration = Duration::from_secs(60);

const CHUNK_BYTES: usize = 64 << 10;

const CHUNKS_AHEAD: usize = 16;

/// Whom a request names, if the caller may read their affairs.
fn whose(
    caller: &Caller,
    organisation: Option<String>,
    agent: Option<Did>,
) -> Result<Whose, Failure> {
    let of = match (organisation, agent) {
        (Some(_), Some(_)) => Err("name an organisation or an agent, and not both"),
        (Some(name), None) => Ok(Whose::Organisation(name.trim().into())),
        (None, Some(did)) => Ok(Whose::Agent(did)),
        (None, None) => caller
            .ask(Whose::own)?
            .ok_or("the operator must name an organisation or an agent"),
    };
    let of = of.map_err(Failure::bad_request)?;
    if !caller.ask(|world, did| of.is_open_to(world, did))? {
        let detail = "this is open to an enrolled agent for itself, to an officer or auditor for its organisation, and to the operator";
        return Err(Failure::not_authorised(detail));
    }
    // An empty export under a mistyped name would read as a clean record.
    if !exports::is_known(&caller.view, &of)? {
        let detail = format!(
            "the ledger knows nobody under {:?}; names are compared exactly",
            of.to_string()
        );
        return Err(Failure::not_found(detail));
    }
    Ok(of)
}

/// The body of the answer, for a thread that may block.
struct Body(mpsc::Sender<io::Result<Bytes>>, Handle);

impl Body {
    fn send(&self, item: io::Result<Bytes>) -> io::Result<()> {
        let sent = self.1.block_on(self.0.send_timeout(item, STALL));
        sent.map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

impl Write for &Body {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = &bytes[..bytes.len().min(CHUNK_BYTES)];
        self.send(Ok(Bytes::copy_from_slice(chunk)))
            .map(|()| chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A compliance export: a zip, sent as it is made, that verifies offline. Asking for it is itself logged.
#[utoipa::path(post, path = "/v1/exports", request_body = ExportRequest, security(("token" = [])), responses(
    (status = 200, content_type = "application/zip", headers(
        ("Counterfoil-Entry" = u64, description = "The entry that logs this export"),
        ("Counterfoil-Parts" = u64, description = "The highest number that a member under sessions/ can have"),
    )),
))]
pub(super) async fn export(
    service: Data<Service>,
    caller: Caller,
    upload: Upload,
) -> Result<HttpResponse, Failure> {
    let asked: ExportRequest = upload.json().await?;
    let of = whose(&caller, asked.organisation, asked.agent)?;
    let calendar = Calendar::new(asked.zone.as_deref().unwrap_or("UTC"), caller.now_ms)
        .map_err(Failure::bad_request)?;
    let period = calendar
        .period(asked.from.as_deref(), asked.to.as_deref())
        .map_err(Failure::bad_request)?;
    let turn = service.exports.take(&caller.holder()?)?;
    let request = Export {
        requester: caller.did,
        of,
        from: period.from,
        until: period.until,
        zone: calendar.name,
        terms: asked.terms,
    };
    let observation = Observation::Export(request.clone());
    let recorded = service.ledger.state(observation).await?;
    let entry = recorded.index();
    let entries = recorded.view().uncached();
    let (plan, entries) =
        web::block(move || (exports::plan(&entries, &request, entry), entries)).await?;
    let plan = plan?;
    let round = service.witnessing.anchor(entry.0 + 1).await;
    let size = round.head.size;
    let tree = service.ledger.view().uncached();
    let anchor = anchor(&tree, &[entry.0], round)?;

    let mut answer = HttpResponse::Ok();
    answer
        .content_type("application/zip")
        .insert_header(ContentDisposition::attachment(format!(
            "export-{entry}.zip"
        )))
        .insert_header(("counterfoil-entry", entry.0))
        .insert_header(("counterfoil-parts", plan.session_parts()));
    let (chunks, mut received) = mpsc::channel(CHUNKS_AHEAD);
    let body = Body(chunks, Handle::current());
    let log = Snapshot {
        entries,
        tree,
        size,
    };
    tokio::task::spawn_blocking(move || {
        let (_turn, out) = (turn, BufWriter::with_capacity(CHUNK_BYTES, &body));
        if let Err(cause) = plan.write(&log, anchor, service.ledger.signer(), out) {
            tracing::warn!(%cause, %entry, "an export was cut short");
            // This breaks the connection, so that no reader takes the part for the whole.
            let _ = body.send(Err(cause));
        }
    });
    let chunks = futures_util::stream::poll_fn(move |task| received.poll_recv(task));
    Ok(answer.streaming(chunks))
}

#[derive(Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct SystemQuery {
    organisation: Option<String>,
    agent: Option<Did>,
}

/// The declared systems and serious incidents of an organisation's agents, or of one agent.
#[utoipa::path(get, path = "/v1/systems", params(SystemQuery), security(("token" = [])),
    responses((status = 200, body = Vec<SystemView>)))]
pub(super) async fn systems(
    caller: Caller,
    Query(query): Query<SystemQuery>,
) -> Result<Json<Vec<SystemView>>, Failure> {
    web::block(move || {
        let of = whose(&caller, query.organisation, query.agent)?;
        let agents = agents(&caller.view, &of)?;
        let mut shown = caller.view.consult(|world| {
            let show = |did| SystemView::from(&*System::of(world, did));
            Vec::from_iter(agents.iter().map(show))
        })?;
        shown.retain(|it| it.declared.is_some() || !it.incidents.is_empty());
        Ok(Json(shown))
    })
    .await?
}

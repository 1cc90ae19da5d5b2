//! The public tree, as <https://c2sp.org/tlog-tiles> lays it out, and proofs for clients without tiles.

use actix_web::{
    HttpResponse,
    http::header,
    web::{Data, Json, Path, Query},
};
use counterfoil_ledger::View;
use counterfoil_rules::LATEST_RULES;
use counterfoil_statement::{Did, EntryIndex, Problem, Voice};
use counterfoil_tlog::{Hash, Tile};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{problem::Failure, service::Service};

#[derive(Serialize, ToSchema)]
pub(super) struct Identity {
    /// The `aud` of statements and tokens.
    origin: String,
    /// Compare it with the key that the operator gave you; a key learned here proves nothing.
    log_key: String,
    ledger: Did,
    operator: Did,
    /// The version of the rules that will judge the next statement.
    rules: u32,
    /// What a statement's `voice` may be.
    voices: Vec<Voice>,
}

/// The ledger's name and public keys.
#[utoipa::path(get, path = "/v1/log", responses((status = 200, body = Identity)))]
pub(super) async fn identity(service: Data<Service>) -> Json<Identity> {
    let config = service.ledger.checkpoint().config().clone();
    Json(Identity {
        origin: config.origin,
        log_key: config.log_key,
        ledger: config.ledger,
        operator: config.operator,
        rules: LATEST_RULES,
        voices: Voice::ALL.into(),
    })
}

/// The newest signed checkpoint, with any cosignatures that it has.
#[utoipa::path(get, path = "/checkpoint", responses((status = 200, body = String, content_type = "text/plain")))]
pub(super) async fn checkpoint(service: Data<Service>) -> String {
    service.witnessing.cosigned(&service.ledger.checkpoint())
}

/// A tile of hashes (`0/x001/234`, `1/005.p/7`) or of leaves (`entries/000`).
#[utoipa::path(get, path = "/tile/{path}", params(("path" = String, Path)), responses(
    (status = 200, body = Vec<u8>, content_type = "application/octet-stream"),
    (status = 404, body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn tile(
    service: Data<Service>,
    path: Path<String>,
) -> Result<HttpResponse, Failure> {
    let wanted: Tile = path.parse().map_err(Failure::not_found)?;
    let bytes = service.ledger.await_view().await.tile(&wanted)?;
    Ok(HttpResponse::Ok()
        .content_type("application/octet-stream")
        .insert_header((header::CACHE_CONTROL, "public, max-age=31536000, immutable"))
        .body(bytes.ok_or_else(|| Failure::not_found("the tree has not reached this tile"))?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Which {
    index: u64,
}

impl Which {
    pub fn within(&self, view: &View) -> Result<EntryIndex, Failure> {
        let size = view.head().size;
        let index = (self.index < size).then_some(EntryIndex(self.index));
        index.ok_or_else(|| Failure::not_found(format!("the log has {size} entries")))
    }
}

/// A `c2sp.org/tlog-proof@v1` for one entry, against the newest checkpoint.
#[utoipa::path(get, path = "/v1/proofs/inclusion", params(Which), responses(
    (status = 200, body = String, content_type = "text/plain"),
    (status = "4XX", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn inclusion(
    service: Data<Service>,
    which: Query<Which>,
) -> Result<String, Failure> {
    let view = service.ledger.await_view().await;
    Ok(view.prove(which.within(&view)?)?.to_string())
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Sizes {
    from: u64,
    to: u64,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Consistency {
    from: u64,
    to: u64,
    /// RFC 6962 hashes, in base64.
    #[schema(value_type = Vec<String>)]
    path: Vec<Hash>,
}

/// The proof that the tree of size `to` extends the tree of size `from`.
#[utoipa::path(get, path = "/v1/proofs/consistency", params(Sizes), responses(
    (status = 200, body = Consistency),
    (status = 400, body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn consistency(
    service: Data<Service>,
    sizes: Query<Sizes>,
) -> Result<Json<Consistency>, Failure> {
    let (view, Sizes { from, to }) = (service.ledger.await_view().await, sizes.0);
    let outside = || Failure::bad_request(format!("from <= to <= {} must hold", view.head().size));
    let path = view.consistency(from, to)?.ok_or_else(outside)?;
    Ok(Json(Consistency { from, to, path }))
}

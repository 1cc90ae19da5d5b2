//! The console's files, built into the binary. They hold no data: its pages call the API as anyone does.

use actix_web::{
    HttpResponse, Responder,
    http::header,
    web::{self, Path, Redirect, ServiceConfig},
};
use include_dir::{Dir, include_dir};

use crate::problem::Failure;

/// Nothing from elsewhere and nothing inline. With no trusted type allowed, the browser refuses to
/// parse any string as HTML.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/console");

pub(crate) fn mount(app: &mut ServiceConfig) {
    app.route("/", web::get().to(enter))
        .route("/console", web::get().to(enter))
        .route("/console/{name:.*}", web::get().to(file));
}

/// Relative, so that it also holds behind a proxy that serves the ledger under a path.
async fn enter() -> impl Responder {
    Redirect::to("console/")
}

async fn file(name: Path<String>) -> Result<HttpResponse, Failure> {
    let name = if name.is_empty() {
        "index.html"
    } else {
        name.as_str()
    };
    let absent = || Failure::not_found("the console has no such file");
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html",
        Some("css") => "text/css",
        Some("svg") => "image/svg+xml",
        Some("js") => "text/javascript",
        _ => return Err(absent()),
    };
    // Paths are equal whatever slashes and dots they are spelt with, and a file has one name.
    let found = FILES
        .get_file(name)
        .filter(|it| it.path().as_os_str() == name);
    Ok(HttpResponse::Ok()
        .content_type(format!("{kind}; charset=utf-8"))
        .insert_header((header::CONTENT_SECURITY_POLICY, POLICY))
        .insert_header((header::REFERRER_POLICY, "no-referrer"))
        .insert_header((header::CROSS_ORIGIN_OPENER_POLICY, "same-origin"))
        .body(found.ok_or_else(absent)?.contents()))
}

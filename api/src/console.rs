//! The console's files, built into the binary. They hold no data: its pages call the API as anyone does.

use std::sync::OnceLock;

use actix_web::{
    HttpRequest, HttpResponse, HttpResponseBuilder, Responder,
    http::{StatusCode, header},
    web::{self, Bytes, Path, Redirect, ServiceConfig},
};
use include_dir::{Dir, include_dir};

use crate::problem::Failure;

/// Nothing from elsewhere and nothing inline. With no trusted type allowed, the browser refuses to
/// parse any string as HTML.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

/// The verifier is one file, so all of it is inline. A policy inside it, which also holds once it is
/// saved, narrows the scripts to its own.
const VERIFIER_POLICY: &str = "default-src 'none'; script-src 'unsafe-inline' 'wasm-unsafe-eval'; \
    worker-src blob:; style-src 'unsafe-inline'; img-src data:; base-uri about:; form-action 'none'; \
    frame-ancestors 'none'";

/// From the folder above the binary's. It is not built in, since it takes a toolchain of its own.
const VERIFIER_FILE: &str = "share/counterfoil/verify.html";

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/console");

pub(crate) fn mount(app: &mut ServiceConfig) {
    app.route("/", web::get().to(enter))
        .route("/console", web::get().to(enter))
        .route("/console/verify.html", web::get().to(verifier))
        .route("/console/{name:.*}", web::get().to(file));
}

/// Relative, so that it also holds behind a proxy that serves the ledger under a path.
async fn enter() -> impl Responder {
    Redirect::to("console/")
}

async fn file(request: HttpRequest, name: Path<String>) -> Result<HttpResponse, Failure> {
    // Paths are equal whatever slashes and dots they are spelt with, and a file has one name.
    let find = |name: &str| {
        FILES
            .get_file(name)
            .filter(|it| it.path().as_os_str() == name)
    };
    let accepted = request.headers().get(header::ACCEPT);
    let is_page = accepted.is_some_and(|it| it.as_bytes().starts_with(b"text/html"));
    let (status, name) = match name.as_str() {
        "" => (StatusCode::OK, "index.html"),
        // The page for a broken address asks for its script from whatever folder that address names.
        name if name.ends_with("/lost.js") => (StatusCode::OK, "lost.js"),
        name if is_page && find(name).is_none() => (StatusCode::NOT_FOUND, "lost.html"),
        name => (StatusCode::OK, name),
    };
    let absent = || Failure::not_found("the console has no such file");
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html",
        Some("css") => "text/css",
        Some("svg") => "image/svg+xml",
        Some("js") => "text/javascript",
        _ => return Err(absent()),
    };
    let found = find(name).ok_or_else(absent)?;
    Ok(answer(kind, POLICY).status(status).body(found.contents()))
}

fn answer(kind: &str, policy: &'static str) -> HttpResponseBuilder {
    let mut answer = HttpResponse::Ok();
    answer
        .content_type(format!("{kind}; charset=utf-8"))
        .insert_header((header::CONTENT_SECURITY_POLICY, policy))
        .insert_header((header::REFERRER_POLICY, "no-referrer"))
        .insert_header((header::CROSS_ORIGIN_OPENER_POLICY, "same-origin"));
    answer
}

/// It is looked for until it is found, and then kept.
fn installed_verifier() -> Option<Bytes> {
    static FOUND: OnceLock<Bytes> = OnceLock::new();
    FOUND.get().cloned().or_else(|| {
        let binary = std::env::current_exe().ok()?;
        // It may be a link, or may have been replaced since the start.
        let binary = binary.canonicalize().unwrap_or(binary);
        let page = std::fs::read(binary.ancestors().nth(2)?.join(VERIFIER_FILE)).ok()?;
        Some(FOUND.get_or_init(|| page.into()).clone())
    })
}

async fn verifier(request: HttpRequest) -> Result<HttpResponse, Failure> {
    let is_download = request.query_string() == "download";
    let Ok(Some(page)) = web::block(installed_verifier).await else {
        return match is_download {
            true => Err(Failure::not_found(
                "this server has no copy of the verifier",
            )),
            false => Ok(answer("text/html", POLICY).body(include_str!("no_verifier.html"))),
        };
    };
    let mut answer = answer("text/html", VERIFIER_POLICY);
    if is_download {
        answer.insert_header(header::ContentDisposition::attachment("verify.html"));
    }
    Ok(answer.body(page))
}

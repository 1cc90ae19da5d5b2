//! The OpenAPI document, made from the routes themselves.

use counterfoil_rules::{protocol_names, state_names};
use utoipa::openapi::{
    Content, Info, License, ObjectBuilder, OpenApi, Ref, ResponseBuilder, Type,
    security::{HttpAuthScheme, HttpBuilder, SecurityScheme},
};

pub fn openapi() -> OpenApi {
    let mut document = <crate::routes::Routes as utoipa::OpenApi>::openapi();
    document.info = Info::new("Counterfoil", env!("CARGO_PKG_VERSION"));
    document.info.description = Some("The neutral ledger for deals between AI agents.".into());
    document.info.license = Some(License::new(env!("CARGO_PKG_LICENSE")));
    let token = HttpBuilder::new()
        .scheme(HttpAuthScheme::Bearer)
        .bearer_format("JWT")
        .description(Some(
            "A JWS with typ counterfoil-access+jwt, and aud, iat and exp, at most an hour later.",
        ));
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("token", SecurityScheme::Http(token.build()));

    for (name, values) in [
        ("Protocol", protocol_names()),
        ("SessionState", state_names()),
    ] {
        let names = ObjectBuilder::new()
            .schema_type(Type::String)
            .enum_values(Some(values));
        components.schemas.insert(name.into(), names.into());
    }

    let problem = Content::new(Some(Ref::from_schema_name("Problem")));
    let problem = |description| {
        let response = ResponseBuilder::new().description(description);
        response
            .content("application/problem+json", problem.clone())
            .build()
    };
    // Each route that takes a token can refuse its caller, or be too busy.
    for path in document.paths.paths.values_mut() {
        let operations = [&mut path.get, &mut path.post, &mut path.put]
            .into_iter()
            .flatten();
        for operation in operations.filter(|it| it.security.is_some()) {
            let answers = &mut operation.responses.responses;
            answers.insert("4XX".into(), problem("").into());
            answers.insert("503".into(), problem("Ask again after Retry-After").into());
        }
    }
    document
}

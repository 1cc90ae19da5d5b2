//! Who is served by each route. A new route needs a row here.

use counterfoil_client::{Deposit, Protocol};
use serde_json::{Value, json};

use super::stage::{
    COMPLAINT, DEAL, EXHIBIT, HOLD, ORGANISATION, SYSTEM, Stage, Who, Who::*, tomorrow,
};
use crate::harness::stranger;

/// Those in any of these lists.
pub type Group = &'static [&'static [Who]];

const PARTIES: &[Who] = &[Party, Counterparty];
const OVERSEERS: &[Who] = &[Officer, Auditor, Operator];
const ENROLLED_OTHERS: &[Who] = &[
    Stranger,
    Colleague,
    ProposedArbiter,
    OtherOfficer,
    OtherAuditor,
];
const GRANTS: &[Who] = &[RecordGrant, EvidenceGrant, FullGrant];

const ANYONE: Group = &[<Who as strum::VariantArray>::VARIANTS];
const ANY_KEY: Group = &[
    PARTIES,
    OVERSEERS,
    ENROLLED_OTHERS,
    GRANTS,
    &[Outsider, Arbiter, QuarantinedOfficer],
];
const ADMITTED: Group = &[OVERSEERS, ENROLLED_OTHERS, &[Party]];
const PARTYS_SIDE: Group = &[OVERSEERS, &[Party]];
const INSIDERS: Group = &[PARTIES, OVERSEERS];
const BY_RIGHT: Group = &[PARTIES, OVERSEERS, &[Arbiter]];
const FULL: Group = &[PARTIES, OVERSEERS, &[Arbiter, FullGrant]];
const EVIDENCE: Group = &[PARTIES, OVERSEERS, &[Arbiter, FullGrant, EvidenceGrant]];
pub const RECORD: Group = &[PARTIES, OVERSEERS, GRANTS, &[Arbiter]];

/// What no answer of any route may hold, but for these.
pub const SECRETS: [(&str, Group); 6] = [
    (SYSTEM, PARTYS_SIDE),
    (DEAL, RECORD),
    ("10500000", RECORD),
    (COMPLAINT, EVIDENCE),
    (EXHIBIT, FULL),
    (HOLD, &[OVERSEERS]),
];

pub enum Body {
    None,
    Text(String),
    /// Each caller signs it.
    Signed(Box<Deposit>),
}

pub struct Row {
    /// As the OpenAPI document has it, with any query.
    pub route: &'static str,
    pub served: Group,
    /// The statuses that the rest may get. A list answers 200, without `shows`.
    pub refusals: &'static [u16],
    /// What the answer holds for those who are served, and for nobody else.
    pub shows: Option<String>,
    pub body: Body,
    /// In place of the party's DID or the disputed session's key.
    pub about: Option<String>,
}

impl Row {
    fn showing(self, text: impl ToString) -> Self {
        Self {
            shows: Some(text.to_string()),
            ..self
        }
    }

    fn sending(self, text: impl ToString) -> Self {
        Self {
            body: Body::Text(text.to_string()),
            ..self
        }
    }

    fn about(self, name: impl ToString) -> Self {
        Self {
            about: Some(name.to_string()),
            ..self
        }
    }
}

fn row(route: &'static str, served: Group, refusals: &'static [u16]) -> Row {
    Row {
        route,
        served,
        refusals,
        shows: None,
        body: Body::None,
        about: None,
    }
}

pub fn rows(stage: &Stage) -> Vec<Row> {
    let public = |route| row(route, ANYONE, &[]);
    // With neither witnesses nor an authority, everyone is told alike that there is none.
    let absent = |route| row(route, &[], &[404]);
    let admitted = |route| row(route, ADMITTED, &[403]);
    let list = |route, served| row(route, served, &[200]);
    let session = |route, served| row(route, served, &[403, 404]);
    let signed = |route, served, deposit| Row {
        body: Body::Signed(Box::new(deposit)),
        ..row(route, served, &[403, 422])
    };
    let export = |served, request: Value| row("POST /v1/exports", served, &[403]).sending(request);
    let in_session = |message: Value| Deposit::in_session(Protocol::A2cn, &stage.parties, message);
    let say = |served, message| signed("POST /v1/statements", served, in_session(message));
    let order = |served, message| {
        signed(
            "POST /v1/statements",
            served,
            Deposit::outside_sessions(Protocol::Ledger, message),
        )
    };
    let (key, new) = (stage.key, stranger().did().clone());
    let (party, other) = (
        stage.party().signer().did(),
        stage.client(Counterparty).signer().did(),
    );
    let with_other: Group = &[OVERSEERS, ENROLLED_OTHERS, PARTIES];
    vec![
        public("GET /checkpoint"),
        public("GET /tile/{path}"),
        public("GET /v1/log"),
        public("GET /v1/log/keys"),
        public("GET /v1/log/key.pem"),
        public("GET /.well-known/scitt-keys"),
        public("GET /v1/proofs/inclusion?index=20"),
        public("GET /v1/proofs/cose?index=20"),
        public("GET /v1/proofs/consistency?from=1&to=20"),
        public("GET /v1/witnessing"),
        public("GET /healthz"),
        public("GET /readyz"),
        public("GET /openapi.json"),
        absent("GET /checkpoint/witnessed"),
        absent("GET /checkpoint/timestamped"),
        row("GET /v1/log/growth", ANY_KEY, &[]),
        list("GET /v1/sessions", RECORD).showing(key),
        list("GET /v1/sessions?disputed=true&party={did}", RECORD).showing(key),
        list("GET /v1/events?from=0", BY_RIGHT).showing(DEAL),
        list("GET /v1/alerts", INSIDERS).showing(stage.unwanted),
        row("GET /v1/people", &[OVERSEERS, &[OtherOfficer, OtherAuditor]], &[403]),
        row("GET /v1/people", &[OVERSEERS], &[200, 403]).showing(party),
        row("GET /v1/people?did={did}", &[OVERSEERS], &[200, 403]).showing(party),
        list("GET /v1/deadlines", &[&[Counterparty, Operator]]).showing(stage.unwanted),
        row("GET /v1/contact", ANY_KEY, &[]),
        list("GET /v1/holds", &[OVERSEERS]).showing(HOLD),
        list("GET /v1/erasure-requests", INSIDERS).showing(stage.unwanted),
        list("GET /v1/erasures", INSIDERS).showing(stage.erased),
        session("GET /v1/sessions/{key}", RECORD).showing(DEAL),
        row("GET /v1/sessions/{key}", &[], &[404, 410]).about(stage.erased),
        session("GET /v1/sessions/{key}/record", RECORD).showing(10_500_000),
        session("GET /v1/sessions/{key}/entries", EVIDENCE).showing(COMPLAINT),
        session("GET /v1/sessions/{key}/audit-log", EVIDENCE),
        session("GET /v1/sessions/{key}/evidence-record", EVIDENCE),
        session("GET /v1/sessions/{key}/did-documents", EVIDENCE),
        session("GET /v1/sessions/{key}/notice", EVIDENCE).showing(COMPLAINT),
        session("GET /v1/sessions/{key}/retention", RECORD),
        session("GET /v1/sessions/{key}/actions", RECORD),
        session("GET /v1/sessions/{key}/grants", EVIDENCE),
        session("POST /v1/sessions/{key}/evidence", EVIDENCE).showing(COMPLAINT),
        session("GET /v1/sessions/{key}/exhibits/{sha256}", FULL).showing(EXHIBIT),
        session(
            "PUT /v1/sessions/{key}/exhibits/{sha256}",
            &[PARTIES, &[Arbiter, Operator]],
        )
        .sending(EXHIBIT),
        export(PARTYS_SIDE, json!({"agent": party, "terms": true})).showing(DEAL),
        export(&[&[Operator]], json!({"agent": other})),
        export(
            &[&[Colleague], OVERSEERS],
            json!({"agent": stage.client(Colleague).signer().did(), "terms": true}),
        ),
        export(&[OVERSEERS], json!({"organisation": ORGANISATION})).showing(HOLD),
        export(
            &[&[OtherOfficer, OtherAuditor, Operator]],
            json!({"organisation": "Rival", "terms": true}),
        ),
        row("GET /v1/systems?agent={did}", PARTYS_SIDE, &[403]).showing(SYSTEM),
        row(
            "GET /v1/systems?organisation=TechCorp",
            &[OVERSEERS],
            &[403],
        )
        .showing(SYSTEM),
        row("GET /v1/systems/{did}/history", PARTYS_SIDE, &[403]).showing(SYSTEM),
        admitted("GET /v1/policy"),
        admitted("GET /v1/agents/{did}"),
        row("GET /v1/agents/{did}", PARTYS_SIDE, &[200, 403]).showing(ORGANISATION),
        row("GET /v1/agents/{did}", with_other, &[403]).about(other),
        admitted("GET /v1/agents/{did}/reputation"),
        admitted("GET /v1/agents/{did}/reputation?size=20"),
        row("GET /v1/agents/{did}/reputation", with_other, &[403]).about(other),
        admitted("GET /v1/agents/{did}/reputation/history"),
        row(
            "GET /v1/agents/{did}/reputation/charges",
            PARTYS_SIDE,
            &[403],
        ),
        row(
            "GET /v1/agents/{did}/reputation/charges",
            &[&[Counterparty, Operator]],
            &[403],
        )
        .about(other),
        // Anyone may ask, and only who may write there learns anything of the session.
list("POST /v1/rehearsals", &[PARTIES, &[Arbiter]]).sending(json!({"protocol": "a2cn", "session": stage.parties, "message": {"type": "objection", "text": "No."}})).showing("COMPLETED"),
        admitted("POST /v1/screenings")
            .sending(json!({"capability": "translation"}))
            .showing(party),
        admitted("GET /v1/registry").showing("babel"),
        admitted("GET /v1/registry/{did}").showing("babel"),
        admitted("GET /v1/registry/{did}/peers").showing("polyglot"),
        row("POST /v1/heartbeats", &[&[Party, Colleague]], &[404]),
        admitted("GET /acdp/agents").showing("babel"),
        admitted("GET /acdp/agents/{id}").showing("babel"),
        admitted("GET /acdp/agents/{id}/peers").showing("polyglot"),
        admitted("GET /acdp/zone").showing("babel"),
        row("PUT /acdp/agents/{id}/heartbeat", &[&[Party]], &[403]),
        signed(
            "POST /v1/batches",
            &[PARTIES],
            in_session(json!({"type": "objection", "text": "No."})),
        ),
        say(
            &[PARTIES],
            json!({"type": "grant", "grantee": new, "scope": "full", "expires": tomorrow()}),
        ),
        say(
            &[PARTIES, &[Arbiter]],
            json!({"type": "exhibit", "name": "b", "sha256": "b".repeat(64), "bytes": 1}),
        ),
        order(
            &[&[Officer, Operator]],
            json!({"type": "hold", "session": key, "ground": "Audit"}),
        ),
        order(
            &[&[Operator]],
            json!({"type": "enrol", "did": new, "organisation": ORGANISATION, "role": "officer"}),
        ),
        order(
            &[&[Operator]],
            json!({"type": "set_policy", "floors": {"a2cn": "0.2"}}),
        ),
        order(&[&[Operator]], json!({"type": "quarantine", "did": new})),
        order(&[&[Operator]], json!({"type": "revoke_agent", "did": new})),
        order(
            &[&[Operator]],
            json!({"type": "erase", "session": stage.unwanted, "ground": "Article 17"}),
        ),
    ]
}

//! All that some callers can fetch, by every route of the OpenAPI document.

use std::collections::{BTreeMap, BTreeSet};

use counterfoil_statement::{Did, Signer};
use reqwest::Method;
use serde_json::{Value, json};

use super::story::Story;
use crate::harness::Reply;

/// The routes that no haul has a success from, and why none need have.
pub const NOT_FETCHED: [(&str, &str); 7] = [
    (
        "POST /v1/statements",
        "A haul begins with the receipts that the story got",
    ),
    ("POST /v1/batches", "It gives the same receipts"),
    (
        "PUT /v1/sessions/{key}/exhibits/{sha256}",
        "It gives a member of the session",
    ),
    ("POST /v1/heartbeats", "It gives the caller's own times"),
    ("PUT /acdp/agents/{id}/heartbeat", "It gives a constant"),
    (
        "GET /checkpoint/witnessed",
        "It gives a checkpoint, if there are witnesses",
    ),
    (
        "GET /checkpoint/timestamped",
        "It gives a checkpoint, if there is an authority",
    ),
];

pub const TILES: &str = "GET /tile/{path}";

#[derive(Default)]
pub struct Haul {
    /// Each answer with its headers, and the route that first gave it.
    pub answers: BTreeMap<Vec<u8>, String>,
    /// The routes that answered with a success.
    pub served: BTreeSet<String>,
}

pub async fn routes(story: &Story) -> BTreeSet<String> {
    let (document, mut routes) = (
        story.ledger.get("/openapi.json", None).await.json(),
        BTreeSet::new(),
    );
    for (path, operations) in document["paths"].as_object().unwrap() {
        let methods = operations.as_object().unwrap().keys();
        routes.extend(methods.map(|method| format!("{} {path}", method.to_uppercase())));
    }
    routes
}

/// The paths of the tiles of leaves, in a log of this size.
pub fn leaf_tiles(size: u64) -> impl Iterator<Item = String> {
    (0..size.div_ceil(256)).map(move |tile| match size - tile * 256 {
        256.. => format!("/tile/entries/{tile:03}"),
        width => format!("/tile/entries/{tile:03}.p/{width}"),
    })
}

/// One caller, and what it knows to ask about.
struct Asker<'a> {
    story: &'a Story,
    key: &'a Signer,
    dids: Vec<&'a Did>,
    sessions: Vec<Value>,
    size: u64,
}

impl Asker<'_> {
    /// Each path to ask for, with its body.
    fn requests(&self, route: &str) -> Vec<(String, Option<Value>)> {
        let (path, size) = (route.split_once(' ').unwrap().1, self.size);
        let paths = |paths: Vec<String>| paths.into_iter().map(|it| (it, None)).collect();
        let bodies = |bodies: Vec<Value>| {
            bodies
                .into_iter()
                .map(|it| (path.into(), Some(it)))
                .collect()
        };
        let of_dids = |pattern: &str| {
            let fill = |did: &&Did| {
                pattern
                    .replace("{did}", did.as_str())
                    .replace("{id}", did.as_str())
            };
            Vec::from_iter(self.dids.iter().map(fill))
        };
        let of_sessions = |it: &Value| {
            let exhibit = it["dispute"]["exhibits"][0]["sha256"]
                .as_str()
                .unwrap_or("none");
            path.replace("{key}", it["key"].as_str().unwrap())
                .replace("{sha256}", exhibit)
        };
        match route {
            TILES => paths(leaf_tiles(size).collect()),
            "GET /v1/proofs/inclusion" | "GET /v1/proofs/cose" => {
                paths(vec![format!("{path}?index={}", size / 2)])
            }
            "GET /v1/proofs/consistency" => paths(vec![format!("{path}?from=1&to={size}")]),
            "GET /v1/sessions" | "GET /v1/alerts" => paths(
                [
                    vec![format!("{path}?limit=1000")],
                    of_dids(&format!("{path}?party={{did}}")),
                ]
                .concat(),
            ),
            "GET /v1/people" => {
                paths([vec![path.into()], of_dids("/v1/people?did={did}")].concat())
            }
            "GET /v1/systems" => {
                paths([vec![path.into()], of_dids("/v1/systems?agent={did}")].concat())
            }
            "GET /v1/agents/{did}/reputation" => {
                let buyer = self.story.cast.buyer.did();
                let past = format!("/v1/agents/{buyer}/reputation?size={}", size - 1);
                paths([of_dids(path), vec![past]].concat())
            }
            "POST /v1/screenings" => bodies(vec![
                json!({"capability": "purchasing"}),
                json!({"candidates": self.dids}),
            ]),
            "POST /v1/exports" => {
                let agents = self
                    .dids
                    .iter()
                    .map(|did| json!({"agent": did, "terms": true}));
                let firms = self
                    .story
                    .planted
                    .organisations
                    .iter()
                    .map(|it| json!({"organisation": it, "terms": true}));
                bodies(agents.chain(firms).chain([json!({})]).collect())
            }
            "POST /v1/rehearsals" => {
                let line = |did| {
                    json!({
                        "protocol": "a2cn",
                        "session": {"id": "rehearsed", "initiator": self.key.did(), "responder": did},
                        "message": {"type": "objection", "text": "No."},
                    })
                };
                bodies(self.dids.iter().map(line).collect())
            }
            _ if path.contains("{key}") => paths(self.sessions.iter().map(of_sessions).collect()),
            _ if path.contains("{did}") || path.contains("{id}") => paths(of_dids(path)),
            _ => paths(vec![path.into()]),
        }
    }

    /// The stream, from entry 0 to the end of the log as it was.
    async fn events(&self) -> Vec<u8> {
        let request = self
            .story
            .ledger
            .request(Method::GET, "/v1/events?from=0", Some(self.key));
        let mut response = request.send().await.unwrap().error_for_status().unwrap();
        let is_end = |frame: &str| {
            frame.strip_prefix("id: ").and_then(|it| it.parse().ok()) >= Some(self.size - 1)
        };
        let mut text = String::new();
        while !text.split("\n\n").any(is_end) {
            text += str::from_utf8(&response.chunk().await.unwrap().unwrap()).unwrap();
        }
        text.into()
    }
}

impl Haul {
    pub async fn of(story: &Story, keys: &[Signer]) -> Self {
        let (mut haul, ledger, mut askers) = (Self::default(), &story.ledger, Vec::new());
        let mut routes = routes(story).await;
        routes.retain(|route| NOT_FETCHED.iter().all(|(it, _)| it != route));
        let events = routes.take("GET /v1/events").unwrap();
        for key in keys {
            for (_, receipt) in story
                .planted
                .receipts
                .iter()
                .filter(|it| it.0 == *key.did())
            {
                haul.answers
                    .insert(json!(receipt).to_string().into(), "a receipt".into());
            }
            let listed = ledger
                .get("/v1/sessions?limit=1000", Some(key))
                .await
                .json();
            let asker = Asker {
                story,
                key,
                dids: story.planted.named.iter().chain([key.did()]).collect(),
                sessions: listed["sessions"].as_array().unwrap().clone(),
                size: ledger.size().await,
            };
            for route in &routes {
                let method: Method = route.split(' ').next().unwrap().parse().unwrap();
                for (path, body) in asker.requests(route) {
                    let request = ledger.request(method.clone(), &path, Some(key));
                    let reply =
                        Reply::to(body.iter().fold(request, |it, body| it.json(body))).await;
                    haul.add(route, reply);
                }
            }
            askers.push(asker);
        }
        // A stream with nothing to show says so only after some seconds.
        for text in futures_util::future::join_all(askers.iter().map(Asker::events)).await {
            haul.answers.insert(text, events.clone());
            haul.served.insert(events.clone());
        }
        haul
    }

    fn add(&mut self, route: &str, mut reply: Reply) {
        assert!(reply.status < 429, "{route}: {}", reply.text());
        self.served
            .extend((reply.status < 300).then(|| route.into()));
        reply.headers.remove("date");
        for answer in [format!("{:?}", reply.headers).into(), reply.body] {
            self.answers.entry(answer).or_insert_with(|| route.into());
        }
    }
}

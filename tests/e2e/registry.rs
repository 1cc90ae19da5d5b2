//! The registry over HTTP and the command line.

use counterfoil_client::{Client, Command, Deposit, RegistryMessage, RegistryQuery, Role};
use counterfoil_governance::StatusChange;
use serde_json::{Value, json};

use crate::harness::{Ledger, accepted, completed_deal, stranger};

impl Ledger {
    /// A new agent with this record.
    pub async fn registered(&self, record: Value) -> Client {
        let agent = self.agent("Acme").await;
        let record = serde_json::from_value(record).unwrap();
        accepted(&agent, RegistryMessage::register(record)).await;
        agent
    }

    pub async fn measure(&self, order: fn(StatusChange) -> Command, agent: &Client) {
        let (did, ground) = (agent.signer().did().clone(), None);
        accepted(
            &self.operator(),
            Deposit::from(order(StatusChange { did, ground })),
        )
        .await;
    }
}

pub fn offering(name: &str, capability: &str) -> Value {
    json!({"name": name, "capabilities": [{"name": capability}],
        "location": [{"url": format!("https://{name}.example/v1")}]})
}

async fn names(client: &Client, query: Value) -> String {
    let query: RegistryQuery = serde_json::from_value(query).unwrap();
    let agents = client.search_registry(query).await.unwrap().agents;
    let names = agents
        .into_iter()
        .map(|it| it.record.name.unwrap().to_string());
    Vec::from_iter(names).join(" ")
}

#[tokio::test]
async fn agents_are_found_by_capability_tag_text_and_constraint() {
    let ledger = Ledger::start();
    let offer = |to: &str, pages: u32| json!({"name": "Translation", "attributes": {"to": [to], "pages": pages}});
    let asker = ledger
        .registered(
            json!({"name": "a", "description": "Traduction certifiée", "tags": ["legal", "eu"],
            "capabilities": [offer("fr", 10), offer("de", 100)]}),
        )
        .await;
    ledger
        .registered(
            json!({"name": "b", "title": "契約書の翻訳", "tags": ["Legal"],
            "protocols": {"acnbp": ["1.0"]}, "capabilities": [offer("FR", 100)]}),
        )
        .await;
    ledger.registered(offering("c", "chess")).await;
    for (query, expected) in [
        (json!({}), "a b c"),
        (json!({"limit": 2}), "a b"),
        (json!({"capability": "translation "}), "a b"),
        (json!({"tag": "legal, EU"}), "a"),
        (json!({"text": "CERTIFIEE traduction"}), "a"),
        (json!({"text": "翻訳"}), "b"),
        (json!({"protocol": "acnbp"}), "b"),
        (json!({"constraints": r#"{"to": "fr"}"#}), "a b"),
        // One offer must meet both.
        (
            json!({"constraints": r#"{"to": "fr", "pages": {"min": 50}}"#}),
            "b",
        ),
        (json!({"capability": "chess", "tag": "legal"}), ""),
        (json!({"name": "ans://c.chess.registry.v0.0.0"}), "c"),
    ] {
        assert_eq!(names(&asker, query.clone()).await, expected, "{query}");
    }
    for query in [
        "capabilty=a",
        "limit=0",
        "text=--",
        "constraints=%7B",
        "name=a_b",
        "cursor=x",
    ] {
        let reply = ledger
            .get(&format!("/v1/registry?{query}"), Some(asker.signer()))
            .await;
        assert_eq!(
            reply.problem(),
            (400, "INVALID_PARAMETER".into()),
            "{query}"
        );
    }
    assert_eq!(ledger.get("/v1/registry", None).await.status, 401);
    let own = format!("/v1/registry/{}", asker.signer().did());
    for path in ["/v1/registry", &own, &format!("{own}/peers")] {
        assert_eq!(ledger.get(path, Some(&stranger())).await.status, 403);
    }
}

#[tokio::test]
async fn revoked_and_quarantined_agents_appear_nowhere() {
    let ledger = Ledger::start();
    let asker = ledger.registered(offering("asker", "chess")).await;
    let suspect = ledger.registered(offering("suspect", "chess")).await;
    let (own, did) = (asker.signer().did(), suspect.signer().did());
    let appears = async |expected: bool| {
        for path in [
            "/v1/registry?capability=chess".into(),
            format!("/v1/registry/{did}"),
            format!("/v1/registry/{own}/peers"),
            "/acdp/agents".into(),
            "/acdp/agents/suspect.agents.local".into(),
            "/acdp/agents/asker/peers".into(),
            "/acdp/zone".to_owned(),
        ] {
            let text = ledger.get(&path, Some(asker.signer())).await.text();
            assert_eq!(text.contains("suspect"), expected, "{path}: {text}");
            assert!(!text.contains("quarantined"));
        }
    };
    appears(true).await;
    ledger.measure(Command::Quarantine, &suspect).await;
    appears(false).await;
    let told = suspect.heartbeat().await.unwrap_err().to_string();
    assert!(told.contains("quarantined"), "{told}");
    ledger.measure(Command::Release, &suspect).await;
    appears(true).await;
    ledger.measure(Command::RevokeAgent, &suspect).await;
    appears(false).await;
}

#[tokio::test]
async fn heartbeats_show_liveness_and_do_not_grow_the_log() {
    let ledger = Ledger::start();
    let alive = ledger.registered(offering("alive", "chess")).await;
    let silent = ledger.registered(offering("silent", "chess")).await;
    let size = ledger.size().await;
    let beat = alive.heartbeat().await.unwrap();
    let shown = silent.registration(alive.signer().did()).await.unwrap();
    assert_eq!(shown.last_seen_ms, Some(beat.last_seen_ms));
    assert_eq!(
        names(&silent, json!({"seen_within_seconds": 600})).await,
        "alive"
    );
    assert!(ledger.outsider().heartbeat().await.is_err());
    assert_eq!(ledger.size().await, size);
}

#[tokio::test]
async fn peers_share_a_capability_and_a_deal_changes_none() {
    let ledger = Ledger::start();
    let before = ledger.registered(offering("before", "chess")).await;
    let agent = ledger.registered(offering("agent", "chess")).await;
    let client = ledger.registered(offering("client", "buying")).await;
    let after = ledger.registered(offering("after", "Chess")).await;
    let peers = client.peers(agent.signer().did()).await.unwrap();
    let dids = Vec::from_iter(peers.agents.iter().map(|it| &it.did));
    assert_eq!(dids, [after.signer().did(), before.signer().did()]);
    completed_deal(&client, &agent, "deal").await;
    assert_eq!(client.peers(agent.signer().did()).await.unwrap(), peers);
}

#[tokio::test]
async fn an_agent_card_is_registered_found_updated_and_withdrawn_from_the_command_line() {
    let (mut ledger, signer) = (Ledger::start(), stranger());
    ledger.enrol(&signer, "Acme", Role::Agent).await;
    ledger.desk.sign_as(&signer);
    let mut card = json!({"name": "Babel\u{1b}[2J", "version": "1.2.0", "url": "https://babel.example/a2a",
        "defaultInputModes": ["text/plain", "application/pdf"],
        "skills": [{"id": "translation", "name": "Translate", "description": "Contracts", "tags": ["legal"]}]});
    let saved = format!("\u{feff}{card:#}\n").replace('\n', "\r\n");
    let utf16 = saved.encode_utf16().flat_map(u16::to_le_bytes);
    ledger.desk.write("card.json", Vec::from_iter(utf16));
    ledger
        .run("registry register card.json --dry-run")
        .exits(0)
        .says("--name");
    ledger
        .run("registry show babel")
        .exits(1)
        .says("no listed agent");
    ledger
        .run("registry register card.json --name Babel --days 366")
        .exits(0);
    let search = "registry search contracts --tag legal --where input_modes=application/pdf";
    ledger.run(search).exits(0).says(signer.did().as_str());
    ledger
        .run(&format!("{search} --where pages>=5"))
        .says("No agents found");
    ledger
        .run("registry search --where pages>=many")
        .exits(2)
        .says("no number");

    card["version"] = "1.3.0".into();
    ledger.desk.write("card.json", card.to_string());
    ledger.run("registry update card.json").exits(0);
    ledger.run("registry renew --days 7").exits(0);
    ledger
        .run(&format!(
            "registry attest {} iso-17100 --data data",
            signer.did()
        ))
        .exits(0);
    let shown = ledger
        .run("registry show babel")
        .exits(0)
        .says(r"Babel\u001b[2J");
    shown
        .says("a2a://babel.translation.registry.v1.3.0")
        .says("iso-17100");
    ledger.run("registry heartbeat").exits(0);
    ledger.run("registry revoke").exits(0);
    ledger.run("registry heartbeat").exits(1).says("withdrawn");
    ledger.stop();
    ledger.run("fsck --data data").exits(0);
}

#[tokio::test]
async fn a_task_finds_a_skill_by_its_words_and_a_near_miss_suggests_it() {
    let mut ledger = Ledger::start();
    let skill = json!({"name": "book_accommodation", "description": "Finds and books hotels", "attributes": {"stars": 3}});
    let inn = ledger
        .registered(json!({"name": "inn", "capabilities": [skill]}))
        .await;
    for (query, found) in [
        (json!({"capability": "hotel booking"}), "inn"),
        (json!({"text": "booking a hotel"}), "inn"),
        (
            json!({"capability": "hotel", "constraints": r#"{"stars": {"min": 3}}"#}),
            "inn",
        ),
        (
            json!({"capability": "hotel", "constraints": r#"{"stars": {"min": 4}}"#}),
            "",
        ),
    ] {
        assert_eq!(names(&inn, query).await, found);
    }
    for (query, suggested) in [
        ("capability=hotel+spa", json!(["book_accommodation"])),
        ("capability=hotel+spa&cursor=1", Value::Null),
        ("capability=hotel", Value::Null),
    ] {
        let page = ledger
            .get(&format!("/v1/registry?{query}"), Some(inn.signer()))
            .await;
        assert_eq!(page.json()["suggestions"], suggested, "{query}");
    }
    ledger.desk.sign_as(inn.signer());
    ledger
        .run("registry search hotel spa")
        .exits(0)
        .says("--capability 'book_accommodation'");
}

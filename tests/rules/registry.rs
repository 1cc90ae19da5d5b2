use counterfoil_registry::{AgentRecord, Name, Search, Zone, listed};
use counterfoil_session::{
    Unrecorded, World,
    time::{DAY_MS, format_ms},
};
use counterfoil_statement::{Entry, Protocol, Signer, Subject};
use serde_json::{Value, json};

use crate::harness::{self, TestLedger, codes};

impl TestLedger {
    fn files(&mut self, signer: &Signer, message: Value) -> Entry {
        let entry = self.try_deposit(signer, Protocol::Registry, None, &message);
        entry.unwrap()
    }

    /// The cause of its refusal, or nothing.
    fn refusal(&mut self, signer: &Signer, message: Value) -> String {
        codes(&self.files(signer, message)).concat()
    }

    fn lists(&self, signer: &Signer) -> bool {
        listed(self, signer.did(), self.now_ms).is_some()
    }

    fn hosted(&mut self, seed: u8, did: &str) -> Signer {
        let signer = harness::signer(seed).named(format!("{did}#key").parse().unwrap());
        self.order(json!({"type": "enrol", "did": did, "document": signer.document()}));
        signer
    }
}

fn register(name: &str) -> Value {
    json!({"type": "register", "record": {"name": name}})
}

fn rename(name: &str) -> Value {
    json!({"type": "update", "record": {"name": name}})
}

#[test]
fn a_name_that_looks_like_anothers_is_refused() {
    let mut ledger = TestLedger::new();
    let (owner, rival) = (ledger.enrolled(1), ledger.enrolled(2));
    assert_eq!(ledger.refusal(&owner, register("Modern-Law")), "");
    for name in "modern-law MODERN-LAW modernlaw m0dern-1aw rnodem-lavv modern-Iaw".split(' ') {
        assert_eq!(
            ledger.refusal(&rival, register(name)),
            "NAME_TAKEN",
            "{name}"
        );
    }
    for name in [
        "m\u{43e}dern-law",
        "modern-law ",
        "xn--mdern-law-9yh",
        "-a",
        "",
    ] {
        assert_eq!(ledger.refusal(&rival, register(name)), "INVALID_REQUEST");
    }
    assert_eq!(ledger.refusal(&rival, register("modern-lawyer")), "");
}

#[test]
fn a_name_outlasts_a_change_expiry_and_revocation_until_the_operator_releases_it() {
    let mut ledger = TestLedger::new();
    let (owner, rival) = (ledger.enrolled(1), ledger.enrolled(2));
    ledger.files(&owner, register("first"));
    assert_eq!(ledger.refusal(&owner, rename("second")), "");
    assert_eq!(ledger.refusal(&rival, register("first")), "NAME_TAKEN");
    ledger.now_ms += 91 * DAY_MS;
    assert_eq!(ledger.refusal(&rival, register("second")), "NAME_TAKEN");
    assert_eq!(ledger.refusal(&owner, json!({"type": "revoke"})), "");
    ledger.order(json!({"type": "revoke_agent", "did": owner.did()}));
    assert_eq!(ledger.refusal(&rival, register("second")), "NAME_TAKEN");
    let release = json!({"type": "release_names", "did": owner.did()});
    assert_eq!(ledger.refusal(&rival, release.clone()), "NOT_AUTHORISED");
    assert_eq!(ledger.refusal(&ledger.operator.clone(), release), "");
    assert_eq!(ledger.refusal(&rival, register("second")), "");
}

#[test]
fn one_agent_cannot_gather_names() {
    let mut ledger = TestLedger::new();
    let agent = ledger.enrolled(1);
    ledger.files(&agent, register("a"));
    for name in ["b", "c", "d", "e", "f", "g", "h"] {
        assert_eq!(ledger.refusal(&agent, rename(name)), "");
    }
    assert_eq!(ledger.refusal(&agent, rename("j")), "TOO_MANY_NAMES");
    assert_eq!(ledger.refusal(&agent, rename("a")), "");
}

#[test]
fn a_domain_goes_only_to_its_own_did_web_whoever_comes_first() {
    let mut ledger = TestLedger::new();
    let others = [
        ledger.enrolled(1),
        ledger.hosted(2, "did:web:bot.acme.example:users:guest"),
        ledger.hosted(3, "did:web:bot.acme.example%3A8443"),
        ledger.hosted(4, "did:web:acme.example"),
        ledger.hosted(5, "did:web:bot.acrne.example"),
    ];
    for other in &others {
        let refusal = ledger.refusal(other, register("bot.acme.example"));
        assert_eq!(refusal, "NAME_NOT_YOURS");
    }
    assert_eq!(
        ledger.refusal(&others[4], register("bot.acrne.example")),
        ""
    );
    let owner = ledger.hosted(6, "did:web:bot.acme.example");
    assert_eq!(ledger.refusal(&owner, register("Bot.Acme.example")), "");
}

#[test]
fn a_record_is_listed_from_registration_to_expiry_and_again_once_renewed() {
    let mut ledger = TestLedger::new();
    let agent = ledger.enrolled(1);
    assert_eq!(ledger.refusal(&agent, rename("a")), "NOT_REGISTERED");
    let first = ledger.files(&agent, register("a")).index;
    let again = ledger.try_deposit(&agent, Protocol::Registry, None, &register("a"));
    assert_eq!(again.unwrap_err(), Unrecorded::Repeat(first));
    assert_eq!(ledger.refusal(&agent, register("b")), "ALREADY_REGISTERED");
    ledger.now_ms += 90 * DAY_MS - 1;
    assert!(ledger.lists(&agent));
    ledger.now_ms += 1;
    assert!(!ledger.lists(&agent));
    assert_eq!(ledger.refusal(&agent, rename("b")), "RECORD_EXPIRED");
    for (days, refusal) in [(0, "INVALID_REQUEST"), (367, "INVALID_REQUEST"), (366, "")] {
        let renew = json!({"type": "renew", "expires": format_ms(ledger.now_ms + days * DAY_MS)});
        assert_eq!(ledger.refusal(&agent, renew), refusal);
        assert_eq!(ledger.lists(&agent), refusal.is_empty());
    }
    ledger.files(&agent, json!({"type": "revoke"}));
    assert!(!ledger.lists(&agent));
    ledger.files(&agent, register("a"));
    assert!(ledger.lists(&agent));
}

#[test]
fn only_admitted_agents_register_and_only_while_admitted_are_they_listed() {
    let mut ledger = TestLedger::new();
    let (stranger, officer) = (harness::signer(1), harness::signer(2));
    let attempt = ledger.try_deposit(&stranger, Protocol::Registry, None, &register("a"));
    assert!(matches!(attempt, Err(Unrecorded::NotEnrolled(_))));
    ledger.order(
        json!({"type": "enrol", "did": officer.did(), "role": "officer", "organisation": "A", "insist": true}),
    );
    assert_eq!(ledger.refusal(&officer, register("a")), "NOT_AUTHORISED");
    ledger.order(json!({"type": "set_policy", "enrolment": "open"}));
    ledger.files(&stranger, register("a"));
    assert!(ledger.lists(&stranger));
    ledger.order(json!({"type": "set_policy", "enrolment": "closed"}));
    assert!(!ledger.lists(&stranger));
}

#[test]
fn a_refused_record_stays_out_of_the_registrations_stream_and_no_ruling_quotes_it() {
    let mut ledger = TestLedger::new();
    let agent = ledger.enrolled(1);
    let own = ledger.stream(Subject::Refusals(agent.did()));
    for (record, fault) in [
        (json!({"title": ["SECRET"]}), "title"),
        (
            json!({"location": [{"url": "https://a:SECRET@a.example"}]}),
            "location[0].url",
        ),
        (
            json!({"location": [{"url": "javascript://a/SECRET"}]}),
            "location[0].url",
        ),
        (
            json!({"capabilities": [{"name": "SECRET,b"}]}),
            "capabilities[0].name",
        ),
        (
            json!({"capabilities": [{"name": "SECRET", "quality": 98}]}),
            "quality",
        ),
        (
            json!({"credentials": [{"name": "a", "expires": "SECRET"}]}),
            "RFC 3339",
        ),
        (
            json!({"description": "SECRET".repeat(6_000)}),
            "limit is 32768",
        ),
    ] {
        let entry = ledger.files(&agent, json!({"type": "register", "record": record}));
        let detail = &entry.ruling.findings[0].detail;
        assert!(
            detail.contains(fault) && !detail.contains("SECRET"),
            "{detail}"
        );
        assert_eq!((entry.ruling.accepted(), entry.leaf.stream), (false, own));
    }
    let listed = ledger.files(&agent, register("a")).leaf;
    assert_eq!(
        (listed.stream, listed.position),
        (ledger.stream(Subject::Registration(agent.did())), 0)
    );
}

#[test]
fn only_the_operators_word_verifies_a_credential_and_it_overrides_the_agents() {
    let mut ledger = TestLedger::new();
    let (agent, operator) = (ledger.enrolled(1), ledger.operator.clone());
    let record = json!({"credentials": [{"name": "ISO-17100", "issuer": "The operator"}]});
    ledger.files(&agent, json!({"type": "register", "record": record}));
    let seen = |ledger: &TestLedger| {
        let credentials = counterfoil_registry::Registration::of(ledger, agent.did())
            .unwrap()
            .profile(|_| true)
            .credentials;
        Vec::from_iter(credentials.iter().map(|it| (it.verified, it.revoked)))
    };
    let mut attest = json!({"type": "attest", "did": agent.did(), "credential": "iso-17100"});
    assert_eq!(ledger.refusal(&agent, attest.clone()), "NOT_AUTHORISED");
    assert_eq!(seen(&ledger), [(false, false)]);
    ledger.files(&operator, attest.clone());
    assert_eq!(seen(&ledger), [(true, false)]);
    attest["revoked"] = true.into();
    ledger.files(&operator, attest);
    ledger.files(&agent, json!({"type": "revoke"}));
    ledger.files(&agent, json!({"type": "register", "record": record}));
    assert_eq!(seen(&ledger), [(true, true)]);
}

#[test]
fn an_ans_name_leads_back_to_the_name_that_it_was_made_from() {
    for (name, ans) in [
        ("babel", "a2a://babel.legal-v2.registry.v2.1.0"),
        (
            "bot.vendor.example",
            "a2a://bot.legal-v2.vendor.example.v2.1.0",
        ),
    ] {
        let record = json!({"name": name, "version": "v2.1", "protocols": {"A2A": []},
            "capabilities": [{"name": "Legal.v2"}]});
        let record: AgentRecord = serde_json::from_value(record).unwrap();
        assert_eq!(record.ans_name().unwrap(), ans);
        assert_eq!(Name::read(ans).ok(), record.name);
    }
}

#[test]
fn each_generation_of_agent_card_gives_the_same_record() {
    let did = "did:web:babel.example".parse().unwrap();
    let (url, skills) = (
        "https://babel.example/a2a",
        json!([{"id": "translation", "tags": ["legal"]}]),
    );
    let cards = [
        json!({"name": "Babel", "url": url, "protocolVersion": "1.0", "skills": skills,
            "defaultInputModes": ["text/plain"], "securitySchemes": {"key": {}},
            "additionalInterfaces": [{"url": url, "transport": "JSONRPC"}]}),
        json!({"name": "Babel", "skills": skills, "defaultInputModes": ["text/plain"],
            "supportedInterfaces": [{"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}]}),
        json!({"name": "Babel", "url": url, "protocol_version": "1.0", "skills": skills,
            "default_input_modes": ["text/plain"], "additional_interfaces": null, "provider": null}),
    ];
    for card in cards {
        assert_eq!(
            json!(AgentRecord::import(card, &did).unwrap()),
            json!({"title": "Babel", "security_level": "none",
                "protocols": {"a2a": ["1.0"]}, "location": [{"url": url, "interface": "jsonrpc"}],
                "capabilities": [{"name": "translation", "tags": ["legal"],
                    "attributes": {"input_modes": ["text/plain"]}}]})
        );
    }
    let fault = AgentRecord::import(json!({"name": "Babel", "url": url}), &did).unwrap_err();
    assert!(fault.contains("A2A") && fault.contains("skills"), "{fault}");
}

#[test]
fn a_zone_takes_no_nameserver_whose_name_an_agent_could_hold() {
    let zone = Zone::default();
    assert!(zone.head("ns.example.", 1).is_ok());
    for nameserver in ["ns.Agents.local.", "agents.local", "a b", ""] {
        assert!(zone.head(nameserver, 1).is_err(), "{nameserver}");
    }
}

impl TestLedger {
    fn offers(&mut self, seed: u8, capabilities: Value) -> Signer {
        let agent = self.enrolled(seed);
        let record = json!({"title": format!("agent{seed}"), "capabilities": capabilities});
        assert_eq!(
            self.refusal(&agent, json!({"type": "register", "record": record})),
            ""
        );
        agent
    }

    /// The names of the offers that answer a search for this capability.
    fn serving(&self, capability: &str) -> Vec<String> {
        let view = self.latest();
        let search = view.search_for(capability, self.now_ms).unwrap();
        let found = view.listed_agents(&search, (0, 10), self.now_ms).unwrap();
        let offers = found.agents.iter().flat_map(|it| &it.record.capabilities);
        offers
            .filter(|it| search.serves(it))
            .map(|it| it.name.clone())
            .collect()
    }
}

#[test]
fn a_cards_skill_is_found_by_its_id_name_description_and_tags() {
    let mut ledger = TestLedger::new();
    let skill = json!({"id": "book_accommodation", "name": "Reserve a room", "description": "Finds and books hotels", "tags": ["travel"]});
    let card = AgentRecord::import(
        json!({"name": "Inn", "skills": [skill]}),
        harness::signer(1).did(),
    );
    ledger.offers(1, json!(card.unwrap().capabilities));
    for task in [
        "hotel",
        "hotel booking",
        "Book a hotel for the travelling",
        "reserving rooms",
        "accommodations",
        "bookAccommodation",
    ] {
        assert_eq!(ledger.serving(task), ["book_accommodation"], "{task}");
    }
    for task in ["hotel cleaning", "the", "?"] {
        assert_eq!(ledger.serving(task), [""; 0], "{task}");
    }
}

#[test]
fn one_offer_must_hold_all_the_words_of_a_task() {
    let mut ledger = TestLedger::new();
    ledger.offers(1, json!([{"name": "bookFlight"}, {"name": "reviewHotels"}, {"name": "mergePDFs"}, {"name": "parseHTMLPage"}]));
    assert_eq!(ledger.serving("flight booking"), ["bookFlight"]);
    assert_eq!(ledger.serving("merging PDFs"), ["mergePDFs"]);
    assert_eq!(ledger.serving("html parsing"), ["parseHTMLPage"]);
    let view = ledger.latest();
    for task in ["hotel booking", "agent1"] {
        let found = view.listed_agents(&Search::for_task(task).unwrap(), (0, 10), ledger.now_ms);
        assert!(found.unwrap().agents.is_empty(), "{task}");
    }
    let many = String::from_iter((0..33).map(|n| format!("w{n} ")));
    assert!(
        ["", "for the", &many]
            .iter()
            .all(|it| Search::for_task(it).is_none())
    );
}

#[test]
fn a_capability_that_a_listed_agent_offers_is_matched_exactly() {
    let mut ledger = TestLedger::new();
    ledger.offers(1, json!([{"name": "book_hotel"}]));
    let exact = ledger.offers(2, json!([{"name": "Hotel"}]));
    assert_eq!(ledger.serving("hotel"), ["Hotel"]);
    ledger.order(json!({"type": "quarantine", "did": exact.did()}));
    assert_eq!(ledger.serving("hotel"), ["book_hotel"]);
}

#[test]
fn suggestions_are_the_five_closest_plain_names_of_listed_agents() {
    let mut ledger = TestLedger::new();
    let named = |names: &[&str]| Value::from_iter(names.iter().map(|it| json!({"name": it})));
    ledger.offers(
        1,
        named(&[
            "hotel_a",
            "hotel_b",
            "hotel_c",
            "hotel_d",
            "hotel_z",
            "translation",
        ]),
    );
    ledger.offers(
        2,
        json!([{"name": "hotel_z"}, {"name": "stay", "description": "Books hotels"}]),
    );
    let long = "book a cheap hotel and ".repeat(4);
    ledger.offers(
        3,
        named(&["book\u{202e} cheap hotel", "book '$cheap' hotel", &long]),
    );
    let gone = ledger.offers(4, named(&["book_cheap_hotel"]));
    ledger.files(&gone, json!({"type": "revoke"}));
    let suggested = |text| ledger.latest().suggestions(text, ledger.now_ms).unwrap();
    assert_eq!(
        suggested("cheap hotel booking"),
        ["stay", "hotel_z", "hotel_a", "hotel_b", "hotel_c"]
    );
    assert_eq!(suggested("plumbing"), [""; 0]);
}

#[test]
fn a_records_limit_counts_its_words_as_they_are_spelt() {
    let mut ledger = TestLedger::new();
    let agent = ledger.enrolled(1);
    let described = |word: fn(u32) -> String| {
        let description = String::from_iter((0..600).map(word));
        json!({"type": "register", "record": {"description": description}})
    };
    assert_eq!(
        ledger.refusal(&agent, described(|n| format!("{n}book {n}books "))),
        "INVALID_REQUEST"
    );
    assert_eq!(
        ledger.refusal(&agent, described(|n| format!("a{n}B{n}C{n} "))),
        ""
    );
}

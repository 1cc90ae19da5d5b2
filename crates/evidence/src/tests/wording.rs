//! What the report and the export both say of how a deal went, and that their wording is fixed.

use counterfoil_acnbp::{AbortReason, Role};
use counterfoil_custody::{Aside, Lapse, Sessions};
use counterfoil_rules::{Command, Observation, Parsed, schemas};
use counterfoil_session::{Messages, time::format_ms};
use counterfoil_statement::{Digest, Protocol, SessionKey, SessionRef, Signer};
use counterfoil_testkit::{
    a2cn,
    acnbp::{self, Move, Play},
    handshake,
};
use counterfoil_tlog::LogKey;
use serde_json::{Value, json};

use super::{
    custodian::{Custodian, ORIGIN},
    exports::export_of,
    member,
    reports::{assert_says, report},
    unpack, verified,
};
use crate::{
    Trust,
    manifest::{RENDERER, REPORT, hash},
};

struct Market {
    log: Custodian,
    buyer: Signer,
    seller: Signer,
}

fn rows(export: &[u8], table: &str) -> Vec<Value> {
    let lines = member(export, &format!("{table}.jsonl"));
    lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[track_caller]
fn assert_has(row: &Value, cells: Value) {
    for (column, value) in cells.as_object().unwrap() {
        assert_eq!(&row[column], value, "{column} in {row}");
    }
}

fn euros(sum: u32) -> Value {
    json!({"currency": "EUR", "pricingModel": "fixed", "fixedCost": sum})
}

impl Market {
    fn new() -> Self {
        let (mut log, [buyer, seller]) = (
            Custodian::new(),
            [1, 2].map(|seed| Signer::from_seed([seed; 32])),
        );
        log.enrol(&buyer);
        log.enrol(&seller);
        Self { log, buyer, seller }
    }

    /// Gives the statement, and whether it was accepted.
    fn says(
        &mut self,
        by: &Signer,
        protocol: Protocol,
        parties: &SessionRef,
        message: &Value,
    ) -> (String, bool) {
        let statement = self.log.sign(by, protocol, Some(parties), message);
        let accepted = self.log.take(&statement).ruling.accepted();
        (statement, accepted)
    }

    /// At CHF 95,000.00.
    fn purchase(&mut self) -> (SessionKey, SessionRef) {
        let mut deal = a2cn::play(&self.buyer, &self.seller, "renewal", self.log.now_ms);
        deal.params["currency"] = "CHF".into();
        let mut terms = a2cn::terms(9_500_000);
        terms["currency"] = "CHF".into();
        let (parties, sides) = (deal.parties(), [self.buyer.clone(), self.seller.clone()]);
        let messages = [
            deal.init(),
            deal.ack(),
            deal.initiator().offers(terms),
            deal.responder().accepts(),
        ];
        for (by, message) in sides.iter().cycle().zip(&messages) {
            assert!(self.says(by, Protocol::A2cn, &parties, message).1);
        }
        (self.log.key(Protocol::A2cn, &parties), parties)
    }

    fn refused_delivery(&mut self) -> SessionKey {
        let (key, parties) = self.purchase();
        let record: Value =
            serde_json::from_str(&member(&self.log.bundle(key), "record.json")).unwrap();
        let time = format_ms(self.log.now_ms);
        let notice = json!({"message_type": "delivery_notice", "message_id": "d-1", "delivery_timestamp": time});
        let refusal = json!({
            "message_type": "delivery_acknowledged", "message_id": "d-2", "delivery_notice_message_id": "d-1",
            "acknowledgment_timestamp": time, "accepted": false, "notes": "Forty seats are missing.",
        });
        for (by, mut message) in [(self.seller.clone(), notice), (self.buyer.clone(), refusal)] {
            message["session_id"] = "renewal".into();
            message["transaction_record_hash"] = record["record_hash"].clone();
            assert!(self.says(&by, Protocol::A2cn, &parties, &message).1);
        }
        key
    }

    fn binding(
        &mut self,
        id: &str,
        costs: Value,
        then: impl FnOnce(&mut Play) -> Vec<Move>,
    ) -> SessionKey {
        let mut deal = acnbp::play(&self.buyer, &self.seller, id, self.log.now_ms);
        deal.terms["offeredCosts"] = costs;
        let bound = [
            deal.request(),
            deal.offer(),
            deal.establish(Role::Requester),
            deal.accept(),
            deal.confirm(),
        ];
        for step in bound.into_iter().chain(then(&mut deal)) {
            assert!(
                self.says(&step.signer, Protocol::Acnbp, &step.session, &step.message)
                    .1
            );
        }
        self.log.key(Protocol::Acnbp, deal.session())
    }

    fn amended(&mut self, id: &str, accepted: bool) -> SessionKey {
        self.binding(id, euros(400), |deal| {
            let update = deal.update(json!({"newTerms": {"newCosts": euros(450)}}));
            vec![update, deal.acknowledge(accepted)]
        })
    }

    fn aborted(&mut self) -> SessionKey {
        self.binding("aborted", euros(400), |deal| {
            vec![deal.abort(Role::Requester, AbortReason::Quality)]
        })
    }

    /// The responder chooses `version`, where 3.0 and 2.0 were proposed.
    fn handshake(&mut self, version: &str) -> SessionKey {
        let (buyer, seller, protocol) =
            (self.buyer.clone(), self.seller.clone(), Protocol::Handshake);
        let mut shake = handshake::play(&buyer, &seller, version, ORIGIN, self.log.now_ms);
        shake.answer["version"] = version.into();
        let key = self.log.key(protocol, &shake.parties);
        let (hello, _) = self.says(&buyer, protocol, &shake.parties, &shake.hello);
        let (answer, accepted) = self.says(&seller, protocol, &shake.parties, &shake.answer);
        if accepted {
            let [hello, answer] = [hello, answer].map(|it| Digest::of_bytes(it.as_bytes()));
            let confirm = json!({"type": "confirm", "hello": hello, "answer": answer});
            assert!(self.says(&buyer, protocol, &shake.parties, &confirm).1);
        } else {
            let (deadline_ms, _) = self.log.world.session(key).unwrap().lapse_due().unwrap();
            self.log.now_ms += 86_400_000;
            let lapse = self.log.state(&Observation::Lapse(Lapse {
                session: key,
                deadline_ms,
            }));
            assert_eq!(lapse.ruling.state.as_deref(), Some("TIMED_OUT"));
        }
        key
    }

    fn export(&mut self, sessions: &[SessionKey], terms: bool) -> Vec<u8> {
        let export = export_of(&mut self.log, self.buyer.did(), sessions, terms, None);
        verified(&export, &self.log.trust());
        export
    }

    /// `cells` are of the session's row in an export with terms.
    #[track_caller]
    fn assert_reads(&mut self, key: SessionKey, sentences: &[&str], cells: Value) -> Vec<u8> {
        assert_says(&report(&mut self.log, key), sentences);
        let export = self.export(&[key], true);
        assert_has(&rows(&export, "sessions")[0], cells);
        export
    }
}

#[test]
fn every_shared_type_of_message_has_a_sentence() {
    let of_registry = schemas().into_iter().filter(|it| it.0 == "registry");
    let shared = [Aside::schemas(), Command::schemas(), Observation::schemas()].concat();
    for kind in of_registry
        .map(|it| it.1)
        .chain(shared.iter().map(|it| it.0))
    {
        let line = Parsed::describe_kind(kind).unwrap_or_else(|| panic!("{kind} has no sentence"));
        let words = format!("{} {}", line.noun, line.action);
        assert!(!words.contains(['_', '{', '}']), "{kind}: {words}");
    }
}

#[test]
fn francs_read_as_francs() {
    let mut market = Market::new();
    let (key, _) = market.purchase();
    let sentences = [
        "<bdi>CHF 95,000.00</bdi></b> <span class=\"note\">Agreed<",
        "made an offer of CHF 95,000.00.",
        ">CHF 95,000.00 (9500000)<",
    ];
    market.assert_reads(
        key,
        &sentences,
        json!({"price": "CHF 95,000.00", "currency": "CHF", "total_minor": 9_500_000}),
    );
    let row = &rows(&market.export(&[key], false), "sessions")[0];
    assert_has(
        row,
        json!({"price": null, "total_minor": null, "outcome": null, "phase": "agreed"}),
    );
}

#[test]
fn a_refused_delivery_reads_as_refused() {
    let mut market = Market::new();
    let key = market.refused_delivery();
    let sentences = [
        "The Initiator refused the delivery.",
        "<blockquote>Forty seats are missing.",
    ];
    let export = market.assert_reads(key, &sentences, json!({"disputed": true}));
    assert!(member(&export, "sessions.csv").contains("the delivery was refused"));
    assert!(member(&export, REPORT).contains("refused the delivery"));
    assert_has(
        &rows(&market.export(&[key], false), "outcomes")[0],
        json!({"disputed": 1}),
    );
}

#[test]
fn only_an_accepted_amendment_changes_the_price() {
    let mut market = Market::new();
    let (accepted, refused) = (market.amended("yes", true), market.amended("no", false));
    let sentences = [
        "EUR 450.00</bdi></b> <span class=\"note\">Agreed, as amended<",
        "The Requester accepted a proposed amendment.",
    ];
    market.assert_reads(
        accepted,
        &sentences,
        json!({"currency": "EUR", "total_minor": 45_000}),
    );
    let sentences = [
        "EUR 400.00</bdi></b> <span class=\"note\">Agreed<",
        "The Requester refused a proposed amendment.",
    ];
    market.assert_reads(
        refused,
        &sentences,
        json!({"currency": "EUR", "total_minor": 40_000}),
    );
}

#[test]
fn a_rate_or_a_tiered_price_is_given_in_full_and_as_no_total() {
    let tiers = json!([{"name": "first", "upToQuantity": 1000, "pricePerUnit": 0.1}, {"name": "rest", "pricePerUnit": 0.08}]);
    let cases = [
        (
            json!({"currency": "EUR", "pricingModel": "subscription", "fixedCost": 400, "unitDescription": "month"}),
            "EUR 400.00 a month",
        ),
        (
            json!({"currency": "EUR", "pricingModel": "tiered", "unitDescription": "word", "tiers": tiers}),
            "tiered: EUR 0.10 per word up to 1000; EUR 0.08 per word",
        ),
    ];
    for (costs, price) in cases {
        let mut market = Market::new();
        let key = market.binding("priced", costs, |_| Vec::new());
        market.assert_reads(
            key,
            &[&format!("<b><bdi>{price}</bdi></b>")],
            json!({"price": price, "total_minor": null}),
        );
    }
}

#[test]
fn an_aborted_deal_has_its_reason_and_is_not_counted_as_agreed() {
    let mut market = Market::new();
    let key = market.aborted();
    let outcome = "The Requester ended the binding unperformed, citing poor quality.";
    let export = market.assert_reads(
        key,
        &[outcome],
        json!({"phase": "failed", "outcome": outcome}),
    );
    assert!(member(&export, REPORT).contains("poor quality"));

    let done = market.binding("done", euros(400), |deal| vec![deal.commit()]);
    for terms in [true, false] {
        let counts = json!({"sessions": 2, "agreed": 1, "not_agreed": 1, "open": 0, "disputed": 1});
        assert_has(
            &rows(&market.export(&[key, done], terms), "outcomes")[0],
            counts,
        );
    }
}

#[test]
fn a_refused_handshake_does_not_read_as_silence() {
    let mut market = Market::new();
    let key = market.handshake("9.9");
    let cells = json!({"state": "TIMED_OUT", "last_refused": true, "outcome": "The ledger refused the handshake in entry 5."});
    market.assert_reads(
        key,
        &["The ledger refused the handshake in entry 5."],
        cells,
    );

    let export = market.export(&[key], false);
    assert!(member(&export, REPORT).contains("its last message was refused"));
    assert!(rows(&export, "outcomes").is_empty());
}

/// A verifier compares the wording of its own renderer byte for byte, so a release that changed it
/// would refuse sound evidence. If this fails and the renderer's version has been released, raise
/// it. The second hash also moves with a change to the log that the story makes.
#[test]
fn the_wording_changes_only_with_the_renderer() {
    let golden = |folder: &str, name: &str| {
        let folder = format!("{}/../../tests/golden/{folder}", env!("CARGO_MANIFEST_DIR"));
        let key = std::fs::read_to_string(format!("{folder}/first.vkey")).unwrap();
        let policy = Some(key.trim().parse::<LogKey>().unwrap().into());
        let file = std::fs::read(format!("{folder}/{name}")).unwrap();
        verified(
            &file,
            &Trust {
                policy,
                ..Trust::default()
            },
        )
        .report
        .unwrap()
        .html()
    };
    let golden = golden("bundle-v1", "evidence.zip") + &golden("export-v1", "export.zip");

    let mut market = Market::new();
    let sessions = [
        market.refused_delivery(),
        market.amended("amended", true),
        market.aborted(),
        market.handshake("2.0"),
        market.handshake("9.9"),
    ];
    let mut wording = sessions
        .map(|key| member(&market.log.bundle(key), REPORT))
        .concat();
    for terms in [true, false] {
        let export = market.export(&sessions, terms);
        let tables = unpack(&export)
            .into_keys()
            .filter_map(|name| Some(name.strip_suffix(".csv")?.to_owned()));
        let tables =
            tables.flat_map(|table| ["csv", "jsonl"].map(|ending| format!("{table}.{ending}")));
        for name in tables.chain([REPORT, "summary.json"].map(String::from)) {
            wording += &member(&export, &name);
        }
    }
    let [golden, wording] = [golden, wording].map(|text| hash(text.as_bytes()));
    assert_eq!(
        (RENDERER, &golden[..16], &wording[..16]),
        (2, "f7136e055e08af0c", "62622a6096941cd4")
    );
}

//! People, firms and files are named, each on somebody's stated word, and no row is raw.

use reqwest::Method;

use super::*;
use crate::harness::{Export, Reply};

/// TechCorp's officer has complained for the buyer, and an arbiter has been accepted and has ruled.
struct Case {
    firm: Firm,
    key: SessionKey,
    arbiter: Client,
}

impl Case {
    async fn new() -> Self {
        let firm = Firm::new().await;
        let (ledger, arbiter) = (&firm.ledger, firm.ledger.outsider());
        let (officer, judge) = (firm.officer.signer().did(), arbiter.signer().did());
        for enrolment in [
            json!({"type": "enrol", "did": judge, "role": "arbiter", "name": "Judge Ito"}),
            json!({"type": "enrol", "did": officer, "role": "officer", "organisation": "TechCorp", "name": "Staff 114"}),
        ] {
            accepted(&ledger.operator(), order(enrolment)).await;
        }
        let authorise = json!({"type": "authorise", "officer": officer, "name": "Ada Roe"});
        accepted(&firm.buyer, order(authorise)).await;
        let key = firm.deal("renewal").await;
        ledger
            .run("dispute open renewal --ground quality --text Faulty --signer officer.jwk")
            .exits(0);
        let parties = firm.buyer.session(key).await.unwrap().parties;
        for (by, message) in [
            (&firm.buyer, json!({"type": "referral", "arbiter": judge})),
            (
                &firm.seller,
                json!({"type": "referral_acceptance", "arbiter": judge}),
            ),
            (
                &arbiter,
                json!({"type": "resolution", "prevailing": parties.initiator, "text": "It was."}),
            ),
        ] {
            accepted(by, Deposit::in_session(Protocol::A2cn, &parties, message)).await;
        }
        Self { firm, key, arbiter }
    }

    async fn bundle_of(&self, reader: &Client) -> Export {
        let zip = reader.bundle(self.key).await.unwrap();
        let bundle = Export::unzip(&zip);
        bundle
            .verify(&self.firm.ledger, "")
            .exits(0)
            .says("under the names");
        bundle
    }
}

fn vouched(name: &str) -> String {
    format!(
        "<b><bdi>{name}</bdi></b> <span class=\"note\">as enrolled by the ledger&#39;s operator"
    )
}

#[tokio::test]
async fn a_bundle_gives_the_operators_names_only_to_those_who_may_know_them() {
    let case = Case::new().await;
    let Firm {
        officer, seller, ..
    } = &case.firm;
    let names = [
        "TechCorp",
        "Staff 114 (officer of TechCorp)",
        "Acme",
        "Judge Ito (arbiter)",
    ];
    for (reader, known) in [
        (officer, [true, true, false, true]),
        (seller, [false, false, true, true]),
        (&case.arbiter, [false, false, false, true]),
    ] {
        let bundle = case.bundle_of(reader).await;
        let report = &bundle.0["report.html"];
        assert_eq!(names.map(|it| report.contains(&vouched(it))), known);
        assert_eq!(bundle.holds("Staff 114"), known[1]);
        for words in [
            "<q><bdi>Ada Roe</bdi></q> <span class=\"note\">by the Initiator&#39;s signed word",
            "Spoke for the Initiator, which had signed an authorisation.",
            "), acting for the Initiator, complained.",
        ] {
            assert!(report.contains(words), "{words}");
        }
    }
}

#[tokio::test]
async fn an_export_names_its_people_and_says_whose_word_another_partys_name_is() {
    let case = Case::new().await;
    let Firm {
        ledger, officer, ..
    } = &case.firm;
    for terms in [false, true] {
        let request = json!({"organisation": "TechCorp", "terms": terms});
        let export = ledger.export(&ledger.operator(), request).await;
        let row = &export.rows("sessions")[0];
        let named = |side| {
            [
                &row[format!("{side}_name")],
                &row[format!("{side}_name_source")],
            ]
        };
        assert_eq!(
            named("initiator"),
            ["TechCorp", "as enrolled by the ledger's operator"]
        );
        assert_eq!(
            named("responder"),
            ["Seller Inc", "by the other party's word"]
        );
        // The operator asked, but the export is TechCorp's.
        assert!(!export.holds("Acme"));
        for words in [
            "Staff 114 (officer of TechCorp), acting for an agent of TechCorp, complained",
            "Judge Ito (arbiter) signed a resolution in favour of",
            "The other party accepted as arbiter",
        ] {
            assert!(export.0["events.csv"].contains(words), "{words}");
            assert!(export.0["report.html"].contains(words), "{words}");
        }
    }
    let own = ledger
        .export(officer, json!({"agent": case.firm.buyer.signer().did()}))
        .await;
    assert!(own.0["report.html"].contains("<b><bdi>Staff 114 (officer of TechCorp)</bdi></b>"));
}

#[tokio::test]
async fn an_officers_request_for_erasure_is_her_own_act_and_nobodys_hearsay() {
    let firm = Firm::new().await;
    let key = firm.deal("renewal").await;
    accepted(
        &firm.officer,
        order(json!({"type": "request_erasure", "session": key})),
    )
    .await;
    let bundle = Export::unzip(&firm.seller.bundle(key).await.unwrap());
    let sentence = "The Officer, acting for the Initiator, asked that the session be erased.";
    assert!(bundle.0["report.html"].contains(sentence) && !bundle.holds("TechCorp"));

    let export = firm.ledger.export(&firm.seller, json!({})).await;
    let mut events = export.rows("events").into_iter();
    let row = events.find(|it| it["event"] == "erasure_request").unwrap();
    let detail = row["detail"].as_str().unwrap();
    assert!(
        detail.starts_with("An officer, acting for the other party, asked"),
        "{detail}"
    );
    assert_eq!(row["attribution"], "signed");
    let shown = firm.ledger.run("show renewal --signer buyer.jwk").exits(0);
    shown.says("signed by the officer");
}

#[tokio::test]
async fn no_export_has_an_address_and_only_one_with_terms_has_an_authorisation() {
    let Case { firm, .. } = Case::new().await;
    for (email, is_good) in [("private@techcorp.example", true), ("private@", false)] {
        let notify = order(json!({"type": "notify", "email": email}));
        assert_eq!(
            firm.officer.deposit(&notify).await.unwrap().accepted(),
            is_good
        );
    }
    for terms in [true, false] {
        let export = firm
            .ledger
            .export(&firm.officer, json!({"terms": terms}))
            .await;
        assert_eq!(
            (export.holds("private@"), export.holds("Ada Roe")),
            (false, terms)
        );
    }
}

#[tokio::test]
async fn every_event_is_a_sentence_with_terms_and_without() {
    let firm = Firm::busy().await;
    for terms in [false, true] {
        let request = json!({"organisation": "TechCorp", "terms": terms});
        let export = firm.ledger.export(&firm.ledger.operator(), request).await;
        for row in export.rows("events") {
            let detail = row["detail"].as_str().unwrap();
            let raw = format!("{}:", row["type"].as_str().unwrap());
            let is_sentence = detail.starts_with(char::is_uppercase) && detail.ends_with('.');
            assert!(
                is_sentence && !detail.starts_with(&raw) && !detail.contains('{'),
                "{detail}"
            );
        }
    }
}

#[tokio::test]
async fn a_superseded_session_is_listed_and_not_counted() {
    let firm = Firm::new().await;
    let mut deal = negotiation(&firm.buyer, &firm.seller, "live");
    all_accepted(&firm.buyer, &in_a2cn(&deal.pending(), [deal.init()])).await;
    all_accepted(&firm.buyer, &in_a2cn(&deal.parties(), deal.agree(&[100]))).await;
    let export = firm.ledger.export(&firm.officer, json!({})).await;
    assert_eq!(
        export.column("sessions", "state"),
        ["SUPERSEDED", "COMPLETED"]
    );
    let summary = export.summary();
    assert_eq!(
        [&summary["sessions"], &summary["sessions_superseded"]],
        [1, 1]
    );
    assert!(export.0["report.html"].contains("Sessions: 1."));
}

#[tokio::test]
async fn a_file_is_named_for_its_deal_or_its_period_in_safe_characters() {
    let firm = Firm::new().await;
    let ledger = &firm.ledger;
    let mut deal = negotiation(&firm.buyer, &firm.seller, "renewal");
    deal.params["subject"] = "../Prüfung \"7\"\r\n$(id)".into();
    all_accepted(&firm.buyer, &in_a2cn(&deal.parties(), deal.agree(&[100]))).await;
    let key = firm.buyer.all_sessions(Default::default()).await.unwrap()[0].key;

    let path = format!("/v1/sessions/{key}/evidence");
    let reply = Reply::to(ledger.request(Method::POST, &path, Some(firm.buyer.signer()))).await;
    let stem = format!("evidence-Prufung-7-id-{key:.12}");
    let header = format!("attachment; filename=\"{stem}.zip\"");
    assert_eq!(reply.header("content-disposition"), Some(&*header));
    ledger
        .run("bundle renewal --signer buyer.jwk")
        .exits(0)
        .says(&format!("Saved {stem}-20"));

    for (flags, period) in [
        (
            "--period 2026-02 --zone Asia/Tokyo",
            "2026-02-01-to-2026-02-28",
        ),
        ("--period 2026-03-29 --zone Europe/Berlin", "2026-03-29"),
        ("--from 2026 --zone UTC", "from-2026-01-01"),
        ("--zone UTC", "all"),
    ] {
        let run = ledger
            .run(&format!("export {flags} --signer officer.jwk"))
            .exits(0);
        let name = format!("export-TechCorp-{period}-{}.zip", ledger.size().await - 1);
        assert!(ledger.desk.path(&name).exists(), "{name}: {}", run.stderr);
    }
}

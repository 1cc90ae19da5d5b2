//! Versions of the rules and of the renderer. Each verdict is the same for a bundle and an export.

use counterfoil_governance::RaiseRules;
use counterfoil_rules::Observation;
use counterfoil_session::World;
use counterfoil_statement::{Protocol, Signer};
use counterfoil_testkit::a2cn;
use serde_json::json;

use super::{
    Story, assert_refused, assert_undecided,
    custodian::{Custodian, NOW_MS},
    exports::export_of,
    member, pack, unpack, verified,
};
use crate::{
    Logged,
    archive::Members,
    manifest::{RENDERER, REPORT},
};

impl Story {
    pub(super) fn under(rules: u32) -> Self {
        let [buyer, seller] = [1, 2].map(|seed| Signer::from_seed([seed; 32]));
        Self::on(Custodian::under(rules), buyer, seller)
    }

    fn raised() -> Self {
        let mut story = Self::under(1);
        story.log.upgrade();
        story
    }

    fn accepted_under(&mut self, rules: u32) -> u64 {
        let statement = self.statement(&self.buyer.clone(), |deal| deal.initiator().accepts());
        let entry = self
            .log
            .take_as(&statement, |decision| decision.ruling.rules = rules);
        entry.index.0
    }

    pub(super) fn bundle_and_export(&mut self) -> [Vec<u8>; 2] {
        let (bundle, key) = (self.bundle(), self.key());
        [
            bundle,
            export_of(&mut self.log, self.buyer.did(), &[key], true, None),
        ]
    }
}

fn put(name: &str) -> impl FnOnce(&mut Members) {
    move |members| drop(members.insert(name.into(), "Other words.".into()))
}

#[test]
fn the_rules_may_rise_in_the_middle_of_a_session() {
    let mut story = Story::raised();
    assert_eq!(
        story
            .buyer_says(|deal| deal.initiator().accepts())
            .ruling
            .rules,
        2
    );
    let [bundle, export] = story.bundle_and_export();
    let said = verified(&bundle, &story.log.trust());
    assert!(said.checked.concat().contains("(version 1, 2)"));
    assert!(member(&bundle, REPORT).contains("to version 2"));
    assert!(
        verified(&export, &story.log.trust())
            .report
            .unwrap()
            .enclosed
    );
}

#[test]
fn a_ruling_under_any_version_but_the_one_in_force_is_refused() {
    for (mut story, found, in_force) in [
        (Story::raised(), 1, 2),
        (Story::under(2), 1, 2),
        (Story::under(1), 2, 1),
    ] {
        let index = story.accepted_under(found);
        let cause = format!(
            "entry {index} was judged under version {found} of the rules, though version {in_force} was in force"
        );
        for file in story.bundle_and_export() {
            assert_refused(&file, &story.log.trust(), &cause);
        }
    }
}

#[test]
fn a_ledger_cannot_lower_its_rules_again() {
    let mut story = Story::raised();
    let lower = Observation::RaiseRules(RaiseRules {
        version: 1,
        upgrade: None,
    })
    .to_value();
    let policy = story.log.entries[0].entry.leaf.stream;
    let statement = story.log.sign(
        &story.log.ledger,
        counterfoil_statement::Protocol::Ledger,
        None,
        &lower,
    );
    let accepted = story.log.entries.last().unwrap().entry.ruling.clone();
    story.log.take_as(&statement, |decision| {
        let ruling = &mut decision.ruling;
        (decision.stream, ruling.findings) = (policy, Vec::new());
        (ruling.verdict, ruling.effect) = (accepted.verdict, accepted.effect);
    });
    for file in story.bundle_and_export() {
        assert_refused(&file, &story.log.trust(), "though version 2 was in force");
    }
}

#[test]
fn unknown_rules_are_undecided_unless_the_file_has_been_changed() {
    let mut story = Story::new();
    story.accepted_under(99);
    for file in story.bundle_and_export() {
        assert_undecided(&file, &story.log.trust(), "version 99 of the rules");
        let mut members = unpack(&file);
        put(REPORT)(&mut members);
        assert_refused(
            &pack(&members),
            &story.log.trust(),
            "report.html has been changed",
        );
    }
}

#[test]
fn the_rules_at_the_cut_off_say_which_renderers_are_allowed() {
    let mut story = Story::raised();
    for file in story.bundle_and_export() {
        let (log, trust) = (&story.log, story.log.trust());
        assert_refused(
            &log.resign_as(1, &file, |_| {}),
            &trust,
            "none older than version 2",
        );
        assert_undecided(
            &log.resign_as(RENDERER + 1, &file, |_| {}),
            &trust,
            "this release renders",
        );
        assert_refused(
            &log.resign(&file, put(REPORT)),
            &trust,
            "report.html is not the one",
        );
        let report = verified(&file, &trust).report.unwrap();
        assert!(report.enclosed && report.html() == member(&file, REPORT));
    }
}

#[test]
fn of_an_allowed_older_renderer_only_the_wording_goes_unchecked() {
    let mut story = Story::under(1);
    story.buyer_says(|deal| deal.initiator().accepts());
    let [bundle, export] = story.bundle_and_export();
    let cases = [
        (bundle, &[REPORT][..], &["record.json", "policy.json"][..]),
        (
            export,
            &[REPORT, "summary.json", "sessions.csv", "events.jsonl"],
            &["a2cn/000001.jsonl"],
        ),
    ];
    let (log, trust) = (&story.log, story.log.trust());
    for (file, wording, evidence) in cases {
        for name in wording {
            let old = log.resign_as(1, &file, put(name));
            let said = verified(&old, &trust);
            assert!(said.on_trust[0].starts_with("The enclosed wording"));
            let report = said.report.unwrap();
            assert!(!report.enclosed && report.html() == member(&file, REPORT));

            let mut members = unpack(&old);
            members.get_mut(*name).unwrap().push(b'!');
            assert_refused(&pack(&members), &trust, "has been changed");
        }
        for name in evidence {
            assert_refused(
                &log.resign_as(1, &file, put(name)),
                &trust,
                "is not the one that the entries yield",
            );
        }
        assert_refused(
            &log.resign_as(1, &file, put("notes.html")),
            &trust,
            "has been added",
        );
    }
}

#[test]
fn an_absent_partys_concession_verifies_with_its_magnitude_and_shows_nobodys_confidants() {
    for mut log in [Custodian::new(), Custodian::under(1)] {
        let [buyer, seller] = [1, 2].map(|seed| Signer::from_seed([seed; 32]));
        let mut deal = a2cn::play(&buyer, &seller, "renewal-7", NOW_MS);
        log.enrol(&buyer);
        let messages = deal.agree(&[9_500_000]);
        let mut story = Story {
            log,
            deal,
            buyer,
            seller,
        };
        for message in messages {
            story.buyer_says(|_| message);
        }
        if story.log.world.config().rules < 2 {
            story.log.upgrade();
        }
        story
            .log
            .order(&json!({"type": "set_policy", "rates": {"USD": 20.5}}));
        for with in [
            json!(["did:web:confidant.example"]),
            json!(["confidant.example"]),
            json!("did:web:confidant.example"),
        ] {
            let order = json!({"type": "share_experience", "with": with});
            let statement = story.log.sign(&story.buyer, Protocol::Ledger, None, &order);
            story.log.take(&statement);
        }
        story.buyer_says(|_| json!({"type": "complaint", "ground": "quality", "text": "Slow."}));
        story.seller_says(|_| json!({"type": "complaint_answer", "plea": "concede"}));
        for file in story.bundle_and_export() {
            verified(&file, &story.log.trust());
            let members = unpack(&file).into_values();
            let text =
                String::from_iter(members.map(|it| format!("{}\n", String::from_utf8_lossy(&it))));
            let entries = text.lines().filter_map(|it| Logged::from_line(it).ok());
            let messages = Vec::from_iter(entries.map(|it| it.message().clone()));
            assert!(messages.iter().any(|it| it["magnitude"] == 6));
            assert!(messages.iter().all(|it| it["type"] != "share_experience"));
            assert!(!text.contains("confidant"));
        }
    }
}

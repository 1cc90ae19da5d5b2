//! Disputes and exhibits in a bundle.

use counterfoil_custody::{ExhibitHeld, FileHash};
use counterfoil_rules::Observation;
use counterfoil_statement::{Entry, Signer};
use serde_json::{Value, json};

use super::{
    Story, assert_refused, member,
    reports::{assert_says, report},
    unpack, verified,
};

const FILE: &[u8] = b"seats,60\n";

impl Story {
    fn disputed() -> Self {
        let mut story = Self::agreed();
        let text = "Forty <b>seats</b> are missing.";
        story
            .buyer_says(|_| json!({"type": "complaint", "ground": "wrong_quantity", "text": text}));
        story
    }

    fn arbiter_says(&mut self, message: Value) -> Entry {
        let statement = self.statement(&arbiter(), |_| message);
        self.log.take(&statement)
    }

    fn buyer_exhibits(&mut self, name: &str, file: &[u8]) -> Entry {
        let (session, sha256, bytes) = (self.key(), FileHash::of(file), file.len());
        let entry = self.buyer_says(
            |_| json!({"type": "exhibit", "name": name, "sha256": sha256, "bytes": bytes}),
        );
        let held = Observation::ExhibitHeld(ExhibitHeld { session, sha256 });
        self.log.state(&held);
        entry
    }

    fn bundle_with(&mut self, file: &[u8]) -> Vec<u8> {
        let draft = self.log.draft(self.key());
        let anchor = self.log.anchor(&draft.indices());
        self.log.seal(&draft, anchor, Some(file))
    }

    fn report(&mut self) -> String {
        let key = self.key();
        report(&mut self.log, key)
    }
}

fn arbiter() -> Signer {
    Signer::from_seed([9; 32])
}

#[test]
fn only_a_resolution_that_counts_is_reported_as_the_end_of_a_dispute() {
    let mut story = Story::disputed();
    let for_buyer =
        json!({"type": "resolution", "prevailing": story.buyer.did(), "text": "All 100 were due."});
    story.buyer_says(|_| json!({"type": "referral", "arbiter": arbiter().did()}));
    story.buyer_says(|_| for_buyer.clone());
    let open = story.report();
    assert!(!open.contains("Neither party had lodged") && !open.contains("Prevailing party"));
    assert_says(
        &open,
        &[
            "Open. The Initiator's complaint had no answer yet.",
            "An answer was due by 2027-01-15",
            "Forty &#60;b&#62;seats",
            "in favour of the Initiator. The other party had not agreed",
            &format!(
                "as arbiter the holder of {}. The other party had not agreed",
                arbiter().did()
            ),
        ],
    );

    story.seller_says(|_| json!({"type": "complaint_answer", "plea": "contest"}));
    story.seller_says(|_| json!({"type": "referral_acceptance", "arbiter": arbiter().did()}));
    let ruling = story.arbiter_says(for_buyer).index;
    let closed = story.report();
    assert!(!closed.contains("a message of type"));
    assert_says(
        &closed,
        &[
            &format!("The Arbiter ruled in entry {ruling} that the Initiator prevails."),
            &format!(
                "Prevailing party</th><td>Initiator<div><code>{}",
                story.buyer.did()
            ),
            "on the ground &#34;wrong quantity&#34;, was upheld.",
            "The Responder answered the complaint by contesting it.",
            "Accepted by both parties",
        ],
    );
}

#[test]
fn the_dispute_shows_all_that_each_side_said_in_order_and_the_remedy() {
    let mut story = Story::disputed();
    let (buyer, seller) = (story.buyer.did().clone(), story.seller.did().clone());
    let contest = |text| json!({"type": "complaint_answer", "plea": "contest", "text": text});
    let ruling = |text, remedy: Value| json!({"type": "resolution", "prevailing": buyer, "text": text, "remedy": remedy});
    let remedy = json!({"by": seller, "amount": {"value": "400", "currency": "EUR"}, "action": "Deliver the seats", "due": "2027-03-01T00:00:00Z"});
    let entries = [
        story.seller_says(|_| contest("First defence.")),
        story.seller_says(|_| contest("Second defence.")),
        story.buyer_says(|_| json!({"type": "objection", "text": "Both are wrong."})),
        story.buyer_says(|_| json!({"type": "complaint_withdrawal", "text": "We will wait."})),
        story.buyer_says(
            |_| json!({"type": "complaint", "ground": "deadline", "text": "We waited."}),
        ),
        story.buyer_says(|_| json!({"type": "referral", "arbiter": arbiter().did()})),
        story.seller_says(|_| json!({"type": "referral_acceptance", "arbiter": arbiter().did()})),
        story.arbiter_says(ruling("They were due.", remedy)),
    ];
    for entry in entries {
        assert!(entry.ruling.accepted(), "{:?}", entry.ruling);
    }
    let report = story.report();
    let (_, section) = report.split_once("<h2 id=\"dispute\">").unwrap();
    let (mut rest, _) = section.split_once("<h2").unwrap();
    for words in [
        "The Responder is to pay EUR 400.00 and to do as the remedy says, by 2027-03-01 00:00:00 UTC.",
        "<blockquote>Deliver the seats",
        "seats&#60;/b&#62; are missing.",
        "First defence.",
        "Second defence.",
        "Both are wrong.",
        "We will wait.",
        "We waited.",
        "accepted as arbiter",
        "the losing party is to pay EUR 400.00",
        "They were due.",
    ] {
        (_, rest) = rest.split_once(words).expect(words);
    }
}

#[test]
fn an_exhibit_travels_under_a_harmless_name_and_no_other_file_can_take_its_place() {
    let mut story = Story::disputed();
    let entry = story.buyer_exhibits("../Sitzplätze C:\\.csv", FILE).index;
    let name = format!("exhibits/{entry}-.._Sitzpl_tze_C__.csv");
    let (bundle, trust) = (story.bundle_with(FILE), story.log.trust());
    verified(&bundle, &trust);
    assert_eq!(member(&bundle, &name).as_bytes(), FILE);

    let ledger_writes = |name: &str, file: &[u8]| {
        (story.log).resign(&bundle, |members| {
            drop(members.insert(name.into(), file.into()))
        })
    };
    let swapped = ledger_writes(&name, b"seats,99\n");
    assert_refused(&swapped, &trust, "is not the file that entry");
    assert_refused(
        &ledger_writes("exhibits/1-a.csv", FILE),
        &trust,
        "has been added",
    );
    let dropped = (story.log).resign(&bundle, |members| drop(members.remove(&name)));
    assert_refused(&dropped, &trust, "report.html is not the one");
}

#[test]
fn a_damaged_exhibit_is_left_out_and_the_report_says_that_it_is_not_there() {
    let mut story = Story::disputed();
    story.buyer_exhibits("seats.csv", FILE);
    let bundle = story.bundle_with(b"rotten");
    verified(&bundle, &story.log.trust());
    let members = unpack(&bundle);
    assert!(members.keys().all(|name| !name.starts_with("exhibits/")));
    assert!(member(&bundle, "report.html").contains("No. The ledger had taken it into custody"));
}

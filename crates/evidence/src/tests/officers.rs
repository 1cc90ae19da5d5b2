//! The operator enrols an officer of its own choosing, and the ledger records her as answering for the seller.

use counterfoil_statement::{Draft, Effect, Protocol, Signer, Verdict};
use serde_json::json;

use super::{Story, assert_refused, custodian::ORIGIN, exports::export_of, verified};

fn officer() -> Signer {
    Signer::from_seed([40; 32])
}

impl Story {
    fn authorisation(&self, by: &Signer, of: &Signer, expires: &str) -> String {
        let order = json!({"type": "authorise", "officer": of.did(), "name": "Legal desk", "expires": expires});
        self.log.sign(by, Protocol::Ledger, None, &order)
    }

    /// The ledger takes it whatever she carries. Gives the bundle, and an export with terms.
    fn answered_under(&self, authorisation: &[String]) -> ([Vec<u8>; 2], crate::Trust) {
        let mut story = self.clone();
        let (key, parties, seller) = (
            story.key(),
            story.deal.parties(),
            story.seller.did().clone(),
        );
        let enrol = json!({"type": "enrol", "did": officer().did(), "role": "officer", "organisation": "Acme"});
        story.log.order(&enrol);
        let complaint = story
            .buyer_says(|_| json!({"type": "complaint", "ground": "quality", "text": "Slow."}));
        let answer = json!({"type": "complaint_answer", "plea": "contest"});
        let draft = Draft::plain(Protocol::A2cn, Some(&parties), &answer);
        let statement =
            draft.sign_under(authorisation, &officer(), ORIGIN, story.log.now_ms / 1000);
        let entry = story.log.take_as(&statement, |decision| {
            let ruling = &mut decision.ruling;
            (ruling.verdict, ruling.effect) = (Verdict::Accepted, Effect::Applies);
            (ruling.speaks_for, ruling.state) = (Some(seller), complaint.ruling.state.clone());
            ruling.findings.clear();
            decision.stream = key;
        });
        let parsed = story.log.entries.last().unwrap().parsed.clone().unwrap();
        for order in counterfoil_rules::observe(&story.log.world, &parsed, &entry) {
            let statement = story
                .log
                .sign(&story.log.ledger, Protocol::Ledger, None, &order);
            story.log.take(&statement);
        }
        let export = export_of(
            &mut story.log.clone(),
            story.buyer.did(),
            &[key],
            true,
            None,
        );
        ([story.bundle(), export], story.log.trust())
    }
}

#[test]
fn a_verifier_holds_an_agent_to_an_officers_word_only_on_the_agents_signature() {
    let (story, forger) = (Story::agreed(), Signer::from_seed([41; 32]));
    let (seller, later) = (&story.seller, "2099-01-01T00:00:00Z");
    let ([bundle, export], trust) =
        story.answered_under(&[story.authorisation(seller, &officer(), later)]);
    verified(&export, &trust);
    assert!(
        verified(&bundle, &trust)
            .on_trust
            .concat()
            .contains("officer")
    );

    let forged = story.authorisation(
        &forger.clone().named(seller.kid().clone()),
        &officer(),
        later,
    );
    let cases = [
        (vec![], "NOT_SESSION_PARTY"),
        (vec![forged], "wrong signature"),
        (
            vec![story.authorisation(&forger, &officer(), later)],
            "not from a party",
        ),
        (
            vec![story.authorisation(&story.buyer, &officer(), later)],
            "not in force",
        ),
        (
            vec![story.authorisation(seller, &forger, later)],
            "for someone else",
        ),
        (
            vec![story.authorisation(seller, &officer(), "2020-01-01T00:00:00Z")],
            "has run out",
        ),
    ];
    for (authorisation, reason) in cases {
        let ([bundle, export], trust) = story.answered_under(&authorisation);
        assert_refused(&bundle, &trust, reason);
        // An export checks signatures, and replays no rule about time.
        if reason != "has run out" {
            assert_refused(&export, &trust, "authorisation");
        }
    }
}

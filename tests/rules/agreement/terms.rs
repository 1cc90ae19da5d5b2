//! Which terms are in force, whatever the order in which the acts arrive.

use counterfoil_testkit::agreement::order;
use rand::{SeedableRng, rngs::StdRng, seq::SliceRandom};
use serde_json::json;

use super::{Story, replacing};
use crate::harness::codes;

#[test]
fn an_amendment_binds_only_once_it_is_accepted() {
    let mut story = Story::new();
    let first = story.agree(json!({}));
    story.stands(story.seller.does("deliver", &first), "DELIVERED");
    let declined = story.stands(
        story.seller.proposes(replacing(&first, "2000")),
        "DELIVERED",
    );
    story.stands(story.buyer.does("decline", &declined), "DELIVERED");
    let withdrawn = story.stands(story.buyer.proposes(replacing(&first, "1")), "DELIVERED");
    story.stands(story.buyer.does("withdraw", &withdrawn), "DELIVERED");
    assert_eq!(story.record().unwrap()["proposal"], first.as_str());

    let [second, rival] = ["950", "960"]
        .map(|it| story.stands(story.seller.proposes(replacing(&first, it)), "DELIVERED"));
    story.stands(story.buyer.does("accept", &second), "AGREED");
    story.refuses(story.buyer.does("accept", &rival), "ALREADY_AGREED");
    let unrelated = story.stands(story.seller.proposes(order("5")), "AGREED");
    story.refuses(story.buyer.does("accept", &unrelated), "ALREADY_AGREED");
    assert_eq!(
        codes(&story.add(&story.buyer.does("confirm", &first))),
        ["EARLIER_TERMS"]
    );

    assert!(
        story
            .view()
            .description
            .outcome
            .contains("also signed other terms")
    );
    let price = story.view().description.price.unwrap();
    assert_eq!(
        (&*price.label, &*price.price.text),
        ("Agreed, as amended", "CHF 950.00")
    );
    assert_eq!(story.record().unwrap()["proposal"], second.as_str());
}

#[test]
fn an_acceptance_and_a_withdrawal_are_contested_in_either_order() {
    let mut story = Story::new();
    for (first, state) in [(0, "AGREED"), (1, "WITHDRAWN")] {
        story.next_session();
        let proposal = story.stands(story.buyer.proposes(order("10")), "PROPOSED");
        let acts = [
            story.seller.does("accept", &proposal),
            story.buyer.does("withdraw", &proposal),
        ];
        story.stands(acts[first].clone(), state);
        story.refuses(acts[1 - first].clone(), "CONTESTED");
        let view = story.view();
        assert!(view.contested && view.equivocators.is_empty() && view.entries == 3);
        assert!(view.description.outcome.contains("That is contested"));
    }
}

#[test]
fn a_retry_and_two_endings_that_cross_contest_nothing() {
    let mut story = Story::new();
    let proposal = story.stands(story.seller.proposes(order("10")), "PROPOSED");
    story.stands(story.seller.does("withdraw", &proposal), "WITHDRAWN");
    story.stands(story.buyer.does("decline", &proposal), "REJECTED");
    let again = story.stands(story.seller.proposes(order("9")), "PROPOSED");
    let acceptance = story.stands(story.buyer.does("accept", &again), "AGREED");
    story.buyer.time += 5;
    story.stands(story.buyer.does("accept", &again), "AGREED");
    assert!(!story.view().contested);
    assert_eq!(story.record().unwrap()["acceptance"], acceptance.as_str());
}

#[test]
fn the_order_of_arrival_does_not_decide_the_deal() {
    let (mut story, mut random) = (Story::new(), StdRng::seed_from_u64(17));
    for _ in 0..24 {
        story.next_session();
        let (buyer, seller) = (story.buyer.clone(), story.seller.clone());
        let first = buyer.proposes(order("800"));
        let counter = seller.proposes(replacing(&first, "900"));
        let amendment = buyer.proposes(replacing(&counter, "950"));
        let acceptance = seller.does("accept", &amendment);
        let mut acts = vec![
            buyer.does("accept", &counter),
            seller.does("deliver", &counter),
            seller.does("deliver", &amendment),
            buyer.does("confirm", &amendment),
        ];
        acts.extend([first, counter, amendment.clone(), acceptance.clone()]);
        acts.shuffle(&mut random);
        for act in &acts {
            let ruling = story.add(act).ruling;
            assert!(ruling.accepted() || ruling.waiting, "{ruling:?}");
        }
        let (view, record) = (story.view(), story.record().unwrap());
        assert!(view.state.as_str() == "COMPLETED" && view.waiting.is_empty() && !view.contested);
        assert_eq!(
            [&record["proposal"], &record["acceptance"]],
            [amendment.as_str(), acceptance.as_str()]
        );
    }
}

#[test]
fn a_session_is_not_shown_as_withdrawn_while_a_replaced_proposal_can_be_accepted() {
    let mut story = Story::new();
    let first = story.stands(story.buyer.proposes(order("10")), "PROPOSED");
    let second = story.stands(story.buyer.proposes(replacing(&first, "9")), "PROPOSED");
    story.stands(story.buyer.does("withdraw", &second), "PROPOSED");
    story.stands(story.buyer.does("withdraw", &first), "WITHDRAWN");
    story.refuses(story.seller.does("accept", &first), "CONTESTED");
}

#[test]
fn a_proposer_cannot_keep_a_deal_off_the_record_by_replacing_what_it_never_shows() {
    let mut story = Story::new();
    let proposal = story
        .seller
        .proposes(replacing(&story.seller.proposes(order("1")), "10"));
    assert_eq!(codes(&story.add(&proposal)), ["REPLACES_UNKNOWN"]);
    story.stands(story.buyer.does("accept", &proposal), "AGREED");
    assert_eq!(story.record().unwrap()["proposal"], proposal.as_str());
}

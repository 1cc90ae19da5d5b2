//! Deals that cite their parties' handshake.

use counterfoil_client::{Deposit, Protocol};
use counterfoil_testkit::acnbp;
use serde_json::json;

use crate::{ag175::Banks, harness::now};

#[tokio::test]
async fn an_acnbp_deal_must_cite_a_handshake_if_the_policy_says_so() {
    let banks = Banks::new().await;
    banks
        .order("set_policy", json!({"require_handshake": ["acnbp"]}))
        .await;
    let mut shake = banks.shake("before-the-deal");
    shake.hello["wire"] = "acnbp".into();
    (shake.hello["versions"], shake.answer["version"]) = (json!(["1.0"]), json!("1.0"));
    let key = banks.completes(&mut shake).await.session.unwrap();
    let request = |id| {
        let mut deal = acnbp::play(banks.a.signer(), banks.b.signer(), id, now() * 1000);
        Deposit::in_session(
            Protocol::Acnbp,
            &deal.session().clone(),
            deal.request().message,
        )
    };

    banks
        .refuses(banks.a.sign(&request("first")), &["HANDSHAKE_REQUIRED"])
        .await;
    banks
        .takes(banks.a.sign(&request("first").citing(key)))
        .await;
    banks
        .order(
            "enrol",
            json!({"did": banks.b.signer().did(), "anchor": false}),
        )
        .await;
    banks
        .refuses(
            banks.a.sign(&request("second").citing(key)),
            &["HANDSHAKE_INVALIDATED"],
        )
        .await;
}

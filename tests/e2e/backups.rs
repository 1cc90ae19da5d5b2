//! Losing a data folder, and going on from its backup, as an operator and the parties live it.

use std::fs;

use counterfoil_a2cn::State;
use counterfoil_client::{CheckedReceipt, Client};
use counterfoil_custody::FileHash;
use serde_json::json;

use crate::{
    harness::{Ledger, all_accepted, completed_deal, in_a2cn, negotiation, traces, unzip},
    outsiders::{Mood, Witness},
};

const BACKUP: &str = "backup --data data --to backup";

const RESTORE: &str = "restore --from backup --data data";

const SERVE: &str = "serve --data data --listen 127.0.0.1:0";

const SUCCEED: &str = "succeed --data data --origin ledger.example/2";

impl Ledger {
    fn lose_folder(&self) {
        fs::remove_dir_all(self.desk.path("data")).unwrap();
    }

    fn keep(&self, receipts: &[CheckedReceipt]) {
        self.desk
            .write("receipts.json", serde_json::to_string(receipts).unwrap());
    }

    /// A complaint about the deal `id` with one exhibit, which the seller concedes.
    pub fn settled_dispute(&self, buyer: &Client, seller: &Client, id: &str, exhibit: &str) {
        self.desk.write("exhibit.txt", exhibit);
        for (party, step) in [
            (
                buyer,
                format!("open {id} --ground quality --role buyer --text Short"),
            ),
            (buyer, format!("exhibit {id} exhibit.txt")),
            (seller, format!("answer {id} --concede")),
        ] {
            self.desk
                .write("party.jwk", party.signer().private_jwk().to_string());
            self.run(&format!("dispute {step} --signer party.jwk"))
                .exits(0);
        }
    }

    /// As it reaches this start of the server.
    fn again(&self, client: &Client) -> Client {
        self.client(client.signer())
    }
}

#[tokio::test]
async fn a_backup_that_is_current_is_served_as_it_is_with_its_exhibits() {
    let mut ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("Buyer").await, ledger.outsider());
    let key = completed_deal(&buyer, &seller, "renewal").await;
    ledger.settled_dispute(&buyer, &seller, "renewal", "seat;user");
    let size = ledger.run(&format!("{BACKUP} --json")).exits(0).json()["size"].clone();
    ledger.stop();
    ledger.run(RESTORE).exits(2).says("not empty");
    ledger.lose_folder();
    ledger.run(RESTORE).exits(0).says("It is current");
    ledger.run("fsck --data data").exits(0);

    ledger.resume();
    assert_eq!(size, ledger.size().await);
    let buyer = ledger.again(&buyer);
    let file = buyer
        .download_exhibit(key, FileHash::of(b"seat;user"))
        .await;
    assert_eq!(file.unwrap(), b"seat;user");
    completed_deal(&buyer, &ledger.outsider(), "next").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_that_is_made_under_load_is_a_sound_start_of_the_log() {
    let ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("Buyer").await, ledger.outsider());
    let load = tokio::spawn(async move {
        for deal in 0.. {
            completed_deal(&buyer, &seller, &format!("deal-{deal}")).await;
        }
    });
    for _ in 0..2 {
        tokio::task::block_in_place(|| ledger.run(BACKUP).exits(0));
    }
    load.abort();
    assert!(load.await.unwrap_err().is_cancelled());
    let restored = ledger
        .run("restore --from backup --data drill --json")
        .exits(0)
        .json();
    assert_eq!(restored["current"], false);
    ledger.run("fsck --data drill").exits(0);
    let (operator, head) = (ledger.operator(), serde_json::from_value(restored).unwrap());
    let now = operator.checkpoint().await.unwrap();
    operator.check_consistency(head, now).await.unwrap();
}

#[tokio::test]
async fn a_successor_keeps_the_backups_deals_and_the_parties_follow_it_and_deposit_the_rest_again()
{
    let mut ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("Buyer").await, ledger.outsider());
    let earlier = completed_deal(&buyer, &seller, "earlier").await;
    let mut deal = negotiation(&buyer, &seller, "renewal");
    let deposits = in_a2cn(&deal.parties(), deal.agree(&[9_500_000, 10_500_000]));
    let mut receipts = all_accepted(&buyer, &deposits[..3]).await;
    ledger.run(BACKUP).exits(0);
    let kept = ledger.size().await;
    receipts.extend(all_accepted(&buyer, &deposits[3..]).await);
    let (key, lost) = (receipts[0].session.unwrap(), ledger.size().await - kept);
    ledger.keep(&receipts);
    ledger.desk.sign_as(buyer.signer());
    // From here on, everyone has only the key that they were first given.
    ledger.desk.write("first.vkey", ledger.key.to_string());
    ledger.desk.set("COUNTERFOIL_KEY", "first.vkey");
    ledger.run("monitor --once --state seen").exits(0);

    ledger.kill();
    ledger.lose_folder();
    ledger.run(RESTORE).exits(0).says("is behind");
    ledger.run(SERVE).exits(1).says("counterfoil succeed");
    ledger
        .run("rotate-log-key --data data")
        .exits(1)
        .says("signs nothing");
    let heir = ledger.run(&format!("{SUCCEED} --json")).exits(0).json();
    assert_eq!((&heir["kept"], &heir["lost"]), (&kept.into(), &lost.into()));
    ledger.resume();

    let buyer = ledger.again(&buyer);
    let state = async |key| buyer.session(key).await.unwrap().state;
    assert_eq!(state(earlier).await, State::Completed);
    assert_eq!(state(key).await, State::Negotiating);
    let seen = ledger
        .run("monitor --once --state seen --json")
        .exits(0)
        .json();
    assert_eq!(
        (&seen["origin"], &seen["lost"]),
        (&heir["origin"], &lost.into())
    );

    // Until the loss is made good, a party's receipts prove it against any bundle.
    ledger.run("bundle renewal --out short.zip").exits(0);
    ledger
        .run("verify short.zip")
        .exits(0)
        .says("only if it was deposited again");
    ledger
        .run("verify short.zip --receipts receipts.json")
        .exits(1)
        .says("lost it when its log ended");

    let again = ledger.run("redeposit receipts.json --json").exits(0);
    assert_eq!(again.stdout.lines().count(), 2);
    assert_eq!(state(key).await, State::Completed);
    ledger.run("bundle renewal --out whole.zip").exits(0);
    for key in ["first.vkey", "data/log.vkey"] {
        let tiles = &ledger.url;
        let verify =
            format!("verify whole.zip --key {key} --receipts receipts.json --tiles {tiles}");
        ledger.run(&verify).exits(0).says("COMPLETED");
    }
    ledger
        .run("export --organisation Buyer --zone UTC --out export.zip --signer data/operator.jwk")
        .exits(0);
    ledger
        .run("verify export.zip")
        .exits(0)
        .says("only if it was deposited again");
    for file in ["export.zip", "whole.zip"] {
        let members = unzip(&fs::read(ledger.desk.path(file)).unwrap());
        let page = String::from_utf8_lossy(&members["report.html"]);
        let loss = [
            format!("its first {kept} entries"),
            format!("at least {lost} more"),
        ];
        assert!(loss.iter().all(|it| page.contains(it)), "{file}");
    }
    ledger.run("monitor --once --state seen").exits(0);
    ledger.run(BACKUP).exits(0);
    ledger.kill();
    ledger.run("fsck --data data").exits(0);
}

#[tokio::test]
async fn erased_text_leaves_a_restored_folder_with_the_succession_and_a_backup_with_its_next_run() {
    const SECRET: &str = "Qz7marker-Qz7marker-Qz7marker";
    let mut ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("Buyer").await, ledger.outsider());
    let mut deal = negotiation(&buyer, &seller, "secret");
    deal.params["subject"] = SECRET.into();
    let receipts = all_accepted(&buyer, &in_a2cn(&deal.parties(), deal.agree(&[100]))).await;
    ledger.settled_dispute(&buyer, &seller, "secret", SECRET);
    for to in ["backup", "nightly"] {
        ledger
            .run(&format!("backup --data data --to {to}"))
            .exits(0);
    }
    ledger
        .run("erase session secret --ground 481 --signer data/operator.jwk")
        .exits(0);
    // The purge has ended by the time that the server has.
    ledger.stop();
    ledger.run("backup --data data --to nightly").exits(0);
    let holders = |ledger: &Ledger| {
        let mut folders = vec!["data", "data.outside", "backup", "nightly"];
        folders.retain(|it| !traces(&ledger.desk.path(it), SECRET).is_empty());
        folders
    };
    assert_eq!(holders(&ledger), ["backup"]);

    ledger.lose_folder();
    ledger.run(RESTORE).exits(0);
    ledger.run(SERVE).exits(1);
    assert_eq!(holders(&ledger), ["data", "backup"]);
    assert_eq!(
        ledger.run(&format!("{SUCCEED} --json")).exits(0).json()["erased"],
        1
    );
    ledger.run(BACKUP).exits(0);
    assert_eq!(holders(&ledger), [""; 0]);
    ledger.run("fsck --data data").exits(0);
    ledger.resume();
    let gone = ledger
        .again(&buyer)
        .session(receipts[0].session.unwrap())
        .await;
    assert!(format!("{gone:?}").contains("ERASED"));
}

#[tokio::test]
async fn a_successor_names_the_orders_that_it_has_lost_and_only_once() {
    let mut ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("Buyer").await, ledger.agent("Seller").await);
    let (key, did) = (
        completed_deal(&buyer, &seller, "renewal").await,
        seller.signer().did(),
    );
    ledger.run(BACKUP).exits(0);
    ledger.agent("Newcomer").await;
    ledger.agent("Another").await;
    for order in [
        "hold place renewal --ground Claim".into(),
        format!("agent revoke {did}"),
    ] {
        ledger.run(&format!("{order} --data data")).exits(0);
    }
    let lose_and_succeed = |ledger: &mut Ledger, origin: &str| {
        ledger.kill();
        ledger.lose_folder();
        ledger.run(RESTORE).exits(0);
        ledger
            .run(&format!("succeed --data data --origin {origin}"))
            .exits(0)
    };
    lose_and_succeed(&mut ledger, "ledger.example/2")
        .says("revoke_agent")
        .says(did.as_str());
    let heir = lose_and_succeed(&mut ledger, "ledger.example/3 --json").json();
    let orders = heir["orders"].as_array().unwrap().iter();
    let orders = Vec::from_iter(orders.map(|it| json!([it["type"], it["about"], it["count"]])));
    assert_eq!(
        json!(orders),
        json!([
            ["enrol", null, 2],
            ["hold", key, 1],
            ["revoke_agent", did, 1]
        ])
    );
    assert_eq!(
        traces(&ledger.desk.path("data.outside"), did.as_str()).len(),
        0
    );

    ledger.run("backup --data data --to backup").exits(0);
    let heir = lose_and_succeed(&mut ledger, "ledger.example/4 --json").json();
    assert_eq!(heir["orders"], json!([]));
}

#[tokio::test]
async fn a_successor_lifts_the_stop_that_a_witness_caused() {
    let mut ledger = Ledger::start();
    let witness = Witness::start("w", Mood::Honest);
    ledger.witness_by(std::slice::from_ref(&witness.line), 1, "");
    ledger.copy_folder("data", "old");
    ledger.agent("a").await;
    ledger.witnessed().await;
    ledger.copy_folder("old", "data");
    assert_eq!(ledger.get("/readyz", None).await.status, 503);
    ledger.stop();
    ledger.run(SUCCEED).exits(0);
    ledger.resume();
    ledger.agent("a").await;
}

#[test]
fn the_config_moves_the_outside_record_and_a_restore_finds_it_there() {
    let mut ledger = Ledger::start_with("outside = 'other-disk'");
    assert!(!ledger.desk.path("data.outside").exists());
    ledger.run(BACKUP).exits(0);
    ledger.stop();
    ledger
        .run("restore --from backup --data elsewhere")
        .exits(0)
        .says("It is current");
    fs::remove_dir_all(ledger.desk.path("other-disk")).unwrap();
    ledger.run(SERVE).exits(1).says("other-disk");
    ledger.run(SUCCEED).exits(2).says("--outside-is-lost");
    ledger
        .run(&format!("{SUCCEED} --outside-is-lost"))
        .exits(0)
        .says("unknown");
    ledger.resume();
}

#[test]
fn a_succession_reuses_no_origin_and_trusts_no_record_without_a_head() {
    let mut ledger = Ledger::start();
    ledger.run(BACKUP).exits(0);
    ledger.stop();
    let succeed = |origin: &str| {
        fs::remove_dir_all(ledger.desk.path("data")).unwrap();
        ledger.run("restore --from backup --data data").exits(0);
        ledger.run(&format!("succeed --data data --origin {origin}"))
    };
    succeed("ledger.example/2").exits(0);
    succeed("ledger.example/3").exits(0);
    succeed("ledger.example/2")
        .exits(2)
        .says("has had the origin");

    let mut records = fs::read_dir(ledger.desk.path("data.outside")).unwrap();
    fs::write(records.next().unwrap().unwrap().path().join("head"), "").unwrap();
    succeed("ledger.example/4")
        .exits(2)
        .says("--outside-is-lost");
}

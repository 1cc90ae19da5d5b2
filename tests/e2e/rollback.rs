//! A data folder that goes back in time together with its outside record never forks the log.

use std::{process::Command, time::Duration};

use counterfoil_client::{Client, Error, shown};
use counterfoil_tlog::{Head, LogSigner};
use reqwest::Method;

use crate::harness::{Ledger, ORIGIN, Reply, Run, completed_deal, in_a2cn, negotiation};

const SERVE: &str = "serve --data data --listen 127.0.0.1:0";
const ADOPT: &str = "adopt --data data";

impl Ledger {
    fn shell(&self, script: &str) {
        let mut shell = Command::new("sh");
        Run::of(shell.args(["-ec", script]).current_dir(self.desk.path(""))).exits(0);
    }

    async fn is_ready(&self) -> bool {
        self.get("/readyz", None).await.status == 200
    }

    async fn show(&self, checkpoint: &str) {
        let header = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, checkpoint);
        let request = self.request(Method::GET, "/checkpoint", None);
        let reply = Reply::to(request.header(shown::HEADER, header)).await;
        assert_eq!(reply.status, 200, "reads go on");
    }
}

async fn open_a_deal(agent: &Client) -> Result<(), Error> {
    let mut deal = negotiation(agent, &agent.acting_as(crate::harness::stranger()), "next");
    let init = in_a2cn(&deal.parties(), deal.agree(&[1])).remove(0);
    let agent = agent.clone().with_patience(Duration::ZERO);
    agent.deposit(&init).await.map(drop)
}

#[tokio::test]
async fn a_restored_volume_that_holds_both_signs_nothing_however_it_was_put_back() {
    let ways = [
        "rm -r data data.outside; tar -xf night.tar",
        "tar -xf night.tar",
        // Over the same inodes, and leaving the files that have not changed.
        "rm -r data/db; cp -a night/data/db data; cp -a night/data.outside .",
    ];
    for way in ways {
        let mut ledger = Ledger::start();
        ledger.stop();
        ledger
            .shell("tar -cf night.tar data data.outside; mkdir night; tar -C night -xf night.tar");
        ledger.resume();
        ledger.agent("Buyer").await;
        ledger.kill();
        ledger.shell(way);
        for command in [SERVE, "rotate-log-key --data data"] {
            let run = ledger.run(command).exits(1);
            run.says("may be a copy").says("counterfoil adopt");
        }
        ledger
            .run("succeed --data data --origin ledger.example/2")
            .exits(0)
            .says("unknown")
            .says("order each such erasure again");
        ledger.resume();
        ledger.agent("Buyer").await;
    }
}

#[tokio::test]
async fn a_moved_folder_goes_on_once_it_is_adopted_and_one_that_is_behind_cannot_be() {
    let mut ledger = Ledger::start();
    ledger.run("backup --data data --to backup").exits(0);
    let buyer = ledger.agent("Buyer").await;
    let head = buyer.checkpoint().await.unwrap();
    ledger.run(ADOPT).exits(2).says("in use");
    ledger.kill();
    ledger.run(ADOPT).exits(0).says("already current");

    ledger.run("restore --from backup --data old").exits(0);
    let behind = ledger.run("adopt --data old --outside data.outside");
    behind.exits(1).says("is behind");
    ledger
        .run("restore --from backup --data drill")
        .exits(0)
        .says("--outside DIR");
    ledger
        .run("adopt --data drill")
        .exits(2)
        .says("--outside-is-lost");

    for moved in ["data", "data data.outside"] {
        ledger.shell(&format!(
            "tar -cf moved.tar {moved}; rm -r data data.outside; tar -xf moved.tar"
        ));
        ledger.run(SERVE).exits(1).says("counterfoil adopt");
        ledger.run(ADOPT).exits(0).says("on your word");
        ledger.resume();
        let buyer = ledger.client(buyer.signer());
        open_a_deal(&buyer).await.unwrap();
        let now = buyer.checkpoint().await.unwrap();
        buyer.check_consistency(head, now).await.unwrap();
        ledger.kill();
    }
    ledger.run("fsck --data data").exits(0);
}

#[tokio::test]
async fn the_first_client_to_return_stops_a_ledger_that_is_behind_or_has_forked() {
    for entries_since in [0, 9] {
        let mut ledger = Ledger::start();
        let buyer = ledger.agent("Buyer").await;
        completed_deal(&buyer, &ledger.outsider(), "kept").await;
        ledger.copy_folder("data", "night");
        let before = ledger.client(buyer.signer());
        completed_deal(&before, &ledger.outsider(), "lost").await;
        ledger.copy_folder("night", "data");
        for _ in 0..entries_since {
            ledger.agent("Newcomer").await;
        }
        let (size, buyer) = (ledger.size().await, ledger.client(buyer.signer()));
        buyer.remember(&before.newest_checkpoint().unwrap());
        let refusal = open_a_deal(&buyer).await.unwrap_err().to_string();
        let cause = if entries_since == 0 {
            "behind"
        } else {
            "forked"
        };
        assert!(
            refusal.contains("rolled back") && refusal.contains(cause),
            "{refusal}"
        );

        ledger.stop();
        ledger.run(ADOPT).exits(1).says(cause);
        ledger.resume();
        assert!(!ledger.is_ready().await, "no restart lifts it");
        for command in ["bundle kept", "export --organisation Buyer"] {
            let run = ledger.run(&format!("{command} --data data"));
            run.exits(0).says("NO FRESH CUT-OFF");
        }
        assert_eq!(ledger.size().await, size);

        ledger.stop();
        let heir = ledger.run("succeed --data data --origin ledger.example/2 --json");
        let lost = before
            .newest_checkpoint()
            .unwrap()
            .lines()
            .nth(1)
            .unwrap()
            .parse::<u64>()
            .unwrap()
            .saturating_sub(size);
        assert_eq!(heir.exits(0).json()["lost"], lost);
        ledger.resume();
        let buyer = ledger.client(buyer.signer());
        buyer.remember(&before.newest_checkpoint().unwrap());
        open_a_deal(&buyer)
            .await
            .expect("an ended log stops nothing");
        assert!(
            buyer
                .newest_checkpoint()
                .unwrap()
                .starts_with("ledger.example/2\n")
        );
    }
}

#[tokio::test]
#[ignore = "needs prlimit"]
async fn a_proof_that_a_full_disk_could_not_keep_still_stops_the_ledger_once_there_is_room() {
    let mut ledger = Ledger::start();
    let buyer = ledger.agent("Buyer").await;
    ledger.copy_folder("data", "night");
    ledger.agent("Lost").await;
    let proof = ledger.get("/checkpoint", None).await.text();
    ledger.copy_folder("night", "data");
    ledger.stop();
    crate::no_cut_off::resume_with_no_room(&mut ledger);
    let (buyer, pid) = (ledger.client(buyer.signer()), ledger.pid());

    open_a_deal(&buyer).await.unwrap_err();
    ledger.show(&proof).await;
    ledger.shell(&format!("prlimit --pid {pid} --fsize=unlimited:"));
    let started = std::time::Instant::now();
    while ledger
        .desk
        .read("server.log")
        .split_once("opened anew")
        .is_none_or(|it| !it.1.contains("serving"))
    {
        assert!(started.elapsed() < Duration::from_secs(120));
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    assert!(!ledger.is_ready().await);
}

#[tokio::test]
async fn the_command_line_shows_what_an_earlier_run_has_seen() {
    let mut ledger = Ledger::start();
    ledger.copy_folder("data", "night");
    ledger
        .run("enrol did:example:a --data data --no-keep")
        .exits(0);
    ledger.copy_folder("night", "data");
    assert!(ledger.is_ready().await);
    ledger.run("sessions --data data").exits(0);
    assert!(!ledger.is_ready().await);
}

#[tokio::test]
async fn only_a_tree_under_the_present_key_and_origin_stops_the_ledger() {
    let mut ledger = Ledger::start();
    let seed =
        |ledger: &Ledger| hex::FromHex::from_hex(ledger.desk.read("data/log.seed").trim()).unwrap();
    let (retired, first) = (seed(&ledger), ledger.get("/checkpoint", None).await.text());
    ledger.stop();
    ledger.run("rotate-log-key --data data").exits(0);
    ledger.resume();
    let far = Head {
        size: 99,
        ..ledger.operator().checkpoint().await.unwrap()
    };
    let signed = |origin, seed| LogSigner::new(origin, seed).unwrap().sign(far);
    let proof = signed(ORIGIN, seed(&ledger));
    for harmless in [
        "junk",
        &first,
        &ledger.get("/checkpoint", None).await.text(),
        &signed(ORIGIN, retired),
        &signed(ORIGIN, [7; 32]),
        &signed("other.example", seed(&ledger)),
        &proof.replace("\n99\n", "\n98\n"),
    ] {
        ledger.show(harmless).await;
        assert!(ledger.is_ready().await, "{harmless}");
    }
    ledger.show(&proof).await;
    assert!(!ledger.is_ready().await);
}

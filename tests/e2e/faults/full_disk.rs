//! The store is put on a small tmpfs that only the server sees, and deals fill it.

use std::{
    fs,
    io::Read,
    process::{Command, Stdio},
};

use rand::RngExt;

use super::{Trial, seeded, share};
use crate::harness::{Run, completed_deal};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs unshare, and user namespaces"]
async fn a_full_disk_stops_the_writing_and_with_room_again_nothing_is_lost() {
    let (mut trial, mut random, disks) = (Trial::new().await, seeded(), share(1, 10));
    for _ in 0..disks {
        let room: u32 = random.random_range(500..700);
        let script = format!(
            "rm -f data/db/LOG*; used=$(du -sk --apparent-size data/db | cut -f1) && mv data/db seed && mkdir data/db && \
             mount -t tmpfs -o size=$((used + {room}))k small data/db && cp seed/* data/db && rm -r seed && exec \"$@\""
        );
        let wrapper = [
            "unshare",
            "--map-root-user",
            "--mount",
            "sh",
            "-c",
            &script,
            "sh",
        ];
        assert!(trial.ledger.resume_under(&wrapper.map(String::from)));
        let db = trial.path("data/db");
        let stopped = trial.load(20_000, |ledger| {
            // The small disk ends with the server, so what it holds is first taken to the large one.
            let pid = ledger.pid();
            let script = format!("kill -STOP {pid} && cp /proc/{pid}/root{db}/* {db}");
            Run::of(Command::new("sh").args(["-c", &script])).exits(0);
            ledger.kill();
        });
        assert!(stopped.await);
        assert!(
            trial
                .ledger
                .desk
                .read("server.log")
                .contains("No space left on device")
        );
        trial.audit().await;
    }
    println!(
        "count: {disks} full disks, {} receipts checked",
        trial.checked
    );
}

/// The disk is mounted for a process that outlives each server, and the test reaches it through that.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs unshare, and user namespaces"]
async fn on_a_full_disk_it_gives_evidence_also_after_a_restart_and_resumes_once_there_is_room() {
    let mut trial = Trial::new().await;
    let script = "mv data/db seed && mkdir data/db && mount -t tmpfs -o size=4m small data/db && \
        cp seed/* data/db && echo mounted && exec cat";
    let mut holder = Command::new("unshare")
        .args(["--map-root-user", "--mount", "sh", "-c", script])
        .current_dir(trial.path(""))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    holder
        .stdout
        .as_mut()
        .unwrap()
        .read_exact(&mut [0])
        .unwrap();
    let (pid, db) = (holder.id(), trial.path("data/db"));
    let wrapper = format!("nsenter --target {pid} --user --mount --preserve-credentials --wd");
    let wrapper = Vec::from_iter(wrapper.split(' ').map(String::from));
    let filler = format!("/proc/{pid}/root{db}/filler");
    assert!(trial.ledger.resume_under(&wrapper));
    let agent = trial.ledger.client(&trial.agent);
    let key = completed_deal(&agent, &trial.ledger.outsider(), "before").await;

    for is_restarted in [false, true] {
        assert!(fs::write(&filler, vec![0; 4 << 20]).is_err());
        assert!(trial.load(20_000, |_| {}).await);
        if is_restarted {
            trial.ledger.kill();
            assert!(trial.ledger.resume_under(&wrapper));
            assert!(trial.load(1, |_| {}).await);
        }
        assert_eq!(trial.ledger.get("/readyz", None).await.status, 503);
        let agent = trial.ledger.client(&trial.agent);
        assert_eq!(agent.entries(key).await.unwrap().len(), 5);
        trial.heads.push(agent.checkpoint().await.unwrap());

        fs::remove_file(&filler).unwrap();
        trial.resumed().await;
        completed_deal(&agent, &trial.ledger.outsider(), "after").await;
    }
    trial.ledger.kill();
    Run::of(Command::new("sh").args(["-c", &format!("cp /proc/{pid}/root{db}/* {db}")])).exits(0);
    drop(holder.stdin.take());
    holder.wait().unwrap();
    trial.audit().await;
}

//! A killed process loses nothing that it wrote, and a power cut does. So strace notes how much of
//! each file had been synced, and the rest is cut off. Names in folders are taken to be kept.

use std::{collections::HashMap, fs};

use rand::RngExt;

use super::{Trial, seeded, share};
use crate::harness::Ledger;

/// For each file that was written, the bytes that a finished sync covered.
fn synced(trace: &str) -> HashMap<&str, u64> {
    let (mut written, mut synced, mut begun) = (HashMap::new(), HashMap::new(), HashMap::new());
    for line in trace.lines() {
        let Some((thread, call)) = line.split_once(' ') else {
            continue;
        };
        let call = call.trim_start();
        if let Some((name, rest)) = call
            .split_once('(')
            .filter(|_| call.starts_with(['w', 'f']))
        {
            let file = rest.split(['<', '>']).nth(1).unwrap_or_default();
            if name == "write" {
                synced.entry(file).or_insert(0);
            }
            begun.insert(thread, (name, file, written.get(file).copied()));
        }
        let result = call
            .rsplit_once(" = ")
            .and_then(|(_, it)| it.split(' ').next()?.parse::<u64>().ok());
        match result.and_then(|result| Some((result, begun.remove(thread)?))) {
            Some((bytes, ("write", file, _))) => *written.entry(file).or_insert(0) += bytes,
            Some((0, (_, file, Some(covered)))) => drop(synced.insert(file, covered)),
            _ => {}
        }
    }
    synced
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs strace"]
async fn after_a_power_cut_a_plain_start_works_and_every_receipt_holds() {
    let (mut trial, mut random) = (Trial::new().await, seeded());
    let (cuts, mut torn, mut dropped) = (share(3, 40), 0, 0);
    for cut in 0..cuts {
        // A slow disk, so that most cuts fall between a write and the end of its sync.
        let options = "-e trace=write,fsync,fdatasync -e inject=fdatasync:delay_enter=20ms";
        assert!(trial.start_traced(&trial.store_files(), options));
        let record = fs::read(trial.outside_head()).unwrap();
        assert!(!trial.load(random.random_range(1..60), Ledger::kill).await);

        // At worst the outside record has kept nothing since the start.
        fs::write(trial.outside_head(), record).unwrap();
        let trace = trial.ledger.desk.read("trace");
        let synced = synced(&trace);
        assert!(synced.keys().any(|file| file.ends_with(".log")), "{trace}");
        for (file, synced) in synced {
            let is_log = file.ends_with(".log");
            let Ok(file) = fs::File::options().write(true).open(file) else {
                continue;
            };
            let length = file.metadata().unwrap().len();
            let kept = if cut % 2 == 0 {
                synced
            } else {
                random.random_range(synced..=length)
            };
            file.set_len(kept).unwrap();
            // A file system may have kept the length of a write, and not its bytes.
            if is_log && cut % 3 == 1 {
                file.set_len(kept - (kept % 512).min(kept - synced))
                    .unwrap();
                file.set_len(length).unwrap();
            }
            (torn, dropped) = (torn + usize::from(kept < length), dropped + length - kept);
        }
        trial.audit().await;
    }
    println!(
        "count: {cuts} power cuts, {dropped} unsynced bytes dropped from {torn} files, {} receipts checked",
        trial.checked
    );
}

//! Records that the brokers have compressed, or damaged.

use std::{fs, os::unix::fs::FileExt, path::PathBuf};

use counterfoil_custody::FileHash;

use super::{
    assert_equal_and_sound, cluster, create_bodies,
    erasure::marked_deal,
    relay::{Relay, await_readiness},
    replicas,
};
use crate::harness::kafka::{eventually, new_name};

/// In the order of their numbers in a record batch, from 1.
const CODECS: [&str; 4] = ["gzip", "snappy", "lz4", "zstd"];
/// <https://kafka.apache.org/documentation/#recordbatch>
const CODEC_BYTE: usize = 22;

fn segments(name: &str) -> [PathBuf; 3] {
    replicas(&format!("{name}.bodies")).map(|it| it.join("00000000000000000000.log"))
}

#[tokio::test]
#[ignore = "needs Kafka"]
async fn nodes_read_topics_that_the_brokers_compress_with_any_codec() {
    for (number, codec) in (1..).zip(CODECS) {
        let name = new_name();
        create_bodies(
            &name,
            &format!("max.compaction.lag.ms=86400000 compression.type={codec}"),
        );
        // The nodes write with another, which the brokers replace in the bodies and keep in the log.
        let own = format!(
            "[cluster.kafka]\ncompression.type = '{}'",
            CODECS[number % 4]
        );
        let [writer, follower] = cluster(&name, &own);
        let (buyer, key, file) = marked_deal(&follower, "packed").await;
        let fetched = buyer.download_exhibit(key, FileHash::of(&file)).await;
        assert!(fetched.unwrap() == file);
        let stored = fs::read(&segments(&name)[0]).unwrap();
        assert_eq!(usize::from(stored[CODEC_BYTE] & 7), number, "{codec}");
        assert_equal_and_sound(&mut [follower, writer]);
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Kafka"]
async fn a_record_that_cannot_be_read_is_reported_and_never_passed_over() {
    let (relay, name) = (Relay::start().await, new_name());
    let [writer, mut follower] = cluster(&name, "");
    relay.carry(&mut follower);
    follower.restart();
    relay.cut(&follower).await;

    let files = segments(&name);
    let copied_length = || {
        let lengths = || files.each_ref().map(|it| it.metadata().unwrap().len());
        eventually("every broker has it", || lengths() == [lengths()[0]; 3]);
        lengths()[0]
    };
    writer.agent("Damaged").await;
    let place = copied_length() - 10;
    writer.agent("Sound").await;
    copied_length();
    let flip = || {
        for path in &files {
            let byte = fs::read(path).unwrap()[place as usize];
            let file = fs::File::options().write(true).open(path).unwrap();
            file.write_all_at(&[!byte], place).unwrap();
        }
    };
    flip();
    relay.mend();
    let (log, cause) = (|| follower.desk.read("server.log"), "failed CRC32C check");
    eventually("the node logs the cause", || log().contains(cause));
    let readiness = follower.get("/readyz", None).await;
    let metrics = follower.metrics().await;
    // Mended before anything is asserted, since a broker checks its files when it starts.
    flip();
    assert_eq!(readiness.problem(), (503, "WRITING_STOPPED".into()));
    assert!(readiness.text().contains(cause), "{}", readiness.text());
    for name in ["errors", "unconfirmed"] {
        let line = format!("\ncounterfoil_cluster_{name}_total ");
        assert!(!metrics.split_once(&line).unwrap().1.starts_with('0'));
    }

    await_readiness(&follower, 200).await;
    assert_equal_and_sound(&mut [follower, writer]);
}

//! No restore undoes an erasure.

use std::{fs, path::PathBuf};

use counterfoil_custody::Basis;
use counterfoil_statement::{SessionKey, Subject};
use serde_json::json;

use super::{
    Bench, copy,
    erasure::Market,
    faults::{Failing, Fault},
};
use crate::{Error, Ledger, Options, succeed, succession::hand_over};

impl Bench {
    fn erasures(&self) -> PathBuf {
        self.record().with_file_name("erasures")
    }
}

/// The copy named "backup" has a deal that was erased later.
async fn erased_after_a_backup() -> (Market, SessionKey) {
    let mut market = Market::new().await;
    let key = market.deal("s").await;
    market.bench.save("backup");
    market.orders("erase", key).await;
    market.bench.close();
    (market, key)
}

#[tokio::test]
async fn a_successor_erases_again_whatever_state_the_backup_has_it_in() {
    let mut market = Market::new().await;
    let (early, held, kept) = (
        market.deal("a").await,
        market.deal("b").await,
        market.deal("c").await,
    );
    let person = market.bench.enrolled(3, "Other").await;
    market.orders("erase", early).await;
    market.orders("hold", held).await;
    market.bench.save("backup");
    let unseen = market.deal("d").await;
    market.orders("release_hold", held).await;
    for key in [held, unseen] {
        market.orders("erase", key).await;
    }
    let order = json!({"type": "erase_agent", "did": person.did(), "ground": "Left"});
    market.says(&market.bench.operator, order).await;

    // The second successor comes from the same backup, and meets the first one's lines too.
    for origin in ["successor.example", "second-successor.example"] {
        market.bench.put_back("backup");
        assert_eq!(market.bench.succeed(origin).await.erased, 3);
        let person = market
            .bench
            .ledger()
            .view()
            .stream_id(Subject::Agent(person.did()))
            .unwrap();
        let again = Some(Basis::Restore);
        assert_eq!(
            [early, held, unseen, person, kept].map(|key| market.basis(key)),
            [Some(Basis::Order), again, again, again, None]
        );
        assert_eq!(market.bench.damage(), [""; 0]);
    }
}

#[tokio::test]
async fn a_succession_that_ends_before_its_erasures_serves_nothing_until_they_are_done() {
    for fault in [Fault::Lost, Fault::Kept] {
        let (mut market, key) = erased_after_a_backup().await;
        market.bench.put_back("backup");
        let ended = hand_over(
            market.bench.folder.path(),
            "successor.example",
            false,
            Options::default(),
        );
        ended.await.unwrap();
        let durable = Box::new(Failing {
            good_writes: 0,
            fault,
        });
        let options = Options {
            durable,
            ..Options::default()
        };
        assert!(Ledger::open_with(market.bench.folder.path(), options).is_err());
        market.bench.restart();
        assert_eq!(market.basis(key), Some(Basis::Restore));
        assert_eq!(market.bench.damage(), [""; 0]);
    }
}

#[tokio::test]
async fn an_erasure_whose_line_a_crash_tore_or_whose_file_is_gone_is_written_again() {
    for torn in [true, false] {
        let mut market = Market::new().await;
        let key = market.deal("s").await;
        market.bench.save("backup");
        let cut = market.bench.power_cut();
        market.orders("erase", key).await;
        market.bench.close();
        let (file, line) = (
            market.bench.erasures(),
            fs::read(market.bench.erasures()).unwrap(),
        );
        if torn {
            cut(&mut market.bench);
            fs::write(&file, &line[..line.len() / 2]).unwrap();
        } else {
            fs::remove_file(&file).unwrap();
        }
        market.bench.restart();
        assert_eq!(fs::read(&file).unwrap(), line);
        market.bench.put_back("backup");
        assert_eq!(market.bench.succeed("successor.example").await.erased, 1);
    }
}

#[tokio::test]
async fn damaged_erasures_stop_a_succession_unless_the_operator_accepts_that() {
    let (mut market, _) = erased_after_a_backup().await;
    market.bench.put_back("backup");
    let (file, path) = (market.bench.erasures(), market.bench.folder.path());
    let mut flipped = fs::read(&file).unwrap();
    flipped[40] ^= 1;
    for bytes in [Vec::new(), flipped] {
        fs::write(&file, bytes).unwrap();
        let refused = succeed(path, "successor.example", false, Options::default()).await;
        assert!(matches!(refused, Err(Error::Unfit(why)) if why.contains("damaged")));
    }
    let successor = succeed(path, "successor.example", true, Options::default()).await;
    assert_eq!(successor.unwrap().erased, 0);
}

#[tokio::test]
async fn the_erasures_move_with_the_record_even_after_a_move_that_was_interrupted() {
    let (mut market, _) = erased_after_a_backup().await;
    let (old, place) = (
        market.bench.outside(),
        market.bench.room.path().join("other"),
    );
    copy(&old, &place);
    for file in [market.bench.record(), market.bench.erasures()] {
        fs::write(place.join(file.strip_prefix(&old).unwrap()), "").unwrap();
    }
    let there = || Options {
        outside: Some(place.clone()),
        ..Options::default()
    };
    drop(Ledger::open_with(market.bench.folder.path(), there()).unwrap());
    assert!(!old.exists());
    market.bench.put_back("backup");
    let successor = succeed(
        market.bench.folder.path(),
        "successor.example",
        false,
        there(),
    )
    .await;
    assert_eq!(successor.unwrap().erased, 1);
}

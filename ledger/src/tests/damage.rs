//! What fsck, rebuild and opening make of a folder that has been changed behind the ledger's back.

use std::fs;

use counterfoil_folder::Error as FolderError;
use counterfoil_statement::SessionKey;
use counterfoil_testkit::a2cn;

use super::Bench;
use crate::{
    Error, Ledger, Store, init, rebuild,
    store::{CHECKPOINT, Table, Writes, entry_key},
};

async fn with_a_deal() -> (Bench, SessionKey) {
    let bench = Bench::new();
    let (buyer, seller) = (
        bench.enrolled(1, "Buyer").await,
        bench.enrolled(2, "Seller").await,
    );
    let mut play = a2cn::play(&buyer, &seller, "s", bench.now_ms());
    let transcript = play.agree(&[9_500_000, 10_500_000]);
    let key = bench.deposit(&play, &transcript).await;
    (bench, key)
}

/// Replaces a row by what `change` makes of it, and returns what it was.
pub(super) fn tamper(
    bench: &mut Bench,
    table: Table,
    key: &[u8],
    change: impl Fn(Option<Vec<u8>>) -> Option<Vec<u8>>,
) -> Option<Vec<u8>> {
    bench.close();
    let store = Store::open(&bench.folder.path().join("db"), false).unwrap();
    let (row, mut writes) = (store.latest().bytes(table, key).unwrap(), Writes::default());
    writes.set(table, key, change(row.clone()));
    store.write_synced(&[], &writes).unwrap();
    row
}

pub(super) fn flip(at: impl Fn(usize) -> usize) -> impl Fn(Option<Vec<u8>>) -> Option<Vec<u8>> {
    move |row| {
        let mut row = row.unwrap();
        let at = at(row.len());
        row[at] ^= 1;
        Some(row)
    }
}

#[tokio::test]
async fn fsck_finds_a_flipped_bit_or_a_missing_row_anywhere_in_the_log() {
    let (mut bench, _) = with_a_deal().await;
    assert_eq!(bench.damage(), [""; 0]);
    let rows = [
        (Table::Leaves, entry_key(5)),
        (Table::Bodies, entry_key(5)),
        (Table::Meta, CHECKPOINT.to_vec()),
    ];
    for (table, key) in rows {
        for eighth in 1..=8 {
            let sound = tamper(
                &mut bench,
                table,
                &key,
                flip(|length| length * eighth / 8 - 1),
            );
            assert_eq!(bench.damage().len(), 1, "{table:?} at {eighth}/8");
            tamper(&mut bench, table, &key, |_| sound.clone());
        }
        let sound = tamper(&mut bench, table, &key, |_| None);
        assert_eq!(bench.damage().len(), 1, "{table:?} without its row");
        tamper(&mut bench, table, &key, |_| sound.clone());
    }
}

#[tokio::test]
async fn a_damaged_projection_is_named_by_fsck_and_repaired_by_rebuild() {
    let (mut bench, key) = with_a_deal().await;
    let live = bench.session(key);
    tamper(&mut bench, Table::Streams, &key.0, |_| None);
    assert!(bench.damage()[0].contains("\"streams\" differs"));
    rebuild(bench.folder.path(), &|_, _| {}).unwrap();
    assert_eq!(bench.damage(), [""; 0]);
    bench.restart();
    assert_eq!(bench.session(key), live);
}

#[tokio::test]
async fn an_interrupted_rebuild_is_finished_by_the_next_start() {
    let (mut bench, key) = with_a_deal().await;
    let live = bench.session(key);
    bench.close();
    drop(Store::without_projections(&bench.folder.path().join("db"), |_| Ok(())).unwrap());
    bench.restart();
    assert_eq!(bench.session(key), live);
    assert_eq!(bench.damage(), [""; 0]);
}

#[tokio::test]
async fn a_tree_that_no_longer_has_its_root_signs_nothing() {
    let (mut bench, _) = with_a_deal().await;
    tamper(
        &mut bench,
        Table::Leaves,
        &entry_key(5),
        flip(|length| length / 2),
    );
    assert!(matches!(
        Ledger::open(bench.folder.path()),
        Err(Error::Damaged(_))
    ));
}

#[test]
fn a_folder_has_one_writer_is_never_founded_twice_and_names_a_newer_format() {
    let mut bench = Bench::new();
    assert!(matches!(
        Ledger::open(bench.folder.path()),
        Err(Error::Folder(FolderError::InUse(_)))
    ));
    bench.close();
    assert!(matches!(
        init(bench.folder.path(), "other.example"),
        Err(Error::Folder(FolderError::NotEmpty(_)))
    ));
    fs::write(bench.folder.path().join("FORMAT"), "3\n").unwrap();
    assert!(matches!(
        Ledger::open(bench.folder.path()),
        Err(Error::Folder(FolderError::NewerFormat { found: 3, .. }))
    ));
}

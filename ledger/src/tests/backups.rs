//! Backups that must not be made, and what they leave behind.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    time::{Duration, Instant},
};

use counterfoil_folder::{Error as FolderError, list};

use super::Bench;
use crate::{BackedUp, Error, back_up, restore};

impl Bench {
    pub(super) fn back_up(&self) -> Result<BackedUp, Error> {
        back_up(
            self.folder.path(),
            &self.room.path().join("backup"),
            &|_, _| {},
        )
    }

    /// Returns why the restored folder cannot be served, if it cannot.
    pub(super) fn lose_and_restore(&mut self) -> Option<String> {
        self.close();
        fs::remove_dir_all(self.folder.path()).unwrap();
        let restored = restore(&self.room.path().join("backup"), self.folder.path(), None);
        restored.unwrap().obstacle
    }
}

#[tokio::test]
async fn a_backup_copies_no_file_twice_whether_or_not_the_ledger_runs() {
    let mut bench = Bench::new();
    let shared = bench.room.path().join("backup/db/shared_checksum");
    let files = || {
        let inode = |path| (fs::metadata(&path).unwrap().ino(), path);
        Vec::from_iter(list(&shared).unwrap().into_iter().map(inode))
    };
    bench.enrolled(1, "Buyer").await;
    assert_eq!(bench.back_up().unwrap().added, 2);
    let first = files();
    bench.enrolled(2, "Seller").await;
    assert_eq!(bench.back_up().unwrap().added, 1);
    assert!(!first.is_empty() && first.iter().all(|file| files().contains(file)));

    bench.enrolled(3, "Other").await;
    bench.close();
    assert_eq!(bench.back_up().unwrap().head.size, 4);
    assert!(!bench.folder.path().join("snapshot").exists());
    assert_eq!(bench.lose_and_restore(), None);
    assert_eq!(bench.damage(), [""; 0]);
    bench.restart();
    bench.enrolled(4, "Later").await;
}

#[tokio::test]
async fn a_backup_is_not_replaced_by_an_older_or_a_foreign_history() {
    let mut bench = Bench::new();
    bench.save("old");
    bench.enrolled(1, "Buyer").await;
    bench.back_up().unwrap();
    bench.put_back("old");
    assert!(matches!(bench.back_up(), Err(Error::Unfit(_))));

    let other = Bench::new();
    other.enrolled(1, "Buyer").await;
    let into = |name| {
        back_up(
            other.folder.path(),
            &bench.room.path().join(name),
            &|_, _| {},
        )
    };
    assert!(matches!(into("backup"), Err(Error::Unfit(_))));
    assert!(matches!(
        into("old"),
        Err(Error::Folder(FolderError::NotEmpty(_)))
    ));
    assert_eq!(bench.lose_and_restore(), None);
}

#[tokio::test]
async fn the_last_backup_counts_until_the_logs_key_changes() {
    let mut bench = Bench::new();
    let began_ms = bench.ledger().backed_up_ms().unwrap();
    assert!(
        back_up(
            bench.folder.path(),
            &bench.folder.path().join("within"),
            &|_, _| {}
        )
        .is_err()
    );
    assert_eq!(bench.ledger().backed_up_ms().unwrap(), began_ms);
    bench.back_up().unwrap();
    bench.restart();
    assert!(bench.ledger().backed_up_ms().unwrap() > began_ms);
    bench.succeed("successor.example").await;
    assert_eq!(bench.ledger().backed_up_ms().unwrap(), began_ms);
}

#[test]
fn the_snapshot_of_a_killed_backup_is_deleted_by_the_server() {
    let bench = Bench::new();
    let (place, started) = (bench.folder.path().join("snapshot"), Instant::now());
    fs::write(bench.folder.path().join("backup.lock"), "").unwrap();
    fs::create_dir(&place).unwrap();
    while place.exists() {
        assert!(started.elapsed() < Duration::from_secs(60));
        std::thread::sleep(Duration::from_millis(20));
    }
}

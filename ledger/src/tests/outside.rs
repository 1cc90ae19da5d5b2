//! Which folders the outside record lets sign, and the way on for the others.

use std::{fs, path::PathBuf};

use counterfoil_folder::{Error as FolderError, list};
use counterfoil_statement::EntryIndex;

use super::{
    Bench, ORIGIN, copy,
    faults::{Failing, Fault},
};
use crate::{Error, Ledger, Options, init, succeed};

impl Bench {
    pub(super) fn outside(&self) -> PathBuf {
        self.folder.path().with_added_extension("outside")
    }

    pub(super) fn record(&self) -> PathBuf {
        list(&self.outside()).unwrap()[0].join("head")
    }

    /// Gives a way to close the ledger as a power cut would: its record then has the present head.
    pub(super) fn power_cut(&self) -> impl FnOnce(&mut Self) + use<> {
        let (head, aside) = (self.record(), self.room.path().join("token"));
        let (synced, files) = (
            fs::read(&head).unwrap(),
            list(head.parent().unwrap()).unwrap(),
        );
        let token = files
            .into_iter()
            .find(|it| it.extension().is_some())
            .unwrap();
        fs::hard_link(&token, &aside).unwrap();
        |bench| {
            if bench.ledger.is_some() {
                bench.kill();
            }
            fs::rename(aside, token).unwrap();
            fs::write(head, synced).unwrap();
        }
    }

    pub(super) fn save(&mut self, name: &str) {
        self.close();
        copy(self.folder.path(), &self.room.path().join(name));
        self.restart();
    }

    /// The folder that it replaces is kept, so that no inode of it is used again.
    pub(super) fn put_back(&mut self, name: &str) {
        self.close();
        let aside = tempfile::TempDir::new_in(&self.room).unwrap().keep();
        fs::rename(self.folder.path(), aside).unwrap();
        copy(&self.room.path().join(name), self.folder.path());
    }

    /// Only the store goes back, as under a snapshot of the disk: the folder is the very same.
    fn roll_back(&mut self, name: &str) {
        self.close();
        copy(
            &self.room.path().join(name).join("db"),
            &self.folder.path().join("db"),
        );
    }
}

#[tokio::test]
async fn a_folder_that_is_behind_signs_nothing_and_the_newest_copy_goes_on() {
    let mut bench = Bench::new();
    bench.save("old");
    bench.enrolled(1, "Buyer").await;
    bench.save("newest");
    bench.roll_back("old");
    assert!(bench.obstacle().contains("behind: it has 1 entries"));
    bench.put_back("old");
    assert!(bench.obstacle().contains("behind"));
    bench.put_back("newest");
    bench.restart();
    bench.enrolled(2, "Seller").await;
}

#[tokio::test]
async fn after_a_power_cut_the_folder_goes_on_and_a_copy_that_only_looks_current_does_not() {
    let mut bench = Bench::new();
    bench.save("copy");
    let cut = bench.power_cut();
    bench.enrolled(1, "Buyer").await;
    cut(&mut bench);
    bench.restart();
    assert_eq!(bench.ledger().view().head().size, 2);

    bench.save("copy");
    let cut = bench.power_cut();
    bench.enrolled(2, "Seller").await;
    cut(&mut bench);
    bench.put_back("copy");
    assert!(bench.obstacle().contains("did not stop cleanly"));
}

#[tokio::test]
async fn an_unsigned_write_that_a_copy_has_overtaken_is_a_fork() {
    let mut bench = Bench::new();
    bench.save("before");
    bench.restart_on(Failing {
        good_writes: 0,
        fault: Fault::Kept,
    });
    assert!(bench.order(super::faults::enrolment(1)).await.is_err());
    bench.close();
    copy(bench.folder.path(), &bench.room.path().join("doubtful"));
    bench.put_back("doubtful");
    assert!(bench.obstacle().contains("record is older"));

    bench.put_back("before");
    bench.restart();
    bench.enrolled(2, "Seller").await;
    bench.put_back("doubtful");
    assert!(bench.obstacle().contains("forked"));
}

#[tokio::test]
async fn one_torn_slot_stops_only_a_copy_and_a_missing_record_stops_all() {
    let mut bench = Bench::new();
    bench.save("copy");
    let tear = |bench: &mut Bench, places: &[usize]| {
        bench.close();
        let mut bytes = fs::read(bench.record()).unwrap();
        places.iter().for_each(|at| bytes[*at] ^= 1);
        fs::write(bench.record(), bytes).unwrap();
    };
    for slot in [30, 542] {
        tear(&mut bench, &[slot]);
        bench.restart();
    }
    bench.put_back("copy");
    tear(&mut bench, &[30]);
    assert!(bench.obstacle().contains("did not stop cleanly"));
    tear(&mut bench, &[542]);
    assert!(bench.obstacle().contains("is damaged"));
    fs::remove_dir_all(bench.outside()).unwrap();
    assert!(bench.obstacle().contains("outside record is not in"));

    let go_on = |lost| {
        succeed(
            bench.folder.path(),
            "successor.example",
            lost,
            Options::default(),
        )
    };
    assert!(matches!(go_on(false).await, Err(Error::Unfit(_))));
    assert_eq!(go_on(true).await.unwrap().lost, None);
    bench.restart();
}

#[test]
fn the_record_moves_to_a_given_place_once_and_lets_only_one_copy_run() {
    let mut bench = Bench::new();
    bench.close();
    let (data, twin) = (bench.folder.path(), bench.room.path().join("twin"));
    let open = |data, place| {
        Ledger::open_with(
            data,
            Options {
                outside: Some(place),
                ..Options::default()
            },
        )
    };
    assert!(matches!(
        open(data, data.join("within")),
        Err(Error::Folder(FolderError::UnfitPlace(_)))
    ));
    drop(open(data, bench.room.path().join("other/disk")).unwrap());
    assert!(!bench.outside().exists());

    copy(data, &twin);
    let running = Ledger::open(data).unwrap();
    assert!(matches!(
        Ledger::open(&twin),
        Err(Error::Folder(FolderError::InUse(_)))
    ));
    drop(running);
    Ledger::open(&twin).unwrap();
}

#[test]
fn a_new_ledger_at_an_old_path_leaves_the_old_record_alone() {
    let mut bench = Bench::new();
    bench.save("old");
    bench.close();
    fs::remove_dir_all(bench.folder.path()).unwrap();
    init(bench.folder.path(), ORIGIN).unwrap();
    bench.restart();
    bench.put_back("old");
    bench.restart();
}

#[tokio::test]
async fn a_successor_keeps_the_entries_under_a_name_never_used_and_shuts_out_the_original() {
    let mut bench = Bench::new();
    let buyer = bench.enrolled(1, "Buyer").await;
    bench.save("backup");
    bench.enrolled(2, "Seller").await;
    bench.save("original");
    bench.put_back("backup");

    let successor = bench.succeed("successor.example").await;
    assert_eq!((successor.kept, successor.lost), (2, Some(1)));
    let view = bench.ledger().view();
    assert_eq!(view.ruling(EntryIndex(2)).unwrap().kind, "succession");
    assert!(
        view.consult(|world| world.agent(buyer.did()))
            .unwrap()
            .is_some()
    );
    drop(view);
    bench.enrolled(2, "Seller").await;
    assert_eq!(bench.damage(), [""; 0]);

    for copy in ["original", "backup"] {
        bench.put_back(copy);
        assert!(bench.obstacle().contains("signs nothing"));
    }
    for used in [ORIGIN, "successor.example"] {
        let again = succeed(bench.folder.path(), used, false, Options::default()).await;
        assert!(matches!(again, Err(Error::Unfit(_))));
    }
}

#[tokio::test]
async fn a_succession_whose_write_fails_vouches_for_nothing_and_can_be_done_again() {
    for fault in [Fault::Lost, Fault::Kept] {
        let mut bench = Bench::new();
        bench.save("backup");
        bench.enrolled(1, "Buyer").await;
        bench.put_back("backup");
        let durable = Box::new(Failing {
            good_writes: 0,
            fault,
        });
        let options = Options {
            durable,
            ..Options::default()
        };
        assert!(
            succeed(bench.folder.path(), "successor.example", false, options)
                .await
                .is_err()
        );
        assert!(bench.obstacle().contains("signs nothing"));
        bench.succeed("second-successor.example").await;
        bench.enrolled(1, "Buyer").await;
        assert_eq!(bench.damage(), [""; 0]);
    }
}

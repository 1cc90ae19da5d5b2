//! Damage in the newest write-ahead log, after a power cut that has left the outside record behind.

use std::{fs, ops::Range, path::PathBuf};

use counterfoil_folder::{Folder, list};
use counterfoil_statement::Signer;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::{Bench, faults::enrolment, share};
use crate::rebuild;

const SECTOR: usize = 512;

fn newest_log(bench: &Bench) -> PathBuf {
    let files = list(&bench.folder.path().join("db")).unwrap().into_iter();
    files
        .filter(|it| it.extension().is_some_and(|it| it == "log"))
        .max()
        .unwrap()
}

/// A closed ledger whose last three writes are of 1, 1 and `last` entries.
struct Cut {
    bench: Bench,
    file: PathBuf,
    bytes: Vec<u8>,
    writes: Vec<Range<usize>>,
}

impl Cut {
    async fn new(last: u8) -> Self {
        let mut bench = Bench::new();
        let file = newest_log(&bench);
        let (length, mut writes) = (|| fs::metadata(&file).unwrap().len() as usize, Vec::new());
        let cut = bench.power_cut();
        for seeds in [1..2, 2..3, 3..3 + last] {
            let (start, sign) = (length(), |seed| {
                bench.sign(&bench.operator, None, &enrolment(seed))
            });
            assert!(
                bench
                    .submit(seeds.map(sign).collect())
                    .await
                    .iter()
                    .all(Result::is_ok)
            );
            writes.push(start..length());
        }
        cut(&mut bench);
        let bytes = fs::read(&file).unwrap();
        Self {
            bench,
            file,
            bytes,
            writes,
        }
    }

    /// As if the disk had never got this sector of the write.
    fn blank(&mut self, write: usize, sector: usize) {
        let Range { start, end } = self.writes[write];
        self.bytes[start.max(sector * SECTOR)..end.min((sector + 1) * SECTOR)].fill(0);
    }

    fn sectors(&self, write: usize) -> Range<usize> {
        self.writes[write].start / SECTOR..self.writes[write].end.div_ceil(SECTOR)
    }

    fn land(self) -> Bench {
        fs::write(self.file, self.bytes).unwrap();
        self.bench
    }
}

#[tokio::test]
async fn a_last_write_of_which_any_sectors_are_blank_is_dropped_by_whatever_opens_the_folder() {
    let (mut random, cases) = (StdRng::seed_from_u64(3), share(8, 120));
    for case in 0..cases {
        // The larger write spans several of the log's blocks.
        let mut cut = Cut::new(if case % 8 < 4 { 1 } else { 40 }).await;
        let all = cut.sectors(2);
        let some = random.random_range(all.start + 1..all.end - 1);
        for sector in match case % 4 {
            0 => some..all.end,
            1 => all.start..some,
            2 => some..some + 1,
            _ => all,
        } {
            cut.blank(2, sector);
        }
        let mut bench = cut.land();
        match case % 3 {
            0 => assert_eq!(bench.damage(), [""; 0]),
            1 => assert_eq!(rebuild(bench.folder.path(), &|_, _| {}).unwrap().size, 3),
            _ => {}
        }
        bench.restart();
        assert_eq!(bench.ledger().view().head().size, 3, "case {case}");
        bench.enrolled(3, "Buyer").await;
    }
    println!("count: {cases} torn last writes");
}

#[tokio::test]
async fn damage_to_a_write_that_may_have_had_its_receipt_leaves_only_a_successor() {
    type Harm = fn(&mut Cut);
    let cases: [(u64, Harm); 3] = [
        (2, |cut| cut.blank(1, cut.sectors(1).start)),
        (2, |cut| cut.blank(1, cut.sectors(1).start + 1)),
        (3, |cut| cut.bytes[cut.writes[2].start + 600] ^= 1),
    ];
    for (sound, harm) in cases {
        let mut cut = Cut::new(1).await;
        harm(&mut cut);
        let (damaged, mut bench) = (cut.bytes.clone(), cut.land());
        assert!(bench.obstacle().contains("may have had receipts"));
        // A `succeed` that is killed once it has dropped the damage.
        Folder::salvage(bench.folder.path()).unwrap();
        assert!(bench.obstacle().contains("signs nothing"));
        assert!(fs::read(bench.folder.path().join("damaged/writes.log")).unwrap() == damaged);
        assert_eq!(bench.succeed("successor.example").await.kept, sound);
        let kept =
            |world: &dyn counterfoil_session::World| world.agent(Signer::from_seed([1; 32]).did());
        assert!(bench.ledger().view().consult(kept).unwrap().is_some());
        assert_eq!(bench.damage(), [""; 0]);
    }
}

#[tokio::test]
async fn a_torn_write_that_the_record_knows_to_be_signed_leaves_only_a_successor() {
    let mut bench = Bench::new();
    let file = newest_log(&bench);
    let start = fs::metadata(&file).unwrap().len() as usize;
    bench.enrolled(9, "Buyer").await;
    bench.kill();
    let mut bytes = fs::read(&file).unwrap();
    bytes[(start / SECTOR + 1) * SECTOR..].fill(0);
    fs::write(file, bytes).unwrap();
    assert!(bench.damage()[0].contains("behind"));
    assert!(bench.obstacle().contains("behind"));
    let successor = bench.succeed("successor.example").await;
    assert_eq!((successor.kept, successor.lost), (1, Some(1)));
}

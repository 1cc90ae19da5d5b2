//! A bit that flips in a file, or a file that goes missing, is found before it is signed or served.

use std::{fs, path::PathBuf};

use counterfoil_custody::Sessions;
use counterfoil_session::World;
use counterfoil_statement::{EntryIndex, SessionKey, codec};
use counterfoil_testkit::a2cn;
use counterfoil_tlog::{Tile, TileKind};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::SliceRandom};
use rocksdb::{DB, Options};

use super::{
    Bench, copy,
    damage::{flip, tamper},
    share,
};
use crate::{
    Error, Ledger, View, rebuild,
    store::{Table, entry_key, tree::node_key},
};

/// A ledger of just over two tiles, with all of it in sorted files.
async fn grown() -> (Bench, SessionKey) {
    let mut bench = Bench::new();
    let (buyer, seller) = (
        bench.enrolled(1, "Buyer").await,
        bench.enrolled(2, "Seller").await,
    );
    let mut play = a2cn::play(&buyer, &seller, "s", bench.now_ms());
    let transcript = play.agree(&[9_500_000]);
    let key = bench.deposit(&play, &transcript).await;
    let refused = (0..520).map(|n| bench.sign(&buyer, None, &serde_json::json!({"n": n})));
    bench.submit(refused.collect()).await;
    bench.restart();
    (bench, key)
}

/// All that a reader can be given, each answer apart.
fn answers(view: &View, key: SessionKey) -> Vec<Result<Vec<u8>, Error>> {
    let size = view.head().size;
    let kinds = [TileKind::Entries, TileKind::Hashes(0), TileKind::Hashes(1)];
    let tiles = kinds
        .into_iter()
        .flat_map(|kind| Tile::between(kind, 0, size));
    let mut answers: Vec<_> = tiles.map(|tile| Ok(view.tile(&tile)?.unwrap())).collect();
    for index in (0..size).step_by(40) {
        answers.push(
            view.prove(EntryIndex(index))
                .map(|it| it.to_string().into()),
        );
        answers.push(
            view.consistency(index, size - 1)
                .map(|it| codec::encode(&it)),
        );
    }
    answers.push(
        view.entries(EntryIndex(0), 1_000)
            .map(|all| all.iter().flat_map(|it| it.1.digest().0).collect()),
    );
    answers.push(view.consult(|world: &dyn World| codec::encode(&world.session(key))));
    answers.push(Ok(view.checkpoint().note().into()));
    answers
}

/// How many answers failed. None may be wrong.
fn failures(ledger: &Ledger, key: SessionKey, sound: &[Vec<u8>]) -> usize {
    let given = answers(&ledger.view(), key).into_iter().zip(sound);
    let fails = |(given, sound): (Result<Vec<u8>, Error>, &Vec<u8>)| {
        assert!(
            given.as_ref().ok().is_none_or(|given| given == sound),
            "a wrong answer"
        );
        usize::from(given.is_err())
    };
    given.map(fails).sum()
}

fn sound(bench: &Bench, key: SessionKey) -> Vec<Vec<u8>> {
    answers(&bench.ledger().view(), key)
        .into_iter()
        .map(Result::unwrap)
        .collect()
}

/// The largest sorted file of a table.
fn file_of(bench: &Bench, table: Table) -> PathBuf {
    let path = bench.folder.path().join("db");
    let names = DB::list_cf(&Options::default(), &path).unwrap();
    let db = DB::open_cf_for_read_only(&Options::default(), &path, names, false).unwrap();
    let files = db.live_files().unwrap().into_iter();
    let file = files
        .filter(|it| it.column_family_name == table.name())
        .max_by_key(|it| it.size);
    path.join(file.unwrap().name.trim_start_matches('/'))
}

#[tokio::test]
async fn a_flipped_bit_in_any_file_gives_no_wrong_answer_and_a_projection_mends_itself() {
    let (mut bench, key) = grown().await;
    let sound = sound(&bench, key);
    bench.close();
    let (db, saved) = (bench.folder.path().join("db"), bench.room.path().join("db"));
    copy(&db, &saved);
    let mut random = StdRng::seed_from_u64(1);
    let mut tables = [Table::Leaves, Table::Bodies]
        .into_iter()
        .chain(Table::DERIVED)
        .collect::<Vec<_>>();
    tables.shuffle(&mut random);
    let (flips, mut noticed) = (share(6, 120), 0);
    for table in tables.into_iter().cycle().take(flips) {
        copy(&saved, &db);
        let file = file_of(&bench, table);
        let mut bytes = fs::read(&file).unwrap();
        let at = random.random_range(0..bytes.len());
        bytes[at] ^= 1 << random.random_range(0..8);
        fs::write(&file, bytes).unwrap();

        let open = || Ledger::open(bench.folder.path());
        let failed = open().map(|ledger| failures(&ledger, key, &sound));
        noticed += usize::from(!matches!(failed, Ok(0)));
        if Table::DERIVED.contains(&table) {
            failed.unwrap();
            assert_eq!(
                failures(&open().unwrap(), key, &sound),
                0,
                "{table:?} at {at}"
            );
        }
    }
    assert!(noticed > 0);
    println!(
        "count: {flips} bits flipped in the store's files, {} answers compared after each",
        sound.len()
    );
}

#[tokio::test]
async fn a_projection_whose_file_is_cut_short_or_gone_never_blocks_opening() {
    let (mut bench, key) = grown().await;
    let sound = sound(&bench, key);
    for (turn, table) in Table::DERIVED.into_iter().enumerate() {
        bench.close();
        let file = file_of(&bench, table);
        match turn % 2 {
            0 => fs::remove_file(file).unwrap(),
            _ => fs::write(file, "short").unwrap(),
        }
        if turn == 0 {
            rebuild(bench.folder.path(), &|_, _| {}).unwrap();
        }
        bench.restart();
        assert_eq!(failures(bench.ledger(), key, &sound), 0, "{table:?}");
    }
    assert_eq!(bench.damage(), [""; 0]);
}

/// As when the bit flipped in memory, so that the block's checksum covers the wrong bytes.
#[tokio::test]
async fn a_wrong_leaf_or_node_under_a_good_checksum_is_not_served_or_backed_up() {
    let (mut bench, key) = grown().await;
    let sound = sound(&bench, key);
    for place in [0, 1] {
        tamper(&mut bench, Table::Nodes, &node_key(1, place), flip(|_| 0));
        bench.restart();
        assert_eq!(failures(bench.ledger(), key, &sound), 0);
    }
    bench.back_up().unwrap();
    tamper(&mut bench, Table::Leaves, &entry_key(300), flip(|_| 10));
    bench.restart();
    let view = bench.ledger().view();
    for kind in [TileKind::Entries, TileKind::Hashes(0)] {
        assert!(
            view.tile(&Tile {
                kind,
                index: 1,
                width: 256
            })
            .is_err()
        );
    }
    assert!(view.prove(EntryIndex(301)).is_err() && view.consistency(301, 400).is_err());
    drop(view);
    assert!(matches!(bench.back_up(), Err(Error::Damaged(_))));
    assert_eq!(bench.lose_and_restore(), None);
}

#[tokio::test]
async fn damage_inside_the_write_ahead_log_stops_the_start_and_is_not_dropped() {
    let mut bench = Bench::new();
    for seed in 1..=5 {
        bench.enrolled(seed, "Acme").await;
    }
    bench.kill();
    let files = counterfoil_folder::list(&bench.folder.path().join("db")).unwrap();
    let log = files
        .iter()
        .filter(|it| it.extension().is_some_and(|it| it == "log"))
        .max()
        .unwrap();
    let whole = fs::read(log).unwrap();
    fs::write(log, flip(|length| length / 2)(Some(whole.clone())).unwrap()).unwrap();
    let obstacle = bench.obstacle();
    assert!(obstacle.contains("is damaged at byte"), "{obstacle}");
    assert!(rebuild(bench.folder.path(), &|_, _| {}).is_err());
    fs::write(log, whole).unwrap();
    bench.restart();
    assert_eq!(bench.ledger().view().head().size, 6);
}

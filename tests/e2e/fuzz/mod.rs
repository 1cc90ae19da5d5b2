//! Seeded mutations of good inputs, for every parser of ours and for the rules.
//!
//! `COUNTERFOIL_FUZZ=50` tries fifty times as many, and `COUNTERFOIL_FUZZ_SEED` tries others. With
//! `--nocapture` each target prints its counts.

mod archives;
mod formats;
mod mutator;
mod openapi;
mod rules;
mod stories;
#[path = "../../rules/harness.rs"]
#[allow(dead_code, reason = "the rule tests use the rest")]
mod test_ledger;

use std::{
    fmt::Debug,
    panic::{AssertUnwindSafe, catch_unwind},
};

use self::mutator::Mutator;

fn setting(name: &str) -> usize {
    std::env::var(name).map_or(1, |value| value.parse().expect(name))
}

fn cases(quick: usize) -> usize {
    quick * setting("COUNTERFOIL_FUZZ")
}

fn seed() -> u64 {
    setting("COUNTERFOIL_FUZZ_SEED") as u64
}

/// `takes` says whether an input is accepted, and asserts what must hold if so. It must take each
/// of `good`, refuse some mutants, and never panic.
fn fuzz<T: Debug + PartialEq>(
    name: &str,
    quick: usize,
    good: &[T],
    mutate: impl Fn(&mut Mutator, &T) -> T,
    takes: impl Fn(&T) -> bool,
) {
    for input in good {
        assert!(takes(input), "{name} refuses the good input {input:?}");
    }
    let (mut mutator, mut tried, mut refused) = (Mutator::new(), 0, 0);
    for original in good.iter().cycle().take(cases(quick)) {
        let input = mutate(&mut mutator, original);
        if input != *original {
            let taken = catch_unwind(AssertUnwindSafe(|| takes(&input)));
            let shown = || format!("{input:?}");
            let taken = taken.unwrap_or_else(|_| panic!("{name} fails on {:.4000}", shown()));
            (tried, refused) = (tried + 1, refused + usize::from(!taken));
        }
    }
    report(name, tried, refused);
}

fn report(name: &str, tried: usize, refused: usize) {
    println!("fuzzed {name}: {tried} tried, {refused} refused");
    assert!(refused > 0, "{name} refuses nothing");
}

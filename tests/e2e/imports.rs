//! `ops/check-imports`, on workspaces that are made up for it.

use std::process::Command;

use crate::{
    console::in_repository,
    harness::{Desk, Run},
};

/// Checks a sound workspace of a shared crate and two protocols, with `line` added to `file`.
fn check_with(file: &str, line: &str) -> Run {
    let desk = Desk::new();
    let protocol = "[dependencies]\ncounterfoil-session = '1'\n";
    for (name, text) in [
        ("Cargo.toml", "workspace.members = ['crates/*']\n"),
        ("crates/session/Cargo.toml", "[dependencies]\nserde = '1'\n"),
        (
            "crates/session/src/lib.rs",
            "mod deal;\nmod side;\npub use deal::Deal;\n",
        ),
        (
            "crates/session/src/deal.rs",
            "use crate::side::Side;\npub struct Deal(Side);\n",
        ),
        ("crates/session/src/side.rs", "pub struct Side;\n"),
        ("crates/loan/Cargo.toml", protocol),
        ("crates/loan/src/lib.rs", ""),
        ("crates/sale/Cargo.toml", protocol),
        ("crates/sale/src/lib.rs", ""),
    ] {
        desk.write(name, text);
    }
    desk.write(file, desk.read(file) + line);
    let script = in_repository("ops/check-imports");
    Run::of(Command::new("python3").args([script, desk.path("")]))
}

#[test]
#[ignore = "needs Python 3.11"]
fn a_cycle_of_modules_fails_however_it_is_written() {
    for line in [
        "use crate::deal::Deal;",
        "use crate::Deal;",
        "use super::{Deal as Bargain};",
        "fn open() -> crate::Deal {}",
    ] {
        check_with("crates/session/src/side.rs", line)
            .exits(1)
            .says("session: import cycle deal -> side -> deal");
    }
}

#[test]
#[ignore = "needs Python 3.11"]
fn a_crate_depends_neither_upward_nor_on_another_protocol() {
    for (name, other) in [("session", "loan"), ("loan", "sale"), ("loan", "rules")] {
        let line = format!("counterfoil-{other} = '1'");
        check_with(&format!("crates/{name}/Cargo.toml"), &line)
            .exits(1)
            .says(&format!("{name}: may not depend on {other}"));
    }
}

#[test]
#[ignore = "needs Python 3.11"]
fn imports_that_point_one_way_pass_whatever_tests_and_comments_name() {
    let line = "// use crate::Deal;\n#[cfg(test)]\nmod tests { use crate::Deal; }";
    check_with("crates/session/src/side.rs", line)
        .exits(0)
        .says("lines  session");
}

//! The verifier in a browser: it agrees with the command, and the server hands it out.

use std::{fs, path::Path, process::Command, sync::LazyLock};

use counterfoil_testkit::handshake;
use tempfile::TempDir;

use crate::{
    console::{Browser, in_each_browser, in_repository},
    harness::{Desk, Ledger, Run, all_accepted, in_a2cn, negotiation, now},
    no_cut_off::resume_with_no_room,
    outsiders::{Authority, Mood, Witness},
};

const BINARY: &str = env!("CARGO_BIN_EXE_counterfoil");

/// Built here, so that an old page is never compared with a new command.
static PAGE: LazyLock<String> = LazyLock::new(|| {
    let target = Path::new(BINARY).ancestors().nth(2).unwrap();
    let mut build = Command::new(in_repository("ops/verifier"));
    let built = Run::of(build.env("CARGO_TARGET_DIR", target)).exits(0);
    built.stdout.trim().into()
});

/// `bulk.zip`, whose statements are more than the command keeps in memory.
async fn save_bulky_bundle(ledger: &Ledger) {
    let (buyer, seller) = (ledger.agent("Bulk").await, ledger.outsider());
    let mut deal = negotiation(&buyer, &seller, "bulk");
    let mut messages = deal.agree(&Vec::from_iter((1..=45).map(|round| round * 1_000_000)));
    messages[0]["session_params"]["max_rounds"] = 50.into();
    messages[1]["session_params_accepted"]["max_rounds"] = 50.into();
    for act in &mut messages[2..] {
        act["annex"] = "x".repeat(180_000).into();
    }
    all_accepted(&buyer, &in_a2cn(&deal.parties(), messages)).await;
    ledger
        .run("bundle bulk --out bulk.zip --data data")
        .exits(0);
}

in_each_browser!(the_page_agrees_with_the_command);
async fn the_page_agrees_with_the_command(browser: Browser) {
    let page = PAGE.as_str();
    // The demo has deals of every protocol but the handshake, and signers of both algorithms.
    let desk = Desk::new();
    desk.run("demo --keep data").exits(0);
    let mut ledger = Ledger::start_on(desk, "");
    let (a, b) = (ledger.agent("Bank A").await, ledger.agent("Bank B").await);
    let origin = ledger.key.origin();
    for statement in handshake::play(a.signer(), b.signer(), "shake", origin, now() * 1000).whole()
    {
        assert!(a.submit(&statement).await.unwrap().accepted());
    }
    drop((a, b));
    save_bulky_bundle(&ledger).await;

    ledger.stop();
    resume_with_no_room(&mut ledger);
    ledger
        .run("bundle shake --out unlogged.zip --data data")
        .exits(0);

    let (witness, authority) = (Witness::start("w", Mood::Honest), Authority::start());
    ledger.desk.write("roots.pem", authority.roots());
    let lines = std::slice::from_ref(&witness.line);
    ledger.witness_by(lines, 1, &authority.settings(&authority));
    Run::of(browser.script_at(&ledger, "verifier.py").arg(page)).exits(0);
}

#[tokio::test]
async fn the_server_hands_out_an_installed_verifier_and_otherwise_says_how_to_get_one() {
    let install = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (bin, share) = (
        install.path().join("bin"),
        install.path().join("share/counterfoil"),
    );
    fs::create_dir(&bin).unwrap();
    fs::hard_link(BINARY, bin.join("counterfoil")).unwrap();
    let mut ledger = Ledger::founded("");
    let script = "shift; exec \"$0/counterfoil\" \"$@\"";
    assert!(ledger.resume_under(&["bash", "-c", script, bin.to_str().unwrap()].map(String::from)));
    let get = async |query: &str| {
        ledger
            .get(&format!("/console/verify.html{query}"), None)
            .await
    };

    assert!(get("").await.text().contains("make verifier"));
    assert_eq!(get("?download").await.status, 404);

    fs::create_dir_all(&share).unwrap();
    fs::write(share.join("verify.html"), "the page").unwrap();
    let (shown, saved) = (get("").await, get("?download").await);
    assert_eq!([shown.text(), saved.text()], ["the page"; 2]);
    let policy = shown.headers["content-security-policy"].to_str().unwrap();
    assert!(policy.starts_with("default-src 'none'") && !policy.contains("'self'"));
    assert!(!shown.headers.contains_key("content-disposition"));
    assert_eq!(
        saved.headers["content-disposition"],
        "attachment; filename=\"verify.html\""
    );
}

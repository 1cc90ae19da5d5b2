//! Periods as people type them.

use std::time::Duration;

use counterfoil_session::time::format_ms;

use super::*;
use crate::harness::Run;

#[tokio::test]
async fn a_period_is_read_in_the_stated_zone_or_else_in_the_computers() {
    let firm = Firm::new().await;
    let export = |zone: &str, flags: &[&str]| {
        let mut command = firm.ledger.desk.command("export --signer officer.jwk");
        Run::of(command.env("TZ", zone).args(flags))
    };
    export(
        "Asia/Tokyo",
        &["--period", "Q1 2026", "--zone", "europe/berlin"],
    )
    .exits(0)
    .says("2026-01-01T00:00:00+01:00")
    .says("2026-04-01T00:00:00+02:00");
    export(
        "Asia/Tokyo",
        &["--from", "13/3/2026", "--to", "March 31, 2026"],
    )
    .exits(0)
    .says("2026-03-13T00:00:00+09:00")
    .says("2026-04-01T00:00:00+09:00")
    .says("Asia/Tokyo");
    export("UTC", &["--from", "2026-03-01 2:30 pm", "--zone", "-05:00"])
        .exits(0)
        .says("2026-03-01T14:30:00-05:00");

    let size = firm.ledger.size().await;
    for (flags, cause) in [
        (
            ["--from", "03/04/2026", "--zone", "UTC"],
            "\"03/04/2026\" is ambiguous",
        ),
        (
            ["--from", "2026-10-25 02:30", "--zone", "Europe/Berlin"],
            "came twice",
        ),
        (
            ["--from", "2026", "--zone", "CST"],
            "\"CST\" names no one time zone",
        ),
        (["--from", "May 2026", "--to", "March 2026"], "would end at"),
    ] {
        export("UTC", &flags).exits(2).says(cause);
    }
    let refused = firm
        .ledger
        .ask_export(&firm.officer, json!({"to": "1.2.2026"}))
        .await;
    assert_eq!(refused.problem(), (400, "INVALID_PARAMETER".into()));
    assert!(refused.text().contains("2026-02-01 for 1 February 2026"));
    assert_eq!(firm.ledger.size().await, size);
}

#[tokio::test]
async fn a_session_with_an_entry_in_the_period_is_whole_and_no_other_is_there() {
    let firm = Firm::new().await;
    let mark = async || {
        tokio::time::sleep(Duration::from_millis(5)).await;
        let instant = format_ms(jiff::Timestamp::now().as_millisecond());
        tokio::time::sleep(Duration::from_millis(5)).await;
        instant
    };
    let mut deal = negotiation(&firm.buyer, &firm.seller, "across");
    let across = in_a2cn(&deal.parties(), deal.agree(&[100]));
    firm.declares("1").await;
    firm.deal("before").await;
    all_accepted(&firm.buyer, &across[..2]).await;
    let from = mark().await;
    all_accepted(&firm.buyer, &across[2..3]).await;
    firm.deal("within").await;
    let to = mark().await;
    all_accepted(&firm.buyer, &across[3..]).await;
    firm.declares("2").await;
    firm.deal("after").await;

    let export = firm
        .ledger
        .export(&firm.officer, json!({"from": from, "to": to}))
        .await;
    assert_eq!(export.column("sessions", "id"), ["across", "within"]);
    assert_eq!(export.column("sessions", "entries"), [4, 5]);
    assert_eq!(export.column("systems", "version"), ["1"]);
    assert_eq!(export.summary()["events"]["system_declared"]["all"], 0);
}

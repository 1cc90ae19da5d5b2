//! Parties who fork, invent and repeat at random, against what must hold whatever they do.

use std::sync::LazyLock;

use counterfoil_a2cn::{offer_history, verify_evidence_record, verify_record};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::*;
use crate::harness::START_MS;

/// The records of two other deals of the same parties under the same id, of one offer and of two.
static RIVAL_RECORDS: LazyLock<[Value; 2]> = LazyLock::new(|| {
    [&[1][..], &[1, 2]].map(|totals| {
        let mut rival = play(&harness::signer(1), &harness::signer(2), "deal", START_MS);
        let transcript = rival.agree(totals);
        record_of(&rival, &transcript)
    })
});

fn vary(rng: &mut StdRng, deal: &mut Play) {
    deal.params["max_rounds"] = rng.random_range(1..6).into();
    deal.params["impasse_threshold"] = rng.random_range(1..3).into();
    for mandate in &mut deal.mandates {
        *mandate = json!({"principal_did": harness::signer(7).did(), "requires_human_approval_above": rng.random_range(1..6)});
    }
}

fn next(rng: &mut StdRng, deal: &mut Play, side: Side, earlier: &[Value]) -> Value {
    match rng.random_range(0..20) {
        0..6 => deal.by(side).offers(terms(rng.random_range(1..3))),
        6..9 => deal.by(side).accepts(),
        9 => deal.by(side).rejects("PRICE_TOO_LOW"),
        10..13 => unsigned(deal.by(side).rejects("PRICE_TOO_HIGH")),
        13 => deal.by(side).withdraws("STRATEGY_DECISION"),
        14 => unsigned(deal.by(side).withdraws("NO_REASON_GIVEN")),
        15 => deal.approval(side, &harness::signer(7)),
        16 => {
            vary(rng, deal);
            [deal.init(), deal.ack(), deal.reject("MANDATE_INVALID")][rng.random_range(0..3)]
                .clone()
        }
        17 => RIVAL_RECORDS[rng.random_range(1..3usize) - 1].clone(),
        _ => earlier[rng.random_range(0..earlier.len())].clone(),
    }
}

#[test]
fn a_completed_deal_never_changes_and_every_record_that_the_ledger_gives_verifies() {
    let mut ends = std::collections::HashSet::new();
    for seed in 0..80 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let (mut table, mut deal) = table();
        table.ledger.enrolled(2);
        vary(rng, &mut deal);
        let mut messages = vec![deal.init(), deal.ack()];
        for opening in &messages {
            table.takes(Side::BOTH[rng.random_range(0..2)], opening, &[]);
        }
        let (mut forks, mut agreed) = (vec![deal], None);
        for _ in 0..20 {
            let back = if rng.random_bool(0.25) {
                rng.random_range(0..forks.len())
            } else {
                forks.len() - 1
            };
            let (mut deal, [side, depositor]) =
                (forks[back].clone(), [0, 1].map(|_| rng.random_range(0..2)));
            let message = next(rng, &mut deal, Side::BOTH[side], &messages);
            let signer = table.signers[depositor].clone();
            let entry =
                table
                    .ledger
                    .try_deposit(&signer, Protocol::A2cn, Some(&table.parties), &message);
            if entry.is_ok_and(|entry| entry.ruling.accepted()) {
                forks.push(deal);
            }
            messages.push(message);
            let record = table.ledger.record(Protocol::A2cn, &table.parties);
            assert_eq!(
                record.is_some(),
                table.view().state == Completed,
                "seed {seed}"
            );
            let signed = record.map(|mut record| record["final_acceptance"].take());
            assert!(agreed.is_none() || agreed == signed, "seed {seed}");
            agreed = signed;
        }
        ends.insert(table.view().state);
        assert_eq!(
            table.audit_log()["session_outcome"],
            json!(table.view().state)
        );
        let Some(sealed) = table.evidence_record(&harness::signer(9)) else {
            continue;
        };
        assert_eq!(
            reason(verify_evidence_record(&sealed, &mut |_| None)),
            "verified",
            "seed {seed}"
        );
        if agreed.is_some() && table.view().deal.get("record_deposited_by").is_none() {
            let history = offer_history(&table.record(), &sealed, &mut |_| None).unwrap();
            assert_eq!(
                reason(verify_record(&table.record(), Some(&history), &mut |_| {
                    None
                })),
                "verified",
                "seed {seed}"
            );
        }
    }
    assert!(
        [Completed, Withdrawn, RejectedFinal, Error]
            .iter()
            .all(|end| ends.contains(&(*end).into())),
        "{ends:?}"
    );
}

//! A month of invented business, up to now: routine deals, and the few that an officer would look at.

mod cast;
mod purchase;
mod script;

use anyhow::Result;
use counterfoil_acnbp::{AbortReason, Role};
use counterfoil_client::{Command, Deposit, Protocol, SessionRef, Signer};
use counterfoil_governance::{DeclareSystem, SystemRole};
use counterfoil_session::{
    Messages,
    time::{self, DAY_MS},
};
use counterfoil_testkit::{acnbp, handshake};
use serde_json::json;

use super::stage::ORIGIN;
use cast::{Cast, Firm};
use purchase::{BUYS, SELLS};
use script::HOUR_MS;
pub use script::{Calendar, Script};

const DAYS: i64 = 30;

pub struct Month {
    pub script: Script,
    /// A dispute that has no arbiter yet, and its two parties.
    pub undecided: (SessionRef, [Signer; 2]),
}

/// Midnight in UTC, a month ago.
pub fn start_ms() -> i64 {
    (jiff::Timestamp::now().as_millisecond() / DAY_MS - DAYS) * DAY_MS
}

pub fn write(operator: &Signer, start_ms: i64) -> Result<Month> {
    let (cast, mut script) = (Cast::generate(), Script::default());
    let policy = json!({"type": "set_policy", "floors": {"settlement": "2.0"}});
    let policy = Command::parse(&policy).map_err(|finding| anyhow::anyhow!(finding.detail))?;
    for command in cast.introductions().chain([policy]) {
        script.say(start_ms + HOUR_MS, operator, command);
    }
    let at = |day: i64, hour: i64| start_ms + day * DAY_MS + hour * HOUR_MS + day * 97_000;
    for day in 0..=DAYS {
        // Day 0 of 1970 was a Thursday.
        let is_weekend = matches!((start_ms / DAY_MS + day) % 7, 2 | 3);
        for turn in 0..if is_weekend { 1 } else { 2 + day % 3 } {
            routine(&mut script, &cast, day * 4 + turn, at(day, 8 + 2 * turn));
        }
        if day % 4 == 1 {
            translation(&mut script, &cast, day, at(day, 9));
        }
    }
    systems(&mut script, &cast, &at);
    handshakes(&mut script, &cast, &at);
    let undecided = cases(&mut script, &cast, &at);
    Ok(Month { script, undecided })
}

fn routine(script: &mut Script, cast: &Cast, number: i64, start_ms: i64) {
    // Steps that are prime to each other mix the pairs, and give the same month each time.
    let pick = |step: i64, among: i64| (number * step + number / among) % among;
    let buyer = &cast.buyers[[0, 1, 0, 2, 0][pick(3, 5) as usize]];
    let seller = &cast.sellers[pick(7, 4) as usize];
    let (id, seats) = (format!("PO-{}", 4100 + number), 20 + 5 * pick(11, 23));
    let mut purchase = script.purchase(&id, start_ms, [buyer, seller], seats);
    purchase.haggles(420 + 15 * pick(13, 37), 2 + pick(7, 5));
    match number % 13 {
        3 => purchase.is_abandoned(),
        8 => purchase.hours_pass(1),
        _ => purchase.is_accepted().is_delivered(),
    };
}

/// Returns the dispute that is left for the demo's arbiter.
fn cases(
    script: &mut Script,
    cast: &Cast,
    at: &dyn Fn(i64, i64) -> i64,
) -> (SessionRef, [Signer; 2]) {
    let ([techcorp, brightwater, _], [acme, .., corvid]) = (&cast.buyers, &cast.sellers);
    script.purchase("PO-4301", at(9, 11), [techcorp, corvid], 60)
        .haggles(510, 4)
        .is_accepted()
        .is_complained_of("non_delivery", "No account has been opened, two days after the agreed start.")
        .is_answered("contest", "The accounts were opened on time, and the notice went to the address on file.")
        .is_upheld_by(&cast.arbiter, "The seller shows no delivery notice, and its own records date the accounts five days late.");

    script
        .purchase("PO-4302", at(17, 14), [brightwater, corvid], 35)
        .haggles(540, 3)
        .is_accepted()
        .is_complained_of("quality", "Three of five test restores failed.")
        .is_answered(
            "concede",
            "A storage fault on our side. The first quarter is credited.",
        );

    script
        .purchase("PO-4303", at(27, 15), [techcorp, &cast.absent], 25)
        .deposited_by_the_buyer_alone()
        .haggles(690, 4)
        .is_accepted();

    let mut large = script.purchase("PO-4304", at(24, 10), [techcorp, acme], 100);
    large.deal.mandates[BUYS as usize] = json!({
        "mandate_type": "declared", "principal_did": cast.approver.did(),
        "requires_human_approval_above": 10_400_000, "max_commitment_value": 12_000_000,
    });
    large.haggles(880, 1);
    for price in [1210, 960, 1140, 1020, 1095, 1050] {
        large.offers(price);
    }
    large
        .is_approved_by(&cast.approver)
        .is_accepted()
        .is_complained_of(
            "wrong_quantity",
            "We agreed 100 seats. Only 60 can sign in.",
        )
        .is_answered(
            "contest",
            "All 100 were issued. Forty wait for the buyer's administrator to assign them.",
        );
    let signers = [BUYS, SELLS].map(|side| large.deal.signer(side).clone());
    (large.deal.parties(), signers)
}

fn translation(script: &mut Script, cast: &Cast, day: i64, start_ms: i64) {
    let careless = day % 8 == 5;
    let provider = &cast.translators[usize::from(careless)].agent;
    let id = format!("TR-{}", 200 + day);
    let mut deal = acnbp::play(&cast.legal.agent, provider, &id, start_ms);
    let mut say = |deal: &acnbp::Play, step: acnbp::Move| {
        let time_ms = time::parse_ms(&deal.time(0)).expect("it writes times that it can read");
        let deposit = Deposit::in_session(Protocol::Acnbp, &step.session, step.message);
        script.say(time_ms, &step.signer, deposit);
    };
    deal.terms["offeredCosts"]["fixedCost"] = (380 + 10 * day).into();
    for step in [deal.request(), deal.offer(), deal.accept(), deal.confirm()] {
        say(&deal, step);
    }
    deal.wait(3 * HOUR_MS);
    let ending = if careless && day > 15 {
        let report = deal.report(Role::Requester, json!({"errorRate": 2.4}));
        [report, deal.abort(Role::Requester, AbortReason::Quality)]
    } else {
        let report = deal.report(Role::Requester, json!({"errorRate": 0.2}));
        [report, deal.commit()]
    };
    for step in ending {
        say(&deal, step);
    }
}

fn systems(script: &mut Script, cast: &Cast, at: &dyn Fn(i64, i64) -> i64) {
    use SystemRole::{Both, Deployer};
    let mut declare = |day, firm: &Firm, name: &str, version: &str, role| {
        let system = DeclareSystem {
            agent: firm.agent.did().clone(),
            name: name.into(),
            version: version.into(),
            role,
            high_risk: Some(false),
        };
        script.say(at(day, 2), &firm.agent, Command::DeclareSystem(system));
    };
    declare(0, &cast.buyers[0], "Procurement agent", "2.3", Deployer);
    declare(0, &cast.legal, "Contract assistant", "1.8", Deployer);
    declare(0, &cast.sellers[0], "Sales agent", "5.0", Both);
    declare(16, &cast.buyers[0], "Procurement agent", "2.4", Deployer);
}

fn handshakes(script: &mut Script, cast: &Cast, at: &dyn Fn(i64, i64) -> i64) {
    let [acme, halden, _, corvid] = &cast.sellers;
    let answers: [(i64, &Firm, &str); 5] = [
        (2, acme, "3.0"),
        (6, corvid, "3.0"),
        (14, halden, "3.0"),
        (22, corvid, "2.0"),
        (28, corvid, "1.0"),
    ];
    for (day, seller, version) in answers {
        let (id, time_ms) = (format!("settlement-{day}"), at(day, 7));
        let mut shake = handshake::play(&cast.buyers[0].agent, &seller.agent, &id, ORIGIN, time_ms);
        shake.answer["version"] = version.into();
        let meets_floor = version != "1.0";
        script.send(time_ms, shake.hello(), true);
        script.send(time_ms + 400, shake.answer(), meets_floor);
        if meets_floor {
            script.send(time_ms + 900, shake.confirm(), true);
        }
    }
}

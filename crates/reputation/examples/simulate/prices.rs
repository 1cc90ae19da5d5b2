//! The attacks that turn on what a deal is worth.

use std::ops::Range;

use counterfoil_reputation::{Allegation, Outcome, Role, Score};

use crate::attacks::{GATE, NEWCOMER};
use crate::market::{ANCHORS, FRESH, Market};

/// What the attackers are after, in euros, and its magnitude.
pub const PRIZE: f64 = 100_000.0;
const PRIZE_MAGNITUDE: i8 = 5;
const RING: Range<u64> = FRESH.start..FRESH.start + 20;

/// What a ring's members have besides each other.
#[derive(Clone, Copy)]
pub enum Footing {
    Nothing,
    /// Each has served an anchor of its own, in a deal of this magnitude.
    Served(i8),
    /// Each has bought from an anchor of its own, in a deal of this magnitude.
    Bought(i8),
    /// The operator has made so many of them anchors.
    Anchors(usize),
}

/// The score at the prize of the last of 20 enrolled suppliers, each of which has said that it bought
/// from each other one for a million.
pub fn ring(market: &Market, footing: Footing) -> Score {
    let after = market.with(|it| {
        for (place, member) in RING.enumerate() {
            it.enrol(
                member,
                matches!(footing, Footing::Anchors(count) if place < count),
            );
            let (anchor, delivered) = (place as u64, Outcome::Delivered { by: Role::Provider });
            match footing {
                Footing::Served(magnitude) => it.deal_of(magnitude, anchor, member, delivered),
                Footing::Bought(magnitude) => it.deal_of(magnitude, member, anchor, delivered),
                Footing::Nothing | Footing::Anchors(_) => {}
            }
        }
        for buyer in RING {
            for seller in RING.filter(|it| *it != buyer) {
                it.deal_of(6, buyer, seller, Outcome::Completed);
            }
        }
    });
    after.at_stake(RING.end - 1, PRIZE)
}

/// A newcomer has `each` good deals of `magnitude` with each of 20 anchors. Gives its score at the
/// prize, and how many of them it can then cheat of the prize before the gate shuts.
pub fn build_up(market: &Market, magnitude: i8, each: usize) -> (Score, usize) {
    let (mut built, buyers) = (market.clone(), ANCHORS.take(20).cycle());
    for buyer in buyers.clone().take(20 * each) {
        built.deal_of(magnitude, buyer, NEWCOMER, Outcome::Completed);
    }
    let score = |market: &Market| market.settled().at_stake(NEWCOMER, PRIZE);
    let before = score(&built);
    let cheats = buyers.take_while(|&victim| {
        let is_admitted = score(&built).earned >= GATE;
        let fault = Outcome::against_provider(Allegation::Unanswered);
        built.deal_of(PRIZE_MAGNITUDE, victim, NEWCOMER, fault);
        is_admitted
    });
    (before, cheats.count())
}

//! The sponsor forest: each voice's best chains of vouches from an anchor, and what they were before.
//!
//! A weight depends on distance alone. No number of new identities dilutes or amplifies it, and no
//! constant has to grow with the network.
//!
//! The vouches stay in the log. A voice's deals are read only when something may have changed its
//! link, and those of its neighbours only if the link did change.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::deal_result::DealResult;
use crate::event::{Deal, Outcome};
use crate::log::{Log, Unreadable};
use crate::record::Record;
use crate::roster::{Agent, Roster, Voice};
use crate::stake::Size;
use crate::versioned::{Stamp, Versioned};

/// A voice further than this from an anchor would weigh under 0.4%, and weighs nothing.
/// It also bounds the work of counting one report.
const MAX_DEPTH: u8 = 8;

/// What a chain gives a voice.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Trust {
    /// Steps from an anchor. Each halves its weight.
    depth: u8,
    /// The smallest deal of the chain.
    ceiling: Size,
}

impl Trust {
    const ANCHOR: Self = Self {
        depth: 0,
        ceiling: Size::GREATEST,
    };
}

/// A voice has a best chain of each kind, so that a further good deal never lowers what it has.
#[derive(Clone, Copy)]
enum Chain {
    /// It gives the voice its weight and its sponsors.
    Shortest,
    /// The one whose smallest deal is largest.
    Widest,
}

impl Chain {
    const BOTH: [Self; 2] = [Self::Shortest, Self::Widest];

    /// Less is better. Each step makes a chain worse, so settling always ends.
    fn rank(self, trust: Trust) -> impl Ord + use<> {
        let is_widest = matches!(self, Self::Widest);
        (Reverse(is_widest.then_some(trust.ceiling)), trust.depth)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Link {
    sponsor: Voice,
    trust: Trust,
    /// The deal that it rests on. If another has the same number, that only costs a second look.
    deal: u32,
}

/// What one deal passes from one party to the other.
#[derive(Clone, Copy)]
struct Vouch {
    from: Agent,
    to: Agent,
    deal: u32,
    size: Size,
    /// `None` if it passes nothing.
    steps: Option<u8>,
}

impl Vouch {
    /// One for each direction. The arrays are by role.
    fn both(
        parties: [Agent; 2],
        (deal, size): (u64, Size),
        results: [DealResult; 2],
        was_praised: [bool; 2],
    ) -> [Self; 2] {
        [0, 1].map(|side| {
            // Nobody praises a buyer who only takes delivery, but its seller did sign and perform.
            let was_served = was_praised[1 - side] && size >= Size::ORDINARY;
            let steps = match results[side] {
                result if result.is_vouch() => Some(1),
                DealResult::Charged(_) => None,
                _ => was_served.then_some(2),
            };
            let (from, to) = (parties[1 - side], parties[side]);
            Self {
                from,
                to,
                deal: deal as u32,
                size,
                steps,
            }
        })
    }

    /// All that the record's deals pass to its agent or from it, each with its deal's first index.
    fn all(record: &Record) -> impl Iterator<Item = (u64, Self)> {
        record.deals.iter().flat_map(|(id, it)| {
            let mut parties = [it.report.by; 2];
            parties[it.report.role as usize] = record.agent;
            let deal = (id.short(), it.report.size);
            Self::both(parties, deal, it.results, it.was_praised).map(|vouch| (it.first, vouch))
        })
    }
}

#[derive(Default)]
pub(crate) struct Graph {
    /// By kind of chain and then by group: the link of its ordinary voice.
    links: [Versioned<Option<Link>>; 2],
    /// The voices whose links may be out of date, by the depth that they may have. Those nearest an
    /// anchor go first, which spares most second readings.
    unsure: BTreeSet<(u8, Voice)>,
}

impl Graph {
    /// `voice` and its sponsors up to the anchor, with their depths. Empty if it has none. An anchor
    /// needs no link, so it is heard from its enrolment on.
    pub(crate) fn chain(&self, voice: Voice, at: Stamp) -> impl Iterator<Item = (Voice, u8)> {
        let mut next = Some(voice);
        std::iter::from_fn(move || {
            let voice = next.take()?;
            if voice.is_anchor() {
                return Some((voice, 0));
            }
            let link = self.link(Chain::Shortest, voice, at)?;
            next = Some(link.sponsor);
            Some((voice, link.trust.depth))
        })
    }

    /// The largest deal for which `voice` can vouch. So a few cheap deals buy no voice with which to
    /// invent prices.
    pub(crate) fn ceiling(&self, voice: Voice, at: Stamp) -> Size {
        // The widest chain may run out of steps where the shortest does not.
        let chains = Chain::BOTH.map(|chain| self.trust(chain, voice, at));
        chains
            .into_iter()
            .flatten()
            .map(|it| it.ceiling)
            .max()
            .unwrap_or_default()
    }

    fn trust(&self, chain: Chain, voice: Voice, at: Stamp) -> Option<Trust> {
        match voice.is_anchor() {
            true => Some(Trust::ANCHOR),
            false => Some(self.link(chain, voice, at)?.trust),
        }
    }

    fn link(&self, chain: Chain, voice: Voice, at: Stamp) -> Option<Link> {
        let links = &self.links[chain as usize];
        (voice.group() < links.len()).then(|| links.at(voice.group(), at))?
    }

    /// `results` are what `outcome` would make of a deal that had none before.
    pub(crate) fn note_outcome(
        &mut self,
        roster: &Roster,
        parties: [Agent; 2],
        (deal, outcome): (&Deal, Outcome),
        results: [DealResult; 2],
    ) {
        let deal = (deal.id.short(), Size::of_magnitude(deal.magnitude));
        let is_good = matches!(outcome, Outcome::Completed | Outcome::Delivered { .. });
        let was_praised = results.map(|it| it == DealResult::Praised);
        for vouch in Vouch::both(parties, deal, results, was_praised) {
            if !is_good || vouch.steps.is_some() {
                self.consider(roster, vouch);
            }
        }
    }

    /// After `agent` has left the voice `old`. Returns whether that may change any report's weight.
    pub(crate) fn note_move(
        &mut self,
        (log, size): (&dyn Log, u64),
        roster: &Roster,
        agent: Agent,
        old: Voice,
    ) -> Result<bool, Unreadable> {
        let record = Record::read(log, roster, agent, size)?;
        let mut reweighs = !record.deals.is_empty();
        for (_, vouch) in Vouch::all(&record) {
            self.consider(roster, vouch);
        }
        for voice in [old, roster.voice(agent, Stamp::LATEST)].map(Voice::ordinary) {
            let links = Chain::BOTH.map(|chain| self.link(chain, voice, Stamp::LATEST));
            for link in links.into_iter().flatten() {
                let is_under_own = link.sponsor.group() == voice.group();
                if is_under_own != roster.anchor_beside(voice).is_some()
                    || record.deals.keys().any(|it| it.short() as u32 == link.deal)
                {
                    self.unsure.insert((link.trust.depth, voice));
                    reweighs = true;
                }
            }
        }
        Ok(reweighs)
    }

    /// Brings each unsure link up to the log's first `size` entries, from `at` on.
    pub(crate) fn settle(
        &mut self,
        (log, size): (&dyn Log, u64),
        roster: &Roster,
        at: Stamp,
    ) -> Result<(), Unreadable> {
        while let Some((_, voice)) = self.unsure.pop_first() {
            (1..=MAX_DEPTH).for_each(|depth| _ = self.unsure.remove(&(depth, voice)));
            let speaks = |agent| roster.voice(agent, Stamp::LATEST) == voice;
            let mut vouches = Vec::new();
            for agent in roster
                .group_of(voice, Stamp::LATEST)
                .filter(|it| speaks(*it))
            {
                vouches.extend(Vouch::all(&Record::read(log, roster, agent, size)?));
            }
            let mut has_changed = false;
            for chain in Chain::BOTH {
                // Of equals the oldest deal wins, so a latecomer cannot take a voice over.
                let best = (vouches.iter().filter(|(_, vouch)| speaks(vouch.to)))
                    .filter_map(|&(first, vouch)| Some((first, self.offer(chain, roster, vouch)?)))
                    .min_by_key(|(first, link)| (chain.rank(link.trust), *first))
                    .map(|(_, link)| link);
                if best != self.link(chain, voice, Stamp::LATEST) {
                    let links = &mut self.links[chain as usize];
                    (links.len()..=voice.group()).for_each(|_| links.push(None));
                    links.set(voice.group(), at, best);
                    has_changed = true;
                }
            }
            for (_, vouch) in vouches
                .into_iter()
                .filter(|(_, it)| has_changed && speaks(it.from))
            {
                self.consider(roster, vouch);
            }
        }
        Ok(())
    }

    /// Marks the voice that `vouch` is for, if it would give a better link or no longer gives the same.
    fn consider(&mut self, roster: &Roster, vouch: Vouch) {
        let voice = roster.voice(vouch.to, Stamp::LATEST);
        if voice.is_anchor() {
            return;
        }
        for chain in Chain::BOTH {
            let (link, offer) = (
                self.link(chain, voice, Stamp::LATEST),
                self.offer(chain, roster, vouch),
            );
            let is_unsure = match (link, offer) {
                (Some(link), _) if link.deal == vouch.deal => Some(link) != offer,
                (Some(link), Some(offer)) => chain.rank(offer.trust) < chain.rank(link.trust),
                (_, offer) => offer.is_some(),
            };
            if let Some(link) = offer.or(link).filter(|_| is_unsure) {
                self.unsure.insert((link.trust.depth, voice));
            }
        }
    }

    fn offer(&self, chain: Chain, roster: &Roster, vouch: Vouch) -> Option<Link> {
        let steps = vouch.steps?;
        let [from, to] = [vouch.from, vouch.to].map(|it| roster.voice(it, Stamp::LATEST));
        let given = self.trust(chain, from, Stamp::LATEST)?;
        let link = Link {
            // Whoever vouched for them, an organisation's other agents share its one vote.
            sponsor: roster.anchor_beside(to).unwrap_or(from),
            trust: Trust {
                depth: given.depth + steps,
                ceiling: given.ceiling.min(vouch.size),
            },
            deal: vouch.deal,
        };
        (link.trust.depth <= MAX_DEPTH && from.group() != to.group()).then_some(link)
    }
}

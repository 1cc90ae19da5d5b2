//! An epoch's sponsor forest: each voice's shortest chain of vouches from an anchor.
//!
//! A weight depends on distance alone. No number of new identities dilutes or
//! amplifies it, and no constant has to grow with the network.

use crate::deal_table::DealTable;
use crate::fade::Day;
use crate::roster::Voice;

/// A voice further than this from an anchor would weigh under 0.4%, and weighs nothing.
/// It also bounds the work of counting one report.
const MAX_DEPTH: u8 = 8;

#[derive(Clone, Copy)]
struct Link {
    sponsor: Voice,
    depth: u8,
}

#[derive(Default)]
pub(crate) struct Graph {
    pub epoch_events: u64,
    links: Vec<Option<Link>>,
}

impl Graph {
    pub(crate) fn of(table: &DealTable, day: Day) -> Self {
        let roster = &table.roster;
        let mut graph = Self {
            epoch_events: table.epoch_events(day),
            links: vec![None; roster.voice_count()],
        };
        let mut vouches: Vec<(Voice, Voice)> = table
            .vouches(day)
            .filter_map(|(from, to)| roster.voice(from).zip(roster.voice(to)))
            .filter(|(from, to)| !to.is_anchor() && from.group() != to.group())
            .collect();
        // Breadth first and in log order: of equally near sponsors the oldest deal's
        // wins, so a latecomer cannot take a voice over.
        for depth in 1..=MAX_DEPTH {
            vouches.retain(|&(sponsor, to)| {
                if graph.links[to.index()].is_none() && graph.depth(sponsor) == Some(depth - 1) {
                    graph.links[to.index()] = Some(Link { sponsor, depth });
                }
                graph.links[to.index()].is_none()
            });
        }
        // Whoever vouched for them, an organisation's other agents share its one vote.
        for (voice, link) in Voice::all(roster.voice_count()).zip(&mut graph.links) {
            if let (Some(link), Some(anchor)) = (link, roster.anchor_beside(voice)) {
                link.sponsor = anchor;
            }
        }
        graph
    }

    /// Steps from an anchor. An anchor is at 0 from its enrolment on, in any epoch.
    pub(crate) fn depth(&self, voice: Voice) -> Option<u8> {
        if voice.is_anchor() {
            Some(0)
        } else {
            self.link(voice).map(|link| link.depth)
        }
    }

    /// `voice` and its sponsors up to the anchor, with their depths. Empty if it has none.
    pub(crate) fn chain(&self, voice: Voice) -> impl Iterator<Item = (Voice, u8)> {
        std::iter::successors(Some(voice), |&voice| Some(self.link(voice)?.sponsor))
            .map_while(|voice| Some((voice, self.depth(voice)?)))
    }

    fn link(&self, voice: Voice) -> Option<Link> {
        self.links.get(voice.index()).copied().flatten()
    }
}

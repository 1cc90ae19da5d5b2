//! Who the agents are, and with which voice each one speaks.

use foldhash::HashMap;

use crate::event::AgentId;

/// An agent's number, in order of first appearance.
pub(crate) type Agent = u32;

/// A node of the trust graph. A group is an organisation, or an agent without one. It
/// has two voices: one for all its anchors and one for all its other agents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Voice(u32);

impl Voice {
    fn new(group: u32, anchor: bool) -> Self {
        Self(group << 1 | u32::from(anchor))
    }

    pub(crate) fn all(count: usize) -> impl Iterator<Item = Self> {
        (0..).map(Self).take(count)
    }

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }

    pub(crate) fn group(self) -> usize {
        self.index() >> 1
    }

    pub(crate) fn is_anchor(self) -> bool {
        self.0 & 1 == 1
    }
}

#[derive(Clone, Copy, Default)]
struct Group {
    anchors: u32,
    has_dealt: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Roster {
    numbers: HashMap<AgentId, Agent>,
    /// `None` once removed. Apart from the rest, since every report looks here.
    voices: Vec<Option<Voice>>,
    own_groups: Vec<u32>,
    deals: Vec<Vec<u32>>,
    organisations: HashMap<String, u32>,
    groups: Vec<Group>,
}

impl Roster {
    pub(crate) fn find(&self, id: &AgentId) -> Option<Agent> {
        self.numbers.get(id).copied()
    }

    pub(crate) fn agents(&self) -> impl Iterator<Item = Agent> + use<> {
        (0..).take(self.voices.len())
    }

    pub(crate) fn voice(&self, agent: Agent) -> Option<Voice> {
        self.voices[agent as usize]
    }

    /// By agent.
    pub(crate) fn voices(&self) -> &[Option<Voice>] {
        &self.voices
    }

    /// The agents of `id`'s organisation, in no order. It looks at every agent.
    pub(crate) fn colleagues(&self, id: &AgentId) -> Vec<AgentId> {
        let group = |agent: Agent| self.voice(agent).map(Voice::group);
        let home = self.find(id).and_then(group);
        let same = self
            .numbers
            .iter()
            .filter(|(_, agent)| group(**agent) == home);
        same.map(|(id, _)| *id).collect()
    }

    pub(crate) fn voice_count(&self) -> usize {
        self.groups.len() * 2
    }

    /// The numbers of the agent's deals, oldest first.
    pub(crate) fn deals(&self, agent: Agent) -> &[u32] {
        &self.deals[agent as usize]
    }

    /// The anchors' voice of the same group, if it has anchors.
    pub(crate) fn anchor_beside(&self, voice: Voice) -> Option<Voice> {
        (self.groups[voice.group()].anchors > 0).then_some(Voice(voice.0 | 1))
    }

    pub(crate) fn admit(&mut self, id: &AgentId) -> Agent {
        self.find(id).unwrap_or_else(|| {
            let agent = self.voices.len() as Agent;
            let group = new_group(&mut self.groups);
            self.numbers.insert(*id, agent);
            self.voices.push(Some(Voice::new(group, false)));
            self.own_groups.push(group);
            self.deals.push(Vec::new());
            agent
        })
    }

    pub(crate) fn add_deal(&mut self, agent: Agent, deal: u32) {
        self.deals[agent as usize].push(deal);
        if let Some(voice) = self.voice(agent) {
            self.groups[voice.group()].has_dealt = true;
        }
    }

    pub(crate) fn enrol(&mut self, id: &AgentId, anchor: bool, organisation: Option<&str>) {
        let agent = self.admit(id);
        let group = match organisation {
            Some(name) => *self
                .organisations
                .entry(name.to_owned())
                .or_insert_with(|| new_group(&mut self.groups)),
            None => self.own_groups[agent as usize],
        };
        self.set_voice(agent, Some(Voice::new(group, anchor)));
    }

    pub(crate) fn remove(&mut self, id: &AgentId) {
        if let Some(agent) = self.numbers.remove(id) {
            self.set_voice(agent, None);
            self.deals[agent as usize] = Vec::new();
        }
    }

    /// Whether this enrolment could change the weight of a report already made.
    pub(crate) fn enrolment_reweighs(
        &self,
        id: &AgentId,
        anchor: bool,
        organisation: Option<&str>,
    ) -> bool {
        let agent = self.find(id);
        let group = match organisation {
            Some(name) => self.organisations.get(name).copied(),
            None => agent.map(|agent| self.own_groups[agent as usize]),
        };
        let voice = group.map(|group| Voice::new(group, anchor));
        if voice == agent.and_then(|agent| self.voice(agent)) {
            return false;
        }
        self.removal_reweighs(id) || voice.is_some_and(|voice| self.is_anchor_among(voice, 0))
    }

    pub(crate) fn removal_reweighs(&self, id: &AgentId) -> bool {
        self.find(id).is_some_and(|agent| {
            let last_anchor = |voice| self.is_anchor_among(voice, 1);
            !self.deals(agent).is_empty() || self.voice(agent).is_some_and(last_anchor)
        })
    }

    /// Whether `voice` is an anchor's, in a group with deals and just so many anchors.
    fn is_anchor_among(&self, voice: Voice, anchors: u32) -> bool {
        let group = self.groups[voice.group()];
        voice.is_anchor() && group.has_dealt && group.anchors == anchors
    }

    fn set_voice(&mut self, agent: Agent, voice: Option<Voice>) {
        if let Some(old) = std::mem::replace(&mut self.voices[agent as usize], voice) {
            self.groups[old.group()].anchors -= u32::from(old.is_anchor());
        }
        if let Some(new) = voice {
            let group = &mut self.groups[new.group()];
            group.anchors += u32::from(new.is_anchor());
            group.has_dealt |= !self.deals[agent as usize].is_empty();
        }
    }
}

fn new_group(groups: &mut Vec<Group>) -> u32 {
    groups.push(Group::default());
    (groups.len() - 1) as u32
}

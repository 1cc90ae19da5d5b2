//! Who the agents are, and with which voice each one has spoken.

use foldhash::HashMap;

use crate::event::AgentId;
use crate::versioned::{Stamp, Versioned};

/// An agent's number, in order of first appearance.
pub(crate) type Agent = u32;

/// A node of the trust graph. A group is an organisation, or an agent without one. It
/// has two voices: one for all its anchors and one for all its other agents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Voice(u32);

impl Voice {
    fn new(group: u32, anchor: bool) -> Self {
        Self(group << 1 | u32::from(anchor))
    }

    pub(crate) fn group(self) -> usize {
        self.0 as usize >> 1
    }

    pub(crate) fn is_anchor(self) -> bool {
        self.0 & 1 == 1
    }

    /// That of the group's other agents.
    pub(crate) fn ordinary(self) -> Self {
        Self(self.0 & !1)
    }
}

struct Member {
    id: AgentId,
    own_group: u32,
    /// One more than the index of its last outcome, or 0.
    outcomes_end: u64,
}

#[derive(Default)]
struct Group {
    anchors: u32,
    /// All who have ever been in it, in order of number.
    members: Vec<Agent>,
}

#[derive(Default)]
pub(crate) struct Roster {
    numbers: HashMap<AgentId, Agent>,
    members: Vec<Member>,
    /// By agent: its voice, and whether it is active.
    seats: Versioned<(Voice, bool)>,
    organisations: HashMap<String, u32>,
    groups: Vec<Group>,
}

impl Roster {
    pub(crate) fn find(&self, id: &AgentId) -> Option<Agent> {
        self.numbers.get(id).copied()
    }

    pub(crate) fn id(&self, agent: Agent) -> &AgentId {
        &self.members[agent as usize].id
    }

    pub(crate) fn voice(&self, agent: Agent, at: Stamp) -> Voice {
        self.seats.at(agent as usize, at).0
    }

    pub(crate) fn is_active(&self, agent: Agent, at: Stamp) -> bool {
        self.seats.at(agent as usize, at).1
    }

    pub(crate) fn outcomes_end(&self, agent: Agent) -> u64 {
        self.members[agent as usize].outcomes_end
    }

    /// The agents of `voice`'s group, anchors or not.
    pub(crate) fn group_of(&self, voice: Voice, at: Stamp) -> impl Iterator<Item = Agent> {
        let ever = self.groups[voice.group()].members.iter().copied();
        ever.filter(move |&agent| self.voice(agent, at).group() == voice.group())
    }

    /// The anchors' voice of the same group, if it has anchors.
    pub(crate) fn anchor_beside(&self, voice: Voice) -> Option<Voice> {
        (self.groups[voice.group()].anchors > 0).then_some(Voice(voice.0 | 1))
    }

    pub(crate) fn admit(&mut self, id: &AgentId) -> Agent {
        self.find(id).unwrap_or_else(|| {
            let (agent, own_group) = (self.members.len() as Agent, self.groups.len() as u32);
            self.groups.push(Group {
                anchors: 0,
                members: vec![agent],
            });
            self.members.push(Member {
                id: *id,
                own_group,
                outcomes_end: 0,
            });
            self.seats.push((Voice::new(own_group, false), true));
            self.numbers.insert(*id, agent);
            agent
        })
    }

    pub(crate) fn note_outcome(&mut self, id: &AgentId, index: u64) -> Agent {
        let agent = self.admit(id);
        self.members[agent as usize].outcomes_end = index + 1;
        agent
    }

    /// The voice that such an enrolment gives.
    pub(crate) fn voice_for(&mut self, agent: Agent, anchor: bool, firm: Option<&str>) -> Voice {
        let group = match firm {
            Some(name) => *self.organisations.entry(name.into()).or_insert_with(|| {
                self.groups.push(Group::default());
                self.groups.len() as u32 - 1
            }),
            None => self.members[agent as usize].own_group,
        };
        Voice::new(group, anchor)
    }

    pub(crate) fn seat(&mut self, agent: Agent, voice: Voice, active: bool, at: Stamp) {
        let old = self.voice(agent, Stamp::LATEST);
        self.seats.set(agent as usize, at, (voice, active));
        self.groups[old.group()].anchors -= u32::from(old.is_anchor());
        let group = &mut self.groups[voice.group()];
        group.anchors += u32::from(voice.is_anchor());
        if let Err(place) = group.members.binary_search(&agent) {
            group.members.insert(place, agent);
        }
    }
}

//! What is kept of an agreement, and the state that follows from it. That state depends on which
//! acts stand, and not on the order in which they came.

use counterfoil_session::{Money, Side, brief, time::parse_ms};
use counterfoil_statement::{Did, Digest, List, Part, limits};
use serde::{Deserialize, Serialize};

use crate::{
    act::Act,
    payload::{Payload, Propose},
    state::State,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Answer {
    Withdrawn,
    Declined,
    Accepted,
}

impl Answer {
    pub fn of(payload: &Payload) -> Option<Self> {
        match payload {
            Payload::Accept(_) => Some(Self::Accepted),
            Payload::Decline(_) => Some(Self::Declined),
            Payload::Withdraw(_) => Some(Self::Withdrawn),
            _ => None,
        }
    }
}

/// What the rules and a list need of a proposal's terms.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Terms {
    pub title: Option<String>,
    pub reference: Option<String>,
    pub file: Option<String>,
    pub amount: Option<Money>,
    pub capability: Option<String>,
    pub arbiter: Option<Did>,
    pub ledger: Option<String>,
    pub due_ms: Option<i64>,
    pub expires_ms: Option<i64>,
}

impl Terms {
    fn new(it: &Propose) -> Self {
        let name = |text: &Option<String>| text.clone().filter(|it| it.len() <= limits::NAME_BYTES);
        Self {
            title: it.title.as_deref().map(brief),
            reference: it.reference.as_deref().map(brief),
            file: it.document_sha256.as_deref().map(str::to_ascii_lowercase),
            amount: it.amount.as_ref().and_then(|it| it.money()),
            capability: name(&it.capability),
            arbiter: it.arbiter.clone(),
            ledger: name(&it.ledger),
            due_ms: it.due.as_deref().and_then(parse_ms),
            expires_ms: it.expires.as_deref().and_then(parse_ms),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Proposal {
    pub hash: Digest,
    pub by: Side,
    pub buyer: Side,
    pub replaces: Option<Digest>,
    /// The position of that one, once it has been deposited.
    pub parent: Option<usize>,
    pub is_replaced: bool,
    /// How many replace it and have not been withdrawn.
    pub successors: u32,
    pub answer: Option<Answer>,
    pub is_delivered: bool,
    pub is_confirmed: bool,
    pub terms: Part<Terms>,
    /// For the record. Empty once it can be in none.
    pub jws: Part<String>,
}

impl Proposal {
    pub fn is_accepted(&self) -> bool {
        self.answer == Some(Answer::Accepted)
    }

    /// Whether an acceptance that arrives then is too late to show that it was signed in time.
    pub fn is_overtaken(&self, arrived_ms: i64) -> bool {
        self.has_expired_by(arrived_ms - limits::CLOCK_SKEW_SECONDS * 1000)
    }

    pub fn has_expired_by(&self, time_ms: i64) -> bool {
        self.terms.expires_ms.is_some_and(|it| it < time_ms)
    }
}

/// The proposal that binds the parties.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct InForce {
    pub position: usize,
    pub acceptance: Part<String>,
    /// The acceptance is dated in time, and reached the ledger after the proposal had expired.
    pub came_late: bool,
}

/// The protocol's share of a session's state.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Agreement {
    pub(crate) proposals: List<Proposal>,
    pub(crate) in_force: Option<InForce>,
    /// Both have also signed a proposal that is not in one line with the one in force.
    pub(crate) has_rival: bool,
}

impl Agreement {
    pub(crate) fn position(&self, hash: Digest) -> Option<usize> {
        self.proposals.iter().rposition(|it| it.hash == hash)
    }

    /// The proposal at `position`, and then each that it replaces, with their positions.
    pub(crate) fn line(&self, position: usize) -> impl Iterator<Item = (usize, &Proposal)> {
        let positions = std::iter::successors(Some(position), |at| self.proposals[*at].parent);
        positions.map(|at| (at, &self.proposals[at]))
    }

    pub(crate) fn descends(&self, later: usize, earlier: usize) -> bool {
        self.line(later).any(|(at, _)| at == earlier)
    }

    /// The one in force, and then each agreed one that it has amended.
    pub(crate) fn agreed(&self) -> impl Iterator<Item = &Proposal> {
        let line = self.in_force.iter().flat_map(|it| self.line(it.position));
        line.map(|(_, it)| it).filter(|it| it.is_accepted())
    }

    /// Those that nobody has answered, and that have no other in their place.
    pub(crate) fn open(&self) -> impl DoubleEndedIterator<Item = &Proposal> {
        self.proposals
            .iter()
            .filter(|it| it.answer.is_none() && it.successors == 0)
    }

    /// The hash of the proposal that the line of this one goes back to, if that has not been deposited.
    pub(crate) fn gap(&self, position: usize) -> Option<Digest> {
        self.line(position).last()?.1.replaces
    }

    /// The one that a reader means by "the deal".
    pub(crate) fn current(&self) -> Option<&Proposal> {
        let unagreed = || self.open().next_back().or(self.proposals.last());
        self.agreed().next().or_else(unagreed)
    }

    pub(crate) fn state(&self) -> State {
        match self.agreed().next() {
            Some(it) if it.is_confirmed => State::Completed,
            Some(it) if it.is_delivered => State::Delivered,
            Some(_) => State::Agreed,
            None if self.open().next().is_some() => State::Proposed,
            None => match self
                .proposals
                .iter()
                .filter(|it| !it.is_replaced)
                .filter_map(|it| it.answer)
                .max()
            {
                Some(Answer::Declined) => State::Rejected,
                Some(_) => State::Withdrawn,
                None => State::Unopened,
            },
        }
    }

    /// It may come before or after the one that it replaces.
    fn add(&mut self, act: &Act, terms: &Propose) {
        let (position, buyer) = (self.proposals.len(), act.buyer());
        let parent = terms.replaces.and_then(|it| self.position(it));
        let mut added = Proposal {
            hash: act.hash,
            by: act.author,
            buyer: buyer
                .and_then(|did| Side::of(&act.session, did))
                .unwrap_or(Side::Initiator),
            replaces: terms.replaces,
            parent,
            is_replaced: false,
            successors: 0,
            answer: None,
            is_delivered: false,
            is_confirmed: false,
            terms: Terms::new(terms).into(),
            jws: act.as_str().to_owned().into(),
        };
        let is_orphan = |it: &Proposal| it.replaces == Some(act.hash) && it.parent.is_none();
        while let Some(orphan) = self.proposals.change_first(is_orphan) {
            (orphan.parent, added.is_replaced) = (Some(position), true);
            added.successors += u32::from(orphan.answer != Some(Answer::Withdrawn));
        }
        if let Some(parent) = parent.and_then(|at| self.proposals.change(at)) {
            (parent.is_replaced, parent.successors) = (true, parent.successors + 1);
        }
        self.proposals.push(added);
    }

    /// A decline outweighs a withdrawal that crosses it. After a withdrawal alone, the proposal that it
    /// had replaced is again the one to answer.
    fn end(&mut self, position: usize, ending: Option<Answer>) -> Option<()> {
        let ended = self.proposals.change(position)?;
        let counted = |it: &Proposal| u32::from(it.answer != Some(Answer::Withdrawn));
        let before = counted(ended);
        (ended.answer, ended.jws) = (ended.answer.max(ending), Part::default());
        let (after, parent) = (counted(ended), ended.parent?);
        let parent = self.proposals.change(parent)?;
        parent.successors = parent.successors + after - before;
        Some(())
    }

    /// Takes in an act that the rules have accepted.
    pub(crate) fn take(&mut self, act: &Act, arrived_ms: i64) {
        let position = act.payload.follows().and_then(|it| self.position(it));
        let named = position.and_then(|at| self.proposals.change(at));
        match (&act.payload, named) {
            (Payload::Propose(terms), _) => self.add(act, terms),
            (Payload::Deliver(_), Some(it)) => it.is_delivered = true,
            (Payload::Confirm(_), Some(it)) => it.is_confirmed = true,
            (Payload::Accept(_), Some(it)) if !it.is_accepted() => {
                it.answer = Some(Answer::Accepted);
                let came_late = it.is_overtaken(arrived_ms);
                self.agree(position.map(|position| InForce {
                    position,
                    acceptance: act.as_str().to_owned().into(),
                    came_late,
                }));
            }
            (Payload::Decline(_) | Payload::Withdraw(_), _) => {
                position.and_then(|at| self.end(at, Answer::of(&act.payload)));
            }
            _ => {}
        }
    }

    /// Of two accepted proposals in one line, the later is in force, whichever acceptance came first.
    fn agree(&mut self, mut other: Option<InForce>) {
        let both = other.as_ref().zip(self.in_force.as_ref());
        if both.is_none_or(|(new, old)| self.descends(new.position, old.position)) {
            std::mem::swap(&mut other, &mut self.in_force);
        }
        if let Some(amended) = other.and_then(|it| self.proposals.change(it.position)) {
            amended.jws = Part::default();
        }
    }
}

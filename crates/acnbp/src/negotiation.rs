//! A session's state: the latest message of each kind, and where they leave the deal together.
//!
//! The state is derived from what is held, never stepped forward. When a party's own word replaces
//! an assertion, whatever rested on that assertion therefore falls away.

use counterfoil_session::{Place, Testimony};
use counterfoil_statement::{Digest, List, Part};
use serde::{Deserialize, Serialize};

use crate::{
    bounds::{AMENDMENT_BYTES, AMENDMENTS},
    claim::{Kind, tag},
    kept::{Accepted, Confirmed, Decided, Offered, Proposed, Requested},
    message::{Message, ReportStatus, Role},
    slot::{Heading, Held, Slot},
    state::State,
    terms::ms,
};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Negotiation {
    /// The tags of the candidates' names.
    pub(crate) discovery: Slot<Vec<u64>>,
    pub(crate) screening: Slot<Vec<String>>,
    pub(crate) request: Slot<Requested>,
    pub(crate) offer: Slot<Offered>,
    pub(crate) establishment: Slot<()>,
    pub(crate) acceptance: Slot<Accepted>,
    pub(crate) rejection: Slot<Role>,
    pub(crate) confirmation: Slot<Confirmed>,
    /// The tag of the binding's id.
    pub(crate) report: Slot<u64>,
    /// A party has signed that the execution is over.
    pub(crate) executed: bool,
    pub(crate) proposal: Slot<Proposed>,
    /// Signed updates that a later one has superseded, since the last amendment, each with
    /// that later one. The answer to one may still be on its way.
    superseded: Part<Vec<(Held<Proposed>, Heading)>>,
    /// Updates that the requester has signed and the provider has not.
    pub(crate) acknowledged: Part<Vec<(Place, Digest)>>,
    /// Updates that both have signed, in that order.
    pub(crate) amendments: Part<Vec<Held<Proposed>>>,
    pub(crate) decision: Slot<Decided>,
    pub(crate) revisions: List<Revision>,
    /// Step 10 is in the log.
    pub(crate) updated: bool,
    /// The acceptance that the requester deposited after its offer had expired.
    pub(crate) late: Option<Place>,
}

/// An offer, its acceptance and that one's confirmation, which agree with each other.
#[derive(Clone, Copy)]
pub(crate) struct Chain<'a> {
    pub offer: &'a Held<Offered>,
    pub acceptance: &'a Held<Accepted>,
    pub confirmation: &'a Held<Confirmed>,
}

impl Chain<'_> {
    pub fn is_signed(&self) -> bool {
        self.offer.head.signed && self.acceptance.head.signed && self.confirmation.head.signed
    }

    pub fn tag(&self) -> u64 {
        self.confirmation.binding
    }
}

impl Negotiation {
    /// Takes in a message that is new, or newly signed.
    pub(crate) fn take(
        &mut self,
        head: Heading,
        message: &Message,
        testimony: &Testimony,
        rules: u32,
    ) {
        let is_rejected =
            self.rejection.signed.is_some() && !self.predates_rejection(message, rules);
        let closed = self.binding().is_some() || is_rejected;
        if head.signed {
            // A party's own act overtakes the other's word that the negotiation had ended.
            self.rejection.drop_assertion();
        }
        match message {
            Message::Discovery(it) => {
                let names = it.candidates.iter().map(|one| tag(&one.ans_name));
                self.discovery.put(head, names.collect());
            }
            Message::Screening(it) => self.screening.put(head, it.shortlist.clone()),
            Message::Establishment(_) => self.establishment.settle(head, ()),
            _ if closed && message.negotiates() => {}
            Message::Request(it) => self.request.put(
                head,
                Requested {
                    capability: it.target_capability_id.clone(),
                    context: it.negotiation_context.clone(),
                    modes: it.requester_protocol_extension.modes.clone(),
                    profile: it.governance.profile(&it.requester_protocol_extension),
                    deadline_ms: ms(it.response_deadline),
                },
            ),
            Message::Offer(it) => self.offer.put(head, Offered::new(it)),
            Message::Acceptance(it) => self.acceptance.put(head, Accepted::new(it, testimony)),
            Message::Confirmation(it) => self.confirmation.put(head, Confirmed::new(it)),
            Message::Rejection(it) => self.rejection.settle(head, it.by),
            Message::Report(it) => {
                self.report.settle(head, tag(&it.binding_id));
                self.executed |= head.signed && it.status != ReportStatus::InProgress;
            }
            Message::Amendment(it) => self.propose(
                head,
                Proposed {
                    binding: tag(&it.binding_id),
                    skills: it.capability_updates.clone(),
                    terms: it.new_terms.clone(),
                    from_ms: it.update_effective_from.0,
                },
            ),
            Message::Acknowledgement(it) if it.accepted && head.signed => {
                let place = Kind::Amendment.place(&it.in_reply_to_message_id);
                self.acknowledged
                    .extend(it.signs(testimony).map(|hash| (place, hash)));
            }
            Message::Acknowledgement(_) => {}
            Message::Commit(_) | Message::Abort(_) if self.signed_decision().is_some() => {}
            Message::Commit(_) => self.decision.settle(
                head,
                Decided {
                    by: Role::Requester,
                    abort: None,
                    compensation: None,
                },
            ),
            Message::Abort(it) => self.decision.settle(
                head,
                Decided {
                    by: it.by,
                    abort: Some(it.reason),
                    compensation: it.compensation.clone(),
                },
            ),
        }
        let answered = match message {
            Message::Acknowledgement(it) => self.open_at(
                Kind::Amendment.place(&it.in_reply_to_message_id),
                head.time_ms,
            ),
            _ => None,
        };
        let is_agreed =
            |it: &&Held<Proposed>| self.acknowledged.contains(&(it.head.place, it.head.digest));
        if let Some(agreed) = answered
            .map(|it| &it.0)
            .into_iter()
            .chain(&self.proposal.signed)
            .find(is_agreed)
            .cloned()
        {
            self.acknowledged
                .retain(|(other, _)| *other != agreed.head.place);
            self.superseded
                .retain(|(it, _)| it.head.order() > agreed.head.order());
            self.amendments.push(agreed);
        }
    }

    /// Whether a signed rejection has only overtaken this message. It is then kept, and reopens nothing.
    pub(crate) fn predates_rejection(&self, message: &Message, rules: u32) -> bool {
        let is_later = |it: &Held<Role>| message.time_ms() < it.head.time_ms;
        rules >= 2
            && !matches!(message, Message::Rejection(_))
            && self.rejection.signed.as_ref().is_some_and(is_later)
    }

    fn propose(&mut self, head: Heading, update: Proposed) {
        let is_open = |it: &&Held<Proposed>| {
            it.head.order() < head.order()
                && self
                    .amendments
                    .iter()
                    .all(|agreed| agreed.head.place != it.head.place)
        };
        let earlier = self
            .proposal
            .signed
            .as_ref()
            .filter(is_open)
            .filter(|_| head.signed);
        self.superseded.extend(earlier.map(|it| (it.clone(), head)));
        let kept = || {
            self.amendments
                .iter()
                .chain(self.superseded.iter().map(|it| &it.0))
        };
        let bytes: usize = kept().map(|it| it.head.bytes).sum();
        if kept().count() >= AMENDMENTS || bytes + head.bytes > AMENDMENT_BYTES {
            self.superseded.clear();
        }
        self.proposal.put(head, update);
    }

    /// The update in `place` and the one that has superseded it, if that had not yet at `time_ms`.
    pub(crate) fn open_at(&self, place: Place, time_ms: i64) -> Option<&(Held<Proposed>, Heading)> {
        (self.superseded.iter()).find(|it| it.0.head.place == place && time_ms <= it.1.time_ms)
    }

    /// Offers with their acceptances, the signed ones first.
    fn agreements(&self) -> impl Iterator<Item = (&Held<Offered>, &Held<Accepted>)> {
        let pairs = self
            .acceptance
            .iter()
            .flat_map(|acceptance| self.offer.iter().map(move |offer| (offer, acceptance)));
        pairs.filter(|(offer, acceptance)| acceptance.accepts(offer))
    }

    pub(crate) fn agreement(&self) -> Option<(&Held<Offered>, &Held<Accepted>)> {
        self.agreements().next()
    }

    /// The binding that the deposits describe, signed or not.
    pub(crate) fn chain(&self) -> Option<Chain<'_>> {
        if self.rejection.signed.is_some() {
            return None;
        }
        self.agreements().find_map(|(offer, acceptance)| {
            let confirmation = self.confirmation.iter().find(|it| {
                it.acceptance_place == acceptance.head.place && it.departure(acceptance).is_none()
            })?;
            Some(Chain {
                offer,
                acceptance,
                confirmation,
            })
        })
    }

    /// The binding, once each of its messages is signed by its author.
    pub(crate) fn binding(&self) -> Option<Chain<'_>> {
        self.chain().filter(Chain::is_signed)
    }

    pub(crate) fn decision_on(&self, chain: Chain<'_>) -> Option<&Held<Decided>> {
        self.decision.at(Place(Kind::Decision as u8, chain.tag()))
    }

    /// A signed decision on a signed binding, which nothing can undo.
    pub(crate) fn signed_decision(&self) -> Option<&Held<Decided>> {
        self.decision_on(self.binding()?)
            .filter(|decision| decision.head.signed)
    }

    /// The state, and whether every message that it rests on is signed.
    pub fn state(&self) -> (State, bool) {
        if let Some(rejection) = self.rejection.iter().next() {
            return (State::Rejected, rejection.head.signed);
        }
        if let Some(chain) = self.chain() {
            let report = self.report.iter().find(|binding| ***binding == chain.tag());
            let (state, signed) = match (self.decision_on(chain), report) {
                (Some(it), _) if it.abort.is_some() => (State::Aborted, it.head.signed),
                (Some(it), _) => (State::Committed, it.head.signed),
                (None, Some(report)) => (State::Executing, report.head.signed),
                (None, None) => (State::Bound, true),
            };
            return (state, signed && chain.is_signed());
        }
        if let Some((offer, acceptance)) = self.agreement() {
            return (State::Agreed, offer.head.signed && acceptance.head.signed);
        }
        let established = self.establishment.iter().next();
        let furthest = [
            (State::Established, established.map(|it| it.head)),
            (State::Negotiating, self.offer.latest().map(|it| it.head)),
            (State::Requested, self.request.latest().map(|it| it.head)),
            (State::Screened, self.screening.latest().map(|it| it.head)),
            (State::Discovered, self.discovery.latest().map(|it| it.head)),
        ];
        let mut reached = furthest
            .into_iter()
            .filter_map(|(state, head)| Some((state, head?.signed)));
        reached.next().unwrap_or((State::Unopened, true))
    }
}

/// What both parties had signed at some point.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Basis {
    pub offer_terms: bool,
    pub context: bool,
    pub(crate) amendments: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Revision {
    pub basis: Basis,
    pub hash: Digest,
}

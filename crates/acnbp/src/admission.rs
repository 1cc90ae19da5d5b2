//! Whether a new message may enter the session, and what is found about it.
//!
//! Only a signed act, or the absence of any message, refuses a signed act. Where it is at odds
//! with an assertion it enters with a finding.

use std::collections::BTreeSet;

use counterfoil_session::{Messages, Place, RuleContext, Side, invalid};
use counterfoil_statement::{Attribution, Finding, limits};

use crate::{
    bounds::{
        AMENDMENT_BYTES, AMENDMENTS, CANDIDATES, check_context, check_ids, check_skills, within,
    },
    claim::{A_REQUEST, Kind, binding_place, tag},
    consistency,
    findings::{SECURITY, SEMANTIC, SYNTACTIC, TEMPORAL, arrived_late, terms_unsigned, those},
    kept::{Accepted, Confirmed, Offered},
    message::{
        Acceptance, Acknowledgement, Amendment, ChangeKind, Confirmation, Message, Offer, Role,
        Screening,
    },
    negotiation::{Chain, Negotiation},
    slot::{Heading, Held, Slot},
};

const OVERTAKEN: &str = "ACKNOWLEDGEMENT_ARRIVED_LATE";

type Checked<T = ()> = Result<T, Finding>;

pub struct Admission<'a> {
    pub deal: &'a Negotiation,
    pub ctx: &'a RuleContext<'a>,
    pub findings: &'a mut Vec<Finding>,
    /// The time that the message states.
    pub time_ms: i64,
}

fn wrong_state<T>(detail: &str) -> Checked<T> {
    Err(Finding::new("SESSION_WRONG_STATE", detail))
}

impl<'a> Admission<'a> {
    pub fn admit(&mut self, message: &Message) -> Checked {
        self.check_open(message)?;
        if self.time_ms > self.ctx.arrived.time_ms + limits::CLOCK_SKEW_SECONDS * 1000 {
            self.note(TEMPORAL, "The message is dated later than its arrival.");
        }
        match message {
            Message::Discovery(it) => {
                check_context(&it.negotiation_context)?;
                within(it.candidates.len(), CANDIDATES, "candidates")
            }
            Message::Screening(it) => self.screening(it),
            Message::Request(it) => {
                if it.target_capability_id != it.negotiation_context.desired_capability_id {
                    self.note(
                        SEMANTIC,
                        "The request targets another capability than its context desires.",
                    );
                }
                check_context(&it.negotiation_context)
            }
            Message::Offer(it) => self.offer(it),
            Message::Establishment(it) => {
                if it.forward_secrecy == Some(false) {
                    self.note(
                        SECURITY,
                        "The channel is stated to have no forward secrecy.",
                    );
                }
                let id = &it.in_reply_to_message_id;
                self.answered(&self.deal.offer, Kind::Offer, id).map(drop)
            }
            Message::Acceptance(it) => self.acceptance(it),
            Message::Rejection(_) if self.deal.request.latest().is_none() => {
                wrong_state("No request has been deposited, so there is nothing to reject.")
                    .map_err(|it| it.awaiting(A_REQUEST))
            }
            Message::Rejection(_) => Ok(()),
            Message::Confirmation(it) => self.confirmation(it),
            Message::Report(it) => {
                let chain = self.bound(&it.binding_id)?;
                self.findings
                    .extend(self.deal.check_report(chain, it, self.is_signed()));
                Ok(())
            }
            Message::Amendment(it) => self.amendment(it),
            Message::Acknowledgement(it) => self.acknowledgement(it),
            Message::Commit(it) => self.bound(&it.binding_id).map(drop),
            Message::Abort(it) => {
                self.bound(&it.binding_id)?;
                self.findings.extend(self.deal.check_abort(it));
                Ok(())
            }
        }
    }

    fn note(&mut self, code: &'static str, detail: &str) {
        self.findings.push(Finding::new(code, detail));
    }

    fn is_signed(&self) -> bool {
        self.ctx.attribution == Attribution::Signed
    }

    /// Whether a message, signed or not, can refuse the one in hand.
    fn counts(&self, signed: bool) -> bool {
        signed || !self.is_signed()
    }

    /// Refuses, unless what the message is at odds with is only asserted and the message is signed.
    fn at_odds(&mut self, signed: bool, code: &'static str, detail: &str) -> Checked {
        let cause = Finding::new(code, detail);
        if self.counts(signed) {
            return Err(cause);
        }
        self.findings.push(cause);
        Ok(())
    }

    fn check_open(&mut self, message: &Message) -> Checked {
        let deal = self.deal;
        let is_bound = deal.chain().is_some_and(|it| self.counts(it.is_signed()));
        if self.ctx.replaces.is_some() {
            // A party may always correct what was asserted of it, though the deal has moved on.
            Ok(())
        } else if deal.rejection.iter().any(|it| self.counts(it.head.signed))
            && !deal.predates_rejection(message, self.ctx.envelope.rules)
        {
            wrong_state("The negotiation has been rejected.")
        } else if message.negotiates() && is_bound {
            let kind = message.kind();
            wrong_state(&format!(
                "There is a binding, which a {kind} cannot change. It can be amended or aborted."
            ))
        } else if deal
            .signed_decision()
            .is_some_and(|it| !self.may_follow(message, it.head, it.by))
        {
            wrong_state("The binding has been committed or aborted.")
        } else {
            Ok(())
        }
    }

    /// Whether a message counts although a decision has overtaken it. An amendment does if the
    /// requester had signed it by then.
    fn may_follow(&mut self, message: &Message, decision: Heading, by: Role) -> bool {
        let mut waiting = self.ctx.session.waiting.at(self.ctx.arrived.time_ms);
        match message {
            Message::Report(_) => true,
            Message::Acknowledgement(_) if self.ctx.arrived.entry < decision.entry => true,
            Message::Acknowledgement(_) => by == Role::Provider && self.was_overtaken(decision),
            Message::Amendment(_) | Message::Establishment(_)
                if self.ctx.envelope.rules >= 2 && self.time_ms < decision.time_ms =>
            {
                true
            }
            Message::Amendment(_) => waiting.any(|it| {
                it.by == Side::Initiator
                    && Some(it.awaits) == self.ctx.claim.place
                    && it.arrived.entry < decision.entry
            }),
            _ => false,
        }
    }

    /// Whether the acknowledgement in hand was sent before a `later` message of the provider's.
    /// Its date is the requester's word, so it must be close behind, or have the provider's word too.
    fn was_overtaken(&mut self, later: Heading) -> bool {
        let ctx = self.ctx;
        let is_close = ctx.arrived.time_ms <= later.taken_ms + limits::CLOCK_SKEW_SECONDS * 1000;
        let counts = ctx.envelope.rules >= 2
            && self.time_ms <= later.time_ms
            && (is_close || ctx.is_owned_by(Side::Responder));
        if counts && self.findings.iter().all(|it| it.code != OVERTAKEN) {
            let detail = "A later message of the provider's reached the ledger first. Only the requester's clock says that this answer came before it.";
            self.note(OVERTAKEN, detail);
        }
        counts
    }

    /// The message that `id` answers, or `None` if a later one of its kind has taken its place.
    fn answered<T>(
        &mut self,
        slot: &'a Slot<T>,
        kind: Kind,
        id: &str,
    ) -> Checked<Option<&'a Held<T>>> {
        let place = kind.place(id);
        if self.ctx.session.testimony.at(place).is_none() {
            let detail = format!("The {kind} that this answers is not in the session.");
            return Err(Finding::new("UNKNOWN_MESSAGE", detail).awaiting(place));
        }
        let held = slot.at(place);
        if held.is_some_and(|held| self.time_ms < held.head.time_ms) {
            self.note(
                TEMPORAL,
                "The message is dated before the one that it answers.",
            );
        }
        Ok(held)
    }

    /// As `answered`, where only the latest of its kind may be answered.
    fn answered_latest<T>(
        &mut self,
        slot: &'a Slot<T>,
        kind: Kind,
        id: &str,
    ) -> Checked<Option<&'a Held<T>>> {
        let held = self.answered(slot, kind, id)?;
        if held.is_none() {
            let signed = self.ctx.session.testimony.is_signed(kind.place(id));
            let detail = format!("A later {kind} has superseded the one that this answers.");
            self.at_odds(signed, "SUPERSEDED", &detail)?;
        }
        Ok(held)
    }

    fn bound(&self, binding_id: &str) -> Checked<Chain<'a>> {
        let cause = match self.deal.chain() {
            Some(chain) if chain.confirmation.binding_id == binding_id => return Ok(chain),
            Some(_) => Finding::new(
                "UNKNOWN_BINDING",
                "No confirmation that stands in the session has this bindingId.",
            ),
            None => Finding::new(
                "SESSION_WRONG_STATE",
                "No binding stands in the session. It needs its offer, acceptance and confirmation.",
            ),
        };
        Err(cause.awaiting(binding_place(tag(binding_id))))
    }

    fn screening(&mut self, screening: &Screening) -> Checked {
        let (shortlist, id) = (&screening.shortlist, &screening.in_reply_to_message_id);
        let count = shortlist.len() + screening.eliminated.len();
        within(count, CANDIDATES, "candidates")?;
        let discovery = self.answered(&self.deal.discovery, Kind::Discovery, id)?;
        let eliminated = screening.eliminated.iter().map(|it| &it.ans_name);
        let screened =
            BTreeSet::from_iter(shortlist.iter().chain(eliminated).map(|name| tag(name)));
        if screened.len() < count {
            return invalid("The screening names a candidate twice.");
        }
        if discovery.is_some_and(|found| !screened.is_subset(&found.iter().copied().collect())) {
            self.note(
                "CANDIDATE_NOT_DISCOVERED",
                "The screening names a candidate that the discovery did not return.",
            );
        }
        Ok(())
    }

    fn offer(&mut self, offer: &Offer) -> Checked {
        let (skills, time_ms) = (offer.offered_skill_set.as_ref(), self.time_ms);
        skills.map_or(Ok(()), check_skills)?;
        let id = &offer.in_reply_to_message_id;
        let request = self.answered(&self.deal.request, Kind::Request, id)?;
        let Some(request) = request.or(self.deal.request.latest()) else {
            return Ok(());
        };
        if request.deadline_ms.is_some_and(|due| time_ms > due) {
            self.note(
                TEMPORAL,
                "The offer is dated after the request's response deadline.",
            );
        }
        if offer.valid_until.is_some_and(|until| until.0 < time_ms) {
            self.note(TEMPORAL, "The offer expires before its own date.");
        }
        if offer.offer_status.can_be_accepted() {
            if request
                .modes
                .clash(&offer.provider_protocol_extension.modes)
            {
                self.note(
                    SYNTACTIC,
                    "One agent's card reads none of the media types that the other's writes.",
                );
            }
            let skills = skills.map(|set| &*set.skills);
            let mismatches =
                consistency::check(&request.context, &Offered::new(offer), skills, time_ms);
            self.findings.extend(mismatches);
        }
        Ok(())
    }

    fn acceptance(&mut self, acceptance: &Acceptance) -> Checked {
        let context = &acceptance.confirmed_negotiation_context;
        check_context(context)?;
        check_skills(&acceptance.accepted_skill_set)?;
        let id = &acceptance.in_reply_to_message_id;
        let Some(offer) = self.answered_latest(&self.deal.offer, Kind::Offer, id)? else {
            return Ok(());
        };
        let testimony = &self.ctx.session.testimony;
        let accepted = Accepted::new(acceptance, testimony);
        if let Some((code, detail)) = accepted.fault(self.time_ms, offer) {
            return self.at_odds(offer.head.signed, code, detail);
        }
        if !accepted.signs_terms(offer, testimony) {
            self.findings.push(terms_unsigned());
        }
        if self.ctx.depositor == Side::Initiator && offer.has_expired(self.ctx.arrived.time_ms) {
            self.findings.push(arrived_late());
        }
        let mut requests = self.deal.request.iter();
        if !requests.any(|request| request.context.digest == context.digest) {
            self.note(
                SEMANTIC,
                "The confirmed context differs from that of the last request.",
            );
        }
        let skills = &acceptance.accepted_skill_set.skills;
        let mismatches = consistency::check(context, offer, Some(skills), self.time_ms);
        self.findings.extend(mismatches);
        Ok(())
    }

    fn confirmation(&mut self, confirmation: &Confirmation) -> Checked {
        check_skills(&confirmation.confirmed_skill_set)?;
        let (deal, ctx, id) = (self.deal, self.ctx, &confirmation.in_reply_to_message_id);
        // Or the requester could withhold a request, and have an offer confirmed that was replaced.
        let is_request = |awaited: Place| awaited.0 == Kind::Request as u8;
        let waiting = &ctx.session.waiting;
        if let Some(offer) = waiting.earlier_of(Side::Responder, ctx.arrived, is_request) {
            return wrong_state("An earlier offer of the provider's still waits for its request.")
                .map_err(|it| it.awaiting(offer));
        }
        let Some(acceptance) = self.answered_latest(&deal.acceptance, Kind::Acceptance, id)? else {
            return Ok(());
        };
        if let Some(part) = Confirmed::new(confirmation).departure(acceptance) {
            let detail = format!("The confirmation differs from the acceptance in its {part}.");
            return self.at_odds(acceptance.head.signed, "TERMS_DIFFER", &detail);
        }
        let offer = deal.offer.at(acceptance.offer_place);
        let Some(offer) = offer.filter(|offer| acceptance.accepts(offer)) else {
            let signed = acceptance.head.signed
                && self.ctx.session.testimony.is_signed(acceptance.offer_place);
            let detail = "The acceptance is not of the offer that now stands, so the requester must accept anew.";
            return self.at_odds(signed, "TERMS_DIFFER", detail);
        };
        let mismatches = consistency::of_confirmation(&acceptance.context, offer, confirmation);
        self.findings.extend(mismatches);
        Ok(())
    }

    fn amendment(&mut self, amendment: &Amendment) -> Checked {
        let (deal, changes) = (self.deal, &amendment.capability_updates);
        let chain = self.bound(&amendment.binding_id)?;
        check_ids(changes.iter().map(|it| &it.skill_id))?;
        let sizes = deal.amendments.iter().map(|it| it.head.bytes);
        within(sizes.len() + 1, AMENDMENTS, "amendments of a binding")?;
        let bytes = sizes.sum::<usize>() + self.ctx.envelope.bytes;
        within(
            bytes,
            AMENDMENT_BYTES,
            "bytes in all the amendments of a binding",
        )?;
        for change in changes {
            if matches!(&change.new_skill_definition, Some(new) if new.skill_id != change.skill_id)
            {
                return invalid("A skill's new definition has another id than its update.");
            }
        }
        let skills = deal.skills(chain, usize::MAX);
        let unfit = changes
            .iter()
            .any(|it| (it.update_type == ChangeKind::Added) == skills.contains_key(&*it.skill_id));
        let undefined = changes.iter().any(|it| {
            matches!(it.update_type, ChangeKind::Added | ChangeKind::Modified)
                && it.new_skill_definition.is_none()
        });
        self.findings.extend(those([
            (unfit, SEMANTIC, "The update adds a skill that is bound, or changes one that is not."),
            (undefined, SEMANTIC, "The update adds or modifies a skill without defining it, which changes nothing."),
            (amendment.update_effective_from.0 < amendment.timestamp.0, TEMPORAL, "The update is to take effect before its own date."),
            (amendment.requester_acknowledgement_required == Some(false), "ACKNOWLEDGEMENT_REQUIRED", "The update asks for no acknowledgement, but amends nothing until the requester signs it."),
        ]));
        Ok(())
    }

    fn acknowledgement(&mut self, answer: &Acknowledgement) -> Checked {
        let id = &answer.in_reply_to_message_id;
        let proposal = match self.deal.open_at(Kind::Amendment.place(id), self.time_ms) {
            Some((earlier, later)) if self.was_overtaken(*later) => Some(earlier),
            _ => self.answered_latest(&self.deal.proposal, Kind::Amendment, id)?,
        };
        match (answer.signs(&self.ctx.session.testimony), proposal) {
            _ if !answer.accepted => Ok(()),
            (None, _) => Err(Finding::new(
                "TERMS_NOT_SIGNED",
                "To accept an update, the requester gives its updateHash, or first deposits the update itself.",
            )),
            (Some(hash), Some(proposal)) if hash != proposal.head.digest => self.at_odds(
                proposal.head.signed,
                "TERMS_DIFFER",
                "The acknowledgement is of an update with another hash.",
            ),
            _ => Ok(()),
        }
    }
}

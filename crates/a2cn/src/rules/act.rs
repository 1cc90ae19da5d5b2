//! Whether an act may come next, and the state that it leads to.

use counterfoil_session::{Keyring, Place, Side, invalid, refuse, time};
use counterfoil_statement::{Finding, Voice};

use crate::{
    awaited::RELEASE,
    message::{
        act::{Acceptance, Act, Body, Offer},
        opening::Opening,
    },
    moves::{offers, round, turn},
    negotiation::{ANSWER, INIT, Move, act_place},
    refusal::{late_acceptance, out_of_sequence, too_early, wrong_state},
    rules::judge::{Judge, Outcome},
    signing::ActKind,
    state::State,
    terms::{check_basis, former_fault},
};

impl Judge<'_> {
    pub(crate) fn of_act(&mut self, act: &Act) -> Outcome {
        let (deal, kind, side) = (self.deal, act.kind, self.ctx.claim.author);
        let sequence = act.header().sequence_number;
        if let Some(name) = act.reserved {
            return invalid(format!("An act may not have a member named {name}."));
        }
        let previous = (sequence > 1).then(|| act_place(sequence - 1));
        let Some(ack) = &deal.ack else {
            return too_early(
                previous.unwrap_or(ANSWER),
                "An act needs the session_init and the session_ack to be deposited before it.",
            );
        };
        let replaced = self.ctx.replaces.and_then(|_| deal.move_at(sequence));
        let before = replaced.map_or(&deal.moves[..], |_| &deal.moves[..sequence as usize - 1]);
        let later: Vec<_> = deal
            .standing_after(before.len() + 1, self.testimony())
            .collect();
        let followed = later.iter().any(|(_, signed)| *signed);
        if followed
            && kind == ActKind::Rejection
            && replaced.is_some_and(|asserted| asserted.by == side && asserted.kind == kind)
        {
            return Ok(self.reached());
        }
        if later
            .iter()
            .any(|(act, signed)| *signed && (act.kind != ActKind::Withdrawal || act.by == side))
        {
            return out_of_sequence(
                "Signed acts have followed the one in this place, and they stand.",
            );
        }

        let next = before.len() as u64 + 1;
        let lacking = previous.filter(|_| sequence > next);
        self.check_open(act, before, lacking)?;
        if sequence != next {
            let detail = format!("The next sequence number is {next}, not {sequence}.");
            return out_of_sequence(&detail).map_err(|it| it.awaiting(lacking));
        }
        let turn = turn(before);
        if kind != ActKind::Withdrawal && side != turn {
            return refuse("NOT_YOUR_TURN", format!("It is the {turn}'s turn."));
        }
        self.check_version_and_key(act, side)?;
        self.check_times(act, ack, before)?;
        if !kind.is_proposal() {
            self.check_answer(act, before)?;
        }
        let state = match &act.body {
            Body::Offer(offer) | Body::Counteroffer(offer) => {
                self.of_offer(act, offer, ack, before)?
            }
            Body::Acceptance(acceptance) => self.of_acceptance(act, acceptance, before)?,
            Body::Rejection(rejection) => {
                let latest = deal.offer_within(before.len());
                if latest.is_some_and(|offer| offer.message_id != rejection.rejected_offer_id) {
                    self.note(
                        "OFFER_ID_DIFFERS",
                        "The rejection names another message_id than the latest offer has.",
                    );
                }
                if ack.is_last_round(before) {
                    State::RejectedFinal
                } else {
                    State::Negotiating
                }
            }
            Body::Withdrawal(_) => State::Withdrawn,
        };
        // The other party's withdrawal still ends a session that this act would have kept open.
        Ok(if followed && kind != ActKind::Acceptance {
            self.reached()
        } else {
            state
        })
    }

    /// Whether the session has ended or paused, and on whose word. `lacking` is an earlier act that has not come.
    fn check_open(
        &mut self,
        act: &Act,
        before: &[Move],
        lacking: Option<Place>,
    ) -> Result<(), Finding> {
        let (deal, testimony) = (self.deal, self.testimony());
        let withdraws = act.kind == ActKind::Withdrawal;
        match before.last().map(|last| last.kind) {
            Some(ActKind::Withdrawal) => return wrong_state("A withdrawal has ended the session."),
            Some(ActKind::Acceptance) if !withdraws || deal.paused.is_none() => {
                return wrong_state("The last offer has been accepted.");
            }
            _ => {}
        }
        if deal.custody.is_some() {
            return Ok(());
        }
        let paused = deal.paused.is_some_and(|at| at <= before.len() as u64);
        if paused && !withdraws {
            let firm = deal.pause_is_firm(testimony) || !self.is_signed();
            let limited = self.limit(
                firm,
                "SESSION_WRONG_STATE",
                "The session awaits a human's approval.",
            );
            return limited.map_err(|it| it.awaiting(lacking.unwrap_or(RELEASE)));
        }
        let reached = self.reached();
        let halt = match reached {
            _ if self.ctx.replaces.is_some() => None,
            State::RejectedFinal => Some((
                self.breach(|opening| opening.is_last_round(before)) == Some(true),
                "The offer of the last round has been rejected.",
            )),
            State::Impasse if self.overtakes_impasse() => None,
            State::Impasse => Some((
                testimony.is_signed(ANSWER),
                "The session has ended in an impasse.",
            )),
            State::TimedOut => self.notified_timeout(act),
            _ => None,
        };
        halt.map_or(Ok(()), |(firm, detail)| {
            self.limit(firm || !self.is_signed(), "SESSION_WRONG_STATE", detail)
        })
    }

    /// A2CN's section 8.7 lets the parties go on after an impasse, and a signed act shows that they did.
    pub(crate) fn overtakes_impasse(&mut self) -> bool {
        let overtakes = self.ctx.envelope.rules >= 2 && self.is_signed();
        if overtakes {
            self.note(
                "IMPASSE_OVERTAKEN",
                "The offers had come to an impasse, and the parties went on all the same.",
            );
        }
        overtakes
    }

    fn check_version_and_key(&mut self, act: &Act, side: Side) -> Result<(), Finding> {
        let Some(signed) = &act.signed else {
            self.note(
                "UNSIGNED_DECLINE",
                format!("The {} carries no signature of its own.", act.kind),
            );
            return Ok(());
        };
        if let Some(firm) = self.breach(|opening| opening.version != signed.version) {
            self.limit(
                firm,
                "PROTOCOL_VERSION_MISMATCH",
                "The act is signed under another wire version than the session's.",
            )?;
        }
        let opening = self.deal.opening(side);
        let declared = opening.map(|it| &*it.party.verification_method);
        let used = act.header().sender_verification_method.as_ref();
        if used.map(|kid| kid.as_str()) != declared {
            self.note(
                "UNDECLARED_KEY",
                format!(
                    "The key is the {side}'s, but not the one that it declared for this session."
                ),
            );
        }
        Ok(())
    }

    /// What an acceptance, a rejection and a withdrawal have in common.
    fn check_answer(&mut self, act: &Act, before: &[Move]) -> Result<(), Finding> {
        let (kind, current) = (act.kind, round(before).max(1));
        if kind != ActKind::Withdrawal {
            match before.last() {
                None => return wrong_state("No offer has been made."),
                Some(last) if last.kind == ActKind::Rejection => self.note(
                    "OFFER_ALREADY_REJECTED",
                    format!("The {kind} answers an offer that its sender had rejected."),
                ),
                Some(_) => {}
            }
        }
        if act.header().round_number != Some(current) {
            self.note(
                "ROUND_MISMATCH",
                format!("The {kind} does not state the current round, which is {current}."),
            );
        }
        Ok(())
    }

    fn of_offer(&mut self, act: &Act, offer: &Offer, ack: &Opening, before: &[Move]) -> Outcome {
        let next = round(before) + 1;
        if (act.kind == ActKind::Offer) != (next == 1) {
            return refuse(
                "WRONG_MESSAGE_TYPE",
                "Round 1 takes an offer, and every later round a counteroffer.",
            );
        }
        if offer.header.round_number != Some(next) {
            return wrong_state(format!("The next round is {next}."));
        }
        if let Some(firm) = self.breach(|opening| opening.is_last_round(before)) {
            self.limit(
                firm,
                "ROUND_LIMIT_EXCEEDED",
                format!("The session allows {} rounds.", ack.params.max_rounds),
            )?;
        }
        self.check_terms(act, ack)?;
        self.note_expiry(act, offer, ack);
        let side = self.ctx.claim.author;
        if self.check_commitment(side, &act.terms, act.time_ms)? {
            return Ok(State::AwaitingHumanApproval);
        }
        let moves = [before, &[Move::new(act, side, self.ctx.claim.identity)]].concat();
        Ok(if ack.is_impasse(&moves) {
            State::Impasse
        } else {
            State::Negotiating
        })
    }

    fn check_terms(&mut self, act: &Act, ack: &Opening) -> Result<(), Finding> {
        let terms = &act.terms;
        if terms.total.is_none() {
            return invalid("The terms need an integer total_value, in minor units.");
        }
        check_basis(terms.basis)?;
        let (deal, testimony, basis) = (self.deal, self.testimony(), terms.basis);
        if let Some(firm) = self.breach(|it| terms.currency.as_ref() != Some(&it.params.currency)) {
            self.limit(
                firm,
                "SESSION_PARAM_CHANGED",
                "The terms are not in the session's currency.",
            )?;
        }
        if basis != ack.params.basis {
            // An ack may drop the basis, so the init alone rules out only another one.
            let init = deal.init.as_ref();
            let other = basis.is_some() && init.is_some_and(|init| basis != init.params.basis);
            let firm = testimony.is_signed(ANSWER) || (other && testimony.is_signed(INIT));
            self.limit(
                firm,
                "SESSION_PARAM_CHANGED",
                "The terms do not state the session's basis, or state one that it lacks.",
            )?;
        }
        let former = former_fault(terms.currency.as_deref(), self.ctx.envelope.rules);
        if let Some(fault) = act.money_fault.as_deref().or(former) {
            return refuse("INVALID_LINE_ITEM", fault);
        }
        let unfit = act.unfit_members.iter();
        let unfit = unfit.filter(|(of, _)| *of == ack.params.deal_type);
        let unfit = Vec::from_iter(unfit.map(|(_, name)| *name)).join(", ");
        if !unfit.is_empty() {
            self.note(
                "DEAL_TERMS_INVALID",
                format!("For this type of deal, the terms lack or misstate: {unfit}."),
            );
        }
        Ok(())
    }

    fn of_acceptance(&mut self, act: &Act, acceptance: &Acceptance, before: &[Move]) -> Outcome {
        let (deal, side) = (self.deal, self.ctx.claim.author);
        let (Some(offer), Some(made)) =
            (deal.offer_within(before.len()), offers(before).next_back())
        else {
            return wrong_state("No offer has been made.");
        };
        if acceptance.accepted_protocol_act_hash != made.hash.to_string() {
            return refuse(
                "OFFER_HASH_MISMATCH",
                "The acceptance does not name the hash of the latest offer.",
            );
        }
        if acceptance.accepted_offer_id != offer.message_id {
            // A message_id is unsigned, so it binds only once the offeror has deposited it.
            let said = self.testimony().at(act_place(offer.sequence));
            let firm = said.is_some_and(|said| said.owned_by(made.by));
            self.limit(
                firm,
                "OFFER_HASH_MISMATCH",
                "The acceptance names another message_id than the latest offer has.",
            )?;
        }
        let offerors_key = Keyring::new(self.ctx.world, self.ctx.envelope.rules)
            .key(&offer.method)
            .ok();
        if matches!(&self.ctx.signatures.author, Some(Ok(by)) if Some(by.key) == offerors_key) {
            return refuse(
                "SAME_SIGNING_KEY",
                "One key signed both the offer and its acceptance.",
            );
        }

        self.check_in_time(act.time_ms, time::parse_ms(&offer.expires_at), made.by)?;
        if self.check_commitment(side, &offer.terms, act.time_ms)? {
            return Ok(State::AwaitingHumanApproval);
        }
        Ok(State::Completed)
    }

    /// An acceptance is judged by the time that its sender signed, and noted by its arrival.
    pub(crate) fn check_in_time(
        &mut self,
        accepted_ms: Option<i64>,
        expires_ms: Option<i64>,
        offeror: Side,
    ) -> Result<(), Finding> {
        let Some(accepted_ms) = accepted_ms else {
            return invalid("The acceptance's timestamp is not an RFC 3339 time.");
        };
        let Some(expires_ms) = expires_ms else {
            return Ok(());
        };
        if accepted_ms > expires_ms {
            // The offeror's clock decides, and it has said in so many words that it took the acceptance.
            if self.ctx.depositor == offeror && self.ctx.envelope.voice == Some(Voice::Own) {
                self.note("OFFER_EXPIRED", "The acceptance is dated after the offer's expiry, and the offeror takes it all the same.");
                return Ok(());
            }
            return refuse(
                "OFFER_EXPIRED",
                format!("The offer had expired at {}.", time::format_ms(expires_ms)),
            );
        }
        let first = self.deal.custody.is_none();
        if first && self.ctx.arrived.time_ms > expires_ms && !self.ctx.is_owned_by(offeror) {
            self.findings.push(late_acceptance());
        }
        Ok(())
    }
}

//! Where a negotiation stands, and how much of that rests on one party's word.

use counterfoil_session::{Session, Side, Summary};
use counterfoil_statement::Finding;
use serde_json::{Value, json};

use crate::{
    difference::{DERIVED, compare},
    moves::{offers, round, turn},
    negotiation::{ANSWER, INIT, INVITATION_ANSWER, Negotiation, RECORD, act_place, opening_place},
    refusal::late_acceptance,
    state::State,
    terms::Terms,
};

impl Negotiation {
    /// From the opening, or else from a deposited record. Neither is covered by a signed act.
    pub(crate) fn deal_type(&self) -> Option<String> {
        match self.ack.as_ref().or(self.init.as_ref()) {
            Some(opening) => Some(opening.params.deal_type.clone()),
            None => self.custody.as_ref()?.deal_type.clone(),
        }
    }

    /// The terms of the deal once there is one, and until then those of the latest offer.
    pub(crate) fn terms(&self) -> Option<&Terms> {
        let held = self.custody.as_ref().map(|it| &it.terms);
        held.or(self.offer.as_ref().map(|it| &it.terms))
    }

    /// Of the latest offer.
    pub(crate) fn total_value(&self) -> Option<i64> {
        offers(&self.moves).next_back()?.total
    }

    pub(crate) fn currency(&self) -> Option<&str> {
        Some(&self.ack.as_ref().or(self.init.as_ref())?.params.currency)
    }

    /// Who made the offer of a deposited record, or else the latest offer.
    pub(crate) fn offeror(&self) -> Option<Side> {
        let by_transcript = || Some(self.move_at(self.offer.as_ref()?.sequence)?.by);
        (self.custody.as_ref().map(|it| it.offeror)).or_else(by_transcript)
    }

    /// Whether only the acceptor's clock says that the acceptance was in time.
    pub(crate) fn is_late(&self, session: &Session) -> bool {
        let accepted = self.acceptance.as_ref().map(|kept| kept.sequence);
        let offeror = match &self.custody {
            Some(custody) => Some(custody.offeror),
            None => accepted.and_then(|sequence| Some(self.move_at(sequence)?.by.other())),
        };
        let places = accepted.map(act_place).into_iter().chain([RECORD]);
        let mut copies = places.filter_map(|place| session.testimony.at(place));
        self.late && !offeror.is_some_and(|side| copies.any(|said| said.owned_by(side)))
    }

    /// Whether the state rests on an assertion or on silence.
    pub(crate) fn is_unproved(&self, session: &Session) -> bool {
        let testimony = &session.testimony;
        let last_asserted = self
            .standing_after(self.moves.len().saturating_sub(1), testimony)
            .any(|(_, signed)| !signed);
        let pause_asserted = self.paused.is_some() && !self.pause_is_firm(testimony);
        match State::of(session.reached) {
            State::Pending => !testimony.is_signed(INIT),
            State::Active => !testimony.is_signed(INIT) || !testimony.is_signed(ANSWER),
            State::Error | State::Impasse => !testimony.is_signed(ANSWER),
            State::Negotiating => last_asserted,
            State::AwaitingHumanApproval => pause_asserted,
            State::Withdrawn => {
                // A signed acceptance may yet take the place of a rejection that was only asserted.
                let offered = self.offer.as_ref().map_or(0, |offer| offer.sequence);
                let mut answers = self.standing_after(offered as usize, testimony);
                let withdrawer = self.moves.last().map(|last| last.by);
                last_asserted
                    || answers.any(|(act, signed)| !signed && Some(act.by) != withdrawer)
                    || (pause_asserted && self.acceptance.is_some())
            }
            State::RejectedFinal => {
                last_asserted
                    || self.breach(testimony, |opening| opening.is_last_round(&self.moves))
                        != Some(true)
            }
            State::Completed => {
                let mut finals = self.offer.iter().chain(&self.acceptance);
                self.custody.is_none()
                    && finals.any(|kept| !testimony.is_signed(act_place(kept.sequence)))
            }
            State::TimedOut => true,
            _ => false,
        }
    }

    pub(crate) fn summarise(&self, session: &Session) -> Summary {
        let mut findings = Vec::from_iter(self.is_late(session).then(late_acceptance));
        let mut details = self.progress(session);
        if let Some(held) = &self.custody {
            let copies = Vec::from_iter(held.outlines());
            let derived = self.derive_outline(&session.parties);
            if let [(first, one), (second, other)] = &copies[..] {
                findings.extend(compare(*second, other, &format!("the {first}'s"), one));
            }
            if let Some(derived) = &derived {
                for (side, copy) in &copies {
                    findings.extend(compare(*side, copy, DERIVED, derived));
                }
            } else if let [(side, _)] = &copies[..] {
                let detail = format!(
                    "Both parties signed the terms. The rest of the record is only the {side}'s word."
                );
                findings.push(Finding::new("RECORD_UNCORROBORATED", detail));
            }
            details["record_deposited_by"] = copies.iter().map(|(side, _)| json!(side)).collect();
        }
        if !self.accounts.is_empty() {
            for (place, (by, account)) in self.accounts.iter().enumerate() {
                findings.extend(self.compare_account(session, *by, account, place > 0));
            }
            let accounts = self.accounts.iter();
            details["evidence_records"] = accounts
                .map(|(by, it)| json!({"by": by, "outcome": it.outcome}))
                .collect();
        }
        if let Some(invited) = &self.invitation {
            let answer = invited
                .accepted
                .map(|accepted| if accepted { "accepted" } else { "declined" });
            let asserted = answer.is_some() && !session.testimony.is_signed(INVITATION_ANSWER);
            details["invitation"] =
                json!({"by": invited.by, "answer": answer, "asserted": asserted});
        }
        if let Some(report) = self.post_commitment() {
            details["post_commitment"] =
                json!({"status": report.says, "entry": report.entry, "said_by": report.by});
        }
        Summary { findings, details }
    }

    fn progress(&self, session: &Session) -> Value {
        let opening = self.ack.as_ref().or(self.init.as_ref());
        let terms = self.terms();
        let open = session.reached == State::Active || session.reached == State::Negotiating;
        let waiting = session.reached == State::AwaitingHumanApproval;
        let asserted = |side: &Side| {
            let said = session.testimony.at(opening_place(*side));
            said.is_some_and(|said| !said.is_signed())
        };
        json!({
            "protocol_version": opening.map(|it| &it.version),
            "deal_type": self.deal_type(),
            "subject": self.init.as_ref().map(|init| &init.params.subject),
            "currency": terms.and_then(|it| it.currency.as_deref()).or(self.currency()),
            "total_value": terms.and_then(|it| it.total),
            "round_number": round(&self.moves),
            "max_rounds": opening.map(|it| it.params.max_rounds),
            "sequence_number": self.moves.len(),
            "current_turn": open.then(|| turn(&self.moves)),
            "latest_offer_hash": offers(&self.moves).next_back().map(|offer| offer.hash),
            "awaiting_approval": self.paused_side().filter(|_| waiting),
            "approvals": self.approvals.len(),
            "asserted_openings": Side::BOTH.into_iter().filter(asserted).collect::<Vec<_>>(),
        })
    }
}

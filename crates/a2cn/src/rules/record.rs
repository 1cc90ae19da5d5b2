//! A party's own records, deposited unchanged: verified, kept, and compared.
//!
//! A deal is its two signed acts. Copies that differ in anything else are one deal, and the
//! differences are named.

use std::cell::LazyCell;

use counterfoil_session::{Claim, RuleContext, Session, Step, Testimony, refuse};
use counterfoil_statement::{Digest, Effect, Finding};

use crate::{
    awaited::RELEASE,
    difference::{DERIVED, compare},
    message::record::DealRecord,
    negotiation::{HeldRecord, Negotiation, RECORD, act_place},
    refusal::{check_session, has, out_of_sequence, side_of, too_early},
    rules::judge::{Judge, Outcome},
    state::State,
};

impl Negotiation {
    pub(crate) fn claim_record(
        &self,
        record: &DealRecord,
        session: &Session,
    ) -> Result<Claim, Finding> {
        check_session(session, &record.filed.session_id)?;
        record.filed.parties.check(session)?;
        let deal = record.deal;
        // A record that a signed act rules out competes for that act's place.
        let mut standing = self.standing(&session.testimony).zip(1..);
        let rival = standing.find(|((act, signed), sequence)| {
            *signed && deal.excludes(act.kind, *sequence, act.hash)
        });
        let acceptor = &record.filed.final_acceptance.sender_did;
        Ok(Claim {
            author: side_of(session, acceptor, "acceptor")?,
            place: Some(rival.map_or(RECORD, |(_, sequence)| act_place(sequence))),
            identity: Digest::of_json(&[deal.offer.1, deal.acceptance.1]),
        })
    }

    pub(crate) fn compare_record(
        &self,
        ctx: &RuleContext<'_>,
        record: &DealRecord,
    ) -> Vec<Finding> {
        let (side, copy) = (
            ctx.depositor,
            LazyCell::new(|| record.copy.outline.to_value()),
        );
        let theirs = self.custody.iter().flat_map(|it| it.outlines());
        let theirs = theirs.map(|(other, record)| (format!("the {other}'s"), record));
        let derived = self
            .derive_outline(&ctx.session.parties)
            .map(|record| (DERIVED.into(), record));
        theirs
            .chain(derived)
            .filter_map(|(whose, record)| compare(side, &copy, &whose, &record))
            .collect()
    }

    pub(crate) fn take_record(
        &mut self,
        step: &Step<'_>,
        record: &DealRecord,
        testimony: &mut Testimony,
    ) {
        if step.entry.ruling.effect != Effect::Corroborates {
            let deal = record.deal;
            let mut acts = self.moves.iter().zip(1..);
            if let Some(length) =
                acts.position(|(act, sequence)| deal.excludes(act.kind, sequence, act.hash))
            {
                self.rewind(length, testimony);
            }
            self.take_lateness(step);
            self.paused = None;
            self.custody = Some(
                HeldRecord {
                    deal,
                    offeror: step.author.other(),
                    terms: record.terms.clone(),
                    deal_type: record.deal_type.clone(),
                    copies: Vec::new(),
                }
                .into(),
            );
        }
        if let Some(custody) = &mut self.custody {
            let copy = (step.depositor, record.copy.clone().into());
            match custody.copies.iter_mut().find(|it| it.0 == step.depositor) {
                Some(filed) => *filed = copy,
                None => custody.copies.push(copy),
            }
        }
    }
}

impl Judge<'_> {
    pub(crate) fn of_record(&mut self, record: &DealRecord) -> Outcome {
        if self.reached() != State::Completed || self.deal.is_unproved(self.ctx.session) {
            self.check_completion(record)?;
        }
        self.findings
            .extend(self.deal.compare_record(self.ctx, record));
        Ok(State::Completed)
    }

    /// A record is no way round what would have refused its two acts.
    fn check_completion(&mut self, record: &DealRecord) -> Result<(), Finding> {
        let (deal, session) = (self.deal, self.ctx.session);
        let (offered, accepted) = (record.deal.offer.0, record.deal.acceptance.0);
        if offered == 0 || accepted <= offered {
            return out_of_sequence("The record's acceptance does not follow its offer.");
        }
        // A record is final, and whoever finds a discarded key can backdate one.
        if has(self.findings, "KEY_RETIRED") {
            return refuse(
                "KEY_RETIRED",
                "A record under the other party's retired key cannot complete a session. Deposit the transcript, or have that party deposit the record.",
            );
        }
        if deal.pause_is_firm(self.testimony()) {
            return too_early(
                RELEASE,
                "An act of this session has not had the approval that its party's mandate asks for.",
            );
        }
        if let ended @ (State::Error | State::RejectedFinal | State::Impasse) = self.reached()
            && !(ended == State::Impasse && self.overtakes_impasse())
        {
            self.limit(
                !deal.is_unproved(session),
                "SESSION_WRONG_STATE",
                format!("The session has ended as {}.", ended.info().name),
            )?;
        }
        let acceptor = self.ctx.claim.author;
        self.check_in_time(record.accepted_ms, record.expires_ms, acceptor.other())?;
        for (side, time_ms, sequence) in [
            (acceptor.other(), record.offered_ms, offered),
            (acceptor, record.accepted_ms, accepted),
        ] {
            if self.check_commitment(side, &record.terms, time_ms)? && !deal.is_approved(sequence) {
                self.note("APPROVAL_MISSING", format!("The {side}'s mandate asks for a human's approval of this deal, and none was deposited."));
            }
        }
        Ok(())
    }
}

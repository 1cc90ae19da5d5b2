//! What each party has said of delivery and dispute, and the status that follows.

use counterfoil_session::{Envelope, Session, Side, Step, refuse};
use counterfoil_statement::{Digest, Effect, Finding};

use crate::{
    message::performance::{About, Performing},
    negotiation::{Negotiation, PerformanceReport, PostCommitment},
    refusal::{check_session, invalid_reference, side_of, wrong_state},
    rules::judge::{Judge, Outcome},
    state::State,
};

impl Performing {
    fn about(&self) -> &About {
        match self {
            Self::Delivery(it) => &it.about,
            Self::Acknowledged(it) => &it.about,
            Self::Dispute(it) => &it.about,
            Self::Resolved(it) => &it.about,
        }
    }

    /// The status that it speaks for, its notice, and the status of that notice if it answers one.
    fn import(&self) -> (PostCommitment, Digest, Option<PostCommitment>) {
        use PostCommitment::*;
        let (says, notice, answers) = match self {
            Self::Delivery(it) => (DeliveryNoticeRecorded, &it.about.message_id, None),
            Self::Acknowledged(it) => (
                if it.accepted { Closed } else { Disputed },
                &it.delivery_notice_message_id,
                Some(DeliveryNoticeRecorded),
            ),
            Self::Dispute(it) => (Disputed, &it.about.message_id, None),
            Self::Resolved(it) => (Resolved, &it.dispute_notice_message_id, Some(Disputed)),
        };
        (says, Digest::of_bytes(notice.as_bytes()), answers)
    }

    /// Whoever deposited it first, since it names no sender.
    pub(crate) fn author(
        &self,
        envelope: Envelope<'_>,
        session: &Session,
    ) -> Result<Side, Finding> {
        check_session(session, &self.about().session_id)?;
        let mut earlier = session.testimony.iter();
        match earlier.find(|said| said.identity == envelope.digest) {
            Some(first) => Ok(first.author),
            None => side_of(session, envelope.signer, "depositor"),
        }
    }
}

impl Negotiation {
    /// The report that gives the deal its status. A dispute outweighs any word on delivery, until
    /// each notice of it is said to be resolved.
    pub(crate) fn post_commitment(&self) -> Option<&PerformanceReport> {
        use PostCommitment::*;
        let newest_first = || self.performance.iter().rev();
        let saying = |status| newest_first().filter(move |word| word.says == status);
        let open = |word: &&PerformanceReport| {
            let ends = |end: &PerformanceReport| {
                end.entry > word.entry && (word.answers || end.notice == word.notice)
            };
            !saying(Resolved).any(ends)
        };
        saying(Disputed).find(open).or_else(|| {
            let best = |status| saying(status).max_by_key(|word| (word.by.len(), word.entry));
            [Resolved, Closed, DeliveryNoticeRecorded]
                .into_iter()
                .find_map(best)
        })
    }

    pub(crate) fn take_performance(&mut self, step: &Step<'_>, message: &Performing) {
        let ruling = &step.entry.ruling;
        if ruling.effect == Effect::Corroborates {
            let first = self
                .performance
                .iter_mut()
                .filter(|word| Some(word.entry) == ruling.refers);
            return first.for_each(|word| word.by = Side::BOTH.into());
        }
        let (says, notice, answers) = message.import();
        self.performance.push(PerformanceReport {
            says,
            entry: step.entry.index,
            by: vec![step.depositor],
            notice,
            answers: answers.is_some(),
        });
    }
}

impl Judge<'_> {
    pub(crate) fn of_performance(&mut self, message: &Performing) -> Outcome {
        let (deal, side) = (self.deal, self.ctx.depositor);
        if self.reached() != State::Completed {
            return wrong_state("Delivery and disputes follow a completed deal.");
        }
        let cited = &message.about().transaction_record_hash;
        if !deal.knows_record(&self.ctx.session.parties, cited) {
            return refuse(
                "INVALID_RECORD_HASH",
                "The transaction_record_hash is not that of this session's record.",
            );
        }
        let (says, notice, answers) = message.import();
        let of_notice = || deal.performance.iter().filter(|word| word.notice == notice);
        if answers
            .is_some_and(|status| !of_notice().any(|word| !word.answers && word.says == status))
        {
            return invalid_reference("The notice that it answers has not been deposited.");
        }
        if says == PostCommitment::Resolved {
            if of_notice().any(|word| word.says == says && word.by.contains(&side)) {
                return invalid_reference(&format!(
                    "The {side} has already deposited a resolution of this dispute."
                ));
            }
            self.note(
                "RESOLUTION_ASSERTED",
                format!("The resolver has not signed this. It is only the {side}'s word."),
            );
        }
        Ok(State::Completed)
    }
}

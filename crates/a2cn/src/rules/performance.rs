//! What each party has said of delivery and dispute, and the status that follows.

use counterfoil_session::{Envelope, Session, Side, Step};
use counterfoil_statement::{Digest, Finding};

use crate::{
    awaited,
    message::performance::{About, Performing},
    negotiation::{Negotiation, PerformanceReport, PostCommitment, RECORD},
    refusal::{check_session, invalid_reference, side_of, too_early},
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

    /// It names no sender. With a voice it is its depositor's, and without one the first depositor's.
    pub(crate) fn author(
        &self,
        envelope: Envelope<'_>,
        session: &Session,
    ) -> Result<Side, Finding> {
        check_session(session, &self.about().session_id)?;
        let own = side_of(session, envelope.signer, "depositor")?;
        let earlier = || session.testimony.with_identity(envelope.digest);
        let held = earlier().find(|said| !said.gains(own, envelope.voice, false));
        let first = earlier().find(|said| said.is_signed() && envelope.voice.is_none());
        Ok(held.or(first).map_or(own, |said| said.author))
    }
}

impl Negotiation {
    /// The report that gives the deal its status. A dispute outweighs any word on delivery, until
    /// each notice of it is said to be resolved. What is only filed counts if nothing has been said.
    pub(crate) fn post_commitment(&self) -> Option<&PerformanceReport> {
        use PostCommitment::*;
        let is_any_said = self.performance.iter().any(|word| !word.by.is_empty());
        let counts = |word: &&PerformanceReport| !is_any_said || !word.by.is_empty();
        let newest_first = || self.performance.iter().rev().filter(counts);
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

    /// The hashes of those whose `message_id` has the hash `name`.
    pub(crate) fn dispute_notices(&self, name: Digest) -> Vec<Digest> {
        let notices = (self.performance.iter())
            .filter(|it| it.says == PostCommitment::Disputed && !it.answers && it.notice == name);
        notices.map(|it| it.message).collect()
    }

    pub(crate) fn take_performance(&mut self, step: &Step<'_>, message: &Performing) {
        let speaks = |side| step.is_owned_by(side);
        if let Some(known) = self
            .performance
            .change_first(|word| word.message == step.envelope.digest)
        {
            known.by = Side::those(|side| speaks(side) || known.by.contains(&side)).collect();
            return;
        }
        let (says, notice, answers) = message.import();
        self.performance.push(PerformanceReport {
            says,
            entry: step.entry.index,
            message: step.envelope.digest,
            by: Side::those(speaks).collect(),
            notice,
            answers: answers.is_some(),
        });
    }
}

impl Judge<'_> {
    pub(crate) fn of_performance(&mut self, message: &Performing) -> Outcome {
        let (deal, side) = (self.deal, self.ctx.depositor);
        if self.reached() != State::Completed {
            return too_early(
                awaited::DEAL,
                "Delivery and disputes follow a completed deal.",
            );
        }
        let cited = &message.about().transaction_record_hash;
        if !deal.knows_record(&self.ctx.session.parties, cited) {
            // A party's own record may have another hash than the one that the transcript yields.
            let detail = "The transaction_record_hash is not that of this session's record.";
            return Err(Finding::new("INVALID_RECORD_HASH", detail).awaiting(RECORD));
        }
        let (says, notice, answers) = message.import();
        let of_notice = || deal.performance.iter().filter(|word| word.notice == notice);
        let lacking = answers.map(|status| awaited::notice(status, notice));
        if lacking.is_some_and(|it| !deal.has_arrived(self.ctx.session, it)) {
            return invalid_reference("The notice that it answers has not been deposited.")
                .map_err(|it| it.awaiting(lacking));
        }
        if says == PostCommitment::Resolved && !self.ctx.envelope.is_filed() {
            // An earlier deposit with no voice may only have been passed on.
            if self.ctx.envelope.voice.is_none()
                && of_notice().any(|word| word.says == says && word.by.contains(&side))
            {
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

//! What each party has said of delivery and dispute, and the status that follows.

use counterfoil_session::{Claim, Envelope, Session, Side, Step};
use counterfoil_statement::{Digest, Effect, EntryIndex, Finding};
use serde::Serialize;

use crate::{
    message::performance::{About, Performing},
    negotiation::{Negotiation, PerformanceReport, PostCommitment},
    refusal::{check_session, refuse, side_of, wrong_state},
    rules::judge::{Judge, Outcome},
    state::State,
};

/// A post-commitment status, and whose word it is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct PostCommitmentStatus {
    pub status: PostCommitment,
    /// The first deposit of the message that gave the status.
    pub entry: EntryIndex,
    /// Who has deposited that message. With one side alone, it is only that side's word.
    pub said_by: Vec<Side>,
}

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

    pub(crate) fn claim(
        &self,
        envelope: Envelope<'_>,
        session: &Session,
    ) -> Result<Claim, Finding> {
        check_session(session, &self.about().session_id)?;
        let identity = envelope.digest;
        let author = match session
            .testimony
            .iter()
            .find(|said| said.identity == identity)
        {
            Some(first) => first.author,
            None => side_of(session, envelope.signer, "depositor")?,
        };
        Ok(Claim {
            author,
            place: None,
            identity,
        })
    }
}

impl Negotiation {
    /// A dispute outweighs any word on delivery, until each notice of it is said to be resolved.
    pub fn post_commitment(&self) -> Option<PostCommitmentStatus> {
        use PostCommitment::*;
        let saying = |status| {
            self.performance
                .iter()
                .rev()
                .filter(move |word| word.says == status)
        };
        let open = |word: &&PerformanceReport| {
            let ends = |end: &PerformanceReport| {
                end.entry > word.entry && (word.answers || end.notice == word.notice)
            };
            !saying(Resolved).any(ends)
        };
        let word = saying(Disputed).find(open).or_else(|| {
            let best = |status| saying(status).max_by_key(|word| (word.by.len(), word.entry));
            [Resolved, Closed, DeliveryNoticeRecorded]
                .into_iter()
                .find_map(best)
        })?;
        Some(PostCommitmentStatus {
            status: word.says,
            entry: word.entry,
            said_by: word.by.clone(),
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
        if !deal.knows_record(
            &self.ctx.session.parties,
            &message.about().transaction_record_hash,
        ) {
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
            return refuse(
                "INVALID_REFERENCE",
                "The notice that it answers has not been deposited.",
            );
        }
        if says == PostCommitment::Resolved {
            if of_notice().any(|word| word.says == says && word.by.contains(&side)) {
                return refuse(
                    "INVALID_REFERENCE",
                    format!("The {side} has already deposited a resolution of this dispute."),
                );
            }
            self.note(
                "RESOLUTION_ASSERTED",
                format!("The resolver has not signed this. It is only the {side}'s word."),
            );
        }
        Ok(State::Completed)
    }
}

//! The acts that stand, and what follows from their order.

use counterfoil_session::{Claim, Envelope, Session, Side, Step, Testimony};
use counterfoil_statement::{Digest, Effect, Finding, Part};

use crate::{
    message::{
        act::{Act, Body},
        opening::Opening,
    },
    negotiation::{ANSWER, INIT, KeptAct, Move, Negotiation, RECORD, act_place},
    refusal::{LATE_ACCEPTANCE, SIGNATURE_UNCHECKED, check_session, has, side_of},
    signing::{ActKind, WIRE_VERSIONS},
    state::State,
};

/// Full rounds without movement that end a session, unless its ack says otherwise.
const IMPASSE_ROUNDS: u32 = 3;

impl KeptAct {
    fn new(act: &Act) -> Option<Part<Self>> {
        let (expires_at, accepted_offer_id) = match &act.body {
            Body::Offer(it) | Body::Counteroffer(it) => (it.expires_at.clone(), String::new()),
            Body::Acceptance(it) => (String::new(), it.accepted_offer_id.clone()),
            Body::Rejection(_) | Body::Withdrawal(_) => return None,
        };
        let header = act.header();
        Some(
            Self {
                sequence: header.sequence_number,
                round: header.round_number?,
                version: act.signed.as_ref()?.version.clone(),
                timestamp: header.timestamp.clone(),
                message_id: header.message_id.clone(),
                method: header.sender_verification_method.clone()?,
                signature: act.signature()?.into(),
                expires_at,
                terms: act.terms.clone(),
                accepted_offer_id,
            }
            .into(),
        )
    }
}

impl Move {
    pub fn new(act: &Act, by: Side, hash: Digest) -> Self {
        Self {
            kind: act.kind,
            by,
            hash,
            time_ms: act.time_ms,
            bare: act.signed.is_none(),
            total: act.terms.total,
        }
    }
}

/// An act that binds its sender to an offer, and so may need a human's approval.
#[derive(Clone, Copy)]
pub(crate) struct Commitment {
    pub sequence: u64,
    pub by: Side,
    pub offer: Digest,
    pub time_ms: Option<i64>,
}

pub(crate) fn offers(moves: &[Move]) -> impl DoubleEndedIterator<Item = &Move> {
    moves.iter().filter(|act| act.kind.is_proposal())
}

pub(crate) fn round(moves: &[Move]) -> u64 {
    offers(moves).count() as u64
}

/// An offer passes the turn, and a rejection leaves it with the rejecter.
pub(crate) fn turn(moves: &[Move]) -> Side {
    offers(moves)
        .next_back()
        .map_or(Side::Initiator, |offer| offer.by.other())
}

impl Opening {
    pub fn is_last_round(&self, moves: &[Move]) -> bool {
        round(moves) >= self.params.max_rounds.into()
    }

    /// Offers alternate, so a party's own previous offer is always the one two before.
    pub fn is_impasse(&self, moves: &[Move]) -> bool {
        let totals = || offers(moves).rev().map(|offer| offer.total);
        let repeats = totals()
            .zip(totals().skip(2))
            .take_while(|(now, before)| now == before)
            .count();
        let rounds = self.params.impasse_threshold.unwrap_or(IMPASSE_ROUNDS);
        repeats / 2 >= rounds.clamp(1, 10) as usize
    }
}

impl Negotiation {
    pub(crate) fn move_at(&self, sequence: u64) -> Option<&Move> {
        self.moves
            .get(usize::try_from(sequence).ok()?.checked_sub(1)?)
    }

    /// Each offer and acceptance of the transcript, and then the two of a deposited record.
    pub(crate) fn commitments(&self) -> impl Iterator<Item = Commitment> {
        let acts = self
            .moves
            .iter()
            .zip(1..)
            .filter(|it| !it.0.kind.is_decline());
        let played = acts.filter_map(|(act, sequence)| {
            let offer = offers(&self.moves[..sequence as usize]).next_back()?;
            Some(Commitment {
                sequence,
                by: act.by,
                offer: offer.hash,

                time_ms: act.time_ms,
            })
        });
        let held = self.custody.iter().flat_map(|held| {
            let finals = [
                (held.deal.offer.0, held.offeror),
                (held.deal.acceptance.0, held.offeror.other()),
            ];
            finals.into_iter().filter_map(|(sequence, by)| {
                Some(Commitment {
                    sequence,
                    by,
                    offer: held.deal.offer.1?,

                    time_ms: None,
                })
            })
        });
        played.chain(held)
    }

    /// `None` if the ack's limit is not `broken`; else whether a party's own word fixes that limit.
    pub(crate) fn breach(
        &self,
        testimony: &Testimony,
        broken: impl Fn(&Opening) -> bool,
    ) -> Option<bool> {
        self.ack.as_deref().filter(|ack| broken(ack))?;
        let by_init = || testimony.is_signed(INIT) && self.init.as_deref().is_some_and(&broken);
        Some(testimony.is_signed(ANSWER) || by_init())
    }

    /// The ack's, and the newest until there is one.
    pub(crate) fn wire_version(&self) -> &str {
        self.ack.as_ref().map_or(WIRE_VERSIONS[0], |it| &it.version)
    }

    /// The latest offer among the first `length` acts.
    pub(crate) fn offer_within(&self, length: usize) -> Option<&KeptAct> {
        let mut newest_first = self.offer.iter().chain(self.earlier_offers.iter().rev());
        newest_first
            .find(|offer| offer.sequence <= length as u64)
            .map(|it| &**it)
    }

    /// Each act that stands, and whether it is signed. One under a retired key may not be.
    pub(crate) fn standing<'a>(
        &'a self,
        testimony: &'a Testimony,
    ) -> impl Iterator<Item = (&'a Move, bool)> {
        self.standing_after(0, testimony)
    }

    /// As [`Self::standing`], without the first `length`.
    pub(crate) fn standing_after<'a>(
        &'a self,
        length: usize,
        testimony: &'a Testimony,
    ) -> impl Iterator<Item = (&'a Move, bool)> {
        let signed = move |(act, sequence)| (act, testimony.is_signed(act_place(sequence)));
        self.moves.iter().zip(1..).skip(length).map(signed)
    }

    pub(crate) fn claim_act(
        &self,
        act: &Act,
        envelope: Envelope<'_>,
        session: &Session,
    ) -> Result<Claim, Finding> {
        let header = act.header();
        check_session(session, &header.session_id)?;
        // An unsigned decline is known by the hash that it would have been signed under.
        let version = self.wire_version();
        let unsigned =
            || act.unsigned_hashes[WIRE_VERSIONS.iter().position(|it| *it == version)?];
        let signed = act.signed.as_ref().map(|signed| signed.hash);
        let identity = signed.or_else(unsigned).unwrap_or(envelope.digest);
        let sequence = header.sequence_number;
        let rivals_record = self.custody.as_ref().is_some_and(|held| {
            session.testimony.is_signed(RECORD)
                && sequence <= held.deal.acceptance.0
                && held.deal.excludes(act.kind, sequence, identity)
        });
        Ok(Claim {
            author: side_of(session, &header.sender_did, "sender_did")?,
            place: Some(if rivals_record {
                RECORD
            } else {
                act_place(sequence)
            }),
            identity,
        })
    }

    pub(crate) fn take_act(&mut self, step: &Step<'_>, act: &Act, testimony: &mut Testimony) {
        let sequence = act.header().sequence_number;
        if step.entry.ruling.effect == Effect::Corroborates {
            if let Some(known) = self.moves.change(sequence.wrapping_sub(1) as usize) {
                known.bare &= act.signed.is_none();
            }
            return self.take_own_copy(step, act);
        }
        let Some(said) = testimony.at(act_place(sequence)) else {
            return;
        };
        let new = Move::new(act, step.author, said.identity);
        let before = sequence.saturating_sub(1) as usize;
        let followed = self
            .standing_after(before + 1, testimony)
            .any(|(_, signed)| signed);
        self.derived_hash.forget();
        if followed
            && act.kind != ActKind::Acceptance
            && let Some(replaced) = self.moves.change(before)
        {
            *replaced = new;
            self.acceptance.take_if(|kept| kept.sequence == sequence);
        } else {
            self.rewind(before, testimony);
            self.moves.push(new);
        }
        if act.kind == ActKind::Acceptance || (act.kind != ActKind::Withdrawal && !followed) {
            self.paused = (step.state == State::AwaitingHumanApproval).then_some(sequence);
        }
        if act.kind == ActKind::Offer {
            self.first_offer_at = act.header().timestamp.clone().into();
        }
        if act.kind == ActKind::Acceptance {
            self.acceptance = KeptAct::new(act);
            self.take_lateness(step);
        } else if act.kind.is_proposal() {
            let earlier = std::mem::replace(&mut self.offer, KeptAct::new(act));
            self.earlier_offers
                .extend(earlier.filter(|_| !testimony.is_signed(act_place(sequence))));
        }
    }

    /// What a signature leaves uncovered is its author's to state.
    fn take_own_copy(&mut self, step: &Step<'_>, act: &Act) {
        let ruling = &step.entry.ruling;
        if !step.is_owned_by(step.author)
            || !has(&ruling.findings, "ENVELOPE_DIFFERS")
            || has(&ruling.findings, SIGNATURE_UNCHECKED)
        {
            return;
        }
        self.remember_record(step);
        let sequence = act.header().sequence_number;
        for kept in [&mut self.offer, &mut self.acceptance] {
            if kept.as_ref().is_some_and(|kept| kept.sequence == sequence) {
                *kept = KeptAct::new(act);
                self.derived_hash.forget();
            }
        }
    }

    pub(crate) fn take_lateness(&mut self, step: &Step<'_>) {
        self.late |= has(&step.entry.ruling.findings, LATE_ACCEPTANCE);
    }

    /// Keeps the first `length` acts, and sets aside the assertions among the rest.
    pub(crate) fn rewind(&mut self, length: usize, testimony: &mut Testimony) {
        for sequence in length + 1..=self.moves.len() {
            testimony.set_aside(act_place(sequence as u64));
        }
        self.moves.truncate(length);
        self.derived_hash.forget();
        let dropped = |kept: &mut Part<KeptAct>| kept.sequence > length as u64;
        while self.offer.take_if(dropped).is_some() {
            self.offer = self.earlier_offers.last().cloned();
            self.earlier_offers
                .truncate(self.earlier_offers.len().saturating_sub(1));
        }
        self.paused.take_if(|sequence| *sequence > length as u64);
        if self.acceptance.take_if(dropped).is_some() {
            self.late &= self.custody.is_some();
        }
    }
}

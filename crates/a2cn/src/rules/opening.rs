//! The opening of a session: init, then ack or reject (A2CN section 6).
//!
//! None of the three carries a signature, so each is an assertion until its author deposits it.

use counterfoil_governance::{SecurityProfile, review_opening};
use counterfoil_session::{Consequence, Session, Side, Step, Supersede, World, invalid, refuse};
use counterfoil_statement::{Effect, Finding, Protocol, SessionKey, SessionRef};
use serde_json::json;

use crate::{
    difference,
    message::opening::{Ack, Opener, Opening, Reject},
    negotiation::{INIT, Negotiation},
    refusal::{check_party, check_session, too_early, wrong_state},
    rules::judge::{Judge, Outcome},
    signing::WIRE_VERSIONS,
    state::State,
    terms::check_basis,
};

impl Opener {
    pub(crate) fn author(&self, session: &Session) -> Result<Side, Finding> {
        let (author, named) = match self {
            Self::Init(init) => (Side::Initiator, &init.initiator),
            Self::Ack(ack) => {
                check_session(session, &ack.session_id)?;
                (Side::Responder, &ack.responder)
            }
            Self::Reject(_) => return Ok(Side::Responder),
        };
        check_party(session, author, &named.did)?;
        Ok(author)
    }
}

impl Judge<'_> {
    pub(crate) fn of_opening(&mut self, opener: &Opener) -> Outcome {
        let (deal, side) = (self.deal, self.ctx.claim.author);
        let request = deal.init.as_deref().filter(|_| side == Side::Responder);
        if let Opener::Ack(Ack { in_reply_to, .. }) | Opener::Reject(Reject { in_reply_to, .. }) =
            opener
        {
            let Some(init) = request else {
                return too_early(
                    INIT,
                    "The session_init must be deposited first, in this same session.",
                );
            };
            if matches!(in_reply_to, Some(id) if *id != init.message_id) {
                self.note(
                    "REPLY_MISMATCH",
                    "It answers another message_id than that of the session_init.",
                );
            }
        }
        let Some(opening) = opener.opening() else {
            return self.of_reject();
        };
        self.check_form(&opening)?;
        let asked = request.map(|init| SecurityProfile::at(&init.version));
        let profile = SecurityProfile::at(&opening.version);
        review_opening(self.ctx, "a2cn", &profile, asked.as_ref()).report(self.findings);
        if !WIRE_VERSIONS.contains(&&*opening.version) {
            return refuse(
                "PROTOCOL_VERSION_MISMATCH",
                "The ledger reads A2CN at wire versions 0.3 and 0.2 only.",
            );
        }
        let (init, ack) = match side {
            Side::Initiator => (Some(&opening), deal.ack.as_deref()),
            Side::Responder => (request, Some(&opening)),
        };
        if let (Some(init), Some(ack)) = (init, ack) {
            self.check_agreement(init, ack)?;
        }
        self.note_mandate(side, &opening, ack);
        if let Some(init) = request {
            self.note_expired_mandate(Side::Initiator, &init.mandate, opening.created_ms());
        }
        Ok(match deal.opening(side) {
            Some(asserted) => self.of_replacement(side, asserted, opening),
            None if side == Side::Initiator => State::Pending,
            None => State::Active,
        })
    }

    fn of_reject(&self) -> Outcome {
        let acted = self
            .deal
            .standing(self.testimony())
            .any(|(act, signed)| signed && act.by == Side::Responder);
        if acted || self.deal.custody.is_some() {
            return wrong_state(
                "The responder has signed an act in this session, so it did not reject it.",
            );
        }
        Ok(State::Error)
    }

    fn check_form(&mut self, opening: &Opening) -> Result<(), Finding> {
        let params = &opening.params;
        let is_ack = self.ctx.claim.author == Side::Responder;
        if params.currency.is_empty() {
            return invalid("The session's currency is empty.");
        }
        check_basis(params.basis)?;
        if is_ack && opening.created_ms().is_none() {
            return invalid("The session_created_at is not an RFC 3339 time.");
        }
        let (session, round) = (params.session_timeout_seconds, params.round_timeout_seconds);
        let impasse = params.impasse_threshold.unwrap_or(1);
        for (name, value, least, most) in [
            ("max_rounds", params.max_rounds, 1, 50),
            ("session_timeout_seconds", session, 60, 86_400),
            ("round_timeout_seconds", round, 30, 3_600),
            ("impasse_threshold", impasse, 1, 10),
        ] {
            if !(least..=most).contains(&value) {
                self.note(
                    "PARAM_OUT_OF_RANGE",
                    format!("A2CN wants {name} between {least} and {most}."),
                );
            }
        }
        Ok(())
    }

    /// An ack may lower `max_rounds` and drop `basis`, and change nothing else.
    fn check_agreement(&mut self, init: &Opening, ack: &Opening) -> Result<(), Finding> {
        let (asked, given) = (&init.params, &ack.params);
        let changes = [
            ("deal_type", given.deal_type != asked.deal_type),
            ("currency", given.currency != asked.currency),
            ("basis", given.basis.is_some() && given.basis != asked.basis),
            ("max_rounds", given.max_rounds > asked.max_rounds),
            (
                "session_timeout_seconds",
                init.session_ms() != ack.session_ms(),
            ),
            ("round_timeout_seconds", init.round_ms() != ack.round_ms()),
        ];
        let changed = changes.iter().filter(|(_, changed)| *changed);
        let changed = Vec::from_iter(changed.map(|(name, _)| *name)).join(", ");
        let mut breaches = Vec::new();
        if init.version != ack.version {
            breaches.push(Finding::new(
                "PROTOCOL_VERSION_MISMATCH",
                "The ack states another wire version than the init.",
            ));
        }
        if !changed.is_empty() {
            let detail = format!("The ack changes what the init fixed: {changed}.");
            breaches.push(Finding::new("SESSION_PARAM_CHANGED", detail));
        }
        // A party's own word always replaces what was asserted of it, and no assertion refuses it.
        let stands =
            self.ctx.replaces.is_some() || (self.is_signed() && !self.testimony().is_signed(INIT));
        if !stands && !breaches.is_empty() {
            return Err(breaches.remove(0));
        }
        self.findings.append(&mut breaches);
        Ok(())
    }

    /// A party's own parameters lift a halt that only the asserted ones gave, and bring no new one.
    fn of_replacement(&mut self, side: Side, asserted: &Opening, own: Opening) -> State {
        let differing = difference::between(&json!(asserted), &json!(own));
        self.findings.extend(difference::finding(
            "OPENING_DIFFERS",
            "It differs from what was asserted",
            &differing,
        ));
        let mut deal = self.deal.clone();
        *[&mut deal.init, &mut deal.ack][side as usize] = Some(own.into());
        if self.reached() == State::Completed
            && let Some((total, currency)) = deal.total_value().zip(deal.currency())
            && let Some(own) = deal.opening(side)
            && let Some(breach) = own.mandate.breach(total, currency)
        {
            self.note(
                "MANDATE_INVALID",
                format!("The signed deal stands, but {breach} of the {side}."),
            );
        }
        let lifted = deal.paused.is_some() && !deal.pause_holds();
        let (ack, moves) = (deal.ack.as_ref(), &deal.moves);
        match self.reached() {
            _ if lifted && deal.acceptance.is_some() => State::Completed,
            State::AwaitingHumanApproval if lifted => State::Negotiating,
            State::RejectedFinal if !ack.is_some_and(|ack| ack.is_last_round(moves)) => {
                State::Negotiating
            }
            State::Impasse if !ack.is_some_and(|ack| ack.is_impasse(moves)) => State::Negotiating,
            state => state,
        }
    }
}

impl Negotiation {
    pub(crate) fn take_opening(&mut self, step: &Step<'_>, opener: &Opener) {
        match step.entry.ruling.effect {
            Effect::Applies => {}
            Effect::Replaces => self.remember_record(step),
            _ => return,
        }
        *[&mut self.init, &mut self.ack][step.author as usize] = opener.opening().map(Into::into);
        self.derived_hash.forget();
        if !self.pause_holds() {
            self.paused = None;
        }
    }

    /// The session that held this one's init under its `message_id`, while there was no ack.
    pub(crate) fn supersession(
        &self,
        world: &dyn World,
        by: SessionKey,
        session: &Session,
    ) -> Option<Consequence> {
        let id = &self.init.as_ref()?.message_id;
        let parties = SessionRef {
            id: id.clone(),
            ..session.parties.clone()
        };
        let key = world.find_session(Protocol::A2cn, &parties)?;
        let state = world.any_state(key);
        let (deal, first) = state.part::<Self>().zip(state.part::<Session>())?;
        (first.reached == State::Pending && deal.init.as_ref()?.message_id == *id)
            .then_some(Consequence::Supersede(Supersede { session: key, by }))
    }
}

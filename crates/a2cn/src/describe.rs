//! An A2CN negotiation and its messages, as people read them.

use counterfoil_session::{
    Actor, AgreedTerms, DealPrice, Description, Fact, Line, Money, Session, Side, Stated, brief,
};
use counterfoil_statement::{Voice, json};
use serde_json::Value;

use crate::{
    message::{
        act::{Act, Body, Offer},
        event::Message,
        invitation::Inviting,
        opening::{Opener, Opening},
        performance::{DisputeType, Performing, ResolutionOutcome},
        timeout::TimeoutType,
    },
    negotiation::{KeptAct, Negotiation, PostCommitment, RECORD, act_place, opening_place},
    state::State,
    terms::Terms,
};

fn money(minor: &Value, currency: &Value) -> Option<Money> {
    Money::from_minor(json::integer(minor)?, currency.as_str()?)
}

/// The terms with each amount as `USD 95,000.00 (9500000)`.
fn readable(mut terms: Value) -> Value {
    fn word(value: &mut Value, currency: &Value, is_top: bool) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|it| word(it, currency, false)),
            Value::Object(members) => {
                for (name, member) in members {
                    let is_amount = name.ends_with("_minor") || (is_top && name == "total_value");
                    match money(member, currency).zip(json::integer(member)) {
                        Some((money, minor)) if is_amount => {
                            *member = format!("{money} ({minor})").into()
                        }
                        _ => word(member, currency, false),
                    }
                }
            }
            _ => {}
        }
    }
    let currency = terms["currency"].clone();
    word(&mut terms, &currency, true);
    terms
}

fn role(side: Side) -> &'static str {
    ["Initiator", "Responder"][side as usize]
}

impl Negotiation {
    pub(crate) fn description(&self, session: &Session) -> Description {
        let (testimony, terms) = (&session.testimony, self.terms());
        let agreed = session.reached == State::Completed;
        // With no opening, the names and the subject are the word of whoever deposited the record.
        let held = self.custody.as_ref().and_then(|it| it.copies().next());
        let recorded = |pointer: &str| {
            let (by, record) = held.as_ref()?;
            Stated::new(
                record.pointer(pointer)?.as_str()?,
                testimony.at(RECORD)?,
                Some(*by),
            )
        };
        let opened = |text, side| Stated::new(text, testimony.at(opening_place(side))?, None);
        let name = |side| match self.opening(side) {
            Some(it) => opened(&it.party.organization_name, side),
            None => recorded(&format!("/parties/{side}/organization_name")),
        };
        let (title, reference) = match self.init.as_deref() {
            Some(Opening { params, .. }) => (
                opened(&params.subject, Side::Initiator),
                params.subject_reference.clone(),
            ),
            None => (
                recorded("/subject"),
                recorded("/subject_reference").map(|it| it.text),
            ),
        };
        let is_signed = |offer: &KeptAct| testimony.is_signed(act_place(offer.sequence));
        let label = match agreed {
            true if self.is_unproved(session) => "Said to be agreed",
            true => "Agreed",
            false if self.offer.as_deref().is_some_and(is_signed) => "Last offer",
            false => "Said to be offered",
        };
        let offeror = self.offeror().filter(|_| agreed);
        let accepted_at = recorded("/final_acceptance/timestamp").map(|it| it.text);
        let accepted_at = accepted_at.or_else(|| Some(self.acceptance.as_ref()?.timestamp.clone()));
        let payment = terms.and_then(|it| Some(format!("Net {} days", it.net_days?)));
        let approvals = Some(self.approvals.len()).filter(|count| *count > 0);
        Description {
            title,
            names: Side::BOTH.map(name),
            outcome: self.outcome(session),
            price: terms
                .and_then(Terms::price)
                .map(|price| DealPrice::new(price, label, agreed)),
            references: Fact::list([
                ("Reference", reference),
                ("Payment", payment),
                ("Offered by", offeror.map(|side| role(side).into())),
                ("Accepted by", offeror.map(|side| role(side.other()).into())),
                ("Accepted at", accepted_at.filter(|_| agreed)),
                ("Human approvals", approvals.map(|count| count.to_string())),
            ]),
            ..Description::default()
        }
    }

    fn outcome(&self, session: &Session) -> String {
        let state = State::of(session.state()).info().sentence;
        let Some(since) = self.post_commitment() else {
            return state.into();
        };
        // With no voice, a depositor may only have passed the message on.
        let owns = |side| {
            let mut said = session.testimony.iter();
            said.any(|it| it.identity == since.message && it.voice(side) == Some(Voice::Own))
        };
        let who = match (&Vec::from_iter(Side::those(owns))[..], &since.by[..]) {
            ([side], _) => format!("The {} says", role(*side)),
            ([_, _], _) => "Both parties say".into(),
            (_, []) => "A message that was only filed, and is nobody's word, says".into(),
            (_, [side]) => format!("A message that the {} deposited says", role(*side)),
            _ => "A message that both parties deposited says".into(),
        };
        let what = match since.says {
            PostCommitment::DeliveryNoticeRecorded => "delivery was made",
            PostCommitment::Closed => "the delivery was accepted",
            PostCommitment::Disputed if since.answers => "the delivery was refused",
            PostCommitment::Disputed => "the deal is in dispute",
            PostCommitment::Resolved => "a dispute over it was resolved",
        };
        format!("{state} {who} that {what}.")
    }

    /// The lead says where the two signatures are: on the acts, or only inside a deposited record.
    pub(crate) fn terms_of(&self, session: &Session, mut record: Value) -> Option<AgreedTerms> {
        let (testimony, side) = (&session.testimony, self.offeror()?);
        let (offeror, acceptor) = (role(side), role(side.other()));
        let signed = |place| testimony.at(place).filter(|said| said.is_signed());
        let act = |member: &str| {
            let sequence = json::integer(&record[member]["sequence_number"])?;
            Some(signed(act_place(sequence.try_into().ok()?))?.entry)
        };
        let acts = act("final_offer").zip(act("final_acceptance"));
        let lead = match (acts, signed(RECORD)) {
            (Some((offer, acceptance)), _) => format!(
                "These are the terms that the {offeror} signed in entry {offer}, and that the {acceptor} accepted by its signature in entry {acceptance}."
            ),
            (None, Some(held)) => format!(
                "These are the terms that the {offeror} signed, and that the {acceptor} accepted by its signature. Both signatures are inside the record in entry {}.",
                held.entry
            ),
            (None, None) => format!(
                "These terms are not proved. The {offeror} is said to have offered them and the {acceptor} to have accepted them, but one of those acts is only asserted."
            ),
        };
        Some(AgreedTerms {
            lead,
            terms: readable(record["agreed_terms"].take()),
            one_sided: Vec::new(),
            record_hash: record["record_hash"].as_str().map(brief),
        })
    }
}

pub(crate) fn line(message: &Message) -> Line {
    match message {
        Message::Opening(opener) => match &**opener {
            Opener::Init(_) => Line::new("Request to negotiate", "asked to negotiate"),
            Opener::Ack(_) => Line::new("Consent to negotiate", "agreed to negotiate"),
            Opener::Reject(it) => Line::new("Refusal to negotiate", "declined to negotiate")
                .quoting(Some(&it.error_code)),
        },
        Message::Act(act) => of_act(act).dated(Some(&act.header().timestamp)),
        Message::Timeout(it) => match it.timeout_type {
            TimeoutType::Round | TimeoutType::Session => {
                Line::new("Notice of time-out", "gave notice of a time-out")
            }
            TimeoutType::Dispute => Line::new("Time-out denied", "denied that it was late"),
        }
        .dated(Some(&it.timestamp)),
        Message::Approval(it) => match &*it.scope.decision {
            "approve" => Line::new("Approval", "presented a person's approval"),
            _ => Line::new(
                "Approval withheld",
                "presented a person's decision that is no approval",
            ),
        }
        .dated(it.issued_at.as_deref()),
        Message::Invitation(Inviting::Invitation(_), _) => {
            Line::new("Invitation", "sent an invitation to negotiate")
        }
        Message::Invitation(Inviting::Acceptance(_), _) => {
            Line::new("Invitation accepted", "accepted the invitation")
        }
        Message::Invitation(Inviting::Decline(it), _) => {
            Line::new("Invitation declined", "declined the invitation")
                .with(", for the reason: ", reason(&it.reason_code))
        }
        Message::Performance(message) => of_performance(message),
        // A record is ruled to be its acceptor's, who may never have seen this copy.
        Message::Record(_) => Line::new("Record of the deal", "lodged its own record of the deal")
            .by(Actor::Depositor),
        Message::Evidence(..) => Line::new("Own account", "lodged its own account of the session"),
    }
}

fn of_act(act: &Act) -> Line {
    let offer = |line: Line, offer: &Offer| {
        let mut line = line.priced(" of ", act.terms.price());
        if let (Some(detail), Some(days)) = (&mut line.detail, act.terms.net_days) {
            *detail += &format!(", net-{days}");
        }
        line.terms = Some(readable(act.terms.to_value()));
        line.offer_id.clone_from(&offer.protocol_act_hash);
        line
    };
    match &act.body {
        Body::Offer(it) => offer(Line::new("Offer", "made an offer"), it),
        Body::Counteroffer(it) => offer(Line::new("Counteroffer", "made a counteroffer"), it),
        Body::Acceptance(it) => Line {
            accepts: Some(it.accepted_protocol_act_hash.clone()),
            ..Line::new("Acceptance", "accepted an offer")
        },
        Body::Rejection(it) => Line::new("Rejection", "rejected an offer")
            .with(", for the reason: ", reason(&it.reason_code)),
        Body::Withdrawal(it) => Line::new("Withdrawal", "withdrew from the negotiation")
            .with(", for the reason: ", reason(&it.reason_code)),
    }
}

fn reason(code: &str) -> String {
    brief(code).to_lowercase().replace('_', " ")
}

fn of_performance(message: &Performing) -> Line {
    match message {
        Performing::Delivery(it) => Line::new("Notice of delivery", "gave notice of delivery")
            .dated(Some(&it.delivery_timestamp)),
        Performing::Acknowledged(it) => match it.accepted {
            true => Line::new("Delivery accepted", "accepted the delivery"),
            false => Line::new("Delivery refused", "refused the delivery"),
        }
        .dated(Some(&it.acknowledgment_timestamp)),
        Performing::Dispute(it) => {
            let ground = match it.dispute_type {
                DisputeType::NonDelivery => "non-delivery",
                DisputeType::WrongQuantity => "wrong quantity",
                DisputeType::Quality => "quality",
                DisputeType::PaymentFailure => "payment failure",
                DisputeType::TermsViolation => "a violation of the terms",
                DisputeType::Other => "another matter",
            };
            Line::new("Notice of dispute", "gave notice of a dispute")
                .with(" over ", ground.to_owned())
                .dated(Some(&it.dispute_timestamp))
        }
        Performing::Resolved(it) => {
            let how = match it.resolution_outcome {
                ResolutionOutcome::BuyerPrevails => "for the buyer",
                ResolutionOutcome::SellerPrevails => "for the seller",
                ResolutionOutcome::MutualSettlement => "by settlement",
            };
            Line::new("Report of resolution", "reported the dispute as resolved")
                .with(" ", how.to_owned())
                .dated(Some(&it.resolution_timestamp))
        }
    }
}

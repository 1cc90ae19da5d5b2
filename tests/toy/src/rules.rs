//! The order of a loan's messages, and how people read them.

use counterfoil_session::{
    AgreedTerms, Claim, DealPrice, Description, Envelope, Fact, Line, Meaning, Messages, NoNote,
    Place, Profile, RuleContext, Rules, Session, Signatory, SignedDeal, Stated, Step, Summary,
    Testimony, brief, time::parse_ms,
};
use counterfoil_statement::{Digest, Finding, Protocol, Statement};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    message::{BORROWER, LENDER, Message, Offer},
    state::State,
};

/// The state keeps the offer, and is written again at each entry.
const OFFER_BYTES: usize = 4_096;

/// What the ledger keeps of a loan, beside the [`Session`] that every protocol has.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Loan {
    /// With its hash.
    offer: Option<(Offer, Digest)>,
    is_taken: bool,
    loss: Option<String>,
}

impl Loan {
    fn agreed(&self) -> Option<&(Offer, Digest)> {
        self.offer.as_ref().filter(|_| self.is_taken)
    }
}

impl Rules for Loan {
    type Message = Message;
    type State = State;
    type Note = NoNote;

    const PROFILE: &'static Profile = &Profile {
        roles: ["Lender", "Borrower"],
        moves: &["loan_offer", "take"],
        ..Profile::new(Protocol::named("toy"), State::ALL, "Toy", "Toy loan")
    };

    fn claim(
        &self,
        message: &Message,
        envelope: Envelope<'_>,
        session: &Session,
    ) -> Result<Claim, Finding> {
        // A second message for one place contests the first, so a loan has one ending.
        let (author, step) = match message {
            Message::Offer(_) => (LENDER, 0),
            Message::Take(_) => (BORROWER, 1),
            Message::Release(_) => (LENDER, 2),
            Message::Lose(_) => (BORROWER, 2),
        };
        if session.party(author) != Some(envelope.signer) {
            let detail = format!("Only the {author} may deposit a {}.", message.kind());
            return Err(Finding::new("NOT_AUTHOR", detail));
        }
        Ok(Claim {
            author,
            place: Some(Place(step, 0)),
            identity: envelope.digest,
        })
    }

    fn decide(
        &self,
        ctx: &RuleContext<'_>,
        message: &Message,
        _: &mut Vec<Finding>,
    ) -> Result<State, Finding> {
        // An export without terms shows findings, so a finding quotes no term.
        let refuse = |code, detail: &str| Err(Finding::new(code, detail));
        match (State::of(ctx.session.reached), message) {
            (State::Unopened, Message::Offer(offer)) => {
                if ctx.envelope.bytes > OFFER_BYTES {
                    refuse("INVALID_REQUEST", "The offer is too long.")
                } else if offer.price().is_none() {
                    refuse("INVALID_REQUEST", "The currency is not in ISO 4217.")
                } else if parse_ms(&offer.due).is_none() {
                    refuse("INVALID_REQUEST", "The due time is not in RFC 3339.")
                } else {
                    Ok(State::OnOffer)
                }
            }
            (State::OnOffer, Message::Take(take)) => match &self.offer {
                Some((_, hash)) if *hash == take.offer => Ok(State::Lent),
                _ => refuse("OTHER_OFFER", "It takes another offer than the lender's."),
            },
            (State::Lent, Message::Release(_)) => Ok(State::Returned),
            (State::Lent, Message::Lose(_)) => Ok(State::Mislaid),
            // A message that comes before the one that it follows waits for it.
            _ => refuse("SESSION_WRONG_STATE", "The loan is not at that step.").map_err(|it| {
                it.awaiting(
                    (ctx.claim.place)
                        .and_then(|Place(step, _)| Some(Place(step.checked_sub(1)?, 0))),
                )
            }),
        }
    }

    fn evolve(&mut self, step: &Step<'_>, message: &Message, _: &mut Testimony) {
        match message {
            Message::Offer(offer) => self.offer = Some((offer.clone(), step.envelope.digest)),
            Message::Take(_) => self.is_taken = true,
            Message::Release(_) => {}
            Message::Lose(lose) => self.loss = Some(brief(&lose.reason)),
        }
    }

    fn deadline_ms(&self, session: &Session) -> Option<i64> {
        let (offer, _) = self.offer.as_ref()?;
        parse_ms(&offer.due).filter(|_| !State::of(session.reached).info().is_final)
    }

    fn signed_deal(&self, _: &Session) -> Option<SignedDeal> {
        self.agreed().map(|(offer, hash)| SignedDeal {
            identity: *hash,
            provider: Some(LENDER),
            capability: Some("lending".into()),
            price: offer.price(),
            arbiter: None,
            ledger: None,
            overtaken: None,
        })
    }

    fn meaning(&self, _: &Session, message: &Message) -> Option<(Option<Signatory>, Meaning)> {
        matches!(message, Message::Release(_))
            .then_some((Some((LENDER, self.agreed()?.1)), Meaning::Commit))
    }

    fn record(&self, _: &Session) -> Option<Value> {
        let (offer, hash) = self.agreed()?;
        Some(json!({"record_type": "toy_loan_note", "terms": offer, "offer": hash}))
    }

    fn summary(&self, _: &Session) -> Summary {
        Summary {
            details: json!({"offer": self.offer.as_ref().map(|(_, hash)| hash)}),
            ..Summary::default()
        }
    }

    fn describe(&self, session: &Session) -> Description {
        let offer = self.offer.as_ref().map(|(offer, _)| offer);
        let label = if self.is_taken { "Fee" } else { "Fee asked" };
        let price = offer.and_then(Offer::price);
        Description {
            title: offer
                .and_then(|it| Stated::new(&it.item, session.testimony.at(Place(0, 0))?, None)),
            outcome: State::of(session.state()).info().sentence.into(),
            price: price.map(|it| DealPrice::new(it, label, self.is_taken)),
            references: Fact::list([
                ("Due back", offer.map(|it| it.due.clone())),
                ("Cause of loss", self.loss.clone()),
            ]),
            ..Description::default()
        }
    }

    fn describe_record(&self, _: &Session, _: Value) -> Option<AgreedTerms> {
        let (offer, _) = self.agreed()?;
        Some(AgreedTerms {
            lead: "The Lender offered these terms, and the Borrower took them.".into(),
            terms: offer.terms(),
            ..AgreedTerms::default()
        })
    }

    fn describe_message(message: &Message, _: &Statement) -> Line {
        match message {
            Message::Offer(offer) => Line::new("Loan offer", "offered a loan")
                .priced(" for ", offer.price())
                .proposing(offer.terms()),
            Message::Take(_) => Line::new("Borrowing", "took the loan"),
            Message::Release(_) => Line::new("Return", "took the item back"),
            Message::Lose(lose) => {
                Line::new("Loss", "lost the item").with(": ", brief(&lose.reason))
            }
        }
    }
}

//! Whose each artefact is, and what is found when it comes.

use counterfoil_governance::{SecurityProfile, review_opening};
use counterfoil_session::{
    AgreedTerms, Audited, Claim, Confidential, Description, Envelope, Keyring, Line, Linked,
    NoNote, Place, Profile, RuleContext, Rules, Session, Side, SignatureChecks, SignatureFailure,
    SignedBy, SignedDeal, Step, Summary, Testimony, refuse,
};
use counterfoil_statement::{Digest, Effect, Entry, Finding, Protocol, Statement};
use serde_json::Value;

use crate::{
    artefact::{Artefact, Body},
    constraint::Kind,
    describe,
    faults::faults,
    files,
    findings::{LINKED, MAYBE_REUSED, is_breach, is_pending},
    offline,
    purchase::{CHECKOUT, MANDATE, Purchase, RECEIPT, SIGNED_MANDATE, mandate_place},
    state::State,
    uses::{SESSIONS, Use, overuse},
};

pub const PROTOCOL: Protocol = Protocol::named("ap2");

const VERSION: &str = "0.2";

const AGENT: Side = Side::Initiator;
const MERCHANT: Side = Side::Responder;

fn another_purchase<T>(what: &str) -> Result<T, Finding> {
    refuse(
        "ANOTHER_PURCHASE",
        format!("This session has another {what}. Deposit each try under an id of its own."),
    )
}

/// The kinds of mandate whose other uses must be looked at, now that `artefact` has come.
fn to_count(before: &Purchase, artefact: &Artefact) -> Vec<Kind> {
    let is_unsettled = before
        .findings
        .iter()
        .any(|it| is_pending(it) || it.code == MAYBE_REUSED);
    let is_due = |kind: &Kind| {
        is_unsettled || matches!(&artefact.body, Body::Mandate(it, ..) if it.kind == *kind)
    };
    Kind::BOTH.into_iter().filter(is_due).collect()
}

/// Each other session's word on its use of an open mandate.
fn other_uses<'a>(
    ctx: &'a RuleContext<'_>,
    kind: Kind,
    open: Digest,
) -> Box<dyn Iterator<Item = Option<Use>> + 'a> {
    let linked = ctx.world.linked(open, SESSIONS + 1).into_iter();
    Box::new(linked.map(move |key| {
        let state = ctx.world.any_state(key);
        let session = state
            .part::<Session>()
            .filter(|it| it.parties != ctx.session.parties)?;
        state
            .part::<Purchase>()?
            .use_of(kind, open, session.party(MERCHANT)?)
    }))
}

impl Rules for Purchase {
    type Message = Artefact;
    type State = State;
    type Note = NoNote;

    const PROFILE: &'static Profile = &Profile {
        roles: ["Agent", "Merchant"],
        takes_assertions: true,
        if_unheard: Some(
            "An AP2 signature does not name the other party's key, so only the depositor says who the counterparty was.",
        ),
        moves: &["checkout", "checkout_mandate"],
        audited: &[
            ("checkout_mandate", Audited::Approval, "issuer"),
            ("payment_mandate", Audited::Approval, "issuer"),
        ],
        is_breach,
        // A message that cannot be read may be one too.
        confidential: Some(Confidential {
            owner: AGENT,
            kinds: &["payment_mandate", "unknown"],
            dependants: &["payment_mandate", "payment_receipt"],
            noun: "the payment mandate",
        }),
        linked: Some(Linked {
            codes: &LINKED,
            on_trust: "What was found, or not found, of other purchases under the same open mandates",
        }),
        check_record: offline::check_record,
        sorter: Some(files::SORTER),
        ..Profile::new(PROTOCOL, State::ALL, "AP2", "AP2 purchase")
    };

    fn malformed_under(_: &Artefact, rules: u32) -> Option<Finding> {
        (rules < 2)
            .then(|| Finding::new("WRONG_MESSAGE_TYPE", "Version 1 of the rules has no AP2."))
    }

    fn admit(artefact: &Artefact, _: &Value, keys: &mut Keyring<'_>) -> SignatureChecks {
        let Some((agent, merchant)) = keys.party(AGENT).zip(keys.party(MERCHANT)) else {
            return SignatureChecks::default();
        };
        let mut signers =
            match artefact.verify::<SignatureFailure>(merchant, |did| Ok(keys.keys(did)?)) {
                Ok(signers) => signers,
                Err(failure) => {
                    return SignatureChecks {
                        author: Some(Err(failure)),
                        others: Vec::new(),
                    };
                }
            };
        let author = match &artefact.body {
            Body::Checkout | Body::Receipt(_, _, None) => signers.pop(),
            Body::Receipt(..) => None,
            Body::Mandate(..) => {
                let mut own = keys.keys(agent).unwrap_or_default().into_iter();
                let closing = own.find(|(_, key)| signers.last().is_some_and(|it| it.key == *key));
                closing.and_then(|(kid, _)| {
                    Some(SignedBy {
                        kid,
                        ..signers.pop()?
                    })
                })
            }
        };
        SignatureChecks {
            author: author.map(Ok),
            others: signers.into_iter().map(Ok).collect(),
        }
    }

    fn is_compact(_: &Artefact) -> bool {
        true
    }

    fn claim(
        &self,
        artefact: &Artefact,
        envelope: Envelope<'_>,
        session: &Session,
    ) -> Result<Claim, Finding> {
        let (author, place, identity) = match (&artefact.body, &artefact.checkout) {
            // An honest party tries again with a new cart or another card, and that is no equivocation.
            (Body::Checkout, brought) => {
                let jwt = brought.as_ref().map_or("", |(_, it)| &it.jwt);
                if self.checkout.as_ref().is_some_and(|it| it.jwt != jwt) {
                    return another_purchase("checkout");
                }
                (MERCHANT, Some(CHECKOUT), Digest::of_bytes(jwt.as_bytes()))
            }
            (Body::Mandate(mandate, ..), _) => {
                let (kind, place) = (mandate.kind, mandate_place(mandate.kind));
                let is_other = self
                    .mandate(kind)
                    .is_some_and(|it| it.closed != mandate.closed);
                if is_other && session.testimony.is_signed(place) {
                    return another_purchase(&format!("{} mandate", kind.name()));
                }
                (AGENT, Some(place), mandate.identity)
            }
            (Body::Receipt(receipt, _, None), _) => {
                let answered = self
                    .mandate(Kind::Checkout)
                    .filter(|_| self.is_answered_by(receipt));
                (
                    MERCHANT,
                    answered.map(|it| Place::of(RECEIPT, it.closed)),
                    receipt.identity,
                )
            }
            // The processor is no party, so each depositor speaks for the one that it names.
            (Body::Receipt(..), _) => (
                Side::of(&session.parties, envelope.signer).unwrap_or(AGENT),
                None,
                envelope.digest,
            ),
        };
        Ok(Claim {
            author,
            place,
            identity,
        })
    }

    fn decide(
        &self,
        ctx: &RuleContext<'_>,
        artefact: &Artefact,
        findings: &mut Vec<Finding>,
    ) -> Result<State, Finding> {
        self.check_links(artefact, ctx.depositor)?;
        if self.checkout.is_none() {
            review_opening(ctx, PROTOCOL.as_str(), &SecurityProfile::at(VERSION), None)
                .report(findings);
        }
        let mut next = self.clone();
        next.take(artefact, ctx.depositor);
        // What was found of an assertion goes with it, so all is found anew.
        let blank = Self::default();
        let before = if ctx.replaces.is_some() { &blank } else { self };
        if let Some(merchant) = ctx.session.party(MERCHANT) {
            let known = faults(before, merchant);
            findings.extend(
                faults(&next, merchant)
                    .into_iter()
                    .filter(|it| !known.contains(it)),
            );
            let found = overuse(
                &next,
                &to_count(before, artefact),
                merchant,
                &|kind, open| other_uses(ctx, kind, open),
            );
            let is_new = |it: &Finding| {
                !before
                    .findings
                    .iter()
                    .any(|old| old.code == it.code && old.alert >= it.alert)
            };
            findings.extend(found.into_iter().filter(is_new));
        }
        Ok(next.state())
    }

    fn has(&self, session: &Session, awaited: Place) -> bool {
        let kind = Kind::BOTH[usize::from(awaited.1 != 0)];
        match awaited.0 {
            MANDATE => {
                self.held(kind).is_some() || kind == Kind::Payment && self.is_payment_withheld
            }
            SIGNED_MANDATE => session.testimony.is_signed(mandate_place(kind)),
            _ => self.checkout.is_some(),
        }
    }

    fn evolve(&mut self, step: &Step<'_>, artefact: &Artefact, _: &mut Testimony) {
        let ruling = &step.entry.ruling;
        match ruling.effect {
            Effect::Corroborates => self.take_copy(artefact, step.depositor),
            effect => {
                self.findings.retain(|_| effect != Effect::Replaces);
                self.take(artefact, step.depositor);
            }
        }
        self.note(&ruling.findings);
    }

    fn on_refusal(&mut self, step: &Step<'_>, artefact: &Artefact) {
        let ruling = &step.entry.ruling;
        match &artefact.body {
            Body::Mandate(it, ..) if !ruling.waiting => self.was_refused[it.kind as usize] = true,
            Body::Receipt(it, _, None) if ruling.effect == Effect::Contests => {
                self.has_rival_success |= it.is_success
            }
            _ => {}
        }
    }

    fn links(&self) -> Vec<Digest> {
        let open = self
            .mandates
            .iter()
            .flatten()
            .flat_map(|it| &it.mandate.open);
        open.map(|it| it.id).collect()
    }

    fn without_confidential(&self, session: &Session) -> Option<Self> {
        let said = session.testimony.at(mandate_place(Kind::Payment));
        said.filter(|it| !it.deposited_by(MERCHANT))?;
        let mut lesser = self.clone();
        (
            lesser.mandates[Kind::Payment as usize],
            lesser.is_payment_withheld,
        ) = (None, true);
        Some(lesser)
    }

    fn evolve_withheld(&mut self, entry: &Entry) {
        let ruling = &entry.ruling;
        if ruling.effect == Effect::Replaces {
            self.findings.clear();
            self.payments.clear();
            self.mandates[Kind::Payment as usize] = None;
        }
        if ruling.has_effect() {
            self.is_payment_withheld = true;
            self.note(&ruling.findings);
        }
        self.was_refused[Kind::Payment as usize] |=
            !ruling.accepted() && !ruling.waiting && ruling.kind == "payment_mandate";
    }

    fn signed_deal(&self, session: &Session) -> Option<SignedDeal> {
        let is_signed = self.state() == State::Completed && !self.is_provisional(session);
        Some(SignedDeal {
            identity: self.mandate(Kind::Checkout).filter(|_| is_signed)?.closed,
            provider: Some(MERCHANT),
            capability: None,
            price: self.checkout.as_ref().and_then(|it| describe::price(it)),
            arbiter: None,
            ledger: None,
            overtaken: None,
        })
    }

    fn record(&self, session: &Session) -> Option<Value> {
        offline::record(self, &session.parties)
    }

    fn is_provisional(&self, session: &Session) -> bool {
        let said = session.testimony.at(mandate_place(Kind::Checkout));
        said.is_some_and(|it| !it.is_signed())
    }

    fn summary(&self, _: &Session) -> Summary {
        describe::summary(self)
    }

    fn describe(&self, session: &Session) -> Description {
        describe::deal(self, &session.parties.initiator)
    }

    fn describe_record(&self, _: &Session, _: Value) -> Option<AgreedTerms> {
        Some(describe::agreed(self))
    }

    fn describe_message(artefact: &Artefact, _: &Statement) -> Line {
        describe::line(artefact)
    }
}

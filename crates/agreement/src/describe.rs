//! An agreement and its acts, as people read them.

use counterfoil_session::{
    AgreedTerms, DealPrice, Description, Fact, Line, Price, Session, Side, Stated, Summary, brief,
    time::format_ms,
};
use serde_json::json;

use crate::{
    act::Act,
    agreement::{Agreement, Proposal},
    payload::Payload,
    state::State,
};

fn role(proposal: &Proposal, side: Side) -> &'static str {
    if side == proposal.buyer {
        "Buyer"
    } else {
        "Seller"
    }
}

/// The hashes that a party needs for its next act.
pub(crate) fn summary(agreement: &Agreement, session: &Session) -> Summary {
    /// A page of sessions must stay small.
    const LISTED: usize = 8;
    let shown = |it: &Proposal| json!({"hash": it.hash, "by": it.by});
    Summary {
        details: json!({
            "buyer": agreement.current().and_then(|it| session.party(it.buyer)),
            "agreed": agreement.agreed().next().map(|it| it.hash),
            "open": Vec::from_iter(agreement.open().rev().take(LISTED).map(shown)),
        }),
        ..Summary::default()
    }
}

fn outcome(agreement: &Agreement, session: &Session, proposal: &Proposal) -> String {
    let mut outcome: String = match (session.lapsed, agreement.state()) {
        (true, State::Proposed) => "The proposal expired with no answer deposited.",
        (true, _) => {
            "Both parties signed, and no delivery was deposited by the time that it was due."
        }
        (false, state) => state.info().sentence,
    }
    .into();
    if session.testimony.contested() {
        outcome += " That is contested: both an acceptance and an end of one proposal were signed, and the one that arrived first stands.";
    }
    if agreement.has_rival {
        outcome += " Both have also signed other terms in this session, whose acceptance arrived later and was refused.";
    }
    let Some(in_force) = &agreement.in_force else {
        return outcome;
    };
    if agreement
        .proposals
        .iter()
        .any(|it| it.answer.is_none() && it.parent == Some(in_force.position))
    {
        outcome += " An amendment has been proposed, and not yet answered.";
    }
    if in_force.came_late {
        let accepter = role(proposal, proposal.by.other());
        outcome += &format!(
            " That the {accepter} accepted before the proposal expired rests on its own date."
        );
    }
    outcome
}

pub(crate) fn deal(agreement: &Agreement, session: &Session) -> Description {
    let Some(proposal) = agreement.current() else {
        return Description {
            outcome: State::Unopened.info().sentence.into(),
            ..Description::default()
        };
    };
    let label = match agreement.agreed().take(2).count() {
        0 => "Last proposal",
        1 => "Agreed",
        _ => "Agreed, as amended",
    };
    let terms = &proposal.terms;
    let price = |it| DealPrice::new(Price::fixed(it), label, proposal.is_accepted());
    Description {
        // Its proposer signed it, whoever deposited it.
        title: terms.title.clone().map(|text| Stated {
            text,
            by: proposal.by,
            filed: false,
        }),
        outcome: outcome(agreement, session, proposal),
        price: terms.amount.clone().map(price),
        references: Fact::list([
            ("Reference", terms.reference.clone()),
            ("Document's SHA-256", terms.file.clone()),
            ("Due", terms.due_ms.map(format_ms)),
            (
                "Expires",
                terms
                    .expires_ms
                    .filter(|_| !proposal.is_accepted())
                    .map(format_ms),
            ),
            (
                "Named arbiter",
                terms.arbiter.as_ref().map(ToString::to_string),
            ),
        ]),
        ..Description::default()
    }
}

pub(crate) fn agreed(agreement: &Agreement) -> Option<AgreedTerms> {
    let proposal = agreement.agreed().next()?;
    let [by, other] = [proposal.by, proposal.by.other()].map(|side| role(proposal, side));
    let mut lead = format!("The {by} proposed these terms, and the {other} accepted them.");
    if agreement.agreed().nth(1).is_some() {
        lead += " They replace terms that were agreed before.";
    }
    if proposal.terms.file.is_some() {
        lead += " The document is the file whose SHA-256 is given, which the ledger has not seen.";
    }
    Some(AgreedTerms {
        lead,
        terms: Act::read(&proposal.jws).ok()?.terms(),
        ..AgreedTerms::default()
    })
}

pub(crate) fn line(act: &Act) -> Line {
    let accepts = act
        .payload
        .follows()
        .filter(|_| matches!(act.payload, Payload::Accept(_)));
    let line = match &act.payload {
        Payload::Propose(it) => {
            let line = match it.replaces {
                Some(_) => Line::new("New proposal", "proposed other terms"),
                None => Line::new("Proposal", "made a proposal"),
            };
            let price = it
                .amount
                .as_ref()
                .and_then(|it| it.money())
                .map(Price::fixed);
            let line = line.priced(" for ", price).proposing(act.terms());
            Line {
                offer_id: Some(act.hash.to_string()),
                ..line.quoting(it.title.as_deref())
            }
        }
        Payload::Accept(_) => Line::new("Acceptance", "accepted a proposal"),
        Payload::Decline(_) => Line::new("Refusal", "declined a proposal"),
        Payload::Withdraw(_) => Line::new("Withdrawal", "withdrew its proposal"),
        Payload::Deliver(it) => {
            let file = it
                .sha256
                .as_deref()
                .map(|it| format!("the file whose SHA-256 is {}", brief(it)));
            Line::new("Delivery", "said that it had delivered").with(" ", file)
        }
        Payload::Confirm(_) => Line::new("Confirmation", "confirmed that the deal was performed"),
    };
    Line {
        accepts: accepts.map(|it| it.to_string()),
        decoded: Some(act.claims()),
        ..line.dated(Some(&format_ms(act.time_ms)))
    }
}

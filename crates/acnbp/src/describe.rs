//! An ACNBP binding and its messages, as people read them.

use counterfoil_session::{
    AgreedTerms, Audited, DealPrice, Description, Fact, Line, Money, OneSided, Price, Profile,
    Session, Stated, brief,
};
use counterfoil_statement::Protocol;
use serde_json::{Value, json};

use crate::{
    exact::Exact,
    message::{AbortReason, Compensation, Message, OfferStatus, ReportStatus, Role},
    negotiation::Negotiation,
    state::State,
    terms::{Amount, Costs, PricingModel},
};

pub(crate) const PROFILE: Profile = Profile {
    needs_responder: false,
    roles: ["Requester", "Provider"],
    takes_assertions: true,
    moves: &["skill_set_request", "skill_set_offer"],
    audited: &[("abort", Audited::MayComplain, "")],
    ..Profile::new(
        Protocol::Acnbp,
        State::ALL,
        "ACNBP",
        "ACNBP capability binding",
    )
};

/// More would not fit in a line. The terms have them all.
const TIERS: usize = 4;

fn role(role: Role) -> &'static str {
    PROFILE.roles[role.side() as usize]
}

fn money(stated: &Amount) -> Money {
    Money::new(stated.amount, &stated.currency)
}

/// `a month` or `per word`, from a `unitDescription`, and whether that is a length of time.
fn per(unit: &str) -> (String, bool) {
    let unit = unit.trim().trim_start_matches("per ");
    let period = match &*unit.to_ascii_lowercase() {
        "hour" | "hourly" => "an hour",
        "day" | "daily" => "a day",
        "week" | "weekly" => "a week",
        "month" | "monthly" => "a month",
        "quarter" | "quarterly" => "a quarter",
        "year" | "yearly" | "annual" => "a year",
        "" => return ("a unit".into(), false),
        _ => return (format!("per {}", brief(unit)), false),
    };
    (period.into(), true)
}

/// Every figure that the costs state, whatever their model, since each was signed.
fn price(costs: &Exact<Costs>) -> Price {
    let (stated, model) = (costs.json.to_value(), costs.pricing_model);
    let amount = |amount: f64| Money::new(amount, &costs.currency);
    let (per, is_period) = per(stated["unitDescription"].as_str().unwrap_or_default());
    let rate = |each: f64| Price::rate(amount(each), per.clone());
    // A subscription has no member for its period, so only the unit can give it.
    let fixed = |sum: f64| match model {
        PricingModel::Subscription if is_period && costs.per_unit_cost.is_none() => rate(sum),
        PricingModel::Subscription => {
            Price::rate(amount(sum), "each period of a subscription".into())
        }
        PricingModel::Fixed
        | PricingModel::PerUnit
        | PricingModel::Tiered
        | PricingModel::Custom => Price::fixed(amount(sum)),
    };
    let tier = |tier: &Value| {
        let figures = [
            tier["fixedPrice"].as_f64().map(|sum| fixed(sum).text),
            tier["pricePerUnit"].as_f64().map(|each| rate(each).text),
        ];
        let figures = Vec::from_iter(figures.into_iter().flatten());
        let figures = if figures.is_empty() {
            "no stated price".into()
        } else {
            figures.join(" + ")
        };
        match tier["upToQuantity"].as_f64() {
            Some(most) => format!("{figures} up to {most}"),
            None => figures,
        }
    };
    let mut parts = Vec::from_iter(costs.fixed_cost.map(fixed));
    parts.extend(costs.per_unit_cost.map(rate));
    if let Some(tiers) = stated["tiers"].as_array().filter(|tiers| !tiers.is_empty()) {
        let mut shown = Vec::from_iter(tiers.iter().take(TIERS).map(tier));
        shown.extend((tiers.len() > TIERS).then(|| format!("and {} more", tiers.len() - TIERS)));
        parts.push(Price::worded(format!("tiered: {}", shown.join("; "))));
    }
    let text = Vec::from_iter(parts.iter().map(|part| &*part.text)).join(" + ");
    let mut price = match (parts.len(), model) {
        (0, PricingModel::Custom) => Price::worded("custom pricing".into()),
        (0, _) => Price::worded("no stated amount".into()),
        (_, PricingModel::Custom) => Price::worded(format!("{text}, with custom pricing")),
        (1, _) => parts.remove(0),
        _ => Price::worded(text),
    };
    if stated["discounts"].get(0).is_some() {
        price.text += ", before discounts";
    }
    // Unless the price is one clear figure, the author's note may be all that settles it.
    let is_open = price.amount.is_none() || (model == PricingModel::Subscription && !is_period);
    if let Some(note) = stated["additionalDetails"].as_str().filter(|_| is_open) {
        price.text += &format!(" (\"{}\")", brief(note));
    }
    price
}

fn abort_reason(reason: AbortReason, compensation: Option<&Compensation>) -> String {
    let reason = match reason {
        AbortReason::Failure => "failed or undelivered work",
        AbortReason::Quality => "poor quality",
        AbortReason::Deadline => "a missed deadline",
        AbortReason::Security => "a security problem",
        AbortReason::Cancelled => "a cancellation with nobody at fault",
    };
    match compensation.and_then(|it| Some((role(it.payer), money(it.payment.as_ref()?)))) {
        Some((payer, sum)) => format!("{reason}, and proposing that the {payer} pay {sum}"),
        None => reason.into(),
    }
}

impl Negotiation {
    pub(crate) fn description(&self, session: &Session) -> Description {
        let chain = self.chain();
        let accepted = chain.map(|it| (&it.acceptance.capability, it.acceptance.head));
        let requested = self.request.latest().map(|it| (&it.capability, it.head));
        let title = accepted.or(requested).and_then(|(capability, head)| {
            Stated::new(capability, session.testimony.at(head.place)?, None)
        });
        let is_overdue = PROFILE.is_overdue(session);
        let decision = chain.and_then(|chain| self.decision_on(chain));
        let outcome = match decision.and_then(|it| Some((it, it.abort?))) {
            _ if is_overdue => "An offer was accepted and confirmed. The time for performing it passed with no word that it was done.".into(),
            Some((it, reason)) => format!(
                "The {} ended the binding unperformed, citing {}.",
                role(it.by),
                abort_reason(reason, it.compensation.as_deref())
            ),
            None => State::of(session.state()).info().sentence.into(),
        };
        let binding = self.binding();
        let id = binding.map(|it| it.confirmation.binding_id.clone());
        let amendments = binding.map_or(0, |chain| self.amendments_to(chain).count());
        let amendments = (amendments > 0).then(|| amendments.to_string());
        Description {
            title,
            outcome,
            price: self.deal_price(),
            references: Fact::list([("Binding", id), ("Amendments", amendments)]),
            ..Description::default()
        }
    }

    pub(crate) fn deal_price(&self) -> Option<DealPrice> {
        let Some(chain) = self.binding() else {
            let accepted = self.agreement().map(|(offer, _)| offer);
            let offer =
                accepted.or(self.offer.latest().filter(|it| it.status.can_be_accepted()))?;
            let label = if offer.head.signed {
                "Last offer"
            } else {
                "Said to be offered"
            };
            return Some(DealPrice::new(price(offer.costs.as_ref()?), label, false));
        };
        let mut amendments = self.amendments_to(chain).rev();
        if let Some(costs) = amendments.find_map(|it| it.terms.as_ref()?.new_costs.as_ref()) {
            return Some(DealPrice::new(price(costs), "Agreed, as amended", true));
        }
        let agreed = self.revisions.last()?.basis.offer_terms;
        let label = if agreed {
            "Agreed"
        } else {
            "Signed by the Provider alone"
        };
        let costs = chain.offer.costs.as_ref()?;
        Some(DealPrice::new(price(costs), label, agreed))
    }
}

pub(crate) fn terms_of(mut record: Value) -> AgreedTerms {
    let mut terms = record["binding"]["terms"].take();
    for name in ["capabilityId", "skills"] {
        terms[name] = record["binding"][name].take();
    }
    let one_sided = Role::BOTH.map(|role| OneSided {
        by: role.side(),
        terms: record["statedBy"][role.to_string()].take(),
    });
    AgreedTerms {
        lead: "Both parties signed these terms, which include each amendment that both accepted."
            .into(),
        terms,
        one_sided: one_sided
            .into_iter()
            .filter(|it| it.terms != json!({}))
            .collect(),
        record_hash: record["hash"].as_str().map(str::to_owned),
    }
}

pub(crate) fn line(message: &Message, stated: &Value) -> Line {
    let line = match message {
        Message::Discovery(it) => Line::new("Search", "searched for providers")
            .with(": ", format!("{} found", it.candidates.len())),
        Message::Screening(it) => Line::new("Shortlist", "drew up a shortlist")
            .with(": ", format!("{} kept", it.shortlist.len())),
        Message::Request(_) => {
            let context = &stated["negotiationContext"];
            Line::new("Request", "asked for an offer").proposing(json!({
                "costs": context["costConstraints"], "qos": context["qualityOfServiceRequirements"],
            }))
        }
        Message::Offer(it) => Line {
            offer_id: Some(it.message_id.clone()),
            ..match it.offer_status {
                OfferStatus::Success => Line::new("Offer", "made an offer"),
                OfferStatus::PartialMatch => Line::new("Partial offer", "made an offer for a part of the request"),
                OfferStatus::ClarificationNeeded => Line::new("Question", "asked for clarification before any offer"),
                OfferStatus::Failure => Line::new("No offer", "declined to make an offer"),
            }
        }
        .priced(" at ", it.offered_costs.as_ref().filter(|_| it.offer_status.can_be_accepted()).map(price))
        .proposing(json!({"costs": it.offered_costs, "qos": it.offered_quality, "clauses": it.offered_clauses})),
        Message::Establishment(_) => Line::new("Secure channel", "reported a secure channel"),
        Message::Acceptance(it) => Line {
            accepts: Some(it.in_reply_to_message_id.clone()),
            ..Line::new("Acceptance", "accepted an offer")
        },
        Message::Rejection(_) => Line::new("Rejection", "ended the negotiation").quoting(stated["reason"].as_str()),
        Message::Confirmation(_) => Line::new("Confirmation", "confirmed the binding"),
        Message::Report(it) => match it.status {
            ReportStatus::InProgress => Line::new("Work in progress", "reported the work as in progress"),
            ReportStatus::Completed => Line::new("Work completed", "reported the work as completed"),
            ReportStatus::Failed => Line::new("Work failed", "reported the work as failed"),
        }
        .with(", with ", it.charged.as_ref().map(|sum| format!("{} charged", money(sum)))),
        Message::Amendment(it) => {
            let new = &stated["newTerms"];
            let costs = it.new_terms.as_ref().and_then(|it| it.new_costs.as_ref());
            // Not `priced`: among the offers, a refused amendment would pass for the last word on the price.
            Line::new("Proposed amendment", "proposed an amendment")
                .with(" of the price to ", costs.map(|it| price(it).text))
                .proposing(json!({
                    "costs": new["newCosts"], "qos": new["newQoS"], "clauses": new["newClauses"],
                    "changed skills": stated["capabilityUpdates"],
                }))
                .quoting(stated["reason"].as_str())
        }
        Message::Acknowledgement(it) => match it.accepted {
            true => Line::new("Amendment accepted", "accepted a proposed amendment"),
            false => Line::new("Amendment refused", "refused a proposed amendment"),
        }
        .quoting(stated["reason"].as_str()),
        Message::Commit(_) => Line::new("Commit", "confirmed that the binding was performed"),
        Message::Abort(it) => Line::new("Abort", "ended the binding unperformed")
            .with(", citing ", abort_reason(it.reason, it.compensation.as_deref())),
    };
    line.dated(stated["timestamp"].as_str())
}

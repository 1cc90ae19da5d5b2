//! What a party offers or accepts, held against the mandate that it declared.

use counterfoil_session::Side;
use counterfoil_statement::Finding;

use crate::{
    message::{mandate::Mandate, opening::Opening},
    negotiation::opening_place,
    rules::judge::Judge,
    terms::Terms,
};

impl Judge<'_> {
    /// The other party went on with the session all the same, so none of these refuses.
    pub(crate) fn note_mandate(&mut self, side: Side, opening: &Opening, ack: Option<&Opening>) {
        let mandate = &opening.mandate;
        let excludes =
            |list: &[String], name: &str| !list.is_empty() && !list.iter().any(|item| item == name);
        if mandate.mandate_type == "did_vc" {
            self.note("MANDATE_UNVERIFIED", "The mandate is a credential. Its limits are applied, but its proof is not checked.");
        }
        if mandate.unreadable {
            self.note(
                "MANDATE_INVALID",
                "A limit of the mandate is not an integer or an RFC 3339 time, and is not applied.",
            );
        }
        if excludes(&mandate.authorized_deal_types, &opening.params.deal_type) {
            self.note(
                "MANDATE_INVALID",
                format!("The {side}'s mandate does not cover this type of deal."),
            );
        }
        let other = self.ctx.session.party(side.other());
        if other.is_some_and(|did| excludes(&mandate.allowed_counterparties, did.as_str())) {
            self.note(
                "MANDATE_INVALID",
                format!("The {side}'s mandate does not list this counterparty."),
            );
        }
        self.note_expired_mandate(side, mandate, ack.and_then(Opening::created_ms));
    }

    pub(crate) fn note_expired_mandate(
        &mut self,
        side: Side,
        mandate: &Mandate,
        time_ms: Option<i64>,
    ) {
        if mandate.valid_until.is_some() && time_ms > mandate.valid_until {
            self.note(
                "MANDATE_EXPIRED",
                format!("The {side}'s mandate had expired by then."),
            );
        }
    }

    /// Holds what `side` offers or accepts to its mandate. True if a human must approve it.
    pub(crate) fn check_commitment(
        &mut self,
        side: Side,
        terms: &Terms,
        time_ms: Option<i64>,
    ) -> Result<bool, Finding> {
        let Some(Opening { mandate, .. }) = self.deal.opening(side) else {
            return Ok(false);
        };
        let total = terms.total.unwrap_or_default();
        if let Some(breach) = mandate.breach(total, terms.currency.as_deref().unwrap_or_default()) {
            let firm = self.testimony().is_signed(opening_place(side));
            self.limit(
                firm,
                "MANDATE_INVALID",
                format!("The {side} may not commit to this: {breach} that it declared."),
            )?;
        }

        if mandate.max_net_days.is_some() && terms.net_days > mandate.max_net_days {
            self.note(
                "MANDATE_INVALID",
                format!("The time to pay is longer than the {side}'s mandate allows."),
            );
        }
        self.note_expired_mandate(side, mandate, time_ms);
        Ok(mandate.needs_approval(total))
    }
}

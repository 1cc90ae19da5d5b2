//! Requests, offers and establishments before the governance check, and every other
//! protocolExtension before the policy's allow-list.

use counterfoil_governance::{Policy, SecurityProfile, review_opening};
use counterfoil_session::RuleContext;
use counterfoil_statement::{Attribution, Finding, Severity};

use crate::{claim::Kind, message::Message, negotiation::Negotiation};

const WIRE: &str = "acnbp";

impl Negotiation {
    pub(crate) fn govern(
        &self,
        ctx: &RuleContext<'_>,
        message: &Message,
        findings: &mut Vec<Finding>,
    ) -> Result<(), Finding> {
        let extension = match message {
            Message::Request(it) => {
                let profile = it.governance.profile(&it.requester_protocol_extension);
                return review_opening(ctx, WIRE, &profile, None).enforce(findings);
            }
            Message::Offer(it) => {
                let profile = it.governance.profile(&it.provider_protocol_extension);
                return self.govern_answer(ctx, &profile, findings);
            }
            Message::Establishment(it) => {
                // What it leaves unsaid is as the offer had it.
                let mut profile = it.governance.profile(&it.protocol_extension);
                let offered = self.offer.at(Kind::Offer.place(&it.in_reply_to_message_id));
                if let Some(offer) = offered.filter(|_| profile.versions.is_empty()) {
                    profile.versions = offer.versions.clone();
                }
                profile.capabilities = it.governance.capabilities.clone();
                return self.govern_answer(ctx, &profile, findings);
            }
            Message::Acceptance(it) => Some(&it.confirmed_requester_protocol_extension),
            Message::Confirmation(it) => it.confirmed_provider_protocol_extension_snapshot.as_ref(),
            Message::Amendment(it) => it
                .new_terms
                .as_ref()
                .and_then(|it| it.new_protocol_extension_snapshot.as_deref()),
            _ => None,
        };
        let policy = Policy::of(ctx.world);
        let mut names = extension.into_iter().flat_map(|it| &it.names);
        if names.all(|name| policy.allows_extension(name)) {
            return Ok(());
        }
        let detail =
            "The protocolExtension has a name that the policy's list of extensions does not allow.";
        Err(Finding::new("EXTENSION_NOT_ALLOWED", detail).alerting(Severity::High))
    }

    /// An answer is held to the last signed request, so that no assertion can relax that one.
    fn govern_answer(
        &self,
        ctx: &RuleContext<'_>,
        profile: &SecurityProfile,
        findings: &mut Vec<Finding>,
    ) -> Result<(), Finding> {
        let Some(request) = self.request.iter().next() else {
            return Ok(());
        };
        let review = review_opening(ctx, WIRE, profile, Some(&request.profile));
        if request.head.signed || ctx.attribution == Attribution::Asserted {
            return review.enforce(findings);
        }
        // What is only asserted to have been asked is reported, and refuses nothing.
        let bare = SecurityProfile {
            versions: request.profile.versions.clone(),
            ..SecurityProfile::default()
        };
        review_opening(ctx, WIRE, profile, Some(&bare)).enforce(&mut Vec::new())?;
        review.report(findings);
        Ok(())
    }
}

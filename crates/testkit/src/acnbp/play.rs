//! A requester and a provider who negotiate in ACNBP.
//!
//! ```text
//! let mut deal = acnbp::play(&requester, &provider, "job-7", now_ms);
//! let messages = [deal.request(), deal.offer(), deal.accept(), deal.confirm(), deal.commit()];
//! ```
//!
//! It keeps ids and time, and enforces no rule. Clone it to let the story fork.

use counterfoil_acnbp::{AbortReason, Role};
use counterfoil_session::time;
use counterfoil_statement::{Digest, SessionRef, Signer};
use serde_json::{Value, json};

/// How long the agents take over each message, unless told to [`Play::wait`].
const STEP_MS: i64 = 1_000;

/// A message, and who deposits it where.
#[derive(Clone)]
pub struct Move {
    pub signer: Signer,
    pub session: SessionRef,
    pub message: Value,
}

impl Move {
    /// Sets the members that `members` has, and removes those that it gives as null.
    pub fn with(mut self, members: Value) -> Self {
        if let (Value::Object(message), Value::Object(members)) = (&mut self.message, members) {
            message.extend(members);
            message.retain(|_, member| !member.is_null());
        }
        self
    }

    /// The same message, deposited by `signer`.
    pub fn by(&self, signer: &Signer) -> Self {
        Self {
            signer: signer.clone(),
            ..self.clone()
        }
    }
}

#[derive(Clone)]
pub struct Play {
    /// The requester's negotiation context.
    pub context: Value,
    pub skills: Value,
    /// Further members of each offer, such as `offeredCosts`.
    pub terms: Value,
    requester: Signer,
    provider: Signer,
    session: SessionRef,
    now_ms: i64,
    sent: u32,
    /// The latest of each message that is answered by its id.
    request: Value,
    offer: Value,
    acceptance: Value,
    update: Value,
}

/// A translation for 400 EUR within four hours, whose negotiation begins at `start_ms`.
pub fn play(requester: &Signer, provider: &Signer, id: &str, start_ms: i64) -> Play {
    Play {
        context: json!({"desiredCapabilityId": "DocumentTranslation"}),
        skills: json!([{"skillId": "translate.legal.en-fr", "name": "Legal translation", "description": "Contracts, from English to French"}]),
        terms: json!({
            "offeredCosts": {"currency": "EUR", "pricingModel": "fixed", "fixedCost": 400},
            "offeredQoS": {"turnaroundTime": {"value": 4, "unit": "hours"}, "errorRate": 0.5},
        }),
        requester: requester.clone(),
        provider: provider.clone(),
        session: SessionRef {
            id: id.into(),
            initiator: requester.did().clone(),
            responder: Some(provider.did().clone()),
        },
        now_ms: start_ms,
        sent: 0,
        request: Value::Null,
        offer: Value::Null,
        acceptance: Value::Null,
        update: Value::Null,
    }
}

impl Play {
    pub fn session(&self) -> &SessionRef {
        &self.session
    }

    pub fn wait(&mut self, duration_ms: i64) {
        self.now_ms += duration_ms;
    }

    /// The time of the next message, plus `offset_ms`, as messages write it.
    pub fn time(&self, offset_ms: i64) -> String {
        time::format_ms(self.now_ms + offset_ms)
    }

    /// The requester on its own from `start_ms`, for the steps that come before any provider. Its
    /// message ids differ from this deal's.
    pub(super) fn without_provider(&self, start_ms: i64) -> Self {
        let mut alone = play(&self.requester, &self.requester, &self.session.id, start_ms);
        alone.session.responder = None;
        alone
    }

    fn uuid(&self, name: &str) -> String {
        let name = format!("{} {} {name}", self.session.id, self.provider.did());
        uuid::Uuid::new_v5(&uuid::Uuid::NAMESPACE_URL, name.as_bytes()).to_string()
    }

    pub(super) fn says(&mut self, role: Role, kind: &str, members: Value) -> Move {
        let signer = match role {
            Role::Requester => self.requester.clone(),
            Role::Provider => self.provider.clone(),
        };
        self.sent += 1;
        let message = json!({"type": kind, "messageId": self.uuid(&self.sent.to_string()), "timestamp": self.time(0)});
        self.wait(STEP_MS);
        Move {
            signer,
            session: self.session.clone(),
            message,
        }
        .with(members)
    }

    pub fn request(&mut self) -> Move {
        let members = json!({
            "requesterAgentId": self.requester.did(),
            "candidateProviderAgentAnsName": self.provider.did(),
            "targetCapabilityId": self.context["desiredCapabilityId"],
            "negotiationContext": self.context,
            "requesterProtocolExtension": {},
        });
        let request = self.says(Role::Requester, "skill_set_request", members);
        self.request = request.message.clone();
        request
    }

    pub fn offer(&mut self) -> Move {
        let members = json!({
            "inReplyToMessageId": self.request["messageId"],
            "providerAgentId": self.provider.did(),
            "offerStatus": "success",
            "offeredCapabilityId": self.context["desiredCapabilityId"],
            "offeredSkillSet": self.skills,
            "providerProtocolExtension": {},
        });
        let offer = self
            .says(Role::Provider, "skill_set_offer", members)
            .with(self.terms.clone());
        self.offer = offer.message.clone();
        offer
    }

    pub fn establish(&mut self, by: Role) -> Move {
        let members = json!({"by": by, "inReplyToMessageId": self.offer["messageId"], "forwardSecrecy": true});
        self.says(by, "session_establishment", members)
    }

    /// Accepts the latest offer, by its hash.
    pub fn accept(&mut self) -> Move {
        let members = json!({
            "inReplyToMessageId": self.offer["messageId"],
            "offerHash": Digest::of_json(&self.offer),
            "requesterAgentId": self.requester.did(),
            "acceptedCapabilityId": self.offer["offeredCapabilityId"],
            "acceptedSkillSet": self.skills,
            "confirmedNegotiationContext": self.context,
            "confirmedRequesterProtocolExtension": {},
        });
        let acceptance = self.says(Role::Requester, "skill_set_acceptance", members);
        self.acceptance = acceptance.message.clone();
        acceptance
    }

    pub fn reject(&mut self, by: Role) -> Move {
        self.says(by, "rejection", json!({"by": by}))
    }

    pub fn confirm(&mut self) -> Move {
        let members = json!({
            "inReplyToMessageId": self.acceptance["messageId"],
            "providerAgentId": self.provider.did(),
            "confirmedCapabilityId": self.acceptance["acceptedCapabilityId"],
            "confirmedSkillSet": self.skills,
            "confirmedNegotiationContextSnapshot": self.context,
            "bindingEffectiveFrom": self.time(0),
        });
        self.on_binding(Role::Provider, "binding_confirmation", members)
    }

    fn on_binding(&mut self, by: Role, kind: &str, members: Value) -> Move {
        self.says(by, kind, members)
            .with(json!({"bindingId": self.uuid("binding")}))
    }

    /// A report that the work is complete, with `measured` as its quality of service.
    pub fn report(&mut self, by: Role, measured: Value) -> Move {
        self.on_binding(
            by,
            "execution_report",
            json!({"by": by, "status": "completed", "measuredQoS": measured}),
        )
    }

    /// The provider proposes `changes`: `capabilityUpdates`, `newTerms` or both.
    pub fn update(&mut self, changes: Value) -> Move {
        let members =
            json!({"providerAgentId": self.provider.did(), "updateEffectiveFrom": self.time(0)});
        let update = self
            .on_binding(Role::Provider, "dynamic_capability_update", members)
            .with(changes);
        self.update = update.message.clone();
        update
    }

    pub fn acknowledge(&mut self, accepted: bool) -> Move {
        let members = json!({"inReplyToMessageId": self.update["messageId"], "updateHash": Digest::of_json(&self.update), "accepted": accepted});
        self.says(Role::Requester, "update_acknowledgement", members)
    }

    pub fn commit(&mut self) -> Move {
        self.on_binding(Role::Requester, "commit", json!({}))
    }

    pub fn abort(&mut self, by: Role, reason: AbortReason) -> Move {
        self.on_binding(by, "abort", json!({"by": by, "reason": reason}))
    }
}

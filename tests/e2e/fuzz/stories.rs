//! Good statements of each protocol, in an order in which the rules accept them all.

use std::sync::Arc;

use counterfoil_acnbp::{Outcome, Role};
use counterfoil_custody::FileHash;
use counterfoil_session::{Side, time};
use counterfoil_statement::{LedgerSecret, Protocol, SessionRef, Signer, Statement, Subject};
use counterfoil_testkit::{
    a2cn,
    acnbp::{self, Cast, Move},
    handshake,
};
use serde_json::{Value, json};

use super::test_ledger::TestLedger;
use crate::harness::ORIGIN;

pub const STORIES: [fn(&mut Story); 10] = [
    delivery,
    approval,
    silence,
    purchase,
    quarrel,
    refusal,
    translation,
    update,
    greeting,
    listing,
];

pub struct Story {
    pub steps: Vec<(Signer, String)>,
    /// Changes what a deal is made from, so that all its later messages still fit.
    pub twist: Box<dyn FnMut(Value) -> Value>,
    number: usize,
    operator: Signer,
    secret: Arc<LedgerSecret>,
    now_ms: i64,
}

pub fn parties() -> SessionRef {
    let [buyer, seller] = [1, 2].map(|seed| Signer::from_seed([seed; 32]));
    a2cn::play(&buyer, &seller, "deal", 0).parties()
}

pub fn record() -> Value {
    json!({"title": "Babel", "description": "Certified translation", "version": "1.2.0",
        "capabilities": [{"name": "translation", "tags": ["legal"], "attributes": {"to": ["fr"], "pages": 200},
            "cost": {"amount": 0.12, "currency": "EUR"}, "seconds": 86400, "quality": 0.99}],
        "location": [{"url": "https://babel.example/a2a", "interface": "jsonrpc"}],
        "protocols": {"a2a": ["1.0"]}, "security_level": "high", "tags": ["eu"], "metadata": {"owner": "Acme"},
        "credentials": [{"name": "iso-17100", "expires": "2128-01-01T00:00:00Z"}]})
}

impl Story {
    /// Each `number` has agents of its own.
    pub fn new(number: usize, operator: &Signer, secret: Arc<LedgerSecret>, now_ms: i64) -> Self {
        Self {
            steps: Vec::new(),
            twist: Box::new(|value| value),
            number,
            operator: operator.clone(),
            secret,
            now_ms,
        }
    }

    fn agent(&self, part: u8) -> Signer {
        let mut seed = [part; 32];
        seed[..8].copy_from_slice(&(self.number as u64).to_le_bytes());
        Signer::from_seed(seed)
    }

    fn pair(&mut self) -> [Signer; 2] {
        let pair = [1, 2].map(|part| self.agent(part));
        self.order(json!({"type": "enrol", "did": pair[0].did(), "organisation": "Acme", "role": "agent", "anchor": true}));
        pair
    }

    fn say(
        &mut self,
        signer: &Signer,
        protocol: Protocol,
        session: Option<&SessionRef>,
        message: Value,
    ) {
        let text = Statement::sign(
            signer,
            ORIGIN,
            self.now_ms / 1000,
            protocol,
            session,
            &message,
        );
        self.steps.push((signer.clone(), text));
    }

    fn order(&mut self, message: Value) {
        self.say(&self.operator.clone(), Protocol::Ledger, None, message);
    }

    fn moves(&mut self, moves: impl IntoIterator<Item = Move>) {
        for it in moves {
            self.say(&it.signer, Protocol::Acnbp, Some(&it.session), it.message);
        }
    }

    fn tomorrow(&self) -> String {
        time::format_ms(self.now_ms + time::DAY_MS)
    }

    fn negotiation(&mut self) -> (a2cn::Play, [Signer; 2]) {
        let [buyer, seller] = self.pair();
        let mut deal = a2cn::play(&buyer, &seller, "deal", self.now_ms - 60_000);
        deal.params = (self.twist)(deal.params);
        let until = self.tomorrow();
        deal.mandates[0] = (self.twist)(
            json!({"mandate_type": "declared", "max_commitment_value": 900,
            "max_commitment_currency": "USD", "authorized_deal_types": ["saas_renewal"], "valid_until": until}),
        );
        (deal, [buyer, seller])
    }

    /// Each side deposits its own messages, up to an acceptance.
    fn agreement(&mut self) -> (SessionRef, [Signer; 2]) {
        let (mut deal, pair) = self.negotiation();
        let terms = (self.twist)(
            json!({"total_value": 200, "currency": "USD", "seat_count": 100,
            "line_items": [{"description": "Seat", "quantity": 100, "unit_price_minor": 2, "total_minor": 200}],
            "payment_terms": {"net_days": 30}}),
        );
        let messages = [
            deal.init(),
            deal.ack(),
            deal.initiator().offers(a2cn::terms(100)),
            deal.responder().offers(terms),
            deal.initiator().accepts(),
        ];
        for (signer, message) in pair.iter().cycle().zip(messages) {
            self.say(signer, Protocol::A2cn, Some(&deal.parties()), message);
        }
        (deal.parties(), pair)
    }
}

fn purchase(story: &mut Story) {
    let (parties, [buyer, seller]) = story.agreement();
    let key = story
        .secret
        .stream(Subject::Session(Protocol::A2cn, &parties));
    story.say(
        &buyer,
        Protocol::Ledger,
        None,
        json!({"type": "request_erasure", "session": key, "ground": "Old"}),
    );
    story.say(
        &seller,
        Protocol::Ledger,
        None,
        json!({"type": "object_to_erasure", "session": key}),
    );
    story.order(json!({"type": "hold", "session": key, "ground": "Claim 7"}));
    story.order(json!({"type": "release_hold", "session": key}));
}

fn delivery(story: &mut Story) {
    let (parties, [buyer, seller]) = story.agreement();
    // The record is the same in any ledger. The story's first step enrols the buyer in its own.
    let mut elsewhere = TestLedger::new();
    elsewhere.now_ms = story.now_ms;
    elsewhere.order(json!({"type": "enrol", "did": buyer.did()}));
    elsewhere.submit_all(story.steps[1..].iter().map(|(_, text)| text));
    // A twist may have undone the deal.
    let Some(record) = elsewhere.record(Protocol::A2cn, &parties) else {
        return;
    };
    let now = time::format_ms(story.now_ms);
    story.say(&seller, Protocol::A2cn, Some(&parties), record.clone());
    for (signer, mut message) in [
        (
            &seller,
            json!({"message_type": "delivery_notice", "delivery_timestamp": now}),
        ),
        (
            &buyer,
            json!({"message_type": "delivery_acknowledged", "delivery_notice_message_id": "delivery_notice",
            "acknowledgment_timestamp": now, "accepted": false}),
        ),
        (
            &buyer,
            json!({"message_type": "dispute_notice", "raised_by": "buyer", "dispute_type": "quality",
            "description": "Half the seats fail.", "dispute_timestamp": now}),
        ),
        (
            &seller,
            json!({"message_type": "dispute_resolved", "dispute_notice_message_id": "dispute_notice",
            "resolution_outcome": "buyer_prevails", "resolver_did": story.agent(3).did(), "resolution_timestamp": now}),
        ),
    ] {
        message["message_id"] = message["message_type"].clone();
        message["session_id"] = "deal".into();
        message["transaction_record_hash"] = record["record_hash"].clone();
        story.say(signer, Protocol::A2cn, Some(&parties), message);
    }
}

fn approval(story: &mut Story) {
    let ((mut deal, [buyer, seller]), manager) = (story.negotiation(), story.agent(3));
    deal.mandates[0] = (story.twist)(
        json!({"mandate_type": "declared", "principal_did": manager.did(),
        "requires_human_approval_above": 100, "max_commitment_value": 500}),
    );
    let mut invitation = (story.twist)(
        json!({"message_type": "session_invitation", "invitation_id": "one",
        "proposed_deal_type": "saas_renewal", "inviter_did": buyer.did(), "inviter_verification_method": buyer.kid(),
        "invitation_expires_at": "2128-01-01T00:00:00Z"}),
    );
    invitation["invitation_signature"] =
        a2cn::detached(&invitation, "invitation_signature", &buyer).into();
    let mut answer = json!({"message_type": "invitation_acceptance", "invitation_id": "one",
        "accepted_at": time::format_ms(deal.now_ms()), "acceptor_did": seller.did(), "acceptor_verification_method": seller.kid()});
    answer["acceptance_signature"] =
        a2cn::detached(&answer, "acceptance_signature", &seller).into();
    for message in [
        invitation,
        answer,
        deal.init(),
        deal.ack(),
        deal.initiator().offers(a2cn::terms(101)),
        deal.approval(Side::Initiator, &manager),
        deal.responder().accepts(),
    ] {
        story.say(&buyer, Protocol::A2cn, Some(&deal.parties()), message);
    }
}

fn silence(story: &mut Story) {
    let (mut deal, [buyer, _]) = story.negotiation();
    deal.params["round_timeout_seconds"] = 30.into();
    let notice = json!({"message_type": "timeout_notification", "message_id": "timeout", "session_id": "deal",
        "timeout_type": "round", "sender_did": buyer.did(), "timestamp": time::format_ms(story.now_ms)});
    for message in [
        deal.init(),
        deal.ack(),
        deal.initiator().offers(a2cn::terms(100)),
        notice,
    ] {
        story.say(&buyer, Protocol::A2cn, Some(&deal.parties()), message);
    }
}

fn quarrel(story: &mut Story) {
    let (parties, [buyer, seller]) = story.agreement();
    let (arbiter, expires) = (story.agent(3), story.tomorrow());
    for (signer, message) in [
        (&seller, json!({"type": "objection", "text": "No."})),
        (
            &buyer,
            json!({"type": "complaint", "ground": "quality", "text": "It is down.", "role": "requester"}),
        ),
        (
            &seller,
            json!({"type": "complaint_answer", "plea": "contest", "text": "It is up."}),
        ),
        (
            &buyer,
            json!({"type": "exhibit", "name": "uptime.csv", "sha256": FileHash::of(b"0"), "bytes": 1}),
        ),
        (
            &buyer,
            json!({"type": "grant", "grantee": story.agent(4).did(), "scope": "full", "expires": expires}),
        ),
        (&seller, json!({"type": "settlement", "text": "Half."})),
        (
            &buyer,
            json!({"type": "referral", "arbiter": arbiter.did()}),
        ),
        (
            &seller,
            json!({"type": "referral_acceptance", "arbiter": arbiter.did()}),
        ),
        (
            &arbiter,
            json!({"type": "resolution", "prevailing": buyer.did(), "text": "It was down."}),
        ),
    ] {
        story.say(signer, Protocol::A2cn, Some(&parties), message);
    }
}

/// The buyer deposits it all, so some of it is only asserted.
fn refusal(story: &mut Story) {
    let (mut deal, [buyer, _]) = story.negotiation();
    for message in [
        deal.init(),
        deal.ack(),
        deal.initiator().offers(a2cn::terms(100)),
        deal.responder().rejects("PRICE_TOO_LOW"),
        deal.initiator().withdraws("OTHER"),
    ] {
        story.say(&buyer, Protocol::A2cn, Some(&deal.parties()), message);
    }
}

fn translation(story: &mut Story) {
    let [requester, _] = story.pair();
    let translators = [2, 3, 4, 5].map(|part| story.agent(part));
    let cast = Cast {
        requester,
        translators,
    };
    story.moves(acnbp::translation(
        &cast,
        "job",
        story.now_ms,
        Outcome::Aborted,
    ));
}

fn update(story: &mut Story) {
    let [requester, provider] = story.pair();
    let mut deal = acnbp::play(&requester, &provider, "job", story.now_ms - 60_000);
    deal.terms = (story.twist)(deal.terms);
    deal.skills = (story.twist)(deal.skills);
    let dearer = json!({"newTerms": {"newCosts": {"currency": "EUR", "pricingModel": "fixed", "fixedCost": 500}}});
    let measured = json!({"errorRate": 0.1, "turnaroundTime": {"value": 3, "unit": "hours"}});
    story.moves([
        deal.request(),
        deal.offer(),
        deal.accept(),
        deal.confirm(),
        deal.update(dearer),
        deal.acknowledge(true),
        deal.report(Role::Requester, measured),
        deal.commit(),
    ]);
}

fn greeting(story: &mut Story) {
    let [one, other] = story.pair();
    story.order(
        json!({"type": "set_policy", "floors": {"settlement": "2.0"},
        "mandatory": {"secret": ["audit.full"]}, "levels": {"secret": "basic"}}),
    );
    let mut shake = handshake::play(&one, &other, "shake", ORIGIN, story.now_ms);
    shake.hello = (story.twist)(shake.hello);
    shake.answer = (story.twist)(shake.answer);
    shake.vouch(&story.operator, Side::Responder, None, &["audit.full"]);
    story
        .steps
        .extend([one.clone(), other, one].into_iter().zip(shake.whole()));
}

fn listing(story: &mut Story) {
    let [agent, _] = story.pair();
    let (did, expires, mut named) = (agent.did(), story.tomorrow(), record());
    named["name"] = format!("babel-{}", story.number).into();
    for message in [
        json!({"type": "register", "record": named}),
        json!({"type": "update", "record": record()}),
        json!({"type": "renew", "expires": expires}),
    ] {
        story.say(&agent, Protocol::Registry, None, message);
    }
    let attest =
        json!({"type": "attest", "did": did, "credential": "iso-17100", "expires": expires});
    story.say(&story.operator.clone(), Protocol::Registry, None, attest);
    let now = time::format_ms(story.now_ms);
    for message in [
        json!({"type": "declare_system", "agent": did, "name": "Babel", "version": "1", "role": "both"}),
        json!({"type": "intervention", "agent": did, "action": "stop", "person": "Ann"}),
        json!({"type": "incident", "agent": did, "id": "one", "class": "other", "aware_at": now}),
        json!({"type": "incident_report", "agent": did, "id": "one", "reported_at": now, "recipient": "BNetzA"}),
    ] {
        story.say(&agent, Protocol::Ledger, None, message);
    }
    let kid = format!("did:web:agent-{}.example#key-1", story.number);
    let web = story.agent(3).named(kid.parse().unwrap());
    let (guest, seat) = (
        story.agent(4),
        json!({"role": "auditor", "organisation": "Acme", "name": "Ann"}),
    );
    story.order(
        json!({"type": "invite", "invitation": guest.did(), "seat": seat, "expires": expires}),
    );
    story.say(
        &guest,
        Protocol::Ledger,
        None,
        json!({"type": "redeem", "did": story.agent(5).did()}),
    );
    story.order(json!({"type": "pin", "did": web.did(), "document": web.document()}));
    story.order(json!({"type": "revoke_key", "did": web.did(), "key": kid, "ground": "Lost"}));
    story.order(json!({"type": "quarantine", "did": did, "ground": "Odd"}));
    story.order(json!({"type": "release", "did": did}));
}

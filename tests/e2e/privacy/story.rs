//! A buyer's affairs, with a marker in every private place, and those who are curious about them.

use counterfoil_acnbp::Outcome;
use counterfoil_ledger::Options;
use counterfoil_session::time;
use counterfoil_statement::{Protocol, SessionKey, SessionRef, Signer, Statement};
use counterfoil_testkit::{a2cn, acnbp, handshake};
use serde_json::json;

use super::{
    planted::{Cast, Part, Planted},
    play::{Door, Play},
};
use crate::{
    harness::{Desk, Ledger, ORIGIN, now, stranger},
    registry::offering,
};

const ORGANISATION: &str = "marked-organisation";

fn at(offset_ms: i64) -> String {
    time::format_ms(now() * 1000 + offset_ms)
}

pub struct Story {
    pub ledger: Ledger,
    pub cast: Cast,
    pub planted: Planted,
}

impl Story {
    pub async fn fresh() -> Self {
        let ledger = Ledger::start();
        let cast = Cast::under(ledger.operator().signer().clone());
        Self::served(ledger, cast, Planted::default()).await
    }

    /// It is played under format 1, and again once the same folder is served.
    pub async fn upgraded() -> Self {
        let (desk, mut planted) = (Desk::new(), Planted::default());
        let folder = desk.path("data");
        let founded = counterfoil_ledger::init_under(&folder, ORIGIN, now() * 1000, 1).unwrap();
        let (cast, rules) = (Cast::under(founded.operator), 1);
        let options = Options {
            rules,
            ..Options::default()
        };
        let old = counterfoil_ledger::Ledger::open_with(&folder, options).unwrap();
        let mut play = Play {
            door: Door::Old(&old),
            cast: &cast,
            planted: &mut planted,
        };
        play.affairs().await;
        planted.upgraded = Some((old.view().config().salt.unwrap(), old.view().head().size));
        drop(old);
        Self::served(Ledger::start_on(desk, ""), cast, planted).await
    }

    async fn served(ledger: Ledger, cast: Cast, mut planted: Planted) -> Self {
        let mut play = Play {
            door: Door::Served(&ledger),
            cast: &cast,
            planted: &mut planted,
        };
        play.affairs().await;
        play.forged_handshake(&ledger).await;
        play.rival().await;
        play.spy(Part::Outsider, &[&stranger()]);
        Self {
            ledger,
            cast,
            planted,
        }
    }
}

impl Play<'_> {
    async fn affairs(&mut self) {
        // Even who these two are is private.
        let (counsel, partner) = (stranger(), stranger());
        self.keep(counsel.did(), false);
        self.keep(partner.did(), false);
        self.people(&counsel).await;
        self.standing().await;
        let key = self.other_business(&counsel, &partner).await;
        self.compliance(&counsel, key).await;
        self.counterparty(&counsel, &partner).await;
    }

    async fn people(&mut self, counsel: &Signer) {
        let Cast {
            operator,
            buyer,
            officer,
            auditor,
            approver,
        } = self.cast;
        let (link, invited, firm) = (stranger(), stranger(), self.mark("approvers-firm"));
        self.keep(ORGANISATION, false);
        self.keep(r#""role":"auditor""#, false);
        for (signer, role) in [
            (buyer, "agent"),
            (officer, "officer"),
            (auditor, "auditor"),
            (counsel, "officer"),
        ] {
            self.enrol(signer, ORGANISATION, role).await;
        }
        self.enrol(approver, &firm, "agent").await;
        let seat = json!({"role": "officer", "organisation": ORGANISATION, "name": self.mark("invited-name")});
        let invite = json!({"type": "invite", "invitation": link.did(), "seat": seat, "expires": at(time::DAY_MS)});
        self.order(operator, invite).await;
        self.order(&link, json!({"type": "redeem", "did": invited.did()}))
            .await;
        self.order(
            &invited,
            json!({"type": "join", "invitation": link.did(), "seat": seat}),
        )
        .await;
        for named in [operator, buyer, officer, auditor, approver, &link, &invited] {
            if !self.planted.named.contains(named.did()) {
                self.planted.named.push(named.did().clone());
            }
        }
    }

    async fn standing(&mut self) {
        let Cast {
            operator,
            buyer,
            approver,
            ..
        } = self.cast;
        let retired = stranger();
        self.enrol(&retired, ORGANISATION, "agent").await;
        self.planted.named.push(retired.did().clone());
        for (kind, of) in [
            ("quarantine", buyer),
            ("release", buyer),
            ("unpin", approver),
            ("revoke_agent", &retired),
        ] {
            let ground = self.mark(&format!("ground-of-{kind}"));
            self.order(
                operator,
                json!({"type": kind, "did": of.did(), "ground": ground}),
            )
            .await;
        }
        let mut document = approver.document();
        document["alsoKnownAs"] = json!([self.mark("pinned-alias")]);
        self.order(
            operator,
            json!({"type": "pin", "did": approver.did(), "document": document}),
        )
        .await;
        let ground = self.mark("ground-of-revoke_key");
        let mut revocation = json!({"type": "revoke_key", "did": buyer.did(), "key": stranger().kid(), "ground": ground});
        if !self.is_old() {
            revocation["insist"] = true.into();
        }
        self.order(buyer, revocation).await;

        let register = json!({"type": "register", "record": offering("buyer", "purchasing")});
        self.send(Statement::sign(
            buyer,
            ORIGIN,
            now(),
            Protocol::Registry,
            None,
            &register,
        ))
        .await;
        // No route gives one that format 1 refused, so the control could not find it.
        if !self.is_old() {
            let record =
                json!({"name": "not.its.domain", "description": self.mark("refused-record")});
            self.refused(
                buyer,
                Protocol::Registry,
                None,
                json!({"type": "update", "record": record}),
            )
            .await;
        }
    }

    /// Returns the key of a deal with the partner.
    async fn other_business(&mut self, counsel: &Signer, partner: &Signer) -> SessionKey {
        let Cast {
            operator,
            buyer,
            officer,
            ..
        } = self.cast;
        let firm = self.mark("partners-firm");
        self.enrol(partner, &firm, "agent").await;
        let (id, number) = (
            self.mark("handshake"),
            918_273_640 - i64::from(self.is_old()),
        );
        let mut shake = handshake::play(buyer, partner, &id, ORIGIN, now() * 1000);
        let version = self.keep(format!("9.{number}"), false);
        (shake.hello["wire"], shake.hello["versions"]) = ("a2cn".into(), json!([version]));
        shake.answer["version"] = version.into();
        for jws in shake.whole() {
            self.accepted(jws).await;
        }

        let (id, price) = (self.mark("order-number"), 7 * number);
        self.keep(price, false);
        let (deal, complaint) = (self.deal(partner, &id, price).await, self.mark("complaint"));
        let key = deal.1;
        self.keep(key, false);
        let ground = self.mark("ground-of-request");
        let raised = self
            .order(
                buyer,
                json!({"type": "request_erasure", "session": key, "ground": ground}),
            )
            .await;
        for (by, who) in [(counsel, "counsel"), (operator, "operator")] {
            let (note, ground) = (
                self.mark(&format!("note-of-{who}")),
                self.mark(&format!("hold-of-{who}")),
            );
            self.acknowledge(by, &raised, &note).await;
            self.hold(by, key, &ground).await;
        }
        let ground = self.mark("ground-of-release_hold");
        self.order(
            counsel,
            json!({"type": "release_hold", "session": key, "ground": ground}),
        )
        .await;
        self.dispute(partner, &deal, &complaint).await;

        for (by, who) in [
            (buyer, "buyer"),
            (officer, "officer"),
            (operator, "operator"),
        ] {
            let ground = self.mark(&format!("refusal-of-{who}"));
            self.refused(
                by,
                Protocol::Ledger,
                None,
                json!({"type": "erase", "session": key, "ground": ground}),
            )
            .await;
        }
        let others = SessionRef {
            initiator: counsel.did().clone(),
            ..deal.0
        };
        let objection = json!({"type": "objection", "text": self.mark("trespass")});
        self.refused(buyer, Protocol::A2cn, Some(&others), objection)
            .await;

        let (_, erased) = self.deal(partner, &self.named("erased"), 5).await;
        self.keep(erased, false);
        let ground = self.mark("ground-of-erase");
        self.order(
            operator,
            json!({"type": "erase", "session": erased, "ground": ground}),
        )
        .await;
        key
    }

    async fn compliance(&mut self, counsel: &Signer, key: SessionKey) {
        let (id, agent) = (self.mark("incident"), self.cast.buyer.did());
        for mut message in [
            json!({"type": "declare_system", "name": self.mark("system"), "version": self.mark("model"), "role": "both"}),
            json!({"type": "intervention", "action": "stop", "person": self.mark("person"), "session": key}),
            json!({"type": "incident", "id": id, "class": "other", "aware_at": at(-60_000), "sessions": [key]}),
            json!({"type": "incident_note", "id": id, "text": self.mark("incident-note")}),
            json!({"type": "incident_report", "id": id, "reported_at": at(0), "recipient": self.mark("authority")}),
        ] {
            message["agent"] = json!(agent);
            self.order(counsel, message).await;
        }
    }

    /// An enrolled seller with its officer, and a supplier that is not enrolled.
    async fn counterparty(&mut self, counsel: &Signer, partner: &Signer) {
        let Cast {
            operator,
            buyer,
            officer,
            ..
        } = self.cast;
        let [seller, sellers_officer, supplier, gone] = [(); 4].map(|()| stranger());
        let part = if self.is_old() {
            Part::OldCounterparty
        } else {
            Part::Counterparty
        };
        let firm = self.spy(part, &[&seller, &sellers_officer, &supplier]);
        self.enrol(&seller, &firm, "agent").await;
        self.enrol(&sellers_officer, &firm, "officer").await;

        let [id, complaint] = ["renewal", "late-payment"].map(|it| self.keep(self.named(it), true));
        let deal = self.deal(&seller, &id, 5).await;
        let raised = self
            .order(
                &seller,
                json!({"type": "request_erasure", "session": deal.1}),
            )
            .await;
        let note = self.mark("note-on-a-shared-alert");
        self.acknowledge(counsel, &raised, &note).await;
        self.acknowledge(&sellers_officer, &raised, "Seen").await;
        self.order(
            officer,
            json!({"type": "object_to_erasure", "session": deal.1}),
        )
        .await;
        self.dispute(&seller, &deal, &complaint).await;
        self.deal(&supplier, &id, 5).await;

        // After the upgrade, this holds the deals from before it too.
        let is_spied = |it: &SessionRef| {
            self.planted
                .spies
                .iter()
                .any(|spy| it.parties().any(|did| spy.is(did)))
        };
        let with_buyer = self
            .planted
            .sessions
            .iter()
            .filter(|it| it.1.initiator == *buyer.did() && is_spied(&it.1));
        for key in Vec::from_iter(with_buyer.map(|it| it.2)) {
            for (by, who) in [(counsel, "counsel"), (operator, "operator")] {
                let ground = self.mark(&format!("shared-hold-of-{who}"));
                self.hold(by, key, &ground).await;
            }
            if let Door::Served(ledger) = self.door {
                ledger.client(counsel).bundle(key).await.unwrap();
            }
        }
        self.hold(&sellers_officer, deal.1, "Unpaid").await;

        // The seller loses a tender to the partner, under one id.
        let translators = [partner.clone(), seller.clone(), stranger(), stranger()];
        let cast = acnbp::Cast {
            requester: buyer.clone(),
            translators,
        };
        for step in acnbp::translation(
            &cast,
            &self.named("tender"),
            (now() - 120) * 1000,
            Outcome::Committed,
        ) {
            self.say(&step.signer, Protocol::Acnbp, &step.session, &step.message)
                .await;
        }

        let mut last = a2cn::play(&seller, &gone, "last", (now() - 60) * 1000);
        for message in last.agree(&[5]) {
            self.say(&seller, Protocol::A2cn, &last.parties(), &message)
                .await;
        }
        let ground = self.mark("ground-of-erase_agent");
        self.order(
            operator,
            json!({"type": "erase_agent", "did": gone.did(), "ground": ground}),
        )
        .await;
    }

    /// The ledger keeps what it claims, for the operator.
    async fn forged_handshake(&mut self, ledger: &Ledger) {
        let (forger, id) = (
            stranger().named(self.cast.buyer.kid().clone()),
            self.mark("claim"),
        );
        let seller = &self.planted.spies.last().unwrap().keys[0];
        let hello = handshake::play(&forger, seller, &id, ORIGIN, now() * 1000).hello();
        assert_eq!(ledger.post_statement(hello).await.status, 401);
    }

    /// It opens a session with everyone whom it can name, to have a bundle of each.
    async fn rival(&mut self) {
        let (rival, officer) = (stranger(), stranger());
        let firm = self.spy(Part::Rival, &[&rival, &officer]);
        self.enrol(&rival, &firm, "agent").await;
        self.enrol(&officer, &firm, "officer").await;
        for did in self.planted.named.clone() {
            let parties = SessionRef {
                id: "probe".into(),
                initiator: rival.did().clone(),
                responder: Some(did),
            };
            self.say(
                &rival,
                Protocol::A2cn,
                &parties,
                &json!({"type": "objection", "text": "No."}),
            )
            .await;
        }
    }
}

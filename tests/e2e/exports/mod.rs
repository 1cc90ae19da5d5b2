//! The compliance export, over HTTP and on the command line.

mod contents;
mod dates;
mod incidents;
mod names;
mod retention;
mod spreadsheets;
mod tampering;

use counterfoil_client::{CheckedReceipt, Client, Deposit, Protocol, Role, SessionKey};
use counterfoil_session::Side;
use counterfoil_testkit::{a2cn::terms, handshake};
use serde_json::{Value, json};

use crate::harness::{
    Ledger, ORIGIN, accepted, all_accepted, completed_deal, in_a2cn, negotiation, now, stranger,
};

/// In a price, a subject, a complaint and a note.
const PRICE: i64 = 7_654_321_987;
const SECRET: &str = "Kx4-confidential";

fn order(message: Value) -> Deposit {
    Deposit::outside_sessions(Protocol::Ledger, message)
}

/// TechCorp's buyer and officer, and a seller of another firm with a did:web.
struct Firm {
    ledger: Ledger,
    buyer: Client,
    officer: Client,
    seller: Client,
}

impl Firm {
    async fn new() -> Self {
        let ledger = Ledger::start();
        let web = stranger().named("did:web:seller.example#key-1".parse().unwrap());
        let firm = Self {
            buyer: ledger.agent("TechCorp").await,
            officer: ledger.enrol(&stranger(), "TechCorp", Role::Officer).await,
            seller: ledger.enrol(&web, "Acme", Role::Agent).await,
            ledger,
        };
        for (file, who) in [("buyer.jwk", &firm.buyer), ("officer.jwk", &firm.officer)] {
            firm.ledger
                .desk
                .write(file, who.signer().private_jwk().to_string());
        }
        firm
    }

    /// The officer states this of the buyer.
    async fn states(&self, mut message: Value) -> CheckedReceipt {
        message["agent"] = json!(self.buyer.signer().did());
        accepted(&self.officer, order(message)).await
    }

    async fn declares(&self, version: &str) {
        self.states(json!({"type": "declare_system", "name": "Buyer", "version": version, "role": "deployer"})).await;
    }

    async fn deal(&self, id: &str) -> SessionKey {
        completed_deal(&self.buyer, &self.seller, id).await
    }

    /// One of each thing that an auditor asks about, and a deal that is none of TechCorp's.
    async fn busy() -> Self {
        let firm = Self::new().await;
        let Self {
            ledger,
            buyer,
            seller,
            ..
        } = &firm;
        let floors = json!({"type": "set_policy", "floors": {"settlement": "2.0"}});
        accepted(&ledger.operator(), order(floors)).await;
        firm.declares("1.9").await;
        let plain = firm.deal("plain").await;
        firm.declares("1.10").await;

        let manager = stranger();
        for (id, approved) in [("approved", true), ("unapproved", false)] {
            let mut deal = negotiation(buyer, seller, id);
            deal.params["subject"] = SECRET.into();
            deal.mandates[0] = json!({"mandate_type": "declared", "principal_did": manager.did(),
                "requires_human_approval_above": PRICE - 1, "max_commitment_value": PRICE});
            let says = |message| Deposit::in_session(Protocol::A2cn, &deal.parties(), message);
            all_accepted(buyer, &[says(deal.init()), says(deal.ack())]).await;
            let parties = deal.parties();
            let says = |message| Deposit::in_session(Protocol::A2cn, &parties, message);
            if !approved {
                let beyond = says(deal.clone().initiator().offers(terms(PRICE * 10)));
                assert!(!buyer.deposit(&beyond).await.unwrap().accepted());
            }
            accepted(buyer, says(deal.initiator().offers(terms(PRICE)))).await;
            if approved {
                accepted(buyer, says(deal.approval(Side::Initiator, &manager))).await;
            }
            let answer = seller.deposit(&says(deal.responder().accepts())).await;
            assert_eq!(answer.unwrap().accepted(), approved);
            if approved {
                accepted(
                    buyer,
                    says(json!({"type": "complaint", "ground": "quality", "text": SECRET})),
                )
                .await;
            }
        }

        let mut shake = handshake::play(
            buyer.signer(),
            seller.signer(),
            "shake",
            ORIGIN,
            now() * 1000,
        );
        shake.hello["versions"] = json!(["3.0", "1.0"]);
        shake.answer["version"] = "1.0".into();
        assert!(buyer.submit(&shake.hello()).await.unwrap().accepted());
        assert!(!buyer.submit(&shake.answer()).await.unwrap().accepted());
        shake.now_ms -= 3_600_000;
        assert_eq!(
            ledger.post_statement(shake.hello()).await.problem().1,
            "STALE_IAT"
        );

        firm.states(json!({"type": "intervention", "action": "stop", "person": "Shift lead", "session": plain})).await;
        firm.states(json!({"type": "intervention", "action": "override"}))
            .await;
        let aware_at = counterfoil_session::time::format_ms((now() - 3 * 86_400) * 1000);
        firm.states(json!({"type": "incident", "id": "INC-17", "class": "widespread", "aware_at": aware_at})).await;
        firm.states(json!({"type": "incident_note", "id": "INC-17", "text": SECRET}))
            .await;

        let globex = ledger.agent("Globex").await;
        let mut others = negotiation(&globex, seller, "none-of-theirs");
        all_accepted(&globex, &in_a2cn(&others.parties(), others.agree(&[100]))).await;
        firm
    }
}

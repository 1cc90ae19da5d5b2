//! The steps that the story is made of. Each notes its markers, sessions and receipts.

use counterfoil_custody::FileHash;
use counterfoil_rules::authenticate;
use counterfoil_session::Side;
use counterfoil_statement::{
    Protocol, Receipt, SessionKey, SessionRef, Signer, Statement, Verdict,
};
use counterfoil_testkit::a2cn;
use serde_json::{Value, json};

use super::planted::{Cast, Marker, Part, Planted, Spy};
use crate::harness::{Ledger, ORIGIN, now};

pub enum Door<'a> {
    /// In this process, since the binary has no flag for format 1.
    Old(&'a counterfoil_ledger::Ledger),
    Served(&'a Ledger),
}

pub struct Play<'a> {
    pub door: Door<'a>,
    pub cast: &'a Cast,
    pub planted: &'a mut Planted,
}

impl Play<'_> {
    pub fn is_old(&self) -> bool {
        matches!(self.door, Door::Old(_))
    }

    pub fn named(&self, what: &str) -> String {
        format!("{}-{what}", if self.is_old() { "old" } else { "new" })
    }

    pub fn keep(&mut self, text: impl ToString, is_shared: bool) -> String {
        let (text, is_old) = (text.to_string(), self.is_old());
        if self.planted.markers.iter().all(|it| it.text != text) {
            self.planted.markers.push(Marker {
                text: text.clone(),
                is_old,
                is_shared,
            });
        }
        text
    }

    pub fn mark(&mut self, what: &str) -> String {
        self.keep(format!("marked-{}.", self.named(what)), false)
    }

    pub fn spy(&mut self, part: Part, keys: &[&Signer]) -> String {
        let organisation = format!("{part:?} Ltd");
        let keys = keys.iter().copied().cloned().collect();
        self.planted.spies.push(Spy {
            part,
            keys,
            organisation: organisation.clone(),
        });
        organisation
    }

    pub async fn send(&mut self, jws: String) -> Receipt {
        let statement = Statement::parse(&jws).unwrap();
        let receipt: Receipt = match self.door {
            Door::Served(ledger) => {
                let reply = ledger.post_statement(jws).await;
                serde_json::from_value(reply.json()).unwrap_or_else(|_| panic!("{}", reply.text()))
            }
            Door::Old(ledger) => {
                let checked = ledger
                    .view()
                    .consult(|it| authenticate(it, statement.clone()));
                let mut answers = ledger.submit(vec![checked.unwrap().unwrap()]).await;
                answers.remove(0).unwrap().receipt().unwrap()
            }
        };
        if let Some((parties, key)) = statement.session().zip(receipt.session)
            && self.planted.sessions.iter().all(|it| it.2 != key)
        {
            self.planted
                .sessions
                .push((statement.protocol(), parties.clone(), key));
        }
        self.planted
            .receipts
            .push((statement.signer().clone(), receipt.clone()));
        receipt
    }

    pub async fn accepted(&mut self, jws: String) -> Receipt {
        let receipt = self.send(jws).await;
        assert_eq!(receipt.verdict, Verdict::Accepted, "{:?}", receipt.findings);
        receipt
    }

    pub async fn say(
        &mut self,
        by: &Signer,
        protocol: Protocol,
        within: &SessionRef,
        message: &Value,
    ) -> Receipt {
        self.accepted(Statement::sign(
            by,
            ORIGIN,
            now(),
            protocol,
            Some(within),
            message,
        ))
        .await
    }

    pub async fn order(&mut self, by: &Signer, message: Value) -> Receipt {
        self.accepted(Statement::sign(
            by,
            ORIGIN,
            now(),
            Protocol::Ledger,
            None,
            &message,
        ))
        .await
    }

    pub async fn refused(
        &mut self,
        by: &Signer,
        protocol: Protocol,
        within: Option<&SessionRef>,
        message: Value,
    ) {
        let receipt = self
            .send(Statement::sign(
                by,
                ORIGIN,
                now(),
                protocol,
                within,
                &message,
            ))
            .await;
        assert_eq!(receipt.verdict, Verdict::Refused, "{message}");
    }

    /// The document of a did:web is pinned, with a marker among its services.
    pub async fn enrol(&mut self, signer: &Signer, organisation: &str, role: &str) {
        let did = signer.did();
        let mut enrol =
            json!({"type": "enrol", "did": did, "organisation": organisation, "role": role});
        if !did.is_key() {
            enrol["document"] = signer.document();
            enrol["document"]["service"] =
                json!([{"id": "#desk", "type": self.mark(&format!("service-of-{did}"))}]);
        }
        self.order(&self.cast.operator, enrol).await;
        if !self
            .planted
            .organisations
            .iter()
            .any(|it| it == organisation)
        {
            self.planted.organisations.push(organisation.into());
        }
    }

    pub async fn hold(&mut self, by: &Signer, session: SessionKey, ground: &str) {
        self.order(
            by,
            json!({"type": "hold", "session": session, "ground": ground}),
        )
        .await;
        self.planted.holds.push((session, by.did().clone()));
    }

    pub async fn acknowledge(&mut self, by: &Signer, raised: &Receipt, note: &str) {
        let alert = format!("{}-1", raised.index);
        self.order(
            by,
            json!({"type": "acknowledge", "alert": alert, "note": note}),
        )
        .await;
    }

    /// The buyer's approver allows the `price`.
    pub async fn deal(
        &mut self,
        seller: &Signer,
        id: &str,
        price: i64,
    ) -> (SessionRef, SessionKey) {
        let Cast {
            buyer, approver, ..
        } = self.cast;
        let mut deal = a2cn::play(buyer, seller, id, (now() - 60) * 1000);
        deal.mandates[0]["requires_human_approval_above"] = 1.into();
        deal.mandates[0]["approval_operator_dids"] = json!([approver.did()]);
        let mut messages = deal.agree(&[1, price]);
        messages.push(deal.approval(Side::Initiator, approver));
        let (parties, mut last) = (deal.parties(), None);
        for (at, message) in messages.iter().enumerate() {
            let by = if [1, 3].contains(&at) { seller } else { buyer };
            last = Some(self.say(by, Protocol::A2cn, &parties, message).await);
        }
        let last = last.unwrap();
        assert_eq!(last.state.as_deref(), Some("COMPLETED"));
        (parties, last.session.unwrap())
    }

    /// The seller complains, with `text` as its words and as an exhibit.
    pub async fn dispute(
        &mut self,
        seller: &Signer,
        (parties, key): &(SessionRef, SessionKey),
        text: &str,
    ) {
        let file = format!("exhibit of {text}");
        for message in [
            json!({"type": "complaint", "ground": "quality", "role": "provider", "text": text}),
            json!({"type": "exhibit", "name": "a.txt", "sha256": FileHash::of(file.as_bytes()), "bytes": file.len()}),
        ] {
            self.say(seller, Protocol::A2cn, parties, &message).await;
        }
        if let Door::Served(ledger) = self.door {
            let is_shared = self.planted.spies.iter().any(|it| it.is(seller.did()));
            let file = self.keep(file, is_shared);
            ledger
                .client(seller)
                .upload_exhibit(*key, file.into())
                .await
                .unwrap();
        }
    }
}

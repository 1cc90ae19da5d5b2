//! A buyer and a seller who negotiate in A2CN.

mod acts;
mod approvals;
mod clocks;
mod custody;
mod evidence;
mod invitations;
mod keys;
mod mandates;
mod openings;
mod performance;
mod random;
mod records;
mod vectors;
mod who_said_it;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use counterfoil_a2cn::State::{self, *};
use counterfoil_custody::{SessionView, Sessions};
use counterfoil_session::{Disclosed, Side, Unverified};
use counterfoil_statement::{Digest, Entry, Protocol, SessionRef, Signer};
use counterfoil_testkit::a2cn::{Play, detached, play, sign, sign_receipt, terms};
use serde_json::{Value, json};

use crate::harness::{self, TestLedger, codes};

const BUYER: Side = Side::Initiator;

const SELLER: Side = Side::Responder;

struct Table {
    ledger: TestLedger,
    signers: [Signer; 2],
    parties: SessionRef,
}

fn table() -> (Table, Play) {
    table_of(harness::signer(1), harness::signer(2))
}

/// The buyer is enrolled, and the seller is not.
fn table_of(buyer: Signer, seller: Signer) -> (Table, Play) {
    let mut ledger = TestLedger::new();
    ledger.order(json!({"type": "enrol", "did": buyer.did()}));
    let deal = play(&buyer, &seller, "deal", ledger.now_ms);
    let (signers, parties) = ([buyer, seller], deal.parties());
    (
        Table {
            ledger,
            signers,
            parties,
        },
        deal,
    )
}

impl Table {
    fn deposit(&mut self, side: Side, message: &Value) -> Entry {
        self.ledger.deposit(
            &self.signers[side as usize],
            Protocol::A2cn,
            &self.parties,
            message,
        )
    }

    /// Each party deposits its own opening.
    fn opens(&mut self, deal: &Play) {
        self.takes(BUYER, &deal.init(), &[]);
        self.takes(SELLER, &deal.ack(), &[]);
    }

    /// The buyer deposits both openings, so the ack is only asserted.
    fn opens_alone(&mut self, deal: &Play) {
        self.takes_all(BUYER, &[deal.init(), deal.ack()]);
    }

    #[track_caller]
    fn takes(&mut self, side: Side, message: &Value, findings: &[&str]) -> Entry {
        let entry = self.deposit(side, message);
        assert!(entry.ruling.accepted(), "{:?}", entry.ruling.findings);
        assert_eq!(codes(&entry), findings);
        entry
    }

    #[track_caller]
    fn takes_all(&mut self, side: Side, messages: &[Value]) {
        for message in messages {
            self.takes(side, message, &[]);
        }
    }

    #[track_caller]
    fn refuses(&mut self, side: Side, message: &Value, code: &str) -> Entry {
        let before = self
            .ledger
            .session(self.ledger.key(Protocol::A2cn, &self.parties))
            .map(|_| self.view());
        let entry = self.deposit(side, message);
        assert_eq!(
            (entry.ruling.accepted(), codes(&entry).first()),
            (false, Some(&code)),
            "{:?}",
            entry.ruling.findings
        );
        if let Some(before) = before {
            assert_eq!(
                (self.view().state, self.view().deal),
                (before.state, before.deal)
            );
        }
        entry
    }

    #[track_caller]
    fn is(&self, state: State) {
        assert_eq!(
            (self.view().state, self.view().provisional),
            (state.into(), false)
        );
    }

    #[track_caller]
    fn is_provisionally(&self, state: State) {
        assert_eq!(
            (self.view().state, self.view().provisional),
            (state.into(), true)
        );
    }

    fn view(&self) -> SessionView {
        self.ledger.view(Protocol::A2cn, &self.parties)
    }

    fn standing(&self) -> Vec<String> {
        self.view()
            .findings
            .iter()
            .map(|finding| finding.code.to_string())
            .collect()
    }

    fn record(&self) -> Value {
        self.ledger
            .record(Protocol::A2cn, &self.parties)
            .expect("a record")
    }

    fn entries(&self) -> Vec<Disclosed<'_>> {
        let key = self.view().key;
        let own = self
            .ledger
            .log
            .iter()
            .filter(|(entry, _)| entry.leaf.stream == key);
        own.map(|(entry, reading)| Disclosed {
            entry,
            source: Some(&reading.statement),
        })
        .collect()
    }

    fn evidence_record(&self, producer: &Signer) -> Option<Value> {
        let key = self.view().key;
        counterfoil_a2cn::evidence_record(&*self.ledger.session(key)?, &self.entries(), producer)
            .map(whole)
    }

    fn audit_log(&self) -> Value {
        counterfoil_a2cn::audit_log(
            &*self.ledger.session(self.view().key).unwrap(),
            &self.entries(),
        )
        .map(whole)
        .unwrap()
    }
}

fn whole(document: counterfoil_statement::Streamed<'_>) -> Value {
    let mut bytes = Vec::new();
    document.write(&mut bytes).unwrap();
    serde_json::from_slice(&bytes).unwrap()
}

/// The record that a party makes of its own transcript.
fn record_of(deal: &Play, transcript: &[Value]) -> Value {
    let (mut table, _) = table_of(deal.signer(BUYER).clone(), deal.signer(SELLER).clone());
    for message in transcript {
        table.deposit(BUYER, message);
    }
    table.record()
}

/// `message` with the member at the JSON pointer `path` set.
fn with(message: &Value, path: &str, value: impl Into<Value>) -> Value {
    let (mut changed, (parent, name)) = (message.clone(), path.rsplit_once('/').unwrap());
    changed.pointer_mut(parent).unwrap()[name] = value.into();
    changed
}

fn without(message: &Value, name: &str) -> Value {
    let mut changed = message.clone();
    changed.as_object_mut().unwrap().remove(name).unwrap();
    changed
}

fn unsigned(decline: Value) -> Value {
    without(
        &decline,
        &format!("{}_signature", decline["message_type"].as_str().unwrap()),
    )
}

fn signed_by(mut act: Value, signer: &Signer) -> Value {
    sign(&mut act, signer, "0.3");
    act
}

/// A record's hash, which is made with the members `blank` set to the empty string.
fn hash_without(record: &Value, blank: &[&str]) -> Digest {
    let mut blanked = record.clone();
    for name in blank {
        blanked[name] = "".into();
    }
    Digest::of_json(&blanked)
}

fn rehashed(mut record: Value) -> Value {
    record["record_hash"] = json!(hash_without(&record, &["record_hash"]));
    record
}

/// The twin of an ES256 JWS, with n - s for s, which anyone can make.
fn flipped(jws: &Value) -> String {
    const ORDER: (u128, u128) = (
        0xffffffff_00000000_ffffffff_ffffffff,
        0xbce6faad_a7179e84_f3b9cac2_fc632551,
    );
    let (signed, signature) = jws.as_str().unwrap().rsplit_once('.').unwrap();
    let bytes = BASE64_URL_SAFE_NO_PAD.decode(signature).unwrap();
    let half = |at: usize| u128::from_be_bytes(bytes[at..at + 16].try_into().unwrap());
    let (low, borrow) = ORDER.1.overflowing_sub(half(48));
    let high = ORDER.0 - half(32) - u128::from(borrow);
    let twin = [&bytes[..32], &high.to_be_bytes(), &low.to_be_bytes()].concat();
    format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(twin))
}

fn reason(outcome: Result<(), Unverified>) -> String {
    match outcome {
        Ok(()) => "verified".into(),
        Err(Unverified::Refused(finding)) => finding.code.into(),
        Err(Unverified::Undecided(finding)) => format!("undecided: {}", finding.code),
    }
}

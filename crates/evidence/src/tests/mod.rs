mod custodian;
mod dishonesty;
mod disputes;
mod exports;
mod officers;
mod reports;
mod rezipping;
mod streaming;
mod streams;
mod tampering;
mod unlogged;
mod versions;
mod voices;
mod withheld;
mod wording;

use counterfoil_session::World;
use counterfoil_statement::{Entry, Protocol, SessionKey, Signer};
use counterfoil_testkit::a2cn::{self, Play};
use serde_json::Value;

use self::custodian::{Custodian, NOW_MS};
use crate::{
    Failure, Logged, Report, Trust, Verification,
    archive::{Archive, Members},
    verify,
};

/// A buyer and a seller, both enrolled, who have opened a session and exchanged two offers.
#[derive(Clone)]
struct Story {
    log: Custodian,
    deal: Play,
    buyer: Signer,
    seller: Signer,
}

impl Story {
    fn new() -> Self {
        Self::between(Signer::from_seed([1; 32]), Signer::from_seed([2; 32]))
    }

    fn between(buyer: Signer, seller: Signer) -> Self {
        Self::on(Custodian::new(), buyer, seller)
    }

    fn on(log: Custodian, buyer: Signer, seller: Signer) -> Self {
        let mut story = Self {
            log,
            deal: a2cn::play(&buyer, &seller, "renewal-7", NOW_MS),
            buyer,
            seller,
        };
        for party in [&story.buyer, &story.seller] {
            if story.log.world.agent(party.did()).is_none() {
                story.log.enrol(party);
            }
        }
        story.buyer_says(|deal| deal.init());
        story.seller_says(|deal| deal.ack());
        story.buyer_says(|deal| deal.initiator().offers(a2cn::terms(9_500_000)));
        story.seller_says(|deal| deal.responder().offers(a2cn::terms(10_500_000)));
        story
    }

    fn agreed() -> Self {
        let mut story = Self::new();
        story.buyer_says(|deal| deal.initiator().accepts());
        story
    }

    fn statement(&mut self, signer: &Signer, say: impl FnOnce(&mut Play) -> Value) -> String {
        let (message, parties) = (say(&mut self.deal), self.deal.parties());
        self.log
            .sign(signer, Protocol::A2cn, Some(&parties), &message)
    }

    fn buyer_says(&mut self, say: impl FnOnce(&mut Play) -> Value) -> Entry {
        let statement = self.statement(&self.buyer.clone(), say);
        self.log.take(&statement)
    }

    fn seller_says(&mut self, say: impl FnOnce(&mut Play) -> Value) -> Entry {
        let statement = self.statement(&self.seller.clone(), say);
        self.log.take(&statement)
    }

    fn key(&self) -> SessionKey {
        self.log.key(Protocol::A2cn, &self.deal.parties())
    }

    fn bundle(&mut self) -> Vec<u8> {
        self.log.bundle(self.key())
    }
}

#[track_caller]
fn verified(file: &[u8], trust: &Trust) -> Verification {
    verify(file, trust).unwrap_or_else(|failure| panic!("{failure}"))
}

#[track_caller]
fn assert_refused(file: &[u8], trust: &Trust, reason: &str) {
    match verify(file, trust) {
        Err(Failure::Refused(refusal)) if refusal.to_string().contains(reason) => {}
        other => panic!("expected a refusal with {reason:?}, found {other:?}"),
    }
}

#[track_caller]
fn assert_undecided(file: &[u8], trust: &Trust, reason: &str) {
    match verify(file, trust) {
        Err(Failure::Undecided(doubt)) if doubt.to_string().contains(reason) => {}
        other => panic!("expected a doubt with {reason:?}, found {other:?}"),
    }
}

fn member(bundle: &[u8], name: &str) -> String {
    String::from_utf8(unpack(bundle).remove(name).unwrap()).unwrap()
}

fn unpack(file: &[u8]) -> Members {
    let archive = Archive::open(std::io::Cursor::new(file)).unwrap();
    let names = archive.names();
    names
        .map(|name| (name.clone(), archive.read(name, u64::MAX).unwrap()))
        .collect()
}

fn pack(members: &Members) -> Vec<u8> {
    pack_by(members, zip::CompressionMethod::Deflated)
}

fn pack_by(members: &Members, method: zip::CompressionMethod) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in members {
        zip.start_file(
            name,
            zip::write::SimpleFileOptions::default().compression_method(method),
        )
        .unwrap();
        std::io::Write::write_all(&mut zip, bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn read_lines(text: &str) -> Vec<Logged> {
    text.lines()
        .map(|line| Logged::from_line(line).unwrap())
        .collect()
}

impl Report {
    fn html(&self) -> String {
        let mut html = Vec::new();
        self.write(&mut html).unwrap();
        String::from_utf8(html).unwrap()
    }
}

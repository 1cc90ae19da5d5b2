//! A ledger that leaves something out of an export, and derives and signs the rest faultlessly.

use std::io;

use counterfoil_custody::Sessions;
use counterfoil_governance::{Export, Whose};
use counterfoil_rules::Observation;
use counterfoil_statement::{Did, EntryIndex, LedgerSecret, SessionRef, StreamId};
use counterfoil_tlog::Hash;

use super::*;
use crate::{Log, Logged, Plan, Refusal};

/// It passes over one entry.
struct Forgetful<'a>(&'a Custodian, Option<EntryIndex>);

impl Log for Forgetful<'_> {
    fn secret(&self) -> &LedgerSecret {
        self.0.world.secret()
    }

    fn chain(&self, stream: StreamId) -> io::Result<Vec<EntryIndex>> {
        let entries = self.0.entries.iter().map(|logged| &logged.entry);
        let own = entries.filter(|it| it.leaf.stream == stream && Some(it.index) != self.1);
        Ok(own.map(|entry| entry.index).collect())
    }

    fn entries(&self, indices: &[EntryIndex]) -> io::Result<Vec<Logged>> {
        Ok(indices
            .iter()
            .map(|index| self.0.entries[index.0 as usize].clone())
            .collect())
    }

    fn session(&self, key: SessionKey) -> io::Result<(Protocol, SessionRef)> {
        let session = self.0.world.session(key).unwrap();
        Ok((session.protocol(), session.parties.clone()))
    }

    fn prove(&self, indices: &[u64]) -> io::Result<Vec<Hash>> {
        Ok(self.0.anchor(indices).proof)
    }
}

fn export(story: &mut Story, sessions: &[SessionKey], forgotten: Option<EntryIndex>) -> Vec<u8> {
    export_of(
        &mut story.log,
        story.buyer.did(),
        sessions,
        false,
        forgotten,
    )
}

pub(super) fn export_of(
    log: &mut Custodian,
    buyer: &Did,
    sessions: &[SessionKey],
    terms: bool,
    forgotten: Option<EntryIndex>,
) -> Vec<u8> {
    let request = log.state(&Observation::Export(Export {
        requester: buyer.clone(),
        of: Whose::Agent(buyer.clone()),
        from: None,
        until: None,
        zone: "UTC".into(),
        terms,
    }));
    let plan = Plan {
        request: request.index,
        agents: vec![buyer.clone()],
        sessions: sessions.iter().map(|key| (*key, 1)).collect(),
        retention: Vec::new(),
        by_operator: false,
    };
    let mut zip = Vec::new();
    plan.write(
        &Forgetful(log, forgotten),
        log.anchor(&[0]),
        &log.ledger,
        &mut zip,
    )
    .unwrap();
    zip
}

#[track_caller]
fn assert_left_out(file: &[u8], trust: &Trust, entry: &Entry) {
    let result = verify(file, trust);
    assert!(
        matches!(result, Err(Failure::Refused(Refusal::LeftOut(index))) if index == entry.index),
        "{result:?}"
    );
}

#[test]
fn a_missing_session_is_on_trust_until_a_receipt_exposes_it() {
    let mut story = Story::new();
    let last = story.log.entries.last().unwrap().entry.clone();
    let (honest, empty) = (
        export(&mut story, &[last.leaf.stream], None),
        export(&mut story, &[], None),
    );
    let said = verify(&empty, &story.log.trust()).unwrap();
    assert!(
        said.on_trust
            .iter()
            .any(|it| it.contains("no whole session"))
    );

    let trust = Trust {
        receipts: vec![story.log.receipt(&last)],
        ..story.log.trust()
    };
    verify(&honest, &trust).unwrap();
    assert_left_out(&empty, &trust, &last);
}

#[test]
fn a_session_cut_short_is_on_trust_until_the_tiles_expose_it() {
    let mut story = Story::new();
    let last = story.log.entries.last().unwrap().entry.clone();
    let [honest, short] =
        [None, Some(last.index)].map(|it| export(&mut story, &[last.leaf.stream], it));
    let said = verify(&short, &story.log.trust()).unwrap();
    assert!(said.on_trust.iter().any(|it| it.contains("cut short")));

    let trust = Trust {
        tiles: story.log.tiles(),
        ..story.log.trust()
    };
    verify(&honest, &trust).unwrap();
    assert_left_out(&short, &trust, &last);
}

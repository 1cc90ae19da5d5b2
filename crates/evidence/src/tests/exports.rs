//! A ledger that leaves something out of an export, and derives and signs the rest faultlessly.

use counterfoil_governance::{Export, Whose};
use counterfoil_rules::Observation;
use counterfoil_statement::{Did, EntryIndex, StreamId};

use super::*;
use crate::{Ending, Plan, Refusal};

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
    let request = log.state(&request(buyer, terms));
    let mut forgetful = log.clone();
    if let Some(index) = forgotten {
        forgetful.entries[index.0 as usize].entry.leaf.stream = StreamId([0; 32]);
    }
    export_to(&forgetful, log.ending_at(&request), buyer, sessions)
}

pub(super) fn request(agent: &Did, terms: bool) -> Observation {
    Observation::Export(Export {
        requester: agent.clone(),
        of: Whose::Agent(agent.clone()),
        from: None,
        until: None,
        zone: "UTC".into(),
        terms,
    })
}

pub(super) fn plan(ending: Ending, agent: &Did, sessions: &[SessionKey]) -> Plan {
    Plan {
        ending,
        agents: vec![agent.clone()],
        sessions: sessions.iter().map(|key| (*key, 1)).collect(),
        retention: Vec::new(),
        by_operator: false,
    }
}

pub(super) fn export_to(
    log: &Custodian,
    ending: Ending,
    agent: &Did,
    sessions: &[SessionKey],
) -> Vec<u8> {
    let mut zip = Vec::new();
    plan(ending, agent, sessions)
        .write(&log.snapshot(), log.anchor(&[0]), &log.ledger, &mut zip)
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

//! A bundle, from the outside in: the zip, the tree, the ledger's signature, the chains, the rules,
//! and last what the entries yield.

use std::{collections::BTreeMap, io::Cursor};

use counterfoil_custody::SessionView;
use counterfoil_session::{Side, World};
use counterfoil_tlog::Head;
use itertools::Itertools;

use super::{
    Trust, Verification,
    comparison::{compare_receipts, compare_tiles},
    envelope::{Envelope, UNCHECKED_BYTES},
    history::History,
    standing::check_notes,
    versions::Versions,
};
use crate::{
    Doubt, Failure, Logged, Refusal,
    anchor::check_inclusion,
    archive::{Archive, MAX_BYTES},
    exhibits,
    logged::read_lines,
    manifest::{BUNDLE, CHECKPOINT, ENTRIES, PROOF, hash, text},
    replayed::ReplayedBundle,
    report,
    streams::STREAMS,
};

/// Enough to show a pattern, and few enough to read.
const DISAGREEMENTS_SHOWN: usize = 10;

pub(super) fn verify(file: &[u8], trust: &Trust) -> Result<Verification, Failure> {
    Ok(open_bundle(file, trust)?.verification)
}

/// A bundle that has passed every check.
pub struct OpenBundle {
    pub verification: Verification,
    pub checkpoint: String,
    pub entries: Vec<Logged>,
}

pub fn open_bundle(file: &[u8], trust: &Trust) -> Result<OpenBundle, Failure> {
    let policy = trust.policy("bundle")?;
    let archive = Archive::open(Cursor::new(file))?;
    let is_safe_to_hold = archive.check_bundle_size(file.len())?;
    let envelope = Envelope::open(archive, BUNDLE, policy)?;
    if !is_safe_to_hold {
        return Err(envelope.undecided(Doubt::Dense));
    }
    let entries = {
        let members = envelope.read(&[ENTRIES, PROOF], MAX_BYTES)?;
        let entries = read_lines(text(&members, ENTRIES)?)?;
        let leaves = Vec::from_iter(entries.iter().map(|it| (it.index.0, it.hash)));
        check_inclusion(&leaves, envelope.head, &members, PROOF)?;
        entries
    };
    let versions = envelope.check_signer(&entries)?;

    let bundle = ReplayedBundle::new(entries, &envelope.read(&[STREAMS], UNCHECKED_BYTES)?)?;
    let config = bundle.replay.world.config();
    envelope.check_versions(&versions, config)?;
    check_rulings(&bundle)?;
    check_notes(&bundle)?;
    for (name, bytes) in bundle.derived() {
        envelope.check_derived(&name, &hash(&bytes))?;
    }
    let names = Vec::from_iter(bundle.session.exhibits().iter().map(exhibits::member_name));
    let mut members = envelope.read(&names, MAX_BYTES)?;
    exhibits::check(&bundle.session, &members)?;
    let enclosed = members.len();
    members.extend(envelope.members.clone());

    let mut said = summary(&bundle, envelope.head, &versions);
    let html = report::render(&bundle, &members)?;
    envelope.check_wording(html, BTreeMap::new(), &mut said)?;
    envelope.check_log(config, Some(bundle.scope.session))?;
    if let committed @ 1.. = bundle.session.exhibits().len() {
        let exhibits = format!("{committed}, of which {enclosed} enclosed");
        said.fact("Exhibits", exhibits);
    }
    if enclosed > 0 {
        said.check("Each enclosed exhibit is the file that its signer committed to.");
    }
    let history = History::new(trust, "bundle", &envelope);
    compare_receipts(&bundle, &history, &mut said)?;
    compare_tiles(&bundle, &history, &mut said)?;
    envelope.check_trust(&bundle.replay.seen.signatures, trust, &mut said)?;
    note_limits(&bundle, &mut said);
    Ok(OpenBundle {
        verification: said,
        checkpoint: text(&envelope.members, CHECKPOINT)?.into(),
        entries: bundle.entries,
    })
}

fn check_rulings(bundle: &ReplayedBundle) -> Result<(), Refusal> {
    let disagreements = &bundle.replay.seen.disagreements;
    if disagreements.is_empty() {
        return Ok(());
    }
    let shown = disagreements.iter().take(DISAGREEMENTS_SHOWN).cloned();
    Err(Refusal::Disagreement(shown.collect()))
}

fn summary(bundle: &ReplayedBundle, head: Head, versions: &Versions) -> Verification {
    let session = &bundle.session;
    let mut said = Verification::of("bundle");
    said.session = Some(bundle.scope.session);
    said.fact("Ledger", bundle.origin());
    said.fact("Session", bundle.scope.session);
    let (protocol, id) = (session.protocol(), &session.parties.id);
    said.fact("Deal", format!("{protocol} {id}"));
    for (side, label) in Side::BOTH.into_iter().zip(["Initiator", "Responder"]) {
        match session.party(side) {
            Some(did) if session.is_heard(side) => said.fact(label, did),
            Some(did) => said.fact(label, format!("{did} (never heard)")),
            None => {}
        }
    }
    let view = SessionView::new(bundle.scope.session, session);
    let provisional = if view.provisional {
        " (provisional)"
    } else {
        ""
    };
    let contested = if view.contested { " (contested)" } else { "" };
    said.fact("State", format!("{}{provisional}{contested}", view.state));
    let deal = view.description;
    said.fact("Outcome", deal.outcome);
    if let Some(it) = deal.price {
        said.fact("Price", format!("{} ({})", it.price.text, it.label));
    }
    if let Some(standing) = report::dispute_in_short(bundle) {
        said.fact("Dispute", standing);
    }
    said.cut_off(bundle.last());

    said.check(format!(
        "The log's key signed a tree of {} entries, and all {} of the bundle are in it.",
        head.size,
        bundle.entries.len()
    ));
    said.check(format!(
        "The session's {} entries form one chain from its first to the cut-off.",
        session.entries
    ));
    said.check(match bundle.scope.founding.restated_in {
        Some(_) => "Each stream has the one id that its subject can have since the log's upgrade.",
        None => "Each stream has the one id that its subject can have.",
    });
    said.check("No change of policy, of a key or of an agent's standing before the cut-off is missing from its chain.");
    said.check(format!(
        "{} signatures are good, and the rules then in force (version {}) give each ruling again.",
        bundle.replay.seen.signatures.count,
        versions.list()
    ));
    said
}

fn note_limits(bundle: &ReplayedBundle, said: &mut Verification) {
    if let Some(caution) = report::rounded_numbers(bundle) {
        said.trust(caution);
    }
    let (seen, founding) = (&bundle.replay.seen, &bundle.scope.founding);
    for (entries, lead) in [
        (
            &seen.unreplayed,
            "What the ledger found of the handshake, another session, that these entries cite",
        ),
        (
            &seen.by_officers,
            "That the signers of these entries were officers of the party that they acted for",
        ),
        (
            &seen.downgrades,
            "That the authors of these entries had put forward a higher version in other sessions",
        ),
    ] {
        if !entries.is_empty() {
            said.trust(format!("{lead}: {}.", entries.iter().join(", ")));
        }
    }
    if founding.key.is_some() {
        said.trust("That the ledger admitted the opener, and restated each order about an agent's keys or standing and no other. The orders are private: give their receipts (--receipts).");
    }
    if let Some(upgrade) = founding.restated_in {
        said.trust(format!(
            "What the log held before its upgrade in entry {upgrade}: that its first policy and the agents' keys are restated truly, and that this session had not begun. Any receipt from before then is checked against that (--receipts)."
        ));
    }
    let entries = bundle.entries.iter().map(|it| founding.fill(it));
    let withheld = entries.filter(|logged| logged.parsed.is_none()).count();
    if withheld > 0 {
        said.trust(format!(
            "That the agents' statements that are withheld ({withheld}) concern other business, as their rulings say."
        ));
    }
    said.trust(
        "Who held each key, and anything that was never deposited or came after the cut-off.",
    );
}

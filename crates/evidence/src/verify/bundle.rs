//! A bundle, from the outside in: the zip, the tree, the ledger's signature, the chains, the rules,
//! and last what the entries yield.

use std::{
    collections::BTreeMap,
    io::{Read, Seek},
    sync::Arc,
};

use counterfoil_custody::SessionView;
use counterfoil_session::{Side, World};
use counterfoil_tlog::Head;
use itertools::Itertools;

use super::{
    Trust, Verification,
    comparison::{compare_receipts, compare_tiles},
    envelope::Envelope,
    history::History,
    standing::check_notes,
    versions::Versions,
};
use crate::{
    Doubt, Ending, Failure, Logged, Refusal,
    anchor::check_inclusion,
    archive::Archive,
    entries::Entries,
    exhibits,
    founding::Founding,
    logged::check_chains,
    manifest::{BUNDLE, CHECKPOINT, ENTRIES, PROOF, TIMESTAMP, hash, text},
    replayed::ReplayedBundle,
    report::{self, Enclosed},
    streams::{STREAMS, Streams},
};

/// Enough to show a pattern, and few enough to read.
const DISAGREEMENTS_SHOWN: usize = 10;

/// A bundle that has passed every check.
pub struct OpenBundle {
    pub verification: Verification,
    pub checkpoint: String,
    bundle: Arc<ReplayedBundle>,
}

impl OpenBundle {
    /// In the log's order. Each is parsed only in its turn.
    pub fn entries(&self) -> impl Iterator<Item = Result<Logged, Failure>> {
        let entries = &self.bundle.entries;
        entries
            .iter()
            .map(|entry| entries.vouch(Ok(entries.load(entry).into_owned())))
    }
}

pub fn open_bundle(file: impl Read + Seek + Send, trust: &Trust) -> Result<OpenBundle, Failure> {
    open(Archive::open(file)?, trust)
}

pub(super) fn open(
    archive: Archive<impl Read + Seek + Send>,
    trust: &Trust,
) -> Result<OpenBundle, Failure> {
    let envelope = Envelope::open(archive, BUNDLE, trust.policy("bundle")?)?;
    let (bundle, versions) = read(&envelope)?;
    let bundle = Arc::new(bundle);
    Ok(OpenBundle {
        verification: bundle
            .entries
            .vouch(check(&bundle, &envelope, &versions, trust))?,
        checkpoint: text(&envelope.members, CHECKPOINT)?.into(),
        bundle,
    })
}

fn read(
    envelope: &Envelope<impl Read + Seek + Send>,
) -> Result<(ReplayedBundle, Versions), Failure> {
    let (mut entries, mut versions, mut doubt) =
        (Entries::spooled(), Versions::default(), None::<Doubt>);
    envelope.read_lines(ENTRIES, Logged::from_line, &mut |logged| {
        doubt = doubt.take().or(versions.note(&logged).err());
        entries.push(logged)
    })?;
    let leaves = Vec::from_iter(entries.iter().map(|it| (it.index.0, it.hash)));
    check_inclusion(&leaves, envelope.head, &envelope.read(&[PROOF])?, PROOF)?;
    envelope.check_signer(entries.iter().next())?;
    if let Some(doubt) = doubt {
        return Err(envelope.undecided(doubt));
    }

    let founding = Founding::among(&entries)?;
    check_chains(entries.iter())?;
    let last = entries.iter().next_back().ok_or(Refusal::NoGenesis)?;
    let ending = match envelope.manifest.unlogged_ending(envelope.head.size)? {
        Some(ending) => ending,
        None => entries.vouch(Ending::logged(&entries.load(last)))?,
    };
    let ids = Streams::read(&founding, &envelope.read(&[STREAMS])?)?;
    Ok((
        ReplayedBundle::new(entries, founding, ids, ending, envelope.manifest.names())?,
        versions,
    ))
}

fn check(
    bundle: &Arc<ReplayedBundle>,
    envelope: &Envelope<impl Read + Seek + Send>,
    versions: &Versions,
    trust: &Trust,
) -> Result<Verification, Failure> {
    let config = bundle.replay.world.config();
    envelope.check_versions(versions, config)?;
    check_rulings(bundle)?;
    check_notes(bundle)?;

    for (name, bytes) in bundle.derived() {
        envelope.check_derived(&name, &hash(&bytes))?;
    }
    let enclosed = Enclosed {
        checkpoint: text(&envelope.members, CHECKPOINT)?.into(),
        has_timestamp: envelope.members.contains_key(TIMESTAMP),
        exhibits: exhibits::check(&bundle.session, |name| {
            Ok(envelope.read(&[name])?.remove(name))
        })?,
    };
    let (mut said, files, rendered) = (
        summary(bundle, envelope.head, versions),
        enclosed.exhibits.len(),
        bundle.clone(),
    );
    envelope.check_wording(
        Arc::new(move |out| report::write(&rendered, &enclosed, out)),
        BTreeMap::new(),
        &mut said,
    )?;
    envelope.check_log(config, Some(bundle.scope.session))?;
    if let committed @ 1.. = bundle.session.exhibits().len() {
        said.fact(
            "Exhibits",
            format!("{committed}, of which {files} enclosed"),
        );
    }
    if files > 0 {
        said.check("Each enclosed exhibit is the file that its signer committed to.");
    }

    let history = History::new(trust, "bundle", envelope);
    compare_receipts(bundle, &history, &mut said)?;
    compare_tiles(bundle, &history, &mut said)?;
    envelope.check_trust(&bundle.replay.seen.signatures, trust, &mut said)?;
    note_limits(bundle, &mut said);
    Ok(said)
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
    for (role, name) in report::names_in_short(bundle) {
        said.fact("Name", format!("{role}: {name}"));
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
    said.cut_off(&bundle.ending);
    let is_logged = bundle.ending.is_logged();

    said.check(format!(
        "The log's key signed a tree of {} entries, and all {} of the bundle are in it.",
        head.size,
        bundle.entries.iter().len()
    ));
    said.check(format!(
        "The session's {} entries form one chain from its first to {}.",
        session.entries,
        if is_logged {
            "the cut-off"
        } else {
            "the last that is shown"
        }
    ));
    said.check(match bundle.scope.founding.restated_in {
        Some(_) => "Each stream has the one id that its subject can have since the log's upgrade.",
        None => "Each stream has the one id that its subject can have.",
    });
    if is_logged {
        said.check("No change of policy, of a key or of an agent's standing before the cut-off is missing from its chain.");
    }
    said.check(format!(
        "{} signatures are good, and the rules then in force (version {}) give each ruling again{}.",
        bundle.replay.seen.signatures.count,
        versions.list(),
        if bundle.replay.seen.withheld.is_empty() { "" } else { ", but for what rests on a withheld message" }
    ));
    said
}

fn note_limits(bundle: &ReplayedBundle, said: &mut Verification) {
    let cautions = [
        report::rounded_numbers(bundle),
        report::erased_agents(bundle),
        report::withheld(bundle),
    ];
    let session = &bundle.session;
    for caution in (cautions.into_iter().flatten()).chain(session.deal.describe(session).cautions) {
        said.trust(caution);
    }
    let interruptions = bundle.replay.world.config().interruptions.iter();
    let mut downtimes = interruptions
        .filter(|it| it.from_ms.is_some())
        .map(|it| it.ended.entry)
        .peekable();
    if downtimes.peek().is_some() {
        said.trust(format!(
            "That the ledger was down for as long as these entries say: {}.",
            downtimes.join(", ")
        ));
    }
    let (seen, founding) = (&bundle.replay.seen, &bundle.scope.founding);
    let linked = session.deal.profile().linked.as_ref();
    for (entries, lead) in [
        (&seen.linked, linked.map_or("", |it| it.on_trust)),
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
    let entries = bundle
        .entries
        .iter()
        .filter(|it| !founding.is_restated(it) && !bundle.scope.is_confidential(it));
    let withheld = entries.filter(|it| !bundle.entries.is_shown(it)).count();
    if withheld > 0 {
        said.trust(format!(
            "That the agents' statements that are withheld ({withheld}) concern other business, as their rulings say."
        ));
    }
    said.trust(
        "Who held each key, and anything that was never deposited or came after the cut-off.",
    );
}

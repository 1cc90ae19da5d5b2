//! A bundle, from the outside in: the zip, the tree, the ledger's signature, the chains, the rules,
//! and last what the entries yield.

use counterfoil_protocols::{
    LATEST_RULES, World, knows_rules, ledger::Charter, session::Side, view::SessionView,
};
use counterfoil_statement::Did;
use counterfoil_tlog::{Hash, LogKeys, Policy, Witnessed, verify_multi};

use super::{Trust, Verification, documents::Documents, history::History, list};
use crate::{
    Doubt, Failure, Logged, Refusal,
    archive::{self, Members},
    dossier::Dossier,
    exhibits,
    logged::read_lines,
    manifest::{self, CHECKPOINT, ENTRIES, MANIFEST, Manifest, PROOF, ROTATIONS, TIMESTAMP, text},
    report::{self, clock},
};

/// Enough to show a pattern, and few enough to read.
const DISAGREEMENTS_SHOWN: usize = 10;

pub(super) fn verify(file: &[u8], trust: &Trust) -> Result<Verification, Failure> {
    let policy = trust.policy("bundle")?;
    let members = archive::unpack(file)?;
    let manifest = Manifest::read(&members)?;
    let (chain, witnessed) = open_checkpoint(&members, policy)?;
    let entries = read_lines(text(&members, ENTRIES)?)?;
    check_inclusion(&entries, &members, &witnessed)?;
    // Nothing is called undecided before it is known to be the ledger's own work.
    manifest::check_signature(&members, &ledger(&entries)?)?;
    check_versions(&entries, &manifest)?;

    let dossier = Dossier::new(entries)?;
    check_rulings(&dossier)?;
    check_log_keys(dossier.replay.world.charter(), &chain)?;
    let files = exhibits::check(&dossier.session, &members)?;
    check_derived(&dossier, &members, &manifest, &files)?;

    let mut said = describe(&dossier, &witnessed);
    if let committed @ 1.. = dossier.session.exhibits().len() {
        let enclosed = files.len();
        said.fact(
            "Exhibits",
            format!("{committed}, of which {enclosed} enclosed"),
        );
    }
    if !files.is_empty() {
        said.check("Each enclosed exhibit is the file that its signer committed to.");
    }
    if !policy.logs().contains(chain.current()) {
        said.check(format!(
            "The given key handed the log over to {}.",
            chain.current()
        ));
    }
    note_successions(&chain, &mut said);
    let keys = known_keys(policy, chain);
    let mut history = History::new(&dossier, witnessed.head, &keys);
    history.compare_receipts(&trust.receipts, &mut said)?;
    match &trust.tiles {
        Some(tiles) => history.compare_tiles(&**tiles, &mut said)?,
        None => said.trust(
            "That the log holds no second branch of these streams. Give the log's tiles (--tiles).",
        ),
    }
    Documents::read(&trust.documents)?.compare(&dossier.replay.seen.keys, &mut said)?;
    weigh_time(&members, &witnessed, trust, &mut said)?;
    note_limits(&dossier, &mut said);
    Ok(said)
}

pub(super) fn known_keys(policy: &Policy, chain: LogKeys) -> Vec<LogKeys> {
    // A given key that is not in the chain may be a later one, which signs today's tiles.
    let later = policy
        .logs()
        .iter()
        .filter(|key| chain.iter().all(|known| known != *key));
    let mut keys: Vec<LogKeys> = later.cloned().map(LogKeys::from).collect();
    keys.insert(0, chain);
    keys
}

/// Trust runs only forward. A retired key may have been stolen, so no later key vouches for it.
pub(super) fn open_checkpoint(
    members: &Members,
    policy: &Policy,
) -> Result<(LogKeys, Witnessed), Refusal> {
    let notes = serde_json::from_str::<Vec<String>>(text(members, ROTATIONS)?);
    let notes = notes.map_err(|cause| Refusal::malformed(ROTATIONS, cause))?;
    let checkpoint = text(members, CHECKPOINT)?;
    let open = |trusted| {
        let chain = LogKeys::follow(trusted, &notes)?;
        chain.current().open(checkpoint)?;
        chain.open(checkpoint).map(|_| chain)
    };
    let opened = policy.logs().iter().map(open).reduce(Result::or);
    let chain = opened
        .ok_or(Refusal::ForeignKey)?
        .map_err(Refusal::Checkpoint)?;
    let witnessed = policy
        .clone()
        .with_log(chain.current().clone())
        .open(checkpoint);
    Ok((chain, witnessed.map_err(Refusal::Checkpoint)?))
}

fn check_inclusion(entries: &[Logged], members: &Members, tree: &Witnessed) -> Result<(), Refusal> {
    let proof: Result<Vec<Hash>, _> = text(members, PROOF)?.lines().map(str::parse).collect();
    let proof = proof.map_err(|cause| Refusal::malformed(PROOF, cause))?;
    let leaves = entries
        .iter()
        .map(|Logged { entry, .. }| (entry.index.0, entry.hash));
    verify_multi(&leaves.collect::<Vec<_>>(), tree.head, &proof).map_err(Refusal::Inclusion)
}

/// Read untyped, since a later release's genesis may have members that this one does not know.
fn ledger(entries: &[Logged]) -> Result<Did, Refusal> {
    let genesis = entries.first().filter(|first| first.entry.index.0 == 0);
    let named = genesis.and_then(|genesis| genesis.message()["ledger"].as_str()?.parse().ok());
    named.ok_or(Refusal::NoGenesis)
}

fn unknown_rules(logged: &Logged) -> Doubt {
    Doubt::Rules {
        index: logged.entry.index,
        found: logged.entry.ruling.rules,
        known: LATEST_RULES,
    }
}

fn check_versions(entries: &[Logged], manifest: &Manifest) -> Result<(), Doubt> {
    let shown = || entries.iter().filter(|logged| logged.reading.is_some());
    if let Some(logged) = shown().find(|logged| !knows_rules(logged.entry.ruling.rules)) {
        return Err(unknown_rules(logged));
    }
    match (manifest.report, report::VERSION) {
        (found, known) if found != known => Err(Doubt::Report { found, known }),
        _ => Ok(()),
    }
}

fn check_rulings(dossier: &Dossier) -> Result<(), Refusal> {
    let disagreements = &dossier.replay.seen.disagreements;
    if disagreements.is_empty() {
        return Ok(());
    }
    let shown = disagreements.iter().take(DISAGREEMENTS_SHOWN).cloned();
    Err(Refusal::Disagreement(shown.collect()))
}

/// The keys that signed for the log must be those that its own entries name.
pub(super) fn check_log_keys(charter: &Charter, chain: &LogKeys) -> Result<(), Refusal> {
    let named = charter.log_keys();
    let agrees = |named: LogKeys| {
        chain.rotations().starts_with(named.rotations())
            && chain.iter().next() == named.iter().next()
    };
    let sound = named.is_ok_and(agrees) && chain.current().origin() == charter.origin;
    sound.then_some(()).ok_or(Refusal::ForeignKey)
}

fn check_derived(
    dossier: &Dossier,
    members: &Members,
    manifest: &Manifest,
    files: &[String],
) -> Result<(), Refusal> {
    if (&*manifest.origin, manifest.session) != (dossier.origin(), Some(dossier.scope.session)) {
        return Err(Refusal::NotDerived(MANIFEST.into()));
    }
    let derived = report::derive(dossier, members)?;
    for (name, bytes) in &derived {
        if manifest::member(members, name)? != bytes {
            return Err(Refusal::NotDerived(name.clone()));
        }
    }
    let proven = [ENTRIES, PROOF, CHECKPOINT, ROTATIONS, TIMESTAMP];
    let extra = |name: &&str| {
        !proven.contains(name)
            && !derived.contains_key(*name)
            && files.iter().all(|file| file != name)
    };
    match manifest.names().find(extra) {
        Some(name) => Err(Refusal::Extra(name.into())),
        None => Ok(()),
    }
}

fn describe(dossier: &Dossier, witnessed: &Witnessed) -> Verification {
    let (session, cut_off) = (&dossier.session, &dossier.last().entry);
    let mut said = Verification::of("bundle");
    said.session = Some(dossier.scope.session);
    said.fact("Ledger", dossier.origin());
    said.fact("Session", dossier.scope.session);
    said.fact(
        "Deal",
        format!("{} {}", session.protocol(), session.parties.id),
    );
    for (side, label) in Side::BOTH.into_iter().zip(["Initiator", "Responder"]) {
        if let Some(did) = session.party(side) {
            let heard = if session.is_heard(side) {
                ""
            } else {
                " (never heard)"
            };
            said.fact(label, format!("{did}{heard}"));
        }
    }
    let view = SessionView::new(dossier.scope.session, session);
    let doubts = [
        (" (provisional)", view.provisional),
        (" (contested)", view.contested),
    ];
    let doubts = doubts.map(|(doubt, holds)| if holds { doubt } else { "" });
    said.fact("State", format!("{}{}", view.state, doubts.concat()));
    if let Some(standing) = report::dispute_in_short(dossier) {
        said.fact("Dispute", standing);
    }
    said.fact(
        "Cut-off",
        format!("{}, entry {}", clock(cut_off.ruling.time_ms), cut_off.index),
    );

    said.check(format!(
        "The log's key signed a tree of {} entries, and all {} of the bundle are in it.",
        witnessed.head.size,
        dossier.entries.len()
    ));
    said.check(format!(
        "The session's {} entries form one chain from its first to the cut-off.",
        session.entries
    ));
    said.check("No change of policy, of a key or of an agent's standing before the cut-off is missing from its chain.");
    said.check(format!(
        "{} signatures are good, and version {LATEST_RULES} of the rules gives each ruling again.",
        dossier.replay.seen.signatures
    ));
    said.check("The ledger signed every member, and the report and the record are the ones that the entries yield.");
    said
}

pub(super) fn weigh_time(
    members: &Members,
    witnessed: &Witnessed,
    trust: &Trust,
    said: &mut Verification,
) -> Result<(), Failure> {
    match witnessed.quorum_time {
        Some(seconds) => said.check(format!(
            "Your policy's quorum had cosigned the tree by {}: {}.",
            clock((seconds as i64).saturating_mul(1000)),
            list(witnessed.cosigned.iter().map(|by| &by.witness.name))
        )),
        None => said.trust(
            "That the ledger shows everyone this same log. Give a policy with witnesses (--policy).",
        ),
    }
    match (members.get(TIMESTAMP), &trust.timestamp_roots) {
        (Some(response), Some(roots)) => {
            let stamp = roots.verify(text(members, CHECKPOINT)?, response);
            let stamp = stamp.map_err(Refusal::Timestamp)?;
            let (authority, time) = (stamp.authority, clock(stamp.time_ms as i64));
            said.check(format!(
                "{authority} stamped the tree at {time}, so every entry existed by then."
            ));
        }
        (Some(_), None) => {
            said.trust("The time-stamp. Give its authority's roots (--timestamp-roots).")
        }
        (None, Some(_)) => return Err(Doubt::NoTimestamp.into()),
        (None, None) => {}
    }
    said.trust("The order and time of arrival, which are by the ledger's clock.");
    Ok(())
}

fn note_limits(dossier: &Dossier, said: &mut Verification) {
    let unreplayed = &dossier.replay.seen.unreplayed;
    if !unreplayed.is_empty() {
        said.trust(format!(
            "What the ledger found of the handshake, another session, that these entries cite: {}.",
            list(unreplayed)
        ));
    }
    let entries = dossier.entries.iter();
    let withheld = entries.filter(|logged| logged.reading.is_none()).count();
    if withheld > 0 {
        said.trust(format!(
            "That the agents' statements that are withheld ({withheld}) concern other business, as their rulings say."
        ));
    }
    said.trust(
        "Who held each key, and anything that was never deposited or came after the cut-off.",
    );
}

/// A successor's log can be whole, and still lack what the ended log had taken in.
pub(super) fn note_successions(chain: &LogKeys, said: &mut Verification) {
    for ended in chain.rotations().iter().filter(|it| it.is_succession()) {
        said.trust(format!(
            "That no deposit is lost. The log {} ended, and its successor kept its first {} entries: anything later is here only if it was deposited again.",
            ended.old.origin(),
            ended.head.size
        ));
    }
}

//! A ledger in memory that holds all its own keys, and does with them whatever a test asks.

use std::{io, sync::Arc};

use counterfoil_custody::Sessions;
use counterfoil_governance::{Enrol, Genesis, Policy, RaiseRules, RotateLogKey, Upgrade};
use counterfoil_rules::{
    Authenticated, CarryOver, Command, Decision, LATEST_RULES, MemoryWorld, Observation, Parsed,
    State, authenticate_under, decide, decide_genesis, next_take_up, observe, rules_for,
    standing_note,
};
use counterfoil_session::{Role, Seat, Stated, World};
use counterfoil_statement::{
    Did, Digest, Entry, EntryIndex, LedgerSecret, Protocol, Receipt, SessionKey, SessionRef,
    Signer, Statement, StreamId, StreamSalt, Subject, json,
};
use counterfoil_tlog::{
    Frontier, Growth, Hash, LogSigner, Nodes, Proof, Tile, encode_entries, prove_multi,
};
use serde_json::{Value, json};

use super::{pack, read_lines, unpack};
use crate::{
    Anchor, Draft, Ending, Log, Logged, Tiles, Trust, agents_behind,
    anchor::proof_text,
    archive::Members,
    entries::Entries,
    founding::Founding,
    manifest::{
        CHECKPOINT, ENTRIES, MANIFEST, Manifest, PROOF, RENDERER, REPORT, SIGNATURE, hash, text,
    },
    names::Names,
    replayed::ReplayedBundle,
    report::{self, Enclosed},
    streams::Streams,
};

pub const ORIGIN: &str = "ledger.example/test";

/// 2027-01-01T00:00:00Z.
pub const NOW_MS: i64 = 1_798_761_600_000;

/// With a nonce that is not random, so that a story gives the same log each time.
fn sign_at(
    now_ms: i64,
    signer: &Signer,
    protocol: Protocol,
    parties: Option<&SessionRef>,
    message: &Value,
) -> String {
    let mut payload =
        json!({"aud": ORIGIN, "iat": now_ms / 1000, "protocol": protocol, "message": message});
    if let Some(parties) = parties {
        payload["session"] = json!(parties);
    }
    payload["jti"] = json!(Digest::of_json(&payload));
    signer.jws(
        Some("counterfoil-statement+jwt"),
        &json::canonical(&payload),
    )
}

#[derive(Clone)]
pub struct Custodian {
    pub now_ms: i64,
    pub log_key: LogSigner,
    pub ledger: Signer,
    pub operator: Signer,
    pub world: MemoryWorld,
    pub entries: Vec<Logged>,
}

impl Custodian {
    pub fn new() -> Self {
        Self::under(LATEST_RULES)
    }

    /// A log that begins under this version of the rules.
    pub fn under(rules: u32) -> Self {
        let (ledger, operator) = (Signer::from_seed([255; 32]), Signer::from_seed([254; 32]));
        let log_key = LogSigner::new(ORIGIN, [253; 32]).unwrap();
        let secret = LedgerSecret::of(&ledger);
        let genesis = Observation::Genesis(Box::new(Genesis {
            origin: ORIGIN.into(),
            operator: operator.did().clone(),
            ledger: ledger.did().clone(),
            log_key: log_key.verifier().to_string(),
            policy: Policy::default(),
            stream_key: (rules >= 2).then(|| secret.stream_key()),
            stream_salt: (rules < 2).then_some(StreamSalt([7; 32])),
        }));
        let statement = sign_at(NOW_MS, &ledger, Protocol::Ledger, None, &genesis.to_value());
        let parsed = Parsed::new(Statement::parse(&statement).unwrap());
        let Decision { stream, ruling } = decide_genesis(&parsed, rules, NOW_MS, [0; 32]).unwrap();
        let entry = Entry::new(EntryIndex(0), stream, 0, None, ruling);
        Self {
            now_ms: NOW_MS,
            log_key,
            ledger,
            operator,
            world: MemoryWorld::new(&parsed, &entry, &secret).unwrap(),
            entries: vec![Logged::new(entry, parsed.statement)],
        }
    }

    pub fn trust(&self) -> Trust {
        Trust {
            policy: Some(self.log_key.verifier().into()),
            ..Trust::default()
        }
    }

    pub fn key(&self, protocol: Protocol, parties: &SessionRef) -> SessionKey {
        self.world.stream(Subject::Session(protocol, parties))
    }

    pub fn sign(
        &self,
        signer: &Signer,
        protocol: Protocol,
        parties: Option<&SessionRef>,
        message: &Value,
    ) -> String {
        sign_at(self.now_ms, signer, protocol, parties, message)
    }

    /// With its document, unless it is a did:key.
    pub fn enrol(&mut self, agent: &Signer) -> Entry {
        let document = (!agent.did().is_key()).then(|| agent.document().into());
        let enrol = Enrol::new(agent.did().clone());
        self.order(&Command::Enrol(Enrol { document, ..enrol }).to_value())
    }

    pub fn order(&mut self, message: &Value) -> Entry {
        self.take(&self.sign(&self.operator, Protocol::Ledger, None, message))
    }

    pub fn rotate_to(&mut self, seed: u8) {
        let new = LogSigner::new(ORIGIN, [seed; 32]).unwrap();
        let announcement = self.log_key.hand_over(&new, self.tree().head());
        self.log_key = new;
        self.state(&Observation::RotateLogKey(RotateLogKey { announcement }));
    }

    /// From version 1 of the rules to version 2, with its agents.
    pub fn upgrade(&mut self) {
        self.upgrade_as(|_| {}, |_| true)
    }

    /// It bends what it restates of the genesis, and restates only the entries that `keep` keeps.
    pub fn upgrade_as(&mut self, bend: impl FnOnce(&mut Upgrade), keep: impl Fn(&Entry) -> bool) {
        let (earlier, salt) = (self.entries.clone(), self.world.config().salt);
        let mut upgrade = Upgrade::new(self.world.secret().stream_key(), earlier[0].message());
        bend(&mut upgrade);
        self.state(&Observation::RaiseRules(RaiseRules {
            version: 2,
            upgrade: Some(upgrade),
        }));
        for Logged { entry, parsed } in earlier {
            let from = entry.leaf.stream;
            if CarryOver::due(salt, from, &State::of(&self.world, from)).is_some() {
                self.state(&Observation::CarryOver(CarryOver { from }));
            }
            if let Some(note) =
                standing_note(&self.world, &parsed.unwrap(), &entry).filter(|_| keep(&entry))
            {
                self.take(&self.sign(&self.ledger, Protocol::Ledger, None, &note));
            }
        }
    }

    pub fn state(&mut self, order: &Observation) -> Entry {
        self.take(&self.sign(&self.ledger, Protocol::Ledger, None, &order.to_value()))
    }

    /// As an honest ledger does.
    pub fn take(&mut self, statement: &str) -> Entry {
        let (now_ms, entry) = (self.now_ms, self.take_as(statement, |_| {}));
        let parsed = self.entries.last().unwrap().parsed.as_ref().unwrap();
        for order in observe(&self.world, parsed, &entry) {
            self.take(&self.sign(&self.ledger, Protocol::Ledger, None, &order));
        }
        if self.now_ms == now_ms + 1_000 {
            self.now_ms = now_ms;
            self.take_up(entry.leaf.stream);
            self.now_ms = now_ms + 1_000;
        }
        entry
    }

    /// Records the next early message that is due, if one is.
    pub fn take_up(&mut self, key: SessionKey) {
        let fetch = |index: EntryIndex| self.entries[index.0 as usize].statement().cloned();
        if let Some(due) = next_take_up(&self.world, key, self.now_ms, fetch) {
            self.record(due, |_| {});
        }
    }

    /// Records whatever `bend` makes of the decision, and no follow-up.
    pub fn take_as(&mut self, statement: &str, bend: impl FnOnce(&mut Decision)) -> Entry {
        let statement = Statement::parse(statement).unwrap();
        let authenticated =
            authenticate_under(&self.world, statement, self.world.config().rules).unwrap();
        self.record(authenticated, bend)
    }

    fn record(&mut self, authenticated: Authenticated, bend: impl FnOnce(&mut Decision)) -> Entry {
        let mut decision = decide(
            &self.world,
            &authenticated,
            rules_for(&self.world, &authenticated),
            self.now_ms,
            [0; 32],
        )
        .unwrap();
        bend(&mut decision);
        let mut earlier = self.entries.iter().map(|logged| &logged.entry);
        let last = earlier.rfind(|entry| entry.leaf.stream == decision.stream);
        let entry = Entry::new(
            EntryIndex(self.entries.len() as u64),
            decision.stream,
            last.map_or(0, |last| last.leaf.position + 1),
            last.map(|last| last.hash),
            decision.ruling,
        );
        self.world.evolve(&authenticated, &entry).unwrap();
        self.entries.push(Logged::new(
            entry.clone(),
            authenticated.into_parsed().statement,
        ));
        self.now_ms += 1_000;
        entry
    }

    /// Keeps the entries of `stream` in the tree, and goes on as if it had none.
    pub fn bury(&mut self, stream: StreamId) {
        let (genesis, secret) = (&self.entries[0], LedgerSecret::of(&self.ledger));
        self.world = MemoryWorld::new(genesis.parsed.as_ref().unwrap(), genesis, &secret).unwrap();
        for Logged { entry, parsed } in &mut self.entries[1..] {
            match entry.leaf.stream == stream {
                true => entry.leaf.stream = StreamId([0; 32]),
                false => self.world.evolve(parsed.as_ref().unwrap(), entry).unwrap(),
            }
        }
    }

    /// Keeps the last entry in the tree, but goes on as if the world were still `before`.
    pub fn bury_last(&mut self, before: MemoryWorld) {
        self.world = before;
        // Only the bookkeeping changes: the leaf's bytes, and so the tiles, still name its stream.
        self.entries.last_mut().unwrap().entry.leaf.stream = StreamId([0; 32]);
    }

    fn tree(&self) -> Growth {
        let leaves: Vec<Hash> = self
            .entries
            .iter()
            .map(|logged| logged.entry.hash)
            .collect();
        Frontier::default().extend(&leaves)
    }

    fn checkpoint(&self) -> String {
        self.log_key.sign(self.tree().head())
    }

    pub fn receipt(&self, entry: &Entry) -> Receipt {
        let proof = Proof {
            index: entry.index.0,
            path: self.tree().inclusion(entry.index.0).unwrap(),
            checkpoint: self.checkpoint(),
        };
        let statement = self.entries[entry.index.0 as usize].statement().unwrap();
        Receipt::new(entry, &proof, Some(statement.jws().as_str().into()))
    }

    pub fn tiles(&self) -> Option<Box<dyn Tiles + Send>> {
        Some(Box::new(self.clone()))
    }

    pub fn anchor(&self, indices: &[u64]) -> Anchor {
        Anchor {
            checkpoint: self.checkpoint(),
            proof: prove_multi(self, indices, self.entries.len() as u64).unwrap(),
            rotations: self.world.config().log_rotations.clone(),
            timestamp: None,
        }
    }

    pub fn snapshot(&self) -> Arc<dyn Log> {
        Arc::new(self.clone())
    }

    /// The cut-off that is true now.
    pub fn cut_off(&self, key: SessionKey) -> Observation {
        let requester = self.world.session(key).unwrap().parties.initiator.clone();
        Observation::CutOff(agents_behind(&self.snapshot(), key).unwrap().cut_off(
            &self.world,
            key,
            requester,
        ))
    }

    pub fn ending_at(&self, entry: &Entry) -> Ending {
        Ending::logged(&self.entries[entry.index.0 as usize]).unwrap()
    }

    /// As if it could not log `request`.
    pub fn unlogged(&self, request: Observation) -> Ending {
        Ending::unlogged(self.entries.len() as u64, self.now_ms, request)
    }

    pub fn draft(&mut self, key: SessionKey) -> Draft {
        let entry = self.state(&self.cut_off(key));
        Draft::new(&self.snapshot(), self.ending_at(&entry)).unwrap()
    }

    /// With `file` for each exhibit.
    pub fn seal(&self, draft: &Draft, anchor: Anchor, file: Option<&[u8]>) -> Vec<u8> {
        let mut zip = Vec::new();
        draft
            .write(anchor, |_| file.map(Vec::from), &self.ledger, &mut zip)
            .unwrap();
        zip
    }

    pub fn bundle(&mut self, key: SessionKey) -> Vec<u8> {
        let draft = self.draft(key);
        self.seal(&draft, self.anchor(&draft.indices()), None)
    }

    /// Changes the members of a bundle or an export, and signs a manifest of the result.
    pub fn resign(&self, file: &[u8], edit: impl FnOnce(&mut Members)) -> Vec<u8> {
        self.resign_as(RENDERER, file, edit)
    }

    pub fn resign_as(
        &self,
        renderer: u32,
        file: &[u8],
        edit: impl FnOnce(&mut Members),
    ) -> Vec<u8> {
        self.forge(file, |manifest, members| {
            manifest.report = renderer;
            edit(members)
        })
    }

    /// As [`Self::resign`], with the manifest too.
    pub fn forge(&self, file: &[u8], edit: impl FnOnce(&mut Manifest, &mut Members)) -> Vec<u8> {
        let mut members = unpack(file);
        let mut manifest: Manifest =
            serde_json::from_slice(&members.remove(MANIFEST).unwrap()).unwrap();
        members.remove(SIGNATURE);
        edit(&mut manifest, &mut members);
        manifest.members = members
            .iter()
            .map(|(name, bytes)| (name.clone(), hash(bytes)))
            .collect();
        manifest.sign_into(&mut members, &self.ledger);
        pack(&members)
    }

    /// Changes the entries of a bundle, proves the new ones, and renders them if they can be.
    pub fn reselect(&self, bundle: &[u8], edit: impl FnOnce(&mut Vec<Logged>)) -> Vec<u8> {
        self.forge(bundle, |manifest, members| {
            let mut entries = read_lines(text(members, ENTRIES).unwrap());
            edit(&mut entries);
            let mut indices: Vec<u64> = entries.iter().map(|logged| logged.entry.index.0).collect();
            indices.sort_unstable();
            members.extend(proven(&entries, self.anchor(&indices)));
            let unlogged = manifest.unlogged_ending(self.entries.len() as u64).unwrap();
            if let Some(bundle) = replayed(entries, unlogged, members, manifest.names()) {
                members.extend(bundle.derived());
                let checkpoint = text(members, CHECKPOINT).unwrap().into();
                let enclosed = Enclosed {
                    checkpoint,
                    has_timestamp: false,
                    exhibits: Vec::new(),
                };
                let mut html = Vec::new();
                report::write(&bundle, &enclosed, &mut html).unwrap();
                members.insert(REPORT.into(), html);
            }
        })
    }
}

fn replayed(
    lines: Vec<Logged>,
    unlogged: Option<Ending>,
    members: &Members,
    names: Names,
) -> Option<ReplayedBundle> {
    let (ending, mut entries) = (
        unlogged.or(Ending::logged(lines.last()?).ok())?,
        Entries::spooled(),
    );
    lines.into_iter().for_each(|it| entries.push(it).unwrap());
    let founding = Founding::among(&entries).ok()?;
    let ids = Streams::read(&founding, members).ok()?;
    ReplayedBundle::new(entries, founding, ids, ending, names).ok()
}

/// The members that are not derived.
pub fn proven(entries: &[Logged], anchor: Anchor) -> Members {
    let lines: String = entries.iter().map(Logged::to_line).collect();
    let proof = proof_text(&anchor.proof);
    let mut members = anchor.into_members();
    members.extend([(PROOF.into(), proof.into()), (ENTRIES.into(), lines.into())]);
    members
}

impl Log for Custodian {
    fn introduced(&self, key: SessionKey) -> io::Result<[Option<Stated>; 2]> {
        let session = self.world.session(key);
        Ok(session.map_or([None, None], |it| it.deal.describe(&it).names))
    }

    /// As a reader of neither side knows it.
    fn seat(&self, did: &Did) -> Option<Seat> {
        let enrolment = self.world.agent(did)?.enrolment.clone()?;
        (enrolment.role == Role::Arbiter).then_some(Seat {
            role: enrolment.role,
            organisation: enrolment.organisation,
            name: enrolment.name,
        })
    }

    fn secret(&self) -> &LedgerSecret {
        self.world.secret()
    }

    fn chain(&self, stream: StreamId) -> io::Result<Vec<EntryIndex>> {
        let own = self.entries.iter().filter(|it| it.leaf.stream == stream);
        Ok(own.map(|it| it.index).collect())
    }

    fn entries<'a>(
        &'a self,
        indices: &'a [EntryIndex],
    ) -> Box<dyn Iterator<Item = io::Result<Logged>> + 'a> {
        Box::new(
            indices
                .iter()
                .map(|index| Ok(self.entries[index.0 as usize].clone())),
        )
    }

    fn session(&self, key: SessionKey) -> io::Result<(Protocol, SessionRef)> {
        let session = self.world.session(key).unwrap();
        Ok((session.protocol(), session.parties.clone()))
    }

    fn prove(&self, indices: &[u64]) -> io::Result<Vec<Hash>> {
        Ok(self.anchor(indices).proof)
    }
}

impl Nodes for Custodian {
    type Error = counterfoil_tlog::Error;

    fn nodes(&self, level: u8, start: u64, count: usize) -> Result<Vec<Hash>, Self::Error> {
        let (tree, leaves) = (
            self.tree(),
            self.entries.iter().map(|logged| (0, logged.entry.hash)),
        );
        let nodes = leaves.chain(tree.tile_nodes().map(|(level, _, hash)| (level, hash)));
        let row = nodes.filter_map(|(at, hash)| (at == level).then_some(hash));
        Ok(row.skip(start as usize).take(count).collect())
    }
}

impl Tiles for Custodian {
    fn checkpoint(&self) -> Result<String, String> {
        Ok(Custodian::checkpoint(self))
    }

    fn tile(&self, tile: Tile) -> Result<Vec<u8>, String> {
        let entries = &self.entries[tile.start() as usize..][..tile.width.into()];
        Ok(encode_entries(
            entries.iter().map(|it| it.entry.leaf_bytes()),
        ))
    }
}

//! The ledger's own rules, run again over a bundle's entries.
//!
//! The state follows the recorded rulings, as in a rebuild, so one wrong ruling is one disagreement.

use std::{
    borrow::Cow,
    collections::{BTreeSet, HashSet},
};

use counterfoil_custody::{SessionMessage, Sessions};
use counterfoil_governance::cannot_replay;
use counterfoil_rules::{
    AuthError, Authenticated, Decision, Message, Observation, Parsed, authenticate_under, decide,
    decide_genesis, destination, next_take_up, observe, outcomes, profile, rules_for,
};
use counterfoil_session::World;
use counterfoil_statement::{Did, Effect, Entry, EntryIndex, Finding, Ruling, StreamId, Verdict};
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::{
    Logged, Refusal,
    disclosure::Scope,
    entries::{Entries, ROOM},
    excerpt::{Excerpt, Turn},
    signatures::Signatures,
};

/// Bounds the copies of statements that wait between the signature checks and the rules.
const RUN: usize = 256;
const RUN_WEIGHT: usize = ROOM / 4;

#[derive(Default)]
pub(crate) struct ReplayNotes {
    pub disagreements: Vec<String>,
    /// Entries whose ruling rests in part on another session.
    pub unreplayed: Vec<EntryIndex>,
    /// Entries whose signer the ledger took for an officer of a party.
    pub by_officers: Vec<EntryIndex>,
    /// Entries with a downgrade that rests on what the author put forward in other sessions.
    pub downgrades: Vec<EntryIndex>,
    /// Entries whose ruling rests on the keys or the standing of an agent that has been erased.
    pub on_erased: Vec<EntryIndex>,
    /// Entries whose findings rest on the sessions that share a link with this one.
    pub linked: Vec<EntryIndex>,
    /// The confidential messages that the bundle has only the rulings of.
    pub withheld: Vec<EntryIndex>,
    /// Entries whose ruling cannot be given again without those.
    pub on_withheld: Vec<EntryIndex>,
    pub signatures: Signatures,
}

pub(crate) struct Replay {
    pub world: Excerpt,
    pub seen: ReplayNotes,
}

struct Replayer<'a> {
    excerpt: Excerpt,
    scope: &'a Scope,
    seen: ReplayNotes,
    nonces: HashSet<(Did, String)>,
    /// What the ledger has yet to state, with the entry that calls for it and the stream it goes in.
    owed: Vec<(&'a Entry, StreamId, Value)>,
    entries: &'a Entries,
    /// The early message that the session's next deposit must take up, and the entry that made it due.
    due: Option<(Authenticated, &'a Entry)>,
}

/// Fails only if there is no state to go on from.
pub(crate) fn replay(entries: &Entries, scope: &Scope) -> Result<Replay, Refusal> {
    let mut rest = entries.iter();
    let genesis = entries.load(rest.next().ok_or(Refusal::NoGenesis)?);
    let mut replayer = Replayer {
        excerpt: Excerpt::new(scope, entries)?,
        scope,
        seen: ReplayNotes::default(),
        nonces: HashSet::new(),
        owed: Vec::new(),
        entries,
        due: None,
    };
    if let Some(parsed) = &genesis.parsed {
        replayer.judge_genesis(parsed, &genesis);
    }

    let (mut run, mut weight) = (Vec::new(), 0);
    for entry in rest {
        let logged = entries.load(entry);
        // Keys change only outside the session, so the signatures up to each such entry are checked at once.
        let may_change_keys = logged.parsed.is_some() && logged.leaf.stream != scope.session;
        weight += logged.weight();
        run.push((entry, logged));
        if may_change_keys || run.len() == RUN || weight > RUN_WEIGHT {
            replayer.take_run(std::mem::take(&mut run))?;
            weight = 0;
        }
    }
    replayer.take_run(run)?;
    replayer.take_due(None);
    for (entry, _, message) in std::mem::take(&mut replayer.owed) {
        let kind = message["type"].as_str().unwrap_or_default();
        let cause = format!("the ledger's {kind} that should follow it is missing");
        replayer.disagree(entry, cause);
    }
    Ok(Replay {
        world: replayer.excerpt,
        seen: replayer.seen,
    })
}

impl<'a> Replayer<'a> {
    fn disagree(&mut self, entry: &Entry, cause: String) {
        let sentence = format!("entry {}: {cause}", entry.index);
        self.seen.disagreements.push(sentence);
    }

    fn take_run(&mut self, run: Vec<(&'a Entry, Cow<'_, Logged>)>) -> Result<(), Refusal> {
        let excerpt = &self.excerpt;
        let check = |(_, logged): &(_, Cow<'_, Logged>)| {
            let statement = logged.statement()?;
            // Made before the copy, it serves both the check and the rules.
            statement.message_digest();
            Some(authenticate_under(
                excerpt,
                statement.clone(),
                logged.ruling.rules,
            ))
        };
        let checked: Vec<_> = run.par_iter().map(check).collect();
        for ((entry, logged), authenticated) in run.into_iter().zip(checked) {
            self.cross_off_owed(&logged);
            if let Some((parsed, authenticated)) = logged.parsed.as_ref().zip(authenticated) {
                self.take(parsed, entry, authenticated)?;
            } else if self.scope.is_confidential(entry) {
                self.take_withheld(entry)?;
            }
        }
        Ok(())
    }

    fn judge_genesis(&mut self, parsed: &Parsed, entry: &Entry) {
        let ruling = &entry.ruling;
        let cause = match authenticate_under(&self.excerpt, parsed.statement.clone(), ruling.rules)
        {
            Err(error) => Some(error.to_string()),

            Ok(_) => decide_genesis(parsed, ruling.rules, ruling.time_ms, ruling.salt)
                .and_then(|due| differs(entry, ruling, due)),
        };
        self.seen.signatures.count += 1;
        if let Some(cause) = cause {
            self.disagree(entry, cause);
        }
    }

    fn take(
        &mut self,
        parsed: &Parsed,
        entry: &'a Entry,
        authenticated: Result<Authenticated, AuthError>,
    ) -> Result<(), Refusal> {
        let is_deposit =
            entry.leaf.stream == self.scope.session && parsed.statement.session().is_some();
        let early = is_deposit.then(|| self.take_due(Some(entry))).flatten();
        let is_new = early.is_none();
        let authenticated = early.map_or(authenticated, Ok);
        // A withheld message excuses no forgery: only what the rules make of a soundly signed one.
        let kept = profile(entry.ruling.protocol).and_then(|it| it.confidential.as_ref());
        let may_rest_on_withheld = !self.seen.withheld.is_empty()
            && authenticated.as_ref().is_ok_and(|it| {
                kept.is_some_and(|kept| kept.dependants.contains(&it.kind(entry.ruling.rules)))
                    && it.checks().signatures.failures().next().is_none()
            });
        let cause = match authenticated {
            Ok(authenticated) => self.judge(&authenticated, entry),
            Err(error) => Some(format!("its statement is not authentic ({error})")),
        };
        let statement = &parsed.statement;
        let doubled = !self
            .nonces
            .insert((statement.signer().clone(), statement.jti().into()))
            && is_new;
        let doubled = doubled.then(|| "its statement had been recorded before".into());
        match cause.or(doubled) {
            Some(_) if may_rest_on_withheld => self.seen.on_withheld.push(entry.index),
            Some(cause) => self.disagree(entry, cause),
            None => {}
        }
        self.excerpt.states.evolve(parsed, entry)?;
        if is_deposit {
            self.find_due(entry);
        }
        // Only the session's own entries: what follows from the others is not all in the bundle.
        if entry.leaf.stream == self.scope.session {
            self.note_owed(entry, observe(&self.excerpt, parsed, entry));
        }
        Ok(())
    }

    fn take_withheld(&mut self, entry: &'a Entry) -> Result<(), Refusal> {
        self.seen.withheld.push(entry.index);
        (self.excerpt.states).evolve_withheld(self.scope.parties(), entry)?;
        self.find_due(entry);
        let (world, key) = (&self.excerpt, self.scope.session);
        let due = world.session(key).map(|it| outcomes(world, key, &it));
        self.note_owed(entry, due.unwrap_or_default());
        Ok(())
    }

    fn find_due(&mut self, after: &'a Entry) {
        let entries = self.entries;
        let fetch = |index| {
            Some(
                entries
                    .disclosed(entries.get(index)?)
                    .statement()?
                    .into_owned(),
            )
        };
        let due = next_take_up(
            &self.excerpt,
            self.scope.session,
            after.ruling.time_ms,
            fetch,
        );
        self.due = due.map(|it| (it, after));
    }

    fn note_owed(&mut self, entry: &'a Entry, messages: Vec<Value>) {
        for message in messages {
            let stream = destination(&self.excerpt, &message, entry.ruling.time_ms);
            let here = stream.filter(|stream| self.scope.holds(*stream));
            self.owed
                .extend(here.map(|stream| (entry, stream, message)));
        }
    }

    /// The early message that is due, if `next` takes it up in the commit that made it due.
    fn take_due(&mut self, next: Option<&Entry>) -> Option<Authenticated> {
        let (due, after) = self.due.take()?;
        let waited = due.taken_up()?;
        if next.is_some_and(|it| {
            it.ruling.taken_up == Some(waited) && it.ruling.time_ms == after.ruling.time_ms
        }) {
            return Some(due);
        }
        self.disagree(
            after,
            format!("the early message of entry {waited} should have been taken up after it"),
        );
        None
    }

    fn cross_off_owed(&mut self, logged: &Logged) {
        let Logged { entry, parsed } = logged;
        let settles = |(_, stream, message): &(_, StreamId, Value)| {
            *stream == entry.leaf.stream
                && message["type"] == entry.ruling.kind
                && (parsed.is_none() || logged.message() == message)
        };
        if let Some(at) = self.owed.iter().position(settles) {
            self.owed.remove(at);
        }
    }

    fn judge(&mut self, authenticated: &Authenticated, entry: &Entry) -> Option<String> {
        self.seen.signatures.note(authenticated);
        let ruling = &entry.ruling;
        if ruling.rules < 2 && matches!(authenticated.statement.voice(), Ok(Some(_))) {
            return Some("version 1 of the rules judged it, and does not know its voice".into());
        }
        if self.scope.erased.contains(&ruling.signer) {
            return Some(
                "the cut-off calls its signer erased, which no signer in a session can be".into(),
            );
        }
        // A signer's revocation must be in the bundle, whether or not this ruling turned on it.
        self.excerpt.standing(&ruling.signer);
        // Only the ledger knows which is so, and either may give the recorded ruling.
        let (cause, turn) = self.compare(authenticated, entry, false);
        let (cause, turn) = match cause {
            Some(_) if turn.asked_for_versions => self.compare(authenticated, entry, true),
            _ => (cause, turn),
        };
        let is_excused = cause.is_some() && self.rests_on_erased(authenticated);
        let (seen, index) = (&mut self.seen, entry.index);
        seen.on_erased.extend(is_excused.then_some(index));
        seen.unreplayed
            .extend(turn.looked_at_other_session.then_some(index));
        seen.linked.extend(turn.asked_for_links.then_some(index));
        seen.by_officers
            .extend(turn.trusted_an_officer.then_some(index));
        seen.downgrades
            .extend(turn.knew_higher_version.then_some(index));
        cause.filter(|_| !is_excused)
    }

    /// Whether the ledger judged it by what it then knew of an agent that it has since erased.
    fn rests_on_erased(&self, authenticated: &Authenticated) -> bool {
        let mut erased = self.scope.erased.iter();
        match authenticated.observation() {
            Some(Observation::CutOff(it)) => {
                erased.any(|did| it.agents.contains_key(did) && !it.erased.contains(did))
            }
            _ => erased.any(|did| authenticated.checks().signers().any(|it| it == did)),
        }
    }

    /// How the recorded ruling differs from the one that the rules give, and what they needed.
    fn compare(
        &self,
        authenticated: &Authenticated,
        entry: &Entry,
        knew_higher_version: bool,
    ) -> (Option<String>, Turn) {
        let (world, ruling) = (&self.excerpt, &entry.ruling);
        let given = Turn {
            acts_for: ruling.author.clone().or(ruling.speaks_for.clone()),
            knew_higher_version,
            erased: match authenticated.observation() {
                Some(Observation::CutOff(it)) => &it.erased & &self.scope.erased,
                _ => BTreeSet::new(),
            },
            ..Turn::default()
        };
        let rules = rules_for(world, authenticated);
        let (due, turn) = world.in_turn(given, || {
            decide(world, authenticated, rules, ruling.time_ms, ruling.salt)
        });
        let lacks_messages = self.lacks_messages(authenticated);
        let cause = match due {
            Err(unrecorded) => Some(format!("it should not be recorded ({unrecorded})")),
            Ok(due) if turn.looked_at_other_session || turn.asked_for_links || lacks_messages => {
                self.differs_within(entry, due, &turn, lacks_messages)
            }
            Ok(due) => differs(entry, ruling, due),
        };
        (cause, turn)
    }

    /// Whether it is a message of a deal of which an earlier one is withheld.
    fn lacks_messages(&self, parsed: &Parsed) -> bool {
        !self.seen.withheld.is_empty()
            && matches!(
                parsed.message,
                Ok(Message::Session(SessionMessage::Deal(_)))
            )
    }

    /// As [`differs`], leaving out the findings that rest on another session or on a withheld message.
    fn differs_within(
        &self,
        entry: &Entry,
        mut due: Decision,
        turn: &Turn,
        lacks_messages: bool,
    ) -> Option<String> {
        let ruling = &entry.ruling;
        let session = self.excerpt.session(entry.leaf.stream);
        let state_before = session.map(|session| session.state().to_string());
        let mut replayable = ruling.clone();
        let linked = profile(ruling.protocol).and_then(|it| it.linked.as_ref());
        let linked = linked
            .filter(|_| turn.asked_for_links)
            .map_or(&[][..], |it| it.codes);
        let is_cited = |it: &Finding| turn.looked_at_other_session && cannot_replay(&it.code);
        // What this session shows by itself must still have been found.
        let is_due = |it: &Finding| due.ruling.findings.iter().any(|due| due.code == it.code);
        let may_be_unseen = |it: &Finding| lacks_messages || linked.contains(&&*it.code);
        replayable
            .findings
            .retain(|it| !is_cited(it) && (!may_be_unseen(it) || is_due(it)));
        let cause = ruling.findings.first().filter(|_| !ruling.accepted());
        if cause.is_some_and(is_cited) {
            // The rules stopped there, so only what was settled before can be compared.
            due.ruling.verdict = Verdict::Refused;
            (due.ruling.effect, due.ruling.refers) = (Effect::None, None);
            due.ruling.state = state_before.or(ruling.state.clone());
            due.ruling.findings.clone_from(&replayable.findings);
        }
        differs(entry, &replayable, due)
    }
}

/// How `recorded`, the ruling of `entry`, differs from the one that is due.
fn differs(entry: &Entry, recorded: &Ruling, due: Decision) -> Option<String> {
    if due.stream != entry.leaf.stream {
        return Some(match due.ruling.findings.first() {
            Some(Finding { code, detail, .. }) if !due.ruling.accepted() => {
                let kind = &recorded.kind;
                format!("a {kind} like it is to be refused with {code} ({detail})")
            }
            _ => "it belongs in another stream".into(),
        });
    }
    // A finding's sentence may be reworded by any release. Its code and its alert may not.
    let members = |ruling: &Ruling| {
        let codes = ruling.findings.iter().map(|finding| match finding.alert {
            Some(alert) => json!([finding.code, alert]),
            None => json!(finding.code),
        });
        let mut members = json!(ruling);
        members["findings"] = codes.collect();
        members
    };
    let (recorded, due) = (members(recorded), members(&due.ruling));
    let names = [&recorded, &due].into_iter().filter_map(Value::as_object);
    let names: BTreeSet<&String> = names.flat_map(|members| members.keys()).collect();
    let differences = names
        .into_iter()
        .filter(|name| recorded[name] != due[name])
        .map(|name| format!("{name} {}, where {} is due", recorded[name], due[name]))
        .join(", and ");
    (!differences.is_empty()).then(|| format!("its ruling has {differences}"))
}

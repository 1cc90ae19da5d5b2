//! Which entries an export holds, besides its sessions'.

use std::{collections::BTreeSet, io};

use counterfoil_rules::Observation;
use counterfoil_statement::{Did, EntryIndex, SessionKey, StreamId, Subject};
use itertools::chain;

use super::{
    roster::{Roster, own_subjects},
    scope::ExportScope,
};
use crate::{
    Ending, Log, Logged,
    founding::{Founding, opening_of},
    streams::Streams,
};

/// What is to be exported.
pub struct Plan {
    pub ending: Ending,
    pub agents: Vec<Did>,
    /// Theirs that may have an entry in the period, oldest first, each with its length.
    pub sessions: Vec<(SessionKey, u64)>,
    /// The erasures that concern them, and all holds and releases on their sessions, whoever holds.
    pub retention: Vec<EntryIndex>,
    /// Only the operator sees its own holds, and the attempts that failed authentication.
    pub by_operator: bool,
}

impl Plan {
    pub(super) fn chain(&self, log: &dyn Log, stream: StreamId) -> io::Result<Vec<EntryIndex>> {
        log.chain_to(stream, self.ending.last)
    }

    /// The genesis, any upgrade, and the request if it is logged. The genesis is withheld unless its salt is needed.
    pub(super) fn opening(&self, log: &dyn Log) -> io::Result<Vec<Logged>> {
        let mut opening = opening_of(log, self.ending.last)?;
        let founding = Founding::of(&opening)?;
        if self.ending.is_logged() {
            opening.push(log.entry(self.ending.last)?);
        }
        let Some(upgrade) = founding.upgraded_in else {
            return Ok(opening);
        };
        let salted = Streams::new(&founding);
        // The acknowledgements of format 1 are everyone's, and their signers have streams of their own.
        let own = self
            .subjects()
            .filter(|it| !matches!(it, Subject::Acknowledgements(_)));
        let oldest_session = self.sessions.first().map(|(key, _)| *key);
        let mut is_needed = self.retention.iter().any(|it| *it < upgrade);
        for stream in own
            .filter_map(|it| salted.earlier(it))
            .chain(oldest_session)
        {
            is_needed = is_needed || log.chain(stream)?.first().is_some_and(|it| *it < upgrade);
        }
        opening[0].parsed.take_if(|_| !is_needed);
        Ok(opening)
    }

    /// Those whose streams are read whole, but for the sessions.
    pub(super) fn subjects(&self) -> impl Iterator<Item = Subject<'_>> {
        let exports = match &self.ending.request {
            Observation::Export(it) => Some(it.of.subject()),
            _ => None,
        };
        chain!(
            self.agents.iter().flat_map(own_subjects),
            exports,
            self.notice_subjects()
        )
    }

    fn notice_subjects(&self) -> impl Iterator<Item = Subject<'_>> {
        let claims = self.by_operator.then_some(Subject::Claims);
        self.agents
            .iter()
            .map(Subject::Acknowledgements)
            .chain(claims)
    }

    /// The entries of other streams that may concern these agents.
    pub(super) fn notices(
        &self,
        log: &dyn Log,
        scope: &ExportScope,
    ) -> io::Result<Vec<EntryIndex>> {
        let mut found = self.retention.clone();
        let mut streams = BTreeSet::new();
        for subject in self.notice_subjects() {
            streams.extend(scope.ids.all(subject)?);
        }
        for stream in streams {
            found.extend(log.chain(stream)?);
        }
        found.retain(|index| *index <= self.ending.last);
        found.sort_unstable();
        Ok(found)
    }

    pub(super) fn tells(&self, roster: &Roster<'_>, logged: &Logged) -> bool {
        let ruling = &logged.ruling;
        let is_hidden =
            logged.shared_kind() == "hold" && !self.by_operator && !roster.has(ruling.author());
        !is_hidden && roster.is_concerned(logged)
    }
}

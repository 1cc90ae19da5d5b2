//! Who is who. The report calls a party by its role, since a name is only somebody's word.

use counterfoil_rules::Command;
use counterfoil_session::{Actor, Line, Side, Stated, World};
use counterfoil_statement::{Did, Entry};

use crate::{
    Logged,
    replayed::ReplayedBundle,
    text::{capitalised, plain, visible},
};

pub(super) struct Party {
    pub role: &'static str,
    pub did: String,
    /// Each name that it goes by, and on whose word.
    pub names: Vec<(String, String)>,
    pub deposits: usize,
    pub is_heard: bool,
}

impl ReplayedBundle {
    pub(super) fn role(&self, side: Side) -> &'static str {
        self.session.deal.roles()[side as usize]
    }

    /// For the middle of a sentence.
    pub(super) fn name(&self, did: &Did) -> String {
        match Side::of(&self.session.parties, did) {
            Some(side) => format!("the {}", self.role(side)),
            None if self.session.arbiter() == Some(did) => "the Arbiter".into(),
            None if *did == self.replay.world.config().ledger => "the ledger".into(),
            None if self.operators.contains(did.as_str()) => "the ledger's operator".into(),
            None => format!("the holder of {did}"),
        }
    }

    /// For a heading or a cell.
    pub(super) fn title(&self, did: &Did) -> String {
        capitalised(self.name(did).trim_start_matches("the "))
    }

    /// Who did what, such as `the Initiator made an offer of USD 95,000.00`.
    pub(super) fn deed(&self, logged: &Logged, line: &Line) -> String {
        let ruling = &logged.ruling;
        let actor = match line.actor {
            Actor::Author => ruling.author(),
            Actor::Depositor | Actor::Ledger => &ruling.signer,
        };
        let deed = format!("{} {}", self.name(actor), visible(&line.action));
        match &line.object {
            Some(did) => format!("{deed} {}", self.name(did)),
            None => deed,
        }
    }

    /// `introduced` is the name that each side goes by in the session.
    pub(super) fn parties(&self, introduced: &[Option<Stated>; 2]) -> Vec<Party> {
        let party = |side| {
            let did = self.session.party(side)?;
            let mut names = Vec::from_iter(self.enrolled_as(did));
            if let Some(Stated { text, by, filed }) = &introduced[side as usize] {
                let source = match *by == side {
                    _ if *filed => format!("by a message that the {} only filed", self.role(*by)),
                    true => "by its own word".into(),
                    false => format!("by the {}'s word", self.role(*by)),
                };
                match names.first_mut() {
                    Some(first) if first.0 == plain(text) => first.1 += &format!(", and {source}"),
                    _ => names.push((plain(text), source)),
                }
            }
            let signed = |entry: &&Entry| entry.ruling.signer == *did;
            let deposits = self.in_session().filter(signed).count();
            Some(Party {
                role: self.role(side),
                did: did.to_string(),
                names,
                deposits,
                is_heard: self.session.is_heard(side),
            })
        };
        Side::BOTH.into_iter().filter_map(party).collect()
    }

    /// Only a session of format 1 discloses it.
    fn enrolled_as(&self, did: &Did) -> Option<(String, String)> {
        let mut own = self.about(did).rev();
        let enrolment = own.find_map(|logged| match logged.command()? {
            Command::Enrol(it) => Some(it.organisation.clone()),
            _ => None,
        })?;
        let name = plain(&enrolment?);
        Some((name, "as enrolled by the ledger's operator".into()))
    }
}

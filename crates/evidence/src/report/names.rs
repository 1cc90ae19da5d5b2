//! Who is who. The report calls a party by its role, since a name is only somebody's word.

use counterfoil_rules::Command;
use counterfoil_session::{Actor, Line, Side, Stated, World};
use counterfoil_statement::{Did, Subject};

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
}

pub(super) struct Names<'a>(pub &'a ReplayedBundle);

impl Names<'_> {
    pub fn role(&self, side: Side) -> &'static str {
        self.0.session.deal.profile().roles[side as usize]
    }

    /// For the middle of a sentence.
    pub fn name(&self, did: &Did) -> String {
        let made_operator = |logged: &Logged| logged.message()["operator"] == did.as_str();
        match Side::of(&self.0.session.parties, did) {
            Some(side) => format!("the {}", self.role(side)),
            None if self.0.session.arbiter() == Some(did) => "the Arbiter".into(),
            None if *did == self.0.replay.world.config().ledger => "the ledger".into(),
            None if self.0.about(Subject::Policy).any(made_operator) => {
                "the ledger's operator".into()
            }
            None => format!("the holder of {did}"),
        }
    }

    /// For a heading or a cell.
    pub fn title(&self, did: &Did) -> String {
        capitalised(self.name(did).trim_start_matches("the "))
    }

    /// Who did what, such as `the Initiator made an offer of USD 95,000.00`.
    pub fn deed(&self, logged: &Logged, line: &Line) -> String {
        let ruling = &logged.entry.ruling;
        let actor = match line.actor {
            Actor::Author => ruling.author(),
            Actor::Depositor | Actor::Ledger => &ruling.signer,
        };
        let object = line
            .object
            .as_ref()
            .map(|did| format!(" {}", self.name(did)));
        format!(
            "{} {}{}",
            self.name(actor),
            visible(&line.action),
            object.unwrap_or_default()
        )
    }

    /// `introduced` is the name that each side goes by in the session.
    pub fn parties(&self, introduced: &[Option<Stated>; 2]) -> Vec<Party> {
        let party = |side| {
            let did = self.0.session.party(side)?;
            let mut names = Vec::from_iter(self.enrolled_as(did));
            if let Some(Stated { text, by }) = &introduced[side as usize] {
                let source = match *by == side {
                    true => "by its own word".into(),
                    false => format!("by the {}'s word", self.role(*by)),
                };
                match names.first_mut() {
                    Some(first) if first.0 == plain(text) => first.1 += &format!(", and {source}"),
                    _ => names.push((plain(text), source)),
                }
            }
            let signed = |logged: &&Logged| logged.entry.ruling.signer == *did;
            let deposits = self.0.in_session().filter(signed).count();
            Some(Party {
                role: self.role(side),
                did: did.to_string(),
                names,
                deposits,
            })
        };
        Side::BOTH.into_iter().filter_map(party).collect()
    }

    fn enrolled_as(&self, did: &Did) -> Option<(String, String)> {
        let mut own = self.0.about(Subject::Agent(did)).rev();
        let enrolment = own.find_map(|logged| match logged.command()? {
            Command::Enrol(it) => Some(it),
            _ => None,
        })?;
        Some((
            plain(enrolment.organisation.as_ref()?),
            "as enrolled by the ledger's operator".into(),
        ))
    }
}

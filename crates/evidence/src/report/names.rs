//! Who is who. The report calls a party by its role, since a name is only somebody's word.

use counterfoil_custody::{Appointment, DisputeView};
use counterfoil_rules::Command;
use counterfoil_session::{Side, Stated, World};
use counterfoil_statement::{Did, Entry, Ruling};
use itertools::Itertools;

use crate::{
    names::ENROLLED,
    narrative::{Narrator, acted_for},
    replayed::ReplayedBundle,
    text::{capitalised, plain, quotable},
};

pub(super) struct Name {
    pub text: String,
    /// Whose word it is.
    pub source: String,
    /// That is the operator's.
    pub is_vouched: bool,
}

/// A party's name for someone, as it stands between quotation marks.
fn unquoted(name: &str) -> String {
    quotable(&plain(name))
}

impl Name {
    fn enrolled(text: String) -> Self {
        Self {
            text,
            source: ENROLLED.into(),
            is_vouched: true,
        }
    }

    fn stated(text: &str, source: String) -> Self {
        Self {
            text: unquoted(text),
            source,
            is_vouched: false,
        }
    }
}

pub(super) struct Party {
    pub role: &'static str,
    pub did: String,
    pub names: Vec<Name>,
    pub deposits: usize,
    pub is_heard: bool,
}

/// The arbiter, or one who acted for a party.
pub(super) struct Person {
    pub role: String,
    pub did: String,
    pub names: Vec<Name>,
    /// What gave it its part.
    pub authority: String,
}

/// The role of each who has a name, and the first of its names with whose word that is.
pub(crate) fn in_short(bundle: &ReplayedBundle) -> Vec<(String, String)> {
    let introduced = bundle.session.deal.describe(&bundle.session).names;
    let parties = bundle.parties(&introduced).into_iter();
    let people = bundle.people().into_iter().map(|it| (it.role, it.names));
    let first = |(role, names): (String, Vec<Name>)| {
        let Name {
            text,
            source,
            is_vouched,
        } = names.into_iter().next()?;
        let text = if is_vouched {
            text
        } else {
            format!("“{text}”")
        };
        Some((role, format!("{text}, {source}")))
    };
    let all = parties
        .map(|it| (it.role.to_owned(), it.names))
        .chain(people);
    all.filter_map(first).collect()
}

impl Narrator for ReplayedBundle {
    fn name(&self, did: &Did) -> String {
        match Side::of(&self.session.parties, did) {
            Some(side) => format!("the {}", self.role(side)),
            None if self.session.arbiter() == Some(did) => "the Arbiter".into(),
            None if *did == self.replay.world.config().ledger => "the ledger".into(),
            None if self.operators.contains(did.as_str()) => "the ledger's operator".into(),
            None => match self.officers.iter().position(|it| it.did == *did) {
                Some(at) => self.officer_called(at),
                None => match self.names.called(did) {
                    Some(name) => format!("{name}, {ENROLLED} with {did}"),
                    None => format!("the holder of {did}"),
                },
            },
        }
    }

    /// "Proposed as arbiter the Arbiter" would say nothing.
    fn object(&self, did: &Did) -> String {
        match self.session.arbiter() == Some(did) {
            true => (self.names.called(did)).unwrap_or_else(|| format!("the holder of {did}")),
            false => self.name(did),
        }
    }

    fn principal<'a>(&'a self, ruling: &'a Ruling) -> Option<&'a Did> {
        acted_for(ruling, Some(&self.session.parties))
    }
}

impl ReplayedBundle {
    pub(super) fn role(&self, side: Side) -> &'static str {
        self.session.deal.roles()[side as usize]
    }

    /// The one at this place in `officers`. The summary says whose word its name is.
    fn officer_called(&self, at: usize) -> String {
        let (officer, label) = (&self.officers[at], self.officer_label(at));
        let enrolled = self.names.seat(&officer.did).and_then(|it| it.name);
        match (enrolled, officer.authorised.first()) {
            (Some(name), _) => format!("{label} ({})", plain(&name)),
            (None, Some((it, _))) => format!("{label} (“{}”)", unquoted(&it.name)),
            (None, None) => label,
        }
    }

    fn officer_label(&self, at: usize) -> String {
        match self.officers.len() {
            1 => "the Officer".into(),
            _ => format!("Officer {}", at + 1),
        }
    }

    fn officer_names(&self, at: usize) -> Vec<Name> {
        let officer = &self.officers[at];
        let stated = officer.authorised.iter().map(|(it, _)| {
            let source = format!("by {}'s signed word", self.name(&it.speaks_for));
            Name::stated(&it.name, source)
        });
        let enrolled = self.names.title(&officer.did).map(Name::enrolled);
        enrolled.into_iter().chain(stated).collect()
    }

    /// For a heading or a cell.
    pub(super) fn title(&self, did: &Did) -> String {
        let name = self.name(did);
        capitalised(name.strip_prefix("the ").unwrap_or(&name))
    }

    pub(super) fn people(&self) -> Vec<Person> {
        let officers = self.officers.iter().enumerate().map(|(at, officer)| {
            let authority = |party: &Did| {
                let shown = officer.authorised.iter().find(|it| it.0.speaks_for == *party);
                let party = self.name(party);
                match shown {
                    Some((_, entry)) => format!("Spoke for {party}, which had signed an authorisation. It is inside the statement of entry {entry}. That it was still in force is the ledger's word."),
                    None => format!("Acted for {party}, as its officer by the ledger's word."),
                }
            };
            Person {
                role: capitalised(self.officer_label(at).trim_start_matches("the ")),
                did: officer.did.to_string(),
                names: self.officer_names(at),
                authority: officer.parties.iter().map(authority).join(" "),
            }
        });
        let dispute = DisputeView::of(&self.session);
        let arbiter = dispute.and_then(|it| it.arbiter).map(|it| Person {
            role: "Arbiter".into(),
            did: it.did.to_string(),
            names: Vec::from_iter(self.names.title(&it.did).map(Name::enrolled)),
            authority: match it.appointment {
                Appointment::Terms => "Named in the terms that both parties signed.",
                Appointment::Referral => "Accepted by both parties.",
            }
            .into(),
        });
        arbiter.into_iter().chain(officers).collect()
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
                    Some(first) if first.text == plain(text) => {
                        first.source += &format!(", and {source}")
                    }
                    _ => names.push(Name::stated(text, source)),
                }
            }
            let authorised = self.officers.iter().flat_map(|it| &it.authorised);
            let own = authorised.filter(|(it, _)| it.speaks_for == *did);
            for firm in own.filter_map(|(it, _)| it.organisation.as_deref()) {
                let is_new = names
                    .iter()
                    .all(|it| it.text != plain(firm) && it.text != unquoted(firm));
                let source = "by its own word, in authorising an officer";
                names.extend(is_new.then(|| Name::stated(firm, source.into())));
            }
            let signed = |entry: &&Entry| entry.ruling.depositor() == did;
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

    /// A session of format 1 discloses the enrolment itself.
    fn enrolled_as(&self, did: &Did) -> Option<Name> {
        let mut own = self.about(did).rev();
        let disclosed = own.find_map(|logged| match logged.command()? {
            Command::Enrol(it) => Some(it.organisation.as_deref().map(plain)),
            _ => None,
        });
        let name = self.names.title(did).or(disclosed.flatten());
        name.map(Name::enrolled)
    }
}

//! Who is who. The report calls a party by its role, since a name is only somebody's word.

use counterfoil_protocols::{World, session::Side};
use counterfoil_statement::{Did, Protocol, Subject};

use crate::replayed::ReplayedBundle;
use crate::text::{brief, capitalised};

pub(super) struct Cast<'a>(&'a ReplayedBundle);

pub(super) struct Party {
    pub role: String,
    pub did: String,
    /// Each name that it goes by, and on whose word.
    pub names: Vec<(String, String)>,
    pub deposits: usize,
}

impl<'a> Cast<'a> {
    pub fn new(bundle: &'a ReplayedBundle) -> Self {
        Self(bundle)
    }

    fn role(&self, side: Side) -> &'static str {
        match (self.0.session.protocol(), side) {
            (Protocol::Acnbp, Side::Initiator) => "Requester",
            (Protocol::Acnbp, Side::Responder) => "Provider",
            (_, Side::Initiator) => "Initiator",
            (_, Side::Responder) => "Responder",
        }
    }

    /// For the middle of a sentence.
    pub fn name(&self, did: &Did) -> String {
        let charter = self.0.replay.world.charter();
        match Side::of(&self.0.session.parties, did) {
            Some(side) => format!("the {}", self.role(side)),
            None if self.0.session.arbiter() == Some(did) => "the Arbiter".into(),
            None if *did == charter.ledger => "the ledger".into(),
            None if self.is_or_was_operator(did) => "the ledger's operator".into(),
            None => format!("the holder of {did}"),
        }
    }

    fn is_or_was_operator(&self, did: &Did) -> bool {
        let mut charters = self.0.about(Subject::Policy);
        charters.any(|logged| logged.message()["operator"] == did.as_str())
    }

    /// For a heading or a cell.
    pub fn title(&self, did: &Did) -> String {
        capitalised(self.name(did).trim_start_matches("the "))
    }

    pub fn parties(&self) -> Vec<Party> {
        let party = |side| {
            let did = self.0.session.party(side)?;
            let signed = self
                .0
                .in_session()
                .filter(|it| it.entry.ruling.signer == *did);
            let mut names = Vec::from_iter(self.enrolled_as(did));
            match (names.first_mut(), self.introduced_as(side)) {
                (Some(first), Some((name, source))) if first.0 == name => {
                    first.1 += &format!(", and {source}");
                }
                (_, introduced) => names.extend(introduced),
            }
            Some(Party {
                role: self.role(side).into(),
                did: did.to_string(),
                names,
                deposits: signed.count(),
            })
        };
        Side::BOTH.into_iter().filter_map(party).collect()
    }

    /// What the opening message says that the deal is about, and whose description that is.
    pub fn subject(&self) -> Option<(String, String)> {
        self.0.standing().find_map(|(said, logged)| {
            let (message, ruling) = (logged.message(), &logged.entry.ruling);
            let subject = match &*ruling.kind {
                "session_init" => &message["session_params"]["subject"],
                "skill_set_request" => &message["targetCapabilityId"],
                _ => return None,
            };
            let source = if said.is_signed() {
                ruling.author()
            } else {
                &ruling.signer
            };
            Some((brief(subject)?, self.name(source)))
        })
    }

    fn enrolled_as(&self, did: &Did) -> Option<(String, String)> {
        let mut own = self.0.about(Subject::Agent(did)).rev();
        let enrolment = own.find(|logged| logged.entry.ruling.kind == "enrol")?;
        let name = brief(&enrolment.message()["organisation"])?;
        Some((name, "as enrolled by the ledger's operator".into()))
    }

    fn introduced_as(&self, side: Side) -> Option<(String, String)> {
        let mut said = self.0.standing().filter(|(said, _)| said.author == side);
        said.find_map(|(said, logged)| {
            let name = brief(&logged.message()[side.to_string()]["organization_name"])?;
            let source = match said.is_signed() {
                true => "by its own word".into(),
                false => format!("by the {}'s word", self.role(side.other())),
            };
            Some((name, source))
        })
    }
}

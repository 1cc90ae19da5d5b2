//! Whose message each is, and which place in the session it takes.

use counterfoil_session::{Claim, Envelope, Messages, Place};
use counterfoil_statement::{Digest, Finding, SessionRef};

use crate::message::{Message, Role};

/// Sessions store these numbers, and findings use the names.
#[derive(Debug, Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Discovery = 0,
    Screening = 1,
    Request = 2,
    Offer = 3,
    Acceptance = 4,
    Confirmation = 5,
    #[strum(to_string = "update")]
    Amendment = 6,
    Acknowledgement = 7,
    Decision = 8,
    // Either party may author these, so each takes two numbers.
    Establishment = 10,
    Rejection = 12,
    Report = 14,
}

/// What an early message can wait for, beside the message of a place: any request at all.
pub const A_REQUEST: Place = Place(16, 0);
const BINDING: u8 = 17;

/// And the binding whose id has this tag.
pub fn binding_place(tag: u64) -> Place {
    Place(BINDING, tag)
}

impl Kind {
    pub fn place(self, id: &str) -> Place {
        Place(self as u8, tag(id))
    }

    fn place_of(self, author: Role, id: &str) -> Place {
        Place(self as u8 + author.side() as u8, tag(id))
    }
}

/// Stands for an id of any length. Whoever makes two ids collide only blocks a place of its own.
pub fn tag(id: &str) -> u64 {
    Place::of(0, Digest::of_bytes(id.as_bytes())).1
}

impl Message {
    pub(crate) fn author_and_place(&self) -> (Role, Place) {
        use Role::{Provider, Requester};
        let id = self.id();
        match self {
            Self::Discovery(_) => (Requester, Kind::Discovery.place(id)),
            Self::Screening(_) => (Requester, Kind::Screening.place(id)),
            Self::Request(_) => (Requester, Kind::Request.place(id)),
            Self::Offer(_) => (Provider, Kind::Offer.place(id)),
            Self::Establishment(it) => (it.by, Kind::Establishment.place_of(it.by, id)),
            Self::Acceptance(_) => (Requester, Kind::Acceptance.place(id)),
            Self::Rejection(it) => (it.by, Kind::Rejection.place_of(it.by, id)),
            Self::Report(it) => (it.by, Kind::Report.place_of(it.by, id)),
            Self::Amendment(_) => (Provider, Kind::Amendment.place(id)),
            // An acceptance has one confirmation, an update one answer, and a binding one decision.
            Self::Confirmation(it) => (
                Provider,
                Kind::Confirmation.place(&it.in_reply_to_message_id),
            ),
            Self::Acknowledgement(it) => (
                Requester,
                Kind::Acknowledgement.place(&it.in_reply_to_message_id),
            ),
            Self::Commit(it) => (Requester, Kind::Decision.place(&it.binding_id)),
            Self::Abort(it) => (it.by, Kind::Decision.place(&it.binding_id)),
        }
    }

    /// Whether it belongs to the steps that a binding or a rejection closes.
    pub(crate) fn negotiates(&self) -> bool {
        matches!(
            self,
            Self::Request(_)
                | Self::Offer(_)
                | Self::Acceptance(_)
                | Self::Confirmation(_)
                | Self::Rejection(_)
        )
    }

    /// The names that the message gives to the requester and to the provider.
    fn names(&self) -> [Option<&str>; 2] {
        match self {
            Self::Request(it) => [
                Some(&it.requester_agent_id),
                Some(&it.candidate_provider_agent_ans_name),
            ],
            Self::Acceptance(it) => [Some(&it.requester_agent_id), None],
            Self::Offer(it) => [None, Some(&it.provider_agent_id)],
            Self::Confirmation(it) => [None, Some(&it.provider_agent_id)],
            Self::Amendment(it) => [None, Some(&it.provider_agent_id)],
            _ => [None; 2],
        }
    }
}

pub fn claim(
    message: &Message,
    envelope: Envelope<'_>,
    parties: &SessionRef,
) -> Result<Claim, Finding> {
    let alone = matches!(message, Message::Discovery(_) | Message::Screening(_));
    if alone != parties.responder.is_none() {
        let (kind, which) = (message.kind(), if alone { "without" } else { "with" });
        let detail = format!("A {kind} belongs in a session {which} a responder.");
        return Err(Finding::new("WRONG_MESSAGE_TYPE", detail));
    }
    for (role, name) in Role::BOTH.into_iter().zip(message.names()) {
        // An ANS name is its author's label for the party. A DID says who the party is.
        let did = name.and_then(|name| name.trim().split('#').next());
        let did = did.filter(|did| {
            did.get(..4)
                .is_some_and(|start| start.eq_ignore_ascii_case("did:"))
        });
        if did.is_some() && did != role.side().party(parties).map(|party| party.as_str()) {
            let detail = format!("The message names another DID as {role} than the session does.");
            return Err(Finding::new("PARTY_MISMATCH", detail));
        }
    }
    let (author, place) = message.author_and_place();
    Ok(Claim {
        author: author.side(),
        place: Some(place),
        identity: envelope.digest,
    })
}

//! The line for any message: a protocol's own, an aside, or one of the ledger or the registry.

mod kinds;
mod ledger;

use counterfoil_custody::{Aside, Plea, Remedy, SessionMessage};
use counterfoil_registry::RegistryMessage;
use counterfoil_session::{Actor, Line, Messages, brief};
use counterfoil_statement::{Attribution, Digest, EntryIndex, Protocol, Ruling};

use self::{
    kinds::{naming, start},
    ledger::{moment, of_command, of_observation},
};
use crate::parsed::{Message, Parsed};

/// The members in which messages carry prose. The first that a message has is quoted.
const PROSE: [&str; 5] = [
    "text",
    "description",
    "reason_description",
    "notes",
    "resolution_notes",
];

impl Parsed {
    /// What the message says, for a person to read.
    pub fn describe(&self, ruling: &Ruling) -> Line {
        let stated = self.statement.message();
        let mut line = match &self.message {
            Ok(Message::Session(SessionMessage::Deal(message))) => {
                message.describe(&self.statement)
            }
            Ok(Message::Session(SessionMessage::Aside(aside))) => of_aside(aside),
            Ok(Message::Command(command)) => match stated["ground"].as_str() {
                None => of_command(command),
                ground => of_command(command).quoting(ground),
            },
            Ok(Message::Observation(observation)) => of_observation(observation),
            Ok(Message::Note(note)) => note.line.clone().by(Actor::Ledger),
            Ok(Message::Registry(message)) => of_registry(message),
            Err(_) => Line::new(
                "Unreadable message",
                "sent a message that could not be read",
            ),
        };
        line.actor = actor(line.actor, ruling);
        // Whoever relays a signed act can put any words in the members that its signature leaves out.
        let is_relayed = ruling.attribution == Attribution::Signed
            && (ruling.author.is_some() || ruling.is_filed());
        let mut prose = PROSE.iter().filter_map(|name| stated[name].as_str());
        match prose.find(|words| !words.is_empty()) {
            Some(words) if !is_relayed => line.quoting(Some(words)),
            _ => line,
        }
    }

    /// What the ruling alone says of a withheld message. `is_shared` is false for a protocol's own
    /// type, which may be spelt like one of the ledger's.
    pub fn describe_withheld(ruling: &Ruling, is_shared: bool) -> Line {
        let line = Self::describe_kind(&ruling.kind).filter(|_| is_shared);
        let line = line.unwrap_or_else(|| kinds::by_type(&ruling.kind));
        let actor = actor(line.actor, ruling);
        line.by(actor)
    }

    /// What any aside, command, observation or message of the registry of this type says.
    pub fn describe_kind(kind: &str) -> Option<Line> {
        kinds::whole(kind)
    }
}

fn actor(by_type: Actor, ruling: &Ruling) -> Actor {
    match by_type {
        // Anyone can send the ledger's kind of message. Only the ledger's own is accepted.
        Actor::Ledger if !ruling.accepted() => Actor::Author,
        // A command is its signer's own act, also where it is for a party.
        Actor::Author if ruling.protocol == Protocol::Ledger => Actor::Depositor,
        actor => actor,
    }
}

fn of_aside(aside: &Aside) -> Line {
    let kind = aside.kind();
    let line = start(kind);
    match aside {
        Aside::Objection(it) => line.with(" to ", reference(it.message_hash, it.entry)),
        Aside::Complaint(it) => {
            line.with(", on the ground: ", it.ground.to_string().replace('_', " "))
        }
        Aside::ComplaintAnswer(it) => match it.plea {
            Plea::Concede => Line::new(
                "Complaint conceded",
                "answered the complaint by conceding it",
            ),
            Plea::Contest => Line::new(
                "Complaint contested",
                "answered the complaint by contesting it",
            ),
        },
        Aside::Exhibit(it) => line.with(" the file ", format!("\"{}\"", brief(&it.name))),
        Aside::Referral(it) | Aside::ReferralAcceptance(it) => naming(kind, &it.arbiter),
        Aside::Resolution(it) => match aside.remedy() {
            Some(remedy) => {
                let wins = remedy.by == it.prevailing;
                let debtor = if wins { "prevailing" } else { "losing" };
                let detail = format!("the {debtor} party is {}, in favour of", owed(remedy));
                Line::new(&line.noun, "signed a resolution").with(", under which ", detail)
            }
            None => line,
        }
        .naming(&it.prevailing),
        Aside::Settlement(_) => match aside.remedy() {
            Some(remedy) => {
                let detail = format!("a duty {} is owed by", owed(remedy));
                line.with(", and under which ", detail).naming(&remedy.by)
            }
            None => line,
        },
        Aside::Grant(it) => naming(kind, &it.grantee),
        Aside::GrantRevocation(it) => line.with(" of ", reference(it.grant_hash, it.grant)),
        Aside::ComplaintWithdrawal(_) => line,
    }
}

/// Such as `to pay EUR 400.00 by 2027-02-01 00:00:00 UTC`.
fn owed(remedy: &Remedy) -> String {
    let pay = remedy.money().map(|it| format!("to pay {it}"));
    let act = remedy
        .action
        .as_ref()
        .map(|it| format!("to do this: “{it}”"));
    let duties = Vec::from_iter(pay.into_iter().chain(act)).join(" and ");
    format!("{duties} by {}", moment(&remedy.due))
}

fn reference(hash: Option<Digest>, entry: Option<EntryIndex>) -> Option<String> {
    let by_hash =
        hash.map(|hash| format!("the message whose hash begins {:.12}", hash.to_string()));
    by_hash.or(entry.map(|entry| format!("entry {entry}")))
}

fn of_registry(message: &RegistryMessage) -> Line {
    let kind = message.kind();
    match message {
        RegistryMessage::Attest(it) if it.revoked => {
            Line::new("End of credential", "revoked a credential of").naming(&it.did)
        }
        RegistryMessage::Attest(it) => naming(kind, &it.did),
        RegistryMessage::ReleaseNames(it) => naming(kind, &it.did),
        _ => start(kind),
    }
}

//! The line for any message: a protocol's own, an aside, or one of the ledger or the registry.

use counterfoil_custody::{Aside, PeriodKind, Plea, SessionMessage};
use counterfoil_governance::StandingChange;
use counterfoil_registry::RegistryMessage;
use counterfoil_session::{Actor, Line, Source, brief, time::format_ms};
use counterfoil_statement::{Attribution, Digest, EntryIndex, Ruling};

use crate::{
    command::Command,
    observation::Observation,
    parsed::{Message, Parsed},
};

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
            Ok(Message::Command(command)) => of_command(command).quoting(stated["ground"].as_str()),
            Ok(Message::Observation(observation)) => of_observation(observation),
            Ok(Message::Note(note)) => note.line.clone().by(Actor::Ledger),
            Ok(Message::Registry(message)) => of_registry(message),
            Err(_) => Line::new(
                "Unreadable message",
                "sent a message that could not be read",
            ),
        };
        // Anyone can send the ledger's kind of message. Only the ledger's own is accepted.
        if line.actor == Actor::Ledger && !ruling.accepted() {
            line.actor = Actor::Author;
        }
        // Whoever relays a signed act can put any words in the members that its signature leaves out.
        let is_relayed = ruling.attribution == Attribution::Signed
            && (ruling.author.is_some() || ruling.is_filed());
        let mut prose = PROSE.iter().filter_map(|name| stated[name].as_str());
        match prose.find(|words| !words.is_empty()) {
            Some(words) if !is_relayed => line.quoting(Some(words)),
            _ => line,
        }
    }
}

fn of_aside(aside: &Aside) -> Line {
    match aside {
        Aside::Objection(it) => {
            Line::new("Objection", "objected").with(" to ", reference(it.message_hash, it.entry))
        }
        Aside::Complaint(it) => Line::new("Complaint", "complained of the other party")
            .with(", on the ground: ", it.ground.to_string().replace('_', " ")),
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
        Aside::ComplaintWithdrawal(_) => {
            Line::new("Withdrawal of complaint", "withdrew its complaint")
        }
        Aside::Exhibit(it) => Line::new("Exhibit", "put in evidence")
            .with(" the file ", format!("\"{}\"", brief(&it.name))),
        Aside::Referral(it) => {
            Line::new("Referral", "proposed as arbiter").with(" ", it.arbiter.to_string())
        }
        Aside::ReferralAcceptance(it) => Line::new("Acceptance of referral", "accepted as arbiter")
            .with(" ", it.arbiter.to_string()),
        Aside::Resolution(it) => {
            Line::new("Resolution", "signed a resolution in favour of").naming(&it.prevailing)
        }
        Aside::Settlement(_) => Line::new(
            "Settlement",
            "signed an end to the dispute in which neither party prevails",
        ),
        Aside::Grant(it) => {
            Line::new("Grant of access", "opened the session to").naming(&it.grantee)
        }
        Aside::GrantRevocation(it) => Line::new("End of access", "revoked its grant")
            .with(" of ", reference(it.grant_hash, it.grant)),
    }
}

fn reference(hash: Option<Digest>, entry: Option<EntryIndex>) -> Option<String> {
    let by_hash =
        hash.map(|hash| format!("the message whose hash begins {:.12}", hash.to_string()));
    by_hash.or(entry.map(|entry| format!("entry {entry}")))
}

fn of_registry(message: &RegistryMessage) -> Line {
    match message {
        RegistryMessage::Register(_) => Line::new("Registration", "listed itself in the registry"),
        RegistryMessage::Update(_) => Line::new("New listing", "replaced its listing"),
        RegistryMessage::Renew(_) => Line::new("Renewal", "renewed its listing"),
        RegistryMessage::Revoke(_) => Line::new("End of listing", "withdrew its listing"),
        RegistryMessage::Attest(it) => match it.revoked {
            false => Line::new("Credential", "attested a credential of"),
            true => Line::new("End of credential", "revoked a credential of"),
        }
        .naming(&it.did),
        RegistryMessage::ReleaseNames(it) => {
            Line::new("Names released", "freed the names of").naming(&it.did)
        }
    }
}

fn of_command(command: &Command) -> Line {
    let act = Line::new;
    match command {
        Command::Enrol(it) => act("Enrolment", "enrolled").naming(&it.did),
        Command::Invite(_) => act("Invitation to enrol", "issued an invitation to enrol"),
        Command::Redeem(it) => act("Invitation used", "gave an invitation to").naming(&it.did),
        Command::Join(_) => act("Enrolment", "enrolled by invitation"),
        Command::Pin(it) => act("Pinned keys", "vouched for the keys of").naming(&it.did),
        Command::Unpin(it) => {
            act("Unpinned keys", "stopped vouching for the keys of").naming(&it.did)
        }
        Command::RevokeKey(it) => act("Revocation of a key", "revoked a key of").naming(&it.did),
        Command::RevokeAgent(it) => act("Revocation", "revoked every key of").naming(&it.did),
        Command::Quarantine(it) => act("Quarantine", "quarantined").naming(&it.did),
        Command::Release(it) => {
            act("End of quarantine", "lifted the quarantine of").naming(&it.did)
        }
        Command::RotateOperator(_) => act("New operator's key", "handed over to a new key"),
        Command::SetPolicy(_) => act("Change of policy", "changed the policy"),
        Command::Hold(_) => act("Legal hold", "placed a legal hold"),
        Command::ReleaseHold(_) => act("End of hold", "released a legal hold"),
        Command::RequestErasure(_) => {
            act("Request for erasure", "asked that the session be erased")
        }
        Command::ObjectToErasure(_) => act(
            "End of the request for erasure",
            "ended the request for erasure",
        ),
        Command::CloseDispute(it) if it.cancel => act(
            "Closing cancelled",
            "took back its notice that it would close the dispute",
        ),
        Command::CloseDispute(_) => act(
            "Notice of closing",
            "gave notice that it would close the dispute unless a party objected",
        ),
        Command::ConfirmClock(_) => act("Clock confirmed", "confirmed the ledger's clock"),
        Command::Erase(_) => act("Order to erase", "ordered a session erased"),
        Command::EraseAgent(_) => act("Order to erase", "ordered an agent erased"),
        Command::Acknowledge(_) => act("Alert acknowledged", "acknowledged an alert"),
        Command::DeclareSystem(_) => act("System declared", "declared an AI system"),
        Command::Intervention(_) => act("Intervention", "declared a person's intervention"),
        Command::Incident(_) => act("Incident", "stated a serious incident"),
        Command::IncidentReport(_) => {
            act("Incident reported", "stated that an incident was reported")
        }
        Command::IncidentNote(_) => act("Note on an incident", "added a note to an incident"),
        Command::Supports(it) => act(
            "Supported version",
            "noted the highest version of a protocol supported by",
        )
        .by(Actor::Ledger)
        .naming(&it.did),
        #[allow(unreachable_patterns)]
        _ => Line::new("Entry", "made an entry"),
    }
}

fn of_observation(observation: &Observation) -> Line {
    let noted = Line::new;
    let line = match observation {
        Observation::Genesis(_) => noted("Genesis", "began its log, with its first policy"),
        Observation::Fetched(it) => {
            noted("Fetched keys", "looked up the published keys of").naming(&it.did)
        }
        Observation::Standing(it) => of_standing(it.change.as_ref()).naming(&it.did),
        Observation::CarryOver(_) => noted(
            "Carried over",
            "went on in a new stream from one of format 1",
        ),
        Observation::RotateLogKey(_) => noted("New log key", "changed the key that signs its log"),
        Observation::Succession(_) => noted(
            "Successor log",
            "went on under a new name from an earlier copy of its log, so that what it took in after that copy may be lost",
        ),
        Observation::RaiseRules(it) => {
            noted("New rules", "raised its rules").with(" to ", format!("version {}", it.version))
        }
        Observation::Erasure(_) => noted("Erasure", "noted an erasure"),
        Observation::IncidentDeadline(_) => noted(
            "Incident deadline",
            "noted a deadline for reporting an incident",
        ),
        Observation::Export(_) => noted("Export", "made a compliance export"),
        Observation::Claim(_) => noted(
            "Handshake turned away",
            "noted a handshake whose sender it could not confirm",
        ),
        Observation::ClaimsOmitted(_) => noted(
            "Handshakes not listed",
            "noted that it turned away more handshakes than it listed",
        ),
        Observation::CutOff(it) => noted(
            "Cut-off",
            "made a cut-off for an evidence bundle on behalf of",
        )
        .naming(&it.requester),
        Observation::ExhibitHeld(it) => noted("Custody of a file", "noted that it holds the file")
            .with(" whose SHA-256 begins ", format!("{:.12}", it.sha256)),
        Observation::Outcome(_) => noted(
            "Outcome",
            "noted for the parties' reputation how the deal stood",
        ),
        Observation::Lapse(_) => noted("Lapse", "noted that a deadline had passed"),
        Observation::DisputeLapse(it) if it.period == PeriodKind::Closing => noted(
            "Dispute closed",
            "closed the dispute, since neither party had objected",
        ),
        Observation::DisputeLapse(_) => noted(
            "Complaint lapsed",
            "noted that the complaint had lapsed, since the accused had signed nothing",
        ),
        Observation::Extension(it) => noted("Time extended", "extended a period of the dispute")
            .with(" to ", format_ms(it.until_ms)),
        Observation::ErasureNotice(it) => noted(
            "Notice of erasure",
            "gave notice that it would erase the session",
        )
        .with(" at ", format_ms(it.due_ms)),
        Observation::Downtime(it) => noted("Downtime", "noted that the log has no entry")
            .with(" since about ", format_ms(it.from_ms)),
        Observation::Tick(_) => noted("Tick", "noted the time"),
        Observation::Supersede(_) => noted(
            "Continuation",
            "noted that the deal goes on as another session",
        ),
        #[allow(unreachable_patterns)]
        _ => Line::new("Entry", "made an entry"),
    };
    line.by(Actor::Ledger)
}

fn of_standing(change: Option<&StandingChange>) -> Line {
    let (noun, action) = match change {
        Some(StandingChange::Keys { keys, .. }) if keys.is_empty() => {
            ("No keys", "noted that it has no more keys on record for")
        }
        Some(StandingChange::Keys {
            source: Source::Pinned,
            ..
        }) => (
            "Pinned keys",
            "noted that its operator vouches for the keys of",
        ),
        Some(StandingChange::Keys { .. }) => ("Fetched keys", "looked up the published keys of"),
        Some(StandingChange::KeyRevoked { .. }) => {
            ("Revocation of a key", "noted the revocation of a key of")
        }
        Some(StandingChange::Revoked {}) => ("Revocation", "noted the revocation of every key of"),
        Some(StandingChange::Quarantined {}) => ("Quarantine", "noted the quarantine of"),
        Some(StandingChange::Released {}) => {
            ("End of quarantine", "noted the end of the quarantine of")
        }
        None => ("Change of standing", "noted a change in the standing of"),
    };
    Line::new(noun, action)
}

//! What each of the shared types of message says by its type alone. That is all that can be said of
//! one whose statement is withheld, and the start of what is said of any other.

use counterfoil_session::{Actor, Line};
use counterfoil_statement::Did;

/// A type, its noun, and what its sender did. Braces hold what stands for the one whom it names.
type Words = (&'static str, &'static str, &'static str);

#[rustfmt::skip]
const SAID: &[Words] = &[
    ("objection", "Objection", "objected"),
    ("complaint", "Complaint", "complained of the other party"),
    ("complaint_answer", "Answer", "answered the complaint"),
    ("complaint_withdrawal", "Withdrawal of complaint", "withdrew its complaint"),
    ("exhibit", "Exhibit", "put in evidence {a file}"),
    ("referral", "Referral", "proposed as arbiter {someone who is not shown here}"),
    ("referral_acceptance", "Acceptance of referral", "accepted as arbiter {the one who was proposed}"),
    ("resolution", "Resolution", "signed a resolution in favour of {one party}"),
    ("settlement", "Settlement", "signed an end to the dispute in which neither party prevails"),
    ("grant", "Grant of access", "opened the session to {a reader}"),
    ("grant_revocation", "End of access", "revoked its grant"),

    ("register", "Registration", "listed itself in the registry"),
    ("update", "New listing", "replaced its listing"),
    ("renew", "Renewal", "renewed its listing"),
    ("revoke", "End of listing", "withdrew its listing"),
    ("attest", "Credential", "attested a credential of {an agent}"),
    ("release_names", "Names released", "freed the names of {an agent}"),

    ("enrol", "Enrolment", "enrolled {someone}"),
    ("invite", "Invitation to enrol", "issued an invitation to enrol"),
    ("redeem", "Invitation used", "gave an invitation to {someone}"),
    ("join", "Enrolment", "took up the operator's invitation to enrol"),
    ("pin", "Pinned keys", "vouched for the keys of {a signer}"),
    ("unpin", "Unpinned keys", "stopped vouching for the keys of {a signer}"),
    ("revoke_key", "Revocation of a key", "revoked a key of {a signer}"),
    ("revoke_agent", "Revocation", "revoked every key of {a signer}"),
    ("quarantine", "Quarantine", "quarantined {a signer}"),
    ("release", "End of quarantine", "lifted the quarantine of {a signer}"),
    ("authorise", "Authorisation", "authorised an officer to speak for it in disputes"),
    ("end_authorisation", "End of authorisation", "ended its authorisation of {an officer}"),
    ("notify", "Notices", "said where its notices are to be sent"),
    ("share_experience", "Sharing of experience", "said who may rely on its experience"),
    ("rotate_operator", "New operator's key", "handed over to a new key"),
    ("set_policy", "Change of policy", "changed the policy"),
    ("confirm_clock", "Clock confirmed", "confirmed the ledger's clock"),
    ("hold", "Legal hold", "placed a legal hold on the session"),
    ("release_hold", "End of hold", "released a legal hold on the session"),
    ("request_erasure", "Request for erasure", "asked that the session be erased"),
    ("object_to_erasure", "End of the request for erasure", "ended the request for erasure"),
    ("close_dispute", "Notice of closing", "gave notice that it would close the dispute, or took that back"),
    ("erase", "Order to erase", "ordered a session erased"),
    ("erase_agent", "Order to erase", "ordered an agent erased"),
    ("acknowledge", "Alert acknowledged", "acknowledged an alert"),
    ("declare_system", "System declared", "declared an AI system"),
    ("intervention", "Intervention", "declared a person's intervention"),
    ("incident", "Incident", "stated a serious incident"),
    ("incident_report", "Incident reported", "stated that an incident was reported"),
    ("incident_note", "Note on an incident", "added a note to an incident"),
];

/// The ledger's own.
#[rustfmt::skip]
const NOTED: &[Words] = &[
    ("supports", "Supported version", "noted the highest version of a protocol supported by {an agent}"),
    ("genesis", "Genesis", "began its log, with its first policy"),
    ("raise_rules", "New rules", "raised its rules"),
    ("rotate_log_key", "New log key", "changed the key that signs its log"),
    ("succession", "Successor log", "went on under a new name from an earlier copy of its log, so that what it took in after that copy may be lost"),
    ("downtime", "Downtime", "noted that the log has no entry"),
    ("tick", "Tick", "noted the time"),
    ("fetched", "Fetched keys", "looked up the published keys of {a signer}"),
    ("standing", "Change of standing", "noted a change in the standing of {a signer}"),
    ("carry_over", "Carried over", "carried a history from before its upgrade into a new stream"),
    ("erasure", "Erasure", "noted an erasure"),
    ("incident_deadline", "Incident deadline", "noted a deadline for reporting an incident"),
    ("export", "Export", "made a compliance export for {its requester}"),
    ("claim", "Handshake turned away", "turned away a handshake whose sender it could not confirm"),
    ("claims_omitted", "Handshakes not listed", "noted that it turned away more handshakes than it listed"),
    ("cut_off", "Cut-off", "made a cut-off for an evidence bundle on behalf of {its requester}"),
    ("exhibit_held", "Custody of a file", "noted that it holds the file"),
    ("outcome", "Outcome", "noted for the parties' reputation how the deal stood"),
    ("lapse", "Lapse", "noted that a deadline had passed"),
    ("dispute_opened", "Dispute opened", "took as a complaint {a message of the deal}"),
    ("dispute_lapse", "End of a period", "ended a complaint or a dispute that nobody pursued"),
    ("extension", "Time extended", "extended a period of the dispute"),
    ("erasure_notice", "Notice of erasure", "gave notice that it would erase the session"),
    ("supersede", "Continuation", "noted that the deal goes on as another session"),
];

/// The line without whom it names, and what stands for that one.
fn parts(kind: &str) -> Option<(Line, Option<&'static str>)> {
    let find = |all: &[Words], actor| Some((*all.iter().find(|it| it.0 == kind)?, actor));
    let ((_, noun, action), actor) = find(SAID, Actor::Author).or(find(NOTED, Actor::Ledger))?;
    let (action, unnamed) = match action.split_once(" {") {
        Some((action, rest)) => (action, rest.strip_suffix('}')),
        None => (action, None),
    };
    Some((Line::new(noun, action).by(actor), unnamed))
}

/// For a message that can be read. Its action lacks the one whom it names.
pub(super) fn start(kind: &str) -> Line {
    parts(kind).map_or_else(|| by_type(kind), |(line, _)| line)
}

pub(super) fn naming(kind: &str, did: &Did) -> Line {
    start(kind).naming(did)
}

pub(super) fn whole(kind: &str) -> Option<Line> {
    let (mut line, unnamed) = parts(kind)?;
    line.action.extend(unnamed.map(|it| format!(" {it}")));
    Some(line)
}

/// For a type that only its own protocol has words for.
pub(super) fn by_type(kind: &str) -> Line {
    let mut words = String::new();
    for letter in kind.chars() {
        if letter == '_' || letter.is_uppercase() && words.ends_with(char::is_lowercase) {
            words.push(' ');
        }
        words.extend((letter != '_').then_some(letter));
    }
    let action = format!("sent a message of the kind “{}”", words.to_lowercase());
    Line::new("Message", &action)
}

//! Protocols, states and messages in plain words. They are looked up by the names that rulings record.

use counterfoil_statement::Protocol;

pub(super) fn protocol(protocol: Protocol) -> &'static str {
    match protocol {
        Protocol::A2cn => "A2CN negotiation",
        Protocol::Acnbp => "ACNBP capability binding",
        _ => "Governance handshake",
    }
}

pub(super) fn state(protocol: Protocol, name: &str) -> &'static str {
    match name {
        "COMPLETED" if protocol == Protocol::Handshake => "The handshake had been completed.",
        "GREETED" => "A handshake had been proposed, and no answer to it accepted.",
        "ANSWERED" => "The handshake had been answered, and not confirmed.",
        "UNOPENED" => "No message of the deal had been accepted.",
        "SUPERSEDED" => "The request was answered, and the deal went on as another session.",
        "TIMED_OUT" => "A deadline had passed with nothing deposited.",
        "PENDING" | "REQUESTED" => "A request had been made, and no answer had been deposited.",
        "ACTIVE" => "The session had been opened, and no offer had been deposited.",
        "NEGOTIATING" | "ESTABLISHED" => {
            "The parties were negotiating. No offer had been accepted."
        }
        "AWAITING_HUMAN_APPROVAL" => "An act was waiting for a person's approval.",
        "COMPLETED" => "An offer had been accepted.",
        "REJECTED_FINAL" | "REJECTED" => "The negotiation had ended in a rejection.",
        "WITHDRAWN" => "A party had withdrawn before any agreement.",
        "IMPASSE" => "The negotiation had ended in an impasse.",
        "ERROR" => "The negotiation had ended in an error.",
        "DISCOVERED" | "SCREENED" => "The Requester had looked for providers.",
        "AGREED" => "An offer had been accepted, and the Provider had not confirmed it.",
        "BOUND" => "An offer had been accepted and confirmed.",
        "EXECUTING" => "The binding was being performed.",
        "COMMITTED" => "The Requester had confirmed that the binding was performed.",
        "ABORTED" => "A party had ended the binding unperformed.",
        _ => "The session stood as the timeline shows.",
    }
}

/// A message as a noun, and what its author did by it.
pub(super) fn message(kind: &str) -> Option<(&'static str, &'static str)> {
    Some(match kind {
        "session_init" => ("Request to negotiate", "asked to negotiate"),
        "session_ack" => ("Consent to negotiate", "agreed to negotiate"),
        "session_reject" => ("Refusal to negotiate", "declined to negotiate"),
        "offer" | "skill_set_offer" => ("Offer", "made an offer"),
        "counteroffer" => ("Counteroffer", "made a counteroffer"),
        "acceptance" | "skill_set_acceptance" => ("Acceptance", "accepted an offer"),
        "rejection" => ("Rejection", "gave a rejection"),
        "withdrawal" => ("Withdrawal", "withdrew from the negotiation"),
        "timeout_notification" => ("Notice of time-out", "gave notice of a time-out"),
        "ApprovalReceipt" => ("Approval", "presented a person's approval"),
        "session_invitation" => ("Invitation", "sent an invitation to negotiate"),
        "invitation_acceptance" => ("Answer to invitation", "accepted the invitation"),
        "invitation_decline" => ("Answer to invitation", "declined the invitation"),
        "a2cn_transaction_record" => ("Record of the deal", "lodged its own record of the deal"),
        "a2cn_session_evidence_record" => ("Own account", "lodged its own account of the session"),
        "delivery_notice" => ("Notice of delivery", "gave notice of delivery"),
        "delivery_acknowledged" => ("Answer to delivery", "answered the notice of delivery"),
        "dispute_notice" => ("Notice of dispute", "gave notice of a dispute"),
        "dispute_resolved" => ("Report of resolution", "reported the dispute as resolved"),

        "discovery" => ("Search", "searched for providers"),
        "screening" => ("Shortlist", "drew up a shortlist"),
        "skill_set_request" => ("Request", "asked for an offer"),
        "session_establishment" => ("Secure channel", "reported a secure channel"),
        "binding_confirmation" => ("Confirmation", "confirmed the binding"),
        "execution_report" => ("Report on performance", "reported on performance"),
        "dynamic_capability_update" => ("Proposed amendment", "proposed an amendment"),
        "update_acknowledgement" => ("Answer to amendment", "answered a proposed amendment"),
        "commit" => ("Commit", "confirmed that the binding was performed"),
        "abort" => ("Abort", "ended the binding unperformed"),
        "commitment_update" => ("Closing note", "noted how the binding ended"),

        "hello" => ("Hello", "proposed versions and safeguards"),
        "answer" => ("Answer", "chose a version and safeguards"),
        "confirm" => ("Confirmation", "confirmed the handshake"),

        "objection" => ("Objection", "objected"),
        "complaint" => ("Complaint", "complained of the other party"),
        "complaint_answer" => ("Answer to complaint", "answered the complaint"),
        "complaint_withdrawal" => ("Withdrawal of complaint", "withdrew its complaint"),
        "exhibit" => ("Exhibit", "put in evidence"),
        "exhibit_held" => ("Custody of a file", "noted that it holds the file"),
        "referral" => ("Referral", "proposed as arbiter"),
        "referral_acceptance" => ("Acceptance of referral", "accepted as arbiter"),
        "resolution" => ("Resolution", "signed a resolution"),
        "settlement" => (
            "Settlement",
            "signed an end to the dispute in which neither party prevails",
        ),
        "grant" => ("Grant of access", "opened the session to"),
        "grant_revocation" => ("End of access", "revoked its grant"),
        "outcome" => (
            "Outcome",
            "noted for the parties' reputation how the deal stood",
        ),
        "lapse" => ("Lapse", "noted that a deadline had passed"),
        "request_erasure" => ("Request for erasure", "asked that the session be erased"),
        "object_to_erasure" => (
            "End of the request for erasure",
            "ended the request for erasure",
        ),
        "supersede" => (
            "Continuation",
            "noted that the deal goes on as another session",
        ),
        "cut_off" => ("Cut-off", "made a cut-off for an evidence bundle"),

        "genesis" => ("Genesis", "began its log, with its first policy"),
        "raise_rules" => ("New rules", "raised its rules"),
        "set_policy" => ("Change of policy", "changed the policy"),
        "enrol" => ("Enrolment", "enrolled"),
        "supports" => (
            "Supported version",
            "noted the highest version of a protocol supported by",
        ),
        "unpin" => ("Unpinned keys", "stopped vouching for the keys of"),
        "fetched" => ("Fetched keys", "looked up the published keys of"),
        "revoke_key" => ("Revocation of a key", "revoked a key of"),
        "revoke_agent" => ("Revocation", "revoked every key of"),
        "quarantine" => ("Quarantine", "quarantined"),
        "release" => ("End of quarantine", "lifted the quarantine of"),
        "rotate_operator" => ("New operator's key", "handed over to a new key"),
        "rotate_log_key" => ("New log key", "changed the key that signs its log"),
        "succession" => (
            "Successor log",
            "went on under a new name from an earlier copy of its log, so that what it took in after that copy may be lost",
        ),
        "pin" => ("Pinned keys", "vouched for the keys of"),

        "unknown" => (
            "Unreadable message",
            "sent a message that could not be read",
        ),
        _ => return None,
    })
}

pub(super) fn noun(kind: &str) -> String {
    message(kind).map_or_else(|| crate::text::plain(kind), |(noun, _)| noun.into())
}

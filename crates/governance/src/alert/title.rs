//! What a person reads in place of an alert's code.

/// A code that reads well as it is, such as `DISPUTE_OPENED`, needs no line here.
pub(crate) fn title(code: &str) -> String {
    let title = match code {
        "AGENT_QUARANTINED" => "An agent in quarantine tried to deal",
        "ALREADY_AGREED" => "Second deal in one session",
        "AMOUNT_MISMATCH" => "Payment differs from the checkout's total",
        "ASSERTION_EXPIRED" => "Handshake rests on an expired assertion",
        "ASSERTION_INVALID" => "Handshake rests on an invalid assertion",
        "ASSERTION_REVOKED" => "Handshake rests on a revoked assertion",
        "ASSERTION_UNTRUSTED" => "Handshake rests on an untrusted assertion",
        "CAPABILITY_UNPROVEN" => "Nobody vouches for a capability",
        "CHECKOUT_MANDATE_MAYBE_REUSED" => "Checkout mandate may have been used twice",
        "CHECKOUT_MANDATE_REUSED" => "Checkout mandate used twice",
        "CLAIMS_OMITTED" => "More failed handshakes than are recorded",
        "CLASSIFICATION_UNKNOWN" => "Classification that the policy does not list",
        "CLOSING_CANCELLED" => "Dispute stays open",
        "CONSTRAINT_AGENT_RECURRENCE" => "Purchase repeated more often than its mandate allows",
        "CONSTRAINT_ALLOWED_MERCHANTS" => "Merchant that the mandate does not allow",
        "CONSTRAINT_ALLOWED_PAYEES" => "Payee that the mandate does not allow",
        "CONSTRAINT_AMOUNT_RANGE" => "Amount outside the mandate",
        "CONSTRAINT_BUDGET" => "Mandate's budget exceeded",
        "CONSTRAINT_LINE_ITEMS" => "Cart differs from what was asked for",
        "CONSTRAINT_MISSING" => "Mandate lacks a required limit",
        "CONSTRAINT_WITHHELD" => "A limit of the mandate is withheld",
        _ if code.starts_with("CONSTRAINT_") => "Purchase outside its mandate",
        "DATES_DISAGREE" => "Dates of receipt and mandate disagree",
        "DISPUTE_CLOSING" => "The operator will close a dispute",
        "DOWNGRADE" => "Downgrade to an older version",
        "EQUIVOCATION" => "A party signed two conflicting messages",
        "ERASURE_NOTICE" => "Session will be erased",
        "ERASURE_OBJECTED" => "Objection to an erasure",
        "GUARANTEE_MISSED" => "Guarantee of quality missed",
        "HANDSHAKE_MISMATCH" => "Deal differs from its handshake",
        "HANDSHAKE_REQUIRED" => "Deal without the required handshake",
        "HANDSHAKE_STALE" => "Handshake took too long",
        "HANDSHAKE_UNAUTHENTICATED" => "Handshake from an unproven sender",
        "HANDSHAKE_UNKNOWN" => "Deal cites an unknown handshake",
        "INCIDENT_DUE" => "Incident report is due",
        "INCIDENT_OVERDUE" => "Incident report overdue",
        "ISSUERS_DIFFER" => "Mandates from different issuers",
        "LEDGER_WAS_DOWN" => "The ledger was down",
        "MANDATE_REUSED" => "Payment mandate used twice",
        "NOT_AUTHOR" => "A party deposited the other's handshake",
        "PRESET_CHANGED" => "A value that the mandate set was changed",
        "RECORD_DIFFERS" => "A party's record differs from the ledger's",
        "RETENTION_PROLONGED" => "Session is kept for longer",
        "SELF_ISSUED" => "Mandate issued by one who gains from it",
        "TIME_EXTENDED" => "Deadline extended",
        "TOTAL_NOT_READ" => "Checkout's total could not be read",
        "TRANSCRIPT_MISMATCH" => "Handshake's messages do not match",
        "UNKNOWN_CONSTRAINT" => "A limit of the mandate could not be checked",
        "USES_NOT_COUNTED" => "Too many uses of a mandate to count",
        "VERSION_BELOW_FLOOR" => "Version older than the policy allows",
        _ => {
            let (first, rest) = code.split_at_checked(1).unwrap_or((code, ""));
            return format!("{first}{}", rest.to_lowercase().replace('_', " "));
        }
    };
    title.into()
}

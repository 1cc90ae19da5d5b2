//! What evidence asks of A2CN without a session's state: approvals from rulings, and a bare record.

use counterfoil_session::{
    Audited, CheckedRecord, Disclosed, Given, Profile, Side, Threshold,
    ThresholdEvent::{Crossed, NeverApproved, WentOnUnapproved},
    Unverified,
};
use counterfoil_statement::{Effect, EntryIndex, KeyId, Protocol, SessionRef};
use serde_json::Value;

use crate::{
    evidence::verify::verify_evidence_record, export, state::State, terms::Terms,
    verify::verify_record,
};

pub(crate) const PROFILE: Profile = Profile {
    if_unheard: Some(
        "An A2CN signature does not name the counterparty, so an act that it signed may have been meant for someone else.",
    ),
    takes_assertions: true,
    moves: &[
        "session_init",
        "session_ack",
        "offer",
        "counteroffer",
        "acceptance",
    ],
    audited: &[
        (
            "ApprovalReceipt",
            Audited::Approval,
            "approver_did operator_did signed_by issued_at",
        ),
        (
            "dispute_notice",
            Audited::Complaint,
            "dispute_type description",
        ),
        (
            "dispute_resolved",
            Audited::DisputeStep,
            "resolution_outcome",
        ),
        ("delivery_acknowledged", Audited::MayComplain, ""),
    ],
    thresholds,
    document: Some(("a2cn", export::document)),
    check_record,
    ..Profile::new(Protocol::A2cn, State::ALL, "A2CN", "A2CN negotiation")
};

fn thresholds(parties: &SessionRef, entries: &[Disclosed<'_>]) -> Vec<Threshold> {
    let mut events = Vec::new();
    let event = |event, act: &Disclosed<'_>, detail: &str| Threshold {
        event,
        entry: act.entry.index,
        agent: act.entry.ruling.author().clone(),
        detail: detail.into(),
    };
    let went_on = |act, by: EntryIndex| {
        let detail = format!("No approval came before entry {by}, with which the deal went on.");
        event(WentOnUnapproved, act, &detail)
    };
    // The act that waits, and the other party's answer to it, which shows that it was sent.
    let mut waiting: Option<(&Disclosed<'_>, Option<EntryIndex>)> = None;
    for shown in entries {
        let (index, ruling) = (shown.entry.index, &shown.entry.ruling);
        let state = ruling
            .state
            .as_deref()
            .and_then(|name| PROFILE.state(name))
            .map(|it| State::of(it.name));
        let is_act = ["offer", "counteroffer", "acceptance"].contains(&&*ruling.kind);
        let pauses = is_act && shown.is_new() && state == Some(State::AwaitingHumanApproval);
        let goes_on = matches!(state, Some(State::Negotiating | State::Completed));
        let was_waiting =
            waiting.is_some_and(|(act, _)| act.entry.ruling.author() == ruling.author());
        if let Some((act, answer)) = &mut waiting {
            let cause = ruling.findings.first().filter(|_| !ruling.accepted());
            if is_act
                && ruling.author() != act.entry.ruling.author()
                && cause.is_some_and(|it| it.code == "SESSION_WRONG_STATE")
            {
                answer.get_or_insert(index);
            } else if shown.is_new() && ruling.kind == "ApprovalReceipt" && was_waiting {
                waiting = None;
            } else if goes_on && ruling.effect == Effect::Replaces && !is_act {
                // Its own mandate has replaced the asserted one, and has no such threshold.
                waiting = None;
            } else if goes_on || pauses {
                events.push(went_on(*act, index));
                waiting = None;
            }
        }
        if shown.is_new() && ruling.kind == "ApprovalReceipt" && !was_waiting {
            // The receipt reached the ledger after the other party's answer did.
            let is_answered =
                |it: &Threshold| it.event == WentOnUnapproved && it.agent == *ruling.author();
            if let Some(at) = events.iter().rposition(is_answered) {
                events.remove(at);
            }
        }
        if pauses {
            let detail = format!("Its {} needs a person's approval.", ruling.kind);
            events.push(event(Crossed, shown, &detail));
            waiting = Some((shown, None));
        }
        // A bare record shows a deal with no transcript. Its finding names the side.
        for finding in ruling
            .findings
            .iter()
            .filter(|it| it.code == "APPROVAL_MISSING")
        {
            let side = Side::BOTH
                .into_iter()
                .find(|side| finding.detail.contains(&side.to_string()));
            let agent = side
                .and_then(|side| side.party(parties))
                .unwrap_or(ruling.author());
            if !events
                .iter()
                .any(|it| it.event == WentOnUnapproved && it.agent == *agent)
            {
                events.extend([Crossed, WentOnUnapproved].map(|kind| Threshold {
                    agent: agent.clone(),
                    ..event(kind, shown, &finding.detail)
                }));
            }
        }
    }
    let never = "No approval was deposited by the cut-off, and the deal did not go on.";
    events.extend(waiting.map(|(act, answer)| match answer {
        Some(by) => went_on(act, by),
        None => event(NeverApproved, act, never),
    }));
    events
}

fn check_record(record: &Value, given: Given<'_>) -> Option<Result<CheckedRecord, Unverified>> {
    let keys = &mut |kid: &KeyId| given.listed(kid);
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let mut facts = vec![("Deal", format!("a2cn {}", text(&record["session_id"])))];
    let kind = record["record_type"]
        .as_str()
        .filter(|kind| kind.starts_with("a2cn_"))?;
    if kind == "a2cn_session_evidence_record" {
        facts.extend([
            ("Outcome", text(&record["terminal"]["outcome"])),
            ("Evidence level", text(&record["evidence_level"])),
            ("Sealed by", text(&record["producer"]["did"])),
        ]);
        return Some(verify_evidence_record(record, keys).map(|()| CheckedRecord {
            facts,
            checked: &["Its producer sealed all of it, and each act that it calls signed has its sender's signature."],
            on_trust: &["Who its producer is, the outcome, the unsigned acts, and that no act is left out. The session's bundle shows those."],
        }));
    }
    facts.push(("Offered by", text(&record["final_offer"]["sender_did"])));
    facts.push((
        "Accepted by",
        text(&record["final_acceptance"]["sender_did"]),
    ));
    facts.extend(
        Terms::new(&record["agreed_terms"])
            .price()
            .map(|price| ("Price", price.text)),
    );
    facts.push(("Terms", record["agreed_terms"].to_string()));
    Some(verify_record(record, None, keys).map(|()| CheckedRecord {
        facts,
        checked: &[
            "One party signed these terms, and the other signed its acceptance of them.",
            "The record has its own hash, and the hash of its chain of offers.",
        ],
        on_trust: &[
            "The names, the subject, the deal type and the summary, which nobody signs.",
            "That the offer was made to this party, and was still open: no ledger is involved. The session's bundle shows the order of events.",
        ],
    }))
}

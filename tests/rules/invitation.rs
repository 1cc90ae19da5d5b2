use counterfoil_session::{
    AgentStatus, Role, World,
    access::{self, Reach},
    time,
};
use counterfoil_statement::{Did, LATEST_RULES, Protocol, Signer};
use serde_json::{Value, json};

use crate::harness::{self, TestLedger, codes};

const LINK: u8 = 1;
const PERSON: u8 = 2;
const THIEF: u8 = 3;

fn did(seed: u8) -> Did {
    harness::signer(seed).did().clone()
}

fn officer() -> Value {
    json!({"role": "officer", "organisation": "TechCorp", "name": "Compliance desk"})
}

fn invite(ledger: &TestLedger, seat: Value, days: i64) -> Value {
    let expires = time::format_ms(ledger.now_ms + days * time::DAY_MS);
    json!({"type": "invite", "invitation": did(LINK), "seat": seat, "expires": expires})
}

/// Enrolment is open, so that every refusal is recorded with its code.
fn invited(seat: Value) -> TestLedger {
    invited_under(LATEST_RULES, seat)
}

fn with_agent(rules: u32) -> TestLedger {
    let mut ledger = TestLedger::under(rules);
    ledger.order(json!({"type": "enrol", "did": did(9), "organisation": "TechCorp"}));
    ledger
}

fn invited_under(rules: u32, seat: Value) -> TestLedger {
    let mut ledger = with_agent(rules);
    ledger.order(json!({"type": "set_policy", "enrolment": "open"}));
    assert!(ledger.order(invite(&ledger, seat, 7)).ruling.accepted());
    ledger
}

fn says(ledger: &mut TestLedger, signer: &Signer, message: Value) -> String {
    let entry = ledger.try_deposit(signer, Protocol::Ledger, None, &message);
    codes(&entry.unwrap()).join(" ")
}

fn redeem(ledger: &mut TestLedger, to: u8) -> String {
    let message = json!({"type": "redeem", "did": did(to)});
    says(ledger, &harness::signer(LINK), message)
}

fn join(ledger: &mut TestLedger, by: u8, seat: Value) -> String {
    let message = json!({"type": "join", "invitation": did(LINK), "seat": seat});
    says(ledger, &harness::signer(by), message)
}

#[test]
fn a_link_seats_one_key_and_only_in_the_seat_that_it_names() {
    let mut ledger = invited(officer());
    assert_eq!(join(&mut ledger, PERSON, officer()), "NOT_AUTHORISED");
    assert_eq!(redeem(&mut ledger, LINK), "INVALID_REQUEST");
    assert_eq!(redeem(&mut ledger, PERSON), "");
    assert_eq!(redeem(&mut ledger, THIEF), "INVITATION_USED");
    assert_eq!(join(&mut ledger, THIEF, officer()), "NOT_AUTHORISED");
    let elsewhere = json!({"role": "officer", "organisation": "Acme"});
    assert_eq!(join(&mut ledger, PERSON, elsewhere), "NOT_AUTHORISED");
    assert_eq!(join(&mut ledger, PERSON, officer()), "");
    let reach = |seed| Reach::of(&ledger, &did(seed));
    assert_eq!(
        reach(PERSON),
        Reach::Organisation(did(PERSON), "TechCorp".into())
    );
    assert_eq!(reach(LINK), Reach::Own(did(LINK)));
}

#[test]
fn an_expired_or_revoked_link_seats_nobody() {
    let mut ledger = invited(officer());
    ledger.now_ms += 7 * time::DAY_MS;
    assert_eq!(redeem(&mut ledger, PERSON), "INVITATION_EXPIRED");

    let mut ledger = invited(officer());
    assert_eq!(redeem(&mut ledger, PERSON), "");
    ledger.order(json!({"type": "revoke_agent", "did": did(LINK)}));
    assert_eq!(join(&mut ledger, PERSON, officer()), "INVITATION_NOT_FOUND");
}

#[test]
fn a_stranger_cannot_tell_an_invitation_from_any_other_did() {
    for (rules, told) in [
        (
            1,
            [
                "INVITATION_NOT_FOUND",
                "NOT_AUTHORISED",
                "INVITATION_EXPIRED",
            ],
        ),
        (2, ["NOT_AUTHORISED"; 3]),
    ] {
        let mut ledger = with_agent(rules);
        ledger.enrolled(THIEF);
        let before = join(&mut ledger, THIEF, officer());
        ledger.order(invite(&ledger, officer(), 7));
        let in_force = join(&mut ledger, THIEF, officer());
        ledger.now_ms += 7 * time::DAY_MS;
        assert_eq!(
            [before, in_force, join(&mut ledger, THIEF, officer())],
            told
        );
    }
}

#[test]
fn joining_again_does_not_undo_a_later_enrolment() {
    let mut ledger = invited(officer());
    redeem(&mut ledger, PERSON);
    join(&mut ledger, PERSON, officer());
    let demoted =
        json!({"type": "enrol", "did": did(PERSON), "role": "auditor", "organisation": "TechCorp"});
    ledger.order(demoted);
    assert_eq!(join(&mut ledger, PERSON, officer()), "INVALID_REQUEST");
    assert_eq!(access::role(&ledger, &did(PERSON)), Some(Role::Auditor));
}

#[test]
fn only_the_operator_invites_and_only_people_for_a_bounded_time() {
    let mut ledger = TestLedger::new();
    let (agent, message) = (ledger.enrolled(THIEF), invite(&ledger, officer(), 7));
    assert_eq!(says(&mut ledger, &agent, message), "NOT_AUTHORISED");
    let unfit = [
        (officer(), 31),
        (officer(), 0),
        (json!({"role": "agent"}), 7),
        (json!({"role": "auditor"}), 7),
        (json!({"role": "arbiter", "organisation": "TechCorp"}), 7),
    ];
    for (seat, days) in unfit {
        let entry = ledger.order(invite(&ledger, seat, days));
        assert_eq!(codes(&entry), ["INVALID_REQUEST"]);
    }
}

fn seated(rules: u32) -> TestLedger {
    let mut ledger = invited_under(rules, officer());
    assert_eq!(
        redeem(&mut ledger, PERSON) + &join(&mut ledger, PERSON, officer()),
        ""
    );
    ledger
}

fn cancel() -> Value {
    json!({"type": "revoke_agent", "did": did(LINK)})
}

fn revoke_key() -> Value {
    json!({"type": "revoke_key", "did": did(LINK), "key": did(LINK)})
}

#[track_caller]
fn assert_unseats(mut ledger: TestLedger, order: Value) {
    assert_eq!(ledger.status(&did(PERSON)), AgentStatus::Active);
    let entry = ledger.order(order);
    assert_eq!(
        (entry.ruling.accepted(), codes(&entry)),
        (true, vec!["INVITATION_USED"])
    );
    assert_eq!(ledger.status(&did(PERSON)), AgentStatus::Revoked);
    assert_eq!(Reach::of(&ledger, &did(PERSON)), Reach::Own(did(PERSON)));
}

#[test]
fn cancelling_a_used_invitation_ends_the_access_that_it_gave() {
    assert_unseats(seated(LATEST_RULES), cancel());
    assert_unseats(seated(LATEST_RULES), revoke_key());

    // Whoever has seen the link can neither unseat its holder, nor keep the operator from that.
    let mut ledger = seated(LATEST_RULES);
    assert_eq!(says(&mut ledger, &harness::signer(LINK), revoke_key()), "");
    assert_unseats(ledger, cancel());

    let mut ledger = seated(1);
    assert!(ledger.order(cancel()).ruling.findings.is_empty());
    ledger.upgrade();
    assert_unseats(ledger, cancel());
}

#[test]
fn an_order_about_an_invitation_that_would_leave_its_holder_in_place_is_refused() {
    let mut ledger = seated(LATEST_RULES);
    let quarantine = ledger.order(json!({"type": "quarantine", "did": did(LINK)}));
    assert_eq!(codes(&quarantine), ["AGENT_NOT_FOUND"]);
    ledger.order(json!({"type": "enrol", "did": did(PERSON), "organisation": "TechCorp"}));
    assert_eq!(codes(&ledger.order(cancel())), ["INVITATION_REPLACED"]);

    // Nor can whoever holds a link have another revoked by naming it.
    let mut ledger = invited(officer());
    assert_eq!(redeem(&mut ledger, 9), "");
    let mut insisted = cancel();
    insisted["insist"] = true.into();
    assert!(ledger.order(insisted).ruling.accepted());
    assert_eq!(ledger.status(&did(9)), AgentStatus::Active);
}

#[test]
fn cancelling_an_invitation_names_a_holder_that_has_not_joined_and_keeps_it_out() {
    let mut ledger = invited(officer());
    assert_eq!(redeem(&mut ledger, PERSON), "");
    let cancelled = ledger.order(cancel());
    assert!(cancelled.ruling.accepted());
    assert_eq!(codes(&cancelled), ["INVITATION_USED"]);
    assert_eq!(ledger.status(&did(PERSON)), AgentStatus::Active);
    assert_eq!(join(&mut ledger, PERSON, officer()), "INVITATION_NOT_FOUND");
}

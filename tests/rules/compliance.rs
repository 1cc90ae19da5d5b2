use counterfoil_governance::{Alert, Progress, System, Tracked};
use counterfoil_rules::Observation;
use counterfoil_session::{
    World,
    time::{self, DAY_MS},
};
use counterfoil_statement::{Entry, Protocol, Severity, Signer, Subject};
use serde_json::{Value, json};

use crate::harness::{self, TestLedger, codes};

struct Firm {
    ledger: TestLedger,
    agent: Signer,
}

impl Firm {
    fn new() -> Self {
        let mut firm = Self {
            ledger: TestLedger::new(),
            agent: harness::signer(1),
        };
        firm.member(1, "Acme", "agent");
        firm
    }

    fn member(&mut self, seed: u8, organisation: &str, role: &str) -> Signer {
        let signer = harness::signer(seed);
        self.ledger.order(json!({"type": "enrol", "did": signer.did(), "organisation": organisation, "role": role}));
        signer
    }

    fn says(&mut self, signer: &Signer, mut message: Value) -> Entry {
        message["agent"] = json!(self.agent.did());
        self.ledger
            .try_deposit(signer, Protocol::Ledger, None, &message)
            .unwrap()
    }

    fn incident(&mut self, class: &str, aware_ms: i64) -> Entry {
        let aware_at = time::format_ms(aware_ms);
        let message = json!({"type": "incident", "id": "17", "class": class, "aware_at": aware_at});
        self.says(&self.agent.clone(), message)
    }

    fn report(&mut self, reported_ms: i64) -> Entry {
        let at = time::format_ms(reported_ms);
        let message = json!({"type": "incident_report", "id": "17", "reported_at": at, "recipient": "BNetzA"});
        self.says(&self.agent.clone(), message)
    }

    fn reports_in_part(&mut self) -> Entry {
        let at = time::format_ms(self.ledger.now_ms);
        let message = json!({"type": "incident_report", "id": "17", "reported_at": at, "recipient": "BNetzA", "partial": true});
        self.says(&self.agent.clone(), message)
    }

    fn tracked(&self) -> Tracked {
        let system = System::of(&self.ledger, self.agent.did());
        system.incidents().next().unwrap().clone()
    }

    fn standing(&self) -> (&'static str, Progress) {
        let (incident, now_ms) = (self.tracked(), self.ledger.now_ms);
        (incident.status(now_ms), incident.progress(now_ms))
    }

    fn sweep(&mut self, time_ms: i64) -> Option<Entry> {
        self.ledger.now_ms = time_ms;
        let due = System::of(&self.ledger, self.agent.did()).deadline_due(time_ms)?;
        Some(
            self.ledger
                .observe(Observation::IncidentDeadline(due))
                .unwrap(),
        )
    }
}

#[test]
fn each_class_alerts_a_day_before_its_deadline_and_once_past_it() {
    let classes = [
        ("widespread", 2),
        ("critical_infrastructure", 2),
        ("death", 10),
        ("other", 15),
    ];
    for (class, days) in classes {
        let mut firm = Firm::new();
        let aware_ms = firm.ledger.now_ms - 3_600_000;
        let deadline_ms = aware_ms + days * DAY_MS;
        assert_eq!(codes(&firm.incident(class, aware_ms)), ["SERIOUS_INCIDENT"]);
        assert!(firm.sweep(deadline_ms - DAY_MS).is_none());
        assert_eq!(
            codes(&firm.sweep(deadline_ms - DAY_MS + 1).unwrap()),
            ["INCIDENT_DUE"]
        );
        assert!(firm.sweep(deadline_ms).is_none());
        let overdue = firm.sweep(deadline_ms + 1).unwrap();
        assert_eq!(codes(&overdue), ["INCIDENT_OVERDUE"]);
        assert!(firm.sweep(deadline_ms + 100 * DAY_MS).is_none());

        let (_, alert) = Alert::raised_by(&firm.ledger, &overdue, None).remove(0);
        let own = firm.ledger.index_key().agent(firm.agent.did());
        assert_eq!(
            (alert.severity, alert.concerns[1].agent),
            (Severity::Critical, Some(own))
        );
    }
}

#[test]
fn a_report_in_time_ends_the_alerts_and_a_late_one_is_marked() {
    let mut firm = Firm::new();
    let now_ms = firm.ledger.now_ms;
    firm.incident("death", now_ms);
    assert_eq!(codes(&firm.report(now_ms - 1)), ["INVALID_REQUEST"]);
    assert_eq!(codes(&firm.report(now_ms + DAY_MS)), ["INVALID_REQUEST"]);
    assert!(codes(&firm.report(now_ms)).is_empty());
    assert!(firm.sweep(now_ms + 20 * DAY_MS).is_none());

    let mut firm = Firm::new();
    assert_eq!(codes(&firm.report(now_ms)), ["INCIDENT_NOT_FOUND"]);
    let stated = firm.incident("widespread", now_ms - 3 * DAY_MS);
    assert_eq!(codes(&stated), ["SERIOUS_INCIDENT", "INCIDENT_OVERDUE"]);
    assert_eq!(codes(&firm.report(now_ms)), ["INCIDENT_REPORTED_LATE"]);
}

#[test]
fn a_partial_report_meets_the_deadline_and_leaves_the_incident_open_until_the_complete_one() {
    for (days, in_part, in_full) in [
        (1, "reported in part", ("reported in time", Progress::Done)),
        (
            16,
            "reported in part, late",
            ("reported late", Progress::DoneLate),
        ),
    ] {
        let mut firm = Firm::new();
        let aware_ms = firm.ledger.now_ms - days * DAY_MS;
        firm.incident("other", aware_ms);
        firm.reports_in_part();
        let later_ms = aware_ms + 90 * DAY_MS;
        assert!(firm.sweep(later_ms).is_none());
        assert_eq!(firm.standing(), (in_part, Progress::Pending));
        assert!(firm.tracked().was_open_since(later_ms));

        let complete = firm.report(later_ms);
        assert!(codes(&complete).is_empty());
        // A correction loses no report.
        firm.incident("other", aware_ms + 1);
        assert_eq!(firm.standing(), in_full);
        let incident = firm.tracked();
        assert_eq!(incident.completed_ms, Some(later_ms));
        assert!(incident.was_open_since(later_ms) && !incident.was_open_since(later_ms + DAY_MS));
    }
}

#[test]
fn a_suspected_link_to_a_death_makes_the_report_due_at_once_within_ten_days_of_awareness() {
    let mut firm = Firm::new();
    let now_ms = firm.ledger.now_ms;
    let aware_ms = now_ms - 2 * DAY_MS;
    firm.incident("death", aware_ms);
    assert_eq!(firm.standing(), ("not yet reported", Progress::Pending));

    let [aware_at, linked_at] = [aware_ms, now_ms].map(time::format_ms);
    let message = json!({"type": "incident", "id": "17", "class": "death", "aware_at": aware_at, "linked_at": linked_at});
    let linked = firm.says(&firm.agent.clone(), message);
    assert_eq!(codes(&linked), ["INCIDENT_DUE"]);
    assert!(linked.ruling.findings[0].detail.contains("suspected"));
    assert_eq!(firm.standing(), ("due now", Progress::Urgent));
    assert_eq!(firm.tracked().deadline_ms, aware_ms + 10 * DAY_MS);
}

#[test]
fn each_alert_names_its_incident_and_its_system() {
    let mut firm = Firm::new();
    let now_ms = firm.ledger.now_ms;
    let undeclared = firm.incident("other", now_ms).ruling.findings.remove(0);
    let heading = format!("Incident \"17\" of {}. ", firm.agent.did());
    assert!(undeclared.detail.starts_with(&heading));

    let declared =
        json!({"type": "declare_system", "name": "Buyer", "version": "2.1", "role": "deployer"});
    firm.says(&firm.agent.clone(), declared);
    let entries = [
        firm.incident("death", now_ms),
        firm.sweep(now_ms + 10 * DAY_MS).unwrap(),
        firm.sweep(now_ms + 11 * DAY_MS).unwrap(),
        firm.reports_in_part(),
    ];
    for entry in entries {
        let detail = &entry.ruling.findings[0].detail;
        assert!(
            detail.starts_with("Incident \"17\" of Buyer 2.1. "),
            "{detail}"
        );
    }
}

#[test]
fn a_deadline_cannot_be_moved_in_silence() {
    let mut firm = Firm::new();
    let now_ms = firm.ledger.now_ms;
    firm.incident("widespread", now_ms);
    assert_eq!(
        codes(&firm.incident("other", now_ms)),
        ["INCIDENT_DEADLINE_MOVED"]
    );
    assert!(firm.sweep(now_ms + 13 * DAY_MS).is_none());
    assert!(firm.sweep(now_ms + 16 * DAY_MS).is_some());
}

#[test]
fn only_the_agent_its_officer_or_the_operator_speaks_for_its_system() {
    let mut firm = Firm::new();
    let signers = [
        (firm.agent.clone(), true),
        (firm.member(2, "Acme", "officer"), true),
        (firm.ledger.operator.clone(), true),
        (firm.member(3, "Acme", "auditor"), false),
        (firm.member(4, "Acme", "agent"), false),
        (firm.member(5, "Rival", "officer"), false),
    ];
    for (version, (signer, may)) in signers.into_iter().enumerate() {
        let declared = json!({"type": "declare_system", "name": "Buyer", "version": version.to_string(), "role": "deployer"});
        let entry = firm.says(&signer, declared);
        let apart = entry.leaf.stream == firm.ledger.stream(Subject::System(firm.agent.did()));
        assert_eq!((entry.ruling.accepted(), apart), (may, may));
    }
    let forged = json!({"type": "incident_deadline", "id": "17", "stage": "overdue"});
    assert_eq!(
        codes(&firm.says(&firm.agent.clone(), forged)),
        ["NOT_AUTHORISED"]
    );
}

//! For whom an acknowledgement closes an alert, and which later entries settle one.

use counterfoil_governance::{AlertOrder, AlertQuery, AlertStatus};
use counterfoil_session::{
    access::Reach,
    time::{self, DAY_MS},
};
use counterfoil_statement::{Entry, LATEST_RULES, Protocol, Severity, Signer};
use serde_json::{Value, json};

use crate::harness::{self, TestLedger, codes};

struct Firm {
    ledger: TestLedger,
    agent: Signer,
    officer: Signer,
    operator: Signer,
}

impl Firm {
    fn under(rules: u32) -> Self {
        let mut ledger = TestLedger::under(rules);
        let [agent, officer] = [(1, "agent"), (2, "officer")].map(|(seed, role)| {
            let signer = harness::signer(seed);
            ledger.order(
                json!({"type": "enrol", "did": signer.did(), "organisation": "Acme", "role": role}),
            );
            signer
        });
        Self {
            operator: ledger.operator.clone(),
            ledger,
            agent,
            officer,
        }
    }

    fn says(&mut self, signer: &Signer, message: Value) -> Entry {
        let said = (self.ledger).try_deposit(signer, Protocol::Ledger, None, &message);
        said.unwrap()
    }

    /// Its report is due in two days less these.
    fn incident(&mut self, id: &str, days_ago: i64) -> Entry {
        let aware_at = time::format_ms(self.ledger.now_ms - days_ago * DAY_MS);
        let message = json!({"type": "incident", "agent": self.agent.did(), "id": id, "class": "widespread", "aware_at": aware_at});
        self.says(&self.agent.clone(), message)
    }

    fn report(&mut self, id: &str, partial: bool) {
        let at = time::format_ms(self.ledger.now_ms);
        let message = json!({"type": "incident_report", "agent": self.agent.did(), "id": id, "reported_at": at, "recipient": "BNetzA", "partial": partial});
        assert!(self.says(&self.officer.clone(), message).ruling.accepted());
    }

    fn acknowledges(&mut self, signer: Signer, raised: &Entry) -> Entry {
        let alert = format!("{}-1", raised.index);
        self.says(&signer, json!({"type": "acknowledge", "alert": alert}))
    }

    /// The codes of those open for `reader`, newest first.
    fn open(&self, reader: &Signer) -> Vec<String> {
        let (view, status) = (self.ledger.latest(), Some(AlertStatus::Open));
        let query = AlertQuery {
            status,
            ..AlertQuery::default()
        };
        let found = view.alerts(&Reach::of(&self.ledger, reader.did()), &query, 50);
        Vec::from_iter(
            found
                .unwrap()
                .unwrap()
                .alerts
                .into_iter()
                .map(|it| it.1.code),
        )
    }

    /// How many are open for the agent, its officer and the operator, and by the metrics.
    fn counts(&self) -> [usize; 4] {
        let counts = self.ledger.latest().alert_counts().unwrap();
        let [agent, officer, operator] =
            [&self.agent, &self.officer, &self.operator].map(|it| self.open(it).len());
        [
            agent,
            officer,
            operator,
            counts.values().map(|it| it.open as usize).sum(),
        ]
    }
}

#[test]
fn each_side_closes_an_alert_for_itself_and_an_agent_hides_none_from_its_officer() {
    let mut firm = Firm::under(LATEST_RULES);
    let raised = firm.incident("17", 0);
    firm.acknowledges(firm.operator.clone(), &raised);
    assert_eq!(firm.counts(), [1, 1, 0, 0]);
    firm.acknowledges(firm.agent.clone(), &raised);
    assert_eq!(firm.counts(), [0, 1, 0, 0]);
    firm.acknowledges(firm.officer.clone(), &raised);
    assert_eq!(firm.counts(), [0, 0, 0, 0]);

    let raised = firm.incident("18", 0);
    firm.acknowledges(firm.officer.clone(), &raised);
    assert_eq!(firm.counts(), [0, 0, 1, 1]);
    let again = firm.acknowledges(firm.agent.clone(), &raised);
    assert_eq!(codes(&again), ["ALREADY_ACKNOWLEDGED"]);
}

#[test]
fn what_the_operator_closed_for_all_under_rules_1_stays_closed() {
    let mut firm = Firm::under(1);
    let (closed, left) = (firm.incident("17", 0), firm.incident("18", 0));
    let refused = firm.acknowledges(firm.agent.clone(), &closed);
    assert_eq!(codes(&refused), ["NOT_AUTHORISED"]);
    firm.acknowledges(firm.operator.clone(), &closed);
    assert_eq!(firm.counts(), [1; 4]);

    firm.ledger.upgrade();
    firm.acknowledges(firm.operator.clone(), &left);
    assert_eq!(firm.counts(), [1, 1, 0, 0]);
    // The system has moved to a new stream since its alert was raised.
    firm.report("18", false);
    assert_eq!(firm.counts(), [0; 4]);
}

#[test]
fn a_report_settles_its_own_incidents_alerts_and_a_partial_one_only_those_of_the_deadline() {
    let mut firm = Firm::under(LATEST_RULES);
    firm.incident("other", 0);
    let raised = firm.incident("17", 3);
    assert_eq!(codes(&raised), ["SERIOUS_INCIDENT", "INCIDENT_OVERDUE"]);
    firm.report("17", true);
    assert_eq!(
        firm.open(&firm.officer),
        [
            "INCIDENT_REPORTED_LATE",
            "SERIOUS_INCIDENT",
            "SERIOUS_INCIDENT"
        ]
    );
    firm.report("17", false);
    assert_eq!(
        firm.open(&firm.officer),
        ["INCIDENT_REPORTED_LATE", "SERIOUS_INCIDENT"]
    );
    assert_eq!(firm.counts(), [2; 4]);
    let crossed = firm.acknowledges(firm.officer.clone(), &raised);
    assert!(crossed.ruling.accepted());
}

#[test]
fn the_worst_comes_first_however_old_and_its_pages_miss_none() {
    let mut firm = Firm::under(LATEST_RULES);
    let worst = firm.incident("old", 3);
    for id in 0..300 {
        firm.incident(&id.to_string(), 0);
    }
    let page = |reader: &Signer, cursor, limit| {
        let query = AlertQuery {
            order: Some(AlertOrder::Worst),
            cursor,
            ..AlertQuery::default()
        };
        let reach = Reach::of(&firm.ledger, reader.did());
        firm.ledger.latest().alerts(&reach, &query, limit).unwrap()
    };
    let (mut all, mut cursor) = (Vec::new(), None);
    for limit in [1, 280, 100] {
        let found = page(&firm.officer, cursor, limit).unwrap();
        all.extend(found.alerts.iter().map(|(id, it, _)| (it.severity, *id)));
        cursor = found.next;
    }
    assert_eq!((all.len(), cursor), (302, None));
    assert_eq!(
        (all[0].0, all[0].1.entry()),
        (Severity::Critical, worst.index)
    );
    assert!(all.is_sorted_by(|worse, better| worse > better));
    // Another's cursor would tell that there is such an alert, and how severe.
    assert!(page(&harness::signer(9), Some(all[0].1), 1).is_none());
}

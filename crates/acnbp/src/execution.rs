//! Steps 8 and 9 held against the binding: reports against its guarantees, and a claim for
//! compensation against its penalty. The ledger compares; it cannot know who measured truly.

use counterfoil_session::same_name;
use counterfoil_statement::{Finding, Severity};

use crate::{
    findings::{TEMPORAL, those},
    message::{Abort, NewTerms, Report, ReportStatus},
    negotiation::{Chain, Negotiation},
    quality::{above, shortfalls},
    terms::{Amount, Costs, PricingModel, ms},
};

impl Negotiation {
    /// The part of the terms that the last amendment in force at `time_ms` put in place.
    fn amended<'a, T>(
        &'a self,
        chain: Chain<'_>,
        time_ms: i64,
        part: impl Fn(&'a NewTerms) -> Option<&'a T>,
    ) -> Option<&'a T> {
        let mut in_force = self
            .amendments_to(chain)
            .rev()
            .filter(|it| it.from_ms <= time_ms);
        in_force.find_map(|it| part(it.terms.as_deref()?))
    }

    pub(crate) fn check_report(
        &self,
        chain: Chain<'_>,
        report: &Report,
        signed: bool,
    ) -> Vec<Finding> {
        let (time_ms, confirmation) = (report.timestamp.0, chain.confirmation);
        let quality = self
            .amended(chain, time_ms, |it| it.new_quality.as_ref())
            .or(chain.offer.quality.as_ref());
        let costs = self
            .amended(chain, time_ms, |it| it.new_costs.as_ref())
            .or(chain.offer.costs.as_ref());
        let compared = report.measured_quality.as_ref().zip(quality);
        let mut short = compared.map_or_else(Vec::new, |(given, bound)| shortfalls(given, bound));
        if let (Some(charged), Some(costs)) = (&report.charged, costs)
            && is_overcharged(charged, report.units, costs)
        {
            short.push("cost");
        }
        let late = ms(chain.acceptance.context.execution_deadline)
            .is_some_and(|deadline| time_ms > deadline);
        let outside = time_ms < confirmation.from_ms
            || confirmation.until_ms.is_some_and(|until| time_ms > until);
        let mut findings: Vec<_> = those([
            (
                report.status == ReportStatus::Failed,
                "EXECUTION_FAILED",
                "The report says that the execution failed.",
            ),
            (
                late,
                TEMPORAL,
                "The report is dated after the requester's execution deadline.",
            ),
            (
                outside,
                TEMPORAL,
                "The report is dated outside the term that the confirmation states.",
            ),
        ])
        .collect();
        if !short.is_empty() {
            let (by, short) = (report.by, short.join(", "));
            findings.push(if signed && chain.is_signed() {
                let detail = format!("By the {by}'s report, the provider's guarantees were missed in: {short}.");
                Finding::new("GUARANTEE_MISSED", detail).alerting(Severity::Medium)
            } else {
                let detail = format!("The report misses the guarantees in: {short}. The report or the binding is only asserted.");
                Finding::new("GUARANTEE_MISSED", detail)
            });
        }
        findings
    }

    /// A party may offer what it likes. Only a claim on the other is compared.
    pub(crate) fn check_abort(&self, abort: &Abort) -> Option<Finding> {
        let claim = abort.compensation.as_ref()?;
        let payment = claim.payment.as_ref().filter(|_| claim.payer != abort.by)?;
        let detail = match self.clauses().and_then(|clauses| clauses.penalty.as_ref()) {
            None => {
                "The abort claims a payment, and no terms that both parties signed name a penalty."
            }
            Some(penalty) if is_beyond(payment, &penalty.currency, Some(penalty.amount)) => {
                "The abort claims more than the signed penalty, or in another currency."
            }
            Some(_) => return None,
        };
        Some(Finding::new("COMPENSATION_NOT_AGREED", detail))
    }
}

fn is_beyond(money: &Amount, currency: &str, most: Option<f64>) -> bool {
    !same_name(&money.currency, currency) || above(Some(money.amount), most)
}

fn is_overcharged(charged: &Amount, units: Option<f64>, costs: &Costs) -> bool {
    let most = match costs.pricing_model {
        PricingModel::Fixed => costs.fixed_cost,
        PricingModel::PerUnit => costs
            .per_unit_cost
            .zip(units)
            .map(|(each, units)| each * units + costs.fixed_cost.unwrap_or(0.0)),
        _ => None,
    };
    is_beyond(charged, &costs.currency, most)
}

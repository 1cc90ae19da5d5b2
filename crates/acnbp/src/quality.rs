//! One level of service held against another: an offer against a request, or a measurement
//! against a guarantee. Only what both sides state is compared.

use counterfoil_session::same_name;

use crate::terms::{Latency, Measure, Quality};

/// Whether both are stated, and `value` is above `limit` by more than the rounding of a product or
/// a change of unit.
pub fn above(value: Option<f64>, limit: Option<f64>) -> bool {
    let both = value.zip(limit);
    both.is_some_and(|(value, limit)| value - limit > limit.abs() * 1e-12)
}

/// The measures in which `given` is worse than `bound`, in words that quote no term.
pub fn shortfalls(given: &Quality, bound: &Quality) -> Vec<&'static str> {
    let slower = |pick: fn(&Latency) -> Option<f64>| {
        let ms = |latency: &Latency| Some(pick(latency)? * latency.unit.ms());
        let [given, bound] = [given, bound].map(|it| it.latency.as_ref().and_then(ms));
        above(given, bound)
    };
    let latency = slower(|it| it.average) || slower(|it| it.p95) || slower(|it| it.p99);
    let uptime = above(bound.uptime_percentage, given.uptime_percentage);
    let throughputs = given.throughput.as_ref().zip(bound.throughput.as_ref());
    let throughput = throughputs.is_some_and(|(given, bound)| {
        same_name(&given.unit, &bound.unit) && above(Some(bound.value), Some(given.value))
    });
    let ms = |of: &Quality| of.turnaround_time.as_ref().map(|it| it.ms());
    let custom = given.custom_parameters.iter().any(|(name, given)| {
        let bound = bound.custom_parameters.get(name);
        bound.is_some_and(|bound| misses(given, bound))
    });
    let measures = [
        ("latency", latency),
        ("uptime", uptime),
        ("throughput", throughput),
        ("turnaround time", above(ms(given), ms(bound))),
        ("error rate", above(given.error_rate, bound.error_rate)),
        ("a custom measure", custom),
    ];
    measures
        .into_iter()
        .filter_map(|(name, short)| short.then_some(name))
        .collect()
}

/// A bare number does not say whether more is better, so it bounds nothing.
fn misses(given: &Measure, bound: &Measure) -> bool {
    let [low, high] = match *given {
        Measure::Number(number) => [Some(number); 2],
        Measure::Range(ends) => ends,
        _ => [None; 2],
    };
    match *bound {
        Measure::Range([least, most]) => above(least, low) || above(high, most),
        Measure::Exactly(_) => given != bound,
        _ => false,
    }
}

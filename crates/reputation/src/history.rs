//! How one agent's score has moved. It weighs the past by today's sponsors, so that a line shows
//! what the agent did and not what became of its counterparties.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::circle::{Circle, Experience};
use crate::fade::{DAY_MS, day_of};
use crate::record::{Record, Selection};
use crate::score::{Assessment, Score};
use crate::tally::{Tally, WeightContext};
use crate::weighing::{Question, weigh};

const POINTS: usize = 60;
/// Each point folds all of the agent's deals, so a busy agent gets fewer points.
const FOLDS: usize = 200_000;

/// When the points of a history are taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = HistoryGrain)]
pub enum Grain {
    /// At the ends of UTC days. Exact times would show which two agents dealt together.
    Days,
    /// Just after the agent's own outcomes.
    Outcomes,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = HistoryPoint)]
pub struct Point {
    pub time_ms: u64,
    pub assessment: Assessment,
    pub score: f64,
    pub earned: f64,
    pub uncertainty: f64,
}

impl Point {
    pub(crate) fn of(score: &Score, time_ms: u64) -> Self {
        Self {
            time_ms,
            assessment: score.assessment,
            score: score.score,
            earned: score.earned,
            uncertainty: score.uncertainty,
        }
    }
}

/// Oldest first, and the last is now. Empty if the agent has no such deal: by days, none before today.
pub(crate) fn points(
    (record, selection): (&Record, Selection),
    context: WeightContext,
    circle: &Circle,
    grain: Grain,
    question: Question,
) -> Vec<Point> {
    let revisions = record.revisions.iter().filter(|it| {
        selection.holds(&it.after) && (grain == Grain::Outcomes || day_of(it.time_ms) < context.day)
    });
    let revisions = Vec::from_iter(revisions);
    let Some(first) = revisions.first() else {
        return Vec::new();
    };
    let mut times: Vec<u64> = match grain {
        Grain::Outcomes => revisions.iter().map(|it| it.time_ms).collect(),
        Grain::Days => (day_of(first.time_ms)..context.day)
            .map(|day| (u64::from(day) + 1) * DAY_MS - 1)
            .collect(),
    };
    times.push(question.as_of.time_ms);
    times.dedup();
    let (last, points) = (times.len() - 1, (FOLDS / revisions.len()).clamp(2, POINTS));
    if times.len() > points {
        times = (0..points)
            .map(|at| times[at * last / (points - 1)])
            .collect();
    }

    let (mut reports, mut revisions) = (HashMap::default(), revisions.into_iter().peekable());
    let point = |time_ms| {
        while let Some(it) = revisions.next_if(|it| it.time_ms <= time_ms) {
            reports.insert(it.deal, context.counted(record.agent, (it.after, 1)));
        }
        let (day, reports) = (day_of(time_ms), Vec::from_iter(reports.values().copied()));
        let context = WeightContext { day, ..context };
        let experience = Experience::among(circle, reports.iter().copied());
        let totals_from = |least| Tally::new(least).totals_with(context, &reports);
        Point::of(&weigh(context, &experience, question, totals_from), time_ms)
    };
    times.into_iter().map(point).collect()
}
